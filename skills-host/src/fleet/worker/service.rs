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
use skills_core::{Contract, Executor};

use super::Shared;
use super::endpoint::Endpoint;
use crate::fleet::health::Health;
use crate::fleet::subjects;

pub(super) struct Service {
    name: String,
    id: String,
    version: String,
    description: String,
    metadata: HashMap<String, String>,
    started: DateTime,
    endpoints: Vec<Arc<Endpoint>>,
}

impl Service {
    pub(super) const SUBJECTS: &str = "$SRV.>";

    pub(super) fn new(contract: &Contract, endpoints: Vec<Arc<Endpoint>>) -> Self {
        Self {
            name: contract.name.clone(),
            id: std::iter::repeat_with(fastrand::alphanumeric).take(22).collect(),
            version: contract.version.to_string(),
            description: contract.description.clone(),
            metadata: HashMap::from([("skill".to_owned(), contract.id())]),
            started: datetime::now(),
            endpoints,
        }
    }

    /// A request is `$SRV.VERB` for all, with `.NAME` for one skill, and `.ID` for one worker of it.
    pub(super) async fn answer(services: Vec<Self>, shared: Arc<Shared>, mut requests: Subscriber) {
        while let Some(request) = requests.next().await {
            let Some(reply) = request.reply.filter(|reply| subjects::is_inbox(reply)) else {
                continue;
            };
            let tokens: Vec<_> = request.subject.split('.').collect();
            let [_, verb, address @ ..] = &tokens[..] else { continue };
            let asked = |service: &&Self| [&*service.name, &*service.id].starts_with(address);
            for service in services.iter().filter(asked) {
                if let Some(Ok(answer)) = service.describe(verb, &shared.executor) {
                    shared.send(reply.clone(), HeaderMap::new(), answer.into()).await;
                }
            }
        }
    }

    fn describe(&self, verb: &str, executor: &Executor) -> Option<serde_json::Result<Vec<u8>>> {
        let kind = format!("io.nats.micro.v1.{}_response", verb.to_lowercase());
        let (name, id, version) = (self.name.clone(), self.id.clone(), self.version.clone());
        let metadata = self.metadata.clone();
        let stats = self.endpoints.iter().map(|endpoint| endpoint.stats());
        Some(match verb {
            "PING" => serde_json::to_vec(&PingResponse { kind, name, id, version, metadata }),
            "INFO" => {
                let info = |endpoint::Stats { name, subject, queue_group, .. }| endpoint::Info {
                    name,
                    subject,
                    queue_group,
                    metadata: HashMap::new(),
                };
                let (description, endpoints) =
                    (self.description.clone(), stats.map(info).collect());
                let info = Info { kind, name, id, description, version, metadata, endpoints };
                serde_json::to_vec(&info)
            }
            "STATS" => {
                let (started, mut endpoints) = (self.started, Vec::from_iter(stats));
                let health = Health::of(executor.health(&self.endpoints.last()?.skill).ok()?);
                endpoints.last_mut()?.data = serde_json::to_value(health).ok();
                serde_json::to_vec(&Stats { kind, name, id, version, started, endpoints })
            }
            _ => return None,
        })
    }
}
