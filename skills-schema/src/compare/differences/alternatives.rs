//! The changes to alternatives whose rules would mislead if they were told one by one.

use std::collections::BTreeSet;

use serde_json::Value;
use skills_contract::schema::keywords::{self, Class, UNIONS};
use skills_contract::schema::{Place, walk};

use super::{Difference, Effect, plain};
use crate::compare::pairs::Pair;
use crate::compare::reduce::is_enforced;
use crate::wording::{self, either, shorten};

/// A change to a list such as `anyOf: [{required: [a]}, {required: [b]}]`.
pub(super) fn needed_fields(Pair { path, old, new }: &Pair<'_>) -> Vec<Difference> {
    let (old, new) = (needs(old), needs(new));
    let gained = new.difference(&old).map(|it| (Effect::Narrows, format!("must now have {it}")));
    let lost = old.difference(&new).map(|it| (Effect::Widens, format!("need no longer have {it}")));
    let difference = |(effect, words)| Difference::new(path, effect, words).with_rule("anyOf");
    gained.chain(lost).map(difference).collect()
}

fn needs(place: &Place<'_>) -> BTreeSet<String> {
    let of_branch = |branch: &Value| {
        let is_plain =
            |key: &str| key == "required" || keywords::get(key).class == Class::Annotation;
        let names = BTreeSet::from_iter(walk::required(branch).map(|name| format!("`{name}`")));
        (walk::has_only(branch, is_plain) && !names.is_empty())
            .then(|| Vec::from_iter(names).join(" with "))
    };
    let of_union = |(union, branches): (&str, &[Value])| {
        let names: BTreeSet<_> = branches.iter().map(of_branch).collect::<Option<_>>()?;
        let count = if union == "oneOf" { "just one of " } else { "" };
        Some(format!("{count}{}", either(&Vec::from_iter(names))))
    };
    unions(place).filter_map(of_union).collect()
}

fn unions<'a>(place: &Place<'a>) -> impl Iterator<Item = (&'static str, &'a [Value])> {
    let each = place.schemas.iter().flat_map(|it| UNIONS.map(|key| (key, walk::list(it, key))));
    each.filter(|(_, branches)| !branches.is_empty())
}

/// If either version has alternatives of one type with rules of their own, such as a constant or a
/// pattern, this is all that changed in the place's rules: one difference, or none.
pub(super) fn mixed_rules(Pair { path, old, new }: &Pair<'_>) -> Option<Option<Difference>> {
    let (old_forms, new_forms) = (mixed_forms(old), mixed_forms(new));
    old_forms.as_ref().or(new_forms.as_ref())?;
    let (old, new) = (in_words(old, old_forms), in_words(new, new_forms));
    Some((old != new).then(|| match (&old[..], &new[..]) {
        ("", _) => Difference::new(path, Effect::Narrows, format!("must now {new}")),
        (_, "") => Difference::new(path, Effect::Widens, format!("need no longer {old}")),
        _ => Difference::new(path, Effect::Either, format!("must now {new} (had to {old})")),
    }))
}

fn mixed_forms<'a>(place: &Place<'a>) -> Option<Vec<Place<'a>>> {
    unions(place).find_map(|(_, branches)| {
        let mut forms: Vec<_> = branches.iter().map(|branch| place.part(branch)).collect();
        forms.retain(|form| form.types() != ["null"]);
        let listing = forms.iter().filter(|form| form.choices().next().is_some()).count();
        let types: Vec<_> = forms.iter().map(Place::types).collect();
        let share_a_type = BTreeSet::from_iter(&types).len() < types.len();
        let has_parts = |form: &Place<'_>| {
            form.schemas.iter().any(|it| walk::has_any(it, &["properties", "items", "required"]))
        };
        ((listing > 0 || share_a_type) && listing < forms.len() && !forms.iter().any(has_parts))
            .then_some(forms)
    })
}

/// Such as `be "latest" or match the pattern ^v`.
fn in_words(place: &Place<'_>, forms: Option<Vec<Place<'_>>>) -> String {
    let forms = forms.unwrap_or_default();
    let mut shared = place.clone();
    shared.schemas.retain(|it| !forms.iter().any(|form| walk::includes(&form.schemas, it)));
    let of_form = |form: &Place<'_>| match rules(form) {
        none if none.is_empty() => {
            let types = form.types().into_iter().map(wording::a_type);
            format!(
                "be {}",
                types.reduce(|a, b| format!("{a} or {b}")).unwrap_or("any value".into())
            )
        }
        rules => rules.join(" and "),
    };
    let choice = Vec::from_iter(BTreeSet::from_iter(forms.iter().map(of_form)));
    let mut all = rules(&shared);
    all.extend((!choice.is_empty()).then(|| either(&choice)));
    all.join(", and ")
}

fn rules(place: &Place<'_>) -> Vec<String> {
    let choices = BTreeSet::from_iter(place.choices().filter(|it| !it.is_null()).map(plain));
    let listed = (!choices.is_empty()).then(|| format!("be {}", either(&Vec::from_iter(choices))));
    let keywords = place.schemas.iter().filter_map(|it| it.as_object()).flatten();
    let phrases = keywords.filter(|it| is_enforced(it.0, it.1)).filter_map(|(keyword, value)| {
        let (verb, phrase) = wording::constraint(keyword, value)?;
        Some(format!("{} {}", verb.trim_start_matches("must "), shorten(&phrase, 80)))
    });
    listed.into_iter().chain(phrases).collect()
}
