//! A schema as a list of cases, with `$ref`, `allOf`, `anyOf` and `oneOf` multiplied out.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::contract::schema::Part;

/// Past this, no enum would be pleasant, and the list can grow exponentially.
const MOST_CASES: usize = 1024;

/// The keywords that have no say in what a type holds.
const INERT: &[&str] = &[
    "$comment",
    "$defs",
    "$id",
    "$ref",
    "$schema",
    "allOf",
    "anyOf",
    "default",
    "definitions",
    "deprecated",
    "description",
    "examples",
    "oneOf",
    "readOnly",
    "title",
    "writeOnly",
];

/// A JSON type. They are in the order in which an untagged enum must try them,
/// since serde also reads a struct from an array, and a unit variant from an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Array,
    Object,
    String,
    Integer,
    /// A number that is not an integer.
    Fraction,
    Boolean,
    Null,
}

impl Kind {
    fn named(name: &Value) -> &'static [Self] {
        match name.as_str() {
            Some("array") => &[Self::Array],
            Some("object") => &[Self::Object],
            Some("string") => &[Self::String],
            Some("integer") => &[Self::Integer],
            Some("number") => &[Self::Integer, Self::Fraction],
            Some("boolean") => &[Self::Boolean],
            _ => &[Self::Null],
        }
    }

    fn of(value: &Value) -> Self {
        match value {
            Value::Array(_) => Self::Array,
            Value::Object(_) => Self::Object,
            Value::String(_) => Self::String,
            Value::Number(number)
                if number.as_f64().is_some_and(|number| number.fract() != 0.0) =>
            {
                Self::Fraction
            }
            Value::Number(_) => Self::Integer,
            Value::Bool(_) => Self::Boolean,
            Value::Null => Self::Null,
        }
    }
}

/// Schemas that all apply to one value. With none, any value will do.
pub(super) type AllOf<'a> = Vec<Part<'a>>;

/// What tells one list of cases from another: the pointers of the parts that matter.
pub(super) type Key = Vec<BTreeSet<String>>;

/// One way for a value to be valid.
#[derive(Clone, Default)]
pub(super) struct Case<'a> {
    /// From the outside in.
    pub(super) parts: AllOf<'a>,
    /// An object of this case may have the fields of another too.
    pub(super) overlaps: bool,
}

/// The cases of a value that meets one of `sources`.
pub(super) fn cases<'a>(sources: &[AllOf<'a>]) -> Vec<Case<'a>> {
    let mut cases = Vec::new();
    for source in sources {
        let start = vec![Case::default()];
        match source.iter().try_fold(start, |cases, part| multiply(cases, part)) {
            Some(found) => cases.extend(found),
            None => cases.push(Case::default()),
        }
    }
    let mut seen = BTreeSet::new();
    cases.retain(|case| {
        case.kinds().is_none_or(|kinds| !kinds.is_empty())
            && seen.insert((case.key(), case.is_secret()))
    });
    cases
}

/// The cases that also meet `part`, or `None` if they are too many.
fn multiply<'a>(cases: Vec<Case<'a>>, part: &Part<'a>) -> Option<Vec<Case<'a>>> {
    if part.schema == false {
        return Some(Vec::new());
    }
    // A reference may lead back to a part that a case has already met.
    let (done, mut cases): (Vec<_>, Vec<_>) = (cases.into_iter())
        .partition(|case| case.parts.iter().any(|met| met.pointer == part.pointer));
    if cases.is_empty() {
        return Some(done);
    }
    for case in &mut cases {
        case.parts.push(part.clone());
    }
    for inner in part.target().into_iter().chain(part.each("allOf")) {
        cases = multiply(cases, &inner)?;
    }
    for keyword in ["anyOf", "oneOf"].into_iter().filter(|keyword| part.has(keyword)) {
        let ways = part.each(keyword).map(|way| multiply(cases.clone(), &way));
        let ways = ways.collect::<Option<Vec<_>>>()?;
        let with_objects =
            ways.iter().filter(|way| way.iter().any(|case| case.admits(Kind::Object)));
        let overlap = keyword == "anyOf" && with_objects.count() > 1;
        cases = ways.concat();
        for case in &mut cases {
            case.overlaps |= overlap;
        }
    }
    cases.extend(done);
    (cases.len() <= MOST_CASES).then_some(cases)
}

pub(super) fn key(cases: &[Case<'_>]) -> Key {
    cases.iter().map(Case::key).collect()
}

/// The parts that all the cases have, from the outside in.
pub(super) fn shared<'a>(cases: &[Case<'a>]) -> Vec<Part<'a>> {
    let is_in =
        |case: &Case<'_>, part: &Part<'_>| case.parts.iter().any(|own| own.pointer == part.pointer);
    let first = cases.iter().take(1).flat_map(|case| &case.parts);
    first.filter(|part| cases.iter().all(|case| is_in(case, part))).cloned().collect()
}

impl<'a> Case<'a> {
    pub(super) fn significant(&self) -> impl Iterator<Item = &Part<'a>> {
        self.parts.iter().filter(|part| {
            let mut keywords = part.schema.as_object().into_iter().flatten();
            keywords.any(|(keyword, _)| !INERT.contains(&keyword.as_str()))
        })
    }

    fn key(&self) -> BTreeSet<String> {
        self.significant().map(|part| part.pointer.clone()).collect()
    }

    /// Each value that the parts give `keyword`.
    pub(super) fn all(&self, keyword: &str) -> Vec<Part<'a>> {
        self.parts.iter().filter_map(|part| part.get(keyword)).collect()
    }

    pub(super) fn has(&self, keyword: &str) -> bool {
        self.parts.iter().any(|part| part.has(keyword))
    }

    pub(super) fn says(&self, keyword: &str, value: impl Into<Value>) -> bool {
        let value = value.into();
        self.parts.iter().any(|part| part.schema[keyword] == value)
    }

    pub(super) fn is_secret(&self) -> bool {
        self.says("writeOnly", true)
    }

    /// The values that `enum` and `const` leave, if there is either.
    pub(super) fn choices(&self) -> Option<Vec<&'a Value>> {
        let lists = (self.all("enum").into_iter())
            .map(|list| list.schema.as_array().into_iter().flatten().collect())
            .chain(self.all("const").into_iter().map(|one| vec![one.schema]));
        // `1` and `1.0` are one value to a schema.
        let same = |a: &Value, b: &Value| a == b || (!a.is_string() && Kind::of(a) == Kind::of(b));
        lists.reduce(|mut left: Vec<_>, right| {
            left.retain(|a| right.iter().any(|b| same(a, b)));
            left
        })
    }

    /// The JSON types that a value can have, or `None` if nothing is said of them.
    pub(super) fn kinds(&self) -> Option<BTreeSet<Kind>> {
        let typed = (self.parts.iter().filter(|part| part.has("type"))).map(|part| {
            part.each("type").flat_map(|name| Kind::named(name.schema)).copied().collect()
        });
        let chosen = self.choices().map(|choices| choices.into_iter().map(Kind::of).collect());
        let stated = typed.chain(chosen).reduce(|a: BTreeSet<_>, b| &a & &b);
        // Whoever lists properties or items, and no type, means that type.
        stated.or_else(|| match (self.has("properties"), self.has("items")) {
            (true, false) => Some([Kind::Object].into()),
            (false, true) => Some([Kind::Array].into()),
            _ => None,
        })
    }

    pub(super) fn admits(&self, kind: Kind) -> bool {
        self.kinds().is_none_or(|kinds| kinds.contains(&kind))
    }

    /// The innermost description, which for an alternative is its own.
    pub(super) fn own_description(&self, shared: &[Part<'_>]) -> String {
        let is_own = |part: &&Part<'_>| shared.iter().all(|other| other.pointer != part.pointer);
        description(self.parts.iter().filter(is_own))
    }
}

/// The first description, or else the first title.
pub(super) fn description<'a: 'b, 'b>(parts: impl Iterator<Item = &'b Part<'a>> + Clone) -> String {
    let first = |keyword| parts.clone().find_map(|part| part.text(keyword));
    first("description").or_else(|| first("title")).unwrap_or_default().to_owned()
}
