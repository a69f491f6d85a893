//! The exports for agents.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use super::{Desk, contract, shared, shared_rows};
use crate::feed;

#[test]
fn each_format_prints_one_array_and_reports_its_size() {
    let desk = Desk::new();
    for (format, name) in [
        ("mcp", "/0/name"),
        ("openai", "/0/function/name"),
        ("openai-responses", "/0/name"),
        ("anthropic", "/0/name"),
        ("gemini", "/0/functionDeclarations/0/name"),
    ] {
        let export = format!("export --domain turn --format {format}");
        let run = desk.expect(&export, 0, &format!("{format}: 1 skill"));
        assert_eq!(run.json().pointer(name), Some(&json!("turn_take")));
        assert!(run.stderr.contains(&format!(" {} bytes", run.json().to_string().len())));

        desk.expect(&format!("{export} --out out"), 0, "");
        let file = desk.read(&format!("out/turn_take.v1.{format}.json"));
        assert!(serde_json::from_str::<Value>(&file).unwrap().is_object());
    }
    let run = desk.expect("export --tag forms --format openai", 0, "1 skill, 0 strict");
    assert!(
        run.stderr.contains("not strict") && run.stderr.contains("form_echo"),
        "{}",
        run.stderr
    );
}

#[test]
#[cfg(unix)]
fn the_command_in_a_skill_md_runs() {
    let desk = Desk::new();
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_hosted"), desk.path("it's $HOME")).unwrap();
    for options in [&[][..], &["--program", "./it's $HOME"]] {
        let export = ["export", "--format", "skill-md", "--out", "out"];
        let mut export = crate::hosted(&[&export[..], options].concat());
        assert_eq!(feed(export.current_dir(desk.path("")), b"").status, 0);
        for folder in ["form-echo", "form-echo-v0", "turn-take"] {
            let page = desk.read(&format!("out/{folder}/SKILL.md"));
            let (script, _) = page.split_once("```sh\n").unwrap().1.split_once("```").unwrap();
            let run = feed(Command::new("sh").args(["-c", script]).current_dir(desk.path("")), b"");
            assert_eq!(run.json()["ok"], true, "{script}");
        }
    }
}

#[test]
fn a_handwritten_page_and_a_shared_folder_are_refused() {
    let desk = Desk::new();
    desk.expect("export --format skill-md", 2, "--out");
    desk.write("out/turn-take/SKILL.md", "Mine.");
    desk.expect("export --format skill-md --out out", 2, "no export wrote it");
    assert_eq!(desk.read("out/turn-take/SKILL.md"), "Mine.");
    desk.expect("export --format skill-md --out out --force", 0, "");

    desk.write("in/a.skill.json", contract(json!({"name": "a_b"})));
    desk.write("in/b.skill.json", contract(json!({"name": "a-b"})));
    desk.expect("export --from in --format skill-md --out out", 2, "would share a file");
}

/// Exports the contracts in `in`, and runs the validator of Agent Skills on each folder.
fn validate(desk: &Desk, count: usize) {
    desk.expect("export --from in --format skill-md --out out", 0, "");
    let folders: Vec<_> =
        fs::read_dir(desk.path("out")).unwrap().map(|it| it.unwrap().path()).collect();
    assert_eq!(folders.len(), count);
    // The command's own entry point, so that Python starts once.
    let script = "import sys\nfrom skills_ref.cli import main\n\
                  for folder in sys.argv[1:]: main(['validate', folder], standalone_mode=False)";
    let python = concat!(env!("CARGO_MANIFEST_DIR"), "/outside/.venv/bin/python");
    let run = feed(Command::new(python).args(["-c", script]).args(folders), b"");
    assert_eq!(
        (run.status, run.stdout.matches("Valid skill").count()),
        (0, count),
        "{}",
        run.stderr
    );
}

#[test]
#[ignore = "needs agentskills in outside/.venv"]
fn awkward_names_and_descriptions_make_valid_agent_skills() {
    let (long_name, long_text) = ("x".repeat(60), "größe ".repeat(400));
    let cases = [
        ("_", "a: b # c"),
        ("__Get--Thing_", "---\nname: other\n-----"),
        ("null", "\"Quoted\" \\ 'and' {braced} [too] & *starred*"),
        ("_1e3", "\u{1c}\u{7f}"),
        ("Yes", "\u{feff}发票 🧾\u{85}\u{2028}\u{ffff}"),
        (&long_name, &long_text),
    ];
    let desk = Desk::new();
    for (number, (name, description)) in cases.iter().enumerate() {
        let keys = json!({"name": name, "description": description});
        desk.write(&format!("in/{number}.skill.json"), contract(keys));
    }
    desk.write("in/new.skill.json", contract(json!({"name": long_name, "version": "2.0.0"})));
    validate(&desk, cases.len() + 1);
}

#[test]
#[ignore = "needs ../shared, and agentskills in outside/.venv"]
fn real_tools_export_in_every_format() {
    let desk = Desk::new();
    desk.write("tools.json", shared("github-tools.json"));
    desk.expect("import tools.json --out in", 0, "");
    for row in shared_rows("tool-calls.jsonl") {
        let keys = json!({"name": row["id"], "description": row["description"], "input_schema": row["input_schema"]});
        desk.write(&format!("in/{}.skill.json", row["id"].as_str().unwrap()), contract(keys));
    }
    for format in ["mcp", "openai", "openai-responses", "anthropic", "gemini"] {
        desk.expect(&format!("export --from in --format {format}"), 0, "458 skills");
    }
    validate(&desk, 458);
}
