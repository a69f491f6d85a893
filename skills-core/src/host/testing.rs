//! What the test kit needs from an executor.

use std::time::Duration;

use crate::descriptor::Source;
pub use crate::executor::kill_workers;
use crate::registry::Target;
use crate::{Builder, CallError, CallId, Contract, Registry};

/// A call, or one attempt of it, that is about to begin with a valid input.
pub struct Sighting<'a> {
    pub contract: &'a Contract,
    pub call_id: CallId,
    /// The call that made this one. An undo step has none.
    pub parent: Option<CallId>,
    /// What is put in an attempt's place meets the skill's retries and fallback.
    pub is_attempt: bool,
}

/// What is done to a [`Sighting`].
pub enum Tampering {
    None,
    Delay(Duration),
    /// The skill does not run, and this JSON stands for its output.
    Output(String),
    /// The skill does not run, and fails with this code.
    Error(String),
}

pub(crate) struct Tamperer(Box<dyn Fn(Sighting<'_>) -> Tampering + Send + Sync>);

impl Tamperer {
    /// The answer that takes the skill's place, if one does.
    pub(crate) async fn answer(&self, sighting: Sighting<'_>) -> Option<Result<String, CallError>> {
        let contract = sighting.contract;
        match self.0(sighting) {
            Tampering::None => None,
            Tampering::Delay(delay) => {
                tokio::time::sleep(delay).await;
                None
            }
            Tampering::Output(output) => Some(Ok(output)),
            Tampering::Error(code) => {
                let retryable = contract.error_code(&code).is_some_and(|error| error.retryable);
                let mut error = CallError::new(code, "the test kit answered in the skill's place");
                error.0.retryable = retryable;
                Some(Err(error))
            }
        }
    }
}

/// Shows every call and attempt to `tamper`. The executor then has no rate limits,
/// breakers or waits between retries, so that no test depends on the one before it.
pub fn tamper(
    mut builder: Builder,
    tamper: impl Fn(Sighting<'_>) -> Tampering + Send + Sync + 'static,
) -> Builder {
    builder.tamperer = Some(Tamperer(Box::new(tamper)));
    builder
}

/// A skill that a pipeline calls.
pub struct Stage<'a> {
    pub contract: &'a Contract,
    /// The skills that take it back, in the order in which they were named.
    pub undos: Vec<&'a Contract>,
}

/// The steps of a registered pipeline. Any other skill has none.
pub fn stages<'a>(registry: &'a Registry, id: &str) -> Vec<Stage<'a>> {
    let source = registry.position(Target::Named(id)).and_then(|at| registry.entries[at].source());
    match source {
        Some(Source::Pipeline { plan, .. }) => plan().stages(registry),
        _ => Vec::new(),
    }
}

/// The skill, and the steps, undo steps and fallbacks that calling it may reach.
pub fn reachable<'a>(registry: &'a Registry, id: &str) -> Vec<&'a Contract> {
    let found = registry.position(Target::Named(id)).into_iter();
    found.flat_map(|at| registry.reachable(at)).map(|at| registry.contract(at)).collect()
}
