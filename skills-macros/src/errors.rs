use std::fmt::Display;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};

/// Collects mistakes, so that one build reports all that are independent.
#[derive(Default)]
pub(crate) struct Errors(Vec<syn::Error>);

impl Errors {
    pub(crate) fn push(&mut self, tokens: impl ToTokens, message: impl Display) {
        self.0.push(syn::Error::new_spanned(tokens, message));
    }

    /// The value, or `None` with the error kept.
    pub(crate) fn keep<T>(&mut self, result: syn::Result<T>) -> Option<T> {
        result.map_err(|error| self.0.extend(error)).ok()
    }

    /// Takes over the mistakes in `other`, and tells whether it had none.
    pub(crate) fn absorb(&mut self, other: Self) -> bool {
        let was_empty = other.is_empty();
        self.0.extend(other.0);
        was_empty
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// One `compile_error!` for each mistake.
    pub(crate) fn each(&self) -> impl Iterator<Item = TokenStream> {
        self.0.iter().map(syn::Error::to_compile_error)
    }
}

impl ToTokens for Errors {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(self.each());
    }
}

pub(crate) fn error<T>(tokens: impl ToTokens, message: impl Display) -> syn::Result<T> {
    Err(syn::Error::new_spanned(tokens, message))
}

/// The result of one of the shared rules, with its mistake shown at `tokens`.
pub(crate) fn at<T>(tokens: impl ToTokens, result: Result<T, String>) -> syn::Result<T> {
    result.or_else(|message| error(tokens, message))
}

/// A statement for a constant, which fails the build at `place` if the condition holds.
pub(crate) fn refuse(place: Span, condition: TokenStream, message: &str) -> TokenStream {
    let refusal = quote_spanned!(place=> ::core::panic!(#message));
    quote!(if #condition { #refusal })
}

/// Reports an attribute on the wrong kind of item, and emits the item unchanged.
pub(crate) fn misplaced(message: &str, item: TokenStream) -> TokenStream {
    TokenStream::from_iter([syn::Error::new(Span::call_site(), message).to_compile_error(), item])
}
