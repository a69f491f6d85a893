//! Expands `$ref`, `allOf`, `anyOf`, `oneOf` and conditions into a flat list of cases.
//!
//! Every valid value meets at least one case. The reverse does not hold, because `not` and the
//! exclusiveness of `oneOf` are ignored: only a validator can say that a value is valid.

use std::sync::Arc;

use serde_json::Value;

use super::{JsonType, keywords, walk};

/// Alternatives multiply, so an expansion stops at this many cases.
pub const MOST_CASES: usize = 1024;
/// Alternatives that give no case multiply too, so the work has a limit of its own.
const MOST_STEPS: usize = 64 * MOST_CASES;

/// Schemas whose own keywords all apply to one value. The default case allows any value.
#[derive(Clone, Debug, Default)]
pub struct Case<'a> {
    /// Outermost first.
    pub schemas: Vec<&'a Value>,
    /// An object of this case may also have the fields of another alternative of an `anyOf`.
    pub overlaps: bool,
    /// One bit for each [`JsonType`] that is allowed, once any schema restricts the type.
    types: Option<u8>,
    choices: Option<Arc<[&'a Value]>>,
}

/// Whether `if` and `dependentSchemas` split a case in two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conditions {
    Ignore,
    /// One case has `then` and the other `else`.
    Split,
    /// As `Split`, and the case with `then` also has the schema of `if`. Generating values needs it.
    SplitWithTest,
}

/// The cases of a value that must meet all of `schemas`. The error holds the first cases of an
/// expansion that reached a limit.
pub fn expand<'a>(
    root: &'a Value,
    schemas: &[&'a Value],
    conditions: Conditions,
) -> Result<Vec<Case<'a>>, Vec<Case<'a>>> {
    let mut expander = Expander { root, conditions, steps: 0, is_complete: true };
    let mut cases = expander.all_of(vec![Case::default()], schemas.iter().copied());
    cases.retain(|case| case.types != Some(0));
    if expander.is_complete { Ok(cases) } else { Err(cases) }
}

struct Expander<'a> {
    root: &'a Value,
    conditions: Conditions,
    steps: usize,
    is_complete: bool,
}

impl<'a> Expander<'a> {
    /// What becomes of `cases` if they must also meet `schema`.
    fn apply(&mut self, mut cases: Vec<Case<'a>>, schema: &'a Value) -> Vec<Case<'a>> {
        self.steps += cases.len();
        if schema == false {
            return Vec::new();
        }
        // Skipping the cases that already have this schema ends a cycle of references.
        let done: Vec<_> =
            cases.extract_if(.., |case| walk::includes(&case.schemas, schema)).collect();
        if cases.is_empty() {
            return done;
        }
        cases.iter_mut().for_each(|case| case.push(schema));
        let target = walk::target(self.root, schema);
        cases = self.all_of(cases, target.into_iter().chain(walk::list(schema, "allOf")));
        for union in keywords::UNIONS {
            if let Some(branches) = schema[union].as_array() {
                let branches = branches.iter().map(|branch| [Some(branch), None]);
                cases = self.any_of(&cases, branches, union == "anyOf");
            }
        }
        if self.conditions != Conditions::Ignore {
            if let Some(test) = schema.get("if") {
                let test = Some(test).filter(|_| self.conditions == Conditions::SplitWithTest);
                let branches = [[test, schema.get("then")], [schema.get("else"), None]];
                cases = self.any_of(&cases, branches, false);
            }
            for (_, dependent) in walk::named(schema, "dependentSchemas") {
                cases = self.any_of(&cases, [[None, None], [Some(dependent), None]], false);
            }
        }
        cases.extend(done);
        self.is_complete &= cases.len() <= MOST_CASES;
        cases
    }

    fn all_of(
        &mut self,
        cases: Vec<Case<'a>>,
        schemas: impl Iterator<Item = &'a Value>,
    ) -> Vec<Case<'a>> {
        schemas.fold(cases, |cases, schema| self.apply(cases, schema))
    }

    /// Each branch has up to two schemas, which both apply.
    fn any_of(
        &mut self,
        cases: &[Case<'a>],
        branches: impl IntoIterator<Item = [Option<&'a Value>; 2]>,
        may_overlap: bool,
    ) -> Vec<Case<'a>> {
        let (mut found, mut with_objects) = (Vec::new(), 0);
        for branch in branches {
            let own = self.all_of(cases.to_vec(), branch.into_iter().flatten());
            with_objects += usize::from(own.iter().any(|case| case.is_meant_for(JsonType::Object)));
            found.extend(own);
            if found.len() > MOST_CASES || self.steps > MOST_STEPS {
                found.truncate(MOST_CASES);
                self.is_complete = false;
                break;
            }
        }
        found.iter_mut().for_each(|case| case.overlaps |= may_overlap && with_objects > 1);
        found
    }
}

impl<'a> Case<'a> {
    fn push(&mut self, schema: &'a Value) {
        self.schemas.push(schema);
        if schema.get("type").is_some() {
            let allowed = |name| JsonType::ALL.into_iter().filter(move |it| it.is_allowed_by(name));
            self.restrict_types(walk::types(schema).flat_map(allowed));
        }
        let constant = schema.get("const").map(std::slice::from_ref);
        for list in schema["enum"].as_array().map(Vec::as_slice).into_iter().chain(constant) {
            let is_listed = |choice: &&Value| list.iter().any(|other| may_be_equal(choice, other));
            let choices: Arc<[_]> = match &self.choices {
                Some(earlier) => earlier.iter().copied().filter(is_listed).collect(),
                None => list.iter().collect(),
            };
            // Other types stay even if no value of theirs is left: `contract!` derives a Rust
            // type from them, and narrowing it would break the code that uses it.
            let has_string = choices.iter().any(|choice| choice.is_string());
            let types = list.iter().map(JsonType::of);
            self.restrict_types(types.filter(|&it| has_string || it != JsonType::String));
            self.choices = Some(choices);
        }
    }

    fn restrict_types(&mut self, allowed: impl Iterator<Item = JsonType>) {
        let bits = allowed.fold(0, |bits, json_type| bits | 1 << json_type as u8);
        self.types = Some(self.types.unwrap_or(bits) & bits);
    }

    /// Whether `type`, `enum` and `const` allow a value of this type.
    pub fn allows(&self, json_type: JsonType) -> bool {
        self.types.is_none_or(|bits| bits & 1 << json_type as u8 != 0)
    }

    /// As [`allows`](Self::allows), except that a case with no stated type is taken for an object
    /// if it has `properties`, and for an array if it has `items`.
    pub fn is_meant_for(&self, json_type: JsonType) -> bool {
        match self.types {
            None if self.has("properties") && !self.has("items") => json_type == JsonType::Object,
            None if self.has("items") && !self.has("properties") => json_type == JsonType::Array,
            _ => self.allows(json_type),
        }
    }

    /// The types that the case [is meant for](Self::is_meant_for), unless it says nothing of them.
    pub fn meant_types(&self) -> Option<Vec<JsonType>> {
        let types: Vec<_> = JsonType::ALL.into_iter().filter(|&it| self.is_meant_for(it)).collect();
        (self.types.is_some() || types.len() == 1).then_some(types)
    }

    /// The values that every `enum` and `const` lists, if there is any such keyword.
    pub fn choices(&self) -> Option<&[&'a Value]> {
        self.choices.as_deref()
    }

    /// Each value that the schemas give this keyword.
    pub fn keyword(&self, name: &str) -> impl Iterator<Item = &'a Value> {
        self.schemas.iter().filter_map(move |schema| schema.get(name))
    }

    pub fn has(&self, keyword: &str) -> bool {
        self.keyword(keyword).next().is_some()
    }

    /// Whether any schema gives the keyword this value.
    pub fn has_value<T>(&self, keyword: &str, value: T) -> bool
    where
        Value: PartialEq<T>,
    {
        self.keyword(keyword).any(|own| *own == value)
    }

    /// The names of the required fields, with repeats.
    pub fn required(&self) -> impl Iterator<Item = &'a str> {
        self.schemas.iter().flat_map(|schema| walk::required(schema))
    }

    /// The fields under `properties`, once for each schema that lists them.
    pub fn fields(&self) -> impl Iterator<Item = (&'a str, &'a Value)> {
        self.schemas.iter().flat_map(|schema| walk::named(schema, "properties"))
    }

    /// The schemas that apply to the member with this key. `matches` tests a pattern against the
    /// key, because this crate has no regex engine.
    pub fn member_schemas(
        &self,
        key: &str,
        mut matches: impl FnMut(&'a str) -> bool,
    ) -> Vec<&'a Value> {
        let mut found = Vec::new();
        for schema in &self.schemas {
            let before = found.len();
            let by_pattern = walk::named(schema, "patternProperties").filter(|it| matches(it.0));
            found
                .extend(schema["properties"].get(key).into_iter().chain(by_pattern.map(|it| it.1)));
            if found.len() == before {
                found.extend(schema.get("additionalProperties"));
            }
        }
        if found.is_empty() { self.keyword("unevaluatedProperties").collect() } else { found }
    }

    /// The schemas that `prefixItems` and `items` apply to the item at this index.
    pub fn item_schemas(&self, index: usize) -> Vec<&'a Value> {
        let own = |schema: &&'a Value| schema["prefixItems"].get(index).or(schema.get("items"));
        self.schemas.iter().filter_map(own).collect()
    }

    /// How many leading items have a schema of their own.
    pub fn tuple_length(&self) -> usize {
        self.schemas.iter().map(|schema| walk::list(schema, "prefixItems").len()).max().unwrap_or(0)
    }
}

/// To a schema `1` equals `1.0`, even inside an array or an object, so those are not compared.
fn may_be_equal(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Number(one), Value::Number(other)) => one.as_f64() == other.as_f64(),
        (Value::Array(_), Value::Array(_)) | (Value::Object(_), Value::Object(_)) => true,
        _ => one == other,
    }
}
