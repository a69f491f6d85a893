//! `--remote`, which a program without the feature `nats` can only refuse.

use std::path::Path;

use skills_core::{Builder, Registry};

use crate::cli::mcp_flags::McpFlags;
use crate::cli::{Failure, Result};

/// The value of a flag given without a URL. It means `NATS_URL`, or else a local server.
pub(crate) const DEFAULT_URL: &str = "$NATS_URL";
const WITHOUT_NATS: &str = "a program that was built without the feature `nats` of skills-host";

#[cfg(feature = "nats")]
pub(crate) async fn connect(url: &str) -> Result<crate::fleet::Fleet> {
    let usual = || {
        crate::environment::credential("NATS_URL")?.into_string().ok().filter(|url| !url.is_empty())
    };
    let url = match url {
        DEFAULT_URL => &usual().unwrap_or_else(|| "nats://127.0.0.1:4222".to_owned()),
        given => given,
    };
    crate::fleet::Fleet::connect(url).await.map_err(Failure::new)
}

/// Connects to the value of `--remote`.
#[cfg(feature = "nats")]
async fn connect_remote(url: &str) -> Result<crate::fleet::Fleet> {
    connect(url).await.map_err(|failure| advise_on_place(url, failure))
}

/// In `health --remote NAME`, the flag takes the skill's name for its URL.
#[cfg(feature = "nats")]
fn advise_on_place(url: &str, failure: Failure) -> Failure {
    let is_major = |(_, major): &(&str, &str)| major.parse::<u64>().is_ok();
    let name = url.split_once('@').filter(is_major).map_or(url, |(name, _)| name);
    if !name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_') {
        return failure;
    }
    Failure::new(format!(
        "{failure}; the word after --remote is taken for a server, so put a skill's name before --remote"
    ))
}

/// Connects, and does `work` on a runtime of its own.
#[cfg(feature = "nats")]
pub(crate) fn with_fleet<T, E: std::fmt::Display>(
    url: &str,
    work: impl AsyncFnOnce(crate::fleet::Fleet) -> Result<T, E>,
) -> Result<T> {
    super::setup::on_runtime(async { work(connect_remote(url).await?).await.map_err(Failure::new) })
}

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Remote {
    /// Add the skills of the fleet on this NATS server, in place of linked ones of the same name and major
    #[arg(long, global = true, value_name = "URL", display_order = 100)]
    #[cfg_attr(feature = "nats", arg(num_args = 0..=1, default_missing_value = DEFAULT_URL))]
    #[cfg_attr(not(feature = "nats"), arg(hide = true))]
    remote: Option<String>,
    #[command(flatten)]
    pub(crate) mcp: McpFlags,
}

impl Remote {
    pub(crate) fn url(&self) -> Option<&str> {
        self.remote.as_deref()
    }

    /// The contracts in the folder that `--from` names, or else the linked and remote skills.
    pub(crate) fn registry_or_folder(&self, from: Option<&Path>) -> Result<Registry> {
        let Some(folder) = from else { return self.registry() };
        self.refuse("--from")?;
        Ok(crate::contracts::folder::registry(folder)?)
    }

    /// Fails if `--remote` or `--mcp` was given, since they make no sense with `what`.
    pub(crate) fn refuse(&self, what: &str) -> Result<()> {
        self.mcp.refuse(what).and(self.refuse_fleet(what))
    }

    pub(crate) fn refuse_fleet(&self, what: &str) -> Result<()> {
        self.url()
            .map_or(Ok(()), |_| Err(Failure::new(format!("--remote does not go with {what}"))))
    }

    pub(crate) async fn attach(&self, builder: Builder) -> Result<Builder> {
        let builder = self.mcp.attach(builder).await?;
        #[cfg(feature = "nats")]
        if let Some(url) = self.url() {
            return Ok(connect_remote(url).await?.attach(builder).await?);
        }
        self.refuse_fleet(WITHOUT_NATS).map(|()| builder)
    }

    /// The linked skills, the fleet's, and the tools of other servers.
    pub(crate) fn registry(&self) -> Result<Registry> {
        self.mcp.add_to(self.own_registry()?)
    }

    /// The linked skills, and the fleet's.
    pub(crate) fn own_registry(&self) -> Result<Registry> {
        #[cfg(feature = "nats")]
        if let Some(url) = self.url() {
            let linked = Registry::linked()?;
            let read = || with_fleet(url, async |fleet| fleet.registry(linked).await);
            return tokio::task::block_in_place(read);
        }
        self.refuse_fleet(WITHOUT_NATS)?;
        Ok(Registry::linked()?)
    }
}

#[cfg(all(test, feature = "nats"))]
mod tests {
    use super::*;

    #[test]
    fn only_a_bare_word_may_be_a_misplaced_name() {
        let is_advised = |url| {
            let failure = advise_on_place(url, Failure::new("cannot connect"));
            failure.to_string().ends_with("put a skill's name before --remote")
        };
        assert_eq!(["parcel_track", "parcel_track@2"].map(is_advised), [true; 2]);
        let urls = [DEFAULT_URL, "nats://hub", "hub:4222", "hub.example", "token@hub"];
        assert_eq!(urls.map(is_advised), [false; 5]);
    }
}
