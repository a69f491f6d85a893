//! Crashes and errors between two changes of the store, and keys that meet other features.

use skills_core::journal::Settlement;

use super::*;

/// `None` if the call's process dies.
async fn keyed(executor: &Executor, skill: &str, input: &str) -> Option<Reply> {
    let call = executor.call_json(skill, input).idempotency_key("k").into_future();
    tokio::time::timeout(600 * SECOND, call).await.ok()
}

async fn book(executor: &Executor) -> Option<Reply> {
    keyed(executor, "tour_book", r#"{"tour": "t"}"#).await
}

fn effects(world: &World) -> String {
    world.effects.all().join(",").replace(" by owner", "")
}

/// Pays 1, and then holds and prices a tour in a pipeline of its own.
#[skill(idempotent)]
async fn bill_top_up(#[inject] cx: &Context) -> Result<String, Internal> {
    BillPaySkill::call(cx, 1).await?;
    Ok(TourHoldSkill.undo(TourReleaseSkill).then(TourPriceSkill).run(cx, "t".into()).await?)
}

fn with_top_up(world: &World) -> Executor {
    world.process().builder(&[&SKILLS[..], &["bill_top_up"]].concat()).build().unwrap()
}

#[tokio::test(start_paused = true)]
async fn two_skills_under_one_key_share_no_nested_write() {
    let world = World::default();
    for skill in ["bill_split", "bill_top_up"] {
        assert!(keyed(&with_top_up(&world), skill, "{}").await.unwrap().is_ok());
    }
    assert_eq!(effects(&world), "pay 1,pay 1,pay 2,split,pay 1,hold,price");
}

#[tokio::test(start_paused = true)]
async fn an_idempotent_skill_whose_process_died_is_in_doubt_and_listed_too() {
    for at in ["pay", "price"] {
        let world = World::default();
        world.script(at, &[Act::Die]);
        keyed(&with_top_up(&world), "bill_top_up", "{}").await;
        let again = keyed(&with_top_up(&world), "bill_top_up", "{}").await.unwrap();
        assert_eq!(code(&again), "IN_DOUBT");
        assert!(world.listed().await.contains(&(Trouble::InDoubt, "bill_top_up".into())), "{at}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_run_whose_undo_step_failed_keeps_its_key_until_it_is_settled() {
    let world = World::default();
    let executor = world.start();
    world.script("price", &[Act::Take(SECOND / 2)]);
    world.script("refund", &[Act::DeclineAfter(Duration::ZERO)]);
    let call = executor.call_json("tour_book", r#"{"tour": "t"}"#).idempotency_key("k");
    let id = call.cancel_on(sleep(SECOND / 4)).await.call_id();
    executor.drain().await;
    assert_eq!(code(&book(&executor).await.unwrap()), "IN_DOUBT");
    executor.settle(id, Settlement::Undo).await.unwrap();
    assert!(book(&executor).await.unwrap().is_ok());
    assert_eq!(effects(&world), "hold,charge,release,refund,hold,charge,price,ship");
}

#[tokio::test(start_paused = true)]
async fn a_step_that_was_undone_is_not_replayed_although_the_store_faltered() {
    let world = World::default();
    world.script("price", &[Act::Die]);
    book(&world.start()).await;
    let server = world.start();
    world.befall(r#""undone":1"#, Mishap::Fails);
    assert_eq!(server.recover().await.unwrap(), 1);
    assert!(book(&server).await.unwrap().is_ok());
    assert_eq!(effects(&world), "hold,charge,price,refund,release,hold,charge,price,ship");
}

#[tokio::test(start_paused = true)]
async fn a_store_that_falters_loses_neither_an_outcome_nor_the_end_of_a_run() {
    for (text, mishap) in [(r#"{"succeeded""#, Mishap::Fails), ("delete run-", Mishap::SeemsToFail)]
    {
        let world = World::default();
        let executor = world.start();
        world.befall(text, mishap);
        let (skill, input) = match mishap {
            Mishap::Fails => ("bill_pay", r#"{"cents": 5}"#),
            _ => ("tour_book", r#"{"tour": "t"}"#),
        };
        for _ in 0..2 {
            assert_eq!(code(&keyed(&executor, skill, input).await.unwrap()), "ok", "{text}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_crash_beside_a_known_outcome_leaves_nothing_to_settle() {
    for (text, runs) in [("delete ", 1), (r#""first":{"#, 0)] {
        let world = World::default();
        world.befall(text, Mishap::DiesBefore);
        keyed(&world.start(), "bill_pay", r#"{"cents": 5}"#).await;
        assert_eq!((world.effects.all().len(), world.listed().await), (runs, vec![]));
        let server = world.start();
        server.recover().await.unwrap();
        assert_eq!(world.store.unfinished().await.unwrap(), []);
        assert_eq!(keyed(&server, "bill_pay", r#"{"cents": 5}"#).await.unwrap().json(), Some("1"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_keyed_run_that_died_before_its_first_step_or_after_its_end_needs_no_operator() {
    for (text, mishap) in
        [(r#""kind":"pipeline""#, Mishap::DiesBefore), ("delete run-", Mishap::DiesAfter)]
    {
        let world = World::default();
        world.befall(text, mishap);
        book(&world.start()).await;
        assert_eq!(world.listed().await, [(Trouble::AwaitsRecovery, "tour_book".into())]);
        let server = world.start();
        server.recover().await.unwrap();
        assert!(book(&server).await.unwrap().is_ok());
        // The price is a read, which runs in each try.
        assert_eq!(effects(&world).replace("price,", "").replace(",price", ""), "hold,charge,ship");
    }
}

#[tokio::test(start_paused = true)]
async fn no_replay_passes_the_interceptors_by() {
    let world = World::default();
    let builder = world.process().builder(&["bill_pay_here", "bill_pay_elsewhere"]);
    let executor = builder.intercept(async |call, next| next.run(call).await).build().unwrap();
    keyed(&executor, "bill_pay_here", "{}").await;
    executor.health("bill_pay_here").unwrap().suspend();
    assert_eq!(code(&keyed(&executor, "bill_pay_here", "{}").await.unwrap()), "SUSPENDED");
}

#[tokio::test(start_paused = true)]
async fn one_callers_undone_runs_cannot_fill_the_store() {
    let world = World::default();
    let mut process = world.process();
    process.info.capacity = 1000;
    let executor = process.builder(&SKILLS).build().unwrap();
    world.script("ship", &[Act::DeclineAfter(Duration::ZERO); 2]);
    let book = || executor.call_json("tour_book", r#"{"tour": "t"}"#).caller(ada());
    book().await;
    world.befall(r#""undone":1"#, Mishap::Fails);
    book().await;
    assert!(world.mishap.lock().unwrap().is_some(), "a key was renewed");
    assert_eq!(world.effects.all().len(), 10);
}

#[tokio::test(start_paused = true)]
async fn a_run_is_undone_although_the_table_of_keys_is_full() {
    let world = World::default();
    let small = world.store.put(Table::Outcomes, "all", None, "").await.unwrap();
    world.store.put(Table::Outcomes, "all", small, &" ".repeat(64 << 20)).await.unwrap();
    world.script("ship", &[Act::DeclineAfter(Duration::ZERO)]);
    let reply = world.start().call_json("tour_book", r#"{"tour": "t"}"#).await;
    assert_eq!(effects(&world), "hold,charge,price,refund,release");
    assert_eq!((code(&reply), world.listed().await), ("DECLINED", vec![]));
}

/// Tries once more if its pipeline fails.
#[skill(idempotent, timeout = "60s", retry(max_attempts = 2, on = [Busy]))]
async fn tour_insist(#[inject] cx: &Context) -> Result<String, BillError> {
    let flow = TourHoldSkill.undo(TourReleaseSkill).then(TourChargeSkill).undo(TourRefundSkill);
    flow.then(TourPriceSkill).run(cx, "t".into()).await.map_err(|_| BillError::Busy)
}

#[tokio::test(start_paused = true)]
async fn an_undone_step_gets_a_new_key_although_the_store_takes_no_record_of_that() {
    for is_broken in [false, true] {
        let world = World::default();
        let small = world.store.put(Table::Outcomes, "all", None, "").await.unwrap();
        world.store.put(Table::Outcomes, "all", small, &" ".repeat(64 << 20)).await.unwrap();
        world.is_broken.store(is_broken, SeqCst);
        world.script("price", &[Act::Busy]);
        let executor = world.process().builder(&[&SKILLS[..], &["tour_insist"]].concat());
        let reply = executor.build().unwrap().call_json("tour_insist", "{}").await;
        assert!(reply.is_ok(), "{reply}");
        let keys = world.keys_of("hold");
        assert_eq!(keys[1], format!("{}#1", keys[0]));
    }
}

#[tokio::test(start_paused = true)]
async fn an_undone_step_gets_a_new_key_in_a_run_without_a_record() {
    let world = World::default();
    let small = world.store.put(Table::Unfinished, "all", None, "").await.unwrap();
    world.store.put(Table::Unfinished, "all", small, &" ".repeat(64 << 20)).await.unwrap();
    world.script("price", &[Act::Busy]);
    let executor = world.process().builder(&[&SKILLS[..], &["tour_insist"]].concat());
    assert!(executor.build().unwrap().call_json("tour_insist", "{}").await.is_ok());
    let keys = world.keys_of("charge");
    assert_eq!(keys[1], format!("{}#1", keys[0]));
}

/// Changes the list of skills before it runs its pipeline.
#[skill(timeout = "60s")]
async fn tour_tidy(#[inject] cx: &Context) -> String {
    cx.executor().remove("bill_read").unwrap();
    let flow = TourHoldSkill.undo(TourReleaseSkill).then(TourShipSkill);
    flow.run(cx, "t".into()).await.unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_record_names_its_skill_although_the_list_of_skills_has_changed() {
    let world = World::default();
    world.script("ship", &[Act::Die]);
    let executor = world.process().builder(&[&SKILLS[..], &["tour_tidy"]].concat());
    keyed(&executor.build().unwrap(), "tour_tidy", "{}").await;
    let unsettled = world.start().journal().unsettled().await.unwrap();
    let run = unsettled.iter().find(|it| it.step == "tour_ship");
    assert_eq!(run.map(|it| &*it.skill), Some("tour_tidy"));
}

#[tokio::test(start_paused = true)]
async fn a_run_goes_on_while_the_store_takes_only_small_records() {
    let world = World::default();
    world.is_nearly_full.store(true, SeqCst);
    let input = serde_json::json!({"tour": "t".repeat(300_000)}).to_string();
    assert_eq!(code(&world.start().call_json("tour_book", &input).await), "ok");
    assert_eq!((&*effects(&world), world.listed().await), ("hold,charge,price,ship", vec![]));
}

#[tokio::test(start_paused = true)]
async fn a_passing_failure_of_the_store_costs_a_record_no_undo_input() {
    let world = World::default();
    world.befall("tour_release", Mishap::Fails);
    world.script("price", &[Act::Die]);
    let input = serde_json::json!({"tour": "t".repeat(300_000)}).to_string();
    keyed(&world.start(), "tour_book", &input).await;
    assert_eq!(world.start().recover().await.unwrap(), 1);
    assert_eq!(effects(&world), "hold,charge,price,refund,release");
}

#[tokio::test(start_paused = true)]
async fn a_passing_failure_of_the_store_costs_a_key_no_large_output() {
    let world = World::default();
    world.befall("succeeded", Mishap::Fails);
    let input = serde_json::json!({"tour": "t".repeat(300_000)}).to_string();
    for _ in 0..2 {
        assert_eq!(code(&keyed(&world.start(), "tour_hold", &input).await.unwrap()), "ok");
    }
    assert_eq!(effects(&world), "hold");
}

#[tokio::test(start_paused = true)]
async fn undo_inputs_that_the_store_cannot_hold_stay_with_their_process() {
    let input = serde_json::json!({"tour": "t".repeat(600_000)}).to_string();
    for (ship, done) in [
        (Act::Take(Duration::ZERO), "hold,charge,price,ship"),
        (Act::DeclineAfter(Duration::ZERO), "hold,charge,price,refund,release"),
    ] {
        let world = World::default();
        world.script("ship", &[ship]);
        world.start().call_json("tour_book", &input).await;
        assert_eq!((&*effects(&world), world.listed().await), (done, vec![]));
    }
    let world = World::default();
    world.script("price", &[Act::Die]);
    keyed(&world.start(), "tour_book", &input).await;
    assert_eq!(world.listed().await[0].0, Trouble::NotUndone);
}

#[tokio::test(start_paused = true)]
async fn a_last_write_that_succeeds_late_and_has_no_undo_step_completes_the_run() {
    for (ship, patience, outcome) in
        [(2 * SECOND, 9 * SECOND, "ok"), (SECOND / 2, SECOND / 4, "CANCELLED")]
    {
        let world = World::default();
        let executor = world.start();
        world.script("ship", &[Act::Take(ship)]);
        let call = executor.call_json("tour_book", r#"{"tour": "a"}"#).caller(ada());
        let reply = call.cancel_on(sleep(patience)).await;
        executor.drain().await;
        let done = ["hold by ada", "charge by ada", "price by ada", "ship by ada"];
        assert_eq!(world.effects.all(), done);
        assert_eq!((code(&reply), world.listed().await), (outcome, vec![]));
    }
}

#[tokio::test(start_paused = true)]
async fn fuzz_a_damaged_record_is_recovered_or_listed() {
    for mut rng in skills_test_inputs::cases(50) {
        let world = World::default();
        world.script("price", &[Act::Die]);
        book(&world.start()).await;
        let mut records = world.store.unfinished().await.unwrap();
        records.sort_by_key(|(_, record)| record.revision);
        let (name, Record { value, revision }) = records.pop().unwrap();
        let damaged = skills_test_inputs::damage_json(&mut rng, &value.parse().unwrap());
        let damaged = String::from_utf8_lossy(&damaged);
        world.store.put(Table::Unfinished, &name, Some(revision), &damaged).await.unwrap();

        let server = world.start();
        server.recover().await.unwrap();
        let listing = server.journal().listing().await.unwrap();
        let is_gone = world.store.get(Table::Unfinished, &name).await.unwrap().is_none();
        // A record that names another process counts as that one's work.
        let is_listed = listing.unreadable.contains(&name) || !listing.calls.is_empty();
        let is_of_another = !world.dead.lock().unwrap().iter().any(|it| damaged.contains(it));
        assert!(is_gone || is_listed || is_of_another, "{damaged}");
    }
}
