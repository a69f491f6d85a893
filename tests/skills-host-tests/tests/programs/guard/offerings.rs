//! Resources, prompts and what clients show, in the commands that read contracts.

use serde_json::{Value, json};

use super::{Desk, contract, diff_all, lines};

fn resource(resource: Value) -> Value {
    json!({"read_only": true, "resource": resource})
}

#[test]
fn each_change_has_its_verdict_and_bump() {
    let (none, text) = (|| json!({}), json!({"type": "string"}));
    let at = |uri: &str, mime: Option<&str>| resource(json!({"uri": uri, "mime": mime}));
    let content = || json!({"output_schema": {"x-skills-type": "content"}});
    let cases = [
        (none(), json!({"title": "A"}), "compatible patch title"),
        (none(), json!({"icons": [{"src": "https://a.invalid/a"}]}), "compatible patch icons"),
        (none(), json!({"meta": {"a": 1}}), "compatible minor meta.a"),
        (json!({"meta": {"a": [1, 2]}}), json!({"meta": {"a": [2, 1]}}), "compatible patch meta.a"),
        (json!({"meta": {"a": 1}}), none(), "unproven major meta.a"),
        (none(), json!({"non_destructive": true}), "compatible minor non_destructive"),
        (json!({"non_destructive": true}), none(), "breaking major non_destructive"),
        (json!({"non_destructive": true}), json!({"read_only": true}), "compatible minor"),
        (none(), json!({"confirm": "Sure?"}), "breaking major confirm"),
        (json!({"confirm": "Sure?"}), none(), "breaking major confirm"),
        (json!({"confirm": "Sure?"}), json!({"confirm": "Really?"}), "compatible patch confirm"),
        (none(), json!({"open_world": false}), "compatible minor open_world"),
        (json!({"open_world": false}), none(), "breaking major open_world"),
        (
            json!({"read_only": true}),
            at("n://a", None),
            "breaking major resource: the skill was a tool",
        ),
        (at("n://a", None), at("n://b", None), "breaking major resource.uri"),
        (at("n://a", None), at("n://a", Some("text/csv")), "compatible minor resource.mime"),
        (at("n://a", Some("text/html")), at("n://a", Some("text/csv")), "breaking major"),
        (
            json!({"read_only": true, "output_schema": text, "prompt": true}),
            json!({"read_only": true, "output_schema": text}),
            "breaking major prompt",
        ),
        (none(), content(), "breaking major output: was data, and is now content"),
        (content(), none(), "breaking major output: was content"),
    ];
    let found = diff_all(cases.iter().map(|(old, new, _)| [old.clone(), new.clone()]));
    for ((.., expected), found) in cases.iter().zip(found.iter().map(lines)) {
        assert!(found[0].starts_with(expected), "{expected}: {found:?}");
    }
    let both = diff_all([[at("n://a", Some("text/html")), at("n://b", Some("text/csv"))]]);
    assert_eq!(lines(&both[0]).len(), 2);
}

#[test]
fn they_are_listed_and_shown_but_exported_to_no_agent() {
    let desk = Desk::new();
    let mut page = resource(json!({"uri": "n://page"}));
    page["name"] = "page_read".into();
    desk.write("in/a.skill.json", contract(page));
    desk.write("in/b.skill.json", contract(json!({"output_schema": {"x-skills-type": "content"}})));

    desk.expect("list --from in", 0, "(resource) Orders a part.");
    assert_eq!(desk.run("list --from in --json").json()[0]["kind"], "resource");
    desk.expect("show page_read --from in", 0, "n://page");
    desk.expect("show part_order_place --from in", 0, "Blocks of text, media and links.");
    for format in ["mcp", "openai", "gemini", "skill-md"] {
        let export = format!("export --from in --format {format} --out {format}");
        let run = desk.expect(&export, 0, "no tools: page_read@1");
        assert!(run.stdout.contains("part") && !run.stdout.contains("page"), "{}", run.stdout);
    }
    assert_eq!(desk.run("export --from in --format mcp").json()[0].get("outputSchema"), None);
    desk.expect("export --from in --out out", 0, "");
    desk.expect("diff in out", 0, "2 identical");
    desk.expect("show part_order_place --from out", 0, "content");
}

#[test]
fn a_tool_keeps_its_title_icons_meta_and_hints_through_import_and_export() {
    let icon = json!({"src": "https://a.invalid/a.png", "mimeType": "image/png", "sizes": ["any"]});
    let hints = json!({"readOnlyHint": false, "destructiveHint": false, "openWorldHint": false});
    let tool = json!({
        "name": "a", "title": "The A", "description": "Does it.", "inputSchema": {"type": "object"},
        "icons": [{"src": "file:///a.png"}, icon], "annotations": hints, "_meta": {"ui": {"a": 1}},
    });
    let desk = Desk::new();
    desk.write("tools.json", json!([tool]));
    desk.expect("import tools.json --out out", 0, "");
    let exported = &desk.run("export --from out --format mcp").json()[0];
    assert_eq!(
        json!(["title", "icons", "annotations", "_meta"].map(|key| &exported[key])),
        json!(["The A", [icon], hints, {"ui": {"a": 1}}])
    );
}
