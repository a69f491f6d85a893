//! One run of a pipeline, and its undoing.

use std::mem;

use tokio::runtime::Handle;
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::Instant;

use super::contract::Step;
use super::{Flow, Plan};
use crate::call::{BoxFuture, Cancel, Request, Terms};
use crate::error::refusal;
use crate::executor::dispatch;
use crate::executor::payload::input_of;
use crate::executor::remote::newer;
use crate::health::{Pipelines, Suspension};
use crate::job::{self, Injector, Refusal, Returned, Started};
use crate::json::{Arguments, Written};
use crate::log::Span;
use crate::log::log;
use crate::skill::{Receivable, receive};
use crate::{CallError, Skill, codes};

/// A run of a pipeline, which gives `Result<F::Output, CallError>`.
pub struct Pipelined<'a, F> {
    pub(super) flow: &'a F,
    pub(super) input: Written,
}

impl<'a, F: Flow> Request<'a> for Pipelined<'a, F> {
    type Response = Result<F::Output, CallError>;

    fn send(self, terms: Terms<'a>, cancel: Cancel<'a>) -> BoxFuture<'a, Self::Response> {
        let span = Span::new(|| tracing::info_span!("pipeline"));
        let running = async move {
            let (output, run) = execute(self.flow, self.input, terms, cancel).await?;
            run.commit();
            Ok(output)
        };
        Box::pin(span.instrument(running))
    }
}

/// Starts a registered pipeline as the body of a skill.
pub fn start<F: Flow>(
    flow: fn() -> F,
    finish: fn(F::Output) -> Returned,
    arguments: Arguments<'_>,
    injector: Injector,
) -> Started {
    let input = Ok(arguments.text.to_vec());
    job::job(async move {
        let context = injector.context();
        let mut terms = Terms::new(context.into());
        terms.progress.clone_from(&context.0.progress);
        let (output, run) = execute(&flow(), input, terms, None)
            .await
            .map_err(|error| Box::new(Refusal::Step(error)))?;
        let output = finish(output)?;
        // If the executor is about to refuse the output, the steps are undone after all.
        if run.undos.is_empty() || context.would_accept(&output) {
            run.commit();
        }
        Ok(output)
    })
}

async fn execute<'a, F: Flow>(
    flow: &F,
    input: Written,
    mut terms: Terms<'a>,
    cancel: Cancel<'a>,
) -> Result<(F::Output, Run<'a>), CallError> {
    terms.deadline = terms.deadline(Instant::now());
    let plan = Plan::of(flow, None);
    let mut run = Run {
        terms,
        cancel,
        plan,
        steps_done: 0,
        undos: Vec::new(),
        background: None,
        is_repeatable: true,
    };
    run.check_ahead()?;
    match flow.advance(input, &mut run).await {
        Ok(output) => {
            run.record(&run.plan.steps, Pipelines { succeeded: 1, broken: 0 });
            Ok((output, run))
        }
        Err(error) => Err(run.unwind(error).await),
    }
}

/// A pipeline that is under way. If it is dropped, it undoes its steps in the background.
pub struct Run<'a> {
    terms: Terms<'a>,
    cancel: Cancel<'a>,
    plan: Plan,
    steps_done: usize,
    undos: Vec<(Step, Written)>,
    /// Keeps `drain` waiting from the moment that there is something to undo.
    background: Option<watch::Receiver<()>>,
    /// Every step that has succeeded can safely run again.
    is_repeatable: bool,
}

impl Run<'_> {
    /// Refuses at once what a later step, or an undo step, would refuse for certain.
    fn check_ahead(&self) -> Result<(), CallError> {
        let newer = newer(self.terms.origin.executor);
        let executor = newer.as_ref().unwrap_or(self.terms.origin.executor);
        let check = |step: Step| {
            let index = executor.registry().find(step.target())?;
            let (contract, monitor) =
                (executor.registry().contract(index), executor.monitor(index));
            self.terms.caller().may_call(contract)?;
            // A skill that has suspended itself needs the call, as a probe.
            if monitor.is_suspended()
                && contract.fallback.is_none()
                && monitor.pulse().suspension == Some(Suspension::Operator)
            {
                return Err(refusal(codes::SUSPENDED, "the skill is suspended", None));
            }
            Ok(())
        };
        self.plan.skills().try_for_each(|step| check(step).map_err(|error| at_step(error, step)))
    }

    pub(super) async fn step<S: Skill<Output: Receivable>>(
        &mut self,
        input: &Written,
    ) -> Result<S::Output, CallError> {
        let step = Step::of::<S>();
        self.terms.types = Some(S::TYPES);
        let cancel = self.cancel.as_mut().map(|signal| Box::pin(signal) as BoxFuture<'_, ()>);
        let input = input_of(input);
        let output = receive::<S>(dispatch(step.target(), input, &self.terms, cancel).await)
            .inspect_err(|error| self.blame(error))
            .map_err(|error| at_step(error, step))?;
        self.steps_done += 1;
        let registry = self.terms.origin.executor.registry();
        self.is_repeatable &= registry
            .position(step.target())
            .is_some_and(|index| registry.contract(index).is_repeatable());
        Ok(output)
    }

    /// A step's fault counts against it, and its refusal of an input against the step that gave it.
    fn blame(&self, error: &CallError) {
        let culprit = if error.code() == codes::INVALID_INPUT && error.step().is_none() {
            self.steps_done.checked_sub(1)
        } else {
            let has_others = self.plan.steps.len() > 1;
            (error.0.is_fault && !error.0.is_excused && has_others).then_some(self.steps_done)
        };
        if let Some(step) = culprit.and_then(|place| self.plan.steps.get(place)) {
            self.record(&[*step], Pipelines { succeeded: 0, broken: 1 });
        }
    }

    /// A skill that is several of the steps counts once.
    fn record(&self, steps: &[Step], pipelines: Pipelines) {
        let (executor, now) = (self.terms.origin.executor, Instant::now());
        let entries =
            || steps.iter().filter_map(|step| executor.registry().position(step.target()));
        for (place, index) in entries().enumerate() {
            if !entries().take(place).any(|earlier| earlier == index) {
                executor.monitor(index).record_pipelines(now, pipelines);
            }
        }
    }

    pub(super) fn undo_on_failure(&mut self, undo: Step, input: Written) {
        self.background.get_or_insert_with(|| self.terms.origin.executor.begin_background_work());
        self.undos.push((undo, input));
    }

    fn commit(mut self) {
        self.undos.clear();
    }

    async fn unwind(&mut self, mut error: CallError) -> CallError {
        error.0.retryable &= self.is_repeatable;
        error.0.may_have_run |= !self.is_repeatable;
        if let Some(undoing) = self.spawn_undos() {
            for failure in undoing.await.unwrap_or_default() {
                error.0.message.push_str(&format!("; undoing failed too, with {failure}"));
                error.0.undo_failures.push(failure);
            }
        }
        error
    }

    /// A task of their own lets the undo steps outlive a caller who gives up.
    /// They run newest first, each within its own contract's timeout.
    fn spawn_undos(&mut self) -> Option<JoinHandle<Vec<CallError>>> {
        if self.undos.is_empty() {
            return None;
        }
        let Ok(runtime) = Handle::try_current() else {
            log!(
                error,
                "a pipeline was dropped outside a Tokio runtime, so its undo steps cannot run"
            );
            return None;
        };
        let undos = mem::take(&mut self.undos);
        let (executor, caller) = (self.terms.origin.executor.clone(), self.terms.caller().clone());
        let (work, trace) = (self.background.take(), self.terms.trace().cloned());
        let secrets = self.terms.outer_secrets().cloned();
        let undoing = async move {
            let _work = work;
            let mut failures = Vec::new();
            for (undo, input) in undos.into_iter().rev() {
                let terms = Terms {
                    caller: Some(caller.clone()),
                    trace: trace.clone(),
                    secrets: secrets.clone(),
                    ..Terms::new((&executor).into())
                };
                let input = input_of(&input);
                if let Err(error) = dispatch(undo.target(), input, &terms, None).await.into_result()
                {
                    log!(error, skill = undo.name, call_id = %error.call_id(), code = error.code(), "an undo step failed");
                    failures.push(at_step(error, undo));
                }
            }
            failures
        };
        Some(runtime.spawn(Span::current().instrument(undoing)))
    }
}

impl Drop for Run<'_> {
    fn drop(&mut self) {
        self.spawn_undos();
    }
}

fn at_step(mut error: CallError, step: Step) -> CallError {
    error.0.message = format!("at step `{}`: {}", step.name, error.0.message);
    error.0.step = Some(step.name.to_owned());
    error
}
