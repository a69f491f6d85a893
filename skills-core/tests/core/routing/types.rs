use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use skills_core::routing::File;
use skills_schema::sniff::media_type;

use super::{PNG, TABLE, utf16};

const INVOICES: [&str; 2] = [
    "INVOICE\nAcme Ltd\nNo. 4711\nDate: 2026-01-02\nTotal: 12.50 EUR\n",
    "Invoice 17, March\nTotal 1,200.00\nDue soon\n",
];

const TEXTS: &[(&str, &[&str])] = &[
    (
        "text/csv",
        &[
            TABLE,
            "{id},name\n7,Ada\n",
            "{,name\n7,Ada\n",
            "{\"a\":1},name\n{\"a\":2},Ada\n",
            "{\"a,name\n7,Ada\n",
            "{};name\n7;Ada",
            "{id}\n7\n8\n",
            "[1],[2]\n3,4\n",
            "<id>,name\n7,Ada\n",
            "<id>,<name>\n1,<none>",
            "BMI,age\n22,40\n",
            "MZ|GIF\n1|2\n",
            "kind,start\npdf,%PDF-1.7\n",
            "note,id\n\"two\nlines, \"\"quoted\"\"\",1\n",
            "Prices in May\npart;price\nhinge;4,20\nbolt;0,10\n",
        ],
    ),
    ("text/tab-separated-values", &["name\tplace\nAda\tLeeds, UK\n", "{\"a\":1}\t2\n{\"a\":2}\t3"]),
    ("text/plain", &INVOICES),
    (
        "application/json",
        &[
            "{}",
            "[1,2]",
            "[{\"a\":1,\"b\":2},\n{\"a\":3,\"b\":4}]",
            "{\n\"a\": 1,\n}",
            "{\"a\": [1,",
        ],
    ),
    (
        "application/x-ndjson",
        &["{\"a\":1,\"b\":2}\n{\"a\":3,\"b\":4}\n", "{\"a\":1,\"b\":2}\n{\"a\":3,b:4}\n"],
    ),
    ("application/xml", &["<?xml version=\"1.0\"?>\n<a/>", "<!-- <svg> -->\n<list>\n</list>\n"]),
    ("image/svg+xml", &["<?xml version=\"1.0\"?>\n<svg width=\"1\"/>"]),
    ("text/html", &["<!DOCTYPE html>\n<title>a, b</title>\n<p>c, d", "<html>\n</html>"]),
    ("text/plain", &["", "hello", "Dear Ada,\n\nthanks, Bob\n", "{name} is here.\nSo are we."]),
];

#[test]
fn a_text_has_its_type_however_it_is_saved() {
    for (expected, texts) in TEXTS {
        for text in *texts {
            let saved = [
                text.as_bytes().to_vec(),
                format!("\u{feff}{text}").into(),
                format!("\n \n{text}\n\n").into(),
                text.replace('\n', "\r\n").into(),
                utf16(text),
            ];
            for (way, bytes) in saved.iter().enumerate() {
                assert_eq!(
                    File::new(bytes).media_type(),
                    *expected,
                    "{text:?}, saved in way {way}"
                );
            }
        }
    }
    assert_eq!(media_type(b"\xdcbung;Gr\xf6\xdfe\n1;2\n"), "text/csv", "Windows-1252");
}

#[test]
fn a_large_text_has_its_type_wherever_the_head_ends() {
    for padding in 0..12 {
        let pad = "x".repeat(padding);
        let json = format!("[\"{pad}\",\n{}0]", "-1.5e3,true,\"é\\u00e9\",\n".repeat(9000));
        assert_eq!(media_type(json.replace('\n', "").as_bytes()), "application/json");
        assert_eq!(media_type(json.as_bytes()), "application/json");
        let table = format!("{{id}}{pad},note\n{}", format!("7,{}\n", "é".repeat(999)).repeat(99));
        assert_eq!(media_type(table.as_bytes()), "text/csv");
        assert_eq!(media_type(&utf16(&table)), "text/csv");
    }
}

#[test]
fn a_signature_gives_the_registered_name() {
    let zip = |names: &[&str]| -> Vec<u8> {
        let entry = |name: &&str| [b"PK\x03\x04", &[0; 26][..], name.as_bytes(), &[0; 40]].concat();
        names.iter().flat_map(entry).collect()
    };
    let word = zip(&["_rels/.rels", "docProps/core.xml", "docProps/app.xml", "word/document.xml"]);
    assert!(media_type(&word).ends_with("wordprocessingml.document"));
    assert_eq!(media_type(&zip(&["notes.txt", "word/list.txt"])), "application/zip");
    assert_eq!(media_type(PNG), "image/png");
    assert_eq!(media_type(b"%PDF-1.7\n"), "application/pdf");
    assert_eq!(media_type(b"\xff\xd8\xff\xe0"), "image/jpeg");
    assert_eq!(media_type(b"RIFF\0\0\0\0WAVEfmt "), "audio/wav");
    assert_eq!(media_type(b"\x01\x02\x03"), "application/octet-stream");
}

#[test]
fn a_name_counts_only_where_the_bytes_leave_it_open() {
    let routed_as = |bytes: &[u8], name| File::new(bytes).named(name).media_type();
    assert_eq!(routed_as(TABLE.as_bytes(), "parts.json"), "text/csv");
    assert_eq!(routed_as(PNG, "parts.csv"), "image/png");
    assert_eq!(routed_as(b"part,price\n", "PARTS.CSV"), "text/csv");
    assert_eq!(routed_as(b"some words", "scan.pdf"), "text/plain");
}

#[test]
fn a_guess_yields_to_the_name() {
    for (text, name, expected) in [
        ("INVOICE\nAcme Ltd\nNo. 4711\n", "a.txt", "text/plain"),
        ("Invoice 17, March\nTotal 1,200.00\n", "a.TXT", "text/plain"),
        ("{\n1\n2", "a.csv", "text/csv"),
        ("<id>\n<none>", "a.csv", "text/csv"),
        ("a,b,c\t1\nd,e,f\t2\n", "a.tsv", "text/tab-separated-values"),
    ] {
        assert_eq!(File::new(text).named(name).media_type(), expected, "{text:?}");
        assert_eq!(media_type(text.as_bytes()), "text/plain", "{text:?}");
    }
    assert_eq!(File::new(TABLE).named("parts.txt").media_type(), "text/csv");
}

#[test]
fn a_guess_keeps_the_skills_for_prose_unless_the_name_confirms_it() {
    let accepting = |mime| serde_json::json!({"accepts": {"mime": [mime]}});
    let skills = [("prose", accepting("text/plain")), ("table", accepting("text/csv"))];
    let executor = super::echoes(skills).build().unwrap();
    let kept = |text: &str, name: &str| {
        let file = File::new(text).named(name);
        let route = executor.plan_route(&file, &skills_core::Caller::new("importer"));
        route.candidates.iter().map(|it| it.contract().name.clone()).collect::<Vec<_>>()
    };
    assert_eq!(kept("id\n7\n", "list"), ["prose", "table"]);
    assert_eq!(kept("id\n7\n", "list.csv"), ["table"]);
    assert_eq!(kept("id\n7\n", "list.txt"), ["prose"]);
    assert_eq!(kept(TABLE, "list"), ["table"]);
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_brace_before_a_table_never_makes_it_json(
        first in "[{\\[][a-z0-9 :{}\\]]{0,8}",
        delimiter in "[,;|]",
        rows in 1..5usize,
    ) {
        let table = format!("{first}{delimiter}name\n{}", format!("7{delimiter}Ada\n").repeat(rows));
        prop_assert_eq!(File::new(&table).media_type(), "text/csv");
    }
}
