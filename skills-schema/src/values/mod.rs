//! Generates valid and invalid values from a schema.
//!
//! These modules only propose values, and the executor's validator decides which are valid. So a
//! keyword that they ignore, such as `not`, costs more tries but never gives a wrong answer.

mod blobs;
mod cache;
mod edges;
mod formats;
mod generator;
mod numbers;
mod patterns;
mod shape;
mod shrink;
mod strings;
#[cfg(test)]
mod tests;

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use fastrand::Rng;
use serde_json::Value;
use skills_contract::schema::walk;

use self::cache::Cache;
use self::generator::Generator;
use crate::validation::Validator;
pub use shrink::shrink;

/// How many proposals in a row may be invalid before a place is given up.
const TRIES: usize = 60;

/// The values of one schema.
#[derive(Debug)]
pub struct Values<'a> {
    schema: &'a Value,
    validator: Validator,
    budget: Option<usize>,
    spent: AtomicUsize,
}

/// A value that is ordinary but for one place, which lies at or near a bound.
#[derive(Debug)]
pub struct Edge {
    /// The place and what stands there, such as `items.0.quantity::below_minimum`. It is unique.
    pub name: String,
    /// The whole value.
    pub value: Value,
    /// Whether the schema accepts it.
    pub is_valid: bool,
}

/// What to try at one place, and its name.
type Probe = (String, Value);

impl<'a> Values<'a> {
    /// It fails if the schema does not compile.
    pub fn new(schema: &'a Value) -> Result<Self, String> {
        let validator = Validator::new(schema)?;
        Ok(Self { schema, validator, budget: None, spent: AtomicUsize::new(0) })
    }

    /// Stops proposing once about this many JSON values, nested ones included, have been tried.
    /// It counts work and not time, so that every machine finds the same.
    pub fn within(self, budget: usize) -> Self {
        Self { budget: Some(budget), ..self }
    }

    fn has_budget(&self) -> bool {
        self.budget.is_none_or(|budget| self.spent.load(Relaxed) < budget)
    }

    fn spend(&self, cost: impl FnOnce() -> usize) {
        if self.budget.is_some() {
            self.spent.fetch_add(cost(), Relaxed);
        }
    }

    /// Whether the schema accepts the value. The check counts against the budget.
    pub fn accepts(&self, value: &Value) -> bool {
        self.spend(|| weight(value));
        self.validator.accepts(value)
    }

    /// Valid and invalid values for each place and variant, outer places first. They are always the same.
    pub fn edges(&self) -> Vec<Edge> {
        edges::of(self)
    }

    /// The most ordinary value, if that is valid.
    pub fn plain(&self) -> Option<Value> {
        let cache = Cache::new(self.schema);
        Generator::plain(&cache)
            .make(&cache.shapes(&[self.schema]))
            .filter(|value| self.accepts(value))
    }

    /// Valid values, which favour the bounds. It ends only if no more can be found.
    pub fn random(&self, seed: u64) -> impl Iterator<Item = Value> {
        let cache = Cache::new(self.schema);
        let mut generator = Generator::random(&cache, Rng::with_seed(seed));
        let shapes = cache.shapes(&[self.schema]);
        std::iter::from_fn(move || {
            (0..TRIES).take_while(|_| self.has_budget()).find_map(|_| {
                let proposal = generator.make(&shapes);
                self.spend(|| generator.made);
                proposal.filter(|value| self.accepts(value))
            })
        })
    }
}

/// How many values this one holds, where a long string counts as many.
fn weight(value: &Value) -> usize {
    walk::nested_values(value).map(|part| 1 + part.as_str().map_or(0, str::len) / 64).sum()
}
