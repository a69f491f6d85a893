use serde_json::json;
use skills_core::prelude::*;
use skills_examples::table::{DataParseCsvSkill, DataParseJsonSkill, Delimiter, Table};

use crate::executor;

async fn csv(text: &str, delimiter: Option<Delimiter>) -> Result<Table, String> {
    let input = (text.as_bytes().to_vec().into(), delimiter);
    let result = DataParseCsvSkill::call(executor(), input).await;
    result.map_err(|error| format!("{} {}", error.code(), error.message()))
}

async fn json(text: &str) -> Result<Table, String> {
    let result = DataParseJsonSkill::call(executor(), text.as_bytes().to_vec().into()).await;
    result.map_err(|error| format!("{} {}", error.code(), error.message()))
}

#[tokio::test]
async fn every_spelling_gives_the_same_table() {
    let expected = json!({"columns": ["id", "cost"], "rows": [{"id": "007", "cost": "1,50"}]});
    for text in [
        "id,cost\n007,\"1,50\"",
        "\u{feff}id;cost\r\n\r\n007;1,50\r\n;\r\n",
        "\nid\tcost\n  \n007\t1,50\n",
        "id| cost\r007|1,50\r",
        "id;cost;\n007;1,50;\n",
        "sep=;\r\nid;cost\r\n007;1,50\r\n",
    ] {
        assert_eq!(json!(csv(text, None).await.unwrap()), expected, "{text:?}");
    }
    for text in
        [r#"[{"id": "007", "cost": "1,50"}]"#, "\u{feff}{\"id\":\"007\",\"cost\":\"1,50\"}\r\n"]
    {
        assert_eq!(json!(json(text).await.unwrap()), expected, "{text:?}");
    }
}

#[tokio::test]
async fn the_caller_settles_an_ambiguous_delimiter() {
    let text = "part;cost,net\nhinge;4,20\n";
    assert!(csv(text, None).await.unwrap_err().starts_with("AMBIGUOUS_DELIMITER"));
    let table = csv(text, Some(Delimiter::Semicolon)).await.unwrap();
    assert_eq!(table.rows[0]["cost,net"], "4,20");
}

#[tokio::test]
async fn quoted_cells_keep_their_text() {
    let table = csv("note\n\"6\"\" bolt,\nzinc \"\n", None).await.unwrap();
    assert_eq!(table.rows[0]["note"], "6\" bolt,\nzinc ");
}

#[tokio::test]
async fn csv_errors_name_the_line() {
    for (text, start) in [
        ("a,b\r\n\r\n\"1\r\n1\",2\r\n3\r\n", "RAGGED_ROW line 5:"),
        ("Stock list\na;b\n1;2\n", "RAGGED_ROW line 2:"),
        ("\na,b,a\n1,2,3\n", "BAD_HEADER line 2: column 3 repeats"),
        ("Stock list,\na,b\n", "BAD_HEADER line 1: column 2 has no name"),
        ("a,b\n1,\"open\n2,x\n", "BAD_QUOTING line 2:"),
        ("a,b\n1,\"open\n2,\"x\"\n", "BAD_QUOTING line 2:"),
        ("\n\n", "EMPTY_FILE"),
        ("a\nb\0", "NOT_TEXT line 2 "),
        ("sep=;\na;b\n1\n", "RAGGED_ROW line 3:"),
        (&format!("{}\n{}", "a".repeat(1 << 20), "1\n".repeat(10_000)), "TOO_LARGE line 33:"),
    ] {
        let error = csv(text, None).await.unwrap_err();
        assert!(error.starts_with(start), "{text:?}: {error}");
    }
}

#[tokio::test]
async fn json_keeps_types_nesting_and_absence() {
    let table =
        json("{\"z\": null, \"id\": 18446744073709551615}\n\n{\"a\": [{\"b\": 0.10}]}").await;
    let rows = json!([{"z": null, "id": u64::MAX}, {"a": [{"b": 0.1}]}]);
    assert_eq!(json!(table.unwrap()), json!({"columns": ["z", "id", "a"], "rows": rows}));
}

#[tokio::test]
async fn json_refuses_what_it_would_lose() {
    let deep = format!("{{\"a\": {}{}}}", "[".repeat(200), "]".repeat(200));
    for (text, start) in [
        ("[{\"a\": {\"b\": 1,\n\"b\": 2}}]", "REPEATED_KEY line 2:"),
        ("{\"a\": 123456789012345678901234567}", "INEXACT_NUMBER line 1:"),
        ("{\"a\": 0.1234567890123456789012}", "INEXACT_NUMBER"),
        ("{\"a\": 1e-999}", "INEXACT_NUMBER"),
        ("[{\"a\": 1},\n2]", "NOT_A_RECORD line 2:"),
        ("[{\"a\": 1}]\n[{\"a\": 2}]", "NOT_A_RECORD line 1:"),
        ("{\"a\": 1}\n{\"a\"", "INVALID_JSON"),
        (&deep, "TOO_LARGE line 1: a file may have at most 64 levels"),
        (&"{}\n".repeat(250_001), "TOO_LARGE line 250001:"),
        (" ", "EMPTY_FILE"),
    ] {
        let error = json(text).await.unwrap_err();
        assert!(error.starts_with(start), "{text:?}: {error}");
    }
}

#[test]
fn a_table_is_routed_by_its_bytes_whatever_it_is_called() {
    let folder = tempfile::tempdir().unwrap();
    for (name, text, skill) in [
        ("ids.json", "{id},invoice\n7,Ada\n", "data_parse_csv@1"),
        ("ids", "\u{feff}\r\n{id};invoice\r\n7;Ada\r\n", "data_parse_csv@1"),
        ("ids.csv", r#"[{"{id}": "7", "invoice": "Ada"}]"#, "data_parse_json@1"),
    ] {
        let path = folder.path().join(name);
        std::fs::write(&path, text).unwrap();
        let output = crate::run(&["route", path.to_str().unwrap(), "--run", "--json"]);
        let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!((output.status.code(), &report["reply_from"]), (Some(0), &json!(skill)));
        assert_eq!(report["reply"]["data"]["rows"], json!([{"{id}": "7", "invoice": "Ada"}]));
    }
}
