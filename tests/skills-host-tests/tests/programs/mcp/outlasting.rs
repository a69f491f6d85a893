//! Questions and tasks that outlast a timer or a failure of the store. The server runs on the
//! test's runtime, whose clock can be moved on.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use serde_json::{Value, json};
use skills_core::journal::{
    Error, Filter, Info, Journal, MemoryJournal, Record, Revision, Row, StoreFuture, Table,
};
use skills_core::{Builder, Caller, CodedError, Context, Contract, Executor, payload};
use skills_host::mcp::{Access, Grant, Server};
use tokio::sync::{Notify, mpsc};
use tokio::time::{advance, pause, resume, sleep};

use super::asking::{ANN, answered, assert_refused};
use super::call;
use super::http::Site;

/// A store whose writes fail on demand.
#[derive(Default)]
struct Flaky {
    store: MemoryJournal,
    fails: AtomicBool,
}

impl Journal for Flaky {
    fn info(&self) -> &Info {
        self.store.info()
    }

    fn append(&self, row: &Row<'_>) {
        self.store.append(row);
    }

    fn flush(&self) -> StoreFuture<'_, ()> {
        self.store.flush()
    }

    fn rows<'a>(&'a self, filter: &'a Filter) -> StoreFuture<'a, Vec<Row<'static>>> {
        self.store.rows(filter)
    }

    fn get<'a>(&'a self, table: Table, name: &'a str) -> StoreFuture<'a, Option<Record>> {
        self.store.get(table, name)
    }

    fn put<'a>(
        &'a self,
        table: Table,
        name: &'a str,
        expected: Option<Revision>,
        value: &'a str,
    ) -> StoreFuture<'a, Option<Revision>> {
        match self.fails.load(SeqCst) {
            true => Box::pin(async { Err(Error::new("the disk is full")) }),
            false => self.store.put(table, name, expected, value),
        }
    }

    fn delete<'a>(&'a self, table: Table, name: &'a str, at: Revision) -> StoreFuture<'a, bool> {
        self.store.delete(table, name, at)
    }

    fn unfinished(&self) -> StoreFuture<'_, Vec<(String, Record)>> {
        self.store.unfinished()
    }

    fn is_alive<'a>(&'a self, process: &'a str) -> StoreFuture<'a, bool> {
        self.store.is_alive(process)
    }
}

/// The address of a server that takes one call at a time, and makes a task of each long one.
struct Pump(String, Arc<Flaky>);

fn contract(timeout_ms: u64) -> Contract {
    let mut contract = Contract::new("pump_run", "Runs the pump.");
    contract.timeout_ms = timeout_ms;
    contract
}

impl Pump {
    async fn serve(register: impl FnOnce(Builder) -> Builder) -> Self {
        let store = Arc::new(Flaky::default());
        let executor = register(Executor::builder().only([""; 0]).journal(store.clone()));
        let server = Server::builder(executor.build().unwrap()).task_after(Duration::ZERO);
        let access = Access::authenticator(async |_| Ok(Grant::new(Caller::new("ann"))));
        let app = server.max_in_flight(1).build().unwrap().router(access);
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap().to_string();
        tokio::spawn(axum::serve(listener, app).into_future());
        Self(address, store)
    }

    async fn send(&self, method: &'static str, params: Value) -> Value {
        let site = Site(self.0.clone());
        let send = move || super::asking::send(&site, ANN, method, params);
        tokio::task::spawn_blocking(send).await.unwrap()
    }

    async fn run(&self) -> Value {
        self.send("tools/call", call("pump_run", json!({}))).await
    }

    async fn end_of(&self, task: &Value) -> Value {
        for _ in 0..3000 {
            let task = self.send("tasks/get", json!({"taskId": task["taskId"]})).await;
            if task["status"] != "working" {
                return task;
            }
            sleep(Duration::from_millis(10)).await;
        }
        panic!("the task does not end");
    }
}

async fn skip(seconds: u64) {
    pause();
    advance(Duration::from_secs(seconds)).await;
    resume();
}

#[tokio::test]
async fn a_call_that_goes_on_without_its_answer_is_not_cancelled_with_its_question() {
    #[payload]
    struct Speed {
        litres: u8,
    }
    let (sender, mut was_cancelled) = mpsc::unbounded_channel();
    let skill = move |_: Value, cx: Context| {
        let sender = sender.clone();
        async move {
            let litres = cx.ask::<Speed>("How fast?").await.map_or(1, |it| it.litres);
            sleep(Duration::from_millis(200)).await;
            sender.send(cx.is_cancelled()).unwrap();
            Ok::<_, CodedError>(litres)
        }
    };
    let pump = Pump::serve(|it| it.register(contract(60_000), skill)).await;
    assert_eq!(pump.run().await["resultType"], "input_required");
    skip(361).await;
    assert_eq!(was_cancelled.recv().await, Some(false));
}

#[tokio::test]
async fn a_confirmation_that_the_store_could_not_record_is_used_up_all_the_same() {
    let mut contract = contract(60_000);
    contract.confirm = Some("Run it?".to_owned());
    let skill = async |_: Value, _| Ok::<_, CodedError>("ran");
    let pump = Pump::serve(|it| it.register(contract, skill)).await;
    let answer = async |asked: &Value, action| {
        let call = answered(call("pump_run", json!({})), asked, action, Value::Null);
        pump.send("tools/call", call).await
    };
    for action in ["decline", "accept"] {
        let asked = pump.run().await;
        pump.1.fails.store(true, SeqCst);
        let again = answer(&asked, action).await;
        if action == "accept" {
            assert_eq!(answer(&again, action).await["content"][0]["text"], "ran");
        }
        assert_refused(&answer(&asked, "accept").await, "has been used");
        pump.1.fails.store(false, SeqCst);
        assert_refused(&answer(&asked, "accept").await, "has been used");
    }
}

#[tokio::test]
async fn a_task_does_not_store_a_secret_that_an_interceptor_put_in() {
    let mut contract = contract(61_000);
    let token = json!({"type": "string", "writeOnly": true});
    contract.input_schema = json!({"type": "object", "properties": {"token": token}});
    let skill = async |input: Value, _| {
        sleep(Duration::from_millis(500)).await;
        Ok::<_, CodedError>(input)
    };
    let pump = Pump::serve(|it| {
        it.register(contract, skill).intercept(async |call, next| {
            next.run(call.with_json(r#"{"token": "hunter-twenty-two"}"#)).await
        })
    })
    .await;
    let end = pump.end_of(&pump.run().await).await.to_string();
    assert!(end.contains("repeats a secret") && !end.contains("hunter"), "{end}");
}

#[tokio::test]
async fn a_task_whose_result_cannot_be_stored_makes_room_and_keeps_trying() {
    let may_end = Arc::new(Notify::new());
    let waits_for = Arc::clone(&may_end);
    let skill = move |_: Value, _| {
        let may_end = Arc::clone(&waits_for);
        async move {
            may_end.notified().await;
            Ok::<_, CodedError>("ran")
        }
    };
    let other = Contract::new("pump_look", "Looks at the pump.");
    let look = async |_: Value, _| Ok::<_, CodedError>("seen");
    let pump =
        Pump::serve(|it| it.register(contract(3_600_000), skill).register(other, look)).await;
    let task = pump.run().await;
    pump.1.fails.store(true, SeqCst);
    may_end.notify_one();
    let mut has_room = false;
    for _ in 0..10 {
        pause();
        sleep(Duration::from_secs(15)).await;
        resume();
        has_room |= pump.send("tools/call", call("pump_look", json!({}))).await["isError"] == false;
    }
    assert!(has_room);
    pump.1.fails.store(false, SeqCst);
    skip(60).await;
    assert!(pump.end_of(&task).await.to_string().contains("could not be stored"));
}

#[tokio::test]
async fn a_task_that_times_out_says_that_its_write_succeeded_and_has_named_its_call() {
    let skill = async |_: Value, cx: Context| {
        cx.cancelled().await;
        sleep(Duration::from_millis(200)).await;
        Ok::<_, CodedError>("ran")
    };
    let pump = Pump::serve(|it| it.register(contract(61_000), skill)).await;
    let task = pump.run().await;
    sleep(Duration::from_millis(300)).await;
    skip(61).await;
    let result = pump.end_of(&task).await["result"].take();
    assert_eq!(super::code(&result), "TIMEOUT");
    assert!(result["content"].to_string().contains("succeeded after that"), "{result}");
    let call_id = result["_meta"]["skills/call_id"].as_str().unwrap();
    assert_eq!(task["statusMessage"], format!("call {call_id}"));
}
