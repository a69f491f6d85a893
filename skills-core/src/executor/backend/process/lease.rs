//! The parent's side of a call to a worker.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::time::{Instant, timeout_at};

use super::logs;
use super::nested::Nested;
use super::pool::{Worker, Workers};
use super::supervisor::Abandoned;
use super::usage::PeakGauge;
use super::wire::{self, Call, SideMessage, ToParent};
use crate::define::{JobError, JobResult};
use crate::executor::Slot;
use crate::log::Span;
use crate::{Context, panic};

/// A worker reserved for one call. A drop returns it to the pool, or stops it if it is mid-call.
pub(crate) struct Lease {
    /// None once the worker is lost.
    worker: Option<Worker<UnixStream>>,
    workers: Arc<Workers>,
    permit: Option<Slot>,
    /// Set while a call is under way.
    kill_at: Option<Instant>,
}

impl Lease {
    pub(super) fn open(worker: Worker, workers: Arc<Workers>, permit: Slot) -> io::Result<Self> {
        // Tokio panics if the caller's runtime has no I/O driver, and has no way to ask first.
        let worker = worker.convert_socket(|socket| {
            panic::catch(|| UnixStream::from_std(socket)).map_err(io::Error::other)?
        })?;
        Ok(Self { worker: Some(worker), workers, permit: Some(permit), kill_at: None })
    }

    /// If the caller gives up meanwhile, the worker goes on starting for the next one.
    pub(super) async fn wait_until_ready(&mut self, start_time: Duration) -> Result<(), String> {
        /// A worker that was started long ago may have its `Ready` waiting unread.
        const TIME_TO_READ: Duration = Duration::from_secs(1);
        let soonest = Instant::now() + TIME_TO_READ;
        while let Some(worker) = self.worker.as_mut().filter(|worker| !worker.is_ready) {
            let too_late = soonest.max(worker.since + start_time);
            let cause = match timeout_at(too_late, worker.receive()).await {
                Ok(Ok((ToParent::SetupFailed { cause }, _))) => cause,
                Ok(Ok((message, _))) => {
                    worker.is_ready = matches!(message, ToParent::Ready);
                    continue;
                }
                Ok(Err(_)) => match self.exit_cause().await {
                    JobError::Exhausted { message: cause } | JobError::Internal { cause } => cause,
                    _ => String::new(),
                },
                Err(_) => format!("it was not ready within {start_time:?}"),
            };
            self.worker = None;
            return Err(format!("a worker could not start: {cause}"));
        }
        Ok(())
    }

    /// Makes the call. If a read is dropped, its worker has until `kill_at` to stop by itself. A
    /// write has no `kill_at`: it is told of a cancellation, and killed when it is dropped.
    pub(crate) fn call(
        self: Box<Self>,
        input: &[u8],
        context: Context,
        kill_at: Option<Instant>,
    ) -> impl Future<Output = JobResult> + use<> {
        let call = Call {
            id: context.call_id(),
            caller: context.caller().into(),
            key: context.state().key.get().cloned(),
            remaining: context.remaining(),
            verbosity: logs::verbosity(),
            wants_progress: context.state().progress.is_some(),
            trace: context.trace().map(Into::into),
            request: context.0.request().clone(),
        };
        self.send_and_wait(wire::frame(&call, input), context, kill_at)
    }

    async fn send_and_wait(
        mut self: Box<Self>,
        frame: Vec<u8>,
        context: Context,
        kill_at: Option<Instant>,
    ) -> JobResult {
        let worker = self.worker.as_mut().expect("a lease holds a worker");
        self.kill_at = Some(kill_at.unwrap_or_else(Instant::now));
        worker.supervisor.turn();
        let conversation = worker.exchange(frame, &context, kill_at.is_none()).await;
        // This catches a peak of memory that fell between two checks by the supervisor.
        let memory = worker.supervisor.peak.as_ref().map_or(Ok(()), PeakGauge::check);
        let refusal = match (conversation, memory) {
            // The worker is discarded, since a cancellation would hold for all its later calls.
            (Ok(returned), Ok(())) if kill_at.is_none() && context.is_cancelled() => {
                self.worker = None;
                self.workers.warm_up();
                return returned;
            }
            (Ok(returned), Ok(())) => {
                worker.supervisor.turn();
                worker.since = Instant::now();
                self.kill_at = None;
                return returned;
            }
            (_, Err(message)) => JobError::Exhausted { message },
            (Err(error), _) if error.kind() == io::ErrorKind::FileTooLarge => {
                let limit = self.workers.largest_output;
                let message =
                    format!("the skill's output is larger than the limit of {limit} bytes");
                JobError::Exhausted { message }
            }
            (Err(_), _) => self.exit_cause().await,
        };
        self.worker = None;
        self.workers.warm_up();
        Err(Box::new(refusal))
    }

    async fn exit_cause(&mut self) -> JobError {
        self.worker.take().expect("a worker is lost only once").supervisor.exit_cause().await
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let Some(Ok(worker)) =
            self.worker.take().map(|worker| worker.convert_socket(UnixStream::into_std))
        else {
            return;
        };
        match self.kill_at {
            None => self.workers.put_back(worker),
            Some(kill_at) => {
                // The supervisor's thread uses the real clock, and the runtime's may be paused.
                let kill_at =
                    std::time::Instant::now() + kill_at.saturating_duration_since(Instant::now());
                let Worker { supervisor, socket, inbox, .. } = worker;
                supervisor.stop(Abandoned {
                    socket,
                    inbox,
                    kill_at,
                    log: tracing::dispatcher::get_default(Clone::clone),
                    span: Span::current(),
                    permit: self.permit.take(),
                });
            }
        }
    }
}

impl Worker<UnixStream> {
    async fn exchange(
        &mut self,
        frame: Vec<u8>,
        context: &Context,
        mut must_send_cancel: bool,
    ) -> io::Result<JobResult> {
        send(&mut self.socket, &frame).await?;
        drop(frame);

        let mut nested = Nested::new(context);
        loop {
            let (message, payload) = tokio::select! {
                frame = self.receive() => frame?,
                Some((answer, output)) = nested.next_answer() => {
                    self.send_on_side(SideMessage::NestedReply(answer), output.as_bytes()).await?;
                    continue;
                }
                () = context.cancelled(), if must_send_cancel => {
                    must_send_cancel = false;
                    self.send_on_side(SideMessage::Cancel, &[]).await?;
                    continue;
                }
            };
            match message {
                ToParent::Done { refusal, usage } => {
                    let state = context.state();
                    if let Some((usage, entry)) = usage.zip(state.entry) {
                        state.executor.monitor(entry).record_usage(Instant::now(), &usage);
                    }
                    return Ok(refusal.map_or(Ok(payload), Err));
                }
                // This report comes from a task that an earlier call left behind.
                ToParent::Progress { call, .. } if call != context.call_id() => {}
                ToParent::Progress { done, total, message, .. } => {
                    context.progress(done, total, message)
                }
                ToParent::ResourceChanged { uri } => context.resource_changed(uri),
                ToParent::Nested { number, mut call } => {
                    let input = call.take_input(payload);
                    nested.call(number, call, input);
                }
                ToParent::Ask { number, call, question } => nested.ask(number, call, *question),
                ToParent::Withdrawn { number } => nested.withdraw(number),
                ToParent::KeepUndo { run, skill, unwritable } => {
                    nested.keep_undo(run, skill, unwritable.map_or(Ok(payload), Err));
                }
                ToParent::Order { number, run, order } => nested.order(number, run, order),
                ToParent::Ready | ToParent::SetupFailed { .. } | ToParent::Log { .. } => {}
            }
        }
    }

    async fn send_on_side(&mut self, message: SideMessage, payload: &[u8]) -> io::Result<()> {
        let frame = wire::frame(&message, payload);
        let mut side = UnixStream::from_std(self.supervisor.side.try_clone()?)?;
        send(&mut side, &frame).await
    }

    /// Receives the next message, and logs the worker's events meanwhile. It is cancel-safe.
    async fn receive(&mut self) -> io::Result<(ToParent, Vec<u8>)> {
        loop {
            match self.inbox.take()? {
                Some((ToParent::Log { verbosity, target, text }, _)) => {
                    logs::replay(verbosity, &target, &text)
                }
                Some(frame) => return Ok(frame),
                None => {
                    self.inbox.bytes.reserve(16 << 10);
                    if self.socket.read_buf(&mut self.inbox.bytes).await? == 0 {
                        return Err(io::ErrorKind::UnexpectedEof.into());
                    }
                }
            }
        }
    }
}

async fn send(socket: &mut UnixStream, frame: &[u8]) -> io::Result<()> {
    // A direct write saves the turn of the runtime that a newly registered socket would wait for.
    let sent = rustix::io::write(&*socket, frame).unwrap_or(0);
    socket.write_all(&frame[sent..]).await
}
