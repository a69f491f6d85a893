//! Makes a task of a call that is under way, and keeps its record until the call has ended.

use std::sync::Arc;
use std::time::Duration;

use rmcp::ErrorData;
use rmcp::model::CreateTaskResult;
use rmcp::transport::common::server_side_http::session_id;
use serde_json::{Map, json};
use skills_contract::json::from_checked;
use skills_core::extend::log::{Span, log};
use skills_core::extend::{LateEnd, records};
use skills_core::journal::{Journal, Table};
use skills_core::{Reply, codes};
use tokio::time::{Instant, sleep};

use super::record::{End, Record};
use super::stored_id;
use crate::admission::CallPermit;
use crate::mcp::ask::{OpenCall, OwnedRequest};
use crate::mcp::result::ToolResult;

/// How often the record is read for answers and a cancellation, which any server may have taken.
const LOOK_AGAIN: Duration = Duration::from_millis(500);
/// How often a result is offered to a store that fails, before a short note takes its place.
const MOST_TRIES: usize = 20;
/// How often that note is offered.
const OFFER_AGAIN: Duration = Duration::from_secs(5);
const LATE_SUCCESS: &str = "its write succeeded after that";

/// The result that names the task. If it cannot be stored, the call is given back.
pub(in crate::mcp) async fn start(mut call: OpenCall) -> Result<CreateTaskResult, OpenCall> {
    let begun_by = Arc::clone(&call.begun_by);
    let request = begun_by.request();
    let journal = Arc::clone(request.catalog.executor.journal());
    let has_room = records::has_room(&request.catalog.executor, &request.grant.caller);
    // The permit keeps a shutdown waiting until the result is stored.
    let Some(permit) =
        call.permit.upgrade().filter(|_| has_room && journal.info().stands_in.is_none())
    else {
        return Err(call);
    };
    call.spawn();
    let (id, process) = (session_id().to_string(), journal.info().process.clone());
    let (caller, skill) = (stored_id(&request.grant.caller), begun_by.offer().id.clone());
    let record = Record::new(caller, skill, process, begun_by.tracker.call_id());
    match (record.put(&*journal, &id, None).await, record.to_task(&id)) {
        (Ok(true), Ok(task)) => {
            tokio::spawn(Span::current().instrument(run(call, permit, journal, id)));
            Ok(CreateTaskResult::new(task.task))
        }
        (stored, _) => {
            let error = stored.err().map(tracing::field::display);
            log!(warn, error, "a task cannot be stored, so it stays an ordinary call");
            Err(call)
        }
    }
}

async fn run(mut call: OpenCall, permit: Arc<CallPermit>, journal: Arc<dyn Journal>, id: String) {
    let reply = follow(&mut call, &*journal, &id).await;
    let (call_id, late) = (reply.call_id(), permit.late_writes().wait().await);
    let begun_by = Arc::clone(&call.begun_by);
    drop(call);
    let (end, request) = (end(reply, &late, &begun_by), begun_by.request());
    let (bytes, draining) =
        (json!(end).to_string().len(), request.server.0.limiter.draining.clone());
    records::count_stored(&request.catalog.executor, &request.grant.caller, bytes);
    for tries in 1..=MOST_TRIES {
        let Err(error) = Record::change(&*journal, &id, |it| it.finish(end.clone())).await else {
            return;
        };
        if tries == MOST_TRIES {
            log!(error, %call_id, %error, "the result of a task cannot be stored");
        }
        sleep(LOOK_AGAIN).await;
    }
    let message = "the call has run, but its result could not be stored";
    let note = End::Failed(ErrorData::internal_error(message, None));
    // By then the record has expired. No tasks pile up meanwhile, since none begins without the store.
    let give_up_at = Instant::now() + Table::OUTCOME_LIFETIME;
    let mut held = Some((permit, end, begun_by));
    while Record::change(&*journal, &id, |it| it.finish(note.clone())).await.is_err() {
        // A shutdown waits for the first try. After it, other calls get the room.
        drop(held.take());
        if draining.is_cancelled() || Instant::now() >= give_up_at {
            return;
        }
        sleep(OFFER_AGAIN).await;
    }
}

/// Runs the call to its end. Meanwhile its questions go into the record, and answers come out of it.
async fn follow(call: &mut OpenCall, journal: &dyn Journal, id: &str) -> Reply {
    loop {
        tokio::select! {
            next = call.next() => match next {
                Ok(reply) => return reply,
                Err(asked) => call.keep(asked),
            },
            () = sleep(LOOK_AGAIN) => call.answer(&Map::new()),
        }
        let questions = call.input_requests();
        let publish = |record: &mut Record| {
            record.questions.clone_from(&questions);
            record.answers.retain(|key, _| questions.contains_key(key));
        };
        match Record::change(journal, id, publish).await {
            Ok(Some(record)) if !record.is_cancel_wanted && record.end.is_none() => {
                call.answer(&record.answers);
            }
            // It is cancelled, has expired, or was given up by a server that took this one for dead.
            Ok(_) => call.cancellation().cancel(),
            Err(error) => log!(debug, %error, "the record of a task is out of reach"),
        }
    }
}

/// `late` is how a write ended that outlasted the call.
fn end(reply: Reply, late: &LateEnd, begun_by: &OwnedRequest) -> End {
    let (request, offer) = (begun_by.request(), begun_by.offer());
    let has_succeeded = matches!(late, LateEnd::Succeeded(_));
    if let Some(error) = reply.error() {
        let sequel = if has_succeeded { format!("; {LATE_SUCCESS}") } else { String::new() };
        let failed = |message| {
            End::Failed(ErrorData::internal_error(message, Some(json!({"skills/error": error}))))
        };
        match error.code() {
            codes::CANCELLED if request.server.0.limiter.grace_over.is_cancelled() => {
                return failed(format!(
                    "the server stopped before the task ended: {error}{sequel}"
                ));
            }
            codes::CANCELLED => return End::Cancelled(format!("{error}{sequel}")),
            codes::UNKNOWN_ERROR => return failed(error.to_string()),
            _ => {}
        }
    }
    let has_timed_out = reply.error().is_some_and(|error| error.code() == codes::TIMEOUT);
    let executor = &request.catalog.executor;
    let (input, tracker) = (&begun_by.arguments, &begun_by.tracker);
    let reply = records::without_secrets(executor, &offer.id, input, tracker, reply);
    let mut result = ToolResult::of((reply, Ok(None)), offer, &request);
    if has_timed_out && has_succeeded {
        result.add_note(LATE_SUCCESS);
    }
    result.result_type = Some(rmcp::model::ResultType::COMPLETE);
    let text = serde_json::to_string(&result).expect("a result has only string keys");
    End::Completed(from_checked(&text).expect("a result is an object"))
}
