//! What a contract says about the files that may be routed to its skill.

use std::fmt::{self, Write};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::rules::ensure;

/// How many leading bytes of a file are searched for its type, signatures and patterns.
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
pub struct FileField<'a> {
    /// The field's name.
    pub field: &'a str,
    /// The field takes bytes in Base64, and not text.
    pub is_blob: bool,
}

impl Accepts {
    /// Checks that there is something to tell files apart by.
    pub fn check_conditions(&self) -> Result<(), String> {
        let advice = "say which files the skill accepts, with `mime`, `magic`, `pattern` or `tags`";
        ensure(*self != Self { field: self.field.clone(), ..Self::default() }, advice)
    }
}

impl Magic {
    /// A signature of 1 to 256 bytes.
    pub fn new(bytes: impl Into<Vec<u8>>) -> Result<Self, String> {
        let bytes = bytes.into();
        let advice = "a signature has 1 to 256 bytes, such as \"%PDF-\"";
        ensure((1..=256).contains(&bytes.len()), advice).map(|()| Self(bytes))
    }

    /// What a file must begin with.
    pub fn bytes(&self) -> &[u8] {
        &self.0
    }
}

impl FromStr for Magic {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let advice = r"write a signature in ASCII, with `\xNN` for a backslash or another byte; in YAML, put it in single quotes: '\x89PNG'";
        ensure(text.is_ascii(), advice)?;
        let mut parts = text.split('\\');
        let mut bytes = Vec::from(parts.next().unwrap_or_default());
        for part in parts {
            let [b'x', high, low, rest @ ..] = part.as_bytes() else { return Err(advice.into()) };
            let digit = |digit: &u8| char::from(*digit).to_digit(16).ok_or(advice);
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

crate::quantity::as_string!(Magic);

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
