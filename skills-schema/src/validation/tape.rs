//! Lets jsonschema validate a parsed tape in place.

use std::borrow::Cow;
use std::cell::Cell;

use jsonschema::json::{self, Json, NodeIdentity};
use jsonschema::{JsonType, ValidationError};
use jsonschema_value::LazyInstance;
use serde_json::{Number, Value};

use crate::json::{Elements, Members, Node, View};

pub(crate) struct Tape;

thread_local! {
    /// jsonschema collects every error before it returns any. Once this budget is spent, arrays and
    /// objects appear to end, which stops the search.
    static ERRORS_LEFT: Cell<usize> = const { Cell::new(usize::MAX) };
}

/// Runs `find_errors`, cut short after `most` errors. Tells whether it was.
pub(super) fn with_error_budget<T>(most: usize, find_errors: impl FnOnce() -> T) -> (T, bool) {
    struct Restore;
    impl Drop for Restore {
        fn drop(&mut self) {
            ERRORS_LEFT.set(usize::MAX);
        }
    }
    let _restore = Restore;
    ERRORS_LEFT.set(most);
    (find_errors(), is_cut_short())
}

/// Whether the error was found within the budget. A later one saw a cut value, and may be false.
pub(super) fn found_before_cut(error: &ValidationError<'_>) -> bool {
    **error.instance() == true
}

#[inline]
fn is_cut_short() -> bool {
    ERRORS_LEFT.get() == 0
}

impl Json for Tape {
    type Node<'a> = Node<'a>;
    type PreparedKey = Box<str>;
    type StringBuffer = ();

    // A look-up walks the object, so one walk always beats several look-ups.
    const KEYS_PER_LOOKUP: usize = 1 << 16;
    const MEMBERS_PER_PROPERTY: usize = 1 << 16;
    const ACYCLIC: bool = true;

    fn prepare_key(key: &str) -> Box<str> {
        key.into()
    }

    fn with_string_node<T>((): &mut (), text: &str, use_node: impl FnOnce(Node<'_>) -> T) -> T {
        Node::with_string(text, use_node)
    }
}

impl<'a> json::Node<'a, Tape> for Node<'a> {
    type Object = Budgeted<Members<'a>>;
    type Array = Budgeted<Elements<'a>>;
    type Number = Number;

    #[inline]
    fn as_object(&self) -> Option<Self::Object> {
        let View::Object(members) = self.view() else { return None };
        Some(Budgeted(members))
    }

    #[inline]
    fn as_array(&self) -> Option<Self::Array> {
        let View::Array(elements) = self.view() else { return None };
        Some(Budgeted(elements))
    }

    #[inline]
    fn as_string(&self) -> Option<Cow<'a, str>> {
        let View::String(text) = self.view() else { return None };
        Some(Cow::Borrowed(text))
    }

    #[inline]
    fn as_number(&self) -> Option<Number> {
        self.number()
    }

    #[inline]
    fn as_boolean(&self) -> Option<bool> {
        let View::Bool(value) = self.view() else { return None };
        Some(value)
    }

    #[inline]
    fn is_null(&self) -> bool {
        matches!(self.view(), View::Null)
    }

    #[inline]
    fn json_type(&self) -> JsonType {
        match self.view() {
            View::Null => JsonType::Null,
            View::Bool(_) => JsonType::Boolean,
            View::Unsigned(_) | View::Signed(_) | View::Float(_) => JsonType::Number,
            View::String(_) => JsonType::String,
            View::Array(_) => JsonType::Array,
            View::Object(_) => JsonType::Object,
        }
    }

    #[inline]
    fn string_length_within(&self, min: u64, max: u64) -> Option<bool> {
        let text = self.as_string()?;
        // A character takes one to four bytes, which usually settles it.
        let bytes = text.len() as u64;
        let surely_fits = bytes <= max && bytes.div_ceil(4) >= min;
        Some(surely_fits || (min..=max).contains(&(text.chars().count() as u64)))
    }

    fn equals_value(&self, expected: &Value) -> bool {
        match (self.view(), expected) {
            (View::String(text), expected) => expected.as_str() == Some(text),
            (View::Array(_), expected) if !expected.is_array() => false,
            (View::Object(_), expected) if !expected.is_object() => false,
            _ => json::cmp::equal(&self.to_value(), expected),
        }
    }

    fn to_value(&self) -> Cow<'a, Value> {
        let owned = |node: Node<'a>| node.to_value().into_owned();
        Cow::Owned(match self.view() {
            View::Null => Value::Null,
            View::Bool(value) => value.into(),
            View::Unsigned(_) | View::Signed(_) | View::Float(_) => self.number().into(),
            View::String(text) => text.into(),
            View::Array(elements) => elements.map(owned).collect(),
            View::Object(members) => members.map(|(key, node)| (key, owned(node))).collect(),
        })
    }

    /// jsonschema calls this once for each error, so it spends the budget. Messages are built from
    /// the tape, so instead of a copy of the value it returns the flag for [`found_before_cut`].
    fn lazy_value(&self) -> LazyInstance<'a> {
        let left = ERRORS_LEFT.get();
        ERRORS_LEFT.set(left.saturating_sub(1));
        LazyInstance::Ready(Cow::Owned(Value::Bool(left > 0)))
    }

    #[inline]
    fn identity(&self) -> Option<NodeIdentity> {
        Some(NodeIdentity::new(self.address()))
    }
}

/// The children of a container, until the budget for errors is spent.
#[derive(Clone)]
pub(crate) struct Budgeted<I>(I);

impl<I: Iterator> Iterator for Budgeted<I> {
    type Item = I::Item;

    #[inline]
    fn next(&mut self) -> Option<I::Item> {
        if is_cut_short() { None } else { self.0.next() }
    }
}

impl<'a> json::Object<'a, Tape> for Budgeted<Members<'a>> {
    type Node = Node<'a>;
    type MemberName = &'a str;
    type MembersIter = Self;

    #[inline]
    fn len(&self) -> usize {
        self.0.left
    }

    #[inline]
    fn get(&self, key: &Box<str>) -> Option<Node<'a>> {
        if is_cut_short() { None } else { self.0.clone().get(key) }
    }

    #[inline]
    fn members(&self) -> Self {
        self.clone()
    }
}

impl<'a> json::Array<'a, Tape> for Budgeted<Elements<'a>> {
    type Node = Node<'a>;
    type ElementsIter = Self;

    #[inline]
    fn len(&self) -> usize {
        self.0.left
    }

    #[inline]
    fn elements(&self) -> Self {
        self.clone()
    }
}

#[cfg(test)]
mod tests {
    use jsonschema::json::conformance;

    use super::Tape;
    use crate::json::with_document;
    use skills_contract::Limits;

    #[test]
    fn the_tape_passes_the_validators_own_conformance_test() {
        let json = conformance::document().to_string();
        with_document(json.as_bytes(), usize::MAX, &Limits::default(), |document| {
            conformance::assert_conformance::<Tape>(&document.root());
        })
        .unwrap();
    }
}
