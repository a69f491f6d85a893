use serde_json::{Value, json};

use crate::run;

fn call(name: &str, argument: &str) -> (Option<i32>, Value) {
    let output = run(&["call", name, argument]);
    (output.status.code(), serde_json::from_slice(&output.stdout).unwrap())
}

#[test]
fn reads_an_invoice_from_a_file() {
    let (status, reply) = call("invoice_extraction", "image_bytes=@samples/invoice-en.pdf");
    let invoice = json!({
        "invoice_number": "QF-20260417",
        "issue_date": "2026-12-31",
        "amount": 1234.56,
        "currency": "GBP",
        "seller_name": "Quillfern Instruments Ltd",
        "source": "text",
    });
    assert_eq!((status, &reply["data"]), (Some(0), &invoice));
}

#[test]
fn a_declared_error_fails_the_command() {
    let (status, reply) = call("invoice_extraction", "image_bytes=@samples/parts.csv");
    assert_eq!((status, &reply["error"]["code"]), (Some(1), &json!("NO_INVOICE_DETECTED")));
}

#[test]
fn both_parsers_take_a_file() {
    let (_, csv) = call("data_parse_csv", "file=@samples/parts.csv");
    let (_, json) = call("data_parse_json", "file=@samples/parts.json");
    assert_eq!(csv["data"]["rows"][0]["price"], "4.20");
    assert_eq!(json["data"]["rows"][0]["price"], 4.2);
}

#[test]
fn the_read_only_skills_pass_every_level_and_show_their_cases() {
    let output = run(&["test", "--random", "40", "--json"]);
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    for skill in report["skills"].as_array().unwrap() {
        let levels = skill["levels"].as_array().unwrap();
        let has_examples = levels.iter().any(|it| it["name"] == "examples" && it["rate"] == 1.0);
        assert!(skill["ok"] == true && has_examples == skill["left_out"].is_null(), "{skill:#}");
    }
    assert!(output.status.success());

    let page = String::from_utf8(run(&["export", "--format", "markdown"]).stdout).unwrap();
    assert!(
        page.contains("### german_pdf\n\n```json\n{\n  \"image_bytes\": \"@german_pdf.pdf\"\n}")
    );
}

#[test]
fn booking_stops_at_whichever_step_fails() {
    let folder = tempfile::tempdir().unwrap();
    let ledger = folder.path().join("ledger.jsonl");
    let arguments = ["test", "invoice_book", "--level", "4", "--allow", "invoice_book", "--json"];
    let mut command = crate::program();
    command.current_dir(crate::ROOT).env("LEDGER_FILE", &ledger).args(arguments);
    let report: Value = serde_json::from_slice(&command.output().unwrap().stdout).unwrap();
    let level = &report["skills"][0]["levels"][0];
    assert_eq!((&level["rate"], &level["left_out"]), (&json!(1.0), &json!(0)), "{level:#}");
    assert!(!ledger.exists() && !level.to_string().contains("stand-ins"));
}
