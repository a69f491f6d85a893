//! Puts each definition where it is used. What is recursive, or would make the schema too
//! large, goes to `$defs` at the root.

use std::ptr;

use serde_json::Value;
use skills_contract::schema::{pointer, walk};

use super::{Keywords, keywords_of, merge};

/// How many bytes the second and later copies of definitions may add.
const MOST_REPEATED: usize = 16 << 10;

/// How many copies may stand inside one another. JSON parsers refuse much more.
const DEEPEST: usize = 24;

pub(super) fn inline(root: Value) -> Value {
    // Inlining would change the meaning of dynamic, relative or unresolved references.
    let is_bound = |schema: &Value| {
        schema.get("$dynamicRef").is_some()
            || schema.get("$id").is_some() && !ptr::eq(schema, &root)
            || schema.get("$ref").is_some() && walk::target(&root, schema).is_none()
    };
    if walk::all(&root).into_iter().any(is_bound) {
        return root;
    }

    let mut inliner =
        Inliner { root: &root, bytes_left: MOST_REPEATED, depth: 0, copied: vec![], kept: vec![] };
    let mut view = inliner.copy(&root);
    let mut definitions = Keywords::new();
    while let Some((target, name)) = inliner.kept.get(definitions.len()).cloned() {
        let mut definition = inliner.copy(target);
        definition.extend(target.get("$anchor").map(|name| ("$anchor".to_owned(), name.clone())));
        definitions.insert(name, definition.into());
    }
    if !definitions.is_empty() {
        view.insert("$defs".to_owned(), definitions.into());
    }
    view.into()
}

struct Inliner<'a> {
    root: &'a Value,
    bytes_left: usize,
    depth: usize,
    copied: Vec<&'a Value>,
    /// The targets that stay references, with their names in `$defs`.
    kept: Vec<(&'a Value, String)>,
}

impl<'a> Inliner<'a> {
    fn copy(&mut self, schema: &Value) -> Keywords {
        let mut copy = schema.clone();
        self.depth += 1;
        self.rewrite(&mut copy);
        self.depth -= 1;
        keywords_of(copy)
    }

    fn rewrite(&mut self, schema: &mut Value) {
        let target = walk::target(self.root, schema);
        walk::remove(schema, &["$defs", "definitions", "$id", "$anchor"]);
        let Some(keywords) = schema.as_object_mut() else { return };
        walk::for_each_subschema(keywords, |_, subschema| self.rewrite(subschema));
        let (Some(target), Some(reference)) = (target, keywords.remove("$ref")) else { return };
        if self.may_copy(target) {
            merge::exactly(keywords, self.copy(target));
        } else {
            let name = self.keep(target, reference.as_str().unwrap_or_default());
            keywords.insert("$ref".to_owned(), pointer::definition_reference(&name).into());
        }
    }

    fn may_copy(&mut self, target: &'a Value) -> bool {
        if self.depth > DEEPEST
            || target.get("$anchor").is_some()
            || walk::is_recursive(self.root, target)
        {
            return false;
        }
        if !walk::includes(&self.copied, target) {
            self.copied.push(target);
            return true;
        }
        let bytes_left = self.bytes_left.checked_sub(target.to_string().len());
        bytes_left.inspect(|&bytes_left| self.bytes_left = bytes_left).is_some()
    }

    fn keep(&mut self, target: &'a Value, reference: &str) -> String {
        if let Some((_, name)) = self.kept.iter().find(|(kept, _)| ptr::eq(*kept, target)) {
            return name.clone();
        }
        let own = reference.rsplit_once('/').map(|(_, last)| last).or(target["title"].as_str());
        let name = super::plain_name(own.unwrap_or("Root"), |name| {
            self.kept.iter().any(|(_, taken)| taken == name)
        });
        self.kept.push((target, name.clone()));
        name
    }
}
