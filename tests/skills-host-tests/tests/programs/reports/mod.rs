//! The history, and the commands and pages that report from it.

mod agreement;
mod alerts;
mod browser;
mod lights;
mod passport;
mod review;
mod server;
mod store;
mod unsettled;

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use skills_core::Contract;
use skills_core::health::Tally;
use skills_host::history::History;
use tempfile::TempDir;

use crate::mcp::Running;
use crate::mcp::http::{self, Answer, Site};
use crate::{Run, feed};

const TOKENS: &str = "
- {id: chief, token: the-token-of-the-chief, scopes: [ledger], operator: true}
- {id: guest, token: the-token-of-the-guest}
";
const CHIEF: &[(&str, &str)] = &[("Authorization", "Bearer the-token-of-the-chief")];
const GUEST: &[(&str, &str)] = &[("Authorization", "Bearer the-token-of-the-guest")];

/// A program, with a working directory and a history of its own.
struct Program(TempDir, &'static str);

impl Program {
    fn new() -> Self {
        Self(TempDir::new().unwrap(), env!("CARGO_BIN_EXE_monitored"))
    }

    fn trips() -> Self {
        Self(TempDir::new().unwrap(), env!("CARGO_BIN_EXE_trips"))
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn history(&self) -> History {
        History::in_folder(self.path("history"))
    }

    fn database(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.path("history/history.sqlite3")).unwrap()
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(self.1);
        command.args(arguments).current_dir(&self.0).env("SKILLS_HISTORY", self.path("history"));
        for inherited in
            ["RUST_LOG", "CLICOLOR_FORCE", "SKILLS_TOKEN", "SKILLS_TOKENS", "SKILLS_JOURNAL"]
        {
            command.env_remove(inherited);
        }
        command
    }

    fn run(&self, arguments: &[&str]) -> Run {
        feed(&mut self.command(arguments), b"")
    }

    #[track_caller]
    fn succeed(&self, arguments: &[&str]) -> Run {
        let run = self.run(arguments);
        assert_eq!(run.status, 0, "{}", run.stderr);
        run
    }

    #[track_caller]
    fn passport(&self, name: &str) -> Value {
        self.run(&["passport", name, "--json"]).json()
    }

    fn page(&self, names: &[&str]) -> String {
        self.succeed(&[&["health", "--html", "page.html"], names].concat());
        std::fs::read_to_string(self.path("page.html")).unwrap()
    }

    fn import(&self, contract: &Contract, ago: Duration, tally: Tally) {
        self.history().import([(contract, SystemTime::now() - ago, tally)]).unwrap();
    }

    fn serve(&self, arguments: &[&str]) -> Server {
        let tokens = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&tokens, TOKENS).unwrap();
        let (process, site) =
            http::start(self.command(&["serve", "--tokens"]).arg(tokens.path()).args(arguments));
        Server { process, site }
    }
}

struct Server {
    process: Running,
    site: Site,
}

impl Server {
    /// The error's code, or null.
    fn call(&self, name: &str, arguments: Value) -> Value {
        let answer =
            self.site.ask(CHIEF, "tools/call", json!({"name": name, "arguments": arguments}));
        assert!(answer["result"].is_object(), "{answer}");
        answer["result"]["_meta"]["skills/error"]["code"].clone()
    }

    fn read_invoice(&self) -> Value {
        self.call("invoice_read", json!({"date": "2026-03-01"}))
    }

    fn read_invoices(&self, sound: usize, torn: usize) {
        (0..sound).for_each(|_| assert_eq!(self.read_invoice(), Value::Null));
        for _ in 0..torn {
            self.call("invoice_read", json!({"date": "2026-03-01", "is_torn": true}));
        }
    }

    fn get(&self, path: &str, token: &[(&str, &str)]) -> Answer {
        Answer::read(self.site.open(&format!("GET {path}"), token, ""))
    }

    /// Waits for this line, whose value may end in `.0`.
    #[track_caller]
    fn await_metric(&self, line: &str) {
        let is_it = |shown: &str| shown.strip_suffix(".0").unwrap_or(shown) == line;
        crate::mcp::until(|| self.get("/metrics", CHIEF).body.lines().any(is_it));
    }

    /// Lets it store its last counts.
    fn stop(mut self) {
        self.process.terminate();
        self.process.0.wait().unwrap();
    }
}

fn runs(ran: u64, faults: u64) -> Tally {
    Tally::of_runs(ran, faults)
}

fn days(count: u64) -> Duration {
    Duration::from_hours(24 * count)
}
