//! Where to connect, and as whom. No value that a user gives here is ever repeated in an error,
//! since a secret may have been put where a path or a host belongs.

use std::path::{Path, PathBuf};
use std::{fmt, fs};

use async_nats::{ConnectOptions, ServerAddr};
use percent_encoding::percent_decode_str;

use super::{Error, cannot, failed, subjects};
use crate::environment;

/// The characters of an nkey's seed.
const SEED_LENGTH: usize = 58;
const LARGEST_FILE: usize = 64 << 20;

/// Credentials, TLS files, and whether to call as a guest. Credentials in a URL take precedence.
///
/// ```no_run
/// # use skills_host::fleet::{Error, Fleet, Options};
/// # async fn example() -> Result<(), Error> {
/// let mut options = Options::default();
/// options.creds = Some("billing.creds".into());
/// let fleet = Fleet::connect_with("tls://nats.example", &options).await?;
/// # Ok(()) }
/// ```
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// `NATS_USER`. Without a password it is a token.
    pub user: Option<String>,
    /// `NATS_PASSWORD`.
    pub password: Option<String>,
    /// `NATS_TOKEN`.
    pub token: Option<String>,
    /// `NATS_CREDS`: a file with a JWT and its seed.
    pub creds: Option<PathBuf>,
    /// `NATS_NKEY`: a file with an nkey's seed.
    pub nkey: Option<PathBuf>,
    /// `NATS_CA`: a PEM file of authorities, in place of the system's. With it, TLS is required.
    pub ca: Option<PathBuf>,
    /// `NATS_CERT`: a PEM file with the client's certificate.
    pub cert: Option<PathBuf>,
    /// `NATS_KEY`: a PEM file with that certificate's key.
    pub key: Option<PathBuf>,
    /// `NATS_INBOX_PREFIX`, such as `_INBOX.billing`, so that permissions can keep replies private.
    pub inbox_prefix: Option<String>,
    /// `NATS_DOMAIN`: the JetStream domain that has the fleet's streams, if not the server's own.
    pub domain: Option<String>,
    /// `SKILLS_GUEST=1`: calls name no caller and hold no scope.
    pub is_guest: bool,
}

impl Options {
    /// Reads the options from the environment. An empty variable counts as unset.
    pub fn from_env() -> Self {
        let variable = |name| environment::credential(name).filter(|value| !value.is_empty());
        let text = |name| variable(name).map(|value| value.to_string_lossy().into_owned());
        let path = |name| variable(name).map(PathBuf::from);
        Self {
            user: text("NATS_USER"),
            password: text("NATS_PASSWORD"),
            token: text("NATS_TOKEN"),
            creds: path("NATS_CREDS"),
            nkey: path("NATS_NKEY"),
            ca: path("NATS_CA"),
            cert: path("NATS_CERT"),
            key: path("NATS_KEY"),
            inbox_prefix: text("NATS_INBOX_PREFIX"),
            domain: text("NATS_DOMAIN"),
            is_guest: environment::is_set("SKILLS_GUEST"),
        }
    }

    /// The servers and the options to connect with. Credentials are moved from `url` into the
    /// options, since async-nats would log them and not use them.
    pub(super) fn apply(&self, url: &str) -> Result<(Vec<ServerAddr>, ConnectOptions), Error> {
        let (servers, login) = split(url).ok_or_else(|| {
            failed("the NATS URL is not valid: write `nats://HOST:PORT` or `tls://HOST:PORT`")
        })?;
        let login = login
            .or_else(|| Some((self.user.clone()?, self.password.clone())))
            .or_else(|| Some((self.token.clone()?, None)));
        let mut options = match login {
            Some((user, Some(password))) => ConnectOptions::with_user_and_password(user, password),
            Some((token, None)) => ConnectOptions::with_token(token),
            None => ConnectOptions::new(),
        };
        if let Some(path) = &self.creds {
            options = (options.credentials(&read(path, "NATS_CREDS")?))
                .map_err(|_| failed("the file of NATS_CREDS does not hold a JWT and a seed"))?;
        }
        if let Some(path) = &self.nkey {
            let text = read(path, "NATS_NKEY")?;
            let is_seed = |word: &&str| word.starts_with('S') && word.len() == SEED_LENGTH;
            let seed = text.split_whitespace().find(is_seed);
            let seed = seed.ok_or_else(|| failed("the file of NATS_NKEY holds no seed"))?;
            options = options.nkey(seed.to_owned());
        }
        if let Some(prefix) = &self.inbox_prefix {
            if !subjects::is_inbox(&format!("{prefix}.reply")) {
                let advice = "NATS_INBOX_PREFIX must be like `_INBOX.name` or `_INBOX_name`";
                return Err(failed(advice));
            }
            options = options.custom_inbox_prefix(prefix);
        }
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_".contains(letter);
        if self.domain.as_ref().is_some_and(|it| it.is_empty() || !it.chars().all(is_plain)) {
            return Err(failed("NATS_DOMAIN must be a name of letters, digits, `-` and `_`"));
        }
        let readable = |path: &PathBuf, variable| open(path, variable).map(|_| path.clone());
        if let Some(ca) = &self.ca {
            options = options.add_root_certificates(readable(ca, "NATS_CA")?);
        }
        if let Some((cert, key)) = self.cert.as_ref().zip(self.key.as_ref()) {
            let (cert, key) = (readable(cert, "NATS_CERT")?, readable(key, "NATS_KEY")?);
            options = options.add_client_certificate(cert, key);
        } else if self.cert.is_some() || self.key.is_some() {
            return Err(failed("NATS_CERT and NATS_KEY go together, and only one is set"));
        }
        Ok((servers, options))
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options").finish_non_exhaustive()
    }
}

/// The servers of `url` alone, which are safe to show. `None` if it is not valid.
#[cfg(feature = "cli")]
pub(crate) fn without_credentials(url: &str) -> Option<String> {
    Some(Vec::from_iter(split(url)?.0.iter().map(ServerAddr::as_url_str)).join(","))
}

/// A user and a password, or a token.
type Login = (String, Option<String>);

fn split(url: &str) -> Option<(Vec<ServerAddr>, Option<Login>)> {
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let (mut servers, mut login) = (Vec::new(), None);
    for (place, url) in url.split(',').map(str::trim).enumerate() {
        let (scheme, rest) = match url.split_once("://") {
            Some(parts) => parts,
            // The comma was inside a secret, whose first part would be mistaken for a host.
            None if place > 0 && url.contains('@') => return None,
            None => ("nats", url),
        };
        let (secret, host) = rest.rsplit_once('@').unwrap_or(("", rest));
        if !secret.is_empty() {
            login.get_or_insert_with(|| match secret.split_once(':') {
                Some((user, password)) => (decode(user), Some(decode(password))),
                None => (decode(secret), None),
            });
        }
        let server: ServerAddr = format!("{scheme}://{host}").parse().ok()?;
        servers.push(Some(server).filter(|server| !server.host().is_empty())?);
    }
    Some((servers, login))
}

fn open(path: &Path, variable: &str) -> Result<fs::File, Error> {
    fs::File::open(path).map_err(cannot(format_args!("read the file that {variable} names")))
}

fn read(path: &Path, variable: &str) -> Result<String, Error> {
    skills_contract::file::read_text(open(path, variable)?, LARGEST_FILE)
        .map_err(cannot(format_args!("read {}", path.display())))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(url: &str) -> Option<(String, Option<Login>)> {
        let (servers, login) = split(url)?;
        Some((servers.iter().map(ServerAddr::as_url_str).collect::<Vec<_>>().join(" "), login))
    }

    #[test]
    fn credentials_leave_the_url() {
        let login =
            |user: &str, password: Option<&str>| Some((user.into(), password.map(Into::into)));
        for (url, servers, expected) in [
            ("a:1, tls://b", "nats://a:1 tls://b", None),
            (
                "nats://me:p%40ss@a:1,nats://me:p%40ss@b",
                "nats://a:1 nats://b",
                login("me", Some("p@ss")),
            ),
            ("me:p@s/s#@a", "nats://a", login("me", Some("p@s/s#"))),
            ("tls://to/ken@[::1]:1", "tls://[::1]:1", login("to/ken", None)),
        ] {
            assert_eq!(parts(url), Some((servers.to_owned(), expected)));
        }
        for url in ["", "http://a", "nats://to,ken@a", "nats://me:secret", "nats://me:secret@"] {
            assert_eq!(parts(url), None, "{url}");
        }
    }
}
