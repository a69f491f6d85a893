//! The seams of `skills_core::extend`.

mod changes;
mod interceptors;
