use std::fs;

use serde_json::json;

use crate::{feed, hosted, run};

#[test]
fn the_whole_input_comes_from_an_argument_a_file_or_standard_input() {
    let folder = tempfile::tempdir().unwrap();
    let text = "\u{feff}{\r\n\"code\": \"größe\"\r\n}\r\n";
    let (utf8, utf16) = (folder.path().join("größe.json"), folder.path().join("wide.json"));
    fs::write(&utf8, text).unwrap();
    fs::write(&utf16, text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).unwrap();
    for run in [
        run(&["call", "form_echo", r#"{"code": "größe"}"#]),
        run(&["call", "form_echo@1", &format!("@{}", utf8.display())]),
        run(&["call", "form_echo", &format!("@{}", utf16.display())]),
        feed(&mut hosted(&["call", "form_echo", "-"]), text.as_bytes()),
    ] {
        assert_eq!(
            (run.status, &run.json()["data"]["code"], &*run.stderr),
            (0, &json!("größe"), "")
        );
    }
}

#[test]
fn fields_take_the_type_that_their_schema_wants() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("bytes");
    fs::write(&file, [0xef, 0xbb, 0xbf, 0xff]).unwrap();
    let file = format!("file=@{}", file.display());
    let fields = [
        "code=007",
        "count=18446744073709551615",
        "flag=true",
        "labels=1",
        "labels=@@b",
        "address.zip=01234",
        "address.floor=-1",
        "headers.x.y=a=b",
        "extra=[1]",
        &file,
    ];
    assert_eq!(
        run(&[&["call", "form_echo"], &fields[..]].concat()).json()["data"],
        json!({
            "code": "007", "count": u64::MAX, "flag": true, "labels": ["1", "@b"], "address": {"zip": "01234", "floor": -1},
            "headers": {"x.y": "a=b"}, "extra": [1], "file": "77u//w==",
        })
    );
    let data = &run(&["call", "form_echo", "code=null", r#"labels=["a","b"]"#, "count=null"])
        .json()["data"];
    assert_eq!(
        json!([data["code"], data["labels"], data["count"]]),
        json!(["null", ["a", "b"], null])
    );
}

#[test]
fn a_failed_call_prints_its_reply_and_exits_1() {
    for (arguments, code, words) in [
        (&["form_echo", "count=0", "cod=x"][..], "INVALID_INPUT", "did you mean `code`?"),
        (
            &["form_echo", "count=many"],
            "INVALID_INPUT",
            r#"must be an integer or null, got "many""#,
        ),
        (&["form_echo", "count=1", "count=2"], "INVALID_INPUT", "more than once"),
        (&["form_ecco"], "SKILL_NOT_FOUND", "did you mean `form_echo`?"),
        (&["thread_park", "--timeout", "20ms"], "TIMEOUT", "deadline"),
    ] {
        let run = run(&[&["call"], arguments].concat());
        let error = &run.json()["error"];
        assert_eq!((run.status, &error["code"]), (1, &json!(code)));
        assert!(error["message"].as_str().unwrap().contains(words), "{error}");
    }
}

#[test]
fn a_file_that_is_no_json_is_pointed_to_the_field_of_bytes() {
    let run = run(&["call", "form_echo", "@Cargo.toml"]);
    assert!(run.status == 1 && run.stderr.contains("write `file=@Cargo.toml`"), "{}", run.stderr);
}

#[test]
fn the_cause_of_a_panic_is_logged_once_and_not_printed() {
    let run = run(&["call", "thread_panic"]);
    assert!(!run.stdout.contains("hidden"));
    assert_eq!(run.stderr.matches("a hidden cause").count(), 1, "{}", run.stderr);
    assert!(run.stderr.contains(run.json()["call_id"].as_str().unwrap()));
}

#[test]
fn wrong_usage_names_the_cause_and_exits_2() {
    for (arguments, words) in [
        (&["call", "form_echo", "@absent.json"][..], "cannot read absent.json"),
        (&["call", "form_echo", "@\u{1b}[2J", "--color", "always"], "cannot read  [2J"),
        (&["call", "form_echo", "--code", "7"], "write 'code=VALUE'"),
        (&["call", "form_echo", "code"], "is not KEY=VALUE"),
        (&["call", "form_echo", "{}", "code=1"], "stand alone"),
        (&["call", "form_echo", "--timeout", "5"], "is not a duration"),
        (&["call", "form_echo", "code=@-", "labels=@-"], "only once"),
        (&["call", "form_echo", "labels=[a,b]"], "`labels`: this is not a JSON list"),
        (&["call", "form_echo", "file=scan.pdf"], "write `@` before its path"),
        (&["call", "form_echo", "file=src/"], "write `@` before its path"),
        (&["call", "form_echo", "code=1", "--jobs", "2"], "--jobs"),
        (&["export", "--tag", "absent"], "nothing to export"),
        (&["show", "form_ecco"], "did you mean `form_echo`?"),
        (&["export", "--format", "xml"], "possible values"),
        (&[], "Usage"),
    ] {
        let run = run(arguments);
        assert_eq!((run.status, &*run.stdout), (2, ""), "{arguments:?}");
        assert!(run.stderr.contains(words), "{}", run.stderr);
    }
}

#[test]
fn only_a_call_runs_setup() {
    let failing = |arguments| feed(hosted(arguments).env("SETUP_FAILS", "1"), b"");
    let call = failing(&["call", "form_echo"]);
    assert_eq!((call.status, &*call.stderr), (2, "error: setup failed: no database\n"));
    for arguments in [&["list"][..], &["show", "turn_take"], &["export"]] {
        assert_eq!(failing(arguments).status, 0);
    }
}

#[test]
fn lenient_repairs_what_the_exact_call_refuses() {
    let call = ["call", "form_echo", r#"{"count": "3"}"#];
    assert_eq!(run(&call).json()["error"]["code"], "INVALID_INPUT");
    assert_eq!(run(&[&call[..], &["--lenient"]].concat()).json()["data"]["count"], 3);
    assert_eq!(run(&[&call[..], &["--lenient", "--dry-run"]].concat()).status, 0);
    assert_eq!(run(&[&call[..], &["--dry-run"]].concat()).status, 1);
}

#[test]
fn a_dry_run_runs_neither_the_setup_nor_the_skill() {
    let dry_run = |arguments: &[&str], input: &[u8]| {
        feed(hosted(&["call", "--dry-run"]).args(arguments).env("SETUP_FAILS", "1"), input)
    };
    let run = dry_run(&["thread_panic"], b"");
    assert_eq!((run.status, &run.json()["ok"], &*run.stderr), (0, &json!(true), ""));
    assert_eq!(dry_run(&["no_such"], b"").json()["error"]["code"], "SKILL_NOT_FOUND");
    let batch = dry_run(&["turn_take", "--batch", "-"], b"{\"waits\": true}\n{}\n");
    assert_eq!((batch.status, &*batch.stderr), (1, "1 succeeded, 1 failed\n"));
}

#[test]
fn a_write_within_a_read_is_in_the_journal() {
    let folder = tempfile::tempdir().unwrap();
    let run = |arguments| {
        let mut command = crate::testing::planted(folder.path(), arguments);
        crate::feed(command.env("SKILLS_HISTORY", folder.path().join("history")), b"")
    };
    assert_eq!(run("call word_count text=a").status, 0);
    assert!(!folder.path().join("history").exists(), "a plain read opens no journal");
    assert_eq!(run("call seat_peek").status, 0);
    assert_eq!(run("journal --json").json()[0]["skill"], "seat_hold");
}
