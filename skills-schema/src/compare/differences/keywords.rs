//! The changes to single keywords, such as a bound or a default.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use skills_contract::schema::keywords::{self, Bound, Class, Role};
use skills_contract::schema::{FOREIGN, Place, walk};

use crate::compare::pairs::{Path, tags};
use crate::compare::reduce::is_enforced;
use crate::compare::{Difference, Effect};
use crate::wording::{self, either, shorten};

/// Whether changes to the keyword are reported as changes to types, choices, fields or children.
fn is_structural(keyword: &str) -> bool {
    let entry = keywords::get(keyword);
    entry.class == Class::Combinator
        || matches!(entry.subschemas, Some((Role::Child, _))) && keyword != "patternProperties"
        || matches!(keyword, "type" | "const" | "enum" | "required")
}

pub(super) fn changed_keywords<'a>(
    path: &Path,
    old: &Place<'a>,
    new: &Place<'a>,
) -> BTreeMap<&'a str, Difference> {
    let (old, new, none) = (keyword_values(old), keyword_values(new), KeywordValues::new());
    let of_keyword = |&keyword: &&'a str| {
        let (old, new) = (old.get(keyword).unwrap_or(&none), new.get(keyword).unwrap_or(&none));
        (!old.keys().eq(new.keys())).then(|| (keyword, describe(path, keyword, old, new)))
    };
    BTreeSet::from_iter(old.keys().chain(new.keys())).into_iter().filter_map(of_keyword).collect()
}

/// The values that one keyword has at a place, keyed by a text that is equal for equal meanings.
type KeywordValues<'a> = BTreeMap<String, &'a Value>;

fn keyword_values<'a>(place: &Place<'a>) -> BTreeMap<&'a str, KeywordValues<'a>> {
    let mut found = BTreeMap::<_, KeywordValues<'a>>::new();
    for &schema in &place.schemas {
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            let meaning = match keyword.as_str() {
                keyword if is_structural(keyword) => continue,
                keyword if is_enforced(keyword, value) => phrase(keyword, value),
                // These only name types, or change with the version of the schema generator.
                "title" | "definitions" | FOREIGN => continue,
                keyword if keyword.starts_with('$') || value.is_null() => continue,
                "description" => {
                    let words = value.as_str().unwrap_or_default().split_whitespace();
                    let variant = tags(schema).filter(|_| !std::ptr::eq(schema, place.schemas[0]));
                    format!("{:?} {:?}", Vec::from_iter(variant), Vec::from_iter(words))
                }
                _ => super::plain(value),
            };
            found.entry(keyword.as_str()).or_default().insert(meaning, value);
        }
    }
    found
}

fn phrase(keyword: &str, value: &Value) -> String {
    wording::constraint(keyword, value).map_or_else(|| value.to_string(), |(_, phrase)| phrase)
}

fn describe(
    path: &Path,
    keyword: &str,
    old: &KeywordValues<'_>,
    new: &KeywordValues<'_>,
) -> Difference {
    let values = || old.values().chain(new.values());
    let only = |own: &KeywordValues<'_>, other: &KeywordValues<'_>| {
        let texts = own.keys().filter(|text| !other.contains_key(*text));
        texts.map(|text| shorten(text, 80)).collect::<Vec<_>>()
    };
    let verb = values().find_map(|value| Some(wording::constraint(keyword, value)?.0));
    let is_rule = values().any(|value| is_enforced(keyword, value));
    let verb = verb.filter(|_| is_rule).map(|verb| verb.trim_start_matches("must "));
    let words = match (verb, &only(old, new)[..], &only(new, old)[..]) {
        _ if keyword == "description" => "its description changed".to_owned(),
        (Some(verb), [], new) => format!("must now {verb} {}", either(new)),
        (Some(verb), old, []) => format!("need no longer {verb} {}", either(old)),
        (Some(verb), old, new) => format!("must now {verb} {} (was {})", either(new), either(old)),
        (None, [], new) => format!("its `{keyword}` is now {}", either(new)),
        (None, old, []) => format!("its `{keyword}` is no longer {}", either(old)),
        (None, old, new) => format!("its `{keyword}` is now {} (was {})", either(new), either(old)),
    };
    let is_withdrawn = old.iter().any(|(text, &value)| value != false && !new.contains_key(text));
    let effect = match keyword {
        _ if is_rule => effect(keyword, old, new),
        "unit" | "writeOnly" if is_withdrawn => Effect::Redefines,
        _ => Effect::None,
    };
    let has_text = values().flat_map(|it| walk::nested_values(it)).any(|it| it.is_string());
    let text = |own: &KeywordValues<'_>, other: &KeywordValues<'_>| {
        let changed = own.iter().filter(|(meaning, _)| !other.contains_key(*meaning));
        let texts = changed.map(|(_, it)| it.as_str().map_or_else(|| it.to_string(), Into::into));
        texts.collect::<Vec<_>>().join("\n")
    };
    let texts = (has_text && !is_rule).then(|| [text(old, new), text(new, old)]);
    Difference {
        rule: verb.map(|_| keyword.to_owned()),
        texts,
        ..Difference::new(path, effect, words)
    }
}

fn effect(keyword: &str, old: &KeywordValues<'_>, new: &KeywordValues<'_>) -> Effect {
    let numbers =
        |all: &KeywordValues<'_>| Vec::from_iter(all.values().map(|value| value.as_f64()));
    match (&numbers(old)[..], &numbers(new)[..], keywords::bound(keyword)) {
        ([], ..) => Effect::Narrows,
        (_, [], _) => Effect::Widens,
        ([Some(old)], [Some(new)], Some(end)) if old != new => {
            if (new > old) == (end == Bound::Lower) { Effect::Narrows } else { Effect::Widens }
        }
        _ => Effect::Either,
    }
}
