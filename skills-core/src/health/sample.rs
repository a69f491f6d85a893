use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::mem;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::SystemTime;

use parking_lot::Mutex;
use serde_json::Value;
use skills_contract::json::from_checked;
use skills_contract::schema::Place;

use crate::redact::Secrets;
use crate::{CallId, Caller, Contract, Version};

const MOST_SAMPLES: usize = 100;
/// For all waiting samples of one skill together.
const MOST_BYTES: usize = 8 << 20;

/// A successful call that was kept for review.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sample {
    /// The id in the reply.
    pub call_id: CallId,
    /// The version that answered.
    pub version: Version,
    /// When the call ended.
    pub at: SystemTime,
    /// The caller's id.
    pub caller: String,
    /// What the skill was given, with `"[secret]"` for each [`Secret`](crate::Secret).
    pub input: Value,
    /// What it answered, with `[secret]` wherever it repeats one.
    pub output: Value,
}

/// Keeps a share of one skill's calls until they are taken. When full, it drops the oldest.
#[derive(Default)]
pub(crate) struct Sampler {
    /// A call is kept if its hash is below this.
    threshold: AtomicU64,
    chance: RandomState,
    waiting: Mutex<VecDeque<Kept>>,
}

/// A sample as text, which is smaller than a `Value` and is parsed only when it is taken.
struct Kept {
    call_id: CallId,
    /// `None` for that of the skill's contract.
    version: Option<Version>,
    at: SystemTime,
    caller: String,
    input: String,
    output: String,
    secrets: Option<Arc<Secrets>>,
}

impl Sampler {
    pub(super) fn set_share(&self, share: f64) {
        self.threshold.store((share * u64::MAX as f64) as u64, Relaxed);
    }

    pub(crate) fn offer(
        &self,
        call_id: CallId,
        version: Option<&Version>,
        caller: &Caller,
        input: &[u8],
        output: &str,
        secrets: impl FnOnce() -> Option<Arc<Secrets>>,
    ) {
        let is_drawn = self.chance.hash_one(call_id) < self.threshold.load(Relaxed);
        if !is_drawn || input.len() + output.len() > MOST_BYTES {
            return;
        }
        let kept = Kept {
            call_id,
            version: version.cloned(),
            at: SystemTime::now(),
            caller: caller.id().to_owned(),
            input: String::from_utf8_lossy(input).into_owned(),
            output: output.to_owned(),
            secrets: secrets(),
        };
        let bytes = |kept: &Kept| {
            kept.input.len() + kept.output.len() + kept.secrets.as_deref().map_or(0, Secrets::bytes)
        };
        // With its secrets it may be too large after all, and would push out all the others.
        if bytes(&kept) > MOST_BYTES {
            return;
        }
        let mut waiting = self.waiting.lock();
        waiting.push_back(kept);
        while waiting.len() > MOST_SAMPLES || waiting.iter().map(bytes).sum::<usize>() > MOST_BYTES
        {
            waiting.pop_front();
        }
    }

    pub(super) fn take(&self, contract: &Contract) -> Vec<Sample> {
        let waiting = mem::take(&mut *self.waiting.lock());
        waiting.into_iter().filter_map(|kept| kept.without_secrets(contract)).collect()
    }
}

impl Kept {
    fn without_secrets(self, contract: &Contract) -> Option<Sample> {
        let (mut input, mut output) =
            (from_checked(&self.input).ok()?, from_checked(&self.output).ok()?);
        if let Some(secrets) = &self.secrets {
            Place::root(&contract.input_schema).hide_secrets(&mut input);
            [&mut input, &mut output].into_iter().for_each(|value| secrets.hide_in_value(value));
        }
        let Self { call_id, version, at, caller, .. } = self;
        let version = version.unwrap_or_else(|| contract.version.clone());
        Some(Sample { call_id, version, at, caller, input, output })
    }
}
