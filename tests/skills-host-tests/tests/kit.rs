//! The test kit as users run it, on skills that are correct.

#[path = "../src/bin/planted/sound.rs"]
mod sound;

fn main() -> std::process::ExitCode {
    skills_host::testing::Suite::with_test_setup(sound::setup).random(30).run()
}
