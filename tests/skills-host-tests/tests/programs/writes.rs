//! No program ends under a running write, or without its undo steps.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::feed;
use crate::mcp::http::start;
use crate::mcp::{Running, until};

const WRITER: &str = env!("CARGO_BIN_EXE_writer");
const UNDONE: [&str; 5] = ["hold", "charging 1", "charged 1", "refund", "release"];

struct Shop(TempDir);

impl Shop {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn command(&self, arguments: &str) -> Command {
        // Tests that run under `nohup` would pass on its ignored SIGHUP.
        let mut command = Command::new("env");
        command.args(["--default-signal=HUP", WRITER]);
        command.args(arguments.split(' ')).current_dir(&self.0).env("SKILLS_HISTORY", "history");
        command
    }

    fn spawn(&self, arguments: &str) -> Running {
        let mut command = self.command(arguments);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        Running(command.spawn().unwrap())
    }

    fn notes(&self) -> Vec<String> {
        let notes = std::fs::read_to_string(self.0.path().join("notes")).unwrap_or_default();
        notes.lines().map(String::from).collect()
    }

    fn await_note(&self, note: &str) {
        until(|| self.notes().iter().any(|written| written == note));
    }
}

fn tool_call(id: u32, name: &str, arguments: Value) -> Value {
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let params = json!({"name": name, "arguments": arguments, "_meta": meta});
    json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params})
}

fn send(server: &mut Running, message: &Value) {
    writeln!(server.0.stdin.as_mut().unwrap(), "{message}").unwrap();
}

#[test]
fn each_signal_lets_the_running_step_end_and_be_undone() {
    for name in ["INT", "TERM", "HUP"] {
        for arguments in ["call order_place order=1", "serve --grace 1ms"] {
            let shop = Shop::new();
            let mut program = shop.spawn(arguments);
            send(&mut program, &tool_call(1, "order_place", json!({"order": 1})));
            shop.await_note("charging 1");
            program.signal(name);
            // A terminal that closes sends this more than once.
            program.signal("HUP");
            let status = program.0.wait().unwrap().code();
            assert_eq!(shop.notes(), UNDONE, "{arguments} {name}");
            assert_eq!(status, Some(if arguments.starts_with("call") { 130 } else { 0 }));
        }
    }
}

#[test]
fn a_program_under_nohup_goes_on_after_a_hangup() {
    let shop = Shop::new();
    let mut nohup = Command::new("nohup");
    nohup.arg(WRITER).args(["call", "card_charge", "order=1", "--timeout", "2s"]);
    nohup.current_dir(&shop.0).env("SKILLS_HISTORY", "history");
    let mut program = Running(nohup.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
    shop.await_note("charging 1");
    program.signal("HUP");
    assert_eq!(
        program.0.wait().unwrap().code(),
        Some(1),
        "it has timed out, and was not interrupted"
    );
}

#[test]
fn call_waits_for_a_write_that_has_timed_out_and_logs_its_end() {
    let shop = Shop::new();
    let run = feed(&mut shop.command("call order_place order=1 --timeout 1s"), b"");
    assert_eq!(run.json()["error"]["step"], "card_charge");
    assert!(run.stderr.contains("a write ended after its caller was answered"), "{}", run.stderr);
    assert_eq!(shop.notes(), UNDONE);
}

#[test]
fn a_batch_waits_for_a_late_line_and_runs_none_after_one_in_doubt() {
    let shop = Shop::new();
    let lines = [1, 2, 0, 4, 6].map(|order| format!("{}\n", json!({"order": order}))).concat();
    let run = feed(&mut shop.command("call card_charge --batch - --timeout 1s"), lines.as_bytes());
    let code = |line: &str| line.parse::<Value>().unwrap()["error"]["code"].take();
    let codes: Value = run.stdout.lines().map(code).collect();
    assert_eq!(codes, json!(["TIMEOUT", null, "TIMEOUT", "CANCELLED", "CANCELLED"]));
    assert_eq!(shop.notes(), ["charging 1", "charged 1", "charging 2", "charged 2", "charging 0"]);
}

#[test]
fn a_batch_whose_output_is_closed_lets_its_running_writes_end() {
    let shop = Shop::new();
    let mut batch = shop.spawn("call card_charge --batch - --jobs 4");
    drop(batch.0.stdout.take());
    [4, 5].into_iter().for_each(|order| send(&mut batch, &json!({"order": order})));
    batch.0.wait().unwrap();
    assert_eq!(shop.notes().last().unwrap(), "charged 5");
}

#[test]
fn serve_outlasts_a_write_that_was_cancelled_before_its_input_closed() {
    let shop = Shop::new();
    let mut server = shop.spawn("serve");
    send(&mut server, &tool_call(1, "card_charge", json!({"order": 1})));
    shop.await_note("charging 1");
    let cancel =
        json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}});
    send(&mut server, &cancel);
    assert!(server.0.wait().unwrap().success());
    assert_eq!(shop.notes(), ["charging 1", "charged 1"]);
}

#[test]
fn a_cancelled_write_counts_as_in_flight_until_it_ends() {
    let shop = Shop::new();
    let mut server = shop.spawn("serve --max-in-flight 1");
    send(&mut server, &tool_call(1, "card_charge", json!({"order": 0})));
    shop.await_note("charging 0");
    let cancel =
        json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}});
    send(&mut server, &cancel);
    send(&mut server, &tool_call(2, "stock_hold", json!({"order": 2})));
    let mut answers = BufReader::new(server.0.stdout.take().unwrap()).lines().map(Result::unwrap);
    let answer = answers.find(|answer| answer.contains(r#""id":2"#)).unwrap();
    assert!(answer.contains("RATE_LIMIT_EXCEEDED"), "{answer}");
}

#[test]
fn serve_outlasts_a_write_whose_connection_was_dropped() {
    for (name, arguments, expected) in [
        ("draft_write", json!({}), ["writing", "cleaned up"]),
        ("card_charge", json!({"order": 1}), ["charging 1", "charged 1"]),
    ] {
        let shop = Shop::new();
        let (mut server, site) = start(&mut shop.command("serve"));
        let headers = [
            ("MCP-Protocol-Version", "2026-07-28"),
            ("Mcp-Method", "tools/call"),
            ("Mcp-Name", name),
        ];
        let connection =
            site.open("POST /mcp", &headers, &tool_call(1, name, arguments).to_string());
        shop.await_note(expected[0]);
        drop(connection);
        server.terminate();
        assert!(server.0.wait().unwrap().success());
        assert_eq!(shop.notes(), expected);
    }
}

#[test]
fn a_child_has_no_credential_and_ends_even_if_the_program_is_killed() {
    let shop = Shop::new();
    let mut command = shop.command("call child_await");
    let program = Running(command.env("SKILLS_TOKEN", "the-token-of-the-owner").spawn().unwrap());
    until(|| !shop.notes().is_empty());
    let child = shop.notes()[0].strip_suffix(" none").unwrap().to_owned();
    drop(program);
    let stat = || std::fs::read_to_string(format!("/proc/{child}/stat"));
    until(|| stat().ok().is_none_or(|stat| stat.contains(") Z ")));
}

#[test]
fn a_skill_that_blocks_after_a_timer_holds_up_no_other_timer() {
    let shop = Shop::new();
    let mut command = shop.command("serve");
    command.env("TOKIO_WORKER_THREADS", "2").stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut server = Running(command.spawn().unwrap());
    send(&mut server, &tool_call(1, "thread_block", json!({})));
    send(&mut server, &tool_call(2, "timer_await", json!({})));
    for answer in BufReader::new(server.0.stdout.take().unwrap()).lines().take(2) {
        let answer: Value = answer.unwrap().parse().unwrap();
        assert_eq!(answer["result"]["isError"], false, "{answer}");
    }
}

#[test]
fn call_obeys_a_suspension_and_runs_nothing_if_it_cannot_read_the_orders() {
    let shop = Shop::new();
    for arguments in ["serve", "health --suspend card_charge"] {
        assert_eq!(feed(&mut shop.command(arguments), b"").status, 0);
    }
    for skill in ["card_charge", "order_place"] {
        let run = feed(&mut shop.command(&format!("call {skill} order=2")), b"");
        assert_eq!(run.json()["error"]["code"], "SUSPENDED");
    }
    std::fs::write(shop.0.path().join("history/history.sqlite3"), [7; 5000]).unwrap();
    for arguments in ["call card_charge order=2", "serve"] {
        let run = feed(&mut shop.command(arguments), b"");
        assert!(run.status == 2 && run.stderr.contains("may hold an order"), "{}", run.stderr);
    }
    assert_eq!(shop.notes(), [""; 0]);
}

impl Shop {
    /// The exit status and the JSON of a command.
    fn run(&self, arguments: &str) -> (i32, Value) {
        let output = self.command(arguments).output().unwrap();
        (output.status.code().unwrap(), serde_json::from_slice(&output.stdout).unwrap_or_default())
    }
}

#[test]
fn a_key_holds_across_processes_and_interfaces_and_the_journal_tells_of_each_call() {
    let shop = Shop::new();
    let (_, first) = shop.run("call stock_hold order=2 --idempotency-key k");
    let (status, second) = shop.run("call stock_hold order=2 --idempotency-key k");
    assert_eq!((status, &second["replay_of"]), (0, &first["call_id"]));

    let mut server = shop.spawn("serve");
    let mut replies = BufReader::new(server.0.stdout.take().unwrap()).lines();
    let mut ask = |key: Value| {
        let mut call = tool_call(1, "stock_hold", json!({"order": 2}));
        call["params"]["_meta"]["skills/idempotency_key"] = key;
        send(&mut server, &call);
        serde_json::from_str::<Value>(&replies.next().unwrap().unwrap()).unwrap()["result"].take()
    };
    let third = ask(json!("k"));
    assert_eq!(third["_meta"]["skills/replay_of"], first["call_id"]);
    assert!(third["content"][1]["text"].as_str().unwrap().contains("replayed"), "{third}");
    assert_eq!(ask(json!(7))["_meta"]["skills/error"]["code"], "INVALID_INPUT");
    drop(server.0.stdin.take());
    server.0.wait().unwrap();
    assert_eq!(shop.notes(), ["hold"]);

    let (_, rows) =
        shop.run(&format!("journal --json --id {}", first["call_id"].as_str().unwrap()));
    let events = Vec::from_iter(rows.as_array().unwrap().iter().map(|row| &row["event"]));
    assert_eq!(events, ["call", "replay", "replay"]);
    assert_eq!(shop.run("journal --json --skill card_charge").1, json!([]));
}

#[test]
fn a_store_that_is_named_must_open_and_without_the_usual_one_only_keyed_calls_are_refused() {
    let shop = Shop::new();
    std::fs::create_dir_all(shop.0.path().join("history/journal.sqlite3")).unwrap();
    assert_eq!(shop.run("call stock_hold order=2 --journal history").0, 2);
    assert_eq!(
        shop.run("call stock_hold order=2 --idempotency-key k").1["error"]["code"],
        "UNAVAILABLE"
    );
    assert_eq!(shop.notes().len(), 0);
    let plain = shop.command("call stock_hold order=2").output().unwrap();
    assert!(plain.status.success());
    assert!(String::from_utf8_lossy(&plain.stderr).contains("the journal is kept in memory"));
}

#[test]
fn a_killed_pipeline_is_listed_at_its_step_and_undone_when_an_operator_says_so() {
    let shop = Shop::new();
    let mut call = shop.spawn("call order_place order=0");
    shop.await_note("charging 0");
    assert_eq!(shop.run("journal --in-doubt --json").1, json!([]));
    call.0.kill().unwrap();
    call.0.wait().unwrap();

    let listed = shop.run("journal --in-doubt --json").1[0].take();
    assert_eq!((&listed["state"], &listed["step"]), (&json!("in_doubt"), &json!("card_charge")));
    assert_eq!(listed["undos"], json!([{"skill": "stock_release@1", "input": {"_order": 0}}]));
    let settle = format!("journal settle {} --undo", listed["call_id"].as_str().unwrap());
    let elsewhere = |arguments: &str| {
        let mut command = shop.command(arguments);
        command.current_dir(shop.0.path().join("history")).env("SKILLS_HISTORY", ".");
        command
    };
    let refusal = feed(&mut elsewhere(&settle), b"").stderr;
    assert!(
        refusal.contains("another working folder") && !refusal.contains("options"),
        "{refusal}"
    );
    let log = shop.0.path().join("log");
    let mut serve = elsewhere("serve");
    serve.stdin(Stdio::piped()).stderr(std::fs::File::create(&log).unwrap());
    let server = Running(serve.spawn().unwrap());
    until(|| std::fs::read_to_string(&log).unwrap().contains("is not recovered by this process"));
    drop(server);
    assert_eq!((shop.run(&settle).0, shop.run(&settle).0), (0, 1));
    assert_eq!(shop.notes(), ["hold", "charging 0", "release"]);
}

#[test]
fn a_signal_lets_a_settlement_finish_and_its_result_is_printed() {
    let shop = Shop::new();
    let call = shop.spawn("call order_place order=0");
    shop.await_note("charging 0");
    drop(call);
    let id = shop.run("journal --in-doubt --json").1[0]["call_id"].take();
    let lock = shop.0.path().join("locked");
    std::fs::write(&lock, "").unwrap();
    let mut settle = shop.spawn(&format!("journal settle {} --undo", id.as_str().unwrap()));
    shop.await_note("releasing");
    settle.signal("TERM");
    std::fs::remove_file(lock).unwrap();
    let printed = std::io::read_to_string(settle.0.stdout.take().unwrap()).unwrap();
    assert_eq!(shop.notes().last().unwrap(), "release");
    assert!(printed.contains("is undone, by stock_release@1"), "{printed}");
}

#[test]
fn a_write_that_times_out_under_test_is_not_taken_for_one_that_spins() {
    let run = feed(&mut Shop::new().command("test draft_stall --allow draft_stall --level 1"), b"");
    assert!(run.stdout.contains("TIMEOUT") && !run.stdout.contains("spins"), "{}", run.stdout);
}

#[test]
fn a_wrong_folder_or_skill_is_not_shown_as_an_empty_journal() {
    let shop = Shop::new();
    let run = |arguments: &str| feed(&mut shop.command(arguments), b"");
    let usual = run("journal --in-doubt");
    assert!(usual.status == 0 && usual.stderr.contains("/history yet"), "{}", usual.stderr);
    for command in ["journal --in-doubt", &format!("journal settle {:032} --keep", 1)] {
        let named = run(&format!("{command} --journal typo"));
        assert!(named.status == 2 && named.stderr.contains("/typo: "), "{}", named.stderr);
        assert!(!shop.0.path().join("typo").exists());
    }
    run("call stock_hold order=2");
    assert!(run("journal --skill card_charge").stderr.contains("no write matches"));
    for command in ["journal", "journal --in-doubt"] {
        let said = run(&format!("{command} --skill stok_hold")).stderr;
        assert!(said.contains("no skill `stok_hold`") && said.contains("`stock_hold`"), "{said}");
    }
}

#[test]
fn settle_asks_for_one_of_its_two_choices_before_the_options_of_the_setup() {
    let settle = |flags: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_custom"));
        feed(command.args(["journal", "settle", &format!("{:032}", 1)]).args(flags), b"").stderr
    };
    let said = settle(&[]);
    assert!(said.contains("<--undo|--keep>") && !said.contains("--name"), "{said}");
    assert!(settle(&["--undo"]).contains("--name"));
    assert!(settle(&["--undo", "--keep"]).contains("cannot be used with"));
}

#[test]
fn level_4_names_the_pipeline_that_only_needs_to_be_allowed() {
    let said = feed(&mut Shop::new().command("test --level 4"), b"").stderr;
    assert!(said.contains("`--allow order_place@1` lets it run"), "{said}");
}

#[test]
fn a_routed_call_warns_of_a_journal_in_memory_too() {
    let shop = Shop::new();
    std::fs::create_dir_all(shop.0.path().join("history/journal.sqlite3")).unwrap();
    let said = feed(&mut shop.command("route - --run"), b"text").stderr;
    assert!(said.contains("the journal is kept in memory"), "{said}");
}
