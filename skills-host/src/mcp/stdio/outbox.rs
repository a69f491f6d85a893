//! Writes whole lines, as many at a time as are waiting.

use std::sync::Arc;
use std::{io, mem, thread};

use parking_lot::{Condvar, Mutex};
use serde::Serialize;
use tokio::sync::oneshot;

use crate::output;

/// Past this, no more is read until the client has caught up.
const BACKLOG_BYTES: usize = 16 << 20;

#[derive(Default)]
pub(super) struct Outbox {
    state: Mutex<State>,
    has_lines: Condvar,
    has_room: Condvar,
}

#[derive(Default)]
struct State {
    lines: Vec<u8>,
    /// The writer has been told of these lines.
    is_flushed: bool,
    is_closed: bool,
}

impl Outbox {
    /// The receiver completes when the last line has been written.
    pub(super) fn start() -> io::Result<(Arc<Self>, oneshot::Receiver<()>)> {
        let outbox = Arc::new(Self::default());
        let (writer, (is_writing, written)) = (Arc::clone(&outbox), oneshot::channel());
        thread::Builder::new().name("mcp-output".to_owned()).spawn(move || {
            writer.write();
            drop(is_writing);
        })?;
        Ok((outbox, written))
    }

    /// Adds a line, which waits for the next [`flush`](Self::flush).
    pub(super) fn add(&self, message: &impl Serialize) {
        let mut state = self.state.lock();
        if !state.is_closed {
            serde_json::to_writer(&mut state.lines, message)
                .expect("a message has only string keys");
            state.lines.push(b'\n');
        }
    }

    pub(super) fn flush(&self) {
        let mut state = self.state.lock();
        if !state.lines.is_empty() && !mem::replace(&mut state.is_flushed, true) {
            drop(state);
            self.has_lines.notify_one();
        }
    }

    /// False once nobody reads the answers any more.
    pub(super) fn wait_for_room(&self) -> bool {
        let is_full = |state: &mut State| state.lines.len() > BACKLOG_BYTES && !state.is_closed;
        let mut state = self.state.lock();
        self.has_room.wait_while(&mut state, is_full);
        !state.is_closed
    }

    pub(super) fn close(&self) {
        self.state.lock().is_closed = true;
        self.has_lines.notify_one();
        self.has_room.notify_one();
    }

    fn write(&self) {
        loop {
            let is_idle = |state: &mut State| !state.is_flushed && !state.is_closed;
            let mut state = self.state.lock();
            self.has_lines.wait_while(&mut state, is_idle);
            state.is_flushed = false;
            let lines = mem::take(&mut state.lines);
            drop(state);
            if lines.len() > BACKLOG_BYTES {
                self.has_room.notify_one();
            }
            if lines.is_empty() || output::print(&lines).is_err() {
                return self.close();
            }
        }
    }
}
