//! `Input`, `Output` and the types of their parts.

use proc_macro2::{Ident, TokenStream};
use quote::quote;
use skills_contract::Contract;

use super::{docs, fields};
use crate::contract::types::{Body, Definition, Fields, Type, Variant};

pub(in crate::contract) fn define(definition: &Definition, contract: &Contract) -> TokenStream {
    let Definition { name, description, schema, body } = definition;
    let spelt = name.to_string();
    let role = match spelt.as_str() {
        "Input" => "The input of",
        "Output" => "The output of",
        _ => "A value in the contract of",
    };
    let doc = docs::text(description, &format!("{role} `{}`.", contract.id()));
    let mut defaults = Vec::new();
    let item = match body {
        Body::Alias(r#type) => return quote!(#[doc = #doc] pub type #name = #r#type;),
        Body::Struct(fields) => structure(name, fields, &mut defaults),
        Body::Choices(variants) => choices(name, variants),
        Body::Objects { tag, variants } => objects(name, tag.as_deref(), variants, &mut defaults),
        Body::Kinds(variants) => kinds(name, variants),
    };
    let id = format!("{}::{name}", contract.id());
    let (serde, schemars) =
        (quote!(__skills::__private::serde), quote!(__skills::__private::schemars));
    let text = quote!(::std::borrow::Cow<'static, ::core::primitive::str>);
    quote! {
        #[doc = #doc]
        #[derive(::core::clone::Clone, ::core::fmt::Debug, ::core::cmp::PartialEq, #serde::Serialize, #serde::Deserialize)]
        #[serde(crate = "self::__skills::__private::serde")]
        #item

        impl #name {
            #(#defaults)*
        }

        #[automatically_derived]
        impl #schemars::JsonSchema for #name {
            fn schema_name() -> #text {
                ::std::borrow::Cow::Borrowed(#spelt)
            }

            fn schema_id() -> #text {
                ::std::borrow::Cow::Borrowed(#id)
            }

            fn json_schema(generator: &mut #schemars::SchemaGenerator) -> #schemars::Schema {
                __skills::__private::file::schema(generator, #schema)
            }
        }
    }
}

fn structure(name: &Ident, fields: &Fields, defaults: &mut Vec<TokenStream>) -> TokenStream {
    let declared = fields::declare(fields, &quote!(pub), &name.to_string(), defaults);
    let closed = fields.refuses_others.then(|| quote!(#[serde(deny_unknown_fields)]));
    let default = fields::all_absent(fields).map(|absent| {
        quote! {
            #[automatically_derived]
            impl ::core::default::Default for #name {
                fn default() -> Self {
                    Self { #absent }
                }
            }
        }
    });
    let is_fieldless = name == "Input" && declared.is_empty();
    let fieldless =
        is_fieldless.then(|| quote!(impl __skills::__private::file::Fieldless for #name {}));
    quote!(#closed pub struct #name { #declared } #default #fieldless)
}

fn choices(name: &Ident, variants: &[Variant<()>]) -> TokenStream {
    let names: Vec<_> = variants.iter().map(|variant| &variant.name).collect();
    let keys: Vec<_> = variants.iter().map(|variant| &variant.key).collect();
    let docs = variants.iter().map(|variant| variant_doc(variant, "The string"));
    quote! {
        #[derive(::core::marker::Copy, ::core::cmp::Eq, ::core::hash::Hash)]
        pub enum #name {
            #(#[doc = #docs] #[serde(rename = #keys)] #names,)*
        }

        impl #name {
            /// The string as the contract has it.
            pub const fn as_str(self) -> &'static ::core::primitive::str {
                match self {
                    #(Self::#names => #keys,)*
                }
            }
        }

        #[automatically_derived]
        impl ::core::fmt::Display for #name {
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                f.pad(self.as_str())
            }
        }
    }
}

fn objects(
    name: &Ident,
    tag: Option<&str>,
    variants: &[Variant<Fields>],
    defaults: &mut Vec<TokenStream>,
) -> TokenStream {
    let (representation, lead) = match tag {
        Some(tag) => (quote!(tag = #tag), format!("The object whose \"{}\" is", docs::escape(tag))),
        None => (quote!(untagged), "The alternative".to_owned()),
    };
    let are_closed = variants.iter().all(|variant| variant.content.refuses_others);
    let closed = are_closed.then(|| quote!(deny_unknown_fields));
    let variants = variants.iter().map(|variant| {
        let declared = fields::declare(&variant.content, &quote!(), &name.to_string(), defaults);
        let (doc, Variant { name, key, .. }) = (variant_doc(variant, &lead), variant);
        let rename = tag.map(|_| quote!(#[serde(rename = #key)]));
        quote!(#[doc = #doc] #rename #name { #declared })
    });
    quote! {
        #[serde(#representation, #closed)]
        pub enum #name { #(#variants,)* }
    }
}

fn kinds(name: &Ident, variants: &[Variant<Type>]) -> TokenStream {
    let variants = variants.iter().map(|variant| {
        let (doc, Variant { name, content, .. }) =
            (variant_doc(variant, "A value of the type"), variant);
        quote!(#[doc = #doc] #name(#content))
    });
    quote! {
        #[serde(untagged)]
        pub enum #name { #(#variants,)* }
    }
}

fn variant_doc<T>(variant: &Variant<T>, lead: &str) -> String {
    docs::text(&variant.description, &format!("{lead} \"{}\".", docs::escape(&variant.key)))
}
