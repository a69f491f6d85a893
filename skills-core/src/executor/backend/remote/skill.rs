//! A remote skill: the contract that callers see, and the routes to the workers behind it.

use std::sync::Arc;

use crate::executor::orders::Order;
use crate::executor::policy::routes::RouteState;
use crate::registry::Entry;
use crate::{Contract, Registry};

/// One major of a remote skill, checked and compiled. It is cheap to clone.
#[derive(Clone)]
pub struct RemoteSkill {
    pub(crate) shown: Arc<Entry>,
    /// Never empty.
    pub(crate) routes: Arc<[CompiledRoute]>,
    pub(crate) order: Order,
}

/// Some of a skill's workers, which a call can be sent to.
#[derive(Clone, Debug, PartialEq)]
pub struct Route {
    /// What they are held to.
    pub contract: Contract,
    /// Where the transport finds them.
    pub address: String,
    /// Which workers they are.
    pub kind: RouteKind,
    /// Their part of the calls. With none, they get only the calls that no others can take.
    pub share: f64,
    /// When this changes, the route's breaker and its recent faults are forgotten.
    pub since: i64,
}

/// Which workers a [`Route`] leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RouteKind {
    /// Those of exactly this version.
    Version,
    /// The same, but they are not given the calls of a version that fails.
    Canary,
    /// Any that serve this minor. They are asked only if no route to a version has a worker.
    Minor,
    /// The same, but a withdrawn version is among them. So a call first waits for the others to return.
    MinorWithWithdrawn,
}

impl RouteKind {
    fn is_exact(self) -> bool {
        matches!(self, Self::Version | Self::Canary)
    }
}

pub(crate) struct CompiledRoute {
    pub(crate) entry: Arc<Entry>,
    pub(crate) address: String,
    pub(crate) kind: RouteKind,
    pub(crate) share: f64,
    since: i64,
    /// Its schemas differ from those that callers are shown, so payloads are checked against both.
    pub(crate) has_own_input: bool,
    pub(crate) has_own_output: bool,
    pub(crate) state: Arc<RouteState>,
}

impl RemoteSkill {
    /// The transport is given `address` with each call.
    ///
    /// # Errors
    ///
    /// With the first reason why the contract could not be enforced.
    pub fn new(contract: Contract, address: impl Into<String>) -> Result<Self, String> {
        let shown = checked(contract, false)?;
        let route = CompiledRoute {
            entry: Arc::clone(&shown),
            address: address.into(),
            kind: RouteKind::Minor,
            share: 1.0,
            since: 0,
            has_own_input: false,
            has_own_output: false,
            state: Arc::default(),
        };
        Ok(Self { shown, routes: [route].into(), order: Order::default() })
    }

    /// Calls keep a set of routes in the bits of a number.
    const MOST_ROUTES: usize = u64::BITS as usize;

    /// Callers are held to `shown`. Validators and breakers are taken over from `previous`.
    ///
    /// # Errors
    ///
    /// If there is no route, or a contract could not be enforced.
    #[doc(hidden)]
    pub fn of_fleet(
        shown: Contract,
        routes: Vec<Route>,
        order: Order,
        previous: Option<&Self>,
    ) -> Result<Self, String> {
        let earlier = previous.map_or(&[][..], |previous| &previous.routes);
        let mut entries = Vec::from_iter(previous.map(|previous| Arc::clone(&previous.shown)));
        entries.extend(earlier.iter().map(|route| Arc::clone(&route.entry)));
        let mut compile = |contract: Contract| {
            if let Some(known) = entries.iter().find(|known| *known.written() == contract) {
                return Ok(Arc::clone(known));
            }
            checked(contract, true).inspect(|entry| entries.push(Arc::clone(entry)))
        };
        let shown = compile(shown)?;
        let compile_route = |route: Route| {
            let state = earlier.iter().find(|earlier| earlier.is_same_as(&route));
            let state = state.map(|earlier| Arc::clone(&earlier.state)).unwrap_or_default();
            let Route { contract, address, kind, share, since } = route;
            let entry = compile(contract)?;
            let has_own_input = entry.written().input_schema != shown.written().input_schema;
            let has_own_output = entry.written().output_schema != shown.written().output_schema;
            Ok(CompiledRoute {
                entry,
                address,
                kind,
                share,
                since,
                has_own_input,
                has_own_output,
                state,
            })
        };
        let routes = routes.into_iter().take(Self::MOST_ROUTES).map(compile_route);
        let routes: Arc<[_]> = routes.collect::<Result<_, String>>()?;
        if routes.is_empty() {
            return Err("it has no contract".to_owned());
        }
        Ok(Self { shown, routes, order })
    }

    /// The contract that callers are shown and held to.
    pub fn contract(&self) -> &Contract {
        self.shown.written()
    }

    pub(crate) fn entry(&self) -> Arc<Entry> {
        Arc::clone(&self.shown)
    }
}

opaque_debug!(RemoteSkill);

impl CompiledRoute {
    pub(crate) fn is_exact(&self) -> bool {
        self.kind.is_exact()
    }

    /// Whether both lead to the same workers.
    fn is_same_as(&self, other: &Route) -> bool {
        let (own, others) = (&self.entry.written().version, &other.contract.version);
        (self.is_exact(), self.since) == (other.kind.is_exact(), other.since)
            && if self.is_exact() { own == others } else { own.minor == others.minor }
    }
}

fn checked(contract: Contract, is_of_fleet: bool) -> Result<Arc<Entry>, String> {
    let entry = Entry::remote(contract, is_of_fleet);
    let first_problem = entry.problems(entry.written()).into_iter().next();
    first_problem.map_or_else(|| Ok(Arc::new(entry)), |problem| Err(problem.message))
}

/// The contract in the form that callers would enforce.
///
/// # Errors
///
/// With the first reason why they could not.
pub fn enforceable(contract: Contract) -> Result<Contract, String> {
    Ok(checked(contract, true)?.written().clone())
}

/// The linked skills and the remote ones, as an executor would have them.
pub fn with_remote(linked: Registry, skills: &[RemoteSkill], is_fleet: bool) -> Registry {
    let has_fleet = is_fleet || linked.has_fleet;
    let registry =
        Registry::joined(linked.entries, skills.iter().map(RemoteSkill::entry), has_fleet, |_| {
            false
        })
        .with_bare_names(bare_names(skills.iter()));
    let removal = |entry: &Entry| {
        let mut disabled = skills.iter().filter(|skill| skill.order.changes.is_disabled());
        let skill =
            disabled.find(|it| (&it.shown.name, it.shown.major) == (&entry.name, entry.major));
        Some(skill?.order.removal())
    };
    registry.without(removal).unwrap_or(registry)
}

/// The majors that a fleet has given their skills' bare names.
pub(crate) fn bare_names<'a>(
    skills: impl Iterator<Item = &'a RemoteSkill>,
) -> impl Iterator<Item = (&'a str, u64)> {
    skills.filter_map(|skill| Some((&*skill.shown.name, skill.order.bare_major?)))
}

/// Two are equal if they are clones.
impl PartialEq for RemoteSkill {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.routes, &other.routes)
    }
}
