//! Answers the NATS service API's PING, INFO and STATS for each skill and major.
//!
//! The messages are async-nats's types. Its `Service` is not used, because it owns the
//! subscriptions and drops calls as it stops, and because it replies to any subject.

use std::collections::HashMap;
use std::sync::Arc;

use async_nats::datetime::{self, DateTime};
use async_nats::service::{Info, PingResponse, Stats, endpoint};
use async_nats::{HeaderMap, Subscriber};
use futures_util::StreamExt;
use skills_core::Contract;

use super::Shared;
use super::endpoint::Endpoint;
use crate::fleet::health::Health;
use crate::fleet::subjects::is_inbox;

/// The service of one offered skill.
pub(super) struct Service {
    id: String,
    started: DateTime,
    endpoints: Vec<Arc<Endpoint>>,
}

impl Service {
    pub(super) const SUBJECTS: &str = "$SRV.>";

    pub(super) fn new(endpoints: Vec<Arc<Endpoint>>) -> Self {
        let id = std::iter::repeat_with(fastrand::alphanumeric).take(22).collect();
        Self { id, started: datetime::now(), endpoints }
    }

    /// `services` are in the order of the offered skills.
    /// A request is `$SRV.VERB` for all, with `.NAME` for one skill, and `.ID` for one worker of it.
    pub(super) async fn answer(services: Vec<Self>, shared: Arc<Shared>, mut requests: Subscriber) {
        while let Some(request) = requests.next().await {
            let Some(reply) = request.reply.filter(|reply| is_inbox(reply)) else { continue };
            let tokens: Vec<_> = request.subject.split('.').collect();
            let [_, verb, address @ ..] = &tokens[..] else { continue };
            for (service, contract) in services.iter().zip(&shared.offered) {
                if [&*contract.name, &*service.id].starts_with(address)
                    && let Some(answer) = service.describe(verb, contract, &shared)
                {
                    shared.send(reply.clone(), HeaderMap::new(), answer.into()).await;
                }
            }
        }
    }

    fn describe(&self, verb: &str, contract: &Contract, shared: &Shared) -> Option<Vec<u8>> {
        let kind = format!("io.nats.micro.v1.{}_response", verb.to_lowercase());
        let (name, version) = (contract.name.clone(), contract.version.to_string());
        let (id, metadata) = (self.id.clone(), HashMap::from([("skill".into(), contract.id())]));
        let stats = self.endpoints.iter().map(|endpoint| endpoint.stats());
        match verb {
            "PING" => serde_json::to_vec(&PingResponse { kind, name, id, version, metadata }).ok(),
            "INFO" => {
                let info = |endpoint::Stats { name, subject, queue_group, .. }| endpoint::Info {
                    name,
                    subject,
                    queue_group,
                    metadata: HashMap::new(),
                };
                let description = contract.description.clone();
                let endpoints = stats.map(info).collect();
                let info = Info { kind, name, id, description, version, metadata, endpoints };
                serde_json::to_vec(&info).ok()
            }
            "STATS" => {
                let (started, mut endpoints) = (self.started, Vec::from_iter(stats));
                let health = Health::of(shared.executor.health(&contract.id()).ok()?);
                endpoints.last_mut()?.data = serde_json::to_value(health).ok();
                serde_json::to_vec(&Stats { kind, name, id, version, started, endpoints }).ok()
            }
            _ => None,
        }
    }
}
