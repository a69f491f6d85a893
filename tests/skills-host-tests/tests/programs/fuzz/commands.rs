//! The readers that only the program has. None may crash it.

use std::fs;

use serde_json::{Value, json};
use skills_core::export::Format;
use skills_test_inputs::{cases, check_all, damage, damage_json, edit_schema, schema};

use super::{contract_of, lossy, parse, schemas};
use crate::{Run, feed, hosted};

/// Runs the program in a new folder with these files.
#[track_caller]
fn run_among(files: &[(&str, &[u8])], arguments: &[&str]) -> Run {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    let run = feed(hosted(arguments).current_dir(&folder), b"");
    assert!(run.status <= 2 && !run.stderr.contains("panicked"), "{}", run.stderr);
    run
}

#[test]
fn fields_on_the_command_line_always_make_json() {
    let sound =
        "code=007\ncount=2\nlabels=a\nlabels=[\"b\"]\naddress.zip=1\nheaders.a.b=c\nextra={}";
    // An argument holds no NUL, and `@` would name a file.
    let texts = cases(30).map(|mut rng| lossy(damage(&mut rng, sound)).replace(['\0', '@'], ""));
    check_all(texts, |fields| {
        let arguments = ["call", "form_echo", "--"].into_iter().chain(fields.split('\n'));
        let run = run_among(&[], &Vec::from_iter(arguments));
        assert!(run.status == 2 || run.json()["call_id"].is_string());
    });
}

#[test]
fn each_line_of_a_damaged_batch_is_answered() {
    let sound = json!({"code": "ß", "count": 2, "address": {"zip": "1"}, "labels": ["a"]});
    let lines: Vec<_> = cases(300).map(|mut rng| damage_json(&mut rng, &sound)).collect();
    let batch = [&b"{}\n"[..], &lines.join(&b'\n')].concat();
    let run = run_among(&[("b", &batch)], &["call", "form_echo", "--lenient", "--batch", "b"]);
    let is_blank = |line: &[u8]| {
        line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii().is_empty()
    };
    let numbered = (1_u64..).zip(batch.split(|&byte| byte == b'\n'));
    let asked: Vec<_> =
        numbered.filter(|(_, line)| !is_blank(line)).map(|it| json!(it.0)).collect();
    assert_eq!(Vec::from_iter(run.stdout.lines().map(|it| parse(it)["line"].take())), asked);
}

#[test]
fn a_damaged_case_is_used_or_named() {
    let input = json!({"count": 2, "labels": ["a"]});
    let expected = json!({
        "case_format": 1, "output": {"count": 2}, "tolerance": 0.1, "ignore": ["/labels/*"],
        "metadata": {"scenario": "two", "team": [1]},
    });
    let texts = cases(20).map(|mut rng| [&input, &expected].map(|it| damage_json(&mut rng, it)));
    check_all(texts, |[input, expected]| {
        let files =
            [("cases/form_echo/a.json", &input[..]), ("cases/form_echo/a.expected.json", expected)];
        let run = run_among(&files, &["export", "--format", "markdown", "--tag", "forms"]);
        assert!(run.status == 0 || run.stderr.contains("form_echo/a."), "{}", run.stderr);
    });
}

#[test]
fn each_tool_of_a_damaged_list_is_imported_or_named() {
    let tool = |(number, mut rng)| {
        let sound = json!({
            "name": format!("tool.{number}"), "description": "A: b # c", "inputSchema": schema(&mut rng),
            "annotations": {"readOnlyHint": true}, "_meta": {"skills/version": "1.2.0"},
        });
        serde_json::from_slice::<Value>(&damage_json(&mut rng, &sound)).ok()
    };
    let tools: Vec<_> = cases(80).enumerate().filter_map(tool).collect();
    let list = json!(tools).to_string();
    let run = run_among(&[("t.json", list.as_bytes())], &["import", "t.json", "--out", "out"]);
    let left_out = run.stderr.matches(" was left out: ").count();
    assert_eq!(run.stdout.lines().count() + left_out, tools.len(), "{}", run.stderr);
}

/// Why `serve` does not start with this list, after which comes an entry that it must refuse.
fn refusal_of_tokens(list: &[u8]) -> String {
    let list = [list, b"\n- {id: last, token: short}\n"].concat();
    let run = run_among(&[("t.yaml", &list)], &["serve", "--http", "0", "--tokens", "t.yaml"]);
    assert_eq!(run.status, 2);
    run.stderr
}

#[test]
fn a_damaged_list_of_tokens_is_refused_with_a_line_and_no_token() {
    let sound = "- id: a\n  token: hidden-hidden-hidden\n  read_only: true\n- id: b\n  token: hidden-hidden-again";
    check_all(cases(20).map(|mut rng| lossy(damage(&mut rng, sound))), |list| {
        let refusal = refusal_of_tokens(list.as_bytes());
        assert!(refusal.contains("t.yaml: line ") && !refusal.contains("hidden"), "{refusal}");
    });
    for odd in ["\t", "\u{a0} "] {
        let refusal = refusal_of_tokens(sound.replace("  ", odd).as_bytes());
        assert!(refusal.contains("line 2 has a tab or a no-break space"), "{refusal}");
    }
    let entry = |number| format!("\n- {{id: a, token: hidden-hidden-{number:04}, rate: *rate}}");
    let shared = format!("{sound}\n  rate: &rate 1/s{}", String::from_iter((0..200).map(entry)));
    assert!(refusal_of_tokens(shared.as_bytes()).contains("line 207: a token needs"));
}

#[test]
fn damaged_overrides_are_taken_or_refused_with_a_line() {
    let sound = "form_echo: &terms\n  timeout: 2min\n  rate_limit: 50/min\n  sample: 0.05\n\
                 form_echo@1: {max_concurrency: 2, enabled: true}\nthread_panic: *terms";
    check_all(cases(30).map(|mut rng| lossy(damage(&mut rng, sound))), |text| {
        let run = run_among(&[("o.yaml", text.as_bytes())], &["list", "--overrides", "o.yaml"]);
        assert!(run.status == 0 || run.stderr.contains("o.yaml: line "), "{}", run.stderr);
    });
}

#[test]
fn a_damaged_file_of_accepted_findings_accepts_no_other() {
    let sound =
        "- skill: a@1\n  finding: \"skill: was removed\"\n  id: 0123456789abcdef\n  reason: Old.";
    let [old, new] = ["a", "b"].map(|name| json!([{"name": name, "inputSchema": {}}]).to_string());
    check_all(cases(30).map(|mut rng| damage(&mut rng, sound)), |bytes| {
        let files = [("old", old.as_bytes()), ("new", new.as_bytes()), ("ok.yaml", bytes)];
        let run = run_among(&files, &["diff", "old", "new", "--accept", "ok.yaml"]);
        let is_named = run.status == 2 && run.stderr.contains("ok.yaml");
        assert!(run.status == 1 || is_named, "{}", run.stderr);
    });
}

/// The search for such a value runs all that makes values from a schema.
#[test]
fn a_break_comes_with_a_value_that_shows_it() {
    check_all(schemas(6), |(text, rng)| {
        let mut new = parse(text);
        edit_schema(&mut rng.clone(), &mut new);
        let (Some(old), Some(new)) = (contract_of(&parse(text)), contract_of(&new)) else { return };
        let [old, new] = [old, new].map(|contract| Format::Json.render(&contract));
        let files = [("old", old.as_bytes()), ("new", new.as_bytes())];
        let found = run_among(&files, &["diff", "old", "new", "--json"]).json();
        for finding in found["skills"][0]["findings"].as_array().unwrap() {
            assert_eq!(finding["verdict"] == "breaking", finding.get("example").is_some());
        }
    });
}
