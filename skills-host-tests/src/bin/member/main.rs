//! A member of a fleet, for the tests.

fn main() -> std::process::ExitCode {
    skills_host::main()
}
