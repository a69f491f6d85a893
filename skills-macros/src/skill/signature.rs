//! What a function's parameters and return type mean for its skill.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{
    Attribute, FnArg, GenericParam, Ident, Meta, Pat, PatType, Receiver, ReceiverKind, ReturnType,
    Safety, Type,
};

use super::function::describes_field;
use super::rmcp_habits;
use super::types::{Owned, check_concrete};
use crate::attrs;
use crate::errors::{Errors, error};
use crate::spelling::bare;

pub(super) struct Signature {
    pub(super) name: Ident,
    /// The function's path, as seen from beside the item that holds it.
    pub(super) callee: TokenStream,
    pub(super) is_async: bool,
    pub(super) parameters: Vec<Parameter>,
    pub(super) output: Type,
}

pub(super) enum Parameter {
    Field(Field),
    Input(Owned),
    Injected(TokenStream),
}

/// A parameter that is one field of the input.
pub(super) struct Field {
    pub(super) name: Ident,
    pub(super) attrs: Vec<Attribute>,
    pub(super) value: Owned,
}

impl Field {
    /// Its name in JSON, where that is plain to see.
    pub(super) fn key(&self) -> Option<String> {
        match attrs::foreign(&self.attrs, "serde", "rename") {
            _ if attrs::has(&self.attrs, "serde", "flatten") => None,
            Some(Meta::NameValue(pair)) => Some(attrs::string_literal(&pair.value)?.value()),
            Some(_) => None,
            None => Some(self.name.unraw().to_string()),
        }
    }
}

impl Signature {
    pub(super) fn parse(
        sig: &syn::Signature,
        self_type: Option<&TokenStream>,
        errors: &mut Errors,
    ) -> Self {
        let mut sig = sig.clone();
        let name = sig.ident.clone();
        if let Some(self_type) = self_type {
            resolve_self(&mut sig, self_type);
        }
        if let Safety::Unsafe(token) = &sig.safety {
            errors.push(token, "a skill cannot be `unsafe`, since any caller may call it: put an `unsafe` block inside");
        }
        if let Some(generic) =
            sig.generics.params.iter().find(|param| !matches!(param, GenericParam::Lifetime(_)))
        {
            errors.push(
                generic,
                "a skill has one schema, so it cannot be generic: use a concrete type",
            );
        }

        let mut parameters = Vec::new();
        for input in &sig.inputs {
            let parameter = match input {
                FnArg::Receiver(receiver) => parse_receiver(receiver, self_type),
                FnArg::Typed(typed) => parse_parameter(typed, &parameters),
            };
            parameters.extend(errors.keep(parameter));
        }
        let output = match &sig.output {
            ReturnType::Default => syn::parse_quote_spanned!(name.span()=> ()),
            ReturnType::Type(_, output) => {
                errors.keep(rmcp_habits::check_output(output));
                errors.keep(check_concrete(
                    output,
                    "a skill's output outlives its input: return an owned type, such as `String`",
                ));
                Type::clone(output)
            }
        };
        let callee =
            self_type.map_or_else(|| quote!(#name), |self_type| quote!(<#self_type>::#name));
        Self { name, callee, is_async: sig.asyncness.is_some(), parameters, output }
    }

    /// The type of the `#[input]` parameter. A function that has one has no [`Field`].
    pub(super) fn input(&self) -> Option<&Type> {
        self.parameters.iter().find_map(|parameter| match parameter {
            Parameter::Input(value) => Some(&value.r#type),
            _ => None,
        })
    }

    pub(super) fn fields(&self) -> impl Iterator<Item = &Field> {
        self.parameters.iter().filter_map(|parameter| match parameter {
            Parameter::Field(field) => Some(field),
            _ => None,
        })
    }

    /// The names in the input's JSON. Those of an `#[input]` or a flattened type are not known
    /// here, and start-up checks them.
    pub(super) fn keys(&self) -> Option<Vec<String>> {
        self.fields().map(Field::key).collect::<Option<_>>().filter(|_| self.input().is_none())
    }
}

/// Replaces `Self` in the signature, because the generated code is outside the `impl` block.
fn resolve_self(sig: &mut syn::Signature, self_type: &TokenStream) {
    let typed = sig.inputs.iter_mut().filter_map(|input| match input {
        FnArg::Typed(typed) => Some(&mut typed.ty),
        FnArg::Receiver(_) => None,
    });
    let output = match &mut sig.output {
        ReturnType::Type(_, output) => Some(output),
        ReturnType::Default => None,
    };
    for r#type in typed.chain(output) {
        if let Ok(resolved) = syn::parse2(attrs::replace_self(&*r#type, self_type)) {
            **r#type = resolved;
        }
    }
}

fn parse_receiver(receiver: &Receiver, self_type: Option<&TokenStream>) -> syn::Result<Parameter> {
    match (self_type, &receiver.kind) {
        (None, _) => error(
            receiver,
            "a method can only be a skill with `#[skills]` on its `impl` block: add it there",
        ),
        (Some(self_type), ReceiverKind::Reference(_, _, None)) => {
            Ok(Parameter::Injected(self_type.clone()))
        }
        _ => error(
            receiver,
            "calls share the value, so a skill takes `&self`: keep what changes in a `Mutex` or an atomic",
        ),
    }
}

fn parse_parameter(typed: &PatType, earlier: &[Parameter]) -> syn::Result<Parameter> {
    rmcp_habits::check_parameter(typed)?;
    let find = |name| typed.attrs.iter().find(|attr| attr.path().is_ident(name));
    if let Some(cfg) = find("cfg").or(find("cfg_attr")) {
        return error(
            cfg,
            "a skill's parameters cannot depend on `cfg`: put it on the function, or on a field of an `#[input]` struct",
        );
    }
    let marker = match (find("input"), find("inject")) {
        (Some(_), Some(inject)) => {
            return error(inject, "`#[inject]` contradicts `#[input]`: keep one");
        }
        (input, inject) => input.or(inject),
    };
    if let Some(marker) = marker {
        attrs::flag(&marker.meta)?;
        if let Some(attr) =
            typed.attrs.iter().find(|attr| describes_field(attr) && !attr.path().is_ident("doc"))
        {
            return error(
                attr,
                "this parameter is not a field, so the attribute would do nothing: move it to the type",
            );
        }
    }
    if find("inject").is_some() {
        return injected(&typed.ty);
    }

    if let Some(skip) = attrs::skip(&typed.attrs) {
        return error(
            skip,
            "a skipped parameter would drop what the caller gives: write `default` to make it optional, or `#[inject]` it",
        );
    }

    let is_input = marker.is_some();
    let clashes = |other: &Parameter| {
        matches!(other, Parameter::Input(_)) || is_input && matches!(other, Parameter::Field(_))
    };
    let value = Owned::of(&typed.ty)?;
    if earlier.iter().any(clashes) {
        return error(
            &typed.pat,
            "an `#[input]` parameter is the whole input, so no other field can stand beside it: \
             move the field into its struct, or remove `#[input]`",
        );
    }
    match &*typed.pat {
        _ if is_input => Ok(Parameter::Input(value)),
        Pat::Ident(pat) => {
            let attrs = typed.attrs.iter().filter(|attr| describes_field(attr)).cloned().collect();
            Ok(Parameter::Field(Field { name: pat.ident.clone(), attrs, value }))
        }
        other => error(
            other,
            "a parameter's name is the name of its field: write a plain name, or mark it `#[input]`",
        ),
    }
}

fn injected(r#type: &Type) -> syn::Result<Parameter> {
    let Type::Reference(reference) = bare(r#type) else {
        return error(
            r#type,
            "the executor keeps an injected value and lends it: write `&` before the type",
        );
    };
    if let Some(mutability) = reference.mutability {
        return error(
            mutability,
            "calls share an injected value, so it cannot be `&mut`: keep what changes in a `Mutex` or an atomic",
        );
    }
    check_concrete(
        &reference.elem,
        "an injected value lives as long as the executor: use an owned type",
    )?;
    Ok(Parameter::Injected(bare(&reference.elem).to_token_stream()))
}
