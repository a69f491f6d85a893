//! The serde and schemars derives, through the re-exports in `__private`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::punctuated::Punctuated;
use syn::{Attribute, Data, DeriveInput, Fields, Path, Token};

use crate::attrs;

pub(super) fn add(mut item: DeriveInput, krate: &Path) -> TokenStream {
    let private = quote!(#krate::__private);
    let derived = derived_names(&item);
    let derives = [("serde", "Serialize"), ("serde", "Deserialize"), ("schemars", "JsonSchema")]
        .into_iter()
        .filter(|(_, name)| !derived.iter().any(|derived| derived == name))
        .map(|(library, name)| {
            let (library, name) = (format_ident!("{library}"), format_ident!("{name}"));
            quote!(#private::#library::#name)
        });

    // Both attributes take the path as a string, in which `$crate` needs another name.
    let mut path = private.to_string().replace(' ', "");
    let import = path.contains('$').then(|| {
        let alias = format_ident!("__private_for_{}", item.ident);
        path = alias.to_string();
        quote!(use #private as #alias;)
    });
    let (serde, schemars) = (format!("{path}::serde"), format!("{path}::schemars"));

    // The executor closes inputs itself, and outputs stay open.
    let exactness = could_drop_fields(&item)
        .then(|| quote!(#[serde(deny_unknown_fields)] #[schemars(!deny_unknown_fields)]));
    let is_closed = exactness.is_some() || attrs::has(&item.attrs, "serde", "deny_unknown_fields");
    if is_closed && let Data::Enum(data) = &mut item.data {
        for variant in data.variants.iter_mut().filter(|it| matches!(it.fields, Fields::Named(_))) {
            variant.attrs.push(syn::parse_quote!(#[schemars(transform = #private::mark_closed)]));
        }
    }
    // The user's derives come first, since `#[serde]` must follow the derive that declares it.
    let own_derives: Vec<_> = item.attrs.extract_if(.., |attr| is_derive(attr)).collect();
    quote! {
        #import

        #(#own_derives)*
        #[derive(#(#derives),*)]
        #[serde(crate = #serde)]
        #[schemars(crate = #schemars)]
        #exactness
        #item
    }
}

/// Whether serde could read a value as an earlier untagged variant, and drop
/// the fields that only a later one has.
fn could_drop_fields(item: &DeriveInput) -> bool {
    let Data::Enum(data) = &item.data else {
        return false;
    };
    let has = |attrs: &[Attribute], key| attrs::has(attrs, "serde", key);
    let has_rival = (data.variants.iter().rev().skip(1)).any(|variant| {
        matches!(variant.fields, Fields::Named(_))
            && (has(&item.attrs, "untagged") || has(&variant.attrs, "untagged"))
    });
    // serde cannot tell which fields are unknown beside a flattened one.
    let mut fields = data.variants.iter().flat_map(|variant| &variant.fields);
    has_rival
        && !has(&item.attrs, "deny_unknown_fields")
        && !fields.any(|field| has(&field.attrs, "flatten"))
}

fn is_derive(attr: &Attribute) -> bool {
    attr.path().is_ident("derive")
}

/// What the user derives already is not derived again.
fn derived_names(item: &DeriveInput) -> Vec<String> {
    let lists = item.attrs.iter().filter(|attr| is_derive(attr));
    let paths =
        lists.flat_map(|it| it.parse_args_with(Punctuated::<Path, Token![,]>::parse_terminated));
    paths.flatten().filter_map(|path| Some(path.segments.last()?.ident.to_string())).collect()
}
