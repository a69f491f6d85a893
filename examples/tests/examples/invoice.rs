use serde_json::json;
use skills_core::prelude::*;
use skills_examples::invoice::{Invoice, InvoiceExtractionSkill, Scan};

use crate::{executor, sample};

const NUMBER: &str = "Invoice no: 12345678";
const DATE: &str = "Date: 2026-12-31";
const TOTAL: &str = "Total: 120.00";
const SELLER: &str = "From: Quillfern Ltd";
const PLAIN: &str = "12345678 2026-12-31 120 Quillfern Ltd";

/// The four fields, or the code and the message.
async fn read(bytes: impl Into<Vec<u8>>) -> String {
    let scan = Scan { image_bytes: bytes.into().into() };
    match InvoiceExtractionSkill::call(executor(), scan).await {
        Ok(Invoice { invoice_number, issue_date, amount, seller_name }) => {
            format!("{invoice_number} {issue_date} {amount} {seller_name}")
        }
        Err(error) => format!("{} {}", error.code(), error.message()),
    }
}

/// Reads a plain invoice in which `text` stands in place of one line.
async fn read_with(line: &str, text: &str) -> String {
    read(["Invoice", SELLER, NUMBER, DATE, TOTAL].join("\n").replace(line, text)).await
}

async fn assert_missing(line: &str, field: &str, cases: &[(&str, &str)]) {
    for (text, reason) in cases {
        let answer = read_with(line, text).await;
        let is_missing = answer.starts_with(&format!("FIELD_MISSING {field}: "));
        assert!(is_missing && answer.contains(reason), "{text:?}: {answer}");
    }
}

#[tokio::test]
async fn reads_the_samples() {
    for (name, expected) in [
        ("invoice-en.pdf", "QF-20260417 2026-12-31 1234.56 Quillfern Instruments Ltd"),
        ("invoice-de.pdf", "2026030042 2026-03-03 2558.5 Möwenfeld Werkzeugbau GmbH & Co. KG"),
        ("invoice-zh.pdf", "26031875 2026-06-18 8480 青砚云帆（上海）科技有限公司"),
        ("invoice-en.txt", "100045872 2026-11-23 2796.81 Larchmere Freight LLC"),
        ("invoice-de.txt", "CH-202600318 2026-09-14 12323.4 Föhnwald Druckerei AG"),
        ("invoice-zh.txt", "04471902 2026-01-09 1234.56 宁波栖鹭纸业有限公司"),
    ] {
        assert_eq!(read(sample(name)).await, expected, "{name}");
    }
}

#[tokio::test]
async fn finds_each_field_among_its_lookalikes() {
    for (line, text) in [
        (NUMBER, "Order no: 55550000  Invoice #12345678"),
        (NUMBER, "Invoice no:   12345678          7 Tanners Yard"),
        (NUMBER, "Customer no\tInvoice no\n55550000\t12345678"),
        (NUMBER, "发票号码：１２３４５６７８"),
        (DATE, "Due date: 2027-01-30\nDate\n31 December 2026"),
        (DATE, "Due  date: 2027-01-30\nDate: 2026-12-31"),
        (DATE, "| Delivery date | Date |\n|---|---|\n| 2026-12-01 | 2026-12-31 |"),
        (DATE, "Rechnung Nr. 12345678 vom 31.12.2026"),
        (DATE, "28217 Bremen\nBremen, den 31.12.2026"),
        (TOTAL, "Total 100.00\nVAT 20% 20.00\nTotal 120.00"),
        (TOTAL, "Total ...... 120.00\nPaid 50.00\nBalance due 70.00"),
        (TOTAL, "Total net 100.00\nTotal VAT 20.00\nTotal (EUR)   120,00"),
        (TOTAL, "Item   Qty   Total\nProbe  1     100.00\nAmount due   USD   120.00"),
        (TOTAL, "Subtotal  Tax    Total\n100.00    20.00  120.00"),
        (TOTAL, "Gesamtbetrag / Total: 120,00 €\nenthaltene MwSt: 20,00 €"),
        (SELLER, "Bill to:             Seller:\nMarrowgate Inc.      Quillfern Ltd"),
        (SELLER, "Vendor:  Quillfern  Ltd, 7 Tanners Yard"),
        (SELLER, "Buyer\nName: Marrowgate Inc.\nSeller\nName: Quillfern Ltd"),
        (SELLER, "Quillfern Ltd\nBill to\nMarrowgate Inc."),
    ] {
        assert_eq!(read_with(line, text).await, PLAIN, "{text:?}");
    }
}

#[tokio::test]
async fn never_guesses_the_number() {
    let cases = [
        ("Invoice no:\nOrder no: 55550000", "no label"),
        ("Invoice no: INV-12345678", "\"INV-12345678\""),
        ("Invoice no: 12345678/2", "\"12345678/2\""),
        ("Invoice no: 1234567890123", "8 to 12 digits"),
        ("Invoice no: 12345678  01", "12345678 or 01"),
        ("Invoice no: 12345678\nInvoice no: 12345679", "12345678 or 12345679"),
    ];
    assert_missing(NUMBER, "invoice_number", &cases).await;
}

#[tokio::test]
async fn never_guesses_the_date() {
    let cases = [
        ("Date: 03/04/2026", "2026-03-04 or 2026-04-03"),
        ("Due date: 2027-01-30\nLieferdatum: 01.12.2026", "no label"),
        ("Order no: 55   Date: 2026-12-01", "no label"),
        ("Delivery\ndate\n2026-12-01", "no label"),
        ("Date         Description\n2026-12-01   Repair", "no label"),
        ("Invoice date: 30.02.2026\nDate: 2026-12-01", "calendar"),
    ];
    assert_missing(DATE, "issue_date", &cases).await;
}

#[tokio::test]
async fn never_guesses_the_total() {
    let cases = [
        ("Subtotal 100.00\nTax 20.00", "no label"),
        ("Total 100.00\nVAT 20.00", "may be a subtotal"),
        ("Total 100.00\nVAT\n20.00", "may be a subtotal"),
        ("Total 100.00\nShipping 20.00", "may be a subtotal"),
        ("Total   100.00   excl. VAT", "no label"),
        ("Total   (   120.00   )", "no label"),
        ("Total 100.00\nAmount due 120.00", "100 or 120"),
        ("Total: 1   234,56", "1 or 234.56"),
        ("Total: 1.234", "1234 or 1.234"),
        ("Deposit 50.00\nBalance due 70.00", "only a balance"),
        ("Total: 0.00", "under 0.01"),
        ("Total: -120.00", "found -120"),
        ("Total   120.00   CR", "found -120"),
    ];
    assert_missing(TOTAL, "amount", &cases).await;
}

#[tokio::test]
async fn never_guesses_the_seller() {
    let long = format!("From: {} Ltd", "Q".repeat(97));
    let cases = [
        ("Bill to:\nMarrowgate Inc.", "no seller's label"),
        ("From: N/A", "no seller's label"),
        ("From:\nPayment within 30 days", "no seller's label"),
        ("Quillfern Ltd        Marrowgate Inc.", "Quillfern Ltd or Marrowgate Inc."),
        ("Atelier Nebelgrau\nTannwinkel AG", "seller or the addressee"),
        ("From:\nQuillfern Precision\nInstruments Ltd", "Quillfern Precision or Instruments Ltd"),
        (&long, "101 characters"),
    ];
    assert_missing(SELLER, "seller_name", &cases).await;
}

#[tokio::test]
async fn other_documents_are_not_invoices() {
    for text in [
        String::new(),
        "Thank you, the invoice arrived today.".to_owned(),
        ["Credit note 55550000", SELLER, NUMBER, DATE, TOTAL].join("\n"),
        ["Quotation", SELLER, "No: 12345678", DATE, TOTAL].join("\n"),
    ] {
        assert!(read(text.as_str()).await.starts_with("NO_INVOICE_DETECTED"), "{text:?}");
    }
}

#[tokio::test]
async fn says_why_a_file_cannot_be_decoded() {
    let pdf = sample("invoice-en.pdf");
    for (bytes, reason) in [
        (&pdf[..pdf.len() / 2], "cut short"),
        (b"%PDF-1.7\nnothing\n%%EOF", "damaged"),
        (&sample("no-text.pdf"), "no readable text layer"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "an image"),
        (b"Rechnung f\xfcr", "not UTF-8"),
    ] {
        let answer = read(bytes).await;
        assert!(answer.starts_with("IMAGE_CORRUPT") && answer.contains(reason), "{answer}");
    }
}

#[tokio::test]
async fn after_a_fault_the_fallback_reads_short_text_and_nothing_else() {
    let executor = Executor::builder()
        .only(["invoice_extraction", "invoice_extraction_plain"])
        .stand_in("invoice_extraction", async |_: Scan, _| {
            Err::<Invoice, Internal>(std::io::Error::other("the worker is lost").into())
        })
        .build()
        .unwrap();
    let call = |bytes: Vec<u8>| {
        let input = json!({"image_bytes": Blob::from(bytes)}).to_string();
        executor.call_json("invoice_extraction", input)
    };

    let reply = call(sample("invoice-en.txt")).await;
    assert_eq!(reply.answered_by(), Some("invoice_extraction_plain@1"));
    assert_eq!(reply.data().unwrap()["amount"], 2796.81);

    let long = [sample("invoice-en.txt"), vec![b'\n'; 64 << 10]].concat();
    for bytes in [sample("invoice-en.pdf"), long] {
        assert_eq!(call(bytes).await.error().unwrap().code(), "UNKNOWN_ERROR");
    }
}

#[tokio::test]
async fn each_sample_is_routed_here() {
    for name in ["de.pdf", "de.txt", "en.pdf", "en.txt", "zh.pdf", "zh.txt"] {
        let bytes = crate::sample(&format!("invoice-{name}"));
        let routed = crate::executor().route(&skills_core::routing::File::new(&bytes)).await;
        assert_eq!(routed.skill.unwrap().name, "invoice_extraction", "{name}");
        assert!(routed.reply.is_ok(), "{name}: {}", routed.reply);
    }
}
