//! Routing, and the media types that it shares with `Blob`.

mod blobs;
mod choice;
mod run;
mod types;

use serde_json::{Value, json};
use skills_core::routing::Route;
use skills_core::{Builder, Contract, Internal};

const TABLE: &str = "part,price\nhinge,4.20\n";
const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR";

/// A skill that takes a table as text, with `terms` in place of its defaults.
fn contract(name: &str, terms: Value) -> Contract {
    let mut contract = json!({
        "name": name,
        "description": "Takes a file.",
        "input_schema": {"properties": {"text": {"type": "string"}}, "required": ["text"]},
        "output_schema": {},
        "accepts": {"mime": ["text/csv"]},
    });
    contract.as_object_mut().unwrap().extend(terms.as_object().unwrap().clone());
    serde_json::from_value(contract).unwrap()
}

/// Skills that answer with their input.
fn echoes<const N: usize>(skills: [(&str, Value); N]) -> Builder {
    skills.into_iter().fold(crate::support::builder(&[]), |builder, (name, terms)| {
        builder
            .register(contract(name, terms), |input: Value, _| async { Ok::<_, Internal>(input) })
    })
}

fn names<'a>(route: &Route<'a>) -> Vec<&'a str> {
    route.candidates.iter().map(|candidate| candidate.contract().name.as_str()).collect()
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}
