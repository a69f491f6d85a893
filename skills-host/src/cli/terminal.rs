//! Puts a call's questions to the person at the terminal.

use std::io::{self, IsTerminal};
use std::sync::LazyLock;
use std::thread;

use serde_json::Value;
use skills_core::{Answer, Call, Question};
use skills_schema::text_arguments;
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
    let mut typed = Vec::new();
    for (name, field) in form["properties"].as_object()? {
        stderr::print(text::line(prompt(name, field, &form)));
        let line = lines.recv().await?;
        typed.extend((!line.is_empty()).then(|| (name, as_argument(line, field))));
    }
    serde_json::from_str(&text_arguments::to_json(&form, typed)).ok().map(Answer::Accept)
}

fn prompt(name: &str, field: &Value, form: &Value) -> String {
    let choices = text_arguments::choices(form, name);
    let is_required = form["required"].as_array().is_some_and(|all| all.contains(&name.into()));
    let hints = [
        field["description"].as_str().map(str::to_owned),
        (!choices.is_empty()).then(|| choices.join(" | ")),
        (field["type"] == "array").then(|| "any number, with commas between".to_owned()),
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
