//! Reading and writing the user's files.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use serde::de::DeserializeOwned;
use skills_contract::file;

use crate::error::{Error, Result};

/// Twice the limit of an output, since an example case stores its output with indentation.
const LARGEST_TEXT: usize = 64 << 20;

/// Opens a file, or standard input for `-`.
pub(crate) fn open(path: &Path) -> Result<Box<dyn Read + Send>> {
    if path == "-" {
        return Ok(Box::new(io::stdin()));
    }
    Ok(Box::new(File::open(path).map_err(|error| Error::file("read", path, error))?))
}

/// Opens a text as UTF-8, without the byte order mark that may name its encoding.
pub(crate) fn open_text(path: &Path) -> Result<impl Read + Send + use<>> {
    Ok(file::decoded(open(path)?))
}

/// The whole text of a file, or of standard input for `-`.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    read_text_within(path, LARGEST_TEXT)
}

/// As [`read_text`], for a text with a limit of its own.
pub(crate) fn read_text_within(path: &Path, limit: usize) -> Result<String> {
    file::read_text(open(path)?, limit).map_err(|error| Error::file("read", path, error))
}

/// Parses YAML that a person has typed. A mistake is given with its line, in the words of `explain`.
pub(crate) fn parse_yaml<T: DeserializeOwned>(
    text: &str,
    explain: impl FnOnce(&serde_saphyr::Error) -> String,
) -> Result<T, String> {
    const NO_BREAK_SPACE: char = '\u{a0}';
    let odd_line = |is_odd: fn(&str) -> bool| {
        let index = text.lines().map(|line| line.trim_start_matches(' ')).position(is_odd)?;
        Some(format!("line {} has a tab or a no-break space: type plain spaces", index + 1))
    };
    // It looks like indentation, and would put its key on another level without an error.
    if let Some(mistake) = odd_line(|line| line.starts_with(NO_BREAK_SPACE)) {
        return Err(mistake);
    }
    // The limit on aliases for each anchor would refuse a value that a hundred entries share.
    let budget = serde_saphyr::budget! { enforce_alias_anchor_ratio: false };
    let options = serde_saphyr::options! { budget: budget };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| {
        let line = error.location().map_or(1, |location| location.line().max(1));
        let mistake = format!("line {line}: {}", explain(error.original_error()));
        // These are invisible, and the parser reports them on another line.
        match odd_line(|line| line.starts_with('\t') || line.contains(NO_BREAK_SPACE)) {
            Some(hint) => format!("{mistake}; {hint}"),
            None => mistake,
        }
    })
}

/// Reads to the end. It fails, without reading on, if there are more than `limit` bytes.
pub(crate) fn read(source: impl Read, path: &Path, limit: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = source.take((limit as u64).saturating_add(1)).read_to_end(&mut bytes);
    match read.map_err(|error| Error::file("read", path, error))? {
        length if length > limit => {
            Err(Error::file("send", path, format!("it is larger than the limit of {limit} bytes")))
        }
        _ => Ok(bytes),
    }
}

/// Refuses a folder, a device or a pipe, on which reading could wait for ever.
pub(crate) fn refuse_special(action: &str, path: &Path) -> Result<()> {
    if path.exists() && !path.is_file() {
        return Err(Error::file(action, path, "it is not a regular file"));
    }
    Ok(())
}

/// Replaces a file all at once, or not at all. It keeps its permissions, and a symbolic link to it
/// stays one. An unchanged file is left alone.
pub(crate) fn replace(path: &Path, text: &str) -> Result<()> {
    refuse_special("write", path)?;
    let write = || -> io::Result<()> {
        let path = if path.is_symlink() { &fs::canonicalize(path)? } else { path };
        if fs::read(path).is_ok_and(|present| present == text.as_bytes()) {
            return Ok(());
        }
        let folder = path.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        // `File::create_new` gives the usual permissions, where tempfile's own would be private.
        let mut draft =
            tempfile::Builder::new().make_in(folder, |draft| File::create_new(draft))?;
        if let Ok(present) = fs::metadata(path) {
            draft.as_file().set_permissions(present.permissions())?;
        }
        draft.write_all(text.as_bytes())?;
        draft.as_file().sync_all()?;
        draft.persist(path)?;
        Ok(())
    };
    write().map_err(|error| Error::file("write", path, error))
}

/// A path or another text as one word of a command that the user can paste into a shell.
pub(crate) fn as_argument(word: impl AsRef<OsStr>) -> String {
    let word = word.as_ref().to_string_lossy();
    // Quoting fails only on a NUL, which no shell could pass on.
    shlex::try_quote(&word).map_or_else(|_| word.escape_debug().to_string(), String::from)
}
