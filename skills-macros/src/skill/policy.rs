//! The options for retries, fallbacks, limits, the breaker and isolation.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use skills_contract::policy::{self, Breaker, Fallback, Isolation, RetryPolicy};
use skills_contract::{Contract, rules};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, ExprLit, Ident, Lit, Meta, Path};

use super::options::{Options, milliseconds};
use crate::attrs;
use crate::errors::{Errors, error};

pub(super) const OPTIONS: &[&str] =
    &["retry", "fallback", "rate_limit", "max_concurrency", "breaker", "isolate"];

/// What policies refer to in Rust, which only the compiler can check.
#[derive(Default)]
pub(super) struct References {
    /// The error variants in `on`. The contract holds their names, which start-up replaces with
    /// codes.
    pub(super) variants: Vec<Ident>,
    fallback: Option<Path>,
}

impl References {
    /// Reads one option. The contract's effects must be known by now.
    pub(super) fn set(
        &mut self,
        key: &str,
        meta: &Meta,
        contract: &mut Contract,
        errors: &mut Errors,
    ) {
        let result = match key {
            "retry" => self.retry(meta, contract, errors),
            "fallback" => self.fallback(meta, contract, errors),
            "rate_limit" => parsed(meta, "200/min").map(|limit| contract.rate_limit = Some(limit)),
            "max_concurrency" => count(meta).map(|limit| contract.max_concurrency = Some(limit)),
            "breaker" => breaker(meta, errors).map(|breaker| contract.breaker = Some(breaker)),
            _ => isolation(meta, errors).map(|isolation| contract.isolate = Some(isolation)),
        };
        errors.keep(result);
    }

    fn retry(
        &mut self,
        meta: &Meta,
        contract: &mut Contract,
        errors: &mut Errors,
    ) -> syn::Result<()> {
        let mut retry = RetryPolicy::default();
        let may_retry = |code: &str| policy::check_retry(code, contract.is_repeatable());
        let mut own = Errors::default();
        let options =
            attrs::options(attrs::nested(meta)?, &["max_attempts", "backoff", "on"], &mut own);
        for (key, option) in &options {
            own.keep(match key.as_str() {
                "max_attempts" => count(option).map(|count| retry.max_attempts = count),
                "backoff" => milliseconds(option).map(|backoff| retry.backoff_ms = backoff),
                _ => self.triggers(option, may_retry).map(|on| retry.on = on),
            });
        }
        if errors.absorb(own) {
            retry
                .on
                .iter()
                .try_for_each(|code| may_retry(code))
                .or_else(|message| error(meta.path(), message))?;
        }
        contract.retry_policy = Some(retry);
        Ok(())
    }

    fn fallback(
        &mut self,
        meta: &Meta,
        contract: &mut Contract,
        errors: &mut Errors,
    ) -> syn::Result<()> {
        let arguments = attrs::parse_list(attrs::nested(meta)?).unwrap_or_default();
        let [Meta::Path(skill), options @ ..] = &arguments[..] else {
            return error(
                meta,
                "write `fallback(OtherSkill)`, or `fallback(OtherSkill, on = [timeout])`",
            );
        };
        let mut fallback = Fallback::new("");
        match attrs::options(quote!(#(#options),*), &["on"], errors).first() {
            Some((_, on)) => fallback.on = self.triggers(on, |_| Ok(()))?,
            None if !options.is_empty() => {}
            None => policy::check_default_fallback(contract.is_repeatable())
                .or_else(|message| error(meta.path(), message))?,
        }
        self.fallback = Some(skill.clone());
        contract.fallback = Some(fallback);
        Ok(())
    }

    fn triggers(
        &mut self,
        meta: &Meta,
        check: impl Fn(&str) -> Result<(), String>,
    ) -> syn::Result<Vec<String>> {
        const USAGE: &str = "`on` lists error variants, `timeout` or `unknown`, without quotes: `on = [Busy, timeout]`";
        let list = match attrs::value(meta, "[Busy, timeout]")? {
            Expr::Array(list) if !list.elems.is_empty() => list,
            other => return error(other, USAGE),
        };
        let mut names = Vec::new();
        for item in &list.elems {
            let Expr::Path(path) = attrs::ungroup(item) else {
                return error(item, USAGE);
            };
            let Some(last) = path.path.segments.last() else {
                continue;
            };
            let name = last.ident.unraw().to_string();
            if let Some(code) = policy::trigger(&name) {
                check(code).or_else(|message| error(item, message))?;
                names.push(code.to_owned());
            } else if name.starts_with(char::is_lowercase) {
                let advice = skills_contract::did_you_mean(
                    &name,
                    policy::TRIGGERS.iter().map(|&(short, _)| short),
                );
                return error(
                    item,
                    if advice.is_empty() {
                        USAGE.to_owned()
                    } else {
                        format!("`{name}` is no error{advice}")
                    },
                );
            } else {
                self.variants.push(last.ident.clone());
                names.push(name);
            }
        }
        Ok(names)
    }
}

/// What ties a skill to its fallback, and the checks of its [`References`].
pub(super) struct FallbackCode {
    /// The skill's `LINK` and `fallback`.
    pub(super) link: TokenStream,
    /// The descriptor's `fallback`.
    pub(super) fallback: TokenStream,
    pub(super) checks: TokenStream,
}

impl FallbackCode {
    pub(super) fn of(
        Options { krate, contract, implements, references, .. }: &Options,
        wrapper: &Ident,
    ) -> Self {
        let private = quote!(#krate::__private);
        let (some, none) =
            (quote!(::core::option::Option::Some), quote!(::core::option::Option::None));
        let mut checks: TokenStream =
            references.variants.iter().map(|variant| check_variant(variant, &private)).collect();

        let Contract { read_only, destructive, open_world, .. } = contract;
        let (id, is_repeatable) = (contract.id(), contract.is_repeatable());
        let is_non_destructive = contract.is_non_destructive();
        let mut link = quote! {
            const LINK: ::core::option::Option<#private::Link> = #some(#private::Link(#id, [#read_only, #is_repeatable, #destructive, #is_non_destructive, #open_world]));
        };
        let Some(other) = &references.fallback else {
            let link = if implements.is_some() { TokenStream::new() } else { link };
            return Self { link, fallback: none, checks };
        };

        let types = |skill: &TokenStream| quote!((#skill::Input, #skill::Output));
        let skill = quote!(<#other as #krate::Skill>);
        let (own_types, other_types) = (types(&quote!(<#wrapper as #krate::Skill>)), types(&skill));
        let same_types = attrs::shown_at(
            quote!(<#other_types as #private::StandsInFor<#own_types>>::CHECKED),
            other.span(),
        );
        let message = Ident::new("message", Span::mixed_site());
        let refusal = quote_spanned!(other.span()=> ::core::panic!("{}", #message));
        checks.extend(quote! {
            const _: () = {
                let () = #same_types;
                if let #some(#message) = #private::fallback_mistake::<#wrapper>() { #refusal }
            };
        });
        let next = quote!(fn fallback() -> impl #private::Chain { #skill::chain() });
        link.extend(attrs::shown_at(next, other.span()));
        Self { link, fallback: quote!(#some((#skill::NAME, #skill::MAJOR))), checks }
    }
}

fn check_variant(variant: &Ident, private: &TokenStream) -> TokenStream {
    let name = variant.unraw().to_string();
    let message = format!(
        "this skill's error has no variant `{name}` with a code: name one that it has, `timeout`, \
         or `unknown` for those marked `internal`"
    );
    let refusal = quote_spanned!(variant.span()=> ::core::panic!(#message));
    quote!(const _: () = if !#private::declares(&__SKILL, #name) { #refusal };)
}

fn breaker(meta: &Meta, errors: &mut Errors) -> syn::Result<Breaker> {
    let mut breaker = Breaker::default();
    for (key, option) in attrs::options(attrs::nested(meta)?, &["failures", "cooldown"], errors) {
        errors.keep(match key.as_str() {
            "failures" => count(&option).map(|count| breaker.failures = count),
            _ => milliseconds(&option).map(|cooldown| breaker.cooldown_ms = cooldown),
        });
    }
    Ok(breaker)
}

fn isolation(meta: &Meta, errors: &mut Errors) -> syn::Result<Isolation> {
    let mut isolation = Isolation::default();
    for (key, option) in attrs::options(attrs::nested(meta)?, &["memory", "cpu"], errors) {
        errors.keep(match key.as_str() {
            "memory" => parsed(&option, "512MiB").map(|limit| isolation.memory = Some(limit)),
            _ => parsed(&option, "80%/5s").map(|limit| isolation.cpu = Some(limit)),
        });
    }
    Ok(isolation)
}

fn parsed<T: std::str::FromStr<Err = String>>(meta: &Meta, example: &str) -> syn::Result<T> {
    attrs::checked(&attrs::string(meta, example)?, str::parse)
}

fn count(meta: &Meta) -> syn::Result<u32> {
    let value = attrs::value(meta, "3")?;
    let Expr::Lit(ExprLit { lit: Lit::Int(number), .. }) = value else {
        return error(value, format!("write a whole number: `{} = 3`", attrs::key(meta)));
    };
    let count = number.base10_parse()?;
    rules::count(count).map_or_else(|message| error(number, message), |()| Ok(count))
}
