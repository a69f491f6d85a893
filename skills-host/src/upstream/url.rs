//! A server's URL, any part of which may hold a token.

use hyper::Uri;

/// The names of a query's parameters that hold a credential, in lower case and letters only.
const CREDENTIALS: [&str; 4] = ["auth", "authorization", "key", "sig"];
/// How other such names end, as `access_token` does.
const CREDENTIAL_ENDINGS: [&str; 5] = ["apikey", "password", "secret", "signature", "token"];

pub(super) struct Url {
    /// Without the login.
    pub(super) uri: Uri,
    /// `user:password`, as it was written.
    pub(super) login: Option<String>,
}

impl Url {
    /// The error does not quote the text.
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let (scheme, rest) = text.trim().split_once("://").unwrap_or_default();
        let scheme = scheme.to_lowercase();
        if !["http", "https"].contains(&&*scheme) {
            return Err("its URL must begin with http:// or https://".to_owned());
        }
        let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
        let login = authority.rsplit_once('@').map(|(login, _)| login);
        let rest = &rest[login.map_or(0, |login| login.len() + 1)..];
        let uri: Uri = (format!("{scheme}://{rest}").parse())
            .map_err(|error| format!("its URL cannot be read: {error}"))?;
        // `Uri` takes a port that is no number for none, and the headers would go to the default one.
        let has_faulty_port = uri.port().is_none()
            && uri.authority().is_some_and(|authority| authority.as_str() != authority.host());
        match has_faulty_port {
            true => Err("its URL cannot be read: invalid port".to_owned()),
            false => Ok(Self { uri, login: login.map(str::to_owned) }),
        }
    }

    /// The scheme, the host, and the port unless it is the scheme's own.
    pub(super) fn origin(uri: &Uri) -> String {
        let (scheme, host) = (uri.scheme_str().unwrap_or_default(), uri.host().unwrap_or_default());
        let own_port = if scheme == "https" { 443 } else { 80 };
        let port = uri.port_u16().filter(|&port| port != own_port).map(|port| format!(":{port}"));
        format!("{scheme}://{}{}", host.to_lowercase(), port.unwrap_or_default())
    }

    /// Without the login, and the parameters that are named like a credential. The other
    /// parameters stay, since they may choose a project or a database.
    pub(super) fn without_credentials(&self) -> String {
        let is_kept = |parameter: &&str| {
            let name = parameter.split('=').next().unwrap_or_default().to_lowercase();
            let name = name.replace(|c: char| !c.is_ascii_alphabetic(), "");
            !CREDENTIALS.contains(&&*name)
                && !CREDENTIAL_ENDINGS.iter().any(|it| name.ends_with(it))
        };
        let query = Vec::from_iter(self.uri.query().unwrap_or_default().split('&').filter(is_kept));
        format!("{}{}?{}", Self::origin(&self.uri), self.uri.path(), query.join("&"))
    }
}
