//! Marks the types that `Context::ask` can ask a person for.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Fields, Path};

use super::{field, newtype};
use crate::attrs;

/// `Form` for a struct whose fields turn out to be flat, or `Choice` for an enum without data.
pub(super) fn mark(item: &DeriveInput, krate: &Path) -> Option<TokenStream> {
    if item.generics.lifetimes().next().is_some() || newtype::inner_type(item).is_some() {
        return None;
    }
    let private = quote!(#krate::__private);
    let (traits, types) = match &item.data {
        Data::Enum(data) if data.variants.iter().all(|it| matches!(it.fields, Fields::Unit)) => {
            (vec![quote!(#private::Flat), quote!(#private::Choice)], Vec::new())
        }
        Data::Struct(data) if matches!(data.fields, Fields::Named(_)) => {
            // The fields that are left out here are checked when the question is asked.
            let is_certain = |it: &&syn::Field| {
                attrs::cfgs(&it.attrs).is_empty() && attrs::skip(&it.attrs).is_none()
            };
            let types = data.fields.iter().filter(is_certain).filter_map(field::schema_type);
            (vec![quote!(#private::Form)], types.collect())
        }
        _ => return None,
    };
    let name = &item.ident;
    let (impl_generics, type_generics, where_clause) = item.generics.split_for_impl();
    let predicates: Vec<_> = where_clause.iter().flat_map(|clause| &clause.predicates).collect();
    let impls = traits.iter().map(|r#trait| {
        // `for<…>` lets a bound be false, in which case the impl is just never used.
        quote! {
            #[automatically_derived]
            impl #impl_generics #r#trait for #name #type_generics
            where #(#predicates,)* #(for<'__maybe> #types: #private::Flat,)* {}
        }
    });
    Some(quote!(#(#impls)*))
}
