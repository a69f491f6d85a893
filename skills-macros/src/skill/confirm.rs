//! Checks the fields that `confirm` shows. Start-up checks those that no macro can see.

use proc_macro2::TokenStream;
use quote::quote;
use skills_contract::confirm;

use super::kind::field_name;
use super::signature::Parameter;
use super::{Options, Signature};
use crate::attrs;
use crate::errors::{Errors, refuse};

/// Statements for a constant, with the checks that depend on types.
pub(super) fn check(options: &Options, signature: &Signature, errors: &mut Errors) -> TokenStream {
    let Some(literal) = &options.confirm else { return TokenStream::new() };
    // A parameter that was refused is missing from the signature.
    let (text, mut are_all_known) = (literal.value(), errors.is_empty());
    let (mut checks, mut names) = (TokenStream::new(), Vec::new());
    let mut refuse = |condition, message: String| {
        // The message is the format string of a `panic!`.
        checks.extend(refuse(literal.span(), condition, &message.replace(['{', '}'], "")));
    };
    for parameter in &signature.parameters {
        match parameter {
            Parameter::Field { name, attrs, value } => match field_name(name, attrs) {
                Some(name) => {
                    if confirm::fields(&text).any(|shown| shown == name) {
                        let probe = attrs::probe(&value.r#type, &options.krate);
                        refuse(quote!(#probe::IS_SECRET), confirm::secret_field(&name));
                    }
                    names.push(name);
                }
                None => are_all_known = false,
            },
            Parameter::Input(value) => {
                are_all_known = false;
                let probe = attrs::probe(&value.r#type, &options.krate);
                for name in confirm::fields(&text) {
                    refuse(quote!(#probe::INPUTS.lacks(#name)), confirm::unknown_field(name));
                    refuse(quote!(#probe::INPUTS.is_secret(#name)), confirm::secret_field(name));
                }
            }
            Parameter::Injected(_) => {}
        }
    }
    let names = Vec::from_iter(names.iter().map(String::as_str));
    let mut shown = confirm::fields(&text).filter(|_| are_all_known);
    if let Err(message) = shown.try_for_each(|name| confirm::check_field(name, &names)) {
        errors.push(literal, message);
    }
    checks
}
