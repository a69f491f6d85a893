//! Arguments that come as text, and the forms that ask for them.

use serde_json::value::RawValue;
use serde_json::{Value, json};
use skills_contract::schema::{Place, walk};
use skills_schema::validation::Validator;
use skills_schema::{form, text_arguments};
use skills_test_inputs::{cases, check_all, damage, schema, value};

use crate::lossy;

#[test]
fn fuzz_a_text_fills_its_own_field_and_no_other() {
    let typed = cases(300).map(|mut rng| {
        let (root, sound) = (schema(&mut rng), value(&mut rng, 2).to_string());
        let name = rng.choice(Place::root(&root).field_names()).unwrap_or("other").to_owned();
        (name, if rng.bool() { sound } else { lossy(damage(&mut rng, sound)) }, root.to_string())
    });
    check_all(typed, |(name, text, root)| {
        let root = serde_json::from_str(root).unwrap();
        let input = text_arguments::to_json(&root, [(name, text)]);
        let members: std::collections::HashMap<String, &RawValue> =
            serde_json::from_str(&input).unwrap();
        assert!(members.keys().all(|key| key == name));
        let Some(given) = members.get(name) else { return assert_eq!(text, "") };
        let readings = [text.trim_ascii().to_owned(), json!(text).to_string()];
        assert!(readings.iter().any(|it| given.get() == it || given.get() == format!("[{it}]")));
    });
}

#[test]
fn fuzz_a_field_that_takes_any_text_refuses_none() {
    let typed = cases(300).map(|mut rng| {
        let other = rng.choice(["integer", "number", "boolean", "null"]).unwrap();
        let sound = rng.choice(["7", "-12", "1.5", "1e5", "true", "null", "\"a\""]).unwrap();
        (other, if rng.bool() { sound.to_owned() } else { lossy(damage(&mut rng, sound)) })
    });
    check_all(typed, |(other, text)| {
        let root = json!({"properties": {"a": {"type": ["string", other]}}});
        let input = text_arguments::to_json(&root, [("a", text)]);
        // A number past all floats is refused with its cause, and not taken for a text.
        let Ok(input) = serde_json::from_str::<Value>(&input) else { return };
        assert!(Validator::new(&root).unwrap().accepts(&input), "{input}");
    });
}

#[test]
fn fuzz_a_form_is_flat_and_has_each_field() {
    let mut made = 0;
    check_all(cases(600).map(|mut rng| schema(&mut rng).to_string()), |root| {
        let root = serde_json::from_str(root).unwrap();
        let Ok(form) = form::of(&root) else { return };
        assert!(Validator::new(&form).is_ok(), "{form}");
        let fields = Vec::from_iter(walk::named(&form, "properties"));
        assert_eq!(Vec::from_iter(fields.iter().map(|it| it.0)), Place::root(&root).field_names());
        for (_, field) in fields {
            assert!(field["type"].as_str().is_some_and(|it| it != "object" && it != "null"));
            assert!(walk::all(field).iter().all(|it| !walk::has_any(it, &["$ref", "properties"])));
        }
        made += 1;
    });
    assert!(made > 10, "{made}");
}
