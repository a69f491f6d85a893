//! The constraints of `#[schemars(…)]`: what can be checked here, and the code for the rest.

use proc_macro2::{Literal, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprLit, ExprUnary, Ident, Lit, Meta, Path, UnOp};

use super::field::Owner;
use crate::attrs;
use crate::errors::{Errors, error};

const NAMES: &[&str] = &[
    "length", "range", "pattern", "regex", "contains", "email", "url", "ip", "ipv4", "ipv6",
    "inner",
];
const MIN_ABOVE_MAX: &str = "`min` is above `max`, so no value fits: swap or correct them";

pub(super) fn is_constraint(meta: &Meta) -> bool {
    NAMES.iter().any(|name| meta.path().is_ident(name))
}

/// The type that constraints are put on.
pub(super) struct Subject<'a> {
    pub(super) r#type: TokenStream,
    pub(super) owner: &'a Owner,
    pub(super) krate: &'a Path,
}

impl Subject<'_> {
    /// `<Type as Trait>`, whose error is shown on the constraint's name.
    fn cast(&self, r#trait: &str, constraint: &Meta) -> TokenStream {
        let (r#type, krate, r#trait) = (
            &self.r#type,
            self.krate,
            Ident::new(r#trait, Span::call_site()),
        );
        attrs::shown_at(
            quote!(<#r#type as #krate::__private::#r#trait>),
            constraint.path().span(),
        )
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
    for (name, meta) in attrs::options(quote!(#(#constraints),*), NAMES, errors) {
        let textual = || subject.cast("Textual", &meta);
        let statement = match name.as_str() {
            "length" | "range" => Bounds::parse(&meta, errors).map(|bounds| {
                checks.extend(bounds.checks(subject, &meta));
                let cast = subject.cast(if name == "range" { "Numeric" } else { "Measured" }, &meta);
                let (method, min, max) = (meta.path(), value(bounds.min.as_ref()), value(bounds.max.as_ref()));
                quote!(#cast::#method(#schema, #min, #max))
            }),
            "pattern" | "regex" => errors.keep(text(&meta).and_then(check_pattern)).map(|pattern| {
                let cast = textual();
                quote!(#cast::keyword(#schema, "pattern", &::std::string::ToString::to_string(&#pattern)))
            }),
            "contains" => errors.keep(text(&meta)).map(|text| {
                let cast = textual();
                quote!(#cast::contains(#schema, &::std::string::ToString::to_string(&#text)))
            }),
            "inner" => errors.keep(meta.require_list().and_then(|list| attrs::parse_list(list.tokens.clone()))).map(|inner| {
                let cast = subject.cast("Listed", &meta);
                let item = Subject { r#type: quote!(#cast::Item), ..*subject };
                let transform = transform(&inner, &item, checks, errors);
                quote!(#cast::each(#schema, #transform))
            }),
            format => errors.keep(attrs::flag(&meta)).map(|_| {
                let (cast, format) = (textual(), if format == "url" { "uri" } else { format });
                quote!(#cast::keyword(#schema, "format", #format))
            }),
        };
        statements.extend(statement);
    }
    quote!(|#schema: &mut #krate::__private::schemars::Schema| { #(#statements;)* })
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

struct Bounds {
    min: Option<Bound>,
    max: Option<Bound>,
}

#[derive(Clone)]
struct Bound {
    expr: Expr,
    /// The number, where it is written out.
    literal: Option<serde_json::Number>,
}

impl Bounds {
    fn parse(meta: &Meta, errors: &mut Errors) -> Option<Self> {
        let name = attrs::key(meta);
        let mut own = Errors::default();
        let mut bounds = Self {
            min: None,
            max: None,
        };
        let tokens = meta
            .require_list()
            .map(|list| list.tokens.clone())
            .unwrap_or_default();
        if tokens.is_empty() {
            own.push(
                meta,
                format!("write `{name}(min = …, max = …)`, with one bound or both"),
            );
        }
        let options = attrs::options(tokens, &["min", "max", "equal"], &mut own);
        for (key, option) in &options {
            let bound = own.keep(Bound::parse(option, name == "length"));
            match key.as_str() {
                "min" => bounds.min = bound,
                "max" => bounds.max = bound,
                _ if options.len() > 1 => own.push(
                    option.path(),
                    "`equal` contradicts `min` and `max`: keep one or the others",
                ),
                _ => {
                    bounds = Self {
                        min: bound.clone(),
                        max: bound,
                    }
                }
            }
        }
        if let (Some(min), Some(max)) = (&bounds.min, &bounds.max)
            && let (Some(low), Some(high)) = (&min.literal, &max.literal)
            && low.as_f64() > high.as_f64()
        {
            own.push(&min.expr, MIN_ABOVE_MAX);
        }
        errors.absorb(own).then_some(bounds)
    }

    /// What needs a type or the value of a constant.
    fn checks(&self, subject: &Subject<'_>, meta: &Meta) -> Vec<TokenStream> {
        let refuse = |bound: &Bound, condition: TokenStream, message: &str| {
            let refusal = quote_spanned!(bound.expr.span()=> ::core::panic!(#message));
            quote!(if #condition { #refusal })
        };
        let [min, max] = [&self.min, &self.max].map(|bound| {
            let bound = bound.as_ref()?;
            Some((bound, bound.as_constant(subject.owner)?))
        });
        let mut checks = Vec::new();
        if let (Some((min, low)), Some((max, high))) = (&min, &max)
            && (min.literal.is_none() || max.literal.is_none())
        {
            checks.push(refuse(min, quote!(#low > #high), MIN_ABOVE_MAX));
        }
        if meta.path().is_ident("range") && !subject.owner.is_named_in(&subject.r#type) {
            let cast = subject.cast("Numeric", meta);
            checks.extend([min, max].into_iter().flatten().map(|(bound, number)| {
                let message = "the field's type cannot hold this bound: correct the bound, or use a wider type";
                refuse(bound, quote!(#number < #cast::LOWEST || #number > #cast::HIGHEST), message)
            }));
        }
        // One constant, which stops at its first mistake.
        if checks.is_empty() {
            checks
        } else {
            vec![quote!({ #(#checks)* })]
        }
    }
}

impl Bound {
    fn parse(option: &Meta, is_length: bool) -> syn::Result<Self> {
        let written = attrs::value(option, "10")?;
        // schemars also takes the expression inside a string.
        let expr = attrs::string_literal(written)
            .map_or_else(|| Ok(written.clone()), |text| text.parse())?;
        let (sign, magnitude) = match &expr {
            Expr::Unary(ExprUnary {
                op: UnOp::Neg(_),
                expr,
                ..
            }) => ("-", attrs::ungroup(expr)),
            other => ("", other),
        };
        let digits = match magnitude {
            Expr::Lit(ExprLit {
                lit: Lit::Int(number),
                ..
            }) => number.base10_digits(),
            Expr::Lit(ExprLit {
                lit: Lit::Float(number),
                ..
            }) => number.base10_digits(),
            Expr::Lit(_) => {
                return error(&expr, "a bound is a number, or a constant that holds one");
            }
            _ => {
                return Ok(Self {
                    expr,
                    literal: None,
                });
            }
        };
        let text = format!("{sign}{digits}");
        let integer = text.parse().ok().and_then(serde_json::Number::from_i128);
        match integer.or_else(|| serde_json::Number::from_f64(text.parse().ok()?)) {
            Some(number) if !is_length || number.is_u64() => Ok(Self {
                expr,
                literal: Some(number),
            }),
            _ if is_length => error(&expr, "a length is a whole number, 0 or more"),
            _ => error(&expr, "a bound must be finite"),
        }
    }

    /// The bound as an `f64` in a constant. A call may not be `const`, so it is left to start-up.
    fn as_constant(&self, owner: &Owner) -> Option<TokenStream> {
        match (&self.literal, &self.expr) {
            (Some(number), _) => Some(Literal::f64_suffixed(number.as_f64()?).into_token_stream()),
            (None, Expr::Path(path)) if !owner.is_named_in(path) => {
                Some(quote!((#path as ::core::primitive::f64)))
            }
            _ => None,
        }
    }
}

/// The bound as an `Option<Value>`. A literal gets a suffix, or it would have to fit `i32`.
fn value(bound: Option<&Bound>) -> TokenStream {
    let Some(Bound { expr, literal }) = bound else {
        return quote!(::core::option::Option::None);
    };
    let literal = literal.as_ref().and_then(|number| {
        (number.as_u64().map(Literal::u64_suffixed))
            .or(number.as_i64().map(Literal::i64_suffixed))
            .or(number.as_f64().map(Literal::f64_suffixed))
    });
    let value = literal.map_or_else(|| expr.to_token_stream(), ToTokens::into_token_stream);
    quote!(::core::option::Option::Some(::core::convert::From::from(#value)))
}
