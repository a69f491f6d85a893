//! The error codes that belong to the executor. No skill may declare one.

macro_rules! reserved {
    ($($(#[$doc:meta])* $code:ident,)*) => {
        $($(#[$doc])* pub const $code: &str = stringify!($code);)*

        /// Every reserved code.
        pub const RESERVED: &[&str] = &[$($code),*];
    };
}

reserved! {
    /// No skill has this name, or none has this major.
    SKILL_NOT_FOUND,
    /// The input breaks the contract or a limit. The skill did not run.
    INVALID_INPUT,
    /// The deadline passed before the skill answered.
    TIMEOUT,
    /// The caller gave up the call.
    CANCELLED,
    /// The skill's output breaks the contract.
    OUTPUT_SCHEMA_VIOLATION,
    /// A panic, an internal error or an undeclared one. The cause is in the log.
    UNKNOWN_ERROR,
    /// The skill passed a limit on what it may use or return.
    RESOURCE_EXHAUSTION,
    /// The skill takes no more calls for now.
    RATE_LIMIT_EXCEEDED,
    /// The skill's circuit breaker is open.
    CIRCUIT_OPEN,
    /// The skill has been taken out of service.
    SUSPENDED,
    /// The caller may not make this call.
    FORBIDDEN,
    /// Nothing is there to run the skill.
    UNAVAILABLE,
    /// Nobody knows whether an earlier try of this write did its work. Nothing has run again.
    IN_DOUBT,
}
