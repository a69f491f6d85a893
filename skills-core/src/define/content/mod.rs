//! Outputs for a reader and not for a program. Their JSON is MCP's own.

mod block;

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use skills_contract::schema::content;

pub use self::block::{Block, BlockKind, Embedded, Role};
use super::marks::mark_fitting;

/// An output of text, media and links, for a model or a person to read. In MCP it is the tool's
/// result as it stands, and the tool has no output schema.
///
/// ```standalone_crate
/// use skills_core::prelude::*;
///
/// /// Draws the week's sales.
/// #[skill(read_only)]
/// fn sales_chart() -> Content {
///     # let png = Vec::new();
///     Content::text("Sales rose by 4%.")
///         .with(Block::image(png, "image/png").for_user())
///         .with(Block::link("sales://week/12", "The figures"))
///         .with_meta("example.com/rows", 7)
/// }
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Content {
    /// The blocks, in the order in which they are read.
    #[serde(rename = "content")]
    pub blocks: Vec<Block>,
    /// Data for the client's program, which no model sees.
    #[serde(rename = "_meta", default, skip_serializing_if = "Map::is_empty")]
    pub meta: Map<String, Value>,
}

impl Content {
    /// No blocks yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// One block of text.
    pub fn text(text: impl Into<String>) -> Self {
        Block::text(text).into()
    }

    /// Adds a block, or a text.
    #[must_use]
    pub fn with(mut self, block: impl Into<Block>) -> Self {
        self.blocks.push(block.into());
        self
    }

    /// Sets a key of `_meta`.
    #[must_use]
    pub fn with_meta(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.meta.insert(key.into(), value.into());
        self
    }
}

impl From<Block> for Content {
    fn from(block: Block) -> Self {
        Self::new().with(block)
    }
}

impl<B: Into<Block>> FromIterator<B> for Content {
    fn from_iter<I: IntoIterator<Item = B>>(blocks: I) -> Self {
        blocks.into_iter().fold(Self::new(), Self::with)
    }
}

/// One message of a prompt.
///
/// ```
/// use skills_core::prelude::*;
///
/// let messages = vec![
///     Message::user(Block::text_resource("notes://plan", "# Plan").mime("text/markdown")),
///     Message::user("Review this note."),
/// ];
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Message {
    /// Who says it.
    pub role: Role,
    /// What is said.
    pub content: Block,
}

impl Message {
    /// A block, or a text, from the user.
    pub fn user(content: impl Into<Block>) -> Self {
        Self { role: Role::User, content: content.into() }
    }

    /// A block, or a text, from the model.
    pub fn assistant(content: impl Into<Block>) -> Self {
        Self { role: Role::Assistant, content: content.into() }
    }
}

/// Gives a type the schema that contracts know it by.
macro_rules! fixed_schema {
    ($name:ident, $schema:path) => {
        impl JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                let mut schema = $schema();
                mark_fitting(&mut schema);
                schema.try_into().expect("the schema is an object")
            }
        }
    };
}

fixed_schema!(Content, content::content);
fixed_schema!(Message, content::message);
