use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::http::{HeaderName, header};
use rmcp::ServerHandler;
use rmcp::model::Implementation;
use skills_core::{Contract, Executor, TraceContext};
use skills_schema::view::ResultForm;
use tracing::Span;

use super::ask::Questions;
use super::catalog::Catalogs;
use super::inner::Inner;
use super::unread::UnreadReplies;
use super::{Server, Shared, SpanLink, subscriptions, tasks};
use crate::admission::capacity::Capacity;
use crate::admission::{self, CallLimiter};

type HasTool = Box<dyn Fn(&str) -> bool + Send>;

/// Chooses what a [`Server`] offers, and how much it takes on.
///
/// ```
/// # fn example(executor: skills_core::Executor) -> std::io::Result<()> {
/// let server = skills_host::mcp::Server::builder(executor)
///     .offer(|contract| contract.tags.iter().any(|tag| tag == "finance"))
///     .instructions("Read an invoice before you book it.")
///     .build()?;
/// # Ok(()) }
/// ```
#[must_use]
pub struct Builder {
    executor: Executor,
    is_offered: Box<dyn Fn(&Contract) -> bool + Send>,
    offers_older_majors: bool,
    offers_search: bool,
    result_form: ResultForm,
    identity: Option<Implementation>,
    inner: Option<(Arc<dyn Inner>, HasTool)>,
    passed_headers: Vec<String>,
    result_limit: Option<usize>,
    instructions: Option<String>,
    page_size: usize,
    max_in_flight: u16,
    grace: Duration,
    task_after: Duration,
    link_span: Option<SpanLink>,
}

impl std::fmt::Debug for Builder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Builder").field("identity", &self.identity).finish_non_exhaustive()
    }
}

impl Builder {
    pub(super) fn new(executor: Executor) -> Self {
        Self {
            executor,
            is_offered: Box::new(|_| true),
            offers_older_majors: false,
            offers_search: false,
            result_form: ResultForm::Compact,
            identity: None,
            inner: None,
            passed_headers: Vec::new(),
            result_limit: None,
            instructions: None,
            page_size: 500,
            max_in_flight: admission::MAX_IN_FLIGHT,
            grace: admission::GRACE,
            task_after: tasks::AFTER,
            link_span: None,
        }
    }

    /// Offers only the skills that pass this test, and any earlier one.
    /// The others still serve as steps and fallbacks.
    pub fn offer(mut self, test: impl Fn(&Contract) -> bool + Send + 'static) -> Self {
        let earlier = self.is_offered;
        self.is_offered = Box::new(move |contract| earlier(contract) && test(contract));
        self
    }

    /// Offers older majors too, as `name_v1` and so on.
    pub fn older_majors(mut self) -> Self {
        self.offers_older_majors = true;
        self
    }

    /// Offers tools that search and call the skills, in place of the list of them.
    pub fn search(mut self) -> Self {
        self.offers_search = true;
        self
    }

    /// Gives each output in `structuredContent` as its contract describes it, for clients that are
    /// programs. Otherwise a file or a plain text is sent only once, in a block of the content.
    pub fn exact_results(mut self) -> Self {
        self.result_form = ResultForm::Exact;
        self
    }

    /// What the server calls itself, in place of the program's name and the version `unknown`.
    pub fn identity(mut self, name: impl Into<String>, version: impl Into<String>) -> Self {
        self.identity = Some(Implementation::new(name, version));
        self
    }

    /// Advice that clients pass on to their models.
    pub fn instructions(mut self, instructions: impl Into<String>) -> Self {
        self.instructions = Some(instructions.into());
        self
    }

    /// Serves an rmcp handler's own tools, prompts and resources beside the skills, on stdio and
    /// over HTTP. The server's filter and each client's [`Grant`](super::Grant) apply to them too.
    pub fn beside(mut self, handler: impl ServerHandler) -> Self {
        let handler = Arc::new(handler);
        let has_tool = Arc::clone(&handler);
        self.inner = Some((handler, Box::new(move |name| has_tool.get_tool(name).is_some())));
        self
    }

    /// Lets skills read these HTTP headers of a request, with `Context::header`.
    pub fn pass_headers(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.passed_headers.extend(names.into_iter().map(Into::into));
        self
    }

    /// The most bytes of text in a tool's result. Past it, the model gets an error with the size
    /// and the first part, which says that the call itself succeeded. A longer failure keeps its
    /// code, and loses the middle of its text.
    pub fn result_limit(mut self, bytes: usize) -> Self {
        self.result_limit = Some(bytes);
        self
    }

    /// The executor whose skills are served, from which instructions can be computed.
    pub fn executor(&self) -> &Executor {
        &self.executor
    }

    /// Entries on one page of a list: 500, since some clients read only the first.
    pub fn page_size(mut self, tools: usize) -> Self {
        self.page_size = tools.max(1);
        self
    }

    /// Calls in flight: 1,024. A call counts once more for each 256 KiB of its arguments.
    /// Each caller leaves an eighth of what it could take to the others.
    pub fn max_in_flight(mut self, calls: u16) -> Self {
        self.max_in_flight = calls.max(1);
        self
    }

    /// How long calls may go on once the server is told to stop: 30 s.
    pub fn grace(mut self, grace: Duration) -> Self {
        self.grace = grace;
        self
    }

    /// How long a call runs before it becomes a task: 10 s. That happens only if its skill's timeout
    /// is over 60 s, and the client takes tasks.
    pub fn task_after(mut self, time: Duration) -> Self {
        self.task_after = time;
        self
    }

    /// Passes the span of each call that came with a trace context to `link`, which can make that
    /// context the span's parent in your tracing library.
    pub fn link_spans(
        mut self,
        link: impl Fn(&Span, &TraceContext) + Send + Sync + 'static,
    ) -> Self {
        self.link_span = Some(Box::new(link));
        self
    }

    /// Makes the server.
    ///
    /// # Errors
    ///
    /// If a header cannot be passed, the handler beside has a tool with the name of a skill, or
    /// the threads that run async skills cannot be started.
    pub fn build(self) -> io::Result<Server> {
        let is_offered = move |contract: &Contract, name: &str| {
            (self.offers_older_majors || name == contract.name) && (self.is_offered)(contract)
        };
        let (is_offered, form) = (Box::new(is_offered), self.result_form);
        let (inner, has_tool) = self.inner.unzip();
        let server = Server(Arc::new(Shared {
            catalogs: Catalogs::new(&self.executor, is_offered, self.page_size, form),
            unread: UnreadReplies::new(self.executor.limits().output_bytes),
            subscribed: Capacity::new(subscriptions::CAPACITY_BYTES),
            executor: self.executor,
            offers_search: self.offers_search,
            identity: self.identity,
            instructions: self.instructions,
            limiter: CallLimiter::new(self.max_in_flight, self.grace),
            questions: Questions::new(self.max_in_flight),
            task_after: self.task_after,
            may_block_in_place: false.into(),
            parsing: tokio::sync::Semaphore::new(super::PARSED_AT_ONCE),
            rates: Default::default(),
            inner,
            passed_headers: self
                .passed_headers
                .iter()
                .map(|it| header(it))
                .collect::<Result<_, _>>()?,
            result_limit: self.result_limit,
            skills_runtime: crate::skills_runtime::handle()?,
            link_span: self.link_span,
        }));
        has_tool.map_or(Ok(()), |it| server.check_names(it)).map_err(io::Error::other)?;
        Ok(server)
    }
}

fn header(name: &str) -> io::Result<HeaderName> {
    let problem = match HeaderName::try_from(name) {
        Ok(name) if name != header::AUTHORIZATION => return Ok(name),
        Ok(_) => "holds the caller's token, which no skill may be given",
        Err(_) => "is not the name of a header",
    };
    Err(io::Error::new(io::ErrorKind::InvalidInput, format!("`{name}` {problem}")))
}
