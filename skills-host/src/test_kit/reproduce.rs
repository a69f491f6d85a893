//! Shell commands that reproduce a failure.

use std::env;
use std::ffi::{OsStr, OsString};
use std::io::{self, Write};

use serde_json::Value;

use super::{Session, Settings};
use crate::environment::setup_arguments;
use crate::files::as_argument;

/// A longer input goes into a file.
const LONGEST_INLINE: usize = 1_000;

/// The command that calls the skill with this input.
pub(super) fn call(session: &Session, input: &Value) -> String {
    let json = plain_ascii(&input.to_string());
    // `call` takes nothing but an object or an array as the whole input.
    let is_inline = json.len() <= LONGEST_INLINE && json.starts_with(['{', '[']);
    let argument = match (!is_inline).then(|| save(&json)) {
        Some(Ok(argument)) => quote_all(&[argument]),
        _ => format!(" '{json}'"),
    };
    call_line(session, &argument)
}

/// The command that calls the skill with these arguments as its input.
pub(super) fn call_with(session: &Session, arguments: &[String]) -> String {
    call_line(session, &quote_all(arguments))
}

/// `input` is quoted, and has a space before each word.
fn call_line(session: &Session, input: &str) -> String {
    let (settings, id) = (&session.settings, session.contract().id());
    let options = match (&session.tool, settings.timeout) {
        (None, _) => quote_all(setup_arguments()),
        (Some(_), None) => " --unchecked".to_owned(),
        (Some(_), Some(timeout)) => format!(" --unchecked --timeout {}ms", timeout.as_millis()),
    };
    line(settings, format!(" call {id}{input}{options}"))
}

/// The command that runs this program with these arguments.
pub(super) fn command(settings: &Settings, arguments: &[String]) -> String {
    line(settings, quote_all(arguments) + &quote_all(setup_arguments()))
}

fn line(settings: &Settings, mut arguments: String) -> String {
    let servers = || settings.server_options.iter().map(server_option).collect::<String>();
    arguments += settings.shown_server_options.get_or_init(servers);
    match (env::current_dir(), env::current_exe()) {
        // Cargo runs a test in its package's folder, where the user may not be.
        (Ok(folder), Ok(program)) if settings.is_suite => {
            format!("(cd {} && {}{arguments})", as_argument(folder), as_argument(program))
        }
        _ => as_argument(env::args_os().next().unwrap_or_default()) + &arguments,
    }
}

/// A server's command, URL or header may hold a token, so it goes into a file that the shell reads.
fn server_option((flag, value): &(&str, OsString)) -> String {
    let (value, is_private) = (value.to_string_lossy(), ["--mcp", "--mcp-header"].contains(flag));
    match is_private.then(|| private_file("skills-server-", ".txt", &value)) {
        None => format!(" {flag} {}", as_argument(&*value)),
        Some(Ok(path)) => format!(" {flag} \"$(cat {})\"", as_argument(path)),
        Some(Err(_)) => format!(" {flag} …"),
    }
}

fn quote_all(words: &[impl AsRef<OsStr>]) -> String {
    words.iter().map(|word| format!(" {}", as_argument(word))).collect()
}

/// The same JSON, with an escape for each character that a shell or a terminal could alter.
fn plain_ascii(json: &str) -> String {
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(byte @ b' '..=b'~') if byte != b'\'' => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    json.encode_utf16().map(escape).collect()
}

/// Writes an input to a file that only this user can read, and gives the argument that names it.
pub(super) fn save(json: &str) -> io::Result<String> {
    Ok(format!("@{}", private_file("skills-input-", ".json", json)?))
}

fn private_file(prefix: &str, suffix: &str, text: &str) -> io::Result<String> {
    let mut file = tempfile::Builder::new().prefix(prefix).suffix(suffix).tempfile()?;
    file.write_all(text.as_bytes())?;
    Ok(file.keep()?.1.display().to_string())
}
