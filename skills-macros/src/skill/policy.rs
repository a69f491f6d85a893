//! The options for retries, fallbacks, limits, the breaker and isolation.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use skills_contract::policy::{self, Breaker, Fallback, Isolation, RetryPolicy};
use skills_contract::{Contract, nearest, rules, suggestion};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, ExprLit, Ident, Lit, Meta};

use super::options::{Options, milliseconds};
use crate::attrs;
use crate::errors::{Errors, at, error, refuse};

pub(super) const OPTIONS: &[&str] =
    &["retry", "fallback", "rate_limit", "max_concurrency", "breaker", "isolate"];

impl Options {
    /// Reads one of [`OPTIONS`]. The contract's effects must be known by now.
    pub(super) fn set_policy(
        &mut self,
        key: &str,
        meta: &Meta,
        errors: &mut Errors,
    ) -> syn::Result<()> {
        match key {
            "retry" => self.contract.retry_policy = Some(self.retry(meta, errors)?),
            "fallback" => self.contract.fallback = Some(self.fallback(meta, errors)?),
            "rate_limit" => self.contract.rate_limit = Some(parsed(meta, "200/min")?),
            "max_concurrency" => self.contract.max_concurrency = Some(count(meta)?),
            "breaker" => self.contract.breaker = Some(breaker(meta, errors)?),
            _ => self.contract.isolate = Some(isolation(meta, errors)?),
        }
        Ok(())
    }

    fn retry(&mut self, meta: &Meta, errors: &mut Errors) -> syn::Result<RetryPolicy> {
        const KEYS: &[&str] = &["max_attempts", "backoff", "on"];
        let (mut retry, is_repeatable) = (RetryPolicy::default(), self.contract.is_repeatable());
        let may_retry = |code: &str| policy::check_retry(code, is_repeatable);
        let mut own = Errors::default();
        for (key, option) in attrs::options(attrs::nested(meta)?, KEYS, &mut own) {
            own.keep(match key.as_str() {
                "max_attempts" => count(&option).map(|count| retry.max_attempts = count),
                "backoff" => milliseconds(&option).map(|backoff| retry.backoff_ms = backoff),
                _ => self.triggers(&option, may_retry).map(|on| retry.on = on),
            });
        }
        if errors.absorb(own) {
            at(meta.path(), retry.on.iter().try_for_each(|code| may_retry(code)))?;
        }
        Ok(retry)
    }

    fn fallback(&mut self, meta: &Meta, errors: &mut Errors) -> syn::Result<Fallback> {
        const USAGE: &str =
            "write `fallback(OtherSkill)`, or `fallback(OtherSkill, on = [timeout])`";
        let arguments = attrs::parse_list(attrs::nested(meta)?).unwrap_or_default();
        let [Meta::Path(skill), options @ ..] = &arguments[..] else { return error(meta, USAGE) };
        let mut fallback = Fallback::new("");
        match attrs::options(quote!(#(#options),*), &["on"], errors).first() {
            Some((_, on)) => fallback.on = self.triggers(on, |_| Ok(()))?,
            None if !options.is_empty() => {}
            None => at(meta.path(), policy::check_default_fallback(self.contract.is_repeatable()))?,
        }
        self.fallback = Some(skill.clone());
        Ok(fallback)
    }

    fn triggers(
        &mut self,
        meta: &Meta,
        check: impl Fn(&str) -> Result<(), String>,
    ) -> syn::Result<Vec<String>> {
        const USAGE: &str = "`on` lists error variants, `timeout` or `unknown`, without quotes: `on = [Busy, timeout]`";
        let (list, mut names) = (attrs::value(meta, "[Busy, timeout]")?, Vec::new());
        for (item, variant) in attrs::variants(list, USAGE)? {
            let name = variant.unraw().to_string();
            if let Some(code) = policy::trigger(&name) {
                at(item, check(code))?;
                names.push(code.to_owned());
            } else if name.starts_with(char::is_lowercase) {
                let meant = nearest(&name, policy::TRIGGERS.iter().map(|&(short, _)| short));
                let misspelt = meant.map(|it| format!("`{name}` is no error{}", suggestion(it)));
                return error(item, misspelt.as_deref().unwrap_or(USAGE));
            } else {
                self.trigger_variants.push(variant.clone());
                names.push(name);
            }
        }
        if names.is_empty() { error(list, USAGE) } else { Ok(names) }
    }
}

/// What ties a skill to its fallback, and the checks of the names in its policies.
pub(super) struct FallbackCode {
    /// The skill's `LINK` and `fallback`.
    pub(super) link: TokenStream,
    /// The descriptor's `fallback`.
    pub(super) fallback: TokenStream,
    pub(super) checks: TokenStream,
}

impl FallbackCode {
    pub(super) fn of(options: &Options, wrapper: &Ident) -> Self {
        let Options { krate, contract, implements, trigger_variants, fallback, .. } = options;
        let private = quote!(#krate::__private);
        let (some, none) =
            (quote!(::core::option::Option::Some), quote!(::core::option::Option::None));
        let mut checks: TokenStream =
            trigger_variants.iter().map(|variant| check_variant(variant, &private)).collect();

        let Contract { read_only, destructive, open_world, .. } = contract;
        let (id, is_repeatable) = (contract.id(), contract.is_repeatable());
        let is_non_destructive = contract.is_non_destructive();
        let mut link = quote! {
            const LINK: ::core::option::Option<#private::Link> = #some(#private::Link(#id, [#read_only, #is_repeatable, #destructive, #is_non_destructive, #open_world]));
        };
        let Some(other) = fallback else {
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
    let refusal = refuse(variant.span(), quote!(!#private::declares(&__SKILL, #name)), &message);
    quote!(const _: () = #refusal;)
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
    at(number, rules::count(count)).map(|()| count)
}
