//! The history of a server, and the live page that is drawn from it.

use std::num::NonZeroU16;
use std::sync::Arc;

use axum::Extension;
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{MethodRouter, get};
use skills_core::Executor;
use tokio::sync::Mutex;

use crate::history::{Fallible, History, Place, Reader, Recorder};
use crate::mcp::Grant;
use crate::report::page::{self, Page};
use crate::report::{Passport, Status};

const HEADING: &str = "History";

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Arguments {
    #[command(flatten)]
    place: Place,
    /// Delete what is older than this; the history remembers it [default: 90]
    #[arg(long, value_name = "DAYS", help_heading = HEADING)]
    keep_days: Option<NonZeroU16>,
    /// Store this share of a skill's inputs and outputs for `review`, such as `text_repeat=0.05`
    #[arg(long, value_name = "NAME=SHARE", value_parser = sample, help_heading = HEADING)]
    pub(super) sample: Vec<(String, f64)>,
    /// Keep no history, and take no verdicts or orders from one
    #[arg(long, conflicts_with_all = ["history", "keep_days", "sample"], help_heading = HEADING)]
    no_history: bool,
}

fn sample(text: &str) -> Result<(String, f64), &'static str> {
    let parsed =
        text.split_once('=').and_then(|(name, share)| Some((name.into(), share.parse().ok()?)));
    parsed.ok_or("write a skill and a share from 0 to 1, such as `text_repeat=0.05`")
}

impl Arguments {
    fn history(&self) -> Option<History> {
        if self.no_history {
            return None;
        }
        let history = self.place.history().inspect_err(|error| tracing::warn!("{error}")).ok()?;
        Some(self.keep_days.into_iter().fold(history, History::keep_days))
    }
}

pub(super) struct Keeper {
    history: Option<History>,
    _recorder: Option<Recorder>,
}

impl Keeper {
    pub(super) fn start(executor: &Executor, arguments: &Arguments) -> Self {
        let history = arguments.history();
        Self { _recorder: history.as_ref().map(|history| history.record(executor)), history }
    }

    pub(super) fn page(&self, executor: &Executor) -> MethodRouter {
        let (executor, history) = (executor.clone(), self.history.clone());
        // One page is drawn at a time, so that readers cannot take the processors from calls.
        let turn = Arc::new(Mutex::new(()));
        get(async move |Extension(grant): Extension<Grant>| {
            let turn = turn.lock_owned().await;
            let drawing = tokio::task::spawn_blocking(move || {
                let _turn = turn;
                respond(draw(&executor, history.as_ref(), &grant))
            });
            drawing.await.unwrap_or_else(|error| respond(Err(error.into())))
        })
    }
}

fn respond(page: Fallible<String>) -> Response {
    let policy = format!("{}; frame-ancestors 'none'", page::content_security_policy());
    let headers =
        [(header::CONTENT_SECURITY_POLICY, &*policy), (header::CACHE_CONTROL, "no-store")];
    match page {
        Ok(page) => (headers, Html(page)).into_response(),
        Err(error) => {
            tracing::error!("cannot draw the page: {error}");
            StatusCode::INTERNAL_SERVER_ERROR.into_response()
        }
    }
}

/// The lights are the executor's own, so the page is of use even without a history.
fn draw(executor: &Executor, history: Option<&History>, grant: &Grant) -> Fallible<String> {
    let gather = |reader: Reader<'_>| {
        let allowed = executor.monitors().filter(|monitor| grant.allows(monitor.contract()));
        let passports = allowed.map(|monitor| {
            let (contract, status) = (monitor.contract(), Status::live(reader, monitor)?);
            let source = executor.registry().location(&status.skill).map(|location| location.file);
            Passport::new(reader, contract, status, source, monitor.thresholds())
        });
        passports.collect::<Fallible<Vec<_>>>()
    };
    let (mut passports, notice) = match history.map(|history| history.read(gather)) {
        Some(Ok(passports)) => (passports, None),
        Some(Err(error)) => {
            tracing::warn!("{error}");
            let notice =
                "The history cannot be read, so there are no trends. The server's log says why.";
            (History::read_blank(gather)?, Some(notice))
        }
        None => (
            History::read_blank(gather)?,
            Some("This server keeps no history, so there are no trends."),
        ),
    };
    passports.sort_by(|a, b| a.status.worst_first(&b.status));
    match grant.is_operator() {
        true => Passport::credit(&mut passports),
        false => passports.iter_mut().for_each(Passport::conceal),
    }
    let settings =
        executor.monitors().next().map(|monitor| *monitor.settings()).unwrap_or_default();
    Ok(Page { passports: &passports, settings: &settings, is_live: true, notice }.render()?)
}
