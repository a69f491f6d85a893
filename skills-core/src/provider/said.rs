//! A model's own messages, whose arguments stay text until somebody asks for a `Value`.

use std::ops::Deref;
use std::sync::OnceLock;
use std::{fmt, slice, vec};

use serde::{Serialize, Serializer};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::Dialect;
use super::arguments::{EACH, Path, edit_each};

/// A model's own messages, to be sent back to it. Use it as a list of `Value`s, or take
/// [`to_raw`](Self::to_raw), which is quicker where a call has long arguments.
#[derive(Clone)]
pub struct Said {
    dialect: Dialect,
    /// In place of a call's arguments, these may have an index into `arguments`.
    messages: Vec<Value>,
    arguments: Vec<Box<RawValue>>,
    /// The messages with their arguments parsed, once they have been borrowed.
    parsed: OnceLock<Vec<Value>>,
}

impl Said {
    pub(super) fn new(
        dialect: Dialect,
        messages: Vec<Value>,
        arguments: Vec<Box<RawValue>>,
    ) -> Self {
        Self { dialect, messages, arguments, parsed: OnceLock::new() }
    }

    /// Each message as JSON text, in which the arguments of a call that succeeded are as the model
    /// wrote them, with every digit and in its order. No `Value` is built for them.
    ///
    /// ```
    /// # use serde_json::value::{RawValue, to_raw_value};
    /// fn add(turn: &skills_core::provider::Turn, messages: &mut Vec<Box<RawValue>>) {
    ///     messages.extend(turn.said.to_raw());
    ///     messages.extend(turn.results.iter().map(|result| to_raw_value(result).unwrap()));
    /// }
    /// ```
    pub fn to_raw(&self) -> Vec<Box<RawValue>> {
        let (path, arguments) = (Some(self.dialect.arguments_in_message()), &self.arguments[..]);
        let write = |value| to_raw_value(&Written { value, path, arguments }).expect("it is JSON");
        self.messages.iter().map(write).collect()
    }

    fn parse_into(&self, mut messages: Vec<Value>) -> Vec<Value> {
        for message in &mut messages {
            edit_each(message, self.dialect.arguments_in_message(), &mut |place| {
                if let Some(raw) = text_at(place, &self.arguments) {
                    // The executor's limit on depth may be higher than serde_json's.
                    let value = serde_json::from_str(raw.get());
                    *place = value.unwrap_or_else(|_| self.dialect.no_arguments());
                }
            });
        }
        messages
    }
}

fn text_at<'a>(index: &Value, arguments: &'a [Box<RawValue>]) -> Option<&'a RawValue> {
    arguments.get(usize::try_from(index.as_u64()?).ok()?).map(|raw| &**raw)
}

/// A part of a message, which is serialised with the arguments in place of their indexes.
#[derive(Clone, Copy)]
struct Written<'a> {
    value: &'a Value,
    /// The steps that are left, if this part is on the way to arguments.
    path: Option<Path>,
    arguments: &'a [Box<RawValue>],
}

impl Serialize for Written<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match (self.path, self.value) {
            (Some([]), index) if let Some(raw) = text_at(index, self.arguments) => {
                raw.serialize(serializer)
            }
            (Some([EACH, rest @ ..]), Value::Array(items)) => serializer
                .collect_seq(items.iter().map(|value| Self { value, path: Some(rest), ..*self })),
            (Some([step, rest @ ..]), Value::Object(members)) if *step != EACH => serializer
                .collect_map(members.iter().map(|(key, value)| {
                    (key, Self { value, path: (key == step).then_some(rest), ..*self })
                })),
            (_, value) => value.serialize(serializer),
        }
    }
}

/// As the list of `Value`s, so that any format can take it.
impl Serialize for Said {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (**self).serialize(serializer)
    }
}

impl Deref for Said {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        match self.arguments.is_empty() {
            true => &self.messages,
            false => self.parsed.get_or_init(|| self.parse_into(self.messages.clone())),
        }
    }
}

impl From<Said> for Vec<Value> {
    fn from(mut said: Said) -> Self {
        let messages = std::mem::take(&mut said.messages);
        said.parsed.take().unwrap_or_else(|| said.parse_into(messages))
    }
}

impl IntoIterator for Said {
    type Item = Value;
    type IntoIter = vec::IntoIter<Value>;

    fn into_iter(self) -> Self::IntoIter {
        Vec::from(self).into_iter()
    }
}

impl<'a> IntoIterator for &'a Said {
    type Item = &'a Value;
    type IntoIter = slice::Iter<'a, Value>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl fmt::Debug for Said {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}
