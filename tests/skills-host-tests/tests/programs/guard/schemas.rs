//! `diff` on schemas: the words, the bumps and the values that show a break.

use serde_json::{Value, json};

use super::{Desk, as_input, as_output, contract, diff_all, lines, shared_rows};

#[track_caller]
fn diff(side: fn(&Value) -> Value, old: Value, new: Value) -> Value {
    diff_all([[side(&old), side(&new)]]).remove(0)
}

fn object(fields: Value, required: &[&str]) -> Value {
    json!({"type": "object", "properties": fields, "required": required})
}

#[test]
fn each_break_has_a_value_of_its_own_which_a_dry_run_confirms() {
    let order = |most: u8, speeds: &[&str], required: &[&str]| {
        let line = object(json!({"count": {"type": "integer", "maximum": most}}), &["count"]);
        let fields = json!({
            "lines": {"type": "array", "items": line},
            "speed": {"enum": speeds},
            "größe": {"type": "string"},
        });
        contract(json!({"input_schema": object(fields, required)}))
    };
    let desk = Desk::new();
    desk.write("old/a.skill.json", order(100, &["fast", "slow"], &[]));
    desk.write("new/a.skill.json", order(50, &["fast", "free"], &["größe"]));
    let found = &desk.expect("diff old new --json", 1, "").json()["skills"][0];
    assert_eq!(
        lines(found),
        [
            "breaking major input.größe: is now required",
            "breaking major input.speed: may no longer be \"slow\"",
            "breaking major input.lines[].count: must now be at most 50 (was at most 100)",
            "compatible minor input.speed: may now also be \"free\"",
        ]
    );
    for finding in &found["findings"].as_array().unwrap()[..3] {
        desk.write("input.json", &finding["example"]);
        let (path, _) = finding["refusal"].as_str().unwrap().split_once(' ').unwrap();
        desk.expect("call part_order_place @input.json --dry-run --from old", 0, "");
        desk.expect("call part_order_place @input.json --dry-run --from new", 1, path);
    }
    desk.expect("diff old new", 1, "worked before:  {}\n       refused now:  /größe is required\n");
}

#[test]
fn each_of_two_changes_has_its_own_cause_and_value() {
    let form = |n: &str| object(json!({"a": {"type": "string"}, "n": {"type": n}}), &[]);
    let mut new = form("integer");
    new["anyOf"] = json!([{"required": ["a"]}, {"required": ["n"]}]);
    let found = diff(|it| json!({"input_schema": it}), form("number"), new.clone());
    assert_eq!(
        lines(&found),
        [
            "breaking major input: must now have `a` or `n`",
            "breaking major input.n: was a number, and is now an integer",
        ]
    );
    assert_eq!(found["findings"][0]["example"], json!({}));
    assert!(found["findings"][1]["refusal"].as_str().unwrap().starts_with("/n must be an integer"));

    // A change for which there are no words still has a finding beside the other.
    new["anyOf"] = json!([{"required": ["a"]}, {"minProperties": 1, "required": ["n"]}]);
    let found = diff(|it| json!({"input_schema": it}), form("number"), new);
    let examples = found["findings"].as_array().unwrap().iter().map(|it| &it["example"]);
    assert_eq!(examples.filter(|it| **it == json!({})).count(), 1, "{found}");

    let number = |kind: &str, most: f64| json!({"type": kind, "maximum": most});
    let found = diff(as_input, number("number", 9.0), number("integer", 5.0));
    let [of_type, of_bound] = [0, 1].map(|index| &found["findings"][index]["example"]["value"]);
    assert!(of_type.as_f64().unwrap().fract() != 0.0 && of_bound.is_u64(), "{found}");
}

#[test]
fn alternatives_of_one_type_are_told_as_alternatives() {
    let with =
        |pattern| json!({"anyOf": [{"const": "latest"}, {"type": "string", "pattern": pattern}]});
    let words = r#"be "latest" or match the pattern ^v"#;
    let found = diff(as_input, json!({"type": "string"}), with("^v"));
    assert_eq!(lines(&found), [format!("breaking major input.value: must now {words}")]);
    let found = diff(as_input, with("^v"), json!({"type": "string"}));
    assert_eq!(lines(&found), [format!("compatible minor input.value: need no longer {words}")]);
    let found = diff(as_input, json!({"type": "string", "pattern": "^v"}), with("^v"));
    let change = format!("must now {words} (had to match the pattern ^v)");
    assert_eq!(lines(&found), [format!("compatible minor input.value: {change}")]);
}

#[test]
fn inputs_may_widen_and_outputs_may_narrow() {
    let (one, two) = (json!({"a": {"type": "string"}}), json!({"a": {"type": "string"}, "b": {}}));
    let found = diff(as_input, object(one.clone(), &["a"]), object(two.clone(), &["a"]));
    assert_eq!(lines(&found), ["compatible minor input.value.b: is a new optional field"]);
    let found = diff(as_input, object(two.clone(), &["a"]), object(one.clone(), &["a"]));
    assert_eq!(lines(&found), ["breaking major input.value.b: was removed"]);
    let found = diff(as_output, object(one.clone(), &["a"]), object(two.clone(), &["a", "b"]));
    assert_eq!(lines(&found), ["compatible minor output.b: is a new required field"]);
    let found = diff(as_output, object(two, &["a", "b"]), object(one, &["a"]));
    assert_eq!(lines(&found), ["breaking major output.b: was removed"]);

    let found = diff(as_output, json!({"type": "string"}), json!({"type": ["string", "null"]}));
    assert_eq!(lines(&found), ["breaking major output: was a string, and is now null or a string"]);
    assert_eq!(found["findings"][0].get("example"), Some(&Value::Null));
}

#[test]
fn a_variant_that_comes_or_goes_is_one_change() {
    let variant = |tag: &str| {
        object(json!({"kind": {"const": tag}, tag: {"type": "integer"}}), &["kind", tag])
    };
    let two = json!({"oneOf": [variant("card"), variant("cash")]});
    let three = json!({"oneOf": [variant("card"), variant("cash"), variant("gift")]});
    let found = diff(as_output, two.clone(), three.clone());
    assert_eq!(lines(&found), ["breaking major output.kind: may now also be \"gift\""]);
    let found = diff(as_input, three, two);
    assert_eq!(lines(&found), ["breaking major input.value.kind: may no longer be \"gift\""]);
}

#[test]
fn another_spelling_is_no_change_and_another_note_is_a_patch() {
    let tree = |name: &str, kind: Value, description: &str| {
        let reference = json!({"$ref": format!("#/$defs/{name}")});
        let fields = json!({"kind": kind, "kids": {"type": "array", "items": reference}});
        let mut node = object(fields, &[]);
        node["description"] = json!(description);
        json!({"$ref": reference["$ref"], "title": name, "$defs": {name: node}})
    };
    let old = tree("Node", json!({"type": ["integer", "null"], "format": "uint8"}), "A\nnode.");
    let kind =
        json!({"anyOf": [{"type": "null"}, {"type": "integer", "minimum": 0.0, "maximum": 255}]});
    for side in [as_input, as_output] {
        let found = diff(side, old.clone(), tree("Branch", kind.clone(), "A node."));
        assert_eq!(found["verdict"], "identical", "{found}");
    }
    let found = diff(as_output, old, tree("Branch", kind, "A branch."));
    assert_eq!(lines(&found)[0], "compatible patch output: its description changed");
    let found = diff(as_input, json!({"default": 1}), json!({"default": 2}));
    assert_eq!(lines(&found), ["compatible patch input.value: its `default` is now 2 (was 1)"]);
}

#[test]
fn the_widest_number_types_hinder_no_proof() {
    let number = |format: &str| json!({"type": if format == "float" { "number" } else { "integer" }, "format": format});
    let form = |required| {
        let fields = json!({"a": number("uint64"), "b": number("int64"), "c": number("float")});
        object(fields, required)
    };
    assert_eq!(diff(as_input, form(&["a"]), form(&[]))["verdict"], "compatible");
    for (old, new, verdict) in [
        (number("uint32"), number("uint64"), "compatible"),
        (number("uint64"), number("float"), "compatible"),
        (number("uint64"), number("int64"), "breaking"),
        (number("uint64"), json!({"type": "integer", "maximum": u64::MAX - 1}), "breaking"),
    ] {
        assert_eq!(diff(as_input, old, new)["verdict"], verdict);
    }
}

#[test]
fn a_field_may_be_named_like_a_keyword() {
    let named = |most: u8| object(json!({"title": {"type": "string", "maxLength": most}}), &[]);
    assert_eq!(diff(as_input, named(9), named(8))["verdict"], "breaking");
}

#[test]
fn what_cannot_be_proved_is_unproven_and_fails() {
    let text = |pattern: &str| contract(as_input(&json!({"type": "string", "pattern": pattern})));
    let desk = Desk::new();
    desk.write("old.json", text(r"^(?=a).+$"));
    desk.write("new.json", text(r"^(?=[ab]).+$"));
    assert_eq!(desk.expect("diff old.json new.json --json", 1, "").json()["verdict"], "unproven");
}

#[test]
fn the_types_of_file_that_a_blob_takes_are_part_of_its_schema() {
    let blob =
        |types: &[&str]| json!({"type": "string", "format": "byte", "allowed_mime_types": types});
    let (png, images) = (blob(&["image/png"]), blob(&["image/*", "application/pdf"]));
    assert_eq!(diff(as_input, png.clone(), images.clone())["bump"], "minor");
    assert_eq!(diff(as_input, images, png.clone())["verdict"], "breaking");
    let form = |required| object(json!({"file": png, "page": {}}), required);
    assert_eq!(diff(as_input, form(&["page"]), form(&[]))["verdict"], "compatible");
}

#[test]
fn a_check_of_our_own_counts_wherever_it_stands() {
    let with = |schema: &Value, keyword: &str, value: Value| {
        let mut schema = schema.clone();
        schema[keyword] = value;
        schema
    };
    let png = |blob: &Value| with(blob, "allowed_mime_types", json!(["image/png"]));
    let hosts = json!({"type": "string", "enum": ["localhost", "192.0.2.1"]});
    let blob = json!({"type": "string", "format": "byte"});
    let listed = with(&blob, "enum", json!(["aGk="]));
    let parts = |format| json!({"allOf": [hosts, {"format": format}]});
    for (old, new) in [
        (&hosts, with(&hosts, "format", json!("ip"))),
        (&hosts, with(&hosts, "format", json!("byte"))),
        (&hosts, parts("ip")),
        (&json!({"const": "localhost"}), json!({"type": "string", "format": "ip"})),
        (&listed, png(&listed)),
        (&listed, png(&blob)),
    ] {
        assert_eq!(diff(as_input, old.clone(), new.clone())["verdict"], "breaking", "{new}");
    }
    let dependent = |x: &Value| json!({"dependencies": {"a": {"properties": {"x": x}}}});
    assert_eq!(diff(as_input, dependent(&blob), dependent(&png(&blob)))["bump"], "major");
}

#[test]
fn a_field_of_any_type_is_seen_to_come_and_go() {
    let found = diff(as_output, object(json!({"a": true}), &[]), object(json!({"b": true}), &[]));
    assert_eq!(
        lines(&found),
        [
            "unproven major output.a: was removed",
            "compatible minor output.b: is a new optional field"
        ]
    );
}

#[test]
fn notes_are_compared_variant_by_variant() {
    let variants = |keyword: &str, notes: [&str; 2]| {
        let variant =
            |tag, note| object(json!({"kind": {"const": tag}, "x": {keyword: note}}), &["kind"]);
        json!({"oneOf": [variant("a", notes[0]), variant("b", notes[1])]})
    };
    for (keyword, verdict) in [("default", "compatible"), ("unit", "unproven")] {
        let found = diff(as_input, variants(keyword, ["g", "kg"]), variants(keyword, ["kg", "g"]));
        assert_eq!((&found["verdict"], lines(&found).len()), (&json!(verdict), 2), "{found}");
    }
}

#[test]
fn a_secret_and_a_unit_may_be_declared_but_not_withdrawn() {
    for note in [json!({"writeOnly": true}), json!({"unit": "kg"})] {
        assert_eq!(diff(as_input, json!({}), note.clone())["bump"], "patch");
        assert_eq!(diff(as_input, note, json!({}))["verdict"], "unproven");
    }
}

#[test]
fn a_constant_that_is_widened_hides_no_lost_secret() {
    let login = |kind: Value, password: Value| json!({"anyOf": [object(json!({"kind": kind, "password": password}), &[]), {"type": "null"}]});
    let old = login(json!({"const": "a"}), json!({"type": "string", "writeOnly": true}));
    let new = login(json!({"type": "string"}), json!({"type": "string"}));
    assert_eq!(diff(as_input, old, new)["bump"], "major");
}

#[test]
fn a_field_that_one_variant_loses_is_missed_although_another_has_it() {
    let variant =
        |kind: &str, field: &str| object(json!({"kind": {"const": kind}, field: {}}), &["kind"]);
    let forms = |field| json!({"oneOf": [variant("a", "x"), variant("b", field)]});
    let found = diff(as_output, forms("x"), forms("y"));
    let removal = r#"x: was removed from the variant "b""#;
    assert!(
        lines(&found).iter().any(|it| it.starts_with("unproven") && it.ends_with(removal)),
        "{found}"
    );

    let mut moved = forms("y");
    moved["properties"] = json!({"x": {}});
    assert_ne!(diff(as_output, forms("x"), moved)["bump"], "major");
}

fn untyped_or_null(field: &str) -> Value {
    json!({"anyOf": [{"properties": {field: {}}}, {"type": "null"}]})
}

#[test]
fn a_field_is_missed_in_an_alternative_that_names_no_type() {
    let found = diff(as_output, untyped_or_null("x"), untyped_or_null("y"));
    assert!(lines(&found).iter().any(|it| it.ends_with("x: was removed")), "{found}");
    assert_eq!(found["bump"], "major");
}

#[test]
fn a_field_is_missed_inside_a_variants_content() {
    let in_object = |field: &str| object(json!({field: {}}), &[]);
    let in_list = |field: &str| json!({"type": "array", "items": in_object(field)});
    let in_tuple = |field: &str| json!({"type": "array", "prefixItems": [in_object(field)]});
    for content in [&in_object as &dyn Fn(&str) -> Value, &in_list, &in_tuple, &untyped_or_null] {
        let variant = |kind: &str, field| {
            object(json!({"kind": {"const": kind}, "data": content(field)}), &["kind", "data"])
        };
        let forms = |field| json!({"oneOf": [variant("a", "x"), variant("b", field)]});
        let found = diff(as_output, forms("x"), forms("y"));
        let removal = r#"x: was removed from the variant "b""#;
        assert!(lines(&found).iter().any(|it| it.ends_with(removal)), "{found}");
        assert_eq!(found["bump"], "major");
    }
}

#[test]
fn a_variant_whose_content_is_narrowed_to_nothing_loses_no_field() {
    let item = object(json!({"x": {}}), &[]);
    let none = json!({"type": "null"});
    let to_null = |content: &Value| (json!({"anyOf": [content, none]}), none.clone());
    let list = json!({"type": "array", "items": item});
    let map = |values: &Value| json!({"type": "object", "additionalProperties": values});
    let emptied = (map(&item), map(&json!(false)));
    for (old, new) in [to_null(&item), to_null(&list), to_null(&map(&item)), emptied] {
        let found = diff(as_output, two_variants(&old, &old), two_variants(&old, &new));
        assert_eq!(found["bump"], "patch", "{found}");
    }
}

/// Two variants with this `data`, which share a constant besides their tag.
fn two_variants(a: &Value, b: &Value) -> Value {
    let variant = |kind: &str, data: &Value| {
        let fields = json!({"api": {"const": "v1"}, "kind": {"const": kind}, "data": data});
        object(fields, &["api", "kind", "data"])
    };
    json!({"oneOf": [variant("a", a), variant("b", b)]})
}

#[test]
fn a_variant_that_takes_any_content_makes_no_other_lose_a_field() {
    let (any, none) = (json!({}), json!({"type": "null"}));
    let nullable = json!({"anyOf": [object(json!({"x": {}}), &[]), none]});
    let found = diff(as_output, two_variants(&any, &nullable), two_variants(&any, &none));
    assert_eq!(found["bump"], "patch", "{found}");
}

#[test]
fn a_key_that_a_map_begins_to_list_may_lose_a_field() {
    let item = object(json!({"x": {}}), &[]);
    let map = |keys| json!({"type": ["object", "null"], "properties": keys, "additionalProperties": item});
    let (kept, lost) = (map(json!({"k": item})), map(json!({"k": object(json!({}), &[])})));
    let found = diff(as_output, two_variants(&kept, &map(json!({}))), two_variants(&kept, &lost));
    let removal = r#"output.data.k.x: was removed from the variant "b""#;
    assert!(lines(&found).iter().any(|it| it.ends_with(removal)), "{found}");
}

#[test]
fn a_new_field_is_not_compared_with_the_items_of_a_list_beside_it() {
    let list = json!({"type": "array", "items": object(json!({"id": {}}), &["id"])});
    let either = |fields| json!({"anyOf": [object(fields, &[]), list]});
    let found = diff(as_output, either(json!({})), either(json!({"note": {"type": "string"}})));
    assert!(matches!(&lines(&found)[..], [it] if it.ends_with("new optional field")), "{found}");
}

#[test]
fn texts_that_variants_swap_in_a_list_are_reported_for_its_items() {
    let data = |text: &str| {
        let list = json!({"type": "array", "items": {"type": "string", "description": text}});
        json!({"anyOf": [object(json!({"note": {"type": "string"}}), &[]), list]})
    };
    let (name, title) = (data("A name."), data("A title."));
    let found = lines(&diff(as_output, two_variants(&name, &title), two_variants(&title, &name)));
    assert_eq!(found, ["compatible patch output.data[]: its description changed"; 2]);
}

#[test]
fn a_default_in_a_variant_of_a_variant_is_reported_once() {
    let variant = |tag: &str, name: &str, default: u8| {
        object(json!({tag: {"const": name}, "n": {"default": default}}), &[tag])
    };
    let with = |default| {
        let mut outer = object(json!({"kind": {"const": "a"}}), &["kind"]);
        outer["oneOf"] = json!([variant("form", "p", default), variant("form", "q", 3)]);
        json!({"oneOf": [outer, variant("kind", "b", 1), variant("kind", "c", 2)]})
    };
    let found = lines(&diff(as_output, with(1), with(2)));
    assert_eq!(found, ["compatible patch output.n: its `default` is now 2 (was 1)"]);
}

#[test]
fn a_field_of_one_or_many_objects_is_not_mixed_with_the_lists_items() {
    let filter = json!({"$ref": "#/$defs/Filter"});
    let some = json!({"anyOf": [filter, {"type": ["array", "null"], "items": filter}]});
    let with = |fields| json!({"$ref": "#/$defs/Filter", "$defs": {"Filter": object(fields, &[])}});
    let old = with(json!({"name": {"type": "string"}, "and": some, "or": some}));
    let new = with(json!({"name": {"type": "string"}, "and": some, "or": some, "note": {}}));
    let found = lines(&diff(as_output, old, new));
    assert!(found.iter().all(|it| it.ends_with("note: is a new optional field")), "{found:#?}");
    assert!(!found.is_empty() && found.iter().all(|it| !it.contains(".name")), "{found:#?}");
}

#[test]
fn the_search_for_a_value_ends() {
    let text = |most: u32| json!({"type": "string", "maxLength": most});
    assert_eq!(diff(as_input, text(1_000_000), text(500_000))["verdict"], "breaking");
    assert_eq!(diff(as_input, text(10_000_000), text(5_000_000))["verdict"], "unproven");

    let tree = |most| {
        let mut tree = json!({"$ref": "#/$defs/n0", "$defs": {"n10": text(most)}});
        for level in 0..10 {
            let child = json!({"$ref": format!("#/$defs/n{}", level + 1)});
            tree["$defs"][format!("n{level}")] =
                object(json!({"a": child, "b": child}), &["a", "b"]);
        }
        tree
    };
    assert_eq!(diff(as_input, tree(9), tree(8))["bump"], "major");
}

#[test]
#[ignore = "needs ../shared"]
fn no_published_break_is_called_compatible_and_safe_changes_are_proved() {
    let (mut safe, mut missed, mut disputed) = (0, Vec::new(), Vec::new());
    for row in shared_rows("schema-changes.jsonl") {
        for label in ["input", "output"] {
            let side = if label == "input" { as_input } else { as_output };
            let found = diff(side, row["old"].clone(), row["new"].clone());
            let case = format!("{} as {label}", row["case"].as_str().unwrap());
            let is_safe = row[format!("safe_as_{label}")] == true;
            safe += usize::from(is_safe);
            match (found["verdict"].as_str().unwrap(), is_safe) {
                ("identical" | "compatible", _) => assert!(is_safe, "{case}: {found}"),
                ("unproven", true) => missed.push(case),
                ("breaking", true) => disputed.push(case),
                _ => {}
            }
        }
    }
    // Its authors enforce no format and send no undeclared field. Here, a value shows each break.
    assert_eq!(
        disputed,
        [
            "format_annotation_changed as input",
            "format_annotation_changed as output",
            "pattern_properties_fall_back_to_additional_properties as input",
        ]
    );
    let safe = safe - disputed.len();
    println!("{} of {safe} safe changes proved; not {missed:?}", safe - missed.len());
    assert!(missed.len() * 10 <= safe, "{missed:?}");
}
