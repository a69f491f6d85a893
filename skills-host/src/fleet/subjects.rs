//! The names that a fleet uses on its servers. Permissions are written in terms of them.

use skills_core::Contract;

/// Objects are named after it, and a server drops a client whose subjects are too long.
const LONGEST_INBOX: usize = 256;

/// Workers share each call subject under this name.
pub(super) const QUEUE_GROUP: &str = "skills";
/// A caller sends the reply subject of a call that it gives up.
pub(super) const CANCEL: &str = "skills.cancel";
/// A worker has started, is back or is about to leave.
pub(super) const JOINED: &str = "skills.joined";

/// The last token of a call whose sender is believed about who calls.
pub(super) const VOUCHED: &str = "vouched";
/// That of a call that names no caller, and holds no scope.
pub(super) const GUEST: &str = "guest";

pub(super) fn call(contract: &Contract, minor: u64, trust: &str) -> String {
    format!("skills.call.{}.{}.{minor}.{trust}", contract.name, contract.version.major)
}

/// Only the workers of exactly this minor listen here.
pub(super) fn alive(Contract { name, version, .. }: &Contract) -> String {
    format!("skills.alive.{name}.{}.{}", version.major, version.minor)
}

pub(super) fn rate(contract: &Contract) -> String {
    format!("skills.rate.{}", key(contract))
}

/// Where the versions of a major are in the bucket of contracts.
pub(super) fn key(contract: &Contract) -> String {
    format!("{}.{}", contract.name, contract.version.major)
}

/// Workers reply only to inboxes, or a sender could have them publish with their own permissions.
/// A server puts `_R_` in place of the inbox of a request from another account.
pub(super) fn is_inbox(subject: &str) -> bool {
    let is_private = |(first, _): (&str, _)| first.starts_with("_INBOX") || first == "_R_";
    subject.len() <= LONGEST_INBOX && subject.split_once('.').is_some_and(is_private)
}
