//! `passport`.

use std::process::Command;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::json;
use skills_core::{Contract, Goal, Version};

use super::{Program, days, runs};

#[test]
fn it_tells_who_called_and_why_input_was_refused() {
    let program = Program::new();
    let server = program.serve(&[]);
    server.read_invoices(30, 0);
    (0..17)
        .for_each(|day| drop(server.call("invoice_read", json!({"date": format!("{day} March")}))));
    (0..8).for_each(|_| drop(server.call("invoice_read", json!({}))));
    server.stop();

    let text = program.succeed(&["passport", "invoice_read"]).stdout;
    for part in [
        "invoice_read 1.2.0  green",
        "accounts-payable",
        "finance, documents",
        "120 minutes from 30 successful calls",
        "chief  55  100%",
        "68% of refusals: /date must match",
        "32% of refusals: /date is required",
        "Each invoice that was misread is now an example case.",
    ] {
        assert!(text.contains(part), "{part:?} is not in\n{text}");
    }
    let stored = std::fs::read(program.path("history/history.sqlite3")).unwrap();
    assert!(!String::from_utf8_lossy(&stored).contains("March"));
    assert!(!program.path("history/samples.sqlite3").exists());
}

#[test]
fn counts_fall_on_their_day_weekday_and_hour() {
    let program = Program::new();
    let today = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() / 86_400;
    // The Thursday of last week, since 1970 began on one.
    let thursday = today / 7 * 7 - 7;
    let contract = Contract::new("clock_read", "Tells the time.");
    let at = |day, hour| UNIX_EPOCH + days(day) + Duration::from_hours(hour);
    let counts = [(at(thursday, 0), 7), (at(thursday, 23), 30), (at(today - 30, 12), 1000)];
    program
        .history()
        .import(counts.map(|(time, calls)| (&contract, time, runs(calls, 0))))
        .unwrap();

    let passport = program.passport("clock_read");
    let days = passport["days"].as_array().unwrap();
    let called: Vec<_> = days.iter().filter(|day| day["calls"] != 0).collect();
    assert_eq!((days.len(), called.len(), &called[0]["calls"]), (30, 1, &json!(37)));
    assert!(days.iter().all(|day| (day["light"] == "green") == (day["calls"] != 0)));
    let hours = &passport["usage"]["by_weekday"][3];
    assert_eq!(
        (&hours[0], &hours[23], &passport["month"]["calls"]),
        (&json!(7), &json!(30), &json!(37))
    );
}

#[test]
fn each_version_has_its_changes_its_worth_and_its_effect_on_health() {
    let program = Program::new();
    let mut contract = Contract::new("clock_read", "Tells the time.");
    for (minor, value, unit, faults) in
        [(0, 9.0, "EUR", 0), (1, 2.0, "minutes", 0), (2, 3.0, "minutes", 10)]
    {
        contract.version = Version::new(1, minor, 0);
        contract.goal = Some(Goal::new("Saves time.", value, unit));
        contract.timeout_ms = 1000 - minor;
        program.import(&contract, days(9 - minor), runs(100, faults));
    }

    let passport = program.passport("clock_read");
    assert_eq!(passport["goal"]["total"], 100.0 * 2.0 + 90.0 * 3.0);
    let versions = &passport["versions"];
    assert_eq!(
        (&versions[0]["version"], &versions[0]["hash"]),
        (&json!("1.2.0"), &passport["hash"])
    );
    assert!(versions[0]["changes"].to_string().contains("998"), "{versions}");
    assert_eq!(
        (&versions[2]["changes"], &versions[2]["first_seen"]),
        (&json!([]), &passport["first_seen"])
    );
    let text = program.succeed(&["passport", "clock_read"]).stdout;
    assert!(text.contains("red, compliance 90.00% (-10.00 points)"), "{text}");
    assert_eq!(passport["last_fault"], versions[0]["first_seen"]);
    assert!(text.contains("in the server's log. The last was at"), "{text}");
}

#[test]
fn a_commit_is_credited_to_the_next_version_that_was_served() {
    let program = Program::new();
    let git = |arguments: &[&str], author: &str, ago| {
        let date = format!(
            "{} +0000",
            (SystemTime::now() - days(ago)).duration_since(UNIX_EPOCH).unwrap().as_secs()
        );
        let mut git = Command::new("git");
        git.env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("GIT_COMMITTER_DATE", date);
        git.args(["-c", &format!("user.name={author}"), "-c", "user.email=test@example.com"]);
        assert!(git.args(arguments).current_dir(&program.0).output().unwrap().status.success());
    };
    let source = program.path(program.passport("invoice_read")["source"].as_str().unwrap());
    std::fs::create_dir_all(source.parent().unwrap()).unwrap();
    git(&["init"], "", 0);
    for (author, ago, file) in
        [("first", 9, &source), ("second", 4, &source), ("elsewhere", 3, &program.path("other"))]
    {
        std::fs::write(file, author).unwrap();
        git(&["add", file.to_str().unwrap()], author, ago);
        git(&["commit", "-m", "Work"], author, ago);
    }
    program.import(&Contract::new("invoice_read", "Reads an invoice."), days(5), runs(100, 0));

    let versions = &program.passport("invoice_read")["versions"];
    assert_eq!(versions[0]["contributors"], json!([{"name": "second", "commits": 1}]));
    assert_eq!(versions[1]["contributors"], json!([{"name": "first", "commits": 1}]));
}

#[test]
fn users_text_cannot_command_the_terminal() {
    let (program, text) = (Program::new(), "one\x1b]0;title\x07\u{9b}2J\rtwo");
    let mut contract = Contract::new("clock_read", text);
    (contract.owner, contract.note) = (Some(text.into()), Some(text.into()));
    contract.goal = Some(Goal::new(text, 1.0, text));
    let mut tally = runs(1, 0);
    tally.callers.add(format!("{text}\nVersions"), 1);
    program.import(&contract, Duration::ZERO, tally);

    let shown = program.succeed(&["passport", "clock_read", "--color", "always"]).stdout;
    assert_eq!(shown.matches("one ]0;title  2J two").count(), 6, "{shown:?}");
    assert!(!shown.contains("\nVersions"));
}

#[test]
fn the_fault_behind_the_light_heads_the_errors_with_the_time_when_it_rose() {
    let (program, contract) = (Program::new(), Contract::new("clock_read", "Tells the time."));
    let add = |ago, timeouts, refusals| {
        let mut tally = runs(1000, timeouts);
        tally.calls += refusals;
        tally.errors.extend([("TIMEOUT".into(), timeouts), ("INVALID_INPUT".into(), refusals)]);
        program.import(&contract, ago, tally);
    };
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap();
    add(days(9), 1, 50_000);
    for (hours, timeouts) in [(4, 2), (3, 1), (2, 400), (1, 500), (0, 450)] {
        add(Duration::from_hours(hours), timeouts, 600);
    }

    let passport = program.passport("clock_read");
    let first = &passport["errors"][0];
    assert_eq!((&first["code"], &first["kind"]), (&json!("TIMEOUT"), &json!("fault")));
    assert_eq!(first["recent"], 450);
    assert_eq!(first["first_day"], passport["days"][20]["date"]);
    // The clock may pass into the next step of five minutes meanwhile.
    let times = [0, 300].map(|late| (now.as_secs() + late - 7200) % 86_400 / 300 * 5);
    let times = times.map(|minutes| format!("{:02}:{:02} UTC", minutes / 60, minutes % 60));
    let cause = passport["cause"].as_str().unwrap();
    assert!(
        cause.starts_with("TIMEOUT since about 2") && times.iter().any(|it| cause.ends_with(it)),
        "{cause}"
    );
    let page = program.page(&[]);
    assert!(page.contains(cause) && page.contains("Red and yellow days"));
    assert!(page.find("<code>TIMEOUT").unwrap() < page.find("<code>INVALID_INPUT").unwrap());
}

#[test]
fn a_call_that_was_judged_wrong_adds_no_value() {
    let program = Program::new();
    let server = program.serve(&["--sample", "invoice_read=1", "--min-reviews", "4"]);
    server.read_invoices(10, 0);
    server.stop();
    let samples = program.succeed(&["review", "--json"]).json();
    for (sample, verdict) in (0..).zip(["--wrong", "--wrong", "--wrong", "--right"]) {
        program.succeed(&["review", verdict, samples[sample]["call_id"].as_str().unwrap()]);
    }

    let text = program.succeed(&["passport", "invoice_read"]).stdout;
    for part in ["28 minutes from 7 successful calls", "judged wrong: 3.", "is 10 minutes"] {
        assert!(text.contains(part), "{part:?} is not in\n{text}");
    }
}
