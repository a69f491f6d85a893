//! Holds each example skill to its committed contract.

use skills_examples as _;

fn main() -> std::process::ExitCode {
    skills_host::guard::Check::new("contracts").run()
}
