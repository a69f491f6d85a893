use std::cell::Cell;

use serde::{Deserialize, Serialize};

use super::finite::{Finite, MARK, MARKED};
use super::{View, with_document};
use crate::{Detail, Limits};

thread_local! {
    static REVEALS_SECRETS: Cell<bool> = const { Cell::new(false) };
}

/// A value as JSON text.
pub(crate) type Written = Result<Vec<u8>, Box<WriteError>>;

/// A value that JSON cannot hold.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WriteError {
    pointer: String,
    message: String,
    /// As much as was written.
    pub(crate) text: Vec<u8>,
}

impl WriteError {
    pub(crate) fn detail(&self) -> Detail {
        Detail { path: self.pointer.clone(), message: self.message.clone(), rule: "json" }
    }
}

/// Serialises what a skill returned.
#[inline]
pub(crate) fn write_output<T: Serialize>(value: &T) -> Written {
    Writer::new(false).write(value)
}

/// Serialises the input of a typed call, which alone may hold a `Secret`.
pub(crate) fn write_input<T: Serialize>(value: &T) -> Written {
    Writer::new(true).write(value)
}

/// Whether this thread is in [`write_input`].
pub(crate) fn reveals_secrets() -> bool {
    REVEALS_SECRETS.get()
}

/// Sets this thread's flags, and restores them even after a panic.
struct Writer {
    text: Vec<u8>,
    outer_flags: (bool, bool),
}

impl Writer {
    fn new(reveals_secrets: bool) -> Self {
        Self {
            text: Vec::with_capacity(256),
            outer_flags: (REVEALS_SECRETS.replace(reveals_secrets), MARKED.replace(false)),
        }
    }

    fn write<T: Serialize>(mut self, value: &T) -> Written {
        let result = value.serialize(Finite(&mut serde_json::Serializer::new(&mut self.text)));
        self.finish(result)
    }

    fn finish(mut self, result: serde_json::Result<()>) -> Written {
        let text = std::mem::take(&mut self.text);
        let (pointer, message) = match result {
            Ok(()) if !MARKED.get() => return Ok(text),
            Ok(()) => (find_mark(&text), "must be a finite number, got NaN or infinity".to_owned()),
            Err(error) => (String::new(), format!("cannot be written as JSON: {error}")),
        };
        Err(Box::new(WriteError { pointer, message, text }))
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        REVEALS_SECRETS.set(self.outer_flags.0);
        MARKED.set(self.outer_flags.1);
    }
}

fn find_mark(text: &[u8]) -> String {
    let limits = Limits::default();
    let pointer = with_document(text, limits.output_bytes, &limits, |document| {
        let root = document.root();
        let mark = root.onwards().find(|node| matches!(node.view(), View::String(MARK)))?;
        Some(root.pointer_to(mark.address()))
    });
    pointer.ok().flatten().unwrap_or_default()
}
