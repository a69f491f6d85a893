//! Questions over MCP, message by message.

use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::http::{Site, start};
use super::{Client, LEGACY, MODERN, Running, call, cancel, code, initialize, request, served};

const TOKENS: &str = "
- {id: ann, token: the-token-of-ann-the-clerk, scopes: [vault]}
- {id: ann, token: the-token-of-ann-on-leave}
- {id: bob, token: the-token-of-bob-the-clerk, scopes: [vault]}
- {id: cyd, token: the-token-of-cyd-in-a-hurry, rate: 1/h}
";
pub(super) const ANN: &str = "the-token-of-ann-the-clerk";
pub(super) const BOB: &str = "the-token-of-bob-the-clerk";

/// Servers that share a journal, and a file in which their skills note what they do.
pub(super) struct Office(TempDir);

impl Office {
    pub(super) fn new() -> Self {
        let office = Self(TempDir::new().unwrap());
        std::fs::write(office.path("tokens"), TOKENS).unwrap();
        office
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = served(arguments);
        command
            .env("SKILLS_HISTORY", self.path("history"))
            .env("SERVED_EFFECTS", self.path("effects"));
        command
    }

    pub(super) fn server(&self, arguments: &[&str]) -> (Running, Site) {
        start(self.command(arguments).arg("--tokens").arg(self.path("tokens")))
    }

    pub(super) fn effects(&self) -> Vec<String> {
        let text = std::fs::read_to_string(self.path("effects")).unwrap_or_default();
        text.lines().map(String::from).collect()
    }
}

/// A request of a client that takes forms and tasks.
fn capable(method: &str, params: Value) -> Value {
    let mut message = request(MODERN, 1, method, params);
    message["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"] =
        json!({"elicitation": {}, "extensions": {"io.modelcontextprotocol/tasks": {}}});
    message
}

/// The result, or else the error.
pub(super) fn send(site: &Site, token: &str, method: &str, params: Value) -> Value {
    let name = params.get("name").unwrap_or(&params["taskId"]).as_str().unwrap().to_owned();
    let headers = [
        ("Authorization", &*format!("Bearer {token}")),
        ("MCP-Protocol-Version", MODERN),
        ("Mcp-Method", method),
        ("Mcp-Name", &name),
    ];
    let answer = site.post(&headers, &capable(method, params)).json();
    answer.get("result").unwrap_or(&answer["error"]).clone()
}

/// The call again, with this answer to each question that `asked` holds.
pub(super) fn answered(mut call: Value, asked: &Value, action: &str, content: Value) -> Value {
    for key in asked["inputRequests"].as_object().unwrap_or_else(|| panic!("{asked}")).keys() {
        call["inputResponses"][key] = json!({"action": action, "content": content});
    }
    call["requestState"] = asked["requestState"].clone();
    call
}

#[track_caller]
pub(super) fn assert_refused(error: &Value, words: &str) {
    assert!(
        error["code"] == -32602 && error["message"].as_str().unwrap().contains(words),
        "{error}"
    );
}

#[test]
fn a_confirmation_holds_once_for_one_caller_and_one_input_on_any_server() {
    let office = Office::new();
    let ((_one, first), (_other, second)) = (office.server(&[]), office.server(&[]));
    let (_apart, stranger) = Office::new().server(&[]);
    let shred = |name| call("file_shred", json!({"name": name, "passes": 3}));
    let asked = send(&first, ANN, "tools/call", shred("a"));
    assert_eq!(asked["inputRequests"]["confirm"]["params"]["message"], r#"Shred "a"?"#);
    let yes = |call| answered(call, &asked, "accept", json!({}));

    let mut forged = yes(shred("a"));
    forged["requestState"] = forged["requestState"].as_str().unwrap().replacen('.', ".0", 2).into();
    let elsewhere = yes(call("test_input_required_result_request_state", json!({})));
    for (site, token, call) in [
        (&first, ANN, yes(shred("b"))),
        (&first, BOB, yes(shred("a"))),
        (&first, ANN, forged),
        (&first, ANN, elsewhere),
        (&stranger, ANN, yes(shred("a"))),
    ] {
        assert_refused(&send(site, token, "tools/call", call), "this request ran nothing");
    }
    for lacking in ["requestState", "inputResponses"] {
        let mut call = yes(shred("a"));
        call.as_object_mut().unwrap().remove(lacking);
        assert_eq!(send(&first, ANN, "tools/call", call)["resultType"], "input_required");
    }
    assert!(office.effects().is_empty());

    let results = std::thread::scope(|scope| {
        let tries = [&first, &second, &first, &second];
        tries
            .map(|site| scope.spawn(|| send(site, ANN, "tools/call", yes(shred("a")))))
            .map(|it| it.join().unwrap())
    });
    let (ran, refused): (Vec<_>, Vec<_>) = results.iter().partition(|it| it["isError"] == false);
    refused.iter().for_each(|error| assert_refused(error, "has been used"));
    assert_eq!((ran.len(), office.effects()), (1, vec!["a".to_owned()]));

    let asked = send(&first, ANN, "tools/call", shred("c"));
    let answer = |action| {
        send(&second, ANN, "tools/call", answered(shred("c"), &asked, action, Value::Null))
    };
    assert_eq!(code(&answer("decline")), "FORBIDDEN");
    assert_refused(&answer("accept"), "has been used");
    assert_eq!(office.effects(), ["a"]);
}

#[test]
fn a_continued_call_counts_once_towards_its_callers_rate() {
    let office = Office::new();
    let (_server, site) = office.server(&[]);
    let send = |call| send(&site, "the-token-of-cyd-in-a-hurry", "tools/call", call);
    let shred = || call("file_shred", json!({"name": "a"}));
    let asked = send(shred());
    assert_eq!(send(answered(shred(), &asked, "accept", json!({})))["isError"], false);
    assert_eq!(code(&send(shred())), "RATE_LIMIT_EXCEEDED");
}

#[test]
fn a_parked_call_goes_on_only_in_its_process_and_ends_with_a_shutdown() {
    let office = Office::new();
    let (mut server, site) = office.server(&["--max-in-flight", "1", "--grace", "1h"]);
    let (_other, second) = office.server(&[]);
    let sign = || call("guest_sign", json!({}));
    let asked = send(&site, ANN, "tools/call", sign());
    let mistaken = answered(sign(), &asked, "accept", json!({"name": 7}));
    assert_refused(&send(&second, ANN, "tools/call", mistaken.clone()), "expired");
    assert_refused(&send(&site, BOB, "tools/call", mistaken.clone()), "expired");

    // The parked call holds the only permit, and its answers get through all the same.
    let again = send(&site, ANN, "tools/call", mistaken.clone());
    assert!(again.to_string().contains("The last answer was refused"), "{again}");
    assert_refused(&send(&site, ANN, "tools/call", mistaken), "so the call may have run");
    let signed =
        send(&site, ANN, "tools/call", answered(sign(), &again, "accept", json!({"name": "Di"})));
    assert_eq!(signed["content"][0]["text"], "Di");
    assert_eq!(office.effects(), ["opened", "Di"]);

    assert_eq!(send(&site, ANN, "tools/call", sign())["resultType"], "input_required");
    server.terminate();
    assert!(server.0.wait().unwrap().success());
}

#[test]
fn one_callers_open_questions_leave_room_for_other_calls_and_callers() {
    let office = Office::new();
    let (_server, site) = office.server(&["--max-in-flight", "32"]);
    let sign = |token| send(&site, token, "tools/call", call("guest_sign", json!({})));
    let refusal = (0..17).map(|_| sign(ANN)).find(|result| result["isError"] == true).unwrap();
    assert!(refusal.to_string().contains("limit of 16 open questions"), "{refusal}");
    assert_eq!(sign(BOB)["resultType"], "input_required");
    assert_eq!(
        send(&site, ANN, "tools/call", call("greet", json!({"name": "a"})))["isError"],
        false
    );
}

#[test]
fn a_client_that_cannot_be_asked_is_told_so() {
    let shred = || call("file_shred", json!({"name": "a"}));
    let error = Client::start(MODERN, &[]).ask("tools/call", shred())["error"].take();
    assert!(
        error["code"] == -32021 && error["data"]["requiredCapabilities"]["elicitation"].is_object()
    );
    for (revision, call) in [(LEGACY, shred()), (MODERN, call("guest_sign", json!({})))] {
        let result = Client::start(revision, &[]).ask("tools/call", call)["result"].take();
        assert!(
            code(&result) == "FORBIDDEN" && result.to_string().contains("supports elicitation")
        );
    }
}

#[test]
fn with_a_handshake_a_prompt_asks_too_and_a_cancelled_call_withdraws_its_question() {
    let mut client = Client::start(MODERN, &[]);
    let mut handshake = initialize();
    handshake["params"]["capabilities"] = json!({"elicitation": {}});
    client.send_line(handshake.to_string());
    client.receive();
    client.revision = LEGACY;

    client.send(1, "prompts/get", json!({"name": "test_input_required_result_prompt"}));
    let result = json!({"action": "accept", "content": {"context": "tea"}});
    let id = client.receive()["id"].take();
    client.send_line(json!({"jsonrpc": "2.0", "id": id, "result": result}).to_string());
    assert_eq!(client.receive()["result"]["messages"][0]["content"]["text"], "tea");

    client.send(2, "tools/call", call("file_shred", json!({"name": "a"})));
    let question = client.receive();
    assert_eq!(question["method"], "elicitation/create");
    client.send_line(cancel(2).to_string());
    assert_eq!(client.receive()["params"]["requestId"], question["id"]);
}

#[test]
fn a_search_server_asks_for_the_skill_that_it_calls() {
    let office = Office::new();
    let (_server, site) = office.server(&["--search"]);
    let shred = || call("skills_call", call("file_shred", json!({"name": "a"})));
    let asked = send(&site, ANN, "tools/call", shred());
    send(&site, ANN, "tools/call", answered(shred(), &asked, "accept", json!({})));
    assert_eq!(office.effects(), ["a"]);
}

#[test]
fn the_command_line_needs_yes_or_a_terminal_and_the_test_kit_answers_by_itself() {
    let office = Office::new();
    let program = |name: &str| {
        let mut command = Command::new(name);
        command
            .env("SKILLS_HISTORY", office.path("history"))
            .env("SERVED_EFFECTS", office.path("effects"));
        command.current_dir(office.path(""));
        command
    };
    let served = env!("CARGO_BIN_EXE_served");
    let run = |line: &str| crate::feed(program(served).args(line.split(' ')), b"y\n");
    assert!(run("call file_shred name=a").stdout.contains("pass `--yes`"));
    assert_eq!(run("call file_shred name=b --yes").status, 0);
    assert!(run("call guest_sign --yes").stdout.contains("no terminal"));
    assert_eq!(office.effects(), ["b", "opened"]);

    for (skill, effects) in [("file_shred", 1), ("guest_sign", 2)] {
        std::fs::remove_file(office.path("effects")).unwrap();
        let report = run(&format!("test {skill} --allow {skill} --level 1"));
        assert!(
            report.status == 0 && !report.stdout.contains("FORBIDDEN"),
            "{}{}",
            report.stdout,
            report.stderr
        );
        assert!(std::collections::BTreeSet::from_iter(office.effects()).len() >= effects);
    }
}

#[test]
#[cfg(unix)]
#[ignore = "needs Python"]
fn a_person_at_a_terminal_confirms_declines_and_fills_in_a_form() {
    let office = Office::new();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/outside/terminal.py");
    let run = |line: &str, typed: &str| {
        let mut command = Command::new("python3");
        command.args([script, env!("CARGO_BIN_EXE_served"), "call"]).args(line.split(' '));
        command
            .env("SKILLS_HISTORY", office.path("history"))
            .env("SERVED_EFFECTS", office.path("effects"));
        crate::feed(&mut command, typed.as_bytes()).stdout
    };
    assert!(run("file_shred name=a", "\n").contains("the person declined"));
    assert!(run("file_shred name=b", "y\n").contains(r#"Shred "b"? [y/N]"#));
    assert_eq!(office.effects(), ["b"]);
    let shown =
        run("test_elicitation_sep1330_enums", "option1\nvalue2\nopt2\noption2\nvalue1, value2\n");
    assert!(shown.contains(r#"\"titledMulti\":[\"value1\",\"value2\"]"#), "{shown}");
    let shown = run("test_elicitation_sep1034_defaults", "300\n31\nDi\n\n\n\n");
    assert!(shown.contains("age (a whole number, at least 0, at most 255; default 30)"), "{shown}");
    assert!(shown.contains("must be at most 255") && shown.contains("31"), "{shown}");
    assert_eq!((shown.matches("  age (").count(), shown.matches("  name (").count()), (2, 1));
}
