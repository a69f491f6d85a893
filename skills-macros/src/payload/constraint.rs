//! The constraints of `#[schemars(…)]`: what can be checked here, and the code for the rest.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use skills_contract::media;
use syn::spanned::Spanned;
use syn::{Expr, Ident, Meta, Path};

use super::bounds::Bounds;
use super::field::Owner;
use crate::attrs;
use crate::errors::{Errors, error};

pub(super) const NAMES: &[&str] = &[
    "length", "range", "pattern", "regex", "contains", "email", "url", "ip", "ipv4", "ipv6",
    "mime", "inner",
];
const FORMATS: &[&str] = &["email", "url", "ip", "ipv4", "ipv6"];

pub(super) fn is_constraint(meta: &Meta) -> bool {
    NAMES.iter().any(|name| meta.path().is_ident(name))
}

/// The type that constraints are put on.
pub(super) struct Subject<'a> {
    pub(super) r#type: TokenStream,
    /// The type's `Default` stands in for a value that is left out.
    pub(super) has_default: bool,
    /// The span of the outermost `inner`. Errors about items all point there, so rustc shows one.
    pub(super) within: Option<Span>,
    pub(super) owner: &'a Owner,
    pub(super) krate: &'a Path,
}

impl Subject<'_> {
    /// `<Type as Trait>`, whose error is shown on the constraint's name.
    pub(super) fn cast(&self, r#trait: &str, constraint: &Meta) -> TokenStream {
        let Self { r#type, krate, within, .. } = self;
        let r#trait = Ident::new(r#trait, Span::call_site());
        let span = within.unwrap_or(constraint.path().span());
        attrs::shown_at(quote!(<#r#type as #krate::__private::#r#trait>), span)
    }
}

/// A closure that adds the constraints to a schema.
pub(super) fn transform(
    constraints: &[Meta],
    subject: &Subject<'_>,
    checks: &mut Vec<TokenStream>,
    errors: &mut Errors,
) -> TokenStream {
    let (schema, krate) = (Ident::new("schema", Span::mixed_site()), subject.krate);
    let mut statements = Vec::new();
    let mut format = None;
    for (name, meta) in attrs::options(quote!(#(#constraints),*), NAMES, errors) {
        if FORMATS.contains(&name.as_str())
            && let Some(first) = format.replace(name.clone())
        {
            errors.push(meta.path(), format!("`{name}` contradicts `{first}`: keep one format"));
            continue;
        }
        let statement = match name.as_str() {
            "length" | "range" => Bounds::parse(&meta, errors).map(|bounds| {
                checks.extend(bounds.checks(subject, &meta));
                bounds.apply(subject, &meta, &schema)
            }),
            "mime" => errors.keep(attrs::some_of(&meta, "image/png", media::check)).map(|types| {
                let cast = subject.cast("Binary", &meta);
                quote!(#cast::mime(#schema, &[#(#types),*]))
            }),
            "inner" => errors.keep(inner(&meta)).map(|inner| {
                let cast = subject.cast("Listed", &meta);
                let item = Subject {
                    r#type: quote!(#cast::Item),
                    has_default: false,
                    within: subject.within.or(Some(meta.path().span())),
                    ..*subject
                };
                let transform = transform(&inner, &item, checks, errors);
                quote!(#cast::each(#schema, #transform))
            }),
            _ => errors.keep(textual(&name, &meta, &schema)).map(|call| {
                let cast = subject.cast("Textual", &meta);
                quote!(#cast::#call)
            }),
        };
        statements.extend(statement);
    }
    quote!(|#schema: &mut #krate::__private::schemars::Schema| { #(#statements;)* })
}

/// The constraints in `inner(…)`.
fn inner(meta: &Meta) -> syn::Result<Vec<Meta>> {
    match meta {
        Meta::List(list) if !list.tokens.is_empty() => attrs::parse_list(list.tokens.clone()),
        _ => error(meta, "write the items' constraints inside: `inner(length(max = 10))`"),
    }
}

/// The method of `Textual` that adds a pattern or a format, with its arguments.
fn textual(name: &str, meta: &Meta, schema: &Ident) -> syn::Result<TokenStream> {
    let string = |text: Expr| quote!(&::std::string::ToString::to_string(&#text));
    Ok(match name {
        "pattern" | "regex" => {
            let pattern = string(check_pattern(text(meta)?)?);
            quote!(keyword(#schema, "pattern", #pattern))
        }
        "contains" => {
            let text = string(text(meta)?);
            quote!(contains(#schema, #text))
        }
        format => {
            attrs::flag(meta)?;
            let format = if format == "url" { "uri" } else { format };
            quote!(keyword(#schema, "format", #format))
        }
    })
}

/// The text in `pattern("…")` or in `regex(pattern = "…")`.
fn text(meta: &Meta) -> syn::Result<Expr> {
    let example = match attrs::key(meta).as_str() {
        "pattern" => "write `pattern(\"…\")`".to_owned(),
        other => format!("write `{other}(pattern = \"…\")`"),
    };
    let Meta::List(list) = meta else {
        return error(meta, example);
    };
    match list.parse_args() {
        Ok(Expr::Assign(pair)) if pair.left.to_token_stream().to_string() == "pattern" => {
            Ok(*pair.right)
        }
        Ok(Expr::Assign(_)) | Err(_) => error(meta, example),
        Ok(text) => Ok(text),
    }
}

/// A pattern that is not a literal is checked at start-up.
fn check_pattern(pattern: Expr) -> syn::Result<Expr> {
    if let Some(literal) = attrs::string_literal(&pattern) {
        attrs::checked(&literal, crate::pattern::check)?;
    }
    Ok(pattern)
}
