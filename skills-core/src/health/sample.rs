use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::mem;
use std::sync::Mutex;
use std::time::SystemTime;

use serde_json::Value;

use super::meter::lock;
use crate::schema::Place;
use crate::{CallId, Caller, Contract, json};

const MOST_SAMPLES: usize = 100;
/// For all waiting samples of one skill together.
const MOST_BYTES: usize = 8 << 20;
const HIDDEN: &str = "[secret]";

/// A successful call that was kept for review.
#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    /// The id in the reply.
    pub call_id: CallId,
    /// When the call ended.
    pub at: SystemTime,
    /// The caller's id.
    pub caller: String,
    /// What the skill was given, with `"[secret]"` for each [`Secret`](crate::Secret).
    pub input: Value,
    /// What it answered, with `[secret]` wherever it repeats one.
    pub output: Value,
}

/// Keeps a share of one skill's calls until they are taken. The oldest make way.
pub(crate) struct Sampler {
    share: f64,
    chance: RandomState,
    waiting: Mutex<VecDeque<Kept>>,
}

/// Text is smaller than a `Value`, and leaves the parsing to whoever takes the sample.
struct Kept {
    call_id: CallId,
    at: SystemTime,
    caller: String,
    input: String,
    output: String,
}

impl Sampler {
    pub(crate) fn new(share: f64) -> Box<Self> {
        Box::new(Self { share, chance: RandomState::new(), waiting: Mutex::default() })
    }

    pub(crate) fn offer(&self, call_id: CallId, caller: &Caller, input: &[u8], output: &str) {
        let is_drawn = self.chance.hash_one(call_id) as f64 <= self.share * u64::MAX as f64;
        if !is_drawn || input.len() + output.len() > MOST_BYTES {
            return;
        }
        let kept = Kept {
            call_id,
            at: SystemTime::now(),
            caller: caller.id().to_owned(),
            input: String::from_utf8_lossy(input).into_owned(),
            output: output.to_owned(),
        };
        let mut waiting = lock(&self.waiting);
        waiting.push_back(kept);
        let bytes = |kept: &Kept| kept.input.len() + kept.output.len();
        while waiting.len() > MOST_SAMPLES || waiting.iter().map(bytes).sum::<usize>() > MOST_BYTES
        {
            waiting.pop_front();
        }
    }

    pub(super) fn take(&self, contract: &Contract) -> Vec<Sample> {
        let waiting = mem::take(&mut *lock(&self.waiting));
        waiting.into_iter().filter_map(|kept| kept.without_secrets(contract)).collect()
    }
}

impl Kept {
    fn without_secrets(self, contract: &Contract) -> Option<Sample> {
        let sent: Value = json::from_checked(&self.input).ok()?;
        let (mut input, mut output) = (sent.clone(), json::from_checked(&self.output).ok()?);
        Place::root(&contract.input_schema).hide_secrets(&mut input);
        let mut secrets = Vec::new();
        find_hidden(&sent, &input, &mut secrets);
        if !secrets.is_empty() {
            // Longest first, so that a secret which holds another goes whole.
            secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
            let any: Vec<_> = secrets.iter().map(|secret| regex::escape(secret)).collect();
            let any = regex::Regex::new(&any.join("|")).ok()?;
            [&mut input, &mut output].into_iter().for_each(|value| hide_echoes(value, &any));
        }
        let Self { call_id, at, caller, .. } = self;
        Some(Sample { call_id, at, caller, input, output })
    }
}

/// Collects the strings and numbers of `sent` that `shown` no longer has.
fn find_hidden(sent: &Value, shown: &Value, secrets: &mut Vec<String>) {
    match sent {
        Value::Array(items) => (0_usize..)
            .zip(items)
            .for_each(|(index, item)| find_hidden(item, &shown[index], secrets)),
        Value::Object(members) => {
            members.iter().for_each(|(key, member)| find_hidden(member, &shown[key], secrets));
        }
        _ if sent == shown => {}
        Value::String(text) if !text.is_empty() => secrets.push(text.clone()),
        Value::Number(number) => secrets.push(number.to_string()),
        _ => {}
    }
}

fn hide_echoes(value: &mut Value, secrets: &regex::Regex) {
    match value {
        Value::String(text) if text != HIDDEN => *text = secrets.replace_all(text, HIDDEN).into(),
        Value::Number(number) if secrets.is_match(&number.to_string()) => *value = HIDDEN.into(),
        Value::Array(items) => items.iter_mut().for_each(|item| hide_echoes(item, secrets)),
        Value::Object(members) => {
            for (key, mut member) in mem::take(members) {
                hide_echoes(&mut member, secrets);
                members.insert(secrets.replace_all(&key, HIDDEN).into(), member);
            }
        }
        _ => {}
    }
}
