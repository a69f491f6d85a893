//! The manual's page on moving from the peers, as doc tests, since only this package has both.

#[cfg(all(doctest, feature = "rig"))]
#[doc = include_str!("../../docs/moving.md")]
mod moving {}
