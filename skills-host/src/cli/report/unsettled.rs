//! The journal's list of calls that are in doubt or not undone, and each skill's part of it.

use std::sync::Arc;

use serde::Serialize;
use skills_core::Contract;
use skills_core::journal::{Listing, Unsettled};

use crate::cli::store_flags::StoreFlags;
use crate::cli::unsettled::counts::{StateCounts, concerns, is_settled};
use crate::cli::unsettled::{SettleOptions, UnsettledCall, unreadable_notice};
use crate::cli::{Remote, Result, setup};

/// How many calls a passport or the page describes. `journal --in-doubt` has all.
const MOST_SHOWN: usize = 10;

pub(super) const SETTLING_ADVICE: &str =
    "Find out first what took effect. Settle a call with its server's options and working folder.";

/// One reading of the journal.
pub(crate) struct UnsettledList {
    /// `None` if the calls are not known.
    pub(crate) listing: Option<Arc<Listing>>,
    /// Why they are not known, or may not be all.
    pub(crate) notice: Option<String>,
    /// There is a journal, and all or a part of it cannot be read.
    pub(crate) is_unreadable: bool,
    pub(crate) options: SettleOptions,
}

/// A part of the list, as a report shows it.
#[derive(Serialize)]
pub(crate) struct UnsettledPart {
    /// How many calls are in each state. `None` if that is not known.
    pub(crate) counts: Option<StateCounts>,
    /// The oldest of them. Empty for a reader who is no operator.
    pub(crate) calls: Vec<UnsettledCall>,
    pub(crate) notice: Option<String>,
}

impl UnsettledList {
    /// Reads the journal for a command. A failure becomes the notice, since the rest of a report holds.
    pub(crate) fn read(flags: &StoreFlags, remote: &Remote) -> Self {
        let read: Result<_> = setup::on_runtime(async {
            let Ok(store) = flags.open_to_read(remote.url()).await? else { return Ok(None) };
            Ok(Some(store.listing().await?))
        });
        let unknown = |what: &str, detail: &str| {
            format!("{what}, so it is not known what is in doubt or not undone: {detail}.")
        };
        let notice = match &read {
            Ok(Some(listing)) => unreadable_notice(listing),
            Ok(None) => Some(unknown("There is no journal", "--journal names another place")),
            Err(error) => Some(unknown("The journal cannot be read", &error.to_string())),
        };
        Self {
            is_unreadable: notice.is_some() && !matches!(read, Ok(None)),
            listing: read.ok().flatten().map(Arc::new),
            notice,
            options: flags.settle_options(remote.url()),
        }
    }

    /// Whether the list is known to be whole, and has no failed undo of `name@major`.
    pub(super) fn is_settled(&self, id: &str) -> bool {
        self.notice.is_none() && self.listing.as_ref().is_some_and(|it| is_settled(it, id))
    }

    /// The calls of the skill, and those in which it is the step that needs attention.
    pub(crate) fn of_skill(&self, contract: &Contract) -> UnsettledPart {
        self.of_skills(&[contract], None)
    }

    /// The calls that [concern](Self::of_skill) any skill that is `shown`, each once. If all that
    /// there are is `known`, it also has the calls that concern none, as when their skill is gone.
    pub(crate) fn of_skills(
        &self,
        shown: &[&Contract],
        known: Option<&[&Contract]>,
    ) -> UnsettledPart {
        let mut part = self.part(|call| {
            let concerns_any = |all: &[&Contract]| all.iter().any(|it| concerns(call, &it.id()));
            concerns_any(shown) || known.is_some_and(|known| !concerns_any(known))
        });
        // The journal records only writes.
        part.notice.take_if(|_| shown.iter().all(|contract| contract.read_only));
        part
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Unsettled> {
        self.listing.iter().flat_map(|listing| &listing.calls)
    }

    fn part(&self, takes: impl Fn(&Unsettled) -> bool) -> UnsettledPart {
        let taken = Vec::from_iter(self.iter().filter(|call| takes(call)));
        UnsettledPart {
            counts: self.listing.is_some().then(|| StateCounts::of(taken.iter().copied())),
            calls: taken
                .iter()
                .take(MOST_SHOWN)
                .map(|it| UnsettledCall::of(it, &self.options))
                .collect(),
            notice: self.notice.clone(),
        }
    }
}

impl StateCounts {
    pub(super) fn total(self) -> u64 {
        self.in_doubt + self.not_undone + self.awaits_recovery
    }
}
