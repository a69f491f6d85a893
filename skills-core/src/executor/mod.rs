//! Runs calls under their contracts. Every interface ends in [`dispatch()`].

mod active_call;
mod ask;
mod attempt;
pub(crate) mod backend;
mod blame;
mod builder;
mod builder_health;
mod changes;
mod clock;
pub(crate) mod confirm;
mod context;
mod dispatch;
mod dry_run;
mod failure;
pub(crate) mod grace;
pub(crate) mod journaling;
pub(crate) mod late;
pub(crate) mod options;
pub(crate) mod orders;
mod outcome;
mod overriding;
pub(crate) mod payload;
pub(crate) mod policy;
mod remote_attempt;
pub(crate) mod requests;
mod resources;
mod slots;
mod snapshot;
mod span;
mod startup;
mod test_context;
pub(crate) mod tracker;
pub(crate) mod undo;

use std::any::Any;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, OnceLock, Weak};

use ahash::AHashMap;
use parking_lot::Mutex;
use tokio::sync::watch;

use self::active_call::ActiveCall;
pub use self::builder::Builder;
pub(crate) use self::dispatch::dispatch;
use self::failure::{Cause, Failure};
pub(crate) use self::late::{LateEnd, LateWrites};
pub(crate) use self::options::{CallOptions, Dispatch};
pub use self::outcome::Outcome;
use self::payload::Input;
use self::slots::{Slot, Slots};
use self::snapshot::Snapshot;
use crate::define::TypeMap;
use crate::define::call::Json;
use crate::executor::backend::process::ParentLink;
use crate::executor::backend::remote::listings::Link;
use crate::executor::backend::remote::transport::SharedRateLimiter;
use crate::executor::backend::spawned::Blockers;
use crate::executor::backend::spin::LastRun;
use crate::executor::policy::Policies;
use crate::executor::policy::adjustments::Adjustments;
use crate::executor::policy::guard::Guard;
use crate::executor::policy::injection::FaultInjector;
use crate::executor::policy::intercept::Interceptor;
use crate::executor::policy::overrides::Overrides;
use crate::executor::snapshot::{Newest, OwnSkills};
use crate::health::{HealthConfig, Meter, Monitor};
use crate::journal::Journal;
use crate::registry::Target;
use crate::{Call, CallError, Limits, Metrics, Registry, Reply};

/// What a `setup` function may fail with: any error, through `?`.
pub type SetupError = Box<dyn std::error::Error + Send + Sync>;

type Observer = Box<dyn Fn(&Outcome<'_>) + Send + Sync>;

/// Calls skills and enforces their contracts. It is cheap to clone.
///
/// Calls need a Tokio runtime with its timer enabled, and isolated skills its I/O driver too.
///
/// ```standalone_crate
/// use skills_core::{Executor, skill};
///
/// /// Doubles a number.
/// #[skill(read_only)]
/// fn math_double(#[schemars(range(max = 100))] number: u8) -> u8 {
///     number * 2
/// }
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), skills_core::BuildError> {
/// let executor = Executor::builder().build()?;
///
/// let reply = executor.call_json("math_double", r#"{"number": 21}"#).await;
/// assert_eq!(reply.json(), Some("42"));
///
/// let reply = executor.call_json("math_double", r#"{"number": 200}"#).await;
/// assert_eq!(reply.error().unwrap().details()[0].message, "must be at most 100, got 200");
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Executor(Arc<Snapshot>);

/// What all snapshots of an executor share.
struct Common {
    provided: TypeMap,
    limits: Limits,
    /// What clients add to the arguments of a lenient call.
    client_keys: Vec<String>,
    observers: Vec<Observer>,
    health: HealthConfig,
    guard: Option<Guard>,
    interceptors: Vec<Interceptor>,
    journal: Arc<dyn Journal>,
    journal_shares: journaling::Shares,
    renewals: journaling::Renewals,
    /// Recovery has logged that it leaves a run to another program, folder or set of options.
    has_warned_of_skipped_run: AtomicBool,
    second_tries: journaling::SecondTries,
    fault_injector: Option<FaultInjector>,
    /// Set in a worker process, which leaves every nested call to its parent.
    parent_link: Option<ParentLink>,
    /// Each piece of background work holds a receiver.
    background: watch::Sender<()>,
    resource_changes: resources::ResourceChanges,
    own_skills: watch::Sender<OwnSkills>,
    shared_newest: Mutex<Weak<Newest>>,
    /// Locked for the whole of each change to `own_skills` or to the overrides.
    changing: Mutex<()>,
    overrides: Mutex<Overrides>,
    /// The orders of the fleet that this executor is a worker of.
    orders: Mutex<BTreeMap<String, orders::Order>>,
    links: Vec<Link>,
    /// The first link is to a fleet.
    has_fleet: bool,
    /// By `name@major`, so that a remote skill's health and limits outlast a change of its contract.
    remote_states: Mutex<AHashMap<String, Arc<SkillState>>>,
    prefers_linked: bool,
    shared_limiter: OnceLock<Box<dyn SharedRateLimiter>>,
}

/// What changes as one skill is called.
struct SkillState {
    meter: Meter,
    /// The threads that it may hold, if it is sync.
    threads: Arc<Slots>,
    last_run: LastRun,
    blockers: Blockers,
    /// Limits the skill's concurrent calls as an undo step. It is allocated on first use.
    undo_turns: OnceLock<Arc<Slots>>,
    adjustments: Adjustments,
    /// Built on first use, since that needs the contract, which is itself built lazily.
    policies: OnceLock<Box<Policies>>,
    /// The policies are built, and would do nothing. It is all that such a skill's calls read of them.
    has_no_policies: AtomicBool,
    /// While a person is asked, a slot or a thread that stays taken is no sign of a hang.
    open_questions: AtomicU32,
}

impl SkillState {
    fn new(threads: usize) -> Self {
        Self {
            meter: Meter::default(),
            threads: Slots::new(threads),
            last_run: LastRun::default(),
            blockers: Blockers::default(),
            undo_turns: OnceLock::new(),
            adjustments: Adjustments::default(),
            policies: OnceLock::new(),
            has_no_policies: false.into(),
            open_questions: 0.into(),
        }
    }
}

impl Executor {
    /// Starts from every linked skill.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// Calls `name`, or `name@major`, with JSON text. Awaiting it gives a [`Reply`].
    pub fn call_json<'a, I: AsRef<[u8]>>(
        &'a self,
        name: &'a str,
        input: I,
    ) -> Call<'a, Json<'a, I>> {
        Call::new(self.into(), Json { name, input })
    }

    /// The skills that can be called.
    pub fn registry(&self) -> &Registry {
        &self.0.registry
    }

    /// How large an input or output may be.
    pub fn limits(&self) -> &Limits {
        &self.0.limits
    }

    /// The store of the [journal](crate::journal).
    pub fn journal(&self) -> &Arc<dyn Journal> {
        &self.0.journal
    }

    /// The counts and latencies of `name`, or `name@major`.
    pub fn metrics(&self, name: &str) -> Option<Metrics> {
        Some(Metrics::of(self.current().with_disabled().health(name).ok()?.total()))
    }

    /// The live [health](crate::health) of `name`, or `name@major`.
    ///
    /// # Errors
    ///
    /// `SKILL_NOT_FOUND`, with the nearest name.
    pub fn health(&self, name: &str) -> Result<Monitor<'_>, CallError> {
        Ok(self.monitor(self.0.registry.find(Target::Named(name))?))
    }

    /// The live health of every major of every skill, in the registry's order.
    pub fn monitors(&self) -> impl ExactSizeIterator<Item = Monitor<'_>> {
        (0..self.0.states.len()).map(|index| self.monitor(index))
    }

    pub(crate) fn monitor(&self, index: usize) -> Monitor<'_> {
        self.0.monitor(index)
    }

    /// Waits until each write that outlasts its call has ended or used up its grace, no pipeline has
    /// anything left to undo, a fleet has heard of each cancelled call, and the journal has its rows.
    /// Await it before the program ends.
    pub async fn drain(&self) {
        self.0.background.closed().await;
        for link in &self.0.links {
            link.source.drain().await;
        }
        // The store logs the rows that it loses.
        let _ = self.journal().flush().await;
    }

    /// Keeps [`drain`](Self::drain) waiting until the result is dropped.
    pub(crate) fn begin_background_work(&self) -> watch::Receiver<()> {
        self.0.background.subscribe()
    }

    pub(crate) fn accepts_output(&self, index: usize, output: &[u8]) -> bool {
        let validators = self.registry().entries[index].validators(self.registry().contract(index));
        validators
            .is_ok_and(|validators| validators.output.check_output(output, self.limits()).is_ok())
    }

    /// Whether the reply's output is just as the linked function of this entry has serialised it.
    pub(crate) fn is_from_linked_function(&self, index: usize, reply: &Reply) -> bool {
        let snapshot = &self.0;
        reply.answered_by().is_none()
            && reply.replay_of().is_none()
            && !snapshot.is_outdated()
            && snapshot.registry.entries[index].source().is_some()
            && !snapshot.states[index].adjustments.has_stand_in
            && snapshot.interceptors.is_empty()
            && snapshot.fault_injector.is_none()
            && snapshot.parent_link.is_none()
    }

    /// The value of this type that the builder was [given](Builder::provide).
    pub fn provided<T: Any>(&self) -> Option<&T> {
        self.0.provided.get()
    }

    /// Whether a lenient call drops this argument where the skill does not know it.
    pub fn ignores_argument(&self, name: &str) -> bool {
        self.0.client_keys.iter().any(|key| key == name)
    }

    /// Whether a call of `name` may reach a [`Context`](crate::Context) or ask a person. If not, a server can
    /// save itself the listener to progress and the handler of questions.
    pub fn takes_context(&self, name: &str) -> bool {
        self.registry().takes_context(name)
    }
}

impl fmt::Debug for Executor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Executor").field("skills", self.registry()).finish_non_exhaustive()
    }
}
