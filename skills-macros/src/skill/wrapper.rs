//! The `…Skill` type that is generated for a skill, and its entry in the registry.

use heck::ToUpperCamelCase;
use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::ext::IdentExt;
use syn::{Ident, Visibility};

use super::policy::FallbackCode;
use super::{Function, Options};
use crate::attrs;
use crate::errors::Errors;

pub(super) struct Wrapper {
    pub(super) name: Ident,
    function: Ident,
    vis: Visibility,
    cfgs: TokenStream,
    is_deprecated: bool,
}

/// What differs between a function and a pipeline.
pub(super) struct Parts {
    /// Items that the rest refers to.
    pub(super) items: TokenStream,
    /// The associated types and `wire`.
    pub(super) typed_call: TokenStream,
    /// The descriptor's `source`, `needs`, `is_blocking` and `start`.
    pub(super) descriptor: TokenStream,
}

impl Wrapper {
    pub(super) fn of(function: &Function) -> Self {
        let ident = &function.sig.ident;
        let camel = ident.unraw().to_string().to_upper_camel_case();
        // `_2d_draw` must not give a name that starts with a digit.
        let lead = if camel.starts_with(char::is_numeric) { "_" } else { "" };
        Self {
            name: Ident::new(
                &format!("{lead}{camel}Skill"),
                Span::call_site().located_at(ident.span()),
            ),
            function: ident.clone(),
            vis: function.vis.clone(),
            cfgs: attrs::cfgs(&function.attrs),
            is_deprecated: (function.attrs.iter()).any(|attr| attr.path().is_ident("deprecated")),
        }
    }

    pub(super) fn define(&self, options: &Options, parts: Parts) -> TokenStream {
        let Self { name: wrapper, function, vis, cfgs, is_deprecated } = self;
        let (Options { krate, .. }, Parts { items, typed_call, descriptor }) = (options, parts);
        let private = quote!(#krate::__private);
        let [name, major, contract_json, symbol] = identity(options);
        let defaults = attrs::probe_defaults(krate);
        let allow = is_deprecated.then(|| quote!(#[allow(deprecated)]));
        let FallbackCode { link, fallback, checks } = FallbackCode::of(options, wrapper);
        let doc = format!("The skill of `{}`, for typed calls and pipelines.", function.unraw());
        // rustc refuses two statics with one symbol, which is how two skills with one identity
        // fail the build. Under `cfg(test)` a crate may be linked with a copy of itself.
        let symbol = quote!(::core::concat!(
            "skill_name_and_major_must_be_unique.", #symbol, ".",
            ::core::env!("CARGO_CRATE_NAME"), ".", ::core::env!("CARGO_PKG_VERSION")
        ));
        let mut registration = quote! {
            #allow
            const _: () = {
                #defaults

                #items
                #checks

                #[automatically_derived]
                impl #krate::Skill for #wrapper {
                    const NAME: &'static ::core::primitive::str = #name;
                    const MAJOR: ::core::primitive::u64 = #major;
                    #link
                    #typed_call
                }

                #[#private::linkme::distributed_slice(#private::SKILLS)]
                #[linkme(crate = #private::linkme)]
                static __SKILL: ::core::option::Option<#private::Descriptor> = ::core::option::Option::Some(#private::Descriptor {
                    name: #name,
                    major: #major,
                    location: #krate::Location { file: ::core::file!(), line: ::core::line!() },
                    contract_json: #contract_json,
                    fallback: #fallback,
                    #descriptor
                });

                #[cfg(not(test))]
                #[unsafe(export_name = #symbol)]
                static __UNIQUE: () = ();
            };
        };
        // Wrapped in the module's macro, a wrong path gives one error and not one for each use.
        if let Some(module) = &options.implements {
            let last = module.segments.last().map(|last| last.ident.span());
            let gate = Ident::new("__made_by_contract_macro", last.unwrap_or_else(Span::call_site));
            registration = quote!(#module::#gate! { #registration });
        }
        quote! {
            #cfgs
            #[doc = #doc]
            #[derive(::core::fmt::Debug)]
            #vis struct #wrapper;

            #cfgs
            #registration
        }
    }

    /// Reports the mistakes. The wrapper becomes an alias for a type that contains the first error,
    /// so that rustc reports nothing more where the wrapper is used.
    pub(super) fn in_error(&self, errors: &Errors) -> TokenStream {
        let Self { name, vis, cfgs, .. } = self;
        let mut errors = errors.each();
        let first = errors.next();
        quote! {
            #cfgs #vis type #name = <[(); #first] as ::core::iter::IntoIterator>::Item;
            #cfgs #[allow(non_upper_case_globals)] #vis const #name: #name = ::core::unreachable!();
            #(#cfgs #errors)*
        }
    }
}

/// Expressions for a contract's name, major version, JSON text and linker symbol.
fn identity(Options { krate, contract, implements, .. }: &Options) -> [TokenStream; 4] {
    if let Some(module) = implements {
        let client = quote!(<#module::Client as #krate::Skill>);
        let (json, symbol) = (quote!(#module::__CONTRACT), quote!(#module::__symbol!()));
        return [quote!(#client::NAME), quote!(#client::MAJOR), json, symbol];
    }
    let (name, major) = (&contract.name, contract.version.major);
    let json = serde_json::to_string(contract).expect("a contract has only string keys");
    let symbol = format!("{name}.v{major}");
    [quote!(#name), quote!(#major), quote!(#json), quote!(#symbol)]
}
