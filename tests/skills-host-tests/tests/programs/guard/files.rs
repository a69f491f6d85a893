//! Files as people save them, and schemas that are small to write and large to walk.

use std::fs;

use serde_json::{Value, json};

use super::{Desk, as_input, as_output, contract, diff_all, lines};

#[test]
fn a_file_that_is_not_text_is_refused_with_its_line() {
    let desk = Desk::new();
    let without_mark = Vec::from_iter("{}".encode_utf16().flat_map(u16::to_le_bytes));
    for (bytes, words) in [
        (&b"{\n\"code\": \"Gr\xf6\xdfe\"}"[..], "a.json: line 2 is not UTF-8"),
        (&without_mark, "a.json: line 1 has a NUL byte"),
    ] {
        fs::write(desk.path("a.json"), bytes).unwrap();
        for command in [
            "diff a.json a.json",
            "import a.json --out out",
            "call form_echo --dry-run @a.json",
            "call form_echo --dry-run code=@a.json",
        ] {
            desk.expect(command, 2, words);
        }
    }
}

#[cfg(unix)]
#[test]
fn an_endless_file_is_refused() {
    for command in ["diff /dev/zero /dev/zero", "import /dev/zero --out out"] {
        Desk::new().expect(command, 2, "larger than the limit");
    }
}

#[test]
fn files_that_were_joined_make_one_batch() {
    let desk = Desk::new();
    desk.write("all.jsonl", "\u{feff}{\"count\": 1}\r\n".repeat(2));
    desk.expect("call form_echo --dry-run --batch all.jsonl", 0, "2 succeeded");
}

#[test]
fn a_tool_is_known_by_its_own_name() {
    let desk = Desk::new();
    for (folder, name) in [("dot", "a.b"), ("slash", "a/b"), ("plain", "a_b")] {
        desk.write("tools.json", json!([{"name": name, "inputSchema": {}}]));
        desk.expect(&format!("import tools.json --out {folder}"), 0, "a_b.v1.skill.yaml");
    }
    desk.expect("diff dot dot", 0, "1 identical");
    desk.expect("diff dot plain", 1, r#"name: was "a.b", and is now "a_b""#);
    desk.expect("diff dot slash", 1, r#"name: was "a.b", and is now "a/b""#);
}

#[test]
fn a_tool_whose_file_could_not_be_read_again_is_left_out() {
    let desk = Desk::new();
    let deep = (0..70).fold(json!({}), |inner, _| json!({"items": inner}));
    desk.write("tools.json", json!([{"name": "a", "inputSchema": {}, "outputSchema": deep}]));
    desk.expect("import tools.json --out out", 1, "`a` was left out: values are nested");
}

#[test]
fn a_step_beyond_64_bits_is_compared_by_values_alone() {
    let step =
        |step: f64| as_output(&json!({"type": "number", "minimum": 0.01, "multipleOf": step}));
    let found = diff_all([[step(1e308), step(1.0)]]);
    assert!(lines(&found[0])[0].starts_with("breaking major output"), "{found:?}");
}

/// An input with `count` definitions, each of which leads to the next.
fn chain(count: usize, link: impl Fn(Value) -> Value) -> Value {
    let to = |number: usize| json!({"$ref": format!("#/$defs/{number}")});
    let mut field = to(0);
    field["$defs"] = (0..count).map(|at| (at.to_string(), link(to(at + 1)))).collect();
    field["$defs"][count.to_string()] = json!({"properties": {"last": {"type": "string"}}});
    contract(as_input(&field))
}

#[test]
fn pages_and_views_grow_no_faster_than_their_schemas() {
    let desk = Desk::new();
    desk.write("in/a.skill.json", chain(40, |next| json!({"allOf": [next, next]})));
    desk.expect("show part_order_place --from in", 0, "value.last");

    let beside = |inner, _| json!({"items": inner, "anyOf": [{"minItems": 1}, {"maxItems": 0}]});
    for contract in [
        contract(as_input(&(0..40).fold(json!({"type": "string"}), beside))),
        chain(100, |next| json!({"type": "object", "properties": {"next": next}})),
    ] {
        desk.write("in/a.skill.json", contract);
        // It can be parsed, so it is not too deep either.
        let view = desk.expect("export --format gemini --from in", 0, "").json();
        assert!(view.to_string().len() < 1 << 20);
    }
}

#[test]
fn a_view_is_a_schema_even_where_a_part_has_no_use() {
    let desk = Desk::new();
    let view = |field: Value, format: &str| {
        desk.write("in/a.skill.json", contract(as_input(&field)));
        desk.expect(&format!("export --format {format} --from in"), 0, "").json()[0].take()
    };
    let tree = json!({"type": "array", "items": {"$ref": "#/$defs/Tree"}});
    for keyword in ["items", "unevaluatedItems"] {
        let text = json!({"type": "string", keyword: tree["items"], "$defs": {"Tree": tree}});
        let tool = view(text, "anthropic");
        assert_eq!(tool["input_schema"]["properties"]["value"], json!({"type": "string"}));
    }

    // With such a step beside it, start-up does not see that no value fits this.
    let never = json!({"type": ["object", "null"], "enum": ["a"]});
    let tool = view(json!({"anyOf": [never, {"multipleOf": 1e308}]}), "mcp");
    assert!(!tool.to_string().contains(r#""anyOf":[]"#), "{tool}");
}
