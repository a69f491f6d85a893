//! Turns each reference, by whatever `$id` or anchor, into a pointer from the root.

use std::collections::HashMap;

use jsonschema::{Draft, uri};
use serde_json::Value;
use skills_contract::schema::keywords::{self, Holds, Role};
use skills_contract::schema::pointer;

/// The URI of a schema that states none. Nothing is ever fetched.
const BASE: &str = "https://schema.invalid/root";
/// The dynamic ones are read as plain references, which they are unless a schema extends another.
const REFERENCES: [&str; 3] = ["$recursiveRef", "$dynamicRef", "$ref"];

/// The schema with such references, and a reference to each of its definitions. A reference that
/// leads out of the schema is left as it is, for the validator to refuse.
pub(super) fn as_pointers(schema: &Value, draft: Draft) -> (Value, Vec<String>) {
    let places = HashMap::from([(BASE.to_owned(), String::new())]);
    let mut index = Index { draft, places, references: Vec::new(), definitions: Vec::new() };
    index.visit(schema, "", BASE);

    let mut schema = schema.clone();
    for (holder, keyword, target) in &index.references {
        let keywords = schema.pointer_mut(holder).and_then(Value::as_object_mut);
        if let Some((keywords, target)) = keywords.zip(index.pointer_of(target)) {
            keywords.remove(*keyword);
            keywords.insert("$ref".to_owned(), reference_to(&target).into());
        }
    }
    (schema, index.definitions)
}

struct Index {
    draft: Draft,
    /// The pointer of each schema that has an `$id` or an anchor, by its URI.
    places: HashMap<String, String>,
    /// The pointer of the schema that has the reference, its keyword, and the URI of its target.
    references: Vec<(String, &'static str, String)>,
    definitions: Vec<String>,
}

impl Index {
    fn visit(&mut self, schema: &Value, at: &str, base: &str) {
        if let Some(list) = schema.as_array() {
            let places = (0..).map(|index: usize| format!("{at}/{index}"));
            return list.iter().zip(places).for_each(|(item, at)| self.visit(item, &at, base));
        }
        let Some(members) = schema.as_object() else { return };
        let text = |keyword| schema.get(keyword).and_then(Value::as_str);

        let id = text(if self.draft == Draft::Draft4 { "id" } else { "$id" });
        let is_ignored = self.draft <= Draft::Draft7 && text("$ref").is_some() && !at.is_empty();
        let id = id.filter(|_| !is_ignored).and_then(|id| resolve(base, id));
        let base = id.as_deref().map_or(base, |id| split(id).0);
        // Before 2019-09, an anchor is an `$id` with a fragment.
        let anchors = ["$anchor", "$dynamicAnchor"].into_iter().filter_map(text);
        for name in anchors.map(|name| format!("{base}#{name}")).chain(id.clone()) {
            self.places.entry(name.trim_end_matches('#').to_owned()).or_insert(at.to_owned());
        }
        for keyword in REFERENCES {
            let target = text(keyword).and_then(|reference| resolve(base, reference));
            self.references.extend(target.map(|target| (at.to_owned(), keyword, target)));
        }

        // Unknown keys are searched too, since OpenAPI keeps schemas under `components`.
        for (key, value) in members {
            let (at, holds) = (pointer::child(at, key), keywords::get(key).subschemas);
            if matches!(holds, Some((_, Holds::Named))) || key == "dependencies" {
                for (name, schema) in value.as_object().into_iter().flatten() {
                    let at = pointer::child(&at, name);
                    if matches!(holds, Some((Role::Definition, _))) {
                        self.definitions.push(reference_to(&at));
                    }
                    self.visit(schema, &at, base);
                }
            } else if !["const", "default", "enum", "example", "examples"].contains(&key.as_str()) {
                self.visit(value, &at, base);
            }
        }
    }

    fn pointer_of(&self, target: &str) -> Option<String> {
        match split(target) {
            (resource, fragment) if fragment.is_empty() || fragment.starts_with('/') => {
                let inside = pointer::from_reference(&format!("#{fragment}"))?;
                Some(self.places.get(resource)?.clone() + &inside)
            }
            _ => self.places.get(target).cloned(),
        }
    }
}

/// The absolute URI. Its fragment stays as it is written, since generators leave it unescaped.
fn resolve(base: &str, reference: &str) -> Option<String> {
    Some(match split(reference) {
        ("", fragment) => format!("{base}#{fragment}"),
        (resource, fragment) => {
            let resource = uri::resolve_against(&uri::from_str(base).ok()?.borrow(), resource);
            format!("{}#{fragment}", resource.ok()?)
        }
    })
}

fn split(uri: &str) -> (&str, &str) {
    uri.split_once('#').unwrap_or((uri, ""))
}

fn reference_to(pointer: &str) -> String {
    format!("#{}", pointer.replace('%', "%25"))
}
