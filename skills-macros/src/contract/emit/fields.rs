//! The fields of a struct or a variant, and the spelling of their types.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};

use super::docs;
use crate::contract::types::{Field, Fields, Presence, Type};

impl ToTokens for Type {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(match self {
            Self::Json => quote!(Json),
            Self::Null => quote!(()),
            Self::Bool => quote!(::core::primitive::bool),
            Self::Float => quote!(::core::primitive::f64),
            Self::Integer(format) => {
                let name = format_ident!("{}", format.replace("uint", "u").replace("int", "i"));
                quote!(::core::primitive::#name)
            }
            Self::Number => quote!(__skills::__private::serde_json::Number),
            Self::String => quote!(::std::string::String),
            Self::Blob => quote!(__skills::Blob),
            Self::Content => quote!(__skills::Content),
            Self::Message => quote!(__skills::Message),
            Self::Nullable(inner) => quote!(::core::option::Option<#inner>),
            Self::Secret(inner) => quote!(__skills::Secret<#inner>),
            Self::List(inner) => quote!(::std::vec::Vec<#inner>),
            Self::Map(inner) => quote!(::std::collections::BTreeMap<::std::string::String, #inner>),
            Self::Tuple(types) => quote!((#(#types,)*)),
            Self::Named(name) => quote!(#name),
            Self::Boxed(name) => quote!(::std::boxed::Box<#name>),
        });
    }
}

/// The declarations of the fields. The functions for their defaults, which belong in `impl owner`,
/// are added to `defaults`.
pub(super) fn declare(
    fields: &Fields,
    vis: &TokenStream,
    owner: &str,
    defaults: &mut Vec<TokenStream>,
) -> TokenStream {
    let mut tokens = TokenStream::new();
    for Field { name, key, description, r#type, presence } in &fields.fields {
        let serde = match presence {
            Presence::Required => quote!(deserialize_with = "__skills::__private::file::required"),
            Presence::Optional => quote! {
                default,
                deserialize_with = "__skills::__private::file::present",
                skip_serializing_if = "::core::option::Option::is_none"
            },
            Presence::Defaulted(value) => {
                let function = format_ident!("__default_{}", defaults.len());
                let path = format!("{owner}::{function}");
                defaults.push(quote!(fn #function() -> #r#type { #value }));
                quote!(default = #path)
            }
        };
        let note = match (presence, r#type) {
            (Presence::Required, _) => "",
            (Presence::Defaulted(_), _) => " If absent, it has the contract's default.",
            (_, Type::Nullable(_)) => " It is `None` if absent, and `Some(None)` if `null`.",
            _ => " It is `None` if absent.",
        };
        let is_optional = matches!(presence, Presence::Optional);
        let spelt = if is_optional { &Type::Nullable(r#type.clone().into()) } else { r#type };
        let doc = docs::text(description, &format!("The field \"{}\".{note}", docs::escape(key)));
        tokens.extend(quote! {
            #[doc = #doc]
            #[serde(rename = #key, #serde)]
            #vis #name: #spelt,
        });
    }
    if let Some((name, r#type)) = &fields.others {
        let map = Type::Map(r#type.clone().into());
        tokens.extend(quote! {
            /// The fields that the contract allows without listing them.
            #[serde(flatten)]
            #vis #name: #map,
        });
    }
    tokens
}

/// The field initialisers for the value of an empty JSON object, if no field is required.
pub(super) fn all_absent(fields: &Fields) -> Option<TokenStream> {
    let each = fields.fields.iter().map(|Field { name, presence, .. }| match presence {
        Presence::Required => None,
        Presence::Optional => Some(quote!(#name: ::core::option::Option::None)),
        Presence::Defaulted(value) => Some(quote!(#name: #value)),
    });
    let each = each.collect::<Option<Vec<_>>>()?;
    let others = fields.others.iter().map(|(name, _)| name);
    Some(quote!(#(#each,)* #(#others: ::std::collections::BTreeMap::new())*))
}
