//! The ways in which a value can be valid, with references and alternatives spelt out.
//!
//! What is not modelled, or would take too many ways, counts as allowed. That can only keep a
//! repair from being made.

use std::ptr;
use std::rc::Rc;

use ahash::AHashMap;
use serde_json::{Value, json};
use skills_contract::media;
use skills_contract::schema::walk;

const MOST_WAYS: usize = 1024;

/// Schemas whose own keywords all apply to one value.
#[derive(Clone, Default)]
pub(super) struct Way<'a>(Vec<&'a Value>);

impl<'a> Way<'a> {
    pub(super) fn is_free(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn allows(&self, wanted: &str) -> bool {
        let covers = |name: &str| name == wanted || (name, wanted) == ("number", "integer");
        let is_named =
            |schema: &&Value| schema.get("type").is_none() || walk::types(schema).any(covers);
        self.0.iter().all(is_named)
            && self.choices().is_none_or(|mut all| all.any(|choice| covers(walk::type_of(choice))))
    }

    /// The values to choose from, if there is such a list.
    pub(super) fn choices(&self) -> Option<impl Iterator<Item = &'a Value> + use<'a>> {
        let lists = self.0.iter().filter_map(|schema| walk::choices(schema));
        lists.min_by_key(|list| list.len()).map(<[Value]>::iter)
    }

    /// Whether `type` names this very type, and not only one that covers it.
    pub(super) fn names(&self, wanted: &str) -> bool {
        self.0.iter().any(|schema| walk::types(schema).any(|name| name == wanted))
    }

    pub(super) fn is_blob(&self) -> bool {
        self.values("format").any(|format| format == "byte")
    }

    /// Whether an array of one item may stand here, and is no tuple.
    pub(super) fn takes_one_item(&self) -> bool {
        self.allows("array")
            && self.tuple_length() == 0
            && self.values("minItems").all(|least| least.as_u64() <= Some(1))
    }

    /// What it demands of a string beside its type, as a schema.
    pub(super) fn string_rules(&self) -> Value {
        let keywords =
            ["const", "enum", "format", "maxLength", "minLength", "pattern", media::KEYWORD];
        let rules = |keyword| self.values(keyword).map(move |value| json!({keyword: value}));
        json!({"allOf": keywords.into_iter().flat_map(rules).chain([json!({})]).collect::<Value>()})
    }

    fn values(&self, keyword: &'static str) -> impl Iterator<Item = &'a Value> {
        self.0.iter().filter_map(move |&schema| schema.get(keyword))
    }

    pub(super) fn lists(&self, key: &str) -> bool {
        self.0.iter().any(|schema| schema["properties"].get(key).is_some())
    }

    pub(super) fn required(&self) -> impl Iterator<Item = &'a str> {
        let lists = self.0.iter().filter_map(|&schema| schema["required"].as_array());
        lists.flatten().filter_map(Value::as_str)
    }

    pub(super) fn requires(&self, key: &str) -> bool {
        self.required().any(|name| name == key)
    }

    pub(super) fn tuple_length(&self) -> usize {
        let tuples = self.0.iter().filter_map(|schema| schema["prefixItems"].as_array());
        tuples.map(Vec::len).max().unwrap_or(0)
    }

    pub(super) fn addresses(&self) -> impl Iterator<Item = *const Value> {
        self.0.iter().map(|&schema| ptr::from_ref(schema))
    }
}

/// Ways of which a value has to fit one.
pub(super) type Options<'a> = Rc<[Way<'a>]>;

pub(super) struct Ways<'a> {
    root: &'a Value,
    known: AHashMap<*const Value, Options<'a>>,
}

impl<'a> Ways<'a> {
    pub(super) fn new(root: &'a Value) -> Self {
        Self { root, known: AHashMap::new() }
    }

    pub(super) fn of(&mut self, schema: &'a Value) -> Options<'a> {
        if let Some(ways) = self.known.get(&ptr::from_ref(schema)) {
            return Rc::clone(ways);
        }
        // A cycle of references finds this.
        self.known.insert(schema, anything());
        let ways = self.spell_out(schema);
        self.known.insert(schema, Rc::clone(&ways));
        ways
    }

    fn spell_out(&mut self, schema: &'a Value) -> Options<'a> {
        if let Some(accepts) = schema.as_bool() {
            return if accepts { anything() } else { Rc::new([]) };
        }
        let list = |keyword| schema.get(keyword).and_then(Value::as_array);
        let parts =
            walk::target(self.root, schema).into_iter().chain(list("allOf").into_iter().flatten());
        let mut ways = both(Rc::new([Way(vec![schema])]), self.of_all(parts));
        for alternatives in ["anyOf", "oneOf"].into_iter().filter_map(list) {
            ways = both(ways, self.of_any(alternatives));
        }
        if schema.get("if").is_some() {
            let consequence = |keyword| schema.get(keyword).unwrap_or(&Value::Bool(true));
            ways = both(ways, self.of_any(["then", "else"].map(consequence)));
        }
        for dependent in
            schema["dependentSchemas"].as_object().into_iter().flat_map(|all| all.values())
        {
            ways = both(ways, self.of_any([dependent, &Value::Bool(true)]));
        }
        ways
    }

    fn of_all(&mut self, schemas: impl IntoIterator<Item = &'a Value>) -> Options<'a> {
        schemas.into_iter().fold(anything(), |ways, schema| both(ways, self.of(schema)))
    }

    fn of_any(&mut self, schemas: impl IntoIterator<Item = &'a Value>) -> Options<'a> {
        either(schemas.into_iter().map(|schema| self.of(schema)))
    }

    /// The ways of an item of an array that takes one of these.
    pub(super) fn of_item(&mut self, ways: &[&Way<'a>], index: usize) -> Options<'a> {
        let item = |schema: &&'a Value| schema["prefixItems"].get(index).or(schema.get("items"));
        either(ways.iter().map(|way| self.of_all(way.0.iter().filter_map(item))))
    }

    /// The ways of a member of an object that takes one of these. An unknown key has none.
    pub(super) fn of_member(&mut self, ways: &[&Way<'a>], key: &str) -> Options<'a> {
        either(ways.iter().map(|way| self.of_member_in(way, key)))
    }

    fn of_member_in(&mut self, way: &Way<'a>, key: &str) -> Options<'a> {
        let evaluates = |schema: &&Value| {
            ["additionalProperties", "patternProperties"]
                .iter()
                .any(|rest| schema.get(rest).is_some())
        };
        let is_unevaluated = !way.lists(key) && !way.0.iter().any(evaluates);
        let mut ways = anything();
        for &schema in &way.0 {
            let rest =
                if is_unevaluated { "unevaluatedProperties" } else { "additionalProperties" };
            let own = match (schema["properties"].get(key), schema["patternProperties"].as_object())
            {
                (Some(listed), _) => self.of(listed),
                (None, patterns) => {
                    let rest = schema.get(rest).unwrap_or(&Value::Bool(true));
                    self.of_any(patterns.into_iter().flat_map(|all| all.values()).chain([rest]))
                }
            };
            ways = both(ways, own);
        }
        ways
    }
}

fn anything<'a>() -> Options<'a> {
    Rc::new([Way::default()])
}

fn both<'a>(ones: Options<'a>, others: Options<'a>) -> Options<'a> {
    let join = |one: &Way<'a>, other: &Way<'a>| {
        let mut schemas = [&one.0[..], &other.0[..]].concat();
        schemas.sort_unstable_by_key(|&schema| ptr::from_ref(schema));
        schemas.dedup_by_key(|schema| ptr::from_ref(*schema));
        Way(schemas)
    };
    match (&*ones, &*others) {
        ([only], _) if only.is_free() => others,
        (_, [only]) if only.is_free() => ones,
        _ => distinct(ones.iter().flat_map(|one| others.iter().map(move |other| join(one, other)))),
    }
}

fn either<'a>(options: impl Iterator<Item = Options<'a>>) -> Options<'a> {
    match &options.collect::<Vec<_>>()[..] {
        [only] => Rc::clone(only),
        several => distinct(several.iter().flat_map(|ways| ways.iter().cloned())),
    }
}

fn distinct<'a>(ways: impl Iterator<Item = Way<'a>>) -> Options<'a> {
    let mut ways: Vec<_> = ways.take(MOST_WAYS + 1).collect();
    if ways.len() > MOST_WAYS {
        return anything();
    }
    ways.sort_unstable_by(|one, other| one.addresses().cmp(other.addresses()));
    ways.dedup_by(|one, other| one.addresses().eq(other.addresses()));
    ways.into()
}
