//! `test` and `call --unchecked` for the tools of other servers.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use super::outside::on_http;
use super::{ROGUE, Site};
use crate::mcp::official::OUTSIDE;
use crate::mcp::{http, served};
use crate::ports::Port;
use crate::{Run, feed};

/// A site whose server has the tool `act`, for which only these ways to act are valid.
fn acting(ways: &[&str]) -> Site {
    let (site, text) = (Site::new(&["a"]), json!({"type": "string"}));
    let fields = json!({"how": {"enum": ways}, "text": text});
    let tool = json!({
        "name": "act",
        "inputSchema": {"type": "object", "properties": fields, "required": ["how", "text"]},
        "outputSchema": {"type": "object", "properties": {"sum": {"type": "integer"}}},
    });
    site.write("a/tools.json", json!([tool]));
    site.write("a/strict", json!(ways));
    site
}

fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}

/// The text and the command of each failure in a JSON report.
#[track_caller]
fn failures(run: &Run) -> Vec<(String, String)> {
    let each = |it: &Value, key: &str| it[key].as_array().unwrap().clone();
    let levels = each(&run.json(), "skills").into_iter().flat_map(|it| each(&it, "levels"));
    let text = |it: &Value| Some(it.as_str()?.to_owned());
    let failure = |it: Value| Some((text(&it["failure"])?, text(&it["command"])?));
    levels.flat_map(|it| each(&it, "tests")).filter_map(failure).collect()
}

fn paste(site: &Site, command: &str) -> Run {
    feed(Command::new("sh").args(["-c", command]).current_dir(&site.0), b"")
}

/// Pastes the command of a failure, which must fail in the same words.
#[track_caller]
fn assert_repeats(site: &Site, (failure, command): &(String, String)) {
    let run = paste(site, command);
    let gist = failure.split(", after it printed").next().unwrap();
    assert!(run.status == 1 && run.stderr.contains(gist), "{command}\n{failure}\n{}", run.stderr);
}

fn called(site: &Site, tool: &str) -> usize {
    site.received("a", "tools/call").iter().filter(|it| it["params"]["name"] == tool).count()
}

#[test]
fn no_tool_runs_unless_it_is_named_or_its_hint_is_trusted() {
    let site = Site::new(&["a"]);
    site.run(&words("import --out pins"));
    for line in ["test", "test --allow-all", "test --pin pins", "test math_add --junit out.xml"] {
        let run = site.run(&words(line));
        assert_eq!(run.status, 1, "{line}: {}", run.stderr);
        assert!(run.stdout.contains("calls it read-only: `--allow math_add@1`"), "{}", run.stdout);
        assert!(run.stderr.contains("or `--allow-read-only`"), "{}", run.stderr);
    }
    assert!(site.read("out.xml").contains("name=\"not_allowed\""));
    assert_eq!(site.run(&words("test --allow math_ad")).status, 2);
    assert_eq!(site.received("a", "tools/call").len(), 0);

    let run = site.run(&words("test --allow-read-only --random 3"));
    assert!(run.stdout.contains("says it may write: `--allow act@1`"), "{}", run.stdout);
    assert!(called(&site, "math.add") > 20 && called(&site, "act") == 0);

    let (pin, before) = ("pins/math_add.v1.skill.yaml", called(&site, "math.add"));
    site.write(pin, site.read(pin).replace("Adds two", "Sums two"));
    let run = site.run(&words("test --allow-read-only --pin pins"));
    assert!(run.status == 1 && run.stderr.contains("withheld"), "{}", run.stderr);
    assert_eq!(called(&site, "math.add"), before);
}

#[test]
fn an_error_result_is_no_failure_and_levels_3_and_4_are_named_only_on_request() {
    let site = acting(&["fail"]);
    let run = site.run(&words("test --allow act"));
    assert_eq!(run.status, 0, "{}{}", run.stdout, run.stderr);
    assert!(run.stdout.contains("none was checked") && !run.stdout.contains("robustness"));
    let run = site.run(&words("test --allow act --level 1,3,4"));
    assert_eq!((run.status, run.stdout.matches("does not apply").count()), (0, 2));
}

#[test]
fn each_fault_is_shrunk_to_a_command_that_repeats_it() {
    for (how, expected) in [
        ("crash", "exit status: 3, after it printed: out of luck"),
        ("hang", "no answer in 1s"),
        ("freeze", "no answer in 1s"),
        ("lie", "the output breaks its schema: /sum must be"),
        ("slow", "there is no `structuredContent`"),
        ("error", "UNKNOWN_ERROR: it broke"),
    ] {
        let site = acting(&["add", how]);
        let timeout = if how == "slow" { "30s" } else { "1s" };
        let run = site.run(&["test", "--allow", "act", "--json", "--timeout", timeout]);
        let found = failures(&run);
        assert!(run.status == 1 && found[0].0.contains(expected), "{how}: {found:?}");
        assert!(found[0].1.contains(&format!(r#"'{{"how":"{how}","text":""}}'"#)), "{found:?}");
        assert_repeats(&site, &found[0]);
        // After a crash, the level goes on in a fresh server.
        let is_late = |it: &Value| it["params"]["arguments"]["text"] == "a\0b";
        assert!(how != "crash" || site.received("a", "tools/call").iter().any(is_late));
    }
}

#[test]
fn an_accepted_invalid_input_is_reported_once_for_each_field_and_rule() {
    let site = Site::new(&["a"]);
    let run = site.run(&words("test math_add --allow-read-only --json --junit out.xml"));
    let found = failures(&run);
    assert_eq!((run.status, found.len()), (1, 4), "{found:#?}");
    assert_eq!(site.read("out.xml").matches("<failure").count(), 4);
    for failure in &found {
        assert!(failure.0.starts_with("an invalid input was accepted"), "{failure:?}");
        assert_repeats(&site, failure);
    }
    let calls = site.received("a", "tools/call");
    let is_quoted = |it: &Value| it.as_str().is_some_and(|it| it.parse::<i64>().is_ok());
    assert!(calls.iter().any(|it| is_quoted(&it["params"]["arguments"]["a"])));
    assert!(calls.iter().all(|it| it["params"]["arguments"].is_object()));
}

#[test]
fn examples_are_blessed_and_compared() {
    let site = Site::new(&["a"]);
    fs::create_dir_all(site.path("cases/math_add")).unwrap();
    site.write("cases/math_add/small.json", json!({"a": 1, "b": 2}));
    let mut bless = site.command(&words("test --bless --allow math_add --mcp-config servers.json"));
    assert_eq!(feed(bless.env_remove("CI"), b"").status, 0);
    let test = || site.run(&words("test --level 2 --allow math_add --json"));
    assert_eq!(test().status, 0);

    site.write("cases/math_add/small.json", json!({"a": 2, "b": 2}));
    let [(failure, command)] = &failures(&test())[..] else { panic!("one example fails") };
    assert!(failure.contains("/sum"), "{failure}");
    assert_eq!(paste(&site, command).json()["structuredContent"], json!({"sum": 4}));
}

#[test]
fn a_command_repeats_its_failure_without_showing_a_token() {
    let (site, token) = (acting(&["crash"]), "0123456789abcdef0123456789abcdef");
    let test = |arguments: &[&str]| {
        let mut command = site.command(&words("test --json --random 0"));
        let run = feed(command.args(arguments).env("TMPDIR", site.0.path()), b"");
        assert!(!(run.stdout.clone() + &run.stderr).contains(token), "{}", run.stdout);
        failures(&run).remove(0)
    };
    assert_repeats(&site, &test(&["--allow", "act", "--mcp", &format!("A={token} {ROGUE} a")]));
    // Nothing marks this word as a secret.
    let failure = test(&["--allow", "act", "--mcp", &format!("{ROGUE} a hunter2")]);
    assert!(!failure.1.contains("hunter2"), "{failure:?}");
    assert_repeats(&site, &failure);

    let (_server, server) = http::start(served(&[]).env("SKILLS_TOKEN", token));
    let (url, header) =
        (format!("http://{}/mcp", server.0), format!("Authorization: Bearer {token}"));
    fs::create_dir_all(site.path("cases/file_echo")).unwrap();
    site.write("cases/file_echo/one.json", json!({"file": "AAECAw=="}));
    let (_, command) = test(&[
        "file_echo",
        "--level",
        "2",
        "--allow",
        "file_echo",
        "--mcp",
        &url,
        "--mcp-header",
        &header,
    ]);
    assert!(command.contains("@cases/file_echo/one.json"), "{command}");
    assert_eq!(paste(&site, &command).status, 0);
}

fn dependent(site: &Site, line: &str) -> Run {
    let mut command = Command::new(env!("CARGO_BIN_EXE_dependent"));
    command.args(words(line)).args(["--mcp-config", "servers.json"]).current_dir(&site.0);
    feed(command.env("SKILLS_HISTORY", site.path("history")), b"")
}

#[test]
fn own_skills_reach_a_foreign_tool_only_if_that_is_allowed() {
    let site = Site::new(&["a"]);
    site.run(&words("import --out pins"));
    for pin in ["", " --pin pins"] {
        let run = dependent(&site, &format!("test number_double --allow-all{pin}"));
        let advice = "tools of other servers: `--allow math_add@1`";
        assert!(run.status == 1 && run.stdout.contains(advice), "{}{}", run.stdout, run.stderr);
        let run = dependent(&site, &format!("test server_check --allow-all{pin}"));
        assert!(run.stdout.contains("which is another server's"), "{}", run.stdout);
    }
    assert!(called(&site, "math.add") == 0 && !site.path("noted").exists());

    for line in [
        "test number_double --level 1,4 --allow number_double,math_add",
        "test server_check --level 1 --allow-read-only",
    ] {
        let (before, run) = (called(&site, "math.add"), dependent(&site, line));
        assert_eq!(run.status, 0, "{}{}", run.stdout, run.stderr);
        assert!(called(&site, "math.add") > before);
    }
}

#[test]
fn only_a_foreign_tool_is_called_unchecked_and_only_with_an_object() {
    let site = Site::new(&["a"]);
    let run = dependent(&site, "call number_note {} --unchecked");
    assert!(run.status == 2 && run.stderr.contains("only for the tools of"), "{}", run.stderr);
    for input in ["[]", "{"] {
        let run = site.run(&["call", "math_add", input, "--unchecked"]);
        assert!(run.status == 1 && run.stderr.contains("only a JSON object"), "{}", run.stderr);
    }
    assert_eq!(called(&site, "math.add"), 0);
}

#[test]
#[ignore = "needs Python"]
fn the_faults_of_a_fastmcp_server_are_found() {
    let site = Site::new(&[]);
    let (python, script) =
        (format!("{OUTSIDE}/.venv/bin/python"), format!("{OUTSIDE}/planted_server.py"));
    site.configure(json!({"planted": {"command": python, "args": [script]}}));
    let run = site.run(&words("test --allow-read-only --random 0 --timeout 3s --json"));
    let found = failures(&run);
    // Shrinking has a time limit, and Python restarts slowly, so an input may not be the smallest.
    for (tool, text, input) in [
        ("parse", "exit status: 3", r"\u0000"),
        ("first_line", "no answer in 3s", r#"\r"#),
        ("measure", "/length must be at most 9,", r#"{"text":"#),
        ("halve", "an invalid input was accepted", r#"{"number":"#),
    ] {
        let failure = found.iter().find(|it| it.1.contains(&format!(" {tool}@1 ")));
        let failure = failure.unwrap_or_else(|| panic!("{tool}: {found:#?}"));
        assert!(failure.0.contains(text) && failure.1.contains(input), "{failure:?}");
        assert_repeats(&site, failure);
    }
    assert!(!found.iter().any(|it| it.1.contains("shout")) && !site.path("wiped").exists());
}

#[test]
#[ignore = "needs Python"]
fn a_server_at_a_url_that_dies_in_a_call_has_crashed() {
    let port = Port::reserve();
    let (_server, entry) = on_http(&port, |port| {
        let mut command = Command::new(format!("{OUTSIDE}/.venv/bin/python"));
        command.arg(format!("{OUTSIDE}/planted_server.py")).arg(port);
        command
    });
    let site = Site::new(&[]);
    site.configure(json!({"planted": entry}));
    let found = failures(&site.run(&words("test parse --allow parse --json")));
    let [(failure, command)] = &found[..] else { panic!("{found:#?}") };
    assert!(
        failure.starts_with("the server is lost") && failure.contains("Then: cannot use"),
        "{failure}"
    );
    assert!(command.contains(r"\u0000"), "{command}");
}

#[test]
#[ignore = "needs Node 24"]
fn server_filesystem_passes_and_nothing_is_written() {
    let site = Site::new(&["files"]);
    let program = format!("{OUTSIDE}/node_modules/.bin/mcp-server-filesystem");
    site.configure(json!({"files": {"command": program, "args": ["files"]}}));
    site.write("files/abc", "tea");
    let run = site.run(&words("test --allow-read-only --random 10"));
    assert_eq!(run.status, 0, "{}{}", run.stdout, run.stderr);
    assert!(run.stdout.contains("says it may write: `--allow write_file@1`"), "{}", run.stdout);
    assert_eq!(fs::read_dir(site.path("files")).unwrap().count(), 1);
}

#[test]
fn a_withheld_tool_fails_a_run_that_would_have_tested_it() {
    let site = acting(&["fail"]);
    let mut sound: Value =
        serde_json::from_str::<Value>(&site.read("a/tools.json")).unwrap()[0].take();
    sound["annotations"] = json!({"readOnlyHint": true});
    let list = |text: &str| {
        let other = json!({"name": "other", "description": text, "inputSchema": {}});
        site.write("a/tools.json", json!([sound, other]));
    };
    let test = |line: &str| site.run(&words(&format!("test --random 0 --pin pins {line}"))).status;
    list("As it was.");
    site.run(&words("import --out pins"));
    list("Changed.");
    assert_eq!([test("--allow-read-only"), test("act --allow-read-only")], [1, 0]);
    assert_ne!(test("--allow act,other"), 0);
    fs::remove_file(site.path("pins/other.v1.skill.yaml")).unwrap();
    assert_eq!(test("--allow-read-only"), 0, "a tool without a file is left out on purpose");
}

#[test]
fn a_file_of_servers_that_cannot_be_read_again_is_refused() {
    let site = acting(&["sum"]);
    let mut command = site.command(&words("test --allow act --mcp-config /dev/stdin"));
    let run = feed(&mut command, site.read("servers.json").as_bytes());
    assert!(run.status == 2 && run.stderr.contains("a file and not a pipe"), "{}", run.stderr);

    let mut command = site.command(&words("test --allow act --level 1 --mcp-config /dev/stdin"));
    let redirected = command.stdin(fs::File::open(site.path("servers.json")).unwrap());
    assert!(redirected.output().unwrap().status.success());
}
