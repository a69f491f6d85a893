//! The changes to one variant that the merged view of all variants hides. Two variants may swap
//! their defaults, or one may lose a field that another still has.

use std::collections::HashSet;

use serde_json::Value;
use skills_contract::schema::{Place, walk};

use super::keywords::changed_keywords;
use super::{Difference, fields};
use crate::compare::pairs::{Pair, tags};

/// How many levels of fields and items below a variant are looked at.
const DEEPEST: usize = 3;

/// One place in a variant.
struct Site<'a> {
    /// What the variant says of it.
    own: Pair<'a>,
    /// What all variants together say of it, in the old and the new version.
    merged: [Place<'a>; 2],
    /// What the new version says of it in the part that all variants share.
    common: Place<'a>,
}

pub(super) fn hidden_changes(merged: &Pair<'_>) -> Vec<Difference> {
    let Pair { path, old, new } = merged;
    let of_variants = Vec::from_iter(variants(new).flat_map(|schema| new.part(schema).schemas));
    let mut common = new.clone();
    common.schemas.retain(|schema| !walk::includes(&of_variants, schema));

    let mut found = Vec::new();
    for variant in variants(old) {
        // Its tags must identify it in both versions.
        let Some(successor) = same_variant(old, variant).and(same_variant(new, variant)) else {
            continue;
        };
        let own = Pair { path: path.clone(), old: old.part(variant), new: new.part(successor) };
        let site = Site { own, merged: [old.clone(), new.clone()], common: common.clone() };
        let start = found.len();
        site.add_changes(0, &mut found);
        for removal in found[start..].iter_mut().filter(|it| it.is_removal) {
            removal.words = removal_words(variant, new);
        }
    }
    // A variant inside another is visited twice.
    let mut seen = HashSet::new();
    found.retain(|it| seen.insert((it.path.to_string(), it.words.clone(), it.texts.clone())));
    found
}

fn variants<'a>(place: &Place<'a>) -> impl Iterator<Item = &'a Value> {
    place.schemas.iter().copied().filter(|schema| tags(schema).next().is_some())
}

/// The schema with the tags of `variant`, if the place has exactly one.
fn same_variant<'a>(place: &Place<'a>, variant: &Value) -> Option<&'a Value> {
    let mut same = place.schemas.iter().copied().filter(|schema| tags(schema).eq(tags(variant)));
    same.next().filter(|_| same.next().is_none())
}

fn removal_words(variant: &Value, merged: &Place<'_>) -> String {
    let is_own = |&(field, tag): &(Option<&str>, &Value)| {
        field.is_some_and(|field| merged.child(field).choices().any(|other| other != tag))
    };
    match tags(variant).find(is_own) {
        Some((_, tag)) => format!("was removed from the variant {tag}"),
        None => "was removed from one variant".to_owned(),
    }
}

impl<'a> Site<'a> {
    fn add_changes(&self, depth: usize, found: &mut Vec<Difference>) {
        let (old, new) = self.own.shared_variants();
        if depth > 0 {
            found.extend(self.annotations(&old, &new));
        }
        // Without this, a recursive enum would be walked once for each of its variants.
        if depth > 0 && !self.may_hide_more() {
            return;
        }
        if self.own.both_allow("object") {
            found.extend(self.removals(&old, &new));
        }
        if depth < DEEPEST {
            for child in
                self.own.children_of(&old, &new).into_iter().chain(self.new_keys(&old, &new))
            {
                self.child(child).add_changes(depth + 1, found);
            }
        }
    }

    fn annotations(&self, old: &Place<'a>, new: &Place<'a>) -> Vec<Difference> {
        let mut changed = changed_keywords(&self.own.path, old, new);
        changed.retain(|_, it| it.effect.is_of_note());
        if !changed.is_empty() {
            let shown = changed_keywords(&self.own.path, &self.merged[0], &self.merged[1]);
            changed.retain(|keyword, _| !shown.contains_key(keyword));
        }
        changed.into_values().collect()
    }

    /// Whether other variants describe fields or items here, which could hide a change below.
    fn may_hide_more(&self) -> bool {
        let mut others = self.merged[1].clone();
        others.schemas.retain(|schema| !walk::includes(&self.own.new.schemas, schema));
        !others.field_names().is_empty() || !others.child("0").schemas.is_empty()
    }

    /// The lost fields that another variant still lists. One that `common` lists has only moved.
    fn removals(&self, old: &Place<'a>, new: &Place<'a>) -> Vec<Difference> {
        let (path, moved) = (&self.own.path, self.common.field_names());
        let hidden = self.merged[1].field_names().into_iter().filter(|name| !moved.contains(name));
        let hidden = Vec::from_iter(hidden.map(|name| path.field(name)));
        let mut removals = fields(path, old, new);
        removals.retain(|it| it.is_removal && hidden.contains(&it.path));
        removals
    }

    /// The keys that a map begins to list, which had the fields of the map's values.
    fn new_keys(&self, old: &Place<'a>, new: &Place<'a>) -> Vec<Pair<'a>> {
        let was_map = !old.types().contains(&"array")
            && old.keyword("additionalProperties").any(Value::is_object);
        let is_new = |name: &&str| was_map && !old.field_names().contains(name);
        let of_key = |name| Pair {
            path: self.own.path.field(name),
            old: old.child(name),
            new: new.child(name),
        };
        new.field_names().into_iter().filter(is_new).map(of_key).collect()
    }

    fn child(&self, own: Pair<'a>) -> Self {
        let step = |place| own.path.last_step_from(place);
        Self { merged: self.merged.each_ref().map(step), common: step(&self.common), own }
    }
}
