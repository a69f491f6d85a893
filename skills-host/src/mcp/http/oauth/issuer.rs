//! Finds an issuer's keys through its metadata, by RFC 8414 or OpenID Connect Discovery.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::http::{StatusCode, Uri};
use serde::Deserialize;
use serde_json::Value;
use ureq::Agent;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);
const LARGEST_DOCUMENT: u64 = 1 << 20;

pub(super) struct Issuer {
    pub(super) name: String,
    uri: Uri,
    agent: Agent,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum FetchError {
    /// Nothing answers, or a server has failed. Waiting may help.
    #[error("{0}")]
    Down(String),
    /// The answer is not what an issuer of this name would give.
    #[error("{0}")]
    Wrong(String),
}

#[derive(Deserialize)]
struct Metadata {
    issuer: String,
    jwks_uri: String,
}

impl Issuer {
    pub(super) fn new(name: &str) -> Result<Self, String> {
        let uri = secure_url(name)?;
        if name.contains(['?', '#']) {
            return Err(format!("`{name}` is no issuer: leave out its query or fragment"));
        }
        let roots = rustls_native_certs::load_native_certs().certs;
        let roots: Vec<_> = roots.iter().map(|der| Certificate::from_der(der).to_owned()).collect();
        #[allow(
            deprecated,
            reason = "it lacks post-quantum secrecy, and all that is fetched is public"
        )]
        let cryptography = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::Specific(Arc::new(roots)))
            .unversioned_rustls_crypto_provider(cryptography);
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .timeout_global(Some(REQUEST_TIMEOUT))
            // A redirect could lead to plain HTTP.
            .max_redirects(0)
            // Fetches are minutes apart, by when the issuer may have dropped a connection.
            .max_idle_connections(0)
            .http_status_as_error(false);
        // A proxy's loopback is another machine's.
        let config = if is_loopback(&uri) { config.proxy(None) } else { config };
        Ok(Self { name: name.to_owned(), uri, agent: config.build().into() })
    }

    /// The members of the key set. It blocks. The metadata is read each time, since the set may move.
    pub(super) fn fetch_keys(&self) -> Result<Vec<Value>, FetchError> {
        let Metadata { issuer, jwks_uri } = self.metadata()?;
        if issuer != self.name {
            return Err(FetchError::Wrong(format!(
                "the issuer calls itself `{}`, and not `{}`: write it exactly so",
                issuer.escape_debug(),
                self.name
            )));
        }
        if is_loopback(&secure_url(&jwks_uri).map_err(FetchError::Wrong)?)
            && !is_loopback(&self.uri)
        {
            return Err(FetchError::Wrong(format!("the key set {jwks_uri} is not the issuer's")));
        }
        match self.get(&jwks_uri)?.as_mut().and_then(|set| set.get_mut("keys")).map(Value::take) {
            Some(Value::Array(keys)) => Ok(keys),
            _ => Err(FetchError::Wrong(format!("there is no key set at {jwks_uri}"))),
        }
    }

    fn metadata(&self) -> Result<Metadata, FetchError> {
        let path = self.uri.path().trim_end_matches('/');
        let root = self.name.trim_end_matches('/').strip_suffix(path).unwrap_or_default();
        let mut urls = vec![
            format!("{root}/.well-known/oauth-authorization-server{path}"),
            format!("{root}/.well-known/openid-configuration{path}"),
            format!("{root}{path}/.well-known/openid-configuration"),
        ];
        urls.dedup();
        for url in &urls {
            if let Some(Ok(metadata)) = self.get(url)?.map(serde_json::from_value) {
                return Ok(metadata);
            }
        }
        let urls = urls.join(" or ");
        Err(FetchError::Wrong(format!("there is no metadata with a `jwks_uri` at {urls}")))
    }

    /// `None` if the server has no JSON there.
    fn get(&self, url: &str) -> Result<Option<Value>, FetchError> {
        let down = |cause: &dyn std::fmt::Display| FetchError::Down(format!("{url}: {cause}"));
        let request = self.agent.get(url).header("Accept", "application/json");
        let mut response = request.call().map_err(|error| down(&error))?;
        match response.status() {
            StatusCode::OK => {
                let body = response.body_mut().with_config().limit(LARGEST_DOCUMENT).read_to_vec();
                Ok(serde_json::from_slice(&body.map_err(|error| down(&error))?).ok())
            }
            status if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS => {
                Err(down(&status))
            }
            _ => Ok(None),
        }
    }
}

/// Parses a URL that is `https`, or `http` on this machine.
pub(super) fn secure_url(text: &str) -> Result<Uri, String> {
    let is_secure = |uri: &Uri| match uri.scheme_str() {
        Some("https") => true,
        Some("http") => is_loopback(uri),
        _ => false,
    };
    text.parse().ok().filter(is_secure).ok_or_else(|| {
        let text = text.escape_debug();
        format!("`{text}` is not an https URL: only this machine may be named with http")
    })
}

fn is_loopback(uri: &Uri) -> bool {
    let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

#[cfg(test)]
mod tests {
    #[test]
    fn plain_http_is_only_for_this_machine() {
        for url in
            ["https://login.example/a", "http://localhost:1", "http://[::1]", "http://127.0.0.2"]
        {
            assert!(super::secure_url(url).is_ok(), "{url}");
        }
        for url in [
            "http://login.example",
            "http://localhost.example",
            "http://localhost@a.example",
            "localhost",
        ] {
            assert!(super::secure_url(url).is_err(), "{url}");
        }
    }
}
