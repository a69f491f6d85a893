//! Whether a skill can be called at all, which its counts do not tell while nobody tries.

use skills_core::health::Light;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Availability {
    Served,
    Disabled,
    WithoutWorker,
}

impl Availability {
    /// A disabled skill needs no worker.
    pub(crate) fn new(is_enabled: bool, lacks_workers: bool) -> Self {
        match (is_enabled, lacks_workers) {
            (false, _) => Self::Disabled,
            (true, true) => Self::WithoutWorker,
            (true, false) => Self::Served,
        }
    }

    /// What a running server knows of `name@major`.
    pub(crate) fn in_server(executor: &skills_core::Executor, id: &str) -> Self {
        let lacks_workers = skills_core::extend::fleet::order(executor, id).lacks_workers;
        Self::new(executor.terms(id).is_none_or(|terms| terms.enabled), lacks_workers)
    }

    /// The light of a skill whose scores come to `light`.
    pub(crate) fn worsen(self, light: Light) -> Light {
        match self {
            Self::Served => light,
            Self::Disabled => light.min(Light::Unmeasured),
            Self::WithoutWorker => Light::Red,
        }
    }
}
