//! `import`, and the commands that read what it writes.

use serde_json::{Value, json};

use super::{Desk, contract, shared, shared_rows};

fn tool(name: &str, hints: Value) -> Value {
    let input = json!({"type": "object", "properties": {"id": {"type": "integer"}}});
    json!({"name": name, "description": "Does it.", "inputSchema": input, "annotations": hints})
}

fn names(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|skill| skill["name"].as_str().unwrap()).collect()
}

#[test]
fn hints_become_effects_in_each_form_of_the_list() {
    let tools = json!([
        tool("a", json!({"readOnlyHint": true, "destructiveHint": true})),
        tool("b", json!({"idempotentHint": true, "destructiveHint": false})),
        tool("c", Value::Null),
    ]);
    let result = json!({"tools": tools});
    for list in [&tools, &result, &json!({"jsonrpc": "2.0", "id": 1, "result": result})] {
        let desk = Desk::new();
        desk.write("tools.json", format!("\u{feff}{list:#}"));
        assert_eq!(desk.expect("import tools.json --out out", 0, "").stderr, "");
        let listed = desk.run("list --from out --json").json();
        assert_eq!(
            json!([0, 1, 2].map(|index| &listed[index]["effects"])),
            json!([["read_only"], ["idempotent", "non_destructive"], ["destructive"]])
        );
    }
}

#[test]
fn any_name_gets_a_file_inside_the_folder_and_a_bad_tool_spoils_no_other() {
    let long = "x".repeat(100);
    let given = ["../up", "3d.render", "search_v2", "查询", "读取", &long, "3d_render"];
    let mut tools = given.map(|name| tool(name, Value::Null)).to_vec();
    tools.push(json!({"name": "bare"}));
    let desk = Desk::new();
    desk.write("tools.json", json!(tools));
    let run = desk.expect("import tools.json --out out", 1, "`3d_render` was left out");
    assert!(run.stderr.contains("`bare` was left out: missing field `inputSchema`"));
    let listed = desk.run("list --from out --json").json();
    assert_eq!(names(&listed).len(), 6);
    assert!(["___up", "_3d_render", "search_v2_"].iter().all(|name| names(&listed).contains(name)));
}

#[test]
fn a_schema_keeps_the_meaning_that_it_had_on_the_server() {
    let fields = json!({
        "free": {"type": "object", "properties": {}},
        "pair": {"type": "array", "items": [{"type": "string"}], "additionalItems": false},
        "size": {"type": "number", "minimum": 0, "exclusiveMinimum": true},
    });
    let desk = Desk::new();
    desk.write("tools.json", json!([{"name": "a", "inputSchema": {"properties": fields}}]));
    desk.expect("import tools.json --out out", 0, "");
    for (field, status) in
        [(r#"free={"a":1}"#, 0), (r#"pair=["a"]"#, 0), (r#"pair=["a",1]"#, 1), ("size=0", 1)]
    {
        desk.expect(&format!("call a {field} --dry-run --from out"), status, "");
    }
}

#[test]
fn an_open_input_stays_open_at_every_depth_and_a_missing_output_stays_missing() {
    let inner = json!({"type": "object", "properties": {"n": {"type": "integer"}}});
    let desk = Desk::new();
    desk.write("tools.json", json!([{"name": "a", "inputSchema": {"properties": {"o": inner}}}]));
    desk.expect("import tools.json --out out", 0, "");
    desk.expect("export --from out --out copy --format json", 0, "");
    desk.write("input.json", json!({"any": 1, "o": {"any": 1}}));
    desk.expect("call a @input.json --dry-run --from copy", 0, "");
    let exported = desk.run("export --from copy --format mcp").stdout;
    assert!(!exported.contains("outputSchema") && !exported.contains("Properties"), "{exported}");
}

#[test]
fn the_tools_of_openai_and_anthropic_are_read_too() {
    let input = json!({"type": "object", "properties": {"id": {"type": "integer"}}});
    let tools = json!([
        {"type": "function", "function": {"name": "chat", "description": "A.", "parameters": input}},
        {"type": "function", "name": "responses", "parameters": input, "strict": false},
        {"name": "messages", "input_schema": input, "cache_control": {"type": "ephemeral"}},
        {"type": "function", "function": {"name": "bare"}},
        {"type": "web_search"},
        {"type": "bash_20250124", "name": "bash"},
    ]);
    let desk = Desk::new();
    desk.write("request.json", json!({"model": "any", "tools": tools}));
    let run =
        desk.expect("import request.json --out out", 1, "tool 5 was left out: a tool of the type");
    assert!(run.stderr.contains("`bash` was left out: a tool of the type `bash_20250124`"));
    for name in ["chat", "responses", "messages"] {
        desk.expect(&format!("call {name} id=1 --dry-run --from out"), 0, "");
        desk.expect(&format!("call {name} id=x --dry-run --from out"), 1, "integer");
    }
    desk.expect("call bare id=1 --dry-run --from out", 1, "not a known field");
}

#[test]
fn odd_texts_and_numbers_come_back_from_the_file_unchanged() {
    let mut odd =
        json!([1.0, -0.0, 1e300, 1e-7, u64::MAX, i64::MIN, null, {"<<": {"a": 1}}, {"": []}]);
    let texts = [
        "",
        " ",
        "~",
        "null",
        "no",
        "1e3",
        "0x1f",
        "1_0",
        ".inf",
        "2026-01-01",
        "<<",
        "a: b #c",
        "- a",
        " a\n",
        "a\n\n",
        "\n a",
        "a\r\nb",
        "a \nb",
        "\t",
        "\0",
        "\u{85}",
        "\u{2028}",
        "\u{feff}a",
        "a\u{a0}",
        "\u{7f}",
        "\u{fffe}",
        "---\n...",
        "'\"",
        "a\n\tb",
    ];
    let long = texts.map(|text| format!("{0}{text}{0}{text}", "word ".repeat(30)));
    let all = texts.into_iter().chain(long.iter().map(String::as_str));
    odd.as_array_mut().unwrap().extend(all.flat_map(|text| [json!(text), json!({text: 1})]));
    let of_value = |(index, value): (usize, &Value)| json!({"name": format!("t{index}"), "description": value.as_str(), "inputSchema": {"x-a": value}});
    let desk = Desk::new();
    desk.write(
        "tools.json",
        Value::from_iter(odd.as_array().unwrap().iter().enumerate().map(of_value)),
    );
    desk.expect("import tools.json --out contracts", 0, "");
    desk.expect("check --tools tools.json", 0, "");
}

#[test]
fn our_own_tools_keep_their_versions() {
    let desk = Desk::new();
    desk.write("tools.json", desk.run("export --domain form --format mcp").stdout);
    desk.expect("import tools.json --out out", 0, "out/form_echo.v0.skill.yaml");
    assert_eq!(desk.run("show form_echo --from out --json").json()["version"], "1.2.0");
}

#[test]
fn a_tool_that_cannot_be_enforced_can_be_compared_and_spoils_no_folder() {
    let with = |name, pattern| json!({"name": name, "inputSchema": {"properties": {"p": {"pattern": pattern}}}});
    let desk = Desk::new();
    desk.write("tools.json", json!([with("a", r"^(?!\.).+$"), with("b", "(")]));
    desk.expect("import tools.json --out out", 0, "is not an ECMA-262 regular expression");
    desk.expect("check out --from out", 0, "2 ok");
    desk.expect("call a p=x --dry-run --from out", 0, "out/b.v1.skill.yaml was left out");
    desk.expect("call a p=.x --dry-run --from out", 1, "must match the pattern");
}

#[test]
fn nothing_is_replaced_or_left_over_in_silence() {
    let desk = Desk::new();
    desk.write("tools.json", json!([tool("a", Value::Null), tool("b", Value::Null)]));
    desk.expect("import tools.json --out out", 0, "");
    desk.expect("import tools.json --out out", 0, "");
    desk.edit("out/a.v1.skill.yaml", "name: a", "name: a # Mine.");
    desk.expect("import tools.json --out out", 0, "");
    desk.write("out/a.v1.skill.yaml", desk.read("out/a.v1.skill.yaml") + "title: Mine\n");
    desk.write("tools.json", json!([tool("c", Value::Null), tool("a", Value::Null)]));
    desk.expect("import tools.json --out out", 2, "out/a.v1.skill.yaml");
    assert!(
        desk.read("out/a.v1.skill.yaml").contains("Mine")
            && !desk.path("out/c.v1.skill.yaml").exists()
    );
    desk.expect("import tools.json --out out --force", 0, "b.v1.skill.yaml is of no tool");
}

#[test]
fn what_is_no_whole_list_is_refused() {
    let desk = Desk::new();
    for (text, cause) in [
        ("{\n\"tools\": [", "line 2"),
        ("{}", "no list of tools"),
        ("[]", "empty"),
        (r#"{"error": {"message": "Not allowed"}}"#, "Not allowed"),
        (r#"{"tools": [{}], "nextCursor": ""}"#, "one page"),
    ] {
        desk.write("tools.json", text);
        desk.expect("import tools.json --out out", 2, cause);
    }
}

#[test]
fn files_are_checked_as_linked_skills_are_with_file_and_line() {
    let desk = Desk::new();
    let file = |field: &str| {
        format!(
            "name: a\ndescription: A.\noutput_schema: {{}}\ninput_schema:\n  properties:\n    id: {field}\n"
        )
    };
    for (field, mistake) in [
        ("{type: strng}", "unknown type `strng`"),
        ("{maxLenght: 3}", "unknown keyword `maxLenght`"),
        ("{maxLength: -1}", "the input schema is invalid"),
        ("{type: integer, minimum: 2, maximum: 1}", "no value can satisfy"),
        (
            "{type: integer, format: uint64, minimum: 2, exclusiveMaximum: 2}",
            "no value can satisfy",
        ),
        ("{type: string, format: emial}", "the format `emial`"),
    ] {
        desk.write("in/a.skill.yaml", file(field));
        desk.expect("list --from in", 2, &format!("in/a.skill.yaml:6: {mistake}"));
    }
    desk.write("in/a.skill.yaml", file("{type: integer, format: uint8}"));
    desk.expect("show a --from in", 0, "at most 255");
    desk.expect("call a ib=1 --from in --dry-run", 1, "not a known field");
    desk.expect("call a id=1 --from in", 2, "--dry-run");
    desk.expect("list --from nowhere", 2, "cannot read the folder nowhere");
}

#[test]
fn search_ranks_names_over_tags_descriptions_and_fields() {
    let desk = Desk::new();
    for keys in [
        json!({"name": "a_field", "input_schema": {"properties": {"invoiceId": {}}}}),
        json!({"name": "b_text", "description": "Parses invoices. 读取发票"}),
        json!({"name": "c_tag", "tags": ["invoice"]}),
        json!({"name": "d_invoice"}),
        json!({"name": "e_other"}),
    ] {
        desk.write(&format!("in/{}.skill.json", keys["name"].as_str().unwrap()), contract(keys));
    }
    let search = |words: &str| desk.run(&format!("search {words} --from in --json")).json();
    assert_eq!(names(&search("INVOICE")), ["d_invoice", "c_tag", "b_text", "a_field"]);
    assert_eq!(names(&search("parsing invoice -n 1")), ["b_text"]);
    assert_eq!(names(&search("发票")), ["b_text"]);
    assert_eq!(desk.expect("search zebra --from in", 0, "no skill has").stdout, "");
}

#[test]
#[ignore = "needs ../shared"]
fn real_tools_import_read_back_and_are_found() {
    let desk = Desk::new();
    desk.write("tools.json", shared("github-tools.json"));
    assert_eq!(desk.expect("import tools.json --out a", 0, "").stderr, "");
    desk.expect("export --from a --out b --format json", 0, "");
    desk.expect("diff a b", 0, "59 identical");
    for (words, best) in [
        ("delete a repo", "delete_repository"),
        ("comment on an issue", "add_issue_comment"),
        ("fork", "fork_repository"),
        ("read the contents of a file", "get_file_contents"),
        ("rerun workflow", "actions_run_trigger"),
        ("list_releases", "list_releases"),
    ] {
        assert_eq!(names(&desk.run(&format!("search {words} --from a --json")).json())[0], best);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn every_public_schema_loads_and_its_file_equals_its_tool() {
    let calls = shared_rows("tool-calls.jsonl");
    let of_call = |call: &Value| json!({"name": call["id"], "inputSchema": call["input_schema"]});
    let mut tools: Vec<_> = calls.iter().map(of_call).collect();
    for (index, row) in shared_rows("schema-changes.jsonl").iter().enumerate() {
        tools.extend(["old", "new"].map(|side| {
            let input = &super::as_input(&row[side])["input_schema"];
            json!({"name": format!("{side}_{index}"), "inputSchema": input, "outputSchema": row[side]})
        }));
    }
    let desk = Desk::new();
    desk.write("tools.json", json!(tools));
    assert_eq!(desk.expect("import tools.json --out contracts", 0, "").stderr, "");
    desk.expect("check --tools tools.json", 0, "463 ok");
}
