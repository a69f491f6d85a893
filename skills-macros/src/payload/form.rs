//! Marks the types that `Context::ask` can ask a person for.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Fields, Path};

use super::{field, impl_if, newtype};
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
            let certain = data.fields.iter().filter(|it| attrs::is_certain(&it.attrs));
            (vec![quote!(#private::Form)], certain.filter_map(field::schema_type).collect())
        }
        _ => return None,
    };
    let flat = quote!(#private::Flat);
    Some(traits.iter().map(|r#trait| impl_if(item, r#trait, (&types, &flat), quote!())).collect())
}
