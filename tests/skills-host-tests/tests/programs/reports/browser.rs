//! The page, in headless Chromium.

use std::process::Command;
use std::time::Duration;

use skills_core::health::Cluster;
use skills_core::{Contract, Goal, Version};

use super::{Program, days, runs};
use crate::feed;

/// It would end an attribute, a script, a style or a plot, if it were taken for markup.
const MARKUP: &str = r#""'></script></style></svg><img src=x onerror=alert(1)>{{ 7 * 7 }}&amp;"#;

fn browse(arguments: &[&str]) {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/outside/report-page.mjs");
    let run = feed(Command::new("node").arg(script).args(arguments), b"");
    assert_eq!(run.status, 0, "{}{}", run.stdout, run.stderr);
}

fn add_marked_skill(program: &Program) {
    let mut contract = Contract::new("marked", "A skill.");
    program.import(&contract, days(3), runs(100, 0));
    contract.version = Version::new(1, 1, 0);
    contract.description = MARKUP.into();
    contract.input_schema["properties"][MARKUP] = true.into();
    [contract.owner, contract.note, contract.deprecated] = [(); 3].map(|()| Some(MARKUP.into()));
    contract.goal = Some(Goal::new(MARKUP, 1.0, MARKUP));
    let mut tally = runs(1000, 7);
    (tally.pipelines.succeeded, tally.pipelines.broken) = (100, 5);
    (0..100).for_each(|call| tally.resources.cpu.record(f64::from(1 + call % 2 * 2)));
    tally.callers.add(MARKUP.repeat(3), 1000);
    tally.errors.insert("INVALID_INPUT".into(), 7);
    let [code, path, rule, demand] = ["INVALID_INPUT", MARKUP, "const", MARKUP].map(String::from);
    let mut cluster = Cluster::default();
    (cluster.code, cluster.path, cluster.rule, cluster.demand) = (code, path, rule, demand);
    tally.clusters.add(cluster, 7);
    program.import(&contract, Duration::ZERO, tally);
}

#[test]
fn no_users_text_becomes_markup() {
    let program = Program::new();
    add_marked_skill(&program);
    program.succeed(&["health", "--html", "page.html"]);
    let page = std::fs::read_to_string(program.path("page.html")).unwrap();
    assert!(page.matches("&lt;img src=x").count() >= 10);
    assert!(!page.contains("<img"));
}

#[test]
#[ignore = "needs Node and Chromium"]
fn the_file_works_with_500_skills() {
    let program = Program::new();
    program.succeed(&["generate", "499", "7"]);
    add_marked_skill(&program);
    program.succeed(&["health", "--html", "page.html"]);
    browse(&["file", program.path("page.html").to_str().unwrap(), MARKUP]);
}

#[test]
#[ignore = "needs Node and Chromium"]
fn the_live_page_opens_with_a_token_and_keeps_up() {
    let program = Program::new();
    program.succeed(&["serve"]);
    let server = program.serve(&[]);
    server.read_invoices(19, 0);
    program.succeed(&["health", "--suspend", "ledger_post"]);
    browse(&["live", &format!("http://{}/", server.site.0), "the-token-of-the-chief"]);
}
