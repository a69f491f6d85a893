//! The shipped alert rules, in promtool.

use std::process::Command;

use serde_json::json;

use super::{CHIEF, Program};
use crate::feed;
use crate::mcp::until;

const FOLDER: &str = env!("CARGO_MANIFEST_DIR");

fn test_rules(file: impl AsRef<std::ffi::OsStr>) {
    let run = feed(Command::new("promtool").args(["test", "rules"]).arg(file), b"");
    assert_eq!(run.status, 0, "{}{}", run.stdout, run.stderr);
}

#[test]
#[ignore = "needs promtool"]
fn each_rule_fires_and_ends_on_time() {
    test_rules(format!("{FOLDER}/outside/alerts.test.yml"));
}

#[test]
#[ignore = "needs promtool"]
fn each_rule_fires_on_the_metrics_of_a_real_server() {
    let program = Program::trips();
    program.leave_a_call_in_doubt();
    assert_eq!(program.run(&["call", "trip_book", "trip=1001"]).status, 1);
    let server = program.serve(&[]);
    server.await_metric(r#"skills_store_up{store="history"} 1"#);
    // The server's first save makes the table.
    until(|| program.database().execute_batch("DROP TABLE slots").is_ok());
    until(|| server.get("/metrics", CHIEF).body.contains(r#"{store="history"} 0"#));

    let metrics = server.get("/metrics", CHIEF).body;
    let samples = metrics.lines().filter(|line| !line.starts_with('#'));
    let series = samples
        .filter_map(|line| line.rsplit_once(' '))
        .map(|(series, value)| json!({"series": series, "values": format!("{value}x40")}));
    let firing = [
        r#"alertname="SkillRed", skill="trip_book", owner="travel-desk", version="1.0.0""#,
        r#"alertname="SkillRed", skill="seat_free", version="1.0.0""#,
        r#"alertname="SkillYellow", skill="trip_pay", version="1.0.0""#,
        r#"alertname="SkillUndoFailed", skill="trip_book", owner="travel-desk", version="1.0.0""#,
        r#"alertname="SkillUndoFailed", skill="seat_free", version="1.0.0""#,
        r#"alertname="SkillWriteInDoubt", skill="trip_book", owner="travel-desk", version="1.0.0""#,
        r#"alertname="SkillWriteInDoubt", skill="trip_pay", version="1.0.0""#,
        r#"alertname="SkillStoreDown""#,
    ];
    let test = json!({
        "rule_files": [format!("{FOLDER}/../../skills-host/prometheus/alerts.yml")],
        "tests": [{
            "interval": "1m",
            "input_series": Vec::from_iter(series),
            "promql_expr_test": [{
                "expr": r#"sum by (alertname, skill, owner, version) (ALERTS{alertstate="firing"})"#,
                "eval_time": "35m",
                "exp_samples": firing.map(|labels| json!({"labels": format!("{{{labels}}}"), "value": 1})),
            }],
        }],
    });
    std::fs::write(program.path("test.yml"), test.to_string()).unwrap();
    test_rules(program.path("test.yml"));
}
