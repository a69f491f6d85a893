//! The option `errors`, which declares only some variants of a shared enum.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{Ident, Meta, Path};

use crate::attrs;
use crate::errors::{error, refuse};

pub(super) fn parse(meta: &Meta) -> syn::Result<Vec<Ident>> {
    const USAGE: &str =
        "`errors` lists variants of the error type, without quotes: `errors = [NoteMissing]`";
    let mut variants = Vec::<Ident>::new();
    for (item, variant) in attrs::variants(attrs::value(meta, "[NoteMissing]")?, USAGE)? {
        if variants.contains(variant) {
            return error(item, format!("`{variant}` is listed twice: keep one"));
        }
        variants.push(variant.clone());
    }
    Ok(variants)
}

/// The skill's declarations, and the statements that check the listed variants.
pub(super) fn expand(
    listed: Option<&[Ident]>,
    error: &Ident,
    krate: &Path,
) -> (TokenStream, TokenStream) {
    let private = quote!(#krate::__private);
    let all = quote!(<#error as #private::Failure>::CODES);
    let Some(listed) = listed else { return (all, TokenStream::new()) };
    let names: Vec<_> = listed.iter().map(|variant| variant.unraw().to_string()).collect();
    let check = |(variant, name): (&Ident, &String)| {
        let message = format!(
            "this skill's error has no variant `{name}` with a code: name one that it has, and \
             leave out those marked `internal` or `forbidden`"
        );
        let is_unknown = quote!(#private::Declaration::find(#all, #name).is_none());
        let refusal = refuse(variant.span(), is_unknown, &message);
        quote!(const _: () = #refusal;)
    };
    let chosen = quote!(&const { #private::Declaration::only(#all, [#(#names),*]) });
    (chosen, listed.iter().zip(&names).map(check).collect())
}
