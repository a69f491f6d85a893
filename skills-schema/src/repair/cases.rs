//! Caches the cases of each place in an input, since a long array asks for the same ones often.

use std::cell::Cell;
use std::ptr;
use std::rc::Rc;

use ahash::{AHashMap, AHashSet};
use serde_json::Value;
use skills_contract::schema::cases::{self, Case, Conditions, MOST_CASES};
use skills_contract::schema::walk::addresses;

use crate::pattern::{BUDGET, Patterns};

/// A valid value meets at least one of these.
pub(super) type Cases<'a> = Rc<[Case<'a>]>;

pub(super) struct CaseCache<'a> {
    root: &'a Value,
    /// Keyed by the addresses of the schemas of each source, with a null after each source.
    expanded: AHashMap<Vec<*const Value>, Cases<'a>>,
    patterns: Patterns<'a>,
    pattern_budget: Cell<u64>,
}

impl<'a> CaseCache<'a> {
    pub(super) fn new(root: &'a Value) -> Self {
        Self {
            root,
            expanded: AHashMap::new(),
            patterns: Patterns::default(),
            pattern_budget: BUDGET.into(),
        }
    }

    pub(super) fn of_root(&mut self) -> Cases<'a> {
        self.of_any(&[vec![self.root]])
    }

    /// The cases of an item, in an array that meets one of `parents`.
    pub(super) fn of_item(&mut self, parents: &[&Case<'a>], index: usize) -> Cases<'a> {
        self.of_any(&Vec::from_iter(parents.iter().map(|case| case.item_schemas(index))))
    }

    /// The cases of a member, in an object that meets one of `parents`. An unknown key has none.
    pub(super) fn of_member(&mut self, parents: &[&Case<'a>], key: &str) -> Cases<'a> {
        let mut matches = |pattern| self.patterns.matches(pattern, key, &self.pattern_budget);
        let sources: Vec<_> =
            parents.iter().map(|it| it.member_schemas(key, &mut matches)).collect();
        self.of_any(&sources)
    }

    /// The cases of a value that meets all the schemas of any one source.
    fn of_any(&mut self, sources: &[Vec<&'a Value>]) -> Cases<'a> {
        let expand = || {
            let (mut found, mut seen) = (Vec::new(), AHashSet::new());
            for source in
                sources.iter().filter(|it| sources.len() == 1 || seen.insert(addresses(it)))
            {
                // The test of an `if` is left out, or its fields would seem to be required.
                match cases::expand(self.root, source, Conditions::Split) {
                    Ok(cases) if found.len() + cases.len() <= MOST_CASES => found.extend(cases),
                    // Allowing any value here can only prevent a repair, never cause a wrong one.
                    _ => return [Case::default()].into(),
                }
            }
            found.into()
        };
        let key = sources
            .iter()
            .flat_map(|source| source.iter().map(|&it| ptr::from_ref(it)).chain([ptr::null()]))
            .collect();
        Rc::clone(self.expanded.entry(key).or_insert_with(expand))
    }
}
