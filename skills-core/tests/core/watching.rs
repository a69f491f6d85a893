//! A subscriber or a listener that panics changes no reply, and skips no undo step.

use skills_core::prelude::*;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

use crate::support::{Notes, builder};

/// Panics in the method of this name.
struct PanicsIn(&'static str);

impl PanicsIn {
    fn reach(&self, method: &str) {
        assert_ne!(self.0, method, "the disk is full");
    }
}

impl Subscriber for PanicsIn {
    // Other tests' threads ask this of every subscriber.
    fn register_callsite(&self, _: &'static Metadata<'static>) -> tracing::subscriber::Interest {
        tracing::subscriber::Interest::sometimes()
    }
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        self.reach("enabled");
        true
    }
    fn new_span(&self, _: &Attributes<'_>) -> Id {
        self.reach("new_span");
        Id::from_u64(1)
    }
    fn record(&self, _: &Id, _: &Record<'_>) {
        self.reach("record");
    }
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn event(&self, _: &Event<'_>) {
        self.reach("event");
    }
    fn enter(&self, _: &Id) {
        self.reach("enter");
    }
    fn exit(&self, _: &Id) {
        self.reach("exit");
    }
    fn try_close(&self, _: Id) -> bool {
        self.reach("try_close");
        true
    }
}

/// Succeeds.
#[skill]
fn seat_hold(seat: u8, #[inject] cx: &Context) -> u8 {
    cx.progress(1, None, "holding");
    seat
}

/// Succeeds, and leaves a note.
#[skill]
async fn seat_release(seat: u8, #[inject] notes: &Notes) {
    notes.add(format!("released {seat}"));
}

/// Panics.
#[skill]
async fn seat_lose(seat: u8) {
    panic!("seat {seat} is lost");
}

#[tokio::test]
async fn a_pipeline_is_undone_and_reported_whatever_watches_it() {
    for method in ["enabled", "new_span", "record", "event", "enter", "exit", "try_close"] {
        let notes = Notes::default();
        let builder = builder(&["seat_hold", "seat_release", "seat_lose"]).provide(notes.clone());
        let executor = builder.observe(|_| panic!("an observer")).build().unwrap();
        // It keeps `tracing` from taking this thread's subscriber for the only one.
        let _other = notes.capture_log();
        let _log = tracing::subscriber::set_default(PanicsIn(method));

        let holds = SeatHoldSkill.undo(SeatReleaseSkill).then(SeatHoldSkill).undo(SeatLoseSkill);
        let flow = holds.then(SeatLoseSkill);
        let error = flow.run(&executor, 7).on_progress(|_| panic!("a listener")).await.unwrap_err();
        assert_eq!((error.code(), error.step()), ("UNKNOWN_ERROR", Some("seat_lose")), "{method}");
        assert_eq!(error.undo_failures().len(), 1, "{method}");
        assert_eq!(notes.all(), ["released 7"], "{method}");
    }
}
