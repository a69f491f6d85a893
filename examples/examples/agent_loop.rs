//! A whole agent: it asks a model, runs the tools that the model calls, and asks again.
//!
//! `AGENT_URL` is the address of a Chat Completions endpoint, `AGENT_MODEL` the model's name,
//! and `AGENT_KEY` the key, if the endpoint needs one. The arguments are the question.

use std::env;
use std::process::ExitCode;
use std::time::Duration;

use serde_json::{Value, json};
use skills_core::provider::{Dialect, Stop, Toolset};
use skills_core::{Caller, Executor, SetupError};
use skills_examples as _;

const MOST_ROUNDS: usize = 10;

pub(crate) struct Model {
    pub(crate) url: String,
    pub(crate) name: String,
    pub(crate) key: Option<String>,
}

impl Model {
    fn ask(&self, messages: &[Value], tools: &Toolset) -> Result<Vec<u8>, ureq::Error> {
        let body = json!({"model": self.name, "messages": messages, "tools": tools.definitions()});
        // The body of an error says more than its status.
        let config = ureq::post(&self.url).config().http_status_as_error(false);
        let mut request = config.timeout_global(Some(Duration::from_secs(120))).build();
        if let Some(key) = &self.key {
            request = request.header("Authorization", format!("Bearer {key}"));
        }
        request.content_type("application/json").send(body.to_string())?.body_mut().read_to_vec()
    }
}

pub(crate) async fn converse(model: &Model, question: &str) -> Result<String, SetupError> {
    let executor = Executor::builder().only(["text_extract_keywords"]).build()?;
    let tools = Toolset::new(Dialect::OpenAiChat, executor.registry().iter());

    let mut messages = vec![json!({"role": "user", "content": question})];
    for _ in 0..MOST_ROUNDS {
        let response = model.ask(&messages, &tools)?;
        let turn = (executor.call_tools(&tools, response))
            .caller(Caller::new("agent"))
            .timeout(Duration::from_secs(20))
            .await?;
        if !turn.goes_on() {
            if turn.stop != Stop::Finished {
                eprintln!("the model was stopped: {:?}", turn.stop);
            }
            return Ok(turn.text);
        }
        for (tool, reply) in &turn.calls {
            eprintln!("{tool:?}: {}", reply.error().map_or("ok", |error| error.code()));
        }
        messages.extend(turn.said);
        messages.extend(turn.results);
    }
    Err(format!("the model still calls tools after {MOST_ROUNDS} rounds").into())
}

async fn run() -> Result<String, SetupError> {
    let setting = |name| env::var(name).map_err(|error| format!("{name}: {error}"));
    let model = Model {
        url: setting("AGENT_URL")?,
        name: setting("AGENT_MODEL")?,
        key: setting("AGENT_KEY").ok(),
    };
    match env::args().skip(1).collect::<Vec<_>>().join(" ") {
        question if question.is_empty() => Err("give a question as the argument".into()),
        question => converse(&model, &question).await,
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    match run().await {
        Ok(answer) => {
            println!("{answer}");
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
