//! The main loop of a worker process.

use std::fs::File;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::parent_id;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use std::{io, thread};

use parking_lot::Mutex;
use rustix::process::{Signal, getpid, kill_process_group};
use skills_schema::json;
use skills_schema::validation::Wording;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::gauge::Gauge;
use super::logs::{self, Forwarder};
use super::parent::ParentLink;
use super::wire::{Call, Inbox, Outbox, SideMessage, ToParent};
use super::{child, usage};
use crate::credentials::Credentials;
use crate::define::skill_error::describe;
use crate::define::{Arguments, Injector, JobError, JobResult};
use crate::executor::ask::Asker;
use crate::executor::backend::GuardedJob;
use crate::executor::options::{CallOptions, ProgressListener};
use crate::executor::payload;
use crate::redact::Secrets;
use crate::{Builder, CallId, Context, Executor, Progress, SetupError, stderr};

pub(super) fn serve(
    skill: &str,
    parent: u32,
    setup: impl AsyncFnOnce() -> Result<Builder, SetupError>,
) {
    if let Err(error) = try_to_serve(skill, parent, setup) {
        stderr::print(format!("a worker could not start: {error}\n").as_bytes());
    }
}

/// Ends this process and all that it has started.
pub(super) fn end() -> ! {
    child::kill_each(&usage::family(std::process::id())[1..]);
    let _ = kill_process_group(getpid(), Signal::KILL);
    std::process::exit(1)
}

fn try_to_serve(
    skill: &str,
    parent: u32,
    setup: impl AsyncFnOnce() -> Result<Builder, SetupError>,
) -> io::Result<()> {
    let (socket, side) = take_sockets()?;
    let mut inbox = Inbox::new(usize::MAX);
    inbox.receive::<Credentials>(&socket)?.0.keep();
    let outbox = Outbox(Arc::new(Mutex::new(socket.try_clone()?)));
    let (parent_link, stop) = (ParentLink::new(outbox.clone()), CancellationToken::new());
    let current = Arc::new(Mutex::new(None));
    let listening = (parent_link.clone(), stop.clone(), Arc::clone(&current));
    thread::Builder::new()
        .spawn(move || listen(&side, &listening.0, &listening.1, &listening.2, parent))?;
    // A program that has set up its own log keeps it.
    let _ = tracing::subscriber::set_global_default(Forwarder(outbox.clone()));

    // One more thread runs timers and spawned tasks while a sync skill blocks this one.
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let built = runtime
        .block_on(setup())
        .map_err(|error| format!("its setup failed: {}", describe(&*error, None)));
    let (executor, index) =
        match built.and_then(|builder| builder.build_worker(skill, parent_link.clone())) {
            Ok(built) => built,
            Err(cause) => {
                outbox.send(&ToParent::SetupFailed { cause }, &[]);
                return Ok(());
            }
        };
    logs::IS_IDLE.store(true, Relaxed);
    outbox.send(&ToParent::Ready, &[]);

    let _inside = runtime.enter();
    let mut gauge =
        Gauge::new(executor.registry().contract(index).isolate.and_then(|limits| limits.memory));
    while let Ok((call, input)) = inbox.receive(&socket) {
        let Call { id, caller, key, remaining, verbosity, wants_progress, trace, request } = call;
        logs::VERBOSITY.store(verbosity, Relaxed);
        logs::IS_IDLE.store(false, Relaxed);
        let options = CallOptions {
            caller: Some(caller.into()),
            progress: wants_progress.then(|| progress_listener(outbox.clone(), id)),
            asker: Some(asker(parent_link.clone(), id)),
            trace: trace.map(Into::into),
            info: request.borrowed(),
            ..CallOptions::new(&executor)
        };
        let context = Context::new(&options, id, Some(index), None);
        context.state().cancellation.get_or_init(|| stop.clone());
        key.into_iter().for_each(|key| drop(context.state().key.set(key)));
        context.state().set_deadline(Instant::now() + remaining);
        *current.lock() = Some(context.clone());
        let (returned, usage) = gauge.measure(|| run(&executor, index, &input, &context));
        context.end();
        // A pipeline that the skill has dropped needs the parent until it has been undone.
        if executor.0.background.receiver_count() > 0 {
            runtime.block_on(executor.drain());
        }
        logs::IS_IDLE.store(true, Relaxed);
        match returned {
            Ok(output) => outbox.send(&ToParent::Done { refusal: None, usage }, &output),
            Err(refusal) => outbox.send(&ToParent::Done { refusal: Some(refusal), usage }, &[]),
        }
    }
    Ok(())
}

/// Moves the parent's sockets out of reach of the skill and its children, and lets printing go to the log.
fn take_sockets() -> io::Result<(UnixStream, UnixStream)> {
    let main = io::stdin().as_fd().try_clone_to_owned()?;
    let side = io::stdout().as_fd().try_clone_to_owned()?;
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    rustix::stdio::dup2_stdout(io::stderr())?;
    Ok((main.into(), side.into()))
}

/// Runs on a thread that no skill can hold up, so that a worker never outlives its parent.
fn listen(
    side: &UnixStream,
    parent_link: &ParentLink,
    stop: &CancellationToken,
    current: &Mutex<Option<Context>>,
    parent: u32,
) {
    let mut inbox = Inbox::new(usize::MAX);
    while let Ok((message, payload)) = inbox.receive(side) {
        match message {
            SideMessage::NestedReply(answer) => {
                let asker = current.lock().as_ref().and_then(|it| it.state().asker.clone());
                asker.iter().for_each(|asker| asker.clock.follow(answer.lag));
                parent_link.deliver(answer, payload);
            }
            SideMessage::Cancel => stop.cancel(),
        }
    }
    // The parent has abandoned the call, or has died. While it lives, it decides when time is up.
    stop.cancel();
    current.lock().iter().for_each(Context::end);
    while parent_id() == parent {
        thread::sleep(Duration::from_millis(10));
    }
    end();
}

fn asker(parent_link: ParentLink, call: CallId) -> Arc<Asker> {
    Asker::new(Box::new(move |question| Box::pin(parent_link.clone().ask(call, question))), None)
}

fn progress_listener(outbox: Outbox, call: CallId) -> ProgressListener {
    Arc::new(move |Progress { done, total, message, .. }| {
        outbox.send(&ToParent::Progress { call, done, total, message }, &[])
    })
}

fn run(executor: &Executor, index: usize, input: &[u8], context: &Context) -> JobResult {
    let (registry, limits) = (executor.registry(), executor.limits());
    let (entry, contract) = (&registry.entries[index], registry.contract(index));
    let validator = &entry.validators(contract)?.input;
    // The parent redacts what it receives, so only the panic hook needs the secrets here.
    let secrets = Secrets::of_call(input, validator, limits, None);
    let start = |it: Arguments<'_>| (entry.body.start)(it, Injector(Some(context.clone())));
    let admitted = payload::admit(input, validator, limits, Wording::Full, start);
    json::free_large_buffers();
    let job = GuardedJob::new(admitted?, secrets);
    let returned = match entry.body.is_blocking {
        true => crate::executor::backend::thread::run_here(job),
        false if !contract.read_only => Some(context.block_on(job)),
        false => context.block_on(context.state().cancellation().run_until_cancelled(job)),
    };
    returned.ok_or_else(|| JobError::Internal { cause: "the call was abandoned".to_owned() })?
}
