//! The file `CASE.expected.json`.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Number, Value};
use skills_core::Contract;

use super::{Tolerances, excerpt};
use crate::error::{Error, Result};
use crate::{contracts, files};

const FORMAT: u32 = 1;

/// What a skill answers in an example case: an output or an error code.
#[derive(Clone, PartialEq)]
pub(crate) enum CaseAnswer {
    Output(Value),
    Code(String),
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Expected {
    case_format: Option<Number>,
    /// The input field that gets a raw file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) field: Option<String>,
    /// The other fields beside a raw file, as `call` takes them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) arguments: Vec<String>,
    #[serde(deserialize_with = "even_null", skip_serializing_if = "Option::is_none")]
    output: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    code: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tolerance: Option<f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    ignore: Vec<String>,
    pub(crate) metadata: Metadata,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Metadata {
    created: Option<String>,
    checked_by: Option<String>,
    pub(crate) scenario: Option<String>,
    contract_hash: Option<String>,
    /// A team's own notes, which are kept.
    #[serde(flatten)]
    other: Map<String, Value>,
}

fn even_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

impl Expected {
    /// A missing file gives a case that expects nothing yet.
    pub(super) fn read(path: &Path) -> Result<Self> {
        if !path.exists() {
            return Ok(Self::default());
        }
        let text = files::read_text(path)?;
        let mistake = |mistake: String| Error::file("read", path, mistake);
        // The format is checked first, since a later one may have fields that this one refuses.
        let format = serde_json::from_str::<Value>(&text).map(|file| file["case_format"].as_f64());
        if format.is_ok_and(|format| format.is_some_and(|format| format != f64::from(FORMAT))) {
            return Err(mistake(format!("this release reads case format {FORMAT} only")));
        }
        let expected: Self = serde_json::from_str(&text).map_err(|it| mistake(it.to_string()))?;
        expected.mistake().map_or(Ok(expected), |text| Err(mistake(text)))
    }

    fn mistake(&self) -> Option<String> {
        if self.output.is_some() && self.code.is_some() {
            return Some("it has both `output` and `code`: keep one".to_owned());
        }
        if self.tolerance.is_some_and(|tolerance| tolerance < 0.0) {
            return Some("`tolerance` cannot be negative".to_owned());
        }
        let path = self.ignore.iter().find(|path| !path.starts_with('/'))?;
        Some(format!("`{path}` in `ignore` is not a JSON Pointer, such as `/items/*/id`"))
    }

    pub(crate) fn answer(&self) -> Option<CaseAnswer> {
        self.output.clone().map(CaseAnswer::Output).or(self.code.clone().map(CaseAnswer::Code))
    }

    pub(crate) fn tolerances(&self) -> Tolerances<'_> {
        Tolerances { tolerance: self.tolerance.unwrap_or_default(), ignored: &self.ignore }
    }

    /// Whether the answer was recorded under another contract.
    pub(crate) fn is_stale(&self, contract: &Contract) -> bool {
        self.metadata.contract_hash.as_ref().is_some_and(|hash| *hash != contracts::hash(contract))
    }

    /// Replaces the expected answer, and with it the record of who checked it and when.
    pub(crate) fn record(&mut self, answer: CaseAnswer, checked_by: Option<&str>) {
        (self.output, self.code) = match answer {
            CaseAnswer::Output(output) => (Some(output), None),
            CaseAnswer::Code(code) => (None, Some(code)),
        };
        self.metadata.created = None;
        self.metadata.checked_by = checked_by.map(str::to_owned);
    }

    /// Writes the file, with the hash of the contract under which the case holds.
    pub(crate) fn write(mut self, path: &Path, contract: &Contract) -> Result<()> {
        self.case_format = Some(FORMAT.into());
        self.metadata.created.get_or_insert_with(|| format!("{:.0}", jiff::Timestamp::now()));
        self.metadata.contract_hash = Some(contracts::hash(contract));
        files::replace(path, &(serde_json::to_string_pretty(&self).map_err(Error::new)? + "\n"))
    }
}

impl fmt::Display for CaseAnswer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Output(output) => write!(f, "the output {}", excerpt(output)),
            Self::Code(code) => f.write_str(code),
        }
    }
}
