//! The table of schema keywords. Code that needs a set of keywords derives it from here.

use self::{Bound::*, Class::*, Holds::*, Role::*};
use super::JsonType::{self, Array, Number, Object, String};
use crate::media;

/// The keywords that list alternatives.
pub const UNIONS: [&str; 2] = ["anyOf", "oneOf"];
/// The keywords that say what an object may have beside its listed fields.
pub const OTHER_FIELDS: [&str; 2] = ["additionalProperties", "unevaluatedProperties"];

/// What is known about one keyword.
#[derive(Clone, Copy, Debug)]
pub struct Keyword {
    pub name: &'static str,
    pub class: Class,
    /// What its subschemas are for and how it holds them, if it has any.
    pub subschemas: Option<(Role, Holds)>,
    /// The only type of value that it constrains. `Number` includes integers here.
    pub about: Option<JsonType>,
    /// Which end of a range it sets, and what the range measures. Partners share the measure.
    pub bound: Option<(Bound, &'static str)>,
    /// Software that assumes a draft before 2019-09 misreads a schema that has this keyword.
    pub is_since_2019: bool,
}

/// What the validator does with a keyword.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// It is enforced.
    Constraint,
    /// It is enforced, by applying other schemas to the same value.
    Combinator,
    /// It may be enforced, but [`walk`](super::walk) does not find the schemas that it leads to.
    Opaque,
    /// It documents a value or organises the schema, and refuses nothing.
    Annotation,
}

/// What a subschema does for the schema that holds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Describes a member or an element.
    Child,
    /// Is one of several schemas that the same value may meet.
    Alternative,
    /// Always applies to the same value.
    Part,
    /// Applies to the same value if a condition holds.
    Conditional,
    /// Is only tested against a value, which need not meet it.
    Test,
    /// Applies only where a `$ref` points to it.
    Definition,
}

/// How a keyword holds its subschemas.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holds {
    One,
    List,
    Named,
}

/// An end of a range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    Lower,
    Upper,
}

/// Every keyword with a meaning. Any other key of a schema is its author's own annotation.
pub const ALL: &[Keyword] = &[
    constraint("type"),
    constraint("enum"),
    constraint("const"),
    keyword("$ref", Combinator),
    keyword("allOf", Combinator).holds(Part, List),
    keyword("anyOf", Combinator).holds(Alternative, List),
    keyword("oneOf", Combinator).holds(Alternative, List),
    constraint("not").holds(Test, One),
    constraint("if").holds(Test, One),
    constraint("then").holds(Conditional, One),
    constraint("else").holds(Conditional, One),
    only_for(Number, "minimum").bounds(Lower, "value"),
    only_for(Number, "maximum").bounds(Upper, "value"),
    only_for(Number, "exclusiveMinimum").bounds(Lower, "value"),
    only_for(Number, "exclusiveMaximum").bounds(Upper, "value"),
    only_for(Number, "multipleOf"),
    only_for(String, "minLength").bounds(Lower, "character"),
    only_for(String, "maxLength").bounds(Upper, "character"),
    only_for(String, "pattern"),
    only_for(String, "format"),
    only_for(String, media::KEYWORD),
    only_for(Array, "items").holds(Child, One),
    only_for(Array, "prefixItems").holds(Child, List).since_2019(),
    only_for(Array, "unevaluatedItems").holds(Child, One).since_2019(),
    only_for(Array, "minItems").bounds(Lower, "item"),
    only_for(Array, "maxItems").bounds(Upper, "item"),
    only_for(Array, "uniqueItems"),
    only_for(Array, "contains").holds(Test, One),
    only_for(Array, "minContains").bounds(Lower, "match").since_2019(),
    only_for(Array, "maxContains").bounds(Upper, "match").since_2019(),
    only_for(Object, "properties").holds(Child, Named),
    only_for(Object, "required"),
    only_for(Object, "patternProperties").holds(Child, Named),
    only_for(Object, "additionalProperties").holds(Child, One),
    only_for(Object, "unevaluatedProperties").holds(Child, One).since_2019(),
    only_for(Object, "propertyNames").holds(Test, One),
    only_for(Object, "minProperties").bounds(Lower, "field"),
    only_for(Object, "maxProperties").bounds(Upper, "field"),
    only_for(Object, "dependentRequired").since_2019(),
    only_for(Object, "dependentSchemas").holds(Conditional, Named).since_2019(),
    keyword("$dynamicRef", Opaque),
    keyword("$recursiveRef", Opaque),
    keyword("additionalItems", Opaque),
    keyword("dependencies", Opaque),
    keyword("$defs", Annotation).holds(Definition, Named).since_2019(),
    keyword("definitions", Annotation).holds(Definition, Named),
    keyword("$anchor", Annotation).since_2019(),
    keyword("$id", Annotation),
    keyword("$schema", Annotation),
    keyword("$comment", Annotation),
    keyword("title", Annotation),
    keyword("description", Annotation),
    keyword("default", Annotation),
    keyword("examples", Annotation),
    keyword("deprecated", Annotation),
    keyword("readOnly", Annotation),
    keyword("writeOnly", Annotation),
];

const fn keyword(name: &'static str, class: Class) -> Keyword {
    Keyword { name, class, subschemas: None, about: None, bound: None, is_since_2019: false }
}

const fn constraint(name: &'static str) -> Keyword {
    keyword(name, Constraint)
}

const fn only_for(json_type: JsonType, name: &'static str) -> Keyword {
    Keyword { about: Some(json_type), ..constraint(name) }
}

impl Keyword {
    const fn holds(self, role: Role, holds: Holds) -> Self {
        Self { subschemas: Some((role, holds)), ..self }
    }

    const fn bounds(self, end: Bound, measure: &'static str) -> Self {
        Self { bound: Some((end, measure)), ..self }
    }

    const fn since_2019(self) -> Self {
        Self { is_since_2019: true, ..self }
    }
}

/// The entry for any key of a schema. An unknown key is an annotation with an empty name.
pub fn get(name: &str) -> &'static Keyword {
    ALL.iter().find(|keyword| keyword.name == name).unwrap_or(&const { keyword("", Annotation) })
}

/// The names of the keywords that constrain this type only.
pub fn about(json_type: JsonType) -> impl Iterator<Item = &'static str> {
    ALL.iter().filter(move |keyword| keyword.about == Some(json_type)).map(|keyword| keyword.name)
}

/// Which end of a range the keyword sets, if it sets one.
pub fn bound(name: &str) -> Option<Bound> {
    Some(get(name).bound?.0)
}

/// Whether the keyword holds subschemas that apply without a `$ref`.
pub fn holds_schemas(name: &str) -> bool {
    get(name).subschemas.is_some_and(|(role, _)| role != Definition)
}
