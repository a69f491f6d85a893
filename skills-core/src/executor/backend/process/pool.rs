//! The warm workers of one skill.

use std::io;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec};
use skills_contract::policy::Isolation;
use tokio::time::Instant;

use super::child::Process;
use super::lease::Lease;
use super::supervisor::Supervisor;
use super::wire::Inbox;
use crate::Limits;
use crate::executor::Slot;

/// How long a worker may take over its `setup`.
const START_TIME: Duration = Duration::from_secs(60);
/// How long any worker but the last is kept without a call.
const IDLE_LIFE: Duration = Duration::from_secs(10);

pub(crate) struct Pool(Arc<Workers>);

pub(super) struct Workers {
    skill: String,
    limits: Isolation,
    pub(super) largest_output: usize,
    /// A stack, with the most recently used worker last.
    idle: Mutex<Vec<Worker>>,
}

/// One worker. Its socket is Tokio's during a [`Lease`], and a standard one in the pool.
pub(super) struct Worker<Socket = UnixStream> {
    pub(super) supervisor: Supervisor,
    pub(super) socket: Socket,
    pub(super) inbox: Inbox,
    pub(super) is_ready: bool,
    /// When it was started or, once it is ready, last used.
    pub(super) since: Instant,
}

impl Pool {
    pub(crate) fn new(skill: String, limits: Isolation, sizes: &Limits) -> Self {
        Self(Arc::new(Workers {
            skill,
            limits,
            largest_output: sizes.output_bytes,
            idle: Mutex::default(),
        }))
    }

    pub(crate) fn warm_up(&self) {
        self.0.warm_up();
    }

    /// Waits until a worker is ready. The permit bounds how many there are.
    pub(crate) async fn lease(&self, permit: Slot) -> Result<Box<Lease>, String> {
        let kept = std::iter::from_fn(|| self.0.idle.lock().pop()).find(Worker::is_alive);
        let opened = kept
            .map_or_else(|| self.0.start(), Ok)
            .and_then(|worker| Lease::open(worker, Arc::clone(&self.0), permit));
        let mut lease =
            opened.map_err(|error| format!("no worker process could be started: {error}"))?;
        lease.wait_until_ready(START_TIME).await?;
        Ok(Box::new(lease))
    }
}

impl Workers {
    /// Starts a worker if none is idle. A failure is reported later, by the call that needs it.
    pub(super) fn warm_up(self: &Arc<Self>) {
        if self.idle.lock().is_empty() {
            self.start().into_iter().for_each(|worker| self.put_back(worker));
        }
    }

    pub(super) fn put_back(&self, worker: Worker) {
        let mut idle = self.idle.lock();
        let place = if worker.is_ready { idle.len() } else { 0 };
        idle.insert(place, worker);
    }

    pub(super) fn trim(&self) {
        let mut idle = self.idle.lock();
        let top = idle.pop();
        idle.retain(|worker| worker.since.elapsed() < IDLE_LIFE);
        idle.extend(top);
    }

    fn start(self: &Arc<Self>) -> io::Result<Worker> {
        // Room for the message beside an output that is just past the limit.
        const MESSAGE_BYTES: usize = 1 << 20;
        let (process, socket, side) = Process::start(&self.skill, self.limits)?;
        socket.set_nonblocking(true)?;
        side.set_nonblocking(true)?;
        Ok(Worker {
            supervisor: Supervisor::start(process, side, self.limits, Arc::downgrade(self))?,
            socket,
            inbox: Inbox::new(self.largest_output.saturating_add(MESSAGE_BYTES)),
            is_ready: false,
            since: Instant::now(),
        })
    }
}

impl<Socket> Worker<Socket> {
    pub(super) fn convert_socket<T>(
        self,
        convert: impl FnOnce(Socket) -> io::Result<T>,
    ) -> io::Result<Worker<T>> {
        let Self { supervisor, socket, inbox, is_ready, since } = self;
        Ok(Worker { supervisor, socket: convert(socket)?, inbox, is_ready, since })
    }
}

impl Worker {
    /// An idle worker may have been killed, by its supervisor or from outside.
    fn is_alive(&self) -> bool {
        let mut socket = [PollFd::new(&self.socket, PollFlags::IN)];
        rustix::event::poll(&mut socket, Some(&Timespec::default())).is_ok()
            && !socket[0].revents().contains(PollFlags::HUP)
    }
}
