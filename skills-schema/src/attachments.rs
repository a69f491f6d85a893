//! Takes the files out of an output. As Base64 in its text, they would only fill a model's context.

use serde_json::Value;
use skills_contract::Limits;
use skills_contract::schema::walk::{self, is_blob};
use skills_contract::schema::{Place, tag};

use crate::json::Tree;
use crate::sniff::media_type;
use crate::view::Provider;

/// Base64 up to this length costs a model little, and may be a key or a hash that it needs.
const SHORT: usize = 1 << 10;

/// A `Blob` of an output.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attachment {
    /// Its number within the output, from 1. The note that replaces it refers to this number.
    pub number: usize,
    /// The media type that was detected from its bytes.
    pub media_type: &'static str,
    /// Its bytes.
    pub base64: String,
    /// Its content, if it is text.
    pub text: Option<String>,
}

impl Attachment {
    /// Whether it is a picture in a format that providers take. Another would make the
    /// provider refuse each later request of the conversation.
    pub fn is_picture(&self) -> bool {
        matches!(self.media_type, "image/png" | "image/jpeg" | "image/gif" | "image/webp")
    }

    /// Whether it is a picture that this provider takes, at its size.
    pub fn is_picture_for(&self, provider: Provider) -> bool {
        self.is_picture()
            && match provider {
                Provider::Anthropic => self.base64.len() <= 5 << 20,
                Provider::Gemini => self.media_type != "image/gif",
                _ => true,
            }
    }
}

/// Whether an output of this schema may hold a `Blob`.
pub fn has_blobs(output_schema: &Value) -> bool {
    walk::all(output_schema).into_iter().any(is_blob)
}

/// The output with a note in place of each blob, and the blobs that `can_attach` accepts. A blob
/// that it refuses stays if it is short, and is otherwise replaced by a note that says so.
pub fn take_attachments(
    output: &str,
    schema: &Value,
    can_attach: impl Fn(&Attachment) -> bool,
) -> (String, Vec<Attachment>) {
    // No limits apply here, because the executor has already checked the output.
    let unlimited = Limits::default().with_any_input();
    let mut tree = Tree::parse(output.as_bytes(), &unlimited).expect("an output is valid JSON");
    let mut taken = Vec::new();
    for_each_blob(&mut tree, &Place::root(schema), &mut |base64, place| {
        take(base64, place, &can_attach, &mut taken)
    });
    (serde_json::to_string(&tree).expect("it was read from JSON"), taken)
}

/// The inverse of [`take_attachments`], for an output that has come over MCP. `blocks` gives the
/// result's content: the text, and then the attachments. `None` if the output names none.
pub fn restore_attachments(
    output: &str,
    schema: &Value,
    blocks: impl FnOnce() -> Vec<Value>,
) -> Option<String> {
    let is_needed = output.contains("\"[attachment ") && has_blobs(schema);
    let parse = || Tree::parse(output.as_bytes(), &Limits::default().with_any_input());
    let (mut tree, mut blocks) = (is_needed.then(parse)??, blocks());
    // Each is taken out of its block, so that notes cannot make many copies of one file.
    let mut file = |note: &str| {
        let number: usize = note.strip_prefix("[attachment ")?.split_once(':')?.0.parse().ok()?;
        let block = blocks.get_mut(number)?.take();
        let base64 = block["data"].as_str().or(block["resource"]["blob"].as_str());
        let encode = |text| base64_simd::STANDARD.encode_to_string(text);
        base64.map(str::to_owned).or_else(|| block["resource"]["text"].as_str().map(encode))
    };
    for_each_blob(&mut tree, &Place::root(schema), &mut |note, _| {
        file(note).into_iter().for_each(|base64| *note = base64);
    });
    serde_json::to_string(&tree).ok()
}

fn take(
    base64: &mut String,
    place: &Place<'_>,
    can_attach: &impl Fn(&Attachment) -> bool,
    taken: &mut Vec<Attachment>,
) {
    let Ok(bytes) = base64_simd::STANDARD.decode_to_vec(&*base64) else { return };
    let (media_type, size) = (media_type(&bytes), bytes.len());
    let is_text = skills_contract::media::covers("text/plain", media_type);
    // A plain string of another variant, such as "done", may also be valid Base64.
    let may_be_text = || {
        let is_string = |schema: &&Value| walk::types(schema).any(|name| name == "string");
        place.schemas.iter().copied().filter(is_string).any(|schema| !is_blob(schema))
    };
    if (is_text || media_type == skills_contract::media::BYTES) && may_be_text() {
        return;
    }
    let is_short = base64.len() <= SHORT;
    let (number, text) = (taken.len() + 1, String::from_utf8(bytes).ok().filter(|_| is_text));
    let file = Attachment { number, media_type, base64: std::mem::take(base64), text };
    if can_attach(&file) {
        *base64 = format!("[attachment {number}: {media_type}, {size} bytes]");
        taken.push(file);
    } else if is_short {
        *base64 = file.base64;
    } else {
        *base64 = format!("[a file that cannot be shown: {media_type}, {size} bytes]");
    }
}

fn for_each_blob(
    value: &mut Tree,
    place: &Place<'_>,
    visit: &mut impl FnMut(&mut String, &Place<'_>),
) {
    match value {
        _ if place.schemas.is_empty() => {}
        Tree::String(base64) if place.is_blob() && !base64.is_empty() => visit(base64, place),
        Tree::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                for_each_blob(item, &place.child(&index.to_string()), visit);
            }
        }
        Tree::Object(members) => {
            let mut place = place.clone();
            place.schemas.retain(|variant| !has_other_tag(variant, members));
            for (key, member) in members {
                for_each_blob(member, &place.child(key), visit);
            }
        }
        _ => {}
    }
}

/// Whether the schema is of another variant than the object with these members.
fn has_other_tag(variant: &Value, members: &[(String, Tree)]) -> bool {
    tag::constant_fields(variant).any(|(field, own)| {
        let sent = members.iter().find(|(key, _)| key == field);
        matches!((sent, own), (Some((_, Tree::String(sent))), Value::String(own)) if sent != own)
    })
}
