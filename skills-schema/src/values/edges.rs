//! Walks a schema, and changes one place at a time in a value that is otherwise valid.

use std::collections::{HashMap, HashSet, VecDeque};
use std::rc::Rc;

use fastrand::Rng;
use serde_json::{Value, json};
use skills_contract::schema::{JsonType, walk};

use super::cache::{Cache, Shapes};
use super::generator::Generator;
use super::shape::Shape;
use super::{Edge, Probe, TRIES, Values, numbers, strings};

/// Shared definitions can multiply a schema's places. Past this limit, the deepest are skipped.
const MOST_EDGES: usize = 5_000;
/// No larger array or object is made.
const LARGEST: usize = 10_000;
/// The size of a large array or object where there is no maximum. It is too large for a `u8`.
const MANY: usize = 300;

/// A place that is still to be visited.
struct Site<'a> {
    /// A whole value, which holds the place's parent.
    around: Rc<Value>,
    path: Vec<String>,
    shapes: Shapes<'a>,
    /// The schemas of the enclosing places. Meeting them again means recursion, and ends the walk.
    ancestors: Vec<&'a Value>,
}

struct Walker<'a> {
    values: &'a Values<'a>,
    cache: Rc<Cache<'a>>,
    waiting: VecDeque<Site<'a>>,
    edges: Vec<Edge>,
    seen: HashSet<String>,
    names: HashMap<String, usize>,
}

pub(super) fn of(values: &Values<'_>) -> Vec<Edge> {
    let cache = Cache::new(values.schema);
    let shapes = cache.shapes(&[values.schema]);
    let root = Site { around: Rc::default(), path: Vec::new(), shapes, ancestors: Vec::new() };
    let (edges, seen, names) = Default::default();
    let mut walker = Walker { values, cache, waiting: [root].into(), edges, seen, names };
    while let Some(site) = walker.waiting.pop_front()
        && walker.may_continue()
    {
        walker.visit(&site);
    }
    walker.edges
}

impl Site<'_> {
    /// The whole value, with `value` at this place.
    fn with(&self, value: Value) -> Value {
        let mut whole = Value::clone(&self.around);
        let place = self.path.iter().fold(&mut whole, |parent, segment| match parent {
            Value::Array(items) => &mut items[segment.parse().unwrap_or(0)],
            object => &mut object[segment],
        });
        *place = value;
        whole
    }
}

impl<'a> Walker<'a> {
    fn may_continue(&self) -> bool {
        self.edges.len() < MOST_EDGES && self.values.has_budget()
    }

    fn visit(&mut self, site: &Site<'a>) {
        for shape in site.shapes.iter() {
            if !self.may_continue() {
                return;
            }
            let make = |generator: &mut Generator<'a>| generator.make(std::slice::from_ref(shape));
            let Some(ordinary) =
                self.valid(site, make).or_else(|| make(&mut Generator::plain(&self.cache)))
            else {
                continue;
            };
            self.add(site, shape.kind.name(), ordinary.clone());
            for (name, value) in self.probes(site, shape, &ordinary) {
                self.add(site, &name, value);
            }
            match shape.kind {
                _ if shape.own_choices().is_some() => {}
                JsonType::Object => self.enter_object(site, shape, &ordinary),
                JsonType::Array => self.enter_array(site, shape),
                _ => {}
            }
        }
        self.add(site, "null", Value::Null);
        self.add(site, "as_string", json!("text"));
        self.add(site, "as_number", json!(1));
        self.add(site, "as_boolean", json!(true));
        self.add(site, "as_array", json!([]));
        self.add(site, "as_object", json!({}));
    }

    /// The simplest value for this position with which the whole value is valid.
    fn valid(
        &self,
        site: &Site<'_>,
        make: impl Fn(&mut Generator<'a>) -> Option<Value>,
    ) -> Option<Value> {
        let mut random = Generator::random(&self.cache, Rng::with_seed(0));
        let plain = make(&mut Generator::plain(&self.cache))?;
        let others = (0..TRIES).take_while(|_| self.values.has_budget());
        let mut proposals = std::iter::once(plain).chain(others.map_while(|_| make(&mut random)));
        proposals.find(|value| self.values.accepts(&site.with(value.clone())))
    }

    fn add(&mut self, site: &Site<'_>, probe: &str, value: Value) {
        if !self.may_continue() {
            return;
        }
        let value = site.with(value);
        if !self.seen.insert(value.to_string()) {
            return;
        }
        let place = if site.path.is_empty() { "input".to_owned() } else { site.path.join(".") };
        let is_plain = |c: char| c.is_alphanumeric() || "_-.:".contains(c);
        let mut name = format!("{place}::{probe}").replace(|c| !is_plain(c), "_");
        let count = self.names.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
        if *count > 1 {
            name += &format!("#{count}");
        }
        self.edges.push(Edge { name, is_valid: self.values.accepts(&value), value });
    }

    fn probes(&self, site: &Site<'_>, shape: &Shape<'a>, ordinary: &Value) -> Vec<Probe> {
        if let Some(choices) = shape.own_choices() {
            let name = |choice: &Value| choice.as_str().map_or(choice.to_string(), str::to_owned);
            let listed = choices.into_iter().map(|it| (format!("is_{}", name(it)), it.clone()));
            let near_miss = match ordinary {
                Value::String(text) => json!(format!("{text}_")),
                other => json!(other.as_f64().map(|number| number + 0.5)),
            };
            return listed.chain([("unlisted".to_owned(), near_miss)]).collect();
        }
        let sized = |what, keyword, make: &dyn Fn(&mut Generator<'a>, usize) -> Option<Value>| {
            let (least, most) = shape.size(keyword);
            let sizes = sizes(what, least, most, MANY).into_iter().filter(|it| it.1 <= LARGEST);
            let made = |size| {
                let is_allowed = least <= size && most.is_none_or(|most| size <= most);
                let valid = is_allowed.then(|| self.valid(site, |generator| make(generator, size)));
                valid.flatten().or_else(|| make(&mut Generator::plain(&self.cache), size))
            };
            sizes.filter_map(|(name, size)| Some((name, made(size)?))).collect::<Vec<_>>()
        };
        let mut probes = match shape.kind {
            JsonType::Boolean => vec![("false".into(), json!(false)), ("true".into(), json!(true))],
            JsonType::Integer | JsonType::Number => numbers::probes(shape),
            JsonType::String => strings::probes(shape, ordinary.as_str().unwrap_or_default()),
            JsonType::Array => {
                sized("items", "Items", &|generator, size| generator.array_of(shape, size))
            }
            JsonType::Object
                if shape.field_names().is_empty() || shape.size("Properties") != (0, None) =>
            {
                sized("members", "Properties", &|generator, size| generator.object_of(shape, size))
            }
            JsonType::Null | JsonType::Object => Vec::new(),
        };
        if let Some(items @ [.., last]) = ordinary.as_array().map(Vec::as_slice) {
            probes
                .push(("repeated_item".to_owned(), items.iter().chain([last]).cloned().collect()));
        }
        probes.extend(shape.examples().into_iter().map(|it| ("example".to_owned(), it.clone())));
        probes
    }

    fn enter_object(&mut self, site: &Site<'a>, shape: &Shape<'a>, ordinary: &Value) {
        let Some(members) = ordinary.as_object() else { return };
        let fields = shape.field_names();
        let full = self.valid(site, |generator| generator.object_of(shape, fields.len()));
        full.into_iter().for_each(|full| self.add(site, "every_field", full));
        for name in members.keys() {
            if !self.may_continue() {
                return;
            }
            let mut fewer = members.clone();
            fewer.remove(name);
            self.add(site, &format!("without_{name}"), fewer.into());
        }
        let mut more = ordinary.clone();
        more["unknown_field"] = json!(1);
        self.add(site, "unknown_field", more);

        let unlisted =
            Generator::plain(&self.cache).key(shape).filter(|key| !fields.contains(key.as_str()));
        let around = Rc::new(site.with(ordinary.clone()));
        for name in fields.iter().copied().chain(unlisted.as_deref()) {
            self.enter(site, &around, name, self.cache.member(shape, name));
        }
    }

    fn enter_array(&mut self, site: &Site<'a>, shape: &Shape<'a>) {
        for index in 0..=shape.tuple_length() {
            let length = shape.least_length().max(index + 1);
            if let Some(items) = self.valid(site, |generator| generator.array_of(shape, length)) {
                let around = Rc::new(site.with(items));
                self.enter(site, &around, &index.to_string(), shape.element(index));
            }
        }
    }

    fn enter(
        &mut self,
        site: &Site<'a>,
        around: &Rc<Value>,
        segment: &str,
        schemas: Vec<&'a Value>,
    ) {
        let is_new = |schema: &&Value| !walk::includes(&site.ancestors, schema);
        let shapes = self.cache.shapes(&schemas);
        if schemas.iter().any(is_new) && !shapes.is_empty() {
            self.waiting.push_back(Site {
                around: Rc::clone(around),
                path: [&site.path[..], &[segment.to_owned()]].concat(),
                shapes,
                ancestors: [&site.ancestors[..], &schemas].concat(),
            });
        }
    }
}

/// The sizes at, inside and outside two bounds, by name. `large` stands in for a missing maximum.
pub(super) fn sizes(
    what: &str,
    least: usize,
    most: Option<usize>,
    large: usize,
) -> Vec<(String, usize)> {
    let sizes = [
        ("min", Some(least)),
        ("below_min", least.checked_sub(1)),
        ("above_min", least.checked_add(1)),
        ("max", most),
        ("above_max", most.and_then(|most| most.checked_add(1))),
        ("below_max", most.and_then(|most| most.checked_sub(1))),
        ("large", most.is_none_or(|most| most > large).then_some(large.max(least))),
    ];
    sizes.into_iter().filter_map(|(name, size)| Some((format!("{name}_{what}"), size?))).collect()
}
