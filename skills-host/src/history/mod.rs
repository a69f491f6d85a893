//! The history of each skill.
