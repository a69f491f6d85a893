//! How often `serve --search` finds the right tool for a public request, beside the `bm25` crate.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::Stdio;
use std::time::Instant;
use std::{fmt, fs};

use anyhow::{Context, Result, ensure};
use bm25::{Language, SearchEngineBuilder};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use skills_core::Contract;

use crate::report::{Bound, Targets, median, table};
use crate::{corpus, host};

/// Decides which requests are for tuning. With another, the held-out half has been tuned on.
const SEED: u32 = 21;
const FIRST: usize = 5;

#[derive(Deserialize)]
struct Request {
    id: String,
    request: String,
}

#[derive(Serialize)]
pub struct Report {
    rows: Vec<Row>,
    /// A number of skills, the time of the first search, which builds the index, and the median.
    milliseconds: Vec<(usize, f64, f64)>,
    pub targets: Targets,
}

#[derive(Serialize)]
struct Row {
    half: &'static str,
    engine: &'static str,
    requests: usize,
    first: usize,
    in_first_five: usize,
}

pub fn run(data: &Path, quick: bool) -> Result<Report> {
    let lines = corpus::lines(data)?;
    let requests = corpus::text(data, "tool-requests.jsonl")?;
    let requests: Vec<Request> =
        requests.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
    let tools = contracts(&lines, lines.len());
    let right: HashMap<_, _> =
        lines.iter().zip(&tools).map(|(line, tool)| (&line.id, &tool.name)).collect();

    let peer = |text: fn(&Contract) -> String| {
        let engine =
            SearchEngineBuilder::<u32>::with_corpus(Language::English, tools.iter().map(text));
        let engine = engine.build();
        let search = |Request { request, .. }: &Request| {
            let mut found = engine.search(request, None);
            // The crate leaves equal scores in the order of a hash set.
            found.sort_by(|a, b| {
                b.score.total_cmp(&a.score).then(a.document.id.cmp(&b.document.id))
            });
            found.iter().take(FIRST).map(|it| tools[it.document.id as usize].name.clone()).collect()
        };
        requests.iter().map(search).collect::<Vec<Vec<_>>>()
    };
    let engines = [
        ("skills", ask(&tools, &requests)?.0),
        ("bm25, with the fields", peer(whole_text)),
        ("bm25, name and description", peer(heading)),
    ];

    let (mut rows, mut targets) = (Vec::new(), Targets::default());
    for (half, parity) in [("tuning", 0), ("held out", 1)] {
        let is_in_half = |id: &str| Sha256::digest(format!("{SEED}:{id}"))[0] % 2 == parity;
        let [ours, peers @ ..] = engines.each_ref().map(|(engine, found)| {
            let asked = requests.iter().zip(found).filter(|(request, _)| is_in_half(&request.id));
            let places: Vec<_> = asked
                .map(|(request, found)| found.iter().position(|name| name == right[&request.id]))
                .collect();
            let within = |count| places.iter().flatten().filter(|&&place| place < count).count();
            let (first, in_first_five) = (within(1), within(FIRST));
            rows.push(Row { half, engine, requests: places.len(), first, in_first_five });
            in_first_five
        });
        let best = peers.into_iter().max().unwrap_or_default();
        let what = format!("In the first five, over bm25's best: {half}");
        targets.judge(what, ours as f64 / best as f64, Bound::Above(1.0));
    }

    let mut milliseconds = Vec::new();
    for count in if quick { vec![] } else { vec![2_000, 20_000] } {
        let (_, times) = ask(&contracts(&lines, count), &requests)?;
        milliseconds.push((count, times[0], median(times)));
    }
    Ok(Report { rows, milliseconds, targets })
}

/// So many tools, under their own names. One that repeats gets a number.
fn contracts(lines: &[corpus::Line], count: usize) -> Vec<Contract> {
    let mut uses = HashMap::new();
    let contract = |line: &corpus::Line| {
        line.contract(match *uses.entry(line.name.clone()).and_modify(|n| *n += 1).or_insert(1) {
            1 => line.name.clone(),
            number => format!("{}_{number}", line.name),
        })
    };
    lines.iter().cycle().take(count).map(contract).collect()
}

/// The names that our server finds for each request, and how many milliseconds each took.
fn ask(tools: &[Contract], requests: &[Request]) -> Result<(Vec<Vec<String>>, Vec<f64>)> {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("skills.json");
    fs::write(&file, serde_json::to_vec(tools)?)?;
    let mut serve = host::command(&file)?;
    serve.args(["serve", "--search"]).env("SKILLS_HISTORY", folder.path());
    let mut server = serve.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let mut input = server.stdin.take().context("the server has no input")?;
    let mut output = BufReader::new(server.stdout.take().context("the server has no output")?);
    let mut send = move |method: &str, mut params: Value| -> Result<(Value, f64)> {
        params["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        let (request, mut answer, started) =
            (format!("{request}\n"), String::new(), Instant::now());
        input.write_all(request.as_bytes())?;
        output.read_line(&mut answer)?;
        let took = started.elapsed().as_secs_f64() * 1000.0;
        Ok((serde_json::from_str(&answer).context("the server gave no answer")?, took))
    };
    // The first search is not to include the server's start.
    send("tools/list", json!({}))?;
    let search = move |Request { request, .. }: &Request| {
        let call = json!({"name": "skills_search", "arguments": {"query": request}});
        let (answer, took) = send("tools/call", call)?;
        let found = answer["result"]["structuredContent"]["skills"].as_array();
        let found = found.with_context(|| format!("a search failed: {answer}"))?;
        let names = found.iter().filter_map(|skill| skill["name"].as_str().map(str::to_owned));
        Ok((names.collect(), took))
    };
    // The server ends when its input is dropped, with the closure.
    let answers = requests.iter().map(search).collect();
    ensure!(server.wait()?.success(), "the server failed");
    answers
}

/// The crate's tokenizer takes `a_b` and `aB` for one word, so names are split for it.
fn spaced(name: &str) -> String {
    let chars: Vec<_> = name.replace('_', " ").chars().collect();
    let parts = chars.chunk_by(|a, b| !(a.is_lowercase() && b.is_uppercase()));
    parts.map(String::from_iter).collect::<Vec<_>>().join(" ")
}

fn heading(tool: &Contract) -> String {
    format!("{}\n{}", spaced(&tool.name), tool.description)
}

/// All the words that our own index has.
fn whole_text(tool: &Contract) -> String {
    let (mut lines, mut schemas) = (vec![heading(tool)], vec![&tool.input_schema]);
    while let Some(schema) = schemas.pop() {
        let choices = schema["enum"].as_array().into_iter().flatten();
        lines.extend(choices.chain([&schema["description"]]).filter_map(Value::as_str).map(spaced));
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            lines.push(spaced(name));
            schemas.push(field);
        }
        schemas.extend(schema.get("items"));
    }
    lines.join("\n")
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = self.rows.iter().map(|row| {
            let counts = [row.requests, row.first, row.in_first_five].map(|it| it.to_string());
            [row.half, row.engine].map(str::to_owned).into_iter().chain(counts).collect()
        });
        let header = ["Half", "Engine", "Requests", "First", "In the first five"];
        writeln!(f, "{}\n", table(2, &header, rows))?;
        if !self.milliseconds.is_empty() {
            let rows = self.milliseconds.iter().map(|(skills, first, median)| {
                vec![skills.to_string(), format!("{first:.0}"), format!("{median:.2}")]
            });
            writeln!(f, "{}\n", table(0, &["Skills", "First search, ms", "Median, ms"], rows))?;
        }
        write!(f, "{}", self.targets)
    }
}
