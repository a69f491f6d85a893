//! Guards contracts against breaking changes.
