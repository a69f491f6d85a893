/// How much one call or one skill may take. An input or output past a limit
/// is refused before it costs much time or memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Bytes of JSON text in an input: 32 MiB.
    pub input_bytes: usize,
    /// Bytes of JSON text in an output: 32 MiB.
    pub output_bytes: usize,
    /// Arrays and objects inside one another: 128. Each level takes stack space.
    pub depth: usize,
    /// Values in an input or an output, including arrays and objects: 2 million.
    pub values: usize,
    /// Skills that call one another, in one chain: 32.
    pub nested_calls: usize,
    /// Threads that one sync skill may hold, including stuck ones: 64.
    pub threads_per_skill: usize,
    /// Worker processes of an isolated skill that states no `max_concurrency`: 8.
    pub workers_per_skill: usize,
    /// Calls that may wait for a skill that is at its concurrency limit: 1,024.
    pub queued_per_skill: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            input_bytes: 32 << 20,
            output_bytes: 32 << 20,
            depth: 128,
            values: 2_000_000,
            nested_calls: 32,
            threads_per_skill: 64,
            workers_per_skill: 8,
            queued_per_skill: 1024,
        }
    }
}

impl Limits {
    /// These limits, with those on the input lifted. It is for text that was already checked.
    #[doc(hidden)]
    #[must_use]
    pub fn with_any_input(self) -> Self {
        Self { input_bytes: usize::MAX, depth: usize::MAX, values: usize::MAX, ..self }
    }
}
