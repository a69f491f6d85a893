//! The ways in which a secret may be written in a text, and the search for them.
//!
//! The search is a binary one in a sorted list. A regex or an Aho-Corasick automaton would take
//! many times the size of the secrets, which a caller chooses.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use skills_contract::schema::place::HIDDEN;
use skills_contract::schema::{Place, pointer};
use skills_schema::json::Tree;

use crate::Blob;

/// Only this many bytes of a secret are searched for. Where they occur, the rest of the text is hidden.
const LONGEST_SECRET: usize = 16 << 10;
/// The memory that the forms of one input may take. Past it, every text is hidden whole.
const MOST_BYTES: usize = 4 << 20;
/// This many bytes of a form's beginning are hidden even without the rest, since messages shorten values.
const SHORTEST_BEGINNING: usize = 16;
/// A shorter line of a secret, such as a lone brace, says nothing by itself.
const SHORTEST_LINE: usize = 4;

/// The forms of the secrets in one input.
#[derive(Clone, Default)]
pub(super) struct Forms {
    sorted: Vec<Form>,
    pub(super) bytes: usize,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Form {
    text: String,
    /// The secret goes on past `text`.
    is_cut: bool,
}

impl Forms {
    pub(super) fn find(input: &Tree, root: &Place<'_>) -> Self {
        let mut forms = Self::default();
        forms.collect(input, root, false);
        forms.sorted.sort_unstable();
        forms.sorted.dedup();
        forms
    }

    /// Adds those of `other` that are new, and not among `except`.
    pub(super) fn merge(&mut self, other: Self, except: &Self) {
        if other.is_full() {
            self.bytes = other.bytes;
        }
        for form in other.sorted.into_iter().filter(|it| except.sorted.binary_search(it).is_err()) {
            if let (Err(place), false) = (self.sorted.binary_search(&form), self.is_full()) {
                self.bytes += size_of::<Form>() + form.text.capacity();
                self.sorted.insert(place, form);
            }
        }
    }

    fn collect(&mut self, value: &Tree, place: &Place<'_>, is_in_secret: bool) {
        let is_secret = is_in_secret || place.is_secret();
        match value {
            _ if self.is_full() || !is_secret && place.schemas.is_empty() => {}
            Tree::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    self.collect(item, &place.child(&index.to_string()), is_secret);
                }
            }
            Tree::Object(members) => {
                for (key, member) in members {
                    // The name of a field is in the contract, but the key of a map is data.
                    if is_secret && !place.field_names().contains(&key.as_str()) {
                        self.add_secret(key);
                    }
                    self.collect(member, &place.child(key), is_secret);
                }
            }
            Tree::String(text) if is_secret => {
                self.add_secret(text);
                if place.is_blob()
                    && let Ok(blob) = Blob::deserialize(Value::from(text.as_str()))
                    && let Ok(decoded) = str::from_utf8(&blob)
                {
                    self.add_secret(decoded);
                }
            }
            Tree::Verbatim(number) if is_secret => {
                self.add_secret(number);
                // A skill that is sent `1.50` or `15e-1` prints `1.5`.
                if let Some(float) =
                    number.parse::<f64>().ok().filter(|_| number.contains(['.', 'e', 'E']))
                {
                    self.add_secret(&float.to_string());
                }
            }
            _ => {}
        }
    }

    /// Adds the secret without the blanks around it, and each of its lines.
    fn add_secret(&mut self, secret: &str) {
        let secret = secret.trim();
        let beginning = &secret[..secret.floor_char_boundary(LONGEST_SECRET)];
        self.add_escaped(beginning, beginning.len() < secret.len());
        if beginning.contains('\n') {
            let lines = beginning.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_LINE);
            lines.for_each(|line| self.add_escaped(line, false));
        }
    }

    /// Adds the text as it is, and as `{:?}`, JSON and a JSON Pointer write it.
    fn add_escaped(&mut self, text: &str, is_cut: bool) {
        let unquote = |quoted: String| quoted[1..quoted.len() - 1].to_owned();
        let debug = |text: &str| unquote(format!("{text:?}"));
        let (once, json) = (debug(text), unquote(Value::from(text).to_string()));
        let pointer = pointer::escape(text);
        // `expect` applies `{:?}` to an error, whose text may have the secret escaped already.
        let mut forms = vec![text.to_owned(), debug(&once), once, debug(&json), json, pointer];
        forms.sort_unstable();
        forms.dedup();
        for text in forms.into_iter().filter(|form| !form.is_empty()) {
            self.bytes += size_of::<Form>() + text.capacity();
            self.sorted.push(Form { text, is_cut });
        }
    }

    fn is_full(&self) -> bool {
        self.bytes > MOST_BYTES
    }

    /// How many bytes at the start of `text` belong to a secret.
    fn secret_bytes(&self, text: &[u8]) -> usize {
        let search = |text: &[u8]| self.sorted.binary_search_by(|it| it.text.as_bytes().cmp(text));
        let shared = |form: &Form| form.text.bytes().zip(text).take_while(|(a, b)| a == *b).count();
        // The form that shares the longest beginning with the text is next to it in the order.
        let (Ok(place) | Err(place)) = search(text);
        let neighbours = self.sorted[place.saturating_sub(1)..].iter().take(2);
        match neighbours.map(|form| (shared(form), form)).max() {
            Some((length, form)) if form.is_cut && length == form.text.len() => text.len(),
            Some((length @ SHORTEST_BEGINNING.., _)) => length,
            Some((length, _)) => {
                (1..=length).rfind(|&end| search(&text[..end]).is_ok()).unwrap_or(0)
            }
            None => 0,
        }
    }
}

/// The text with `[secret]` for each of these forms. Of several at one place, the longest counts.
pub(super) fn hide(mut text: &str, all: &[Arc<Forms>]) -> String {
    if !text.is_empty() && all.iter().any(|forms| forms.is_full()) {
        return HIDDEN.to_owned();
    }
    let mut shown = String::new();
    while let Some(next) = text.chars().next() {
        let longest = all.iter().map(|forms| forms.secret_bytes(text.as_bytes())).max();
        let length = text.floor_char_boundary(longest.unwrap_or(0));
        match length {
            0 => shown.push(next),
            _ => shown.push_str(HIDDEN),
        }
        text = &text[length.max(next.len_utf8())..];
    }
    shown
}
