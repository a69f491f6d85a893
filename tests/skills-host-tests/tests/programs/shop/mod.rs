//! The journal's promises, with real servers that are killed, paused and given broken disks.
//!
//! `JOURNAL_SCALE=10` runs 1,000 pipelines and 10,000 keys, and `--nocapture` prints how they ended.

mod crashes;
mod disks;
mod keys;

use std::collections::BTreeMap;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::feed;
use crate::fleet::Cluster;
use crate::mcp::http::{self, Site};
use crate::stores::Store;

fn scale() -> u32 {
    std::env::var("JOURNAL_SCALE").map_or(1, |scale| scale.parse().unwrap())
}

/// Where the program `shop` runs: on one machine, or in a fleet.
struct Shop {
    folder: TempDir,
    cluster: Option<Cluster>,
}

/// A skill that had its effect, and the key that it read.
type Effect = (String, String);

impl Shop {
    fn new(cluster: Option<Cluster>) -> Self {
        let folder = TempDir::new().unwrap();
        std::fs::create_dir(folder.path().join("state")).unwrap();
        Self { folder, cluster }
    }

    fn path(&self, name: &str) -> std::path::PathBuf {
        self.folder.path().join(name)
    }

    fn command(&self, arguments: &[&str]) -> Command {
        self.command_under(&[], arguments)
    }

    /// `wrapper` is a command that ends by running its further arguments.
    fn command_under(&self, wrapper: &[&str], arguments: &[&str]) -> Command {
        let words = [wrapper, &[env!("CARGO_BIN_EXE_shop")], arguments].concat();
        let mut command = Command::new(words[0]);
        command.args(&words[1..]).current_dir(&self.folder).env_remove("RUST_LOG");
        command.env("SKILLS_HISTORY", self.path("state")).env("SHOP_EFFECTS", self.path("effects"));
        command.envs(self.cluster.as_ref().map(|cluster| ("NATS_URL", cluster.url())));
        command
    }

    async fn store(&self) -> Store {
        match &self.cluster {
            Some(cluster) => cluster.fleet().await.journal().await.unwrap(),
            None => {
                let history = skills_host::history::History::in_folder(self.path("state"));
                history.journal_to_read().unwrap().unwrap()
            }
        }
    }

    fn in_doubt(&self) -> Vec<Value> {
        let mut command = self.command(&["journal", "--in-doubt", "--json"]);
        command.args(self.cluster.as_ref().map(|_| "--remote"));
        serde_json::from_value(feed(&mut command, b"").json()).unwrap()
    }

    fn effects(&self) -> BTreeMap<u32, Vec<Effect>> {
        let mut effects = BTreeMap::<_, Vec<_>>::new();
        let text = std::fs::read_to_string(self.path("effects")).unwrap_or_default();
        for line in text.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n')) {
            let [order, skill, key] = line.split(' ').collect::<Vec<_>>().try_into().unwrap();
            effects.entry(order.parse().unwrap()).or_default().push((skill.into(), key.into()));
        }
        effects
    }
}

/// The output or the error's code, which is `lost` if the server did not answer.
fn call(
    client: &ureq::Agent,
    site: &Site,
    (skill, order): (&str, u32),
    is_keyed: bool,
) -> Result<String, String> {
    let mut params = json!({"name": skill, "arguments": {"order": order}});
    if is_keyed {
        params["_meta"] = json!({"skills/idempotency_key": format!("order-{order}")});
    }
    let message = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    let request = client.post(format!("http://{}/mcp", site.0)).content_type("application/json");
    let answer =
        request.header("Accept", "application/json, text/event-stream").send(message.to_string());
    let text = answer.and_then(|mut it| it.body_mut().read_to_string()).map_err(|_| "lost")?;
    let answer: Value = serde_json::from_str(&text).map_err(|_| text.clone())?;
    match answer["result"]["_meta"]["skills/error"]["code"].as_str() {
        Some(code) => Err(code.to_owned()),
        None => answer["result"]["content"][0]["text"].as_str().map(str::to_owned).ok_or(text),
    }
}

fn client() -> ureq::Agent {
    ureq::Agent::config_builder().proxy(None).build().into()
}
