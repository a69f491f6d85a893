//! Every view, offered to a real llama-server and compiled by xgrammar.

use std::io::{Seek, Write};
use std::process::Command;

use serde_json::{Value, json};
use skills_core::Contract;
use skills_core::provider::Dialect::{self, Anthropic, OpenAiChat, OpenAiResponses};
use skills_core::provider::Toolset;
use skills_schema::view::mcp_input_schema;
use skills_test_inputs::LlamaServer;

use super::{DIALECTS, doubling, grammars, results, turns, written};

const WORKSPACE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

/// The examples, the shapes of these tests and of `contract!`'s, and GitHub's tools.
fn contracts() -> Vec<Contract> {
    // Those that need a dependency, or are meant to fail start-up, have plain inputs.
    let linked =
        skills_core::__private::SKILLS.iter().flatten().filter(|skill| skill.needs.is_empty());
    let alone = linked.filter_map(|skill| crate::support::builder(&[skill.name]).build().ok());
    let mut all: Vec<_> =
        alone.flat_map(|it| Vec::from_iter(it.registry().iter().cloned())).collect();
    assert!(all.iter().any(|contract| contract.name == "tool_keywords"));
    all.push(doubling());
    all.extend(grammars::hard_fields().map(|field| written(json!({"properties": {"x": field}}))));
    for folder in ["examples", "tests/skills-contract-tests"] {
        for file in std::fs::read_dir(format!("{WORKSPACE}/{folder}/contracts")).unwrap() {
            let text = std::fs::read_to_string(file.unwrap().path()).unwrap();
            all.push(skills_contract::file::read(&text).unwrap());
        }
    }
    let github = std::fs::read(format!("{WORKSPACE}/../shared/data/github-tools.json")).unwrap();
    let github: Value = serde_json::from_slice(&github).unwrap();
    let github = github["tools"].as_array().unwrap();
    assert_eq!(github.len(), 59);
    all.extend(github.iter().map(|tool| written(tool["inputSchema"].clone())));
    for (index, contract) in all.iter_mut().enumerate() {
        contract.name = format!("t{index}");
    }
    all
}

/// A Chat tool as a client makes it of an MCP tool.
fn passed_on(name: &str, schema: Value) -> Value {
    json!({"type": "function", "function": {"name": name, "description": "", "parameters": schema}})
}

/// The body of the answer, or what went wrong.
fn ask(server: &mut LlamaServer, dialect: Dialect, mut request: Value) -> Result<String, String> {
    let (path, limit) = match dialect {
        OpenAiChat => ("chat/completions", "max_tokens"),
        OpenAiResponses => ("responses", "max_output_tokens"),
        _ => ("messages", "max_tokens"),
    };
    request[limit] = json!(1);
    let post = ureq::post(format!("{}/v1/{path}", server.url)).config().http_status_as_error(false);
    let mut answer =
        post.build().content_type("application/json").send(request.to_string()).unwrap();
    let (body, failures) = (answer.body_mut().read_to_string().unwrap(), server.grammar_failures());
    match answer.status().is_success() && failures.is_empty() {
        true => Ok(body),
        false => Err(failures.into_iter().next().unwrap_or(body)),
    }
}

fn request(dialect: Dialect, tools: &Value, later: impl IntoIterator<Item = Value>) -> Value {
    let messages: Value =
        [json!({"role": "user", "content": "Hi."})].into_iter().chain(later).collect();
    json!({"tools": tools, if dialect == OpenAiResponses { "input" } else { "messages" }: messages})
}

/// Each tool that the server cannot take, with its complaint.
fn refused(server: &mut LlamaServer, dialect: Dialect, tools: &[Value]) -> Vec<String> {
    match (ask(server, dialect, request(dialect, &json!(tools), [])), tools) {
        (Ok(_), _) => Vec::new(),
        (Err(complaint), [tool]) => vec![format!("{dialect}: {complaint} for {tool}")],
        (Err(complaint), _) => {
            let (first, second) = tools.split_at(tools.len() / 2);
            let found =
                [refused(server, dialect, first), refused(server, dialect, second)].concat();
            if found.is_empty() { vec![format!("{dialect}: {complaint}")] } else { found }
        }
    }
}

#[test]
#[ignore = "needs llama-server and ../shared"]
fn llama_server_makes_a_grammar_of_every_view() {
    let (mut server, contracts) = (LlamaServer::start(), contracts());
    let mut complaints = Vec::new();
    for dialect in [OpenAiChat, OpenAiResponses, Anthropic] {
        // These show that each endpoint makes a grammar, and that a failure is noticed.
        for pattern in ["^https://", r"^\d$"] {
            let text = written(json!({"properties": {"x": {"type": "string", "pattern": "^a$"}}}));
            let tool = Toolset::new(dialect, [&text]).tools()[0].definition().to_string();
            let tool = serde_json::from_str(&tool.replace(r#""^a$""#, &json!(pattern).to_string()));
            assert_eq!(refused(&mut server, dialect, &[tool.unwrap()]).len(), 1, "{dialect}");
        }
        for tools in
            [Toolset::new(dialect, &contracts), Toolset::without_strict(dialect, &contracts)]
        {
            complaints.extend(refused(
                &mut server,
                dialect,
                tools.definitions().as_array().unwrap(),
            ));
        }
    }
    let mcp: Vec<_> =
        contracts.iter().map(|it| passed_on(&it.name, mcp_input_schema(it))).collect();
    complaints.extend(refused(&mut server, OpenAiChat, &mcp));
    assert!(complaints.is_empty(), "{}", complaints.join("\n"));
    println!("{} tools", contracts.len());
}

#[tokio::test]
#[ignore = "needs llama-server"]
async fn llama_server_takes_back_what_a_turn_gives() {
    let (mut server, executor) = (LlamaServer::start(), results::executor());
    for dialect in [OpenAiChat, OpenAiResponses, Anthropic] {
        let tools = Toolset::new(dialect, executor.registry().iter()).without_media();
        let cut_off = if dialect == Anthropic { r#""""# } else { r#"{"kind": "p"# };
        let calls = [r#"{"kind": "png"}"#, r#"{"kind": "text"}"#, cut_off, r#""""#];
        let body = turns::response(dialect, &calls.map(|it| ("result_file", it)), false);
        let turn = executor.call_tools(&tools, body.replace(r#""c1""#, r#""""#)).await.unwrap();
        let next =
            request(dialect, &tools.definitions(), turn.said.into_iter().chain(turn.results));
        let answer = ask(&mut server, dialect, next).unwrap();
        executor.call_tools(&tools, answer).await.unwrap();
    }
}

#[test]
#[ignore = "needs Python and ../shared"]
fn xgrammar_compiles_every_view() {
    let contracts = contracts();
    let mut views: Vec<_> = contracts.iter().map(|it| mcp_input_schema(it).to_string()).collect();
    for dialect in DIALECTS {
        for tools in
            [Toolset::new(dialect, &contracts), Toolset::without_strict(dialect, &contracts)]
        {
            views.extend(tools.tools().iter().map(|tool| tool.parameters.to_string()));
        }
    }
    views.sort_unstable();
    views.dedup();
    // This one shows that a refusal is noticed.
    let too_wide = json!({"type": "integer", "maximum": u64::MAX}).to_string();
    let mut input = tempfile::tempfile().unwrap();
    writeln!(input, "{too_wide}\n{}", views.join("\n")).and_then(|()| input.rewind()).unwrap();

    let outside = format!("{WORKSPACE}/tests/skills-host-tests/outside");
    let mut python = Command::new(format!("{outside}/.venv/bin/python"));
    let output =
        python.arg(format!("{outside}/compile_grammars.py")).stdin(input).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let printed = String::from_utf8(output.stdout).unwrap();
    let (refusal, rest) = printed.split_once('\n').unwrap();
    assert!(refusal.ends_with(&too_wide), "{printed}");
    assert!(rest == format!("{} tried\n", views.len() + 1), "{rest}");
    println!("{} views", views.len());
}
