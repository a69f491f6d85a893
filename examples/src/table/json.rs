//! JSON records. `serde_json::Value` would keep only the last of a repeated key and round a long
//! number, so values are built here from their source text.

use std::cell::Cell;
use std::collections::HashSet;
use std::fmt;

use serde::de::{Deserializer as _, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Deserializer, Map, Number, Value};
use skills_core::{Blob, SkillError, skill};

use super::{MOST_OBJECTS, Table};
use crate::line_at;

/// Keeps a table well inside the executor's limit on nesting.
const MAX_DEPTH: usize = 64;

/// Why a file is not a table.
#[derive(Debug, Clone, PartialEq, thiserror::Error, SkillError)]
pub enum JsonError {
    /// The file is not Unicode text.
    #[error("line {0} has NUL bytes or bytes that are not UTF-8; save the file as UTF-8 text")]
    NotText(usize),
    /// The file holds no JSON value.
    #[error("the file is empty")]
    EmptyFile,
    /// The file is not JSON or JSON Lines.
    #[error("{0}")]
    InvalidJson(String),
    /// A record is not an object.
    #[error(
        "line {0}: expected an object; the file must be one array of objects, or one object on each line"
    )]
    NotARecord(usize),
    /// An object has the same key twice.
    #[error("line {0}: the key {1:?} is repeated")]
    RepeatedKey(usize, String),
    /// A number would change if it were read.
    #[error("line {0}: {1} does not fit a 64-bit number; put it in quotes")]
    InexactNumber(usize, String),
    /// The file has too many objects, or is nested too deeply.
    #[error("line {0}: a file may have at most {1} {2}")]
    TooLarge(usize, usize, &'static str),
}

/// Parses a JSON array of objects, or JSON Lines. Values keep their types and their nesting.
#[skill(
    tags = ["data"], read_only, owner = "data-team",
    accepts(mime = ["application/json", "application/x-ndjson"]),
)]
pub fn data_parse_json(
    /// The file, in UTF-8.
    file: Blob,
) -> Result<Table, JsonError> {
    let text = crate::decode(&file).map_err(JsonError::NotText)?;
    let source = Source { text: &text, objects: Cell::new(0) };
    let mut table = Table::default();
    let mut seen = HashSet::new();
    for record in source.records()? {
        if !record.get().starts_with('{') {
            return Err(JsonError::NotARecord(source.line(record)));
        }
        let members = source.members(record)?;
        let new = members.iter().filter(|(key, _)| seen.insert(key.clone()));
        table.columns.extend(new.map(|(key, _)| key.clone()));
        table.rows.push(source.object(members, 0)?);
    }
    Ok(table)
}

type Members<'a> = Vec<(String, &'a RawValue)>;

struct Source<'a> {
    /// Every raw value borrows from it.
    text: &'a str,
    /// How many have been read.
    objects: Cell<usize>,
}

impl<'a> Source<'a> {
    fn records(&self) -> Result<Vec<&'a RawValue>, JsonError> {
        let values: Result<Vec<&RawValue>, _> =
            Deserializer::from_str(self.text).into_iter().collect();
        let values = values.map_err(|error| JsonError::InvalidJson(error.to_string()))?;
        match values[..] {
            [] => Err(JsonError::EmptyFile),
            [array] if array.get().starts_with('[') => self.parse(array),
            _ => Ok(values),
        }
    }

    fn value(&self, raw: &'a RawValue, depth: usize) -> Result<Value, JsonError> {
        match raw.get().as_bytes()[0] {
            _ if depth > MAX_DEPTH => Err(JsonError::TooLarge(self.line(raw), MAX_DEPTH, "levels")),
            b'{' => self.object(self.members(raw)?, depth).map(Value::Object),
            b'[' => {
                let items: Vec<&RawValue> = self.parse(raw)?;
                items.into_iter().map(|item| self.value(item, depth + 1)).collect()
            }
            b'-' | b'0'..=b'9' => exact_number(raw.get())
                .map(Value::Number)
                .ok_or_else(|| JsonError::InexactNumber(self.line(raw), raw.get().to_owned())),
            _ => self.parse(raw),
        }
    }

    fn object(&self, members: Members<'a>, depth: usize) -> Result<Map<String, Value>, JsonError> {
        let mut object = Map::new();
        for (key, raw) in members {
            if object.contains_key(&key) {
                return Err(JsonError::RepeatedKey(self.line(raw), key));
            }
            object.insert(key, self.value(raw, depth + 1)?);
        }
        Ok(object)
    }

    fn members(&self, raw: &'a RawValue) -> Result<Members<'a>, JsonError> {
        if self.objects.replace(self.objects.get() + 1) == MOST_OBJECTS {
            return Err(JsonError::TooLarge(self.line(raw), MOST_OBJECTS, "objects"));
        }
        raw.deserialize_map(InOrder).map_err(|error| self.invalid(raw, &error))
    }

    fn parse<T: serde::Deserialize<'a>>(&self, raw: &'a RawValue) -> Result<T, JsonError> {
        T::deserialize(raw).map_err(|error| self.invalid(raw, &error))
    }

    fn invalid(&self, raw: &RawValue, error: &serde_json::Error) -> JsonError {
        JsonError::InvalidJson(format!("line {}: {error} of the value there", self.line(raw)))
    }

    fn line(&self, raw: &RawValue) -> usize {
        line_at(self.text, raw.get().as_ptr().addr() - self.text.as_ptr().addr())
    }
}

/// The number, if writing it out again gives the same digits.
fn exact_number(text: &str) -> Option<Number> {
    if let Some(integer) = text.parse().ok().and_then(Number::from_i128) {
        return Some(integer);
    }
    let digits = |text: &str| {
        let mantissa = text.split(['e', 'E']).next().unwrap_or(text);
        mantissa.replace(['-', '.'], "").trim_matches('0').to_owned()
    };
    let number = Number::from_f64(text.parse().ok()?)?;
    (digits(&number.to_string()) == digits(text)).then_some(number)
}

/// Collects an object's members as written, repeats included.
struct InOrder;

impl<'a> Visitor<'a> for InOrder {
    type Value = Members<'a>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}
