//! Chooses Rust types for a schema.
//!
//! The executor enforces the schema, so a type only has to hold all that the
//! schema accepts. A keyword that narrows the values can therefore be ignored,
//! and where no plain type is wide enough, a JSON value is.

mod case;
mod chooser;
mod defaults;
mod fields;
mod integers;
pub(super) mod names;
mod objects;
mod standalone;

use proc_macro2::{Ident, TokenStream};
use skills_contract::Contract;
use skills_contract::schema::Side;

use chooser::Chooser;
use names::Scope;

#[derive(Clone)]
pub(super) enum Type {
    Json,
    Null,
    Bool,
    Float,
    /// With its format, such as `uint8`.
    Integer(&'static str),
    /// An integer that needs both a sign and all 64 bits.
    Number,
    String,
    Blob,
    Content,
    Message,
    Nullable(Box<Type>),
    Secret(Box<Type>),
    List(Box<Type>),
    Map(Box<Type>),
    Tuple(Vec<Type>),
    Named(Ident),
    /// A named type inside itself.
    Boxed(Ident),
}

pub(super) struct Definition {
    pub(super) name: Ident,
    pub(super) description: String,
    /// The part of the file that it stands for, as JSON.
    pub(super) schema: String,
    pub(super) body: Body,
}

pub(super) enum Body {
    Alias(Type),
    Struct(Fields),
    /// One of some strings.
    Choices(Vec<Variant<()>>),
    /// Objects told apart by the string in the field `tag`, or else by which fields they have.
    Objects {
        tag: Option<String>,
        variants: Vec<Variant<Fields>>,
    },
    /// Values told apart by their JSON type, in the order to try them.
    Kinds(Vec<Variant<Type>>),
}

pub(super) struct Variant<T> {
    pub(super) name: Ident,
    /// The string that stands for it, or the name of its JSON type.
    pub(super) key: String,
    pub(super) description: String,
    pub(super) content: T,
}

pub(super) struct Fields {
    pub(super) fields: Vec<Field>,
    /// The name and the value type of the map that takes the fields that are not listed.
    pub(super) others: Option<(Ident, Type)>,
    pub(super) refuses_others: bool,
}

pub(super) struct Field {
    pub(super) name: Ident,
    pub(super) key: String,
    pub(super) description: String,
    pub(super) r#type: Type,
    pub(super) presence: Presence,
}

pub(super) enum Presence {
    Required,
    Optional,
    /// With the expression that an absent field stands for.
    Defaulted(TokenStream),
}

/// `Input`, `Output` and the types of their parts.
pub(super) fn definitions(contract: &Contract) -> Vec<Definition> {
    let mut scope = Scope::reserving(["Input", "Output", "Error", "Client", "Json", "Self"]);
    Side::BOTH.into_iter().flat_map(|side| Chooser::run(contract, side, &mut scope)).collect()
}
