//! The rmcp handler that serves the skills, and forwards all else to an inner handler.

mod beside;
mod info;
mod notifications;

use std::borrow::Cow;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use axum::http::request::Parts;
use bytes::Bytes;
use parking_lot::Mutex;
use rmcp::model::*;
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::json;
use skills_core::Caller;

pub use self::beside::NameTaken;
use super::ask::{Continuation, Interim};
use super::call::{AdmittedCall, Request};
use super::catalog::Kind;
use super::changes::Since;
use super::http::{Handshake, JsonOnly};
use super::meta::{Meta, RequestInfo, takes_forms};
use super::progress::Sink;
use super::subscriptions::Subscriptions;
use super::{Grant, Server, lists, resources, tasks};
use crate::mcp_tools::Outputs;

pub(super) struct Handler<H> {
    server: Server,
    /// The grant of a request that carries none.
    grant: Grant,
    inner: H,
    /// The transport is one of ours, which knows every revision and runs the calls of skills itself.
    is_on_own_transport: bool,
    /// Clients are told of changes. A stream would keep a user's HTTP server from shutting down.
    notifies: bool,
    /// Those of the client on stdio. Over HTTP, each request brings those of its session.
    subscriptions: Subscriptions,
    /// The subscriptions that rmcp is acknowledging.
    starts: Mutex<Vec<(SubscriptionFilter, Since)>>,
    is_initialized: AtomicBool,
}

impl<H: ServerHandler> Handler<H> {
    pub(super) fn on_own_transport(server: &Server, inner: H, notifies: bool) -> Self {
        // This grant applies on stdio. Over HTTP, `auth` gives each request its own.
        let (grant, subscriptions) = (Grant::new(Caller::owner()), Subscriptions::default());
        Self {
            server: server.clone(),
            grant,
            inner,
            is_on_own_transport: true,
            notifies,
            subscriptions,
            starts: Mutex::default(),
            is_initialized: false.into(),
        }
    }

    fn grant<'a>(&'a self, context: &'a RequestCx) -> &'a Grant {
        from_http(context).unwrap_or(&self.grant)
    }

    fn info(&self, context: &RequestCx) -> RequestInfo {
        let revision = context.protocol_version().unwrap_or(ProtocolVersion::V_2025_03_26);
        let http = context.extensions.get::<Parts>();
        let mut info = RequestInfo::new(context.id.clone(), revision, &Meta::of(&context.meta));
        info.headers = http.map(|http| self.server.passed_headers(&http.headers));
        // Our HTTP endpoint has rmcp serve each request alone, so a client's response would not reach it.
        if info.revision.has_initialize() && !(self.is_on_own_transport && http.is_some()) {
            info.takes_forms = takes_forms(&json!(context.client_capabilities()));
        }
        info
    }

    /// As `info`, for a request that may bring the answers to its questions.
    fn continued_info(
        &self,
        context: &RequestCx,
        state: &Option<String>,
        responses: &Option<InputResponses>,
    ) -> RequestInfo {
        self.info(context).continuing(Continuation::new(state.clone(), responses.clone()))
    }

    fn request<'a>(&'a self, info: &'a RequestInfo, context: &'a RequestCx) -> Request<'a> {
        Request {
            server: &self.server,
            catalog: self.server.0.catalogs.current(),
            grant: self.grant(context),
            info,
            progress: from_http::<JsonOnly>(context).is_none().then_some(Sink::Rmcp(&context.peer)),
            rmcp: Some(context),
        }
    }

    fn offers(&self, kinds: &[Kind]) -> bool {
        self.server.0.catalogs.current().has_any(kinds)
    }
}

fn no_resource(uri: &str) -> ErrorData {
    let uri = &uri[..uri.floor_char_boundary(2048)];
    let message = format!("there is no resource at {uri:?}");
    ErrorData::resource_not_found(message, Some(json!({"uri": uri})))
}

/// What our endpoint, or a user's middleware, has added to an HTTP request.
pub(super) fn from_http<T: Send + Sync + 'static>(context: &RequestCx) -> Option<&T> {
    context.extensions.get::<Parts>()?.extensions.get()
}

/// An inner handler that lacks a method must not make it seem missing where the skills bring it.
fn replace_missing_method<T>(
    result: McpResult<T>,
    is_ours: bool,
    unknown: impl FnOnce() -> ErrorData,
) -> McpResult<T> {
    result.map_err(
        |it| if is_ours && it.code == ErrorCode::METHOD_NOT_FOUND { unknown() } else { it },
    )
}

/// Implements the methods that list, with the inner handler's entries before the skills.
macro_rules! list {
    ($($method:ident -> $result:ty;)*) => {$(
        async fn $method(&self, page: Page, context: RequestCx) -> McpResult<$result> {
            let info = self.info(&context);
            let inner = self.inner.$method(page.clone(), context.clone());
            let (request, cursor) = (self.request(&info, &context), page.and_then(|it| it.cursor));
            lists::page(&request, cursor, inner, |tool| self.allows(tool, &context)).await
        }
    )*};
}

/// Implements the methods about a task, which is the inner handler's unless it is ours.
macro_rules! task {
    ($($method:ident($params:ty $(, $more:ident)?) -> $result:ty;)*) => {$(
        async fn $method(&self, params: $params, context: RequestCx) -> McpResult<$result> {
            let info = self.info(&context);
            let request = self.request(&info, &context);
            match request.$method(&params.task_id $(, &params.$more)?).await? {
                Some(result) => Ok(result),
                None => replace_missing_method(self.inner.$method(params, context).await, true, tasks::unknown),
            }
        }
    )*};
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

impl<H: ServerHandler> ServerHandler for Handler<H> {
    /// A skill is called here only on a user's own transport, which has parsed the arguments.
    async fn call_tool(
        &self,
        params: CallToolRequestParams,
        context: RequestCx,
    ) -> McpResult<CallToolResponse> {
        let info = self.continued_info(&context, &params.request_state, &params.input_responses);
        let name = params.name.clone();
        let request = self.request(&info, &context);
        if !self.server.has_tool(&name) {
            return self.call_inner_tool(params, &request, &context).await;
        }
        let arguments = Bytes::from(json!(params.arguments.unwrap_or_default()).to_string());
        let is_rate_limited = self.server.shows_tool(&request.catalog, &name, request.grant);
        let permit =
            self.server.admit(request.grant, arguments.len(), is_rate_limited, &info).await;
        let admitted = AdmittedCall { arguments, permit, pacing: None, detached: None };
        let result = request.call_tool(&name, &admitted).await;
        let mut result = result.ok_or_else(|| request.unknown_tool(&name))?;
        request.hold_until_sent(result.unread.take());
        match result.interim.take().map(|interim| *interim) {
            None => Ok(CallToolResult::from(result).into()),
            Some(Interim::Task(task)) => Ok(task.into()),
            Some(interim) => interim.into_response(),
        }
    }

    async fn read_resource(
        &self,
        params: ReadResourceRequestParams,
        context: RequestCx,
    ) -> McpResult<ReadResourceResponse> {
        let info = self.continued_info(&context, &params.request_state, &params.input_responses);
        let request = self.request(&info, &context);
        if let Some((offer, values)) = request.catalog.readable(&params.uri, request.grant) {
            return request.read_resource(offer, &params.uri, values).await;
        }
        let unknown = no_resource(&params.uri);
        let answer = async || self.inner.read_resource(params, context.clone()).await;
        self.ask_inner(&context, answer, unknown, self.offers(Kind::RESOURCES)).await
    }

    async fn get_prompt(
        &self,
        params: GetPromptRequestParams,
        context: RequestCx,
    ) -> McpResult<GetPromptResponse> {
        let info = self.continued_info(&context, &params.request_state, &params.input_responses);
        let request = self.request(&info, &context);
        if let Some(offer) = request.catalog.find(Kind::Prompt, &params.name, request.grant) {
            return request.get_prompt(offer, params.arguments.unwrap_or_default()).await;
        }
        let unknown = request.not_found(Kind::Prompt, &params.name);
        let answer = async || self.inner.get_prompt(params, context.clone()).await;
        let unknown = ErrorData::invalid_params(unknown, None);
        self.ask_inner(&context, answer, unknown, self.offers(&[Kind::Prompt])).await
    }

    async fn complete(
        &self,
        params: CompleteRequestParams,
        context: RequestCx,
    ) -> McpResult<CompleteResult> {
        let (catalog, grant) = (self.server.0.catalogs.current(), self.grant(&context));
        let offer = match &params.r#ref {
            Reference::Prompt(prompt) => catalog.find(Kind::Prompt, &prompt.name, grant),
            Reference::Resource(template) => (catalog.visible(Kind::Template, grant))
                .find(|offer| offer.contract.resource.iter().any(|it| it.uri == template.uri)),
            _ => None,
        };
        if let Some(offer) = offer {
            return Ok(resources::complete(offer, &params.argument));
        }
        let unknown = ErrorData::invalid_params("there is no such prompt or template", None);
        let answer = async || self.inner.complete(params, context.clone()).await;
        self.ask_inner(&context, answer, unknown, self.offers(&[Kind::Prompt, Kind::Template]))
            .await
    }

    list! {
        list_tools -> ListToolsResult;
        list_prompts -> ListPromptsResult;
        list_resources -> ListResourcesResult;
        list_resource_templates -> ListResourceTemplatesResult;
    }

    task! {
        get_task(GetTaskParams) -> GetTaskResult;
        update_task(UpdateTaskParams, input_responses) -> ();
        cancel_task(CancelTaskParams) -> ();
    }

    /// rmcp calls this only to compare `Mcp-Param-…` headers with a call's arguments.
    fn get_tool(&self, name: &str) -> Option<Tool> {
        let catalog = self.server.0.catalogs.current();
        match catalog.get(Kind::Tool, name).filter(|_| !self.server.0.offers_search) {
            Some(tool) => (!tool.param_headers.is_empty()).then(|| tool.tool(Outputs::Any).clone()),
            None => self.inner.get_tool(name),
        }
    }

    fn get_info(&self) -> ServerConfig {
        let mut info = self.inner.get_info();
        self.describe(&mut info.capabilities, &mut info.instructions);
        let extensions = info.capabilities.extensions.get_or_insert_default();
        extensions.entry(TASKS_EXTENSION_ID.to_owned()).or_default();
        info.server_info = self.identity(info.server_info);
        info
    }

    async fn initialize(
        &self,
        params: InitializeRequestParams,
        context: RequestCx,
    ) -> McpResult<InitializeResult> {
        let settled = self.is_on_own_transport.then(|| Handshake::of(&params).revision);
        let mut result = self.inner.initialize(params, context).await?;
        self.describe(&mut result.capabilities, &mut result.instructions);
        result.server_info = self.identity(result.server_info);
        result.protocol_version = settled.unwrap_or(result.protocol_version);
        Ok(result)
    }

    async fn discover(&self, _: RequestCx) -> McpResult<DiscoverResult> {
        let versions = self.supported_protocol_versions().into_owned();
        Ok(DiscoverResult::from_server_info(versions, self.get_info()))
    }

    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        match self.is_on_own_transport {
            true => ProtocolVersion::KNOWN_VERSIONS.into(),
            false => self.inner.supported_protocol_versions(),
        }
    }

    /// rmcp narrows the filter to the capabilities that the server declares.
    fn accepted_subscription_filter(
        &self,
        asked: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        if !self.notifies {
            return self.inner.accepted_subscription_filter(asked);
        }
        self.note_start(asked);
        Some(asked.clone())
    }

    async fn listen(&self, context: SubscriptionContext) -> McpResult<()> {
        if !self.notifies {
            return self.inner.listen(context).await;
        }
        self.send_changes(context).await
    }

    /// Over HTTP, rmcp passes on no notification, and changes go on the session's own stream.
    async fn on_initialized(&self, context: NotificationCx) {
        if self.notifies && !self.is_initialized.swap(true, Relaxed) {
            self.send_changes_unasked(context.peer.clone());
        }
        self.inner.on_initialized(context).await;
    }

    #[expect(deprecated, reason = "the revisions with a handshake subscribe this way")]
    async fn subscribe(&self, params: SubscribeRequestParams, context: RequestCx) -> McpResult<()> {
        if !self.notifies {
            return self.inner.subscribe(params, context).await;
        }
        let (uri, grant) = (params.uri.clone(), self.grant(&context));
        if self.server.0.catalogs.current().readable(&uri, grant).is_some() {
            return self.subscriptions(&context)?.add(uri, &self.server, grant);
        }
        let answer = async || self.inner.subscribe(params, context.clone()).await;
        self.ask_inner(&context, answer, no_resource(&uri), self.offers(Kind::RESOURCES)).await
    }

    #[expect(deprecated, reason = "the revisions with a handshake subscribe this way")]
    async fn unsubscribe(
        &self,
        params: UnsubscribeRequestParams,
        context: RequestCx,
    ) -> McpResult<()> {
        if let Ok(subscriptions) = self.subscriptions(&context) {
            subscriptions.remove(&params.uri);
        }
        match self.inner.unsubscribe(params, context).await {
            Err(error) if self.notifies && error.code == ErrorCode::METHOD_NOT_FOUND => Ok(()),
            result => result,
        }
    }

    /// rmcp takes a request with malformed `params` for one of a custom method.
    async fn on_custom_request(
        &self,
        request: CustomRequest,
        context: RequestCx,
    ) -> McpResult<CustomResult> {
        let is_ours = match request.method.as_str() {
            "resources/read" => self.offers(Kind::RESOURCES),
            "prompts/get" => self.offers(&[Kind::Prompt]),
            "completion/complete" => self.offers(&[Kind::Prompt, Kind::Template]),
            _ => false,
        };
        let message = format!("the `params` are not those of `{}`", request.method);
        let result = self.inner.on_custom_request(request, context).await;
        replace_missing_method(result, is_ours, || ErrorData::invalid_params(message, None))
    }

    forward! {
        ping(context: RequestCx) -> McpResult<()>;
        set_level(params: SetLevelRequestParams, context: RequestCx) -> McpResult<()>;
        read_resource_directory(params: ReadResourceDirectoryRequestParams, context: RequestCx) -> McpResult<ReadResourceDirectoryResult>;
        list_skills(page: Page, context: RequestCx) -> McpResult<ListSkillsResult>;
        get_skill(params: GetSkillRequestParams, context: RequestCx) -> McpResult<GetSkillResult>;
        on_cancelled(params: CancelledNotificationParam, context: NotificationCx) -> ();
        on_progress(params: ProgressNotificationParam, context: NotificationCx) -> ();
        on_roots_list_changed(context: NotificationCx) -> ();
        on_custom_notification(notification: CustomNotification, context: NotificationCx) -> ();
    }
}
