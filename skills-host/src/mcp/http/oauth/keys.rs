//! An issuer's keys, and the one task that fetches them.

use std::sync::Arc;
use std::time::Duration;

use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Header};
use serde_json::Value;
use skills_core::extend::log::log;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, timeout};

use super::issuer::{FetchError, Issuer};
use crate::mcp::Denied;

/// How soon a key that the issuer has withdrawn stops working.
const REFRESH_INTERVAL: Duration = Duration::from_secs(300);
/// The least time between two fetches, since anybody can cause one with a made-up key id.
const SHORTEST_INTERVAL: Duration = Duration::from_secs(5);

pub(super) struct KeySet {
    state: watch::Receiver<State>,
    wanted: Arc<Notify>,
}

struct State {
    /// Those of the last fetch that succeeded.
    keys: Vec<Key>,
    last_fetch: Instant,
    last_error: Option<String>,
}

struct Key {
    id: Option<String>,
    /// The one algorithm that the key is for, if the issuer names it.
    algorithm: Option<Value>,
    key: DecodingKey,
}

impl KeySet {
    /// Fetches the keys. An issuer that is down is no error, so that it cannot keep a server from starting.
    pub(super) async fn start(issuer: Issuer) -> Result<Self, String> {
        let mut state = State { keys: Vec::new(), last_fetch: Instant::now(), last_error: None };
        match fetch(&issuer).await {
            Err(FetchError::Wrong(mistake)) => return Err(mistake),
            fetched => state.update(fetched, &issuer),
        }
        let ((sender, state), wanted) = (watch::channel(state), Arc::new(Notify::new()));
        let woken = Arc::clone(&wanted);
        tokio::spawn(async move {
            tokio::select! {
                () = sender.closed() => {}
                () = refresh(&issuer, &sender, &woken) => {}
            }
        });
        Ok(Self { state, wanted })
    }

    /// The keys that may have signed a token. If none is known, the issuer may have a new one.
    pub(super) async fn find(&self, header: &Header) -> Result<Vec<DecodingKey>, Denied> {
        let mut state = self.state.clone();
        let may_fetch = {
            let known = state.borrow_and_update();
            match known.find(header) {
                keys if keys.is_empty() => known.last_fetch.elapsed() >= SHORTEST_INTERVAL,
                keys => return Ok(keys),
            }
        };
        if may_fetch {
            self.wanted.notify_one();
            state.changed().await.map_err(|_| Denied::Unavailable)?;
        }
        let known = state.borrow();
        match known.find(header) {
            keys if keys.is_empty() && known.last_error.is_some() => Err(Denied::Unavailable),
            keys => Ok(keys),
        }
    }
}

async fn refresh(issuer: &Issuer, state: &watch::Sender<State>, wanted: &Notify) {
    loop {
        sleep(SHORTEST_INTERVAL).await;
        let _ = timeout(REFRESH_INTERVAL - SHORTEST_INTERVAL, wanted.notified()).await;
        let fetched = fetch(issuer).await;
        state.send_modify(|state| state.update(fetched, issuer));
    }
}

async fn fetch(issuer: &Issuer) -> Result<Vec<Key>, FetchError> {
    let keys: Vec<_> = issuer.fetch_keys().await?.into_iter().filter_map(Key::read).collect();
    let none =
        || FetchError::Wrong("the issuer has no RSA, ECDSA or Ed25519 key for signing".into());
    if keys.is_empty() { Err(none()) } else { Ok(keys) }
}

impl State {
    fn update(&mut self, fetched: Result<Vec<Key>, FetchError>, issuer: &Issuer) {
        let error = fetched.map(|keys| self.keys = keys).err().map(|error| error.to_string());
        let issuer = issuer.name.as_str();
        match &error {
            _ if error == self.last_error => {}
            Some(cause) => {
                log!(warn, issuer, %cause, "cannot fetch the keys; tokens of unknown keys get 503");
            }
            None => log!(info, issuer, "the keys can be fetched again"),
        }
        (self.last_fetch, self.last_error) = (Instant::now(), error);
    }

    fn find(&self, header: &Header) -> Vec<DecodingKey> {
        let algorithm = serde_json::to_value(header.alg).ok();
        let suits = |known: &&Key| {
            (header.kid.is_none() || header.kid == known.id)
                && (known.algorithm.is_none() || known.algorithm == algorithm)
                && known.key.family() == header.alg.family()
        };
        self.keys.iter().filter(suits).map(|known| known.key.clone()).collect()
    }
}

impl Key {
    /// `None` for a key of another kind or use, which must not spoil the rest of its set.
    fn read(member: Value) -> Option<Self> {
        let algorithm = member.get("alg").cloned();
        let jwk: Jwk = serde_json::from_value(member).ok()?;
        let key = DecodingKey::from_jwk(&jwk).ok()?;
        let is_usable = key.family() != AlgorithmFamily::Hmac
            && jwk.common.public_key_use.is_none_or(|it| it == PublicKeyUse::Signature);
        is_usable.then_some(Self { id: jwk.common.key_id, algorithm, key })
    }
}
