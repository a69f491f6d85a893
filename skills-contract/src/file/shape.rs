//! Converts a JSON value to a [`Contract`], and rewords the errors of its `Deserialize`.

use serde_json::{Map, Value};
use serde_path_to_error::Segment;

use crate::schema::pointer;
use crate::{Contract, did_you_mean_or_list, rules};

/// The contract, or the first mistake under each key.
pub(super) fn contract(document: Value) -> Result<Contract, Vec<(String, String)>> {
    let Value::Object(given) = &document else {
        let message = "a contract file holds one contract, with the keys `name`, \
                       `description`, `input_schema` and `output_schema`";
        return Err(vec![(String::new(), message.to_owned())]);
    };
    let whole = match deserialize(&document) {
        Ok(contract) => return Ok(contract),
        Err(mistake) => mistake,
    };
    // serde stops at the first mistake, so each key is tried alone in an otherwise valid contract.
    let valid = valid_contract();
    let mistakes: Vec<_> = (given.iter())
        .filter_map(|(key, value)| {
            let mut trial = valid.clone();
            trial.insert(key.clone(), value.clone());
            deserialize(&trial.into()).err()
        })
        .collect();
    // A missing key is reported only if nothing else is wrong, since it may just be misspelt.
    Err(if mistakes.is_empty() { vec![whole] } else { mistakes })
}

fn valid_contract() -> Map<String, Value> {
    match serde_json::to_value(Contract::new("", "")) {
        Ok(Value::Object(contract)) => contract,
        _ => unreachable!("a contract serialises as an object"),
    }
}

fn deserialize(document: &Value) -> Result<Contract, (String, String)> {
    serde_path_to_error::deserialize(document).map_err(|error| {
        let (mut pointer, mut key) = (String::new(), "");
        for segment in error.path() {
            match segment {
                Segment::Seq { index } => pointer = pointer::child(&pointer, &index.to_string()),
                Segment::Map { key: name } => {
                    (pointer, key) = (pointer::child(&pointer, name), name)
                }
                Segment::Enum { .. } | Segment::Unknown => {}
            }
        }
        let message = match document.pointer(&pointer) {
            Some(version) if pointer == "/version" => explain_version(version),
            _ => None,
        };
        let message = message.unwrap_or_else(|| reword(key, &error.inner().to_string()));
        (pointer, message)
    })
}

fn explain_version(version: &Value) -> Option<String> {
    match version {
        Value::String(text) => rules::version(text).err(),
        // The message does not repeat the number, because parsing has turned `1.10` into `1.1`.
        _ => Some(
            "a version is three numbers: write major, minor and patch, such as `1.2.0`".to_owned(),
        ),
    }
}

/// serde's message, in the words of a file and not of Rust.
fn reword(key: &str, message: &str) -> String {
    if let Some(expected) = message.strip_prefix(&format!("unknown field `{key}`")) {
        let known: Vec<_> = expected.split('`').skip(1).step_by(2).collect();
        return format!("unknown key `{key}`{}", did_you_mean_or_list(key, &known));
    }
    if let Some(missing) = message.strip_prefix("missing field ") {
        return format!("the key {missing} is missing: add it");
    }
    let mismatch = (message.strip_prefix("invalid type: "))
        .or_else(|| message.strip_prefix("invalid value: "))
        .and_then(|rest| rest.rsplit_once(", expected "));
    let Some((found, expected)) = mismatch else {
        return format!("`{key}` is not valid: {message}");
    };
    let expected = match expected {
        "u8" | "u16" | "u32" | "u64" | "usize" => {
            "a whole number, without a sign, a unit or quotes"
        }
        "i32" => "a whole number, without quotes",
        "f64" => "a number, without a unit or quotes",
        "a boolean" => "`true` or `false`",
        "a sequence" => "a list, such as `[a, b]`",
        "a string" => "text, in quotes if it looks like something else",
        "a map" => "keys with values",
        _ if expected.starts_with("struct ") => "keys with values",
        _ => expected,
    };
    format!("`{key}` cannot take {found}: write {expected}")
}
