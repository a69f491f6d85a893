//! The URL and the headers of a session's requests.

use base64_simd::STANDARD;
use bytes::Bytes;
use hyper::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderName, HeaderValue, LOCATION};
use hyper::{HeaderMap, Method, Request, Uri};
use percent_encoding::percent_decode_str;
use rmcp::transport::common::http_header::JSON_MIME_TYPE;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::Session;
use crate::http_client::{Failure, Response};
use crate::mcp_headers::{self, METHOD, NAME, REVISION, SESSION};
use crate::upstream::connection::wire::Envelope;
use crate::upstream::url::Url;

const MOST_REDIRECTS: usize = 3;

#[derive(Deserialize)]
struct CallParams<'a> {
    name: String,
    #[serde(borrow)]
    arguments: &'a RawValue,
}

/// The URL, and the headers of every request. A login in the URL becomes one of those.
pub(super) fn prepare(url: &str, given: &[(String, String)]) -> Result<(Uri, HeaderMap), String> {
    let Url { uri, login } = Url::parse(url)?;
    let login = login.map(|login| {
        let mut login = Vec::from_iter(percent_decode_str(&login));
        login.extend((!login.contains(&b':')).then_some(b':'));
        (AUTHORIZATION.to_string(), format!("Basic {}", STANDARD.encode_to_string(login)))
    });
    let mut headers = HeaderMap::new();
    for (name, value) in login.iter().chain(given) {
        let header: HeaderName =
            name.parse().map_err(|_| format!("{name:?} is not the name of a header"))?;
        let unfit =
            |_| format!("the value of the header {name} has a line break or a control character");
        let mut value = HeaderValue::from_str(value.trim()).map_err(unfit)?;
        value.set_sensitive(true);
        headers.insert(header, value);
    }
    headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
    Ok((uri, headers))
}

impl Session {
    /// Sends a request with the session's headers and `more`.
    pub(super) async fn send(
        &self,
        method: Method,
        more: HeaderMap,
        body: Bytes,
    ) -> Result<Response, Failure> {
        let mut headers = self.headers.clone();
        headers.extend(more);
        if method == Method::POST {
            headers.insert(CONTENT_TYPE, HeaderValue::from_static(JSON_MIME_TYPE));
        }
        if let Some(revision) = self.wire.revision.get() {
            headers.insert(REVISION, revision.as_str().parse().expect("a revision is a date"));
        }
        if let Some(id) = self.id.get() {
            headers.insert(SESSION, id.clone());
        }
        let (mut url, mut redirects) = (self.url.clone(), 0..MOST_REDIRECTS);
        loop {
            let mut request = Request::new(body.clone());
            (*request.method_mut(), *request.uri_mut()) = (method.clone(), url);
            *request.headers_mut() = headers.clone();
            let response = self.client.send(request).await?;
            match self.redirect(&response).filter(|_| redirects.next().is_some()) {
                Some(next) => url = next,
                None => return Ok(response),
            }
        }
    }

    /// Servers redirect `/mcp` to `/mcp/`. Another origin must not get the headers.
    fn redirect(&self, response: &Response) -> Option<Uri> {
        let keeps_body = matches!(response.status().as_u16(), 307 | 308);
        let location = response.headers().get(LOCATION).filter(|_| keeps_body)?.to_str().ok()?;
        let origin = Url::origin(&self.url);
        let base =
            if location.starts_with('/') && !location.starts_with("//") { &origin } else { "" };
        let next = Url::parse(&format!("{base}{location}")).ok()?.uri;
        (Url::origin(&next) == origin).then_some(next)
    }

    /// Without a handshake, a request repeats parts of its body in headers, for proxies to route by.
    pub(super) fn routing_headers(&self, message: &Envelope<'_>) -> HeaderMap {
        let Some(method) = message.method.as_deref().filter(|_| self.wire.has_no_handshake())
        else {
            return HeaderMap::new();
        };
        let mut texts = vec![(METHOD.to_owned(), method.to_owned())];
        let call = message.params.and_then(|params| serde_json::from_str(params.get()).ok());
        if let Some(CallParams { name, arguments }) = call {
            for param in self.wire.param_headers.read().get(&name).into_iter().flatten() {
                let value = mcp_headers::value_at(arguments.get(), &param.path).flatten();
                texts.extend(value.map(|it| (param.name.clone(), mcp_headers::plain_text(&it))));
            }
            texts.push((NAME.to_owned(), name));
        }
        let header = |(name, text): (String, String)| {
            Some((name.parse().ok()?, mcp_headers::encode(&text).parse().ok()?))
        };
        texts.into_iter().filter_map(header).collect()
    }
}
