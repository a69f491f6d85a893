//! What a program adds to `serve` over MCP.

use axum::Router;
use futures_util::future::LocalBoxFuture;
use skills_core::{Executor, SetupError};

use super::App;
use crate::mcp::{self, Access};

type Fallible<T> = Result<T, SetupError>;
type Hook = Box<dyn FnOnce(mcp::Builder) -> LocalBoxFuture<'static, Fallible<mcp::Builder>>>;
type AccessHook = Box<dyn FnOnce(Executor) -> LocalBoxFuture<'static, Fallible<Access>>>;
type RoutesHook = Box<dyn FnOnce(&Executor) -> Router>;

pub(crate) struct Serving {
    /// Applied in this order, after the flags of `serve`.
    pub(crate) hooks: Vec<Hook>,
    pub(crate) access: Option<AccessHook>,
    pub(crate) routes: Vec<RoutesHook>,
}

impl Serving {
    pub(super) fn new(name: &str, version: &str) -> Self {
        let (name, version) = (name.to_owned(), version.to_owned());
        let identity = hook(async move |builder| Ok(builder.identity(name, version)));
        Self { hooks: vec![identity], access: None, routes: Vec::new() }
    }
}

fn hook(change: impl AsyncFnOnce(mcp::Builder) -> Fallible<mcp::Builder> + 'static) -> Hook {
    Box::new(move |builder| Box::pin(async move { change(builder).await }))
}

impl App {
    /// Advice that MCP clients pass on to their models.
    pub fn instructions(self, instructions: impl Into<String>) -> Self {
        let instructions = instructions.into();
        self.mcp(async move |builder| Ok(builder.instructions(instructions)))
    }

    /// Lets skills read these headers of an HTTP request, with `Context::header`. `Authorization`
    /// is never passed, and naming it is a start-up error.
    pub fn pass_headers(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let names: Vec<String> = names.into_iter().map(Into::into).collect();
        self.mcp(async move |builder| Ok(builder.pass_headers(names)))
    }

    /// Changes the MCP server's builder, after the set-up has run and the flags of `serve` are applied.
    ///
    /// ```no_run
    /// fn main() -> std::process::ExitCode {
    ///     skills_host::app!()
    ///         .mcp(async |builder| {
    ///             let count = builder.executor().registry().iter().len();
    ///             Ok(builder.instructions(format!("There are {count} tools.")))
    ///         })
    ///         .run()
    /// }
    /// ```
    pub fn mcp(
        mut self,
        change: impl AsyncFnOnce(mcp::Builder) -> Result<mcp::Builder, SetupError> + 'static,
    ) -> Self {
        self.serving.hooks.push(hook(change));
        self
    }

    /// Decides who may use `serve --http`, in place of `--oauth`. The tokens, hosts and origins that
    /// the operator gives are added to it.
    ///
    /// ```no_run
    /// use skills_core::Caller;
    /// use skills_host::mcp::{Access, Denied, Grant};
    ///
    /// # async fn user_of(_: &str) -> Option<String> { None }
    /// fn main() -> std::process::ExitCode {
    ///     let check = async |key: String| {
    ///         Ok(Grant::new(Caller::new(user_of(&key).await.ok_or(Denied::InvalidToken)?)))
    ///     };
    ///     skills_host::app!().access(async move |_executor| Ok(Access::authenticator(check))).run()
    /// }
    /// ```
    pub fn access(
        mut self,
        access: impl AsyncFnOnce(Executor) -> Result<Access, SetupError> + 'static,
    ) -> Self {
        self.serving.access = Some(Box::new(|executor| Box::pin(async { access(executor).await })));
        self
    }

    /// Adds routes to `serve --http`, for the clients that may use `/mcp`. Each request has its
    /// [`Grant`](mcp::Grant) as an extension. The stock paths stay as they are.
    ///
    /// ```no_run
    /// use skills_host::mcp::Grant;
    /// use skills_host::mcp::axum::{Extension, Router, routing::get};
    ///
    /// fn main() -> std::process::ExitCode {
    ///     let whoami = async |Extension(grant): Extension<Grant>| grant.caller().id().to_owned();
    ///     skills_host::app!().routes(move |_executor| Router::new().route("/whoami", get(whoami))).run()
    /// }
    /// ```
    pub fn routes(mut self, routes: impl FnOnce(&Executor) -> Router + 'static) -> Self {
        self.serving.routes.push(Box::new(routes));
        self
    }
}
