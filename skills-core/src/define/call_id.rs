use std::cell::Cell;
use std::fmt;
use std::hash::{BuildHasher, RandomState};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// Names one call, in its reply and in the log, as 32 hexadecimal digits. It is
/// unique, but not unguessable.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct CallId(u64, u64);

thread_local! {
    /// Each thread counts up from a random start, so that no two share a counter.
    static NEXT: (u64, Cell<u64>) = {
        let random = RandomState::new();
        (random.hash_one(0), Cell::new(random.hash_one(1)))
    };
}

impl CallId {
    #[inline]
    pub(crate) fn next() -> Self {
        NEXT.with(|(thread, count)| Self(*thread, count.replace(count.get().wrapping_add(1))))
    }
}

impl fmt::Display for CallId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}{:016x}", self.0, self.1)
    }
}

impl fmt::Debug for CallId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for CallId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for CallId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let id = u128::from_str_radix(&String::deserialize(deserializer)?, 16)
            .map_err(de::Error::custom)?;
        Ok(Self((id >> 64) as u64, id as u64))
    }
}
