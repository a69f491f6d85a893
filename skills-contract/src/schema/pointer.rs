//! JSON Pointers (RFC 6901), and the `$ref`s that are made of them.

use std::collections::HashMap;
use std::ptr;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::Value;

/// The pointer of a member or an element of the value at `pointer`.
pub fn child(pointer: &str, segment: &str) -> String {
    let mut pointer = pointer.to_owned();
    push(&mut pointer, segment);
    pointer
}

/// Appends one segment to a pointer.
pub fn push(pointer: &mut String, segment: &str) {
    pointer.push('/');
    pointer.push_str(&escape(segment));
}

/// A key as a pointer spells it.
pub fn escape(segment: &str) -> String {
    segment.replace('~', "~0").replace('/', "~1")
}

/// The keys and indexes of a pointer.
pub fn segments(pointer: &str) -> impl Iterator<Item = String> {
    pointer.split('/').skip(1).map(|segment| segment.replace("~1", "/").replace("~0", "~"))
}

/// The pointer in a `$ref`, if that refers to a place in the same document.
pub fn from_reference(reference: &str) -> Option<String> {
    Some(percent_decode_str(reference.strip_prefix('#')?).decode_utf8().ok()?.into_owned())
}

/// The `$ref` to the entry of `$defs` with this name.
pub fn definition_reference(name: &str) -> String {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    format!("#/$defs/{}", utf8_percent_encode(&escape(name), ESCAPED))
}

/// Finds the pointer of any value inside one document, by the value's address.
#[derive(Debug)]
pub struct Pointers(HashMap<*const Value, String>);

impl Pointers {
    pub fn new(root: &Value) -> Self {
        let (mut found, mut waiting) = (HashMap::new(), vec![(root, String::new())]);
        while let Some((value, pointer)) = waiting.pop() {
            let members = value.as_object().into_iter().flatten();
            waiting.extend(members.map(|(key, member)| (member, child(&pointer, key))));
            let items = value.as_array().into_iter().flatten().enumerate();
            waiting.extend(items.map(|(index, item)| (item, format!("{pointer}/{index}"))));
            found.insert(ptr::from_ref(value), pointer);
        }
        Self(found)
    }

    /// A value from outside the document gets the pointer of the root.
    pub fn of(&self, value: &Value) -> &str {
        self.0.get(&ptr::from_ref(value)).map_or("", String::as_str)
    }
}
