//! The example skills, called as their users call them.

mod cli;
mod contract;
mod invoice;
mod keywords;
mod table;

use std::process::{Command, Output};

use skills_core::Executor;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn executor() -> Executor {
    Executor::builder().build().unwrap()
}

fn sample(name: &str) -> Vec<u8> {
    std::fs::read(format!("{ROOT}/samples/{name}")).unwrap()
}

/// Runs the real program in this crate's folder.
fn run(arguments: &[&str]) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_skills-examples"));
    command.current_dir(ROOT).args(arguments).output().unwrap()
}
