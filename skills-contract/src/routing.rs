//! What a contract says about the files that may be routed to its skill.

use std::fmt::{self, Write};
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::schema::walk;
use crate::{Contract, did_you_mean, media, rules};

/// How many of a file's first bytes its type, signature and pattern are told from.
pub const HEAD: usize = 64 << 10;

/// The files that a skill takes. Each condition that is stated must hold, and
/// a list holds if one of its entries does.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Accepts {
    /// Media types, or families such as `image/*`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub mime: Vec<String>,
    /// What the file may begin with.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub magic: Vec<Magic>,
    /// A regular expression that is found in the text at the start of the file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pattern: Option<String>,
    /// Labels that the caller may have put on the file.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    /// The input field that gets the file. By default it is the only `Blob`,
    /// or else the only required string.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
}

/// A file signature. As text it is ASCII, with `\xNN` for any byte.
///
/// ```
/// let magic: skills_contract::routing::Magic = r"\x89PNG".parse()?;
/// assert_eq!(magic.bytes(), b"\x89PNG");
/// # Ok::<(), String>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Magic(Vec<u8>);

/// The input field that gets a routed file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inlet<'a> {
    /// The field's name.
    pub field: &'a str,
    /// It takes bytes in Base64, and not text.
    pub is_blob: bool,
}

impl Accepts {
    /// Checks that there is something to tell files apart by.
    pub fn check_conditions(&self) -> Result<(), String> {
        if *self != (Self { field: self.field.clone(), ..Self::default() }) {
            return Ok(());
        }
        Err("say which files the skill accepts, with `mime`, `magic`, `pattern` or `tags`".into())
    }
}

impl Magic {
    /// A signature of 1 to 256 bytes.
    pub fn new(bytes: impl Into<Vec<u8>>) -> Result<Self, String> {
        let bytes = bytes.into();
        match bytes.len() {
            1..=256 => Ok(Self(bytes)),
            _ => Err("a signature has 1 to 256 bytes, such as \"%PDF-\"".to_owned()),
        }
    }

    /// What a file must begin with.
    pub fn bytes(&self) -> &[u8] {
        &self.0
    }
}

impl FromStr for Magic {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mistake = || {
            r"write a signature in ASCII, with `\xNN` for a backslash or another byte; in YAML, put it in single quotes: '\x89PNG'"
                .to_owned()
        };
        if !text.is_ascii() {
            return Err(mistake());
        }
        let mut parts = text.split('\\');
        let mut bytes = Vec::from(parts.next().unwrap_or_default());
        for part in parts {
            let [b'x', high, low, rest @ ..] = part.as_bytes() else {
                return Err(mistake());
            };
            let digit = |digit: &u8| char::from(*digit).to_digit(16).ok_or_else(mistake);
            bytes.push((digit(high)? * 16 + digit(low)?) as u8);
            bytes.extend(rest);
        }
        Self::new(bytes)
    }
}

impl fmt::Display for Magic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|&byte| match byte {
            b' '..=b'~' if byte != b'\\' => f.write_char(byte.into()),
            _ => write!(f, "\\x{byte:02X}"),
        })
    }
}

impl TryFrom<String> for Magic {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Magic> for String {
    fn from(magic: Magic) -> Self {
        magic.to_string()
    }
}

/// Checks the pattern of an [`Accepts`].
pub fn check_pattern(pattern: &str) -> Result<(), String> {
    let reason = match regex_syntax::parse(pattern) {
        Ok(_) if pattern.is_empty() => "it is empty".to_owned(),
        Ok(_) => return Ok(()),
        Err(regex_syntax::Error::Parse(error)) => error.kind().to_string(),
        Err(regex_syntax::Error::Translate(error)) => error.kind().to_string(),
        Err(error) => error.to_string(),
    };
    Err(format!(
        "invalid pattern: {reason}; write a regular expression on text, without look-around or back-references"
    ))
}

/// Checks that a priority has something to rank.
pub fn check_priority(contract: &Contract) -> Result<(), String> {
    if contract.priority == 0 || contract.accepts.is_some() {
        return Ok(());
    }
    Err("`priority` ranks the skills that accept a file: add `accepts`, or remove it".to_owned())
}

impl Contract {
    /// Where a routed file goes, or why the input has no place for one.
    #[doc(hidden)]
    pub fn inlet(&self) -> Result<Inlet<'_>, String> {
        let root = &self.input_schema;
        let objects = parts(root, root);
        let fields = objects.iter().filter_map(|object| object["properties"].as_object()).flatten();
        let strings: Vec<_> = fields
            .filter_map(|(field, schema)| {
                let parts = parts(root, schema);
                let is_blob = parts.iter().any(|part| part["format"] == "byte");
                let is_string =
                    parts.iter().any(|part| walk::types(part).any(|name| name == "string"));
                is_string.then_some(Inlet { field, is_blob })
            })
            .collect();

        if let Some(named) = self.accepts.as_ref().and_then(|accepts| accepts.field.as_deref()) {
            return strings.iter().copied().find(|inlet| inlet.field == named).ok_or_else(|| {
                let advice = did_you_mean(named, strings.iter().map(|inlet| inlet.field));
                format!(
                    "`accepts` names `{named}`, which is no `Blob` or string in the input{advice}"
                )
            });
        }
        let has_blob = strings.iter().any(|inlet| inlet.is_blob);
        let is_required = |field| objects.iter().any(|object| lists(&object["required"], field));
        let mut likely = (strings.iter())
            .filter(|inlet| if has_blob { inlet.is_blob } else { is_required(inlet.field) });
        match (likely.next(), likely.next()) {
            (Some(&only), None) => Ok(only),
            _ if strings.is_empty() => {
                Err("`accepts` needs an input field for the file: add a `Blob` or a string".into())
            }
            _ => Err("it is not clear which input field gets the file: name it with `field` in `accepts`".into()),
        }
    }

    pub(crate) fn check_routing(&self, check: &mut impl FnMut(&str, Result<(), String>)) {
        check("/priority", check_priority(self));
        let Some(accepts) = &self.accepts else { return };
        check("/accepts", accepts.check_conditions());
        for (index, name) in accepts.mime.iter().enumerate() {
            check(&format!("/accepts/mime/{index}"), media::check(name));
        }
        for (index, tag) in accepts.tags.iter().enumerate() {
            check(&format!("/accepts/tags/{index}"), rules::tag(tag));
        }
        check("/accepts/pattern", accepts.pattern.as_deref().map_or(Ok(()), check_pattern));
        let pointer = if accepts.field.is_some() { "/accepts/field" } else { "/accepts" };
        check(pointer, self.inlet().and_then(|inlet| self.check_other_fields(inlet)));
    }

    fn check_other_fields(&self, Inlet { field, .. }: Inlet<'_>) -> Result<(), String> {
        let objects = parts(&self.input_schema, &self.input_schema);
        let required = objects.iter().filter_map(|object| object["required"].as_array()).flatten();
        match required.filter_map(Value::as_str).find(|name| *name != field) {
            Some(other) => Err(format!(
                "a routed call has only the file, in `{field}`, so `{other}` cannot be required: \
                 give it a default, or remove `accepts`"
            )),
            None => Ok(()),
        }
    }
}

/// `schema`, and the schemas that it refers to or is composed of.
fn parts<'a>(root: &'a Value, schema: &'a Value) -> Vec<&'a Value> {
    let (mut found, mut next) = (vec![schema], 0);
    while let Some(&part) = found.get(next) {
        let target = walk::target(root, part);
        let members = ["allOf", "anyOf"].into_iter().filter_map(|list| part[list].as_array());
        for other in members.flatten().chain(target) {
            if !found.iter().any(|&seen| std::ptr::eq(seen, other)) {
                found.push(other);
            }
        }
        next += 1;
    }
    found
}

/// Whether `names` is this name, or a list with it.
fn lists(names: &Value, name: &str) -> bool {
    names == name || names.as_array().is_some_and(|names| names.iter().any(|each| each == name))
}
