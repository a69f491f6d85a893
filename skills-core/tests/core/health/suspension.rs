//! Suspending a skill, and restoring it.

use skills_core::health::Suspension;
use tokio::time::sleep;

use super::{MILLI, MINUTE, input, send, watched};
use crate::support::{builder, code, executor};

#[tokio::test(start_paused = true)]
async fn red_suspends_until_a_probe_gives_an_output() {
    for skill in ["vital", "vital_queued"] {
        let (executor, changes) = watched(builder(&[skill]).suspend_when_red());
        assert_eq!(send(&executor, skill, "down", 20).await, "DOWN");
        let refused = executor.call_json(skill, input("ok")).await;
        let error = refused.error().unwrap();
        assert_eq!((error.code(), error.retry_after()), ("SUSPENDED", Some(MINUTE / 2)));

        sleep(MINUTE).await;
        assert_eq!(send(&executor, skill, "down", 1).await, "DOWN");
        assert_eq!(send(&executor, skill, "ok", 1).await, "SUSPENDED");

        sleep(MINUTE).await;
        let call = |what| executor.call_json(skill, input(what));
        assert_eq!(code(&call("ok").timeout(MILLI).await), "TIMEOUT");
        assert_eq!(code(&call("missing").await), "MISSING");
        let (probe, other) =
            tokio::join!(biased; call("ok").into_future(), call("ok").into_future());
        assert_eq!([code(&probe), code(&other)], ["ok", "SUSPENDED"]);
        assert_eq!(send(&executor, skill, "ok", 20).await, "ok");
        let expected = [
            "not measured → red Some(Automatic)",
            "red → not measured None",
            "not measured → green None",
        ];
        assert_eq!(changes.all(), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn an_operators_suspension_leads_to_the_fallback_and_takes_no_probe() {
    let executor = executor(&["vital_backed", "vital_spare"]);
    let monitor = executor.health("vital_backed@1").unwrap();
    monitor.suspend();
    sleep(60 * MINUTE).await;
    let call = || executor.call_json("vital_backed", input("ok"));
    assert_eq!(call().await.answered_by(), Some("vital_spare@1"));
    assert_eq!(monitor.pulse().suspension, Some(Suspension::Operator));
    assert_eq!(monitor.pulse().success_rate, None);
    monitor.restore();
    assert_eq!(call().await.json(), Some(r#""ok""#));
}

#[tokio::test(start_paused = true)]
async fn wrong_answers_suspend_a_skill_and_no_probe_overrules_them() {
    let executor = builder(&["vital"]).suspend_when_red().build().unwrap();
    let monitor = executor.health("vital").unwrap();
    (0..150).for_each(|number| monitor.review(number < 130));
    assert_eq!(monitor.assessment().accuracy, Some(0.8));
    sleep(MINUTE).await;
    assert_eq!(send(&executor, "vital", "ok", 1).await, "SUSPENDED");
    monitor.restore();
    assert_eq!(send(&executor, "vital", "ok", 1).await, "ok");
}
