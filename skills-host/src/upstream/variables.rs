//! `${NAME}` in a server's description, and the variables that its process gets.

use std::env;
use std::ffi::OsString;

use skills_core::extend::credentials;

/// Counts the gateways that have started one another.
const DEPTH: &str = "SKILLS_GATEWAY_DEPTH";
const DEEPEST: usize = 3;

/// What any program needs. Every other variable may be a credential, ours or another server's.
#[rustfmt::skip]
const INHERITED: &[&str] = &[
    "HOME", "LANG", "LC_ALL", "LC_CTYPE", "LOGNAME", "NODE_EXTRA_CA_CERTS", "PATH", "SHELL",
    "SSL_CERT_DIR", "SSL_CERT_FILE", "TERM", "TMPDIR", "TZ", "USER", "VIRTUAL_ENV",
    // Windows
    "APPDATA", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATHEXT", "PROCESSOR_ARCHITECTURE",
    "PROGRAMFILES", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "USERNAME", "USERPROFILE",
];

/// The variables that a server's process starts with.
pub(super) fn inherited() -> Result<Vec<(&'static str, OsString)>, String> {
    let depth = env::var(DEPTH).ok().and_then(|depth| depth.parse().ok()).unwrap_or(0);
    if depth >= DEEPEST {
        return Err(format!(
            "gateways start one another more than {DEEPEST} deep: is one among its own servers?"
        ));
    }
    let set = INHERITED.iter().filter_map(|&name| Some((name, env::var_os(name)?)));
    Ok(set.chain([(DEPTH, (depth + 1).to_string().into())]).collect())
}

pub(super) fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Replaces `${NAME}`, `${env:NAME}` and `${NAME:-default}`, as MCP clients do. A bare `$` stays.
pub(super) fn expand(text: &str) -> Result<String, String> {
    expand_with(text, |name| env::var(name).ok())
}

fn expand_with(
    mut rest: &str,
    value_of: impl Fn(&str) -> Option<String>,
) -> Result<String, String> {
    let mut text = String::new();
    while let Some((before, after)) = rest.split_once("${") {
        let (inside, after) = after.split_once('}').ok_or("a `${` is not closed")?;
        let inside = inside.strip_prefix("env:").unwrap_or(inside);
        let (name, default) =
            inside.split_once(":-").map_or((inside, None), |it| (it.0, Some(it.1)));
        if !is_name(name) {
            return Err(format!("`${{{}}}` names no environment variable", name.escape_debug()));
        } else if credentials::VARIABLES.contains(&name) {
            return Err(format!("{name} is this program's own credential, which no server gets"));
        }
        let value = value_of(name).filter(|value| !value.is_empty() || default.is_none());
        let unset = || format!("the environment variable {name} is not set");
        text.extend([before, value.as_deref().or(default).ok_or_else(unset)?]);
        rest = after;
    }
    Ok(text + rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_are_replaced_once_and_mistakes_are_named() {
        let expand = |text| expand_with(text, |name| (name == "A").then(|| "${B}".to_owned()));
        assert_eq!(expand("$A ${A} ${env:A} ${B:-b:c} $").unwrap(), "$A ${B} ${B} b:c $");
        for (text, mistake) in [
            ("${B}", "the environment variable B is not set"),
            ("${A", "a `${` is not closed"),
            ("${input:key}", "`${input:key}` names no environment variable"),
            ("${}", "`${}` names no environment variable"),
            (
                "${SKILLS_TOKEN}",
                "SKILLS_TOKEN is this program's own credential, which no server gets",
            ),
        ] {
            assert_eq!(expand(text).unwrap_err(), mistake);
        }
    }
}
