//! `--mcp` and `--mcp-config`: the tools of other servers.

mod faults;
mod fuzz;
mod library;
mod outside;
mod passing;
mod suspensions;
#[cfg(unix)]
mod testing;
mod urls;

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Client, MODERN, until};
use crate::{Run, feed};

const ROGUE: &str = env!("CARGO_BIN_EXE_rogue");

/// A folder with `servers.json`, and one for each of its servers, which are all `rogue`.
struct Site(TempDir);

impl Site {
    fn new(servers: &[&str]) -> Self {
        let site = Self(tempfile::tempdir().unwrap());
        let entry = |&name: &&str| {
            fs::create_dir(site.path(name)).unwrap();
            (name.to_owned(), json!({"command": ROGUE, "args": [name]}))
        };
        site.configure(servers.iter().map(entry).collect());
        site
    }

    fn configure(&self, servers: Value) {
        self.write("servers.json", json!({"mcpServers": servers}));
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: impl ToString) {
        fs::write(self.path(name), text.to_string()).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    /// The program `skills-cli`, in this folder.
    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_gateway"));
        command.args(arguments).current_dir(&self.0).env("SKILLS_HISTORY", self.path("history"));
        command.env_remove("RUST_LOG").env_remove("CLICOLOR_FORCE");
        command
    }

    fn run(&self, arguments: &[&str]) -> Run {
        feed(self.command(arguments).args(["--mcp-config", "servers.json"]), b"")
    }

    /// The gateway logs to the file `log`.
    fn gateway(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(&["serve", "--mcp-config", "servers.json"]);
        command.args(arguments).stderr(File::create(self.path("log")).unwrap());
        command
    }

    fn serve(&self, arguments: &[&str]) -> Client {
        Client::of(MODERN, &mut self.gateway(arguments))
    }

    /// The messages with this method that a server has got.
    fn received(&self, server: &str, method: &str) -> Vec<Value> {
        let text = self.read(&format!("{server}/received"));
        let messages = text.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        messages.filter(|message| message["method"] == method).collect()
    }

    #[track_caller]
    fn await_log(&self, text: &str) {
        until(|| self.read("log").contains(text));
    }
}

fn act(how: &str) -> Value {
    json!({"how": how})
}

fn offered(client: &mut Client) -> Vec<String> {
    super::names(&client.tools()).into_iter().map(str::to_owned).collect()
}

/// A result without what the gateway adds.
fn as_given(mut result: Value) -> Value {
    let keys = result.as_object_mut().unwrap();
    keys.remove("resultType");
    keys.entry("isError").or_insert(false.into());
    let meta = keys.entry("_meta").or_insert(json!({})).as_object_mut().unwrap();
    meta.retain(|key, _| !key.starts_with("skills/"));
    result
}
