//! Reads a `pattern`, which is written in ECMA-262 syntax, with the `regex` crates.

use std::borrow::Cow;
use std::cell::Cell;
use std::sync::{LazyLock, OnceLock};

use ahash::AHashMap;
use fancy_regex::{Expr, RegexBuilder};
use regex::{Captures, Regex};
use regex_syntax::hir::Hir;
use serde_json::{Map, Value};
use skills_contract::schema::walk;

/// The steps that all patterns with look-around or back-references may take on one value.
pub(crate) const BUDGET: u64 = 1 << 26;
/// The engine can stop at a count of backtracks, but does not tell how many it made. So a match is
/// tried under each of these limits in turn, and each try is charged in full.
const BACKTRACKS: [u64; 6] = [1 << 3, 1 << 6, 1 << 9, 1 << 12, 1 << 15, 1 << 18];

pub(crate) fn translate(pattern: &str) -> Option<Cow<'_, str>> {
    jsonschema_regex::to_standard_regex(pattern).ok()
}

/// The syntax tree of a pattern that can be matched in linear time.
pub(crate) fn parse(pattern: &str) -> Option<Hir> {
    regex_syntax::parse(&translate(pattern)?).ok()
}

/// Whether the pattern is valid, and has a look-around or a back-reference.
pub fn backtracks(pattern: &str) -> bool {
    // Most patterns are settled without parsing them.
    let may =
        |pair: &[u8]| matches!(pair, [b'?', b'=' | b'!' | b'<'] | [b'\\', b'1'..=b'9' | b'k']);
    pattern.as_bytes().windows(2).any(may)
        && parse(pattern).is_none()
        && Backtracking::new(pattern).is_some()
}

/// A compiled pattern.
pub(crate) enum Pattern {
    Linear(Regex),
    Backtracking(Box<Backtracking>),
}

impl Pattern {
    pub(crate) fn new(pattern: &str) -> Option<Self> {
        match backtracks(pattern) {
            true => Some(Self::Backtracking(Backtracking::new(pattern)?.into())),
            false => Regex::new(&translate(pattern)?).ok().map(Self::Linear),
        }
    }

    /// Whether the text has a match, or `None` if that would take more steps than `budget` has left.
    pub(crate) fn is_match(&self, text: &str, budget: &Cell<u64>) -> Option<bool> {
        match self {
            Self::Linear(regex) => Some(regex.is_match(text)),
            Self::Backtracking(regex) => regex.is_match(text, budget),
        }
    }
}

/// Patterns that are compiled when they are first used.
#[derive(Default)]
pub(crate) struct Patterns<'a>(AHashMap<&'a str, Option<Pattern>>);

impl<'a> Patterns<'a> {
    /// Whether the pattern is valid, and matches the text within the budget.
    pub(crate) fn matches(&mut self, pattern: &'a str, text: &str, budget: &Cell<u64>) -> bool {
        let compiled = self.0.entry(pattern).or_insert_with(|| Pattern::new(pattern));
        compiled.as_ref().and_then(|it| it.is_match(text, budget)) == Some(true)
    }
}

pub(crate) struct Backtracking {
    source: String,
    /// A run without a backtrack takes at most the text's length to this power, in steps.
    degree: u32,
    /// One for each of [`BACKTRACKS`], compiled when it is first needed.
    engines: [OnceLock<Option<fancy_regex::Regex>>; BACKTRACKS.len()],
}

impl Backtracking {
    fn new(pattern: &str) -> Option<Self> {
        // The engine has more constructs than ECMA-262, such as recursion, whose work is not known.
        jsonschema_regex::is_valid_ecma_regex(pattern).then_some(())?;
        let source = jsonschema_regex::to_rust_regex(pattern).ok()?.into_owned();
        let degree = degree(&Expr::parse_tree(&source).ok()?.expr).max(1);
        let regex = Self { source, degree, engines: Default::default() };
        regex.engine(0).is_some().then_some(regex)
    }

    fn engine(&self, index: usize) -> Option<&fancy_regex::Regex> {
        let limit = BACKTRACKS[index] as usize;
        let build = || RegexBuilder::new(&self.source).backtrack_limit(limit).build().ok();
        self.engines[index].get_or_init(build).as_ref()
    }

    fn is_match(&self, text: &str, budget: &Cell<u64>) -> Option<bool> {
        let scans = |degree| (text.len() as u64 + 32).saturating_pow(degree);
        for (index, limit) in BACKTRACKS.into_iter().enumerate() {
            // After each backtrack, a look-around may scan the text again.
            let retries = limit.saturating_mul(scans((self.degree - 1).max(1)));
            budget.set(budget.get().checked_sub(retries.saturating_add(scans(self.degree)))?);
            if let Ok(is_match) = self.engine(index)?.is_match(text) {
                return Some(is_match);
            }
        }
        None
    }
}

/// 1 for what may scan the whole text, and one more for each unbounded repetition around it.
fn degree(expression: &Expr) -> u32 {
    let inner = expression.children_iter().map(degree).max().unwrap_or(0);
    match expression {
        Expr::LookAround(..) | Expr::Backref { .. } => inner.max(1),
        Expr::Repeat { hi, .. } if inner > 0 && *hi > 1 => inner + 1,
        _ => inner,
    }
}

/// The pattern without what only browsers' or Python's syntax allows: `[\w-.]`, a brace that is no
/// count, and `\Z`. A pattern that needs no such change, or stays invalid, is returned as it is.
pub(crate) fn in_strict_syntax(pattern: &str) -> String {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\\[pPu]\{[^}]*\}|\{(\d+,?\d*|,\d+)\}|-?\\[dDsSwW]-?|\\.|[{}]").expect("valid")
    });
    let is_valid = |pattern: &str| parse(pattern).is_some() || backtracks(pattern);
    let respell = |token: &Captures<'_>| match &token[0] {
        brace @ ("{" | "}") => format!(r"\{brace}"),
        r"\Z" => "$".to_owned(),
        r"\-" => r"\x2d".to_owned(),
        token => token.replace('-', r"\x2d"),
    };
    let strict = (!is_valid(pattern)).then(|| TOKEN.replace_all(pattern, respell));
    strict.filter(|strict| is_valid(strict)).unwrap_or(pattern.into()).into_owned()
}

/// Respells the keys of a `patternProperties`, except where two would become one.
pub(crate) fn respell_keys(
    by_pattern: &mut Map<String, Value>,
    respell: fn(&str) -> Option<String>,
) {
    for old in Vec::from_iter(by_pattern.keys().cloned()) {
        if let Some(new) = respell(&old).filter(|new| !by_pattern.contains_key(new)) {
            walk::rename(by_pattern, &old, &new);
        }
    }
}
