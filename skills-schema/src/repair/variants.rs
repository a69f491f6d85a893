//! Which variant of an object was meant. No repair may lead to another.

use super::text::reads_as;
use super::ways::{Way, Ways};
use crate::json::Tree;

/// What speaks against a variant, the weightiest first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Distance {
    wrong_tags: usize,
    unknown_keys: usize,
    /// Even a key without a value tells which variant the sender had in mind.
    unknown_nulls: usize,
    missing_values: usize,
}

/// The ways in which an object can be valid, and how far one object is from each.
pub(super) struct Variants<'w, 'a>(Vec<(&'w Way<'a>, Distance)>);

impl<'w, 'a> Variants<'w, 'a> {
    pub(super) fn of<'m>(
        members: impl Iterator<Item = &'m (String, Tree)> + Clone,
        all: &'w [Way<'a>],
        ways: &mut Ways<'a>,
    ) -> Self {
        let objects = all.iter().filter(|way| way.allows("object"));
        let mut variants: Vec<_> = objects.map(|way| (way, Distance::default())).collect();
        if variants.len() > 1 {
            for (way, distance) in &mut variants {
                *distance = Distance::between(members.clone(), way, ways);
            }
        }
        Self(variants)
    }

    /// Those that the values which were sent do not rule out. They include each that fits.
    pub(super) fn possible(&self) -> Vec<&'w Way<'a>> {
        self.nearest(|distance| (distance.wrong_tags, distance.unknown_keys))
    }

    /// Those among them that the nulls and the missing values point to.
    pub(super) fn meant(&self) -> Vec<&'w Way<'a>> {
        self.nearest(|distance| distance)
    }

    /// Whether the variant that is meant has this key as optional, or else the key is only that
    /// of variants with another tag, as where a view has made one object of them.
    pub(super) fn may_lack(&self, key: &str) -> bool {
        let (meant, tagged) = (self.meant(), self.nearest(|distance| distance.wrong_tags));
        let is_foreign = || {
            self.0.iter().any(|(way, _)| way.lists(key)) && !tagged.iter().any(|way| way.lists(key))
        };
        !meant.is_empty()
            && !meant.iter().any(|way| way.requires(key))
            && (meant.iter().all(|way| way.lists(key)) || is_foreign())
    }

    /// Whether only variants are meant here that were meant `before`.
    pub(super) fn keep_to(&self, before: &Self) -> bool {
        let before = before.meant();
        self.meant().iter().all(|&way| before.iter().any(|&other| std::ptr::eq(way, other)))
    }

    fn nearest<K: Ord>(&self, measure: impl Fn(Distance) -> K) -> Vec<&'w Way<'a>> {
        let least = self.0.iter().map(|&(_, distance)| measure(distance)).min();
        let nearest = self.0.iter().filter(|&&(_, distance)| Some(measure(distance)) == least);
        nearest.map(|&(way, _)| way).collect()
    }
}

impl Distance {
    fn between<'m, 'a>(
        members: impl Iterator<Item = &'m (String, Tree)> + Clone,
        way: &Way<'a>,
        ways: &mut Ways<'a>,
    ) -> Self {
        let is_missing = |name: &&str| !members.clone().any(|(key, _)| key == name);
        let missing_values = way.required().filter(is_missing).count();
        let mut distance = Self { missing_values, ..Self::default() };
        for (key, member) in members {
            let ways = ways.of_member(&[way], key);
            let could_be = |text: &str| {
                let mut lists = ways.iter().map(Way::choices);
                lists.any(|list| list.is_none_or(|mut all| all.any(|one| reads_as(text, one))))
            };
            match member {
                Tree::Null if ways.iter().any(|way| way.allows("null")) => {}
                Tree::Null if way.requires(key) => distance.missing_values += 1,
                Tree::Null => distance.unknown_nulls += usize::from(!way.lists(key)),
                _ if ways.is_empty() => distance.unknown_keys += 1,
                Tree::String(text) if !could_be(text) => distance.wrong_tags += 1,
                Tree::Bool(flag) if !could_be(&flag.to_string()) => distance.wrong_tags += 1,
                _ => {}
            }
        }
        distance
    }
}
