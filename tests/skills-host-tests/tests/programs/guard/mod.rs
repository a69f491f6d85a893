//! Contracts as files: `check`, `diff`, `import`, and the exports for agents.

mod check;
mod exports;
mod files;
mod import;
mod lists;
mod offerings;
mod release;
mod schemas;
mod soundness;
mod terms;

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Run, feed, hosted};

/// A folder to work in.
struct Desk(TempDir);

impl Desk {
    fn new() -> Self {
        Self(tempfile::Builder::new().prefix("größe ").tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn write(&self, name: &str, text: impl ToString) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text.to_string()).unwrap();
    }

    #[track_caller]
    fn edit(&self, name: &str, old: &str, new: &str) {
        let text = self.read(name);
        assert!(text.contains(old), "{old} is not in {text}");
        self.write(name, text.replacen(old, new, 1));
    }

    /// Runs the program with these words. No command here may need its `setup`.
    fn run(&self, words: &str) -> Run {
        let mut command = hosted(&words.split(' ').collect::<Vec<_>>());
        feed(command.current_dir(self.0.path()).env("SETUP_FAILS", "1"), b"")
    }

    #[track_caller]
    fn expect(&self, words: &str, status: i32, text: &str) -> Run {
        let run = self.run(words);
        let all = format!("{}{}", run.stdout, run.stderr);
        assert!(run.status == status && all.contains(text), "exit {}:\n{all}", run.status);
        run
    }
}

/// A contract with these keys, and the defaults for the others.
fn contract(keys: Value) -> Value {
    let mut contract = json!({
        "name": "part_order_place",
        "description": "Orders a part.",
        "input_schema": {"type": "object"},
        "output_schema": {},
    });
    contract.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
    contract
}

/// What `diff --json` says of each pair of [`contract`]s, from one run.
fn diff_all(pairs: impl IntoIterator<Item = [Value; 2]>) -> Vec<Value> {
    let desk = Desk::new();
    for (number, pair) in pairs.into_iter().enumerate() {
        for (folder, mut keys) in ["old", "new"].into_iter().zip(pair) {
            keys["name"] = json!(format!("case_{number:04}"));
            desk.write(&format!("{folder}/{number}.skill.json"), contract(keys));
        }
    }
    desk.run("diff old new --json").json()["skills"].as_array().unwrap().clone()
}

/// Each finding as `VERDICT BUMP PATH: CHANGE`.
fn lines(comparison: &Value) -> Vec<String> {
    let line = |finding: &Value| {
        let [verdict, bump, path, change] =
            ["verdict", "bump", "path", "change"].map(|key| finding[key].as_str().unwrap());
        format!("{verdict} {bump} {path}: {change}")
    };
    comparison["findings"].as_array().unwrap().iter().map(line).collect()
}

/// The keys of a contract whose input has `schema` as its one field, `value`.
fn as_input(schema: &Value) -> Value {
    let mut field = schema.clone();
    let definitions = field.as_object_mut().and_then(|keywords| {
        keywords.remove("$schema");
        keywords.remove("$defs")
    });
    let mut input = json!({"properties": {"value": field}, "required": ["value"]});
    input["$defs"] = definitions.unwrap_or(json!({}));
    json!({"input_schema": input})
}

fn as_output(schema: &Value) -> Value {
    json!({"output_schema": schema})
}

fn shared(name: &str) -> String {
    let path = format!("{}/../../../shared/data/{name}", env!("CARGO_MANIFEST_DIR"));
    fs::read_to_string(&path).unwrap_or_else(|error| panic!("{path}: {error}"))
}

fn shared_rows(name: &str) -> Vec<Value> {
    shared(name).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
