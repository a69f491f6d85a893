//! A tool of another MCP server. It is called past the executor, so that invalid inputs reach it too.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use skills_contract::Detail;
use skills_core::extend::remote::RemoteResponse;
use skills_core::{CallError, Contract, Failed, Limits, Registry, codes};
use skills_schema::validation::Validator;
use skills_schema::wording::shorten;
use tokio::runtime::{self, Runtime};

use super::child::{ErrorReply, Observation};
use super::result::{Checked, Violation};
use crate::error::{Error, Result};
use crate::upstream::connection::{Answer, Connection, Request};
use crate::upstream::{self, Server, result};

/// The code of JSON-RPC with which a server refuses arguments.
const INVALID_PARAMS: i32 = -32602;

pub(crate) struct ForeignTool {
    contract: Contract,
    server: Server,
    /// What its server calls it.
    name: String,
    input: Validator,
    output: Validator,
    /// Opened when it is needed, and again after it is lost.
    connection: Option<Connection>,
    last_answer: Option<String>,
    runtime: Arc<Runtime>,
}

impl ForeignTool {
    /// The servers' tools, under the names and with the hints that `list` shows, and the names of
    /// those that are withheld.
    pub(crate) fn all(servers: &[Server], pins: Option<&Path>) -> Result<(Vec<Self>, Vec<String>)> {
        let runtime = runtime::Builder::new_current_thread().enable_all().build();
        let runtime = Arc::new(runtime.map_err(Error::new)?);
        let offered = runtime.block_on(upstream::offered(&Registry::linked()?, servers, pins));
        let tool = |(server, name, contract): (Server, String, Contract)| {
            Ok(Self {
                input: Validator::new(&contract.input_schema).map_err(Error::new)?,
                output: Validator::new(&contract.output_schema).map_err(Error::new)?,
                contract,
                server,
                name,
                connection: None,
                last_answer: None,
                runtime: Arc::clone(&runtime),
            })
        };
        let (offered, withheld) = offered.map_err(Error::new)?;
        Ok((offered.into_iter().map(tool).collect::<Result<_>>()?, withheld))
    }

    pub(crate) fn contract(&self) -> &Contract {
        &self.contract
    }

    /// Sends the input, valid or not, and holds the answer to the contract.
    pub(crate) fn call(&mut self, json: &str, timeout: Duration) -> Checked<Observation> {
        self.last_answer = None;
        let reply = match serde_json::from_str(json) {
            Ok(input @ Value::Object(_)) => {
                let mistakes = self.input.violations(&input);
                let answer = self.send(json, timeout)?;
                self.judge(answer, &mistakes)?
            }
            _ => Err(error(codes::INVALID_INPUT, "MCP takes only a JSON object as the input")),
        };
        Ok(Observation::of(reply))
    }

    /// The result of the last call as the server wrote it, or its error of the protocol.
    pub(crate) fn last_answer(&self) -> Option<&str> {
        self.last_answer.as_deref()
    }

    fn send(&mut self, json: &str, timeout: Duration) -> Checked<Answer> {
        let connection = match &mut self.connection {
            Some(connection) => connection,
            none => {
                let opened = self.runtime.block_on(Connection::open(&self.server));
                let no_start =
                    |it: upstream::Error| Violation::new(Violation::NO_START, it.to_string());
                none.insert(opened.map_err(no_start)?.0)
            }
        };
        let request =
            Request { tool: &self.name, arguments: json.as_bytes(), ..Request::default() };
        let answering = async { tokio::time::timeout(timeout, connection.call(request)).await };
        let violation = match self.runtime.block_on(answering) {
            Ok(Answer::NotSent(cause) | Answer::Lost(cause)) => {
                Violation::new(Violation::CRASH, format!("the server is lost: {cause}"))
            }
            Ok(Answer::TooLarge) => return Ok(Answer::TooLarge),
            Ok(Answer::Result(text)) => {
                return Ok(Answer::Result(self.last_answer.insert(text).clone()));
            }
            Ok(Answer::Error(error)) => {
                self.last_answer = Some(json!({"error": error}).to_string());
                return Ok(Answer::Error(error));
            }
            Err(_) => {
                // A session at a URL is closed in good order, so that its server can give up the call.
                if !self.server.is_url() {
                    connection.kill("it hangs".to_owned());
                }
                let text = format!("no answer in {timeout:?}; `--timeout` sets that time");
                Violation::new(Violation::HANG, text)
            }
        };
        self.reset();
        Err(violation)
    }

    /// `mistakes` are those of the input.
    fn judge(&self, answer: Answer, mistakes: &[Detail]) -> Checked<Result<String, ErrorReply>> {
        if let Answer::Error(it) = &answer
            && it.code.0 == INVALID_PARAMS
        {
            return Ok(Err(error(codes::INVALID_INPUT, &it.message)));
        }
        let is_result = matches!(answer, Answer::Result(_));
        let reply = match result::read(answer, &self.contract) {
            RemoteResponse::FromMcp(Ok(output), _) => return self.check(&output, mistakes).map(Ok),
            RemoteResponse::FromMcp(Err(it), _) => ErrorReply::from(&CallError::from(*it)),
            // The tool asks for input or has become a task, which says nothing against it.
            RemoteResponse::Error(it) if is_result && it.code() == codes::UNKNOWN_ERROR => {
                error(codes::FORBIDDEN, CallError::from(*it).message())
            }
            RemoteResponse::Forbidden(message) => error(codes::FORBIDDEN, &message),
            RemoteResponse::Error(it) => ErrorReply::from(&CallError::from(*it)),
            other => unreachable!("an answer that has come is no {other:?}"),
        };
        let code = match reply.code.as_str() {
            // Each library refuses an input in its own way, and many with `isError`.
            _ if !mistakes.is_empty() => codes::INVALID_INPUT,
            // A server of ours keeps its rate limits on, as it does not know that it is tested.
            codes::RATE_LIMIT_EXCEEDED => Failed::CODE,
            code => code,
        };
        Ok(Err(error(code, &reply.message)))
    }

    fn check(&self, output: &[u8], mistakes: &[Detail]) -> Checked<String> {
        let list = |it: &[Detail]| Vec::from_iter(it.iter().map(Detail::to_string)).join("; ");
        if !mistakes.is_empty() {
            let text = format!("an invalid input was accepted: {}", list(mistakes));
            return Err(Violation::new(Violation::ACCEPTED, text));
        }
        let cause = match self.output.check_output(output, &Limits::default()) {
            Ok(()) => return Ok(String::from_utf8_lossy(output).into_owned()),
            Err(_) if output == b"null" => "there is no `structuredContent`".to_owned(),
            Err(violations) => list(&violations.details),
        };
        let text = format!("the output breaks its schema: {cause}");
        Err(Violation::new(codes::OUTPUT_SCHEMA_VIOLATION, text))
    }

    /// Ends the server, or the session with it. The next call has a fresh one.
    pub(super) fn reset(&mut self) {
        if let Some(connection) = self.connection.take() {
            self.runtime.block_on(async move {
                connection.close().await;
                connection.kill("it was stopped".to_owned());
                // Lets the connection's task kill the process before another is started.
                tokio::task::yield_now().await;
            });
        }
    }
}

impl Drop for ForeignTool {
    fn drop(&mut self) {
        self.reset();
    }
}

fn error(code: &str, message: &str) -> ErrorReply {
    let (code, message) = (code.to_owned(), shorten(message, 300));
    ErrorReply { code, message, step: None, undo_failures: Vec::new() }
}
