//! Shell commands that reproduce a failure.

use std::env;
use std::ffi::OsString;
use std::io::{self, Write};

use serde_json::Value;

use super::{Session, Settings};

/// A longer input goes into a file.
const LONGEST_INLINE: usize = 1_000;

/// The command that calls the skill with this input.
pub(super) fn call(session: &Session, input: &Value) -> String {
    let json = plain_ascii(&input.to_string());
    // `call` takes nothing but an object or an array as the whole input.
    let is_inline = json.len() <= LONGEST_INLINE && json.starts_with(['{', '[']);
    let argument = match (!is_inline).then(|| save(&json)) {
        Some(Ok(argument)) => quote(&argument),
        _ => format!("'{json}'"),
    };
    call_line(session, &argument)
}

/// The command that calls the skill with these arguments as its input.
pub(super) fn call_with(session: &Session, arguments: &[String]) -> String {
    call_line(session, &quote_all(arguments))
}

fn call_line(session: &Session, input: &str) -> String {
    let (settings, call) = (&session.settings, format!("call {} {input}", session.contract().id()));
    if session.tool.is_none() {
        return line(settings, call);
    }
    let timeout = settings.timeout.map(|it| format!(" --timeout {}ms", it.as_millis()));
    line_without_setup(settings, format!("{call} --unchecked{}", timeout.unwrap_or_default()))
}

/// The command that runs this program with these arguments.
pub(super) fn command(settings: &Settings, arguments: &[String]) -> String {
    line(settings, quote_all(arguments))
}

fn line(settings: &Settings, arguments: String) -> String {
    let options = crate::environment::setup_arguments().iter();
    let arguments =
        options.fold(arguments, |all, word| all + " " + &quote(&word.to_string_lossy()));
    line_without_setup(settings, arguments)
}

fn line_without_setup(settings: &Settings, mut arguments: String) -> String {
    let servers = || settings.server_options.iter().map(server_option).collect::<String>();
    arguments += settings.shown_server_options.get_or_init(servers);
    match (env::current_dir(), env::current_exe()) {
        // Cargo runs a test in its package's folder, where the user may not be.
        (Ok(folder), Ok(program)) if settings.is_suite => {
            let [folder, program] = [folder, program].map(|path| quote(&path.to_string_lossy()));
            format!("(cd {folder} && {program} {arguments})")
        }
        _ => {
            let program = env::args_os().next().unwrap_or_default();
            format!("{} {arguments}", quote(&program.to_string_lossy()))
        }
    }
}

/// A server's command, URL or header may hold a token, so it goes into a file that the shell reads.
fn server_option((flag, value): &(&str, OsString)) -> String {
    let (value, is_private) = (value.to_string_lossy(), ["--mcp", "--mcp-header"].contains(flag));
    match is_private.then(|| private_file("skills-server-", ".txt", &value)) {
        None => format!(" {flag} {}", quote(&value)),
        Some(Ok(path)) => format!(" {flag} \"$(cat {})\"", quote(&path)),
        Some(Err(_)) => format!(" {flag} …"),
    }
}

fn quote_all(words: &[String]) -> String {
    Vec::from_iter(words.iter().map(|word| quote(word))).join(" ")
}

fn quote(word: &str) -> String {
    shlex::try_quote(word).map_or_else(|_| word.escape_debug().to_string(), String::from)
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
