//! `contract!`: reads the file, checks its schemas, chooses types for them and emits a module.

#[cfg(feature = "contract")]
mod emit;
#[cfg(all(test, feature = "contract"))]
mod fuzz;
mod invocation;
#[cfg(feature = "contract")]
mod load;
#[cfg(feature = "contract")]
mod schema;
#[cfg(feature = "contract")]
mod types;

use proc_macro2::TokenStream;

use crate::errors::Errors;
use invocation::Invocation;

pub(crate) fn expand(tokens: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let invocation = match Invocation::parse(tokens, &mut errors) {
        Ok(invocation) => invocation,
        Err(error) => return error.to_compile_error(),
    };
    let items = generate(&invocation, &mut errors).filter(|_| errors.is_empty());
    // rustc does not complain of types and values missing from a module that has a
    // `compile_error!`, so only the macros need stubs.
    let items = items.unwrap_or_else(|| invocation.symbol_macro(""));
    invocation.module(quote::quote!(#errors #items))
}

#[cfg(feature = "contract")]
fn generate(invocation: &Invocation, errors: &mut Errors) -> Option<TokenStream> {
    let file = load::load(invocation.path.as_ref()?, errors)?;
    Some(emit::items(invocation, &file))
}

#[cfg(not(feature = "contract"))]
fn generate(invocation: &Invocation, errors: &mut Errors) -> Option<TokenStream> {
    errors.push(
        invocation.path.as_ref()?,
        "`contract!` is switched off: add `features = [\"contract\"]` to skills-core in Cargo.toml",
    );
    None
}
