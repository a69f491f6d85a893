//! Contract files, read into the form that a linked skill's contract has.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use skills_contract::file;
use skills_core::{Contract, Location, Registry};
use skills_schema::soundness;

use crate::error::{Error, Result};
use crate::text::printable;
use crate::{files, stderr};

/// Finds mistakes in a contract's schemas.
pub(crate) type SchemaCheck = fn(&Contract) -> Vec<(String, String)>;

/// The text of a contract file, and what to call the file in a message.
pub(crate) struct File {
    pub(crate) path: PathBuf,
    pub(crate) text: String,
}

/// A normalised contract, and its file.
pub(crate) struct Stored {
    pub(crate) path: PathBuf,
    pub(crate) contract: Contract,
}

impl File {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        Self::from_bytes(files::open(path)?, path)
    }

    pub(crate) fn from_bytes(bytes: impl Read, path: &Path) -> Result<Self> {
        let text =
            file::read_text(bytes, file::LARGEST).map_err(|it| Error::file("read", path, it))?;
        Ok(Self { path: path.to_owned(), text })
    }

    /// The contract, or a line of `FILE:LINE: mistake` for each mistake.
    pub(crate) fn parse(&self, check_schemas: SchemaCheck) -> Result<Stored, String> {
        let check = |contract: &Contract| check_schemas(&Contract::normalized(contract.clone()));
        let contract = file::read_checked(&self.text, check).map_err(|mistakes| {
            let path = self.path.display();
            let lines = mistakes.iter().map(|it| format!("{path}:{}: {}", it.line, it.message));
            printable(&lines.collect::<Vec<_>>().join("\n"))
        })?;
        Ok(Stored { path: self.path.clone(), contract: Contract::normalized(contract) })
    }
}

/// Hidden files do not count, since editors and file managers leave some with similar names.
pub(crate) fn is_contract_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    !name.starts_with('.')
        && [".skill.yaml", ".skill.yml", ".skill.json"].iter().any(|end| name.ends_with(end))
}

/// The paths of the contract files in the folder itself, sorted.
pub(crate) fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let entries = entries.map_err(|error| Error::file("read the folder", folder, error))?;
    let mut paths: Vec<_> = entries.iter().map(fs::DirEntry::path).collect();
    paths.retain(|path| is_contract_file(path));
    paths.sort();
    paths.iter().try_for_each(|path| files::refuse_special("read", path))?;
    Ok(paths)
}

/// As [`list`], for a folder that may not have been made yet.
pub(crate) fn list_if_present(folder: &Path) -> Result<Vec<PathBuf>> {
    if folder.exists() { list(folder) } else { Ok(Vec::new()) }
}

/// The contracts in a folder. It is an error if there are none.
pub(crate) fn read(folder: &Path, check_schemas: SchemaCheck) -> Result<Vec<Stored>> {
    let stored = read_all(&list(folder)?, check_schemas)?;
    if stored.is_empty() {
        return Err(Error::new(format!(
            "{} has no contract files: their names end in `.skill.yaml` or `.skill.json`",
            folder.display()
        )));
    }
    Ok(stored)
}

pub(crate) fn read_all(paths: &[PathBuf], check_schemas: SchemaCheck) -> Result<Vec<Stored>> {
    let files = paths.iter().map(|path| File::read(path)).collect::<Result<Vec<_>, _>>()?;
    parse_all(&files, check_schemas)
}

/// One contract for each name and major, or the mistakes of all the files at once.
pub(crate) fn parse_all(files: &[File], check_schemas: SchemaCheck) -> Result<Vec<Stored>> {
    let (mut by_id, mut mistakes) = (BTreeMap::new(), Vec::new());
    for file in files {
        match file.parse(check_schemas).map(|stored| (by_id.entry(stored.contract.id()), stored)) {
            Ok((Entry::Vacant(place), stored)) => drop(place.insert(stored)),
            // The same contract may have been exported as YAML and as JSON.
            Ok((Entry::Occupied(first), stored)) if first.get().contract == stored.contract => {}
            Ok((Entry::Occupied(first), stored)) => mistakes.push(format!(
                "{} and {} both define `{}`, and differ: delete one",
                first.get().path.display(),
                stored.path.display(),
                first.key()
            )),
            Err(lines) => mistakes.push(lines),
        }
    }
    match mistakes.is_empty() {
        true => Ok(by_id.into_values().collect()),
        false => Err(Error::new(mistakes.join("\n"))),
    }
}

/// The mistakes that keep a whole folder from being used. A foreign contract that cannot be
/// enforced has none, since nobody here could mend it.
pub(crate) fn fatal_mistakes(contract: &Contract) -> Vec<(String, String)> {
    if contract.is_foreign() {
        soundness::malformed(contract)
    } else {
        soundness::unenforceable(contract)
    }
}

/// The contracts in a folder as a registry, checked as linked ones are. A foreign one that cannot
/// be enforced is left out, with a warning.
pub(crate) fn registry(folder: &Path) -> Result<Registry> {
    let locate = |Stored { path, contract }| {
        let mistakes = contract.is_foreign().then(|| soundness::unenforceable(&contract));
        if let Some((_, mistake)) = mistakes.iter().flatten().next() {
            stderr::warn(format!("{} was left out: {mistake}", path.display()));
            return None;
        }
        // `Location` needs a static string. The leak is bounded, since a command reads one folder once.
        Some((contract, Location { file: path.display().to_string().leak(), line: 1 }))
    };
    Ok(Registry::from_contracts(read(folder, fatal_mistakes)?.into_iter().filter_map(locate)))
}
