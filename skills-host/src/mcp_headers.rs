//! MCP's HTTP headers, as a server checks them and a client writes them.

use std::borrow::Cow;
use std::collections::HashMap;

use base64_simd::STANDARD;
use rmcp::transport::common::http_header::{BASE64_HEADER_PREFIX, BASE64_HEADER_SUFFIX};
use serde_json::Value;
use serde_json::value::RawValue;
use skills_contract::schema::walk;

// Lower case, since a look-up would otherwise convert the name for each request.
pub(crate) const REVISION: &str = "mcp-protocol-version";
pub(crate) const SESSION: &str = "mcp-session-id";
pub(crate) const METHOD: &str = "mcp-method";
pub(crate) const NAME: &str = "mcp-name";
/// The keyword by which a field of an input names its header.
pub(crate) const KEYWORD: &str = "x-mcp-header";

/// An argument that clients repeat in an HTTP header.
pub(crate) struct ParamHeader {
    pub(crate) name: String,
    pub(crate) path: Vec<String>,
    pub(crate) is_integer: bool,
}

/// The fields of the object at `path`, and of the objects in it, that name a header.
pub(crate) fn param_headers(object: &Value, path: &[String]) -> Vec<ParamHeader> {
    let mut found = Vec::new();
    for (key, field) in walk::named(object, "properties") {
        let path = [path, &[key.to_owned()]].concat();
        found.extend(param_headers(field, &path));
        if let Some(name) = field[KEYWORD].as_str().filter(|name| !name.is_empty()) {
            let (name, is_integer) = (format!("Mcp-Param-{name}"), field["type"] == "integer");
            found.push(ParamHeader { name, path, is_integer });
        }
    }
    found
}

/// The string, number or boolean at `path`, if there is one. The outer `None` says that something
/// other than an object stands in the way.
pub(crate) fn value_at(mut json: &str, path: &[String]) -> Option<Option<Value>> {
    for key in path {
        let members: Option<HashMap<String, &RawValue>> = serde_json::from_str(json).ok()?;
        json = members.and_then(|members| members.get(key).copied()).map_or("null", RawValue::get);
    }
    let is_scalar = !json.starts_with(['{', '[']) && json != "null";
    Some(is_scalar.then(|| serde_json::from_str(json).ok()).flatten())
}

pub(crate) fn plain_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// Wraps a text as `=?base64?…?=` if a header would not carry it unchanged.
pub(crate) fn encode(text: &str) -> String {
    let is_plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        && text.trim() == text
        && !text.starts_with(BASE64_HEADER_PREFIX);
    if is_plain {
        return text.to_owned();
    }
    format!("{BASE64_HEADER_PREFIX}{}{BASE64_HEADER_SUFFIX}", STANDARD.encode_to_string(text))
}

/// Undoes [`encode`]. `None` if what is wrapped is no text in Base64.
pub(crate) fn decode(value: &str) -> Option<Cow<'_, str>> {
    let wrapped = value.strip_prefix(BASE64_HEADER_PREFIX);
    match wrapped.and_then(|rest| rest.strip_suffix(BASE64_HEADER_SUFFIX)) {
        Some(base64) => String::from_utf8(STANDARD.decode_to_vec(base64).ok()?).ok().map(Cow::from),
        None => Some(value.into()),
    }
}

/// Whether the `Content-Type` is this one, with any parameters.
pub(crate) fn has_type(headers: &hyper::HeaderMap, media_type: &str) -> bool {
    let given = headers.get(hyper::header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let essence = given.and_then(|value| value.split(';').next());
    essence.is_some_and(|essence| essence.trim().eq_ignore_ascii_case(media_type))
}
