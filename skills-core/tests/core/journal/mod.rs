//! Rows, keys, second tries and recovery, with processes that share one store and can die.

mod keys;
mod mishaps;
mod recovery;
mod second_try;
mod secrets;

use std::collections::{HashMap, HashSet};
use std::future::ready;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use skills_core::journal::{
    Error, Event, Filter, Info, Journal, MemoryJournal, Record, Revision, Row, StoreFuture, Table,
    Trouble,
};
use skills_core::prelude::*;
use skills_core::{Builder, Reply};
use tokio::time::sleep;

use crate::support::{Notes, builder, code};

const SECOND: Duration = Duration::from_secs(1);
const SKILLS: [&str; 11] = [
    "bill_pay",
    "bill_split",
    "bill_sign",
    "bill_read",
    "tour_book",
    "tour_hold",
    "tour_release",
    "tour_price",
    "tour_charge",
    "tour_refund",
    "tour_ship",
];

#[derive(Debug, thiserror::Error, SkillError)]
enum BillError {
    /// Try again.
    #[error("busy")]
    #[skill_error(retryable)]
    Busy,
    /// It never will be.
    #[error("declined")]
    Declined,
}

/// What a skill does the next time that it runs.
#[derive(Clone, Copy)]
enum Act {
    Take(Duration),
    DeclineAfter(Duration),
    Busy,
    Hang,
    /// Its process dies, after the effect.
    Die,
}

/// What all processes share: the store, the effects and the script.
#[derive(Clone, Default)]
struct World {
    store: Arc<MemoryJournal>,
    dead: Arc<Mutex<HashSet<String>>>,
    is_broken: Arc<AtomicBool>,
    is_nearly_full: Arc<AtomicBool>,
    /// What happens to the next change that is chosen by its text.
    mishap: Arc<Mutex<Option<(&'static str, Mishap)>>>,
    effects: Notes,
    /// The idempotency key of each run, after its skill's name.
    keys: Notes,
    acts: Arc<Mutex<HashMap<&'static str, Vec<Act>>>>,
}

/// What may befall one change of the store.
#[derive(Clone, Copy)]
enum Mishap {
    Fails,
    /// It is made, and is answered with an error.
    SeemsToFail,
    DiesBefore,
    DiesAfter,
}

/// The store as one process has it open.
#[derive(Clone)]
struct Process {
    world: World,
    info: Info,
}

impl World {
    fn script(&self, skill: &'static str, acts: &[Act]) {
        self.acts.lock().unwrap().insert(skill, acts.iter().rev().copied().collect());
    }

    fn befall(&self, text: &'static str, mishap: Mishap) {
        *self.mishap.lock().unwrap() = Some((text, mishap));
    }

    fn process(&self) -> Process {
        let mut info = Info::new(self.store.info().capacity);
        info.secret = self.store.info().secret;
        Process { world: self.clone(), info }
    }

    fn start(&self) -> Executor {
        self.process().builder(&SKILLS).build().unwrap()
    }

    /// Each unsettled call's trouble and step.
    async fn listed(&self) -> Vec<(Trouble, String)> {
        let all = self.start().journal().unsettled().await.unwrap();
        all.into_iter().map(|call| (call.trouble, call.step)).collect()
    }

    /// The event, the skill and the outcome of each row, oldest first.
    async fn rows(&self) -> Vec<(Event, String, String)> {
        let rows = self.store.rows(&Filter::default()).await.unwrap();
        rows.iter()
            .rev()
            .map(|row| (row.event, row.skill.to_string(), row.outcome.to_string()))
            .collect()
    }

    fn keys_of(&self, skill: &str) -> Vec<String> {
        let all = self.keys.all();
        all.iter().filter_map(|it| Some(it.strip_prefix(skill)?.trim().to_owned())).collect()
    }
}

impl Process {
    fn builder(self, skills: &[&str]) -> Builder {
        builder(skills).provide(self.clone()).journal(Arc::new(self))
    }

    fn is_dead(&self) -> bool {
        self.world.dead.lock().unwrap().contains(&self.info.process)
    }

    /// A dead process does nothing more.
    fn guarded<'a, T: Send + 'a>(
        &self,
        work: impl FnOnce() -> StoreFuture<'a, T>,
    ) -> StoreFuture<'a, T> {
        match (self.is_dead(), self.world.is_broken.load(SeqCst)) {
            (true, _) => Box::pin(std::future::pending()),
            (_, true) => Box::pin(ready(Err(Error::new("the disk is full")))),
            _ => work(),
        }
    }

    /// `text` is the value that is written, or `delete` and the record's name.
    fn change<'a, T: Send + 'a>(
        &self,
        text: &str,
        work: impl FnOnce() -> StoreFuture<'a, T>,
    ) -> StoreFuture<'a, T> {
        let mishap = self.world.mishap.lock().unwrap().take_if(|(part, _)| text.contains(*part));
        match mishap.map(|(_, mishap)| mishap) {
            None => return self.guarded(work),
            Some(death @ (Mishap::DiesBefore | Mishap::DiesAfter)) => {
                drop(matches!(death, Mishap::DiesAfter).then(work));
                self.world.dead.lock().unwrap().insert(self.info.process.clone());
                return Box::pin(std::future::pending());
            }
            Some(Mishap::SeemsToFail) => drop(work()),
            Some(Mishap::Fails) => {}
        }
        Box::pin(ready(Err(Error::new("no answer"))))
    }

    async fn act(
        &self,
        cx: &Context,
        skill: &'static str,
        effect: String,
    ) -> Result<(), BillError> {
        self.world.keys.add(format!("{skill} {}", cx.idempotency_key()));
        let act = self.world.acts.lock().unwrap().get_mut(skill).and_then(Vec::pop);
        match act {
            Some(Act::Take(time)) => sleep(time).await,
            Some(Act::DeclineAfter(time)) => {
                sleep(time).await;
                return Err(BillError::Declined);
            }
            Some(Act::Busy) => return Err(BillError::Busy),
            Some(Act::Hang) => std::future::pending().await,
            Some(Act::Die) => {
                self.world.effects.add(effect);
                self.world.dead.lock().unwrap().insert(self.info.process.clone());
                return std::future::pending().await;
            }
            None => {}
        }
        self.world.effects.add(effect);
        Ok(())
    }
}

impl Journal for Process {
    fn info(&self) -> &Info {
        &self.info
    }

    fn append(&self, row: &Row<'_>) {
        if !self.is_dead() {
            self.world.store.append(row);
        }
    }

    fn flush(&self) -> StoreFuture<'_, ()> {
        self.world.store.flush()
    }

    fn rows<'a>(&'a self, filter: &'a Filter) -> StoreFuture<'a, Vec<Row<'static>>> {
        self.world.store.rows(filter)
    }

    fn get<'a>(&'a self, table: Table, name: &'a str) -> StoreFuture<'a, Option<Record>> {
        self.guarded(|| self.world.store.get(table, name))
    }

    fn put<'a>(
        &'a self,
        table: Table,
        name: &'a str,
        expected: Option<Revision>,
        value: &'a str,
    ) -> StoreFuture<'a, Option<Revision>> {
        assert!(!value.contains("hunter2"), "a secret was stored: {value}");
        // As a NATS server does.
        if value.len() > 1 << 20 {
            return Box::pin(ready(Err(Error::new("the message is too large"))));
        }
        if value.len() > 100_000 && self.world.is_nearly_full.load(SeqCst) {
            return Box::pin(ready(Err(Error::new("there is no room"))));
        }
        self.change(value, || self.world.store.put(table, name, expected, value))
    }

    fn largest_value(&self) -> Option<usize> {
        Some(1 << 20)
    }

    fn delete<'a>(
        &'a self,
        table: Table,
        name: &'a str,
        expected: Revision,
    ) -> StoreFuture<'a, bool> {
        self.change(&format!("delete {name}"), || self.world.store.delete(table, name, expected))
    }

    fn unfinished(&self) -> StoreFuture<'_, Vec<(String, Record)>> {
        self.guarded(|| self.world.store.unfinished())
    }

    fn is_alive<'a>(&'a self, process: &'a str) -> StoreFuture<'a, bool> {
        Box::pin(ready(Ok(!self.world.dead.lock().unwrap().contains(process))))
    }
}

/// Pays, and gives the number of effects so far.
#[skill(timeout = "1s", scopes = ["pay"])]
async fn bill_pay(
    cents: u32,
    #[inject] cx: &Context,
    #[inject] it: &Process,
) -> Result<usize, BillError> {
    it.act(cx, "pay", format!("pay {cents}")).await?;
    Ok(it.world.effects.all().len())
}

/// Pays 1, 1 and 2, and then does something of its own.
#[skill]
async fn bill_split(#[inject] cx: &Context, #[inject] it: &Process) -> Result<(), BillError> {
    for cents in [1, 1, 2] {
        BillPaySkill::call(cx, cents).await.unwrap();
    }
    it.act(cx, "split", "split".into()).await
}

/// Repeats its secret.
#[skill]
async fn bill_sign(token: Secret<String>, #[inject] it: &Process) -> String {
    it.world.effects.add("sign");
    format!("signed with {}", token.expose())
}

/// Reads.
#[skill(read_only)]
async fn bill_read(#[inject] it: &Process) -> usize {
    it.world.effects.all().len()
}

macro_rules! step {
    ($name:ident, $act:literal $(, $option:ident)?) => {
        /// One step of a tour.
        #[skill(timeout = "1s" $(, $option)?)]
        async fn $name(tour: String, #[inject] cx: &Context, #[inject] it: &Process) -> Result<String, BillError> {
            it.act(cx, $act, format!("{} by {}", $act, cx.caller().id())).await.map(|()| tour)
        }
    };
}

step!(tour_hold, "hold");
step!(tour_release, "release", idempotent);
step!(tour_charge, "charge");
step!(tour_refund, "refund");
step!(tour_price, "price", read_only);
step!(tour_ship, "ship");

/// Books a tour.
#[pipeline(timeout = "60s")]
fn tour_book() -> impl Flow<Input = String, Output = String> {
    let paid = TourHoldSkill.undo(TourReleaseSkill).then(TourChargeSkill).undo(TourRefundSkill);
    paid.then(TourPriceSkill).then(TourShipSkill)
}

fn ada() -> Caller {
    Caller::new("ada").with_scopes(["pay"])
}

fn message(reply: &Reply) -> &str {
    reply.error().map_or("", |error| error.message())
}

#[tokio::test(start_paused = true)]
async fn each_write_leaves_a_row_and_so_does_its_late_end_but_a_read_none() {
    let world = World::default();
    let executor = world.start();
    let paid = executor.call_json("bill_pay", r#"{"cents": 5}"#).caller(ada()).await;
    executor.call_json("bill_pay", r#"{"cents": 5}"#).caller(Caller::new("eve")).await;
    executor.call_json("bill_read", "{}").await;
    world.script("pay", &[Act::Take(2 * SECOND), Act::Hang]);
    for _ in 0..2 {
        assert_eq!(code(&executor.call_json("bill_pay", r#"{"cents": 5}"#).await), "TIMEOUT");
        executor.drain().await;
    }
    let rows = world.rows().await;
    let outcomes =
        Vec::from_iter(rows.iter().map(|(event, _, outcome)| (*event, outcome.as_str())));
    let (call, late) = (Event::Call, Event::Late);
    assert_eq!(
        outcomes,
        [
            (call, "ok"),
            (call, "FORBIDDEN"),
            (call, "TIMEOUT"),
            (late, "ok"),
            (call, "TIMEOUT"),
            (late, "IN_DOUBT")
        ]
    );
    assert_eq!(world.listed().await, [(Trouble::InDoubt, "bill_pay".into())]);

    let mut filter = Filter::default();
    filter.caller = Some("ada".into());
    let [row] = &world.store.rows(&filter).await.unwrap()[..] else { panic!("ada made one call") };
    assert_eq!((row.call_id, &*row.skill, row.version.major), (paid.call_id(), "bill_pay", 1));
}

#[tokio::test(start_paused = true)]
async fn the_newest_rows_in_memory_take_the_place_of_the_oldest() {
    let world = World::default();
    let executor = world.start();
    executor.call_json("bill_pay", r#"{"cents": 5}"#).caller(ada()).await;
    let first = world.store.rows(&Filter::default()).await.unwrap().remove(0);
    let row = |n: usize| Row {
        caller: n.is_multiple_of(3).then(|| n.to_string().into()),
        skill: format!("skill_{n}").into(),
        outcome: "x".repeat(n % 7).into(),
        ..first.clone()
    };
    (0..15_000).for_each(|n| world.store.append(&row(n)));
    let mut all = Filter::default();
    all.limit = usize::MAX;
    assert!(world.store.rows(&all).await.unwrap().into_iter().eq((5_000..15_000).rev().map(row)));
}
