//! Seeded random texts, values and schemas for the fuzz tests, and a model server.
//!
//! `FUZZ_SCALE=50` makes each test try 50 times as many cases, and `FUZZ_SEED=7` makes it try others.

mod llama;
mod schemas;
mod texts;

use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};

pub use fastrand::Rng;
pub use llama::LlamaServer;
pub use schemas::{edit_schema, schema, value, value_for};
pub use texts::{damage, damage_json};

/// A generator for each of `count` cases.
pub fn cases(count: u64) -> impl Iterator<Item = Rng> {
    let setting = |name| Some(std::env::var(name).ok()?.parse::<u64>().expect("a whole number"));
    let mut seeds = Rng::with_seed(setting("FUZZ_SEED").unwrap_or(0));
    (0..count * setting("FUZZ_SCALE").unwrap_or(1)).map(move |_| seeds.fork())
}

/// Checks each case, and then fails with the shortest of those whose check panicked.
pub fn check_all<T: Debug>(cases: impl IntoIterator<Item = T>, mut check: impl FnMut(&T)) {
    const MOST_FAILURES: usize = 12;
    let fails = |case: &T| catch_unwind(AssertUnwindSafe(|| check(case))).is_err();
    let failed = cases.into_iter().filter(fails).take(MOST_FAILURES);
    if let Some(shortest) = failed.map(|case| format!("{case:?}")).min_by_key(String::len) {
        panic!("the shortest case that failed: {shortest}");
    }
}

fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}
