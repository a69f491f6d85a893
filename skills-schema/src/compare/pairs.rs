//! Two versions of a schema, place by place.

use std::collections::{HashMap, HashSet, VecDeque};
use std::fmt;

use serde_json::Value;
use skills_contract::schema::place::ANY;
use skills_contract::schema::walk::addresses;
use skills_contract::schema::{Place, pointer, tag, walk};

/// The path to a place in a value. It displays as `.items[].quantity`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Path(Vec<Step>);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Step {
    Field(String),
    Index(usize),
    Any,
}

impl Path {
    pub(super) fn field(&self, name: &str) -> Self {
        self.then(Step::Field(name.to_owned()))
    }

    /// The child of `parent` that the last step of this path leads to.
    pub(super) fn last_step_from<'a>(&self, parent: &Place<'a>) -> Place<'a> {
        match self.0.last() {
            Some(Step::Field(name)) => {
                // `child` would add the items of a list, as in `anyOf: [T, list of T]`.
                let mut objects = parent.clone();
                let names = |schema, name| walk::types(schema).any(|it| it == name);
                objects.schemas.retain(|schema| !names(schema, "array") || names(schema, "object"));
                objects.child(name)
            }
            Some(Step::Index(index)) => parent.child(&index.to_string()),
            Some(Step::Any) => parent.child(ANY),
            None => parent.clone(),
        }
    }

    fn then(&self, step: Step) -> Self {
        Self([&self.0[..], &[step]].concat())
    }

    /// Whether the value has anything at this path.
    pub fn is_in(&self, value: &Value) -> bool {
        let found = self.0.iter().fold(vec![value], |values, step| match step {
            Step::Field(name) => values.into_iter().filter_map(|it| it.get(name)).collect(),
            Step::Index(index) => values.into_iter().filter_map(|it| it.get(index)).collect(),
            Step::Any => values.into_iter().flat_map(walk::inner_values).collect(),
        });
        !found.is_empty()
    }

    /// How many steps further than the JSON Pointer this path goes, if it passes through it.
    pub fn steps_past(&self, pointer: &str) -> Option<usize> {
        let mut steps = self.0.iter();
        let passes = pointer::segments(pointer).all(|segment| match steps.next() {
            Some(Step::Field(name)) => *name == segment,
            Some(Step::Index(index)) => segment.parse() == Ok(*index),
            Some(Step::Any) => true,
            None => false,
        });
        passes.then_some(steps.len())
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|step| match step {
            Step::Field(name) => write!(f, ".{name}"),
            Step::Index(index) => write!(f, "[{index}]"),
            Step::Any => f.write_str("[]"),
        })
    }
}

/// What each version says of one place.
pub(super) struct Pair<'a> {
    pub(super) path: Path,
    pub(super) old: Place<'a>,
    pub(super) new: Place<'a>,
}

/// A field that every value of `wanted` has, and that a value of `given` may lack.
pub fn unpromised_field(wanted: &Value, given: &Value) -> Option<Path> {
    pairs(wanted, given).into_iter().find_map(|Pair { path, old: wanted, new: given }| {
        let mut names = wanted.field_names().into_iter();
        Some(path.field(names.find(|name| wanted.requires(name) && !given.requires(name))?))
    })
}

/// The places that both versions have, outermost first. A reused or recursive type is visited once.
pub(super) fn pairs<'a>(old: &'a Value, new: &'a Value) -> Vec<Pair<'a>> {
    let root = Pair { path: Path::default(), old: Place::root(old), new: Place::root(new) };
    let (mut waiting, mut seen, mut pairs) = (VecDeque::from([root]), HashSet::new(), Vec::new());
    while let Some(pair) = waiting.pop_front() {
        if seen.insert((addresses(&pair.old.schemas), addresses(&pair.new.schemas))) {
            waiting.extend(pair.children());
            pairs.push(pair);
        }
    }
    pairs
}

impl<'a> Pair<'a> {
    /// Whether both versions let an `object`, or an `array`, stand here.
    pub(super) fn both_allow(&self, name: &str) -> bool {
        let keywords = match name {
            "object" => ["properties", "additionalProperties"],
            _ => ["prefixItems", "items"],
        };
        // An alternative may describe fields or items without naming its type.
        let is_implied = |it: &&Value| it.get("type").is_none() && walk::has_any(it, &keywords);
        [&self.old, &self.new].into_iter().all(|place| {
            let types = place.types();
            types.is_empty() || types.contains(&name) || place.schemas.iter().any(is_implied)
        })
    }

    /// The two places without the variants that only one has. A variant that comes or goes is
    /// then one change, to its tag, and not one for each of its fields.
    pub(super) fn shared_variants(&self) -> (Place<'a>, Place<'a>) {
        let shared = |own: &Place<'a>, other: &Place<'a>| {
            let mut shared = own.clone();
            if own.keyword("anyOf").chain(own.keyword("oneOf")).next().is_some() {
                // The variants share a tag's field, whose values are gathered only once.
                let mut by_field = HashMap::new();
                shared.schemas.retain(|schema| {
                    tags(schema).all(|(field, tag)| {
                        let values =
                            by_field.entry(field).or_insert_with(|| tag_values(other, field));
                        values.as_ref().is_none_or(|values| values.contains(&tag))
                    })
                });
            }
            shared
        };
        (shared(&self.old, &self.new), shared(&self.new, &self.old))
    }

    /// The fields, items and map values that both versions have here.
    fn children(&self) -> Vec<Self> {
        let (old, new) = self.shared_variants();
        self.children_of(&old, &new)
    }

    /// As [`children`](Self::children), for a caller that has the shared variants.
    pub(super) fn children_of(&self, old: &Place<'a>, new: &Place<'a>) -> Vec<Self> {
        let child = |step, [old, new]: [&Place<'a>; 2]| {
            let path = self.path.then(step);
            Self { old: path.last_step_from(old), new: path.last_step_from(new), path }
        };
        let mut children = Vec::new();
        let new_names = new.field_names();
        let all_tags: Vec<_> = self.old.schemas.iter().flat_map(|schema| tags(schema)).collect();
        for name in old.field_names().into_iter().filter(|name| new_names.contains(name)) {
            let is_tag = all_tags.iter().any(|&(field, _)| field == Some(name));
            let places = if is_tag { [&self.old, &self.new] } else { [old, new] };
            children.push(child(Step::Field(name.to_owned()), places));
        }
        if self.both_allow("array") {
            let tuples = old.keyword("prefixItems").chain(new.keyword("prefixItems"));
            let longest = tuples.filter_map(Value::as_array).map(Vec::len).max().unwrap_or(0);
            children.extend((0..longest).map(|index| child(Step::Index(index), [old, new])));
        }
        let others = child(Step::Any, [old, new]);
        if (self.both_allow("array") || self.both_allow("object"))
            && !(accepts_nothing(&others.old) || accepts_nothing(&others.new))
        {
            children.push(others);
        }
        children
    }
}

/// The constants that a place, or its `field`, may be. `None` for a listed field that names none.
fn tag_values<'a>(place: &Place<'a>, field: Option<&str>) -> Option<Vec<&'a Value>> {
    let Some(name) = field else { return Some(place.choices().collect()) };
    let values = Vec::from_iter(place.child(name).choices());
    (!values.is_empty() || !place.field_names().contains(&name)).then_some(values)
}

/// Whether no value is allowed at this place.
pub(super) fn accepts_nothing(place: &Place<'_>) -> bool {
    !place.schemas.is_empty() && place.schemas.iter().all(|&schema| schema == false)
}

/// The constants that tell a variant from the others: its own, or those of its fields.
pub(super) fn tags(variant: &Value) -> impl Iterator<Item = (Option<&str>, &Value)> {
    let of_fields = tag::constant_fields(variant).map(|(name, constant)| (Some(name), constant));
    of_fields.chain(tag::constant(variant).map(|constant| (None, constant)))
}

/// The strings, lists and maps whose size the schema leaves open.
pub fn unbounded(schema: &Value) -> Vec<Path> {
    const SHORT_FORMATS: &[&str] = &["date", "date-time", "ip", "ipv4", "ipv6", "time", "uuid"];
    let is_unbounded = |place: &Place<'_>| {
        let lacks = |keyword| place.keyword(keyword).next().is_none();
        let is_short = |format: &Value| SHORT_FORMATS.iter().any(|short| format == short);
        let is_open = !accepts_nothing(&place.child(ANY));
        place.choices().next().is_none()
            && place.types().into_iter().any(|name| match name {
                // A pattern may well set a length.
                "string" => {
                    lacks("maxLength") && lacks("pattern") && !place.keyword("format").any(is_short)
                }
                "array" => is_open && lacks("maxItems"),
                "object" => is_open && lacks("maxProperties"),
                _ => false,
            })
    };
    let places = pairs(schema, schema).into_iter();
    places.filter(|pair| is_unbounded(&pair.new)).map(|pair| pair.path).collect()
}

/// The integers that may be past 2^53, beyond which JavaScript rounds them.
pub fn wide_integers(schema: &Value) -> Vec<Path> {
    let is_wide = |place: &Place<'_>| {
        let is_exact = |limit: &Value| limit.as_f64().is_some_and(|it| it <= (1_u64 << 53) as f64);
        place.types().contains(&"integer")
            && place.choices().next().is_none()
            && !place.keyword("maximum").chain(place.keyword("exclusiveMaximum")).any(is_exact)
    };
    let places = pairs(schema, schema).into_iter();
    places.filter(|pair| is_wide(&pair.new)).map(|pair| pair.path).collect()
}
