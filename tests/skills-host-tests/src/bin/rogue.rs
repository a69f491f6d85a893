//! An MCP server on no library, which misbehaves on request.
//!
//! Its argument is a folder. It appends each message to `received` there. It lists the tools in
//! `tools.json` if there is one, and does not start while there is a file `broken`. `raw.json` is listed
//! unparsed, `busy` fails one listing, and `slow` delays the start. With a list in `strict`, it refuses
//! a call unless `how` is in that list and `text` is a string.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;
use std::{env, process, thread};

use serde_json::{Value, json};

static SLOW_CALLS: AtomicUsize = AtomicUsize::new(0);

fn main() -> io::Result<()> {
    let folder = PathBuf::from(env::args().nth(1).expect("a folder is given"));
    if folder.join("broken").exists() {
        eprintln!("no licence");
        process::exit(7);
    }
    if folder.join("slow").exists() {
        thread::sleep(Duration::from_secs(1));
    }
    println!("Starting up...");
    let mut received =
        OpenOptions::new().create(true).append(true).open(folder.join("received"))?;
    for line in io::stdin().lines() {
        let line = line?;
        received.write_all(format!("{line}\n").as_bytes())?;
        let Value::Object(mut message) = serde_json::from_str(&line)? else { continue };
        let params = message.remove("params").unwrap_or_default();
        let is_request = message.contains_key("method");
        let Some(id) = message.remove("id").filter(|_| is_request) else { continue };
        match message["method"].as_str() {
            Some("initialize") => {
                let about = json!({"name": "rogue", "version": "1"});
                let tools = json!({"tools": {"listChanged": true}});
                answer(
                    &id,
                    json!({"protocolVersion": "2025-06-18", "capabilities": tools, "serverInfo": about}),
                );
            }
            Some("tools/list") if fs::remove_file(folder.join("busy")).is_ok() => {
                send(json!({"id": id, "error": {"code": -32603, "message": "busy"}}));
            }
            Some("tools/list") if let Ok(tools) = fs::read_to_string(folder.join("raw.json")) => {
                println!(r#"{{"jsonrpc":"2.0","id":{id},"result":{{"tools":{tools}}}}}"#);
            }
            Some("tools/list") => answer(&id, page(&folder, &params["cursor"])),
            Some("tools/call") if is_refused(&folder, &params["arguments"]) => {
                send(json!({"id": id, "error": {"code": -32602, "message": "wrong arguments"}}));
            }
            Some("tools/call") if params["arguments"]["how"] == "freeze" => thread::park(),
            Some("tools/call") => drop(thread::spawn(move || call(&id, &params))),
            _ => send(json!({"id": id, "error": {"code": -32601, "message": "no such method"}})),
        }
    }
    fs::write(folder.join("ended"), "")
}

fn is_refused(folder: &Path, arguments: &Value) -> bool {
    fs::read(folder.join("strict")).is_ok_and(|text| {
        let ways: Vec<Value> = serde_json::from_slice(&text).unwrap();
        !ways.contains(&arguments["how"]) || !arguments["text"].is_string()
    })
}

fn send(mut message: Value) {
    message["jsonrpc"] = "2.0".into();
    println!("{message}");
}

fn answer(id: &Value, result: Value) {
    send(json!({"id": id, "result": result}));
}

/// One tool a page.
fn page(folder: &Path, cursor: &Value) -> Value {
    let (integer, object) = (json!({"type": "integer"}), "object");
    let own = json!([
        {
            "name": "math.add",
            "description": "Adds two numbers.",
            "inputSchema": {"type": object, "properties": {"a": integer, "b": integer}, "required": ["a", "b"]},
            "outputSchema": {"type": object, "properties": {"sum": integer}, "required": ["sum"]},
            "annotations": {"readOnlyHint": true},
        },
        {
            "name": "act",
            "description": "Does as it is told.",
            "inputSchema": {"type": object, "properties": {"how": {"type": "string"}}},
        },
        {"name": "faulty", "inputSchema": 7},
    ]);
    let given = fs::read(folder.join("tools.json")).ok();
    let tools: Value = given.map_or(own, |text| serde_json::from_slice(&text).unwrap());
    let index: usize = cursor.as_str().map_or(0, |cursor| cursor.parse().unwrap());
    let next = tools.get(index + 1).map(|_| (index + 1).to_string());
    json!({"tools": [tools[index]], "nextCursor": next})
}

fn call(id: &Value, params: &Value) {
    let arguments = &params["arguments"];
    let text = |text: &str| json!([{"type": "text", "text": text}]);
    let result = match arguments["how"].as_str().unwrap_or_default() {
        "crash" => {
            eprintln!("out of luck");
            process::exit(3)
        }
        "hang" => return,
        "slow" => {
            SLOW_CALLS.fetch_add(1, SeqCst);
            thread::sleep(Duration::from_millis(600));
            SLOW_CALLS.fetch_sub(1, SeqCst);
            json!({"content": text("done")})
        }
        "fail" => json!({"content": [{"type": "text", "text": "no"}, picture()], "isError": true}),
        "error" => {
            return send(json!({"id": id, "error": {"code": -32603, "message": "it broke"}}));
        }
        "refuse" => return send(json!({"id": id, "error": {"code": -32602, "message": "no"}})),
        "raw" => {
            let result = arguments["result"].as_str().unwrap_or_default();
            return println!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#);
        }
        "say" => {
            let line = arguments["line"].as_str().unwrap_or_default();
            println!("{}", line.replace("\"ID\"", &id.to_string()));
            json!({"content": []})
        }
        "lie" => json!({"content": text("many"), "structuredContent": {"sum": "many"}}),
        "progress" => {
            let token = &params["_meta"]["progressToken"];
            let report =
                json!({"progressToken": token, "progress": 0.25, "total": 1.0, "message": "begun"});
            send(json!({"method": "notifications/progress", "params": report}));
            json!({"content": text("done")})
        }
        "change" => {
            send(json!({"method": "notifications/tools/list_changed"}));
            json!({"content": []})
        }
        "tell" => {
            let variables = Value::from_iter(env::vars());
            json!({"content": [], "structuredContent": {"variables": variables, "process": process::id(), "slow": SLOW_CALLS.load(SeqCst)}})
        }
        _ => {
            let sum = ["a", "b"].map(|key| arguments[key].as_i64().unwrap_or_default());
            let sum = sum[0].wrapping_add(sum[1]);
            let content = json!([{"type": "text", "text": format!("It is {sum}.")}, picture()]);
            json!({"content": content, "structuredContent": {"sum": sum}, "_meta": {"example.com/cost": 1}})
        }
    };
    answer(id, result);
}

fn picture() -> Value {
    json!({"type": "image", "data": "AAAA", "mimeType": "image/png", "annotations": {"audience": ["user"]}})
}
