//! Finds the arguments of tool calls as the text that was sent. A `Value` would round long
//! numbers and hide a repeated key.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;
use serde::de::{
    self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Unexpected, Visitor,
};
use serde_json::value::RawValue;

/// The arguments' texts, by the index of each call in its list.
pub(super) type Texts<'a> = BTreeMap<usize, &'a RawValue>;

/// `path` leads to the arguments. In it, `*` stands for each call and `0` for a list's first item.
pub(super) fn at<'a>(body: &'a str, path: &'static [&'static str]) -> Result<Texts<'a>, String> {
    let mut body = serde_json::Deserializer::from_str(body);
    Search { path, place: 0 }.deserialize(&mut body).map_err(|error| error.to_string())
}

struct Search {
    /// The steps that are left.
    path: &'static [&'static str],
    place: usize,
}

impl Search {
    fn wants_list(&self) -> bool {
        matches!(self.path[0], "*" | "0")
    }
}

impl<'a> DeserializeSeed<'a> for Search {
    type Value = Texts<'a>;

    fn deserialize<D: Deserializer<'a>>(self, value: D) -> Result<Texts<'a>, D::Error> {
        match self.path {
            [] => Ok([(self.place, Deserialize::deserialize(value)?)].into()),
            _ => value.deserialize_any(self),
        }
    }
}

impl<'a> Visitor<'a> for Search {
    type Value = Texts<'a>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.wants_list() { "a list" } else { "an object" })
    }

    fn visit_unit<E>(self) -> Result<Texts<'a>, E> {
        Ok(Texts::new())
    }

    /// Of a repeated key the last counts, as it does in a `Value`.
    fn visit_map<A: MapAccess<'a>>(self, mut members: A) -> Result<Texts<'a>, A::Error> {
        if self.wants_list() {
            return Err(de::Error::invalid_type(Unexpected::Map, &self));
        }
        let mut found = Texts::new();
        while let Some(key) = members.next_key::<String>()? {
            if key == self.path[0] {
                found = members.next_value_seed(Self { path: &self.path[1..], ..self })?;
            } else {
                members.next_value::<IgnoredAny>()?;
            }
        }
        Ok(found)
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut items: A) -> Result<Texts<'a>, A::Error> {
        if !self.wants_list() {
            return Err(de::Error::invalid_type(Unexpected::Seq, &self));
        }
        let (mut found, path) = (Texts::new(), &self.path[1..]);
        for place in 0.. {
            match items.next_element_seed(Self { path, place })? {
                Some(texts) if place == 0 || self.path[0] == "*" => found.extend(texts),
                Some(_) => {}
                None => break,
            }
        }
        Ok(found)
    }
}
