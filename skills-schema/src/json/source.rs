//! From a value on the tape back to its text.

use std::cell::OnceCell;

use super::{Arguments, Node};

pub(super) struct Source<'a> {
    arguments: Arguments<'a>,
    /// Where the text of each slot of the tape begins. Few inputs need it.
    slot_starts: OnceCell<Vec<u32>>,
}

impl<'a> Source<'a> {
    #[inline]
    pub(super) fn new(arguments: Arguments<'a>) -> Self {
        Self { arguments, slot_starts: OnceCell::new() }
    }

    /// The text from this value to the end of the document.
    pub(super) fn text_from(&self, node: Node<'_>) -> &'a [u8] {
        let Arguments { root, text, token_starts } = self.arguments;
        let has_slot =
            |&start: &u32| text.get(start as usize).is_some_and(|byte| !b"]},:".contains(byte));
        let find = || token_starts.iter().copied().filter(has_slot).collect();
        let starts = self.slot_starts.get_or_init(find);
        &text[starts[root.0.len() - node.0.len()] as usize..]
    }
}
