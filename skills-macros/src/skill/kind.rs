//! What `#[resource]` and `#[prompt]` ask of a function beyond `#[skill]`.

use proc_macro2::TokenStream;
use quote::quote;
use skills_contract::rules;
use skills_contract::uri::UriTemplate;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Attribute, Ident, LitStr};

use super::signature::Field;
use super::{Options, Signature};
use crate::errors::{Errors, refuse};
use crate::{attrs, spelling};

/// How a skill is offered, which is decided by its attribute.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Tool,
    Resource,
    Prompt,
}

impl Kind {
    /// The kind that an attribute makes, if it is one of ours.
    pub(super) fn of(attr: &Attribute) -> Option<Self> {
        let segments = &attr.path().segments;
        let is_rmcps = segments.first()?.ident == "rmcp";
        let last = &segments.last()?.ident;
        let all = [Self::Tool, Self::Resource, Self::Prompt];
        all.into_iter().find(|kind| last == kind.attribute() && !is_rmcps)
    }

    pub(super) fn attribute(self) -> &'static str {
        match self {
            Self::Tool => "skill",
            Self::Resource => "resource",
            Self::Prompt => "prompt",
        }
    }

    /// Why this kind cannot have the option, if it cannot.
    pub(super) fn refusal(self, key: &str) -> Option<String> {
        let kind = self.attribute();
        match key {
            _ if self == Self::Tool => None,
            "idempotent" | "destructive" => Some(format!(
                "a {kind} only reads: remove `{key}`, or write `#[skill]` to make it a tool"
            )),
            "implements" => Some(format!(
                "the contract file says that it is a {kind}: write `#[skill(implements = …)]`"
            )),
            _ => None,
        }
    }
}

/// Checks that a template's variables are the parameters.
pub(super) fn check_variables(uri: &LitStr, signature: &Signature, errors: &mut Errors) {
    let (Ok(template), Some(keys)) = (UriTemplate::parse(&uri.value()), signature.keys()) else {
        return;
    };
    let keys = Vec::from_iter(keys.iter().map(String::as_str));
    if let Err((index, message)) = rules::uri_variables(&template, &keys, "parameter") {
        match index.and_then(|index| signature.fields().nth(index)) {
            Some(field) => errors.push(&field.name, message),
            None => errors.push(uri, message),
        }
    }
}

/// Statements for a constant, which check the types that the kind allows.
pub(super) fn check_types(options: &Options, signature: &Signature, output: &Ident) -> TokenStream {
    let Options { krate, contract, .. } = options;
    let probe = attrs::probe(output, krate);
    if contract.prompt {
        let message = "a prompt gives a text or messages: return a `String` or a `Vec<Message>`";
        return refuse(output.span(), quote!(!#probe::FITS_PROMPT), message);
    }
    if contract.resource.is_none() {
        // Only a type that is spelt so is probed, which saves all other skills the constant.
        let message = "a `Content` must be the whole output: return `Content`, with no blocks \
                       or with many";
        let check = refuse(output.span(), quote!(#probe::WRAPS_CONTENT), message);
        return if wraps_content(&signature.output) { check } else { TokenStream::new() };
    }
    let message =
        "a resource gives text, bytes or JSON: return a `String`, a `Blob` or a `#[payload]` type";
    let mut checks = refuse(output.span(), quote!(!#probe::FITS_RESOURCE), message);
    for Field { name, value, .. } in signature.fields() {
        let probe = attrs::probe(&value.r#type, krate);
        let message = rules::secret_in_uri(&name.unraw().to_string());
        checks.extend(refuse(value.r#type.span(), quote!(#probe::IS_SECRET), &message));
    }
    checks
}

fn wraps_content(returned: &syn::Type) -> bool {
    let output = spelling::argument_of("Result", returned).unwrap_or(returned);
    let inner = ["Option", "Vec"].iter().find_map(|name| spelling::argument_of(name, output));
    inner.and_then(spelling::last_name).is_some_and(|name| name == "Content")
}
