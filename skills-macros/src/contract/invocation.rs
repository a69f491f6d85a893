//! What stands in `contract!(…)`, and the module around the generated items.

use std::hash::{DefaultHasher, Hash, Hasher};

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::parse::{ParseStream, Parser};
use syn::{Attribute, Ident, LitStr, Path, Token, Visibility};

use crate::attrs;
use crate::errors::Errors;

const USAGE: &str = "write `contract!(mod name = \"contracts/name.skill.yaml\")`";

pub(super) struct Invocation {
    attrs: Vec<Attribute>,
    vis: Visibility,
    name: Ident,
    /// `None` after a mistake.
    pub(super) path: Option<LitStr>,
    krate: Option<Path>,
}

impl Invocation {
    /// Fails only where there is no name to give a module.
    pub(super) fn parse(tokens: TokenStream, errors: &mut Errors) -> syn::Result<Self> {
        let usage = |error: syn::Error| syn::Error::new(error.span(), USAGE);
        let head = |input: ParseStream<'_>| {
            let (attrs, vis) = (input.call(Attribute::parse_outer)?, input.parse()?);
            input.parse::<Token![mod]>()?;
            Ok((attrs, vis, input.parse()?, input.parse::<TokenStream>()?))
        };
        let tail = |input: ParseStream<'_>| {
            input.parse::<Token![=]>()?;
            attrs::string_and_rest(input)
        };
        let (attrs, vis, name, rest) = head.parse2(tokens).map_err(usage)?;
        let (path, options) = errors.keep(tail.parse2(rest).map_err(usage)).unzip();
        let krate = attrs::crate_option(options.unwrap_or_default(), errors);
        Ok(Self { attrs, vis, name, path, krate })
    }

    /// The module around `items`, in which skills-core is imported as `__skills`.
    pub(super) fn module(&self, items: TokenStream) -> TokenStream {
        let Self { attrs, vis, name, .. } = self;
        let import = self.import();
        quote!(#(#attrs)* #vis mod #name { #items #import })
    }

    /// Imports skills-core, adjusting a path that the user wrote for the scope outside the module.
    fn import(&self) -> TokenStream {
        let path = self.krate.clone().unwrap_or_else(attrs::default_crate);
        let first = path.segments[0].ident.to_string();
        let rest = path.segments.iter().skip(1);
        match first.as_str() {
            _ if path.leading_colon.is_some() => quote!(use #path as __skills;),
            "crate" | "$crate" => quote!(use #path as __skills;),
            "self" => quote!(use super #(::#rest)* as __skills;),
            "super" => quote!(use super::#path as __skills;),
            // It may name a dependency or a local item.
            _ => quote!(use super::*; use #path as __skills;),
        }
    }

    /// `__symbol!()`, for the attribute that makes two skills with one identity a build error,
    /// and `__made_by_contract_macro! { … }`, which passes its items through.
    pub(super) fn symbol_macro(&self, symbol: &str) -> TokenStream {
        // Exported macros share one scope per crate, so the name includes a hash of the location.
        let mut hasher = DefaultHasher::new();
        for span in [self.name.span(), Span::call_site()].map(Span::unwrap) {
            (span.file(), span.line(), span.column()).hash(&mut hasher);
        }
        let name = format_ident!("__skill_symbol_{}_{:x}", self.name, hasher.finish());
        let (export, vis) = match self.vis {
            Visibility::Public(_) => (quote!(#[macro_export]), quote!(pub)),
            _ => (quote!(), quote!(pub(crate))),
        };
        quote! {
            #[doc(hidden)]
            #export
            macro_rules! #name {
                () => { #symbol };
                ($($items:tt)+) => { $($items)+ };
            }
            #[doc(hidden)]
            #vis use {#name as __made_by_contract_macro, #name as __symbol};
        }
    }
}
