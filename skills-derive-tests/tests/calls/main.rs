//! What does compile holds when it is called.

mod constraints;
mod losses;
mod parameters;
mod shapes;
mod start_up;

use serde_json::Value;
use skills_core::{Executor, codes};

/// An executor with one skill, since `start_up` links some that cannot be served.
fn executor(skill: &str) -> Executor {
    Executor::builder().only([skill]).build().unwrap()
}

/// The output for an input that must be accepted.
async fn output(skill: &str, input: Value) -> Value {
    let reply = executor(skill).call_json(skill, input.to_string()).await;
    assert!(reply.is_ok(), "{input}: {:?}", reply.error());
    reply.data().unwrap().clone()
}

/// The path of each mistake in an input that must be refused.
async fn refused_at(skill: &str, input: Value) -> Vec<String> {
    let reply = executor(skill).call_json(skill, input.to_string()).await;
    let error = reply.error().unwrap_or_else(|| panic!("{input} was accepted"));
    assert_eq!(error.code(), codes::INVALID_INPUT, "{input}");
    error.details().iter().map(|detail| detail.path.clone()).collect()
}
