use std::cell::Cell;
use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::num::ParseIntError;
use std::str::FromStr;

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

impl FromStr for CallId {
    type Err = ParseIntError;

    fn from_str(digits: &str) -> Result<Self, Self::Err> {
        u128::from_str_radix(digits, 16).map(Self::from)
    }
}

impl From<u128> for CallId {
    fn from(id: u128) -> Self {
        Self((id >> 64) as u64, id as u64)
    }
}

impl From<CallId> for u128 {
    fn from(CallId(high, low): CallId) -> Self {
        Self::from(high) << 64 | Self::from(low)
    }
}

impl Serialize for CallId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for CallId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}
