use std::any::{Any, TypeId, type_name};
use std::sync::Arc;
use std::time::Duration;

use ahash::AHashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;
use skills_contract::RateLimit;

use crate::define::{Dependency, TypeMap, job, write};
use crate::executor::Observer;
use crate::executor::backend::remote::transport::SkillSource;
use crate::executor::policy::guard::Guard;
use crate::executor::policy::injection::FaultInjector;
use crate::executor::policy::intercept::Interceptor;
use crate::health::HealthConfig;
use crate::journal::Journal;
use crate::registry::{Body, Entry};
use crate::{
    BuildError, Context, Contract, Executor, Limits, Location, Outcome, PendingCall, Problem,
    SkillError,
};

/// Chooses an [`Executor`]'s skills and gives them what they need.
///
/// ```standalone_crate
/// use skills_core::{Executor, skill};
///
/// struct Rates(f64);
///
/// /// Converts euros to dollars.
/// #[skill(read_only)]
/// fn money_convert(euros: f64, #[inject] rates: &Rates) -> f64 {
///     euros * rates.0
/// }
///
/// assert!(Executor::builder().build().is_err());
/// assert!(Executor::builder().provide(Rates(1.1)).build().is_ok());
/// ```
#[derive(Default)]
#[must_use]
pub struct Builder {
    pub(super) subset: Option<Vec<(String, Location)>>,
    pub(super) registered: Vec<Entry>,
    pub(super) changes: Vec<(String, Change, Location)>,
    pub(super) provided: TypeMap,
    provided_at: AHashMap<TypeId, Location>,
    pub(super) limits: Limits,
    pub(super) client_keys: Vec<String>,
    pub(super) observers: Vec<Observer>,
    pub(super) health: HealthConfig,
    pub(super) guard: Option<(Guard, Location)>,
    pub(super) interceptors: Vec<Interceptor>,
    pub(super) journal: Option<Arc<dyn Journal>>,
    pub(super) fault_injector: Option<FaultInjector>,
    /// A fleet comes first.
    pub(super) sources: Vec<Arc<dyn SkillSource>>,
    pub(super) has_fleet: bool,
    pub(super) prefers_linked: bool,
    pub(super) problems: Vec<Problem>,
}

opaque_debug!(Builder);

/// What the builder was asked to do to one skill.
pub(super) enum Change {
    StandIn(Body),
    Timeout(Duration),
    RateLimit(RateLimit),
    MaxConcurrency(u32),
    NoFallback,
    Sample(f64),
}

impl Builder {
    /// Gives the value that `#[inject]` parameters of type `&T` receive.
    #[track_caller]
    pub fn provide<T: Any + Send + Sync>(mut self, value: T) -> Self {
        if let Some(first) = self.provided_at.insert(TypeId::of::<T>(), Location::caller()) {
            self.note_problem(format!(
                "`{}` was already provided at {first}: provide it once, or wrap each value in a type of its own",
                type_name::<T>()));
        }
        self.provided.insert(value);
        self
    }

    /// Takes only these of the linked skills. A bare name takes all its majors.
    #[track_caller]
    pub fn only(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let location = Location::caller();
        self.subset
            .get_or_insert_default()
            .extend(names.into_iter().map(|name| (name.into(), location)));
        self
    }

    /// Adds a skill whose contract is only known at run time.
    ///
    /// ```
    /// use serde_json::{Value, json};
    /// use skills_core::{CodedError, Contract, Executor};
    ///
    /// let mut contract = Contract::new("text_echo", "Returns the text.");
    /// contract.input_schema = json!({"properties": {"text": {"type": "string"}}});
    /// let executor = Executor::builder()
    ///     .register(contract, |input: Value, _cx| async move { Ok::<_, CodedError>(input) })
    ///     .build()?;
    /// # Ok::<(), skills_core::BuildError>(())
    /// ```
    #[track_caller]
    pub fn register<I, O, E, F>(
        mut self,
        contract: Contract,
        run: impl Fn(I, Context) -> F + Send + Sync + 'static,
    ) -> Self
    where
        I: DeserializeOwned + Send + 'static,
        O: Serialize,
        E: SkillError,
        F: Future<Output = Result<O, E>> + Send,
    {
        self.registered.push(Entry::registered(contract, body(run), Location::caller()));
        self
    }

    /// Runs a closure in place of `name`, or `name@major`, under the same
    /// contract. The skill's dependencies are then not needed.
    #[track_caller]
    pub fn stand_in<I, O, E, F>(
        self,
        name: &str,
        run: impl Fn(I, Context) -> F + Send + Sync + 'static,
    ) -> Self
    where
        I: DeserializeOwned + Send + 'static,
        O: Serialize,
        E: SkillError,
        F: Future<Output = Result<O, E>> + Send,
    {
        self.change(name, Change::StandIn(body(run)))
    }

    /// Shortens a skill's timeout. Here and below, a bare name means all its
    /// majors, and the published contract stays as it is.
    #[track_caller]
    pub fn timeout(self, name: &str, timeout: Duration) -> Self {
        self.change(name, Change::Timeout(timeout))
    }

    /// Holds a skill to a rate, such as `"200/min"`, beside any that its contract states.
    #[track_caller]
    pub fn rate_limit(mut self, name: &str, rate: &str) -> Self {
        match rate.parse() {
            Ok(rate) => self.change(name, Change::RateLimit(rate)),
            Err(message) => {
                self.note_problem(message);
                self
            }
        }
    }

    /// Sets or lowers how many attempts of a skill may run at once.
    #[track_caller]
    pub fn max_concurrency(self, name: &str, limit: u32) -> Self {
        self.change(name, Change::MaxConcurrency(limit))
    }

    /// Switches off a skill's fallback.
    #[track_caller]
    pub fn without_fallback(self, name: &str) -> Self {
        self.change(name, Change::NoFallback)
    }

    /// Notes a problem, at the place where the user called the builder.
    #[track_caller]
    pub(super) fn note_problem(&mut self, message: impl Into<String>) {
        self.problems.push(Problem { location: Location::caller(), message: message.into() });
    }

    #[track_caller]
    pub(super) fn change(mut self, name: &str, change: Change) -> Self {
        self.changes.push((name.to_owned(), change, Location::caller()));
        self
    }

    /// Asks `guard` about every call whose input is valid, nested ones too. If
    /// it refuses, the caller gets `FORBIDDEN` with its reason. The time that it
    /// takes counts against the caller's deadline, but not the skill's timeout.
    ///
    /// ```
    /// # async fn a_person_approves(_: serde_json::Value) -> bool { true }
    /// let executor = skills_core::Executor::builder()
    ///     .guard(async |call| {
    ///         if call.contract().destructive && !a_person_approves(call.input()).await {
    ///             return Err("this was not approved".to_owned());
    ///         }
    ///         Ok(())
    ///     })
    ///     .build();
    /// ```
    #[track_caller]
    pub fn guard<F>(mut self, guard: impl Fn(PendingCall) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<(), String>> + Send + 'static,
    {
        let guard: Guard = Box::new(move |call| Box::pin(guard(call)));
        if let Some((_, first)) = self.guard.replace((guard, Location::caller())) {
            self.note_problem(format!(
                "a guard was already set at {first}: ask both questions in one"
            ));
        }
        self
    }

    /// Replaces the default limits.
    ///
    /// ```
    /// use skills_core::{Executor, Limits};
    ///
    /// let mut limits = Limits::default();
    /// limits.input_bytes = 1 << 20;
    /// let executor = Executor::builder().limits(limits).build()?;
    /// # Ok::<(), skills_core::BuildError>(())
    /// ```
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }

    /// Names an argument that a client adds to every call, beside n8n's `toolCallId` and Gemini
    /// CLI's `wait_for_previous`. A lenient call drops it from the top of an input that has no such field.
    pub fn ignore_argument(mut self, name: impl Into<String>) -> Self {
        self.client_keys.push(name.into());
        self
    }

    /// Keeps the [journal](crate::journal) in this store, in place of memory or an earlier store.
    pub fn journal(mut self, store: Arc<dyn Journal>) -> Self {
        self.journal = Some(store);
        self
    }

    /// Whether a store for the journal has been given.
    pub fn has_journal(&self) -> bool {
        self.journal.is_some()
    }

    /// Shows the end of every call to `observer`, before the caller hears of it.
    pub fn observe(mut self, observer: impl Fn(&Outcome<'_>) + Send + Sync + 'static) -> Self {
        self.observers.push(Box::new(observer));
        self
    }

    /// Checks every contract and compiles its validators.
    ///
    /// # Errors
    ///
    /// With every problem at once, each at its place in the source.
    pub fn build(self) -> Result<Executor, BuildError> {
        self.start(|registry| (0..registry.entries.len()).collect())
    }

    /// Like [`build`](Self::build), for a program that makes one call and ends:
    /// it checks only `name`, its steps and its fallbacks, and compiles others when they are called.
    ///
    /// # Errors
    ///
    /// As for `build`.
    pub fn build_for(self, name: &str) -> Result<Executor, BuildError> {
        self.start(|registry| registry.reachable_entries(name))
    }
}

/// The code of a skill that is given as a closure.
pub(super) fn body<I, O, E, F>(run: impl Fn(I, Context) -> F + Send + Sync + 'static) -> Body
where
    I: DeserializeOwned + Send + 'static,
    O: Serialize,
    E: SkillError,
    F: Future<Output = Result<O, E>> + Send,
{
    let run = Arc::new(run);
    Body {
        start: Box::new(move |arguments, injector| {
            let (input, run) = (arguments.read::<I>()?, Arc::clone(&run));
            job::job(async move {
                let result = run(input, injector.context().clone()).await;
                result
                    .map_or_else(job::failed, |output| job::succeeded(write::write_output(&output)))
            })
        }),
        needs: const { &[Dependency::of::<Context>()] },
        is_blocking: false,
    }
}
