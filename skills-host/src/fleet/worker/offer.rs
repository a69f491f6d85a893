//! The skills that a worker offers, which follow its executor and the fleet's orders.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use async_nats::datetime::{self, DateTime};
use async_nats::{HeaderMap, Subject, Subscriber};
use futures_util::StreamExt;
use parking_lot::Mutex;
use skills_core::extend::fleet::{Order, own_skills, set_orders};
use skills_core::extend::log::log;
use skills_core::{Contract, Executor};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::Shared;
use super::endpoint::Endpoint;
use crate::fleet::contracts::{Bucket, Catalog};
use crate::fleet::wire::Announcement;
use crate::fleet::{Error, Result, cannot, subjects};

/// How long callers have to hear that a skill leaves.
const LEAVE_NOTICE: Duration = Duration::from_millis(250);
/// An announcement names at most this many skills, so that it fits a small message.
const SKILLS_A_MESSAGE: usize = 100;
const RETRY: Duration = Duration::from_secs(5);

/// Chooses the skills to offer.
pub(super) type Filter = Box<dyn Fn(&Contract) -> bool + Send + Sync>;

pub(super) struct Offer {
    pub(super) contract: Contract,
    pub(super) endpoints: Vec<Arc<Endpoint>>,
    pub(super) started: DateTime,
    /// `None` while it takes no calls, as when its version is retired.
    subscriptions: Mutex<Option<Subscriptions>>,
}

/// Each ends when it is dropped.
struct Subscriptions {
    probes: DropGuard,
    calls: DropGuard,
}

impl Offer {
    pub(super) fn new(contract: Contract) -> Arc<Self> {
        let endpoints = Endpoint::of(&contract);
        Arc::new(Self {
            contract,
            endpoints,
            started: datetime::now(),
            subscriptions: Mutex::default(),
        })
    }

    pub(super) fn is_open(&self) -> bool {
        self.subscriptions.lock().is_some()
    }
}

/// The executor's own skills that pass the filter, and their fallbacks, which callers invoke
/// through the fleet too. `None` if the executor may replace its own skills with a fleet's.
pub(super) fn chosen(executor: &Executor, filter: &Filter) -> Option<Vec<Contract>> {
    let (own, all) = (own_skills(executor)?, executor.current().with_disabled());
    let (mut chosen, mut next) = (Vec::from_iter(own.iter().filter(|it| filter(it)).cloned()), 0);
    while let Some(contract) = chosen.get(next) {
        let fallback = (contract.fallback.as_ref())
            .and_then(|fallback| all.registry().get(&fallback.skill).ok())
            .filter(|fallback| own.contains(fallback) && !chosen.contains(fallback));
        chosen.extend(fallback.cloned());
        next += 1;
    }
    Some(chosen)
}

impl Shared {
    pub(super) fn offers(&self) -> Vec<Arc<Offer>> {
        self.offers.lock().clone()
    }

    /// Follows each change to the fleet's orders and to the executor's skills.
    pub(super) async fn follow(self: &Arc<Self>, filter: &Filter) {
        let (mut catalog, mut refused) = (self.following.catalog.clone(), Vec::new());
        loop {
            let (executor, latest) =
                (self.executor.current(), Arc::clone(&catalog.borrow_and_update()));
            let followed = async {
                self.obey(&latest).await?;
                if self
                    .renew_offers(chosen(&executor, filter).unwrap_or_default(), &mut refused)
                    .await?
                {
                    self.obey(&latest).await?;
                }
                Result::<()>::Ok(())
            };
            let has_failed = followed.await.inspect_err(|error| log!(error, "{error}")).is_err();
            tokio::select! {
                Ok(()) = catalog.changed() => {}
                () = executor.outdated() => {}
                () = tokio::time::sleep(RETRY), if has_failed => {}
            }
        }
    }

    /// Puts the orders in force, also for the skills that only run as steps of those on offer.
    pub(super) async fn obey(self: &Arc<Self>, catalog: &Arc<Catalog>) -> Result<()> {
        let order = |contract: Contract| {
            let (steering, version) = (catalog.steering(&contract.name), &contract.version);
            let orders = steering.of_major(version.major);
            let order = Order {
                is_suspended: orders.is_suspended,
                changes: orders.overrides.into(),
                verdicts: steering.verdicts([version]),
                since: steering.since(version),
                restored: orders.since,
                withdrawn: steering.withdrawn(version.major),
                ..Order::default()
            };
            (contract.id(), order)
        };
        let own = own_skills(&self.executor).unwrap_or_default();
        set_orders(&self.executor, own.into_iter().map(order).collect::<BTreeMap<_, _>>());

        let is_retired =
            |it: &Arc<Offer>| catalog.steering(&it.contract.name).is_retired(&it.contract.version);
        let (retired, mut wanted): (Vec<_>, Vec<_>) =
            self.offers().into_iter().partition(is_retired);
        wanted.retain(|offer| !offer.is_open());
        for offer in &wanted {
            self.open(offer).await.map_err(cannot("subscribe"))?;
        }
        self.announce(subjects::JOINED.into(), &wanted, false).await;
        self.close(&retired).await;
        self.in_force.send_replace(Arc::clone(catalog));
        Ok(())
    }

    /// Ends the offers that are not `wanted`, and publishes the new ones. Tells whether there were any.
    async fn renew_offers(
        &self,
        mut wanted: Vec<Contract>,
        refused: &mut Vec<Contract>,
    ) -> Result<bool> {
        let removed: Vec<_> =
            self.offers.lock().extract_if(.., |it| !wanted.contains(&it.contract)).collect();
        self.close(&removed).await;
        refused.retain(|contract| wanted.contains(contract));
        let offers = self.offers();
        wanted
            .retain(|it| !refused.contains(it) && offers.iter().all(|offer| offer.contract != *it));
        let has_new = !wanted.is_empty();
        for contract in wanted {
            match Bucket::open(&self.connection)
                .await?
                .publish(std::slice::from_ref(&contract))
                .await
            {
                Err(Error::Refused(diff)) => {
                    log!(
                        error,
                        skill = contract.id(),
                        "a skill that was added is not offered: {diff}"
                    );
                    refused.push(contract);
                }
                published => self.offers.lock().push(published.map(|_| Offer::new(contract))?),
            }
        }
        Ok(has_new)
    }

    async fn open(self: &Arc<Self>, offer: &Arc<Offer>) -> Result<(), async_nats::SubscribeError> {
        let (client, [probes, calls]) =
            (&self.connection.client, [(); 2].map(|()| CancellationToken::new()));
        let subscriptions = Subscriptions {
            probes: probes.clone().drop_guard(),
            calls: calls.clone().drop_guard(),
        };
        for endpoint in &offer.endpoints {
            let requests = client
                .queue_subscribe(endpoint.subject.clone(), subjects::QUEUE_GROUP.into())
                .await?;
            self.receivers.spawn(Arc::clone(endpoint).take_calls(
                Arc::clone(self),
                requests,
                calls.clone(),
            ));
        }
        for subject in
            [subjects::alive_minor, subjects::alive_version].map(|of| of(&offer.contract))
        {
            let requests = client.queue_subscribe(subject, subjects::QUEUE_GROUP.into()).await?;
            let answering = Arc::clone(self).answer_probes(requests, Some(Arc::clone(offer)));
            tokio::spawn(probes.clone().run_until_cancelled_owned(answering));
        }
        *offer.subscriptions.lock() = Some(subscriptions);
        Ok(())
    }

    /// Tells callers to turn to other workers, while it still takes the calls that they send meanwhile.
    pub(super) async fn close(&self, offers: &[Arc<Offer>]) {
        let open = offers.iter().filter_map(|offer| offer.subscriptions.lock().take());
        let (probes, _calls): (Vec<_>, Vec<_>) = open.map(|it| (it.probes, it.calls)).unzip();
        if !probes.is_empty() {
            drop(probes);
            self.connection.round_trip().await;
            self.announce(subjects::JOINED.into(), offers, true).await;
            tokio::time::sleep(LEAVE_NOTICE).await;
        }
    }

    /// Answers each request with one offer, or else with all.
    pub(super) async fn answer_probes(
        self: Arc<Self>,
        mut probes: Subscriber,
        only: Option<Arc<Offer>>,
    ) {
        while let Some(probe) = probes.next().await {
            if let Some(reply) = probe.reply.filter(|reply| subjects::is_inbox(reply)) {
                let offers = only.clone().map_or_else(|| self.offers(), |offer| vec![offer]);
                self.announce(reply, &offers, false).await;
            }
        }
    }

    /// Says which of these offers are open, or which are not if the worker `is_leaving` them.
    pub(super) async fn announce(&self, subject: Subject, offers: &[Arc<Offer>], is_leaving: bool) {
        let meant = offers.iter().filter(|offer| offer.is_open() != is_leaving);
        let skills: Vec<_> =
            meant.map(|it| (it.contract.name.clone(), it.contract.version.clone())).collect();
        for skills in skills.chunks(SKILLS_A_MESSAGE) {
            let announcement =
                Announcement { worker: self.id.clone(), skills: skills.to_vec(), is_leaving };
            let payload = serde_json::to_vec(&announcement).expect("it is plain data");
            self.send(subject.clone(), HeaderMap::new(), payload.into()).await;
        }
    }
}
