//! Real worker processes, so the real clock. No test asserts that something was quick.

mod asking;
mod boundary;
pub(crate) mod lifetime;
mod resources;
mod writes;

use std::hint::black_box;
use std::process::Command;
use std::time::Duration;

use skills_core::prelude::*;
use skills_core::{Builder, SetupError};

use crate::support::builder;

struct Motto(&'static str);

async fn setup() -> Result<Builder, SetupError> {
    Ok(builder(&[
        "cell",
        "cell_brief",
        "cell_small",
        "cell_inquire",
        "cell_consent",
        "cell_lazy",
        "cell_async",
        "cell_outside",
        "cell_haunted",
        "cell_flow",
        "cell_step",
        "cell_lenient",
        "cell_chatty",
        "cell_daemon",
        "cell_traced",
        "cell_baggage",
        "cell_order",
        "cell_child",
        "cell_keyed",
        "cell_tidy",
        "cell_tenancy",
        "cell_tenant",
        "cell_request",
        "request_tell",
        "order_hold",
        "order_release",
        "order_charge",
        "order_refund",
    ])
    .provide(Motto("rebuilt"))
    .provide(crate::writes::Shop::default()))
}

skills_core::worker_test!(setup);

async fn executor(skill: &str) -> Executor {
    setup().await.unwrap().build_for(skill).unwrap()
}

#[derive(Debug, thiserror::Error, SkillError)]
enum CellError {
    /// It was asked to.
    #[error("declined")]
    Declined,
}

fn overflow(depth: u64) -> u64 {
    if black_box(depth) == u64::MAX { 0 } else { black_box([overflow(depth + 1); 64])[0] }
}

/// Reports its own process id and that of a child as progress.
fn start_child(cx: &Context) {
    #[expect(clippy::zombie_processes, reason = "the test is that the child is killed")]
    let child = Command::new("sleep").arg("600").spawn().unwrap();
    cx.progress(std::process::id().into(), Some(child.id().into()), "");
}

fn act(act: &str, cx: &Context) -> Result<Option<f64>, CellError> {
    match act {
        "abort" => std::process::abort(),
        "exit" => std::process::exit(0),
        "overflow" => drop(black_box(overflow(0).to_string())),
        "panic" => panic!("in a cell"),
        "decline" => return Err(CellError::Declined),
        "nan" => return Ok(Some(f64::NAN)),
        "print" => {
            println!("{{\"ok\": false}}");
            assert_eq!(std::io::read_to_string(std::io::stdin()).unwrap(), "");
            tracing::info!(answer = 42, "from a cell");
        }
        "spike" => drop(black_box(vec![1_u8; 150 << 20])),
        "read" => drop(std::io::Read::read_exact(
            &mut std::fs::File::open("/dev/zero").unwrap(),
            &mut vec![0; 1 << 20],
        )),
        "grab" => drop(black_box(Vec::<u8>::with_capacity(black_box(1 << 60)))),
        "leak" => (0..2_000).for_each(|_| std::mem::forget(black_box(vec![1_u8; 1 << 20]))),
        "spawn" | "share" => {
            let _held = black_box(vec![1_u8; 50 << 20]);
            let (script, times) = match act {
                "spawn" => ("", 1_500),
                _ => ("dd bs=60M count=1 if=/dev/zero | sleep 5", 1),
            };
            (0..times).for_each(|_| drop(Command::new("sh").args(["-c", script]).status()));
        }
        "rest" => std::thread::sleep(Duration::from_millis(500)),
        "spin" => {
            start_child(cx);
            loop {
                black_box(());
            }
        }
        _ => {}
    }
    Ok(Some(std::process::id().into()))
}

macro_rules! cells {
    ($($name:ident($($options:tt)*))*) => {$(
        /// Does as it is told, and gives its process id.
        #[skill($($options)*)]
        fn $name(what: &str, #[inject] cx: &Context) -> Result<Option<f64>, CellError> {
            act(what, cx)
        }
    )*};
}

cells! {
    cell(isolate, max_concurrency = 1)
    cell_brief(isolate, timeout = "1s")
    cell_small(isolate(memory = "100MiB"))
    cell_lazy(isolate(cpu = "15%/400ms"))
    cell_unknown_to_setup(isolate)
}

/// Tells what crossed the boundary, or waits for ever.
#[skill(isolate, read_only, timeout = "1h")]
async fn cell_async(
    address: Option<std::net::SocketAddr>,
    #[inject] motto: &Motto,
    #[inject] cx: &Context,
) -> Result<String, Internal> {
    if address.is_some() {
        struct Farewell;
        impl Drop for Farewell {
            fn drop(&mut self) {
                tracing::warn!("the future was dropped");
            }
        }
        let _farewell = Farewell;
        start_child(cx);
        std::future::pending::<()>().await;
    }
    let (outside, limited) =
        (CellOutsideSkill::call(cx, ()).await?, CellOutsideSkill::call(cx, ()).await.unwrap_err());
    Ok(format!(
        "{} {:?} {} {outside} {}",
        motto.0,
        cx.caller().scopes(),
        cx.call_id(),
        limited.code()
    ))
}

/// Tells where and for whom it runs.
#[skill(rate_limit = "1/day")]
async fn cell_outside(#[inject] cx: &Context) -> String {
    format!("{}:{}", std::process::id(), cx.caller().id())
}
