//! Level 3: the skill comes through seeded faults, and afterwards answers as before.

mod baseline;
mod events;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use fastrand::Rng;

use self::baseline::Baselines;
use self::events::Event;
use crate::test_kit::result::TestResult;
use crate::test_kit::{Session, reproduce};

const EVENTS: usize = 100;
/// More lost events than this fail the skill.
const MOST_LOST: usize = 5;
/// A skill that has failed for certain gets no more events once its losses have taken this long.
const MOST_WASTED: Duration = Duration::from_secs(20);

pub(super) fn run(session: &mut Session) -> TestResult {
    let mut baselines = match Baselines::take(session) {
        Ok(baselines) => baselines,
        Err(result) => return result,
    };
    let (mut result, mut rng) = (TestResult::default(), Rng::with_seed(session.settings.seed));
    let mut events = Event::available(session, &mut rng, &mut result);
    let mut schedule: Vec<_> = (0..events.len()).cycle().take(EVENTS).collect();
    rng.shuffle(&mut schedule);

    // For each kind of event, how many were lost and how the first was.
    let (mut losses, mut wasted) = (BTreeMap::new(), Duration::ZERO);
    for index in schedule {
        let (event, started) = (&mut events[index], Instant::now());
        match event.inject(session, &mut baselines, &mut rng.fork()) {
            Ok(survived) => result.absorb(survived),
            Err(how) => {
                losses.entry(event.name()).or_insert((0, how)).0 += 1;
                result.failed += 1;
                wasted += started.elapsed();
            }
        }
        if result.failed > MOST_LOST && wasted > MOST_WASTED {
            result.left_out = EVENTS - result.passed - result.failed;
            break;
        }
    }

    let lines =
        losses.iter().map(|(event, (count, how))| format!("{count} lost to {event}, first {how}"));
    let judged = result.passed + result.failed;
    if result.failed * EVENTS <= MOST_LOST * judged {
        result.notes.extend(lines);
        return result;
    }
    let head = format!("it survived {} of {judged} events, and needs 95%", result.passed);
    result.failure = Some(lines.fold(head, |all, line| all + "\n" + &line));
    result.command = (!session.settings.is_suite).then(|| command(session));
    result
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
    words.extend(settings.allowed.read_only.then(|| "--allow-read-only".to_owned()));
    reproduce::command(settings, &words)
}
