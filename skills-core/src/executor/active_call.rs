//! The state of a call while it runs, and the reporting of its end.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use skills_schema::repair;
use tokio::time::Instant;

use crate::define::Key;
use crate::executor::backend::remote::skill::CompiledRoute;
use crate::executor::backend::remote::transport::Transport;
use crate::executor::{CallOptions, Failure, Input, SkillState, Snapshot, blame, journaling, span};
use crate::health::{CallEnd, HealthImpact, Monitor};
use crate::log::Span;
use crate::redact::Secrets;
use crate::registry::Entry;
use crate::{CallId, Contract, Outcome, Reply, Version, codes};

const NO_ROUTE: u8 = u8::MAX;

/// The fields that change are private. Backends and single policies never see this type.
pub(super) struct ActiveCall<'a> {
    pub(super) snapshot: &'a Snapshot,
    pub(super) index: usize,
    pub(super) contract: &'a Contract,
    pub(super) options: &'a CallOptions<'a>,
    pub(super) id: CallId,
    /// In the call's own [time](CallOptions::now), as `deadline` is.
    pub(super) started: Instant,
    /// The caller's deadline, as opposed to the contract's.
    pub(super) deadline: Option<Instant>,
    pub(super) span: Span,
    sent: &'a [u8],
    /// The repaired input of a lenient call, which replaces the one that was sent.
    repaired: OnceLock<Vec<u8>>,
    has_run: AtomicBool,
    /// The call will come again with its confirmation, and is counted then.
    is_deferred: AtomicBool,
    /// The route on which a remote skill's last attempt was sent.
    route: AtomicU8,
    /// The step that a registered pipeline was running when it was given up, if that is a write.
    step_in_doubt: OnceLock<&'static str>,
    answered_by: OnceLock<String>,
    /// A write's idempotency key, unless that is its id, and the name of the key's record if it is claimed.
    key: OnceLock<Box<(Key, Option<String>)>>,
    replay_of: OnceLock<CallId>,
    /// The last result from an MCP server, with the [`digest`] of what was read from it.
    mcp_result: Mutex<Option<Box<(u64, String)>>>,
}

/// Held by the one call that a suspended skill lets through. If it is dropped, another may try.
pub(super) struct Probe<'a>(&'a ActiveCall<'a>, HealthImpact);

impl Probe<'_> {
    /// Ends the suspension if the probe succeeded, and otherwise renews it.
    pub(super) fn end(mut self, impact: HealthImpact) {
        self.1 = impact;
    }
}

impl Drop for Probe<'_> {
    fn drop(&mut self) {
        self.0.monitor().end_probe(self.1);
    }
}

impl<'a> ActiveCall<'a> {
    #[inline(always)]
    pub(super) fn start(
        options: &'a CallOptions<'a>,
        index: usize,
        contract: &'a Contract,
        id: CallId,
        sent: &'a [u8],
    ) -> Self {
        let (snapshot, started) = (&*options.executor.0, options.now());
        snapshot.monitor(index).record_start();
        Self {
            snapshot,
            index,
            contract,
            options,
            id,
            started,
            deadline: options.deadline(started),
            span: span::open(contract, id, options),
            sent,
            repaired: OnceLock::new(),
            has_run: AtomicBool::new(false),
            is_deferred: AtomicBool::new(false),
            route: AtomicU8::new(NO_ROUTE),
            step_in_doubt: OnceLock::new(),
            answered_by: OnceLock::new(),
            key: OnceLock::new(),
            replay_of: OnceLock::new(),
            mcp_result: Mutex::new(None),
        }
    }

    #[inline]
    pub(super) fn entry(&self) -> &'a Entry {
        &self.snapshot.registry.entries[self.index]
    }

    #[inline]
    pub(super) fn state(&self) -> &'a SkillState {
        &self.snapshot.states[self.index]
    }

    #[inline]
    pub(super) fn monitor(&self) -> Monitor<'a> {
        self.snapshot.monitor(self.index)
    }

    /// Checks the caller's scopes, the types of a typed call and the depth of nesting.
    #[inline]
    pub(super) fn check_access(&self) -> Result<(), Failure> {
        self.options.caller().may_call(self.contract)?;
        if self.options.types.is_some()
            && let Some(loss) = self.entry().output_loss()
        {
            let message = format!("a typed call cannot read this skill's output: {loss}");
            return Err(Failure::refused(codes::UNAVAILABLE, message));
        }
        let limit = self.snapshot.limits.nested_calls;
        if self.options.depth() >= limit {
            let message =
                format!("skills call one another deeper than the limit of {limit} levels");
            return Err(Failure::refused(codes::RESOURCE_EXHAUSTION, message));
        }
        Ok(())
    }

    #[inline]
    pub(super) fn check_suspension(&self) -> Result<Option<Probe<'_>>, Failure> {
        let is_kept_from = self.options.caller().is_kept_from(self.contract);
        if !is_kept_from && !self.monitor().is_suspended() {
            return Ok(None);
        }
        match if is_kept_from { Err(None) } else { self.monitor().admit() } {
            Ok(is_probe) => Ok(is_probe.then(|| Probe(self, HealthImpact::Ignored))),
            Err(wait) => Err(Failure::not_now(codes::SUSPENDED, "the skill is suspended", wait)),
        }
    }

    /// The input for a second try after `failure`, if the call is lenient.
    #[cold]
    pub(super) fn repair(
        &'a self,
        sent: Input<'a>,
        failure: Failure,
    ) -> Result<Input<'a>, Failure> {
        if !self.options.is_lenient || failure.error.code() != codes::INVALID_INPUT {
            return Err(failure);
        }
        let (client_keys, limits) = (&self.snapshot.client_keys, &self.snapshot.limits);
        Ok(match sent.ok().and_then(|it| repair::repair(it, self.contract, client_keys, limits)) {
            Some(repaired) => Ok(self.repaired.get_or_init(|| repaired)),
            None => sent,
        })
    }

    /// The input as it was sent, or as it was repaired.
    pub(super) fn input(&self) -> &[u8] {
        self.repaired.get().map_or(self.sent, Vec::as_slice)
    }

    /// The secrets in `input`, and those of the calls that this one is nested in.
    pub(super) fn secrets(&self, input: &[u8]) -> Option<Arc<Secrets>> {
        let validator = &self.entry().validators(self.contract).ok()?.input;
        Secrets::of_call(input, validator, &self.snapshot.limits, self.options.outer_secrets())
    }

    /// Tells the calls further out of the secrets that an interceptor has added to the input.
    pub(super) fn note_changed_input(&self, before: &[u8], after: &[u8]) {
        if let Some(outer) = self.options.outer_secrets()
            && let Ok(validators) = self.entry().validators(self.contract)
        {
            outer.add([before, after], &validators.input, &self.snapshot.limits);
        }
    }

    /// Every failure passes through here before a caller, an observer or the log sees it.
    #[cold]
    pub(super) fn prepare_to_show(&self, failure: &mut Failure, input: &[u8]) {
        failure.error.0.call_id = self.id;
        blame::assign(failure, self.contract, false);
        if let Some(all) = self.secrets(input) {
            failure.hide(&all, self.options.outer_secrets().map(Arc::as_ref));
        }
    }

    #[inline]
    pub(super) fn note_run(&self) {
        self.has_run.store(true, Relaxed);
    }

    pub(super) fn has_run(&self) -> bool {
        self.has_run.load(Relaxed)
    }

    pub(super) fn note_deferred(&self) {
        self.is_deferred.store(true, Relaxed);
    }

    /// How long the call had taken at this real instant, without the time spent waiting for people.
    #[inline]
    pub(super) fn latency(&self, at: Instant) -> Duration {
        self.options.time_at(at) - self.started
    }

    /// Whether a person is being asked for some call of this skill.
    pub(super) fn waits_for_people(&self) -> bool {
        self.state().open_questions.load(Relaxed) > 0
    }

    /// The routes of a remote skill.
    pub(super) fn routes(&self) -> &'a [CompiledRoute] {
        &self.link_and_routes().1
    }

    /// The transport of a remote skill.
    pub(super) fn transport(&self) -> &'a dyn Transport {
        &*self.snapshot.links[self.link_and_routes().0].source
    }

    fn link_and_routes(&self) -> &'a (usize, Arc<[CompiledRoute]>) {
        self.snapshot.routes[self.index].as_ref().expect("a remote entry comes from a listing")
    }

    pub(super) fn note_mcp_result(&self, result: &Result<String, Failure>, original: String) {
        *self.mcp_result.lock() = Some(Box::new((digest(result), original)));
    }

    /// The server's own result would give away what an interceptor or the hiding of secrets has
    /// taken out, so it is passed on only with a result that nothing has changed.
    #[inline]
    fn mcp_result_of(&self, result: &Result<String, Failure>) -> Option<String> {
        let was_sent = self.route.load(Relaxed) != NO_ROUTE;
        let (read, original) = *was_sent.then(|| self.mcp_result.lock().take())??;
        (read == digest(result)).then_some(original)
    }

    pub(super) fn note_route(&self, index: Option<usize>) {
        self.route.store(index.map_or(NO_ROUTE, |index| index as u8), Relaxed);
    }

    /// The version that a remote skill's last attempt was sent to, if that is known.
    #[inline]
    pub(super) fn version(&self) -> Option<&'a Version> {
        let index = Some(self.route.load(Relaxed)).filter(|&index| index != NO_ROUTE)?;
        let route = &self.routes()[usize::from(index)];
        route.is_exact().then(|| &route.entry.written().version)
    }

    pub(super) fn note_step_in_doubt(&self, step: &'static str) {
        let _ = self.step_in_doubt.set(step);
    }

    pub(super) fn note_answered_by(&self, fallback: String) {
        let _ = self.answered_by.set(fallback);
    }

    pub(super) fn answered_by(&self) -> Option<String> {
        self.answered_by.get().cloned()
    }

    pub(super) fn set_key(&self, key: Key, record: Option<String>) {
        let _ = self.key.set(Box::new((key, record)));
    }

    #[inline]
    pub(super) fn key(&self) -> Option<&Key> {
        Some(&self.key.get()?.0)
    }

    pub(super) fn key_or_implicit(&self) -> Key {
        self.key()
            .cloned()
            .unwrap_or_else(|| journaling::keys::implicit(self.id, self.options.caller()))
    }

    pub(super) fn key_name(&self) -> Option<&str> {
        self.key.get()?.1.as_deref()
    }

    pub(super) fn note_replay(&self, first: CallId) {
        let _ = self.replay_of.set(first);
    }

    #[inline]
    pub(super) fn replay_of(&self) -> Option<CallId> {
        self.replay_of.get().copied()
    }

    pub(super) fn is_overdue(&self) -> bool {
        self.deadline.is_some_and(|deadline| deadline <= self.options.now())
    }

    /// The failure of a call that was cancelled, or whose caller's deadline has passed.
    pub(super) fn interrupted(&self) -> Failure {
        if self.is_overdue() {
            Failure::timeout(self.contract, None, self.has_run())
        } else {
            Failure::cancelled(self.contract, self.has_run())
        }
    }

    /// What the result of an attempt says about the skill.
    #[inline]
    pub(super) fn assess(&self, result: &mut Result<String, Failure>) -> HealthImpact {
        match result {
            Ok(_) if self.is_hurried() => HealthImpact::Ignored,
            Ok(_) => HealthImpact::Output,
            Err(failure) => blame::assign(failure, self.contract, self.is_hurried()),
        }
    }

    /// Whether the caller allows less time than a success usually takes. Health ignores such calls,
    /// since a caller could otherwise choose which outcomes are counted.
    #[inline]
    fn is_hurried(&self) -> bool {
        self.deadline.is_some_and(|deadline| self.monitor().is_too_short(deadline - self.started))
    }

    /// Counts an attempt that its caller has given up, if the skill had begun.
    #[cold]
    pub(super) fn record_abandoned(&self) {
        if self.has_run() && !self.is_hurried() {
            let now = Instant::now();
            self.monitor().record_attempt(now, self.latency(now), HealthImpact::Abandoned, None);
        }
    }

    /// Reports a failure that a retry, a fallback or an interceptor hides from the caller.
    pub(super) fn report_absorbed(&self, failure: &mut Failure, input: &[u8]) {
        let now = Instant::now();
        self.monitor().record_absorbed(now, failure.error.code(), &failure.clusters(self.contract));
        self.prepare_to_show(failure, input);
        let outcome = self.outcome(self.latency(now), Err(failure));
        Outcome { is_final: false, ..outcome }.report(&self.snapshot.observers);
    }

    /// Tells health, the journal, the log and the observers how the call has ended.
    #[inline(always)]
    pub(super) fn finish(
        &self,
        mut result: Result<String, Failure>,
        at: Instant,
        impact: HealthImpact,
        probe: Option<Probe<'_>>,
    ) -> Reply {
        if result.is_err() && self.is_deferred.load(Relaxed) {
            self.monitor().forget_start();
            return Reply::new(self.id, result.map_err(|failure| failure.error), None);
        }
        let (latency, caller, failure) =
            (self.latency(at), self.options.caller(), result.as_ref().err());
        self.monitor().record_end(&CallEnd {
            at,
            latency,
            caller,
            is_repaired: self.repaired.get().is_some(),
            impact,
            error: failure.map(|failure| (failure.error.code(), failure.clusters(self.contract))),
        });
        if let Some(probe) = probe {
            probe.end(impact);
        }
        let (answered_by, version) = (self.answered_by.get(), self.version());
        match (&mut result, self.state().meter.sampler.get(), answered_by) {
            (Err(failure), ..) => self.finish_failure(failure),
            (Ok(output), Some(sampler), None) if self.replay_of().is_none() => {
                sampler.offer(self.id, version, caller, self.input(), output, || {
                    self.secrets(self.input())
                });
            }
            _ => {}
        }
        if !self.contract.read_only {
            journaling::finish(self, &result, latency);
        }
        self.outcome(latency, result.as_deref()).report(&self.snapshot.observers);
        let mcp_result = self.mcp_result_of(&result);
        Reply::new(self.id, result.map_err(|failure| failure.error), answered_by.cloned())
            .replaying(self.replay_of())
            .made_by(version)
            .read_from(mcp_result)
    }

    #[cold]
    fn finish_failure(&self, failure: &mut Failure) {
        self.prepare_to_show(failure, self.input());
        self.step_in_doubt.get().inspect(|step| failure.note_running_step(step));
        span::note_error(&self.span, failure.error.code());
        if let Some(parent) = self.options.parent.filter(|_| blame::excuses_parent(&failure.error))
        {
            parent.state().has_excuse.store(true, Relaxed);
        }
    }

    #[inline(always)]
    fn outcome<'b>(
        &'b self,
        latency: Duration,
        result: Result<&'b str, &'b Failure>,
    ) -> Outcome<'b> {
        Outcome::new(Some(self.contract), self.id, self.options.caller(), latency, result)
    }
}

/// Tells one result from another, without a copy of a large output.
fn digest(result: &Result<String, Failure>) -> u64 {
    let text = result.as_deref().map_err(|failure| failure.error.message());
    ahash::RandomState::with_seed(0).hash_one(text)
}
