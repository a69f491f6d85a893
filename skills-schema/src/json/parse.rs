use std::cell::Cell;
use std::{fmt, mem};

use parking_lot::Mutex;
use serde::de::IgnoredAny;
use simd_json::ErrorType::{DepthLimitExceeded, InvalidExponent, InvalidNumber, Overflow};
use simd_json::{Buffers, INPUT_PADDING, Node as Slot, Tape};
use skills_contract::Limits;

use super::{Arguments, Node, checks, integers};

/// A thread keeps the buffers of documents up to this size for its next call.
const LARGEST_KEPT: usize = 1 << 20;

thread_local! {
    static SCRATCH: Cell<Option<Box<Scratch>>> = const { Cell::new(None) };
}

/// One set of buffers is kept for larger documents, since mapping memory is slower than parsing.
static LARGE_SCRATCH: Mutex<Option<Box<Scratch>>> = Mutex::new(None);

struct Scratch {
    text: Vec<u8>,
    buffers: Buffers,
    tape: Tape<'static>,
    max_depth: usize,
}

/// JSON text that has been parsed, is within the limits and repeats no key.
pub(crate) struct Document<'a> {
    source: &'a [u8],
    token_starts: &'a [u32],
    tape: Tape<'a>,
}

/// Why some bytes are not a [`Document`].
#[derive(Debug)]
pub(crate) enum Unreadable {
    Syntax(String),
    TooLarge { limit: usize },
    TooDeep { limit: usize },
    TooManyValues { limit: usize },
    BadKeys(Vec<(String, &'static str)>),
}

/// Parses `json` and lends the result to `use_document`.
#[inline(always)]
pub(crate) fn with_document<T>(
    json: &[u8],
    max_bytes: usize,
    limits: &Limits,
    use_document: impl FnOnce(&mut Document<'_>) -> T,
) -> Result<T, Unreadable> {
    if json.len() > max_bytes {
        return Err(Unreadable::TooLarge { limit: max_bytes });
    }
    if checks::has_more_values_than(json, limits.values) {
        return Err(Unreadable::TooManyValues { limit: limits.values });
    }

    let is_large = json.len() > LARGEST_KEPT;
    // The buffers are taken and not borrowed, because `use_document` may call another skill.
    let mut scratch = Scratch::take(is_large)
        .filter(|scratch| scratch.max_depth == limits.depth)
        .unwrap_or_else(|| Scratch::new(limits.depth));
    let result = scratch.parse(json, use_document);
    scratch.keep(is_large);
    result
}

/// Frees the buffers kept for large documents, so that they do not count against a memory limit.
pub fn free_large_buffers() {
    Scratch::take(true);
}

impl Scratch {
    #[inline]
    fn take(is_large: bool) -> Option<Box<Self>> {
        match is_large {
            true => LARGE_SCRATCH.lock().take(),
            false => SCRATCH.try_with(Cell::take).ok()?,
        }
    }

    /// Keeps the buffers for reuse, unless a large tape would hold on to too much memory.
    #[inline]
    fn keep(self: Box<Self>, is_large: bool) {
        if !is_large {
            let _ = SCRATCH.try_with(|slot| slot.set(Some(self)));
        } else if self.buffers.structural_indexes().len() * size_of::<Slot<'_>>() <= LARGEST_KEPT {
            *LARGE_SCRATCH.lock() = Some(self);
        }
    }

    #[cold]
    fn new(max_depth: usize) -> Box<Self> {
        let buffers = Buffers::with_max_depth(0, max_depth);
        Box::new(Self { text: Vec::new(), buffers, tape: Tape(Vec::new()), max_depth })
    }

    #[inline(always)]
    fn parse<T>(
        &mut self,
        json: &[u8],
        use_document: impl FnOnce(&mut Document<'_>) -> T,
    ) -> Result<T, Unreadable> {
        // simd-json ignores what the padding holds, so the buffer is grown but never cleared.
        if self.text.len() < json.len() + INPUT_PADDING {
            self.text = vec![0; json.len() + INPUT_PADDING];
        }
        self.text[..json.len()].copy_from_slice(json);

        let mut tape = mem::replace(&mut self.tape, Tape(Vec::new())).reset();
        simd_json::fill_tape_padded(&mut self.text, json.len(), &mut self.buffers, &mut tape)
            .map_err(|error| Unreadable::from_parser(&error, json, self.max_depth))?;

        let token_starts = self.buffers.structural_indexes();
        let mut document = Document { source: json, token_starts, tape };
        let result = if checks::has_bad_key(document.root()) {
            Err(Unreadable::BadKeys(checks::bad_keys(document.root())))
        } else {
            Ok(use_document(&mut document))
        };
        self.tape = document.tape.reset();
        result
    }
}

impl Document<'_> {
    #[inline]
    pub(crate) fn root(&self) -> Node<'_> {
        Node(&self.tape.0)
    }

    #[inline]
    pub(crate) fn arguments(&self) -> Arguments<'_> {
        Arguments { root: self.root(), text: self.source, token_starts: self.token_starts }
    }

    pub(super) fn number_literals(&self) -> impl Iterator<Item = &str> {
        integers::literals(self.source, self.token_starts)
    }

    /// Turns numbers such as `7.0` into integers, and tells whether there were any.
    pub(crate) fn restore_integers(&mut self) -> bool {
        integers::restore(&mut self.tape.0, self.source, self.token_starts)
    }
}

impl Unreadable {
    #[cold]
    fn from_parser(error: &simd_json::Error, json: &[u8], max_depth: usize) -> Self {
        if matches!(error.error(), DepthLimitExceeded) {
            return Self::TooDeep { limit: max_depth };
        }
        // serde_json words its errors better, with line and column, and never quotes the text.
        Self::Syntax(match (serde_json::from_slice::<IgnoredAny>(json), error.error()) {
            (Err(_), _) if json.trim_ascii().is_empty() => "there is no text".to_owned(),
            (Err(error), _) => error.to_string(),
            (_, InvalidNumber | InvalidExponent | Overflow) => {
                "a number is out of range".to_owned()
            }
            _ => "a string is not valid Unicode in UTF-8".to_owned(),
        })
    }
}

impl fmt::Display for Unreadable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Syntax(reason) => write!(f, "is not valid JSON: {reason}"),
            Self::TooLarge { limit } => write!(f, "is larger than the limit of {limit} bytes"),
            Self::TooDeep { limit } => {
                write!(f, "is nested deeper than the limit of {limit} levels")
            }
            Self::TooManyValues { limit } => {
                write!(f, "holds more than the limit of {limit} values")
            }
            Self::BadKeys(_) => f.write_str("has a key that is repeated or reserved"),
        }
    }
}
