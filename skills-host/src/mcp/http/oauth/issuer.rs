//! Finds an issuer's keys through its metadata, by RFC 8414 or OpenID Connect Discovery.

use std::time::Duration;

use axum::http::header::ACCEPT;
use axum::http::{Request, StatusCode, Uri};
use bytes::Bytes;
use serde::Deserialize;
use serde_json::Value;
use tokio::time::timeout;

use crate::http_client::{self, Client, is_loopback};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);
const LARGEST_DOCUMENT: usize = 1 << 20;

pub(super) struct Issuer {
    pub(super) name: String,
    uri: Uri,
    client: Client,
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
        Ok(Self { name: name.to_owned(), uri, client: Client::new() })
    }

    /// The members of the key set. The metadata is read each time, since the set may move.
    pub(super) async fn fetch_keys(&self) -> Result<Vec<Value>, FetchError> {
        let Metadata { issuer, jwks_uri } = self.metadata().await?;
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
        match self
            .get(&jwks_uri)
            .await?
            .as_mut()
            .and_then(|set| set.get_mut("keys"))
            .map(Value::take)
        {
            Some(Value::Array(keys)) => Ok(keys),
            _ => Err(FetchError::Wrong(format!("there is no key set at {jwks_uri}"))),
        }
    }

    async fn metadata(&self) -> Result<Metadata, FetchError> {
        let path = self.uri.path().trim_end_matches('/');
        let root = self.name.trim_end_matches('/').strip_suffix(path).unwrap_or_default();
        let mut urls = vec![
            format!("{root}/.well-known/oauth-authorization-server{path}"),
            format!("{root}/.well-known/openid-configuration{path}"),
            format!("{root}{path}/.well-known/openid-configuration"),
        ];
        urls.dedup();
        for url in &urls {
            if let Some(Ok(metadata)) = self.get(url).await?.map(serde_json::from_value) {
                return Ok(metadata);
            }
        }
        let urls = urls.join(" or ");
        Err(FetchError::Wrong(format!("there is no metadata with a `jwks_uri` at {urls}")))
    }

    /// `None` if the server has no JSON there. A redirect counts as that, since it could lead to plain HTTP.
    async fn get(&self, url: &str) -> Result<Option<Value>, FetchError> {
        let getting = async {
            let request = Request::get(url).header(ACCEPT, "application/json").body(Bytes::new());
            let request = request.map_err(|error| error.to_string())?;
            let response = self.client.send(request).await.map_err(|failure| failure.cause)?;
            match response.status() {
                StatusCode::OK => {
                    let body = http_client::read(response, LARGEST_DOCUMENT).await?;
                    Ok(serde_json::from_slice(&body).ok())
                }
                status if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS => {
                    Err(status.to_string())
                }
                _ => Ok(None),
            }
        };
        let silent = |_| Err(format!("no answer within {REQUEST_TIMEOUT:?}"));
        let document = timeout(REQUEST_TIMEOUT, getting).await.unwrap_or_else(silent);
        document.map_err(|cause| FetchError::Down(format!("{url}: {cause}")))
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
