//! Makes the planned calls, and notes what each caller and the observer heard.

use std::{
    sync::{
        Arc, Mutex, MutexGuard,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use skills_core::{CallError, CallId, Executor, Outcome, Reply, codes};
use tokio::{
    task::{JoinSet, yield_now},
    time::{sleep, timeout},
};

use super::{
    plan::{Call, Caller, FELL_BACK, OK},
    skills::Order,
};

pub const CALLERS: usize = 32;
/// Twice the longest timeout of a skill.
const PATIENCE: Duration = Duration::from_secs(60);

/// All is allocated beforehand, so that keeping it does not look like a leak.
pub struct Log {
    pub records: Vec<Mutex<Record>>,
    pub folder: String,
}

pub struct Record {
    pub call: Call,
    pub heard: Heard,
    pub final_outcomes: u32,
    pub absorbed_failures: u32,
    /// The id and the ending of the last final outcome.
    pub observed: Option<(CallId, &'static str)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Heard {
    Nothing,
    Dropped,
    Reply(CallId, &'static str),
}

impl Log {
    pub fn new(calls: Vec<Call>, folder: String) -> Self {
        let record = |call| {
            Mutex::new(Record {
                call,
                heard: Heard::Nothing,
                final_outcomes: 0,
                absorbed_failures: 0,
                observed: None,
            })
        };
        let records = calls.into_iter().map(record).collect();
        Self { records, folder }
    }

    pub fn record(&self, number: usize) -> MutexGuard<'_, Record> {
        self.records[number].lock().expect("no holder panics")
    }

    /// The caller's id is the number of the call.
    pub fn observe(&self, outcome: &Outcome<'_>) {
        // A fallback is a call of its own.
        if outcome.contract.is_some_and(|skill| skill.name == "spare") {
            return;
        }
        let number = outcome.caller.id().parse().expect("a caller is a number");
        let mut record = self.record(number);
        if outcome.is_final {
            record.final_outcomes += 1;
            record.observed = Some((outcome.call_id, ending(number, outcome.result)));
        } else {
            record.absorbed_failures += 1;
        }
    }
}

fn ending(number: usize, result: Result<&str, &CallError>) -> &'static str {
    match result {
        Ok(output) if output == format!(r#"{{"number":{number}}}"#) => OK,
        Ok(_) => "a wrong answer",
        Err(error) => (codes::RESERVED.iter().copied().chain(["DECLINED"]))
            .find(|&code| code == error.code())
            .unwrap_or("an undeclared code"),
    }
}

/// Makes the calls with these numbers, from concurrent callers.
pub async fn drive(executor: &Executor, log: &Arc<Log>, numbers: std::ops::Range<usize>) {
    let next = Arc::new(AtomicUsize::new(numbers.start));
    let caller = |_| {
        let (executor, log, next) = (executor.clone(), Arc::clone(log), Arc::clone(&next));
        async move {
            while let number = next.fetch_add(1, Relaxed)
                && number < numbers.end
            {
                let heard = timeout(PATIENCE, call(&executor, &log, number)).await;
                log.record(number).heard = heard.unwrap_or(Heard::Nothing);
            }
        }
    };
    JoinSet::from_iter((0..CALLERS).map(caller)).join_all().await;
}

async fn call(executor: &Executor, log: &Log, number: usize) -> Heard {
    let Call { skill, act, caller, .. } = log.record(number).call;
    let order = Order { number, act, folder: log.folder.clone() };
    let mut input = serde_json::json!(order);
    if caller == Caller::SendsBadInput {
        input["number"] = (-1).into();
    }
    let call = executor
        .call_json(skill, input.to_string())
        .caller(skills_core::Caller::new(number.to_string()));

    let delay = Duration::from_millis(number as u64 % 4);
    // The timer is too coarse to race with an answer, so no delay is one turn of the runtime.
    let give_up = async move {
        if delay.is_zero() {
            yield_now().await;
        } else {
            sleep(delay).await;
        }
    };
    let reply = match caller {
        Caller::Waits | Caller::SendsBadInput => call.await,
        Caller::SetsDeadline => call.timeout(delay).await,
        Caller::Cancels => call.cancel_on(give_up).await,
        Caller::Drops => tokio::select! {
            biased;
            reply = call => reply,
            () = give_up => return Heard::Dropped,
        },
    };
    heard(number, &reply)
}

fn heard(number: usize, reply: &Reply) -> Heard {
    let result = reply.error().map_or(Ok(reply.json().unwrap_or_default()), Err);
    match ending(number, result) {
        OK if reply.answered_by().is_some() => Heard::Reply(reply.call_id(), FELL_BACK),
        ending => Heard::Reply(reply.call_id(), ending),
    }
}
