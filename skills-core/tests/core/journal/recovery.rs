use skills_core::CallId;
use skills_core::journal::Settlement;

use super::*;

/// Books as ada, and returns once the call has ended or its process is dead.
async fn book(executor: &Executor) -> Reply {
    executor.call_json("tour_book", r#"{"tour": "t"}"#).caller(ada()).await
}

/// The effects so far, all of which must be ada's.
fn effects(world: &World) -> Vec<String> {
    world.effects.all().iter().map(|it| it.strip_suffix(" by ada").unwrap().to_owned()).collect()
}

/// Has the process of a new executor die in the step `at`, and gives the call's id.
async fn crash(world: &World, at: &'static str) -> CallId {
    world.script(at, &[Act::Die]);
    book(&world.start()).await.call_id()
}

#[tokio::test(start_paused = true)]
async fn a_run_whose_process_died_is_undone_once_as_its_caller_and_never_while_it_lives() {
    let world = World::default();
    let servers = [world.start(), world.start()];
    world.script("price", &[Act::Take(SECOND / 2)]);
    let meanwhile = async {
        sleep(SECOND / 4).await;
        assert_eq!(world.listed().await, []);
        (servers[0].recover().await.unwrap(), servers[1].recover().await.unwrap())
    };
    let (reply, undone) = tokio::join!(book(&servers[0]), meanwhile);
    assert_eq!((code(&reply), undone), ("ok", (0, 0)));
    assert_eq!(world.store.unfinished().await.unwrap(), []);

    crash(&world, "price").await;
    assert_eq!(world.listed().await, [(Trouble::AwaitsRecovery, "tour_refund".into())]);
    let mut other = world.process();
    other.info.options = "--root elsewhere".into();
    assert_eq!(other.builder(&SKILLS).build().unwrap().recover().await.unwrap(), 0);

    world.script("refund", &[Act::Take(SECOND / 2)]);
    let (one, two) = tokio::join!(servers[0].recover(), servers[1].recover());
    assert_eq!(one.unwrap() + two.unwrap(), 1);
    assert_eq!(effects(&world)[4..], ["hold", "charge", "price", "refund", "release"]);
    assert_eq!(world.listed().await, []);
    assert_eq!(
        world.rows().await.pop().unwrap(),
        (Event::Recovery, "tour_book".into(), "undone".into())
    );
}

#[tokio::test(start_paused = true)]
async fn a_write_that_was_running_waits_for_an_operator() {
    let cases = [
        ("hold", Settlement::Undo, &["hold"][..]),
        ("charge", Settlement::Undo, &["hold", "charge", "release"]),
        ("ship", Settlement::Undo, &["hold", "charge", "price", "ship", "refund", "release"]),
        ("ship", Settlement::Keep, &["hold", "charge", "price", "ship"]),
    ];
    for (at, settlement, expected) in cases {
        let world = World::default();
        let (id, server) = (crash(&world, at).await, world.start());
        assert_eq!(server.recover().await.unwrap(), 0);
        assert_eq!(effects(&world).last().unwrap(), at);
        assert_eq!(world.listed().await, [(Trouble::InDoubt, format!("tour_{at}"))]);

        server.settle(id, settlement.clone()).await.unwrap();
        assert_eq!(effects(&world), expected);
        assert!(server.settle(id, settlement).await.unwrap_err().to_string().contains("neither"));
    }
}

#[tokio::test(start_paused = true)]
async fn an_undo_step_that_is_cut_short_runs_again_only_if_it_is_idempotent() {
    let cases = [
        ("release", &["refund", "release", "release"][..], None),
        ("refund", &["refund", "release"], Some((Trouble::InDoubt, "tour_refund".to_owned()))),
    ];
    for (at, undone, listed) in cases {
        let world = World::default();
        world.script("ship", &[Act::DeclineAfter(Duration::ZERO)]);
        crash(&world, at).await;
        for _ in 0..2 {
            world.start().recover().await.unwrap();
        }
        assert_eq!(effects(&world)[3..], *undone);
        assert_eq!(world.listed().await, Vec::from_iter(listed));
        assert_eq!(HashSet::<_>::from_iter(world.keys_of(at)).len(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn an_undo_step_that_fails_is_gone_or_no_longer_fits_is_listed() {
    let world = World::default();
    let id = crash(&world, "price").await;
    let without_refund = || world.process().builder(&["tour_release"]);
    assert_eq!(without_refund().build().unwrap().recover().await.unwrap(), 0);
    let listed = world.start().journal().unsettled().await.unwrap().remove(0);
    assert!(listed.reason.contains("has had the undo skill `tour_refund@1`"), "{}", listed.reason);
    assert_eq!(listed.undos[0].input.as_deref(), Some(r#"{"tour":"t"}"#));

    let mut changed = skills_core::Contract::new("tour_refund", "Takes a number now.");
    changed.input_schema = serde_json::json!({"properties": {"tour": {"type": "integer"}}});
    let refund = async |_: serde_json::Value, _| Ok::<_, skills_core::CodedError>(());
    without_refund().register(changed, refund).build().unwrap().recover().await.unwrap();
    assert_eq!(world.listed().await, [(Trouble::NotUndone, "tour_refund".into())]);

    let server = world.start();
    world.script("refund", &[Act::DeclineAfter(Duration::ZERO)]);
    let error = server.settle(id, Settlement::Undo).await.unwrap_err();
    let end = "`tour_refund` failed with DECLINED; at step `tour_refund`: declined";
    assert!(error.to_string().ends_with(end), "{error}");
    server.settle(id, Settlement::Undo).await.unwrap();
    assert_eq!(effects(&world)[3..], ["release", "refund"]);
}

#[tokio::test(start_paused = true)]
async fn a_living_run_lists_the_step_that_hung_and_the_undo_step_that_failed() {
    let world = World::default();
    let executor = world.start();
    world.script("charge", &[Act::Hang]);
    book(&executor).await;
    world.script("ship", &[Act::Busy]);
    world.script("refund", &[Act::DeclineAfter(Duration::ZERO)]);
    book(&executor).await;
    executor.drain().await;
    let expected =
        [(Trouble::InDoubt, "tour_charge".into()), (Trouble::NotUndone, "tour_refund".into())];
    assert_eq!(world.listed().await, expected);
    assert_eq!(executor.recover().await.unwrap(), 0);
    assert_eq!(world.listed().await, expected);
}

#[tokio::test(start_paused = true)]
async fn a_caller_with_extensions_or_headers_is_listed_and_never_imitated() {
    let headers = [("x-tenant".to_owned(), "7".to_owned())];
    for (caller, headers) in [(ada().with_extension(7), &[][..]), (ada(), &headers)] {
        let world = World::default();
        world.script("price", &[Act::Die]);
        let (first, server) = (world.start(), world.start());
        let call = first.call_json("tour_book", r#"{"tour": "t"}"#).caller(caller.clone());
        let id = call.headers(headers).await.call_id();
        assert_eq!(server.recover().await.unwrap(), 0);
        assert!(server.settle(id, Settlement::Undo).await.is_err());
        assert!(server.settle(id, Settlement::UndoAs(Caller::owner())).await.is_err());
        assert_eq!((effects(&world).len(), world.listed().await[0].0), (3, Trouble::NotUndone));
        server.settle(id, Settlement::UndoAs(caller)).await.unwrap();
        assert_eq!(effects(&world)[3..], ["refund", "release"]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_undo_input_that_repeats_a_secret_is_not_stored_and_still_serves_its_own_process() {
    let world = World::default();
    let executor = world.start();
    let flow = BillSignSkill.undo(TourReleaseSkill).then(TourPriceSkill);
    world.script("price", &[Act::Busy, Act::Die]);
    flow.run(&executor, "hunter2".to_owned().into()).await.unwrap_err();
    assert_eq!(world.effects.all(), ["sign", "release by owner"]);
    let dying = flow.run(&executor, "hunter2".to_owned().into()).into_future();
    assert!(tokio::time::timeout(5 * SECOND, dying).await.is_err());
    assert_eq!(world.start().recover().await.unwrap(), 0);
    assert_eq!(world.listed().await, [(Trouble::NotUndone, "tour_release".into())]);
}

#[tokio::test(start_paused = true)]
async fn a_keyed_run_that_was_undone_runs_its_steps_again_under_new_keys() {
    let world = World::default();
    let book = async |executor: &Executor| {
        executor.call_json("tour_book", r#"{"tour": "t"}"#).caller(ada()).idempotency_key("k").await
    };
    world.script("price", &[Act::Die]);
    book(&world.start()).await;
    let server = world.start();
    assert_eq!(code(&book(&server).await), "IN_DOUBT");
    assert_eq!((world.listed().await.len(), server.recover().await.unwrap()), (1, 1));
    for _ in 0..2 {
        assert_eq!(code(&book(&server).await), "ok");
    }
    assert_eq!(effects(&world)[3..], ["refund", "release", "hold", "charge", "price", "ship"]);
    let keys = world.keys_of("charge");
    assert_eq!(keys[1], format!("{}#1", keys[0]));
    assert_eq!(world.store.unfinished().await.unwrap(), []);
}

#[tokio::test(start_paused = true)]
async fn a_run_that_was_taken_for_dead_stops_and_undoes_nothing_twice() {
    let world = World::default();
    let process = world.process();
    let (id, paused) = (process.info.process.clone(), process.builder(&SKILLS).build().unwrap());
    world.script("price", &[Act::Take(SECOND / 2)]);
    let meanwhile = async {
        sleep(SECOND / 4).await;
        world.dead.lock().unwrap().insert(id);
        assert_eq!(world.start().recover().await.unwrap(), 1);
        world.dead.lock().unwrap().clear();
    };
    assert_eq!(code(&tokio::join!(book(&paused), meanwhile).0), "IN_DOUBT");
    assert_eq!(effects(&world), ["hold", "charge", "refund", "release", "price"]);
}

#[tokio::test(start_paused = true)]
async fn a_run_waits_for_a_failing_store_and_is_otherwise_undone_once_that_is_back() {
    for (outage, outcome, last) in [(3, "ok", "ship"), (30, "IN_DOUBT", "release")] {
        let world = World::default();
        let executor = world.start();
        world.script("price", &[Act::Take(SECOND / 2)]);
        let meanwhile = async {
            sleep(SECOND / 4).await;
            world.is_broken.store(true, SeqCst);
            sleep(outage * SECOND).await;
            assert_eq!(effects(&world), ["hold", "charge", "price"]);
            world.is_broken.store(false, SeqCst);
        };
        assert_eq!(code(&tokio::join!(book(&executor), meanwhile).0), outcome);
        executor.recover().await.unwrap();
        assert_eq!((effects(&world).pop().unwrap(), world.listed().await), (last.into(), vec![]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_run_whose_undo_step_failed_holds_its_key_until_it_is_settled_as_undone() {
    for (settlement, outcome) in [(Settlement::Undo, "ok"), (Settlement::Keep, "DECLINED")] {
        let world = World::default();
        let server = world.start();
        let book = || server.call_json("tour_book", r#"{"tour": "t"}"#).idempotency_key("k");
        world.script("ship", &[Act::DeclineAfter(Duration::ZERO)]);
        world.script("refund", &[Act::DeclineAfter(Duration::ZERO); 2]);
        let id = book().await.call_id();
        server.drain().await;
        server.settle(id, Settlement::Undo).await.unwrap_err();
        assert!(message(&book().await).contains("undoing failed too"));
        world.start().settle(id, settlement).await.unwrap();
        assert_eq!(code(&book().await), outcome);
        assert_eq!(world.keys_of("charge").len(), if outcome == "ok" { 2 } else { 1 });
    }
}

#[tokio::test(start_paused = true)]
async fn a_refusal_to_undo_names_what_differs() {
    let world = World::default();
    let start = |program: &str, options: &str| {
        let mut process = world.process();
        (process.info.program, process.info.options) = (program.into(), options.into());
        process.builder(&SKILLS).build().unwrap()
    };
    world.script("price", &[Act::Die]);
    let id = book(&start("shop in /a", "e")).await.call_id();
    for (program, options, end) in [
        ("till in /a", "e", "by another program, `shop in /a`"),
        ("shop in /b", "e", "in another working folder, `/a` and not `/b`"),
        ("shop in /a", "/a/e", "only their hash is stored"),
        ("shop in /b", "/a/e", "only their hash is stored"),
    ] {
        let error = start(program, options).settle(id, Settlement::Undo).await.unwrap_err();
        let error = error.to_string();
        assert!(error.ends_with(end), "{error}");
        assert_eq!(error.contains("working folder"), program.ends_with("/b"), "{error}");
    }
}
