//! Chooses a skill for an input.
