//! Replaces a field's constraints with ones that its Rust type has to accept.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Attribute, DeriveInput, Field, GenericParam, Ident, Meta, Path, Type};

use super::constraint::{self, Subject};
use crate::attrs;
use crate::errors::Errors;

const FLATTENED: &str = "a flattened field has no schema of its own to constrain: \
                         constrain the fields of its type, or remove `flatten`";
const SKIPPED: &str = "a skipped field is in no schema, so this would never be checked: \
                       remove the constraint, or `skip`";
const MADE_BY_FUNCTION: &str = "a constraint cannot be checked beside `schema_with`: \
                                put it in the schema that the function returns";

/// The struct or enum that a field belongs to.
pub(super) struct Owner {
    /// `Self` and the generic parameters, which a constant outside the item cannot refer to.
    local_names: Vec<Ident>,
}

impl Owner {
    pub(super) fn of(item: &DeriveInput) -> Self {
        let generics = item.generics.params.iter().map(|param| match param {
            GenericParam::Type(param) => param.ident.clone(),
            GenericParam::Const(param) => param.ident.clone(),
            GenericParam::Lifetime(param) => param.lifetime.ident.clone(),
        });
        Self { local_names: generics.chain([Ident::new("Self", item.ident.span())]).collect() }
    }

    pub(super) fn is_named_in(&self, tokens: impl ToTokens) -> bool {
        tokens.into_token_stream().into_iter().any(|token| match token {
            TokenTree::Ident(ident) => self.local_names.contains(&ident),
            TokenTree::Group(group) => self.is_named_in(group.stream()),
            _ => false,
        })
    }
}

/// The error for a constraint in this item or variant, if an option replaces its whole schema.
pub(super) fn replaced_schema(attrs: &[Attribute]) -> Option<String> {
    let options = [
        ("schemars", "with"),
        ("schemars", "schema_with"),
        ("serde", "with"),
        ("serde", "from"),
        ("serde", "try_from"),
        ("serde", "into"),
    ];
    let (_, key) = options.iter().find(|(name, key)| attrs::has(attrs, name, key))?;
    Some(format!(
        "`{key}` replaces the schema that this constraint would be in: put the constraint on what `{key}` names"
    ))
}

/// Returns constant expressions that fail to compile if the field is wrong.
pub(super) fn rewrite(
    field: &mut Field,
    replaced_schema: Option<&str>,
    owner: &Owner,
    krate: &Path,
    errors: &mut Errors,
) -> Vec<TokenStream> {
    let constraints = take_constraints(&mut field.attrs);
    let Some(first) = constraints.first() else { return Vec::new() };
    let serde = |key| attrs::foreign(&field.attrs, "serde", key);
    let schema_type = match replaced_schema {
        _ if serde("flatten").is_some() => Err(FLATTENED),
        _ if serde("skip").is_some() => Err(SKIPPED),
        Some(message) => Err(message),
        None => schema_type(field).ok_or(MADE_BY_FUNCTION),
    };
    let Ok(schema_type) = schema_type.map_err(|message| errors.push(first.path(), message)) else {
        return Vec::new();
    };
    // With `skip_serializing_if`, the default is how the type spells "absent".
    let has_default = matches!(serde("default"), Some(Meta::Path(_)))
        && serde("skip_serializing_if").is_none()
        && schema_type.to_token_stream().to_string() == field.ty.to_token_stream().to_string();

    let subject =
        Subject { r#type: schema_type.to_token_stream(), has_default, within: None, owner, krate };
    let mut checks = Vec::new();
    let transform = constraint::transform(&constraints, &subject, &mut checks, errors);
    field.attrs.push(syn::parse_quote!(#[schemars(transform = #transform)]));
    checks
}

/// Marks the keywords in an `extend` that the field's type does not enforce, for the checks at
/// start-up. Those checks already assume this of all other keywords.
pub(super) fn mark_extensions(field: &mut Field, krate: &Path) {
    let Some(Meta::List(extend)) = attrs::foreign(&field.attrs, "schemars", "extend") else {
        return;
    };
    let is_given = |keyword: &&str| {
        extend.tokens.clone().into_iter().any(|token| token.to_string() == format!("{keyword:?}"))
    };
    for keyword in ["format", "enum", "const", "maxItems", "minItems"].into_iter().filter(is_given)
    {
        field.attrs.push(mark(quote!(mark_constraint), keyword, krate));
    }
}

/// An attribute that has schemars call this `__private` function on the schema, with `argument`.
pub(super) fn mark(function: TokenStream, argument: &str, krate: &Path) -> Attribute {
    let schema = Ident::new("schema", Span::mixed_site());
    syn::parse_quote! {
        #[schemars(transform = |#schema: &mut #krate::__private::schemars::Schema| {
            #krate::__private::#function(#schema, #argument)
        })]
    }
}

/// The type whose schema the field has, unless a function makes it.
pub(super) fn schema_type(field: &Field) -> Option<Type> {
    if attrs::has(&field.attrs, "schemars", "schema_with") {
        return None;
    }
    let named = named_type(&field.attrs, &[("schemars", "with"), ("serde", "with")]);
    named.or_else(|| Some(field.ty.clone()))
}

/// The type in the first of these options that is there, such as `with = "String"`.
pub(super) fn named_type(attrs: &[Attribute], options: &[(&str, &str)]) -> Option<Type> {
    let meta = options.iter().find_map(|(name, key)| attrs::foreign(attrs, name, key))?;
    attrs::string(&meta, "").ok()?.parse().ok()
}

pub(super) fn take_constraints(attrs: &mut Vec<Attribute>) -> Vec<Meta> {
    let mut constraints = Vec::new();
    attrs.retain_mut(|attr| {
        let list = match &mut attr.meta {
            Meta::List(list) if list.path.is_ident("schemars") => list,
            _ => return true,
        };
        let Ok(metas) = attrs::parse_list(list.tokens.clone()) else { return true };
        let (taken, others): (Vec<_>, Vec<_>) =
            metas.into_iter().partition(constraint::is_constraint);
        constraints.extend(taken);
        list.tokens = quote!(#(#others),*);
        !others.is_empty()
    });
    constraints
}
