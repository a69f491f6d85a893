//! What the live page and the metrics take from the journal and the history, so that they agree
//! with `health`, also after a restart.

use std::collections::HashMap;

use skills_core::Executor;
use skills_core::extend::fleet;
use skills_core::extend::log::log;
use skills_core::health::{self, Assessment, Light};
use skills_core::journal::Listing;

use super::Monitor;
use super::cached::{Cached, Reading};
#[cfg(feature = "history")]
use crate::history::History;

/// The scores of all processes that share the history, by `name@major`.
pub(super) type StoredScores = HashMap<String, Assessment>;

pub(super) struct Stores {
    pub(super) executor: Executor,
    unsettled: Cached<Listing>,
    /// With the flag that tells when it cannot be written.
    #[cfg(feature = "history")]
    history: Option<(History, std::sync::Arc<std::sync::atomic::AtomicBool>)>,
    #[cfg(feature = "history")]
    scores: Cached<StoredScores>,
}

/// Whether this server's own scores are shown in place of the history's. They are if they are worse,
/// since others' successes must not hide its faults, and if the history has too few runs yet.
pub(super) fn prefers_own(own: Light, stored: Light) -> bool {
    own < stored.min(Light::Unmeasured) || (own, stored) == (Light::Green, Light::Unmeasured)
}

/// The skills that the page and the metrics cover, which are all but a fleet's retired majors.
pub(super) fn reported(executor: &Executor) -> impl Iterator<Item = health::Monitor<'_>> {
    executor.monitors().filter(|it| !fleet::order(executor, &it.contract().id()).is_retired)
}

impl Stores {
    pub(super) fn of(monitor: &Monitor) -> Self {
        Self {
            executor: monitor.executor.clone(),
            unsettled: Cached::default(),
            #[cfg(feature = "history")]
            history: (monitor.recording.as_ref())
                .map(|(history, recorder)| (history.clone(), recorder.is_failing.clone())),
            #[cfg(feature = "history")]
            scores: Cached::default(),
        }
    }

    pub(super) async fn unsettled(&self) -> Reading<Listing> {
        let journal = self.executor.journal().clone();
        let read = async move {
            let calls = journal.listing().await;
            calls.inspect_err(|cause| log!(warn, %cause, "the journal cannot be read")).ok()
        };
        self.unsettled.get(read).await
    }

    /// The history, or else why it does not tell what this server has done.
    #[cfg(feature = "history")]
    pub(super) fn history(&self) -> Result<&History, &'static str> {
        match &self.history {
            None => Err("This server keeps no history."),
            Some((_, is_failing)) if is_failing.load(std::sync::atomic::Ordering::Relaxed) => {
                Err("The history cannot be written, and the server's log says why.")
            }
            Some((history, _)) => Ok(history),
        }
    }

    /// `None` if the server keeps no history.
    #[cfg(feature = "history")]
    pub(super) async fn scores(&self) -> Option<Reading<StoredScores>> {
        self.history.as_ref()?;
        let (history, executor) = (self.history().ok().cloned(), self.executor.clone());
        let read = move || {
            let executor = executor.current().with_disabled();
            let scores = history?.read(|reader| {
                let stored = |monitor: health::Monitor<'_>| {
                    let (contract, settings) = (monitor.contract(), monitor.settings());
                    let status =
                        crate::cli::report::Status::stored(reader, contract, settings, None)?;
                    Ok((status.skill, status.assessment))
                };
                executor.monitors().map(stored).collect()
            });
            scores.inspect_err(|error| log!(warn, "{error}")).ok()
        };
        Some(self.scores.get(async { tokio::task::spawn_blocking(read).await.ok()? }).await)
    }

    #[cfg(not(feature = "history"))]
    pub(super) async fn scores(&self) -> Option<Reading<StoredScores>> {
        None
    }
}
