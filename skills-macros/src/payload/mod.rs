//! `#[payload]`, which also serves the struct that holds a skill's plain parameters.

mod bounds;
mod constraint;
mod derives;
mod field;
mod form;
mod ineffective;
mod lossy;
mod names;
mod newtype;

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Fields, Path, Type};

use crate::attrs;
use crate::errors::{Errors, misplaced};
use field::Owner;
use ineffective::Place;
pub(crate) use ineffective::VALIDATORS;
pub(crate) use lossy::check_keys;
use names::Names;

pub(crate) fn attribute(options: TokenStream, item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let krate = attrs::crate_option(options, &mut errors).unwrap_or_else(attrs::default_crate);
    let parsed = syn::parse2::<DeriveInput>(item.clone()).ok();
    let Some(parsed) = parsed.filter(|item| !matches!(item.data, Data::Union(_))) else {
        return misplaced("`#[payload]` goes on a struct or an enum", item);
    };
    let (newtype, payload_impl) =
        (newtype::delegate(&parsed, &krate), payload_impl(&parsed, &krate));
    let form = form::mark(&parsed, &krate);
    let expanded = expand(parsed, &krate, &mut errors);
    quote!(#errors #expanded #newtype #payload_impl #form)
}

/// The item with its derives, and the checks that only the compiler can make.
pub(crate) fn expand(mut item: DeriveInput, krate: &Path, errors: &mut Errors) -> TokenStream {
    let owner = Owner::of(&item);
    ineffective::remove(&mut item.attrs, Place::Item, errors);
    let replaced = field::replaced_schema(&item.attrs);
    let lossy_key = newtype::mark_lossy_key(&item, krate);
    let mut checks = TokenStream::new();
    let mut rewrite = |fields: &mut Fields, outer_cfgs, replaced: Option<&str>, errors: &mut _| {
        for field in fields {
            ineffective::remove(&mut field.attrs, Place::Field, errors);
            let cfgs = attrs::cfgs(&field.attrs);
            let mut own = Vec::from_iter(lossy::checks(field, &owner, krate, errors));
            own.extend(field::rewrite(field, replaced, &owner, krate, errors));
            field::mark_extensions(field, krate);
            checks.extend(own.iter().map(|check| quote!(#outer_cfgs #cfgs const _: () = #check;)));
        }
    };
    match &mut item.data {
        Data::Struct(data) => rewrite(&mut data.fields, quote!(), replaced.as_deref(), errors),
        Data::Enum(data) => {
            for variant in &mut data.variants {
                ineffective::remove(&mut variant.attrs, Place::Variant, errors);
                let replaced = field::replaced_schema(&variant.attrs).or_else(|| replaced.clone());
                let cfgs = attrs::cfgs(&variant.attrs);
                rewrite(&mut variant.fields, cfgs, replaced.as_deref(), errors);
            }
        }
        Data::Union(_) => {}
    }
    let (overlaps, late_check) = Names::of(&item, &owner, krate)
        .map(|names| (names.check(errors), names.check_at_start_up()))
        .unwrap_or_default();
    item.attrs.extend(late_check.into_iter().chain(lossy_key).filter(|_| replaced.is_none()));
    let item = derives::add(item, krate);
    quote!(#item #checks #(const _: () = #overlaps;)*)
}

/// What other payloads have to know of this one, to flatten it or to use it as a key.
fn payload_impl(item: &DeriveInput, krate: &Path) -> Option<TokenStream> {
    let (private, owner) = (quote!(#krate::__private), Owner::of(item));
    let constant = match newtype::is_lossy_key(item, krate) {
        Some(is_lossy) => quote!(const IS_LOSSY_KEY: ::core::primitive::bool = #is_lossy;),
        None => {
            let names = Names::of(item, &owner, krate)?;
            let (fields, inputs) = (names.fields()?, names.inputs().into_iter());
            quote! {
                const FIELDS: #private::Fields = #fields;
                #(const INPUTS: #private::Inputs = #inputs;)*
            }
        }
    };
    let defaults = attrs::probe_defaults(krate);
    let name = &item.ident;
    let (impl_generics, type_generics, where_clause) = item.generics.split_for_impl();
    Some(quote! {
        const _: () = {
            #defaults

            #[automatically_derived]
            impl #impl_generics #private::Payload for #name #type_generics #where_clause { #constant }
        };
    })
}

/// Implements a trait for the item, provided that each of `types` meets `bound`.
fn impl_if(
    item: &DeriveInput,
    r#trait: &TokenStream,
    (types, bound): (&[Type], &TokenStream),
    items: TokenStream,
) -> TokenStream {
    let name = &item.ident;
    let (impl_generics, type_generics, where_clause) = item.generics.split_for_impl();
    let predicates = where_clause.iter().flat_map(|clause| &clause.predicates);
    // `for<…>` lets a bound be false, in which case the impl is just never used.
    quote! {
        #[automatically_derived]
        impl #impl_generics #r#trait for #name #type_generics
        where #(#predicates,)* #(for<'__maybe> #types: #bound,)* { #items }
    }
}
