//! Skills that misbehave on request, in each way that a skill can be run.

use std::{fs::File, io, panic, path::Path, process, thread, time::Duration};

use skills_core::prelude::*;

/// The `max_concurrency` of the governed skills.
pub const SLOTS: usize = 4;
/// The `rate_limit` of `rationed`.
pub const RATE_LIMIT: usize = 100;

const PLANNED_PANIC: &str = "as ordered";
const TICK: Duration = Duration::from_millis(1);

#[payload]
pub struct Order {
    /// Comes back in the answer, so that a reply to another call shows.
    pub number: usize,
    pub act: Act,
    /// Where a governed skill takes its slot.
    pub folder: String,
}

#[payload]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Act {
    Output,
    /// Answers once all slots have been taken, and a little later.
    Crowd,
    Decline,
    BreakSchema,
    Panic,
    /// Waits until the call is given up.
    Hang,
    Spin,
    Abort,
    Exit,
}

#[payload]
pub struct Output {
    #[schemars(range(min = 0))]
    pub number: i64,
}

#[derive(Debug, thiserror::Error, SkillError)]
enum Trouble {
    /// The order said so.
    #[error("declined")]
    Declined,
    #[error(transparent)]
    #[skill_error(internal)]
    Io(#[from] io::Error),
}

/// Keeps thousands of planned panics off standard error, and no other.
pub fn hush_planned_panics() {
    let earlier = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if panic.payload_as_str() != Some(PLANNED_PANIC) {
            earlier(panic);
        }
    }));
}

/// A lock on the first free file of `NAME.0`, `NAME.1` and so on. The files that exist count the
/// calls that have run at once, in whatever process, and a killed process gives its slot back.
struct Slot(File);

impl Slot {
    fn take(folder: &str, skill: &str) -> io::Result<Self> {
        let mut number = 0;
        loop {
            let file = File::create(format!("{folder}/{skill}.{number}"))?;
            match file.try_lock() {
                Err(std::fs::TryLockError::WouldBlock) => number += 1,
                locked => return Ok(locked.map(|()| Self(file))?),
            }
        }
    }
}

impl Drop for Slot {
    /// Closing is not enough: a worker that is being started holds a copy of each open file.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

/// The most calls of a governed skill that have run at once.
pub fn most_at_once(folder: &str, skill: &str) -> usize {
    let was_taken = |number: &usize| Path::new(&format!("{folder}/{skill}.{number}")).exists();
    (0..).take_while(was_taken).count()
}

/// A sync skill passes a `pause` that blocks, so its future is ready at the first poll.
async fn obey(
    skill: &str,
    Order { number, act, folder }: Order,
    cx: &Context,
    pause: impl AsyncFn(),
) -> Result<Output, Trouble> {
    let slot = skill.ends_with("governed").then(|| Slot::take(&folder, skill));
    let _slot = slot.transpose()?;
    match act {
        Act::Output => {}
        Act::Crowd => {
            while most_at_once(&folder, skill) < SLOTS && !cx.is_cancelled() {
                pause().await;
            }
            pause().await;
        }
        Act::Decline => return Err(Trouble::Declined),
        Act::BreakSchema => return Ok(Output { number: -1 }),
        Act::Panic => panic::panic_any(PLANNED_PANIC),
        Act::Hang => {
            while !cx.is_cancelled() {
                pause().await;
            }
        }
        Act::Spin => loop {
            std::hint::spin_loop();
        },
        Act::Abort => process::abort(),
        Act::Exit => process::exit(0),
    }
    Ok(Output { number: number as i64 })
}

macro_rules! obedient {
    (async $name:ident($($options:tt)*)) => {
        /// Does as it is told.
        #[skill(read_only, $($options)*)]
        async fn $name(#[input] order: Order, #[inject] cx: &Context) -> Result<Output, Trouble> {
            obey(stringify!($name), order, cx, || tokio::time::sleep(TICK)).await
        }
    };
    (sync $name:ident($($options:tt)*)) => {
        /// Does as it is told.
        #[skill(read_only, $($options)*)]
        fn $name(#[input] order: Order, #[inject] cx: &Context) -> Result<Output, Trouble> {
            cx.block_on(obey(stringify!($name), order, cx, async || thread::sleep(TICK)))
        }
    };
}

macro_rules! all_obedient {
    ($($how:tt $name:ident $options:tt)*) => {
        $(obedient!($how $name $options);)*
        pub const ALL: &[&str] = &["spare", $(stringify!($name)),*];
    };
}

all_obedient! {
    async async_plain()
    sync sync_plain()
    async isolated_async_plain(isolate)
    sync isolated_sync_plain(isolate(memory = "1GiB"))

    async async_brief(timeout = "20ms")
    sync sync_brief(timeout = "20ms")
    async isolated_async_brief(isolate, timeout = "20ms", max_concurrency = 64)
    sync isolated_sync_brief(isolate, timeout = "20ms", max_concurrency = 64)

    async async_governed(max_concurrency = 4, retry(max_attempts = 2, backoff = "1ms"), fallback(SpareSkill))
    sync sync_governed(max_concurrency = 4, retry(max_attempts = 2, backoff = "1ms"), fallback(SpareSkill))
    sync isolated_governed(isolate, max_concurrency = 4, retry(max_attempts = 2, backoff = "1ms"), fallback(SpareSkill))

    async rationed(rate_limit = "100/day")
    async fused(breaker(failures = 3, cooldown = "20ms"))
}

/// Answers whatever it is told.
#[skill(read_only)]
async fn spare(#[input] order: Order) -> Output {
    Output { number: order.number as i64 }
}
