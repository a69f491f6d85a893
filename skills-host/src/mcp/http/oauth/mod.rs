//! Checks the JWT access tokens of one OAuth issuer.

mod issuer;
mod keys;
mod signature;

use std::io;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{AlgorithmFamily, Validation};
use serde::Deserialize;
use serde::de::IgnoredAny;
use skills_core::Caller;
use skills_core::extend::log::log;

use self::issuer::Issuer;
use self::keys::KeySet;
use super::{Access, Denied, ResourceMetadata};
use crate::mcp::Grant;

/// How far the issuer's clock may differ from ours, in seconds.
const LEEWAY: u64 = 30;

impl Access {
    /// Each client needs a JWT that `issuer` has signed for `audience`, which is this service's
    /// public URL. The caller is the token's subject, with its scopes.
    ///
    /// The issuer's keys are found by discovery, and a task on the current runtime keeps them
    /// fresh. Until it has reached the issuer once, tokens get 503. The result has
    /// [`resource_metadata`](Self::resource_metadata), by which clients find the issuer.
    ///
    /// ```no_run
    /// use skills_host::mcp::{Access, Server};
    ///
    /// # async fn example(server: Server) -> std::io::Result<()> {
    /// let access = Access::oauth("https://login.example", "https://tools.example/mcp").await?;
    /// let app = server.router(access);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// If a URL is neither `https` nor on this machine, or the issuer answers but is not set up
    /// for discovery under exactly that name.
    pub async fn oauth(issuer: &str, audience: &str) -> io::Result<Self> {
        let invalid = |message| io::Error::new(io::ErrorKind::InvalidInput, message);
        let metadata = ResourceMetadata::new(audience, [issuer])?;
        issuer::secure_url(audience).map_err(invalid)?;
        let keys = KeySet::start(Issuer::new(issuer).map_err(invalid)?).await.map_err(invalid)?;

        let mut rules = Validation::default();
        rules.set_issuer(&[issuer]);
        rules.set_audience(&[audience]);
        rules.set_required_spec_claims(&["aud", "exp", "iss", "sub"]);
        (rules.leeway, rules.validate_nbf) = (LEEWAY, true);
        signature::install();
        let verifier = Arc::new(Verifier { keys, rules });
        let access = Self::authenticator(move |token| Arc::clone(&verifier).verify(token));
        Ok(access.resource_metadata(metadata))
    }
}

struct Verifier {
    keys: KeySet,
    /// All but the algorithm, which each token names and its key must suit.
    rules: Validation,
}

#[derive(Deserialize)]
struct Claims {
    sub: String,
    /// The standard allows a fraction.
    exp: f64,
    scope: Option<Scopes>,
    /// Where Microsoft Entra and Okta put the scopes.
    scp: Option<Scopes>,
    /// Binds the token to a key of its client, which a bearer does not prove to hold.
    cnf: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Scopes {
    Words(String),
    List(Vec<String>),
}

impl Verifier {
    async fn verify(self: Arc<Self>, token: String) -> Result<Grant, Denied> {
        let header = jsonwebtoken::decode_header(&token).map_err(refuse)?;
        if header.alg.family() == AlgorithmFamily::Hmac {
            return Err(refuse("it is signed with a shared secret"));
        }
        let rules = Validation { algorithms: vec![header.alg], ..self.rules.clone() };
        for key in self.keys.find(&header).await? {
            match jsonwebtoken::decode::<Claims>(&token, &key, &rules) {
                Ok(token) => return token.claims.grant(),
                // A token that names no key may be signed with any of them.
                Err(error) if *error.kind() == ErrorKind::InvalidSignature => {}
                Err(error) => return Err(refuse(error)),
            }
        }
        Err(refuse("no key of the issuer has signed it"))
    }
}

impl Claims {
    fn grant(self) -> Result<Grant, Denied> {
        if self.cnf.is_some() {
            return Err(refuse("it is bound to a key, and so no bearer token"));
        }
        let scopes = match self.scope.or(self.scp) {
            Some(Scopes::Words(words)) => words.split_whitespace().map(String::from).collect(),
            Some(Scopes::List(scopes)) => scopes,
            None => Vec::new(),
        };
        let since_epoch = Duration::try_from_secs_f64(self.exp + LEEWAY as f64).ok();
        let expiry = since_epoch.and_then(|time| UNIX_EPOCH.checked_add(time));
        Ok(expiry
            .into_iter()
            .fold(Grant::new(Caller::new(self.sub).with_scopes(scopes)), Grant::until))
    }
}

/// The cause is logged at a level that is off by default, since anybody can send tokens.
fn refuse(cause: impl std::fmt::Display) -> Denied {
    log!(info, %cause, "a token was refused");
    Denied::InvalidToken
}
