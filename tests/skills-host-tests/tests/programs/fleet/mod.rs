//! A fleet of real processes, on a real `nats-server` of each test's own.

mod access;
mod calls;
mod cluster;
mod contracts;
mod distrust;
mod fuzz;
mod journal;
mod load;
mod majors;
mod orders;
mod reports;
mod servers;
mod steering;
mod upgrade;
mod upheavals;

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use serde_json::{Value, json};
use skills_core::{Builder, Executor};
use skills_host::fleet::{Fleet, Options};
use tempfile::TempDir;

use crate::mcp::http::{self, Site};
use crate::mcp::{Running, until};
use crate::ports::Port;
use crate::{Run, feed};

const GREET: &str = include_str!("../../../contracts/person_greet.skill.json");

/// A server with JetStream, and a folder for all that its members write.
pub(crate) struct Cluster {
    server: Option<Running>,
    port: Port,
    /// Where other servers connect to it.
    peer_port: Port,
    /// The other servers that its members connect to.
    peers: Vec<Cluster>,
    folder: TempDir,
    logs: AtomicUsize,
}

struct Member {
    process: Running,
    log: PathBuf,
}

impl Cluster {
    pub(crate) fn start() -> Self {
        Self::start_with(|_| String::new())
    }

    /// `configure` gives more lines for the server's configuration.
    fn start_with(configure: impl FnOnce(&Self) -> String) -> Self {
        let mut cluster = Self::stopped();
        fs::write(cluster.path("nats.conf"), configure(&cluster)).unwrap();
        cluster.start_server();
        cluster
    }

    /// Three servers with routes to each other, and with more lines in their configuration.
    fn three_servers(more: &str) -> [Self; 3] {
        let mut servers = [(); 3].map(|()| Self::stopped());
        let routes = servers.each_ref().map(|it| format!("nats://127.0.0.1:{}", it.peer_port));
        for server in &mut servers {
            let port = &server.peer_port;
            let cluster =
                format!("{{name: fleet, listen: \"127.0.0.1:{port}\", routes: {routes:?}}}");
            let configuration = format!("server_name: n{port}\ncluster {cluster}\n{more}");
            fs::write(server.path("nats.conf"), configuration).unwrap();
            server.start_server();
        }
        servers
    }

    fn stopped() -> Self {
        Self {
            server: None,
            port: Port::reserve(),
            peer_port: Port::reserve(),
            peers: Vec::new(),
            folder: TempDir::new().unwrap(),
            logs: AtomicUsize::new(0),
        }
    }

    fn start_server(&mut self) {
        let mut command = Command::new("nats-server");
        command.args(["-js", "-a", "127.0.0.1", "-p", &self.port.to_string()]);
        command.arg("-sd").arg(self.path("store")).arg("-c").arg(self.path("nats.conf"));
        self.server = Some(self.spawn(&mut command, "Server is ready").process);
        until(|| self.port.has_server());
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn url(&self) -> String {
        let all = std::iter::once(self).chain(&self.peers);
        Vec::from_iter(all.map(|it| format!("nats://127.0.0.1:{}", it.port))).join(",")
    }

    /// `member`, whose `--remote` and `--nats` need no URL.
    fn member(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_member"));
        command.args(arguments).env_clear().env("NATS_URL", self.url());
        command.env("SKILLS_HISTORY", self.path("history"));
        command.env("MEMBER_LEDGER", self.path("ledger"));
        command
    }

    fn run(&self, arguments: &[&str]) -> Run {
        feed(&mut self.member(arguments), b"")
    }

    /// Waits until the process has written `ready`.
    fn spawn(&self, command: &mut Command, ready: &str) -> Member {
        let log = self.path(&format!("{}.log", self.logs.fetch_add(1, Relaxed)));
        command.stdin(Stdio::null()).stderr(fs::File::create(&log).unwrap());
        let mut member = Member { process: Running(command.spawn().unwrap()), log };
        until(|| {
            assert!(member.process.0.try_wait().unwrap().is_none(), "{}", member.log());
            member.log().contains(ready)
        });
        member
    }

    fn worker(&self, release: &str) -> Member {
        self.spawn(self.member(&["serve", "--nats"]).env("MEMBER_RELEASE", release), "serving")
    }

    /// A worker of the parcel skills, with more variables.
    fn parcels(&self, version: &str, variables: &[(&str, &str)]) -> Member {
        let mut serve =
            self.member(&["serve", "--nats", "--no-history", "--only", "parcel_track,parcel_send"]);
        self.spawn(serve.env("MEMBER_VERSION", version).envs(variables.iter().copied()), "serving")
    }

    /// Runs a command as on another machine, whose history has this name.
    fn run_at(&self, history: &str, command: &str) -> Run {
        let mut command = self.member(&Vec::from_iter(command.split(' ')));
        feed(command.env("SKILLS_HISTORY", self.path(history)), b"")
    }

    /// Runs `fleet`, which must succeed, and gives the status of the first skill that it prints.
    fn steer(&self, arguments: &str) -> Value {
        let run =
            self.run(&Vec::from_iter(["fleet", "--json"].into_iter().chain(arguments.split(' '))));
        assert_eq!(run.status, 0, "{}", run.stderr);
        run.json()[0].take()
    }

    /// Runs a command that must fail, and gives its complaint.
    fn refusal(&self, arguments: &str) -> String {
        let run = self.run(&Vec::from_iter(arguments.split(' ')));
        assert_eq!(run.status, 2, "{}", run.stdout);
        run.stderr
    }

    fn gateway(&self) -> (Running, Site) {
        http::start(&mut self.member(&["serve", "--remote"]))
    }

    pub(crate) async fn fleet(&self) -> Fleet {
        Fleet::connect_with(&self.url(), &Options::default()).await.unwrap()
    }

    /// It has none of the skills that are linked into the tests.
    async fn builder(&self) -> Builder {
        self.fleet().await.attach(Executor::builder().only([""; 0])).await.unwrap()
    }

    pub(crate) async fn executor(&self) -> Executor {
        self.builder().await.build().unwrap()
    }

    async fn client(&self) -> async_nats::Client {
        async_nats::connect(format!("127.0.0.1:{}", self.port)).await.unwrap()
    }

    /// The bucket of contracts and orders.
    async fn contracts(&self) -> async_nats::jetstream::kv::Store {
        let jetstream = async_nats::jetstream::new(self.client().await);
        jetstream.get_key_value("skills_contracts").await.unwrap()
    }

    fn ledger(&self) -> Vec<String> {
        let text = fs::read_to_string(self.path("ledger")).unwrap_or_default();
        text.lines().map(str::to_owned).collect()
    }

    /// Publishes `person_greet`, changed.
    fn publish(&self, change: impl FnOnce(&mut Value)) -> Run {
        let mut contract: Value = serde_json::from_str(GREET).unwrap();
        change(&mut contract);
        let file = self.path(&format!("{}.skill.json", self.logs.fetch_add(1, Relaxed)));
        fs::write(&file, contract.to_string()).unwrap();
        self.run(&["publish", file.to_str().unwrap()])
    }
}

impl Member {
    fn id(&self) -> u32 {
        self.process.0.id()
    }

    fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    fn drain(mut self) {
        self.process.terminate();
        assert!(self.process.0.wait().unwrap().success(), "{}", self.log());
    }
}

/// One field of each version in a skill's status, newest first.
fn column(status: &Value, field: &str) -> Value {
    status["versions"].as_array().unwrap().iter().map(|version| version[field].clone()).collect()
}

/// How many of some calls of a parcel skill each version answers, and how many end in each code.
async fn answers(executor: &Executor, skill: &str, calls: usize) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    for _ in 0..calls {
        let reply = executor.call_json(skill, "{}").await;
        let version = reply.data().map(|output| output["version"].as_str().unwrap());
        assert!(
            version.is_none() || version == reply.version().map(ToString::to_string).as_deref()
        );
        let answer = version.unwrap_or_else(|| reply.error().unwrap().code());
        *counts.entry(answer.to_owned()).or_default() += 1;
    }
    counts
}

/// The output, or the error with its code and message.
fn call(gateway: &Site, name: &str, arguments: Value) -> Result<Value, String> {
    let mut answer = gateway.ask(&[], "tools/call", json!({"name": name, "arguments": arguments}));
    match &mut answer["result"] {
        Value::Null => Err(answer.to_string()),
        result if result["isError"] == true => Err(result["content"][0]["text"].to_string()),
        result => Ok(result["structuredContent"].take()),
    }
}

fn get(site: &Site, path: &str) -> String {
    http::Answer::read(site.open(&format!("GET {path}"), &[], "")).body
}

fn tool(gateway: &Site, name: &str) -> Value {
    let list = gateway.ask(&[], "tools/list", json!({}));
    let mut tools = list["result"]["tools"].as_array().unwrap().iter();
    tools.find(|tool| tool["name"] == name).cloned().unwrap_or_default()
}

/// As `until`, without holding up the runtime.
pub(crate) async fn eventually(mut holds: impl AsyncFnMut() -> bool) {
    for _ in 0..3000 {
        if holds().await {
            return;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    panic!("it never came to hold");
}
