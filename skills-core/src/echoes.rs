//! Hides the secrets of an input wherever a skill repeats them.

use std::mem;

use regex::Regex;
use serde_json::Value;

use crate::json;
use crate::schema::Place;

const HIDDEN: &str = "[secret]";

/// Hides the secrets in `input`, and gives what finds their text, if there were any.
pub(crate) fn take_secrets(
    input: &mut Value,
    schema: &Value,
) -> Result<Option<Regex>, regex::Error> {
    let (sent, mut secrets) = (input.clone(), Vec::new());
    Place::root(schema).hide_secrets(input);
    find_hidden(&sent, input, &mut secrets);
    // Longest first, so that a secret which holds another goes whole.
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    let any: Vec<_> = secrets.iter().map(|secret| regex::escape(secret)).collect();
    (!any.is_empty()).then(|| Regex::new(&any.join("|"))).transpose()
}

/// Hides them in a text about the call. If they are too long to search for, the text goes whole.
pub(crate) fn hide_in(text: &mut String, input: &[u8], schema: &Value) {
    let mut input = json::from_checked(&String::from_utf8_lossy(input)).unwrap_or_default();
    match take_secrets(&mut input, schema) {
        Ok(Some(secrets)) => *text = secrets.replace_all(text, HIDDEN).into(),
        Ok(None) => {}
        Err(_) => *text = HIDDEN.to_owned(),
    }
}

/// Collects the strings and numbers of `sent` that `shown` no longer has.
fn find_hidden(sent: &Value, shown: &Value, secrets: &mut Vec<String>) {
    match sent {
        Value::Array(items) => (0_usize..)
            .zip(items)
            .for_each(|(index, item)| find_hidden(item, &shown[index], secrets)),
        Value::Object(members) => {
            members.iter().for_each(|(key, member)| find_hidden(member, &shown[key], secrets));
        }
        _ if sent == shown => {}
        Value::String(text) if !text.is_empty() => secrets.push(text.clone()),
        Value::Number(number) => secrets.push(number.to_string()),
        _ => {}
    }
}

pub(crate) fn hide_echoes(value: &mut Value, secrets: &Regex) {
    match value {
        Value::String(text) if text != HIDDEN => *text = secrets.replace_all(text, HIDDEN).into(),
        Value::Number(number) if secrets.is_match(&number.to_string()) => *value = HIDDEN.into(),
        Value::Array(items) => items.iter_mut().for_each(|item| hide_echoes(item, secrets)),
        Value::Object(members) => {
            for (key, mut member) in mem::take(members) {
                hide_echoes(&mut member, secrets);
                members.insert(secrets.replace_all(&key, HIDDEN).into(), member);
            }
        }
        _ => {}
    }
}
