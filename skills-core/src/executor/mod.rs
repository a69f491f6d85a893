//! Runs calls under their contracts. Every door ends in [`dispatch`].

mod attempt;
mod batch;
mod bearing;
mod builder;
mod dispatch;
mod dry_run;
mod failure;
mod grace;
#[cfg_attr(not(unix), path = "isolation/unsupported.rs")]
mod isolation;
mod late;
mod outcome;
mod oversight;
pub(crate) mod panic;
pub(crate) mod payload;
mod policy;
pub(crate) mod remote;
mod slots;
mod span;
mod spawned;
mod startup;
mod threads;
mod undo;
mod untaken;

use std::any::Any;
use std::fmt;
use std::ops::Deref;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use tokio::sync::watch;

pub use builder::Builder;
pub(crate) use dispatch::dispatch;
pub use dry_run::dry_run;
pub use isolation::{kill_workers, worker_entry};
pub(crate) use late::clean_up;
pub use late::{LateEnd, LateWrites, after_write_in_doubt};
pub use outcome::Outcome;
pub use policy::{Limiter, PendingCall, seats};
pub(crate) use remote::Shortfalls;
pub use remote::Types;
pub(crate) use undo::Undos;

use crate::__host::remote::RateKeeper;
use crate::call::{Call, Json};
use crate::health::{Meter, Monitor, Oversight};
pub(crate) use crate::registry::Target;
use crate::type_map::TypeMap;
use crate::{CallError, Limits, Metrics, Registry};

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
pub struct Executor(Arc<Shared>);

/// Aligned so that cloning, which writes the count in front, does not slow readers.
#[repr(align(128))]
struct Shared {
    registry: Registry,
    /// One for each entry of the registry.
    states: Vec<Arc<State>>,
    /// The entry that each entry falls back to, found on first use.
    fallbacks: Vec<OnceLock<Option<usize>>>,
    edition: Option<Box<remote::Edition>>,
    common: Arc<Common>,
}

/// What stays as it is when remote skills change.
struct Common {
    provided: TypeMap,
    limits: Limits,
    /// What clients add to the arguments of a lenient call.
    client_keys: Vec<String>,
    observers: Vec<Observer>,
    oversight: Oversight,
    guard: Option<policy::Guard>,
    /// Only the test kit sets one.
    tamperer: Option<crate::__host::testing::Tamperer>,
    /// In a worker process, every call is the parent's to make.
    uplink: Option<isolation::Uplink>,
    /// Each piece of background work holds a receiver.
    background: watch::Sender<()>,
    link: Option<remote::Link>,
    rate_keeper: OnceLock<Box<dyn RateKeeper>>,
}

/// What changes as one skill is called.
struct State {
    meter: Meter,
    threads: Arc<slots::Slots>,
    /// Bounds its calls as an undo step. Made on first use, which few skills have.
    undo_turns: OnceLock<Arc<slots::Slots>>,
    is_quick: Arc<AtomicBool>,
    overrides: policy::Overrides,
    /// Made on first use, since it needs the contract.
    policies: OnceLock<Option<Box<policy::Policies>>>,
}

impl State {
    fn new(threads: usize) -> Self {
        Self {
            meter: Meter::default(),
            threads: slots::Slots::new(threads),
            undo_turns: OnceLock::new(),
            is_quick: Arc::default(),
            overrides: policy::Overrides::default(),
            policies: OnceLock::new(),
        }
    }
}

impl Deref for Shared {
    type Target = Common;

    #[inline]
    fn deref(&self) -> &Common {
        &self.common
    }
}

impl Shared {
    fn new(
        common: Arc<Common>,
        registry: Registry,
        states: Vec<Arc<State>>,
        edition: Option<Box<remote::Edition>>,
    ) -> Self {
        Self { fallbacks: vec![OnceLock::new(); states.len()], registry, states, edition, common }
    }

    #[inline]
    fn monitor(&self, index: usize) -> Monitor<'_> {
        let Self { registry, common, states, .. } = self;
        Monitor { registry, index, meter: &states[index].meter, oversight: &common.oversight }
    }

    #[inline]
    fn policies(&self, index: usize) -> Option<&policy::Policies> {
        self.states[index].policies.get_or_init(|| policy::Policies::of(self, index)).as_deref()
    }
}

impl Executor {
    /// Starts from every linked skill.
    pub fn builder() -> Builder {
        Builder::new()
    }

    /// Calls `name`, or `name@major`, with JSON text. Awaiting it gives a [`Reply`](crate::Reply).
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

    /// The counts and latencies of `name`, or `name@major`.
    pub fn metrics(&self, name: &str) -> Option<Metrics> {
        Some(Metrics::of(self.health(name).ok()?.total()))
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
    /// anything left to undo, and a fleet has heard of each cancelled call. Await it before the program ends.
    pub async fn drain(&self) {
        self.0.background.closed().await;
        if let Some(link) = &self.0.link {
            link.drain().await;
        }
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

    pub(crate) fn provided<T: Any>(&self) -> Option<&T> {
        self.0.provided.get()
    }
}

/// Whether a lenient call drops this argument where the skill does not know it.
pub fn ignores_argument(executor: &Executor, name: &str) -> bool {
    executor.0.client_keys.iter().any(|key| key == name)
}

impl fmt::Debug for Executor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Executor").field("skills", self.registry()).finish_non_exhaustive()
    }
}
