//! The thread that saves an executor's counts to the history, and applies the history's notices to it.

use std::collections::HashMap;
use std::num::NonZeroU16;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use skills_core::extend::fleet::{live_versions, order};
use skills_core::extend::log::log;
use skills_core::extend::remote::other_id;
use skills_core::{Contract, Executor};

use super::notices::{Notices, ids_of};
use super::unsaved::Unsaved;
use super::{Fallible, History, Reader, RecorderId, Result, Sample, Writer, now};

const SAVE_EVERY: Duration = Duration::from_secs(2);
const PRUNE_EVERY: Duration = Duration::from_secs(3600);
/// Short, so that start-up is not delayed. Readers are locked out only while a process closes the file.
const BUSY_TIMEOUT_AT_START: Duration = Duration::from_millis(50);

/// Saves an executor's counts every two seconds, and once more when it is dropped.
/// An executor should have no more than one.
#[derive(Debug)]
#[must_use = "recording ends when this is dropped"]
pub struct Recorder {
    stop: mpsc::Sender<()>,
    thread: Option<JoinHandle<()>>,
    /// True while the history lacks the newest counts, since they cannot be saved.
    pub(crate) is_failing: Arc<AtomicBool>,
}

impl Recorder {
    pub(super) fn start(history: History, executor: Executor) -> Self {
        let skills = executor.monitors().map(|_| Unsaved::default()).collect();
        let is_failing = Arc::<AtomicBool>::default();
        let mut state = RecorderThread {
            id: RecorderId::random(),
            started: Timestamp::now().as_microsecond(),
            history,
            executor,
            skills,
            samples: Vec::new(),
            last_notice: 0,
            has_changed: false,
            applied_orders: HashMap::new(),
            registered_in: None,
            keep_days: None,
            pruned: None,
            last_error: None,
            is_failing: Arc::clone(&is_failing),
        };
        state.learn_versions(&state.executor.clone());
        // Applied now, so that a suspended skill takes no call. The thread retries if this fails.
        let history = History { busy_timeout: BUSY_TIMEOUT_AT_START, ..state.history.clone() };
        let _ = state.apply_notices(&history);

        let (stop, stopped) = mpsc::channel();
        // Listeners to changes of health may run on this thread, and may expect a runtime.
        let runtime = tokio::runtime::Handle::try_current().ok();
        let thread = thread::Builder::new().name("skills-history".into()).spawn(move || {
            let _runtime = runtime.as_ref().map(tokio::runtime::Handle::enter);
            state.run(&stopped);
        });
        let thread = thread.inspect_err(|error| log!(warn, "no history is kept: {error}")).ok();
        Self { stop, thread, is_failing }
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        let _ = self.stop.send(());
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

struct RecorderThread {
    id: RecorderId,
    /// When recording began, in microseconds, like the time of a notice.
    started: i64,
    history: History,
    executor: Executor,
    /// One for each of the executor's monitors.
    skills: Vec<Unsaved>,
    samples: Vec<Sample>,
    last_notice: i64,
    /// The executor's skills have changed since the notices were last applied.
    has_changed: bool,
    /// Each skill that this recorder has suspended, and the id that the order was given for.
    applied_orders: HashMap<String, String>,
    /// The id of the file in which the executor's settings and contracts have been registered.
    registered_in: Option<i64>,
    /// That file's retention limit, which is carried over if the file is deleted and made anew.
    keep_days: Option<NonZeroU16>,
    pruned: Option<Instant>,
    /// The last error that was logged, so that it is not logged again at every tick.
    last_error: Option<String>,
    is_failing: Arc<AtomicBool>,
}

impl RecorderThread {
    fn run(&mut self, stopped: &mpsc::Receiver<()>) {
        loop {
            self.follow_changes();
            let applied = self.catch_up();
            let saved = self.save();
            self.is_failing.store(saved.is_err(), Relaxed);
            let pruned = self.prune();
            self.log(applied.and(saved).and(pruned));
            if stopped.recv_timeout(SAVE_EVERY) != Err(RecvTimeoutError::Timeout) {
                break;
            }
        }
        self.follow_changes();
        // If the history cannot be read, the save fails too and logs why.
        let _ = self.catch_up();
        if let Err(error) = self.save() {
            log!(warn, "the last counts are not in the history: {error}");
        }
    }

    /// Applies new notices and gathers the counts, in that order, or the counts could undo a restore.
    fn catch_up(&mut self) -> Result<()> {
        let applied = self.apply_notices(&self.history.clone());
        self.gather();
        applied
    }

    fn follow_changes(&mut self) {
        let Some(newer) = self.executor.newer().map(|it| it.with_disabled()) else { return };
        self.learn_versions(&newer);
        // Saves the last counts of a removed skill. If this fails, the next save logs why.
        let _ = (self.catch_up(), self.save());
        let ids = self.executor.registry().iter().map(Contract::id);
        let mut known: HashMap<_, _> = ids.zip(self.skills.drain(..)).collect();
        let unsaved =
            |contract: &Contract| known.remove(&contract.id()).unwrap_or_else(Unsaved::late_joiner);
        self.skills = newer.registry().iter().map(unsaved).collect();
        (self.executor, self.registered_in, self.has_changed) = (newer.clone(), None, true);
        self.learn_versions(&newer);
    }

    /// Notes the versions that `executor` sends each skill's calls to.
    fn learn_versions(&mut self, executor: &Executor) {
        const MOST_VERSIONS: usize = 64;
        for (contract, Unsaved { versions, .. }) in
            self.executor.registry().iter().zip(&mut self.skills)
        {
            for live in live_versions(executor, &contract.id()) {
                versions.retain(|known| known.version != live.version);
                versions.insert(0, live.clone());
                versions.truncate(MOST_VERSIONS);
            }
        }
    }

    fn log(&mut self, result: Result<()>) {
        let last_error = result.err().map(|error| error.to_string());
        match &last_error {
            _ if last_error == self.last_error => {}
            Some(error) => log!(warn, "{error}; calls go on, and their counts wait in memory"),
            None => log!(info, "the history can be written again"),
        }
        self.last_error = last_error;
    }

    /// Applies new verdicts and orders to the executor.
    fn apply_notices(&mut self, history: &History) -> Result<()> {
        if !history.path().exists() {
            return Ok(());
        }
        let (new, last, all) = history.read(|reader| {
            let (new, last) = reader.notices_after(self.last_notice)?;
            // Until a notice has been read, the new ones are all that there are.
            let needs_all = self.last_notice > 0 && (self.has_changed || !new.is_empty());
            Ok((new, last, needs_all.then(|| reader.notices_after(0)).transpose()?))
        })?;
        if new.is_empty() && !self.has_changed {
            return Ok(());
        }
        let all = all.as_ref().map_or(&new, |(all, _)| all);
        self.last_notice = last;
        let has_changed = std::mem::take(&mut self.has_changed);
        for (monitor, unsaved) in self.executor.monitors().zip(&mut self.skills) {
            let ids = ids_of(&self.executor, monitor.contract());
            let is_late = std::mem::take(&mut unsaved.is_late);
            let unseen = if is_late { all } else { &new };
            let news = || ids.iter().filter_map(|id| unseen.get(id));
            // An order under one id outlasts a restore under the other.
            if let Some(id) = ids.iter().find(|id| all.get(*id).is_some_and(|it| it.is_suspended)) {
                // An old order is applied only to a tool that may just have gained its other id,
                // since a program may restore a skill in its own executor.
                if news().any(|it| it.is_suspended) || has_changed && ids.len() > 1 {
                    monitor.suspend();
                    self.applied_orders.insert(ids[0].clone(), id.clone());
                } else if let Some(applied) = self.applied_orders.get_mut(&ids[0]) {
                    // One of two orders may have ended, and the skill is now held by the other.
                    applied.clone_from(id);
                }
            } else {
                // An order to restore from before this process served the skill must not clear its counts.
                let restored = news().find_map(|it| it.restored);
                let restored = restored.filter(|it| !is_late && it.micros >= self.started);
                // The restore may have come while the skill was away, or be for an id that it has lost.
                let applied = self.applied_orders.get(&ids[0]).and_then(|id| all.get(id));
                let is_ended = applied.is_some_and(|it| it.restored.is_some() && !it.is_suspended);
                if restored.is_some() || is_ended {
                    self.applied_orders.remove(&ids[0]);
                    unsaved.restore(monitor, restored.is_some_and(|it| it.follows_order));
                }
            }
            for verdict in unseen.get(&ids[0]).into_iter().flat_map(Notices::counted_verdicts) {
                monitor.review_version(&verdict.version, verdict.is_right);
                unsaved.note_verdict(&verdict.version);
            }
        }
        Ok(())
    }

    fn gather(&mut self) {
        // While samples cannot be saved, the executor keeps the newer ones, within its own limit.
        let has_room = self.samples.is_empty();
        for (monitor, unsaved) in self.executor.monitors().zip(&mut self.skills) {
            unsaved.follow_fleet(order(&self.executor, &monitor.contract().id()).restored);
            unsaved.gather(monitor);
            if has_room {
                let taken = monitor.take_samples().into_iter();
                self.samples.extend(taken.map(|sample| Sample::new(monitor.contract(), sample)));
            }
        }
    }

    fn save(&mut self) -> Result<()> {
        if self.registered_in.is_none() || self.skills.iter().any(Unsaved::has_changes) {
            (self.registered_in, self.keep_days) = self.history.write(|writer| {
                let reader = Reader(writer.0);
                let file = reader.metadata("id")?;
                if self.registered_in != file {
                    self.register(writer)?;
                }
                for (monitor, unsaved) in self.executor.monitors().zip(&self.skills) {
                    unsaved.write(writer, self.id, monitor)?;
                }
                Ok((file, reader.metadata("keep_days")?))
            })?;
            self.skills.iter_mut().for_each(Unsaved::clear);
        }
        if !self.samples.is_empty() {
            self.history.add_samples(&self.samples)?;
            self.samples.clear();
        }
        Ok(())
    }

    fn register(&self, writer: Writer<'_>) -> Fallible<()> {
        if let Some(monitor) = self.executor.monitors().next() {
            let remembered = Reader(writer.0).metadata("keep_days")?.or(self.keep_days);
            writer.begin(monitor.settings(), self.history.keep_days.or(remembered))?;
        }
        let registry = self.executor.registry();
        registry.iter().try_for_each(|contract| {
            let source = registry.location(&contract.id()).map(|location| location.file);
            writer.set_other_id(&contract.id(), other_id(&self.executor, contract))?;
            // What callers are shown of a fleet's skill may be a blend of several versions.
            let mut versions: Vec<_> = live_versions(&self.executor, &contract.id()).collect();
            versions.extend(versions.is_empty().then_some(contract));
            versions.into_iter().rev().try_for_each(|it| writer.register(it, source, now()))
        })
    }

    fn prune(&mut self) -> Result<()> {
        if self.registered_in.is_some()
            && self.pruned.is_none_or(|last| last.elapsed() > PRUNE_EVERY)
        {
            let oldest = self.history.write(|writer| writer.prune())?;
            self.history.prune_samples(oldest)?;
            self.pruned = Some(Instant::now());
        }
        Ok(())
    }
}
