use skills_core::prelude::*;

#[skill]
struct Ruler;

fn main() {
    let _ = Ruler;
}
