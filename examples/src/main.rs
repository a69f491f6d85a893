//! The example skills as a program.

// Naming the crate keeps its skills in the binary.
use skills_examples as _;

fn main() -> std::process::ExitCode {
    skills_host::main()
}
