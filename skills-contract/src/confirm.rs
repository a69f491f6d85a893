//! The text of `confirm`, in which `{field}` stands for a value of the input.

use crate::schema::{Place, walk};
use crate::{Contract, did_you_mean, rules};

/// A piece of the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part<'a> {
    /// Words that are shown as they are.
    Text(&'a str),
    /// The name of a field of the input.
    Field(&'a str),
}

/// Splits the text. `{{` and `}}` stand for braces.
///
/// ```
/// use skills_contract::confirm::{Part, parse};
///
/// assert_eq!(parse("Delete {name}?")?, [Part::Text("Delete "), Part::Field("name"), Part::Text("?")]);
/// # Ok::<(), String>(())
/// ```
///
/// # Errors
///
/// If the text is blank, or a brace has no partner.
pub fn parse(mut text: &str) -> Result<Vec<Part<'_>>, String> {
    rules::not_blank(
        text,
        "write the question that a person is to answer, such as \"Delete {name}?\"",
    )?;
    let mut parts = Vec::new();
    while !text.is_empty() {
        let (part, length) = match text.find(['{', '}']).unwrap_or(text.len()) {
            0 if text.starts_with("{{") || text.starts_with("}}") => (Part::Text(&text[..1]), 2),
            0 => {
                let name = text.strip_prefix('{').and_then(|rest| rest.split_once('}'));
                let (name, _) = name.filter(|(it, _)| !it.is_empty() && !it.contains('{')).ok_or(
                    "braces in `confirm` hold a field's name, as in `{name}`: for a brace itself, write two",
                )?;
                (Part::Field(name), name.len() + 2)
            }
            end => (Part::Text(&text[..end]), end),
        };
        parts.push(part);
        text = &text[length..];
    }
    Ok(parts)
}

/// The fields that a valid text shows.
pub fn fields(text: &str) -> impl Iterator<Item = &str> {
    parse(text).into_iter().flatten().filter_map(|part| match part {
        Part::Field(name) => Some(name),
        Part::Text(_) => None,
    })
}

/// Checks that a field which the text shows is one of `known`.
///
/// # Errors
///
/// A sentence with the nearest name.
pub fn check_field(name: &str, known: &[&str]) -> Result<(), String> {
    match known.contains(&name) {
        true => Ok(()),
        false => Err(unknown_field(name) + &did_you_mean(name, known.iter().copied())),
    }
}

#[doc(hidden)]
pub fn unknown_field(name: &str) -> String {
    format!("`confirm` shows `{name}`, which is no field of the input")
}

#[doc(hidden)]
pub fn secret_field(name: &str) -> String {
    format!("`confirm` shows `{name}`, which holds a secret: leave it out")
}

impl Contract {
    pub(crate) fn check_confirm(&self) -> Result<(), String> {
        let Some(text) = &self.confirm else { return Ok(()) };
        parse(text)?;
        let known = Place::root(&self.input_schema).field_names();
        fields(text).try_for_each(|name| {
            check_field(name, &known)?;
            rules::ensure(!self.holds_secret(name), &secret_field(name))
        })
    }

    /// Whether this field of the input is a secret, or has one inside.
    pub(crate) fn holds_secret(&self, field: &str) -> bool {
        let root = &self.input_schema;
        let schemas = Place::root(root).child(field).schemas.into_iter();
        schemas.flat_map(|schema| walk::reachable(root, schema)).any(walk::is_secret)
    }
}
