//! The `_meta` and the headers of the request that a call came in. Headers may be credentials, so
//! nothing here implements `Debug`.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// What a call borrows, so that only a skill with a context pays for a copy.
#[derive(Clone, Copy, Default)]
pub(crate) struct RequestRef<'a> {
    /// JSON text, or empty.
    pub(crate) meta: &'a str,
    pub(crate) headers: &'a [(String, String)],
}

/// What a context owns.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct RequestInfo {
    meta: String,
    headers: Vec<(String, String)>,
    #[serde(skip)]
    parsed_meta: OnceLock<Map<String, Value>>,
}

impl RequestRef<'_> {
    /// Each part that this one lacks is taken from `outer`.
    pub(crate) fn or(self, outer: Self) -> Self {
        Self {
            meta: if self.meta.is_empty() { outer.meta } else { self.meta },
            headers: if self.headers.is_empty() { outer.headers } else { self.headers },
        }
    }

    /// It allocates nothing if both parts are empty.
    pub(crate) fn to_info(self) -> RequestInfo {
        let (meta, headers) = (self.meta.to_owned(), self.headers.to_vec());
        RequestInfo { meta, headers, parsed_meta: OnceLock::new() }
    }
}

impl RequestInfo {
    pub(crate) fn borrowed(&self) -> RequestRef<'_> {
        RequestRef { meta: &self.meta, headers: &self.headers }
    }

    pub(crate) fn meta(&self) -> &Map<String, Value> {
        self.parsed_meta.get_or_init(|| serde_json::from_str(&self.meta).unwrap_or_default())
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        let (_, value) = self.headers.iter().find(|(own, _)| own.eq_ignore_ascii_case(name))?;
        Some(value)
    }
}
