//! Which attempts count against a skill.

use skills_core::health::Light;
use skills_core::prelude::*;
use tokio::time::sleep;

use super::{MILLI, input, light, runs, send};
use crate::support::{code, executor};

#[tokio::test(start_paused = true)]
async fn no_caller_moves_a_light_by_bad_input_short_deadlines_or_cancelling() {
    for skill in ["vital", "vital_queued"] {
        for (faults, expected) in [(0, Light::Green), (1, Light::Red)] {
            let executor = executor(&[skill]);
            send(&executor, skill, "ok", 20).await;
            send(&executor, skill, "hang", faults).await;
            let before = runs(&executor, skill);
            for _ in 0..200 {
                let call = |what| executor.call_json(skill, input(what));
                let replies = tokio::join!(
                    call("far too long a text").into_future(),
                    call("ok").timeout(MILLI).into_future(),
                    call("down").timeout(50 * MILLI).into_future(),
                    call("hang").timeout(999 * MILLI).into_future(),
                    call("ok").cancel_on(sleep(MILLI)).into_future(),
                    tokio::time::timeout(MILLI, call("ok")),
                );
                assert_eq!(code(&replies.2), "DOWN");
            }
            assert_eq!(runs(&executor, skill), [before[0], before[1], 200]);
            assert_eq!(light(&executor, skill), expected);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_nested_refusal_is_no_fault_of_the_outer_skill_but_a_nested_fault_is() {
    let executor = executor(&["vital_outer", "vital_scoped"]);
    let call = |what| executor.call_json("vital_outer", input(what));
    assert_eq!(code(&call("ok").caller(Caller::new("guest")).await), "UNKNOWN_ERROR");
    assert_eq!(code(&call("ok").timeout(MILLI).await), "TIMEOUT");
    assert_eq!(runs(&executor, "vital_outer"), [0, 0, 1]);
    assert_eq!(code(&call("down").await), "UNKNOWN_ERROR");
    assert_eq!(runs(&executor, "vital_outer"), [1, 1, 1]);
    assert_eq!(runs(&executor, "vital_scoped"), [1, 1, 0]);
}

#[tokio::test(start_paused = true)]
async fn faults_count_though_a_retry_or_a_fallback_hides_them() {
    let executor = executor(&["vital_retried", "vital_backed", "vital_spare"]);
    send(&executor, "vital_retried", "down", 1).await;
    assert_eq!(runs(&executor, "vital_retried"), [2, 2, 0]);

    assert_eq!(send(&executor, "vital_backed", "down", 20).await, "ok");
    let given_up = executor.call_json("vital_backed", input("down")).cancel_on(sleep(MILLI));
    assert_eq!(code(&given_up.await), "CANCELLED");
    assert_eq!(runs(&executor, "vital_backed"), [21, 21, 0]);
    assert_eq!(light(&executor, "vital_backed"), Light::Red);
    assert_eq!(light(&executor, "vital_spare"), Light::Green);
}

#[tokio::test(start_paused = true)]
async fn giving_up_on_the_successes_does_not_make_rare_faults_red() {
    for skill in ["vital", "vital_queued"] {
        for (one_in, expected) in [(333, Light::Yellow), (50, Light::Red)] {
            let executor = executor(&[skill]);
            for number in 1..=one_in * 20 {
                let what = if number % one_in == 0 { "down" } else { "ok" };
                let call = executor.call_json(skill, input(what));
                if number % 2 == 0 { call.cancel_on(sleep(MILLI)) } else { call.timeout(MILLI) }
                    .await;
            }
            assert_eq!(runs(&executor, skill), [20, 20, 0]);
            assert_eq!(light(&executor, skill), expected, "{skill}, one fault in {one_in}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn only_the_skills_own_unhurried_outputs_set_its_usual_time() {
    let executor = executor(&["vital_backed", "vital_spare"]);
    let call = |what| executor.call_json("vital_backed", input(what));
    let monitor = executor.health("vital_backed").unwrap();
    assert_eq!(call("down").await.answered_by(), Some("vital_spare@1"));
    assert_eq!(monitor.window().output_nanos, 0);

    call("slow").await;
    assert_eq!(monitor.window().output_nanos, 900_000_000);
    assert_eq!(code(&call("ok").timeout(200 * MILLI).await), "ok");
    assert_eq!(monitor.window().output_nanos, 900_000_000);
}
