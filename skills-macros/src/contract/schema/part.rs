use serde_json::Value;
use skills_contract::file::pointer_to;

/// The keywords that hold one schema.
const SINGLE: &[&str] = &[
    "additionalProperties",
    "contains",
    "else",
    "if",
    "items",
    "not",
    "propertyNames",
    "then",
    "unevaluatedItems",
    "unevaluatedProperties",
];

/// The keywords that hold schemas in a list or by name.
const SEVERAL: &[&str] = &[
    "$defs",
    "allOf",
    "anyOf",
    "definitions",
    "dependentSchemas",
    "oneOf",
    "patternProperties",
    "prefixItems",
    "properties",
];

/// A value inside a schema that knows where it stands.
#[derive(Clone)]
pub(in crate::contract) struct Part<'a> {
    pub(in crate::contract) schema: &'a Value,
    pub(in crate::contract) pointer: String,
    root: &'a Value,
}

impl<'a> Part<'a> {
    pub(super) fn root(schema: &'a Value) -> Self {
        Self { schema, pointer: String::new(), root: schema }
    }

    pub(in crate::contract) fn has(&self, keyword: &str) -> bool {
        self.schema.get(keyword).is_some()
    }

    pub(in crate::contract) fn get(&self, key: &str) -> Option<Self> {
        Some(self.child(key, self.schema.get(key)?))
    }

    pub(in crate::contract) fn text(&self, keyword: &str) -> Option<&'a str> {
        self.schema.get(keyword)?.as_str()
    }

    fn child(&self, step: &str, schema: &'a Value) -> Self {
        Self { schema, pointer: pointer_to(&self.pointer, step), root: self.root }
    }

    /// The members of the object under `keyword`.
    pub(in crate::contract) fn named(&self, keyword: &str) -> Vec<(&'a str, Self)> {
        let Some(holder) = self.get(keyword) else {
            return Vec::new();
        };
        let members = holder.schema.as_object().into_iter().flatten();
        members.map(|(name, schema)| (name.as_str(), holder.child(name, schema))).collect()
    }

    /// What stands under `keyword`: the elements of a list, or else the one value.
    pub(in crate::contract) fn each(&self, keyword: &str) -> std::vec::IntoIter<Self> {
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
    pub(in crate::contract) fn target(&self) -> Option<Self> {
        let fragment = self.text("$ref")?.strip_prefix('#')?;
        let pointer = percent_encoding::percent_decode_str(fragment).decode_utf8().ok()?;
        Some(Self {
            schema: self.root.pointer(&pointer)?,
            pointer: pointer.into_owned(),
            root: self.root,
        })
    }

    /// This schema and all that are written inside it, each with the keyword that holds it.
    pub(in crate::contract) fn all(&self) -> Vec<(&'static str, Self)> {
        let mut found = vec![("", self.clone())];
        let mut next = 0;
        while let Some((_, part)) = found.get(next).cloned() {
            for &keyword in SINGLE {
                found.extend(part.get(keyword).map(|inner| (keyword, inner)));
            }
            for &keyword in SEVERAL {
                let inner: Vec<_> = match &part.schema[keyword] {
                    Value::Array(_) => part.each(keyword).collect(),
                    _ => part.named(keyword).into_iter().map(|(_, inner)| inner).collect(),
                };
                found.extend(inner.into_iter().map(|inner| (keyword, inner)));
            }
            next += 1;
        }
        found
    }
}
