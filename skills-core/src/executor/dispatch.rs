//! One call from start to end: find the skill, admit the caller, make the
//! attempt, and report the outcome exactly once.
//!
//! The steps of a call that succeeds are `inline(always)`, here and in `attempt`. They pass
//! large values, whose copying shows in the time of a small call.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::task::{self, Poll};
use std::time::Duration;

use parking_lot::Mutex;
use skills_schema::repair;
use skills_schema::validation::Wording;
use tokio::time::Instant;

use super::attempt::{Attempt, Run, Seat};
use super::failure::Failure;
use super::payload::Input;
use super::policy::Policies;
use super::{Outcome, Shared, Target, remote, span};
use crate::call::{BoxFuture, Cancel, Terms};
use crate::health::{Bearing, Ending};
use crate::job::Returned;
use crate::log::Span;
use crate::redact::Secrets;
use crate::registry::Validators;
use crate::{CallId, Context, Contract, Reply, codes};

/// A call that is under way. If it is dropped, it is reported as cancelled.
pub(super) struct Flight<'a> {
    pub(super) shared: &'a Shared,
    pub(super) index: usize,
    pub(super) contract: &'a Contract,
    pub(super) terms: &'a Terms<'a>,
    pub(super) id: CallId,
    pub(super) started: Instant,
    /// The caller's deadline, as opposed to the contract's.
    pub(super) deadline: Option<Instant>,
    /// How many skills wait for this one.
    pub(super) depth: usize,
    span: Span,
    pub(super) has_run: AtomicBool,
    /// Policies have taken over, and record each attempt themselves.
    is_governed: AtomicBool,
    /// Its first attempt decides whether a suspended skill is restored.
    pub(super) is_probe: AtomicBool,
    /// The attempt had to wait for a thread, or got no turn on its runtime.
    pub(super) was_starved: AtomicBool,
    /// What a backend leaves of a write when its attempt is given up.
    pub(super) unfinished: Mutex<Option<BoxFuture<'static, Returned>>>,
    /// The write that a registered pipeline was at when it was given up.
    pub(super) running_step: OnceLock<&'static str>,
    answered_by: OnceLock<String>,
    sent: &'a [u8],
    /// What a lenient call goes on with, in place of the input that was sent.
    repaired: OnceLock<Vec<u8>>,
    has_landed: bool,
}

pub(crate) async fn dispatch(
    target: Target<'_>,
    input: Input<'_>,
    terms: &Terms<'_>,
    cancel: Cancel<'_>,
) -> Reply {
    let shared = &*terms.origin.executor.0;
    if let Some(uplink) = &shared.uplink {
        return Box::pin(uplink.forward(
            target,
            input,
            terms,
            or_parents(cancel, terms.origin.parent),
        ))
        .await;
    }
    if let Some(newer) = remote::newer(terms.origin.executor) {
        return newer.pass_on(target, input, terms, cancel).await;
    }
    let id = terms.relay.map_or_else(CallId::next, |relay| relay.call_id);
    let index = match shared.registry.find(target) {
        Ok(index) => index,
        Err(error) => {
            return conclude(shared, None, id, terms, Duration::ZERO, Err(error.into()), None);
        }
    };
    let contract = shared.registry.contract(index);
    let mut cancel = or_parents(cancel, terms.origin.parent);
    let may_write_again =
        !contract.read_only && (contract.retry_policy.is_some() || contract.fallback.is_some());
    let collecting = may_write_again.then(|| terms.with_own_collector());
    let terms = collecting.as_deref().unwrap_or(terms);
    let started = Instant::now();
    let mut flight = Flight {
        shared,
        index,
        contract,
        terms,
        id,
        started,
        deadline: terms.deadline(started),
        depth: terms.depth(),
        span: span::open(contract, id, terms),
        has_run: AtomicBool::new(false),
        is_governed: AtomicBool::new(false),
        is_probe: AtomicBool::new(false),
        was_starved: AtomicBool::new(false),
        unfinished: Mutex::default(),
        running_step: OnceLock::new(),
        answered_by: OnceLock::new(),
        sent: input.unwrap_or_default(),
        repaired: OnceLock::new(),
        has_landed: false,
    };
    flight.monitor().record_start();

    let (result, ended) = {
        let mut course = Course { stage: None, span: &flight.span };
        poll_fn(|cx| {
            let _inside = course.span.enter();
            if cancel.as_mut().is_some_and(|cancel| cancel.as_mut().poll(cx).is_ready()) {
                return Poll::Ready((Err(flight.interrupted()), Instant::now()));
            }
            let stage = match &mut course.stage {
                Some(stage) => stage,
                None => match flight.take_off(input) {
                    Ok(stage) => course.stage.insert(stage),
                    Err(failure) => return Poll::Ready((Err(failure), Instant::now())),
                },
            };
            stage.poll(cx)
        })
        .await
    };
    if let (Some(sampler), Ok(output), None) =
        (&shared.states[index].meter.sampler, &result, flight.answered_by.get())
    {
        sampler.offer(id, terms.caller(), flight.input(), output, || flight.secrets());
    }
    flight.land(result, ended)
}

/// The work of a call, which is polled and dropped inside the call's span.
struct Course<'a> {
    stage: Option<Stage<'a>>,
    span: &'a Span,
}

enum Stage<'a> {
    Direct(Run<'a>),
    Governed(BoxFuture<'a, Result<String, Failure>>),
}

impl Stage<'_> {
    #[inline(always)]
    fn poll(&mut self, cx: &mut task::Context<'_>) -> Poll<(Result<String, Failure>, Instant)> {
        match self {
            Self::Direct(run) => Pin::new(run).poll(cx),
            Self::Governed(work) => work.as_mut().poll(cx).map(|result| (result, Instant::now())),
        }
    }
}

impl Drop for Course<'_> {
    #[inline]
    fn drop(&mut self) {
        self.span.in_scope(|| self.stage = None);
    }
}

/// A nested call is also given up when the call that made it is.
#[inline]
fn or_parents<'a>(own: Cancel<'a>, parent: Option<&'a Context>) -> Cancel<'a> {
    match (own, parent) {
        (own, None) => own,
        (None, Some(parent)) => Some(Box::pin(parent.cancelled())),
        (Some(own), Some(parent)) => Some(Box::pin(async move {
            tokio::select! { () = own => {}, () = parent.cancelled() => {} }
        })),
    }
}

impl<'a> Flight<'a> {
    #[inline(always)]
    fn take_off(&'a self, input: Input<'a>) -> Result<Stage<'a>, Failure> {
        self.admit()?;
        let policies = self.shared.policies(self.index);
        let is_isolated = policies.is_some_and(Policies::isolates);
        // Wording the mistakes would take longer than repairing them.
        let wording = if self.terms.is_lenient { Wording::None } else { Wording::Full };
        let attempt = match Attempt::prepare_inline(self, input, is_isolated, wording) {
            Ok(attempt) => attempt,
            Err(failure) => self.try_repaired(failure, input, is_isolated)?,
        };
        if let Some(policies) = policies.or(self.terms.is_undo.then_some(Policies::NONE)) {
            self.is_governed.store(true, Relaxed);
            return Ok(Stage::Governed(policies.govern(self, attempt)));
        }
        self.check_suspension()?;
        Ok(Stage::Direct(attempt.run(self.started, self.contract.timeout(), Seat::FREE)))
    }

    #[cold]
    fn try_repaired(
        &'a self,
        failure: Failure,
        input: Input<'a>,
        is_isolated: bool,
    ) -> Result<Attempt<'a>, Failure> {
        if !self.terms.is_lenient || failure.error.code() != codes::INVALID_INPUT {
            return Err(failure);
        }
        let (client_keys, limits) = (&self.shared.client_keys, &self.shared.limits);
        let repair = |sent| repair::repair(sent, self.contract, client_keys, limits);
        let input = match input.ok().and_then(repair) {
            Some(repaired) => Ok(self.repaired.get_or_init(|| repaired).as_slice()),
            None => input,
        };
        Attempt::prepare(self, input, is_isolated)
    }

    /// They fail to compile only for a skill that `build_for` did not check.
    #[inline]
    pub(super) fn validators(&self) -> Result<&'a Validators, Failure> {
        let compiled = self.shared.registry.entries[self.index].validators(self.contract);
        compiled.map_err(|problems| Failure::unknown(problems.join("; "), self.contract, false))
    }

    fn input(&self) -> &[u8] {
        self.repaired.get().map_or(self.sent, Vec::as_slice)
    }

    pub(super) fn secrets(&self) -> Option<Arc<Secrets>> {
        let (validator, outer) = (&self.validators().ok()?.input, self.terms.outer_secrets());
        Secrets::of_call(self.input(), validator, &self.shared.limits, outer)
    }

    /// Every failure passes through here before a caller, an observer or the log sees it.
    #[cold]
    fn hide_secrets(&self, failure: &mut Failure) {
        if let Some(all) = self.secrets() {
            failure.hide(&all, self.terms.outer_secrets().map(Arc::as_ref));
        }
    }

    /// Reports a failure that the caller will not hear of.
    pub(super) fn report_absorbed(&self, failure: &mut Failure) {
        failure.error.0.call_id = self.id;
        let now = Instant::now();
        self.monitor().record_absorbed(now, failure.error.code(), &failure.clusters(self.contract));
        self.hide_secrets(failure);
        let outcome = Outcome::new(
            Some(self.contract),
            self.id,
            self.terms.caller(),
            now - self.started,
            Err(failure),
        );
        Outcome { is_final: false, ..outcome }.report(self.shared);
    }

    pub(super) fn note_answered_by(&self, fallback: String) {
        let _ = self.answered_by.set(fallback);
    }

    #[inline]
    fn admit(&self) -> Result<(), Failure> {
        self.terms.caller().may_call(self.contract)?;
        if self.terms.types.is_some()
            && let Some(loss) = self.shared.registry.entries[self.index].output_loss()
        {
            return Err(Failure::unreadable_output(loss));
        }
        let limit = self.shared.limits.nested_calls;
        if self.depth >= limit {
            let message =
                format!("skills call one another deeper than the limit of {limit} levels");
            return Err(Failure::refused(codes::RESOURCE_EXHAUSTION, message));
        }
        Ok(())
    }

    #[inline]
    pub(super) fn note_run(&self) {
        self.has_run.store(true, Relaxed);
    }

    pub(super) fn has_run(&self) -> bool {
        self.has_run.load(Relaxed)
    }

    /// A nested call is given up when the deadline that it inherited passes.
    fn interrupted(&self) -> Failure {
        if self.deadline.is_some_and(|deadline| deadline <= Instant::now()) {
            Failure::timeout(self.contract, None, self.has_run())
        } else {
            Failure::cancelled(self.contract, self.has_run())
        }
    }

    #[cold]
    fn give_up(&mut self) {
        self.land(Err(self.interrupted()), Instant::now());
    }

    #[inline(always)]
    fn land(&mut self, mut result: Result<String, Failure>, ended: Instant) -> Reply {
        self.has_landed = true;
        let latency = ended - self.started;
        let bearing = match self.is_governed.load(Relaxed) {
            true => Bearing::Void,
            false => self.bearing(result.as_mut().map(drop)),
        };
        let failure = result.as_ref().err();
        self.monitor().record_end(&Ending {
            at: ended,
            latency,
            caller: self.terms.caller(),
            is_repaired: self.repaired.get().is_some(),
            bearing,
            error: failure.map(|failure| (failure.error.code(), failure.clusters(self.contract))),
        });
        self.end_probe(bearing);
        if let Err(failure) = &mut result {
            self.hide_secrets(failure);
            self.running_step.get().inspect(|step| failure.note_running_step(step));
            span::note_error(&self.span, failure.error.code());
            if let Some(parent) = self.terms.origin.parent.filter(|_| failure.is_callers_doing()) {
                parent.0.has_excuse.store(true, Relaxed);
            }
        }
        conclude(
            self.shared,
            Some(self.contract),
            self.id,
            self.terms,
            latency,
            result,
            self.answered_by.take(),
        )
    }
}

impl Drop for Flight<'_> {
    #[inline]
    fn drop(&mut self) {
        if !self.has_landed {
            self.give_up();
        }
    }
}

#[inline(always)]
fn conclude(
    shared: &Shared,
    contract: Option<&Contract>,
    id: CallId,
    terms: &Terms<'_>,
    latency: Duration,
    mut result: Result<String, Failure>,
    answered_by: Option<String>,
) -> Reply {
    if let Err(failure) = &mut result {
        failure.error.0.call_id = id;
    }
    Outcome::new(contract, id, terms.caller(), latency, result.as_deref()).report(shared);
    Reply::new(id, result.map_err(|failure| failure.error), answered_by)
}
