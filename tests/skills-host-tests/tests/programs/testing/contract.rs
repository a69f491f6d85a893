//! Level 1, the rule of what may run, and the reports.

use super::{failed, has, level, level_of, run_in};

/// Level 1 finds the bug and shrinks it to this input, and the printed command brings it out again.
#[cfg(unix)]
fn finds(skill: &str, kind: &str, input: &str) {
    let folder = tempfile::tempdir().unwrap();
    let level = level_of(&run_in(folder.path(), &format!("test {skill} --level 1 --json")));
    let test = failed(&level);
    has(&test["failure"], kind);
    has(test["command"].as_str().unwrap(), input);
    // One would never end, and the other waits out its backoff.
    if !["bug_spin", "bug_guarded"].contains(&skill) {
        let again = super::shell(folder.path(), &test["command"]);
        assert_eq!(again.status.success(), skill == "bug_hidden");
        let is_abort = kind == "SIGABRT";
        assert!(is_abort || String::from_utf8_lossy(&again.stderr).contains(kind), "{again:?}");
    }
}

macro_rules! planted {
    ($($skill:ident: $kind:literal $input:literal,)*) => {$(
        #[cfg(unix)]
        #[test]
        fn $skill() {
            finds(stringify!($skill), $kind, $input);
        }
    )*};
}

planted! {
    bug_abort: "SIGABRT" r#"'{"name":"\u0000"}'"#,
    bug_bytes: "UNKNOWN_ERROR" r#"'{"file":"aaaa"}'"#,
    bug_deep: "a grandchild" r#"'{"children":[{"children":[{"children":[]}]}]}'"#,
    bug_format: "UNKNOWN_ERROR" r#"'{"address":"2001:db8::1"}'"#,
    bug_guarded: "out of bounds" r#"'{"index":3}'"#,
    bug_hang: "TIMEOUT" r#"'{"text":""}'"#,
    bug_hidden: "there is a word" r#"'{"text":""}'"#,
    bug_long_output: "OUTPUT_SCHEMA_VIOLATION" r"\u00df",
    bug_many: "UNKNOWN_ERROR" "@",
    bug_missing: "there is a name" "'{}'",
    bug_nan: "OUTPUT_SCHEMA_VIOLATION" r#"'{"numbers":[]}'"#,
    bug_overflow: "UNKNOWN_ERROR" r#"'{"number":128}'"#,
    bug_pair: "the range is in order" r#"'{"from":1,"to":0}'"#,
    bug_pattern: "UNKNOWN_ERROR" r#"{"number":""#,
    bug_slice: "char boundary" r"\u",
    bug_spin: "it spins" r#"'{"step":0}'"#,
    bug_stack: "overflowed its stack" r#"'{"number":-1}'"#,
    bug_variant: "divide by zero" r#""length":0,"parts":0}}'"#,
}

#[test]
fn an_unsteady_answer_fails_only_on_request() {
    assert_eq!(level("fragile_count --level 1")["ok"], true);
    has(&failed(&level("fragile_count --level 1 --twice"))["failure"], "expected 0, got 1");
    assert_eq!(level("word_count --level 1 --twice")["ok"], true);
}

#[test]
fn nothing_that_changes_anything_runs_unless_it_is_allowed() {
    let folder = tempfile::tempdir().unwrap();
    let journal = folder.path().join("journal");
    for (skill, other) in
        [("seat_hold", "seat_hold"), ("seat_book", "seat_book"), ("seat_peek", "seat_hold")]
    {
        let run = run_in(folder.path(), &format!("test {skill}"));
        has(&run.stdout, &format!("`--allow {other}@1` lets it run"));
        has(&run.stdout, "0 passed, 0 failed, 1 left out");
        has(&run.stderr, "no skill was tested: `--allow NAME`");
        assert_eq!((run.status, journal.exists()), (1, false));
    }
    // A pipeline's steps are allowed under that pipeline only.
    let run = run_in(folder.path(), "test seat_peek --level 1 --allow seat_book");
    assert_eq!((run.status, journal.exists()), (1, false));

    let run = run_in(folder.path(), "test seat_peek --level 1 --allow seat_hold");
    has(&run.stdout, "1 passed, 0 failed");
    has(&run.stdout, "`read_only` may be a false promise: it calls `seat_hold@1`");
    assert!(journal.exists());

    for arguments in ["test seat_peak", "test seat_peek --allow seat_hodl"] {
        let run = run_in(folder.path(), arguments);
        assert_eq!(run.status, 2);
        has(run.stderr, "did you mean `seat_");
    }
}

#[test]
fn junit_has_each_test_and_holds_any_text() {
    let folder = tempfile::tempdir().unwrap();
    let junit = |skill| {
        let run =
            run_in(folder.path(), &format!("test {skill} --level 1 --junit out/j.xml --json"));
        (level_of(&run), std::fs::read_to_string(folder.path().join("out/j.xml")).unwrap())
    };
    let (level, xml) = junit("bug_slice");
    let tests = level["tests"].as_array().unwrap().len();
    has(&xml, &format!(r#"<testsuite name="bug_slice@1" tests="{tests}" failures="3" "#));
    has(&xml, r#"<testcase classname="bug_slice@1.contract" name="text::three_byte_letters" "#);
    has(&xml, "&apos;{&quot;text&quot;");
    assert_eq!(xml.matches("<testcase ").count(), tests);
    has(junit("seat_hold").1, r#"<skipped message="it is not `read_only`"#);
}
