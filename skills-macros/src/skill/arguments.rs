//! The object that carries a skill's input.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::spanned::Spanned;
use syn::{Ident, Path, Type};

use super::signature::{Field, Signature};
use crate::errors::{Errors, refuse};
use crate::{attrs, payload, spelling};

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

/// The items of `impl Skill` that a typed call uses. `to_wire` converts the variable [`local`].
pub(super) fn typed_call(
    [input, output, error, wire]: [&dyn ToTokens; 4],
    to_wire: &dyn ToTokens,
) -> TokenStream {
    let local = local();
    quote! {
        type Input = #input;
        type Output = #output;
        type Error = #error;
        type Wire = #wire;

        #[inline]
        fn wire(#local: Self::Input) -> Self::Wire {
            #to_wire
        }
    }
}

impl Arguments {
    pub(super) fn of(signature: &Signature, krate: &Path, errors: &mut Errors) -> Self {
        if let Some(input) = signature.input() {
            return Self::whole(input, krate);
        }
        let fields = Vec::from_iter(signature.fields());
        if fields.is_empty() {
            let wire = quote!(#krate::__private::NoInput);
            return Self { items: quote!(), typed: quote!(()), to_wire: quote!(#wire {}), wire };
        }
        Self::of_fields(&fields, krate, errors)
    }

    fn whole(r#type: &Type, krate: &Path) -> Self {
        let message = "an `#[input]` must be an object, such as a struct: remove `#[input]` to take this as a field";
        let probe = attrs::probe(r#type, krate);
        let is_no_object = quote!(!#probe::MAY_BE_OBJECT);
        let mut items = refuse(r#type.span(), is_no_object, message);
        items.extend(payload::check_keys(r#type, krate, |_| true));
        let input = local();
        Self { items, wire: quote!(#r#type), typed: quote!(#r#type), to_wire: quote!(#input) }
    }

    fn of_fields(fields: &[&Field], krate: &Path, errors: &mut Errors) -> Self {
        let names: Vec<_> = fields.iter().map(|field| &field.name).collect();
        let types: Vec<_> = fields.iter().map(|field| &field.value.r#type).collect();
        let mut aliases = Aliases::default();
        let declared: Vec<_> = fields.iter().map(|field| aliases.declare(field, krate)).collect();
        let Aliases { items, bounds, .. } = aliases;
        let item = syn::parse_quote! {
            #[serde(bound(serialize = #bounds))]
            #[schemars(bound = "")]
            pub struct __Input { #(#declared,)* }
        };
        let item = payload::expand(item, krate, errors);
        let input = local();
        let (typed, to_wire) = if let [only] = types[..] {
            (quote!(#only), quote!(__Input { #(#names)*: #input }))
        } else {
            let indexes = (0..fields.len()).map(syn::Index::from);
            (quote!((#(#types),*)), quote!(__Input { #(#names: #input.#indexes),* }))
        };
        Self { items: quote!(#items #item), wire: quote!(__Input), typed, to_wire }
    }
}

/// Names for the types of fields, which the derives' attributes can spell in a string.
#[derive(Default)]
struct Aliases {
    count: usize,
    items: TokenStream,
    /// The `where` bounds that serialising the input needs.
    bounds: String,
}

impl Aliases {
    /// The field's declaration in the input's struct.
    fn declare(&mut self, Field { name, attrs, value }: &Field, krate: &Path) -> TokenStream {
        let r#type = &value.r#type;
        if spelling::is_standard(r#type) {
            return quote!(#(#attrs)* #name: #r#type);
        }
        let has = |name, keys: [&str; 2]| keys.iter().any(|key| attrs::has(attrs, name, key));
        let (private, alias) = (quote!(#krate::__private), format_ident!("__Field{}", self.count));
        self.count += 1;
        if has("serde", ["with", "deserialize_with"]) || has("schemars", ["with", "schema_with"]) {
            self.items.extend(quote!(type #alias = #r#type;));
        } else {
            // If the check fails, the alias becomes an unknown type, so the derives add no further
            // errors.
            self.items.extend(quote! {
                type #alias = <#r#type as #private::Checked<{ <#r#type as #private::Input>::IS_VALID }>>::Type;
            });
            self.items.extend(payload::check_keys(r#type, krate, |_| true));
        }
        if !has("serde", ["with", "serialize_with"]) {
            // Only a typed call serialises the input, and `for<…>` defers the bound until then.
            if self.bounds.is_empty() {
                self.items.extend(quote!(use #private::serde::Serialize as __Serialize;));
            }
            self.bounds += &format!("for<'a> {alias}: __Serialize,");
        }
        quote!(#(#attrs)* #name: #alias)
    }
}
