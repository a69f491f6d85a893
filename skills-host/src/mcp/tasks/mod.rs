//! Long calls as tasks, which a client asks about later, and of any server that shares the journal.

mod record;
mod run;

use std::time::Duration;

use rmcp::ErrorData;
use rmcp::model::{GetTaskResult, InputResponses};
use skills_core::Caller;
use skills_core::extend::log::log;

use self::record::{End, Record};
pub(super) use self::run::start;
use super::ask::read_answer;
use super::call::Request;
use super::catalog::{Kind, Offer};

/// The calls of a skill with a longer timeout than this may become tasks.
const LONG_TIMEOUT: Duration = Duration::from_secs(60);
/// How long such a call runs by default before it becomes one.
pub(super) const AFTER: Duration = Duration::from_secs(10);
const ANSWER_BYTES: usize = 64 << 10;

/// Each method gives `None` unless the task is the caller's, and the caller may still make its call.
impl Request<'_> {
    #[inline]
    pub(super) fn may_become_task(&self, offer: &Offer) -> bool {
        self.info.takes_tasks
            && offer.kind == Kind::Tool
            && self.catalog.executor.timeout(&offer.id) > Some(LONG_TIMEOUT)
    }

    pub(super) async fn get_task(&self, id: &str) -> Result<Option<GetTaskResult>, ErrorData> {
        let Some(mut record) = self.change_task(id, |_| {}).await? else { return Ok(None) };
        let journal = self.catalog.executor.journal();
        if record.end.is_none() && !journal.is_alive(&record.process).await.map_err(unreachable)? {
            let message = "the server that ran the task died before the task ended, so its call \
                           may have run in part or in whole";
            let end = End::Failed(ErrorData::internal_error(message, None));
            // This changes nothing if that server has stored its result meanwhile.
            record = self.change_task(id, |it| it.finish(end.clone())).await?.unwrap_or(record);
        }
        Ok(Some(GetTaskResult::new(record.to_task(id).map_err(unreachable)?)))
    }

    /// Stores the answers to open questions, and ignores all others.
    pub(super) async fn update_task(
        &self,
        id: &str,
        responses: &InputResponses,
    ) -> Result<Option<()>, ErrorData> {
        if responses.values().any(|answer| answer.to_string().len() > ANSWER_BYTES) {
            let message = format!("an answer may hold {ANSWER_BYTES} bytes");
            return Err(ErrorData::invalid_params(message, None));
        }
        let answer = |record: &mut Record| {
            for (key, response) in responses {
                if record.questions.contains_key(key) && read_answer(response).is_some() {
                    record.answers.entry(key).or_insert_with(|| response.clone());
                }
            }
        };
        Ok(self.change_task(id, answer).await?.map(drop))
    }

    pub(super) async fn cancel_task(&self, id: &str) -> Result<Option<()>, ErrorData> {
        Ok(self.change_task(id, |record| record.is_cancel_wanted = true).await?.map(drop))
    }

    async fn change_task(
        &self,
        id: &str,
        edit: impl Fn(&mut Record),
    ) -> Result<Option<Record>, ErrorData> {
        // Only an id of the shape that we give out may become the name of a record.
        if id.len() != 36 || !id.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-') {
            return Ok(None);
        }
        let is_allowed = |record: &Record| {
            record.caller == stored_id(&self.grant.caller)
                && self.catalog.visible(Kind::Tool, self.grant).any(|it| it.id == record.skill)
        };
        let edit = |record: &mut Record| {
            if is_allowed(record) {
                edit(record);
            }
        };
        let record = Record::change(&**self.catalog.executor.journal(), id, edit).await;
        Ok(record.map_err(unreachable)?.filter(is_allowed))
    }
}

pub(super) fn unknown() -> ErrorData {
    ErrorData::invalid_params("there is no such task, or it has expired", None)
}

fn stored_id(caller: &Caller) -> Option<String> {
    (!caller.is_owner()).then(|| caller.id().to_owned())
}

fn unreachable(error: impl std::fmt::Display) -> ErrorData {
    log!(warn, %error, "the record of a task is out of reach");
    ErrorData::internal_error("the store of tasks is out of reach: try again", None)
}
