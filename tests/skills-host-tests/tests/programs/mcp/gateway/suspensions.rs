//! Orders for a tool whose name has a prefix in one run, and none in another.

use std::fs;

use serde_json::{Value, json};

use super::{Site, act, offered};
use crate::mcp::{Client, code, until};
use crate::{Run, feed};

fn health(site: &Site, words: &[&str]) -> Run {
    feed(site.command(&["health"]).args(words), b"")
}

/// A gateway that has put the tool `name` in the history.
fn serve_until_known(site: &Site, name: &str) -> Client {
    let client = site.serve(&[]);
    until(|| health(site, &[name]).status == 0);
    client
}

/// Ends a gateway as if a minute ago, so that the next one does not start in the same second.
fn stop(site: &Site, gateway: Client) {
    drop(gateway);
    let history = rusqlite::Connection::open(site.path("history/history.sqlite3")).unwrap();
    let sql = "UPDATE facts SET value = value - 60 WHERE name = 'started';
               UPDATE versions SET last_seen = last_seen - 60;
               UPDATE suspensions SET last_seen = last_seen - 60";
    history.execute_batch(sql).unwrap();
}

#[track_caller]
fn order(site: &Site, words: &[&str]) {
    let run = health(site, words);
    assert_eq!(run.status, 0, "{}", run.stderr);
}

fn code_of_call(site: &Site, name: &str) -> Value {
    site.run(&["call", name]).json()["error"]["code"].take()
}

/// `a_act` is suspended, and then `b` does not start, so that the tool is served as `act`.
fn suspended_under_another_name() -> (Site, Client) {
    let site = Site::new(&["a", "b"]);
    let first = serve_until_known(&site, "a_act");
    order(&site, &["--suspend", "a_act"]);
    stop(&site, first);
    site.write("b/broken", "");
    let second = serve_until_known(&site, "act");
    (site, second)
}

#[test]
fn a_suspension_holds_whether_or_not_the_name_clashes_this_time() {
    let (site, mut client) = suspended_under_another_name();
    assert_eq!(code_of_call(&site, "act"), "SUSPENDED");
    assert_eq!(code(&client.call("act", json!({}))), "SUSPENDED");
    order(&site, &["--restore", "a_act"]);
    until(|| client.call("act", json!({}))["isError"] == false);

    order(&site, &["--suspend", "act"]);
    fs::remove_file(site.path("b/broken")).unwrap();
    assert_eq!(code_of_call(&site, "a_act"), "SUSPENDED");
}

#[test]
fn health_shows_an_order_under_the_other_name_and_says_how_to_end_it() {
    let (site, client) = suspended_under_another_name();
    stop(&site, client);
    let suspension = || health(&site, &["act", "--json"]).json()[0]["suspension"].take();
    assert_eq!(suspension(), "operator");
    let refused = health(&site, &["--restore", "act"]);
    assert_eq!(refused.status, 2);
    assert!(refused.stderr.contains("`health --restore a_act@1`"), "{}", refused.stderr);
    let restored = health(&site, &["--restore", "a_act@1", "--json"]).json();
    assert_eq!(restored[0]["skill"], "act@1", "{restored}");
    assert_eq!(suspension(), Value::Null);
    assert_eq!(code_of_call(&site, "act"), Value::Null);
    assert!(health(&site, &["act"]).stdout.contains("restored at"), "it is judged afresh");
}

#[test]
fn restoring_one_name_leaves_the_order_under_the_other() {
    let (site, client) = suspended_under_another_name();
    order(&site, &["--suspend", "act"]);
    stop(&site, client);
    fs::remove_file(site.path("b/broken")).unwrap();
    let mut client = site.serve(&[]);
    assert_eq!(code(&client.call("b_act", json!({}))), "SUSPENDED");
    order(&site, &["--restore", "act"]);
    until(|| client.call("b_act", json!({}))["isError"] == false);
    assert_eq!(code(&client.call("a_act", json!({}))), "SUSPENDED");
}

#[test]
fn an_order_can_be_ended_although_no_gateway_has_served_its_name() {
    let site = Site::new(&["a", "b"]);
    site.write("b/broken", "");
    stop(&site, serve_until_known(&site, "act"));
    fs::remove_file(site.path("b/broken")).unwrap();
    order(&site, &["--suspend", "a_act", "--mcp-config", "servers.json"]);
    site.write("b/broken", "");
    assert_eq!(code_of_call(&site, "act"), "SUSPENDED");
    order(&site, &["--restore", "a_act"]);
    assert_eq!(code_of_call(&site, "act"), Value::Null);
    assert_eq!(health(&site, &["--restore", "a_act"]).status, 2, "the name is now unknown");
}

fn set_tools(site: &Site, server: &str, names: &[&str]) {
    let tools = names.iter().map(|name| json!({"name": name, "inputSchema": {}}));
    site.write(&format!("{server}/tools.json"), Value::from_iter(tools));
}

/// Changes the list of a running server, which tells the gateway through its first tool.
fn change_tools(site: &Site, client: &mut Client, server: &str, names: &[&str]) {
    let before = offered(client).len();
    set_tools(site, server, names);
    client.call(names[0], act("change"));
    until(|| offered(client).len() != before);
}

#[track_caller]
fn await_code(client: &mut Client, tool: &str, expected: Value) {
    until(|| *code(&client.call(tool, json!({}))) == expected);
}

/// Suspends and restores `tool`, which shows that the recorder has followed all that came before.
fn await_recorder(site: &Site, client: &mut Client, tool: &str) {
    order(site, &["--suspend", tool]);
    await_code(client, tool, json!("SUSPENDED"));
    order(site, &["--restore", tool]);
    await_code(client, tool, Value::Null);
}

/// `a` has `act`, and then `b` lists one too, which is served as `b_act`.
fn with_a_late_namesake() -> (Site, Client) {
    let site = Site::new(&["a", "b"]);
    set_tools(&site, "a", &["ask", "act"]);
    set_tools(&site, "b", &["bid"]);
    let mut client = serve_until_known(&site, "act");
    change_tools(&site, &mut client, "b", &["bid", "act"]);
    until(|| health(&site, &["b_act"]).status == 0);
    (site, client)
}

#[test]
fn an_order_for_a_name_that_becomes_free_holds_until_it_is_restored() {
    let (site, mut client) = with_a_late_namesake();
    order(&site, &["--suspend", "act"]);
    await_code(&mut client, "act", json!("SUSPENDED"));
    assert_eq!(client.call("b_act", json!({}))["isError"], false);

    change_tools(&site, &mut client, "a", &["ask"]);
    await_code(&mut client, "b_act", json!("SUSPENDED"));
    change_tools(&site, &mut client, "a", &["ask", "act"]);
    await_recorder(&site, &mut client, "bid");
    assert_eq!(code(&client.call("b_act", json!({}))), "SUSPENDED", "no server's list lifts it");
    order(&site, &["--restore", "act"]);
    await_code(&mut client, "b_act", Value::Null);
}

#[test]
fn a_tool_with_two_orders_stays_suspended_when_one_ends_and_it_loses_the_others_name() {
    let (site, mut client) = with_a_late_namesake();
    order(&site, &["--suspend", "act"]);
    order(&site, &["--suspend", "b_act"]);
    change_tools(&site, &mut client, "a", &["ask"]);
    await_recorder(&site, &mut client, "bid");
    order(&site, &["--restore", "b_act"]);
    await_recorder(&site, &mut client, "bid");

    change_tools(&site, &mut client, "a", &["ask", "act"]);
    await_recorder(&site, &mut client, "bid");
    assert_eq!(code(&client.call("b_act", json!({}))), "SUSPENDED", "no server's list lifts it");
    assert_eq!(code(&client.call("act", json!({}))), "SUSPENDED");
}

#[test]
fn a_tool_that_is_restored_while_it_is_away_runs_when_it_returns() {
    let site = Site::new(&["a"]);
    set_tools(&site, "a", &["ask", "act"]);
    let mut client = serve_until_known(&site, "act");
    order(&site, &["--suspend", "act"]);
    await_code(&mut client, "act", json!("SUSPENDED"));
    change_tools(&site, &mut client, "a", &["ask"]);
    // The orders for `ask` show that the recorder has followed the change, and then the restore.
    order(&site, &["--suspend", "ask"]);
    await_code(&mut client, "ask", json!("SUSPENDED"));
    order(&site, &["--restore", "act"]);
    order(&site, &["--restore", "ask"]);
    await_code(&mut client, "ask", Value::Null);

    change_tools(&site, &mut client, "a", &["ask", "act"]);
    await_code(&mut client, "act", Value::Null);
}
