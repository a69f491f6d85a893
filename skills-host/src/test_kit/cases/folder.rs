//! Where the files of the cases lie.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use skills_core::{Contract, Registry};

use super::Case;
use crate::error::{Error, Result};

/// The folder that holds a folder for each skill, unless another is named.
pub(crate) const FOLDER: &str = "cases";
pub(super) const EXPECTED: &str = ".expected.json";

/// The folder of all cases. The default one may be missing, but one that the user named must exist.
pub(crate) fn root(named: Option<&Path>) -> Result<&Path> {
    let Some(root) = named else { return Ok(Path::new(FOLDER)) };
    fs::read_dir(root).map(|_| root).map_err(|error| Error::file("read", root, error))
}

fn versioned(contract: &Contract) -> String {
    format!("{}.v{}", contract.name, contract.version.major)
}

/// The skill's folder is `NAME.vMAJOR`, or for the newest major also `NAME`.
pub(super) fn of(root: &Path, contract: &Contract) -> Result<PathBuf> {
    let (pinned, bare) = (root.join(versioned(contract)), root.join(&contract.name));
    if !bare.is_dir() {
        return Ok(pinned);
    }
    match Registry::linked()?.get(&contract.name) {
        Ok(newest) if newest.version.major > contract.version.major => Ok(pinned),
        _ if pinned.exists() => {
            let advice = format!("{} holds cases of the same skill: keep one", pinned.display());
            Err(Error::file("use", &bare, advice))
        }
        _ => Ok(bare),
    }
}

/// Refuses a folder that belongs to no skill, since its cases would never run.
pub(crate) fn check_folders<'a>(
    root: &Path,
    tested: impl Iterator<Item = &'a Contract>,
) -> Result<()> {
    let names_of = |contract: &Contract| [versioned(contract), contract.name.clone()];
    let mut names: Vec<_> = tested.flat_map(names_of).collect();
    names.extend(Registry::linked()?.iter().flat_map(names_of));
    let mut folders = entries(root)?.into_iter().filter(|(_, path)| path.is_dir());
    folders.find(|(name, _)| !names.contains(name)).map_or(Ok(()), |(name, path)| {
        let advice = skills_contract::did_you_mean(&name, names.iter().map(String::as_str));
        Err(Error::file("use", &path, format!("no skill has this name{advice}")))
    })
}

/// The skill's cases by name, with those in subfolders.
pub(crate) fn list(root: &Path, contract: &Contract) -> Result<Vec<Case>> {
    let mut cases = BTreeMap::new();
    let mut waiting = vec![(String::new(), of(root, contract)?)];
    let mut visited: Vec<PathBuf> = Vec::new();
    while let Some((prefix, folder)) = waiting.pop() {
        // A folder that is missing has no real path, and no cases.
        if let Ok(real) = folder.canonicalize() {
            if visited.iter().any(|earlier| earlier.starts_with(&real)) {
                let mistake = "a link leads to the same cases twice: remove it";
                return Err(Error::file("use", &folder, mistake));
            }
            visited.push(real);
        }
        for (file, path) in entries(&folder)? {
            if path.is_dir() {
                waiting.push((format!("{prefix}{file}/"), path));
                continue;
            }
            let is_expected = file.to_ascii_lowercase().ends_with(EXPECTED);
            let stem = match is_expected {
                true => &file[..file.len() - EXPECTED.len()],
                false => file.rsplit_once('.').map_or(&file[..], |(stem, _)| stem),
            };
            let name = format!("{prefix}{stem}");
            let case = cases.entry(name.to_lowercase()).or_insert_with(|| Case {
                name,
                inputs: Vec::new(),
                expected: folder.join(format!("{stem}{EXPECTED}")),
            });
            if is_expected { case.expected = path } else { case.inputs.push(path) }
        }
    }
    Ok(cases.into_values().collect())
}

/// A folder's entries by name, without the ignored ones. A missing folder has none.
fn entries(folder: &Path) -> Result<Vec<(String, PathBuf)>> {
    let read = fs::read_dir(folder).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let entries = match read {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        read => read.map_err(|error| Error::file("read", folder, error))?,
    };
    let mut named: Vec<_> =
        entries.iter().map(|it| (it.file_name().display().to_string(), it.path())).collect();
    named.retain(|(name, _)| !is_ignored(name));
    named.sort();
    Ok(named)
}

/// A hidden file, a backup, a README, or what Windows or Office leaves beside a file.
fn is_ignored(name: &str) -> bool {
    let is_named = |other: &&str| name.eq_ignore_ascii_case(other);
    name.starts_with('.')
        || name.starts_with("~$")
        || name.ends_with('~')
        || ["README.md", "Thumbs.db", "desktop.ini"].iter().any(is_named)
}
