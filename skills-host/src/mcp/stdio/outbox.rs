//! Writes whole lines, as many at a time as are waiting.

use std::collections::VecDeque;
use std::sync::Arc;
use std::{io, mem, thread};

use parking_lot::{Condvar, Mutex};
use serde::Serialize;
use tokio::sync::oneshot;

use crate::admission::capacity::{Permit, Share};
use crate::mcp::unread::SMALL;
use crate::stdio;

pub(in crate::mcp) struct Outbox {
    /// The bytes that the client has yet to read.
    unread: Arc<Share>,
    state: Mutex<State>,
    has_lines: Condvar,
}

#[derive(Default)]
struct State {
    /// Large chunks that precede `lines`. Each is freed as soon as it has been written.
    earlier: VecDeque<(Vec<u8>, Permit)>,
    lines: Vec<u8>,
    /// The writer has been told of all these lines.
    is_flushed: bool,
    /// The writer holds lines that are not written yet.
    is_writing: bool,
    is_closed: bool,
}

impl State {
    fn is_empty(&self) -> bool {
        self.lines.is_empty() && self.earlier.is_empty()
    }
}

impl Outbox {
    /// Starts the writing thread. The receiver completes when the last line has been written.
    pub(super) fn start(unread: Arc<Share>) -> io::Result<(Arc<Self>, oneshot::Receiver<()>)> {
        let outbox = Arc::new(Self { unread, state: Mutex::default(), has_lines: Condvar::new() });
        let (writer, (is_writing, written)) = (Arc::clone(&outbox), oneshot::channel());
        thread::Builder::new().name("mcp-output".to_owned()).spawn(move || {
            writer.write();
            drop(is_writing);
        })?;
        Ok((outbox, written))
    }

    /// Adds a line. A short one waits for the next [`flush`](Self::flush).
    pub(in crate::mcp) fn add(&self, message: &impl Serialize) {
        let mut state = self.state.lock();
        if !state.is_closed {
            serde_json::to_writer(&mut state.lines, message)
                .expect("a message has only string keys");
            state.lines.push(b'\n');
        }
        if state.lines.len() > SMALL {
            let mut part = mem::take(&mut state.lines);
            part.shrink_to_fit();
            let permit = self.unread.force_take(part.len());
            state.earlier.push_back((part, permit));
            drop(state);
            self.flush();
        }
    }

    pub(super) fn flush(&self) {
        let mut state = self.state.lock();
        if state.is_empty() || state.is_flushed {
            return;
        }
        // Waking the writer would take longer than the call that is answered.
        let is_next = !state.is_writing && state.earlier.is_empty();
        if is_next && stdio::write_stdout_if_free(&state.lines) {
            return state.lines.clear();
        }
        state.is_flushed = true;
        drop(state);
        self.has_lines.notify_one();
    }

    /// Whether nobody reads the answers any more.
    pub(super) fn is_closed(&self) -> bool {
        self.state.lock().is_closed
    }

    pub(super) fn close(&self) {
        self.state.lock().is_closed = true;
        self.has_lines.notify_one();
    }

    fn write(&self) {
        loop {
            let is_idle = |state: &mut State| !state.is_flushed && !state.is_closed;
            let mut state = self.state.lock();
            state.is_writing = false;
            self.has_lines.wait_while(&mut state, is_idle);
            state.is_writing = true;
            let (lines, _permit) = state.earlier.pop_front().unzip();
            let lines = lines.unwrap_or_else(|| mem::take(&mut state.lines));
            state.is_flushed = !state.is_empty();
            drop(state);
            if lines.is_empty() || stdio::write_stdout(&lines).is_err() {
                // Nobody reads any more. Dropping the lines frees their permits for the input.
                *self.state.lock() = State { is_closed: true, ..State::default() };
                return;
            }
        }
    }
}
