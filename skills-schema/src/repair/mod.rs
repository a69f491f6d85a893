//! Repairs inputs that models get nearly right. A value is changed only if the schema refuses it,
//! and exactly one interpretation of it is allowed. The executor then validates the result like any
//! other input, and so reports only what is still wrong.

mod cases;
mod text;
mod variants;

use ahash::{AHashMap, AHashSet};
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use skills_contract::schema::cases::Case;
use skills_contract::schema::{JsonType, keywords, walk};
use skills_contract::{Contract, Limits};

use self::cases::{CaseCache, Cases};
use self::variants::Variants;
use crate::json::Tree;
use crate::validation::Validator;

/// What n8n and Gemini CLI add to the arguments of every call.
pub const CLIENT_KEYS: [&str; 2] = ["toolCallId", "wait_for_previous"];

/// How many levels of JSON text inside a JSON string are unwrapped. Each level is parsed again.
const DEEPEST_TEXT: usize = 3;

/// No model writes more values in one call, and a [`Tree`] takes about 100 bytes for each.
const MOST_VALUES: usize = 200_000;

/// The input with every lossless repair made, or `None` if there is none to make. Top-level keys in
/// `client_keys` are dropped unless the contract knows them.
pub fn repair(
    sent: &[u8],
    contract: &Contract,
    client_keys: &[impl AsRef<str>],
    limits: &Limits,
) -> Option<Vec<u8>> {
    if sent.len() <= limits.input_bytes && matches!(sent.trim_ascii(), b"" | b"null" | b"\"\"") {
        return Some(b"{}".to_vec());
    }
    let task = Task::Repair { is_read_only: contract.read_only };
    let mut repairer = Repairer::new(&contract.input_schema, limits, task);
    let mut input = repairer.parse(sent)?;
    let cases = repairer.cache.of_root();
    repairer.repair(&mut input, &cases, DEEPEST_TEXT);
    if let Tree::Object(members) = &mut input {
        let (all, count): (Vec<_>, _) = (cases.iter().collect(), members.len());
        members.retain(|(key, _)| {
            !client_keys.iter().any(|known| known.as_ref() == key)
                || !repairer.cache.of_member(&all, key).is_empty()
        });
        repairer.has_repaired |= members.len() < count;
    }
    repairer.has_repaired.then(|| input.to_json())
}

/// Removes each `null` that means "left out", for a sender that must send every field.
pub(crate) fn remove_forced_nulls(input: &mut Tree, schema: &Value, limits: &Limits) {
    let mut repairer = Repairer::new(schema, limits, Task::RemoveForcedNulls);
    let cases = repairer.cache.of_root();
    repairer.repair(input, &cases, DEEPEST_TEXT);
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Task {
    Repair { is_read_only: bool },
    RemoveForcedNulls,
}

struct Repairer<'a> {
    cache: CaseCache<'a>,
    /// `values` is what is left of them, for the input and the JSON texts inside it together.
    limits: Limits,
    task: Task,
    has_repaired: bool,
    /// Caches whether a case accepts `""` or `"null"`, because finding out compiles a validator.
    takes_placeholder: AHashMap<(Vec<*const Value>, bool), bool>,
}

impl<'a> Repairer<'a> {
    fn new(schema: &'a Value, limits: &Limits, task: Task) -> Self {
        let (mut limits, takes_placeholder) = (*limits, AHashMap::new());
        limits.values = limits.values.min(MOST_VALUES);
        Self { cache: CaseCache::new(schema), limits, task, has_repaired: false, takes_placeholder }
    }

    fn parse(&mut self, json: &[u8]) -> Option<Tree> {
        let tree = Tree::parse(json, &self.limits)?;
        self.limits.values = self.limits.values.saturating_sub(tree.count());
        Some(tree)
    }

    fn repair(&mut self, value: &mut Tree, cases: &[Case<'a>], texts_left: usize) {
        // No repair helps where no value is allowed, and none is needed where any value is.
        let allows_anything = |case: &Case<'_>| case.schemas.iter().all(|&schema| schema == true);
        if cases.is_empty() || cases.iter().any(allows_anything) {
            return;
        }
        match value {
            Tree::String(text) if self.task != Task::RemoveForcedNulls => {
                if let Some(reading) = self.unambiguous_reading(text, cases, texts_left) {
                    *value = reading;
                    self.has_repaired = true;
                }
            }
            Tree::Array(items) => {
                let cases: Vec<_> =
                    cases.iter().filter(|case| case.allows(JsonType::Array)).collect();
                let listed = cases.iter().map(|case| case.tuple_length()).max().unwrap_or(0);
                let mut of_item = Cases::default();
                for (index, item) in items.iter_mut().enumerate() {
                    if index <= listed {
                        of_item = self.cache.of_item(&cases, index);
                    }
                    self.repair(item, &of_item, texts_left);
                }
            }
            Tree::Object(members) => self.repair_members(members, cases, texts_left),
            Tree::Null | Tree::Bool(_) | Tree::String(_) | Tree::Verbatim(_) => {}
        }
    }

    fn repair_members(
        &mut self,
        members: &mut Vec<(String, Tree)>,
        all: &[Case<'a>],
        texts_left: usize,
    ) {
        let variants = Variants::of(members.iter(), all, &mut self.cache);
        let is_forced = self.task == Task::RemoveForcedNulls;
        // A sender that may omit fields may also forget one, so a missing one rules nothing out.
        let candidates = if is_forced { variants.likeliest() } else { variants.possible() };
        let mut absent = AHashSet::new();
        for (key, member) in members.iter_mut() {
            let cases = self.cache.of_member(&candidates, key);
            self.repair(member, &cases, texts_left);
            if !is_forced {
                self.put_in_list(member, &cases, texts_left);
            }
            if self.stands_for_absence(member, &cases) && variants.may_lack(key) {
                absent.insert(key.clone());
            }
        }
        if absent.is_empty() {
            return;
        }
        let rest = members.iter().filter(|(key, _)| !absent.contains(key));
        if is_forced || Variants::of(rest, all, &mut self.cache).stay_within(&variants) {
            members.retain(|(key, _)| !absent.contains(key));
            self.has_repaired = true;
        }
    }

    fn stands_for_absence(&mut self, value: &Tree, cases: &[Case<'a>]) -> bool {
        match value {
            Tree::Null => !cases.iter().any(|case| case.allows(JsonType::Null)),
            // A write keeps its placeholders, since an absent filter may mean "all".
            Tree::String(text) if self.task == (Task::Repair { is_read_only: true }) => {
                text::is_placeholder(text)
                    && !cases.iter().any(|case| self.takes_as_text(case, text))
            }
            _ => false,
        }
    }

    fn takes_as_text(&mut self, case: &Case<'a>, text: &str) -> bool {
        let accepts = || Some(Validator::new(&string_rules(case)).ok()?.accepts(&text.into()));
        let known = self.takes_placeholder.entry((walk::addresses(&case.schemas), text.is_empty()));
        case.allows(JsonType::String) && *known.or_insert_with(|| accepts().unwrap_or(true))
    }

    /// Makes a list of a field's one value. An item of a list is left alone, since `[1, 2]` for a
    /// list of lists may be one row or two.
    fn put_in_list(&mut self, value: &mut Tree, cases: &[Case<'a>], texts_left: usize) {
        let kind = match &*value {
            Tree::Bool(_) => JsonType::Boolean,
            Tree::Verbatim(number) if let Some(kind) = text::number_type(number) => kind,
            Tree::String(_) => JsonType::String,
            // Some languages write an empty list as `{}`.
            Tree::Object(members) if !members.is_empty() => JsonType::Object,
            _ => return,
        };
        if cases.iter().any(|case| case.allows(kind)) {
            return;
        }
        let lists: Vec<_> = cases.iter().filter(|case| takes_one_item(case)).collect();
        let of_item = self.cache.of_item(&lists, 0);
        let fits = of_item.iter().any(|case| case.allows(kind));
        let item = match value {
            Tree::String(text) if !fits => self
                .unambiguous_reading(text, &of_item, texts_left)
                .filter(|reading| !matches!(reading, Tree::Array(_))),
            Tree::String(text) if !text::is_one_item(text) => None,
            _ => fits.then(|| {
                self.repair(value, &of_item, texts_left);
                std::mem::replace(value, Tree::Null)
            }),
        };
        if let Some(item) = item {
            (*value, self.has_repaired) = (Tree::Array(vec![item]), true);
        }
    }

    fn unambiguous_reading(
        &mut self,
        text: &str,
        cases: &[Case<'a>],
        texts_left: usize,
    ) -> Option<Tree> {
        let strings = || cases.iter().filter(|case| case.allows(JsonType::String));
        if strings().next().is_some() && strings().all(|case| case.has_value("format", "byte")) {
            let is_valid = base64_simd::STANDARD.check(text.as_bytes()).is_ok();
            return (!is_valid).then(|| text::as_base64(text)).flatten().map(Tree::String);
        }
        if strings().any(|case| case.choices().is_none_or(|all| all.iter().any(|&it| it == text))) {
            return None;
        }
        let choices = cases.iter().filter_map(Case::choices).flatten().copied();
        let mut names = choices
            .filter(|&choice| choice != text && text::reads_as(text, choice))
            .filter_map(Value::as_str);
        let (name, json) = (names.next(), self.as_json(text.trim_ascii(), cases, texts_left));
        match (name, json) {
            (Some(name), None) if names.all(|other| other == name) => {
                Some(Tree::String(name.to_owned()))
            }
            (None, json) => json,
            _ => None,
        }
    }

    fn as_json(&mut self, text: &str, cases: &[Case<'a>], texts_left: usize) -> Option<Tree> {
        let allows = |name| cases.iter().any(|case| case.allows(name));
        let container = match text.as_bytes().first()? {
            b'{' => JsonType::Object,
            b'[' => JsonType::Array,
            b't' | b'T' | b'f' | b'F' if allows(JsonType::Boolean) => {
                return text.to_ascii_lowercase().parse().ok().map(Tree::Bool);
            }
            _ => {
                let mut type_names =
                    cases.iter().flat_map(|it| &it.schemas).flat_map(|it| walk::types(it));
                let is_allowed = allows(text::number_type(text)?)
                    && (!text::is_rounded_as_float(text)
                        || type_names.any(|name| name == "integer"));
                return is_allowed.then(|| Tree::Verbatim(text.to_owned()));
            }
        };
        let texts_left = texts_left.checked_sub(1).filter(|_| allows(container))?;
        serde_json::from_str::<IgnoredAny>(text).ok()?;
        // What is past a limit or repeats a key goes in as it is, for the executor to name that.
        let mut value =
            self.parse(text.as_bytes()).unwrap_or_else(|| Tree::Verbatim(text.to_owned()));
        self.repair(&mut value, cases, texts_left);
        Some(value)
    }
}

/// Whether the case allows an array of one item, and does not describe a tuple.
fn takes_one_item(case: &Case<'_>) -> bool {
    case.allows(JsonType::Array)
        && case.tuple_length() == 0
        && case.keyword("minItems").all(|least| least.as_u64() <= Some(1))
}

/// What the case demands of a string, as a schema of its own.
fn string_rules(case: &Case<'_>) -> Value {
    let rules = |keyword| case.keyword(keyword).map(move |value| json!({keyword: value}));
    let rules = keywords::about(JsonType::String).chain(["const", "enum"]).flat_map(rules);
    json!({"allOf": rules.chain([json!({})]).collect::<Value>()})
}
