//! A program whose `main` is the command line.

mod process;

use std::collections::BTreeMap;
use std::process::ExitCode;

use serde_json::Value;
use skills_core::prelude::*;
use skills_core::{Builder, SetupError};
use tokio::sync::Notify;

#[payload]
struct Address {
    zip: String,
    floor: Option<i8>,
}

#[payload]
#[derive(Default)]
#[serde(default)]
struct Form {
    /// Stays text.
    code: Option<String>,
    #[schemars(range(min = 1))]
    count: Option<u64>,
    flag: Option<bool>,
    labels: Vec<String>,
    address: Option<Address>,
    headers: BTreeMap<String, String>,
    file: Option<Blob>,
    extra: Value,
}

/// Returns the form. It changes nothing.
#[skill(version = "1.2.0", tags = ["forms"], read_only)]
async fn form_echo(#[input] form: Form) -> Form {
    form
}

/// Returns nothing.
#[skill(name = "form_echo", version = "0.9.0", deprecated = "Use major 1.")]
async fn form_echo_old() {}

/// Waits for its turn, or lets the waiting call go on.
#[skill(read_only)]
async fn turn_take(waits: bool, #[inject] turn: &Notify) -> bool {
    if waits {
        turn.notified().await
    } else {
        turn.notify_one()
    }
    waits
}

/// Prints, and never returns.
#[skill]
fn thread_park() {
    println!("parked");
    loop {
        std::thread::park();
    }
}

/// Panics.
#[skill]
fn thread_panic() {
    panic!("a hidden cause");
}

/// Prints, and tells whether it runs in a worker.
#[cfg(unix)]
#[cfg_attr(target_os = "linux", skill(isolate(memory = "64MiB")))]
#[cfg_attr(not(target_os = "linux"), skill(isolate))]
fn cell_print(#[serde(default)] panics: bool, #[inject] _turn: &Notify) -> bool {
    assert!(!panics, "a hidden cause");
    println!("noise");
    std::env::var_os("SKILLS_WORKER").is_some()
}

async fn setup() -> Result<Builder, SetupError> {
    if std::env::var_os("SETUP_FAILS").is_some() {
        return Err("no database".into());
    }
    let builder = Executor::builder().provide(Notify::new());
    let is_wanted = std::env::var_os("PROCESS_SKILLS").is_some();
    Ok(if is_wanted { process::register(builder) } else { builder })
}

fn main() -> ExitCode {
    skills_host::run(setup)
}
