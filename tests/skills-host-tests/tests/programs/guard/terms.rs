//! `diff` outside the schemas.

use serde_json::json;

use super::{Desk, as_input, contract, diff_all, lines};

#[test]
fn each_term_has_its_verdict_and_bump() {
    let code = |code: &str| json!({"code": code, "description": "It failed."});
    let routed = |accepts| {
        let mut keys = as_input(&json!({"type": "string", "format": "byte"}));
        keys["accepts"] = accepts;
        keys
    };
    let cases = [
        (json!({}), json!({"scopes": ["a"]}), "breaking major scopes: callers now need `a`"),
        (json!({"scopes": ["a"]}), json!({}), "compatible patch scopes"),
        (json!({}), json!({"timeout_ms": 29_999}), "breaking major timeout_ms"),
        (json!({}), json!({"timeout_ms": 30_001}), "compatible patch timeout_ms"),
        (json!({}), json!({"rate_limit": "9/s"}), "breaking major rate_limit"),
        (json!({"rate_limit": "60/min"}), json!({"rate_limit": "2/s"}), "breaking major"),
        (json!({"rate_limit": "1/s"}), json!({"rate_limit": "59/min"}), "breaking major"),
        (json!({"rate_limit": "1/s"}), json!({"rate_limit": "60/min"}), "compatible patch"),
        (json!({"rate_limit": "1/s"}), json!({}), "compatible patch"),
        (json!({"read_only": true}), json!({}), "breaking major read_only"),
        (json!({"idempotent": true}), json!({}), "breaking major idempotent"),
        (json!({"idempotent": true}), json!({"read_only": true}), "compatible minor read_only"),
        (json!({}), json!({"destructive": true}), "breaking major destructive"),
        (json!({"destructive": true}), json!({}), "compatible patch destructive"),
        (json!({}), json!({"error_codes": [code("A")]}), "compatible minor error_codes.A: is new"),
        (json!({"error_codes": [code("A")]}), json!({}), "compatible patch error_codes.A"),
        (
            json!({"error_codes": [code("A")]}),
            json!({"error_codes": [code("B")]}),
            "unproven major error_codes.A",
        ),
        (routed(json!({"tags": ["a"]})), routed(json!(null)), "breaking major accepts"),
        (
            routed(json!({"tags": ["a", "b"]})),
            routed(json!({"tags": ["a"]})),
            "unproven major accepts",
        ),
        (
            routed(json!({"tags": ["a"]})),
            routed(json!({"tags": ["a"], "pattern": "b"})),
            "unproven",
        ),
        (routed(json!({"mime": ["image/*"]})), routed(json!({"mime": ["image/png"]})), "unproven"),
        (
            routed(json!({"mime": ["text/csv"]})),
            routed(json!({"mime": ["text/plain"]})),
            "unproven",
        ),
        (
            routed(json!({"mime": ["image/png"]})),
            routed(json!({"mime": ["image/*"]})),
            "compatible",
        ),
        (
            routed(json!({"magic": ["ab"], "tags": ["a"]})),
            routed(json!({"magic": ["a"]})),
            "compatible",
        ),
        (json!({"version": "1.2.0"}), json!({}), "breaking major version: is lower"),
        (json!({}), json!({"description": "Orders."}), "compatible patch description"),
        (json!({}), json!({"owner": "parts"}), "compatible patch owner"),
        (json!({}), json!({"isolate": true}), "compatible patch isolate"),
        (json!({}), json!({"version": "1.0.1"}), "compatible patch version"),
        (
            json!({"tags": ["a", "b"], "scopes": ["a", "b"], "error_codes": [code("A"), code("B")]}),
            json!({"tags": ["b", "a"], "scopes": ["b", "a"], "error_codes": [code("B"), code("A")]}),
            "identical",
        ),
    ];
    let found = diff_all(cases.iter().map(|(old, new, _)| [old.clone(), new.clone()]));
    assert_eq!(found.len(), cases.len());
    for ((old, new, expected), found) in cases.iter().zip(found) {
        let worst = lines(&found).into_iter().next().unwrap_or_else(|| "identical".to_owned());
        assert!(worst.starts_with(expected), "{old} to {new}: {worst}");
        assert!(expected.starts_with(found["verdict"].as_str().unwrap()), "{found}");
    }
}

#[test]
fn a_skill_may_leave_a_folder_once_it_is_deprecated() {
    let desk = Desk::new();
    desk.write("old/a.skill.json", contract(json!({})));
    desk.write("new/a.skill.json", contract(json!({"version": "2.0.0"})));
    desk.expect("diff old new", 1, "breaking, major    skill: was removed");
    desk.write("old/a.skill.json", contract(json!({"deprecated": "Use major 2."})));
    assert_eq!(desk.expect("diff old new --json", 0, "").json()["verdict"], "compatible");
    desk.expect("diff new new", 0, "1 identical");
}

#[test]
fn two_files_are_compared_whatever_they_are_called() {
    let desk = Desk::new();
    desk.write("a.txt", contract(json!({})));
    desk.write("b.txt", contract(json!({"name": "part_order_make"})));
    assert_eq!(desk.expect("diff a.txt a.txt --json", 0, "").json()["verdict"], "identical");
    desk.expect("diff a.txt b.txt", 1, "name: was \"part_order_place\"");
    desk.write("b.txt", contract(json!({"version": "2.0.0"})));
    desk.expect("diff a.txt b.txt", 1, "version: is a new major");
    desk.expect("diff b.txt a.txt", 1, "version: is lower");
    desk.expect("diff a.txt .", 2, "give two of a kind");
    desk.expect("diff a.txt c.txt", 2, "cannot read c.txt");
    desk.expect("diff . .", 2, "has no contract files");
}
