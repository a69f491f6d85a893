//! Reads what a provider has answered.

use std::{fmt, mem};

use ahash::AHashSet;
use serde_json::Value;
use skills_schema::wording::shorten;

use super::arguments::{self, Arguments, SetAside};
use super::dialect::message;
use super::{Dialect, Stop};
use crate::CallId;

/// Why a body holds no turn of a model: it is the provider's error, or not its format.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResponseError(String);

impl fmt::Display for ResponseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for ResponseError {}

pub(super) struct Response<'a> {
    /// Its calls lack their arguments, which are in `requests`.
    pub(super) said: Vec<Value>,
    pub(super) text: String,
    pub(super) commentary: String,
    pub(super) requests: Vec<Request<'a>>,
    pub(super) stop: Stop,
}

/// One tool call.
pub(super) struct Request<'a> {
    /// Only Gemini's calls need none.
    pub(super) id: Option<String>,
    pub(super) name: String,
    pub(super) arguments: Arguments<'a>,
    /// Its index in the list of the response that holds it.
    pub(super) place: usize,
    /// The kind of tool that it calls, if that is not a plain function and so not one of ours.
    pub(super) other_kind: Option<&'static str>,
    pub(super) is_cut_off: bool,
}

impl<'a> Request<'a> {
    fn new(
        id: &Value,
        call: &Value,
        place: usize,
        arguments: Option<Arguments<'a>>,
    ) -> Result<Self, String> {
        let name = call["name"].as_str().ok_or("a tool call has no `name`")?.to_owned();
        let arguments = arguments.unwrap_or(Arguments::Text(String::new()));
        let id = id.as_str().map(str::to_owned);
        Ok(Self { id, name, arguments, place, other_kind: None, is_cut_off: false })
    }
}

type Reading<'a> = Result<Response<'a>, String>;

pub(super) fn read(dialect: Dialect, body: &[u8]) -> Result<Response<'_>, ResponseError> {
    let unreadable =
        |cause: String| ResponseError(format!("cannot use the response of {dialect}: {cause}"));
    let not_json =
        |error: &dyn fmt::Display| unreadable(format!("it is not one JSON document: {error}"));
    let body = simdutf8::compat::from_utf8(body).map_err(|it| not_json(&it))?;
    let body = body.trim_start_matches('\u{feff}');
    let (whole, mut aside) = arguments::parse(dialect, body).map_err(|it| not_json(&it))?;
    if let Some(error) = whole.get("error").filter(|error| !error.is_null()) {
        let message = shorten(&error.get("message").unwrap_or(error).to_string(), 1000);
        return Err(ResponseError(format!("{dialect} answered with an error: {message}")));
    }
    let reading = match dialect {
        Dialect::OpenAiChat => chat(whole, &mut aside),
        Dialect::OpenAiResponses => responses(whole, &mut aside),
        Dialect::Anthropic => anthropic(whole, &mut aside),
        Dialect::Gemini => gemini(whole, &mut aside),
    };
    let mut response = reading.map_err(unreadable)?;
    aside.put_back(dialect, &mut response.said);
    make_missing_ids(dialect, &mut response.requests);
    Ok(response)
}

/// A result finds its call by the id, which some servers leave out, leave empty or repeat.
fn make_missing_ids(dialect: Dialect, requests: &mut [Request<'_>]) {
    let mut seen = (requests.len() > 1).then(AHashSet::new);
    for Request { id, .. } in requests {
        let is_usable = match id {
            Some(id) => !id.is_empty() && seen.as_mut().is_none_or(|seen| seen.insert(id.clone())),
            None => dialect == Dialect::Gemini,
        };
        if !is_usable {
            *id = Some(format!("call_{}", CallId::next()));
        }
    }
}

/// The objects in a list. `pointer` names its place for the error.
fn list<'v>(list: &'v Value, pointer: &str) -> Result<&'v [Value], String> {
    let items = list.as_array().ok_or_else(|| format!("it has no list at {pointer}"))?;
    match items.iter().position(|item| !item.is_object() && !item.is_null()) {
        Some(index) => Err(format!("it has no object at {pointer}/{index}")),
        None => Ok(items),
    }
}

/// The texts of the parts that `is_shown` picks, joined.
fn shown_text(parts: &Value, is_shown: impl Fn(&Value) -> bool) -> String {
    let shown = parts.as_array().into_iter().flatten().filter(|part| is_shown(part));
    shown.filter_map(|part| part["text"].as_str().or(part["refusal"].as_str())).collect()
}

fn chat<'a>(mut whole: Value, aside: &mut SetAside<'a>) -> Reading<'a> {
    let choice = &whole["choices"][0];
    let message = choice.get("message").filter(|message| message.is_object());
    let message = message.ok_or("it has no message at /choices/0/message")?;
    let mut requests = Vec::new();
    if !message["tool_calls"].is_null() {
        let calls = list(&message["tool_calls"], "/choices/0/message/tool_calls")?;
        for (index, call) in calls.iter().enumerate() {
            let kind = call["type"].as_str().unwrap_or("function");
            let arguments = aside.take(&call["function"]["arguments"]);
            let request = Request::new(&call["id"], &call[kind], index, arguments)?;
            let other_kind = (kind != "function").then_some("another kind of tool");
            requests.push(Request { other_kind, ..request });
        }
    }
    let stop = Stop::of_chat(choice);
    if let Some(last) = requests.last_mut() {
        last.is_cut_off = stop == Stop::CutOff;
    }
    let text = message["content"].as_str().or(message["refusal"].as_str());
    let text = text.map_or_else(|| shown_text(&message["content"], |_| true), str::to_owned);
    let said = vec![whole["choices"][0]["message"].take()];
    Ok(Response { said, text, commentary: String::new(), requests, stop })
}

fn responses<'a>(mut whole: Value, aside: &mut SetAside<'a>) -> Reading<'a> {
    if let Some(status @ ("queued" | "in_progress" | "cancelled" | "failed")) =
        whole["status"].as_str()
    {
        return Err(format!("its status is `{status}`"));
    }
    let output = list(&whole["output"], "/output")?;
    let stop = Stop::of_responses(&whole);
    let (mut text, mut commentary, mut requests) = (String::new(), String::new(), Vec::new());
    for (index, item) in output.iter().enumerate() {
        if item["type"] == "function_call" {
            let request =
                Request::new(&item["call_id"], item, index, aside.take(&item["arguments"]))?;
            let is_cut_off = match item["status"].as_str() {
                Some(status) => status != "completed",
                None => stop == Stop::CutOff && index + 1 == output.len(),
            };
            // A function outside any namespace may be reported in the default one, or in its own.
            let is_ours = |namespace: &&str| ["", "functions", &request.name].contains(namespace);
            let other = item["namespace"].as_str().filter(|namespace| !is_ours(namespace));
            let other_kind = other.map(|_| "a member of a namespace");
            requests.push(Request { other_kind, is_cut_off, ..request });
        } else if item["type"] == "message" {
            let shown = if item["phase"] == "commentary" { &mut commentary } else { &mut text };
            *shown += &shown_text(&item["content"], |_| true);
        }
    }
    let said = whole["output"].as_array_mut().map(mem::take).unwrap_or_default();
    Ok(Response { said, text, commentary, requests, stop })
}

fn anthropic<'a>(mut whole: Value, aside: &mut SetAside<'a>) -> Reading<'a> {
    let blocks = list(&whole["content"], "/content")?;
    let stop = Stop::of_anthropic(&whole);
    let mut requests = Vec::new();
    for (index, block) in blocks.iter().enumerate() {
        if block["type"] == "tool_use" {
            let request = Request::new(&block["id"], block, index, aside.take(&block["input"]))?;
            let is_cut_off = stop == Stop::CutOff && index + 1 == blocks.len();
            requests.push(Request { is_cut_off, ..request });
        }
    }
    let text = shown_text(&whole["content"], |block| block["type"] == "text");
    let said = vec![message("assistant", "content", whole["content"].take())];
    Ok(Response { said, text, commentary: String::new(), requests, stop })
}

fn gemini<'a>(mut whole: Value, aside: &mut SetAside<'a>) -> Reading<'a> {
    let candidate = &whole["candidates"][0];
    let content = &candidate["content"];
    let reason =
        candidate["finishReason"].as_str().or(whole["promptFeedback"]["blockReason"].as_str());
    let parts = match reason {
        Some("STOP") if content["parts"].is_null() => &[],
        Some(reason) if content["parts"].is_null() => {
            return Err(format!("it has no content, for the reason {reason:?}"));
        }
        _ => list(&content["parts"], "/candidates/0/content/parts")?,
    };
    let stop = Stop::of_gemini(&whole);
    let mut requests = Vec::new();
    for (index, part) in parts.iter().enumerate() {
        if let Some(call) = part.get("functionCall").filter(|call| !call.is_null()) {
            let request = Request::new(&call["id"], call, index, aside.take(&call["args"]))?;
            // A stream sends the arguments in pieces, none of which is the call.
            let is_piece = call["willContinue"] == true || call["partialArgs"].get(0).is_some();
            let is_cut_off = is_piece || stop == Stop::CutOff && index + 1 == parts.len();
            requests.push(Request { is_cut_off, ..request });
        }
    }
    let text = shown_text(&content["parts"], |part| part["thought"] != true);
    let said =
        Vec::from_iter((!parts.is_empty()).then(|| whole["candidates"][0]["content"].take()));
    Ok(Response { said, text, commentary: String::new(), requests, stop })
}
