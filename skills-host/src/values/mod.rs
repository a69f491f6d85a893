//! Values from a schema alone.
//!
//! The modules here only propose values. The executor's own validator says
//! which are valid, so a keyword that they pass over, such as `not`, costs
//! more tries and never gives a wrong answer.

mod blobs;
mod edges;
mod formats;
mod maker;
mod numbers;
mod patterns;
mod shape;
mod shrink;
mod strings;
#[cfg(test)]
mod tests;

use fastrand::Rng;
use serde_json::Value;
pub(crate) use shrink::shrink;
use skills_core::analysis::Judge;

use self::maker::Maker;
use self::shape::Shape;

/// How many proposals in a row may be invalid before a place is given up.
const TRIES: usize = 60;

/// The values of one schema.
pub(crate) struct Values<'a> {
    schema: &'a Value,
    judge: Judge,
}

/// A value that is ordinary but for one place, which lies at or near a bound.
pub(crate) struct Edge {
    /// The place and what stands there, such as `items.0.quantity::below_minimum`. It is unique.
    pub(crate) name: String,
    pub(crate) value: Value,
    pub(crate) is_valid: bool,
}

/// What to try at one place, and its name.
type Probe = (String, Value);

impl<'a> Values<'a> {
    /// It fails if the schema does not compile.
    pub(crate) fn new(schema: &'a Value) -> Result<Self, String> {
        Ok(Self { schema, judge: Judge::new(schema)? })
    }

    pub(crate) fn accepts(&self, value: &Value) -> bool {
        self.judge.accepts(value)
    }

    /// Valid and invalid values for each place and variant, outer places first. They are always the same.
    pub(crate) fn edges(&self) -> Vec<Edge> {
        edges::of(self)
    }

    /// The most ordinary value, if that is valid.
    pub(crate) fn plain(&self) -> Option<Value> {
        let shapes = Shape::all(self.schema, &[self.schema]);
        Maker::plain().make(&shapes).filter(|value| self.accepts(value))
    }

    /// Valid values, which favour the bounds. It ends only if no more can be found.
    pub(crate) fn random(&self, seed: u64) -> impl Iterator<Item = Value> {
        let mut maker = Maker::random(Rng::with_seed(seed));
        let shapes = Shape::all(self.schema, &[self.schema]);
        std::iter::from_fn(move || {
            (0..TRIES).find_map(|_| maker.make(&shapes).filter(|value| self.accepts(value)))
        })
    }
}
