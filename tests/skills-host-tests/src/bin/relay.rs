//! A program whose one skill is a pipeline of another server's tool.

use skills_core::prelude::*;

skills_core::contract!(mod file_echo = "imported/file_echo.v1.skill.yaml");

/// Gives back a file, by way of another server.
#[pipeline]
fn file_relay() -> impl Flow<Input = file_echo::Input, Output = file_echo::Output> {
    file_echo::Client
}

fn main() -> std::process::ExitCode {
    skills_host::app!().run()
}
