use std::any::{Any, TypeId, type_name};
use std::sync::Arc;

use ahash::AHashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::{Semaphore, watch};

use super::{Executor, Observer, Outcome, Shared, State, Target};
use crate::descriptor::Dependency;
use crate::metrics::Meter;
use crate::registry::{Body, Entry};
use crate::type_map::TypeMap;
use crate::{
    BuildError, Context, Contract, Limits, Location, Problem, Registry, SkillError, job, json,
};

/// Chooses an [`Executor`]'s skills and gives them what they need.
///
/// ```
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
#[must_use]
pub struct Builder {
    subset: Option<Vec<(String, Location)>>,
    registered: Vec<Entry>,
    stand_ins: Vec<(String, Body, Location)>,
    provided: TypeMap,
    provided_at: AHashMap<TypeId, Location>,
    limits: Limits,
    observers: Vec<Observer>,
    problems: Vec<Problem>,
}

impl Builder {
    pub(super) fn new() -> Self {
        Self {
            subset: None,
            registered: Vec::new(),
            stand_ins: Vec::new(),
            provided: TypeMap::default(),
            provided_at: AHashMap::new(),
            limits: Limits::default(),
            observers: Vec::new(),
            problems: Vec::new(),
        }
    }

    /// Gives the value that `#[inject]` parameters of type `&T` receive.
    #[track_caller]
    pub fn provide<T: Any + Send + Sync>(mut self, value: T) -> Self {
        let location = Location::caller();
        if let Some(first) = self.provided_at.insert(TypeId::of::<T>(), location) {
            let message = format!(
                "`{}` was already provided at {first}: provide it once, or wrap each value in a type of its own",
                type_name::<T>()
            );
            self.problems.push(Problem { location, message });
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
        self.registered
            .push(Entry::registered(contract, body(run), Location::caller()));
        self
    }

    /// Runs a closure in place of `name`, or `name@major`, under the same
    /// contract. The skill's dependencies are then not needed.
    #[track_caller]
    pub fn stand_in<I, O, E, F>(
        mut self,
        name: &str,
        run: impl Fn(I, Context) -> F + Send + Sync + 'static,
    ) -> Self
    where
        I: DeserializeOwned + Send + 'static,
        O: Serialize,
        E: SkillError,
        F: Future<Output = Result<O, E>> + Send,
    {
        self.stand_ins
            .push((name.to_owned(), body(run), Location::caller()));
        self
    }

    /// Replaces the default limits.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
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
        self.build_checking(|registry| (0..registry.entries.len()).collect())
    }

    /// Like [`build`](Self::build), for a program that makes one call and ends:
    /// it checks the contract of `name` alone, and compiles others when they are called.
    ///
    /// # Errors
    ///
    /// As for `build`.
    pub fn build_for(self, name: &str) -> Result<Executor, BuildError> {
        self.build_checking(|registry| Vec::from_iter(registry.position(Target::Named(name))))
    }

    fn build_checking(
        mut self,
        checked: impl FnOnce(&Registry) -> Vec<usize>,
    ) -> Result<Executor, BuildError> {
        let registry = self.take_registry();
        let mut problems = self.problems;
        problems.extend(registry.duplicates());
        problems.extend(
            registry
                .entries
                .iter()
                .flat_map(|entry| missing_dependencies(entry, &self.provided)),
        );
        problems.extend(
            checked(&registry)
                .into_iter()
                .flat_map(|index| registry.problems(index)),
        );
        BuildError::check(problems)?;

        super::panic::install_hook();
        let threads = self.limits.threads_per_skill.min(Semaphore::MAX_PERMITS);
        let state = |_| State {
            meter: Meter::default(),
            threads: Arc::new(Semaphore::new(threads)),
        };
        Ok(Executor(Arc::new(Shared {
            states: registry.entries.iter().map(state).collect(),
            registry,
            provided: self.provided,
            limits: self.limits,
            observers: self.observers,
            background: watch::Sender::new(()),
        })))
    }

    fn take_registry(&mut self) -> Registry {
        let mut find = |registry: &Registry, name: &str, location| {
            let found = registry.find(Target::Named(name));
            found
                .map_err(|error| {
                    self.problems.push(Problem {
                        location,
                        message: error.message().to_owned(),
                    })
                })
                .ok()
        };

        let mut entries = Entry::all_linked();
        if let Some(subset) = &self.subset {
            let linked = Registry::new(entries);
            let mut wanted = ahash::AHashSet::new();
            for (name, location) in subset {
                wanted.extend(find(&linked, name, *location).map(|_| name.as_str()));
            }
            entries = linked.entries;
            entries.retain(|entry| {
                wanted.contains(&*entry.name)
                    || wanted.contains(&*Target::Pinned(&entry.name, entry.major).to_string())
            });
        }
        entries.append(&mut self.registered);

        let mut registry = Registry::new(entries);
        for (name, body, location) in self.stand_ins.drain(..) {
            if let Some(index) = find(&registry, &name, location) {
                registry.entries[index].body = body;
            }
        }
        registry
    }
}

fn missing_dependencies(entry: &Entry, provided: &TypeMap) -> impl Iterator<Item = Problem> {
    let is_missing =
        |need: &&Dependency| need.id != TypeId::of::<Context>() && !provided.contains(need.id);
    entry.body.needs.iter().filter(is_missing).map(|need| {
        let name = (need.name)();
        entry.problem(&format!(
            "needs a `{name}`, which nobody provided: call `.provide(…)` on the executor's builder"
        ))
    })
}

fn body<I, O, E, F>(run: impl Fn(I, Context) -> F + Send + Sync + 'static) -> Body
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
                result.map_or_else(job::failed, |output| {
                    job::succeeded(json::write_output(&output))
                })
            })
        }),
        needs: const { &[Dependency::of::<Context>()] },
        is_blocking: false,
    }
}
