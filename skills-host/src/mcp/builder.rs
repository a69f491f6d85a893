use std::io;
use std::sync::Arc;
use std::time::Duration;

use rmcp::model::Implementation;
use skills_core::{Contract, Executor, TraceContext};
use skills_schema::view::ResultForm;
use tracing::Span;

use super::catalog::Catalogs;
use super::unread::UnreadReplies;
use super::{Server, Shared, SpanLink};
use crate::admission::{self, CallLimiter};
use crate::environment;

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
    identity: Implementation,
    instructions: Option<String>,
    page_size: usize,
    max_in_flight: u16,
    grace: Duration,
    link_span: Option<SpanLink>,
}

impl std::fmt::Debug for Builder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Builder").field("name", &self.identity.name).finish_non_exhaustive()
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
            identity: Implementation::new(environment::program_name(), env!("CARGO_PKG_VERSION")),
            instructions: None,
            page_size: 500,
            max_in_flight: admission::MAX_IN_FLIGHT,
            grace: admission::GRACE,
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

    /// What the server calls itself, in place of the program's name and this crate's version.
    pub fn identity(mut self, name: impl Into<String>, version: impl Into<String>) -> Self {
        self.identity = Implementation::new(name, version);
        self
    }

    /// Advice that clients pass on to their models.
    pub fn instructions(mut self, instructions: impl Into<String>) -> Self {
        self.instructions = Some(instructions.into());
        self
    }

    /// Tools on one page of the list: 500, since some clients read only the first.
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
    /// If the threads that run async skills cannot be started.
    pub fn build(self) -> io::Result<Server> {
        let is_offered = move |contract: &Contract, name: &str| {
            (self.offers_older_majors || name == contract.name) && (self.is_offered)(contract)
        };
        let (is_offered, form) = (Box::new(is_offered), self.result_form);
        Ok(Server(Arc::new(Shared {
            catalogs: Catalogs::new(&self.executor, is_offered, self.page_size, form),
            unread: UnreadReplies::new(self.executor.limits().output_bytes),
            executor: self.executor,
            offers_search: self.offers_search,
            identity: self.identity,
            instructions: self.instructions,
            limiter: CallLimiter::new(self.max_in_flight, self.grace),
            may_block_in_place: false.into(),
            rates: Default::default(),
            checked_shapes: Default::default(),
            skills_runtime: crate::skills_runtime::handle()?,
            link_span: self.link_span,
        })))
    }
}
