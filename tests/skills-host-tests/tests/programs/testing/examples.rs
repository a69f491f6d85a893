//! Level 2, and the check of the codes.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{failed, has, level_of, planted, run_in};
use crate::feed;

/// A working folder with these files in `cases/FOLDER`.
fn cases(folder: &str, files: &[(&str, &str)]) -> TempDir {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("cases").join(folder);
    fs::create_dir_all(&folder).unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.join(name), text).unwrap());
    root
}

fn examples(root: &TempDir, skill: &str) -> Value {
    level_of(&run_in(root.path(), &format!("test {skill} --level 2 --json")))
}

fn read(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

#[test]
fn answers_are_compared_within_their_leeway_and_no_secret_is_shown() {
    let input = r#"{"count": 3, "token": "hunter2"}"#;
    let root = cases(
        "order_price.v1",
        &[
            ("near.json", input),
            (
                "near.expected.json",
                r#"{"output": {"price": 0.3}, "tolerance": 1e-9, "ignore": ["/made_at"]}"#,
            ),
            ("none.JSON", "\u{feff}{\"count\": 0}\r\n"),
            ("None.Expected.json", "\u{feff}\r\n{\"code\": \"NOTHING_ORDERED\"}\r\n"),
            ("wrong.json", input),
            (
                "wrong.expected.json",
                r#"{"output": {"price": 0.3, "made_at": 0}, "ignore": ["/made_at"]}"#,
            ),
        ],
    );
    let run = run_in(root.path(), "test order_price --level 2");
    has(&run.stdout, "2 passed, 1 failed, accuracy 66.66%");
    has(&run.stdout, "wrong: /price: expected 0.3, got 0.30000000000000004");
    assert_eq!(run.status, 1);
    #[cfg(unix)]
    {
        let again = super::shell(root.path(), &failed(&examples(&root, "order_price"))["command"]);
        has(String::from_utf8_lossy(&again.stdout), "0.30000000000000004");
    }

    let page = run_in(root.path(), "export --format markdown --domain order").stdout;
    has(
        &page,
        "### wrong\n\n```json\n{\n  \"count\": 3,\n  \"token\": \"[secret]\"\n}\n```\n\ngives",
    );
    has(&page, "fails with NOTHING_ORDERED.");
    assert!(!(page + &run.stdout + &run.stderr).contains("hunter2"));
}

#[test]
fn a_raw_file_goes_to_its_field() {
    let root = cases(
        "file_measure",
        &[
            ("scan.pdf", "%PDF"),
            ("scan.expected.json", r#"{"case_format": 1.0, "output": 4.0}"#),
            ("bits.json", "[]"),
            (
                "bits.expected.json",
                r#"{"field": "file", "arguments": ["in_bits=true"], "output": 16}"#,
            ),
        ],
    );
    assert_eq!(examples(&root, "file_measure")["passed"], 2);
}

#[test]
fn blessing_records_answers_and_renews_stale_cases_but_never_in_ci() {
    let checked = |output| {
        let metadata = json!({"checked_by": "qa", "contract_hash": "0", "ticket": 7});
        json!({"output": output, "metadata": metadata}).to_string()
    };
    let root = cases(
        "word_count.v1",
        &[
            ("new.txt", "a b"),
            ("right.txt", "a"),
            ("right.expected.json", &checked(1)),
            ("wrong.txt", "a b c"),
            ("wrong.expected.json", &checked(9)),
        ],
    );
    let before = run_in(root.path(), "test word_count --level 2").stdout;
    has(&before, "stale: right, wrong");
    has(&before, "expects nothing yet; --bless records the output 2");

    let file = |name| root.path().join(format!("cases/word_count.v1/{name}.expected.json"));
    let in_ci = feed(planted(root.path(), "test word_count --bless").env("CI", "true"), b"");
    assert_eq!((in_ci.status, file("new").exists()), (2, false));

    assert_eq!(run_in(root.path(), "test word_count --bless").status, 0);
    let [new, right, wrong] = ["new", "right", "wrong"].map(|name| read(&file(name)));
    assert_eq!([&new["output"], &new["case_format"], &wrong["output"]], [2, 1, 3]);
    assert!(new["metadata"]["created"].is_string() && new["metadata"]["scenario"] == "new");
    assert!(right["metadata"]["checked_by"] == "qa" && wrong["metadata"]["checked_by"].is_null());
    assert_eq!(wrong["metadata"]["ticket"], 7);
    let after = run_in(root.path(), "test word_count --level 2").stdout;
    assert!(after.contains("accuracy 100%") && !after.contains("stale"), "{after}");
}

#[test]
fn a_fault_is_never_recorded() {
    let root = cases("bug_missing", &[("empty.json", "{}")]);
    has(run_in(root.path(), "test bug_missing --bless").stdout, "there is a name");
    assert!(!root.path().join("cases/bug_missing/empty.expected.json").exists());
}

#[test]
fn a_mistake_in_a_case_is_named() {
    for (expected, mistake) in [
        ("{\n\"ouput\": 1}", "unknown field `ouput`"),
        ("{\n\n", "at line 3"),
        (r#"{"output": null, "code": "A"}"#, "both `output` and `code`"),
        (r#"{"output": 1, "ignore": ["id"]}"#, "not a JSON Pointer"),
        (r#"{"case_format": 2, "new": 1}"#, "reads case format 1 only"),
    ] {
        let root = cases("word_count", &[("a.txt", "a"), ("a.expected.json", expected)]);
        let level = examples(&root, "word_count");
        has(&failed(&level)["failure"], mistake);
        has(&failed(&level)["failure"], "a.expected.json");
    }
    let alone = cases("word_count", &[("a.expected.json", "{}")]);
    has(&failed(&examples(&alone, "word_count"))["failure"], "needs one input file");

    for arguments in ["test", "test word_count"] {
        let run = run_in(cases("word_cuont.v1", &[]).path(), arguments);
        assert_eq!(run.status, 2);
        has(run.stderr, "did you mean `word_count.v1`?");
    }
}

#[test]
fn a_code_that_no_case_gives_fails_a_run_of_all_levels() {
    let without = cases("fragile_code", &[]);
    let run = run_in(without.path(), "test fragile_code");
    assert_eq!(run.status, 1);
    has(run.stdout, "no case gave WORD_USED");
    assert_eq!(run_in(without.path(), "test fragile_code --level 1,2").status, 0);

    let files = [("used.txt", "open sesame"), ("used.expected.json", r#"{"code": "WORD_USED"}"#)];
    assert_eq!(run_in(cases("fragile_code", &files).path(), "test fragile_code").status, 0);
}

#[test]
fn a_refusal_is_kept_where_it_is_expected_and_never_recorded() {
    let (misspelt, checked) = (r#"{"txet": "a"}"#, r#"{"output": 1}"#);
    let root = cases(
        "word_count",
        &[
            ("checked.json", misspelt),
            ("checked.expected.json", checked),
            ("new.json", misspelt),
            ("refused.json", misspelt),
            ("refused.expected.json", r#"{"code": "INVALID_INPUT"}"#),
        ],
    );
    let run = run_in(root.path(), "test word_count --bless");
    has(&run.stdout, "1 passed, 2 failed");
    has(&run.stdout, "A refusal is never recorded");
    let file = |name| root.path().join(format!("cases/word_count/{name}.expected.json"));
    assert_eq!(fs::read_to_string(file("checked")).unwrap(), checked);
    assert!(!file("new").exists());
}

#[test]
fn a_run_without_cases_fails_and_says_where_they_go() {
    let run = run_in(cases("word_count", &[]).path(), "test word_count --level 2 --json");
    assert_eq!((run.status, &run.json()["ok"]), (1, &json!(false)));
    has(run.stderr, "level 2 needs cases in cases");
}

#[cfg(unix)]
#[test]
fn a_link_that_loops_is_named() {
    for target in [".", ".."] {
        let root = cases("word_count", &[("a.txt", "a")]);
        std::os::unix::fs::symlink(target, root.path().join("cases/word_count/again")).unwrap();
        let run = run_in(root.path(), "test word_count --level 2");
        assert_eq!(run.status, 2);
        has(run.stderr, "cases/word_count/again: a link leads to the same cases twice");
    }
}

#[test]
fn each_level_begins_with_a_fresh_process() {
    let files = [("first.json", "{}"), ("first.expected.json", r#"{"output": 0}"#)];
    let run = run_in(cases("fragile_count", &files).path(), "test fragile_count --level 1,2");
    has(run.stdout, "1 passed, accuracy 100%");
}
