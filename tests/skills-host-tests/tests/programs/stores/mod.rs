//! What every store of the journal must do. `fleet::journal` holds JetStream to the same.

#[cfg(unix)]
mod sqlite;

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use futures_util::future::join_all;
use skills_core::Version;
use skills_core::journal::Table::{Outcomes, Unfinished};
use skills_core::journal::{Event, Filter, Journal, MemoryJournal, Record, Row};

pub(crate) type Store = Arc<dyn Journal>;

#[tokio::test]
async fn memory_is_a_store() {
    let store: Store = Arc::new(MemoryJournal::default());
    holds(&store, &store).await;
}

/// `one` and `other` are two openings of one empty store.
pub(crate) async fn holds(one: &Store, other: &Store) {
    assert_eq!(one.info().secret, other.info().secret);
    assert!(one.is_alive(&one.info().process).await.unwrap());
    assert!(one.is_alive(&other.info().process).await.unwrap());
    for unknown in [&"0".repeat(32), "", "../journal.sqlite3", "*", "a b"] {
        assert!(!one.is_alive(unknown).await.unwrap(), "{unknown}");
    }
    records_change_by_compare_and_set(one, other).await;
    one_of_many_wins(one, other).await;
    unfinished_records_are_listed(one, other).await;
    rows_are_found(one, other).await;
}

async fn records_change_by_compare_and_set(one: &Store, other: &Store) {
    let name = &"a-B9".repeat(25);
    for (table, apart) in [(Outcomes, Unfinished), (Unfinished, Outcomes)] {
        assert_eq!(other.get(table, name).await.unwrap(), None);
        assert_eq!(one.put(table, name, Some(1), "0").await.unwrap(), None);
        assert!(!one.delete(table, name, 1).await.unwrap());

        let value = format!("\"é\\n{}\"", "x".repeat(200_000));
        let first = one.put(table, name, None, &value).await.unwrap().unwrap();
        assert_eq!(other.get(table, name).await.unwrap(), Some(Record { value, revision: first }));
        assert_eq!(other.get(apart, name).await.unwrap(), None);
        assert_eq!(other.get(table, &name.to_lowercase()).await.unwrap(), None);
        assert_eq!(other.put(table, name, None, "2").await.unwrap(), None);

        let second = other.put(table, name, Some(first), "2").await.unwrap().unwrap();
        assert_eq!(one.put(table, name, Some(first), "3").await.unwrap(), None);
        assert!(!one.delete(table, name, first).await.unwrap());
        assert!(!one.delete(table, name, second + 1000).await.unwrap());
        assert_eq!(one.get(table, name).await.unwrap().unwrap().value, "2");

        assert!(one.delete(table, name, second).await.unwrap());
        assert!(!other.delete(table, name, second).await.unwrap());
        assert_eq!(other.get(table, name).await.unwrap(), None);
        assert_eq!(other.put(table, name, Some(second), "4").await.unwrap(), None);

        let third = other.put(table, name, None, "5").await.unwrap().unwrap();
        assert_eq!(HashSet::from([first, second, third]).len(), 3);
        assert!(!one.delete(table, name, second).await.unwrap());
        assert!(one.delete(table, name, third).await.unwrap());
    }
}

async fn one_of_many_wins(one: &Store, other: &Store) {
    let race = async |name: String| {
        let stores = || [one, other].into_iter().cycle().take(6);
        let mut expected = None;
        for _ in 0..2 {
            let puts = join_all(stores().map(|store| store.put(Outcomes, &name, expected, "1")));
            let won: Vec<_> = puts.await.into_iter().filter_map(Result::unwrap).collect();
            assert_eq!(won.len(), 1);
            expected = Some(won[0]);
        }
        // Three delete the record and three change it.
        let changes = stores().enumerate().map(async |(place, store)| match place / 3 {
            0 => store.delete(Outcomes, &name, expected.unwrap()).await.unwrap(),
            _ => store.put(Outcomes, &name, expected, "2").await.unwrap().is_some(),
        });
        assert_eq!(join_all(changes).await.into_iter().filter(|&won| won).count(), 1);
    };
    join_all((0..20).map(|number| race(format!("race-{number}")))).await;
}

async fn unfinished_records_are_listed(one: &Store, other: &Store) {
    assert_eq!(other.unfinished().await.unwrap(), []);
    let mut kept = Vec::new();
    for number in 100..250 {
        let (name, value) = (format!("run-{number}"), number.to_string());
        let first = one.put(Unfinished, &name, None, "0").await.unwrap();
        let revision = one.put(Unfinished, &name, first, &value).await.unwrap().unwrap();
        if number % 3 == 0 {
            assert!(one.delete(Unfinished, &name, revision).await.unwrap());
        } else {
            kept.push((name, Record { value, revision }));
        }
    }
    let mut listed = other.unfinished().await.unwrap();
    listed.sort_by(|a, b| a.0.cmp(&b.0));
    assert_eq!(listed, kept);
}

async fn rows_are_found(one: &Store, other: &Store) {
    assert_eq!(other.rows(&Filter::default()).await.unwrap(), []);
    let (start, mut written) = (now(), Vec::new());
    // Single rows, small batches, and more than one batch holds.
    for (turn, count) in [1, 1, 1, 40, 1, 6000, 3, 1].into_iter().enumerate() {
        let store = [one, other][turn % 2];
        for _ in 0..count {
            let number = written.len();
            written.push(Row { time: start + Duration::from_micros(number as u64), ..row(number) });
            store.append(&written[number]);
        }
        store.flush().await.unwrap();
    }
    let ids = [None, Some(0), Some(5), Some(6047), Some(9999)];
    for (id, limit) in ids.into_iter().flat_map(|id| [0, 1, 100, usize::MAX].map(|n| (id, n))) {
        for (skill, caller) in [
            (None, None),
            (Some("skill_1"), None),
            (Some("skill_"), None),
            (None, Some("owner")),
            (Some("skill_2"), Some("é \n*")),
        ] {
            let mut filter = Filter::default();
            (filter.call_id, filter.limit) = (id.map(u128::into), limit);
            (filter.skill, filter.caller) = (skill.map(Into::into), caller.map(Into::into));
            let expected = written.iter().rev().filter(|row| filter.takes(row)).take(limit);
            assert!(one.rows(&filter).await.unwrap().iter().eq(expected), "{filter:?}");
        }
    }
}

/// The time, as exactly as stores keep it.
pub(crate) fn now() -> SystemTime {
    UNIX_EPOCH + Duration::from_micros(UNIX_EPOCH.elapsed().unwrap().as_micros() as u64)
}

/// A row in which each field depends on the number.
pub(crate) fn row(number: usize) -> Row<'static> {
    let callers = [None, Some("owner"), Some("é \n*"), Some(""), Some("ada")];
    Row {
        time: now(),
        call_id: (number as u128).into(),
        parent: (number % 4 == 1).then(|| (number as u128 / 8).into()),
        caller: callers[number % 5].map(Into::into),
        skill: format!("skill_{}", number % 3).into(),
        version: Cow::Owned(Version::parse(["1.0.0", "2.10.3-rc.1"][number / 7 % 2]).unwrap()),
        outcome: ["ok", "TIMEOUT"][number / 11 % 2].into(),
        latency: Duration::from_micros(number as u64 * 1_000_003),
        event: Event::ALL[number / 13 % Event::ALL.len()],
    }
}

pub(crate) async fn all_rows(store: &Store) -> Vec<Row<'static>> {
    let mut filter = Filter::default();
    filter.limit = usize::MAX;
    store.rows(&filter).await.unwrap()
}
