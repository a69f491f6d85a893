use sample::InputMode;
use skills_core::prelude::*;

contract!(pub mod sample = "tests/faulty/missing_key.yaml");

#[skill(implements = sample)]
fn run(#[input] input: sample::Input) -> Result<sample::Output, sample::Error> {
    match input.mode {
        InputMode::Fast => Err(sample::Error::too_fast("slow down")),
        _ => Ok(sample::Output { line: sample::Line::default() }),
    }
}

pub async fn call(executor: &Executor, input: sample::Input) {
    let _ = sample::Client::call(executor, input.clone()).await;
    let _ = RunSkill::call(executor, input).await;
}

fn main() {}
