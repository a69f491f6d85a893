//! The tests of `contract!`, in one binary.

mod calls;
mod compile;
mod reader;
mod shared;
mod values;
