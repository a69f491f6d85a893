//! The live page, which is drawn from the executor, its history and its journal.

use std::sync::Arc;

use axum::Extension;
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{MethodRouter, get};
use skills_core::Executor;
use skills_core::extend::fleet;
use skills_core::extend::log::log;
use skills_core::health::{Light, Monitor, Verdicts};
use skills_core::policy::Overrides;
use tokio::sync::Mutex;

use super::stores::{Stores, prefers_own, reported};
use crate::cli::availability::Availability;
use crate::cli::overrides::describe;
use crate::cli::report::page::{self, Page};
use crate::cli::report::{Passport, Status, UnsettledList};
use crate::cli::unsettled::{SettleOptions, unreadable_notice};
use crate::history::{Fallible, History, Reader};
use crate::mcp::Grant;

pub(super) fn route(stores: Arc<Stores>, options: SettleOptions) -> MethodRouter {
    // One page is drawn at a time, so that readers cannot take the processors from calls.
    let turn = Arc::new(Mutex::new(()));
    get(async move |Extension(grant): Extension<Grant>| {
        let unsettled = unsettled(&stores, options).await;
        let turn = turn.lock_owned().await;
        let drawing = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            respond(draw(&stores, &unsettled, &grant))
        });
        drawing.await.unwrap_or_else(|error| respond(Err(error.into())))
    })
}

async fn unsettled(stores: &Stores, options: SettleOptions) -> UnsettledList {
    let reading = stores.unsettled().await;
    let notice = if !reading.is_current {
        Some("The journal cannot be read now, so more may be in doubt or not undone than is shown.")
    } else if stores.executor.journal().info().stands_in.is_some() {
        Some(
            "This server keeps its journal in memory, so it lists only the calls that it has left \
             in doubt or not undone since its start.",
        )
    } else {
        None
    };
    let notice = notice.map(str::to_owned).or_else(|| unreadable_notice(reading.value.as_ref()?));
    let is_unreadable =
        !reading.is_current || reading.value.iter().any(|it| !it.unreadable.is_empty());
    UnsettledList { listing: reading.value, notice, is_unreadable, options }
}

fn respond(page: Fallible<String>) -> Response {
    let policy = format!("{}; frame-ancestors 'none'", page::content_security_policy(true));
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

/// Renders the page. Without a history, it shows what the executor has counted.
fn draw(stores: &Stores, unsettled: &UnsettledList, grant: &Grant) -> Fallible<String> {
    let executor = stores.executor.current().with_disabled();
    let allowed = || reported(&executor).filter(|monitor| grant.allows(monitor.contract()));
    let gather = |reader: Reader<'_>, has_history| -> Fallible<Vec<_>> {
        let of = |monitor: Monitor<'_>| {
            let order = fleet::order(&executor, &monitor.contract().id());
            let mut status = match has_history {
                true => shared_status(reader, monitor, &order, unsettled)?,
                false => Status::live(monitor, unsettled),
            };
            let withdrawal = |(version, reason)| format!("{version} is withdrawn: {reason}");
            status.reasons.extend(order.withdrawn.iter().map(withdrawal));
            let blocked_step = fleet::blocked_step(&stores.executor, &status.skill);
            let availability = Availability::in_server(&executor, &status.skill);
            let status = status
                .with_blocked_step(blocked_step)
                .with_availability(availability)
                .with_unsettled(unsettled, monitor.contract());
            passport(reader, &executor, monitor, status, unsettled)
        };
        allowed().map(of).collect()
    };
    let stored = stores.history().and_then(|history| {
        history.read(|reader| gather(reader, true)).map_err(|error| {
            log!(warn, "{error}");
            "The history cannot be read, and the server's log says why."
        })
    });
    let mut notices = Vec::from_iter(stored.as_ref().err().map(|cause| {
        format!("{cause} All figures are this server's own, since its start, and have no dates.")
    }));
    let has_history = stored.is_ok();
    let mut passports =
        stored.or_else(|_| History::read_totals(&executor, |reader| gather(reader, false)))?;
    passports.sort_by(|a, b| a.status.worst_first(&b.status));

    let contracts = Vec::from_iter(allowed().map(Monitor::contract));
    let known = Vec::from_iter(reported(&executor).map(Monitor::contract));
    if contracts.len() < known.len() {
        notices.push("Only the skills that your token may call are shown and counted.".into());
    }
    let unsettled = if grant.is_operator() {
        Passport::add_contributors(&mut passports);
        unsettled.of_skills(&contracts, Some(&known))
    } else {
        passports.iter_mut().for_each(Passport::hide_operator_details);
        let mut part = unsettled.of_skills(&contracts, None);
        part.calls.clear();
        part
    };
    let settings = &executor.monitors().next().map(|it| *it.settings()).unwrap_or_default();
    let passports = &passports;
    Ok(Page { passports, settings, unsettled, is_live: true, has_history, notices }.render()?)
}

/// The status that `health` gives, or this server's own. A light that they differ on says so.
fn shared_status(
    reader: Reader<'_>,
    monitor: Monitor<'_>,
    order: &fleet::Order,
    unsettled: &UnsettledList,
) -> Fallible<Status> {
    let stored = Status::stored(reader, monitor.contract(), monitor.settings(), Some(unsettled))?;
    let own = Status::live(monitor, unsettled);
    let (here, overall) = (own.assessment.light, stored.assessment.light);
    let (suspension, last_call) = (own.suspension.or(stored.suspension), stored.last_call);
    let is_red_by_fleet = order.verdicts != Verdicts::default()
        && own.assessment.accuracy.is_some_and(|it| it < monitor.thresholds().red_accuracy);
    let (mut status, remark) = if prefers_own(here, overall) && is_red_by_fleet {
        (own, Some("the verdicts are those of the whole fleet".to_owned()))
    } else if prefers_own(here, overall) {
        let remark = format!("in this server alone, and {overall} in the history");
        (own, (overall != Light::Unmeasured).then_some(remark))
    } else {
        let remark = format!("{here} in this server alone");
        (stored, (overall < Light::Unmeasured && here != overall).then_some(remark))
    };
    status.reasons.extend(remark);
    status.last_call = last_call;
    Ok(status.with_suspension(suspension))
}

fn passport(
    reader: Reader<'_>,
    executor: &Executor,
    monitor: Monitor<'_>,
    status: Status,
    unsettled: &UnsettledList,
) -> Fallible<Passport> {
    let contract = monitor.contract();
    let source = executor.registry().location(&status.skill).map(|location| location.file);
    let of_contract = Overrides::default().terms(contract);
    let terms = executor.terms(&status.skill).map(|terms| describe(&terms, &of_contract));
    let mut passport =
        Passport::new(reader, unsettled, contract, status, source, monitor.thresholds())?;
    passport.terms = terms.unwrap_or_default();
    Ok(passport)
}
