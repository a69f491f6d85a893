//! Skills for the test kit to judge: each has one planted bug, but for those in `sound`.

mod fragile;
mod inputs;
mod sound;

use std::process::ExitCode;

use skills_host::guard::Check;
use skills_host::testing::{Level, Suite};

fn main() -> ExitCode {
    match std::env::var_os("PLANTED_AS_SUITE") {
        Some(kind) if kind == "examples" => {
            Suite::new(sound::setup).levels([Level::Examples]).cases("elsewhere").run()
        }
        Some(kind) if kind == "check" => {
            Check::new("contracts").accept("ok.yaml").fail_on_text().run()
        }
        Some(_) => Suite::new(sound::setup).run(),
        None => skills_host::run(sound::setup),
    }
}
