//! One binary for all of the crate's tests. It links broken skills too, so each
//! test builds an executor of the skills that it names.

mod asking;
mod deadlines;
mod differential;
mod errors;
mod export;
mod extend;
mod failed;
mod fairness;
mod health;
mod inputs;
#[cfg(target_os = "linux")]
mod isolation;
mod journal;
mod lenient;
mod limits;
mod offerings;
mod outputs;
mod pipelines;
mod policies;
mod providers;
mod redaction;
mod registry;
mod remote;
mod requests;
mod routing;
mod runtimes;
mod secrets;
mod support;
mod urls;
mod variants;
mod watching;
mod writes;
