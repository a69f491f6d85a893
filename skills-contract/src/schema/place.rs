use serde_json::Value;

use super::walk;

/// Stands for any index or key that a schema does not list.
pub const ANY: &str = "\0";

/// What is shown instead of a secret.
pub const HIDDEN: &str = "[secret]";

/// What a schema says about one place in a value, through every `$ref` and alternative.
///
/// ```
/// use skills_contract::schema::Place;
///
/// let schema = serde_json::json!({"properties": {"times": {"type": ["integer", "null"]}}});
/// assert_eq!(Place::root(&schema).field_names(), ["times"]);
/// assert_eq!(Place::root(&schema).child("times").types(), ["integer", "null"]);
/// ```
#[derive(Clone, Debug)]
pub struct Place<'a> {
    root: &'a Value,
    pub schemas: Vec<&'a Value>,
}

impl<'a> Place<'a> {
    /// The whole value.
    pub fn root(schema: &'a Value) -> Self {
        Self::within(schema, [schema])
    }

    pub fn within(root: &'a Value, schemas: impl IntoIterator<Item = &'a Value>) -> Self {
        Self { root, schemas: walk::in_place(root, schemas) }
    }

    /// The same place, as only this one of its schemas describes it.
    pub fn part(&self, schema: &'a Value) -> Self {
        Self::within(self.root, [schema])
    }

    /// The field with this name, or the element with this index.
    pub fn child(&self, segment: &str) -> Self {
        let mut children = Vec::new();
        for schema in &self.schemas {
            let by_name = schema["properties"].get(segment);
            let by_index =
                segment.parse::<usize>().ok().and_then(|index| schema["prefixItems"].get(index));
            if let Some(listed) = by_name.or(by_index) {
                children.push(listed);
                continue;
            }
            let others =
                ["items", "unevaluatedItems", "additionalProperties", "unevaluatedProperties"];
            children.extend(others.iter().filter_map(|keyword| schema.get(keyword)));
            children.extend(walk::named(schema, "patternProperties").map(|(_, child)| child));
        }
        Self::within(self.root, children)
    }

    /// The names of the fields that may stand here, sorted.
    pub fn field_names(&self) -> Vec<&'a str> {
        let listed = self.keyword("properties").filter_map(Value::as_object);
        sorted(listed.flat_map(|fields| fields.keys().map(String::as_str)))
    }

    /// The JSON types that are named here, sorted. The list is empty where any value is allowed.
    pub fn types(&self) -> Vec<&'a str> {
        let named = self.schemas.iter().flat_map(|schema| walk::types(schema));
        sorted(named.chain(self.choices().map(|choice| -> &str { walk::type_of(choice) })))
    }

    /// Whether bytes stand here, in Base64.
    pub fn is_blob(&self) -> bool {
        self.schemas.iter().any(|schema| walk::is_blob(schema))
    }

    /// Whether the value here must never be shown.
    pub fn is_secret(&self) -> bool {
        self.schemas.iter().any(|schema| walk::is_secret(schema))
    }

    /// Replaces each secret in `value`, which stands here.
    pub fn hide_secrets(&self, value: &mut Value) {
        match value {
            _ if self.is_secret() => *value = HIDDEN.into(),
            _ if self.schemas.is_empty() => {}
            Value::Array(items) => (0..).zip(items).for_each(|(index, item): (usize, _)| {
                self.child(&index.to_string()).hide_secrets(item)
            }),
            Value::Object(members) => {
                members.iter_mut().for_each(|(key, member)| self.child(key).hide_secrets(member))
            }
            _ => {}
        }
    }

    /// For each `oneOf` and `anyOf`, the alternatives that have fields.
    pub fn forms(&self) -> Vec<Vec<Self>> {
        let with_fields = |list: &'a Vec<Value>| {
            let forms = list.iter().map(|form| Self::within(self.root, [form]));
            forms.filter(|form| !form.field_names().is_empty()).collect()
        };
        let lists = self.keyword("oneOf").chain(self.keyword("anyOf")).filter_map(Value::as_array);
        lists.map(with_fields).collect()
    }

    /// The values that `const` and `enum` name.
    pub fn choices(&self) -> impl Iterator<Item = &'a Value> {
        self.schemas.iter().filter_map(|&schema| walk::choices(schema)).flatten()
    }

    pub fn keyword(&self, keyword: &'static str) -> impl Iterator<Item = &'a Value> + use<'a, '_> {
        self.schemas.iter().filter_map(move |schema| schema.get(keyword))
    }

    /// Whether the field must be there whichever alternative is taken.
    pub fn requires(&self, field: &str) -> bool {
        // A `null` alternative has no fields, so it does not make this one optional.
        let decide =
            |it: &Value| (walk::requires(it, field) || it["type"] == "null").then_some(true);
        self.schemas.first().is_some_and(|schema| walk::holds_always(self.root, schema, &decide))
    }
}

pub fn sorted<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut names: Vec<_> = names.collect();
    names.sort_unstable();
    names.dedup();
    names
}
