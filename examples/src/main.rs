//! The example skills as a program.

fn main() -> std::process::ExitCode {
    skills_host::run(skills_examples::setup)
}
