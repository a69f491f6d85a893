//! Shell commands that reproduce a failure.

use std::env;
use std::io::{self, Write};

use serde_json::Value;

use super::Settings;

/// A longer input goes into a file.
const LONGEST_INLINE: usize = 1_000;

/// The command that calls the skill with this input.
pub(super) fn call(settings: &Settings, skill: &str, input: &Value) -> String {
    let json = plain_ascii(&input.to_string());
    // `call` takes nothing but an object or an array as the whole input.
    let is_inline = json.len() <= LONGEST_INLINE && json.starts_with(['{', '[']);
    let argument = match (!is_inline).then(|| save(&json)) {
        Some(Ok(argument)) => quote(&argument),
        _ => format!("'{json}'"),
    };
    line(settings, format!("call {skill} {argument}"))
}

/// The command that runs this program with these arguments.
pub(super) fn command(settings: &Settings, arguments: &[String]) -> String {
    line(settings, arguments.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" "))
}

fn line(settings: &Settings, arguments: String) -> String {
    let options = crate::environment::setup_arguments().iter();
    let arguments =
        options.fold(arguments, |all, word| all + " " + &quote(&word.to_string_lossy()));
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
    let mut file = tempfile::Builder::new().prefix("skills-input-").suffix(".json").tempfile()?;
    file.write_all(json.as_bytes())?;
    Ok(format!("@{}", file.keep()?.1.display()))
}
