//! Takes the verdicts of a history to the fleet's store, where they hold for every worker and gateway.

use std::collections::BTreeMap;
use std::time::Duration;

use skills_core::extend::log::log;

use crate::cli::{Failure, Result};
use crate::fleet::{Fleet, Verdict};
use crate::history::History;

const INTERVAL: Duration = Duration::from_millis(500);
const AFTER_FAILURE: Duration = Duration::from_secs(10);

/// Sends the verdicts that came after `position`, and gives the new position.
pub(crate) async fn send(history: &History, fleet: &Fleet, position: i64) -> Result<i64> {
    let history = history.clone();
    let read = move || history.read(|reader| reader.notices_after(position));
    let (notices, position) = tokio::task::spawn_blocking(read).await.map_err(Failure::new)??;
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for (skill, notices) in &notices {
        for it in notices.current_verdicts() {
            let verdict =
                Verdict { version: it.version.clone(), time: it.micros, is_right: it.is_right };
            by_name.entry(skill.split('@').next().unwrap_or_default()).or_default().push(verdict);
        }
    }
    for (name, verdicts) in by_name {
        fleet.review(name, &verdicts).await?;
    }
    Ok(position)
}

/// Sends each verdict as it is given, which a worker does for its own history.
pub(crate) async fn keep_sending(history: History, fleet: Fleet) {
    let (mut position, mut has_failed) = (0, false);
    loop {
        let sent = send(&history, &fleet, position).await;
        if let (Err(cause), false) = (&sent, std::mem::replace(&mut has_failed, sent.is_err())) {
            log!(warn, %cause, "verdicts do not reach the fleet");
        }
        position = sent.unwrap_or(position);
        tokio::time::sleep(if has_failed { AFTER_FAILURE } else { INTERVAL }).await;
    }
}
