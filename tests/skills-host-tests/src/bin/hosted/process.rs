//! Skills that use what a process has: its environment, its children and its standard error.

use std::process::Command;

use serde_json::Value;
use skills_core::{Builder, CodedError, Context, Contract};

/// Gives the environment of a child, and the credentials that the skill itself can ask for.
async fn environment(_: Value, _: Context) -> Result<(String, [bool; 2]), CodedError> {
    let child = Command::new("env").output().expect("`env` runs");
    let has = |name| skills_host::credential(name).is_some();
    Ok((String::from_utf8_lossy(&child.stdout).into(), ["SKILLS_TOKEN", "NATS_PASSWORD"].map(has)))
}

fn text(input: &Value) -> String {
    input["text"].as_str().unwrap_or_default().trim().to_owned()
}

/// Panics with its text.
async fn panic(input: Value, _: Context) -> Result<(), CodedError> {
    panic!("cannot use {:?}", text(&input))
}

/// Has another thread panic with its text, and succeeds.
async fn panic_aside(input: Value, _: Context) -> Result<bool, CodedError> {
    Ok(std::thread::spawn(move || panic!("cannot use {:?}", text(&input))).join().is_err())
}

/// Prints its text.
async fn print(input: Value, _: Context) -> Result<(), CodedError> {
    eprintln!("{}", text(&input));
    Ok(())
}

pub(crate) fn register(builder: Builder) -> Builder {
    let inline = |name: &str| {
        let mut contract = Contract::new(name, "Uses its process.");
        contract.input_schema["properties"]["text"]["writeOnly"] =
            name.starts_with("secret").into();
        contract
    };
    let isolated = |name| {
        let mut contract = inline(name);
        contract.isolate = Some(Default::default());
        contract
    };
    builder
        .register(inline("child_environment"), environment)
        .register(isolated("worker_environment"), environment)
        .register(inline("text_panic"), panic)
        .register(inline("text_panic_aside"), panic_aside)
        .register(isolated("worker_print"), print)
        .register(inline("secret_panic"), panic)
        .register(inline("secret_panic_aside"), panic_aside)
        .register(isolated("secret_panic_in_worker"), panic_aside)
}
