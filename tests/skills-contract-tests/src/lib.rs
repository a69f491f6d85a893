//! Modules made by `contract!`, under strict lints. The tests implement them
//! from another crate.

#![forbid(unsafe_code)]
#![deny(warnings, missing_docs, missing_debug_implementations, unused, rustdoc::all)]
#![deny(clippy::pedantic)]

use skills_core as renamed;

skills_core::contract!(pub mod order = "contracts/order_place.skill.yaml");
skills_core::contract!(pub mod shapes = "contracts/shapes.skill.yaml");
skills_core::contract!(pub mod words = "contracts/words.skill.yaml", crate = renamed);
skills_core::contract!(
    /// Documentation can be added.
    pub mod count = "contracts/count.skill.json", crate = self::renamed,
);

// A module that nothing uses is no cause for a warning.
skills_core::contract!(mod unused = "contracts/words.skill.yaml", crate = crate::renamed);

#[cfg(doctest)]
#[doc = include_str!("../../../docs/contract-files.md")]
mod manual {}
