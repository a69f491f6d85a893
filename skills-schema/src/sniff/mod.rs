//! Tells what a file is from its first bytes.

mod signature;
mod table;
mod text;

use std::borrow::Cow;

use skills_contract::media;
use skills_contract::routing::HEAD;

/// The type of a text of no particular kind.
pub const PLAIN: &str = "text/plain";

/// The media type that `bytes` surely have: `text/plain` for a text that only resembles some
/// kind, and `application/octet-stream` if they are neither text nor have a known signature.
pub fn media_type(bytes: &[u8]) -> &'static str {
    let head = Head::of(bytes);
    if head.may_be_prose { PLAIN } else { head.media_type }
}

/// A detected media type, and whether the evidence for it is strong.
#[derive(Clone, Copy)]
struct Detection {
    name: &'static str,
    is_sure: bool,
}

impl Detection {
    fn sure(name: &'static str) -> Self {
        Self { name, is_sure: true }
    }

    fn guess(name: &'static str) -> Self {
        Self { name, is_sure: false }
    }
}

/// The start of a file, and what it shows.
#[derive(Debug)]
pub struct Head<'a> {
    /// The likeliest type.
    pub media_type: &'static str,
    /// The file is plain text, or its type is only a guess.
    pub may_be_prose: bool,
    /// The first bytes as text, without a byte order mark.
    pub text: Cow<'a, str>,
    /// The file is longer than the bytes that were read.
    is_cut: bool,
}

impl<'a> Head<'a> {
    /// Looks at the first 64 KiB of a file.
    pub fn of(bytes: &'a [u8]) -> Self {
        let (head, is_cut) = (&bytes[..bytes.len().min(HEAD)], bytes.len() > HEAD);
        let (text, ..) = encoding_rs::UTF_8.decode(head);
        let found = if text.bytes().any(is_binary) {
            Detection::sure(signature::media_type(head).unwrap_or(media::BYTES))
        } else {
            let signed = signature::is_reliable_in(&text).then(|| signature::media_type(head));
            signed.flatten().map_or_else(|| text::detect(&text, is_cut), Detection::sure)
        };
        Self { media_type: found.name, may_be_prose: !found.is_sure, text, is_cut }
    }

    /// Whether the file is any kind of text.
    pub fn is_text(&self) -> bool {
        media::covers(PLAIN, self.media_type)
    }

    /// Whether the file has nothing but white space.
    pub fn is_blank(&self) -> bool {
        !self.is_cut && self.text.trim().is_empty()
    }

    /// Whether the file is valid as this type, though it may look more like another.
    pub fn may_be(&self, allowed: &str) -> bool {
        media::covers(allowed, self.media_type) || self.is_text() && text::may_be(allowed, self)
    }
}

/// A control character that no editor or spreadsheet leaves in a text.
fn is_binary(byte: u8) -> bool {
    matches!(byte, 0x00..=0x08 | 0x0E..=0x19 | 0x1C..=0x1F)
}
