//! The line of each value in a file.

use std::collections::HashMap;

use serde_saphyr::granit_parser::{Event, Parser};

use crate::schema::pointer;

pub(super) struct Lines(HashMap<String, usize>);

/// A mapping or sequence that the parser is inside, and what it expects next.
struct OpenCollection {
    pointer: String,
    next: Next,
}

enum Next {
    Element(usize),
    Key,
    Value(String),
}

impl Lines {
    /// Indexes a file. A member counts as being on the line of its key.
    pub(super) fn of(text: &str) -> Self {
        let mut lines = HashMap::new();
        let mut open = Vec::<OpenCollection>::new();
        for (event, span) in Parser::new_from_str(text).map_while(Result::ok) {
            let (text, inside) = match &event {
                Event::Scalar { value, .. } => (&**value, None),
                Event::Alias { .. } => ("", None),
                Event::SequenceStart { .. } => ("", Some(Next::Element(0))),
                Event::MappingStart { .. } => ("", Some(Next::Key)),
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                    open.pop();
                    continue;
                }
                _ => continue,
            };
            let pointer = (open.last_mut()).map_or_else(String::new, |open| open.advance(text));
            lines.entry(pointer.clone()).or_insert(span.start.line());
            open.extend(inside.map(|next| OpenCollection { pointer, next }));
        }
        Self(lines)
    }

    /// The line of the value, or of its nearest ancestor if the file does not contain the value.
    pub(super) fn find(&self, pointer: &str) -> usize {
        std::iter::successors(Some(pointer), |pointer| Some(pointer.rsplit_once('/')?.0))
            .find_map(|pointer| self.0.get(pointer).copied())
            .unwrap_or(1)
    }
}

impl OpenCollection {
    /// Moves past the next node, whose scalar text is `text`, and returns its pointer.
    fn advance(&mut self, text: &str) -> String {
        let (step, next) = match &self.next {
            Next::Element(index) => (index.to_string(), Next::Element(index + 1)),
            Next::Key => (text.to_owned(), Next::Value(text.to_owned())),
            Next::Value(key) => (key.clone(), Next::Key),
        };
        self.next = next;
        pointer::child(&self.pointer, &step)
    }
}
