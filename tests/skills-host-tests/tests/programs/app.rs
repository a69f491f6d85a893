//! A program with options, commands and routes of its own.

use std::process::Command;

use serde_json::json;

use crate::mcp::http::{Answer, start};
use crate::{Run, feed};

pub(crate) fn custom(variant: &str, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_custom"));
    command
        .args(arguments)
        .env("CUSTOM", variant)
        .env("SKILLS_HISTORY", env!("CARGO_TARGET_TMPDIR"));
    command.env_remove("RUST_LOG").env_remove("CLICOLOR_FORCE");
    command
}

fn run(arguments: &[&str]) -> Run {
    feed(&mut custom("", arguments), b"")
}

#[test]
fn only_commands_that_run_the_setup_ask_for_its_options() {
    for command in ["list", "show caller_tell", "export", "call caller_tell --dry-run", "echo a"] {
        let run = run(&Vec::from_iter(command.split(' ')));
        assert_eq!(run.status, 0, "{command}: {}", run.stderr);
    }
    assert_eq!(run(&["route", "-"]).status, 1, "no skill takes a file");
    for command in ["call caller_tell", "serve", "test", "route - --run", "run caller_tell"] {
        let run = run(&Vec::from_iter(command.split(' ')));
        assert!(
            run.status == 2 && run.stderr.contains("--name <NAME>"),
            "{command}: {}",
            run.stderr
        );
    }
}

#[test]
#[cfg(unix)]
fn options_come_from_flags_or_the_environment_and_reach_a_worker() {
    for skill in ["options_tell", "options_tell_isolated"] {
        assert_eq!(
            run(&["call", "--name=Ada", skill, "--file", "a,b", "-vv"]).json()["data"],
            "Ada a+b 2"
        );
        let mut command = custom("", &["call", skill]);
        // The token makes the program start itself again.
        command.env("CUSTOM_NAME", "Bo").env("SKILLS_TOKEN", "a-token-of-some-length");
        assert_eq!(feed(&mut command, b"").json()["data"], "Bo  0");
    }
}

#[test]
fn a_user_or_an_agent_is_told_where_the_options_go() {
    let misplaced = run(&["--name", "Bo", "serve"]).stderr;
    assert!(misplaced.contains("write '--name' after the command"), "{misplaced}");
    let out = tempfile::tempdir().unwrap();
    run(&["export", "--format", "skill-md", "--out", out.path().to_str().unwrap()]);
    let page = std::fs::read_to_string(out.path().join("caller-tell/SKILL.md")).unwrap();
    assert!(page.contains("also needs `--name`"), "{page}");
}

#[test]
fn the_test_kits_child_gets_the_options() {
    let test =
        |file| run(&["test", "--name", "strict", file, "-vv", "--level", "1", "--random", "1"]);
    let passed = test("--file=-a,b c");
    assert_eq!(passed.status, 0, "{}{}", passed.stdout, passed.stderr);
    assert!(test("--file=other").stderr.contains(r#"file: ["other"], verbose: 2"#));
}

#[test]
fn help_and_version_are_the_programs_own() {
    let version = concat!(env!("CARGO_PKG_NAME"), " ", env!("CARGO_PKG_VERSION"), "\n");
    assert_eq!(run(&["--version"]).stdout, version);
    let help = run(&["--help"]).stdout;
    assert!(help.contains("Print a word") && help.contains("Call a skill"), "{help}");
    let help = feed(custom("", &["serve", "--help"]).env("CUSTOM_NAME", "hidden"), b"").stdout;
    assert!(help.starts_with("Serve the skills") && help.contains("[env: CUSTOM_NAME]"), "{help}");
}

#[test]
fn own_commands_print_and_choose_their_status() {
    assert_eq!(run(&["echo", "hello"]).stdout, "hello\n");
    let failed = run(&["echo", "fail"]);
    assert_eq!((failed.status, &*failed.stderr), (1, "error: it was told to\n"));
    assert_eq!(run(&["run", "options_tell", "--name", "Ada"]).json()["data"], "Ada  0");
    assert_eq!(run(&["run", "nothing", "--name", "Ada"]).status, 7);
}

#[test]
fn a_clash_with_the_stock_command_line_is_an_error() {
    for (variant, message) in [
        ("flag", "the set-up's options and `serve` both have the flag `--http`"),
        ("positional", "the set-up's option `word` has no flag"),
        ("command", "there is a command `list` already"),
        ("global", "`other` and the stock options both have the flag `--json`"),
    ] {
        let run = feed(&mut custom(variant, &["list"]), b"");
        assert!(run.status == 2 && run.stderr.contains(message), "{}", run.stderr);
    }
    let run = feed(&mut custom("authorization", &["serve", "--name=a"]), b"");
    assert!(run.status == 2 && run.stderr.contains("`authorization`"), "{}", run.stderr);
}

#[test]
fn the_server_has_the_programs_identity_handler_headers_access_and_routes() {
    const OWNER: (&str, &str) = ("Authorization", "Bearer the-token-of-the-owner");
    const ADA: (&str, &str) = ("Authorization", "Bearer user-ada");
    let mut command = custom("access", &["serve", "--name", "Bo", "--result-limit", "1kB"]);
    let (_server, site) = start(command.env("SKILLS_TOKEN", "the-token-of-the-owner"));
    let client = json!({"name": "test", "version": "1"});
    let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    let result = &site.ask(&[ADA], "initialize", hello)["result"];
    assert_eq!(result["serverInfo"]["name"], env!("CARGO_PKG_NAME"));
    assert_eq!(result["serverInfo"]["version"], env!("CARGO_PKG_VERSION"));
    assert_eq!(result["instructions"], "Greet Bo.");

    let call = |name, tenant: &str| {
        site.ask(&[ADA, ("X-Tenant", tenant)], "tools/call", json!({"name": name}))["result"].take()
    };
    assert_eq!(call("caller_tell", "7")["content"][0]["text"], r#"ada Some("7")"#);
    assert_eq!(call("caller_tell", &"7".repeat(1000))["isError"], true);
    assert_eq!(call("beside", "7")["structuredContent"], json!({"beside": true}));

    let get = |line, headers: &[_]| Answer::read(site.open(line, headers, ""));
    assert_eq!(get("GET /whoami", &[ADA]).body, "ada");
    assert_eq!(get("GET /whoami", &[]).status, 401);
    assert_eq!(get("GET /nothing", &[ADA]).status, 404);
    assert!(get("GET /metrics", &[OWNER]).body.contains("skills_"));
}
