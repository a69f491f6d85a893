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
        "seller_name": "Quillfern Instruments Ltd",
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
