//! Follows a fleet's contracts, orders and workers, and lists its skills for an executor.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use async_nats::{Message, StatusCode, Subscriber};
use futures_util::stream::{self, Select};
use futures_util::{FutureExt, StreamExt};
use parking_lot::Mutex;
use skills_core::Contract;
use skills_core::extend::log::log;
use skills_core::extend::remote::{Listing, RemoteSkill};
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, MissedTickBehavior, interval_at, sleep, timeout_at};

use super::plan::Plan;
use super::roster::Roster;
use crate::fleet::contracts::{Catalog, Following, Major};
use crate::fleet::wire::Announcement;
use crate::fleet::{Connection, Result, cannot, subjects};

/// How often the workers are asked when no event prompts it.
const SURVEY_INTERVAL: Duration = Duration::from_secs(5);
/// Events that come within this time are handled together.
const DEBOUNCE: Duration = Duration::from_millis(25);
/// The longest wait for the first answers. A mere subscriber keeps the server from saying that there are none.
const FIRST_SURVEY: Duration = Duration::from_secs(2);

/// What the watcher and the calls tell each other.
#[derive(Default)]
pub(in crate::fleet) struct Signals {
    /// Counts the times that a worker has joined, or the connection has come back.
    pub(super) arrivals: AtomicU64,
    /// Each skill, minor and patch for which a call has found no worker.
    without_workers: Mutex<BTreeSet<(Major, u64, Option<u64>)>>,
    has_lost_workers: Notify,
}

struct Watcher {
    connection: Arc<Connection>,
    following: Following,
    roster: Roster,
    /// Announcements, and the answers to surveys and probes.
    news: Select<Subscriber, Subscriber>,
    /// The start of the subjects of those answers, up to and including a dot.
    inbox: String,
    listed: BTreeMap<Major, Listed>,
    listing: watch::Sender<Arc<[RemoteSkill]>>,
    signals: Arc<Signals>,
}

struct Listed {
    plan: Plan,
    last_minor: Option<u64>,
    /// The last that could be enforced.
    skill: Option<RemoteSkill>,
}

impl Signals {
    pub(super) fn found_no_worker(&self, skill: Major, minor: u64, patch: Option<u64>) {
        self.without_workers.lock().insert((skill, minor, patch));
        self.has_lost_workers.notify_one();
    }
}

/// Lists the skills, and follows them for as long as somebody holds the listing.
pub(in crate::fleet) async fn start(
    connection: &Arc<Connection>,
) -> Result<(Listing, Arc<Signals>)> {
    let (reconnects, inbox) =
        (connection.reconnects.subscribe(), connection.client.new_inbox() + ".");
    let subscribe = async |subject| {
        connection.client.subscribe(subject).await.map_err(cannot("listen for workers"))
    };
    let news = stream::select(
        subscribe(subjects::JOINED.to_owned()).await?,
        subscribe(format!("{inbox}>")).await?,
    );
    let (following, (sender, listing)) =
        (Catalog::follow(connection).await?, watch::channel(Arc::default()));
    let (connection, signals) = (Arc::clone(connection), Arc::<Signals>::default());
    let (roster, listed) = Default::default();
    let mut watcher = Watcher {
        connection,
        following,
        roster,
        news,
        inbox,
        listed,
        listing: sender,
        signals: Arc::clone(&signals),
    };
    watcher.first_survey().await;
    watcher.update_listing();
    tokio::spawn(watcher.follow(reconnects));
    Ok((listing, signals))
}

impl Watcher {
    /// Waits until each version is known to have a worker or none, and then for a moment of silence.
    /// With less, the first calls could go to a withdrawn patch whose worker answered sooner.
    async fn first_survey(&mut self) {
        let mut open = self.survey(subjects::alive_version).await;
        let end = Instant::now() + FIRST_SURVEY;
        let next_end = |open: &BTreeSet<_>| {
            if open.is_empty() { end.min(Instant::now() + DEBOUNCE) } else { end }
        };
        while let Ok(Some(message)) = timeout_at(next_end(&open), self.news.next()).await {
            open.remove(message.subject.as_str());
            self.hear(&message);
        }
    }

    async fn follow(mut self, mut reconnects: watch::Receiver<()>) {
        let mut surveys = interval_at(Instant::now() + SURVEY_INTERVAL, SURVEY_INTERVAL);
        // Surveys that were missed while this process was paused must not count against the workers.
        surveys.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let mut needs_survey = false;
            tokio::select! {
                () = self.listing.closed() => return,
                Some(message) = self.news.next() => self.hear(&message),
                Ok(()) = self.following.catalog.changed() => {}
                () = self.signals.has_lost_workers.notified() => {}
                Ok(()) = reconnects.changed() => {
                    self.signals.arrivals.fetch_add(1, Relaxed);
                    needs_survey = true;
                }
                _ = surveys.tick() => if self.connection.is_up() {
                    self.roster.begin_survey();
                    needs_survey = true;
                }
            }
            // These come before the news, in which a worker may say that it is back.
            let mut doubtful = BTreeSet::new();
            let without_workers = std::mem::take(&mut *self.signals.without_workers.lock());
            for (skill, minor, patch) in without_workers {
                self.forget(&skill, minor, patch);
                doubtful.insert(skill);
            }
            while let Some(Some(message)) =
                tokio::task::unconstrained(self.news.next()).now_or_never()
            {
                self.hear(&message);
            }
            doubtful.extend(self.update_listing());
            if needs_survey {
                self.survey(subjects::alive_minor).await;
            } else if !doubtful.is_empty() {
                self.probe(subjects::alive_minor, |skill| doubtful.contains(skill)).await;
            }
            sleep(DEBOUNCE).await;
        }
    }

    /// Asks every worker what it offers. Gives the reply subjects of the probes.
    async fn survey(&mut self, subject_of: fn(&Contract) -> String) -> BTreeSet<String> {
        self.ask(subjects::SURVEY.to_owned(), format!("{}all", self.inbox)).await;
        self.probe(subject_of, |_| true).await
    }

    /// Asks once on the subject of each published version of these skills. One of its workers
    /// answers, or the server says that there is none.
    async fn probe(
        &mut self,
        subject_of: fn(&Contract) -> String,
        is_wanted: impl Fn(&Major) -> bool,
    ) -> BTreeSet<String> {
        let (catalog, mut replies) =
            (Arc::clone(&self.following.catalog.borrow()), BTreeSet::new());
        for (_, record) in catalog.records.iter().filter(|(skill, _)| is_wanted(skill)) {
            for subject in record.versions().iter().map(subject_of) {
                let reply = subject.replacen(subjects::ALIVE, &self.inbox, 1);
                if replies.insert(reply.clone()) {
                    self.ask(subject, reply).await;
                }
            }
        }
        replies
    }

    async fn ask(&mut self, subject: String, reply: String) {
        if self.connection.is_up() {
            let _ =
                self.connection.client.publish_with_reply(subject, reply, Default::default()).await;
        }
    }

    /// Takes an announcement, or the server's word that a minor has no worker.
    fn hear(&mut self, message: &Message) {
        let announcement = serde_json::from_slice::<Announcement>(&message.payload).ok();
        let is_join = message.subject.as_str() == subjects::JOINED;
        if is_join && announcement.as_ref().is_some_and(|it| !it.is_leaving) {
            self.signals.arrivals.fetch_add(1, Relaxed);
            // The worker has just published its contracts.
            self.following.prompt.notify_one();
        }
        let probed = || {
            let mut tokens = message.subject.strip_prefix(&self.inbox)?.split('.');
            let skill = (tokens.next()?.to_owned(), tokens.next()?.parse().ok()?);
            Some((skill, tokens.next()?.parse().ok()?))
        };
        match (announcement, probed()) {
            (Some(announcement), _) => self.roster.hear(announcement),
            (None, Some((skill, minor))) if message.status == Some(StatusCode::NO_RESPONDERS) => {
                self.forget(&skill, minor, None);
            }
            _ => {}
        }
    }

    fn forget(&mut self, skill: &Major, minor: u64, patch: Option<u64>) {
        self.roster.forget(skill, minor, patch, self.following.catalog.borrow().steering(&skill.0));
    }

    /// Gives the skills that have new contracts.
    fn update_listing(&mut self) -> Vec<Major> {
        let (catalog, mut renewed) =
            (Arc::clone(&self.following.catalog.borrow_and_update()), Vec::new());
        let trust = if self.connection.is_guest { subjects::GUEST } else { subjects::VOUCHED };
        self.listed.retain(|skill, _| catalog.records.contains_key(skill));
        for (skill, record) in &catalog.records {
            let (record, steering) = (Arc::clone(record), Arc::clone(catalog.steering(&skill.0)));
            let mut workers = self.roster.count(skill);
            workers.retain(|version, _| record.get(version).is_some());
            let shares = steering.shares(&workers);
            let has_withdrawn_workers =
                workers.keys().any(|it| steering.is_withdrawn(it) && !shares.contains_key(it));
            let has_choice = steering.major.is_some() || catalog.majors(&skill.0).count() > 1;
            let bare_major = catalog.bare_major(&skill.0).filter(|_| has_choice);
            let plan = Plan { bare_major, shares, has_withdrawn_workers, record, steering, trust };
            let before = self.listed.get(skill);
            if before.is_none_or(|before| before.plan != plan) {
                let is_renewed =
                    before.is_none_or(|it| !Arc::ptr_eq(&it.plan.record, &plan.record));
                renewed.extend(is_renewed.then(|| skill.clone()));
                self.listed.insert(skill.clone(), Listed::new(skill, plan, before));
            }
        }
        let skills: Arc<[_]> = self.listed.values().filter_map(|it| it.skill.clone()).collect();
        self.listing.send_if_modified(|shown| std::mem::replace(shown, skills) != *shown);
        renewed
    }
}

impl Listed {
    fn new((name, major): &Major, plan: Plan, before: Option<&Self>) -> Self {
        let name = name.as_str();
        // The orders are compared and not the shares, since a version that crashes has no workers.
        for (version, reason) in plan.steering.withdrawn(*major) {
            if before.is_some_and(|before| !before.plan.steering.is_withdrawn(&version)) {
                log!(warn, skill = name, %version, reason, "a version is withdrawn");
            }
        }
        let last_minor = plan.live_minor().or(before.and_then(|before| before.last_minor));
        let previous = before.and_then(|before| before.skill.as_ref());
        let skill = plan.skill(last_minor, previous).inspect_err(|cause| {
            log!(warn, skill = name, cause, "published contracts are passed over");
        });
        Self { skill: skill.ok().or_else(|| previous.cloned()), plan, last_minor }
    }
}
