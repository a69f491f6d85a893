//! Policies, on skills that follow a script.

mod admission;
mod breaker;
mod fallback;
mod operators;
mod overrides;
mod retry;

use std::collections::VecDeque;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;
use skills_core::prelude::*;
use skills_core::{Builder, Reply};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use crate::support::{builder, code};

const SECOND: Duration = Duration::from_secs(1);

#[derive(Debug, thiserror::Error, SkillError)]
enum Trouble {
    /// Nothing was done.
    #[error("busy")]
    #[skill_error(code = "TRY_LATER", retryable)]
    Busy,
    /// There is no such thing.
    #[error("missing")]
    Missing,
    /// An outage.
    #[error("down")]
    #[skill_error(fault)]
    Down,
}

/// What each run of a skill does, in order. When it has run out, runs succeed at once.
#[derive(Default)]
struct Script {
    acts: Mutex<VecDeque<&'static str>>,
    starts: Mutex<Vec<Instant>>,
    running: AtomicU32,
    most_running: AtomicU32,
}

impl Script {
    async fn play(&self) -> Result<u8, Trouble> {
        self.starts.lock().unwrap().push(Instant::now());
        let act = self.acts.lock().unwrap().pop_front();
        match act.unwrap_or("ok") {
            "busy" => return Err(Trouble::Busy),
            "missing" => return Err(Trouble::Missing),
            "down" => return Err(Trouble::Down),
            "panic" => std::panic::resume_unwind(Box::new("scripted")),
            "hang" => std::future::pending().await,
            "slow" => {
                self.most_running.fetch_max(self.running.fetch_add(1, SeqCst) + 1, SeqCst);
                sleep(SECOND).await;
                self.running.fetch_sub(1, SeqCst);
            }
            _ => {}
        }
        Ok(1)
    }

    fn runs(&self) -> usize {
        self.starts.lock().unwrap().len()
    }
}

macro_rules! scripted {
    ($($name:ident($($options:tt)*))*) => {$(
        /// Does what the script says.
        #[skill(timeout = "10s", $($options)*)]
        async fn $name(#[inject] script: &Arc<Script>) -> Result<u8, Trouble> {
            script.play().await
        }
    )*};
}

scripted! {
    plain(read_only)
    retried(idempotent, retry(max_attempts = 4, backoff = "1s"))
    retried_write(retry(on = [Trouble::Busy]))
    backed(read_only, fallback(SpareSkill), breaker(failures = 2))
    backed_write(fallback(SpareWriteSkill, on = [Busy]))
    spare_write()
    metered(rate_limit = "3/min")
    narrow(max_concurrency = 2)
    narrow_and_retried(idempotent, max_concurrency = 1, retry(max_attempts = 2, backoff = "100ms"))
    narrow_and_fused(idempotent, max_concurrency = 1, retry(backoff = "100ms"), breaker(failures = 2))
    fused(breaker(failures = 3, cooldown = "30s"))
    fused_and_retried(idempotent, retry(max_attempts = 9), breaker(failures = 2))
}

/// Answers in place of another.
#[skill(read_only)]
async fn spare(#[inject] script: &Arc<Script>) -> Result<u8, Trouble> {
    script.play().await.map(|_| 2)
}

struct Stage {
    executor: Executor,
    script: Arc<Script>,
    skill: &'static str,
}

impl Stage {
    fn new(skill: &'static str, acts: &[&'static str]) -> Self {
        Self::with(skill, acts, |builder| builder)
    }

    fn with(
        skill: &'static str,
        acts: &[&'static str],
        change: impl FnOnce(Builder) -> Builder,
    ) -> Self {
        let script = Arc::new(Script {
            acts: Mutex::new(acts.iter().copied().collect()),
            ..Script::default()
        });
        let executor =
            change(builder(&[skill, "spare", "spare_write"]).provide(Arc::clone(&script)))
                .build()
                .unwrap();
        Self { executor, script, skill }
    }

    async fn call(&self) -> Reply {
        self.call_within(Duration::MAX).await
    }

    async fn call_within(&self, timeout: Duration) -> Reply {
        self.executor.call_json(self.skill, "{}").timeout(timeout).await
    }

    /// The codes of so many calls, one after another.
    async fn codes(&self, calls: usize) -> Vec<String> {
        let mut codes = Vec::new();
        for _ in 0..calls {
            codes.push(code(&self.call().await).to_owned());
        }
        codes
    }

    /// How many of so many calls at once succeed.
    async fn crowd(&self, calls: usize) -> usize {
        let call = |_| {
            let (executor, skill) = (self.executor.clone(), self.skill);
            async move { executor.call_json(skill, "{}").await }
        };
        let replies = (0..calls).map(call).collect::<JoinSet<_>>().join_all().await;
        assert!(
            replies
                .iter()
                .all(|reply| matches!(code(reply), "ok" | "RATE_LIMIT_EXCEEDED" | "CIRCUIT_OPEN"))
        );
        replies.iter().filter(|reply| reply.is_ok()).count()
    }
}

#[test]
fn policies_stand_in_the_exported_contract() {
    let contract = |skill| json!(Stage::new(skill, &[]).executor.registry().get(skill).unwrap());
    assert_eq!(
        contract("retried")["retry_policy"],
        json!({"max_attempts": 4, "backoff_ms": 1000, "on": ["TIMEOUT", "UNKNOWN_ERROR"]})
    );
    assert_eq!(
        contract("backed_write")["fallback"],
        json!({"skill": "spare_write@1", "on": ["TRY_LATER"]})
    );
    assert_eq!(contract("backed")["breaker"], json!({"failures": 2, "cooldown_ms": 30_000}));
    assert_eq!(
        (&contract("metered")["rate_limit"], &contract("narrow")["max_concurrency"]),
        (&json!("3/min"), &json!(2))
    );
}
