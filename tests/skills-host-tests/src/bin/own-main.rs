//! A program with its own `main` and an isolated skill. Its argument says what it does.

use std::time::Duration;

use skills_core::prelude::*;
use skills_core::{Builder, SetupError};

/// Starts a child in a group of its own, reports both process ids and, if asked, never returns.
#[skill(isolate, timeout = "1h")]
fn cell_spin(for_ever: bool, #[inject] cx: &Context) -> Result<(), Internal> {
    let child = std::process::Command::new("setsid").args(["sleep", "600"]).spawn()?;
    cx.progress(std::process::id().into(), Some(child.id().into()), "");
    while std::hint::black_box(for_ever) {}
    Ok(())
}

async fn setup() -> Result<Builder, SetupError> {
    if std::env::args().any(|mode| mode == "stalled") {
        std::future::pending::<()>().await;
    }
    Ok(Executor::builder())
}

/// Prints the codes of two calls, each of which gives up before a worker's time to start is over.
async fn call_impatiently() -> Result<(), SetupError> {
    tokio::time::pause();
    let executor = Executor::builder().build()?;
    for _ in 0..2 {
        let call = CellSpinSkill::call(&executor, false).timeout(Duration::from_secs(40));
        print!("{} ", call.await.expect_err("no worker gets ready").code());
    }
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), SetupError> {
    let mode = std::env::args().nth(1).unwrap_or_default();
    if mode != "without-entry" {
        skills_core::worker_entry(setup);
    }
    eprintln!("main runs");
    if mode == "stalled" {
        return call_impatiently().await;
    }
    let executor = setup().await?.build()?;
    CellSpinSkill::call(&executor, mode == "for-ever")
        .on_progress(|pids| println!("{} {}", pids.done, pids.total.unwrap_or_default()))
        .await?;
    Ok(())
}
