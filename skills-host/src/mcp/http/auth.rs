//! Checks a request's host, origin and token, and gives its grant or the response that refuses it.

use std::net::SocketAddr;
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::Duration;

use axum::extract::{ConnectInfo, Request, State};
use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{Extensions, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use skills_core::Contract;
use tokio_util::sync::CancellationToken;

use super::connections::Connection;
use super::streams::Validity;
use super::{Access, Denied};
use crate::mcp::Grant;

const AUTHENTICATOR_TIMEOUT: Duration = Duration::from_secs(10);

/// The grant of any client on this machine, when no token is required.
static LOCAL: LazyLock<Grant> = LazyLock::new(Grant::local);

/// [`admit`] as a middleware, for the pages beside the endpoint.
pub(super) async fn guard(
    State(access): State<Arc<Access>>,
    request: Request,
    next: Next,
) -> Response {
    let (mut parts, body) = request.into_parts();
    let (peer, is_page) = (Peer::of(&parts.extensions), parts.method == Method::GET);
    match admit(&access, &mut parts, &peer, is_page).await {
        Ok(grant) => {
            parts.extensions.insert(grant);
            let response = next.run(Request::from_parts(parts, body)).await;
            peer.limit_stream(response)
        }
        Err(refusal) => refusal,
    }
}

/// Where a request came from, as far as that is known.
#[derive(Clone)]
pub(super) struct Peer {
    pub(super) address: Option<SocketAddr>,
    /// `None` in a user's own app, whose HTTP server has the connections.
    pub(super) connection: Option<Arc<Connection>>,
    /// How long the request's token holds, once it has been checked.
    validity: OnceLock<Validity>,
}

impl Peer {
    pub(super) fn new(address: SocketAddr, connection: Arc<Connection>) -> Self {
        Self { address: Some(address), connection: Some(connection), validity: OnceLock::new() }
    }

    /// Makes a response that is a stream end with the request's token.
    pub(super) fn limit_stream(self, response: Response) -> Response {
        self.validity.into_inner().into_iter().fold(response, |it, validity| validity.limit(it))
    }

    /// The peer that our listener, or else an axum app, has put in a request's extensions.
    pub(super) fn of(extensions: &Extensions) -> Self {
        extensions.get().cloned().unwrap_or_else(|| Self {
            address: extensions.get().map(|&ConnectInfo(address)| address),
            connection: None,
            validity: OnceLock::new(),
        })
    }
}

pub(super) async fn admit(
    access: &Access,
    request: &mut Parts,
    peer: &Peer,
    is_page: bool,
) -> Result<Grant, Response> {
    let (grant, revoked) = identify(access, request, peer, is_page).await?;
    if (revoked.is_some() || grant.expiry.is_some()) && Validity::applies_to(request) {
        peer.validity.get_or_init(|| Validity { revoked, expiry: grant.expiry });
    }
    if let Some(connection) = &peer.connection {
        let unavailable = |reason| (StatusCode::SERVICE_UNAVAILABLE, reason).into_response();
        connection.assign_to(&grant.caller).await.map_err(unavailable)?;
    }
    Ok(grant)
}

/// The request's grant, and the signal of its revocation if it can be revoked.
async fn identify(
    access: &Access,
    request: &mut Parts,
    peer: &Peer,
    is_page: bool,
) -> Result<(Grant, Option<Arc<CancellationToken>>), Response> {
    let forbidden = |reason| (StatusCode::FORBIDDEN, reason).into_response();
    check_host_and_origin(access, request).map_err(forbidden)?;
    // The header is removed, so that no later code can log it or pass it on.
    let credentials = request.headers.remove(header::AUTHORIZATION);
    if !access.needs_token() {
        return local(request, peer.address).map(|grant| (grant, None)).map_err(forbidden);
    }
    let Some(token) = credentials.and_then(|credentials| token(&credentials, is_page)) else {
        return Err(challenge(access, None, is_page));
    };
    if let Some((grant, revoked)) = access.tokens.iter().find_map(|known| known.find(&token)) {
        return Ok((grant, Some(revoked)));
    }
    let asked = match &access.authenticator {
        Some(authenticate) => tokio::time::timeout(AUTHENTICATOR_TIMEOUT, authenticate(token))
            .await
            .unwrap_or(Err(Denied::Unavailable)),
        None => Err(Denied::InvalidToken),
    };
    let mut grant = asked.map_err(|denied| challenge(access, Some(denied), is_page))?;
    grant.is_oauth = access.metadata.is_some();
    Ok((grant, None))
}

/// The 403 for an OAuth client that could use this skill if it asked for more scopes.
pub(super) fn insufficient_scope(
    access: &Access,
    grant: &Grant,
    contract: &Contract,
) -> Option<Response> {
    let lacks_only_scopes =
        grant.is_oauth && grant.allows_but_for_scopes(contract) && !grant.allows(contract);
    let denied = || Denied::InsufficientScope(contract.scopes.clone());
    lacks_only_scopes.then(|| challenge(access, Some(denied()), false))
}

/// A web page must not reach the service, whether under its own origin or by DNS rebinding.
pub(super) fn check_host_and_origin(access: &Access, request: &Parts) -> Result<(), &'static str> {
    let host = match request.headers.get(header::HOST) {
        Some(host) => Authority::try_from(host.as_bytes()).ok(),
        None => request.uri.authority().cloned(),
    };
    let is_allowed = |host: &Authority| {
        let names = ["*", host.host(), host.as_str()];
        access.hosts.iter().any(|allowed| names.iter().any(|it| it.eq_ignore_ascii_case(allowed)))
    };
    let host = host.filter(is_allowed).ok_or(
        "this server does not answer to the request's Host: its operator can allow the name with \
         `--allow-host`, or with `Access::allow_host` in a program of their own\n",
    )?;
    let is_allowed = |origin: &str| {
        origin.split_once("://").is_some_and(|(_, from)| from.eq_ignore_ascii_case(host.as_str()))
            || access.lists_origin(origin)
    };
    let mut origins = request.headers.get_all(header::ORIGIN).iter();
    match origins.all(|origin| origin.to_str().is_ok_and(is_allowed)) {
        true => Ok(()),
        false => Err("this server takes no requests from the request's Origin: its operator can \
             allow it with `--allow-origin`, or with `Access::allow_origin` in a program of their own\n"),
    }
}

fn local(request: &Parts, peer: Option<SocketAddr>) -> Result<Grant, &'static str> {
    if let Some(grant) = request.extensions.get::<Grant>() {
        return Ok(grant.clone());
    }
    match peer {
        Some(peer) if peer.ip().to_canonical().is_loopback() => Ok(LOCAL.clone()),
        Some(_) => Err("only clients on this machine are served without a token\n"),
        None => Err("`Access::local` cannot see where the request came from: \
                     serve the app with `into_make_service_with_connect_info::<SocketAddr>()`\n"),
    }
}

/// A browser cannot send a bearer token, so for a page it may come as a password.
fn token(credentials: &HeaderValue, is_page: bool) -> Option<String> {
    let (scheme, value) = credentials.to_str().ok()?.split_once(' ')?;
    if scheme.eq_ignore_ascii_case("Bearer") {
        return Some(value.trim().to_owned()).filter(|token| !token.is_empty());
    }
    let basic = Some(value.trim()).filter(|_| is_page && scheme.eq_ignore_ascii_case("Basic"))?;
    let pair = String::from_utf8(base64_simd::STANDARD.decode_to_vec(basic).ok()?).ok()?;
    Some(pair.split_once(':')?.1.to_owned()).filter(|token| !token.is_empty())
}

/// The response that asks for a token, as in RFC 6750. `denied` is `None` for a request without one.
fn challenge(access: &Access, denied: Option<Denied>, is_page: bool) -> Response {
    let reason =
        denied.as_ref().map_or("send `Authorization: Bearer TOKEN`".into(), Denied::to_string)
            + "\n";
    let (status, error, mut scopes) = match denied {
        None => (StatusCode::UNAUTHORIZED, "", access.scopes()),
        Some(Denied::InvalidToken) => {
            (StatusCode::UNAUTHORIZED, r#", error="invalid_token""#, access.scopes())
        }
        Some(Denied::InsufficientScope(scopes)) => {
            (StatusCode::FORBIDDEN, r#", error="insufficient_scope""#, scopes)
        }
        Some(Denied::Unavailable) => {
            return (StatusCode::SERVICE_UNAVAILABLE, reason).into_response();
        }
    };
    let is_quotable = |byte: u8| byte.is_ascii_graphic() && !br#""\"#.contains(&byte);
    scopes.retain(|scope| scope.bytes().all(is_quotable));
    let scope = if scopes.is_empty() {
        String::new()
    } else {
        format!(r#", scope="{}""#, scopes.join(" "))
    };
    let metadata = access.metadata.as_ref().map(|metadata| metadata.url());
    let metadata = metadata.map(|url| format!(r#", resource_metadata="{url}""#));
    let bearer = format!(r#"Bearer realm="skills"{error}{scope}{}"#, metadata.unwrap_or_default());
    let mut response = (status, [(header::WWW_AUTHENTICATE, bearer)], reason).into_response();
    if is_page {
        let basic =
            HeaderValue::from_static(r#"Basic realm="skills: give the token as the password""#);
        response.headers_mut().append(header::WWW_AUTHENTICATE, basic);
    }
    response
}
