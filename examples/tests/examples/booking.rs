use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde_json::{Value, json};
use skills_core::prelude::*;
use skills_examples::booking::{
    AmountValidateSkill, InvoiceBookSkill, Ledger, LedgerReverseSkill, Posting, invoice_book,
};
use skills_examples::invoice::Scan;
use skills_examples::invoice::v1::Invoice;
use tempfile::TempDir;

use crate::{program, sample};

struct Office {
    executor: Executor,
    ledger: PathBuf,
    _folder: TempDir,
}

fn office() -> Office {
    let folder = tempfile::tempdir().unwrap();
    let ledger = folder.path().join("ledger.jsonl");
    let builder = Executor::builder().provide(Ledger::at(&ledger));
    Office { executor: builder.build().unwrap(), ledger, _folder: folder }
}

fn entries(ledger: &Path) -> Vec<Value> {
    let text = fs::read_to_string(ledger).unwrap();
    let read = |line| serde_json::from_str(line).unwrap();
    text.lines().map(read).collect()
}

fn scan(seller: &str, total: &str) -> Scan {
    let text =
        format!("Invoice\nFrom: {seller}\nInvoice no: 12345678\nDate: 2026-12-31\nTotal: {total}");
    Scan { image_bytes: text.into_bytes().into() }
}

fn invoice(number: u32, amount: f64) -> Invoice {
    Invoice {
        invoice_number: format!("{number:08}"),
        issue_date: "2026-12-31".parse().unwrap(),
        amount,
        seller_name: "Quillfern Ltd".into(),
    }
}

#[tokio::test]
async fn an_invoice_is_posted_once() {
    let office = office();
    let book = |scan| InvoiceBookSkill::call(&office.executor, scan);
    let posting = book(scan("Quillfern Ltd", "120.00")).await.unwrap();
    let invoice = invoice(12_345_678, 120.0);
    assert_eq!((posting.line, &posting.invoice), (1, &invoice));

    let error = book(scan("Quillfern Ltd", "99.00")).await.unwrap_err();
    assert_eq!(error.code(), "ALREADY_POSTED");
    assert_eq!(entries(&office.ledger), [json!({"posted": invoice})]);

    let of_another_seller = book(scan("Marrowgate Inc.", "120.00")).await.unwrap();
    assert_eq!(of_another_seller.line, 2);
}

#[tokio::test]
async fn a_step_that_fails_is_named_and_nothing_is_posted() {
    let office = office();
    let parts = Scan { image_bytes: sample("parts.csv").into() };
    let large = scan("Quillfern Ltd", "100,000.01");
    for (scan, step, code) in [
        (parts, "invoice_extraction", "NO_INVOICE_DETECTED"),
        (large, "amount_validate", "ABOVE_LIMIT"),
    ] {
        let booked = InvoiceBookSkill::call(&office.executor, scan).await;
        let error = booked.unwrap_err();
        assert_eq!((error.step(), error.code()), (Some(step), code));
    }
    assert!(!office.ledger.exists());
}

#[tokio::test]
async fn an_amount_has_whole_cents() {
    let validate = |amount| AmountValidateSkill::call(crate::executor(), invoice(1, amount));
    for amount in [0.01, 0.29, 1.15, 99_999.99, 100_000.0] {
        assert_eq!(validate(amount).await.unwrap().amount, amount);
    }
    assert_eq!(validate(1.005).await.unwrap_err().code(), "TOO_PRECISE");
}

#[derive(Debug, thiserror::Error, SkillError)]
enum PayError {
    /// The bank is closed.
    #[error("the bank is closed")]
    BankClosed,
}

/// Never pays.
#[skill]
async fn invoice_pay(#[input] _posting: Posting) -> Result<(), PayError> {
    Err(PayError::BankClosed)
}

#[tokio::test]
async fn a_later_failure_reverses_the_posting() {
    let (office, scan) = (office(), scan("Quillfern Ltd", "120.00"));
    let book_and_pay = invoice_book().then(InvoicePaySkill);
    let paid = book_and_pay.run(&office.executor, scan.clone()).await;
    assert_eq!(paid.unwrap_err().code(), "BANK_CLOSED");
    let posted = json!({"posted": invoice(12_345_678, 120.0)});
    let reversed = json!({"reversed": {"line": 1}});
    assert_eq!(entries(&office.ledger), [posted, reversed]);

    let again = InvoiceBookSkill::call(&office.executor, scan.clone()).await;
    assert_eq!(again.unwrap().line, 3);
    // This run posts nothing, so it has nothing to take back.
    let paid = book_and_pay.run(&office.executor, scan).await;
    assert_eq!(paid.unwrap_err().code(), "ALREADY_POSTED");
    assert_eq!(entries(&office.ledger).len(), 3);
}

#[tokio::test]
async fn only_a_real_posting_is_reversed_and_only_once() {
    let office = office();
    let reverse = |line, amount| {
        let invoice = invoice(12_345_678, amount);
        LedgerReverseSkill::call(&office.executor, Posting { line, invoice })
    };
    assert_eq!(reverse(1, 120.0).await.unwrap_err().code(), "NOT_POSTED");
    assert!(!office.ledger.exists());

    let booked = InvoiceBookSkill::call(&office.executor, scan("Quillfern Ltd", "120.00"));
    booked.await.unwrap();
    for (line, amount) in [(0, 120.0), (2, 120.0), (1, 99.0)] {
        let error = reverse(line, amount).await.unwrap_err();
        assert_eq!(error.code(), "NOT_POSTED");
    }
    reverse(1, 120.0).await.unwrap();
    reverse(1, 120.0).await.unwrap();
    assert_eq!(entries(&office.ledger).len(), 2);
}

#[tokio::test]
async fn a_damaged_ledger_is_left_alone() {
    let office = office();
    let input = json!(invoice(1, 5.0)).to_string();
    for damaged in [&b"{\"posted\": {\"M\xc3"[..], b"{\"reversed\": {\"line\": 1}}", b"x\n"] {
        fs::write(&office.ledger, damaged).unwrap();
        let reply = office.executor.call_json("ledger_post", &input).await;
        assert_eq!(reply.error().unwrap().code(), "LEDGER_DAMAGED");
        assert_eq!(fs::read(&office.ledger).unwrap(), damaged);
    }
}

#[test]
fn processes_that_race_post_each_invoice_once() {
    const INVOICES: u32 = 50;
    let folder = tempfile::tempdir().unwrap();
    let line = |number| format!("{}\n", json!(invoice(number, 5.0)));
    let batch: String = (0..INVOICES).map(line).collect();
    fs::write(folder.path().join("batch.jsonl"), batch).unwrap();

    let racers = [(); 4].map(|()| {
        (program().current_dir(&folder).env("LEDGER_FILE", "books"))
            .args(["call", "ledger_post", "--batch", "batch.jsonl"])
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    });
    let replies = racers.map(|racer| racer.wait_with_output().unwrap().stdout);
    let replies = String::from_utf8(replies.concat()).unwrap();
    let refused = replies.matches("ALREADY_POSTED").count();
    assert_eq!(refused, 3 * INVOICES as usize);

    let mut posted = entries(&folder.path().join("books"));
    posted.sort_by_key(Value::to_string);
    let each_once = (0..INVOICES).map(|number| json!({"posted": invoice(number, 5.0)}));
    assert_eq!(posted, Vec::from_iter(each_once));
}

#[test]
fn only_a_posting_makes_the_default_file() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in.pdf"), sample("invoice-en.pdf")).unwrap();
    for (skill, has_ledger) in [("invoice_extraction", false), ("invoice_book", true)] {
        let output = (program().current_dir(&folder).env_remove("LEDGER_FILE"))
            .args(["call", skill, "image_bytes=@in.pdf"])
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        assert_eq!(folder.path().join("ledger.jsonl").exists(), has_ledger);
    }
}
