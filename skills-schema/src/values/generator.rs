//! Generates candidate values: the simplest one, or a random one.

use std::collections::{BTreeSet, HashSet};
use std::rc::Rc;

use fastrand::Rng;
use serde_json::{Map, Value};
use skills_contract::schema::JsonType;

use super::cache::Cache;
use super::shape::{Shape, texts};
use super::{numbers, patterns, strings};

/// The deepest nesting that a schema may demand.
const DEEPEST: usize = 24;
/// After this many values, nothing optional is added.
const MOST_WITH_OPTIONAL: usize = 150;
/// After this many values, the candidate is abandoned.
const MOST_VALUES: usize = 50_000;

pub(super) struct Generator<'a> {
    cache: Rc<Cache<'a>>,
    rng: Rng,
    is_plain: bool,
    /// How many values have been generated for the latest candidate, even if it failed.
    pub(super) made: usize,
}

impl<'a> Generator<'a> {
    pub(super) fn plain(cache: &Rc<Cache<'a>>) -> Self {
        Self { cache: Rc::clone(cache), rng: Rng::with_seed(0), is_plain: true, made: 0 }
    }

    pub(super) fn random(cache: &Rc<Cache<'a>>, rng: Rng) -> Self {
        Self { cache: Rc::clone(cache), rng, is_plain: false, made: 0 }
    }

    /// A value of one of the shapes. More depth is allowed only after less has failed, so that a
    /// recursive schema gives a small value.
    pub(super) fn make(&mut self, shapes: &[Shape<'a>]) -> Option<Value> {
        self.at_least_depth(|generator, depth| generator.one_of(shapes, depth))
    }

    /// An array of this length, whatever the shape says about lengths.
    pub(super) fn array_of(&mut self, shape: &Shape<'a>, length: usize) -> Option<Value> {
        self.at_least_depth(|generator, depth| generator.array(shape, length, length, depth))
    }

    /// An object with this many members, or with as few more as are required.
    pub(super) fn object_of(&mut self, shape: &Shape<'a>, size: usize) -> Option<Value> {
        self.at_least_depth(|generator, depth| generator.object(shape, size, depth))
    }

    fn at_least_depth(
        &mut self,
        make: impl Fn(&mut Self, usize) -> Option<Value>,
    ) -> Option<Value> {
        self.made = 0;
        let least = if self.is_plain { 0 } else { self.rng.usize(2..7) };
        (least..DEEPEST).find_map(|depth| make(self, depth))
    }

    fn adds_nothing_optional(&self) -> bool {
        self.is_plain || self.made > MOST_WITH_OPTIONAL
    }

    /// `depth` is how many arrays and objects may still lie inside one another.
    fn one_of(&mut self, shapes: &[Shape<'a>], depth: usize) -> Option<Value> {
        let first = if self.is_plain { 0 } else { self.rng.usize(..shapes.len().max(1)) };
        shapes[first..].iter().chain(&shapes[..first]).find_map(|shape| self.value(shape, depth))
    }

    fn value(&mut self, shape: &Shape<'a>, depth: usize) -> Option<Value> {
        // A long string counts as many, or a list of them could fill the memory.
        let least_length = if shape.kind == JsonType::String { shape.size("Length").0 } else { 0 };
        self.made += 1 + least_length.min(strings::LONGEST) / 1024;
        if self.made > MOST_VALUES {
            return None;
        }
        // Examples are preferred, since they also suit a Rust type stricter than its schema.
        let wants_example = self.is_plain || self.rng.u8(..8) == 0;
        let examples = || Some(shape.examples()).filter(|all| wants_example && !all.is_empty());
        if let Some(listed) = shape.own_choices().or_else(examples) {
            let index = if self.is_plain { 0 } else { self.rng.usize(..listed.len()) };
            return Some(listed[index].clone());
        }
        match shape.kind {
            JsonType::Null => Some(Value::Null),
            JsonType::Boolean => Some((!self.is_plain && self.rng.bool()).into()),
            JsonType::Integer | JsonType::Number if self.is_plain => numbers::plain(shape),
            JsonType::Integer | JsonType::Number => numbers::random(shape, &mut self.rng),
            JsonType::String if self.is_plain => strings::plain(shape).map(Value::from),
            JsonType::String => strings::random(shape, &mut self.rng).map(Value::from),
            JsonType::Array => {
                let (least, most) = (shape.least_length(), shape.size("Items").1);
                let wanted = shape.tuple_length().max(least + self.spare());
                let wanted = if self.is_plain { wanted.max(1) } else { wanted };
                self.array(shape, least, wanted.min(most.unwrap_or(wanted)), depth.checked_sub(1)?)
            }
            JsonType::Object => {
                self.object(shape, shape.size("Properties").0, depth.checked_sub(1)?)
            }
        }
    }

    /// How many elements or members to add to those that must be there.
    fn spare(&mut self) -> usize {
        const COUNTS: [usize; 8] = [0, 1, 1, 2, 2, 3, 5, 12];
        if self.adds_nothing_optional() { 0 } else { COUNTS[self.rng.usize(..COUNTS.len())] }
    }

    fn array(
        &mut self,
        shape: &Shape<'a>,
        least: usize,
        wanted: usize,
        depth: usize,
    ) -> Option<Value> {
        let is_unique = shape.has_value("uniqueItems", true);
        let (mut items, mut seen) = (Vec::new(), HashSet::new());
        while items.len() < wanted {
            let shapes = self.cache.shapes(&shape.element(items.len()));
            let mut is_new = |item: &Value| !is_unique || seen.insert(item.to_string());
            let Some(first) = self.one_of(&shapes, depth) else { break };
            let other = |_| self.varied(|generator| generator.one_of(&shapes, depth));
            let mut proposals = std::iter::once(first).chain((0..super::TRIES).filter_map(other));
            let Some(item) = proposals.find(&mut is_new) else { break };
            items.push(item);
        }
        (items.len() >= least).then(|| items.into())
    }

    /// Makes something that differs from one time to the next, even in a plain value.
    fn varied<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> T {
        let was_plain = std::mem::replace(&mut self.is_plain, false);
        let made = make(self);
        self.is_plain = was_plain;
        made
    }

    fn object(&mut self, shape: &Shape<'a>, least: usize, depth: usize) -> Option<Value> {
        let (mut members, fields) = (Map::new(), shape.field_names());
        for name in BTreeSet::from_iter(shape.required()) {
            self.add(&mut members, shape, name, depth)?;
        }
        let most = shape.size("Properties").1.unwrap_or(usize::MAX).max(least);
        for name in &fields {
            let is_wanted =
                members.len() < least || !self.adds_nothing_optional() && self.rng.u8(..3) > 0;
            if is_wanted && members.len() < most {
                self.add(&mut members, shape, name, depth);
            }
        }
        let is_map = fields.is_empty() || !self.adds_nothing_optional() && self.rng.u8(..4) == 0;
        let wanted = least.max(members.len() + if is_map { self.spare() } else { 0 }).min(most);
        for _ in 0..wanted * 4 {
            if members.len() < wanted
                && let Some(name) = self.varied(|generator| generator.key(shape))
            {
                self.add(&mut members, shape, &name, depth);
            }
        }
        (members.len() >= least).then(|| members.into())
    }

    /// Adds a member, and those that it makes required.
    fn add(
        &mut self,
        members: &mut Map<String, Value>,
        shape: &Shape<'a>,
        name: &str,
        depth: usize,
    ) -> Option<()> {
        if members.contains_key(name) {
            return Some(());
        }
        let shapes = self.cache.shapes(&self.cache.member(shape, name));
        members.insert(name.to_owned(), self.one_of(&shapes, depth)?);
        let mut needed = shape.keyword("dependentRequired").flat_map(|lists| texts(&lists[name]));
        needed.try_for_each(|other| self.add(members, shape, other, depth))
    }

    /// A name for a member that the schema does not list.
    pub(super) fn key(&mut self, shape: &Shape<'a>) -> Option<String> {
        let patterns = shape.keyword("patternProperties").filter_map(Value::as_object).flatten();
        if let Some((pattern, _)) = self.rng.choice(patterns.collect::<Vec<_>>()) {
            return patterns::random(pattern, &mut self.rng);
        }
        let mut names = self.cache.shapes(&Vec::from_iter(shape.keyword("propertyNames"))).to_vec();
        names.retain(|name| name.kind == JsonType::String);
        self.one_of(&names, 0)?.as_str().map(str::to_owned)
    }
}
