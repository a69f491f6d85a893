//! Constraints in plain words, for errors and for reading a contract.

use serde_json::Value;

use super::formats;

/// A constraint as a phrase that can follow "must be", and how to say it in an error.
pub(crate) fn constraint(keyword: &str, limit: &Value) -> Option<(&'static str, String)> {
    // `0.0` reads as `0`.
    let whole =
        limit.as_f64().filter(|float| limit.is_f64() && float.fract() == 0.0 && float.abs() < 1e15);
    let limit = &whole.map_or_else(|| limit.clone(), |float| Value::from(float as i64));
    let counted = |noun| {
        if limit == 1 { format!("1 {noun}") } else { format!("{limit} {noun}s") }
    };
    Some(match keyword {
        "minimum" => ("must be", format!("at least {limit}")),
        "maximum" => ("must be", format!("at most {limit}")),
        "exclusiveMinimum" => ("must be", format!("more than {limit}")),
        "exclusiveMaximum" => ("must be", format!("less than {limit}")),
        "multipleOf" => ("must be", format!("a multiple of {limit}")),
        "minLength" => ("must have", format!("at least {}", counted("character"))),
        "maxLength" => ("must have", format!("at most {}", counted("character"))),
        "minItems" => ("must have", format!("at least {}", counted("item"))),
        "maxItems" => ("must have", format!("at most {}", counted("item"))),
        "minProperties" => ("must have", format!("at least {}", counted("field"))),
        "maxProperties" => ("must have", format!("at most {}", counted("field"))),
        "uniqueItems" if limit == true => ("must have", "no repeated items".to_owned()),
        "pattern" => ("must match", format!("the pattern {}", limit.as_str()?)),
        "format" => ("must be", formats::describe(limit.as_str()?)),
        _ => return None,
    })
}

/// `a string`, `an integer` or `null`.
pub(crate) fn a_type(name: &str) -> String {
    match name {
        "null" => name.to_owned(),
        "array" | "integer" | "object" => format!("an {name}"),
        _ => format!("a {name}"),
    }
}

/// `a, b or c`, cut off where the list is long.
pub(crate) fn either(items: &[String]) -> String {
    const SHOWN: usize = 20;
    match items {
        [] => "nothing".to_owned(),
        [only] => only.clone(),
        _ if items.len() > SHOWN => {
            format!("{} or {} more", items[..SHOWN].join(", "), items.len() - SHOWN)
        }
        [others @ .., last] => format!("{} or {last}", others.join(", ")),
    }
}

/// The start of a text that may be of any length.
pub(crate) fn shorten(text: &str, most_chars: usize) -> String {
    match text.char_indices().nth(most_chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
