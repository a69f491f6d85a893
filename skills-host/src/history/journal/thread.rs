//! The thread that owns the journal's file. All changes that wait for it share one commit.

use std::any::Any;
use std::mem::take;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use skills_core::journal::{Error, Row};
use tokio::sync::oneshot;

use super::file::{JournalFile, is_busy};
use super::tables::Tables;
use crate::history::{self, Cause, Fallible};
use crate::row_batch::{self, Queue, Trouble};

/// How long a request waits for another process's lock.
pub(super) const LOCK_TIMEOUT: Duration = Duration::from_secs(1);
/// How long anyone waits for a disk that does not answer.
pub(super) const DISK_TIMEOUT: Duration = Duration::from_secs(5);
const SWEEP_INTERVAL: Duration = Duration::from_secs(10);
const MOST_REQUESTS: usize = 65_536;

type Answer = Box<dyn Any + Send>;
type Work = Box<dyn Fn(&mut Tables<'_>) -> Fallible<Answer> + Send>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    Read,
    Change,
    /// Only waits for the rows.
    Flush,
}

struct Request {
    access: Access,
    work: Work,
    since: Instant,
    answer: oneshot::Sender<Result<Answer, Error>>,
}

#[derive(Default)]
struct Shared {
    inbox: Mutex<Inbox>,
    wake: Condvar,
}

#[derive(Default)]
struct Inbox {
    requests: Vec<Request>,
    rows: Queue,
    is_closed: bool,
}

/// The way to the thread. Dropping it writes the rows that wait, and ends the thread.
pub(super) struct Handle {
    shared: Arc<Shared>,
    ended: Mutex<mpsc::Receiver<()>>,
}

struct Thread {
    shared: Arc<Shared>,
    file: JournalFile,
    /// Requests that have met a lock, and are tried again.
    waiting: Vec<Request>,
    rows_due: Option<Instant>,
    sweep_due: Instant,
    /// False until the log may hold something that was deleted, so that opening writes nothing.
    empties_log: bool,
    trouble: Trouble,
}

impl Request {
    /// A flush that nobody waits for.
    fn flush() -> Self {
        let (work, (answer, _)): (Work, _) = (Box::new(|_| Ok(Box::new(()))), oneshot::channel());
        Self { access: Access::Flush, work, since: Instant::now(), answer }
    }
}

impl Handle {
    pub(super) fn start(file: JournalFile) -> std::io::Result<Self> {
        let (shared, (end, ended)) = (Arc::<Shared>::default(), mpsc::channel());
        let thread = Thread {
            shared: shared.clone(),
            file,
            waiting: Vec::new(),
            rows_due: None,
            sweep_due: Instant::now(),
            empties_log: false,
            trouble: Trouble::default(),
        };
        std::thread::Builder::new().name("skills-journal".into()).spawn(move || {
            thread.run();
            drop(end);
        })?;
        Ok(Self { shared, ended: Mutex::new(ended) })
    }

    pub(super) fn append(&self, row: &Row<'_>) {
        if self.shared.inbox.lock().rows.push(row) {
            self.shared.wake.notify_one();
        }
    }

    /// `None` if the thread is too far behind to answer.
    pub(super) async fn ask<T: Send + 'static>(
        &self,
        access: Access,
        work: impl Fn(&mut Tables<'_>) -> Fallible<T> + Send + 'static,
    ) -> Option<Result<T, Error>> {
        let (answer, answered) = oneshot::channel();
        let work: Work = Box::new(move |tables| Ok(Box::new(work(tables)?)));
        match &mut self.shared.inbox.lock().requests {
            requests if requests.len() >= MOST_REQUESTS => return None,
            requests => requests.push(Request { access, work, since: Instant::now(), answer }),
        }
        self.shared.wake.notify_one();
        let answer = tokio::time::timeout(DISK_TIMEOUT, answered).await.ok()?.ok()?;
        Some(answer.map(|answer| *answer.downcast().expect("`work` gave this type")))
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.shared.inbox.lock().is_closed = true;
        self.shared.wake.notify_one();
        let _ = self.ended.get_mut().recv_timeout(DISK_TIMEOUT);
    }
}

impl Thread {
    fn run(mut self) {
        self.sweep();
        while self.wait_for_work() {
            self.serve();
            if self.sweep_due <= Instant::now() {
                self.empties_log = true;
                self.sweep();
            }
        }
        self.waiting.push(Request::flush());
        while !self.waiting.is_empty() {
            self.serve();
        }
        self.shared.inbox.lock().rows.abandon();
    }

    /// False once the store is dropped.
    fn wait_for_work(&mut self) -> bool {
        let mut inbox = self.shared.inbox.lock();
        loop {
            self.waiting.append(&mut inbox.requests);
            if self.rows_due.take_if(|due| *due <= Instant::now()).is_some() {
                self.waiting.push(Request::flush());
            } else if self.rows_due.is_none() && !inbox.rows.is_empty() {
                self.rows_due = Some(Instant::now() + row_batch::DELAY);
            }
            let due = self.rows_due.map_or(self.sweep_due, |due| due.min(self.sweep_due));
            if inbox.is_closed || !self.waiting.is_empty() || due <= Instant::now() {
                return !inbox.is_closed;
            }
            self.shared.wake.wait_until(&mut inbox, due);
        }
    }

    /// Tries each waiting request once.
    fn serve(&mut self) {
        if let Err(cause) = self.file.follow_path() {
            let requests = take(&mut self.waiting);
            self.answer(requests, Err(cause));
        } else {
            if self.file.has_other_secret() {
                let refused =
                    self.waiting.extract_if(.., |it| it.access != Access::Flush).collect();
                self.answer(refused, Err("it was replaced: start this program again".into()));
            }
            let (reads, changes): (Vec<_>, _) =
                take(&mut self.waiting).into_iter().partition(|it| it.access == Access::Read);
            if !reads.is_empty() {
                let answers = self.file.transact(false, |tables| work_on(&reads, tables));
                self.answer(reads, answers);
            }
            self.commit(changes);
        }
        if let Some(request) = self.waiting.first() {
            pause(request.since);
        }
    }

    fn commit(&mut self, changes: Vec<Request>) {
        let takes_rows = changes.iter().any(|request| request.access == Access::Flush);
        let batches =
            if takes_rows { self.shared.inbox.lock().rows.take() } else { Default::default() };
        let writes = !batches.is_empty() || changes.iter().any(|it| it.access == Access::Change);
        let answers = self.file.transact(writes, |tables| {
            batches.iter().try_for_each(|batch| tables.append(batch))?;
            work_on(&changes, tables)
        });
        if answers.is_err() {
            self.shared.inbox.lock().rows.put_back(batches);
        } else if writes {
            let dropped = self.shared.inbox.lock().rows.take_dropped();
            self.trouble.succeeded(dropped);
        }
        self.answer(changes, answers);
    }

    /// Answers requests, but keeps those that may wait longer for a lock.
    fn answer(&mut self, mut requests: Vec<Request>, answers: Fallible<Vec<Answer>>) {
        match answers {
            Ok(answers) => {
                for (request, answer) in requests.into_iter().zip(answers) {
                    let _ = request.answer.send(Ok(answer));
                }
            }
            Err(cause) => {
                if is_busy(&cause) {
                    let may_wait = |request: &mut Request| request.since.elapsed() < LOCK_TIMEOUT;
                    self.waiting.extend(requests.extract_if(.., may_wait));
                    if requests.is_empty() {
                        return;
                    }
                }
                let error = self.failed(cause);
                self.rows_due = Some(Instant::now() + LOCK_TIMEOUT);
                for request in requests {
                    let _ = request.answer.send(Err(error.clone()));
                }
            }
        }
    }

    /// Deletes what has expired, from the file and from its log, and the locks of dead processes.
    fn sweep(&mut self) {
        self.file.processes.remove_dead();
        let mut is_done = || -> Fallible<bool> {
            if self.file.transact(false, |tables| tables.has_expired())? {
                self.empties_log = true;
                self.file.transact(true, |tables| tables.sweep())?;
                if self.file.transact(false, |tables| tables.has_expired())? {
                    return Ok(false);
                }
            }
            Ok(!self.empties_log || self.file.empty_log()?)
        };
        let is_done = is_done().unwrap_or_else(|cause| {
            !is_busy(&cause) && {
                self.failed(cause);
                true
            }
        });
        self.sweep_due = Instant::now() + if is_done { SWEEP_INTERVAL } else { row_batch::DELAY };
    }

    fn failed(&mut self, cause: Cause) -> Error {
        let error = Error::new(history::Error::new("write", &self.file.database.path, cause));
        self.trouble.failed(&error);
        error
    }
}

fn work_on(requests: &[Request], tables: &mut Tables<'_>) -> Fallible<Vec<Answer>> {
    requests.iter().map(|request| (request.work)(tables)).collect()
}

/// Sleeps before another try for a lock. SQLite's own pauses grow to 100 ms, with which a process
/// would seldom hit the gap between two commits of a busy one.
pub(super) fn pause(waiting_since: Instant) {
    let pause = waiting_since.elapsed() / 16;
    std::thread::sleep(pause.clamp(Duration::from_micros(100), Duration::from_millis(1)));
}
