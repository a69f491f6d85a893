//! Changes to the text that reaches a model, which can command it.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::Value;
use skills_contract::schema::keywords::{self, Holds};
use skills_contract::schema::{FOREIGN, JsonType, Side, walk};
use skills_core::Contract;

use super::Finding;

/// Both versions of a text. One that is absent is empty.
#[derive(Debug, Serialize)]
pub(crate) struct TextChange {
    pub(crate) old: String,
    pub(crate) new: String,
}

impl TextChange {
    /// The sentences from the first that differs to the last, each after `-` or `+`, between one
    /// unchanged sentence on either side.
    pub(super) fn lines(&self) -> Vec<(char, String)> {
        let (old, new) = (sentences(&self.old), sentences(&self.new));
        let start = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
        let from_end = old[start..].iter().rev().zip(new[start..].iter().rev());
        let end = from_end.take_while(|(old, new)| old == new).count();
        let parts = [
            (' ', &old[start.saturating_sub(1)..start]),
            ('-', &old[start..old.len() - end]),
            ('+', &new[start..new.len() - end]),
            (' ', &new[new.len() - end..][..end.min(1)]),
        ];
        let marked = parts.into_iter().flat_map(|(mark, all)| all.iter().map(move |it| (mark, it)));
        marked.map(|(mark, sentence)| (mark, visible(sentence))).collect()
    }
}

fn sentences(text: &str) -> Vec<&str> {
    let all = text.lines().flat_map(|line| line.split_inclusive(". ")).map(str::trim);
    all.filter(|sentence| !sentence.is_empty()).collect()
}

/// Escapes the characters that a model reads and a terminal hides or obeys.
fn visible(text: &str) -> String {
    let show = |c: char| match c.is_ascii_graphic() || c.is_alphabetic() {
        true => c.to_string(),
        false => c.escape_debug().to_string(),
    };
    text.chars().map(show).collect()
}

/// A finding for each schema with text that `old` had nowhere and that no finding shows, such as a
/// new field's description or a `title`. A foreign tool may put an order in any of it.
pub(super) fn not_yet_shown(old: &Contract, new: &Contract, found: &[Finding]) -> Vec<Finding> {
    let shown = found.iter().filter_map(|it| it.text.as_ref()).flat_map(|it| it.new.lines());
    let shown: BTreeSet<_> = shown.collect();
    let of_side = |side: Side| {
        let (path, old, new) = (side.to_string(), old.schema(side), new.schema(side));
        let known: BTreeSet<_> = texts(old).into_iter().map(words).collect();
        let mut new = texts(new);
        new.retain(|it| !known.contains(&words(it)) && !it.lines().all(|it| shown.contains(it)));
        (!new.is_empty())
            .then(|| Finding::patch(&path, "has new text").with_text("", &new.join("\n")))
    };
    Side::BOTH.into_iter().filter_map(of_side).collect()
}

/// All the text of a tool, one piece on each line.
pub(super) fn whole(contract: &Contract) -> String {
    let own = contract.title.iter().chain([&contract.description]).map(String::as_str);
    let all = own.chain(texts(&contract.input_schema)).chain(texts(&contract.output_schema));
    all.collect::<Vec<_>>().join("\n")
}

fn words(text: &str) -> Vec<&str> {
    text.split_whitespace().collect()
}

/// Each name and string in the schema that its author chose.
fn texts(root: &Value) -> Vec<&str> {
    if skills_contract::schema::content::is_content(root) {
        return Vec::new();
    }
    let mut found = Vec::new();
    for (key, value) in walk::all(root).into_iter().filter_map(Value::as_object).flatten() {
        let keyword = keywords::get(key);
        match keyword.subschemas {
            Some((_, Holds::Named)) => found.extend(names(value)),
            Some(_) => {}
            None if key == "$ref" || key == FOREIGN => {}
            None => {
                found.extend(keyword.name.is_empty().then_some(key.as_str()));
                let inside = walk::nested_values(value);
                found.extend(inside.flat_map(|it| it.as_str().into_iter().chain(names(it))));
            }
        }
    }
    let mut seen = BTreeSet::from(JsonType::ALL.map(JsonType::name));
    found.retain(|text| !text.trim().is_empty() && seen.insert(text));
    found
}

fn names(value: &Value) -> impl Iterator<Item = &str> {
    value.as_object().into_iter().flatten().map(|(name, _)| name.as_str())
}
