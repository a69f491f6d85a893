//! Repairs what models get nearly right. A value is changed only if the schema refuses it as it
//! is, and it has one reading that the schema allows. The executor then checks the result like
//! any other input, so that what is left wrong is all that is reported.

mod variants;
mod ways;

use ahash::AHashSet;
use serde::de::IgnoredAny;
use serde_json::{Number, Value};

use self::variants::Variants;
use self::ways::{Options, Way, Ways};
use crate::Limits;
use crate::json::Tree;

/// How often JSON text may stand inside JSON text. Each level is parsed anew.
const DEEPEST_TEXT: usize = 3;

/// The input with each lossless repair made, unless there is none to make.
pub(crate) fn repair(sent: &[u8], schema: &Value, limits: &Limits) -> Option<Vec<u8>> {
    if sent.len() <= limits.input_bytes && matches!(sent.trim_ascii(), b"" | b"null" | b"\"\"") {
        return Some(b"{}".to_vec());
    }
    let mut input = Tree::parse(sent, limits).ok()?;
    Repairer::run(&mut input, schema, limits, Task::Repair).then(|| input.to_json())
}

/// Removes each `null` that stands for a field that is left out, from the input of a sender who
/// has no other way to leave one out.
pub(crate) fn remove_forced_nulls(input: &mut Tree, schema: &Value, limits: &Limits) {
    Repairer::run(input, schema, limits, Task::RemoveForcedNulls);
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Task {
    Repair,
    RemoveForcedNulls,
}

struct Repairer<'a> {
    ways: Ways<'a>,
    limits: &'a Limits,
    task: Task,
    has_repaired: bool,
}

impl<'a> Repairer<'a> {
    /// Tells whether anything has changed.
    fn run(input: &mut Tree, schema: &'a Value, limits: &'a Limits, task: Task) -> bool {
        let mut repairer = Self { ways: Ways::new(schema), limits, task, has_repaired: false };
        let ways = repairer.ways.of(schema);
        repairer.repair(input, &ways, DEEPEST_TEXT);
        repairer.has_repaired
    }

    fn repair(&mut self, value: &mut Tree, ways: &[Way<'a>], texts_left: usize) {
        // Either nothing may stand here, or anything.
        if ways.is_empty() || ways.iter().any(Way::is_free) {
            return;
        }
        match value {
            Tree::String(text) if self.task == Task::Repair => {
                if let Some(reading) = self.only_reading(text, ways, texts_left) {
                    *value = reading;
                    self.has_repaired = true;
                }
            }
            Tree::Array(items) => {
                let ways: Vec<_> = ways.iter().filter(|way| way.allows("array")).collect();
                let listed = ways.iter().map(|way| way.tuple_length()).max().unwrap_or(0);
                let mut of_item = Options::default();
                for (index, item) in items.iter_mut().enumerate() {
                    if index <= listed {
                        of_item = self.ways.of_item(&ways, index);
                    }
                    self.repair(item, &of_item, texts_left);
                }
            }
            Tree::Object(members) => self.repair_members(members, ways, texts_left),
            Tree::Null | Tree::Bool(_) | Tree::String(_) | Tree::Verbatim(_) => {}
        }
    }

    fn repair_members(
        &mut self,
        members: &mut Vec<(String, Tree)>,
        all: &[Way<'a>],
        texts_left: usize,
    ) {
        let variants = Variants::of(members.iter(), all, &mut self.ways);
        let is_forced = self.task == Task::RemoveForcedNulls;
        // A sender who is free to leave fields out may have forgotten one of any possible variant.
        let candidates = if is_forced { variants.meant() } else { variants.possible() };
        let mut absent = AHashSet::new();
        for (key, member) in members.iter_mut() {
            let ways = self.ways.of_member(&candidates, key);
            self.repair(member, &ways, texts_left);
            if matches!(member, Tree::Null)
                && !ways.iter().any(|way| way.allows("null"))
                && variants.may_lack(key)
            {
                absent.insert(key.clone());
            }
        }
        if absent.is_empty() {
            return;
        }
        let rest = members.iter().filter(|(key, _)| !absent.contains(key));
        if is_forced || Variants::of(rest, all, &mut self.ways).keep_to(&variants) {
            members.retain(|(key, _)| !absent.contains(key));
            self.has_repaired = true;
        }
    }

    fn only_reading(&mut self, text: &str, ways: &[Way<'a>], texts_left: usize) -> Option<Tree> {
        let fits = |way: &Way<'_>| {
            way.allows("string") && way.choices().is_none_or(|mut all| all.any(|one| one == text))
        };
        if ways.iter().any(fits) {
            return None;
        }
        let choices = ways.iter().filter_map(Way::choices).flatten();
        let mut names = choices.filter(|choice| reads_as(text, choice)).filter_map(Value::as_str);
        let (name, json) = (names.next(), self.as_json(text.trim_ascii(), ways, texts_left));
        match (name, json) {
            (Some(name), None) if names.all(|other| other == name) => {
                Some(Tree::String(name.to_owned()))
            }
            (None, json) => json,
            _ => None,
        }
    }

    fn as_json(&mut self, text: &str, ways: &[Way<'a>], texts_left: usize) -> Option<Tree> {
        let allows = |name| ways.iter().any(|way| way.allows(name));
        let container = match text.as_bytes().first()? {
            b'{' => "object",
            b'[' => "array",
            b't' | b'T' | b'f' | b'F' if allows("boolean") => {
                return text.to_ascii_lowercase().parse().ok().map(Tree::Bool);
            }
            _ => {
                let is_allowed = allows(number_type(text)?);
                return is_allowed.then(|| Tree::Verbatim(text.to_owned()));
            }
        };
        let texts_left = texts_left.checked_sub(1).filter(|_| allows(container))?;
        serde_json::from_str::<IgnoredAny>(text).ok()?;
        // What is past a limit or repeats a key goes in as it is, for the executor to name that.
        let mut value = Tree::parse(text.as_bytes(), self.limits)
            .unwrap_or_else(|_| Tree::Verbatim(text.to_owned()));
        self.repair(&mut value, ways, texts_left);
        Some(value)
    }
}

/// Whether `text` may have been meant for this value of an enum.
fn reads_as(text: &str, choice: &Value) -> bool {
    fn folded(text: &str) -> impl Iterator<Item = char> {
        text.chars().flat_map(char::to_lowercase)
    }
    match choice {
        Value::String(name) => folded(text).eq(folded(name)),
        other => folded(text).eq(folded(&other.to_string())),
    }
}

/// The narrowest type that takes the number in `text`, if it is one that can be read exactly.
fn number_type(text: &str) -> Option<&'static str> {
    serde_json::from_str::<Number>(text).ok()?;
    // Not any run of zeros: in much of the world `1.000` is a thousand.
    let whole = text.strip_suffix(".0").unwrap_or(text);
    if whole.contains(['.', 'e', 'E']) {
        return Some("number");
    }
    (whole.parse::<u64>().is_ok() || whole.parse::<i64>().is_ok()).then_some("integer")
}
