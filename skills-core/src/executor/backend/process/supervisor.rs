//! The thread that holds one worker process to its limits, and ends it. It uses no Tokio runtime,
//! so that it works even when that is busy or has stopped.

use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};
use std::{io, thread};

use skills_contract::policy::Isolation;
use tokio::sync::oneshot;
use tracing::{Dispatch, dispatcher};

use super::child::Process;
use super::logs;
use super::pool::Workers;
use super::usage::{self, CpuHistory, PeakGauge};
use super::wire::{Inbox, ToParent};
use crate::define::JobError;
use crate::executor::Slot;
use crate::log::{Span, log};

const BUSY_TICK: Duration = Duration::from_millis(10);
const IDLE_TICK: Duration = Duration::from_secs(1);

/// The worker is killed when this is dropped.
pub(super) struct Supervisor {
    pub(super) peak: Option<PeakGauge>,
    /// The socket on which the worker listens while the skill runs.
    pub(super) side: UnixStream,
    orders: mpsc::Sender<Order>,
    /// Counts the beginnings and ends of calls, so it is odd during one.
    phase: Arc<AtomicU64>,
}

/// A message to the supervisor's thread, which ends after the first one.
enum Order {
    ExplainExit(oneshot::Sender<JobError>),
    Stop(Abandoned),
}

/// A worker whose call has been abandoned.
pub(super) struct Abandoned {
    pub(super) socket: UnixStream,
    pub(super) inbox: Inbox,
    pub(super) kill_at: Instant,
    /// The caller's log and span, for what the worker says as it stops.
    pub(super) log: Dispatch,
    pub(super) span: Span,
    /// The skill still runs, so it still counts against its concurrency limit.
    pub(super) permit: Option<Slot>,
}

impl Supervisor {
    pub(super) fn start(
        process: Process,
        side: UnixStream,
        limits: Isolation,
        workers: Weak<Workers>,
    ) -> io::Result<Self> {
        let (orders, received) = mpsc::channel();
        let pid = process.id();
        let peak = limits.memory.map(|limit| PeakGauge::open(pid, limit));
        let supervisor = Self { side, peak: peak.transpose()?, orders, phase: Arc::default() };
        let watch = Watch {
            pid,
            limits,
            phase: Arc::clone(&supervisor.phase),
            seen_phase: 0,
            cpu: CpuHistory::default(),
        };
        thread::Builder::new()
            .name("skill-supervisor".to_owned())
            .spawn(move || watch.keep(process, &received, &workers))?;
        Ok(supervisor)
    }

    /// Notes that a call begins, or ends.
    pub(super) fn turn(&self) {
        self.phase.fetch_add(1, Relaxed);
    }

    /// Why the worker has stopped answering.
    pub(super) async fn exit_cause(self) -> JobError {
        let (sender, report) = oneshot::channel();
        let _ = self.orders.send(Order::ExplainExit(sender));
        report.await.unwrap_or_else(|_| JobError::Internal {
            cause: "the worker process was lost".to_owned(),
        })
    }

    /// Tells the worker to stop, and kills it once it has or its time is up.
    pub(super) fn stop(self, abandoned: Abandoned) {
        let _ = self.side.shutdown(Shutdown::Write);
        // It may still be waiting for the rest of its input.
        let _ = abandoned.socket.shutdown(Shutdown::Write);
        let _ = self.orders.send(Order::Stop(abandoned));
    }
}

struct Watch {
    pid: u32,
    limits: Isolation,
    phase: Arc<AtomicU64>,
    seen_phase: u64,
    cpu: CpuHistory,
}

impl Watch {
    fn keep(mut self, process: Process, orders: &mpsc::Receiver<Order>, workers: &Weak<Workers>) {
        let end = self.wait_for_order(orders, workers);
        let (passed_limit, mut order) =
            end.map_or_else(|limit| (Some(limit), None), |order| (None, order));
        if let Some(Order::Stop(abandoned)) = &mut order {
            self.wait_until_stopped(abandoned);
        }
        let exit = process.kill();
        let memory_limit = self.limits.memory.filter(|_| exit.was_refused_memory);
        let verdict = match passed_limit.or(memory_limit.map(usage::memory_passed)) {
            Some(message) => JobError::Exhausted { message },
            None => JobError::Internal {
                cause: format!("the worker process ended with {}", exit.description),
            },
        };
        match order.or_else(|| orders.recv().ok()) {
            Some(Order::ExplainExit(report)) => drop(report.send(verdict)),
            Some(Order::Stop(Abandoned { permit, .. })) => {
                workers.upgrade().iter().for_each(Workers::warm_up);
                drop(permit);
            }
            None => {}
        }
    }

    /// Waits for an order. `None` if the pool has dropped the worker, and an error at a limit.
    fn wait_for_order(
        &mut self,
        orders: &mpsc::Receiver<Order>,
        workers: &Weak<Workers>,
    ) -> Result<Option<Order>, String> {
        let tick = if self.limits == Isolation::default() { IDLE_TICK } else { BUSY_TICK };
        let mut last_round = Instant::now();
        loop {
            match orders.recv_timeout(tick) {
                Err(RecvTimeoutError::Timeout) => {}
                order => return Ok(order.ok()),
            }
            let is_round = last_round.elapsed() >= IDLE_TICK;
            if is_round {
                last_round = Instant::now();
                workers.upgrade().iter().for_each(|workers| workers.trim());
            }
            if is_round || self.phase.load(Relaxed) % 2 == 1 {
                self.check_limits()?;
            }
        }
    }

    fn check_limits(&mut self) -> Result<(), String> {
        if self.limits == Isolation::default() {
            return Ok(());
        }
        let phase = self.phase.load(Relaxed);
        if std::mem::replace(&mut self.seen_phase, phase) != phase {
            self.cpu = CpuHistory::default();
        }
        let family = usage::family(self.pid);
        self.limits.memory.map_or(Ok(()), |limit| usage::check_memory(&family, limit))?;
        // CPU time before the first call belongs to `setup`, and is not limited.
        self.limits.cpu.filter(|_| phase > 0).map_or(Ok(()), |limit| self.cpu.check(&family, limit))
    }

    fn wait_until_stopped(
        &mut self,
        Abandoned { socket, inbox, kill_at, log, span, .. }: &mut Abandoned,
    ) {
        let _log = dispatcher::set_default(log);
        let _span = span.enter();
        if socket
            .set_nonblocking(false)
            .and_then(|()| socket.set_read_timeout(Some(BUSY_TICK)))
            .is_err()
        {
            return;
        }
        while Instant::now() < *kill_at && self.check_limits().is_ok() {
            match inbox.receive(socket) {
                Ok((ToParent::Log { verbosity, target, text }, _)) => {
                    logs::replay(verbosity, &target, &text)
                }
                Ok((ToParent::Done { .. }, _)) => return,
                Err(error) if error.kind() != io::ErrorKind::WouldBlock => return,
                _ => {}
            }
        }
        log!(warn, "a worker did not stop after its call was abandoned, and is killed");
    }
}
