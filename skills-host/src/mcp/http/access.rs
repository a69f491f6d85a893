//! Who may use the service.

use std::collections::BTreeSet;
use std::fmt;

use axum::http::Uri;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::{Value, json};

use super::Tokens;
use crate::mcp::catalog::Kind;
use crate::mcp::{Grant, Server};

type Authenticator = Box<dyn Fn(String) -> BoxFuture<'static, Result<Grant, Denied>> + Send + Sync>;

/// Who may use the HTTP service.
///
/// Whichever way is chosen, the `Host` of a request must be a loopback name or
/// [allowed](Self::allow_host), and its `Origin`, if any, that host or [allowed](Self::allow_origin).
#[must_use]
pub struct Access {
    pub(super) tokens: Vec<Tokens>,
    pub(super) authenticator: Option<Authenticator>,
    pub(super) hosts: Vec<String>,
    pub(super) origins: Vec<String>,
    pub(super) metadata: Option<ResourceMetadata>,
    /// The server that this guards, whose skills say which scopes there are.
    server: Option<Server>,
}

/// Why an [authenticator](Access::authenticator) gives no grant.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Denied {
    /// 401: the token is unknown, has expired or is meant for another service.
    #[error("the token is not valid")]
    InvalidToken,
    /// 403: the token is good, but the client should ask for these scopes.
    #[error("the token lacks a scope")]
    InsufficientScope(Vec<String>),
    /// 503: the token cannot be checked right now.
    #[error("tokens cannot be checked right now")]
    Unavailable,
}

impl Access {
    /// Clients on this machine need no token, and hold no scope. To tell them from others, the app must
    /// be served with `into_make_service_with_connect_info::<SocketAddr>()`.
    ///
    /// A request to which your own middleware has added a [`Grant`] is let in from anywhere.
    pub fn local() -> Self {
        Self {
            tokens: Vec::new(),
            authenticator: None,
            hosts: ["localhost", "127.0.0.1", "[::1]"].map(String::from).into(),
            origins: Vec::new(),
            metadata: None,
            server: None,
        }
    }

    /// Each client needs one of these bearer tokens, which are compared in constant time.
    pub fn tokens(tokens: impl IntoIterator<Item = (impl AsRef<str>, Grant)>) -> Self {
        Self::local().with_tokens(Tokens::new(tokens))
    }

    /// Also takes these tokens, before any authenticator is asked. Every client then needs a
    /// token, on this machine too.
    pub fn with_tokens(mut self, tokens: Tokens) -> Self {
        self.tokens.push(tokens);
        self
    }

    /// Asks `authenticate` about the bearer token of each request. It must check
    /// that the token is meant for this service, and has ten seconds to answer.
    ///
    /// ```
    /// use skills_core::Caller;
    /// use skills_host::mcp::{Access, Denied, Grant, ResourceMetadata};
    ///
    /// # async fn introspect(_: &str) -> Option<(String, Vec<String>)> { None }
    /// let metadata = ResourceMetadata::new("https://tools.example/mcp", ["https://login.example"])?;
    /// let access = Access::authenticator(async |token| {
    ///     let (subject, scopes) = introspect(&token).await.ok_or(Denied::InvalidToken)?;
    ///     Ok(Grant::new(Caller::new(subject).with_scopes(scopes)))
    /// })
    /// .resource_metadata(metadata);
    /// # Ok::<(), std::io::Error>(())
    /// ```
    pub fn authenticator<F>(authenticate: impl Fn(String) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Grant, Denied>> + Send + 'static,
    {
        let authenticator: Authenticator = Box::new(move |token| authenticate(token).boxed());
        Self { authenticator: Some(authenticator), ..Self::local() }
    }

    /// Also takes requests for this host name: on any port unless it names one. `*` takes all.
    pub fn allow_host(mut self, host: impl Into<String>) -> Self {
        self.hosts.push(host.into());
        self
    }

    /// Also takes requests from this origin, such as `https://app.example`, and answers its
    /// pages with the CORS headers that a browser needs.
    pub fn allow_origin(mut self, origin: impl Into<String>) -> Self {
        self.origins.push(origin.into());
        self
    }

    /// Tells OAuth clients where to get a token, and allows the resource's host.
    /// The document is served from the root, so merge the router rather than nest it.
    pub fn resource_metadata(mut self, metadata: ResourceMetadata) -> Self {
        self.hosts.extend(metadata.uri.host().map(String::from));
        self.metadata = Some(metadata);
        self
    }

    /// Whether a client needs a token, and not just a place on this machine.
    pub fn needs_token(&self) -> bool {
        self.authenticator.is_some() || !self.tokens.is_empty()
    }

    pub(super) fn of_server(self, server: &Server) -> Self {
        Self { server: Some(server.clone()), ..self }
    }

    /// The scopes that OAuth clients should ask for: those of the metadata, or else of the skills on offer.
    pub(super) fn scopes(&self) -> Vec<String> {
        let Some(metadata) = &self.metadata else { return Vec::new() };
        match &self.server {
            Some(server) if metadata.scopes.is_empty() => {
                let catalog = server.0.catalogs.current();
                let kinds = [Kind::Tool, Kind::Prompt, Kind::Resource, Kind::Template];
                let offers = kinds.into_iter().flat_map(|kind| catalog.all(kind));
                let scopes = offers.flat_map(|offer| &offer.contract.scopes);
                BTreeSet::from_iter(scopes).into_iter().cloned().collect()
            }
            _ => metadata.scopes.clone(),
        }
    }

    pub(super) fn lists_origin(&self, origin: &str) -> bool {
        self.origins
            .iter()
            .any(|allowed| allowed.trim_end_matches('/').eq_ignore_ascii_case(origin))
    }
}

impl fmt::Debug for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Access").field("hosts", &self.hosts).field("origins", &self.origins))
            .finish_non_exhaustive()
    }
}

/// OAuth protected resource metadata, as in RFC 9728.
#[derive(Clone, Debug)]
#[must_use]
pub struct ResourceMetadata {
    resource: String,
    uri: Uri,
    authorization_servers: Vec<String>,
    scopes: Vec<String>,
}

impl ResourceMetadata {
    /// For the service whose public address is `resource`, and whose tokens these servers issue.
    ///
    /// # Errors
    ///
    /// If `resource` is not an absolute URL with a plain path.
    pub fn new(
        resource: &str,
        authorization_servers: impl IntoIterator<Item = impl Into<String>>,
    ) -> std::io::Result<Self> {
        let is_plain = |uri: &Uri| {
            uri.scheme().is_some() && !resource.contains(['?', '#', '{', '}', '"', '\\'])
        };
        let uri = resource.parse().ok().filter(is_plain).ok_or_else(|| {
            let message = format!("`{resource}` is not a URL such as https://tools.example/mcp");
            std::io::Error::new(std::io::ErrorKind::InvalidInput, message)
        })?;
        let authorization_servers = authorization_servers.into_iter().map(Into::into).collect();
        Ok(Self { resource: resource.to_owned(), uri, authorization_servers, scopes: Vec::new() })
    }

    /// The scopes that clients should ask for, in place of all that the skills name.
    pub fn scopes(mut self, scopes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.scopes.extend(scopes.into_iter().map(Into::into));
        self
    }

    pub(super) fn path(&self) -> String {
        format!("/.well-known/oauth-protected-resource{}", self.uri.path().trim_end_matches('/'))
    }

    pub(super) fn url(&self) -> String {
        let (scheme, authority) =
            (self.uri.scheme_str(), self.uri.authority().map(|at| at.as_str()));
        format!("{}://{}{}", scheme.unwrap_or_default(), authority.unwrap_or_default(), self.path())
    }

    pub(super) fn document(&self, scopes: Vec<String>) -> Value {
        let mut document = json!({
            "resource": self.resource,
            "authorization_servers": self.authorization_servers,
            "bearer_methods_supported": ["header"],
        });
        if !scopes.is_empty() {
            document["scopes_supported"] = scopes.into();
        }
        document
    }
}
