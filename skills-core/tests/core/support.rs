use std::io;
use std::sync::{Arc, Mutex};

use skills_core::{Builder, Executor, Reply};

pub(crate) fn builder(skills: &[&str]) -> Builder {
    Executor::builder().only(skills.iter().copied())
}

pub(crate) fn executor(skills: &[&str]) -> Executor {
    builder(skills).build().unwrap()
}

/// Calls a skill that needs no other.
pub(crate) async fn call(skill: &str, input: impl ToString) -> Reply {
    executor(&[skill]).call_json(skill, input.to_string()).await
}

/// Calls a skill that has this hand-written input schema.
pub(crate) async fn call_under(schema: &serde_json::Value, input: serde_json::Value) -> Reply {
    let mut contract = skills_core::Contract::new("written", "Takes what its schema allows.");
    contract.input_schema = schema.clone();
    let run = async |_: serde_json::Value, _| Ok::<_, skills_core::CodedError>(());
    let executor = builder(&[]).register(contract, run).build().unwrap();
    executor.call_json("written", input.to_string()).await
}

/// The error code, or `ok`.
pub(crate) fn code(reply: &Reply) -> &str {
    reply.error().map_or("ok", |error| error.code())
}

/// The details of a refused input, as `path: message`, sorted.
#[track_caller]
pub(crate) fn mistakes(reply: &Reply) -> Vec<String> {
    assert_eq!(code(reply), "INVALID_INPUT", "{reply}");
    let details = reply.error().unwrap().details();
    let mut lines: Vec<_> =
        details.iter().map(|detail| format!("{}: {}", detail.path, detail.message)).collect();
    lines.sort();
    lines
}

/// What skills and hooks have noted, in order.
#[derive(Clone, Default)]
pub(crate) struct Notes(Arc<Mutex<Vec<String>>>);

impl Notes {
    pub(crate) fn add(&self, note: impl ToString) {
        self.0.lock().unwrap().push(note.to_string());
    }

    pub(crate) fn all(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }

    /// Notes all that this thread logs, until the guard is dropped.
    pub(crate) fn capture_log(&self) -> tracing::subscriber::DefaultGuard {
        // While there is one subscriber only, tracing asks the current thread's alone
        // whether an event is ever wanted, and that may be another test's thread.
        static SECOND: std::sync::OnceLock<tracing::Dispatch> = std::sync::OnceLock::new();
        SECOND.get_or_init(|| tracing::Dispatch::new(tracing_subscriber::registry()));

        let notes = self.clone();
        let log = tracing_subscriber::fmt().with_ansi(false).with_max_level(tracing::Level::TRACE);
        tracing::subscriber::set_default(log.with_writer(move || notes.clone()).finish())
    }
}

impl io::Write for Notes {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.add(String::from_utf8_lossy(line));
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Adds a note when it is dropped.
pub(crate) struct NoteOnDrop(pub(crate) Notes, pub(crate) &'static str);

impl Drop for NoteOnDrop {
    fn drop(&mut self) {
        self.0.add(self.1);
    }
}
