//! A task as the journal keeps it. The server that runs it and those that are asked about it talk
//! only through this record.

use jiff::Timestamp;
use rmcp::ErrorData;
use rmcp::model::{DetailedTask, Task, TaskPayload, TaskStatus};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use skills_contract::json::from_checked;
use skills_core::CallId;
use skills_core::journal::{Error, Journal, Revision, Table};

/// How often a change is tried while others change the record too.
const MOST_TRIES: usize = 8;
const POLL_INTERVAL_MS: u64 = 1000;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Record {
    /// The caller's id, or `None` for the owner.
    pub(super) caller: Option<String>,
    /// As `name@major`.
    pub(super) skill: String,
    /// The process that runs the call.
    pub(super) process: String,
    call_id: Option<CallId>,
    pub(super) is_cancel_wanted: bool,
    /// The open questions and the answers that the call has yet to take, by their keys.
    pub(super) questions: Map<String, Value>,
    pub(super) answers: Map<String, Value>,
    pub(super) end: Option<End>,
    created: Timestamp,
    updated: Timestamp,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum End {
    /// The tool's result.
    Completed(Map<String, Value>),
    Failed(ErrorData),
    /// What is known of the call's effects.
    Cancelled(String),
}

fn name(id: &str) -> String {
    format!("task-{id}")
}

impl Record {
    pub(super) fn new(
        caller: Option<String>,
        skill: String,
        process: String,
        call_id: Option<CallId>,
    ) -> Self {
        let (is_cancel_wanted, questions, answers, end) = Default::default();
        let (created, updated) = (Timestamp::now(), Timestamp::now());
        Self {
            caller,
            skill,
            process,
            call_id,
            is_cancel_wanted,
            questions,
            answers,
            end,
            created,
            updated,
        }
    }

    /// Whether it was written.
    pub(super) async fn put(
        &self,
        journal: &dyn Journal,
        id: &str,
        expected: Option<Revision>,
    ) -> Result<bool, Error> {
        let text = serde_json::to_string(self).map_err(Error::new)?;
        Ok(journal.put(Table::Outcomes, &name(id), expected, &text).await?.is_some())
    }

    /// Applies `edit` to a task that has not ended, and gives the record as it then is. An edit that
    /// changes nothing writes nothing.
    pub(super) async fn change(
        journal: &dyn Journal,
        id: &str,
        edit: impl Fn(&mut Self),
    ) -> Result<Option<Self>, Error> {
        for _ in 0..MOST_TRIES {
            let Some(stored) = journal.get(Table::Outcomes, &name(id)).await? else {
                return Ok(None);
            };
            // serde's message may quote a payload.
            let unreadable = |_| Error::new("the record of a task cannot be read");
            let before: Self = from_checked(&stored.value).map_err(unreadable)?;
            if before.end.is_some() {
                return Ok(Some(before));
            }
            let mut record = before.clone();
            edit(&mut record);
            if record == before {
                return Ok(Some(record));
            }
            record.updated = Timestamp::now();
            if record.put(journal, id, Some(stored.revision)).await? {
                return Ok(Some(record));
            }
        }
        Err(Error::new("others keep changing the task's record"))
    }

    /// Ends the task. What a person has typed is not kept.
    pub(super) fn finish(&mut self, end: End) {
        (self.end, self.questions, self.answers) = (Some(end), Map::new(), Map::new());
    }

    /// The task as a client is shown it.
    pub(super) fn to_task(&self, id: &str) -> Result<DetailedTask, serde_json::Error> {
        let (created, updated) = (format!("{:.3}", self.created), format!("{:.3}", self.updated));
        let mut task = Task::new(id, TaskStatus::Working, created, updated)
            .with_ttl_ms(Table::OUTCOME_LIFETIME.as_millis() as u64)
            .with_poll_interval_ms(POLL_INTERVAL_MS);
        let mut unanswered = self.questions.clone();
        unanswered.retain(|key, _| !self.answers.contains_key(key));
        let payload = match &self.end {
            None if unanswered.is_empty() => TaskPayload::Working,
            None => TaskPayload::InputRequired {
                input_requests: serde_json::from_value(unanswered.into())?,
            },
            Some(End::Completed(result)) => TaskPayload::Completed { result: result.clone() },
            Some(End::Failed(error)) => {
                task.status_message = Some(error.message.to_string());
                TaskPayload::Failed { error: serde_json::from_value(json!(error))? }
            }
            Some(End::Cancelled(message)) => {
                task.status_message = Some(message.clone());
                TaskPayload::Cancelled
            }
        };
        if let Some(call_id) = self.call_id {
            let rest = task.status_message.map(|it| format!(": {it}")).unwrap_or_default();
            task.status_message = Some(format!("call {call_id}{rest}"));
        }
        Ok(DetailedTask::new(task, payload))
    }
}
