use serde_json::Number;
use simd_json::prelude::ValueAsScalar;
use simd_json::{Node as Slot, StaticNode};
use skills_contract::schema::pointer;

/// One value of a parsed document: the tape from that value to the end.
#[derive(Clone, Copy)]
pub(crate) struct Node<'a>(pub(super) &'a [Slot<'a>]);

pub(crate) enum View<'a> {
    Null,
    Bool(bool),
    Unsigned(u64),
    Signed(i64),
    Float(f64),
    String(&'a str),
    Array(Elements<'a>),
    Object(Members<'a>),
}

impl<'a> Node<'a> {
    pub(crate) const NULL: Self = Self(&[Slot::Static(StaticNode::Null)]);

    // Most callers match only one variant, and inlining removes the code for the others.
    #[inline(always)]
    pub(crate) fn view(self) -> View<'a> {
        let [slot, rest @ ..] = self.0 else {
            return View::Null;
        };
        match *slot {
            Slot::String(text) => View::String(text),
            Slot::Array { len, .. } => View::Array(Elements { rest, left: len }),
            Slot::Object { len, .. } => View::Object(Members { rest, left: len }),
            Slot::Static(StaticNode::Null) => View::Null,
            Slot::Static(StaticNode::Bool(value)) => View::Bool(value),
            Slot::Static(StaticNode::U64(value)) => View::Unsigned(value),
            // Only `-0` is parsed to this, and serde_json keeps its sign.
            Slot::Static(StaticNode::I64(0)) => View::Float(-0.0),
            Slot::Static(StaticNode::I64(value)) => View::Signed(value),
            // Not matched by name: simd-json's features change these variants.
            Slot::Static(number) => View::Float(number.cast_f64().unwrap_or(f64::NAN)),
        }
    }

    #[inline(always)]
    pub(super) fn is_container(self) -> bool {
        matches!(self.0, [Slot::Array { .. } | Slot::Object { .. }, ..])
    }

    /// Calls `use_node` with a document that consists of this one string.
    pub(crate) fn with_string<T>(text: &str, use_node: impl FnOnce(Node<'_>) -> T) -> T {
        use_node(Node(&[Slot::String(text)]))
    }

    #[inline]
    pub(crate) fn number(self) -> Option<Number> {
        match self.view() {
            View::Unsigned(value) => Some(value.into()),
            View::Signed(value) => Some(value.into()),
            View::Float(value) => Number::from_f64(value),
            _ => None,
        }
    }

    /// An identity for this value, unique among all documents in memory.
    #[inline]
    pub(crate) fn address(self) -> usize {
        self.0.as_ptr().addr()
    }

    /// The element or member that one step of a JSON Pointer leads to.
    pub(crate) fn child(self, segment: &str) -> Option<Self> {
        match self.view() {
            View::Array(mut elements) => elements.nth(segment.parse().ok()?),
            View::Object(members) => members.get(segment),
            _ => None,
        }
    }

    /// The JSON Pointer from here to the value at `address`.
    pub(crate) fn pointer_to(mut self, address: usize) -> String {
        let mut pointer = String::new();
        while self.address() < address {
            let starts_in_time = |node: &Self| node.address() <= address;
            let step = match self.view() {
                View::Array(elements) => (elements.take_while(starts_in_time).enumerate().last())
                    .map(|(index, node)| (index.to_string(), node)),
                View::Object(members) => {
                    (members.take_while(|(_, node)| starts_in_time(node)).last())
                        .map(|(key, node)| (key.to_owned(), node))
                }
                _ => None,
            };
            let Some((segment, child)) = step else { break };
            pointer::push(&mut pointer, &segment);
            self = child;
        }
        pointer
    }

    /// An upper bound on the bytes in any JSON Pointer from here.
    pub(crate) fn longest_pointer(self) -> usize {
        const INDEX: usize = "/1000000".len();
        let longest = match self.view() {
            View::Array(elements) => elements.map(|node| INDEX + node.longest_pointer()).max(),
            View::Object(members) => {
                (members.map(|(key, node)| 1 + 2 * key.len() + node.longest_pointer())).max()
            }
            _ => None,
        };
        longest.unwrap_or(0)
    }

    /// Every slot from here to the end of the document, including keys.
    #[inline]
    pub(super) fn onwards(self) -> impl Iterator<Item = Self> {
        (0..self.0.len()).map(move |index| Self(&self.0[index..]))
    }

    /// Every object from here to the end of the document.
    #[inline]
    pub(crate) fn objects(self) -> impl Iterator<Item = Members<'a>> {
        self.0.iter().enumerate().filter_map(move |(index, slot)| match *slot {
            Slot::Object { len, .. } => Some(Members { rest: &self.0[index + 1..], left: len }),
            _ => None,
        })
    }

    /// The tape after this value.
    #[inline(always)]
    fn skip(self) -> &'a [Slot<'a>] {
        match self.0 {
            [Slot::Array { count, .. } | Slot::Object { count, .. }, rest @ ..] => &rest[*count..],
            [_, rest @ ..] | rest => rest,
        }
    }
}

#[derive(Clone)]
pub(crate) struct Elements<'a> {
    rest: &'a [Slot<'a>],
    pub(crate) left: usize,
}

impl<'a> Iterator for Elements<'a> {
    type Item = Node<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Node<'a>> {
        self.left = self.left.checked_sub(1)?;
        let element = Node(self.rest);
        self.rest = element.skip();
        Some(element)
    }
}

#[derive(Clone)]
pub(crate) struct Members<'a> {
    rest: &'a [Slot<'a>],
    pub(crate) left: usize,
}

impl<'a> Members<'a> {
    #[inline]
    pub(crate) fn get(mut self, wanted: &str) -> Option<Node<'a>> {
        self.find_map(|(key, value)| (key == wanted).then_some(value))
    }
}

impl<'a> Iterator for Members<'a> {
    type Item = (&'a str, Node<'a>);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        self.left = self.left.checked_sub(1)?;
        let [Slot::String(key), value @ ..] = self.rest else {
            return None;
        };
        self.rest = Node(value).skip();
        Some((key, Node(value)))
    }
}
