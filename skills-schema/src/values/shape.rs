//! A case of a schema together with one JSON type: all that is needed to generate a value.

use std::collections::BTreeSet;
use std::ops::Deref;

use serde_json::Value;
use skills_contract::schema::JsonType::{self, *};
use skills_contract::schema::cases::{self, Case, Conditions};
use skills_contract::schema::keywords;

#[derive(Clone)]
pub(super) struct Shape<'a> {
    /// `Number` includes integers here.
    pub(super) kind: JsonType,
    case: Case<'a>,
}

impl<'a> Deref for Shape<'a> {
    type Target = Case<'a>;

    fn deref(&self) -> &Case<'a> {
        &self.case
    }
}

impl<'a> Shape<'a> {
    /// The shapes of a value that meets all of `schemas`, likely ones first. If there are too
    /// many, the first ones are enough to generate from.
    pub(super) fn all(root: &'a Value, schemas: &[&'a Value]) -> Vec<Self> {
        let (Ok(cases) | Err(cases)) = cases::expand(root, schemas, Conditions::SplitWithTest);
        let of_case = |case: Case<'a>| {
            let mut kinds = vec![String, Integer, Number, Boolean, Array, Object, Null];
            kinds.retain(|&kind| case.allows(kind) && !(kind == Integer && case.allows(Number)));
            // Where several types are allowed, those that have constraints were probably meant.
            kinds.sort_by_key(|&kind| !keywords::about(kind).any(|keyword| case.has(keyword)));
            kinds.into_iter().map(move |kind| Self { kind, case: case.clone() })
        };
        let shapes = cases.into_iter().flat_map(of_case);
        shapes.filter(|shape| shape.own_choices().is_none_or(|all| !all.is_empty())).collect()
    }

    fn has_own_type(&self, value: &Value) -> bool {
        JsonType::of(value).is_allowed_by(self.kind.name())
    }

    /// The tightest of the `min…` and `max…` keywords for `what`, such as `Length`.
    pub(super) fn size(&self, what: &str) -> (usize, Option<usize>) {
        let sizes = |side| -> Vec<_> {
            let keyword = format!("{side}{what}");
            self.keyword(&keyword).filter_map(Value::as_f64).map(|size| size as usize).collect()
        };
        (sizes("min").into_iter().max().unwrap_or(0), sizes("max").into_iter().min())
    }

    /// The values of this shape's type that `const` or `enum` lists, if there is either.
    pub(super) fn own_choices(&self) -> Option<Vec<&'a Value>> {
        Some(self.choices()?.iter().copied().filter(|choice| self.has_own_type(choice)).collect())
    }

    /// What the schema's author gave as `examples` and `default`.
    pub(super) fn examples(&self) -> Vec<&'a Value> {
        let listed = self.keyword("examples").filter_map(Value::as_array).flatten();
        listed.chain(self.keyword("default")).filter(|value| self.has_own_type(value)).collect()
    }

    /// The names of the fields that are listed or required.
    pub(super) fn field_names(&self) -> BTreeSet<&'a str> {
        self.fields().map(|(name, _)| name).chain(self.required()).collect()
    }

    /// The schemas for the element at this index. What `contains` asks for comes after any tuple.
    pub(super) fn element(&self, index: usize) -> Vec<&'a Value> {
        let (mut schemas, start) = (self.item_schemas(index), self.tuple_length());
        if (start..start + self.least_contained()).contains(&index) {
            schemas.extend(self.keyword("contains"));
        }
        if schemas.is_empty() { self.keyword("unevaluatedItems").collect() } else { schemas }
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

pub(super) fn texts(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}
