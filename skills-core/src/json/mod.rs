//! JSON as the executor handles it: parsed once into a tape, which is then
//! validated and deserialised in place. simd-json is named nowhere else.

mod finite;
mod integers;
mod node;
mod parse;
mod read;
mod screen;
mod source;
mod tree;
mod write;

pub(crate) use node::{Elements, Members, Node, View};
#[cfg(unix)]
pub(crate) use parse::free_large_buffers;
pub(crate) use parse::{Document, Unreadable, with_document};
pub(crate) use read::{Arguments, ReadError};
pub(crate) use skills_contract::schema::push_segment;
pub(crate) use tree::Tree;
pub(crate) use write::{WriteError, Written};
pub(crate) use write::{reveals_secrets, write_input, write_output};

/// Reads text that the executor has already held to its limits.
pub(crate) fn from_checked<T: serde::de::DeserializeOwned>(json: &str) -> serde_json::Result<T> {
    let mut deserializer = serde_json::Deserializer::from_str(json);
    deserializer.disable_recursion_limit();
    T::deserialize(&mut deserializer)
}

/// The steps of a JSON Pointer.
pub(crate) fn segments(pointer: &str) -> impl Iterator<Item = String> {
    let unescape = |segment: &str| segment.replace("~1", "/").replace("~0", "~");
    pointer.split('/').skip(1).map(unescape)
}
