//! A program that uses all that an `App` takes. `CUSTOM` in the environment picks a variant.

use std::io::Write;
use std::process::ExitCode;
use std::time::{Duration, SystemTime};

use rmcp::model::{CallToolRequestParams, CallToolResponse, CallToolResult, ServerConfig, Tool};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use skills_core::prelude::*;
use skills_host::mcp::axum::routing::get;
use skills_host::mcp::axum::{Extension, Router};
use skills_host::mcp::{Access, Denied, Grant};
use skills_host::{App, clap};

/// This comment must not describe any command.
#[derive(clap::Args, Debug)]
struct Arguments {
    /// Whom to greet
    #[arg(long, env = "CUSTOM_NAME")]
    name: String,
    #[arg(long, value_delimiter = ',')]
    file: Vec<String>,
    #[arg(short, action = clap::ArgAction::Count)]
    verbose: u8,
}

/// Tells the options.
#[skill(read_only, timeout = "10s", rate_limit = "1000/s")]
fn options_tell(#[inject] options: &Arguments) -> String {
    format!("{} {} {}", options.name, options.file.join("+"), options.verbose)
}

/// Tells the options of a worker process.
#[cfg(unix)]
#[skill(read_only, isolate)]
fn options_tell_isolated(#[inject] options: &Arguments) -> String {
    options_tell(options)
}

/// Tells the caller and its tenant.
#[skill(read_only)]
async fn caller_tell(#[inject] cx: &Context) -> String {
    format!("{} {:?}", cx.caller().id(), cx.header("x-tenant"))
}

struct Beside;

impl ServerHandler for Beside {
    fn get_info(&self) -> ServerConfig {
        let mut info = ServerConfig::default();
        info.capabilities.tools = Some(Default::default());
        info
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        (name == "beside").then(|| Tool::new("beside", "Is no skill.", serde_json::Map::new()))
    }

    async fn call_tool(
        &self,
        _: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        Ok(CallToolResult::structured(serde_json::json!({"beside": true})).into())
    }
}

/// Print a word
#[derive(clap::Args)]
struct Echo {
    word: String,
}

#[derive(clap::Args)]
struct Clashing {
    #[arg(long = "http")]
    port: Option<u16>,
}

#[derive(clap::Args)]
struct Global {
    #[arg(long)]
    json: bool,
}

fn app() -> App {
    let whoami = async |Extension(grant): Extension<Grant>| grant.caller().id().to_owned();
    skills_host::app!()
        .setup_with(async |options: Arguments| {
            // A program that the test kit starts without the options fails here.
            if options.name == "strict" && (options.file != ["-a", "b c"] || options.verbose != 2) {
                return Err(format!("got {options:?}").into());
            }
            Ok(Executor::builder().provide(options))
        })
        .instructions("Is replaced.")
        .mcp(async |builder| {
            let options = builder.executor().provided::<Arguments>().ok_or("no options")?;
            let instructions = format!("Greet {}.", options.name);
            Ok(builder.instructions(instructions).beside(Beside))
        })
        .pass_headers(["X-Tenant"])
        .routes(move |_| Router::new().route("/whoami", get(whoami)).route("/metrics", get(whoami)))
        .command("echo", async |echo: Echo| match &*echo.word {
            "fail" => Err("it was told to".into()),
            word => Ok(writeln!(std::io::stdout(), "{word}")?),
        })
        .command_with_skills("run", async |echo: Echo, executor| {
            let reply = executor.call_json(&echo.word, "{}").await;
            println!("{reply}");
            Ok(ExitCode::from(if reply.is_ok() { 0 } else { 7 }))
        })
}

fn main() -> ExitCode {
    let check = async |token: String| match token.strip_prefix("user-") {
        Some(user) => Ok(Grant::new(Caller::new(user))),
        None => Err(Denied::InvalidToken),
    };
    match &*std::env::var("CUSTOM").unwrap_or_default() {
        "access" => app().access(async move |_| Ok(Access::authenticator(check))),
        "expiring" => app().access(async |_| {
            let expiry = SystemTime::now() + Duration::from_secs(2);
            Ok(Access::tokens([(
                "the-long-token-of-ada",
                Grant::new(Caller::new("ada")).until(expiry),
            )]))
        }),
        "authorization" => app().pass_headers(["authorization"]),
        "flag" => app().setup_with(async |_: Clashing| Ok(Executor::builder())),
        "positional" => app().setup_with(async |_: Echo| Ok(Executor::builder())),
        "command" => app().command("list", async |_: Echo| Ok(())),
        "global" => app().command("other", async |_: Global| Ok(())),
        _ => app(),
    }
    .run()
}
