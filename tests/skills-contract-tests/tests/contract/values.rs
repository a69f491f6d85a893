//! What the schema accepts, the function receives.

use std::collections::BTreeMap;
use std::sync::Mutex;

use serde_json::{Value, json};
use skills_contract_tests::{shapes, words};
use skills_core::prelude::*;

static SHAPES: Mutex<Option<shapes::Input>> = Mutex::new(None);

#[skill(implements = shapes)]
fn keep(#[input] input: shapes::Input) {
    *SHAPES.lock().unwrap() = Some(input);
}

#[skill(implements = words)]
fn pick(#[input] input: words::Input) -> Result<words::Output, Internal> {
    Ok(input.user_id)
}

async fn received(executor: &Executor, sent: &Value) -> shapes::Input {
    let reply = executor.call_json("shapes", sent.to_string()).await;
    assert!(reply.is_ok(), "{sent}: {:?}", reply.error());
    SHAPES.lock().unwrap().take().unwrap()
}

#[tokio::test]
async fn values_arrive_whole() {
    let executor = Executor::builder().build().unwrap();
    let samples = json!({
        "nullable": [null, "", "a"],
        "anything": [null, {"a": [1.5]}],
        "list": [["a"]],
        "map": [{}, {"a": -1}],
        "open": [{}, {"a": {"b": null}}],
        "half_open": [{"a": "x", "b": 2}],
        "patterned": [{"a": "x", "x-b": true}],
        "byte": [0, 255],
        "count": [u64::MAX],
        "small": [i16::MIN],
        "signed": [-5],
        "wide": [-1, u64::MAX],
        "level": [3],
        "mixed": ["auto", 1.5, true, null],
        "pair": [["a", 1]],
        "row": [[], ["a", 1, 2]],
        "tree": [{"children": [{"parent": null}, {"parent": {"children": []}}]}],
        "nested": [[[], [[[]]]]],
        "again": [{"again": {"byte": 1}}],
        "figure": [{"kind": "circle", "size": 1}, {"kind": "square", "size": 1, "inner": {"kind": "square", "size": 2}}],
        "target": [{"id": null}, {"id": 1, "owner": "a"}, {"url": "a"}],
        "label": ["none", {"none": null}, {}, ["a"], []],
        "both": [{"a": "x"}, {"a": "x", "b": 1, "c": "y"}],
        "extended": [{"name": "a", "size": 1}],
        "conditional": [{}, {"express": false, "phone": "1"}],
    });
    let each = (samples.as_object().unwrap().iter()).flat_map(|(field, values)| {
        values.as_array().unwrap().iter().map(move |value| json!({field: value}))
    });
    for sent in each.chain([json!({})]) {
        let input = received(&executor, &sent).await;
        assert_eq!(serde_json::to_value(&input).unwrap(), sent);
        shapes::Client::call(&executor, input.clone()).await.unwrap();
        assert_eq!(SHAPES.lock().unwrap().take(), Some(input));
    }

    let input =
        received(&executor, &json!({"figure": {"kind": "circle", "size": 7.0}, "settings": {}}))
            .await;
    assert_eq!(input.figure, Some(shapes::Figure::Circle { size: 7 }));
    let settings = shapes::Settings {
        offset: -3,
        ratio: -1.0,
        names: vec!["a".to_owned()],
        note: None,
        base: shapes::Base { name: Some("plain".to_owned()) },
        limit: shapes::SettingsLimit::String("all".to_owned()),
        refused: None,
    };
    assert_eq!(shapes::Settings::default(), settings);
    assert_eq!(input.settings, Some(settings));
}

#[test]
fn types_are_plain() {
    let input = shapes::Input {
        nullable: Some(None),
        byte: Some(1_u8),
        count: Some(2_u64),
        small: Some(3_i16),
        signed: Some(4_i64),
        map: Some(BTreeMap::from([("a".to_owned(), 5_i64)])),
        pair: Some(("b".to_owned(), 6_i64)),
        target: Some(shapes::InputTarget::Url { url: "c".to_owned() }),
        tree: Some(shapes::Tree { children: Some(vec![shapes::Tree::default()]), parent: None }),
        ..Default::default()
    };
    let expected = json!({
        "nullable": null, "byte": 1, "count": 2, "small": 3, "signed": 4, "map": {"a": 5},
        "pair": ["b", 6], "target": {"url": "c"}, "tree": {"children": [{}]},
    });
    assert_eq!(serde_json::to_value(input).unwrap(), expected);
}

#[tokio::test]
async fn names_that_collide_stay_apart() {
    let keys = [
        "type",
        "self",
        "Self",
        "crate",
        "gen",
        "userId",
        "user_id",
        "user_id_2",
        "extra",
        "2fa",
        "",
        "_",
        "a/b~c d%",
        "größe",
        "{}`",
        "unlisted",
    ];
    let sent = Value::from_iter(keys.map(|key| (key, key)));
    let input: words::Input = serde_json::from_value(sent.clone()).unwrap();
    assert_eq!(serde_json::to_value(&input).unwrap(), sent);
    let picked =
        [&input.r#type, &input.self_, &input.user_id_2, &input.user_id_3, &input.field_2fa];
    assert_eq!(
        picked.map(|text| text.as_deref().unwrap()),
        ["type", "Self", "user_id_2", "userId", "2fa"]
    );
    assert_eq!(words::Input::default().a_b_c_d, "slash");
    assert_eq!(words::InputMood::Minus1.as_str(), "-1");

    let executor = Executor::builder().build().unwrap();
    assert_eq!(words::Client::call(&executor, input).await.unwrap().unwrap(), "user_id");
}

skills_core::contract!(mod formats = "contracts/formats.skill.yaml");

#[test]
fn a_default_that_the_executor_would_refuse_is_not_filled_in() {
    let input: formats::Input = serde_json::from_value(json!({})).unwrap();
    assert_eq!(json!(input), json!({"address": "192.0.2.1"}));
}
