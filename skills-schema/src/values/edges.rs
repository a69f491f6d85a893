//! Walks a schema, and changes one place at a time in a value that is otherwise valid.

use std::collections::{HashMap, HashSet, VecDeque};
use std::rc::Rc;

use fastrand::Rng;
use serde_json::{Value, json};
use skills_contract::schema::{JsonType, walk};

use super::generator::Generator;
use super::shape::Shape;
use super::{Edge, Probe, TRIES, Values, numbers, strings};

/// Shared definitions can give a schema countless places. The deepest are then left out.
const MOST_EDGES: usize = 5_000;
/// No larger array or object is made.
const LARGEST: usize = 10_000;
/// The size that stands for "many" where there is no maximum. A byte cannot count it.
const MANY: usize = 300;

/// A place that is still to be visited.
struct Position<'a> {
    /// A whole value, which holds the place's parent.
    around: Rc<Value>,
    path: Vec<String>,
    shapes: Vec<Shape<'a>>,
    /// The schemas of the places above, to which recursion would lead back.
    ancestors: Vec<&'a Value>,
}

struct Walker<'a> {
    values: &'a Values<'a>,
    waiting: VecDeque<Position<'a>>,
    edges: Vec<Edge>,
    seen: HashSet<String>,
    names: HashMap<String, usize>,
}

pub(super) fn of(values: &Values<'_>) -> Vec<Edge> {
    let shapes = Shape::all(values.schema, &[values.schema]);
    let root = Position { around: Rc::default(), path: Vec::new(), shapes, ancestors: Vec::new() };
    let (edges, seen, names) = Default::default();
    let mut walker = Walker { values, waiting: [root].into(), edges, seen, names };
    while let Some(position) = walker.waiting.pop_front()
        && walker.may_continue()
    {
        walker.visit(&position);
    }
    walker.edges
}

impl Position<'_> {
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

    fn visit(&mut self, position: &Position<'a>) {
        for shape in &position.shapes {
            if !self.may_continue() {
                return;
            }
            let make = |generator: &mut Generator| generator.make(std::slice::from_ref(shape));
            let Some(ordinary) =
                self.valid(position, make).or_else(|| make(&mut Generator::plain()))
            else {
                continue;
            };
            self.add(position, shape.kind.name(), ordinary.clone());
            for (name, value) in self.probes(position, shape, &ordinary) {
                self.add(position, &name, value);
            }
            match shape.kind {
                _ if shape.own_choices().is_some() => {}
                JsonType::Object => self.enter_object(position, shape, &ordinary),
                JsonType::Array => self.enter_array(position, shape),
                _ => {}
            }
        }
        self.add(position, "null", Value::Null);
        self.add(position, "as_string", json!("text"));
        self.add(position, "as_number", json!(1));
        self.add(position, "as_boolean", json!(true));
        self.add(position, "as_array", json!([]));
        self.add(position, "as_object", json!({}));
    }

    /// The plainest proposal for the place that makes the whole valid.
    fn valid(
        &self,
        position: &Position<'_>,
        make: impl Fn(&mut Generator) -> Option<Value>,
    ) -> Option<Value> {
        let mut random = Generator::random(Rng::with_seed(0));
        let plain = make(&mut Generator::plain())?;
        let others = (0..TRIES).take_while(|_| self.values.has_budget());
        let mut proposals = std::iter::once(plain).chain(others.map_while(|_| make(&mut random)));
        proposals.find(|value| self.values.accepts(&position.with(value.clone())))
    }

    fn add(&mut self, position: &Position<'_>, probe: &str, value: Value) {
        if !self.may_continue() {
            return;
        }
        let value = position.with(value);
        if !self.seen.insert(value.to_string()) {
            return;
        }
        let place =
            if position.path.is_empty() { "input".to_owned() } else { position.path.join(".") };
        let is_plain = |c: char| c.is_alphanumeric() || "_-.:".contains(c);
        let mut name = format!("{place}::{probe}").replace(|c| !is_plain(c), "_");
        let count = self.names.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
        if *count > 1 {
            name += &format!("#{count}");
        }
        self.edges.push(Edge { name, is_valid: self.values.accepts(&value), value });
    }

    fn probes(&self, position: &Position<'_>, shape: &Shape<'_>, ordinary: &Value) -> Vec<Probe> {
        if let Some(choices) = shape.own_choices() {
            let name = |choice: &Value| choice.as_str().map_or(choice.to_string(), str::to_owned);
            let listed = choices.into_iter().map(|it| (format!("is_{}", name(it)), it.clone()));
            let near_miss = match ordinary {
                Value::String(text) => json!(format!("{text}_")),
                other => json!(other.as_f64().map(|number| number + 0.5)),
            };
            return listed.chain([("unlisted".to_owned(), near_miss)]).collect();
        }
        let sized = |what, keyword, make: &dyn Fn(&mut Generator, usize) -> Option<Value>| {
            let (least, most) = shape.size(keyword);
            let sizes = sizes(what, least, most, MANY).into_iter().filter(|it| it.1 <= LARGEST);
            let made = |size| {
                let is_allowed = least <= size && most.is_none_or(|most| size <= most);
                let valid =
                    is_allowed.then(|| self.valid(position, |generator| make(generator, size)));
                valid.flatten().or_else(|| make(&mut Generator::plain(), size))
            };
            sizes.filter_map(|(name, size)| Some((name, made(size)?))).collect::<Vec<_>>()
        };
        let mut probes = match shape.kind {
            JsonType::Null => Vec::new(),
            JsonType::Boolean => {
                [false, true].map(|truth| (truth.to_string(), truth.into())).into()
            }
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
            JsonType::Object => Vec::new(),
        };
        if let Some(items @ [.., last]) = ordinary.as_array().map(Vec::as_slice) {
            probes
                .push(("repeated_item".to_owned(), items.iter().chain([last]).cloned().collect()));
        }
        probes.extend(shape.examples().into_iter().map(|it| ("example".to_owned(), it.clone())));
        probes
    }

    fn enter_object(&mut self, position: &Position<'a>, shape: &Shape<'a>, ordinary: &Value) {
        let Some(members) = ordinary.as_object() else { return };
        let fields = shape.field_names();
        let full = self.valid(position, |generator| generator.object_of(shape, fields.len()));
        full.into_iter().for_each(|full| self.add(position, "every_field", full));
        for name in members.keys() {
            if !self.may_continue() {
                return;
            }
            let mut fewer = members.clone();
            fewer.remove(name);
            self.add(position, &format!("without_{name}"), fewer.into());
        }
        let mut more = ordinary.clone();
        more["unknown_field"] = json!(1);
        self.add(position, "unknown_field", more);

        let unlisted = Generator::plain().key(shape).filter(|key| !fields.contains(key.as_str()));
        let around = Rc::new(position.with(ordinary.clone()));
        for name in fields.iter().copied().chain(unlisted.as_deref()) {
            self.enter(position, shape, &around, name, shape.member(name));
        }
    }

    fn enter_array(&mut self, position: &Position<'a>, shape: &Shape<'a>) {
        for index in 0..=shape.tuple_length() {
            let length = shape.least_length().max(index + 1);
            if let Some(items) = self.valid(position, |generator| generator.array_of(shape, length))
            {
                let around = Rc::new(position.with(items));
                self.enter(position, shape, &around, &index.to_string(), shape.element(index));
            }
        }
    }

    fn enter(
        &mut self,
        position: &Position<'a>,
        shape: &Shape<'a>,
        around: &Rc<Value>,
        segment: &str,
        schemas: Vec<&'a Value>,
    ) {
        let is_new = |schema: &&Value| !walk::includes(&position.ancestors, schema);
        let shapes = shape.child(&schemas);
        if schemas.iter().any(is_new) && !shapes.is_empty() {
            self.waiting.push_back(Position {
                around: Rc::clone(around),
                path: [&position.path[..], &[segment.to_owned()]].concat(),
                shapes,
                ancestors: [&position.ancestors[..], &schemas].concat(),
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
