//! What was changed in a schema, in plain words. Whether that is safe is for
//! [`covers`](super::covers) to say.

mod alternatives;
mod keywords;
mod variants;

use std::collections::BTreeSet;

use serde_json::Value;
use skills_contract::schema::place::ANY;
use skills_contract::schema::{Place, walk};

use self::keywords::changed_keywords;
use super::pairs::{Pair, Path, accepts_nothing, pairs, tags};
use crate::wording::{self, either};

/// One change at one place.
#[derive(Debug)]
pub struct Difference {
    /// Where in a value.
    pub path: Path,
    /// Such as `must now be at most 50 (was at most 100)`.
    pub words: String,
    /// Its likely effect, ignoring all other changes.
    pub effect: Effect,
    /// The [`rule`](skills_contract::Detail::rule) of a violation that it causes, if that is known.
    pub rule: Option<String>,
    /// Whether it brings a field that was not there.
    pub is_new_field: bool,
    /// Whether it takes a field off the list.
    pub is_removal: bool,
    /// Whether it removes a field whose values are still allowed, as an unlisted field.
    pub is_lost_field: bool,
    /// The old and the new text, in full, if an annotation with text changed.
    pub texts: Option<[String; 2]>,
}

/// What a change does to the values that a schema accepts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Only an annotation changed.
    None,
    /// The same values are accepted, but callers lose an annotation: a `unit`, or `writeOnly`.
    Redefines,
    /// Fewer values are accepted.
    Narrows,
    /// More values are accepted.
    Widens,
    /// Some values may be lost and others gained.
    Either,
}

/// The changes from `old` to `new`, outermost first.
pub fn differences(old: &Value, new: &Value) -> Vec<Difference> {
    let at = |pair: &Pair<'_>| {
        let (old, new) = pair.shared_variants();
        let mut found = Vec::from_iter(types(pair));
        let keywords = changed_keywords(&pair.path, &old, &new).into_values();
        match alternatives::mixed_rules(pair) {
            Some(all) => found.extend(keywords.filter(|it| it.effect.is_of_note()).chain(all)),
            None => found.extend(choices(pair).into_iter().chain(keywords)),
        }
        if pair.both_allow("object") {
            found.extend(alternatives::needed_fields(pair));
            found.extend(fields(&pair.path, &old, &new));
            found.extend(variants::hidden_changes(&Pair { path: pair.path.clone(), old, new }));
        }
        found
    };
    pairs(old, new).iter().flat_map(at).collect()
}

impl Effect {
    /// Whether only an annotation changed, so that the same values are accepted.
    pub fn is_of_note(self) -> bool {
        matches!(self, Self::None | Self::Redefines)
    }
}

impl Difference {
    fn new(path: &Path, effect: Effect, words: impl Into<String>) -> Self {
        let (path, words) = (path.clone(), words.into());
        Self {
            path,
            words,
            effect,
            rule: None,
            is_new_field: false,
            is_removal: false,
            is_lost_field: false,
            texts: None,
        }
    }

    fn with_rule(self, rule: &str) -> Self {
        Self { rule: Some(rule.to_owned()), ..self }
    }
}

/// The value with `1` for each `1.0`, which means the same to a schema.
pub fn with_plain_integers(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(with_plain_integers).collect(),
        Value::Object(all) => all.into_iter().map(|it| (it.0, with_plain_integers(it.1))).collect(),
        _ => wording::as_integer(&value).unwrap_or(value),
    }
}

fn plain(value: &Value) -> String {
    with_plain_integers(value.clone()).to_string()
}

fn types(Pair { path, old, new }: &Pair<'_>) -> Option<Difference> {
    let includes = |wide: &[&str], narrow: &[&str]| {
        let has =
            |name: &&str| wide.contains(name) || *name == "integer" && wide.contains(&"number");
        wide.is_empty() || !narrow.is_empty() && narrow.iter().all(has)
    };
    let words = |names: &[&str]| match names {
        [] => "any value".to_owned(),
        _ => either(&names.iter().map(|name| wording::a_type(name)).collect::<Vec<_>>()),
    };
    let (old, new) = (old.types(), new.types());
    let effect = match (includes(&old, &new), includes(&new, &old)) {
        (true, true) => return None,
        (true, false) => Effect::Narrows,
        (false, true) => Effect::Widens,
        (false, false) => Effect::Either,
    };
    let words = format!("was {}, and is now {}", words(&old), words(&new));
    Some(Difference::new(path, effect, words).with_rule("type"))
}

fn choices(Pair { path, old, new }: &Pair<'_>) -> Vec<Difference> {
    let listed = |place: &Place<'_>| -> BTreeSet<_> {
        place.choices().filter(|choice| !choice.is_null()).map(plain).collect()
    };
    let (old, new) = (listed(old), listed(new));
    let lost =
        if old.is_empty() || !new.is_empty() { "may no longer be" } else { "need no longer be" };
    let gained = if old.is_empty() { "must now be" } else { "may now also be" };
    let (of_lost, of_gained) = match old.is_empty() || new.is_empty() {
        true => (Effect::Widens, Effect::Narrows),
        false => (Effect::Narrows, Effect::Widens),
    };
    [(&old - &new, lost, of_lost), (&new - &old, gained, of_gained)]
        .into_iter()
        .filter(|(values, ..)| !values.is_empty())
        .map(|(values, verb, effect)| {
            Difference::new(path, effect, format!("{verb} {}", either(&Vec::from_iter(values))))
                .with_rule("enum")
        })
        .collect()
}

fn fields(path: &Path, old: &Place<'_>, new: &Place<'_>) -> Vec<Difference> {
    let (old_names, new_names) = (old.field_names(), new.field_names());
    let (was_closed, is_closed) =
        (accepts_nothing(&old.child(ANY)), accepts_nothing(&new.child(ANY)));
    let mut names = BTreeSet::from_iter([&old_names[..], &new_names].concat());
    names.extend(old.schemas.iter().chain(&new.schemas).flat_map(|schema| walk::required(schema)));

    let of_field = |name: &str| {
        let listed = (old_names.contains(&name), new_names.contains(&name));
        let (effect, words) = match (listed, requires(old, name), requires(new, name)) {
            ((false, true), _, true) if was_closed => (Effect::Either, "is a new required field"),
            ((false, true), _, true) => (Effect::Narrows, "is a new required field"),
            ((false, true), ..) if was_closed => (Effect::Widens, "is a new optional field"),
            ((false, true), ..) => (Effect::Narrows, "is a new optional field"),
            ((true, false), true, _) if is_closed => (Effect::Either, "was removed"),
            ((true, false), ..) if is_closed => (Effect::Narrows, "was removed"),
            ((true, false), ..) => (Effect::Widens, "was removed"),
            (_, false, true) => (Effect::Narrows, "is now required"),
            (_, true, false) => (Effect::Widens, "is no longer required"),
            _ => return None,
        };
        let rule = (requires(old, name) != requires(new, name) && effect != Effect::Either)
            .then(|| "required".to_owned());
        Some(Difference {
            rule,
            is_new_field: listed == (false, true),
            is_removal: listed == (true, false),
            is_lost_field: listed == (true, false)
                && old.child(name).types() == new.child(name).types(),
            ..Difference::new(&path.field(name), effect, words)
        })
    };
    let mut found: Vec<_> = names.into_iter().filter_map(of_field).collect();
    let change = match (was_closed, is_closed) {
        (false, true) => Some((Effect::Narrows, "may no longer have other fields")),
        (true, false) => Some((Effect::Widens, "may now have other fields")),
        _ => None,
    };
    let change = change.map(|(effect, words)| Difference::new(path, effect, words));
    found.extend(change.map(|it| it.with_rule("additionalProperties")));
    found
}

/// Whether the field must be there, always or in one of the tagged variants.
fn requires(place: &Place<'_>, field: &str) -> bool {
    let in_variant = |it: &&Value| walk::requires(it, field) && tags(it).next().is_some();
    place.requires(field) || place.schemas.iter().any(in_variant)
}
