//! The example skills as a program.

fn main() -> std::process::ExitCode {
    skills_host::app!().setup(skills_examples::setup).run()
}
