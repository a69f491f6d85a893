//! The child process: it runs the set-up, and then carries out the parent's requests.

use std::fmt::Display;
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use futures_util::FutureExt;
use futures_util::future::join_all;
use serde::Serialize;
use serde::de::DeserializeOwned;
use skills_core::extend::GRACE;
use skills_core::extend::kill_workers;
use skills_core::journal::{self, Journal, MemoryJournal, Settlement, Trouble};
use skills_core::{Answer, Builder, Contract, Executor, Question, Reply};
use skills_schema::values::Values;
use tokio::sync::mpsc;

use super::injector::Injector;
use super::wire::{MARK, Ready, Recovery, Stage, StartRequest};
use super::{CallRequest, ErrorReply, Fault, Profile, conditions, process};
use crate::error::{Error, Result};
use crate::selection::is_named;
use crate::stdio;
use crate::test_kit::Allowed;

/// Opens the journal in a folder.
pub(crate) type OpenJournal = fn(&Path) -> Result<Arc<dyn Journal>, String>;

/// Takes over standard input. The future runs `setup`, and fails only if it cannot print a reply.
pub(crate) fn serve(
    setup: impl Future<Output = Result<Builder, impl Display>>,
    open_journal: OpenJournal,
) -> io::Result<impl Future<Output = io::Result<()>>> {
    let mut inbox = listen()?;
    Ok(async move {
        let Some(mut start) = receive::<StartRequest>(&mut inbox).await else { return Ok(()) };
        std::mem::take(&mut start.credentials).keep();
        let injector = Injector::default();
        let (executor, ready) = match open(&start, setup.await, open_journal, &injector) {
            Ok(opened) => opened,
            Err(failure) => return send(&Err::<Ready, _>(failure.to_string())),
        };
        #[cfg(target_os = "linux")]
        limit_memory();
        send(&Ok::<_, String>(ready))?;

        let skill = start.skill.unwrap_or_default();
        while let Some(request) = receive::<CallRequest>(&mut inbox).await {
            injector.begin(request.fault.clone());
            let started = Instant::now();
            let recovery = match request.fault {
                Fault::Recover { .. } => recover(&executor).await,
                _ => Ok(Recovery::default()),
            };
            let replies = execute(&executor, &skill, request).await;
            let took = started.elapsed();
            executor.drain().await;
            let mut seen = injector.end();
            let result =
                |reply: Reply| reply.into_result().map_err(|error| ErrorReply::from(&error));
            (seen.replies, seen.took) = (replies.into_iter().map(result).collect(), took);
            let unreadable =
                |error: journal::Error| Recovery { in_doubt: None, left: Some(error.to_string()) };
            seen.recovery = recovery.unwrap_or_else(unreadable);
            send(&seen)?;
        }
        Ok(())
    })
}

fn open(
    StartRequest { skill, allowed, journal, .. }: &StartRequest,
    builder: Result<Builder, impl Display>,
    open_journal: OpenJournal,
    injector: &Injector,
) -> Result<(Executor, Ready)> {
    // A store that the set-up has given is for real calls.
    let store = journal
        .as_deref()
        .map_or_else(|| Ok(Arc::new(MemoryJournal::default()) as _), open_journal);
    let builder = injector.attach(builder.map_err(Error::new)?).journal(store.map_err(Error::new)?);
    let executor = match skill {
        Some(name) => builder.build_for(name)?,
        None => builder.build()?,
    };
    let registry = executor.registry();
    for name in skill.iter().chain(&allowed.names) {
        registry.get(name).map_err(|error| Error::new(error.message()))?;
    }
    injector.prepare(registry, skill.as_deref().unwrap_or_default(), allowed);
    let chosen = registry.iter().filter(|it| skill.iter().all(|name| is_named(it, name)));
    let ready = Ready {
        profiles: chosen.map(|contract| profile(&executor, contract, allowed)).collect(),
        now: SystemTime::now(),
        can_write_here: conditions::can_write(Path::new(".")),
    };
    Ok((executor, ready))
}

fn profile(executor: &Executor, contract: &Contract, allowed: &Allowed) -> Profile {
    let reachable = executor.registry().reachable(&contract.id());
    let all_attempts = |contract: &&Contract| {
        let attempts = contract.retry_policy.as_ref().map_or(1, |retry| retry.max_attempts);
        // An isolated skill's worker stays busy for a while after its timeout, so its time counts twice.
        let factor = 1 + u32::from(contract.isolate.is_some());
        let grace = if contract.read_only { Duration::ZERO } else { GRACE };
        (contract.timeout() + grace).saturating_mul(attempts).saturating_mul(factor)
    };
    let stage = |stage: skills_core::extend::PipelineStep<'_>| Stage {
        contract: stage.contract.clone(),
        undos: stage.undos.iter().map(|undo| undo.id()).collect(),
    };
    let is_foreign = executor.registry().is_foreign(&contract.id());
    Profile {
        contract: contract.clone(),
        may_run: contract.read_only || allowed.has(contract) || is_foreign,
        is_foreign,
        barred_tools: allowed.barred_tools(executor.registry(), &contract.id()),
        has_workers: reachable.iter().any(|contract| contract.isolate.is_some()),
        longest_call: reachable.iter().map(all_attempts).sum(),
        input_bytes: executor.limits().input_bytes,
        stages: executor.registry().pipeline_steps(&contract.id()).into_iter().map(stage).collect(),
    }
}

async fn execute(executor: &Executor, skill: &str, request: CallRequest) -> Vec<Reply> {
    let CallRequest { input, fault } = request;
    let call = executor.call_json(skill, &input).on_ask(answer);
    let reply = match fault {
        Fault::None | Fault::StandIn { .. } | Fault::AtStep { .. } => call.await,
        Fault::Recover { .. } => return Vec::new(),
        Fault::Cancel(after) => call.cancel_on(once_begun(after)).await,
        Fault::KillWorkers(after) => {
            let killing = once_begun(after).map(|()| kill_workers());
            tokio::join!(call.into_future(), killing).0
        }
        Fault::Delay { by, deadline } => {
            let mut call = call.timeout(deadline.unwrap_or(Duration::MAX)).into_future();
            match (&mut call).now_or_never() {
                Some(reply) => reply,
                None => tokio::time::sleep(by).then(|()| call).await,
            }
        }
        Fault::Burst(others) => {
            let tasks = std::iter::once(input.clone()).chain(others).map(|input| {
                let (executor, skill) = (executor.clone(), skill.to_owned());
                tokio::spawn(async move { executor.call_json(&skill, input).on_ask(answer).await })
            });
            let ended = join_all(tasks).await.into_iter();
            return ended.map(|reply| reply.expect("the executor catches panics")).collect();
        }
    };
    vec![reply]
}

/// Does what a server does after a crash, and then what an operator does about a write in doubt.
async fn recover(executor: &Executor) -> Result<Recovery, journal::Error> {
    executor.recover().await?;
    let mut recovery = Recovery::default();
    for call in executor.journal().unsettled().await? {
        if call.trouble == Trouble::InDoubt {
            recovery.in_doubt = Some(call.step);
            executor.settle(call.call_id, Settlement::Undo).await?;
        } else {
            recovery.left = Some(call.reason);
        }
    }
    Ok(recovery)
}

/// Confirms every call, and fills in a form with the plainest values that its schema takes.
async fn answer(question: Question) -> Answer {
    let Some(schema) = question.schema() else { return Answer::yes() };
    let plain = Values::new(schema).ok().and_then(|values| values.plain());
    let none = || Answer::Unanswered("`test` finds no answer that meets its schema".to_owned());
    plain.map_or_else(none, Answer::Accept)
}

/// Lets a call begin, and then waits. A timer would round a short wait up to a millisecond.
async fn once_begun(wait: Duration) {
    tokio::task::yield_now().await;
    if wait >= Duration::from_millis(1) {
        tokio::time::sleep(wait).await;
    }
}

/// Reads requests on a thread that no skill can block, so that the child never outlives its parent.
fn listen() -> io::Result<mpsc::UnboundedReceiver<String>> {
    let (requests, (sender, inbox)) = (stdio::take_stdin()?, mpsc::unbounded_channel());
    thread::Builder::new().spawn(move || {
        let mut lines = BufReader::new(requests).lines().map_while(Result::ok);
        let _ = lines.try_for_each(|line| sender.send(line));
        drop(sender);
        thread::sleep(process::EXIT_TIMEOUT);
        std::process::exit(1)
    })?;
    Ok(inbox)
}

async fn receive<T: DeserializeOwned>(inbox: &mut mpsc::UnboundedReceiver<String>) -> Option<T> {
    serde_json::from_str(&inbox.recv().await?).ok()
}

fn send(message: &impl Serialize) -> io::Result<()> {
    stdio::write_stdout(format!("{MARK}{}\n", serde_json::to_string(message)?).as_bytes())
}

/// Lets the skills take half of the machine's memory beyond what the set-up took. One that
/// allocates by a number in its input then aborts, and does not bring the machine down.
#[cfg(target_os = "linux")]
fn limit_memory() -> Option<()> {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let bytes = |file, label| {
        let text = std::fs::read_to_string(file).ok()?;
        let line = text.lines().find_map(|line| line.strip_prefix(label))?;
        Some(line.trim().strip_suffix(" kB")?.parse::<u64>().ok()? << 10)
    };
    let most = bytes("/proc/self/status", "VmData:")? + bytes("/proc/meminfo", "MemTotal:")? / 2;
    let present = getrlimit(Resource::Data);
    let current = Some(present.current.map_or(most, |present| present.min(most)));
    setrlimit(Resource::Data, Rlimit { current, ..present }).ok()
}
