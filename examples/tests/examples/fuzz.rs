//! Damaged files. `skills-test-inputs` says how to try more.

use serde_json::{Value, json};
use skills_examples::invoice::Scan;
use skills_examples::invoice::v2::invoice_extraction_plain;
use skills_examples::table::{Delimiter, data_parse_csv, data_parse_json};
use skills_test_inputs::{cases, check_all, damage};

use crate::sample;

fn damaged(name: &str, count: u64) -> impl Iterator<Item = String> {
    let sound = sample(name);
    cases(count).map(move |mut rng| String::from_utf8_lossy(&damage(&mut rng, &sound)).into_owned())
}

fn blob(text: &str) -> skills_core::Blob {
    text.as_bytes().to_vec().into()
}

#[test]
fn a_table_that_is_read_is_read_the_same_once_written_out() {
    check_all(damaged("parts.csv", 300), |text| {
        let Ok(table) = data_parse_csv(blob(text), None) else { return };
        let quoted = |cell: &str| format!("\"{}\"", cell.replace('"', "\"\""));
        let line = |cell: &dyn Fn(&String) -> String| {
            Vec::from_iter(table.columns.iter().map(cell)).join(";") + "\n"
        };
        let rows = table.rows.iter().map(|row| line(&|name| quoted(row[name].as_str().unwrap())));
        let written = line(&|name| quoted(name)) + &rows.collect::<String>();
        assert_eq!(data_parse_csv(blob(&written), Some(Delimiter::Semicolon)), Ok(table));
    });
}

#[test]
fn records_are_what_serde_json_reads() {
    check_all(damaged("parts.json", 300), |text| {
        if let Ok(table) = data_parse_json(blob(text))
            && let Ok(records @ Value::Array(_)) = serde_json::from_str(text)
        {
            // As text, `-0` is an integer here and a float there.
            let plain = |rows: Value| rows.to_string().replace(":-0.0", ":0");
            assert_eq!(plain(json!(table.rows)), plain(records));
        }
    });
}

#[test]
fn an_invoice_is_read_alike_with_either_line_ending() {
    let samples = ["invoice-de.txt", "invoice-en.txt", "invoice-zh.txt"];
    let texts = samples.into_iter().flat_map(|name| damaged(name, 40));
    check_all(texts.map(|text| text.replace('\r', "")), |text| {
        let read = |text: &str| invoice_extraction_plain(Scan { image_bytes: blob(text) });
        assert_eq!(read(text), read(&text.replace('\n', "\r\n")));
    });
}
