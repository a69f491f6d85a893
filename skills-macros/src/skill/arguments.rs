//! The object that carries a skill's input.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Attribute, Ident, Path};

use super::signature::Parameter;
use super::types::Owned;
use crate::errors::Errors;
use crate::{attrs, payload};

pub(super) struct Arguments {
    pub(super) items: TokenStream,
    /// The type that is deserialised.
    pub(super) wire: TokenStream,
    /// The input of a typed call.
    pub(super) typed: TokenStream,
    /// Makes `wire` from a `typed` that is called [`local`].
    pub(super) to_wire: TokenStream,
}

pub(super) fn local() -> Ident {
    Ident::new("__input", Span::mixed_site())
}

impl Arguments {
    pub(super) fn of(parameters: &[Parameter], krate: &Path, errors: &mut Errors) -> Self {
        let mut fields = Vec::new();
        for parameter in parameters {
            match parameter {
                Parameter::Input(value) => return Self::whole(&value.r#type, krate),
                Parameter::Field { name, attrs, value } => {
                    fields.push((name, attrs.as_slice(), value))
                }
                Parameter::Injected(_) => {}
            }
        }
        if fields.is_empty() {
            let wire = quote!(#krate::__private::NoInput);
            return Self {
                items: quote!(),
                typed: quote!(()),
                to_wire: quote!(#wire {}),
                wire,
            };
        }
        Self::of_fields(&fields, krate, errors)
    }

    fn whole(r#type: &TokenStream, krate: &Path) -> Self {
        let refusal = quote_spanned! {r#type.span()=>
            ::core::panic!("an `#[input]` must be an object, such as a struct: remove `#[input]` to take this as a field")
        };
        let input = local();
        Self {
            items: quote!(if !#krate::__private::Probe::<#r#type>::MAY_BE_OBJECT { #refusal }),
            wire: r#type.clone(),
            typed: r#type.clone(),
            to_wire: quote!(#input),
        }
    }

    fn of_fields(
        fields: &[(&Ident, &[Attribute], &Owned)],
        krate: &Path,
        errors: &mut Errors,
    ) -> Self {
        let names: Vec<_> = fields.iter().map(|(name, ..)| name).collect();
        let types: Vec<_> = fields.iter().map(|(.., value)| &value.r#type).collect();
        let aliases: Vec<_> = (0..fields.len())
            .map(|index| format_ident!("__Field{index}"))
            .collect();
        let attrs = fields.iter().map(|(_, attrs, _)| quote!(#(#attrs)*));

        // Only a typed call serialises the input. `for<…>` puts off each bound until there is one.
        let serialize = quote!(#krate::__private::serde::Serialize)
            .to_string()
            .replace(' ', "");
        let has_own_serializer = |attrs| {
            ["with", "serialize_with", "skip", "skip_serializing"]
                .iter()
                .any(|key| attrs::foreign(attrs, "serde", key).is_some())
        };
        let bounded: Vec<_> = (aliases.iter().zip(&types).zip(fields))
            .filter(|(_, (_, attrs, _))| !has_own_serializer(attrs))
            .map(|(alias, _)| alias)
            .collect();
        let bounds: String = bounded
            .iter()
            .map(|(alias, _)| format!("for<'a> {alias}: {serialize},"))
            .collect();
        let definitions = bounded
            .iter()
            .map(|(alias, r#type)| quote!(type #alias = #r#type;));

        let item = syn::parse_quote! {
            #[serde(bound(serialize = #bounds))]
            #[schemars(rename = "Input", bound = "")]
            pub struct __Input { #(#attrs #names: #types,)* }
        };
        let item = payload::expand(item, krate, errors);
        let input = local();
        let (typed, to_wire) = if let [only] = types[..] {
            (only.clone(), quote!(__Input { #(#names)*: #input }))
        } else {
            let indexes = (0..fields.len()).map(syn::Index::from);
            (
                quote!((#(#types),*)),
                quote!(__Input { #(#names: #input.#indexes),* }),
            )
        };
        Self {
            items: quote!(#(#definitions)* #item),
            wire: quote!(__Input),
            typed,
            to_wire,
        }
    }
}
