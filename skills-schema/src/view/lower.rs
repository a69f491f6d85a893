//! Rewrites a portable schema into the subset that a provider supports. Each rule that is lost is
//! added to the description at its place.

use serde_json::{Value, json};
use skills_contract::schema::Place;
use skills_contract::schema::keywords::holds_schemas;

use super::flatten::{Flattener, must_fit};
use super::shapes::{self, name_type};
use super::{Keywords, Provider, Rules, keywords_of, list, merge, take_named, tidy, words};
use crate::list::add_new;

/// How many bytes may be added by repeating, in each alternative, what stands beside them.
const MOST_REPEATED: usize = 64 << 10;

pub(super) struct Lowered {
    /// Each schema in it is a `$ref`, an `anyOf`, or has at most one type.
    pub(super) schema: Value,
    pub(super) left_out: Vec<String>,
    /// The reasons why the schema cannot be strict.
    pub(super) obstacles: Vec<String>,
}

pub(super) fn lower(portable: &Value, rules: Rules) -> Lowered {
    let mut lowerer = Lowerer {
        root: portable,
        rules,
        flattener: Flattener::new(portable),
        bytes_left: MOST_REPEATED,
        referred: Vec::new(),
        left_out: Vec::new(),
        obstacles: Vec::new(),
    };
    let mut schema = lowerer.lower(portable.clone(), "");
    let mut definitions = Keywords::new();
    while let Some(name) = lowerer.referred.get(definitions.len()).cloned() {
        let mut definition = lowerer.lower(portable["$defs"][&name].clone(), &name);
        if rules.provider == Provider::Gemini {
            shapes::make_cycles_optional(&mut definition, portable);
        }
        definitions.insert(name, definition);
    }
    if !definitions.is_empty() {
        schema["$defs"] = definitions.into();
    }
    schema.sort_all_objects();
    Lowered { schema, left_out: lowerer.left_out, obstacles: lowerer.obstacles }
}

struct Lowerer<'a> {
    root: &'a Value,
    rules: Rules,
    flattener: Flattener<'a>,
    bytes_left: usize,
    /// The names in `$defs` that are still in use.
    referred: Vec<String>,
    left_out: Vec<String>,
    obstacles: Vec<String>,
}

impl Lowerer<'_> {
    /// Lowers the schema at `path`, which is empty for the root.
    fn lower(&mut self, schema: Value, path: &str) -> Value {
        let mut schema = keywords_of(schema);
        let reference = if path.is_empty() { None } else { self.take_reference(&mut schema) };
        let mut branches = self.split_into_branches(&mut schema, path.is_empty());
        let mut rules = std::mem::take(&mut self.flattener.notes);
        tidy::drop_foreign_keywords(&mut schema);
        rules.extend(shapes::tuple_as_list(&mut schema));
        rules.extend(shapes::patterns_as_map(&mut schema));

        branches = branches.into_iter().map(|branch| self.lower(branch, path)).collect();
        branches.extend(reference);
        if !branches.is_empty() {
            schema.insert("anyOf".to_owned(), branches.into());
        }
        self.lower_children(&mut schema, path);
        rules.extend(words::take_rules(&mut schema, |key, value| self.rules.takes(key, value)));
        if !self.rules.takes_choices(list(&schema, "enum")) {
            self.add_obstacle(path, "chooses among arrays or objects");
        }
        shapes::drop_additional_properties(&mut schema);
        for rule in rules {
            words::add_rule(&mut schema, &rule);
            let first_line = rule.lines().next().unwrap_or_default().trim_end_matches(':');
            add_new(&mut self.left_out, [format!("{} {first_line}", subject(path))]);
        }
        // Providers refuse keywords beside a `$ref`, which is why it may need the `anyOf`.
        match list(&schema, "anyOf") {
            [only] if schema.len() == 1 => only.clone(),
            _ => schema.into(),
        }
    }

    /// A reference to a definition stays, unless the schema adds fields to it.
    fn take_reference(&mut self, schema: &mut Keywords) -> Option<Value> {
        // Older drafts ignore all beside a `$ref`, so generators wrap one that has a description.
        if let [Value::Object(only)] = list(schema, "allOf")
            && let (1, Some(reference)) = (only.len(), only.get("$ref").cloned())
            && !["$ref", "properties"].iter().any(|&keyword| schema.contains_key(keyword))
        {
            schema.retain(|keyword, it| {
                keyword != "allOf" && (keyword != "unevaluatedProperties" || *it != false)
            });
            schema.insert("$ref".to_owned(), reference);
        }
        let name = schema.get("$ref")?.as_str()?.strip_prefix("#/$defs/")?.to_owned();
        self.root["$defs"].get(&name)?;
        if schema.keys().any(|keyword| keyword == "required" || holds_schemas(keyword)) {
            return None;
        }
        add_new(&mut self.referred, [name]);
        schema.remove("type");
        Some(json!({"$ref": schema.remove("$ref")}))
    }

    /// Reduces `schema` to one type, or else removes its alternatives and returns them.
    fn split_into_branches(&mut self, schema: &mut Keywords, is_root: bool) -> Vec<Value> {
        let mut unions = self.flattener.gather(schema);
        name_type(schema);
        if is_root {
            schema.insert("type".to_owned(), json!("object"));
        }
        if unions.is_empty() {
            tidy::split_type_list(schema);
            unions = self.flattener.gather(schema);
        }
        let is_object = schema.get("type").is_some_and(|name| name == "object");
        if is_object && (is_root || unions.len() != 1 || schema.contains_key("properties")) {
            *schema = self.flattener.flatten_gathered(std::mem::take(schema), unions);
            return Vec::new();
        }

        let Some((_, first)) = unions.first() else { return Vec::new() };
        let (own, shared): (Keywords, Keywords) = (std::mem::take(schema).into_iter())
            .partition(|(keyword, _)| merge::NOTES.contains(&keyword.as_str()));
        *schema = own;
        // Copying the shared keywords into each branch doubles the size at each level of nesting.
        let inner = shared.iter().filter(|(keyword, _)| holds_schemas(keyword));
        let size: usize = inner.map(|(_, inner)| inner.to_string().len()).sum();
        let bytes_left = self.bytes_left.checked_sub(size * (first.len() - 1));
        let mut unions = unions.into_iter();
        self.bytes_left = bytes_left.unwrap_or(self.bytes_left);
        let kept = bytes_left.and_then(|_| unions.next());

        let notes = &mut self.flattener.notes;
        let is_exclusive = matches!(kept, Some(("oneOf", _)));
        notes.extend(is_exclusive.then(|| "must fit only one of its forms".to_owned()));
        let in_words =
            |(union, branches): (&str, _)| must_fit(keywords_of(json!({union: branches})));
        notes.extend(unions.map(in_words));
        let Some((_, branches)) = kept else {
            schema.extend(shared);
            return self.split_into_branches(schema, is_root);
        };
        let with_shared = |branch| {
            let mut branch = keywords_of(branch);
            merge::exactly(&mut branch, shared.clone());
            Value::from(branch)
        };
        branches.into_iter().map(with_shared).collect()
    }

    fn lower_children(&mut self, schema: &mut Keywords, path: &str) {
        match schema.get("type").and_then(Value::as_str) {
            Some("object") => self.lower_fields(schema, path),
            Some("array") => {
                let items = schema.remove("items").unwrap_or(json!({}));
                schema.insert("items".to_owned(), self.lower(items, &format!("{path}[]")));
            }
            None if !schema.contains_key("anyOf") => self.add_obstacle(path, "takes any value"),
            _ => {}
        }
    }

    fn lower_fields(&mut self, schema: &mut Keywords, path: &str) {
        let mut fields = take_named(schema, "properties");
        fields.retain(|_, field| field["not"] != json!({}));
        let required = list(schema, "required");
        for (name, field) in &mut fields {
            let path = format!("{path}{}{name}", if path.is_empty() { "" } else { "." });
            if self.rules.requires_every_field()
                && !required.iter().any(|required| required == name)
                && field["default"].is_null()
                && Place::root(field).types().contains(&"null")
            {
                self.add_obstacle(&path, "gives `null` another meaning than leaving it out");
            }
            // A field may have the empty name, which is not the root's.
            *field = self.lower(field.take(), if path.is_empty() { "\"\"" } else { &path });
        }

        if required.iter().filter_map(Value::as_str).any(|name| !fields.contains_key(name)) {
            self.add_obstacle(path, "requires a field that it does not describe");
        }
        // Only a foreign schema says nothing of other fields. As in providers' SDKs, a strict view
        // then offers those that are listed.
        let is_silent = !schema.contains_key("additionalProperties");
        if is_silent && self.rules.is_strict && !fields.is_empty() {
            schema.insert("additionalProperties".to_owned(), json!(false));
        }
        let is_closed = schema.get("additionalProperties") == Some(&json!(false));
        if !is_closed {
            self.add_obstacle(path, "takes keys of the caller's choice");
            // Some servers take an object that does not say so for a closed one, and a map would
            // then have to be empty.
            if is_silent && fields.is_empty() && !path.is_empty() {
                schema.insert("additionalProperties".to_owned(), json!(true));
            }
            if let Some(values) = schema.get_mut("additionalProperties").filter(|it| it.is_object())
            {
                *values = self.lower(values.take(), &format!("{path}[]"));
            }
        }
        if is_closed || path.is_empty() || !fields.is_empty() {
            schema.insert("properties".to_owned(), fields.into());
        }
    }

    fn add_obstacle(&mut self, path: &str, reason: &str) {
        add_new(&mut self.obstacles, [format!("{} {reason}", subject(path))]);
    }
}

fn subject(path: &str) -> String {
    if path.is_empty() { "the input".to_owned() } else { format!("`{}`", path.escape_debug()) }
}
