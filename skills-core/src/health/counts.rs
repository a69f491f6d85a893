use std::borrow::Borrow;
use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

const MOST_KEYS: usize = 64;

/// Counts for the 64 most frequent keys, and one count for all others.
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
}

impl<K: Ord + Clone> Counts<K> {
    /// Counts a key.
    pub fn add(&mut self, key: K, count: u64) {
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
        for (key, &count) in &other.counts {
            match self.counts.get_mut(key) {
                Some(sum) => *sum += count,
                None => drop(self.counts.insert(key.clone(), count)),
            }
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

    fn trim(&mut self) {
        if self.counts.len() > MOST_KEYS {
            let rare: Vec<_> =
                self.ranked()[MOST_KEYS..].iter().map(|&(key, _)| key.clone()).collect();
            self.others += rare.iter().filter_map(|key| self.counts.remove(key)).sum::<u64>();
        }
    }
}

impl<K> Default for Counts<K> {
    fn default() -> Self {
        Self { counts: BTreeMap::new(), others: 0 }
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
