mod corpus;
mod text;
mod xml;

use serde_json::json;
use skills_core::prelude::*;
use skills_examples::invoice::v2::{Invoice, InvoiceExtractionSkill};
use skills_examples::invoice::{Scan, v1};

use crate::{executor, sample};

/// The invoice, or the code and the message.
async fn extract(bytes: impl Into<Vec<u8>>) -> Result<Invoice, String> {
    let scan = Scan { image_bytes: bytes.into().into() };
    let result = InvoiceExtractionSkill::call(executor(), scan).await;
    result.map_err(|error| format!("{} {}", error.code(), error.message()))
}

fn summary(invoice: &Invoice) -> String {
    let Invoice { invoice_number, issue_date, amount, currency, seller_name, .. } = invoice;
    let currency = currency.as_deref().unwrap_or("?");
    format!("{invoice_number} | {issue_date} | {amount} {currency} | {seller_name}")
}

async fn read(bytes: impl Into<Vec<u8>>) -> String {
    extract(bytes).await.map_or_else(|error| error, |invoice| summary(&invoice))
}

#[tokio::test]
async fn both_majors_read_the_samples() {
    for (name, expected) in [
        ("en.pdf", "QF-20260417 | 2026-12-31 | 1234.56 GBP | Quillfern Instruments Ltd"),
        ("de.pdf", "2026030042 | 2026-03-03 | 2558.5 EUR | Möwenfeld Werkzeugbau GmbH & Co. KG"),
        ("xml.pdf", "2026030042 | 2026-03-03 | 2558.5 EUR | Möwenfeld Werkzeugbau GmbH & Co. KG"),
        ("zh.pdf", "26031875 | 2026-06-18 | 8480 CNY | 青砚云帆（上海）科技有限公司"),
        ("en.txt", "100045872 | 2026-11-23 | 2796.81 ? | Larchmere Freight LLC"),
        ("de.txt", "CH-202600318 | 2026-09-14 | 12323.4 CHF | Föhnwald Druckerei AG"),
        ("zh.txt", "04471902 | 2026-01-09 | 1234.56 CNY | 宁波栖鹭纸业有限公司"),
    ] {
        let bytes = sample(&format!("invoice-{name}"));
        let new = extract(bytes.clone()).await.unwrap();
        assert_eq!(summary(&new), expected, "{name}");

        let Invoice { invoice_number, issue_date, amount, seller_name, .. } = new;
        let old = v1::InvoiceExtractionSkill::call(executor(), Scan { image_bytes: bytes.into() });
        assert_eq!(
            old.await.unwrap(),
            v1::Invoice { invoice_number, issue_date, amount, seller_name }
        );
    }
}

#[tokio::test]
async fn only_major_2_gives_a_value_outside_the_first_contract() {
    let invoice = "Invoice\nFrom: Quillfern Ltd\nNo: 12345678\nDate: 2026-12-31\nTotal: 120.00";
    for (old, new, code, reason) in [
        ("12345678", "INV-12345678", "FIELD_MISSING", "invoice_number: found \"INV-12345678\""),
        ("12345678", "1234567890123", "FIELD_MISSING", "8 to 12 digits"),
        ("120.00", "0.00", "FIELD_MISSING", "under 0.01"),
        ("120.00", "-120.00", "FIELD_MISSING", "amount: found -120"),
        ("Quillfern", &"Q".repeat(97), "FIELD_MISSING", "seller_name: found 101 characters"),
        ("Invoice", "Credit note", "NO_INVOICE_DETECTED", "Credit note"),
    ] {
        let text = invoice.replace(old, new);
        extract(text.as_str()).await.unwrap();
        let scan = Scan { image_bytes: text.into_bytes().into() };
        let error = v1::InvoiceExtractionSkill::call(executor(), scan).await.unwrap_err();
        assert!(error.code() == code && error.message().contains(reason), "{new}: {error}");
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
    fn lost() -> Internal {
        std::io::Error::other("the worker is lost").into()
    }
    let executor = Executor::builder()
        .only(["invoice_extraction", "invoice_extraction_plain"])
        .stand_in("invoice_extraction@1", async |_: Scan, _| Err::<v1::Invoice, _>(lost()))
        .stand_in("invoice_extraction@2", async |_: Scan, _| Err::<Invoice, _>(lost()))
        .build()
        .unwrap();
    for (name, major) in [("invoice_extraction", 2), ("invoice_extraction@1", 1)] {
        let call = |bytes: Vec<u8>| {
            executor.call_json(name, json!({"image_bytes": Blob::from(bytes)}).to_string())
        };

        let reply = call(sample("invoice-en.txt")).await;
        assert_eq!(reply.answered_by(), Some(&*format!("invoice_extraction_plain@{major}")));
        assert_eq!(reply.data().unwrap()["amount"], 2796.81);

        let long = [sample("invoice-en.txt"), vec![b'\n'; 64 << 10]].concat();
        for bytes in [sample("invoice-en.pdf"), long] {
            assert_eq!(call(bytes).await.error().unwrap().code(), "UNKNOWN_ERROR");
        }
    }
}

#[tokio::test]
async fn each_sample_is_routed_to_major_2() {
    let samples = ["de.pdf", "de.txt", "en.pdf", "en.txt", "xml.pdf", "zh.pdf", "zh.txt"];
    let french = "Facture n° 88 du 12 février 2026\nVendeur : Ondelys SA\nTotal TTC : 60,00 €";
    let files = samples.map(|name| sample(&format!("invoice-{name}")));
    for bytes in files.into_iter().chain([french.into()]) {
        let routed = executor().route(&skills_core::routing::File::new(&bytes)).await;
        assert_eq!(routed.skill.unwrap().name, "invoice_extraction");
        assert!(routed.reply.data().unwrap()["source"].is_string(), "{}", routed.reply);
    }
}
