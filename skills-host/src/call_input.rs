//! Turns the arguments of `call`, or of an example case, into JSON. The schema decides whether
//! `007` is a text or a number. Validation is left to the executor.

use std::path::Path;

use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};
use skills_contract::schema::Place;
use skills_core::Blob;
use skills_schema::text_arguments;

use crate::error::{Error, Result};
use crate::{files, stderr};

pub(crate) fn assemble(arguments: &[String], schema: &Value, limit: usize) -> Result<Vec<u8>> {
    let read = |path: &str| files::read_text_within(Path::new(path), limit).map(String::into_bytes);
    match arguments {
        [only] if only == "-" => read(only),
        [only] if only.starts_with('@') => {
            read(&only[1..]).inspect(|content| suggest_blob(only, content, schema))
        }
        [only] if only.trim_start().starts_with(['{', '[']) => Ok(only.clone().into_bytes()),
        fields => {
            let values = fields.iter().filter_map(|field| field.split_once('='));
            if values.filter(|&(_, value)| value == "@-").count() > 1 {
                return Err(Error::new(
                    "standard input can be read only once: give one of the `@-` fields a file",
                ));
            }
            let mut root = Draft::Object(Vec::new());
            for (index, field) in fields.iter().enumerate() {
                // The argument itself is not quoted, since it may be a secret.
                let (key, value) = field.split_once('=').filter(|_| !field.starts_with(['{', '@'])).ok_or_else(|| {
                    Error::new(format!(
                        "input argument {} is not KEY=VALUE; for the whole input, give JSON, @FILE (with the `@`) or `-`, which stand alone",
                        index + 1
                    ))
                })?;
                root.set(key, value, &Place::root(schema), limit)
                    .map_err(|failure| failure.about(key))?;
            }
            serde_json::to_vec(&root).map_err(Error::new)
        }
    }
}

/// Warns if `@FILE` holds no JSON object, since it was most likely meant for a field of bytes.
fn suggest_blob(argument: &str, content: &[u8], schema: &Value) {
    let input = Place::root(schema);
    if !content.trim_ascii_start().starts_with(b"{")
        && let Some(field) = input.field_names().iter().find(|name| input.child(name).is_blob())
    {
        stderr::warn(format!(
            "`{argument}` alone is the whole input, in JSON: to send the file, write `{field}={argument}`"
        ));
    }
}

/// JSON under construction. Given text stays as it is, so that no number is
/// rounded and a repeated key reaches the executor, which refuses it.
enum Draft {
    Text(Box<RawValue>),
    List(Vec<Box<RawValue>>),
    Object(Vec<(String, Draft)>),
}

impl Draft {
    fn set(&mut self, key: &str, value: &str, place: &Place<'_>, limit: usize) -> Result<()> {
        let Self::Object(fields) = self else {
            return Err(Error::new("the field that holds it was already given whole"));
        };
        let is_map = place.field_names().is_empty() && place.child(key).field_names().is_empty();
        let nested = key.split_once('.').filter(|_| !is_map && !place.field_names().contains(&key));
        if let Some((outer, inner)) = nested {
            let index = fields.iter().position(|(name, _)| name == outer).unwrap_or_else(|| {
                fields.push((outer.to_owned(), Self::Object(Vec::new())));
                fields.len() - 1
            });
            return fields[index].1.set(inner, value, &place.child(outer), limit);
        }

        let place = place.child(key);
        let is_list = text_arguments::is_list(&place);
        let element = place.child("0");
        let json = to_json(value, if is_list { &element } else { &place }, is_list, limit)?;
        let is_whole = text_arguments::is_whole_list(json.get(), &place);
        match fields.iter_mut().find(|(name, _)| name == key) {
            _ if !is_list || is_whole => fields.push((key.to_owned(), Self::Text(json))),
            Some((_, Self::List(items))) => items.push(json),
            _ => fields.push((key.to_owned(), Self::List(vec![json]))),
        }
        Ok(())
    }
}

fn to_json(
    value: &str,
    place: &Place<'_>,
    may_be_list: bool,
    limit: usize,
) -> Result<Box<RawValue>> {
    let is_json = value == "null" || value.starts_with('[');
    let is_no_blob = || Path::new(value).exists() || Blob::deserialize(Value::from(value)).is_err();
    let text = match value.strip_prefix('@') {
        Some(escaped) if escaped.starts_with('@') => escaped.to_owned(),
        Some(path) => {
            let path = Path::new(path);
            if place.is_blob() {
                let bytes = files::read(files::open(path)?, path, limit)?;
                return to_raw_value(&Blob::from(bytes)).map_err(Error::new);
            }
            files::read_text_within(path, limit)?
        }
        None if place.is_blob() && !is_json && is_no_blob() => {
            return Err(Error::new(
                "this field takes bytes: to send a file, write `@` before its path",
            ));
        }
        None => value.to_owned(),
    };
    let as_json = text_arguments::as_json(&text, place, may_be_list).map(ToOwned::to_owned);
    if may_be_list && as_json.is_none() && value.starts_with('[') {
        return Err(Error::new(
            "this is not a JSON list: quote it for the shell, as in '[\"a\",\"b\"]', or repeat the field",
        ));
    }
    as_json.map_or_else(|| to_raw_value(&text).map_err(Error::new), Ok)
}

impl Serialize for Draft {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Text(json) => json.serialize(serializer),
            Self::List(items) => items.serialize(serializer),
            Self::Object(fields) => {
                serializer.collect_map(fields.iter().map(|(name, value)| (name, value)))
            }
        }
    }
}
