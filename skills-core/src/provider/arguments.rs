//! Parses a response in one pass, and sets the arguments of its tool calls aside as the text that
//! was sent. A `Value` would round long numbers and hide a repeated key, and is slow to build.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, de};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::Dialect;

/// The keys that lead to arguments, with [`EACH`] for the items of a list.
pub(super) type Path = &'static [&'static str];
pub(super) const EACH: &str = "*";

/// The arguments of one call.
pub(super) enum Arguments<'a> {
    /// What a JSON string held.
    Text(String),
    /// Any other value, or a string that is not valid Unicode.
    Json(&'a RawValue),
}

impl Arguments<'_> {
    pub(super) fn as_str(&self) -> &str {
        match self {
            Self::Text(text) => text,
            Self::Json(raw) => raw.get(),
        }
    }

    /// `None` if a `Value` cannot hold them, as with `1e999`.
    pub(super) fn into_value(self) -> Option<Value> {
        match self {
            Self::Text(text) => Some(text.into()),
            Self::Json(raw) => serde_json::from_str(raw.get()).ok(),
        }
    }
}

/// The arguments that were set aside. In the response, an index into this list stands for each.
pub(super) struct SetAside<'a>(Vec<Option<Arguments<'a>>>);

impl<'a> SetAside<'a> {
    pub(super) fn take(&mut self, index: &Value) -> Option<Arguments<'a>> {
        self.0.get_mut(usize::try_from(index.as_u64()?).ok()?)?.take()
    }

    /// Puts back what no call has taken, such as the input of a tool that the provider ran.
    pub(super) fn put_back(mut self, dialect: Dialect, messages: &mut [Value]) {
        if self.0.iter().all(Option::is_none) {
            return;
        }
        for message in messages {
            edit_each(message, dialect.arguments_in_message(), &mut |place| {
                if let Some(arguments) = self.take(place) {
                    // A number would be taken for an index later.
                    let value = arguments.into_value().filter(|value| !value.is_number());
                    *place = value.unwrap_or_else(|| dialect.no_arguments());
                }
            });
        }
    }
}

pub(super) fn parse(dialect: Dialect, body: &str) -> serde_json::Result<(Value, SetAside<'_>)> {
    let parse = |expects_text| {
        let (mut found, mut body) = (Vec::new(), serde_json::Deserializer::from_str(body));
        let reader = Reader { path: dialect.arguments_in_body(), expects_text, found: &mut found };
        let whole = reader.deserialize(&mut body)?;
        body.end().map(|()| (whole, SetAside(found)))
    };
    // Reading a string at once saves a pass over it, but some servers send an object in its place.
    if dialect.has_text_arguments() { parse(true).or_else(|_| parse(false)) } else { parse(false) }
}

/// Calls `edit` with each value that `path` leads to.
pub(super) fn edit_each(value: &mut Value, path: Path, edit: &mut impl FnMut(&mut Value)) {
    match (path, value) {
        ([], value) => edit(value),
        ([EACH, rest @ ..], Value::Array(items)) => {
            items.iter_mut().for_each(|item| edit_each(item, rest, edit))
        }
        ([EACH, ..], _) => {}
        ([key, rest @ ..], value) => {
            value.get_mut(key).into_iter().for_each(|member| edit_each(member, rest, edit))
        }
    }
}

struct Reader<'f, 'a> {
    /// The steps that are left.
    path: Path,
    expects_text: bool,
    found: &'f mut Vec<Option<Arguments<'a>>>,
}

impl<'a> Reader<'_, 'a> {
    fn next_step(&mut self) -> Reader<'_, 'a> {
        Reader { path: &self.path[1..], expects_text: self.expects_text, found: self.found }
    }
}

impl<'a> DeserializeSeed<'a> for Reader<'_, 'a> {
    type Value = Value;

    fn deserialize<D: Deserializer<'a>>(self, value: D) -> Result<Value, D::Error> {
        if !self.path.is_empty() {
            return value.deserialize_any(self);
        }
        self.found.push(Some(if self.expects_text {
            Arguments::Text(String::deserialize(value)?)
        } else {
            let raw = <&RawValue>::deserialize(value)?;
            let text = raw.get().starts_with('"').then(|| serde_json::from_str(raw.get()).ok());
            text.flatten().map_or(Arguments::Json(raw), Arguments::Text)
        }));
        Ok((self.found.len() - 1).into())
    }
}

macro_rules! visit_scalars {
    ($($method:ident($scalar:ty)),*) => {$(
        fn $method<E: de::Error>(self, scalar: $scalar) -> Result<Value, E> {
            Ok(scalar.into())
        }
    )*};
}

impl<'a> Visitor<'a> for Reader<'_, 'a> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any JSON value")
    }

    visit_scalars!(
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut members: A) -> Result<Value, A::Error> {
        let mut object = Map::new();
        while let Some(key) = members.next_key::<String>()? {
            let member = match key == self.path[0] && key != EACH {
                true => members.next_value_seed(self.next_step())?,
                false => members.next_value()?,
            };
            object.insert(key, member);
        }
        Ok(object.into())
    }

    fn visit_seq<A: SeqAccess<'a>>(mut self, mut items: A) -> Result<Value, A::Error> {
        let mut list = Vec::new();
        while let Some(item) = match self.path[0] {
            EACH => items.next_element_seed(self.next_step())?,
            _ => items.next_element()?,
        } {
            list.push(item);
        }
        Ok(Value::Array(list))
    }
}
