use futures_util::future::join_all;
use skills_core::journal::Settlement;

use super::*;

async fn pay(executor: &Executor, key: &str) -> Reply {
    executor.call_json("bill_pay", r#"{"cents": 5}"#).caller(ada()).idempotency_key(key).await
}

#[tokio::test(start_paused = true)]
async fn calls_under_one_key_run_once_for_a_day_and_wait_for_each_other() {
    let world = World::default();
    let servers = [world.start(), world.start()];
    world.script("pay", &[Act::Take(SECOND / 2)]);
    let replies = join_all((0..6).map(|number| pay(&servers[number % 2], "k"))).await;
    assert!(replies.iter().all(|reply| reply.json() == Some("1")), "{replies:?}");
    assert_eq!(replies.iter().filter(|reply| reply.replay_of().is_none()).count(), 1);
    assert_eq!(world.listed().await, []);

    sleep(Table::OUTCOME_LIFETIME - SECOND).await;
    let spaced = servers[0].call_json("bill_pay@1", "{ \"\\u0063ents\" : 5 }").caller(ada());
    assert_eq!(spaced.idempotency_key("k").await.json(), Some("1"));
    sleep(2 * SECOND).await;
    assert_eq!(pay(&servers[0], "k").await.json(), Some("2"));
}

#[tokio::test(start_paused = true)]
async fn an_outcome_goes_only_to_its_caller_for_its_input_while_it_may_call() {
    let world = World::default();
    let executor = world.start();
    let call = |cents: u32, caller| {
        let input = format!(r#"{{"cents": {cents}}}"#);
        executor.call_json("bill_pay", input).caller(caller).idempotency_key("k")
    };
    assert_eq!(call(5, ada()).await.json(), Some("1"));
    assert!(message(&call(6, ada()).await).contains("used with another input"));
    assert_eq!(code(&call(5, Caller::new("ada")).await), "FORBIDDEN");
    assert_eq!(call(5, Caller::new("owner").with_scopes(["pay"])).await.json(), Some("2"));
    assert_eq!(call(5, Caller::owner()).await.json(), Some("3"));
    let keys = world.keys_of("pay");
    assert!(keys[0].ends_with(":k") && keys[0] != keys[1] && keys[2] == "k", "{keys:?}");
    for bad in ["", " ", "a\nb", "é", &"k".repeat(201)] {
        assert_eq!(code(&pay(&executor, bad).await), "INVALID_INPUT", "{bad:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_retryable_error_frees_the_key_and_another_error_is_kept() {
    let world = World::default();
    let executor = world.start();
    world.script("pay", &[Act::Busy, Act::DeclineAfter(Duration::ZERO)]);
    assert_eq!(code(&pay(&executor, "k").await), "BUSY");
    assert_eq!(message(&pay(&executor, "k").await), "declined");
    let again = pay(&executor, "k").await;
    assert_eq!(code(&again), "DECLINED");
    assert!(message(&again).contains("replayed"), "{again}");
    assert_eq!(world.keys_of("pay").len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_write_that_outlasts_its_call_decides_the_outcome() {
    let world = World::default();
    let executor = world.start();
    world.script("pay", &[Act::Take(2 * SECOND), Act::DeclineAfter(2 * SECOND), Act::Hang]);
    for (key, outcome) in [("late", "ok"), ("declined", "DECLINED"), ("hung", "IN_DOUBT")] {
        assert_eq!(code(&pay(&executor, key).await), "TIMEOUT");
        assert_eq!(code(&pay(&executor, key).await), outcome);
    }
    world.script("pay", &[Act::Take(SECOND / 2)]);
    assert!(tokio::time::timeout(SECOND / 4, pay(&executor, "dropped")).await.is_err());
    assert_eq!(pay(&executor, "dropped").await.json(), Some("2"));
    assert_eq!(world.effects.all().len(), 2);
    assert_eq!(world.listed().await, [(Trouble::InDoubt, "bill_pay".into())]);
}

#[tokio::test(start_paused = true)]
async fn a_key_whose_process_died_is_in_doubt_until_an_operator_frees_it() {
    for (settlement, outcome) in [(Settlement::Keep, "IN_DOUBT"), (Settlement::Undo, "ok")] {
        let world = World::default();
        let (first, second) = (world.start(), world.start());
        world.script("pay", &[Act::Die]);
        pay(&first, "k").await;
        assert_eq!(code(&pay(&second, "k").await), "IN_DOUBT");
        let [doubt] = &second.journal().unsettled().await.unwrap()[..] else { panic!("one doubt") };
        assert_eq!(doubt.idempotency_key, world.keys_of("pay").pop());

        second.settle(doubt.call_id, settlement).await.unwrap();
        assert_eq!(world.listed().await, []);
        assert_eq!(code(&pay(&second, "k").await), outcome);
        assert!(world.keys_of("pay").get(1).is_none_or(|key| key.ends_with(":k#1")));
    }
}

#[tokio::test(start_paused = true)]
async fn nested_writes_all_run_and_are_not_repeated_by_the_next_try() {
    let world = World::default();
    let executor = world.start();
    world.script("split", &[Act::Busy]);
    for outcome in ["BUSY", "ok"] {
        assert_eq!(
            code(&executor.call_json("bill_split", "{}").idempotency_key("k").await),
            outcome
        );
    }
    assert_eq!(world.effects.all(), ["pay 1", "pay 1", "pay 2", "split"]);
    assert_eq!(HashSet::<_>::from_iter(world.keys_of("pay")).len(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_keyed_call_that_cannot_be_recorded_does_not_run_and_all_else_does() {
    let world = World::default();
    let executor = world.start();
    world.is_broken.store(true, SeqCst);
    let refused = pay(&executor, "k").await;
    assert_eq!((code(&refused), refused.error().unwrap().retryable()), ("UNAVAILABLE", true));
    let in_memory =
        world.process().builder(&SKILLS).journal(Arc::new(MemoryJournal::in_place_of("no home")));
    assert_eq!(code(&pay(&in_memory.build().unwrap(), "k").await), "UNAVAILABLE");
    assert_eq!(world.effects.all().len(), 0);

    assert!(executor.call_json("bill_read", "{}").idempotency_key("k").await.is_ok());
    assert!(executor.call_json("bill_pay", r#"{"cents": 5}"#).await.is_ok());
    assert!(executor.call_json("tour_book", r#"{"tour": "t"}"#).await.is_ok());
}

#[tokio::test(start_paused = true)]
async fn an_output_that_repeats_a_secret_is_not_stored_and_its_write_is_not_repeated() {
    let world = World::default();
    let executor = world.start();
    let sign = || executor.call_json("bill_sign", r#"{"token": "hunter2"}"#).idempotency_key("k");
    assert!(sign().await.is_ok());
    assert!(message(&sign().await).contains("succeeded, but its output cannot be given"));
    assert_eq!(world.effects.all(), ["sign"]);
}

#[tokio::test(start_paused = true)]
async fn one_caller_cannot_fill_the_store() {
    let world = World::default();
    let mut process = world.process();
    process.info.capacity = 2000;
    let executor = process.builder(&SKILLS).build().unwrap();
    for number in 0..4 {
        pay(&executor, &number.to_string()).await;
    }
    assert_eq!(code(&pay(&executor, "more").await), "RATE_LIMIT_EXCEEDED");
    assert_eq!(code(&pay(&executor, "0").await), "ok");
    let other = executor.call_json("bill_pay", r#"{"cents": 5}"#).idempotency_key("k");
    assert!(other.caller(Caller::new("bob").with_scopes(["pay"])).await.is_ok());
    sleep(2 * Table::OUTCOME_LIFETIME).await;
    assert_eq!(code(&pay(&executor, "more").await), "ok");
}

/// Pays, or has another skill do so.
#[skill(fallback(BillPayElsewhereSkill, on = [circuit_open]))]
async fn bill_pay_here(#[inject] it: &Process) {
    it.world.effects.add("here");
}

/// Pays.
#[skill]
async fn bill_pay_elsewhere(#[inject] it: &Process) {
    it.world.effects.add("elsewhere");
}

#[tokio::test(start_paused = true)]
async fn a_skill_and_its_fallback_share_the_key_across_a_suspension() {
    let world = World::default();
    let executor =
        world.process().builder(&["bill_pay_here", "bill_pay_elsewhere"]).build().unwrap();
    let pay = |key| executor.call_json("bill_pay_here", "{}").idempotency_key(key);
    pay("before").await;
    executor.health("bill_pay_here").unwrap().suspend();
    assert!(pay("before").await.replay_of().is_some());
    pay("during").await;
    executor.health("bill_pay_here").unwrap().restore();
    assert_eq!(pay("during").await.answered_by(), Some("bill_pay_elsewhere@1"));
    assert_eq!(world.effects.all(), ["here", "elsewhere"]);
}

/// Blocks until it is told to go on.
#[skill(timeout = "1s")]
fn bill_block(#[inject] gate: &Mutex<std::sync::mpsc::Receiver<()>>) -> u8 {
    gate.lock().unwrap().recv().map_or(0, |()| 7)
}

/// The same, and safe to repeat.
#[skill(timeout = "1s", idempotent)]
fn bill_block_again(#[inject] gate: &Mutex<std::sync::mpsc::Receiver<()>>) -> u8 {
    bill_block(gate)
}

#[tokio::test]
async fn a_thread_that_returns_after_its_grace_ends_the_doubt() {
    let check = async |skill: &str| {
        let (world, (open, gate)) = (World::default(), std::sync::mpsc::channel::<()>());
        let executor = world.process().builder(&[skill]).provide(Mutex::new(gate)).build().unwrap();
        let call = || executor.call_json(skill, "{}").idempotency_key("k");
        assert_eq!(code(&call().await), "TIMEOUT");
        assert_eq!(code(&call().await), "IN_DOUBT");
        executor.drain().await;
        open.send(()).unwrap();
        let given_up = tokio::time::Instant::now() + 60 * SECOND;
        while !world.listed().await.is_empty() && tokio::time::Instant::now() < given_up {
            sleep(SECOND / 100).await;
        }
        assert_eq!(call().await.json(), Some("7"), "{skill}");
    };
    tokio::join!(check("bill_block"), check("bill_block_again"));
}

#[tokio::test(start_paused = true)]
async fn a_program_with_other_options_neither_replays_a_key_nor_runs_it_again() {
    let (world, mut outcomes) = (World::default(), Vec::new());
    for options in ["--db test", "--db live", "--db test"] {
        let mut process = world.process();
        process.info.options = options.into();
        let executor = process.builder(&SKILLS).build().unwrap();
        let reply = executor.call_json("bill_pay", r#"{"cents": 5}"#).idempotency_key("a").await;
        outcomes.push((code(&reply).to_owned(), message(&reply).contains("other options")));
    }
    let ok = ("ok".to_owned(), false);
    assert_eq!(outcomes, [ok.clone(), ("INVALID_INPUT".to_owned(), true), ok]);
    assert_eq!(world.effects.all(), ["pay 5"]);
}
