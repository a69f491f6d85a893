//! The example skills, called as their users call them.

mod agent;
mod booking;
mod cli;
mod clients;
mod contract;
mod foreign;
mod fuzz;
mod invoice;
mod keywords;
mod notes;
mod providers;
mod table;

use std::process::{Command, Output};
use std::sync::LazyLock;

use skills_core::Executor;
use skills_examples::booking::Ledger;

skills_core::worker_test!(skills_examples::setup);

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Shared, so that its workers stay warm. Tests that post have a ledger of their own.
fn executor() -> &'static Executor {
    static EXECUTOR: LazyLock<Executor> =
        LazyLock::new(|| Executor::builder().provide(Ledger::at("")).build().unwrap());
    &EXECUTOR
}

fn sample(name: &str) -> Vec<u8> {
    std::fs::read(format!("{ROOT}/samples/{name}")).unwrap()
}

fn program() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_skills-examples"));
    command.env("SKILLS_HISTORY", env!("CARGO_TARGET_TMPDIR"));
    command
}

/// Runs the real program in this crate's folder.
fn run(arguments: &[&str]) -> Output {
    program().current_dir(ROOT).args(arguments).output().unwrap()
}
