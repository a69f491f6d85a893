//! The HTTP client that fetches an OAuth issuer's keys and reaches other MCP servers.
//!
//! It is not reqwest, whose TLS features would change every other reqwest client in the program.

use std::net::IpAddr;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::Incoming;
use hyper::header::{HeaderValue, USER_AGENT};
use hyper::{Request, Uri};
use hyper_rustls::{HttpsConnector, MaybeHttpsStream};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::legacy::{self, connect};
use hyper_util::client::proxy::matcher::Matcher;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use rustls::{ClientConfig, RootCertStore};
use skills_core::extend::describe_error;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, ServiceExt, service_fn};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Shorter than the time after which Node and uvicorn close an idle connection, which is 5 s. A
/// write that is sent as they do so would be in doubt.
const IDLE_TIMEOUT: Duration = Duration::from_secs(2);
/// How long a connection may be silent before TCP asks whether the other end is still there.
const KEEP_ALIVE: Duration = Duration::from_secs(15);
const NAME: HeaderValue = HeaderValue::from_static(concat!("skills/", env!("CARGO_PKG_VERSION")));

/// Trusts the system's root certificates, which are read when TLS is first needed.
static TLS: LazyLock<Arc<ClientConfig>> = LazyLock::new(|| {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    #[allow(deprecated, reason = "the provider with post-quantum secrecy is slow to build")]
    let cryptography = Arc::new(rustls::crypto::ring::default_provider());
    let builder = ClientConfig::builder_with_provider(cryptography)
        .with_safe_default_protocol_versions()
        .expect("ring supports the default versions of TLS");
    Arc::new(builder.with_root_certificates(roots).with_no_client_auth())
});

/// A connection to a server or to a proxy.
type Hop = MaybeHttpsStream<TokioIo<TcpStream>>;
type Connector = BoxCloneSyncService<Uri, MaybeHttpsStream<Hop>, BoxError>;
pub(crate) type Response = hyper::Response<Incoming>;

/// Follows no redirect, and bounds only the time to connect.
pub(crate) struct Client(legacy::Client<Connector, Full<Bytes>>);

/// Why a request has no response.
pub(crate) struct Failure {
    /// It omits the URL, which may hold a token.
    pub(crate) cause: String,
    /// The server is known not to have got the request.
    pub(crate) is_unsent: bool,
}

impl Client {
    pub(crate) fn new() -> Self {
        let connector = Connector::new(service_fn(async |server: Uri| {
            let connecting = timeout(CONNECT_TIMEOUT, with_tls(server, route));
            connecting.await.map_err(|_| format!("no connection within {CONNECT_TIMEOUT:?}"))?
        }));
        let mut builder = legacy::Client::builder(TokioExecutor::new());
        Self(builder.pool_timer(TokioTimer::new()).pool_idle_timeout(IDLE_TIMEOUT).build(connector))
    }

    pub(crate) async fn send(&self, mut request: Request<Bytes>) -> Result<Response, Failure> {
        request.headers_mut().entry(USER_AGENT).or_insert(NAME);
        self.0.request(request.map(Full::new)).await.map_err(|error| Failure {
            cause: describe_error(std::error::Error::source(&error).unwrap_or(&error), None),
            is_unsent: error.is_connect(),
        })
    }
}

/// The whole body, if it has no more than `limit` bytes.
pub(crate) async fn read(response: Response, limit: usize) -> Result<Bytes, String> {
    match Limited::new(response.into_body(), limit).collect().await {
        Ok(body) => Ok(body.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => {
            Err(format!("its answer is past the limit of {limit} bytes"))
        }
        Err(error) => Err(describe_error(&*error, None)),
    }
}

pub(crate) fn is_loopback(uri: &Uri) -> bool {
    let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

/// Connects to the server, through the proxy that the environment names for it, if any.
async fn route(server: Uri) -> Result<Hop, BoxError> {
    // A proxy's loopback is another machine's.
    let Some(proxy) = Matcher::from_env().intercept(&server).filter(|_| !is_loopback(&server))
    else {
        return tcp(server).await.map(MaybeHttpsStream::Http);
    };
    let mut tunnel = Tunnel::new(proxy.uri().clone(), service_fn(|proxy| with_tls(proxy, tcp)));
    if let Some(login) = proxy.basic_auth() {
        tunnel = tunnel.with_auth(login.clone());
    }
    Ok(tunnel.oneshot(server).await?)
}

async fn tcp(uri: Uri) -> Result<TokioIo<TcpStream>, BoxError> {
    let mut connector = HttpConnector::new();
    connector.enforce_http(false);
    connector.set_nodelay(true);
    connector.set_keepalive(Some(KEEP_ALIVE));
    Ok(connector.oneshot(uri).await?)
}

/// Adds TLS to the connection that `connect` makes, unless the scheme is `http`.
async fn with_tls<F, S>(uri: Uri, connect: fn(Uri) -> F) -> Result<MaybeHttpsStream<S>, BoxError>
where
    F: Future<Output = Result<S, BoxError>> + Send + 'static,
    S: connect::Connection + hyper::rt::Read + hyper::rt::Write + Send + Unpin + 'static,
{
    if uri.scheme_str() == Some("http") {
        return connect(uri).await.map(MaybeHttpsStream::Http);
    }
    HttpsConnector::from((service_fn(connect), Arc::clone(&TLS))).oneshot(uri).await
}
