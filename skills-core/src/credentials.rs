//! The environment variables that hold this framework's credentials, which no child process may inherit.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::process::Command;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

/// Each variable that holds a credential, or names a file with one. `NATS_USER` alone is a token.
pub const VARIABLES: [&str; 10] = [
    "SKILLS_TOKEN",
    "SKILLS_TOKENS",
    URL_VARIABLE,
    "NATS_USER",
    "NATS_PASSWORD",
    "NATS_TOKEN",
    "NATS_CREDS",
    "NATS_NKEY",
    "NATS_CERT",
    "NATS_KEY",
];

/// It is a credential only if it has a login, which ends in an `@`.
const URL_VARIABLE: &str = "NATS_URL";

static RECEIVED: OnceLock<Credentials> = OnceLock::new();

/// Values of [`VARIABLES`], on their way to another process of this program.
#[derive(Default, Serialize, Deserialize)]
pub struct Credentials(BTreeMap<String, OsString>);

opaque_debug!(Credentials);

impl Credentials {
    /// Those that a child of this process would inherit.
    pub fn in_environment() -> Self {
        Self::read(VARIABLES, |name| env::var_os(name))
    }

    /// What a copy of this program needs if its set-up joins a fleet. A server's tokens are left out.
    pub fn for_setup() -> Self {
        Self::read(VARIABLES.into_iter().filter(|name| name.starts_with("NATS_")), variable)
    }

    fn read(
        names: impl IntoIterator<Item = &'static str>,
        value_of: fn(&str) -> Option<OsString>,
    ) -> Self {
        let set = names.into_iter().filter_map(|name| Some((name.to_owned(), value_of(name)?)));
        let has_login = |url: &OsString| url.as_encoded_bytes().contains(&b'@');
        Self(set.filter(|(name, value)| name != URL_VARIABLE || has_login(value)).collect())
    }

    /// Whether there is none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Makes these the values that [`variable`] gives in this process.
    pub fn keep(self) {
        if !self.is_empty() {
            let _ = RECEIVED.set(self);
        }
    }
}

/// An environment variable, even if it is a credential that was taken out of the environment.
pub fn variable(name: &str) -> Option<OsString> {
    RECEIVED.get().and_then(|received| received.0.get(name).cloned()).or_else(|| env::var_os(name))
}

/// Keeps the child of `command` from inheriting any of [`VARIABLES`]. A `NATS_URL` without a login stays.
pub fn remove_from(command: &mut Command) -> &mut Command {
    Credentials::in_environment().0.keys().fold(command, Command::env_remove)
}
