//! Public specimen invoices, with the values of their XML. `--nocapture` shows the figures.

use std::time::Instant;

use serde_json::{Value, json};

use super::extract;

/// How many invoices are read right, and how many there are. Any wrong answer fails the test.
async fn read_all(source: &str, prepare: fn(&[u8]) -> Vec<u8>) -> (usize, usize) {
    let folder = format!("{}/../../shared/data/invoices", crate::ROOT);
    let read = |name: &str| {
        std::fs::read(format!("{folder}/{name}")).unwrap_or_else(|e| panic!("{folder}/{name}: {e}"))
    };
    let (mut right, mut refused, mut wrong) = (0, 0, Vec::new());
    let start = Instant::now();
    for line in String::from_utf8(read("expected.jsonl")).unwrap().lines() {
        let mut expected: Value = serde_json::from_str(line).unwrap();
        let file = expected.as_object_mut().unwrap().remove("file").unwrap();
        expected["source"] = json!(source);
        match extract(prepare(&read(file.as_str().unwrap()))).await {
            Ok(invoice) if json!(invoice) == expected => right += 1,
            Ok(invoice) => wrong.push(format!("{file}: {invoice:?}")),
            Err(error) => {
                println!("{file}: {error}");
                refused += 1;
            }
        }
    }
    let all = right + refused + wrong.len();
    assert!(all > 0, "expected.jsonl is empty");
    let each = start.elapsed() / all as u32;
    println!("{source}: {right} right, {refused} refused, {} wrong; {each:.0?} each", wrong.len());
    assert!(wrong.is_empty(), "{wrong:#?}");
    (right, all)
}

/// Renames the key under which a PDF lists its attachments. The length stays, and so each offset.
fn without_attachments(pdf: &[u8]) -> Vec<u8> {
    let key = regex::bytes::Regex::new("/EmbeddedFiles").unwrap();
    key.replace_all(pdf, b"/IgnoredFiles_").into_owned()
}

#[tokio::test]
#[ignore = "needs ../shared"]
async fn all_are_read_from_their_xml() {
    let (right, all) = read_all("xml", <[u8]>::to_vec).await;
    assert_eq!(right, all);
}

#[tokio::test]
#[ignore = "needs ../shared"]
async fn four_in_five_are_read_from_their_text() {
    let (right, all) = read_all("text", without_attachments).await;
    assert!(right * 5 >= all * 4, "{right} of {all}");
}
