//! Level 3: the skill comes through seeded faults, and afterwards answers as before.

mod baseline;
mod events;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use fastrand::Rng;

use self::baseline::Baselines;
use self::events::Event;
use crate::test_kit::result::Verdict;
use crate::test_kit::{Session, reproduce};

const EVENTS: usize = 100;
/// More lost events than this fail the skill.
const MOST_LOST: usize = 5;
/// A skill that has failed for certain gets no more events once its losses have taken this long.
const MOST_WASTED: Duration = Duration::from_secs(20);

pub(super) fn run(session: &mut Session) -> Verdict {
    let mut baselines = match Baselines::take(session) {
        Ok(baselines) => baselines,
        Err(verdict) => return verdict,
    };
    let (mut verdict, mut rng) = (Verdict::default(), Rng::with_seed(session.settings.seed));
    let mut events = Event::available(session, &mut rng, &mut verdict);
    let mut order: Vec<_> = (0..events.len()).cycle().take(EVENTS).collect();
    rng.shuffle(&mut order);

    // For each kind of event, how many were lost and how the first was.
    let (mut losses, mut wasted) = (BTreeMap::new(), Duration::ZERO);
    for index in order {
        let (event, started) = (&mut events[index], Instant::now());
        match event.happen(session, &mut baselines, &mut rng.fork()) {
            Ok(survived) => verdict.absorb(survived),
            Err(how) => {
                losses.entry(event.name()).or_insert((0, how)).0 += 1;
                verdict.failed += 1;
                wasted += started.elapsed();
            }
        }
        if verdict.failed > MOST_LOST && wasted > MOST_WASTED {
            verdict.left_out = EVENTS - verdict.passed - verdict.failed;
            break;
        }
    }

    let lines =
        losses.iter().map(|(event, (count, how))| format!("{count} lost to {event}, first {how}"));
    let judged = verdict.passed + verdict.failed;
    if verdict.failed * EVENTS <= MOST_LOST * judged {
        verdict.notes.extend(lines);
        return verdict;
    }
    let head = format!("it survived {} of {judged} events, and needs 95%", verdict.passed);
    verdict.failure = Some(lines.fold(head, |all, line| all + "\n" + &line));
    verdict.command = (!session.settings.is_suite).then(|| command(session));
    verdict
}

fn command(session: &Session) -> String {
    let settings = &session.settings;
    let mut words = vec!["test".to_owned(), session.contract().id()];
    let mut option = |name: &str, value: String| words.extend([format!("--{name}"), value]);
    option("level", "3".to_owned());
    option("seed", settings.seed.to_string());
    settings.cases.iter().for_each(|folder| option("cases", folder.display().to_string()));
    settings.allowed.names.iter().for_each(|name| option("allow", name.clone()));
    words.extend(settings.allowed.all.then(|| "--allow-all".to_owned()));
    reproduce::command(settings, &words)
}
