//! Skills for the tests of `serve`.

mod asking;
mod conformance;
mod library;
mod load;

use std::process::{Command, ExitCode};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use serde_json::Value;
use serde_json::value::RawValue;
use skills_core::prelude::*;

static WAITING: AtomicUsize = AtomicUsize::new(0);

#[payload]
struct Sum {
    sum: i64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    remark: Option<String>,
}

#[payload]
struct Raw(#[schemars(with = "Vec<u8>")] Box<RawValue>);

/// Adds two numbers.
#[skill(version = "2.1.0", read_only, tags = ["math"])]
async fn math_add(a: i32, #[schemars(range(min = 1))] b: i32) -> Sum {
    Sum { sum: i64::from(a) + i64::from(b), remark: None }
}

/// Adds two numbers, and gives the bare sum.
#[skill(name = "math_add", read_only, tags = ["math"], deprecated = "use version 2")]
async fn math_add_bare(a: i32, b: i32) -> i64 {
    i64::from(a) + i64::from(b)
}

/// Gives back any value.
#[skill(read_only)]
async fn value_echo(value: Value) -> Value {
    value
}

/// Gives back a file.
#[skill(read_only)]
async fn file_echo(file: Blob) -> Blob {
    file
}

/// Gives JSON that is laid out in lines.
#[skill(read_only)]
async fn lines_give_raw() -> Raw {
    Raw(RawValue::from_string("[1,\r\n2]".to_owned()).expect("it is JSON"))
}

/// Erases a page of the ledger.
#[skill(destructive, idempotent)]
async fn ledger_erase_page(page: u8) -> Vec<u8> {
    vec![page]
}

/// Tells who calls, and in which trace.
#[skill(read_only)]
async fn caller_describe(#[inject] cx: &Context) -> (String, Option<String>) {
    (cx.caller().id().to_owned(), cx.trace().map(|trace| trace.traceparent().to_owned()))
}

/// Adds a skill of this name, which gives 7.
#[skill]
async fn skill_add(name: &str, #[inject] cx: &Context) -> Result<(), Internal> {
    let contract = skills_core::Contract::new(name, "Gives 7.");
    Ok(cx.executor().add(contract, async |_: Value, _| Ok::<_, Internal>(7))?)
}

/// Opens the vault.
#[skill(read_only, scopes = ["vault"])]
async fn vault_open() -> bool {
    true
}

/// Prints, and runs a program that reads standard input.
#[skill]
fn stream_meddle() -> Result<usize, Internal> {
    print!("noise without an end of line");
    let child = Command::new("sh").args(["-c", "echo more noise; test -z \"$(cat)\""]).status()?;
    Ok(child.success().into())
}

struct Waiter;

impl Waiter {
    fn new() -> Self {
        WAITING.fetch_add(1, SeqCst);
        Self
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        WAITING.fetch_sub(1, SeqCst);
    }
}

/// Waits.
#[skill(read_only, timeout = "1h")]
async fn clock_wait(milliseconds: u32) -> bool {
    let _waiter = Waiter::new();
    tokio::time::sleep(Duration::from_millis(milliseconds.into())).await;
    true
}

/// Counts the calls that wait.
#[skill(read_only)]
fn clock_count_waiting() -> usize {
    WAITING.load(SeqCst)
}

/// Never yields.
#[skill(read_only, timeout = "200ms")]
async fn core_hog() -> bool {
    loop {
        std::thread::park();
    }
}

fn main() -> ExitCode {
    skills_host::App::new("served", "unknown")
        .setup(async || {
            println!("noise from setup");
            Ok(conformance::register(Executor::builder()))
        })
        // The conformance scenarios expect a task of a call that takes a second.
        .mcp(async |builder| Ok(builder.task_after(Duration::from_millis(300))))
        .run()
}
