//! `check` and `export --out` with a folder of drafts.

use std::fs;

use serde_json::{Value, json};

use super::{Desk, contract};

const FORM: &str = "contracts/form_echo.v1.skill.yaml";

fn exported() -> Desk {
    let desk = Desk::new();
    desk.expect("check", 3, "run `export --out contracts`");
    desk.expect("export --out contracts", 0, FORM);
    desk
}

#[test]
fn a_fresh_export_passes_however_it_was_saved() {
    let desk = exported();
    assert_eq!(desk.expect("check --json", 0, "").json()["verdict"], "identical");
    let text = desk.read(FORM).replace("Address", "Location").replace('\n', "\r\n");
    desk.write(FORM, format!("\u{feff}# A comment.\r\n{text}"));
    desk.write("contracts/._form_echo.v1.skill.yaml", "\0");
    desk.expect("check contracts/", 0, " ok\n");
}

#[test]
fn a_compatible_change_is_only_stale() {
    let desk = exported();
    desk.edit(FORM, "minimum: 1\n", "minimum: 2\n");
    desk.expect("check", 3, "input.count: must now be at least 1 (was at least 2)");
    desk.expect("export --out contracts", 0, "");
    desk.expect("check", 0, "");
}

#[test]
fn a_break_fails_and_is_exported_only_by_force() {
    let desk = exported();
    desk.edit(FORM, "minimum: 1\n", "minimum: 0\n");
    let report = desk.expect("check --json", 1, "").json();
    let skills = report["skills"].as_array().unwrap();
    let form = skills.iter().find(|skill| skill["skill"] == "form_echo@1").unwrap();
    assert_eq!(json!([report["status"], form["bump"]]), json!(["failed", "major"]));
    assert_eq!(form["findings"][0]["example"], json!({"count": 0}));

    let other = desk.path("contracts/turn_take.v1.skill.yaml");
    fs::remove_file(&other).unwrap();
    desk.expect("export --out contracts", 1, r#"worked before:  {"count":0}"#);
    desk.expect("export --out contracts --format json", 1, "nothing was written");
    assert!(!other.exists());
    desk.expect("export --out contracts --force", 0, "");
    desk.expect("check", 0, "");
}

#[test]
fn export_leaves_a_handwritten_file_that_is_current() {
    let desk = exported();
    let text = format!("# Mine.\n{}", desk.read(FORM));
    fs::remove_file(desk.path(FORM)).unwrap();
    desk.write("contracts/form.skill.yaml", &text);
    desk.expect("export --out contracts", 0, "contracts/form.skill.yaml");
    assert!(desk.read("contracts/form.skill.yaml") == text && !desk.path(FORM).exists());
}

#[test]
fn export_loses_no_comment_without_force() {
    let desk = exported();
    let text = format!("\u{feff}{}# Mine.\n", desk.read(FORM));
    let wide = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    for (saved, status, words) in [
        (wide(&text), 0, FORM),
        (text.replace('\n', "\r\n").into_bytes(), 0, FORM),
        (
            text.replacen("minimum: 1\n", "minimum: 2\n", 1).into_bytes(),
            2,
            "comments that would be lost",
        ),
    ] {
        fs::write(desk.path(FORM), &saved).unwrap();
        desk.expect("export --out contracts", status, words);
        assert_eq!(fs::read(desk.path(FORM)).unwrap(), saved);
    }
    desk.expect("export --out contracts --force", 0, FORM);
    desk.expect("check", 0, "");
}

#[test]
fn export_loses_no_contract_without_force() {
    let desk = exported();
    let text = desk.read(FORM);
    for (present, status, words) in [
        (text.replace("timeout_ms", "timout_ms"), 2, "unknown key `timout_ms`"),
        (text.replace("contract_format: 1", "contract_format: 2"), 2, FORM),
        (contract(json!({})).to_string(), 2, "holds another skill, `part_order_place@1`"),
        (text.replace("1.2.0", "1.5.0"), 1, "version: is lower"),
    ] {
        desk.write(FORM, &present);
        desk.expect("export --out contracts", status, words);
        assert_eq!(desk.read(FORM), present);
        desk.expect("export --out contracts --force", 0, "");
        assert_eq!(desk.read(FORM), text);
    }
}

#[test]
fn export_updates_each_file_that_holds_the_skill() {
    let desk = exported();
    desk.edit(FORM, "1.2.0", "1.1.0");
    fs::rename(desk.path(FORM), desk.path("contracts/form.skill.yml")).unwrap();
    desk.expect("export --from contracts --out contracts --format json", 0, "");
    desk.expect("export --out contracts", 0, "form.skill.yml");
    assert!(!desk.path(FORM).exists());
    desk.expect("check", 0, "");
}

#[test]
#[cfg(unix)]
fn export_keeps_links_and_permissions_and_refuses_a_pipe() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let desk = exported();
    desk.edit(FORM, "1.2.0", "1.1.0");
    let real = desk.path("real.yaml");
    fs::rename(desk.path(FORM), &real).unwrap();
    fs::set_permissions(&real, fs::Permissions::from_mode(0o600)).unwrap();
    symlink("../real.yaml", desk.path(FORM)).unwrap();
    desk.expect("export --out contracts", 0, "");
    assert!(desk.path(FORM).is_symlink() && desk.read("real.yaml").contains("1.2.0"));
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    for (format, extension) in [("markdown", "md"), ("json", "json")] {
        let pipe = desk.path(&format!("contracts/form_echo.v1.skill.{extension}"));
        assert!(std::process::Command::new("mkfifo").arg(pipe).status().unwrap().success());
        desk.expect(&format!("export --out contracts --format {format}"), 2, "not a regular file");
    }
}

#[test]
fn a_removed_skill_fails_unless_it_was_deprecated() {
    let desk = exported();
    desk.write("contracts/gone.skill.json", contract(json!({})));
    desk.expect("check", 1, "skill: was removed");
    desk.write("contracts/gone.skill.json", contract(json!({"deprecated": "Ask a person."})));
    desk.expect("check", 3, "delete contracts/gone.skill.json");
}

#[test]
fn a_spoilt_or_doubled_file_stops_the_check() {
    let desk = exported();
    desk.expect("export --out contracts --format json", 0, "");
    desk.expect("check", 0, "");
    desk.edit(FORM, "1.2.0", "1.1.0");
    desk.expect("check", 2, "both define `form_echo@1`");
    desk.edit(FORM, "version:", "versoin:");
    desk.expect("check", 2, "form_echo.v1.skill.yaml:3: unknown key `versoin`");
}

#[test]
fn advice_asks_for_no_description_of_an_enums_tag_or_content() {
    let variant = |name: &str, fields: Value| {
        let mut properties = json!({"state": {"const": name}});
        properties.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        json!({"type": "object", "properties": properties, "required": ["state"]})
    };
    let info = json!({"info": {"type": "object", "properties": {"note": {"type": "string"}}}});
    let adjacent = [variant("open", json!({})), variant("sent", info)];
    let internal = [variant("open", json!({"due": {}})), variant("sent", json!({"note": {}}))];
    let nullable = [variant("open", json!({"due": {}})), json!({"type": "null"})];
    for (variants, bare) in [
        (adjacent, "output.info.note"),
        (internal, "output.due, output.note"),
        (nullable, "output.state, output.due"),
    ] {
        let desk = Desk::new();
        desk.write("a/a.skill.json", contract(json!({"output_schema": {"oneOf": variants}})));
        let skills = &desk.expect("check a --from a --json", 0, "").json()["skills"];
        assert_eq!(skills[0]["advice"][0], format!("no description: {bare}"));
    }
}

#[test]
fn advice_never_fails() {
    let desk = Desk::new();
    let order = json!({"type": "object", "properties": {
        "labels": {"type": "object", "additionalProperties": {"type": "boolean"}, "description": "By name."},
        "day": {"type": "string", "format": "date", "description": "When."},
    }});
    let input = json!({"properties": {"order": order}});
    desk.write("a/a.skill.json", contract(json!({"name": "placeOrder", "input_schema": input})));
    desk.write("a/b.skill.json", contract(json!({})));
    let skills = &desk.expect("check a --from a --json", 0, "").json()["skills"];
    assert_eq!(skills[0]["advice"], json!([]));
    let advice = skills[1]["advice"].as_array().unwrap();
    assert_eq!(
        advice[..4],
        [
            "the name is not of the form `domain_action_object`",
            "no description: input.order",
            "`order` is the only field: with `#[input]`, callers would send its fields directly",
            "no limit on the size: input.order.labels",
        ]
    );
    assert!(advice[4].as_str().unwrap().starts_with("not strict for OpenAI: "));
    assert_eq!(desk.run("check a --from a --no-advice").stdout, "2 ok\n");
}
