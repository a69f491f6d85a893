//! Reads a `pattern`, which is written in ECMA-262 syntax, with the `regex` crates.

use std::borrow::Cow;

use regex::Regex;
use regex_syntax::hir::Hir;

pub(crate) fn translate(pattern: &str) -> Option<Cow<'_, str>> {
    jsonschema_regex::to_standard_regex(pattern).ok()
}

pub(crate) fn parse(pattern: &str) -> Option<Hir> {
    regex_syntax::parse(&translate(pattern)?).ok()
}

pub(crate) fn compile(pattern: &str) -> Option<Regex> {
    Regex::new(&translate(pattern)?).ok()
}
