use serde_json::Value;

use super::pointer;
use super::walk::{self, Holds};

/// A value inside a schema that knows where it stands.
#[derive(Clone)]
pub struct Part<'a> {
    pub schema: &'a Value,
    pub pointer: String,
    root: &'a Value,
}

impl<'a> Part<'a> {
    pub fn root(schema: &'a Value) -> Self {
        Self { schema, pointer: String::new(), root: schema }
    }

    pub fn has(&self, keyword: &str) -> bool {
        self.schema.get(keyword).is_some()
    }

    pub fn get(&self, key: &str) -> Option<Self> {
        Some(self.child(key, self.schema.get(key)?))
    }

    pub fn text(&self, keyword: &str) -> Option<&'a str> {
        self.schema.get(keyword)?.as_str()
    }

    fn child(&self, step: &str, schema: &'a Value) -> Self {
        Self { schema, pointer: pointer::child(&self.pointer, step), root: self.root }
    }

    /// The members of the object under `keyword`.
    pub fn named(&self, keyword: &str) -> Vec<(&'a str, Self)> {
        let Some(holder) = self.get(keyword) else {
            return Vec::new();
        };
        let members = holder.schema.as_object().into_iter().flatten();
        members.map(|(name, schema)| (name.as_str(), holder.child(name, schema))).collect()
    }

    /// What stands under `keyword`: the elements of a list, or else the one value.
    pub fn each(&self, keyword: &str) -> std::vec::IntoIter<Self> {
        let found = match self.get(keyword) {
            Some(holder) if holder.schema.is_array() => {
                let elements = holder.schema.as_array().into_iter().flatten().enumerate();
                elements.map(|(index, schema)| holder.child(&index.to_string(), schema)).collect()
            }
            one => Vec::from_iter(one),
        };
        found.into_iter()
    }

    /// What `$ref` points to, if that is in the same schema.
    pub fn target(&self) -> Option<Self> {
        let pointer = walk::pointer_of(self.text("$ref")?)?;
        Some(Self { schema: self.root.pointer(&pointer)?, pointer, root: self.root })
    }

    /// This schema and all that are written inside it, each with the keyword that holds it.
    pub fn all(&self) -> Vec<(&'a str, Self)> {
        let mut found = vec![("", self.clone())];
        let mut next = 0;
        while let Some((_, part)) = found.get(next).cloned() {
            for (keyword, value) in part.schema.as_object().into_iter().flatten() {
                let inner: Vec<_> = match walk::position(keyword) {
                    Some((_, Holds::One)) => vec![part.child(keyword, value)],
                    Some((_, Holds::List)) if value.is_array() => part.each(keyword).collect(),
                    Some((_, Holds::Named)) => {
                        part.named(keyword).into_iter().map(|(_, inner)| inner).collect()
                    }
                    _ => continue,
                };
                found.extend(inner.into_iter().map(|inner| (keyword.as_str(), inner)));
            }
            next += 1;
        }
        found
    }
}
