use std::borrow::Borrow;
use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

const MOST_KEYS: usize = 64;

/// Counts for 64 frequent keys, and one count for all others.
///
/// A key with over 1/64 of the total is among them, however late it came. Its count is never
/// too high: what it had before it last got its place is in `others`.
///
/// ```
/// let mut callers = skills_core::health::Counts::default();
/// (1..=66).for_each(|id| callers.add(id, id));
/// assert_eq!((callers.ranked()[0], callers.others), ((&66, 66), 1 + 2));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(bound(serialize = "K: Serialize", deserialize = "K: Deserialize<'de> + Ord"))]
pub struct Counts<K> {
    /// It serialises as a list of pairs, since a key need not be a string.
    #[serde(serialize_with = "to_pairs", deserialize_with = "from_pairs")]
    pub counts: BTreeMap<K, u64>,
    /// The sum for the keys that there was no room for.
    pub others: u64,
    /// An upper bound on the true count of any key that is not in `counts`.
    #[serde(default)]
    floor: u64,
    /// An upper bound on each key's count before it entered `counts` (the space-saving algorithm).
    #[serde(
        default = "BTreeMap::new",
        serialize_with = "to_pairs",
        deserialize_with = "from_pairs"
    )]
    head_starts: BTreeMap<K, u64>,
}

impl<K: Ord + Clone> Counts<K> {
    /// Counts a key.
    pub fn add(&mut self, key: K, count: u64) {
        if self.floor > 0 && !self.counts.contains_key(&key) {
            self.head_starts.insert(key.clone(), self.floor);
        }
        *self.counts.entry(key).or_default() += count;
        self.trim();
    }

    /// Counts a key once, and copies it only if it is new.
    pub(super) fn note<Q: Ord + ToOwned<Owned = K> + ?Sized>(&mut self, key: &Q)
    where
        K: Borrow<Q>,
    {
        match self.counts.get_mut(key) {
            Some(count) => *count += 1,
            None => self.add(key.to_owned(), 1),
        }
    }

    /// Adds the other's counts.
    pub fn merge(&mut self, other: &Self) {
        if self.floor > 0 || other.floor > 0 {
            let keys = self.counts.keys().chain(other.counts.keys());
            let sum = |key: &K| (key.clone(), self.uncounted(key) + other.uncounted(key));
            self.head_starts = keys.map(sum).filter(|&(_, head_start)| head_start > 0).collect();
            self.floor += other.floor;
        }
        for (key, &count) in &other.counts {
            *self.counts.entry(key.clone()).or_default() += count;
        }
        self.others += other.others;
        self.trim();
    }

    /// The keys, most frequent first.
    pub fn ranked(&self) -> Vec<(&K, u64)> {
        let mut ranked: Vec<_> = self.counts.iter().map(|(key, &count)| (key, count)).collect();
        ranked.sort_by_key(|&(_, count)| Reverse(count));
        ranked
    }

    /// The sum over every key, kept or not.
    pub fn total(&self) -> u64 {
        self.counts.values().sum::<u64>() + self.others
    }

    /// The most that the key can have among the `others`.
    fn uncounted(&self, key: &K) -> u64 {
        let otherwise = if self.counts.contains_key(key) { 0 } else { self.floor };
        self.head_starts.get(key).copied().unwrap_or(otherwise)
    }

    fn trim(&mut self) {
        if self.counts.len() <= MOST_KEYS {
            return;
        }
        let mut weights: Vec<_> =
            self.counts.iter().map(|(key, count)| (count + self.uncounted(key), key)).collect();
        weights.sort_by_key(|&(weight, _)| Reverse(weight));
        self.floor = self.floor.max(weights[MOST_KEYS].0);
        let rare: Vec<_> = weights[MOST_KEYS..].iter().map(|&(_, key)| key.clone()).collect();
        for key in &rare {
            self.others += self.counts.remove(key).unwrap_or(0);
            self.head_starts.remove(key);
        }
    }
}

impl<K> Default for Counts<K> {
    fn default() -> Self {
        Self { counts: BTreeMap::new(), others: 0, floor: 0, head_starts: BTreeMap::new() }
    }
}

fn to_pairs<K: Serialize, S: Serializer>(
    counts: &BTreeMap<K, u64>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(counts)
}

fn from_pairs<'de, K: Deserialize<'de> + Ord, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<BTreeMap<K, u64>, D::Error> {
    Vec::<(K, u64)>::deserialize(deserializer).map(BTreeMap::from_iter)
}
