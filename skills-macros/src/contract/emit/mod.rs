//! The items of the module. They call skills-core `__skills`, and name all else
//! in full, since a file may define a `String` or an `Option` of its own.

mod docs;
mod error;
mod fields;
pub(super) mod types;

use proc_macro2::TokenStream;
use quote::quote;

use super::invocation::Invocation;
use super::load::File;

pub(super) fn items(invocation: &Invocation, file: &File) -> TokenStream {
    let File { contract, absolute_path } = file;
    let definitions = super::types::definitions(contract);
    let types = definitions.iter().map(|definition| types::define(definition, contract));
    let error = error::define(contract);

    let (name, major) = (&contract.name, contract.version.major);
    let contract_json = serde_json::to_string(contract).expect("a contract has only string keys");
    let symbol = invocation.symbol_macro(&format!("{name}.v{major}"));
    let ours = format!("The contract of `{name}` {}.", contract.version);
    let summary = docs::text(&contract.description, &ours);
    let client = format!("Calls `{}`, whichever function implements it.", contract.id());
    quote! {
        #![doc = #summary]

        #(#types)*
        #error

        /// Any JSON value.
        pub type Json = __skills::__private::serde_json::Value;

        #[doc = #client]
        #[derive(::core::clone::Clone, ::core::marker::Copy, ::core::fmt::Debug)]
        pub struct Client;

        #[automatically_derived]
        impl __skills::Skill for Client {
            const NAME: &'static ::core::primitive::str = #name;
            const MAJOR: ::core::primitive::u64 = #major;
            const TYPES: &'static __skills::__private::Types = &__skills::__private::Types::File(__CONTRACT);

            type Input = Input;
            type Output = Output;
            type Error = Error;
            type Wire = Input;

            #[inline]
            fn wire(input: Input) -> Input {
                input
            }
        }

        #[doc(hidden)]
        pub const __CONTRACT: &::core::primitive::str = #contract_json;
        #symbol

        // This is what makes cargo rebuild the crate when the file changes.
        const _: &[::core::primitive::u8] = ::core::include_bytes!(#absolute_path);
    }
}
