//! What one writes without a framework: `Value`, jsonschema both ways and tokio's timeout.

use std::{collections::HashMap, pin::Pin, time::Duration};

use anyhow::{Context, Result, bail};
use jsonschema::Validator;
use schemars::{JsonSchema, generate::SchemaSettings};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
use skills_core::Contract;

use super::{Stack, bytes_or_reason};
use crate::workload;

const TIMEOUT: Duration = Duration::from_secs(30);

type Running = Pin<Box<dyn Future<Output = Result<Value>> + Send>>;

struct Tool {
    input: Validator,
    output: Validator,
    run: Box<dyn Fn(Value) -> Running + Sync>,
}

pub struct Usual(HashMap<String, Tool>);

impl Usual {
    pub fn new() -> Result<Self> {
        let mut usual = Self(HashMap::new());
        usual.add("add", workload::add)?;
        usual.add("total", workload::total)?;
        usual.add("overdraw", workload::overdraw)?;
        Ok(usual)
    }

    pub fn add<I, O>(&mut self, name: &str, body: fn(I) -> O) -> Result<()>
    where
        I: DeserializeOwned + JsonSchema + 'static,
        O: Serialize + JsonSchema + 'static,
    {
        let tool = Tool {
            input: validator(&schema::<I>(SchemaSettings::draft2020_12().for_deserialize()))?,
            output: validator(&schema::<O>(SchemaSettings::draft2020_12().for_serialize()))?,
            run: Box::new(move |input| {
                Box::pin(
                    async move { Ok(serde_json::to_value(body(serde_json::from_value(input)?))?) },
                )
            }),
        };
        self.0.insert(name.to_owned(), tool);
        Ok(())
    }

    /// A tool that takes its input as a `Value`, and gives null.
    pub fn add_untyped(&mut self, contract: &Contract) -> Result<()> {
        let (input, output) =
            (validator(&contract.input_schema)?, validator(&contract.output_schema)?);
        let run = Box::new(|_| -> Running { Box::pin(async { Ok(Value::Null) }) });
        self.0.insert(contract.name.clone(), Tool { input, output, run });
        Ok(())
    }
}

impl Stack for Usual {
    const NAME: &str = "usual stack";
    type Reply = Result<Vec<u8>>;

    async fn call(&self, tool: &str, input: &[u8]) -> Self::Reply {
        let tool = self.0.get(tool).context("no such tool")?;
        let input = serde_json::from_str(str::from_utf8(input)?)?;
        check(&tool.input, &input, "input")?;
        let output = tokio::time::timeout(TIMEOUT, (tool.run)(input)).await??;
        check(&tool.output, &output, "output")?;
        Ok(serde_json::to_vec(&output)?)
    }

    fn output(reply: &Self::Reply) -> Result<&[u8], String> {
        bytes_or_reason(reply)
    }
}

fn schema<T: JsonSchema>(settings: SchemaSettings) -> Value {
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

fn validator(schema: &Value) -> Result<Validator> {
    Ok(jsonschema::options().should_validate_formats(true).build(schema)?)
}

/// Asks for the errors only after `is_valid`, jsonschema's fastest check, has said no.
fn check(validator: &Validator, value: &Value, side: &str) -> Result<()> {
    if validator.is_valid(value) {
        return Ok(());
    }
    let errors: Vec<_> = validator
        .iter_errors(value)
        .map(|error| format!("{}: {error}", error.instance_path()))
        .collect();
    bail!("invalid {side}: {}", errors.join("; "))
}
