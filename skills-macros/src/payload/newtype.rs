//! Lets a newtype carry the constraints that its inner type can.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Attribute, Data, DeriveInput, Fields, Path, Type};

use super::field::{self, Owner};
use super::impl_if;
use crate::{attrs, spelling};

pub(super) fn delegate(item: &DeriveInput, krate: &Path) -> Option<TokenStream> {
    let inner = inner_type(item)?;
    let private = quote!(#krate::__private);
    let unit = quote!(const UNIT: #private::Unit = <#inner as #private::Measured>::UNIT;);
    let limits = quote! {
        const LOWEST: ::core::primitive::f64 = <#inner as #private::Numeric>::LOWEST;
        const HIGHEST: ::core::primitive::f64 = <#inner as #private::Numeric>::HIGHEST;
    };
    let traits = [
        (quote!(#private::Measured), unit),
        (quote!(#private::Textual), quote!()),
        (quote!(#private::Binary), quote!()),
        (quote!(#private::Flat), quote!()),
        (quote!(#private::Numeric), limits),
    ];
    let impls = traits.map(|(r#trait, items)| {
        impl_if(item, &r#trait, (std::slice::from_ref(&inner), &r#trait), items)
    });
    Some(quote!(#(#[diagnostic::do_not_recommend] #impls)*))
}

/// Whether a map with this key would leave a constraint out of its schema, as a constant expression.
pub(super) fn is_lossy_key(item: &DeriveInput, krate: &Path) -> Option<TokenStream> {
    let inner = inner_type(item)?;
    if has_lossy_constraint(item) {
        return Some(quote!(true));
    }
    let is_plain = spelling::is_standard(&inner) || Owner::of(item).is_named_in(&inner);
    let probe = attrs::probe(&inner, krate);
    (!is_plain).then(|| quote!(#probe::IS_LOSSY_KEY))
}

/// An attribute that lets start-up find such a key where no constant can, as behind an alias.
pub(super) fn mark_lossy_key(item: &DeriveInput, krate: &Path) -> Option<Attribute> {
    let name = item.ident.to_string();
    has_lossy_constraint(item).then(|| field::mark(quote!(mark_lossy_key), &name, krate))
}

/// Whether the item is a newtype with any constraint but one pattern on a `String`.
fn has_lossy_constraint(item: &DeriveInput) -> bool {
    let (Some(inner), Data::Struct(data)) = (inner_type(item), &item.data) else {
        return false;
    };
    let constraints: Vec<_> = (data.fields.iter())
        .flat_map(|field| field::take_constraints(&mut field.attrs.clone()))
        .map(|constraint| attrs::key(&constraint))
        .collect();
    let is_string = spelling::last_name(&inner).is_some_and(|name| name == "String");
    match &constraints[..] {
        [] => false,
        [only] => !(is_string && matches!(only.as_str(), "pattern" | "regex" | "contains")),
        _ => true,
    }
}

/// The type whose schema this item has, if it has another type's.
pub(super) fn inner_type(item: &DeriveInput) -> Option<Type> {
    let conversions = [("schemars", "with"), ("serde", "try_from"), ("serde", "from")];
    if let Some(converted) = field::named_type(&item.attrs, &conversions) {
        return Some(converted);
    }
    let Data::Struct(data) = &item.data else {
        return None;
    };
    let has = |name, key| attrs::has(&item.attrs, name, key);
    let is_newtype = matches!(data.fields, Fields::Unnamed(_)) || has("serde", "transparent");
    if !is_newtype || data.fields.len() != 1 || has("schemars", "schema_with") {
        return None;
    }
    field::schema_type(data.fields.iter().next()?)
}
