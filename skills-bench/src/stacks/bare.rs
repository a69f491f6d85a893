//! serde_json alone: no checks, no deadline, and a `match` for a registry.

use anyhow::{Result, bail};
use serde::{Serialize, de::DeserializeOwned};

use super::{Stack, bytes_or_reason};
use crate::workload;

pub struct Bare;

impl Bare {
    pub fn run(tool: &str, input: &[u8]) -> Result<Vec<u8>> {
        match tool {
            "add" => run(workload::add, input),
            "total" => run(workload::total, input),
            _ => bail!("no tool is named {tool}"),
        }
    }
}

impl Stack for Bare {
    const NAME: &str = "serde_json alone";
    type Reply = Result<Vec<u8>>;

    async fn call(&self, tool: &str, input: &[u8]) -> Self::Reply {
        Self::run(tool, input)
    }

    fn output(reply: &Self::Reply) -> Result<&[u8], String> {
        bytes_or_reason(reply)
    }
}

fn run<I: DeserializeOwned, O: Serialize>(body: impl Fn(I) -> O, input: &[u8]) -> Result<Vec<u8>> {
    // One UTF-8 check of the whole text is faster than `from_slice`'s check of each string.
    let input = serde_json::from_str(str::from_utf8(input)?)?;
    Ok(serde_json::to_vec(&body(input))?)
}
