//! Makes an input schema refuse the fields that it does not list.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use super::keywords::{OTHER_FIELDS, Role};
use super::{Origin, pointer, tag, walk};

/// How much of a value a schema describes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Extent {
    /// The whole value, so the schema may refuse the fields that it does not list.
    Whole,
    /// Only some of its fields. Other schemas list the rest, so only the children are closed.
    Partial,
    /// None: the schema is a condition, and closing it would change its meaning.
    Condition,
}

/// A definition, by its pointer, and the extent to which some `$ref` uses it.
type Use = (String, Extent);

pub(super) fn close(root: &mut Value, origin: Origin) {
    // The first pass learns which definitions are used in more than one way.
    let mut closer = Closer { original: root, origin, uses: BTreeSet::new(), waiting: Vec::new() };
    let mut closed = closer.run();
    if closer.uses.iter().any(|usage| closer.copy_name(usage).is_some()) {
        closed = closer.run();
    }

    // The root is written first, with its old definitions. Later entries then replace those.
    let names: Vec<_> = closed.keys().map(|usage| closer.copy_name(usage)).collect();
    for ((usage, mut schema), copy_name) in closed.into_iter().zip(names) {
        if let Some(name) = copy_name {
            walk::remove(&mut schema, &["$defs", "definitions", "$id"]);
            // A `$defs` that is not an object is left for the meta-schema check to refuse.
            if let definitions @ (Value::Null | Value::Object(_)) = &mut root["$defs"] {
                definitions[name] = schema;
            }
        } else if let Some(place) = root.pointer_mut(&usage.0) {
            *place = schema;
        }
    }
}

struct Closer<'a> {
    original: &'a Value,
    origin: Origin,
    uses: BTreeSet<Use>,
    waiting: Vec<Use>,
}

impl Closer<'_> {
    /// The root, and each definition that it reaches, closed once for each use.
    fn run(&mut self) -> BTreeMap<Use, Value> {
        let mut closed = BTreeMap::new();
        self.waiting.push((String::new(), Extent::Whole));
        while let Some(usage) = self.waiting.pop() {
            let original = self.original.pointer(&usage.0).filter(|_| !closed.contains_key(&usage));
            let Some(mut schema) = original.cloned() else { continue };
            self.uses.insert(usage.clone());
            self.visit(&mut schema, usage.1, &[]);
            closed.insert(usage, schema);
        }
        closed
    }

    /// The name of the copy for this use of a definition. The use with the widest extent needs no
    /// copy, since it keeps the original. A part of a definition is always copied.
    fn copy_name(&self, (pointer, extent): &Use) -> Option<String> {
        let mut uses = self.uses.range((pointer.clone(), Extent::Whole)..);
        let (_, widest) = uses.next().filter(|(used, _)| used == pointer)?;
        let suffix = match extent {
            _ if extent == widest && innermost_definition(pointer) == pointer => return None,
            Extent::Condition => "condition",
            _ => "fields",
        };
        // A nested definition has the names of those around it, since another may have its own name.
        let skipped =
            usize::from(pointer.starts_with("/$defs/") || pointer.starts_with("/definitions/"));
        let name = Vec::from_iter(pointer::segments(pointer).skip(skipped)).join(".");
        Some(format!("{}.{suffix}", if name.is_empty() { "Input" } else { &name }))
    }

    /// Closes `schema`. Another schema for the same value already closes the fields in `described`.
    fn visit(&mut self, schema: &mut Value, extent: Extent, described: &[String]) {
        let (closing, inner) = match extent {
            Extent::Whole => self.plan(schema),
            _ => (None, extent),
        };
        let referred = walk::list(schema, "allOf").iter().chain([&*schema]);
        let referred = referred.filter_map(|part| walk::target(self.original, part));
        let mut described = described.to_vec();
        described.extend(referred.flat_map(|target| self.object_fields(target)));
        let own = self.object_fields(schema);

        let Some(schema) = schema.as_object_mut() else { return };
        self.follow_reference(schema, inner);
        let (child, partial) = match extent {
            Extent::Condition => (extent, extent),
            _ => (Extent::Whole, Extent::Partial),
        };
        let mut fields = schema.remove("properties");
        for (name, field) in fields.iter_mut().filter_map(Value::as_object_mut).flatten() {
            self.visit(field, if described.contains(name) { partial } else { child }, &[]);
        }
        described.extend(own);
        walk::for_each_subschema(schema, |role, subschema| match role {
            Role::Definition => {}
            Role::Child => self.visit(subschema, child, &[]),
            Role::Alternative => self.visit(subschema, inner, &described),
            Role::Conditional => self.visit(subschema, partial, &described),
            Role::Test => self.visit(subschema, Extent::Condition, &[]),
            Role::Part => {
                self.visit(subschema, inner, &described);
                described.extend(self.object_fields(subschema));
            }
        });
        schema.extend(fields.map(|fields| ("properties".to_owned(), fields)));
        schema.extend(closing.map(|keyword| (keyword.to_owned(), json!(false))));
    }

    /// The fields of `schema` that list fields of their own.
    fn object_fields(&self, schema: &Value) -> Vec<String> {
        let fields = walk::named(schema, "properties");
        fields.filter(|it| self.has_any(it.1, &["properties"])).map(|it| it.0.to_owned()).collect()
    }

    /// Whether any schema that applies with `schema` has one of these keywords.
    fn has_any(&self, schema: &Value, keywords: &[&str]) -> bool {
        walk::in_place(self.original, [schema]).iter().any(|part| walk::has_any(part, keywords))
    }

    /// Whether one value may be meant for two alternatives, as in "at least one of these fields".
    fn alternatives_overlap(&self, schema: &Value) -> bool {
        let is_open = |branch: &&Value| {
            self.has_any(branch, &["properties"]) && !self.has_any(branch, &OTHER_FIELDS)
        };
        let open = walk::list(schema, "anyOf").iter().filter(is_open);
        let constants = |branch| -> BTreeMap<_, _> {
            let parts = walk::in_place(self.original, [branch]);
            parts.into_iter().flat_map(tag::constant_fields).collect()
        };
        let open = Vec::from_iter(open.map(constants));
        // A constant that two alternatives share does not tell them apart.
        let differ = |a: &BTreeMap<&str, &Value>, b: &BTreeMap<&str, &Value>| {
            a.iter().any(|(name, own)| b.get(name).is_some_and(|other| other != own))
        };
        // The variants of a Rust enum exclude one another, whatever their fields.
        self.origin == Origin::Written
            && (1..open.len()).any(|at| open[..at].iter().any(|it| !differ(it, &open[at])))
    }

    /// The keyword that closes a whole value, and the extent of the schemas that apply with it.
    fn plan(&self, schema: &Value) -> (Option<&'static str>, Extent) {
        let lists_fields = |schema: &&Value| walk::has_any(schema, &["properties"]);

        if walk::has_any(schema, &OTHER_FIELDS) {
            return (None, Extent::Partial);
        }
        // A schema that only points to others lets each close itself, which gives better errors.
        let pointers =
            ["$ref", "anyOf", "oneOf"].iter().filter(|keyword| schema.get(keyword).is_some());
        let adds_fields =
            ["properties", "patternProperties", "allOf", "then", "else", "dependentSchemas"];
        if pointers.count() == 1
            && !walk::has_any(schema, &adds_fields)
            && !self.alternatives_overlap(schema)
        {
            return (None, Extent::Whole);
        }
        let keyword = if walk::in_place(self.original, [schema])[1..].iter().any(lists_fields) {
            Some("unevaluatedProperties")
        } else {
            lists_fields(&schema).then_some("additionalProperties")
        };
        (keyword, Extent::Partial)
    }

    fn follow_reference(&mut self, schema: &mut Map<String, Value>, extent: Extent) {
        let reference = schema.get("$ref").and_then(Value::as_str);
        let Some(pointer) = reference.and_then(pointer::from_reference) else { return };
        // A target inside the root or a definition is closed along with that one, even if nothing
        // else uses it. A reference that needs the target open gets a copy.
        let holder = innermost_definition(&pointer);
        if holder != pointer && extent == Extent::Whole {
            return self.waiting.push((holder.to_owned(), extent));
        }
        let usage = (pointer, extent);
        if let Some(name) = self.copy_name(&usage).filter(|_| self.uses.contains(&usage)) {
            schema.insert("$ref".to_owned(), pointer::definition_reference(&name).into());
        }
        self.waiting.push(usage);
    }
}

/// The pointer of the innermost definition on the way to a schema, or else the root's.
fn innermost_definition(pointer: &str) -> &str {
    let (mut steps, mut length, mut found) = (pointer.split('/').skip(1), 0, 0);
    while let Some(keyword) = steps.next() {
        let is_definition = matches!(keyword, "$defs" | "definitions");
        let is_named = is_definition
            || matches!(keyword, "properties" | "patternProperties" | "dependentSchemas");
        let name = if is_named { steps.next() } else { None };
        length += 1 + keyword.len() + name.map_or(0, |name| 1 + name.len());
        if is_definition && name.is_some() {
            found = length;
        }
    }
    &pointer[..found]
}
