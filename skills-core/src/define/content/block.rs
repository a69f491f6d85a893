use serde::{Deserialize, Serialize};
use skills_contract::uri::encode;

use crate::Blob;

/// One part of a [`Content`](super::Content) or of a [`Message`](super::Message). It is meant for
/// both the user and the model, unless it names one of them.
///
/// ```
/// use skills_core::Block;
///
/// let block = Block::text("3 files changed").for_user();
/// assert!(!block.is_for_model());
/// assert_eq!(
///     serde_json::to_string(&block).unwrap(),
///     r#"{"type":"text","text":"3 files changed","annotations":{"audience":["user"]}}"#
/// );
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Block {
    #[serde(flatten)]
    kind: BlockKind,
    #[serde(default, skip_serializing_if = "Annotations::is_empty")]
    annotations: Annotations,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Annotations {
    #[serde(default)]
    audience: Vec<Role>,
}

impl Annotations {
    fn is_empty(&self) -> bool {
        self.audience.is_empty()
    }
}

/// What a [`Block`] holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
#[non_exhaustive]
#[expect(missing_docs, reason = "the fields are the parameters of `Block`'s constructors")]
pub enum BlockKind {
    /// A text.
    Text { text: String },
    /// A picture.
    Image { data: Blob, mime_type: String },
    /// A sound.
    Audio { data: Blob, mime_type: String },
    /// A resource, with its contents.
    Resource { resource: Embedded },
    /// A resource that the client may read.
    #[serde(rename = "resource_link")]
    Link {
        uri: String,
        name: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        description: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        mime_type: Option<String>,
    },
}

/// A resource inside a [`Block`]. It has either a text or bytes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Embedded {
    /// Where it comes from.
    pub uri: String,
    /// Its media type, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mime_type: Option<String>,
    /// Its contents, if they are text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// Its contents, if they are bytes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blob: Option<Blob>,
}

/// A side of a conversation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// The person.
    User,
    /// The model.
    Assistant,
}

impl Block {
    fn of(kind: BlockKind) -> Self {
        Self { kind, annotations: Annotations::default() }
    }

    /// A text.
    pub fn text(text: impl Into<String>) -> Self {
        Self::of(BlockKind::Text { text: text.into() })
    }

    /// A picture, of a type such as `image/png`.
    pub fn image(data: impl Into<Blob>, mime_type: impl Into<String>) -> Self {
        Self::of(BlockKind::Image { data: data.into(), mime_type: mime_type.into() })
    }

    /// A sound, of a type such as `audio/wav`.
    pub fn audio(data: impl Into<Blob>, mime_type: impl Into<String>) -> Self {
        Self::of(BlockKind::Audio { data: data.into(), mime_type: mime_type.into() })
    }

    /// The text of the resource at an absolute URI.
    pub fn text_resource(uri: impl Into<String>, text: impl Into<String>) -> Self {
        Self::embedded(uri.into(), Some(text.into()), None)
    }

    /// The bytes of the resource at an absolute URI.
    pub fn blob_resource(uri: impl Into<String>, data: impl Into<Blob>) -> Self {
        Self::embedded(uri.into(), None, Some(data.into()))
    }

    fn embedded(uri: String, text: Option<String>, blob: Option<Blob>) -> Self {
        let uri = encode(&uri);
        Self::of(BlockKind::Resource { resource: Embedded { uri, mime_type: None, text, blob } })
    }

    /// A link to the resource at an absolute URI.
    pub fn link(uri: impl Into<String>, name: impl Into<String>) -> Self {
        let (uri, name) = (encode(&uri.into()), name.into());
        Self::of(BlockKind::Link { uri, name, description: None, mime_type: None })
    }

    /// Sets the media type. A block of text has none, and stays as it is.
    #[must_use]
    pub fn mime(mut self, media_type: impl Into<String>) -> Self {
        match &mut self.kind {
            BlockKind::Text { .. } => {}
            BlockKind::Image { mime_type, .. } | BlockKind::Audio { mime_type, .. } => {
                *mime_type = media_type.into();
            }
            BlockKind::Resource { resource: Embedded { mime_type, .. } }
            | BlockKind::Link { mime_type, .. } => *mime_type = Some(media_type.into()),
        }
        self
    }

    /// Says what a link leads to. Any other block stays as it is.
    #[must_use]
    pub fn description(mut self, text: impl Into<String>) -> Self {
        if let BlockKind::Link { description, .. } = &mut self.kind {
            *description = Some(text.into());
        }
        self
    }

    /// Meant only for the person. Providers and rig never get it, and MCP clients are asked to
    /// keep it from their model.
    #[must_use]
    pub fn for_user(mut self) -> Self {
        self.annotations.audience = vec![Role::User];
        self
    }

    /// Meant only for the model.
    #[must_use]
    pub fn for_model(mut self) -> Self {
        self.annotations.audience = vec![Role::Assistant];
        self
    }

    /// What it holds.
    pub fn kind(&self) -> &BlockKind {
        &self.kind
    }

    /// Whom it is meant for. An empty list means both.
    pub fn audience(&self) -> &[Role] {
        &self.annotations.audience
    }

    /// Whether a model should read it.
    pub fn is_for_model(&self) -> bool {
        self.audience().is_empty() || self.audience().contains(&Role::Assistant)
    }
}

impl From<String> for Block {
    fn from(text: String) -> Self {
        Self::text(text)
    }
}

impl From<&str> for Block {
    fn from(text: &str) -> Self {
        Self::text(text)
    }
}
