//! The thresholds of health, as arguments.
