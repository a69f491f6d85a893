//! Makes idempotency keys, and the hashes by which calls are compared.

use std::collections::{HashMap, VecDeque};

use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use skills_schema::json::Tree;

use crate::define::Key;
use crate::executor::Failure;
use crate::executor::context::AttemptState;
use crate::{CallId, Caller, Executor, codes};

const LONGEST_KEY: usize = 200;

/// The key that a caller has given, as the skill reads it.
pub(super) fn given(key: &str, caller: &Caller) -> Result<String, Failure> {
    let is_printable = key.bytes().all(|byte| byte.is_ascii_graphic() || byte == b' ');
    if !is_printable || key.trim().is_empty() || key.len() > LONGEST_KEY {
        let message = format!(
            "an idempotency key must be a string of 1 to {LONGEST_KEY} printable ASCII characters"
        );
        return Err(Failure::refused(codes::INVALID_INPUT, message));
    }
    Ok(of_caller(key, caller))
}

/// The key of a call that was given none.
pub(in crate::executor) fn implicit(call_id: CallId, caller: &Caller) -> Key {
    Key { text: of_caller(&call_id.to_string(), caller), is_stored: false }
}

/// Skills pass keys on to other services, where one caller's key must not be taken for another's.
fn of_caller(key: &str, caller: &Caller) -> String {
    match caller.is_owner() {
        true => key.to_owned(),
        false => format!("{:.24x}:{key}", Sha256::digest(caller.id())),
    }
}

/// The key after its work has been undone this many times. Other services would otherwise answer
/// the next try with the result that was taken back.
pub(super) fn renewed(key: &str, undone: u32) -> String {
    if undone == 0 { key.to_owned() } else { format!("{key}#{undone}") }
}

/// How often each of the latest undone keys was undone, by its record's name. A retry comes soon
/// and in the same process, so with this it gets a new key even while the store fails.
#[derive(Default)]
pub(in crate::executor) struct Renewals(Mutex<Counts>);

#[derive(Default)]
struct Counts {
    by_name: HashMap<String, u32>,
    oldest_first: VecDeque<String>,
}

impl Renewals {
    pub(super) fn add(&self, name: &str) {
        *self.0.lock().entry(name) += 1;
    }

    /// The higher of this process's count and the store's, which is then this process's too.
    pub(super) fn merge(&self, name: &str, stored: u32) -> u32 {
        let mut counts = self.0.lock();
        let own = counts.by_name.get(name).copied().unwrap_or(0);
        if stored > own {
            *counts.entry(name) = stored;
        }
        own.max(stored)
    }
}

impl Counts {
    const MOST: usize = 10_000;

    fn entry(&mut self, name: &str) -> &mut u32 {
        if !self.by_name.contains_key(name) {
            self.oldest_first.push_back(name.to_owned());
        }
        if self.oldest_first.len() > Self::MOST
            && let Some(oldest) = self.oldest_first.pop_front()
        {
            self.by_name.remove(&oldest);
        }
        self.by_name.entry(name.to_owned()).or_default()
    }
}

/// The name of a key's record. It leaves out the skill's major, so that an upgrade between two
/// tries does not run the write again.
pub(super) fn record_name(executor: &Executor, caller: &Caller, skill: &str, key: &str) -> String {
    let is_owner = [u8::from(caller.is_owner())];
    let parts = [b"key", &is_owner[..], caller.id().as_bytes(), skill.as_bytes(), key.as_bytes()];
    format!("key-{:.40}", executor.journal().info().keyed_hash(&parts))
}

/// A keyed hash of an input, which blanks, escapes and the order of members do not change.
pub fn fingerprint(executor: &Executor, input: &[u8]) -> String {
    let sorted = Tree::parse(input, executor.limits()).and_then(|mut tree| {
        sort(&mut tree);
        serde_json::to_vec(&tree).ok()
    });
    let mut hash =
        executor.journal().info().keyed_hash(&[b"input", sorted.as_deref().unwrap_or(input)]);
    hash.truncate(32);
    hash
}

fn sort(tree: &mut Tree) {
    match tree {
        Tree::Array(items) => items.iter_mut().for_each(sort),
        Tree::Object(members) => {
            members.sort_by(|(left, _), (right, _)| left.cmp(right));
            members.iter_mut().for_each(|(_, member)| sort(member));
        }
        _ => {}
    }
}

impl AttemptState {
    #[inline]
    pub(crate) fn has_stored_key(&self) -> bool {
        self.key.get().is_some_and(|key| key.is_stored)
    }

    /// The key of this attempt's next nested write of `skill`. A later try that makes the same
    /// writes derives the same keys. Stored keys depend on the input too, so that they hold even
    /// if that try skips some writes or makes them in another order.
    pub(super) fn derive_key(&self, skill: &str, input: &[u8]) -> Key {
        let (Key { text, is_stored }, executor) = (self.key(), &self.executor);
        let input = if *is_stored { fingerprint(executor, input) } else { String::new() };
        let write = format!("{skill} {input}");
        let count = *(self.nested_writes.lock().entry(write.clone()))
            .and_modify(|count| *count += 1)
            .or_default();
        // Two skills may have been given the same key.
        let outer = self.entry.map_or("", |index| &executor.registry().entries[index].name);
        let parts =
            [b"nested", outer.as_bytes(), text.as_bytes(), write.as_bytes(), &count.to_le_bytes()];
        let mut text = executor.journal().info().keyed_hash(&parts);
        text.truncate(32);
        Key { text, is_stored: *is_stored }
    }
}
