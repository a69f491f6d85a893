//! Checks the fields that `confirm` shows. Start-up checks those that no macro can see.

use proc_macro2::TokenStream;
use quote::quote;
use skills_contract::confirm;

use super::{Options, Signature};
use crate::attrs;
use crate::errors::{Errors, at, refuse};

/// Statements for a constant, with the checks that depend on types.
pub(super) fn check(options: &Options, signature: &Signature, errors: &mut Errors) -> TokenStream {
    let Some(literal) = &options.confirm else { return TokenStream::new() };
    let (text, mut checks) = (literal.value(), TokenStream::new());
    let mut refuse = |condition, message: String| {
        // The message is the format string of a `panic!`.
        checks.extend(refuse(literal.span(), condition, &message.replace(['{', '}'], "")));
    };
    for name in confirm::fields(&text) {
        if let Some(input) = signature.input() {
            let probe = attrs::probe(input, &options.krate);
            refuse(quote!(#probe::INPUTS.lacks(#name)), confirm::unknown_field(name));
            refuse(quote!(#probe::INPUTS.is_secret(#name)), confirm::secret_field(name));
        } else if let Some(field) = signature.fields().find(|it| it.key().as_deref() == Some(name))
        {
            let probe = attrs::probe(&field.value.r#type, &options.krate);
            refuse(quote!(#probe::IS_SECRET), confirm::secret_field(name));
        }
    }
    // A parameter that was refused is missing from the signature.
    if let Some(keys) = signature.keys().filter(|_| errors.is_empty()) {
        let keys = Vec::from_iter(keys.iter().map(String::as_str));
        let known = confirm::fields(&text).try_for_each(|name| confirm::check_field(name, &keys));
        errors.keep(at(literal, known));
    }
    checks
}
