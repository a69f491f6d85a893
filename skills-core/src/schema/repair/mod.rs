//! Repairs what models get nearly right. A value is changed only if the schema refuses it as it
//! is, and it has one reading that the schema allows. The executor then checks the result like
//! any other input, so that what is left wrong is all that is reported.

mod ways;

use serde::de::IgnoredAny;
use serde_json::{Number, Value};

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
    let mut repairer = Repairer { ways: Ways::new(schema), limits, has_repaired: false };
    let ways = repairer.ways.of(schema);
    repairer.repair(&mut input, &ways, DEEPEST_TEXT);
    repairer.has_repaired.then(|| input.to_json())
}

struct Repairer<'a> {
    ways: Ways<'a>,
    limits: &'a Limits,
    has_repaired: bool,
}

impl<'a> Repairer<'a> {
    fn repair(&mut self, value: &mut Tree, ways: &[Way<'a>], texts_left: usize) {
        // Either nothing may stand here, or anything.
        if ways.is_empty() || ways.iter().any(Way::is_free) {
            return;
        }
        match value {
            Tree::String(text) => {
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
            Tree::Null | Tree::Bool(_) | Tree::Verbatim(_) => {}
        }
    }

    fn repair_members(
        &mut self,
        members: &mut Vec<(String, Tree)>,
        all: &[Way<'a>],
        texts_left: usize,
    ) {
        let meant = self.nearest(members, all);
        members.retain_mut(|(key, member)| {
            let ways = self.ways.of_member(&meant, key);
            self.repair(member, &ways, texts_left);
            // The field may be that of another variant, where a view has made one object of them.
            let stands_for_absent = matches!(member, Tree::Null)
                && !ways.iter().any(|way| way.allows("null"))
                && all.iter().any(|way| way.lists(key))
                && meant.iter().any(|way| !way.requires(key));
            self.has_repaired |= stands_for_absent;
            !stands_for_absent
        });
    }

    /// The ways that the object's tags and keys are nearest to. They include each that it fits.
    fn nearest<'w>(&mut self, members: &[(String, Tree)], all: &'w [Way<'a>]) -> Vec<&'w Way<'a>> {
        let ways: Vec<_> = all.iter().filter(|way| way.allows("object")).collect();
        if ways.len() < 2 {
            return ways;
        }
        let distances: Vec<_> = ways.iter().map(|way| self.distance(members, way)).collect();
        let least = distances.iter().min();
        let nearest = ways.into_iter().zip(&distances).filter(|(_, own)| Some(*own) == least);
        nearest.map(|(way, _)| way).collect()
    }

    /// How many tags name another variant, and how many keys are unknown or missing.
    fn distance(&mut self, members: &[(String, Tree)], way: &Way<'a>) -> (usize, usize) {
        let is_missing = |name: &&str| !members.iter().any(|(key, _)| key == name);
        let (mut tags, mut keys) = (0, way.required().filter(is_missing).count());
        for (key, member) in members {
            let ways = self.ways.of_member(&[way], key);
            let could_be = |text: &str, way: &Way<'_>| {
                way.choices().is_none_or(|mut all| all.any(|choice| reads_as(text, choice)))
            };
            match member {
                Tree::Null => {}
                _ if ways.is_empty() => keys += 1,
                Tree::String(text) if !ways.iter().any(|way| could_be(text, way)) => tags += 1,
                Tree::Bool(flag) if !ways.iter().any(|way| could_be(&flag.to_string(), way)) => {
                    tags += 1
                }
                _ => {}
            }
        }
        (tags, keys)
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
