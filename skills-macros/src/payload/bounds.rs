//! The bounds in `length(…)` and `range(…)`.

use proc_macro2::{Literal, TokenStream};
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::{Expr, Ident, Meta, Path};

use super::constraint::Subject;
use super::field::Owner;
use crate::attrs;
use crate::errors::{Errors, error, refuse};

const MIN_ABOVE_MAX: &str = "`min` is above `max`, so no value fits: swap or correct them";
const BEYOND_TYPE: &str =
    "the field's type cannot hold this bound: correct the bound, or use a wider type";
const EXCLUDES_DEFAULT: &str = "the field's default, which is zero or empty, breaks this bound: \
                                write `default = \"a_function\"`, or take an `Option`";

pub(super) struct Bounds {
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
    pub(super) fn parse(meta: &Meta, errors: &mut Errors) -> Option<Self> {
        let name = attrs::key(meta);
        let mut own = Errors::default();
        let mut bounds = Self { min: None, max: None };
        let tokens = meta.require_list().map(|list| list.tokens.clone()).unwrap_or_default();
        if tokens.is_empty() {
            own.push(meta, format!("write `{name}(min = …, max = …)`, with one bound or both"));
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
                _ => bounds = Self { min: bound.clone(), max: bound },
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

    /// The call that adds the bounds to `schema`.
    pub(super) fn apply(&self, subject: &Subject<'_>, meta: &Meta, schema: &Ident) -> TokenStream {
        let (cast, method) = (cast(subject, meta), meta.path());
        let [min, max] = [&self.min, &self.max].map(|bound| value(bound.as_ref(), subject.krate));
        quote!(#cast::#method(#schema, #min, #max))
    }

    /// The checks that need a type or the value of a constant, and so are left to the compiler.
    pub(super) fn checks(&self, subject: &Subject<'_>, meta: &Meta) -> Option<TokenStream> {
        let [min, max] = [&self.min, &self.max].map(|bound| {
            let bound = bound.as_ref()?;
            Some((bound, bound.as_constant(subject.owner)?))
        });
        let mut checks = Vec::new();
        if let (Some((min, low)), Some((max, high))) = (&min, &max)
            && (min.literal.is_none() || max.literal.is_none())
        {
            checks.push(refuse(min.expr.span(), quote!(#low > #high), MIN_ABOVE_MAX));
        }
        let (cast, is_concrete) =
            (cast(subject, meta), !subject.owner.is_named_in(&subject.r#type));
        for (side, excludes_zero) in [(min, quote!(> 0.0)), (max, quote!(< 0.0))] {
            let Some((bound, number)) = side.filter(|_| is_concrete) else {
                continue;
            };
            if meta.path().is_ident("range") {
                let is_beyond = quote!(#number < #cast::LOWEST || #number > #cast::HIGHEST);
                checks.push(refuse(bound.expr.span(), is_beyond, BEYOND_TYPE));
            }
            if subject.has_default {
                let is_broken = quote!(#cast::DEFAULT_IS_ZERO && #number #excludes_zero);
                checks.push(refuse(bound.expr.span(), is_broken, EXCLUDES_DEFAULT));
            }
        }
        // The checks share one constant, so that only the first failure is reported.
        (!checks.is_empty()).then(|| quote!({ #(#checks)* }))
    }
}

fn cast(subject: &Subject<'_>, meta: &Meta) -> TokenStream {
    subject.cast(if meta.path().is_ident("range") { "Numeric" } else { "Measured" }, meta)
}

impl Bound {
    fn parse(option: &Meta, is_length: bool) -> syn::Result<Self> {
        let written = attrs::value(option, "10")?;
        // schemars also takes the expression inside a string.
        let expr = attrs::string_literal(written)
            .map_or_else(|| Ok(written.clone()), |text| text.parse())?;
        let Some(text) = attrs::number::<String>(&expr) else {
            return match &expr {
                Expr::Lit(_) => error(&expr, "a bound is a number, or a constant that holds one"),
                _ => Ok(Self { expr, literal: None }),
            };
        };
        let integer = text.parse().ok().and_then(serde_json::Number::from_i128);
        match integer.or_else(|| serde_json::Number::from_f64(text.parse().ok()?)) {
            Some(number) if !is_length || number.is_u64() => {
                Ok(Self { expr, literal: Some(number) })
            }
            _ if is_length => error(&expr, "a length is a whole number, 0 or more"),
            _ => error(&expr, "a bound must be finite"),
        }
    }

    /// The bound as an `f64` in a constant. A call may not be `const`, so it is left to start-up.
    fn as_constant(&self, owner: &Owner) -> Option<TokenStream> {
        match (&self.literal, &self.expr) {
            (Some(number), _) => Some(Literal::f64_suffixed(number.as_f64()?).into_token_stream()),
            (None, Expr::Path(path)) if !owner.is_named_in(path) => {
                Some(attrs::shown_at(quote!((#path as ::core::primitive::f64)), path.span()))
            }
            _ => None,
        }
    }
}

/// The bound as an `Option<Value>`. A literal gets a suffix, or it would have to fit `i32`.
fn value(bound: Option<&Bound>, krate: &Path) -> TokenStream {
    let Some(Bound { expr, literal }) = bound else {
        return quote!(::core::option::Option::None);
    };
    let literal = literal.as_ref().and_then(|number| {
        (number.as_u64().map(Literal::u64_suffixed))
            .or(number.as_i64().map(Literal::i64_suffixed))
            .or(number.as_f64().map(Literal::f64_suffixed))
    });
    let value = literal.map_or_else(|| expr.to_token_stream(), ToTokens::into_token_stream);
    quote!(::core::option::Option::Some(#krate::__private::Bound::into_value(#value)))
}
