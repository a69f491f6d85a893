//! One file twice in a crate, a module made by a macro, and one inside a function.

use skills_core::prelude::*;

pub mod first {
    skills_core::contract!(pub mod count = "contracts/count.skill.json");
}

pub mod second {
    skills_core::contract!(pub mod count = "contracts/count.skill.json", crate = super::core_of_skills);
}

use skills_core as core_of_skills;

macro_rules! module {
    ($name:ident, $path:expr) => {
        contract!(pub(crate) mod $name = $path);
    };
}

module!(shapes, "contracts/shapes.skill.yaml");

struct Counter;

#[skills]
impl Counter {
    #[skill(implements = second::count)]
    fn count(&self, #[inject] _context: &Context, #[input] input: second::count::Input) -> Vec<u8> {
        input.into_values().collect()
    }
}

fn main() {
    contract!(mod order = "contracts/order_place.skill.yaml");

    let executor = Executor::builder().provide(Counter).build().unwrap();
    assert!(executor.registry().get(first::count::Client::NAME).is_ok());
    assert_eq!((order::Client::MAJOR, shapes::Client::NAME), (2, "shapes"));
}
