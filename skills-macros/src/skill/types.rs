//! Whether a parameter borrows, and from what.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::visit::{self, Visit};
use syn::{Type, TypeSlice};

use crate::errors::error;
use crate::spelling::{argument_of, bare, last_name};

/// The type that is deserialised, and how the function takes it.
pub(super) struct Owned {
    pub(super) r#type: Type,
    passing: Passing,
}

enum Passing {
    Moved,
    Borrowed,
    /// `Option<&str>` from an `Option<String>`.
    InnerDereferenced,
    /// `Option<&T>` from an `Option<T>`.
    InnerBorrowed,
}

impl Owned {
    pub(super) fn of(r#type: &Type) -> syn::Result<Self> {
        let (reference, is_optional) = match (bare(r#type), argument_of("Option", r#type)) {
            (Type::Reference(reference), _) => (reference, false),
            (_, Some(Type::Reference(reference))) => (reference, true),
            _ => {
                check_concrete(r#type, BORROWED_INSIDE)?;
                return Ok(Self { r#type: r#type.clone(), passing: Passing::Moved });
            }
        };
        if let Some(mutability) = reference.mutability {
            return error(
                mutability,
                "a caller never sees changes to the input, so it cannot be `&mut`: take it by value",
            );
        }
        if let Some(lifetime) =
            reference.lifetime.as_ref().filter(|lifetime| lifetime.ident == "static")
        {
            return error(
                lifetime,
                "the input lives only as long as the call: remove `'static`, or take an owned type",
            );
        }
        let target = bare(&reference.elem);
        check_concrete(target, BORROWED_INSIDE)?;
        let unsized_owner = match (target, last_name(target).as_deref()) {
            (_, Some("Context")) => {
                return error(
                    r#type,
                    "the context is not part of the input: write `#[inject]` before this parameter",
                );
            }
            (Type::TraitObject(_), _) => {
                return error(
                    r#type,
                    "a trait object cannot be read from JSON: take a concrete type, or write `#[inject] name: &Arc<dyn …>`",
                );
            }
            (_, Some("str")) => Some(quote!(::std::string::String)),
            (_, Some("Path")) => Some(quote!(<#target as ::std::borrow::ToOwned>::Owned)),
            (Type::Slice(TypeSlice { elem, .. }), _) => Some(quote!(::std::vec::Vec<#elem>)),
            _ => None,
        };
        let passing = match (is_optional, &unsized_owner) {
            (false, _) => Passing::Borrowed,
            (true, Some(_)) => Passing::InnerDereferenced,
            (true, None) => Passing::InnerBorrowed,
        };
        let owned = unsized_owner.unwrap_or_else(|| target.to_token_stream());
        let owned = if is_optional { quote!(::core::option::Option<#owned>) } else { owned };
        Ok(Self { r#type: syn::parse2(owned)?, passing })
    }

    /// The argument for the function, from the place that holds the owned value.
    pub(super) fn pass(&self, place: &TokenStream) -> TokenStream {
        match self.passing {
            Passing::Moved => quote!(#place),
            Passing::Borrowed => quote!(&#place),
            Passing::InnerDereferenced => quote!(#place.as_deref()),
            Passing::InnerBorrowed => quote!(#place.as_ref()),
        }
    }
}

const BORROWED_INSIDE: &str = "only a whole parameter, or the inside of an `Option`, may be borrowed: use an owned type here, such as `String`";

/// Refuses a type that cannot be named outside the function.
pub(super) fn check_concrete(r#type: &Type, if_borrowed: &str) -> syn::Result<()> {
    struct Search<'a>(&'a str, syn::Result<()>);

    impl Visit<'_> for Search<'_> {
        fn visit_type(&mut self, r#type: &Type) {
            match r#type {
                _ if self.1.is_err() => {}
                Type::ImplTrait(_) => {
                    self.1 = error(
                        r#type,
                        "a skill's schema comes from its types, so `impl Trait` will not do: name the concrete type",
                    );
                }
                Type::Never(_) => self.1 = error(r#type, "`!` has no schema: write `()`"),
                Type::Reference(reference) if reference.lifetime.is_none() => {
                    self.1 = error(r#type, self.0)
                }
                // Lifetimes inside these are their own.
                Type::FnPtr(_) | Type::TraitObject(_) => {}
                _ => visit::visit_type(self, r#type),
            }
        }

        fn visit_lifetime(&mut self, lifetime: &syn::Lifetime) {
            if lifetime.ident != "static" && self.1.is_ok() {
                self.1 = Err(syn::Error::new(lifetime.span(), self.0));
            }
        }
    }

    let mut search = Search(if_borrowed, Ok(()));
    search.visit_type(r#type);
    search.1
}
