//! The reader of contract files.

use serde_json::json;
use skills_contract::file;
use skills_core::export::Format;

const FILES: [&str; 4] = [
    include_str!("../../contracts/order_place.skill.yaml"),
    include_str!("../../contracts/shapes.skill.yaml"),
    include_str!("../../contracts/words.skill.yaml"),
    include_str!("../../contracts/count.skill.json"),
];

#[test]
fn the_way_a_file_is_saved_changes_nothing() {
    for text in FILES {
        let contract = file::read(text).unwrap();
        for saved in [
            format!("\u{feff}{text}"),
            text.replace('\n', "\r\n"),
            format!("# A comment.\n\n---\n{text}\n\n# Another.\n"),
            text.trim_end().to_owned(),
        ] {
            assert_eq!(file::read(&saved).as_ref(), Ok(&contract));
        }
    }
}

#[test]
fn lines_are_counted_as_an_editor_does() {
    let text =
        format!("\u{feff}# Größe\n\n{}", FILES[0].replace("timeout_ms: 3500", "timeout_ms: 0"))
            .replace('\n', "\r\n");
    let line = text.lines().position(|line| line.contains("timeout_ms")).unwrap() + 1;
    let lines: Vec<_> = file::read(&text).unwrap_err().iter().map(|mistake| mistake.line).collect();
    assert_eq!(lines, [line]);
}

#[test]
fn an_export_reads_back() {
    let texts = [
        "yes",
        "No",
        "on",
        "y",
        "null",
        "~",
        "",
        " ",
        "1.0",
        "1e3",
        "0x1F",
        "0o7",
        "007",
        "1_000",
        ".inf",
        "1:30",
        "2026-01-01",
        "true",
        "<<",
        "=",
        "- a",
        "a: b",
        "a #b",
        "#",
        "*a",
        "&a",
        "!a",
        "%",
        "@",
        "'",
        "\"",
        "\\d",
        " a ",
        "a\n",
        "a\n\n",
        "\n a",
        "a\r\nb",
        "a\n  b\n\tc",
        "\u{0}\u{7f}\u{85}\u{a0}\u{2028}\u{feff}",
        "😀",
        "---",
        "a\n---\nb",
        &"long  words ".repeat(30),
        &"long words\n".repeat(30),
    ];
    let mut contracts = FILES.map(|text| file::read(text).unwrap()).to_vec();
    for text in texts {
        let mut contract = contracts[0].clone();
        contract.description = format!("{text}.{text}");
        contract.output_schema = json!({
            "enum": [text, 1.0, 1e300, 5e-324, -0.01, u64::MAX, i64::MIN, null, [], {}, [[text]]],
            "properties": {text: {"description": text}},
        });
        contracts.push(contract);
    }
    for contract in contracts {
        for format in [Format::Yaml, Format::Json] {
            let text = format.render(&contract);
            assert_eq!(file::read(&text).as_ref(), Ok(&contract), "{text}");
        }
    }
}

#[test]
fn mistakes_in_governance_and_routing_have_their_lines() {
    let head = "name: a\ndescription: A.\noutput_schema: {}\n\
                input_schema: {properties: {file: {type: string, format: byte}}}\n";
    for (terms, line, expected) in [
        ("owner: ' '", 5, "name the person or team"),
        ("goal:\n  description: A.\n  value: -1\n  unit: EUR", 7, "above zero"),
        ("goal:\n  description: A.\n  value: 4 EUR\n  unit: EUR", 7, "write a number"),
        ("goal: {description: A., value: 1}", 5, "the key `unit` is missing"),
        ("priority: 1", 5, "add `accepts`"),
        ("accepts: {}", 5, "say which files"),
        ("accepts:\n  mime:\n  - text/csv\n  - image/pgn", 8, "did you mean \"image/png\"?"),
        ("accepts:\n  magic: [\"\\x89PNG\"]", 6, "single quotes"),
        ("accepts:\n  pattern: (", 6, "invalid pattern"),
        ("accepts:\n  tags: [a]\n  field: flie", 7, "did you mean `file`?"),
    ] {
        let mistakes = file::read(&format!("{head}{terms}\n")).unwrap_err();
        assert_eq!((mistakes.len(), mistakes[0].line), (1, line), "{mistakes:?}");
        assert!(mistakes[0].message.contains(expected), "{mistakes:?}");
    }
}

const HEAD: &str = "name: a\ndescription: A.\ninput_schema: {type: object}\noutput_schema:\n";

#[track_caller]
fn assert_refused(text: &str, line: usize, words: &str) {
    let mistakes = file::read(text).unwrap_err();
    assert!(mistakes[0].line == line && mistakes[0].message.contains(words), "{mistakes:?}");
}

#[test]
fn a_slip_that_is_valid_yaml_costs_no_constraint() {
    for (schema, line, words) in [
        ("  {maximum: 1,5}", 5, "`5` stands here as a key without a value"),
        ("  {maximum: 10,000}", 5, "`000` stands"),
        ("  {description: The size, in bytes}", 5, "`in bytes` stands"),
        ("  {type: string,\n   maxLength:3}", 6, "`maxLength:3` stands"),
        ("  type: string\n  \u{a0}maxLength: 3", 6, "no-break space"),
        ("  type:\u{a0}string\n  maxLength: 3", 6, "line 5 has a no-break space"),
    ] {
        assert_refused(&format!("{HEAD}{schema}\n"), line, words);
    }
    let json = r#"{"name": "a", "description": "A.", "input_schema": {}, "output_schema": {"#;
    for keywords in
        ["// Short.\n\"maxLength\": 3", "/* Short. */ \"maxLength\": 3", "\"const\": 3 // Odd.\n"]
    {
        assert_refused(&format!("{json}\n{keywords}}}}}"), 2, "JSON has no comments");
    }
    assert_refused("\n// The clock\n{\n  \"name\": \"a\"\n}", 2, "JSON has no comments");
    let meant =
        file::read(&format!("{HEAD}  {{default: , enum: [1,5], title: a // b, $id: http://a/b}}"));
    assert_eq!(
        meant.unwrap().output_schema,
        json!({"default": null, "enum": [1, 5], "title": "a // b", "$id": "http://a/b"})
    );
}

#[test]
fn a_version_of_two_numbers_is_refused_as_it_was_written() {
    assert_refused(&format!("{HEAD}  {{}}\nversion: 1.10\n"), 6, "a version is three numbers");
}

#[test]
fn aliases_are_limited_by_what_they_stand_for() {
    let fields: String = (0..200).map(|number| format!("    field_{number}: *text\n")).collect();
    let text = format!("{HEAD}  properties:\n    first: &text {{type: string}}\n{fields}");
    assert_eq!(
        file::read(&text).unwrap().output_schema["properties"]["field_199"]["type"],
        "string"
    );

    let long =
        format!("{HEAD}  title: &long {}\n  enum: [{}]", "a".repeat(1 << 16), "*long, ".repeat(64));
    assert!(file::read(&long).unwrap_err()[0].message.contains("with its aliases written out"));
    assert_refused(
        &format!("{HEAD}  {}{}", "[".repeat(64), "]".repeat(64)),
        5,
        "more than 64 deep",
    );
    assert_refused(&" ".repeat(file::LARGEST + 1), 1, "larger than the limit");
}

#[test]
fn a_comment_is_found_wherever_it_stands() {
    for text in [
        "# Größe\na: 1",
        "a: ß # b",
        "a: 'b' # c",
        "a: \"b\" # c\nd: e",
        "a: | # b\n  c\n",
        "a: |\n  b\n# c\nd: e",
        "a: >\n    b\n  # c\n",
        "a: [b, # c\n  d]",
        "a: # b\nc: d",
        "a: b\r\n\r\n#",
    ] {
        assert!(file::has_comments(text), "{text:?}");
    }
    for text in ["a: b#c", "ß: '#/$defs/A'", "a: |\n  # b\n  c # d\n", "{\"#\": \" # \"}"] {
        assert!(!file::has_comments(text), "{text:?}");
    }
}
