//! The URIs of resources, held against the validator.

use serde_json::{Value, json};
use skills_contract::uri::{UriTemplate, encode};
use skills_contract::{Contract, Resource};
use skills_schema::validation::Validator;
use skills_test_inputs::{cases, check_all, damage};

use crate::lossy;

fn input_of(uri: &str, input_schema: Value) -> Validator {
    let mut contract = Contract::new("a", "A.");
    (contract.resource, contract.input_schema) = (Some(Resource::new(uri)), input_schema);
    let contract = contract.normalized();
    assert_eq!(contract.clone().normalized(), contract);
    Validator::new(&contract.input_schema).unwrap()
}

#[test]
fn fuzz_a_match_gives_each_variable_a_value() {
    const SOUND: [(&str, &str); 3] = [
        ("n://{a}/{+b}", "n://my%20book/a/b.md"),
        ("n://{+a}/raw/{b}.{c}", "n://x/raw/y/raw/z.tar.gz"),
        ("n:{a}?page={b}#top", "n:gr%C3%B6%C3%9Fe?page=2#top"),
    ];
    let pairs = cases(1_000).map(|mut rng| {
        let (template, uri) = rng.choice(SOUND).unwrap();
        [template, uri]
            .map(|it| if rng.bool() { it.to_owned() } else { lossy(damage(&mut rng, it)) })
    });
    check_all(pairs, |[template, uri]| {
        let Ok(template) = UriTemplate::parse(template) else { return };
        let Some(values) = template.matches(uri) else { return };
        assert!(values.iter().map(|(name, _)| name).eq(template.variables()));
        assert!(values.iter().all(|(_, value)| !value.is_empty()));
    });
}

#[test]
fn fuzz_a_call_by_name_takes_the_values_that_a_uri_does() {
    const PIECES: [&str; 9] = ["a", "C", ":", ".", "..", "/", "\\", "\0", "\n"];
    for uri in ["n://{a}", "n://{+a}"] {
        let template = UriTemplate::parse(uri).unwrap();
        let input = input_of(uri, json!({"properties": {"a": {"type": "string"}}}));
        let texts = cases(300).map(|mut rng| {
            String::from_iter((0..rng.u8(..5)).map(|_| rng.choice(PIECES).unwrap()))
        });
        check_all(texts, |text| {
            let encoded = String::from_iter(text.bytes().map(|byte| format!("%{byte:02X}")));
            let expected =
                input.accepts(&json!({"a": text})).then(|| vec![("a".into(), text.clone())]);
            assert_eq!(template.matches(&format!("n://{encoded}")), expected);
        });
    }
}

#[test]
fn no_text_of_a_variable_leaves_its_folder_however_it_is_declared() {
    let with = |field: Value| json!({"type": "object", "properties": {"a": field}});
    let text = json!({"type": "string"});
    let list = with(json!({"type": "array", "items": text}));
    let referred = json!({"$ref": "#/$defs/input", "$defs": {"input": with(text.clone())}});
    let mut named_list = with(json!({"$ref": "#/$defs/list"}));
    named_list["$defs"] = json!({"list": list["properties"]["a"]});
    for (schema, safe, outside) in [
        (with(json!({"anyOf": [{"const": "latest"}, text]})), json!("b"), json!("../b")),
        (with(json!(true)), json!("b"), json!("../b")),
        (referred, json!("b"), json!("../b")),
        (list, json!(["b"]), json!(["b", ".."])),
        (named_list, json!(["b"]), json!([".."])),
    ] {
        let input = input_of("n://{a}", schema.clone());
        assert!(input.accepts(&json!({"a": safe})), "{schema}");
        assert!(!input.accepts(&json!({"a": outside})), "{schema}");
    }
}

#[test]
fn fuzz_any_name_in_a_uri_is_encoded_to_a_valid_one() {
    let format = Validator::new(&json!({"format": "uri"})).unwrap();
    let uris = cases(300).map(|mut rng| {
        let name = lossy(damage(&mut rng, "draft [2] größe.md"));
        match rng.choice(["notes://", "notes:", "file:///a/", "http://[::1]:80/?q="]).unwrap() {
            // These would mean a user or a port.
            start @ "notes://" => format!("{start}{}", name.replace(['@', ':'], "")),
            start => format!("{start}{name}"),
        }
    });
    check_all(uris, |uri| {
        let encoded = encode(uri);
        assert!(format.accepts(&json!(encoded)), "{encoded}");
        assert_eq!(encode(&encoded), encoded);
    });
}
