//! The macros of `skills-core`, which re-exports and documents them.

// The documentation is on the re-exports, where its examples can compile.
#![allow(missing_docs)]

mod attrs;
mod contract;
mod errors;
mod pattern;
mod payload;
mod skill;
mod skill_error;
#[cfg(test)]
mod snapshots;
mod spelling;

use proc_macro::TokenStream;
use skill::Kind;

#[proc_macro_attribute]
pub fn skill(options: TokenStream, item: TokenStream) -> TokenStream {
    skill::function(Kind::Tool, options.into(), item.into()).into()
}

#[proc_macro_attribute]
pub fn resource(options: TokenStream, item: TokenStream) -> TokenStream {
    skill::function(Kind::Resource, options.into(), item.into()).into()
}

#[proc_macro_attribute]
pub fn prompt(options: TokenStream, item: TokenStream) -> TokenStream {
    skill::function(Kind::Prompt, options.into(), item.into()).into()
}

#[proc_macro_attribute]
pub fn skills(options: TokenStream, item: TokenStream) -> TokenStream {
    skill::methods(options.into(), item.into()).into()
}

#[proc_macro_attribute]
pub fn pipeline(options: TokenStream, item: TokenStream) -> TokenStream {
    skill::pipeline(options.into(), item.into()).into()
}

#[proc_macro_attribute]
pub fn payload(options: TokenStream, item: TokenStream) -> TokenStream {
    payload::attribute(options.into(), item.into()).into()
}

#[proc_macro_derive(SkillError, attributes(skill_error))]
pub fn derive_skill_error(item: TokenStream) -> TokenStream {
    skill_error::derive(item.into()).into()
}

#[proc_macro]
pub fn contract(invocation: TokenStream) -> TokenStream {
    contract::expand(invocation.into()).into()
}
