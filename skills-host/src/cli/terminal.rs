//! Puts a call's questions to the person at the terminal.

use std::io::{self, IsTerminal};
use std::sync::LazyLock;
use std::thread;

use serde_json::{Map, Value};
use skills_core::{Answer, Call, Question};
use skills_schema::validation::Validator;
use skills_schema::{text_arguments, wording};
use tokio::sync::{Mutex, mpsc};

use crate::stderr::{self, note};
use crate::text;

/// The lines that are typed, from the first question on. The lock keeps questions apart.
///
/// One thread reads them all, since a read cannot be stopped when its question expires.
static LINES: LazyLock<Mutex<mpsc::Receiver<String>>> = LazyLock::new(|| {
    let (sender, lines) = mpsc::channel(64);
    thread::spawn(move || {
        io::stdin().lines().map_while(Result::ok).all(|line| sender.blocking_send(line).is_ok())
    });
    Mutex::new(lines)
});

#[derive(Clone, Copy)]
pub(crate) struct Terminal {
    /// `--yes`
    confirms_all: bool,
    has_person: bool,
}

impl Terminal {
    /// Standard input is not free if the command reads its inputs from there while it calls.
    pub(crate) fn new(confirms_all: bool, is_stdin_free: bool) -> Self {
        let has_person = is_stdin_free && io::stdin().is_terminal() && io::stderr().is_terminal();
        Self { confirms_all, has_person }
    }

    pub(crate) fn answer_for<R>(self, call: Call<'_, R>) -> Call<'_, R> {
        call.on_ask(move |question| self.answer(question))
    }

    async fn answer(self, question: Question) -> Answer {
        let advice = match question.is_confirmation() {
            true if self.confirms_all => return Answer::yes(),
            true => "pass `--yes`, or run the command in one",
            false => "run the command in one",
        };
        if !self.has_person {
            return Answer::Unanswered(format!("there is no terminal to ask on: {advice}"));
        }
        let mut lines = LINES.lock().await;
        // What was typed for an earlier question must not answer this one.
        while lines.try_recv().is_ok() {}
        ask(&question, &mut lines).await.unwrap_or(Answer::Decline)
    }
}

/// `None` if the person says no, or ends the input.
async fn ask(question: &Question, lines: &mut mpsc::Receiver<String>) -> Option<Answer> {
    let (message, form) = (text::printable(question.message()), question.form());
    if question.is_confirmation() {
        stderr::print(format!("{message} [y/N] "));
        let line = lines.recv().await?.trim().to_lowercase();
        return matches!(line.as_str(), "y" | "yes").then(Answer::yes);
    }
    note!("{message} (Ctrl-D declines)");
    let required = form["required"].as_array()?;
    let mut fields = Vec::from_iter(form["properties"].as_object()?);
    // Only `required` keeps the order in which the fields were declared.
    fields
        .sort_by_key(|(name, _)| required.iter().position(|it| it == *name).unwrap_or(usize::MAX));
    let mut answer = Map::new();
    for (name, field) in fields {
        let is_required = required.iter().any(|it| it == name);
        answer.extend(loop {
            stderr::print(text::line(prompt(name, field, &form, is_required)));
            match read_field(question, name, lines.recv().await?, is_required) {
                Ok(member) => break member,
                Err(mistake) => note!("  {}", text::line(format!("{name} {mistake}"))),
            }
        });
    }
    Some(Answer::Accept(answer.into()))
}

/// An object with only this field, or with none for an empty line. Otherwise, the mistake.
fn read_field(
    question: &Question,
    name: &str,
    line: String,
    is_required: bool,
) -> Result<Map<String, Value>, String> {
    if line.is_empty() {
        return if is_required { Err("is required".to_owned()) } else { Ok(Map::new()) };
    }
    let (form, mut schema) = (question.form(), question.schema().cloned().unwrap_or_default());
    let typed = [(name, as_argument(line, &form["properties"][name]))];
    let member: Map<_, _> = serde_json::from_str(&text_arguments::to_json(&form, typed))
        .map_err(|error| format!("cannot be read: {error}"))?;
    schema["required"] = Value::Array(Vec::new());
    let mistakes = Validator::new(&schema).map(|it| it.violations(&member.clone().into()));
    // A rule for the answer as a whole has no path, and is checked once that is complete.
    let mistake = mistakes.into_iter().flatten().find(|it| !it.path.is_empty());
    mistake.map_or(Ok(member), |it| Err(it.message))
}

/// The type and the bounds of a field, as far as they are not plain from its choices.
fn expected(field: &Value) -> Option<String> {
    let kind = match field["type"].as_str()? {
        "integer" => Some("a whole number"),
        "number" => Some("a number"),
        "array" => Some("a list with commas between"),
        _ => None,
    };
    let keywords =
        ["format", "minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"];
    let bounds = keywords.into_iter().filter_map(|keyword| {
        let limit = field.get(keyword).filter(|it| !wording::is_width_of_type(it))?;
        Some(wording::constraint(keyword, limit)?.1)
    });
    let parts = Vec::from_iter(kind.map(String::from).into_iter().chain(bounds));
    (!parts.is_empty()).then(|| parts.join(", "))
}

fn prompt(name: &str, field: &Value, form: &Value, is_required: bool) -> String {
    let choices = text_arguments::choices(form, name);
    let hints = [
        field["description"].as_str().map(str::to_owned),
        (!choices.is_empty()).then(|| choices.join(" | ")),
        expected(field),
        field.get("default").map(|default| format!("default {default}")),
        (!is_required && field.get("default").is_none()).then(|| "optional".to_owned()),
    ];
    let label = field["title"].as_str().unwrap_or(name);
    match Vec::from_iter(hints.into_iter().flatten()).join("; ") {
        hints if hints.is_empty() => format!("  {label}: "),
        hints => format!("  {label} ({hints}): "),
    }
}

fn as_argument(line: String, field: &Value) -> String {
    match field["type"] == "array" {
        true => Value::from_iter(line.split(',').map(str::trim)).to_string(),
        false => line,
    }
}
