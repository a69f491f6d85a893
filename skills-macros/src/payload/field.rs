//! Replaces a field's constraints with ones that its Rust type has to accept.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Attribute, DeriveInput, Field, GenericParam, Ident, Meta, Path, Type};

use super::constraint::{self, Subject};
use crate::attrs;
use crate::errors::Errors;

const FLATTENED_OPTION: &str = "a flattened `Option` becomes `None` when its fields are wrong or incomplete, which loses data: \
                                remove `flatten`, or flatten a struct whose fields are each an `Option`";

/// The struct or enum that a field belongs to.
pub(super) struct Owner {
    /// Names that mean nothing in a constant beside the item.
    local_names: Vec<Ident>,
}

impl Owner {
    pub(super) fn of(item: &DeriveInput) -> Self {
        let generics = item.generics.params.iter().map(|param| match param {
            GenericParam::Type(param) => param.ident.clone(),
            GenericParam::Const(param) => param.ident.clone(),
            GenericParam::Lifetime(param) => param.lifetime.ident.clone(),
        });
        Self {
            local_names: generics
                .chain([Ident::new("Self", item.ident.span())])
                .collect(),
        }
    }

    pub(super) fn is_named_in(&self, tokens: impl ToTokens) -> bool {
        tokens
            .into_token_stream()
            .into_iter()
            .any(|token| match token {
                TokenTree::Ident(ident) => self.local_names.contains(&ident),
                TokenTree::Group(group) => self.is_named_in(group.stream()),
                _ => false,
            })
    }
}

/// Returns constant expressions that fail to compile if the field is wrong.
pub(super) fn rewrite(
    field: &mut Field,
    owner: &Owner,
    krate: &Path,
    errors: &mut Errors,
) -> Vec<TokenStream> {
    let mut checks = Vec::from_iter(check_flatten(field, owner, krate, errors));
    let constraints = take_constraints(&mut field.attrs);
    let Some(first) = constraints.first() else {
        return checks;
    };
    let Some(schema_type) = schema_type(field) else {
        errors.push(first.path(), "a constraint cannot be checked beside `schema_with`: put it in the schema that the function returns");
        return checks;
    };

    let subject = Subject {
        r#type: schema_type.to_token_stream(),
        owner,
        krate,
    };
    let transform = constraint::transform(&constraints, &subject, &mut checks, errors);
    field
        .attrs
        .push(syn::parse_quote!(#[schemars(transform = #transform)]));
    checks
}

/// The type whose schema the field has, unless a function makes it.
pub(super) fn schema_type(field: &Field) -> Option<Type> {
    if attrs::foreign(&field.attrs, "schemars", "schema_with").is_some() {
        return None;
    }
    Some(
        named_type(&field.attrs, &[("schemars", "with"), ("serde", "with")])
            .unwrap_or_else(|| field.ty.clone()),
    )
}

/// The type in the first of these options that is there, such as `with = "String"`.
pub(super) fn named_type(attrs: &[Attribute], options: &[(&str, &str)]) -> Option<Type> {
    let meta = options
        .iter()
        .find_map(|(name, key)| attrs::foreign(attrs, name, key))?;
    attrs::string(&meta, "").ok()?.parse().ok()
}

fn take_constraints(attrs: &mut Vec<Attribute>) -> Vec<Meta> {
    let mut constraints = Vec::new();
    attrs.retain_mut(|attr| {
        let Meta::List(list) = &mut attr.meta else {
            return true;
        };
        let Some(metas) = attrs::parse_list(list.tokens.clone())
            .ok()
            .filter(|_| list.path.is_ident("schemars"))
        else {
            return true;
        };
        let (taken, others): (Vec<_>, Vec<_>) =
            metas.into_iter().partition(constraint::is_constraint);
        constraints.extend(taken);
        list.tokens = quote!(#(#others),*);
        !others.is_empty()
    });
    constraints
}

fn check_flatten(
    field: &Field,
    owner: &Owner,
    krate: &Path,
    errors: &mut Errors,
) -> Option<TokenStream> {
    let flatten = attrs::foreign(&field.attrs, "serde", "flatten")?;
    let r#type = &field.ty;
    if owner.is_named_in(r#type) {
        // No constant can name a generic type, so its spelling has to do.
        let is_option = matches!(r#type, Type::Path(path) if path.path.segments.last().is_some_and(|last| last.ident == "Option"));
        if is_option {
            errors.push(flatten, FLATTENED_OPTION);
        }
        return None;
    }
    let refusal = quote_spanned!(flatten.span()=> ::core::panic!(#FLATTENED_OPTION));
    Some(quote!({
        use #krate::__private::ProbeDefaults as _;
        if #krate::__private::Probe::<#r#type>::IS_OPTION { #refusal }
    }))
}
