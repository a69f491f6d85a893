//! The habits of real clients and models.

use serde_json::{Value, json};
use skills_core::{CodedError, Contract, Executor};

use super::{data, query, send};
use crate::support::{builder, code, mistakes};

fn echo(fields: Value, is_read_only: bool) -> skills_core::Builder {
    let mut contract = Contract::new("echo", "Gives back its input.");
    (contract.input_schema, contract.read_only) = (json!({"properties": fields}), is_read_only);
    builder(&[]).register(contract, async |input: Value, _| Ok::<_, CodedError>(input))
}

async fn received(executor: &Executor, input: Value) -> Option<Value> {
    executor.call_json("echo", input.to_string()).lenient().await.data().cloned()
}

#[tokio::test]
async fn what_a_client_adds_is_dropped_from_the_top_and_counted() {
    let fields = json!({"n": {"type": "integer"}, "inner": {"properties": {}}});
    let executor = echo(fields, false).ignore_argument("sessionId").build().unwrap();
    let added = json!({"n": 1, "toolCallId": "c1", "wait_for_previous": true, "sessionId": "s"});
    assert_eq!(received(&executor, added.clone()).await, Some(json!({"n": 1})));
    assert_eq!(executor.health("echo").unwrap().total().repairs, 1);
    assert_eq!(code(&executor.call_json("echo", added.to_string()).await), "INVALID_INPUT");
    for refused in [json!({"inner": {"toolCallId": "c1"}}), json!({"toolCallId": "c1", "other": 1})]
    {
        assert_eq!(received(&executor, refused).await, None);
    }
    let own = echo(json!({"toolCallId": {"type": "integer"}}), false).build().unwrap();
    assert_eq!(received(&own, json!({"toolCallId": "1"})).await, Some(json!({"toolCallId": 1})));
    assert_eq!(received(&own, json!({"toolCallId": "c1"})).await, None);
}

#[tokio::test]
async fn a_text_for_nothing_is_left_out_of_a_read_and_refused_for_a_write() {
    let fields = json!({
        "limit": {"type": ["integer", "null"]},
        "since": {"type": "string", "format": "date"},
        "code": {"type": "string", "pattern": "^[0-9]+$"},
        "state": {"enum": ["open", "closed"]},
        "labels": {"type": "array", "items": {"type": "string"}},
        "text": {"type": "string"},
    });
    let [read, write] = [true, false].map(|is_read| echo(fields.clone(), is_read).build().unwrap());
    for nothing in ["", "null"] {
        for field in ["limit", "since", "code", "state", "labels"] {
            let input = json!({field: nothing, "text": nothing});
            assert_eq!(received(&read, input.clone()).await, Some(json!({"text": nothing})));
            assert_eq!(received(&write, input).await, None, "{field}");
        }
    }
    let required = json!({"filter": {"kind": "year", "value": ""}});
    assert_eq!(mistakes(&query(required).await), [r#"/filter/value: must be an integer, got """#]);
}

#[tokio::test]
async fn one_value_becomes_a_list_unless_it_may_be_several() {
    let list = |items: Value| json!({"type": "array", "items": items});
    let (texts, numbers) = (list(json!({"type": "string"})), list(json!({"type": "integer"})));
    let rows = list(json!({"type": "object", "properties": {"n": {"type": "integer"}}}));
    for (schema, sent, expected) in [
        (&texts, json!("good first issue"), json!(["good first issue"])),
        (&numbers, json!(7), json!([7])),
        (&numbers, json!("7"), json!([7])),
        (&rows, json!({"n": "1"}), json!([{"n": 1}])),
        (&list(json!({"enum": ["EUR"]})), json!("eur"), json!(["EUR"])),
    ] {
        assert_eq!(data(&send(schema.clone(), &sent.to_string()).await)["x"], expected);
    }
    let pair = json!({"type": "array", "prefixItems": [{"type": "integer"}, {"type": "integer"}]});
    for (schema, sent) in [
        (&texts, json!("bug, docs")),
        (&texts, json!("['bug']")),
        (&texts, json!(7)),
        (&rows, json!({})),
        (&pair, json!(1)),
        (&list(numbers.clone()), json!([1, 2])),
    ] {
        assert_eq!(code(&send(schema.clone(), &sent.to_string()).await), "INVALID_INPUT", "{sent}");
    }
}

#[tokio::test]
async fn base64_in_another_spelling_is_repaired() {
    let blob = async |text: &str| {
        send(json!({"type": "string", "format": "byte"}), &json!(text).to_string()).await
    };
    for text in
        ["+/+/AQ", "-_-_AQ==", "-_-_AQ", "+/+/\r\nAQ==\r\n", "data:image/png;base64,+/+/AQ=="]
    {
        assert_eq!(data(&blob(text).await)["x"], "+/+/AQ==", "{text}");
    }
    let names = ["attachment_1", "Invoice_2024", "123e4567-e89b-12d3-a456-426614174000", "="];
    let others = ["hello world", "+/-_AQ", "ab\ncdef", "report.pdf", "data:text/plain,abcd", "QR"];
    for text in names.into_iter().chain(others) {
        assert_eq!(code(&blob(text).await), "INVALID_INPUT", "{text}");
    }
}

#[tokio::test]
async fn letter_case_is_left_alone_where_it_may_have_a_meaning() {
    let choose = async |variant: &str, sent: &str| {
        send(json!({"enum": [variant, "kW"]}), &json!(sent).to_string()).await
    };
    for (variant, sent) in [
        ("mW", "MW"),
        ("MW", "mw"),
        ("MB", "Mb"),
        ("m", "M"),
        ("MBps", "Mbps"),
        ("mwh", "MWh"),
        ("5m", "5M"),
        ("mbar", "Mbar"),
        ("Mb/sec", "MB/sec"),
        ("kb/sec", "KB/SEC"),
    ] {
        assert_eq!(code(&choose(variant, sent).await), "INVALID_INPUT", "{sent}");
    }
    for (variant, sent) in
        [("EUR", "eur"), ("Slow", "SLOW"), ("InProgress", "inprogress"), ("in_stock", "IN_STOCK")]
    {
        assert_eq!(data(&choose(variant, sent).await)["x"], variant);
    }
}

#[tokio::test]
async fn a_whole_number_that_a_float_would_round_is_not_repaired() {
    for rounded in ["9007199254740993", "-9007199254740993.0", "9007199254740993.00"] {
        assert_eq!(code(&query(json!({"ratio": rounded})).await), "INVALID_INPUT", "{rounded}");
    }
    assert_eq!(
        data(&query(json!({"ratio": "9007199254740992"})).await)["ratio"],
        9_007_199_254_740_992.0
    );
}
