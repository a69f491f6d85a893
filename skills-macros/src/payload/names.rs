//! The names that fields and variants have in JSON. serde lets two share one,
//! and then never fills the second.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use serde_derive_internals::ast::{Container, Data, Field, Variant};
use serde_derive_internals::attr::TagType;
use serde_derive_internals::name::MultiName;
use serde_derive_internals::{Ctxt, Derive};
use syn::spanned::Spanned;
use syn::{Attribute, DeriveInput, Ident, Member, Path};

use super::field::{self, Owner};
use crate::attrs::{self, is_certain};
use crate::errors::{Errors, refuse};

const OVERLAP: &str = "this flattened type has a field whose name is taken, and only one of the two would be read: \
                       rename one, or remove `flatten`";

/// An item as serde sees it.
pub(super) struct Names<'a> {
    container: Container<'a>,
    owner: &'a Owner,
    krate: &'a Path,
}

impl<'a> Names<'a> {
    /// `None` if serde has a mistake of its own to report.
    pub(super) fn of(item: &'a DeriveInput, owner: &'a Owner, krate: &'a Path) -> Option<Self> {
        let (context, unused) = (Ctxt::new(), Ident::new("__private", Span::call_site()));
        let container = Container::from_ast(&context, item, Derive::Deserialize, &unused);
        context.check().ok()?;
        Some(Self { container: container?, owner, krate })
    }

    /// Returns constant expressions for what depends on other types.
    pub(super) fn check(&self, errors: &mut Errors) -> Vec<TokenStream> {
        if let Data::Enum(variants) = &self.container.data {
            let (untagged, tagged): (Vec<_>, Vec<_>) = (variants.iter())
                .filter(|variant| is_certain(&variant.original.attrs))
                .partition(|variant| {
                    matches!(self.container.attrs.tag(), TagType::None) || variant.attrs.untagged()
                });
            check_distinct(tagged.iter().map(|it| (&it.ident, it.attrs.name())), errors);
            check_reachable(&untagged, errors);
        }
        let mut checks = Vec::new();
        for fields in self.objects() {
            check_distinct(named(&fields), errors);
            let mut earlier = Vec::new();
            for (field, names) in self.flattened(&fields) {
                let (krate, taken) = (self.krate, self.constant(&fields, &earlier));
                let place = attrs::foreign(&field.original.attrs, "serde", "flatten").span();
                let check = refuse(place, quote!(#names.overlaps(&#taken)), OVERLAP);
                let defaults = attrs::probe_defaults(krate);
                checks.push(quote!({
                    #defaults
                    #check
                }));
                earlier.push(names);
            }
        }
        checks
    }

    /// An attribute that has start-up compare the names of flattened types. No constant can know
    /// those of a type parameter, or of a type that is not itself a `#[payload]`.
    pub(super) fn check_at_start_up(&self) -> Option<Attribute> {
        let (krate, generator) = (self.krate, Ident::new("generator", Span::mixed_site()));
        let check = |fields: Vec<&Field<'a>>| {
            let flattened = fields.iter().filter(|field| field.attrs.flatten());
            let types: Vec<_> =
                flattened.filter_map(|it| field::schema_type(it.original)).collect();
            let own = self.own_names(&fields);
            (!types.is_empty()).then(|| {
                quote!(#krate::__private::note_flattened(
                    &[#(#own),*],
                    &[#(|#generator| #generator.into_root_schema_for::<#types>()),*],
                );)
            })
        };
        let checks: Vec<_> = self.objects().into_iter().filter_map(check).collect();
        (!checks.is_empty()).then(|| {
            syn::parse_quote! {
                #[schemars(transform = |_: &mut #krate::__private::schemars::Schema| { #(#checks)* })]
            }
        })
    }

    /// The names that the item brings to an object into which it is flattened.
    pub(super) fn fields(&self) -> Option<TokenStream> {
        let attrs = &self.container.attrs;
        let is_converted =
            attrs.transparent() || attrs.type_from().or(attrs.type_try_from()).is_some();
        let is_nested = matches!(self.container.data, Data::Enum(_))
            && matches!(attrs.tag(), TagType::External | TagType::Adjacent { .. });
        let fields = self.objects().concat();
        let flattened: Vec<_> = self.flattened(&fields).map(|(_, names)| names).collect();
        (!is_converted && !is_nested && !fields.is_empty())
            .then(|| self.constant(&fields, &flattened))
    }

    /// The fields that `confirm` may show, if the item is a struct that flattens nothing.
    pub(super) fn inputs(&self) -> Option<TokenStream> {
        let Data::Struct(_, fields) = &self.container.data else { return None };
        let has_secret = |field: &Field<'_>| {
            let spelling = field.ty.to_token_stream().to_string();
            spelling.starts_with("Secret <") || spelling.contains(" Secret <")
        };
        let inputs = fields.iter().map(|field| {
            let (name, is_secret) =
                (&field.attrs.name().deserialize_name().value, has_secret(field));
            (!field.attrs.flatten()).then(|| quote!((#name, #is_secret)))
        });
        let (inputs, krate) = (inputs.collect::<Option<Vec<_>>>()?, self.krate);
        Some(quote!(#krate::__private::Inputs(&[#(#inputs),*])))
    }

    /// The fields of the struct, or of each variant, that are in its JSON.
    fn objects(&self) -> Vec<Vec<&Field<'a>>> {
        let lists = match &self.container.data {
            Data::Struct(_, fields) => vec![fields],
            Data::Enum(variants) => (variants.iter())
                .filter(|variant| is_certain(&variant.original.attrs))
                .map(|variant| &variant.fields)
                .collect(),
        };
        let is_listed = |field: &&Field<'_>| {
            field.original.ident.is_some() && is_certain(&field.original.attrs)
        };
        lists.into_iter().map(|fields| fields.iter().filter(is_listed).collect()).collect()
    }

    fn flattened<'f>(
        &self,
        fields: &[&'f Field<'a>],
    ) -> impl Iterator<Item = (&'f Field<'a>, TokenStream)> {
        let krate = self.krate;
        (fields.iter())
            .filter(|field| field.attrs.flatten() && !self.owner.is_named_in(field.ty))
            .map(move |&field| {
                let probe = attrs::probe(field.ty, krate);
                (field, quote!(#probe::FIELDS))
            })
    }

    /// The names of the fields that are not flattened, and of the tag beside them.
    fn own_names(&self, fields: &[&Field<'a>]) -> Vec<String> {
        let tag = match self.container.attrs.tag() {
            TagType::Internal { tag } => Some(tag),
            _ => None,
        };
        named(fields).map(|(_, name)| &name.deserialize_name().value).chain(tag).cloned().collect()
    }

    fn constant(&self, fields: &[&Field<'a>], flattened: &[TokenStream]) -> TokenStream {
        let (krate, own) = (self.krate, self.own_names(fields));
        quote!(#krate::__private::Fields { own: &[#(#own),*], flattened: &[#(#flattened),*] })
    }
}

fn named<'f>(fields: &[&'f Field<'_>]) -> impl Iterator<Item = (&'f Ident, &'f MultiName)> {
    fields.iter().filter_map(|field| match &field.member {
        Member::Named(ident) if !field.attrs.flatten() => Some((ident, field.attrs.name())),
        _ => None,
    })
}

fn check_distinct<'n>(
    names: impl Iterator<Item = (&'n Ident, &'n MultiName)>,
    errors: &mut Errors,
) {
    let mut taken = Vec::<(&Ident, &MultiName)>::new();
    for (ident, name) in names {
        let shared = taken.iter().find_map(|(first, earlier)| {
            let mut directions =
                [MultiName::deserialize_name, MultiName::serialize_name].into_iter();
            let of = directions.find(|of| of(name).value == of(earlier).value)?;
            Some((first, &of(name).value))
        });
        // rustc reports two of one spelling.
        if let Some((first, shared)) = shared.filter(|(first, _)| **first != ident) {
            let mistake = format!("`{first}` already has the name {shared:?} in JSON");
            errors.push(ident, format!("{mistake}: rename one of the two"));
        }
        taken.push((ident, name));
    }
}

/// serde takes the first untagged variant whose types fit, whatever the constraints say.
fn check_reachable(variants: &[&Variant<'_>], errors: &mut Errors) {
    let shape = |variant: &Variant<'_>| {
        let fields = variant.fields.iter().map(|field| {
            let is_plain =
                field.attrs.deserialize_with().is_none() && is_certain(&field.original.attrs);
            let name = field.attrs.name().deserialize_name().value.clone();
            is_plain.then(|| (name, field.ty.to_token_stream().to_string()))
        });
        let fields: Option<Vec<_>> = fields.collect();
        fields.filter(|_| variant.attrs.deserialize_with().is_none())
    };
    for (index, variant) in variants.iter().enumerate() {
        let Some(own) = shape(variant) else { continue };
        if let Some(first) =
            variants[..index].iter().find(|earlier| shape(earlier).as_ref() == Some(&own))
        {
            let message = format!(
                "every such value is read as `{}`, since only types tell untagged variants apart: merge the two, or give the enum a tag",
                first.ident
            );
            errors.push(&variant.ident, message);
        }
    }
}
