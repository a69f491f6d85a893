//! Long calls as tasks. `served` makes a task of a call after 300 ms.

use serde_json::{Value, json};

use super::asking::{ANN, BOB, Office, send};
use super::http::Site;
use super::{call, until};

/// The `params` that name the new task.
fn begin(site: &Site, tool: &str, arguments: Value) -> Value {
    let task = send(site, ANN, "tools/call", call(tool, arguments));
    assert_eq!(task["resultType"], "task", "{task}");
    json!({"taskId": task["taskId"]})
}

/// The task, once it is no longer working.
fn next(site: &Site, task: &Value) -> Value {
    until(|| send(site, ANN, "tasks/get", task.clone())["status"] != "working");
    send(site, ANN, "tasks/get", task.clone())
}

#[test]
fn a_task_outlives_its_server_and_is_only_for_its_caller_while_that_may_call() {
    let office = Office::new();
    let (mut server, site) = office.server(&[]);
    let task = begin(&site, "vault_move", json!({"milliseconds": 1500}));
    for method in ["tasks/get", "tasks/cancel"] {
        for token in [BOB, "the-token-of-ann-on-leave"] {
            assert_eq!(send(&site, token, method, task.clone())["code"], -32602);
        }
    }
    server.terminate();
    assert!(server.0.wait().unwrap().success());

    let (_server, site) = office.server(&[]);
    let done = next(&site, &task);
    assert_eq!(
        (&done["status"], &done["result"]["content"][0]["text"]),
        (&json!("completed"), &json!("moved"))
    );
    assert_eq!(send(&site, BOB, "tasks/get", task)["code"], -32602);
    assert_eq!(office.effects(), ["moved"]);
}

#[test]
fn a_task_whose_process_is_killed_fails() {
    let office = Office::new();
    let ((server, site), (_other, second)) = (office.server(&[]), office.server(&[]));
    let task = begin(&site, "vault_move", json!({"milliseconds": 600_000}));
    assert_eq!(send(&second, ANN, "tasks/get", task.clone())["status"], "working");
    drop(server);
    let failed = next(&second, &task);
    assert!(
        failed["status"] == "failed" && failed["error"]["message"].to_string().contains("died")
    );
    assert!(failed["statusMessage"].as_str().unwrap().starts_with("call "), "{failed}");
}

#[test]
fn another_server_answers_and_cancels_a_task() {
    let office = Office::new();
    let ((_one, site), (_other, second)) = (office.server(&[]), office.server(&[]));
    let task = begin(&site, "confirm_delete", json!({"filename": "a"}));
    let asked = next(&second, &task);
    assert_eq!(asked["inputRequests"]["consent"]["params"]["message"], r#"Delete "a"?"#);
    let mut update = task.clone();
    update["inputResponses"] =
        json!({"consent": {"action": "accept", "content": {"confirm": true}}});
    send(&second, ANN, "tasks/update", update);
    assert_eq!(next(&second, &task)["result"]["structuredContent"], true);

    let task = begin(&site, "slow_compute", json!({"seconds": 200}));
    send(&second, ANN, "tasks/cancel", task.clone());
    assert_eq!(next(&second, &task)["status"], "cancelled");
}

#[test]
fn a_shutdown_gives_the_write_of_a_task_its_grace_and_says_how_it_ended() {
    let office = Office::new();
    let (mut server, site) = office.server(&["--grace", "1ms"]);
    let task = begin(&site, "vault_move", json!({"milliseconds": 3500}));
    server.terminate();
    server.0.wait().unwrap();
    assert_eq!(office.effects(), ["moved"]);
    let (_server, site) = office.server(&[]);
    let message = next(&site, &task)["error"]["message"].to_string();
    assert!(
        message.contains("server stopped") && message.contains("succeeded after that"),
        "{message}"
    );
}

#[test]
fn a_stored_result_holds_no_secret() {
    let office = Office::new();
    let (server, site) = office.server(&[]);
    let task =
        begin(&site, "vault_move", json!({"milliseconds": 1000, "token": "hunter-twenty-two"}));
    assert!(next(&site, &task)["result"].to_string().contains("repeats a secret"));
    drop(server);
    let files = std::fs::read_dir(office.path("history")).unwrap();
    let stored: Vec<u8> =
        files.flat_map(|it| std::fs::read(it.unwrap().path()).unwrap_or_default()).collect();
    let stored = String::from_utf8_lossy(&stored);
    assert!(stored.contains("repeats a secret") && !stored.contains("hunter-twenty-two"));
}

#[test]
fn a_call_that_cannot_be_stored_stays_an_ordinary_one_and_is_still_confirmed() {
    use skills_core::journal::{Journal, MemoryJournal, Table};
    use skills_core::{CodedError, Contract, Executor};
    use skills_host::mcp::{Access, Grant, Server};

    let full = std::sync::Arc::new(MemoryJournal::default());
    let fill = |name: &str, bytes| {
        let value = " ".repeat(bytes);
        futures_util::FutureExt::now_or_never(full.put(Table::Outcomes, name, None, &value))
            .unwrap()
    };
    assert!(fill("a", full.info().capacity as usize - 200).is_ok() && fill("b", 0).is_err());
    let mut contract = Contract::new("pump_run", "Runs the pump.");
    (contract.timeout_ms, contract.confirm) = (61_000, Some("Run it?".to_owned()));
    let executor = Executor::builder().only([""; 0]).journal(full.clone());
    let executor = executor.register(contract, async |_: Value, _| {
        tokio::time::sleep(std::time::Duration::from_millis(200)).await;
        Ok::<_, CodedError>("ran")
    });
    let server = Server::builder(executor.build().unwrap()).task_after(Default::default());
    let access = Access::authenticator(async |_| Ok(Grant::new(skills_core::Caller::new("ann"))));
    let (_runtime, site) = super::embedded::host(server.build().unwrap().router(access), false);

    // The first yes cannot be recorded, so the question is put again, by a call that is parked.
    let mut pump = call("pump_run", json!({}));
    for _ in 0..2 {
        pump["requestState"] = send(&site, ANN, "tools/call", pump.clone())["requestState"].take();
        pump["inputResponses"] = json!({"confirm": {"action": "accept"}});
    }
    assert_eq!(send(&site, ANN, "tools/call", pump.clone())["content"][0]["text"], "ran");
    assert_eq!(send(&site, ANN, "tools/call", pump)["code"], -32602);
}
