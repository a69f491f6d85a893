//! `check --against`, in a real git repository. The folder `code` stands for a program's skills.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use super::{Desk, contract};

const CHECK: &str = "check a/verträge --from code --no-advice --against release";

fn git(desk: &Desk, words: &str) {
    let output = Command::new("git")
        .args(["-c", "user.name=test", "-c", "user.email=test@example.com"])
        .args(words.split(' '))
        .current_dir(desk.path(""))
        // Neither the user's settings nor the repository of a hook that runs the tests.
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
}

/// Changes the skill, and exports it again whatever that takes.
fn change(desk: &Desk, keys: Value) {
    desk.write("code/a.skill.json", contract(keys));
    desk.expect("export --from code --out a/verträge --force", 0, "");
}

fn released(keys: Value) -> Desk {
    let desk = Desk::new();
    change(&desk, keys);
    for words in ["init", "add a", "commit -m release", "tag release"] {
        git(&desk, words);
    }
    desk.expect(CHECK, 0, "1 ok");
    desk
}

#[test]
fn each_change_needs_its_bump() {
    let desk = released(json!({"version": "1.1.1"}));
    let codes = json!([{"code": "SOLD_OUT", "description": "None is left."}]);
    for (keys, status, text) in [
        (json!({"version": "1.1.1", "tags": ["a"]}), 1, "from 1.1.1 to 1.1.2"),
        (json!({"version": "1.1.2", "tags": ["a"]}), 0, "1.1.1 → 1.1.2: ok"),
        (json!({"version": "1.1.2", "error_codes": codes}), 1, "from 1.1.2 to 1.2.0"),
        (json!({"version": "1.2.0", "error_codes": codes}), 0, "error_codes.SOLD_OUT: is new"),
        (json!({"version": "1.2.0", "timeout_ms": 1}), 1, "give the changed skill a new major"),
        (json!({"version": "1.1.0"}), 1, "1.1.1 is released"),
    ] {
        change(&desk, keys);
        desk.expect(CHECK, status, text);
    }
}

#[test]
fn a_draft_may_change_again_but_must_be_exported() {
    let desk = released(json!({}));
    change(&desk, json!({"version": "1.1.0", "read_only": true}));
    desk.write("code/a.skill.json", contract(json!({"version": "1.1.0"})));
    desk.expect(CHECK, 3, "the folder is behind");
}

#[test]
fn a_major_may_go_only_if_it_was_released_as_deprecated() {
    for (keys, status) in [(json!({}), 1), (json!({"deprecated": "Use major 2."}), 0)] {
        let desk = released(keys);
        change(&desk, json!({"deprecated": "Use major 2."}));
        change(&desk, json!({"version": "2.0.0", "timeout_ms": 1}));
        fs::remove_file(desk.path("a/verträge/part_order_place.v1.skill.yaml")).unwrap();
        desk.expect(CHECK, status, "removed");
    }
}

#[test]
fn a_switch_demands_a_new_note_with_each_bump() {
    let desk = released(json!({"note": "Ten cases."}));
    let check = format!("{CHECK} --require-note");
    desk.expect(&check, 0, "");
    change(&desk, json!({"version": "1.0.1", "note": "Ten cases."}));
    desk.expect(&check, 1, "give 1.0.1 a `note`");
    change(&desk, json!({"version": "1.0.1", "note": "Twelve cases."}));
    desk.expect(&check, 0, "");
    desk.write("code/b.skill.json", contract(json!({"version": "2.0.0"})));
    desk.expect(&check, 1, "give 2.0.0 a `note`");
}

#[test]
fn moving_or_deleting_the_folder_hides_no_break() {
    let desk = released(json!({}));
    change(&desk, json!({"timeout_ms": 1}));
    fs::rename(desk.path("a/verträge"), desk.path("moved")).unwrap();
    desk.expect(CHECK, 1, "timeout_ms: is shorter");
    desk.expect("check moved --from code --against release", 2, "`release:a/verträge`");
    desk.expect("check moved --from code --against release:a/verträge", 1, "is shorter");
}

#[test]
fn before_the_first_release_every_skill_is_new() {
    let desk = released(json!({}));
    desk.expect("export --out contracts", 0, "");
    desk.expect("check --against release", 2, "add `--first-release`");
    desk.expect("check --against release --first-release", 0, "every skill counts as new");
}

#[test]
fn a_ref_without_contracts_is_an_error_that_names_the_cause() {
    let desk = released(json!({}));
    let refused = |words: &str, cause| {
        desk.expect(&format!("check --from code --first-release {words}"), 2, cause);
    };
    refused("--against release:a", "check against `release:a/verträge`");
    refused("--against release:nope", "`release` has no contracts in `nope`");
    refused("--against nope:a", "cannot read the git ref `nope`");

    desk.expect("export --from code --out hidden", 0, "");
    desk.write(".gitignore", "hidden");
    refused("hidden --against release", "git ignores them");
    git(&desk, "init nested");
    refused("nested/contracts --against release", "`nested` is a repository of its own");
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink("a/verträge", desk.path("link")).unwrap();
        refused("link/ --against release", "`link` is a symbolic link");
    }

    let inside = |words: &[&str]| {
        let mut check =
            crate::hosted(&[&["check", "--from", ".", "--against", "release"], words].concat());
        crate::feed(check.current_dir(desk.path("code")), b"")
    };
    assert!(inside(&[]).stderr.contains("no contracts in `code/contracts`"));
    assert_eq!(inside(&["../a/verträge"]).status, 0);
    assert_eq!(inside(&[desk.path("a/verträge").to_str().unwrap()]).status, 0);
}

#[test]
fn a_ref_is_never_an_option() {
    let desk = released(json!({}));
    for reference in ["relaese", "--all", "--git-dir", "", "release..release"] {
        desk.expect(&format!("check --against={reference}"), 2, "cannot read the git ref");
    }
}

#[test]
fn an_accepted_break_needs_only_a_new_minor() {
    let desk = released(json!({"version": "1.1.1"}));
    let command = format!("{CHECK} --accept ok.yaml");
    change(&desk, json!({"version": "1.1.2", "timeout_ms": 1}));
    super::lists::accept_all(&desk, &command);
    desk.expect(&command, 1, "from 1.1.2 to 1.2.0");
    change(&desk, json!({"version": "1.2.0", "timeout_ms": 1}));
    desk.expect(&command, 0, "accepted, minor");
}

#[test]
fn a_foreign_tool_needs_no_bump_and_importing_again_hides_no_break() {
    let input = |most: u8| json!({"x-foreign": true, "properties": {"n": {"maximum": most}}});
    let desk = released(json!({"input_schema": input(5)}));
    change(&desk, json!({"input_schema": input(6)}));
    desk.expect(CHECK, 0, "1 ok");
    change(&desk, json!({"input_schema": input(4)}));
    desk.expect(CHECK, 1, "its callers may break");
}
