//! The test kit as users run it.

fn main() {}
