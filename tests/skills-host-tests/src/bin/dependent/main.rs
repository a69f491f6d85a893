//! Skills that need the tool `math.add` of `rogue`, as a step and in a call of their own.

use std::process::ExitCode;

use skills_core::prelude::*;

skills_core::contract!(mod math_add = "src/bin/dependent/math_add.v1.skill.yaml");

/// Notes a number in the file `noted`.
#[skill]
fn number_note(number: u8) -> u8 {
    std::fs::write("noted", number.to_string()).expect("it is writable");
    number
}

fn twice(number: u8) -> math_add::Input {
    serde_json::from_value(serde_json::json!({"a": number, "b": number})).expect("it fits")
}

/// Notes a number, and doubles it.
#[pipeline]
fn number_double() -> impl Flow<Input = u8, Output = bool> {
    NumberNoteSkill.map(twice).then(math_add::Client).map(|output| output.sum > 0)
}

/// Tells whether the server can add.
#[skill(read_only)]
async fn server_check(#[inject] cx: &Context) -> bool {
    cx.call_json("math_add", r#"{"a": 1, "b": 2}"#).await.is_ok()
}

fn main() -> ExitCode {
    skills_host::main()
}
