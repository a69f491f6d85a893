//! From counts to a light, and how it changes.

use serde_json::{Value, json};
use skills_core::health::{Light, Pipelines, Tally, Thresholds, Verdicts, assess, assess_within};
use skills_core::prelude::*;
use skills_core::{CodedError, Contract};
use tokio::time::sleep;

use super::{
    MILLI, MINUTE, VitalQueuedSkill, VitalSkill, VitalSpareSkill, input, light, runs, send, watched,
};
use crate::support::{builder, executor};

#[tokio::test(start_paused = true)]
async fn among_fifty_skills_a_rare_failing_one_turns_red_and_heads_the_table() {
    let mut builder = builder(&[]);
    for number in 0..50 {
        let mut contract = Contract::new(format!("traffic_{number:02}"), "Fails if told to.");
        contract.input_schema = json!({"properties": {"fails": {"type": "boolean"}}});
        builder = builder.register(contract, |input: Value, _| async move {
            if input["fails"] == true { Err(CodedError::new("UNDECLARED", "no")) } else { Ok(1) }
        });
    }
    let executor = builder.build().unwrap();
    let mut seed = 7_u64;
    let mut below = |limit: u64| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (seed >> 33) % limit
    };
    // At two calls a second, the rare skill gets five in a window.
    for _ in 0..20_000 {
        let is_rare = below(1000) < 3;
        let name = format!("traffic_{:02}", if is_rare { 49 } else { below(49) });
        let fails = if below(20) == 0 { json!("junk") } else { json!(is_rare && below(10) < 8) };
        executor.call_json(&name, json!({ "fails": fails }).to_string()).await;
        tokio::time::advance(500 * MILLI).await;
    }

    let mut table: Vec<_> =
        executor.monitors().map(|skill| (skill.pulse().light, &*skill.contract().name)).collect();
    table.sort();
    assert_eq!(table[0], (Light::Red, "traffic_49"));
    assert!(table[1..].iter().all(|&(light, _)| light == Light::Green), "{table:?}");
    let mut service = Tally::default();
    executor.monitors().for_each(|skill| service.merge(&skill.total()));
    assert_eq!(service.calls, 20_000);
    assert_eq!(assess(&service, Verdicts::default(), &Thresholds::default()).light, Light::Green);
}

#[test]
fn the_light_changes_just_past_each_threshold() {
    let thresholds = Thresholds::default();
    let judge = |ran, faults, right, wrong| {
        let tally = Tally::of_runs(ran, faults);
        let assessment = assess(&tally, Verdicts { right, wrong }, &thresholds);
        format!("{}: {}", assessment.light, assessment.reasons(&thresholds).join(", "))
    };
    assert_eq!(judge(19, 0, 100, 0), "not measured: ");
    assert_eq!(judge(1000, 5, 9, 1), "green: ");
    assert_eq!(judge(1000, 6, 0, 9), "yellow: compliance is under 99.5%");
    assert_eq!(judge(1000, 10, 0, 0), "yellow: compliance is under 99.5%");
    assert_eq!(judge(1000, 11, 0, 0), "red: compliance is under 99%");
    assert_eq!(judge(0, 0, 89, 11), "red: accuracy is under 90%");

    let of_cpu = |seconds: [f64; 2]| {
        let mut tally = Tally::of_runs(20, 0);
        seconds.repeat(10).into_iter().for_each(|seconds| tally.resources.cpu.record(seconds));
        let assessment = assess(&tally, Verdicts::default(), &thresholds);
        format!("{} {:.2}", assessment.light, assessment.entropy.unwrap())
    };
    assert_eq!(of_cpu([0.25, 1.75]), "green 0.75");
    assert_eq!(of_cpu([0.15, 1.85]), "yellow 0.85");
    assert_eq!(of_cpu([0.0, 0.01]), "green 0.25", "one tick of the clock is no entropy");
}

#[tokio::test(start_paused = true)]
async fn the_window_slides_and_each_change_is_announced_without_a_reading() {
    let (executor, changes) = watched(builder(&["vital"]));
    send(&executor, "vital", "down", 1).await;
    send(&executor, "vital", "missing", 18).await;
    assert_eq!(changes.all(), [""; 0]);
    send(&executor, "vital", "ok", 1).await;
    assert_eq!(changes.all(), ["not measured → red None"]);

    sleep(16 * MINUTE).await;
    assert_eq!(light(&executor, "vital"), Light::Red, "nothing newer speaks for it");
    send(&executor, "vital", "ok", 40).await;
    assert_eq!(changes.all()[1..], ["red → green None"]);
    assert_eq!(runs(&executor, "vital"), [40, 0, 0]);

    sleep(24 * 60 * MINUTE).await;
    assert_eq!(executor.health("vital").unwrap().window(), Tally::default());
    assert_eq!(changes.all()[2..], ["green → not measured None"]);
    assert_eq!(executor.metrics("vital").unwrap().calls, 60);
}

#[tokio::test(start_paused = true)]
async fn a_pipeline_blames_the_step_that_faulted_or_whose_output_was_refused() {
    let executor = executor(&["vital", "vital_queued", "vital_spare"]);
    let twice = VitalSkill.then(VitalSkill).then(VitalQueuedSkill);
    for what in ["ok", "ok", "ok", "ok", "down", "missing", "far too long a text"] {
        let _ = twice.run(&executor, what.to_owned()).await;
    }
    VitalSpareSkill.then(VitalSkill).run(&executor, "x".to_owned()).await.unwrap_err();
    let scores = ["vital", "vital_queued", "vital_spare"].map(|skill| {
        let monitor = executor.health(skill).unwrap();
        let Pipelines { succeeded, broken, .. } = monitor.window().pipelines;
        (succeeded, broken, monitor.assessment().orchestration.unwrap())
    });
    assert_eq!(scores, [(4, 1, 0.75), (4, 0, 1.0), (0, 1, 0.0)]);
}

#[tokio::test(start_paused = true)]
async fn the_load_is_the_calls_in_flight() {
    let executor = executor(&["vital_queued"]);
    let load = || executor.health("vital_queued").unwrap().pulse().in_flight;
    let call = || executor.call_json("vital_queued", input("ok")).into_future();
    let (_, _, during) = tokio::join!(biased; call(), call(), async { load() });
    assert_eq!((during, load()), (2, 0));
}

#[test]
fn settings_that_cannot_work_are_start_up_errors() {
    let builder = builder(&["vital"]).sample("vital", 5.0).sample("vitel", 0.5);
    let builder = builder.adjust_health(|settings| settings.thresholds.red_compliance = 99.0);
    let problems = builder.build().unwrap_err().to_string();
    for expected in
        ["from 0 to 1, got 5", "did you mean `vital`", "`red_compliance` must be a share"]
    {
        assert!(problems.contains(expected), "{problems}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_skill_turns_yellow_when_its_outputs_fall_far_below_its_own_past() {
    let executor = executor(&["vital"]);
    send(&executor, "vital", "fine", 90).await;
    send(&executor, "vital", "missing", 10).await;
    for (outputs, expected) in [(6, Light::Yellow), (24, Light::Green)] {
        sleep(20 * MINUTE).await;
        send(&executor, "vital", "fine", outputs).await;
        send(&executor, "vital", "missing", 30 - outputs).await;
        assert_eq!(light(&executor, "vital"), expected);
    }
}

#[test]
fn few_outputs_are_yellow_only_if_chance_and_faults_do_not_explain_them() {
    let reasons = |(ran, faults, declined), past_outputs: u64| {
        let (mut tally, mut whole) = (Tally::of_runs(ran, faults), Tally::of_runs(1000, 0));
        (tally.declined, whole.declined) = (declined, 1000 - past_outputs);
        whole.merge(&tally);
        let thresholds = Thresholds::default();
        assess_within(&tally, &whole, Verdicts::default(), &thresholds)
            .reasons(&thresholds)
            .concat()
    };
    assert_eq!(reasons((200, 0, 190), 200), "the share of outputs has fallen from 20% to 5%");
    assert_eq!(reasons((20, 0, 19), 200), "");
    assert_eq!(reasons((20, 0, 20), 0), "no run has given an output");
    assert_eq!(reasons((19, 0, 19), 1000), "");
    assert_eq!(reasons((100, 90, 5), 1000), "compliance is under 99%");
}
