//! Answers the NATS service API's PING, INFO and STATS for each skill and major.
//!
//! The messages are async-nats's types. Its `Service` is not used, because it owns the
//! subscriptions and drops calls as it stops, and because it replies to any subject.

use std::collections::HashMap;
use std::sync::Arc;

use async_nats::service::{Info, PingResponse, Stats, endpoint};
use async_nats::{HeaderMap, Subscriber};
use futures_util::StreamExt;

use super::Shared;
use super::offer::Offer;
use crate::fleet::subjects::is_inbox;

pub(super) const SUBJECTS: &str = "$SRV.>";

impl Shared {
    /// A request is `$SRV.VERB` for all, with `.NAME` for one skill, and `.ID` for one worker of it.
    pub(super) async fn answer_service_requests(self: Arc<Self>, mut requests: Subscriber) {
        while let Some(request) = requests.next().await {
            let Some(reply) = request.reply.filter(|reply| is_inbox(reply)) else { continue };
            let tokens: Vec<_> = request.subject.split('.').collect();
            let [_, verb, address @ ..] = &tokens[..] else { continue };
            for offer in self.offers() {
                if [&*offer.contract.name, &*self.id].starts_with(address)
                    && let Some(answer) = self.describe(verb, &offer)
                {
                    self.send(reply.clone(), HeaderMap::new(), answer.into()).await;
                }
            }
        }
    }

    fn describe(&self, verb: &str, offer @ Offer { contract, .. }: &Offer) -> Option<Vec<u8>> {
        let kind = format!("io.nats.micro.v1.{}_response", verb.to_lowercase());
        let (name, version) = (contract.name.clone(), contract.version.to_string());
        let (id, metadata) = (self.id.clone(), HashMap::from([("skill".into(), contract.id())]));
        let stats = offer.endpoints.iter().map(|endpoint| endpoint.stats());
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
                let (started, mut endpoints) = (offer.started, Vec::from_iter(stats));
                let health = self.report(contract)?;
                endpoints.last_mut()?.data = serde_json::to_value(health).ok();
                serde_json::to_vec(&Stats { kind, name, id, version, started, endpoints }).ok()
            }
            _ => None,
        }
    }
}
