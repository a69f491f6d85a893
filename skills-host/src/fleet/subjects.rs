//! The names that a fleet uses on its servers. Permissions are written in terms of them.

use skills_core::Contract;

/// Bounds a reply subject, since objects are named after it and a server drops a client whose
/// subjects are too long.
const LONGEST_INBOX: usize = 256;

/// Workers share each call subject under this name.
pub(super) const QUEUE_GROUP: &str = "skills";
/// The start of the subjects of probes.
pub(super) const ALIVE: &str = "skills.alive.";
/// Every worker answers here with all that it offers.
pub(super) const SURVEY: &str = "skills.alive.all";
/// To cancel a call, its caller publishes the call's reply subject here.
pub(super) const CANCEL: &str = "skills.cancel";
/// A worker announces here the skills that it starts to offer, and those that it is about to leave.
pub(super) const JOINED: &str = "skills.joined";
/// The start of the journal's subjects, and of the names of its streams.
pub(super) const JOURNAL: &str = "skills.journal";
pub(super) const JOURNAL_STREAMS: &str = "SKILLS_JOURNAL";

/// The last token of a call's subject, if the worker is to trust the caller and scopes that it names.
pub(super) const VOUCHED: &str = "vouched";
/// The last token of a call's subject, if the call names no caller and holds no scope.
pub(super) const GUEST: &str = "guest";

/// The last token of the key that has a skill's orders.
pub(super) const STEERING: &str = "steering";

/// The subject of all workers that serve this minor, which are those of later ones too.
pub(super) fn call_minor(contract: &Contract, minor: u64, trust: &str) -> String {
    format!("skills.call.{}.{}.{minor}.{trust}", contract.name, contract.version.major)
}

/// The subject of the workers of exactly this version. It has as many tokens as a minor's, so
/// that the same permissions cover both.
pub(super) fn call_version(Contract { name, version, .. }: &Contract, trust: &str) -> String {
    format!("skills.call.{name}.{}.{}-{}.{trust}", version.major, version.minor, version.patch)
}

/// The subject for liveness probes, on which only the workers of exactly this minor listen.
pub(super) fn alive_minor(Contract { name, version, .. }: &Contract) -> String {
    format!("{ALIVE}{name}.{}.{}", version.major, version.minor)
}

/// As [`alive_minor`], for the workers of exactly this version.
pub(super) fn alive_version(contract: &Contract) -> String {
    format!("{}-{}", alive_minor(contract), contract.version.patch)
}

pub(super) fn rate(contract: &Contract) -> String {
    format!("skills.rate.{}", key(contract))
}

/// The key of a major's record in the bucket of contracts.
pub(super) fn key(contract: &Contract) -> String {
    format!("{}.{}", contract.name, contract.version.major)
}

/// The key of a skill's orders in the same bucket.
pub(super) fn steering(name: &str) -> String {
    format!("{name}.{STEERING}")
}

/// Workers reply only to inboxes, or a sender could have them publish with their own permissions.
/// A server puts `_R_` in place of the inbox of a request from another account.
pub(super) fn is_inbox(subject: &str) -> bool {
    let is_private = |(first, _): (&str, _)| first.starts_with("_INBOX") || first == "_R_";
    subject.len() <= LONGEST_INBOX && subject.split_once('.').is_some_and(is_private)
}

/// Whether the last token of a call's subject is [`VOUCHED`].
pub(super) fn is_vouched(subject: &str) -> bool {
    subject.strip_suffix(VOUCHED).is_some_and(|rest| rest.ends_with('.'))
}

/// Whether only the journal publishes to this subject.
pub(super) fn is_of_journal(subject: &str) -> bool {
    subject.starts_with(JOURNAL) || subject.contains(JOURNAL_STREAMS)
}
