//! The runtime on which servers run async skills.
//!
//! Only one of Tokio's idle threads polls timers and sockets. If that thread picks up a skill that
//! then blocks, the others sleep on and no other skill is woken. A watchdog wakes one to take over.

use std::io;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{LazyLock, OnceLock};
use std::thread::{self, Thread};
use std::time::Duration;

use tokio::runtime::{Builder, Handle, Runtime};

const TICK: Duration = Duration::from_millis(10);
/// The watchdog sleeps after this many ticks without work, so that calls seldom have to wake it.
const IDLE_TICKS: u32 = 100;

/// The runtime is never shut down, since a shutdown would wait for a skill that is stuck.
static RUNTIME: LazyLock<io::Result<Runtime>> = LazyLock::new(start);
static PARKED: AtomicUsize = AtomicUsize::new(0);
static WATCHDOG: OnceLock<Thread> = OnceLock::new();
static WATCHDOG_SLEEPS: AtomicBool = AtomicBool::new(false);

pub(crate) fn handle() -> io::Result<Handle> {
    RUNTIME.as_ref().map(|runtime| runtime.handle().clone()).map_err(|error| error.kind().into())
}

fn start() -> io::Result<Runtime> {
    let runtime = Builder::new_multi_thread()
        .enable_all()
        .thread_name("skills")
        .thread_stack_size(8 << 20)
        .on_thread_park(|| _ = PARKED.fetch_add(1, SeqCst))
        .on_thread_unpark(|| {
            PARKED.fetch_sub(1, SeqCst);
            if WATCHDOG_SLEEPS.load(SeqCst) {
                WATCHDOG.get().map(Thread::unpark);
            }
        })
        .build()?;
    let handle = runtime.handle().clone();
    let watchdog = thread::Builder::new().name("skills-watchdog".to_owned());
    let _ = WATCHDOG.set(watchdog.spawn(move || watch(&handle))?.thread().clone());
    Ok(runtime)
}

fn watch(runtime: &Handle) -> ! {
    let threads = runtime.metrics().num_workers();
    loop {
        let mut idle_ticks = 0;
        while idle_ticks < IDLE_TICKS {
            thread::sleep(TICK);
            let parked = PARKED.load(SeqCst);
            idle_ticks = if parked == threads { idle_ticks + 1 } else { 0 };
            // This wakes a parked thread, which takes over polling the timers when it parks again.
            if (1..threads).contains(&parked) {
                runtime.spawn(async {});
            }
        }
        WATCHDOG_SLEEPS.store(true, SeqCst);
        if PARKED.load(SeqCst) == threads {
            thread::park();
        }
        WATCHDOG_SLEEPS.store(false, SeqCst);
    }
}
