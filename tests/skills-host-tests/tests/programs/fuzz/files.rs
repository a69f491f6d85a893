//! The readers that take a text and need no program.

use std::fmt::Debug;
use std::str::FromStr;

use serde_json::json;
use skills_contract::routing::Magic;
use skills_contract::{CpuLimit, MemoryLimit, RateLimit, file};
use skills_core::export::Format;
use skills_core::routing::File;
use skills_core::{Contract, TraceContext};
use skills_schema::soundness;
use skills_test_inputs::{cases, check_all, damage, damage_json};

use super::lossy;

const CONTRACTS: [&str; 3] = [
    include_str!("../../../../skills-contract-tests/contracts/order_place.skill.yaml"),
    include_str!("../../../../skills-contract-tests/contracts/count.skill.json"),
    include_str!("../../../../../examples/contracts/invoice_extraction.v1.skill.yaml"),
];

#[test]
fn a_contract_file_is_refused_at_one_of_its_lines_or_survives_an_export() {
    let texts = cases(300).map(|mut rng| {
        let text = rng.choice(CONTRACTS).unwrap();
        lossy(match rng.u8(..3) {
            0 => damage_json(&mut rng, &json!(file::read(text).unwrap())),
            _ => damage(&mut rng, text),
        })
    });
    check_all(texts, |text| {
        let check = |it: &skills_core::Contract| {
            soundness::unenforceable(&Contract::normalized(it.clone()))
        };
        match file::read_checked(text, check) {
            Ok(contract) => {
                for format in [Format::Yaml, Format::Json] {
                    let exported = format.render(&contract);
                    assert!(!file::has_comments(&exported), "{exported}");
                    assert_eq!(file::read(&exported).as_ref(), Ok(&contract));
                }
            }
            Err(mistakes) => {
                let lines = 1..=text.split(['\n', '\r']).count() + 1;
                assert!(!mistakes.is_empty() && mistakes.iter().all(|it| lines.contains(&it.line)));
            }
        }
    });
}

#[test]
fn a_quantity_that_is_read_is_written_with_the_same_meaning() {
    fn survives<T: FromStr<Err = String> + ToString + PartialEq + Debug>(sound: &str) {
        check_all(cases(300).map(|mut rng| lossy(damage(&mut rng, sound))), |text| {
            if let Ok(quantity) = text.parse::<T>() {
                assert_eq!(quantity.to_string().parse(), Ok(quantity));
            }
        });
    }
    survives::<RateLimit>("200/1min 30s");
    survives::<CpuLimit>("80%/2500ms");
    survives::<MemoryLimit>("512 MiB");
    survives::<Magic>(r"\x89PNG\x5C");
}

#[test]
fn a_byte_order_mark_leaves_the_type_of_a_text_as_it_is() {
    const TEXTS: [&str; 6] = [
        "part;price\n\"hinge; brass\";4,20\nbolt;0,10\n",
        "a\tb\n1\t2\n",
        "[{\"a\": 1.5e3,\n\"b\": \"ß\"}]",
        "{\"a\": 1}\n{\"a\": 2}\n",
        "<?xml version=\"1.0\"?>\n<!-- a --><svg><g/></svg>",
        "Dear Ada,\nthanks, it works.\n",
    ];
    let texts = cases(300).map(|mut rng| {
        let text = rng.choice(TEXTS).unwrap();
        lossy(damage(&mut rng, text))
    });
    check_all(texts.filter(|text| !text.starts_with('\u{feff}')), |text| {
        let marked = format!("\u{feff}{text}");
        let wide: Vec<_> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let [plain, marked, wide] =
            [text.as_bytes(), marked.as_bytes(), &wide].map(|bytes| File::new(bytes).media_type());
        // A signature counts only at the very start.
        if skills_contract::media::covers("text/plain", plain) {
            assert_eq!([marked, wide], [plain; 2]);
        }
    });
}

#[test]
fn a_trace_context_is_always_safe_to_send_on() {
    let sound = ["00-5b8aa5a2d2c872e8321cf37308d69df2-051581bf3cb55c13-01", "a=1, b=2", "c=3;d"];
    let headers = cases(300).map(|mut rng| {
        sound.map(|it| if rng.bool() { it.to_owned() } else { lossy(damage(&mut rng, it)) })
    });
    check_all(headers, |[parent, state, baggage]| {
        let Some(trace) = TraceContext::new(parent, Some(state), Some(baggage)) else { return };
        let sent = [Some(trace.traceparent()), trace.tracestate(), trace.baggage()];
        let is_safe = |byte: u8| matches!(byte, b'\t' | b' '..=b'~');
        assert!(sent.iter().flatten().all(|header| header.bytes().all(is_safe)));
        assert_eq!(TraceContext::new(trace.traceparent(), sent[1], sent[2]).as_ref(), Some(&trace));
    });
}
