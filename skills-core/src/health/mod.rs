//! The pulse of each skill.
