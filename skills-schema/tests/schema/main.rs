//! Holds the readers and walkers of schemas to the validator, mostly on random cases.
//! `skills-test-inputs` says how to try more.

mod adopt;
mod cases;
mod text_arguments;
mod uri;

fn lossy(bytes: Vec<u8>) -> String {
    String::from_utf8_lossy(&bytes).into_owned()
}
