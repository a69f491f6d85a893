//! The servers that ours is measured beside. Only tower-mcp validates.

use std::io::{BufRead, BufReader, BufWriter, Write};
use std::os::unix::process::CommandExt;

use anyhow::{Context, Result};
use axum::serve::ListenerExt;
use axum::{Router, body::Bytes, routing::post};
use rmcp::ServiceExt;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService, io};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::runtime::Builder;

use crate::stacks::{Bare, rmcp::Server};

const OUTSIDE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/skills-host-tests/outside");

#[derive(clap::Args)]
pub struct Peer {
    kind: Kind,
    #[arg(long)]
    one_thread: bool,
    /// For a proxy, the command or the URL of its server.
    #[arg(last = true)]
    upstream: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Kind {
    RmcpStdio,
    RmcpPipes,
    #[cfg(feature = "tower")]
    TowerStdio,
    #[cfg(feature = "tower")]
    TowerHttp,
    #[cfg(feature = "tower")]
    TowerProxy,
    FastmcpProxy,
    BareLines,
    RmcpHttp,
    RmcpJson,
    BareAxum,
}

impl Peer {
    pub fn serve(&self) -> Result<()> {
        let mut runtime = if self.one_thread {
            Builder::new_current_thread()
        } else {
            Builder::new_multi_thread()
        };
        runtime.enable_all().build()?.block_on(async {
            match self.kind {
                Kind::RmcpStdio => drop(Server.serve(io::stdio()).await?.waiting().await?),
                Kind::RmcpPipes => drop(Server.serve(io::stdio_pipes()).await?.waiting().await?),
                #[cfg(feature = "tower")]
                Kind::TowerStdio => super::tower::stdio().await?,
                #[cfg(feature = "tower")]
                Kind::TowerHttp => listen(super::tower::http(), true).await?,
                #[cfg(feature = "tower")]
                Kind::TowerProxy => super::tower::proxy(&self.upstream).await?,
                Kind::FastmcpProxy => {
                    let mut python =
                        std::process::Command::new(format!("{OUTSIDE}/.venv/bin/python"));
                    python.arg(format!("{OUTSIDE}/fastmcp_proxy.py")).args(&self.upstream);
                    return Err(python.exec()).context("`.ci/install` provides FastMCP");
                }
                Kind::BareLines => bare_lines()?,
                Kind::RmcpHttp | Kind::RmcpJson => {
                    let is_tuned = self.kind == Kind::RmcpJson;
                    let config = StreamableHttpServerConfig::default().with_json_response(is_tuned);
                    let service = StreamableHttpService::<_, LocalSessionManager>::new(
                        || Ok(Server),
                        Default::default(),
                        config,
                    );
                    listen(Router::new().route_service("/mcp", service), is_tuned).await?;
                }
                Kind::BareAxum => {
                    let handler = async |body: Bytes| answer(&body).unwrap_or_default();
                    listen(Router::new().route("/mcp", post(handler)), true).await?;
                }
            }
            Ok(())
        })
    }
}

async fn listen(router: Router, nodelay: bool) -> Result<()> {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    eprintln!("listening on http://{}/mcp", listener.local_addr()?);
    Ok(axum::serve(listener.tap_io(move |stream| drop(stream.set_nodelay(nodelay))), router)
        .await?)
}

fn bare_lines() -> Result<()> {
    let mut input = BufReader::with_capacity(64 << 10, std::io::stdin());
    let (mut output, mut line) = (BufWriter::new(std::io::stdout()), Vec::new());
    while input.read_until(b'\n', &mut line)? > 0 {
        match answer(&line) {
            Ok(answer) => writeln!(output, "{answer}")?,
            Err(_) if line.starts_with(br#"{"jsonrpc":"2.0","id""#) => writeln!(output)?,
            Err(_notification) => {}
        }
        if input.buffer().is_empty() {
            output.flush()?;
        }
        line.clear();
    }
    Ok(())
}

/// The least that answers a call: no protocol, and no checks.
fn answer(request: &[u8]) -> Result<String> {
    #[derive(Deserialize)]
    struct Request<'a> {
        id: u64,
        #[serde(borrow)]
        params: Params<'a>,
    }
    #[derive(Deserialize)]
    struct Params<'a> {
        name: &'a str,
        arguments: &'a RawValue,
    }
    let Request { id, params } = serde_json::from_slice(request)?;
    let output = String::from_utf8(Bare::run(params.name, params.arguments.get().as_bytes())?)?;
    Ok(format!(
        r#"{{"jsonrpc":"2.0","id":{id},"result":{{"isError":false,"structuredContent":{output}}}}}"#
    ))
}
