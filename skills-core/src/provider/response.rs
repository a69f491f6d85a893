//! Reads what a provider has answered.

use std::borrow::Cow;
use std::collections::HashMap;
use std::{fmt, mem};

use ahash::AHashSet;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use skills_schema::wording::shorten;

use super::arguments::{self, Texts};
use super::dialect::message;
use super::{Dialect, Stop};
use crate::CallId;

/// No dialect has the arguments of a call further down in its response.
const DEEPEST_ARGUMENTS: usize = 7;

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
    pub(super) arguments: Cow<'a, str>,
    /// Its index in the list of the response that holds it.
    pub(super) place: usize,
    /// The kind of tool that it calls, if that is not a plain function and so not one of ours.
    pub(super) other_kind: Option<&'static str>,
    pub(super) is_cut_off: bool,
}

impl<'a> Request<'a> {
    fn new(id: &Value, call: &Value, place: usize, texts: &mut Texts<'a>) -> Result<Self, String> {
        let name = call["name"].as_str().ok_or("a tool call has no `name`")?.to_owned();
        let raw = texts.remove(&place).map_or("", RawValue::get);
        let text = raw.starts_with('"').then(|| serde_json::from_str::<String>(raw).ok()).flatten();
        let arguments = text.map_or(Cow::Borrowed(raw), Cow::Owned);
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
    let body = str::from_utf8(body).map_err(|it| not_json(&it))?.trim_start_matches('\u{feff}');
    let salvaged = || without_bad_arguments(serde_json::from_str(body).ok()?, DEEPEST_ARGUMENTS);
    let whole: Value =
        serde_json::from_str(body).or_else(|it| salvaged().ok_or_else(|| not_json(&it)))?;
    if let Some(error) = whole.get("error").filter(|error| !error.is_null()) {
        let message = shorten(&error.get("message").unwrap_or(error).to_string(), 1000);
        return Err(ResponseError(format!("{dialect} answered with an error: {message}")));
    }
    let reading = match dialect {
        Dialect::OpenAiChat => chat(body, whole),
        Dialect::OpenAiResponses => responses(body, whole),
        Dialect::Anthropic => anthropic(body, whole),
        Dialect::Gemini => gemini(body, whole),
    };
    let mut response = reading.map_err(unreadable)?;
    make_missing_ids(dialect, &mut response.requests);
    Ok(response)
}

/// A result finds its call by the id, which some servers leave out, leave empty or repeat.
fn make_missing_ids(dialect: Dialect, requests: &mut [Request<'_>]) {
    let mut seen = AHashSet::new();
    for Request { id, .. } in requests {
        let is_usable = match id {
            Some(id) => !id.is_empty() && seen.insert(id.clone()),
            None => dialect == Dialect::Gemini,
        };
        if !is_usable {
            *id = Some(format!("call_{}", CallId::next()));
        }
    }
}

/// The value, with `{}` for arguments that a `Value` cannot hold, such as `1e999`. Their call is
/// still made from the text, and so it alone is refused.
fn without_bad_arguments(raw: &RawValue, levels: usize) -> Option<Value> {
    if let Ok(value) = parse(raw) {
        return Some(value);
    }
    let levels = levels.checked_sub(1)?;
    if let Ok(items) = parse::<Vec<_>>(raw) {
        return items.into_iter().map(|item| without_bad_arguments(item, levels)).collect();
    }
    let member = |(key, raw): (String, &RawValue)| {
        let value = match &*key {
            "arguments" => parse(raw).unwrap_or_else(|_| json!("{}")),
            "input" | "args" => parse(raw).unwrap_or_else(|_| json!({})),
            _ => without_bad_arguments(raw, levels)?,
        };
        Some((key, value))
    };
    parse::<HashMap<_, _>>(raw).ok()?.into_iter().map(member).collect()
}

fn list<'v>(whole: &'v Value, pointer: &str) -> Result<&'v [Value], String> {
    let items = whole.pointer(pointer).and_then(Value::as_array);
    items.map(Vec::as_slice).ok_or_else(|| format!("it has no list at {pointer}"))
}

fn parse<'a, T: Deserialize<'a>>(raw: &'a RawValue) -> Result<T, String> {
    serde_json::from_str(raw.get()).map_err(|error| error.to_string())
}

/// The texts of the parts that `is_shown` picks, joined.
fn shown_text(parts: &Value, is_shown: impl Fn(&Value) -> bool) -> String {
    let shown = parts.as_array().into_iter().flatten().filter(|part| is_shown(part));
    shown.filter_map(|part| part["text"].as_str().or(part["refusal"].as_str())).collect()
}

fn chat(body: &str, mut whole: Value) -> Reading<'_> {
    let choice = &whole["choices"][0];
    let message = choice.get("message").filter(|message| message.is_object());
    let message = message.ok_or("it has no message at /choices/0/message")?;
    let mut requests = Vec::new();
    if !message["tool_calls"].is_null() {
        let calls = list(&whole, "/choices/0/message/tool_calls")?;
        let path = &["choices", "0", "message", "tool_calls", "*", "function", "arguments"];
        let mut arguments = arguments::at(body, path)?;
        for (index, call) in calls.iter().enumerate() {
            let kind = call["type"].as_str().unwrap_or("function");
            let request = Request::new(&call["id"], &call[kind], index, &mut arguments)?;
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

fn responses(body: &str, mut whole: Value) -> Reading<'_> {
    if let Some(status @ ("queued" | "in_progress" | "cancelled" | "failed")) =
        whole["status"].as_str()
    {
        return Err(format!("its status is `{status}`"));
    }
    let output = list(&whole, "/output")?;
    let mut arguments = arguments::at(body, &["output", "*", "arguments"])?;
    let stop = Stop::of_responses(&whole);
    let (mut text, mut commentary, mut requests) = (String::new(), String::new(), Vec::new());
    for (index, item) in output.iter().enumerate() {
        if item["type"] == "function_call" {
            let request = Request::new(&item["call_id"], item, index, &mut arguments)?;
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

fn anthropic(body: &str, mut whole: Value) -> Reading<'_> {
    let blocks = list(&whole, "/content")?;
    let mut arguments = arguments::at(body, &["content", "*", "input"])?;
    let stop = Stop::of_anthropic(&whole);
    let mut requests = Vec::new();
    for (index, block) in blocks.iter().enumerate() {
        if block["type"] == "tool_use" {
            let request = Request::new(&block["id"], block, index, &mut arguments)?;
            let is_cut_off = stop == Stop::CutOff && index + 1 == blocks.len();
            requests.push(Request { is_cut_off, ..request });
        }
    }
    let text = shown_text(&whole["content"], |block| block["type"] == "text");
    let said = vec![message("assistant", "content", whole["content"].take())];
    Ok(Response { said, text, commentary: String::new(), requests, stop })
}

fn gemini(body: &str, mut whole: Value) -> Reading<'_> {
    let candidate = &whole["candidates"][0];
    let content = &candidate["content"];
    let reason =
        candidate["finishReason"].as_str().or(whole["promptFeedback"]["blockReason"].as_str());
    let parts = match reason {
        Some("STOP") if content["parts"].is_null() => &[],
        Some(reason) if content["parts"].is_null() => {
            return Err(format!("it has no content, for the reason {reason:?}"));
        }
        _ => list(&whole, "/candidates/0/content/parts")?,
    };
    let path = &["candidates", "0", "content", "parts", "*", "functionCall", "args"];
    let mut arguments = arguments::at(body, path)?;
    let stop = Stop::of_gemini(&whole);
    let mut requests = Vec::new();
    for (index, part) in parts.iter().enumerate() {
        if let Some(call) = part.get("functionCall").filter(|call| !call.is_null()) {
            let request = Request::new(&call["id"], call, index, &mut arguments)?;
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
