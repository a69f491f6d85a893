//! Reading the options and attributes that all the macros share.

use std::str::FromStr;

use proc_macro2::{Group, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, ExprLit, ExprUnary, Ident, Lit, LitStr, Meta, Path, Token, UnOp};

use crate::errors::{Errors, at, error};

pub(crate) fn default_crate() -> Path {
    syn::parse_quote!(::skills_core)
}

/// The `Probe` type, whose constants tell generated `const` checks about a user's type.
pub(crate) fn probe(r#type: impl ToTokens, krate: &Path) -> TokenStream {
    quote!(#krate::__private::Probe::<#r#type>)
}

/// The import that `Probe` needs. Some types leave it unused, and rustc would then warn the user.
pub(crate) fn probe_defaults(krate: &Path) -> TokenStream {
    quote!(#[allow(unused_imports)] use #krate::__private::ProbeDefaults as _;)
}

pub(crate) fn parse_list(tokens: TokenStream) -> syn::Result<Vec<Meta>> {
    Ok(Punctuated::<Meta, Token![,]>::parse_terminated.parse2(tokens)?.into_iter().collect())
}

/// Splits `"text", the rest`, in which the rest may be missing.
pub(crate) fn string_and_rest(input: ParseStream<'_>) -> syn::Result<(LitStr, TokenStream)> {
    let text = input.parse()?;
    if !input.is_empty() {
        input.parse::<Token![,]>()?;
    }
    Ok((text, input.parse()?))
}

pub(crate) fn key(meta: &Meta) -> String {
    meta.path().to_token_stream().to_string()
}

/// The options that may be given more than once.
const REPEATABLE: &[&str] = &["icon"];

/// The options in `tokens` that are known and given once, each with its name.
pub(crate) fn options(
    tokens: TokenStream,
    known: &[&str],
    errors: &mut Errors,
) -> Vec<(String, Meta)> {
    let mut options = Vec::<(String, Meta)>::new();
    let parsed = parse_list(tokens).map_err(|error| {
        let message = format!(
            "{error}: write each option as `key = value` or as a bare word, with commas between"
        );
        syn::Error::new(error.span(), message)
    });
    for meta in errors.keep(parsed).unwrap_or_default() {
        let key = key(&meta);
        if !known.contains(&key.as_str()) {
            errors.push(meta.path(), unknown(&key, known));
        } else if !REPEATABLE.contains(&key.as_str())
            && options.iter().any(|(earlier, _)| *earlier == key)
        {
            errors.push(meta.path(), format!("`{key}` is given twice: keep one"));
        } else {
            options.push((key, meta));
        }
    }
    options
}

fn unknown(key: &str, known: &[&str]) -> String {
    let advice = match (skills_contract::nearest(key, known.iter().copied()), known) {
        (None, _) if key == "description" => ": write it as a `///` doc comment".to_owned(),
        _ if key == "annotations" && known.contains(&"read_only") => {
            ": write rmcp's hints as options of their own, such as `read_only`, `idempotent`, \
             `destructive = false`, `open_world = false` and `title = \"…\"`"
                .to_owned()
        }
        (None, [only]) => format!(": the only option here is `{only}`"),
        _ => skills_contract::did_you_mean_or_list(key, known),
    };
    format!("unknown option `{key}`{advice}")
}

/// The path from a list whose only option is `crate`.
pub(crate) fn crate_option(tokens: TokenStream, errors: &mut Errors) -> Option<Path> {
    let (_, meta) = options(tokens, &["crate"], errors).pop()?;
    errors.keep(path(&meta, "my_skills"))
}

/// The contents of every `#[name(…)]`, as one list.
pub(crate) fn arguments(attrs: &[Attribute], name: &str, errors: &mut Errors) -> TokenStream {
    let named = attrs.iter().filter(|attr| attr.path().is_ident(name));
    let lists = named.filter_map(|attr| {
        errors.keep(attr.meta.require_list().and_then(|list| parse_list(list.tokens.clone())))
    });
    let metas = lists.flatten();
    quote!(#(#metas,)*)
}

/// The option `key` in another crate's `#[name(…)]`, whose mistakes that crate reports.
pub(crate) fn foreign(attrs: &[Attribute], name: &str, key: &str) -> Option<Meta> {
    let list = parse_list(arguments(attrs, name, &mut Errors::default())).ok()?;
    list.into_iter().find(|meta| meta.path().is_ident(key))
}

/// Whether there is such a [`foreign`] option.
pub(crate) fn has(attrs: &[Attribute], name: &str, key: &str) -> bool {
    foreign(attrs, name, key).is_some()
}

/// Whether a field or a variant is there in every build, and in both directions.
pub(crate) fn is_certain(attrs: &[Attribute]) -> bool {
    cfgs(attrs).is_empty() && skip(attrs).is_none()
}

/// The serde option that keeps a field or a variant out of the JSON, in either direction.
pub(crate) fn skip(attrs: &[Attribute]) -> Option<Meta> {
    let keys = ["skip", "skip_serializing", "skip_deserializing"];
    keys.into_iter().find_map(|key| foreign(attrs, "serde", key))
}

pub(crate) fn flag(meta: &Meta) -> syn::Result<bool> {
    match meta {
        Meta::Path(_) => Ok(true),
        _ => {
            error(meta, format!("`{}` takes no value: write it alone, or leave it out", key(meta)))
        }
    }
}

/// The right side of `key = value`. The error message shows `example` as a valid one.
pub(crate) fn value<'a>(meta: &'a Meta, example: &str) -> syn::Result<&'a Expr> {
    match meta {
        Meta::NameValue(pair) => Ok(ungroup(&pair.value)),
        _ => error(meta, format!("write `{} = {example}`", key(meta))),
    }
}

pub(crate) fn string(meta: &Meta, example: &str) -> syn::Result<LitStr> {
    let example = format!("{example:?}");
    let value = value(meta, &example)?;
    string_literal(value)
        .map_or_else(|| error(value, format!("write a string: `{} = {example}`", key(meta))), Ok)
}

/// The items of `key = [a, b]`, as `read` takes them. `usage` is the error for any other form.
fn list<'a, T>(
    value: &'a Expr,
    usage: &str,
    read: impl Fn(&'a Expr) -> Option<T>,
) -> syn::Result<Vec<T>> {
    let Expr::Array(list) = value else { return error(value, usage) };
    list.elems.iter().map(|item| read(item).map_or_else(|| error(item, usage), Ok)).collect()
}

/// Each path in a list such as `[Busy, Error::Full]`, with its last name.
pub(crate) fn variants<'a>(
    value: &'a Expr,
    usage: &str,
) -> syn::Result<Vec<(&'a Expr, &'a Ident)>> {
    list(value, usage, |item| match ungroup(item) {
        Expr::Path(path) => Some((item, &path.path.segments.last()?.ident)),
        _ => None,
    })
}

/// A check from `skills_contract::rules`.
type Rule = fn(&str) -> Result<(), String>;

/// A string that passes `rule`.
pub(crate) fn text(meta: &Meta, example: &str, rule: Rule) -> syn::Result<String> {
    let text = string(meta, example)?;
    checked(&text, rule).map(|()| text.value())
}

/// A list of strings that pass `rule`, without repeats.
pub(crate) fn distinct(meta: &Meta, example: &str, rule: Rule) -> syn::Result<Vec<String>> {
    let (example, mut values) = (format!("[{example:?}]"), Vec::new());
    let usage = format!("write a list of strings: `{} = {example}`", key(meta));
    for text in list(value(meta, &example)?, &usage, string_literal)? {
        checked(&text, rule)?;
        let value = text.value();
        if values.contains(&value) {
            return error(text, format!("{value:?} is listed twice: keep one"));
        }
        values.push(value);
    }
    Ok(values)
}

/// As [`distinct`], but it also refuses an empty list, which nothing could match.
pub(crate) fn some_of(meta: &Meta, example: &str, rule: Rule) -> syn::Result<Vec<String>> {
    let values = distinct(meta, example, rule)?;
    if values.is_empty() {
        return error(meta, format!("list at least one, or leave `{}` out", key(meta)));
    }
    Ok(values)
}

/// A number with its sign, if it is a literal that `T` can hold.
pub(crate) fn number<T: FromStr>(expr: &Expr) -> Option<T> {
    let (sign, literal) = match ungroup(expr) {
        Expr::Unary(ExprUnary { op: UnOp::Neg(_), expr, .. }) => ("-", ungroup(expr)),
        other => ("", other),
    };
    let digits = match literal {
        Expr::Lit(ExprLit { lit: Lit::Int(number), .. }) => number.base10_digits(),
        Expr::Lit(ExprLit { lit: Lit::Float(number), .. }) => number.base10_digits(),
        _ => return None,
    };
    format!("{sign}{digits}").parse().ok()
}

/// What stands in the brackets of `name(…)`. A bare `name` takes every default.
pub(crate) fn nested(meta: &Meta) -> syn::Result<TokenStream> {
    match meta {
        Meta::Path(_) => Ok(TokenStream::new()),
        Meta::List(list) => Ok(list.tokens.clone()),
        Meta::NameValue(_) => {
            error(meta, format!("write its settings in brackets: `{}(…)`", key(meta)))
        }
    }
}

pub(crate) fn path(meta: &Meta, example: &str) -> syn::Result<Path> {
    match value(meta, example)? {
        Expr::Path(path) => Ok(path.path.clone()),
        other => error(other, format!("write a path, without quotes: `{} = {example}`", key(meta))),
    }
}

pub(crate) fn string_literal(expr: &Expr) -> Option<LitStr> {
    match ungroup(expr) {
        Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => Some(text.clone()),
        _ => None,
    }
}

/// Applies one of the shared rules to a literal.
pub(crate) fn checked<T>(
    text: &LitStr,
    rule: impl Fn(&str) -> Result<T, String>,
) -> syn::Result<T> {
    at(text, rule(&text.value()))
}

/// `macro_rules!` wraps what it substitutes in an invisible group.
pub(crate) fn ungroup(mut expr: &Expr) -> &Expr {
    while let Expr::Group(group) = expr {
        expr = &group.expr;
    }
    expr
}

/// The doc comments as a `&'static str` expression, which lets `include_str!` through.
pub(crate) fn docs(attrs: &[Attribute]) -> Option<TokenStream> {
    let docs = attrs.iter().filter(|attr| attr.path().is_ident("doc"));
    let lines: Vec<_> =
        docs.filter_map(|attr| Some(&attr.meta.require_name_value().ok()?.value)).collect();
    match lines
        .iter()
        .map(|line| string_literal(line).map(|text| text.value()))
        .collect::<Option<Vec<_>>>()
    {
        Some(texts) if texts.concat().trim().is_empty() => None,
        Some(texts) => Some(texts.join("\n").into_token_stream()),
        None => Some(quote!(::core::concat!(#(#lines, "\n"),*))),
    }
}

pub(crate) fn cfgs(attrs: &[Attribute]) -> TokenStream {
    let cfgs = attrs.iter().filter(|attr| attr.path().is_ident("cfg"));
    quote!(#(#cfgs)*)
}

/// The same tokens, with errors about them shown at `place`.
pub(crate) fn shown_at(tokens: impl ToTokens, place: Span) -> TokenStream {
    let relocate = |mut token: TokenTree| {
        let span = token.span().located_at(place);
        if let TokenTree::Group(group) = &token {
            token = Group::new(group.delimiter(), shown_at(group.stream(), place)).into();
        }
        token.set_span(span);
        token
    };
    tokens.into_token_stream().into_iter().map(relocate).collect()
}

/// The same tokens, with each `Self` replaced.
pub(crate) fn replace_self(tokens: impl ToTokens, self_type: &TokenStream) -> TokenStream {
    let replace = |token: TokenTree| match token {
        TokenTree::Ident(ident) if ident == "Self" => shown_at(self_type, ident.span()),
        TokenTree::Group(group) => {
            let mut replaced =
                Group::new(group.delimiter(), replace_self(group.stream(), self_type));
            replaced.set_span(group.span());
            replaced.into_token_stream()
        }
        other => other.into(),
    };
    tokens.into_token_stream().into_iter().map(replace).collect()
}
