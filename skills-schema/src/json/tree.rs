//! A JSON value that can be edited without loss. A `Value` would round long numbers, and hide
//! a key that an edit has repeated.

use serde::ser::Error as _;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;
use skills_contract::Limits;

use super::{Node, View, with_document};

/// A value whose numbers keep their text, and whose members keep their order.
#[derive(Debug)]
#[expect(missing_docs, reason = "the variants are JSON's types")]
pub enum Tree {
    Null,
    /// Valid JSON text that is written as it is, such as a number.
    Verbatim(String),
    Bool(bool),
    String(String),
    Array(Vec<Tree>),
    Object(Vec<(String, Tree)>),
}

impl Tree {
    /// None if the text is not JSON, or is past the limits.
    pub fn parse(json: &[u8], limits: &Limits) -> Option<Self> {
        with_document(json, limits.input_bytes, limits, |document| {
            Self::copy(document.root(), &mut document.number_literals())
        })
        .ok()
    }

    fn copy<'a>(node: Node<'_>, numbers: &mut impl Iterator<Item = &'a str>) -> Self {
        match node.view() {
            View::Null => Self::Null,
            View::Bool(value) => Self::Bool(value),
            View::Unsigned(_) | View::Signed(_) | View::Float(_) => {
                Self::Verbatim(numbers.next().expect("each number has its text").to_owned())
            }
            View::String(text) => Self::String(text.to_owned()),
            View::Array(items) => {
                Self::Array(exactly(items.left, items.map(|item| Self::copy(item, numbers))))
            }
            View::Object(members) => Self::Object(exactly(
                members.left,
                members.map(|(key, value)| (key.to_owned(), Self::copy(value, numbers))),
            )),
        }
    }

    /// How many values it holds, itself among them.
    pub(crate) fn count(&self) -> usize {
        1 + match self {
            Self::Array(items) => items.iter().map(Self::count).sum(),
            Self::Object(members) => members.iter().map(|(_, value)| value.count()).sum(),
            _ => 0,
        }
    }

    pub(crate) fn to_json(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("a tree holds only valid JSON")
    }
}

/// `collect` would make room for four, which triples the memory of a tree of small objects.
fn exactly<T>(count: usize, items: impl Iterator<Item = T>) -> Vec<T> {
    let mut all = Vec::with_capacity(count);
    all.extend(items);
    all
}

impl Serialize for Tree {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Verbatim(text) => serde_json::from_str::<&RawValue>(text)
                .map_err(S::Error::custom)?
                .serialize(serializer),
            Self::Bool(value) => serializer.serialize_bool(*value),
            Self::String(text) => serializer.serialize_str(text),
            Self::Array(items) => serializer.collect_seq(items),
            Self::Object(members) => {
                serializer.collect_map(members.iter().map(|(key, value)| (key, value)))
            }
        }
    }
}
