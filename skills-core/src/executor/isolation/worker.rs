//! The life of a worker process.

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
use super::uplink::Uplink;
use super::wire::{Aside, Call, Inbox, Outbox, ToParent};
use crate::call::{ProgressSink, Terms};
use crate::credentials::Credentials;
use crate::executor::panic::{self, Guarded};
use crate::executor::threads;
use crate::job::{Injector, Refusal, Returned};
use crate::redact::Secrets;
use crate::skill_error::describe;
use crate::{Builder, CallId, Context, Executor, Progress, SetupError, log};

pub(super) fn serve(
    skill: &str,
    parent: u32,
    setup: impl AsyncFnOnce() -> Result<Builder, SetupError>,
) {
    if let Err(error) = try_to_serve(skill, parent, setup) {
        log::print(format!("a worker could not start: {error}\n").as_bytes());
    }
}

/// Ends this process and all that it has started.
pub(super) fn end() -> ! {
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
    let (uplink, stop) = (Uplink::new(outbox.clone()), CancellationToken::new());
    let current = Arc::new(Mutex::new(None));
    let listening = (uplink.clone(), stop.clone(), Arc::clone(&current));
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
    let (executor, index) = match built.and_then(|builder| builder.build_worker(skill, uplink)) {
        Ok(built) => built,
        Err(cause) => {
            outbox.send(&ToParent::Unfit { cause }, &[]);
            return Ok(());
        }
    };
    outbox.send(&ToParent::Ready, &[]);

    let _inside = runtime.enter();
    let mut gauge =
        Gauge::new(executor.registry().contract(index).isolate.and_then(|limits| limits.memory));
    while let Ok((Call { id, caller, remaining, verbosity, wants_progress, trace }, input)) =
        inbox.receive(&socket)
    {
        logs::VERBOSITY.store(verbosity, Relaxed);
        let terms = Terms {
            caller: Some(caller.into()),
            progress: wants_progress.then(|| progress_sink(outbox.clone(), id)),
            trace: trace.map(Into::into),
            ..Terms::new((&executor).into())
        };
        let context = Context::new(&terms, id, 0, Some(index), None).cancelled_by(stop.clone());
        context.set_deadline(Instant::now() + remaining);
        *current.lock() = Some(context.clone());
        let (returned, usage) = gauge.measure(|| run(&executor, index, &input, &context));
        context.end();
        // A pipeline that the skill has dropped needs the parent until it has been undone.
        if executor.0.background.receiver_count() > 0 {
            runtime.block_on(executor.drain());
        }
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
    uplink: &Uplink,
    stop: &CancellationToken,
    current: &Mutex<Option<Context>>,
    parent: u32,
) {
    let mut inbox = Inbox::new(usize::MAX);
    while let Ok((message, payload)) = inbox.receive(side) {
        match message {
            Aside::Answer(answer) => uplink.deliver(answer, payload),
            Aside::Cancel => stop.cancel(),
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

fn progress_sink(outbox: Outbox, call: CallId) -> ProgressSink {
    Arc::new(move |Progress { done, total, message }| {
        outbox.send(&ToParent::Progress { call, done, total, message }, &[])
    })
}

fn run(executor: &Executor, index: usize, input: &[u8], context: &Context) -> Returned {
    let internal = |cause| Box::new(Refusal::Internal { cause });
    let registry = executor.registry();
    let entry = &registry.entries[index];
    let validators = entry
        .validators(registry.contract(index))
        .map_err(|problems| internal(problems.join("; ")))?;
    // The parent hides them in what it is sent. Only the panic hook needs them here.
    let secrets = Secrets::of_call(input, &validators.input, executor.limits(), None);
    let admit = || {
        validators.input.read_input(input, executor.limits(), Wording::Full, |arguments| {
            (entry.body.start)(arguments, Injector(Some(context.clone())))
        })
    };
    let admitted = panic::catch(admit);
    json::free_large_buffers();
    let job = Guarded::new(
        admitted.map_err(internal)?.map_err(|mistakes| Box::new(Refusal::Input(mistakes)))?,
        secrets,
    );
    let returned = match entry.body.is_blocking {
        true => threads::run_here(job),
        false if !registry.contract(index).read_only => Some(context.block_on(job)),
        false => context.block_on(context.cancellation().run_until_cancelled(job)),
    };
    returned.unwrap_or_else(|| Err(internal("the call was abandoned".to_owned())))
}
