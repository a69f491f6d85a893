//! One binary for all of the crate's tests. It links broken skills too, so each
//! test builds an executor of the skills that it names.

mod deadlines;
mod differential;
mod errors;
mod export;
mod inputs;
mod limits;
mod outputs;
mod pipelines;
mod registry;
mod secrets;
mod support;
