//! An async skill on another runtime than its caller's, whose timers it then cannot hold up.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Poll;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::batch::Batch;
use super::dispatch::Flight;
use super::panic::Guarded;
use super::slots::Slot;
use super::untaken::{self, Untaken};
use crate::job::{Refusal, Returned};
use crate::log::Span;

/// The first poll or the caller's leaving ends this state. Only a poll that ends it runs the skill.
const UNCLAIMED: u8 = 0;
const ON_THREAD: u8 = 1;
const OFF_THREAD: u8 = 2;

/// How long a call waits behind the others of its batch, one of which may be spinning.
const PATIENCE: Duration = Duration::from_millis(1);

type Answer = (Returned, Option<Untaken>);

/// The skill's end of a call. It holds the permit until the skill has been dropped.
pub(super) struct Errand {
    job: Guarded,
    permit: Option<Slot>,
    span: Span,
    state: Arc<AtomicU8>,
    reply: oneshot::Sender<Answer>,
}

/// The caller's end, which notes what became of a call that is given up.
struct Watch<'a> {
    flight: &'a Flight<'a>,
    had_run: bool,
    state: Arc<AtomicU8>,
    batch: &'a Batch,
    /// None once the answer has come.
    replied: Option<oneshot::Receiver<Answer>>,
}

pub(super) async fn run(
    flight: &Flight<'_>,
    runtime: &Handle,
    job: Guarded,
    permit: Option<Slot>,
) -> Returned {
    let (reply, replied) = oneshot::channel();
    let state = Arc::new(AtomicU8::new(UNCLAIMED));
    let errand = Errand { job, permit, span: Span::current(), state: Arc::clone(&state), reply };
    let (batch, is_first) = Batch::join(runtime, errand);
    let had_run = flight.has_run.swap(true, Relaxed);
    let mut watch = Watch { flight, had_run, state, batch: &batch, replied: None };
    let replied = watch.replied.insert(replied);

    tokio::task::yield_now().await;
    batch.hand_over();
    let answer = async {
        if !is_first {
            match timeout(PATIENCE, &mut *replied).await {
                Ok(answer) => return answer,
                Err(_) => batch.spread(),
            }
        }
        replied.await
    };
    let answer = answer.await;
    watch.replied = None;
    take(answer)
}

fn take(answer: Result<Answer, oneshot::error::RecvError>) -> Returned {
    let cause = || "the skill's runtime has shut down".to_owned();
    answer.map_or_else(|_| Err(Box::new(Refusal::Internal { cause: cause() })), |(it, _)| it)
}

impl Errand {
    pub(super) async fn run(self) {
        let Self { mut job, permit, span, state, mut reply } = self;
        if state.compare_exchange(UNCLAIMED, ON_THREAD, Relaxed, Relaxed).is_err() {
            return;
        }
        let returned = poll_fn(|cx| {
            let _inside = span.enter();
            state.store(ON_THREAD, Relaxed);
            let polled = match reply.is_closed() {
                true => Poll::Ready(None),
                false => Pin::new(&mut job).poll(cx).map(Some),
            };
            state.store(OFF_THREAD, Relaxed);
            if polled.is_pending() { reply.poll_closed(cx).map(|()| None) } else { polled }
        })
        .await;
        span.in_scope(|| drop((job, permit)));
        let Some(returned) = returned else { return };
        let counted = Untaken::count(&returned);
        let is_large = counted.is_some();
        if reply.send((returned, counted)).is_ok() && is_large {
            untaken::pause_while_too_many();
        }
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        match self.state.compare_exchange(UNCLAIMED, OFF_THREAD, Relaxed, Relaxed) {
            Ok(_) => {
                self.flight.has_run.store(self.had_run, Relaxed);
                self.flight.was_starved.store(true, Relaxed);
                // Behind a skill that spins, the errand would keep its permit.
                self.batch.spread();
                return;
            }
            Err(ON_THREAD) => {
                let state = Arc::clone(&self.state);
                self.flight.monitor().note_spinner(move || state.load(Relaxed) == ON_THREAD);
            }
            Err(_) => {}
        }
        // The skill goes on for as long as somebody waits for its answer.
        if let Some(replied) = self.replied.take() {
            self.flight.keep_unfinished(replied.map(take));
        }
    }
}
