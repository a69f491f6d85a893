//! Reads the file in which MCP clients keep their servers.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use jsonc_parser::ParseOptions;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};
use skills_contract::did_you_mean;
use skills_core::extend::log::log;

use super::variables::expand;
use super::{Error, Result, Server};
use crate::files;

/// A client may keep its whole state in the same file.
const LARGEST: usize = 16 << 20;
const KEYS: [&str; 9] =
    ["command", "args", "env", "cwd", "url", "headers", "type", "disabled", "enabled"];
/// Keys by which clients hide some of a server's tools. To ignore one would offer those.
const ALLOW_LISTS: [&str; 4] = ["allowedTools", "enabledTools", "includeTools", "tools"];
const DENY_LISTS: [&str; 2] = ["disabledTools", "excludeTools"];
const DOUBLE_BACKSLASHES: &str = r"write each `\` of a path as `\\`";

#[derive(Deserialize)]
#[serde(expecting = "an object with `mcpServers`")]
struct File {
    #[serde(rename = "mcpServers", alias = "servers")]
    servers: Entries,
}

/// In the order of the file, and with repeated names, which are refused later.
struct Entries(Vec<(String, Entry)>);

#[derive(Deserialize)]
#[serde(expecting = "a server: an object with `command` or `url`")]
struct Entry {
    command: Option<String>,
    args: Option<Vec<Value>>,
    env: Option<BTreeMap<String, Value>>,
    cwd: Option<String>,
    #[serde(alias = "serverUrl", alias = "httpUrl")]
    url: Option<String>,
    headers: Option<BTreeMap<String, Value>>,
    #[serde(rename = "type", alias = "transport")]
    kind: Option<String>,
    disabled: Option<bool>,
    enabled: Option<bool>,
    #[serde(flatten)]
    others: BTreeMap<String, Value>,
}

pub(super) fn read(path: &Path) -> Result<Vec<Server>> {
    let text = files::read_text_within(path, LARGEST).map_err(|error| Error(error.to_string()))?;
    parse(&text).map_err(|mistake| Error(format!("{}: {mistake}", path.display())))
}

fn parse(text: &str) -> Result<Vec<Server>, String> {
    if !text.contains('{') || text.trim_start().starts_with("```") {
        return Err(r#"it must be JSON and nothing else, such as {"mcpServers": {…}}"#.to_owned());
    }
    // Editors allow comments and trailing commas here. A missing comma is a slip, though, and
    // JSON5's escapes would drop the backslash from `C:\Programs`.
    let options = ParseOptions {
        allow_missing_commas: false,
        allow_extended_string_escapes: false,
        ..ParseOptions::default()
    };
    let file: File = jsonc_parser::parse_to_serde_value(text, &options)
        .map_err(|error| explain(&error.to_string(), text))?;
    let mut servers = Vec::new();
    for (name, entry) in file.servers.0 {
        if entry.disabled != Some(true) && entry.enabled != Some(false) {
            let server = entry.server(&name).map_err(|it| format!("server {name:?}: {it}"))?;
            servers.push(server.named(name));
        }
    }
    super::server::distinct(servers).map_err(|error| error.0)
}

/// The parser's own words quote a value of the wrong type, which may be a token, and do not name
/// the cause of common slips.
fn explain(error: &str, text: &str) -> String {
    let wrong_type = error.rsplit_once(", expected ").filter(|_| error.starts_with("invalid type"));
    if let Some((_, expected)) = wrong_type {
        format!("a value has the wrong type, expected {expected}")
    } else if text.contains(['“', '”']) {
        format!("{error}; if a word processor has made the quotes curly, type them again")
    } else if error.contains("escape") || error.contains("hex digits") {
        format!("{error}; {DOUBLE_BACKSLASHES}")
    } else {
        error.to_owned()
    }
}

impl Entry {
    fn server(self, name: &str) -> Result<Server, String> {
        for (key, value) in &self.others {
            let (is_empty, is_all) = (*value == json!([]), *value == json!(["*"]));
            let hides_tools = ALLOW_LISTS.contains(&key.as_str()) && !is_all
                || DENY_LISTS.contains(&key.as_str()) && !is_empty;
            if hides_tools && !value.is_null() {
                return Err(format!("`{key}` is not applied: choose tools with --only or --pin"));
            } else if value.is_null() || is_empty || is_all {
                continue;
            }
            if key == "envFile" {
                return Err("`envFile` is not read: name its variables in `env`".to_owned());
            }
            let advice = did_you_mean(key, KEYS);
            if !advice.is_empty() {
                return Err(format!("the key {key:?} is unknown{advice}"));
            }
            log!(warn, server = name, key, "a key of the server's entry is ignored");
        }
        if self.kind.is_some_and(|kind| kind.eq_ignore_ascii_case("sse")) {
            return Err("HTTP with SSE is not supported: give its URL for Streamable HTTP, \
                        which often ends in /mcp"
                .to_owned());
        }
        let mut server = match (self.command, self.url) {
            (Some(program), None) => {
                let arguments = self.args.iter().flatten().map(text);
                Server::command(path(&program)?, arguments.collect::<Result<Vec<_>, _>>()?)
            }
            (None, Some(url)) => Server::url(expand(url.trim())?),
            _ => return Err("it needs either `command` or `url`".to_owned()),
        };
        server.folder = self.cwd.map(|folder| path(&folder)).transpose()?.map(Into::into);
        let pairs = |map: Option<BTreeMap<String, Value>>| -> Result<_, String> {
            map.into_iter().flatten().map(|(key, value)| Ok((key, text(&value)?))).collect()
        };
        (server.variables, server.headers) = (pairs(self.env)?, pairs(self.headers)?);
        Ok(server)
    }
}

/// In JSON, `C:\temp\new` has a tab and a line break, which its writer did not mean.
fn path(text: &str) -> Result<String, String> {
    match text.contains(char::is_control) {
        true => Err(format!("a path has a tab, a line break or the like: {DOUBLE_BACKSLASHES}")),
        false => expand(text),
    }
}

/// People write a port or a switch without quotes.
fn text(value: &Value) -> Result<String, String> {
    let is_on_drive =
        |text: &str| matches!(text.as_bytes(), [b'A'..=b'Z' | b'a'..=b'z', b':', 0..b' ', ..]);
    match value {
        Value::String(text) if is_on_drive(text) => path(text),
        Value::String(text) => expand(text),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        _ => Err("each value in `args`, `env` and `headers` must be a string".to_owned()),
    }
}

impl<'de> Deserialize<'de> for Entries {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Entries {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object of servers by their names")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_files_of_several_clients_are_read() {
        let servers = parse(
            r#"{"theme": "dark", "servers": { // a comment
                "My Files": {"type": "stdio", "command": "npx", "args": ["-y", 8], "env": {"A": true},},
                "off": {"disabled": true, "command": "${UNSET}"},
                "hosted": {"serverUrl": "https://u:p@example.com/mcp?key=1&db=2", "disabledTools": []},
            }}"#,
        );
        let servers = servers.unwrap();
        let read = Vec::from_iter(servers.iter().map(|it| (it.tag().unwrap(), it.identity())));
        assert_eq!(read[0], ("my_files".into(), r#""npx" ["-y", "8"] None"#.into()));
        assert_eq!(read[1..], [("hosted".into(), r#""https://example.com/mcp?db=2""#.into())]);
        assert_eq!(servers[0].variables, [("A".into(), "true".into())]);
    }

    #[test]
    fn each_mistake_is_named() {
        for (servers, mistake) in [
            (r#""a": {"command": "x"}, "a": {"command": "y"}"#, "two servers have the name `a`"),
            (r#""a": {"comand": "x"}"#, "did you mean `command`?"),
            (r#""a": {"command": "x", "url": "y"}"#, "either `command` or `url`"),
            (r#""a": {"command": "x", "args": "y"}"#, "expected a sequence"),
            (r#""a": {"command": "x", "args": ["a" "b"]}"#, "line 1"),
            (r#""a": {"url": "x", "type": "sse"}"#, "Streamable HTTP"),
            (r#""a": {"url": "x", "excludeTools": ["b"]}"#, "`excludeTools` is not applied"),
            (r#""a": {"url": "x", "disabledTools": ["*"]}"#, "`disabledTools` is not applied"),
            (r#""a": {"url": "x", "includeTools": []}"#, "`includeTools` is not applied"),
            (r#""a": {"command": "x", "envFile": ".env"}"#, "`envFile` is not read"),
            (r#""a": {"command": "C:\Users\a.exe"}"#, "of a path"),
            (r#""a": {"command": "C:\Program Files"}"#, "of a path"),
            (r#""a": {"command": "C:\tools\run.exe"}"#, "of a path"),
            (r#""a": {"command": "x", "cwd": "D:\bin"}"#, "of a path"),
            (r#""a": {"command": "x", "args": ["C:\new"]}"#, "of a path"),
            (r#""a": {"command": "x", "env": {"HOME": "C:\new"}}"#, "of a path"),
            ("“a”: {}", "curly"),
            ("", "no server is given"),
        ] {
            let error = parse(&format!(r#"{{"mcpServers": {{{servers}}}}}"#)).unwrap_err();
            assert!(error.contains(mistake), "{servers}: {error}");
        }
        for text in ["", "```json\n{}\n```"] {
            assert!(parse(text).unwrap_err().contains("JSON and nothing else"));
        }
        assert!(parse("{}").unwrap_err().contains("missing field `mcpServers`"));
    }

    #[test]
    fn a_value_of_the_wrong_type_is_not_repeated() {
        for entry in [
            r#""https://example.com/?key=987654""#,
            r#"{"url": "x", "headers": "A: \", expected 987654"}"#,
            r#"{"command": "x", "env": 987654}"#,
            r#"{"command": "x", "args": "--token 987654"}"#,
        ] {
            let error = parse(&format!(r#"{{"mcpServers": {{"a": {entry}}}}}"#)).unwrap_err();
            assert!(error.contains(", expected a") && !error.contains("987654"), "{error}");
        }
    }
}
