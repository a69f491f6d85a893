//! The live page, which is drawn from the executor and its history.

use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{MethodRouter, get};
use skills_core::Executor;
use skills_core::extend::log::log;
use skills_core::policy::Overrides;
use tokio::sync::Mutex;

use super::Monitor;
use crate::cli::overrides::describe;
use crate::cli::report::page::{self, Page};
use crate::cli::report::{Passport, Status, UnsettledList};
use crate::history::{Fallible, History, Reader};
use crate::mcp::Grant;

const JOURNAL_TIMEOUT: Duration = Duration::from_secs(5);

impl Monitor {
    pub(super) fn page(&self) -> MethodRouter {
        let executor = self.executor.clone();
        let history = self.recording.as_ref().map(|(history, _)| history.clone());
        // One page is drawn at a time, so that readers cannot take the processors from calls.
        let turn = Arc::new(Mutex::new(()));
        get(async move |Extension(grant): Extension<Grant>| {
            let turn = turn.lock_owned().await;
            let unsettled = unsettled(&executor).await;
            let drawing = tokio::task::spawn_blocking(move || {
                let _turn = turn;
                let executor = executor.current().with_disabled();
                respond(draw(&executor, history.as_ref(), &unsettled, &grant))
            });
            drawing.await.unwrap_or_else(|error| respond(Err(error.into())))
        })
    }
}

async fn unsettled(executor: &Executor) -> UnsettledList {
    let journal = executor.journal();
    let read = tokio::time::timeout(JOURNAL_TIMEOUT, journal.unsettled()).await;
    match read.unwrap_or_else(|_| Err(skills_core::journal::Error::new("it does not answer"))) {
        Ok(calls) => {
            let notice = "This server keeps its journal in memory, so it lists only the calls that \
                          it has left in doubt or not undone since its start.";
            let notice = journal.info().stands_in.as_ref().map(|_| notice.to_owned());
            UnsettledList { calls: Some(calls), notice }
        }
        Err(cause) => {
            log!(warn, %cause, "the journal cannot be read");
            UnsettledList::unknown("The journal cannot be read", "the server's log says why")
        }
    }
}

fn respond(page: Fallible<String>) -> Response {
    let policy = format!("{}; frame-ancestors 'none'", page::content_security_policy());
    let headers =
        [(header::CONTENT_SECURITY_POLICY, &*policy), (header::CACHE_CONTROL, "no-store")];
    match page {
        Ok(page) => (headers, Html(page)).into_response(),
        Err(error) => {
            log!(error, "cannot draw the page: {error}");
            StatusCode::INTERNAL_SERVER_ERROR.into_response()
        }
    }
}

/// Renders the page. The current health comes from the executor, so the page works without a history.
fn draw(
    executor: &Executor,
    history: Option<&History>,
    unsettled: &UnsettledList,
    grant: &Grant,
) -> Fallible<String> {
    let allowed = || executor.monitors().filter(|monitor| grant.allows(monitor.contract()));
    let gather = |reader: Reader<'_>| {
        let passports = allowed().map(|monitor| {
            let (contract, status) = (monitor.contract(), Status::live(reader, monitor)?);
            let source = executor.registry().location(&status.skill).map(|location| location.file);
            let of_contract = Overrides::default().terms(contract);
            let terms = executor.terms(&status.skill).map(|terms| describe(&terms, &of_contract));
            let mut passport =
                Passport::new(reader, unsettled, contract, status, source, monitor.thresholds())?;
            passport.terms = terms.unwrap_or_default();
            Ok(passport)
        });
        passports.collect::<Fallible<Vec<_>>>()
    };
    let stored = match history.map(|history| history.read(gather)) {
        Some(read) => read.map_err(|error| {
            log!(warn, "{error}");
            "The history cannot be read, so there are no trends. The server's log says why."
        }),
        None => Err("This server keeps no history, so there are no trends."),
    };
    let notice = stored.as_ref().err().copied();
    let mut passports = stored.or_else(|_| History::read_empty(gather))?;
    passports.sort_by(|a, b| a.status.worst_first(&b.status));
    let contracts = Vec::from_iter(allowed().map(|monitor| monitor.contract()));
    let unsettled = if grant.is_operator() {
        Passport::add_contributors(&mut passports);
        unsettled.of_skills(&contracts, Some(&Vec::from_iter(executor.registry().iter())))
    } else {
        passports.iter_mut().for_each(Passport::hide_operator_details);
        let mut part = unsettled.of_skills(&contracts, None);
        part.calls.clear();
        part
    };
    let settings =
        executor.monitors().next().map(|monitor| *monitor.settings()).unwrap_or_default();
    Ok(Page { passports: &passports, settings: &settings, unsettled, is_live: true, notice }
        .render()?)
}
