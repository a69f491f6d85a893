//! The keyword `allowed_mime_types`, which checks the type that is detected from a `Blob`'s bytes.

use jsonschema::json::Node as _;
use jsonschema::paths::Location;
use jsonschema::{Keyword, ValidationError};
use serde_json::{Map, Value};
use skills_contract::media;
use skills_contract::routing::HEAD;

use super::tape::Tape;
use crate::json::Node;
use crate::sniff::Head;
use crate::wording;
pub(super) use skills_contract::media::KEYWORD;

const FOUND: &str = ", got ";

struct AllowedTypes(Vec<&'static str>);

pub(super) fn compile<'a>(
    _: &'a Map<String, Value>,
    list: &'a Value,
    _: Location,
) -> Result<Box<dyn for<'i> Keyword<'i, Tape>>, ValidationError<'a>> {
    Ok(Box::new(AllowedTypes(media::allowed(list).map_err(ValidationError::schema)?)))
}

impl AllowedTypes {
    /// The detected type, if it is not allowed. `type` and `format` refuse a value that is no blob.
    fn disallowed_type(&self, node: Node<'_>) -> Option<&'static str> {
        // Slightly more than the head is decoded, so that `Head` sees whether the file goes on.
        const ENCODED_HEAD: usize = (HEAD / 3 + 1) * 4;
        let text = node.as_string()?;
        let start = &text.as_bytes()[..text.len().min(ENCODED_HEAD)];
        let bytes = base64_simd::STANDARD.decode_to_vec(start).ok()?;
        let head = Head::of(&bytes);
        match self.0.iter().any(|allowed| head.may_be(allowed)) {
            true => None,
            false if bytes.is_empty() => Some("an empty file"),
            false => Some(head.media_type),
        }
    }
}

impl<'i> Keyword<'i, Tape> for AllowedTypes {
    fn is_valid(&self, node: Node<'i>) -> bool {
        self.disallowed_type(node).is_none()
    }

    fn validate(&self, node: Node<'i>) -> Result<(), ValidationError<'i>> {
        let Some(found) = self.disallowed_type(node) else { return Ok(()) };
        // Counts against the budget of errors, as it does for the standard keywords.
        node.lazy_value();
        let allowed = wording::a_file_of(&self.0);
        Err(ValidationError::custom(format!("must be {allowed}{FOUND}{found}")))
    }
}

/// The keyword's message, without the detected type if the blob is a secret.
pub(super) fn reword(message: &str, is_secret: bool) -> String {
    let demand = message.split_once(FOUND).filter(|_| is_secret).map(|(demand, _)| demand);
    demand.unwrap_or(message).to_owned()
}
