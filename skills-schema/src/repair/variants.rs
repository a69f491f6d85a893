//! Works out which variant of an object the sender meant, so that no repair turns it into another.

use skills_contract::schema::JsonType;
use skills_contract::schema::cases::Case;

use super::cases::CaseCache;
use super::text::reads_as;
use crate::json::Tree;

/// The evidence against a variant. The fields are compared in order, strongest first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Distance {
    wrong_tags: usize,
    unknown_keys: usize,
    /// Even a key without a value tells which variant the sender had in mind.
    unknown_nulls: usize,
    missing_values: usize,
}

/// The cases that allow an object, each with its distance from the object that was sent.
pub(super) struct Variants<'w, 'a>(Vec<(&'w Case<'a>, Distance)>);

impl<'w, 'a> Variants<'w, 'a> {
    pub(super) fn of<'m>(
        members: impl Iterator<Item = &'m (String, Tree)> + Clone,
        all: &'w [Case<'a>],
        cache: &mut CaseCache<'a>,
    ) -> Self {
        let objects = all.iter().filter(|case| case.allows(JsonType::Object));
        let mut variants: Vec<_> = objects.map(|case| (case, Distance::default())).collect();
        if variants.len() > 1 {
            for (case, distance) in &mut variants {
                *distance = Distance::between(members.clone(), case, cache);
            }
        }
        Self(variants)
    }

    /// The variants that the sent values do not rule out. Every variant that fits is among them.
    pub(super) fn possible(&self) -> Vec<&'w Case<'a>> {
        self.nearest(|distance| (distance.wrong_tags, distance.unknown_keys))
    }

    /// The possible variants that are also closest in their nulls and missing fields.
    pub(super) fn likeliest(&self) -> Vec<&'w Case<'a>> {
        self.nearest(|distance| distance)
    }

    /// Whether this key may be dropped: it is optional in the likeliest variants, or it belongs
    /// only to variants with another tag, as happens when a view merges them into one object.
    pub(super) fn may_lack(&self, key: &str) -> bool {
        let (likeliest, tagged) = (self.likeliest(), self.nearest(|distance| distance.wrong_tags));
        let is_foreign = || {
            self.0.iter().any(|(case, _)| lists(case, key))
                && !tagged.iter().any(|case| lists(case, key))
        };
        !likeliest.is_empty()
            && !likeliest.iter().any(|case| case.required().any(|name| name == key))
            && (likeliest.iter().all(|case| lists(case, key)) || is_foreign())
    }

    /// Whether each of the likeliest variants was also among the likeliest `before`.
    pub(super) fn stay_within(&self, before: &Self) -> bool {
        let before = before.likeliest();
        self.likeliest().iter().all(|&case| before.iter().any(|&other| std::ptr::eq(case, other)))
    }

    fn nearest<K: Ord>(&self, measure: impl Fn(Distance) -> K) -> Vec<&'w Case<'a>> {
        let least = self.0.iter().map(|&(_, distance)| measure(distance)).min();
        let nearest = self.0.iter().filter(|&&(_, distance)| Some(measure(distance)) == least);
        nearest.map(|&(case, _)| case).collect()
    }
}

impl Distance {
    fn between<'m, 'a>(
        members: impl Iterator<Item = &'m (String, Tree)> + Clone,
        case: &Case<'a>,
        cache: &mut CaseCache<'a>,
    ) -> Self {
        let is_missing = |name: &&str| !members.clone().any(|(key, _)| key == name);
        let missing_values = case.required().filter(is_missing).count();
        let mut distance = Self { missing_values, ..Self::default() };
        for (key, member) in members {
            let cases = cache.of_member(&[case], key);
            let could_be = |text: &str| {
                let mut choices = cases.iter().map(Case::choices);
                choices.any(|list| list.is_none_or(|all| all.iter().any(|one| reads_as(text, one))))
            };
            match member {
                Tree::Null if cases.iter().any(|case| case.allows(JsonType::Null)) => {}
                Tree::Null if case.required().any(|name| name == key) => {
                    distance.missing_values += 1
                }
                Tree::Null => distance.unknown_nulls += usize::from(!lists(case, key)),
                _ if cases.is_empty() => distance.unknown_keys += 1,
                Tree::String(text) if !could_be(text) => distance.wrong_tags += 1,
                Tree::Bool(flag) if !could_be(&flag.to_string()) => distance.wrong_tags += 1,
                _ => {}
            }
        }
        distance
    }
}

fn lists(case: &Case<'_>, key: &str) -> bool {
    case.keyword("properties").any(|fields| fields.get(key).is_some())
}
