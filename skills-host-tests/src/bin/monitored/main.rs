//! A program for the tests.

fn main() -> std::process::ExitCode {
    skills_host::main()
}
