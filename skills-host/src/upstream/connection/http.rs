//! A server at a URL, through rmcp's transport for Streamable HTTP.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use reqwest::header::{HeaderName, HeaderValue};
use reqwest::{Client, Url, redirect};
use rmcp::model::{ClientJsonRpcMessage, ErrorData, RequestId, ServerJsonRpcMessage};
use rmcp::transport::streamable_http_client::{
    StreamableHttpClientTransportConfig, StreamableHttpError,
};
use rmcp::transport::{StreamableHttpClientTransport, Transport};
use serde_json::value::to_raw_value;
use skills_contract::json::from_checked;
use skills_core::extend::describe_error;

use super::calls::{self, Answer};
use super::wire::Wire;
use super::{LARGEST_MESSAGE, quote};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Shorter than the time after which Node and uvicorn close an idle connection, which is 5 s. A
/// write that is sent as they do so would be in doubt.
const IDLE_TIMEOUT: Duration = Duration::from_secs(2);

const EXPIRED: &str = "its session has expired";

type Http = StreamableHttpClientTransport<Client>;

pub(super) fn start(
    url: &str,
    headers: &[(String, String)],
    wire: &Arc<Wire>,
) -> Result<(), String> {
    let url = Url::parse(url).map_err(|error| format!("its URL cannot be read: {error}"))?;
    if !["http", "https"].contains(&url.scheme()) {
        return Err("its URL must begin with http:// or https://".to_owned());
    }
    let config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
        .custom_headers(headers.iter().map(header).collect::<Result<_, _>>()?)
        // A new session may be with a new release, whose tools must be listed before any is called.
        .reinit_on_expired_session(false)
        // The calls in flight have their own limit.
        .max_concurrent_requests(usize::from(u16::MAX))
        .max_sse_event_size(LARGEST_MESSAGE)
        .max_json_response_size(LARGEST_MESSAGE);
    let client = client(&url).map_err(|error| describe_error(&*error, None))?;
    let (http, wire) = (Http::with_client(client, config), Arc::clone(wire));
    tokio::spawn(async move {
        tokio::select! {
            cause = run(http, &wire) => wire.finish(cause),
            _ = wire.ended() => {}
        }
    });
    Ok(())
}

fn header((name, value): &(String, String)) -> Result<(HeaderName, HeaderValue), String> {
    let header = name.parse().map_err(|_| format!("{name:?} is not the name of a header"))?;
    let unfit =
        |_| format!("the value of the header {name} has a line break or a control character");
    let mut value = HeaderValue::from_str(value.trim()).map_err(unfit)?;
    value.set_sensitive(true);
    Ok((header, value))
}

fn client(url: &Url) -> Result<Client, Box<dyn std::error::Error>> {
    let mut roots = rustls::RootCertStore::empty();
    if url.scheme() == "https" {
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    }
    #[allow(deprecated, reason = "the provider with post-quantum secrecy is slow to build")]
    let cryptography = Arc::new(rustls::crypto::ring::default_provider());
    let tls = rustls::ClientConfig::builder_with_provider(cryptography)
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth();
    // Servers redirect `/mcp` to `/mcp/`. Another origin must not get the headers.
    let origin = url.origin();
    let redirects = redirect::Policy::custom(move |next| {
        let is_near = next.url().origin() == origin && next.previous().len() < 4;
        if is_near { next.follow() } else { next.stop() }
    });
    let builder = Client::builder()
        .tls_backend_preconfigured(tls)
        .redirect(redirects)
        .connect_timeout(CONNECT_TIMEOUT)
        .pool_idle_timeout(IDLE_TIMEOUT);
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    // A proxy's loopback is another machine's.
    let is_loopback = host == "localhost" || host.parse().is_ok_and(|it: IpAddr| it.is_loopback());
    Ok(if is_loopback { builder.no_proxy() } else { builder }.build()?)
}

/// Carries messages until the session has ended, and tells why it has.
async fn run(mut http: Http, wire: &Wire) -> String {
    let mut posts = FuturesUnordered::new();
    while wire.end().is_none() || !posts.is_empty() {
        tokio::select! {
            biased;
            Some(post) = posts.next() => settle(post, wire).await,
            lines = wire.outgoing() => {
                let Some(lines) = lines else { break };
                for line in String::from_utf8_lossy(&lines).lines() {
                    let message: ClientJsonRpcMessage =
                        from_checked(line).expect("each line is a message of this client's");
                    let id = match &message {
                        ClientJsonRpcMessage::Request(request) => Some(request.id.clone()),
                        _ => None,
                    };
                    posts.push(http.send(message).map(|sent| (id, sent)));
                }
            }
            message = http.receive() => {
                let Some(message) = message else { break };
                wire.receive(&serde_json::to_vec(&message).expect("it was read from JSON")).await;
            }
        }
    }
    // A failed first request ends the transport, and only that request knows the cause.
    while let Some(Some(post)) = posts.next().now_or_never() {
        settle(post, wire).await;
    }
    let _ = http.close().await;
    "the session has ended".to_owned()
}

/// Whether the request is known not to have run, and the cause. That omits the URL, which may hold a token.
fn failure(error: StreamableHttpError<reqwest::Error>) -> (bool, String) {
    let advice = "give it a token in a header, such as `Authorization: Bearer …`";
    match error {
        StreamableHttpError::Client(error) => {
            (error.is_connect(), quote(&describe_error(&error.without_url(), None)))
        }
        StreamableHttpError::AuthRequired(_) => (true, format!("it answers 401: {advice}")),
        StreamableHttpError::InsufficientScope(_) => (true, "it answers 403".to_owned()),
        StreamableHttpError::HttpStatus(it) if it.status == 429 => {
            (true, "it answers 429".to_owned())
        }
        StreamableHttpError::SessionExpired => (true, EXPIRED.to_owned()),
        StreamableHttpError::UnexpectedServerResponse(text)
            if ["HTTP 401", "HTTP 403"].iter().any(|status| text.starts_with(status)) =>
        {
            (true, format!("it answers {}: {advice}", quote(&text)))
        }
        other => (false, quote(&describe_error(&other, None))),
    }
}

/// Answers a request whose POST has failed.
async fn settle(
    post: (Option<RequestId>, Result<(), StreamableHttpError<reqwest::Error>>),
    wire: &Wire,
) {
    let (Some(id), Err(error)) = post else { return };
    let (is_unsent, cause) = failure(error);
    if cause == EXPIRED {
        wire.retire(cause.clone());
    }
    match to_raw_value(&id).ok().as_deref().and_then(calls::number) {
        Some(number) => {
            let answer = if is_unsent { Answer::NotSent(cause) } else { Answer::Lost(cause) };
            wire.calls.answer(number, answer);
            wire.doubt.notify_one();
        }
        None => {
            let error = ErrorData::internal_error(cause, None);
            wire.give_rmcp(ServerJsonRpcMessage::error(error, Some(id))).await;
        }
    }
}
