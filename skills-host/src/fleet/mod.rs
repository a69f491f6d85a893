//! Skills across machines, on NATS.
