//! A tool call in a provider's response.

use std::hint::black_box;

use anyhow::Result;
use serde_json::{Value, json};
use skills_core::provider::{Dialect, Toolset};
use skills_core::{Executor, Reply};

use crate::stacks::{Ours, Stack};
use crate::workload::Workload;

/// What the program does with the model's own message.
#[derive(Clone, Copy)]
pub enum Said {
    Unused,
    AsText,
    AsValues,
}

pub const ROWS: [(&str, Dialect, Said); 4] = [
    ("skills, Anthropic tool call", Dialect::Anthropic, Said::Unused),
    ("skills, Anthropic tool call, `said` as text", Dialect::Anthropic, Said::AsText),
    ("skills, Anthropic tool call, `said` as values", Dialect::Anthropic, Said::AsValues),
    ("skills, OpenAI tool call, `said` as values", Dialect::OpenAiChat, Said::AsValues),
];

/// Answers one response, which is written before the clock starts.
pub struct Provider<'a> {
    executor: &'a Executor,
    tools: &'a Toolset,
    body: String,
    said: Said,
}

impl<'a> Provider<'a> {
    pub fn new(
        executor: &'a Executor,
        tools: &'a Toolset,
        (dialect, said): (Dialect, Said),
        workload: &Workload,
    ) -> Result<Self> {
        let (name, input) = (workload.tool, str::from_utf8(&workload.input)?);
        let body = if dialect == Dialect::Anthropic {
            let call = format!(r#"{{"type":"tool_use","id":"1","name":"{name}","input":{input}}}"#);
            format!(r#"{{"stop_reason":"tool_use","content":[{call}]}}"#)
        } else {
            let call = json!({"id": "1", "function": {"name": name, "arguments": input}});
            let message = json!({"role": "assistant", "tool_calls": [call]});
            json!({"choices": [{"finish_reason": "tool_calls", "message": message}]}).to_string()
        };
        Ok(Self { executor, tools, body, said })
    }
}

impl Stack for Provider<'_> {
    const NAME: &'static str = "skills, tool call";
    type Reply = Reply;

    async fn call(&self, _: &str, _: &[u8]) -> Reply {
        let turn = self.executor.call_tools(self.tools, &self.body).await;
        let mut turn = turn.expect("the response is well formed");
        match self.said {
            Said::Unused => {}
            Said::AsText => drop(black_box(turn.said.to_raw())),
            Said::AsValues => drop(black_box(Vec::<Value>::from(turn.said))),
        }
        turn.calls.remove(0).1
    }

    fn output(reply: &Reply) -> Result<&[u8], String> {
        Ours::output(reply)
    }
}
