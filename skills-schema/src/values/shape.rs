//! One way to satisfy some schemas, with their references followed and their alternatives chosen.

use jsonschema_regex::{StringSearch, string_matching};
use serde_json::Value;
use skills_contract::schema::walk::target;

use super::patterns;

/// Alternatives multiply. Past this many, the rest are not tried.
const MOST_SHAPES: usize = 512;
/// Choices that lead nowhere multiply as well.
const MOST_CHOICES: usize = 64 * MOST_SHAPES;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    String,
    Integer,
    Number,
    Boolean,
    Array,
    Object,
    Null,
}

/// Each kind's name in `type`, and the keywords that suggest it where there is no `type`.
const KINDS: [(Kind, &str, &[&str]); 7] = [
    (Kind::String, "string", &["minLength", "maxLength", "pattern", "format"]),
    (Kind::Integer, "integer", &["multipleOf"]),
    (Kind::Number, "number", &["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"]),
    (Kind::Boolean, "boolean", &[]),
    (Kind::Array, "array", &["items", "prefixItems", "minItems", "contains"]),
    (Kind::Object, "object", &["properties", "required", "additionalProperties"]),
    (Kind::Null, "null", &[]),
];

/// A kind of value, and the schemas whose own keywords all hold for it.
#[derive(Clone)]
pub(super) struct Shape<'a> {
    root: &'a Value,
    pub(super) kind: Kind,
    parts: Vec<&'a Value>,
}

impl Kind {
    pub(super) fn name(self) -> &'static str {
        KINDS[self as usize].1
    }

    fn holds(self, value: &Value) -> bool {
        match self {
            Self::String => value.is_string(),
            Self::Integer => value.as_f64().is_some_and(|number| number.fract() == 0.0),
            Self::Number => value.is_number(),
            Self::Boolean => value.is_boolean(),
            Self::Array => value.is_array(),
            Self::Object => value.is_object(),
            Self::Null => value.is_null(),
        }
    }

    fn is_allowed_by(self, schema: &Value) -> bool {
        let is_named =
            |name: &Value| name == self.name() || self == Self::Integer && name == "number";
        match &schema["type"] {
            Value::Null => true,
            Value::Array(names) => names.iter().any(is_named),
            name => is_named(name),
        }
    }
}

impl<'a> Shape<'a> {
    /// The ways to satisfy all of `schemas`, likely ones first.
    pub(super) fn all(root: &'a Value, schemas: &[&'a Value]) -> Vec<Self> {
        let mut ways = Vec::new();
        choose(root, schemas.to_vec(), Vec::new(), &mut ways, &mut 0);
        ways.into_iter().flat_map(|parts| Self::kinds(root, parts)).collect()
    }

    fn kinds(root: &'a Value, parts: Vec<&'a Value>) -> Vec<Self> {
        let mut kinds = KINDS.to_vec();
        kinds.retain(|(kind, ..)| parts.iter().all(|part| kind.is_allowed_by(part)));
        // Numbers have the integers among them.
        if kinds.iter().any(|(kind, ..)| *kind == Kind::Number) {
            kinds.retain(|(kind, ..)| *kind != Kind::Integer);
        }
        let is_said = |keyword: &&str| parts.iter().any(|part| part.get(keyword).is_some());
        kinds.sort_by_key(|(.., hints)| !hints.iter().any(is_said));
        let shapes = kinds.iter().map(|&(kind, ..)| Self { root, kind, parts: parts.clone() });
        shapes.filter(|shape| shape.choices().is_none_or(|choices| !choices.is_empty())).collect()
    }

    /// The shapes of a member or an element.
    pub(super) fn child(&self, schemas: &[&'a Value]) -> Vec<Self> {
        Self::all(self.root, schemas)
    }

    pub(super) fn keyword(&self, name: &str) -> impl Iterator<Item = &'a Value> {
        self.parts.iter().filter_map(move |part| part.get(name))
    }

    /// The tightest of the `min…` and `max…` keywords for `what`, such as `Length`.
    pub(super) fn size(&self, what: &str) -> (usize, Option<usize>) {
        let sizes = |side| -> Vec<_> {
            let keyword = format!("{side}{what}");
            self.keyword(&keyword).filter_map(Value::as_f64).map(|size| size as usize).collect()
        };
        (sizes("min").into_iter().max().unwrap_or(0), sizes("max").into_iter().min())
    }

    /// The only values that may stand here, if `const` or `enum` lists them.
    pub(super) fn choices(&self) -> Option<Vec<&'a Value>> {
        let constants = self.keyword("const").map(std::slice::from_ref);
        let lists = self.keyword("enum").filter_map(Value::as_array).map(Vec::as_slice);
        let shortest = constants.chain(lists).min_by_key(|list| list.len())?;
        Some(shortest.iter().filter(|choice| self.kind.holds(choice)).collect())
    }

    /// What the schema's author gave as `examples` and `default`.
    pub(super) fn examples(&self) -> Vec<&'a Value> {
        let listed = self.keyword("examples").filter_map(Value::as_array).flatten();
        listed.chain(self.keyword("default")).filter(|value| self.kind.holds(value)).collect()
    }

    pub(super) fn required(&self) -> Vec<&'a str> {
        distinct(self.keyword("required").flat_map(texts))
    }

    /// The fields that are named, whether or not they are required.
    pub(super) fn fields(&self) -> Vec<&'a str> {
        let listed = self.keyword("properties").filter_map(Value::as_object).flatten();
        distinct(listed.map(|(name, _)| name.as_str()).chain(self.required()))
    }

    /// The schemas that hold for the member with this name.
    pub(super) fn member(&self, name: &str) -> Vec<&'a Value> {
        let mut schemas = Vec::new();
        for part in &self.parts {
            let by_pattern = part["patternProperties"].as_object().into_iter().flatten();
            let by_pattern = by_pattern.filter(|(pattern, _)| matches(pattern, name));
            let before = schemas.len();
            schemas.extend(part["properties"].get(name));
            schemas.extend(by_pattern.map(|(_, schema)| schema));
            if schemas.len() == before {
                schemas.extend(part.get("additionalProperties"));
            }
        }
        if schemas.is_empty() {
            schemas.extend(self.keyword("unevaluatedProperties"));
        }
        schemas
    }

    /// The schemas that hold for the element at this index.
    pub(super) fn element(&self, index: usize) -> Vec<&'a Value> {
        let own = |part: &&'a Value| part["prefixItems"].get(index).or(part.get("items"));
        let mut schemas: Vec<_> = self.parts.iter().filter_map(own).collect();
        if (self.tuple_length()..self.least_length()).contains(&index) {
            let wanted = self.tuple_length() + self.least_contained();
            schemas.extend(self.keyword("contains").filter(|_| index < wanted));
        }
        if schemas.is_empty() {
            schemas.extend(self.keyword("unevaluatedItems"));
        }
        schemas
    }

    pub(super) fn tuple_length(&self) -> usize {
        self.keyword("prefixItems").filter_map(Value::as_array).map(Vec::len).max().unwrap_or(0)
    }

    /// The length of the shortest array that has room for what it must contain.
    pub(super) fn least_length(&self) -> usize {
        match self.least_contained() {
            0 => self.size("Items").0,
            contained => self.size("Items").0.max(self.tuple_length() + contained),
        }
    }

    fn least_contained(&self) -> usize {
        self.keyword("contains").next().map_or(0, |_| self.size("Contains").0.max(1))
    }
}

/// Adds to `ways` each list of schemas that follows from choosing among the alternatives in `waiting`.
fn choose<'a>(
    root: &'a Value,
    mut waiting: Vec<&'a Value>,
    mut parts: Vec<&'a Value>,
    ways: &mut Vec<Vec<&'a Value>>,
    tried: &mut usize,
) {
    *tried += 1;
    while let Some(schema) = waiting.pop() {
        if *schema == false || ways.len() >= MOST_SHAPES || *tried > MOST_CHOICES {
            return;
        }
        if parts.iter().any(|&part| std::ptr::eq(part, schema)) {
            continue;
        }
        // A list among the waiting stands for a choice of one of its schemas.
        if let Some(options) = schema.as_array() {
            for option in options {
                choose(root, [&waiting[..], &[option]].concat(), parts.clone(), ways, tried);
            }
            return;
        }
        parts.push(schema);
        waiting.extend(target(root, schema));
        waiting.extend(schema["allOf"].as_array().into_iter().flatten());
        waiting.extend(["anyOf", "oneOf"].iter().filter_map(|keyword| schema.get(keyword)));
        if let Some(condition) = schema.get("if") {
            let met = waiting.iter().copied().chain([condition]).chain(schema.get("then"));
            choose(root, met.collect(), parts.clone(), ways, tried);
            waiting.extend(schema.get("else"));
        }
    }
    ways.push(parts);
}

fn matches(pattern: &str, name: &str) -> bool {
    let exactly = format!("^{}$", regex_syntax::escape(name));
    patterns::translate(pattern).is_some_and(|pattern| {
        matches!(string_matching(&[&pattern, &exactly], &[]), StringSearch::Found(_))
    })
}

pub(super) fn texts(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    names.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}
