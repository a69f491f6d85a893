//! JSON as the executor handles it: parsed once into a tape, which is then
//! validated and deserialised in place. simd-json is named nowhere else.

mod checks;
mod integers;
mod node;
mod parse;
mod read;
mod source;
mod tree;

pub use checks::count_values;
pub(crate) use node::{Elements, Members, Node, View};
pub use parse::free_large_buffers;
pub(crate) use parse::{Document, Unreadable, with_document};
pub use read::{Arguments, ReadError};
use skills_contract::Limits;
pub use tree::Tree;

/// Parses a value as if it had been sent as text.
pub(crate) fn with_value<T>(
    value: &serde_json::Value,
    use_document: impl FnOnce(&mut Document<'_>) -> T,
) -> Result<T, Unreadable> {
    with_document(value.to_string().as_bytes(), usize::MAX, &Limits::default(), use_document)
}

/// The JSON Pointer of the first string in `json` that equals `wanted`.
pub fn find_string(json: &[u8], wanted: &str) -> Option<String> {
    let limits = Limits::default();
    let pointer = with_document(json, limits.output_bytes, &limits, |document| {
        let root = document.root();
        let is_wanted = |node: &Node<'_>| matches!(node.view(), View::String(it) if it == wanted);
        Some(root.pointer_to(root.onwards().find(is_wanted)?.address()))
    });
    pointer.ok().flatten()
}
