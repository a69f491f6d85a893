//! What is kept of calls: counts, clusters and samples.

use std::collections::BTreeMap;
use std::sync::mpsc;

use serde_json::json;
use skills_core::Builder;
use skills_core::health::{Counts, Tally};
use skills_core::prelude::*;

use crate::support::{builder, executor};

#[test]
fn a_key_that_comes_late_and_dominates_gets_a_place() {
    let mut old = Counts::default();
    (0..64).for_each(|key| old.add(key, 10));
    let (mut added, mut merged) = (old.clone(), old);
    for round in 0..1000 {
        let mut batch = Counts::default();
        for key in [100, 1000 + round] {
            added.add(key, 1);
            batch.add(key, 1);
        }
        merged.merge(&batch);
        merged = serde_json::from_value(json!(merged)).unwrap();
    }
    for counts in [added, merged] {
        let [(&100, count), (_, next), ..] = counts.ranked()[..] else { panic!("{counts:?}") };
        assert!((980..=1000).contains(&count) && next <= 10, "{counts:?}");
        assert_eq!((counts.counts.len(), counts.total()), (64, 2640));
    }
}

#[payload]
struct Line {
    #[schemars(range(min = 1))]
    quantity: u8,
}

/// Repeats its token, which a careless skill may.
#[skill(read_only)]
async fn vital_order(
    #[serde(default)] lines: BTreeMap<String, Vec<Line>>,
    #[serde(default)] count: u8,
    token: Option<Secret<String>>,
) -> BTreeMap<String, f64> {
    let key = token.map_or_else(|| "nobody".to_owned(), |token| format!("for {}", token.expose()));
    BTreeMap::from([(key, lines.len() as f64 / f64::from(count))])
}

#[tokio::test]
async fn errors_cluster_by_the_contracts_words_and_callers_are_bounded() {
    let executor = executor(&["vital_order"]);
    for number in 0..300 {
        let lines = json!({format!("private{number}"): [{"quantity": 0}, {"quantity": 0}]});
        let id = if number % 2 == 0 { "regular".to_owned() } else { format!("guest{number}") };
        let call = executor.call_json("vital_order", json!({ "lines": lines }).to_string());
        call.caller(Caller::new(id)).await;
    }
    for input in
        [r#"{"private": 1}"#, r#"{"count": "private"}"#, "private", r#"{"token": "private"}"#]
    {
        executor.call_json("vital_order", input).await;
    }

    let monitor = executor.health("vital_order").unwrap();
    let tally = monitor.take_unsaved().unwrap();
    assert_eq!((monitor.take_unsaved(), &monitor.total()), (None, &tally));
    let clusters = tally.clusters.ranked().into_iter();
    let clusters: Vec<_> = clusters.map(|(cluster, count)| format!("{count} {cluster}")).collect();
    let expected = [
        "300 /lines/*/*/quantity must be at least 1",
        "1 it is not JSON",
        "1 /* is not a known field",
        "1 /count must be an integer",
        "1 /* cannot be written as JSON",
    ];
    assert_eq!(clusters, expected);
    let callers = &tally.callers;
    assert_eq!((callers.counts.len(), callers.total()), (64, 304));
    assert_eq!((callers.counts["regular"], callers.counts["owner"]), (150, 4));
    let stored = serde_json::to_string(&tally).unwrap();
    assert!(!stored.contains("private"), "{stored}");
    assert_eq!(serde_json::from_str::<Tally>(&stored).unwrap(), tally);
}

#[tokio::test]
async fn samples_are_opt_in_bounded_and_free_of_secrets() {
    let sample = async |builder: Builder, calls: u8| {
        let executor = builder.build().unwrap();
        for count in 1..=calls {
            let input = json!({"count": count, "token": "hunter2"}).to_string();
            executor.call_json("vital_order", input).await;
        }
        executor.health("vital_order").unwrap().take_samples()
    };
    let order = || builder(&["vital_order"]);
    assert_eq!(sample(order(), 10).await, []);
    assert!((1..100).contains(&sample(order().sample("vital_order", 0.15), 255).await.len()));
    let samples = sample(order().sample("vital_order", 1.0), 150).await;
    assert_eq!(samples.len(), 100);
    assert_eq!(samples[0].input, json!({"count": 51, "token": "[secret]"}));
    assert_eq!(samples[0].output, json!({"for [secret]": 0.0}));
}

#[tokio::test]
async fn a_sample_that_is_too_large_with_its_secrets_leaves_the_others() {
    let executor = builder(&["vital_order"]).sample("vital_order", 1.0).build().unwrap();
    for key in ["a".to_owned(), "a".repeat(5 << 20)] {
        let input = json!({"count": 1, "token": "hunter2", "lines": {key: []}});
        assert!(executor.call_json("vital_order", input.to_string()).await.is_ok());
    }
    assert_eq!(executor.health("vital_order").unwrap().take_samples().len(), 1);
}

#[test]
fn counts_from_many_threads_add_up() {
    let executor = executor(&["vital_order"]);
    let (done, finished) = mpsc::channel();
    std::thread::scope(|scope| {
        for done in vec![done; 20] {
            let executor = &executor;
            scope.spawn(move || {
                let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
                for _ in 0..100 {
                    runtime.block_on(
                        executor.call_json("vital_order", r#"{"count": 1}"#).into_future(),
                    );
                }
                done.send(()).unwrap();
            });
        }
        let monitor = executor.health("vital_order").unwrap();
        let taken = finished.iter().filter_map(|()| monitor.take_unsaved());
        assert_eq!(taken.map(|tally| tally.latencies.count()).sum::<u64>(), 2000);
    });
}

#[tokio::test]
async fn a_repaired_call_is_counted_and_sampled_as_it_ran() {
    let executor = builder(&["vital_order"]).sample("vital_order", 1.0).build().unwrap();
    for input in [r#"{"count": "3"}"#, r#"{"count": 4}"#, r#"{"count": "many"}"#] {
        executor.call_json("vital_order", input).lenient().await;
    }
    let monitor = executor.health("vital_order").unwrap();
    assert_eq!(monitor.total().repairs, 1);
    let inputs: Vec<_> = monitor.take_samples().into_iter().map(|sample| sample.input).collect();
    assert_eq!(inputs, [json!({"count": 3}), json!({"count": 4})]);
}
