//! A server that is running: files that change, and probes.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{ChildStderr, Command, Stdio};

use serde_json::json;

use super::http::{Answer, Site, start};
use super::{MODERN, Running, call, code, initialize, names, request, served, until};
use crate::app::custom;

/// A server whose log is read by the test.
struct Logged {
    server: Running,
    site: Site,
    log: BufReader<ChildStderr>,
}

impl Logged {
    fn start(command: &mut Command) -> Self {
        command.args(["--http", "0"]).env("RUST_LOG", "skills_host::cli=info");
        let mut child = command.stdin(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let log = BufReader::new(child.stderr.take().unwrap());
        let mut logged = Self { server: Running(child), site: Site(String::new()), log };
        let line = logged.line_with("listening on");
        logged.site = Site(line.replace("listening on http://", "").replace("/mcp", ""));
        logged
    }

    fn line_with(&mut self, words: &str) -> String {
        (&mut self.log).lines().map(Result::unwrap).find(|line| line.contains(words)).unwrap()
    }
}

/// The events of a subscription, after its acknowledgement.
pub(super) fn subscribe(
    site: &Site,
    headers: &[(&str, &str)],
) -> impl Iterator<Item = String> + use<> {
    let mirrors = [("MCP-Protocol-Version", MODERN), ("Mcp-Method", "subscriptions/listen")];
    let filter = json!({"notifications": {"toolsListChanged": true}});
    let listen = request(MODERN, 9, "subscriptions/listen", filter).to_string();
    let stream = BufReader::new(site.open("POST /mcp", &[headers, &mirrors].concat(), &listen));
    let mut events = stream.lines().map(Result::unwrap).filter(|line| line.starts_with("data:"));
    assert!(events.next().unwrap().contains("acknowledged"));
    events
}

#[test]
fn a_stream_ends_at_the_expiry_of_a_token_that_the_server_knows() {
    let (_server, site) = start(&mut custom("expiring", &["serve", "--name", "a"]));
    let headers = [
        ("Authorization", "Bearer the-long-token-of-ada"),
        ("MCP-Protocol-Version", MODERN),
        ("Mcp-Method", "subscriptions/listen"),
    ];
    let filter = json!({"notifications": {"toolsListChanged": true}});
    let listen = request(MODERN, 9, "subscriptions/listen", filter).to_string();
    let stream = BufReader::new(site.open("POST /mcp", &headers, &listen));
    let lines = Vec::from_iter(stream.lines().map(Result::unwrap).take_while(|it| it != ":"));
    // A stream that goes on sends a comment after 15 s, and one that ends sends an empty chunk.
    assert_eq!((&*lines[0], &*lines[lines.len() - 2]), ("HTTP/1.1 200 OK", "0"), "{lines:?}");
}

#[test]
fn changed_overrides_are_put_in_force_and_faulty_ones_are_not() {
    let folder = tempfile::tempdir().unwrap();
    let (path, draft) = (folder.path().join("overrides.yaml"), folder.path().join("draft"));
    fs::write(&path, "math_add: {rate_limit: 1/h}\ntest_simple_text: {enabled: false}").unwrap();
    let mut logged = Logged::start(served(&["--overrides"]).arg(&path));
    let site = logged.site.clone();
    let add = |name| site.ask(&[], "tools/call", call(name, json!({"a": 1, "b": 2})));
    let ask = |name| site.ask(&[], "tools/call", call(name, json!({})));
    let is_listed =
        |name| names(&site.ask(&[], "tools/list", json!({}))["result"]["tools"]).contains(&name);
    assert!(!is_listed("test_simple_text") && ask("test_simple_text")["error"].is_object());
    assert!(code(&add("math_add")["result"]).is_null());
    let page = Answer::read(site.open("GET /", &[], "")).body;
    assert!(
        page.contains("<dt>Enabled<dd>no (overridden)") && page.contains("h (overridden)"),
        "{page}"
    );

    let mut events = subscribe(&site, &[]);
    fs::write(&draft, "math_add: {rate_limit: 1/h, timeout: 1h}").unwrap();
    fs::rename(&draft, &path).unwrap();
    assert!(events.next().unwrap().contains("notifications/tools/list_changed"));
    assert!(is_listed("test_simple_text") && ask("test_simple_text")["result"].is_object());

    fs::write(&path, "test_simple_text: {enabled: false}\nmath_ad: {}").unwrap();
    assert!(logged.line_with("is refused").contains("line 2: there is no skill `math_ad`"));
    fs::remove_file(&path).unwrap();
    assert!(logged.line_with("is refused").contains("cannot read"));
    assert!(is_listed("test_simple_text"));
    assert_eq!(code(&add("math_add")["result"]), "RATE_LIMIT_EXCEEDED");
}

#[test]
#[cfg(unix)]
fn a_revoked_token_stops_working_and_its_stream_ends() {
    use std::os::unix::fs::symlink;

    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    // Kubernetes writes a new folder, and renames a link to it over `..data`.
    let publish = |version: &str, text: &str| {
        fs::create_dir(at(version)).unwrap();
        fs::write(at(version).join("tokens.yaml"), text).unwrap();
        symlink(version, at("..data_tmp")).unwrap();
        fs::rename(at("..data_tmp"), at("..data")).unwrap();
    };
    let list = |ids: &[&str]| -> String {
        ids.iter().map(|id| format!("- {{id: {id}, token: the-long-token-of-{id}}}\n")).collect()
    };
    publish("1", &list(&["ada", "bo"]));
    symlink("..data/tokens.yaml", at("tokens.yaml")).unwrap();
    let mut logged = Logged::start(served(&["--tokens"]).arg(at("tokens.yaml")));
    let site = logged.site.clone();
    let bearers = ["ada", "bo", "cy"].map(|id| format!("Bearer the-long-token-of-{id}"));
    let [ada, bo, cy] = bearers.each_ref().map(|bearer| [("Authorization", bearer.as_str())]);
    let statuses = || [ada, bo, cy].map(|headers| site.post(&headers, &initialize()).status);
    assert_eq!(statuses(), [200, 200, 401]);
    let (mut of_ada, mut of_bo) = (subscribe(&site, &ada), subscribe(&site, &bo));

    publish("2", &list(&["bo", "cy"]));
    logged.line_with("is in force");
    assert_eq!((statuses(), of_ada.next()), ([401, 200, 200], None));
    site.ask(&bo, "tools/call", call("skill_add", json!({"name": "luck_tell"})));
    assert!(of_bo.next().unwrap().contains("list_changed"));

    publish("3", "- {id: ada, token: too-short}");
    let refusal = logged.line_with("is refused");
    assert!(refusal.contains("line 1: a token needs") && !refusal.contains("too-short"));
    assert_eq!(statuses(), [401, 200, 200]);

    publish("4", "# nobody\n");
    logged.line_with("is in force");
    assert_eq!((statuses(), site.post(&[], &initialize()).status), ([401; 3], 401));
}

#[test]
fn a_call_that_began_before_its_token_was_revoked_keeps_its_answer() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "- {id: ada, token: the-long-token-of-ada}").unwrap();
    let mut logged = Logged::start(served(&["--tokens"]).arg(file.path()));
    let write =
        request(super::LEGACY, 1, "tools/call", call("text_make", json!({"bytes": 100_000})));
    let (body, length) = (write.to_string(), write.to_string().len().to_string());
    let headers = [("Authorization", "Bearer the-long-token-of-ada"), ("Content-Length", &length)];
    let mut connection = logged.site.open("POST /mcp", &headers, "");

    fs::write(&file, "").unwrap();
    logged.line_with("is in force");
    std::io::Write::write_all(&mut connection, body.as_bytes()).unwrap();
    assert_eq!(Answer::read(connection).json()["result"]["isError"], false);
}

#[test]
#[cfg(unix)]
fn probes_need_no_token_and_readiness_ends_with_the_drain() {
    let logged = Logged::start(served(&[]).env("SKILLS_TOKEN", "the-token-of-the-owner"));
    let (site, owner) = (&logged.site, [("Authorization", "Bearer the-token-of-the-owner")]);
    let probes = || {
        ["GET /healthz", "GET /readyz"]
            .map(|line| Answer::read(site.open(line, &[("Host", "10.1.2.3:80")], "")))
    };
    assert!(probes().iter().all(|answer| answer.status == 200 && answer.body == "ok\n"));

    let wait = request(
        super::LEGACY,
        2,
        "tools/call",
        call("clock_wait", json!({"milliseconds": 600_000})),
    );
    let _waiting = site.open("POST /mcp", &owner, &wait.to_string());
    until(|| {
        let counted = site.ask(&owner, "tools/call", json!({"name": "clock_count_waiting"}));
        counted["result"]["content"][0]["text"] == "1"
    });
    logged.server.terminate();
    // A connection that is accepted just as the drain begins is closed unanswered.
    until(|| {
        let mut answer = String::new();
        let _ = BufReader::new(site.open("GET /readyz", &[], "")).read_line(&mut answer);
        answer.contains("503")
    });
    assert_eq!(probes().map(|answer| answer.status), [200, 503]);
}
