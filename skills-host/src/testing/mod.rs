//! Tests every skill from its contract.
