//! What the program learns from its process: its name, its variables and its credentials.

use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::sync::{LazyLock, OnceLock};

/// The value that an environment variable had when the program was started, even if `run` has
/// since taken it out of the environment: `SKILLS_TOKEN`, `SKILLS_TOKENS`, or a login to NATS.
/// A worker of an isolated skill has only the login to NATS.
///
/// ```
/// let password = skills_host::credential("NATS_PASSWORD");
/// ```
pub fn credential(variable: &str) -> Option<OsString> {
    skills_core::extend::credentials::variable(variable)
}

/// Whether an environment variable is set to something that means yes.
pub(crate) fn is_set(variable: &str) -> bool {
    let value = env::var(variable).unwrap_or_default();
    !matches!(value.to_lowercase().as_str(), "" | "0" | "false")
}

static SETUP_OPTIONS: OnceLock<(Vec<OsString>, String)> = OnceLock::new();

/// The arguments that give the program's set-up its options. Another process of it needs them too.
pub(crate) fn setup_arguments() -> &'static [OsString] {
    SETUP_OPTIONS.get().map_or(&[], |(arguments, _)| arguments)
}

/// The values of those options as one text, whether arguments, variables or defaults gave them.
pub(crate) fn setup_values() -> &'static str {
    SETUP_OPTIONS.get().map_or("", |(_, values)| values)
}

pub(crate) fn keep_setup_options(arguments: Vec<OsString>, values: String) {
    let _ = SETUP_OPTIONS.set((arguments, values));
}

/// The executable's file name. It omits the folder, so that a history outlasts a move of the program.
pub(crate) fn program_name() -> String {
    // Read once, since Linux adds " (deleted)" when the file is replaced under a running program.
    static NAME: LazyLock<String> = LazyLock::new(|| {
        let path = env::current_exe().ok().or_else(|| env::args_os().next().map(Into::into));
        let name = path.as_deref().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
        name.strip_suffix(env::consts::EXE_SUFFIX).unwrap_or(&name).to_owned()
    });
    NAME.clone()
}
