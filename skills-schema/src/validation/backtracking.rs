//! Enforces patterns with look-around or back-references, under one bound on their work for a whole
//! value. jsonschema's own limit is for each string, and does not count what a look-around scans.

use std::cell::Cell;
use std::fmt;

use jsonschema::json::Node as _;
use jsonschema::paths::Location;
use jsonschema::{Keyword, PatternOptions, ValidationError};
use serde_json::{Map, Value};
use skills_contract::schema::walk;

use super::Options;
use super::tape::Tape;
use crate::json::Node;
use crate::pattern::{BUDGET, Pattern, backtracks};

/// Why a value is refused whose matching went past the bound.
pub(super) const TOO_COSTLY: &str = "takes too much work to check against a pattern with \
    look-around or back-references: send shorter texts, or fewer";

thread_local! {
    static STEPS_LEFT: Cell<u64> = const { Cell::new(0) };
    static IS_UNFINISHED: Cell<bool> = const { Cell::new(false) };
}

/// What a validator needs to bound the work of its schema's patterns.
pub(super) struct Bound {
    /// Those of `patternProperties`, which jsonschema matches itself.
    of_keys: Vec<Pattern>,
}

impl Bound {
    /// A schema needs none if all its patterns are matched in linear time.
    pub(super) fn of(schema: &Value) -> Option<Self> {
        let all = walk::all(schema);
        let of_keys = all.iter().flat_map(|it| walk::named(it, "patternProperties"));
        let of_keys = of_keys.map(|(text, _)| text).filter(|text| backtracks(text));
        let of_keys: Vec<_> = of_keys.filter_map(Pattern::new).collect();
        let has_other = all.iter().filter_map(|it| it["pattern"].as_str()).any(backtracks);
        (has_other || !of_keys.is_empty()).then_some(Self { of_keys })
    }

    pub(super) fn configure(options: Options) -> Options {
        options.with_pattern_options(PatternOptions::fancy_regex()).with_keyword("pattern", compile)
    }

    /// Runs `validate` on a fresh budget. There is no result if a match was left unfinished, since
    /// under a `not` even taking it for a mismatch could let a value through.
    pub(super) fn run<T>(&self, root: Node<'_>, validate: impl FnOnce() -> T) -> Option<T> {
        STEPS_LEFT.set(BUDGET);
        IS_UNFINISHED.set(false);
        // Every key is tried first, so that jsonschema only repeats matches that are known to end.
        for pattern in &self.of_keys {
            for (key, _) in root.objects().flatten() {
                STEPS_LEFT.with(|budget| pattern.is_match(key, budget))?;
            }
        }
        Some(validate()).filter(|_| !IS_UNFINISHED.get())
    }
}

impl fmt::Debug for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Bound").finish_non_exhaustive()
    }
}

struct Matches(Pattern, String);

fn compile<'a>(
    _: &'a Map<String, Value>,
    pattern: &'a Value,
    _: Location,
) -> Result<Box<dyn for<'i> Keyword<'i, Tape>>, ValidationError<'a>> {
    match pattern.as_str().and_then(|text| Some(Matches(Pattern::new(text)?, text.to_owned()))) {
        Some(keyword) => Ok(Box::new(keyword)),
        None => Err(ValidationError::schema(format!("{pattern} {}", super::NO_PATTERN))),
    }
}

impl<'i> Keyword<'i, Tape> for Matches {
    fn is_valid(&self, node: Node<'i>) -> bool {
        let Some(text) = node.as_string() else { return true };
        let is_match = STEPS_LEFT.with(|budget| self.0.is_match(&text, budget));
        IS_UNFINISHED.set(IS_UNFINISHED.get() || is_match.is_none());
        is_match == Some(true)
    }

    /// The error's message is the pattern, from which `explain` makes its words.
    fn validate(&self, node: Node<'i>) -> Result<(), ValidationError<'i>> {
        if self.is_valid(node) {
            return Ok(());
        }
        // Counts against the budget of errors, as it does for the standard keywords.
        node.lazy_value();
        Err(ValidationError::custom(self.1.clone()))
    }
}
