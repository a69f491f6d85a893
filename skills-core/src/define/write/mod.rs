//! Serialises inputs and outputs as JSON text.

mod finite;

use std::cell::Cell;
use std::mem;

use serde::{Deserialize, Serialize};

pub(crate) use self::finite::MARK;
use self::finite::{Finite, MARKED};

thread_local! {
    static REVEALS_SECRETS: Cell<bool> = const { Cell::new(false) };
    /// The length of the last input that this thread wrote.
    static LAST_INPUT: Cell<usize> = const { Cell::new(0) };
}

/// A value as JSON text.
pub(crate) type WriteResult = Result<Vec<u8>, Box<WriteError>>;

/// A value that JSON cannot hold.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WriteError {
    /// What serde reported. None if the value has NaN or infinity, which `text` shows as [`MARK`].
    pub(crate) message: Option<String>,
    /// As much as was written.
    pub(crate) text: Vec<u8>,
}

/// Serialises what a skill returned.
#[inline]
pub(crate) fn write_output<T: Serialize>(value: &T) -> WriteResult {
    Writer::new(false, 256).write(value)
}

/// Serialises the input of a typed call, which alone may hold a `Secret`.
#[inline]
pub(crate) fn write_input<T: Serialize>(value: &T) -> WriteResult {
    // The buffer is freed after the call, so spare capacity costs less than growing it would.
    let written = Writer::new(true, LAST_INPUT.get().clamp(1024, 1 << 20)).write(value);
    written.inspect(|text| LAST_INPUT.set(text.len()))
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
    #[inline]
    fn new(reveals_secrets: bool, capacity: usize) -> Self {
        Self {
            text: Vec::with_capacity(capacity),
            outer_flags: (REVEALS_SECRETS.replace(reveals_secrets), MARKED.replace(false)),
        }
    }

    #[inline]
    fn write<T: Serialize>(mut self, value: &T) -> WriteResult {
        let result = value.serialize(Finite(&mut serde_json::Serializer::new(&mut self.text)));
        match result {
            Ok(()) if !MARKED.get() => Ok(mem::take(&mut self.text)),
            result => Err(self.error(result.err())),
        }
    }

    #[cold]
    fn error(&mut self, error: Option<serde_json::Error>) -> Box<WriteError> {
        let message = error.map(|error| error.to_string());
        Box::new(WriteError { message, text: mem::take(&mut self.text) })
    }
}

impl Drop for Writer {
    #[inline]
    fn drop(&mut self) {
        REVEALS_SECRETS.set(self.outer_flags.0);
        MARKED.set(self.outer_flags.1);
    }
}
