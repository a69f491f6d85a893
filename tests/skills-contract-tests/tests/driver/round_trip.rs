// The start of the programs that `contract/shared.rs` writes. A call of `tools!` follows it.

use std::sync::Mutex;

use serde_json::Value;
use skills_core::{Executor, Internal, Skill};

static RECEIVED: Mutex<Option<Value>> = Mutex::new(None);

macro_rules! tools {
    ($($tool:ident = $path:literal, $inputs:literal;)*) => {
        $(
            skills_core::contract!(mod $tool = $path);

            #[skills_core::skill(implements = $tool)]
            fn $tool(#[input] input: $tool::Input) -> Result<$tool::Output, Internal> {
                *RECEIVED.lock().unwrap() = Some(serde_json::to_value(input)?);
                Err("only the input is of interest".into())
            }
        )*

        fn main() {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
            runtime.unwrap().block_on(send_all(&[$(($tool::Client::NAME, $inputs)),*]));
        }
    };
}

async fn send_all(tools: &[(&str, &str)]) {
    let executor = Executor::builder().build().unwrap();
    let mut count = 0;
    for &(name, inputs) in tools {
        let schema = &executor.registry().get(name).unwrap().input_schema;
        for sent in serde_json::from_str::<Vec<Value>>(inputs).unwrap() {
            let reply = executor.call_json(name, sent.to_string()).await;
            let Some(received) = RECEIVED.lock().unwrap().take() else {
                panic!("{name} refused {sent}: {:?}", reply.error());
            };
            assert!(same(&sent, &received, schema), "{name} was sent {sent} and received {received}");
            count += 1;
        }
    }
    println!("{count} inputs came through {} contracts", tools.len());
}

/// Equal, but that `1` may be `1.0`, and an absent field must be its default if it has one.
fn same(sent: &Value, received: &Value, schema: &Value) -> bool {
    match (sent, received) {
        (Value::Number(a), Value::Number(b)) => a.as_f64() == b.as_f64(),
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b, &schema["items"]))
        }
        (Value::Object(a), Value::Object(b)) => {
            let listed = schema["properties"].as_object().into_iter().flat_map(|listed| listed.keys());
            a.keys().chain(b.keys()).chain(listed).all(|key| {
                let field = &schema["properties"][key];
                match (a.get(key).or(field.get("default")), b.get(key)) {
                    (Some(a), Some(b)) => same(a, b, field),
                    (a, b) => a == b,
                }
            })
        }
        _ => sent == received,
    }
}
