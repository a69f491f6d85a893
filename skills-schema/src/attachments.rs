//! Takes the files out of an output. As Base64 in its text, they would only fill a model's context.

use serde_json::Value;
use skills_contract::schema::walk::{self, is_blob};
use skills_contract::schema::{Place, tag};
use skills_contract::{Limits, media};

use crate::json::Tree;
use crate::sniff::{PLAIN, media_type};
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
    /// How many bytes it has.
    pub size: usize,
    /// Its bytes.
    pub base64: String,
    /// Its content, if it is text.
    pub text: Option<String>,
}

impl Attachment {
    /// What is no Base64 counts as a file without bytes.
    pub(crate) fn new(number: usize, base64: String) -> Self {
        let bytes = base64_simd::STANDARD.decode_to_vec(&base64).unwrap_or_default();
        // The bytes decide, since a provider refuses a picture that is not of its stated type.
        let (media_type, size) = (media_type(&bytes), bytes.len());
        let text = String::from_utf8(bytes).ok().filter(|_| media::covers(PLAIN, media_type));
        Self { number, media_type, size, base64, text }
    }

    /// Adds it to `files`, and gives the note that stands for it in the text.
    pub(crate) fn attach(self, files: &mut Vec<Self>) -> String {
        let note =
            format!("[attachment {}: {}, {} bytes]", self.number, self.media_type, self.size);
        files.push(self);
        note
    }

    /// The note for a file that is not attached.
    pub(crate) fn omission(&self) -> String {
        format!("[a file that cannot be shown: {}, {} bytes]", self.media_type, self.size)
    }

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
    let file = Attachment::new(taken.len() + 1, std::mem::take(base64));
    // A plain string of another variant, such as "done", may also be valid Base64.
    let is_string = |it: &&Value| walk::types(it).any(|name| name == "string") && !is_blob(it);
    let may_be_string = (media::covers(PLAIN, file.media_type) || file.media_type == media::BYTES)
        && place.schemas.iter().any(is_string);
    *base64 = match file {
        file if file.size == 0 || may_be_string => file.base64,
        file if can_attach(&file) => file.attach(taken),
        file if file.base64.len() <= SHORT => file.base64,
        file => file.omission(),
    };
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
