//! A field's `default` as a Rust expression.

use proc_macro2::{Ident, Literal, TokenStream};
use quote::{ToTokens, quote};
use serde_json::{Map, Value};
use skills_schema::validation::SubschemaValidators;

use super::chooser::Chooser;
use super::{Body, Fields, Presence, Type, integers};

impl<'a> Chooser<'a, '_> {
    /// The expression for a default. A default that its own schema refuses is never filled in.
    pub(super) fn default(&self, parts: &[&'a Value], r#type: &Type) -> Option<TokenStream> {
        let value = parts.iter().find_map(|part| part.get("default"))?;
        let validators = self.validators.get_or_init(|| SubschemaValidators::new(self.root));
        let is_valid = parts.iter().all(|part| validators.accepts(part, value));
        self.expression(value, r#type).filter(|_| is_valid)
    }

    fn expression(&self, value: &Value, r#type: &Type) -> Option<TokenStream> {
        Some(match (r#type, value) {
            (Type::Json, _) => {
                let json = value.to_string();
                quote!(__skills::__private::file::value(#json))
            }
            (Type::Null, _) => quote!(()),
            (Type::Nullable(_), Value::Null) => quote!(::core::option::Option::None),
            (Type::Nullable(inner), _) => {
                let inner = self.expression(value, inner)?;
                quote!(::core::option::Option::Some(#inner))
            }
            (Type::Secret(inner), _) => {
                let inner = self.expression(value, inner)?;
                quote!(__skills::Secret::new(#inner))
            }
            (Type::Bool, Value::Bool(flag)) => quote!(#flag),
            (Type::Float, _) => Literal::f64_suffixed(value.as_f64()?).into_token_stream(),
            (Type::Integer(format), Value::Number(number)) => {
                let whole = number.as_f64().filter(|number| number.fract() == 0.0);
                let integer = number.as_i128().or(whole.map(|number| number as i128))?;
                integers::fits(integer, format)
                    .then(|| Literal::i128_unsuffixed(integer).into_token_stream())?
            }
            (Type::String, Value::String(text)) => quote!(::std::string::String::from(#text)),
            (Type::List(inner), Value::Array(values)) => {
                let values = self.each(values.iter().map(|value| (value, &**inner)))?;
                quote!(::std::vec![#(#values),*])
            }
            (Type::Tuple(types), Value::Array(values)) if types.len() == values.len() => {
                let values = self.each(values.iter().zip(types))?;
                quote!((#(#values,)*))
            }
            (Type::Map(inner), Value::Object(members)) => self.map(members.iter(), inner)?,
            (Type::Named(name), _) => self.named(name, value)?,
            _ => return None,
        })
    }

    fn each<'v>(
        &self,
        values: impl Iterator<Item = (&'v Value, &'v Type)>,
    ) -> Option<Vec<TokenStream>> {
        values.map(|(value, r#type)| self.expression(value, r#type)).collect()
    }

    fn map<'v>(
        &self,
        members: impl Iterator<Item = (&'v String, &'v Value)>,
        inner: &'v Type,
    ) -> Option<TokenStream> {
        let (keys, values): (Vec<_>, Vec<_>) = members.unzip();
        let values = self.each(values.into_iter().map(|value| (value, inner)))?;
        let entries = quote!([#((::std::string::String::from(#keys), #values)),*]);
        Some(quote!(::std::collections::BTreeMap::from(#entries)))
    }

    fn named(&self, name: &Ident, value: &Value) -> Option<TokenStream> {
        let definition = self.definitions.iter().find(|definition| definition.name == *name)?;
        match &definition.body {
            Body::Choices(variants) => {
                let variant = &variants.iter().find(|variant| *value == variant.key)?.name;
                Some(quote!(#name::#variant))
            }
            Body::Kinds(variants) => variants.iter().find_map(|variant| {
                let (variant, inner) = (&variant.name, self.expression(value, &variant.content)?);
                Some(quote!(#name::#variant(#inner)))
            }),
            Body::Struct(fields) => {
                let fields = self.members(fields, value.as_object()?)?;
                Some(quote!(#name { #fields }))
            }
            Body::Alias(_) | Body::Objects { .. } => None,
        }
    }

    fn members(&self, of: &Fields, members: &Map<String, Value>) -> Option<TokenStream> {
        let Fields { fields, others, .. } = of;
        let mut tokens = TokenStream::new();
        for field in fields {
            let given = match members.get(&field.key) {
                Some(value) => Some(self.expression(value, &field.r#type)?),
                None => None,
            };
            let value = match (&field.presence, given) {
                (Presence::Optional, Some(given)) => quote!(::core::option::Option::Some(#given)),
                (Presence::Optional, None) => quote!(::core::option::Option::None),
                (Presence::Defaulted(default), None) => default.clone(),
                (_, given) => given?,
            };
            let name = &field.name;
            tokens.extend(quote!(#name: #value,));
        }
        let mut unlisted =
            members.iter().filter(|(key, _)| fields.iter().all(|field| field.key != **key));
        match others {
            Some((name, r#type)) => {
                let map = self.map(unlisted, r#type)?;
                Some(quote!(#tokens #name: #map))
            }
            None => unlisted.next().is_none().then_some(tokens),
        }
    }
}
