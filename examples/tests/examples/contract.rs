use serde_json::Value;

use crate::{ROOT, run};

fn read(path: &str) -> Value {
    let text = std::fs::read_to_string(path).unwrap_or_else(|error| panic!("{path}: {error}"));
    serde_saphyr::from_str(&text).unwrap()
}

/// The items of a list, in an order that does not depend on how it was written.
fn sorted(list: &Value) -> Vec<&Value> {
    let mut items: Vec<_> = list.as_array().unwrap().iter().collect();
    items.sort_by_key(|item| item.to_string());
    items
}

/// A schema's fields with their types and bounds, but not their prose.
fn fields(schema: &Value) -> Value {
    let mut fields = schema["properties"].clone();
    for field in fields.as_object_mut().unwrap().values_mut() {
        field.as_object_mut().unwrap().remove("description");
    }
    fields
}

#[test]
#[ignore = "needs ../shared"]
fn the_invoice_contract_matches_the_reference() {
    let reference = read(&format!("{ROOT}/../../shared/invoice_extraction.skill.yaml"));
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path().to_str().unwrap();
    assert!(run(&["export", "--format", "yaml", "--out", folder]).status.success());
    let exported = read(&format!("{folder}/invoice_extraction.v1.skill.yaml"));

    for key in ["name", "version", "timeout_ms"] {
        assert_eq!(exported[key], reference[key], "{key}");
    }
    for key in ["input_schema", "output_schema"] {
        let (ours, theirs) = (&exported[key], &reference[key]);
        assert_eq!(fields(ours), fields(theirs), "{key}");
        assert_eq!(sorted(&ours["required"]), sorted(&theirs["required"]), "{key}");
    }
    assert_eq!(sorted(&exported["error_codes"]), sorted(&reference["error_codes"]));
}

#[test]
fn the_committed_contracts_are_current() {
    let checked = run(&["check", "--no-advice"]);
    let report = [checked.stdout, checked.stderr].concat();
    assert!(checked.status.success(), "{}", String::from_utf8_lossy(&report));
}
