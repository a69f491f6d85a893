//! Where `serve --http` listens, and whom it lets in.

use std::net::SocketAddr;
use std::path::PathBuf;

use axum::Router;
use skills_core::{Caller, Registry};
use tokio::net::{TcpListener, lookup_host};

use super::tokens;
use crate::cli::{Failure, Result};
use crate::files;
use crate::mcp::http::listen;
use crate::mcp::{Access, Grant, Server};
use crate::stderr::note;

const ONE_TOKEN: &str = "SKILLS_TOKEN";
const LIST_OF_TOKENS: &str = "SKILLS_TOKENS";

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Arguments {
    /// Serve at /mcp on this address, or on this port of 127.0.0.1, in place of standard input and output
    #[arg(long, value_name = "ADDR", num_args = 0..=1, default_missing_value = "8080")]
    http: Option<String>,
    /// A YAML list of bearer tokens. SKILLS_TOKENS may hold such a list, and SKILLS_TOKEN the owner's token
    #[arg(long, value_name = "FILE", requires = "http")]
    tokens: Option<PathBuf>,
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
    /// The text of each list of tokens, and the name of its source.
    lists: Vec<(String, String)>,
    owners_token: Option<String>,
}

impl Arguments {
    pub(super) fn is_wanted(&self) -> bool {
        self.http.is_some()
    }

    pub(super) async fn bind(&self) -> Result<Option<Socket<'_>>> {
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
        let (lists, owners_token) = (self.lists()?, variable(ONE_TOKEN));
        let is_local = self.allow_host.is_empty()
            && addresses.iter().all(|address| address.ip().is_loopback());
        if !is_local && lists.is_empty() && owners_token.is_none() {
            return Err(Failure::new(format!(
                "other machines could call the skills, so tokens are needed: give --tokens FILE, or set {ONE_TOKEN}"
            )));
        }
        let listener = TcpListener::bind(&addresses[..]).await.map_err(cannot_listen)?;
        let address = listener.local_addr().map_err(cannot_listen)?;
        Ok(Some(Socket { arguments: self, listener, address, lists, owners_token }))
    }

    fn lists(&self) -> Result<Vec<(String, String)>> {
        let mut lists =
            Vec::from_iter(variable(LIST_OF_TOKENS).map(|list| (list, LIST_OF_TOKENS.to_owned())));
        if let Some(path) = &self.tokens {
            let list = files::read_text(path)?;
            lists.push((list, path.display().to_string()));
        }
        Ok(lists)
    }
}

/// An empty variable counts as set, so that it is refused later and never means "no token needed".
fn variable(name: &str) -> Option<String> {
    crate::environment::credential(name).map(|value| value.to_string_lossy().into_owned())
}

impl Socket<'_> {
    pub(super) async fn serve(
        self,
        server: &Server,
        registry: &Registry,
        pages: Router,
        shutdown: impl Future<Output = ()>,
    ) -> Result<()> {
        let access = self.access(registry)?;
        note!("listening on http://{}/mcp", self.address);
        listen(server, access, pages, self.listener, shutdown).await;
        Ok(())
    }

    fn access(&self, registry: &Registry) -> Result<Access> {
        let mut known = Vec::new();
        if let Some(token) = self.owners_token.as_deref().map(str::trim) {
            tokens::check(token)
                .map_err(|mistake| Failure::new(format!("{ONE_TOKEN}: {mistake}")))?;
            known.push((token.to_owned(), Grant::new(Caller::owner()).operator()));
        }
        for (list, source) in &self.lists {
            tokens::read(list, registry, &mut known)
                .map_err(|mistake| Failure::new(format!("{source}: {mistake}")))?;
        }
        let scoped = registry.iter().filter(|contract| !contract.scopes.is_empty()).count();
        if known.is_empty() && scoped > 0 {
            note!(
                "note: without tokens no client holds a scope, which hides {scoped} of the skills"
            );
        }

        let Arguments { allow_host, allow_origin, .. } = self.arguments;
        let access = if known.is_empty() { Access::local() } else { Access::tokens(known) };
        // A public server cannot know its host names, so it allows any. Its tokens keep web pages out.
        let own_host = match self.address {
            address if address.ip().is_loopback() || !allow_host.is_empty() => address.to_string(),
            _ => "*".to_owned(),
        };
        let access = allow_host.iter().fold(access.allow_host(own_host), Access::allow_host);
        Ok(allow_origin.iter().fold(access, Access::allow_origin))
    }
}
