//! `skills_host::upstream` in a program.

use serde_json::{Value, json};
use skills_core::extend::{Next, Request};
use skills_core::{Blob, Executor, Skill as _};
use skills_host::upstream::{Server, Upstream};

use super::{ROGUE, Site};

skills_core::contract!(mod file_echo = "imported/file_echo.v1.skill.yaml");

#[tokio::test]
async fn a_typed_call_gets_the_blobs_of_a_server_of_ours() {
    let server = Server::command(env!("CARGO_BIN_EXE_served"), ["serve", "--no-history"]);
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/imported");
    let upstream = Upstream::pinned([server], folder).await.unwrap();
    let executor = upstream.attach(Executor::builder().only([""; 0])).build().unwrap();
    assert_eq!(executor.registry().iter().len(), 1);
    for bytes in [&b"text\r\n"[..], b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", b"\0\xff", b""] {
        let input = file_echo::Input { file: Blob::from(bytes.to_vec()) };
        let output = file_echo::Client::call(&executor, input).await.unwrap();
        assert_eq!(&output.result[..], bytes);
    }
}

#[tokio::test]
async fn the_servers_own_result_is_dropped_once_an_interceptor_has_changed_the_output() {
    let site = Site::new(&["a"]);
    let server = Server::command(ROGUE, ["a"]).current_dir(site.0.path());
    let hide_sevens = async |request: Request, next: Next| {
        next.run(request).await.map(|output| output.replace('7', "0"))
    };
    let builder = Executor::builder().only([""; 0]).intercept(hide_sevens);
    let executor = Upstream::start([server]).await.unwrap().attach(builder).build().unwrap();

    let kept = executor.call_json("math_add", r#"{"a": 1, "b": 2}"#).await;
    let result: Value = serde_json::from_str(kept.mcp_result().unwrap()).unwrap();
    assert_eq!(result["content"][0]["text"], "It is 3.");
    let changed = executor.call_json("math_add", r#"{"a": 5, "b": 2}"#).await;
    assert_eq!((changed.data(), changed.mcp_result()), (Some(&json!({"sum": 0})), None));
}

#[test]
fn a_registered_pipeline_takes_its_contract_from_its_foreign_steps() {
    let (site, server) =
        (Site::new(&[]), env!("CARGO_BIN_EXE_served").to_owned() + " serve --no-history");
    let relay = |arguments: &[&str]| {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_relay"));
        command
            .args(arguments)
            .args(["--mcp", &server])
            .env("SKILLS_HISTORY", site.path("history"));
        crate::feed(&mut command, b"").json()
    };
    assert_eq!(relay(&["call", "file_relay", "file=AAEC"])["data"], json!({"result": "AAEC"}));
    let shown = relay(&["show", "file_relay", "--json"]).to_string();
    assert!(shown.contains(r#""required":["file"]"#) && shown.contains("FAILED"), "{shown}");
}

/// With a validator of `Content` for each tool, this took over 100 MB.
#[cfg(target_os = "linux")]
#[test]
fn tools_without_an_output_schema_share_its_validator() {
    let site = Site::new(&["a"]);
    let tool = |number| json!({"name": format!("tool{number}"), "inputSchema": {}});
    site.write("a/raw.json", Value::from_iter((0..400).map(tool)));
    let mut client = site.serve(&[]);
    let server = client.call("tool0", super::act("tell"))["structuredContent"]["process"].take();
    let number = |process: &str, key: &str| {
        let status = std::fs::read_to_string(format!("/proc/{process}/status")).unwrap();
        status.split_once(key).unwrap().1.split_whitespace().next().unwrap().to_owned()
    };
    let kilobytes = number(&number(&server.to_string(), "PPid:"), "RssAnon:");
    assert!(kilobytes.parse::<u32>().unwrap() < 60_000, "{kilobytes}");
}

#[test]
fn a_pipeline_of_foreign_steps_is_checked_with_the_flags_that_exported_it() {
    let site = Site::new(&[]);
    let server = env!("CARGO_BIN_EXE_served").to_owned() + " serve --no-history";
    let pins = concat!(env!("CARGO_MANIFEST_DIR"), "/imported");
    let relay = |arguments: &[&str]| {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_relay"));
        command.args(arguments).args(["--mcp", &server, "--pin", pins]).current_dir(&site.0);
        crate::feed(&mut command, b"")
    };
    assert_eq!(relay(&["export", "--out", "contracts"]).status, 0);
    let checked = relay(&["check"]);
    assert_eq!(checked.status, 0, "{}{}", checked.stdout, checked.stderr);

    let file = "contracts/file_relay.v1.skill.yaml";
    site.write(file, site.read(file).replace("by way of", "through"));
    let checked = relay(&["check"]);
    assert!(checked.status == 3 && checked.stdout.contains("--mcp … --pin"), "{}", checked.stdout);
}

#[test]
fn an_exported_page_names_the_flags_that_reach_its_tool() {
    let site = Site::new(&["a"]);
    let export = ["export", "--format", "skill-md", "--out", "pages"];
    assert_eq!(site.run(&export).status, 0);
    let page = site.read("pages/act/SKILL.md");
    let config = site.path("servers.json").canonicalize().unwrap();
    assert!(page.contains(&format!(" --mcp-config {} call act@1", config.display())), "{page}");

    let server = format!("{} a", super::ROGUE);
    assert_eq!(crate::feed(site.command(&export).args(["--mcp", &server]), b"").status, 0);
    let page = site.read("pages/act/SKILL.md");
    assert!(page.contains("It also needs `--mcp`") && !page.contains(&server), "{page}");

    let servers = site.read("servers.json");
    crate::feed(site.command(&export).args(["--mcp-config", "/dev/stdin"]), servers.as_bytes());
    assert!(site.read("pages/act/SKILL.md").contains("It also needs `--mcp-config`"));
}
