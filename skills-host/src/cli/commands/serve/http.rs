//! Where `serve --http` listens, and whom it lets in.

use std::net::SocketAddr;
use std::path::PathBuf;

use skills_core::{Caller, Executor};
use tokio::net::{TcpListener, lookup_host};

use super::tokens;
use crate::cli::watched_file::{WatchedFile, Watching};
use crate::cli::{Failure, Result};
use crate::mcp::http::{Pages, listen};
use crate::mcp::{Access, Grant, Server, Tokens};
use crate::stderr::note;

const ONE_TOKEN: &str = "SKILLS_TOKEN";
const LIST_OF_TOKENS: &str = "SKILLS_TOKENS";

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Arguments {
    /// Serve at /mcp on this address, or on this port of 127.0.0.1, in place of standard input and output
    #[arg(long, value_name = "ADDR", num_args = 0..=1, default_missing_value = "8080")]
    http: Option<String>,
    /// A YAML list of bearer tokens, read again when it changes. SKILLS_TOKENS may hold such a list, and SKILLS_TOKEN the owner's token
    #[arg(long, value_name = "FILE", requires = "http")]
    tokens: Option<PathBuf>,
    /// Take the JWTs of this OAuth or OpenID Connect issuer, such as https://login.example
    #[arg(long, value_name = "ISSUER", requires_all = ["http", "audience"], hide = !cfg!(feature = "oauth"))]
    oauth: Option<String>,
    /// This server's public URL, which each JWT must name, such as https://tools.example/mcp
    #[arg(long, value_name = "URL", requires = "oauth", hide = !cfg!(feature = "oauth"))]
    audience: Option<String>,
    /// Answer to this host name, as behind a proxy. It needs tokens
    #[arg(long, value_name = "HOST", requires = "http")]
    allow_host: Vec<String>,
    /// Take requests from this origin, such as https://app.example
    #[arg(long, value_name = "ORIGIN", requires = "http", value_parser = origin)]
    allow_origin: Vec<String>,
}

fn origin(text: &str) -> Result<String, &'static str> {
    (!text.contains('*')).then(|| text.to_owned()).ok_or("name each origin in full, with no `*`")
}

/// A bound socket, with the tokens that were found for it.
pub(super) struct Socket<'a> {
    arguments: &'a Arguments,
    listener: TcpListener,
    address: SocketAddr,
    /// Only this machine can reach it, and not through a proxy.
    is_local: bool,
    tokens_file: Option<WatchedFile>,
}

impl Arguments {
    pub(super) fn is_wanted(&self) -> bool {
        self.http.is_some()
    }

    pub(super) async fn bind(&self, has_own_access: bool) -> Result<Option<Socket<'_>>> {
        let Some(wanted) = &self.http else {
            return Ok(None);
        };
        let cannot_listen =
            |error: std::io::Error| Failure::new(format!("cannot listen on `{wanted}`: {error}"));
        let addresses: Vec<SocketAddr> = match wanted.trim_start_matches(':').parse::<u16>() {
            Ok(port) => vec![([127, 0, 0, 1], port).into()],
            Err(_) if wanted.contains('/') => {
                return Err(Failure::new(
                    "--http takes a port, or an address such as 127.0.0.1:8080, and no URL",
                ));
            }
            Err(_) => lookup_host(wanted).await.map_err(cannot_listen)?.collect(),
        };
        let tokens_file = self.tokens.as_deref().map(WatchedFile::read).transpose()?;
        let is_local = self.allow_host.is_empty()
            && addresses.iter().all(|address| address.ip().is_loopback());
        if !(is_local || self.has_tokens() || self.oauth.is_some() || has_own_access) {
            return Err(tokens_are_needed());
        }
        let listener = TcpListener::bind(&addresses[..]).await.map_err(cannot_listen)?;
        let address = listener.local_addr().map_err(cannot_listen)?;
        Ok(Some(Socket { arguments: self, listener, address, is_local, tokens_file }))
    }

    fn has_tokens(&self) -> bool {
        self.tokens.is_some() || variable(ONE_TOKEN).or(variable(LIST_OF_TOKENS)).is_some()
    }

    /// Who is let in beside the holders of tokens.
    async fn base_access(&self, own: Option<Access>) -> Result<Access> {
        match (self.oauth.as_ref().zip(self.audience.as_ref()), own) {
            (None, own) => Ok(own.unwrap_or_else(Access::local)),
            (Some(_), Some(_)) => Err(Failure::new(
                "--oauth does not go with this program, which checks tokens itself",
            )),
            #[cfg(feature = "oauth")]
            (Some((issuer, audience)), None) => (Access::oauth(issuer, audience).await)
                .map_err(|error| Failure::new(format!("--oauth: {error}"))),
            #[cfg(not(feature = "oauth"))]
            (Some(_), None) => {
                Err(Failure::new("--oauth needs the feature `oauth` of skills-host"))
            }
        }
    }
}

fn tokens_are_needed() -> Failure {
    Failure::new(format!(
        "other machines could call the skills, so tokens are needed: give --tokens FILE or --oauth ISSUER, or set {ONE_TOKEN}"
    ))
}

/// An empty variable counts as set, so that it is refused later and never means "no token needed".
fn variable(name: &str) -> Option<String> {
    crate::environment::credential(name).map(|value| value.to_string_lossy().into_owned())
}

impl Socket<'_> {
    pub(super) async fn serve(
        mut self,
        server: &Server,
        executor: &Executor,
        own_access: Option<Access>,
        pages: Pages,
        shutdown: impl Future<Output = ()>,
    ) -> Result<()> {
        let (tokens, _watching) = known_tokens(self.tokens_file.take(), executor)?;
        let mut access = self.arguments.base_access(own_access).await?;
        if self.arguments.has_tokens() {
            access = access.with_tokens(tokens);
        }
        if !access.needs_token() && !self.is_local {
            return Err(tokens_are_needed());
        }
        let scoped = executor.registry().iter().filter(|it| !it.scopes.is_empty()).count();
        if !access.needs_token() && scoped > 0 {
            note!(
                "note: without tokens no client holds a scope, which hides {scoped} of the skills"
            );
        }
        note!("listening on http://{}/mcp", self.address);
        listen(server, self.allow_hosts_and_origins(access), pages, self.listener, shutdown).await;
        Ok(())
    }

    fn allow_hosts_and_origins(&self, access: Access) -> Access {
        let Arguments { allow_host, allow_origin, .. } = self.arguments;
        // A public server cannot know its host names, so it allows any. Its tokens keep web pages out.
        let own_host = match self.address {
            address if address.ip().is_loopback() || !allow_host.is_empty() => address.to_string(),
            _ => "*".to_owned(),
        };
        let access = allow_host.iter().fold(access.allow_host(own_host), Access::allow_host);
        allow_origin.iter().fold(access, Access::allow_origin)
    }
}

/// The tokens of the environment and of the file. They follow the file while it is watched.
fn known_tokens(
    file: Option<WatchedFile>,
    executor: &Executor,
) -> Result<(Tokens, Option<Watching>)> {
    let mistake_in = |source: &str| {
        let source = source.to_owned();
        move |mistake| Failure::new(format!("{source}: {mistake}"))
    };
    // A token may name a skill that is disabled for now.
    let (executor, mut fixed) = (executor.with_disabled(), Vec::new());
    if let Some(token) = variable(ONE_TOKEN).as_deref().map(str::trim) {
        tokens::check(token).map_err(mistake_in(ONE_TOKEN))?;
        fixed.push((token.to_owned(), Grant::new(Caller::owner()).operator()));
    }
    if let Some(list) = variable(LIST_OF_TOKENS) {
        tokens::read(&list, executor.registry(), &mut fixed).map_err(mistake_in(LIST_OF_TOKENS))?;
    }
    let Some(file) = file else { return Ok((Tokens::new(fixed), None)) };

    let mut all = fixed.clone();
    tokens::read(&file.text, executor.registry(), &mut all)
        .map_err(mistake_in(&file.path.to_string_lossy()))?;
    let known = Tokens::new(all);
    let replaced = known.clone();
    let watching = file.watch(move |text| {
        let mut all = fixed.clone();
        // An empty list is taken, since otherwise the last token could not be revoked.
        tokens::add(text, executor.current().with_disabled().registry(), &mut all)?;
        replaced.replace(all);
        Ok(())
    })?;
    Ok((known, Some(watching)))
}
