//! The rmcp handler that serves the skills as tools, and forwards all else to an inner handler.

use std::borrow::Cow;
use std::sync::Arc;

use futures_util::FutureExt;
use rmcp::model::*;
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use skills_core::Caller;

use super::base_handler::{BaseHandler, Notifications};
use super::call::Request;
use super::catalog::{CURSOR_PREFIX, unknown_cursor};
use super::envelope::AdmittedCall;
use super::{Grant, Server, search};
use crate::mcp_tools::Outputs;

/// A skill and a tool of the server that it was to stand [beside](Server::beside) share a name.
#[derive(Debug, thiserror::Error)]
#[error("the server already has a tool named `{0}`: rename one, or do not offer the skill")]
pub struct NameTaken(String);

pub(super) struct Handler<H> {
    server: Server,
    /// The grant of a request that carries none.
    grant: Grant,
    inner: H,
}

impl Server {
    /// Adds the skills to an rmcp server, beside its own tools, prompts and resources.
    ///
    /// Clients act under `grant`, unless your HTTP middleware puts another in a request's extensions.
    ///
    /// ```
    /// use skills_core::Caller;
    /// use skills_host::mcp::Grant;
    /// use skills_host::mcp::rmcp::{ServerHandler, ServiceExt};
    ///
    /// struct Mine;
    /// impl ServerHandler for Mine {}
    ///
    /// # async fn example(server: skills_host::mcp::Server, socket: tokio::net::TcpStream)
    /// # -> Result<(), Box<dyn std::error::Error>> {
    /// let grant = Grant::new(Caller::new("agent")).read_only();
    /// server.beside(Mine, grant)?.serve(socket).await?.waiting().await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// If `inner` has a tool with the name of a skill.
    pub fn beside<H: ServerHandler>(
        &self,
        inner: H,
        grant: Grant,
    ) -> Result<impl ServerHandler + use<H>, NameTaken> {
        let catalog = self.0.catalogs.current();
        let mut names = catalog.all().map(|offer| offer.name.as_str()).chain(search::NAMES);
        match names.find(|name| self.has_tool(name) && inner.get_tool(name).is_some()) {
            Some(name) => Err(NameTaken(name.to_owned())),
            None => Ok(Handler { server: self.clone(), grant, inner }),
        }
    }

    pub(super) fn standalone(&self, notifications: Notifications) -> Handler<BaseHandler> {
        Handler {
            server: self.clone(),
            // This grant applies on stdio. Over HTTP, `auth` gives each request its own.
            grant: Grant::new(Caller::owner()),
            inner: BaseHandler { server: self.clone(), notifications },
        }
    }

    fn has_tool(&self, name: &str) -> bool {
        match self.0.offers_search {
            true => search::NAMES.contains(&name),
            false => self.0.catalogs.current().get(name).is_some(),
        }
    }

    pub(super) fn shows_tool(&self, name: &str, grant: &Grant) -> bool {
        match self.0.offers_search {
            true => self.has_tool(name),
            false => self.0.catalogs.current().find(name, grant).is_some(),
        }
    }

    fn page(&self, from: Option<&str>, request: &Request<'_>) -> McpResult<ListToolsResult> {
        match (self.0.offers_search, from) {
            (true, None) => Ok(ListToolsResult::with_all_items(search::tools(request))),
            (true, Some(_)) => Err(unknown_cursor()),
            (false, _) => request.catalog.page(from, &request.grant, request.outputs()),
        }
    }
}

/// Implements methods by forwarding them to the inner handler.
macro_rules! forward {
    ($($method:ident($($argument:ident: $type:ty),*) -> $output:ty;)*) => {$(
        #[allow(deprecated)]
        async fn $method(&self, $($argument: $type),*) -> $output {
            self.inner.$method($($argument),*).await
        }
    )*};
}

type RequestCx = RequestContext<RoleServer>;
type NotificationCx = NotificationContext<RoleServer>;
type Page = Option<PaginatedRequestParams>;
type McpResult<T> = Result<T, ErrorData>;

fn add_tools(capabilities: &mut ServerCapabilities) {
    capabilities.tools.get_or_insert_default();
}

impl<H: ServerHandler> ServerHandler for Handler<H> {
    async fn call_tool(
        &self,
        params: CallToolRequestParams,
        mut context: RequestCx,
    ) -> McpResult<CallToolResponse> {
        let admitted = match context.extensions.get_mut::<axum::http::request::Parts>() {
            Some(http) => http.extensions.remove::<Arc<AdmittedCall>>(),
            None => context.extensions.remove(),
        };
        let Self { server, grant, inner } = self;
        let request = Request::new(server, grant, &context);
        if server.has_tool(&params.name) {
            let admitted = match admitted {
                Some(admitted) => admitted,
                // The user's own transport has parsed the arguments, so they are serialised again.
                None => {
                    let sent =
                        params.arguments.as_ref().map_or(Ok(b"{}".into()), serde_json::to_vec);
                    let sent = sent.expect("they were read from JSON").into();
                    Arc::new(AdmittedCall::admit(server, &request.grant, &params.name, sent).await)
                }
            };
            if let Some(shape) = &admitted.shape {
                server.0.checked_shapes.insert(shape, &request.revision);
            }
            if let Some(mut result) = request.answer(&params.name, &admitted).await {
                if let Some(unread) = result.unread.take() {
                    // rmcp queues the answer, and cancels this token as it hands it to the transport.
                    let sent = context.ct.clone().cancelled_owned();
                    tokio::spawn(sent.map(|()| drop(unread)));
                }
                return Ok(CallToolResult::from(result).into());
            }
        }
        let name = params.name.clone();
        inner.call_tool(params, context.clone()).await.map_err(|error| match error.code {
            ErrorCode::METHOD_NOT_FOUND => request.unknown_tool(&name),
            _ => error,
        })
    }

    /// Lists the inner handler's tools first, and then the skills.
    async fn list_tools(&self, page: Page, context: RequestCx) -> McpResult<ListToolsResult> {
        let request = Request::new(&self.server, &self.grant, &context);
        let cursor = page.as_ref().and_then(|page| page.cursor.as_deref());
        if let Some(from) = cursor.and_then(|cursor| cursor.strip_prefix(CURSOR_PREFIX)) {
            return self.server.page(Some(from), &request);
        }
        let mut list = self.inner.list_tools(page, context.clone()).await?;
        if let Some(tool) = list.tools.iter().find(|tool| self.server.has_tool(&tool.name)) {
            let taken = NameTaken(tool.name.to_string());
            return Err(ErrorData::internal_error(taken.to_string(), None));
        }
        if list.next_cursor.is_none() {
            let ours = self.server.page(None, &request)?;
            list.tools.extend(ours.tools);
            list.next_cursor = ours.next_cursor;
            // The list depends on the client's grant, so it must not be cached for others.
            list.cache_scope = None;
        }
        Ok(list)
    }

    /// rmcp calls this only to compare `Mcp-Param-…` headers with a call's arguments.
    fn get_tool(&self, name: &str) -> Option<Tool> {
        match self.server.0.catalogs.current().get(name).filter(|_| !self.server.0.offers_search) {
            Some(offer) => offer.has_param_headers.then(|| offer.tool(Outputs::Any).clone()),
            None => self.inner.get_tool(name),
        }
    }

    fn get_info(&self) -> ServerConfig {
        let mut info = self.inner.get_info();
        add_tools(&mut info.capabilities);
        info
    }

    async fn initialize(
        &self,
        params: InitializeRequestParams,
        context: RequestCx,
    ) -> McpResult<InitializeResult> {
        let mut result = self.inner.initialize(params, context).await?;
        add_tools(&mut result.capabilities);
        Ok(result)
    }

    async fn discover(&self, context: RequestCx) -> McpResult<DiscoverResult> {
        let mut result = self.inner.discover(context).await?;
        add_tools(&mut result.capabilities);
        Ok(result)
    }

    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        self.inner.supported_protocol_versions()
    }

    fn accepted_subscription_filter(
        &self,
        asked: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        self.inner.accepted_subscription_filter(asked)
    }

    forward! {
        ping(context: RequestCx) -> McpResult<()>;
        complete(params: CompleteRequestParams, context: RequestCx) -> McpResult<CompleteResult>;
        set_level(params: SetLevelRequestParams, context: RequestCx) -> McpResult<()>;
        get_prompt(params: GetPromptRequestParams, context: RequestCx) -> McpResult<GetPromptResponse>;
        list_prompts(page: Page, context: RequestCx) -> McpResult<ListPromptsResult>;
        list_resources(page: Page, context: RequestCx) -> McpResult<ListResourcesResult>;
        list_resource_templates(page: Page, context: RequestCx) -> McpResult<ListResourceTemplatesResult>;
        read_resource(params: ReadResourceRequestParams, context: RequestCx) -> McpResult<ReadResourceResponse>;
        read_resource_directory(params: ReadResourceDirectoryRequestParams, context: RequestCx) -> McpResult<ReadResourceDirectoryResult>;
        listen(context: SubscriptionContext) -> McpResult<()>;
        subscribe(params: SubscribeRequestParams, context: RequestCx) -> McpResult<()>;
        unsubscribe(params: UnsubscribeRequestParams, context: RequestCx) -> McpResult<()>;
        get_task(params: GetTaskParams, context: RequestCx) -> McpResult<GetTaskResult>;
        update_task(params: UpdateTaskParams, context: RequestCx) -> McpResult<()>;
        cancel_task(params: CancelTaskParams, context: RequestCx) -> McpResult<()>;
        list_skills(page: Page, context: RequestCx) -> McpResult<ListSkillsResult>;
        get_skill(params: GetSkillRequestParams, context: RequestCx) -> McpResult<GetSkillResult>;
        on_custom_request(request: CustomRequest, context: RequestCx) -> McpResult<CustomResult>;
        on_cancelled(params: CancelledNotificationParam, context: NotificationCx) -> ();
        on_progress(params: ProgressNotificationParam, context: NotificationCx) -> ();
        on_initialized(context: NotificationCx) -> ();
        on_roots_list_changed(context: NotificationCx) -> ();
        on_custom_notification(notification: CustomNotification, context: NotificationCx) -> ();
    }
}
