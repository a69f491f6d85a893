//! One run of a pipeline, and its undoing.

mod detach;

use tokio::time::Instant;

use crate::define::flow::Pipelined;
use crate::define::flow::plan::{Plan, Step};
use crate::define::flow::steps::{StepRunner, Steps, Text};
use crate::define::job::{self, Arguments, Injector, JobError, JobResult, StartResult};
use crate::define::{Blame, BoxFuture, Cancel, Receivable, Types, WriteResult};
use crate::executor::payload::input_of;
use crate::executor::requests::receive;
use crate::executor::undo::UndoStack;
use crate::executor::{CallOptions, Dispatch, LateEnd, confirm, dispatch};
use crate::health::{Pipelines, Suspension};
use crate::log::Span;
use crate::{CallError, Context, Flow, Reply, Skill, codes};

impl<'a, F: Flow> Dispatch<'a> for Pipelined<'a, F> {
    fn send(self, options: CallOptions<'a>, cancel: Cancel<'a>) -> BoxFuture<'a, Self::Response> {
        let span = Span::new(|| tracing::info_span!("pipeline"));
        let running = async move {
            let (plan, steps) = (Plan::of(self.flow, None), self.flow.steps());
            let (output, undos) = run(plan, steps, self.input, options, cancel, false).await?;
            if let Some(undos) = undos {
                undos.commit().await?;
            }
            Ok(output)
        };
        Box::pin(span.instrument(running))
    }
}

/// Starts a registered pipeline as the body of a skill.
pub fn start_pipeline<F: Flow>(
    flow: fn() -> F,
    finish: fn(F::Output) -> JobResult,
    arguments: Arguments<'_>,
    injector: Injector,
) -> StartResult {
    let input = Ok(arguments.text.to_vec());
    job::job(async move {
        let context = injector.context();
        let mut options = CallOptions::nested(context);
        options.progress.clone_from(&context.state().progress);
        let failed = |error| Box::new(JobError::Step(error));
        let flow = flow();
        let (plan, steps) = (Plan::of(&flow, None), ToText(flow.steps(), finish));
        let (output, undos) = run(plan, steps, input, options, None, true).await.map_err(failed)?;
        let output = output?;
        match undos {
            Some(undos) if context.state().would_accept(&output) => {
                undos.commit().await.map_err(failed)?
            }
            // The executor is about to refuse the output, so the steps are undone after all.
            Some(undos) if context.is_cancelled() => {
                let error = CallError::new(codes::CANCELLED, "the call ended before its answer");
                return Err(failed(unwind(error, Some(undos)).await));
            }
            undos => drop(undos),
        }
        Ok(output)
    })
}

/// Steps whose output is wanted as text.
struct ToText<A: Steps, E>(A, fn(A::Output) -> Text<E>);

impl<A: Steps, E: Send + 'static> Steps for ToText<A, E> {
    type Output = Text<E>;

    fn advance(
        self,
        input: WriteResult,
        run: &mut impl StepRunner,
    ) -> impl Future<Output = Result<Text<E>, CallError>> + Send {
        self.0.advance_to_text(input, run, self.1)
    }
}

/// The output, and the undo steps that are yet to be committed.
type Ended<T> = Result<(T, Option<UndoStack>), CallError>;

/// `is_registered` says that the pipeline is the whole of the calling skill.
async fn run<S: Steps>(
    plan: Plan,
    steps: S,
    input: WriteResult,
    options: CallOptions<'_>,
    cancel: Cancel<'_>,
    is_registered: bool,
) -> Ended<S::Output> {
    // A step may have been added since the caller's executor was made.
    let newer = options.executor.newer();
    let mut options =
        CallOptions { executor: newer.as_ref().unwrap_or(options.executor), ..options };
    options.deadline = options.deadline(options.now());
    if plan.undos.is_empty() {
        return Run::new(plan, options, cancel, is_registered).execute(steps, input).await;
    }
    let outer = options.late_writes().cloned();
    let late_writes = Some(options.own_collector());
    // The run may outlive its caller, so it gets its own copy of all that the options borrow.
    let (executor, parent) = (options.executor.clone(), options.parent.cloned());
    let (runtime, info) = (options.runtime.cloned(), options.info.to_info());
    let CallOptions { caller, deadline, progress, asker, trace, secrets, .. } = options;
    let start = |stop| -> BoxFuture<'static, _> {
        Box::pin(async move {
            let options = CallOptions {
                parent: parent.as_ref(),
                runtime: runtime.as_ref(),
                caller,
                deadline,
                progress,
                asker,
                trace,
                info: info.borrowed(),
                secrets,
                late_writes,
                ..CallOptions::new(&executor)
            };
            Run::new(plan, options, stop, is_registered).execute(steps, input).await
        })
    };
    detach::run_to_end(start, cancel, outer).await
}

/// A pipeline that is under way.
struct Run<'a> {
    options: CallOptions<'a>,
    cancel: Cancel<'a>,
    plan: Plan,
    /// The context of a registered pipeline, which records the step that is running.
    context: Option<&'a Context>,
    steps_done: usize,
    /// How many undo steps the last step has that are not yet on the stack.
    undos_to_come: usize,
    /// The last step began, and its end was not seen.
    is_in_doubt: bool,
    /// None if the pipeline has no undo steps.
    undos: Option<UndoStack>,
    /// The error of a step that succeeded after its call had failed. The run goes on only as far
    /// as that step's undo step, which needs its output.
    late_error: Option<CallError>,
    /// Every step that has succeeded can safely run again.
    is_repeatable: bool,
    /// The run's last step has succeeded, and is a write without an undo step.
    is_last_write_final: bool,
}

impl<'a> Run<'a> {
    fn new(plan: Plan, options: CallOptions<'a>, cancel: Cancel<'a>, is_registered: bool) -> Self {
        Self {
            context: options.parent.filter(|_| is_registered),
            undos: (!plan.undos.is_empty()).then(|| UndoStack::new(&options, is_registered)),
            options,
            cancel,
            plan,
            steps_done: 0,
            undos_to_come: 0,
            is_in_doubt: false,
            late_error: None,
            is_repeatable: true,
            is_last_write_final: false,
        }
    }

    async fn execute<S: Steps>(mut self, steps: S, input: WriteResult) -> Ended<S::Output> {
        self.check_ahead()?;
        self.confirm(&input).await?;
        let mut error = match (steps.advance(input, &mut self).await, self.late_error.take()) {
            (Ok(output), late) if late.is_none() || self.is_last_write_final => {
                if late.is_none() {
                    self.record(&self.plan.steps, Pipelines { succeeded: 1, broken: 0 });
                }
                return Ok((output, self.undos));
            }
            (advanced, late) => advanced.err().or(late).expect("the run has failed"),
        };
        if let Some(undos) = self.undos.as_ref().filter(|_| !self.is_in_doubt) {
            let _ = undos.end_step(false).await;
        }
        error.0.retryable &= self.is_repeatable;
        error.0.may_have_run |= !self.is_repeatable;
        let undoable = self.undoable_steps();
        let mut error = unwind(error, self.undos).await;
        if !undoable.is_empty() && error.undo_failures().is_empty() {
            error.0.message += &format!("; undone: {}", undoable.join(", "));
        }
        Err(error)
    }

    /// The quoted names of the steps whose undo steps are on the stack.
    fn undoable_steps(&self) -> Vec<String> {
        let known = self.steps_done - usize::from(self.undos_to_come > 0);
        let has_undo =
            |number| self.undos.is_some() && self.plan.undos_after(number).next().is_some();
        let steps = (1..=known).zip(&self.plan.steps).filter(|(number, _)| has_undo(*number));
        steps.map(|(_, step)| format!("`{}`", step.name)).collect()
    }

    /// Refuses at once what a later step, or an undo step, would refuse for certain.
    fn check_ahead(&self) -> Result<(), CallError> {
        let executor = self.options.executor;
        let check = |step: Step| {
            let index = executor.registry().find(step.target())?;
            let (contract, monitor) =
                (executor.registry().contract(index), executor.monitor(index));
            self.options.caller().may_call(contract)?;
            // Only an operator's suspension is certain. An automatic one may let this call probe.
            let is_suspended = self.options.caller().is_kept_from(contract)
                || monitor.is_suspended()
                    && monitor.pulse().suspension == Some(Suspension::Operator);
            if is_suspended && contract.fallback.is_none() {
                return Err(CallError::new(codes::SUSPENDED, "the skill is suspended"));
            }
            Ok(())
        };
        self.plan
            .skills()
            .try_for_each(|step| check(step).map_err(|error| error.at_step(step.name)))
    }

    /// Asks for all steps before the first one runs.
    async fn confirm(&mut self, input: &WriteResult) -> Result<(), CallError> {
        let registry = self.options.executor.registry();
        let registered = self.context.and_then(Context::own_contract);
        let Some(text) = self.plan.confirm(registry) else { return Ok(()) };
        if registered.and_then(|it| it.confirm.as_ref()).is_some_and(|own| own.contains(&text)) {
            return Ok(());
        }
        let (first, options) = (self.plan.steps[0].target(), &self.options);
        Box::pin(confirm::pipeline(&text, first, input_of(input), options, &mut self.cancel)).await
    }

    /// Waits for a step that is still running, since undo steps must come after it, and since the
    /// last one may yet complete a registered pipeline.
    async fn late_reply(&mut self, mut error: CallError) -> Result<Reply, CallError> {
        let is_own = self.undos.is_some() || self.context.is_some();
        let Some(late) = self.options.late_writes.as_ref().filter(|_| is_own) else {
            return Err(error);
        };
        match late.wait().await {
            LateEnd::NoOutput | LateEnd::Failed(_) => Err(error),
            LateEnd::NotUndone(undos) => {
                for undo in undos.into_iter().map(CallError::from) {
                    // A step that has failed in time lists them itself.
                    if error.undo_failures().iter().all(|known| known.call_id() != undo.call_id()) {
                        error.note_undo_failure(undo);
                    }
                }
                Err(error)
            }
            LateEnd::Unknown => {
                error.note_in_doubt();
                self.is_in_doubt = true;
                Err(error)
            }
            LateEnd::Succeeded(output) => {
                let has_undo = self.plan.undos_after(self.steps_done + 1).next().is_some();
                let fate = if has_undo { "is undone too" } else { "has no undo step" };
                error.0.message += &format!("; the step succeeded after that, and {fate}");
                let reply = Reply::new(error.call_id(), Ok(output), None);
                self.late_error = Some(error);
                Ok(reply)
            }
        }
    }

    /// Records the end of a step, once all its undo steps are known. The end of the last one is
    /// recorded with that of the run, or a crash between the two would undo a run that is complete.
    async fn end_step(&mut self) -> Result<(), CallError> {
        match &self.undos {
            Some(undos) if self.undos_to_come == 0 => {
                undos.end_step(self.steps_done < self.plan.steps.len()).await
            }
            _ => Ok(()),
        }
    }

    /// Whether the text of a step's reply can go on as it is, without being read as its type.
    fn may_pass_on(&self, index: Option<usize>, reply: &Reply) -> bool {
        // A stored key covers a step's input, which must be the same text when the step before
        // it is replayed.
        let may_be_replayed = self.undos.is_some()
            || self.options.parent.is_some_and(|parent| parent.state().has_stored_key());
        // Anything else may have added fields, which an output can have and an input cannot.
        !may_be_replayed
            && index
                .is_some_and(|index| self.options.executor.is_from_linked_function(index, reply))
    }

    fn note_running(&self, step: Option<&'static str>) {
        self.context.iter().for_each(|context| *context.state().running_step.lock() = step);
    }

    /// A step's fault counts against it, and its refusal of an input against the step that gave it.
    fn blame(&self, error: &CallError) {
        let culprit = if error.code() == codes::INVALID_INPUT && error.step().is_none() {
            self.steps_done.checked_sub(1)
        } else {
            let has_others = self.plan.steps.len() > 1;
            (error.0.blame == Blame::Skill && has_others).then_some(self.steps_done)
        };
        if let Some(step) = culprit.and_then(|place| self.plan.steps.get(place)) {
            self.record(&[*step], Pipelines { succeeded: 0, broken: 1 });
        }
    }

    /// A skill that is several of the steps counts once.
    fn record(&self, steps: &[Step], pipelines: Pipelines) {
        let (executor, now) = (self.options.executor, Instant::now());
        let entries =
            || steps.iter().filter_map(|step| executor.registry().position(step.target()));
        for (place, index) in entries().enumerate() {
            if !entries().take(place).any(|earlier| earlier == index) {
                executor.monitor(index).record_pipelines(now, pipelines);
            }
        }
    }
}

impl StepRunner for Run<'_> {
    async fn step<S: Skill<Output: Receivable>, T: Send>(
        &mut self,
        input: &WriteResult,
        convert: fn(S::Output) -> T,
        take_text: Option<fn(String) -> T>,
    ) -> Result<T, CallError> {
        self.late_error.take().map_or(Ok(()), Err)?;
        let (step, registry) = (Step::of::<S>(), self.options.executor.registry());
        let index = registry.position(step.target());
        let contract = index.map(|index| registry.contract(index));
        let is_write = contract.is_some_and(|it| !it.read_only);
        let is_last = self.steps_done + 1 == self.plan.steps.len();
        if is_write && is_last && self.context.is_some() && self.undos.is_none() {
            self.options.late_writes = Some(self.options.own_collector());
        }
        self.note_running(is_write.then_some(step.name));
        self.options.types = Some(S::TYPES);
        self.options.confirmed = contract.and_then(|it| it.confirm.as_deref()).map(Into::into);
        let cancel = self.cancel.as_mut().map(|signal| Box::pin(signal) as BoxFuture<'_, ()>);
        let (target, input) = (step.target(), input_of(input));
        let reply = match &self.undos {
            Some(undos) => Box::pin(undos.call_step(target, input, &self.options, cancel)).await,
            None => dispatch(target, input, &self.options, cancel).await,
        };
        let is_own_text = matches!(S::TYPES, Types::Linked) && self.may_pass_on(index, &reply);
        let read = |reply| receive::<S>(reply).map(convert);
        let output = match take_text.filter(|_| is_own_text) {
            Some(take_text) => reply.into_result().map(take_text),
            None => read(reply),
        };
        let output = match output {
            Ok(output) => Ok(output),
            Err(error) => {
                self.blame(&error);
                Box::pin(self.late_reply(error.at_step(step.name))).await.and_then(read)
            }
        };
        self.note_running(None);
        let output = output?;
        if let Some((undos, late)) = self.undos.as_mut().zip(self.options.late_writes.as_ref()) {
            undos.come_after(late.take());
        }
        self.steps_done += 1;
        self.is_repeatable &= contract.is_some_and(|contract| contract.is_repeatable());
        self.undos_to_come = self.plan.undos_after(self.steps_done).count();
        self.is_last_write_final = is_last && is_write && self.undos_to_come == 0;
        self.end_step().await?;
        // Even if the caller has gone or a `map` panics: a shipped order must not be refunded.
        if let Some(undos) = self.undos.take_if(|_| self.is_last_write_final) {
            undos.commit().await?;
        }
        Ok(output)
    }

    async fn undo_on_failure(&mut self, undo: Step, input: WriteResult) -> Result<(), CallError> {
        let undos = self.undos.as_mut().expect("the plan has this undo step");
        undos.push(undo.target().to_string(), input);
        self.undos_to_come -= 1;
        self.end_step().await
    }
}

async fn unwind(mut error: CallError, undos: Option<UndoStack>) -> CallError {
    let Some(undos) = undos else { return error };
    undos.run().await.into_iter().for_each(|failure| error.note_undo_failure(failure));
    error
}
