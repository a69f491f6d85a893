//! The contract files of a folder as they were at a git ref.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io::{self, BufRead, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use skills_core::extend::credentials;

use crate::contracts::folder::{File, is_contract_file};
use crate::error::{Error, Result};

/// One folder at one ref, in the repository of the working directory.
pub(super) struct Snapshot<'a> {
    folder: &'a Path,
    reference: &'a str,
    /// The ref without its path.
    revision: &'a str,
    /// The folder that a ref such as `main:old/place` names, in place of today's.
    named: Option<&'a str>,
    /// The revision's tree id. Further git commands get only this, and never the user's text.
    tree: String,
}

/// A file's object name, and its path.
type Entry = (String, PathBuf);

impl<'a> Snapshot<'a> {
    pub(super) fn open(folder: &'a Path, reference: &'a str) -> Result<Self> {
        let open = |revision: &'a str, named| {
            let name = format!("{revision}^{{tree}}");
            let tree = git(["rev-parse", "--verify", "--end-of-options", &name], "");
            let advice =
                "Check its spelling, and that it was fetched: a shallow clone has few refs.";
            let tree = tree.map_err(|cause| {
                Error::new(format!("cannot read the git ref `{revision}`: {cause}\n{advice}"))
            })?;
            let tree = String::from_utf8_lossy(&tree).trim().to_owned();
            Ok(Self { folder, reference, revision, named, tree })
        };
        // A revision may have a colon of its own, as in `main@{09:30}`.
        open(reference, None).or_else(|failure| match reference.split_once(':') {
            Some((revision, path)) => open(revision, Some(path)),
            None => Err(failure),
        })
    }

    /// The folder's contract files.
    pub(super) fn files(&self) -> Result<Vec<File>> {
        let entries = match self.named {
            // git fails if the ref has no such folder, which counts as an empty one.
            Some(path) => {
                list(&["--full-tree", &format!("{}:{path}", self.tree)], None).unwrap_or_default()
            }
            None => list(&[&self.tree], Some(&Path::new(".").join(self.folder).join("")))?,
        };
        let names: String = entries.iter().map(|(object, _)| format!("{object}\n")).collect();
        let mut batch =
            &git(["cat-file", "--batch=%(objectsize)"], &names).map_err(Error::new)?[..];
        let read = |(_, path): Entry| {
            let name = path.file_name().unwrap_or_default().display();
            let path = PathBuf::from(format!("{name} at {}", self.reference));
            let bytes = next_object(&mut batch).map_err(|error| Error::file("read", &path, error));
            File::from_bytes(&bytes?[..], &path)
        };
        entries.into_iter().map(read).collect()
    }

    /// Says that the folder has no contracts, and names it from the top of the repository.
    pub(super) fn absence(&self) -> String {
        let prefix = git(["rev-parse", "--show-prefix"], "").unwrap_or_default();
        let today = Path::new(String::from_utf8_lossy(&prefix).trim_end()).join(self.folder);
        let folder = self.named.map_or(&*today, Path::new);
        format!("`{}` has no contracts in `{}`", self.revision, folder.display())
    }

    /// Why git can never have contracts in this folder, such as a link or `.gitignore`.
    pub(super) fn obstacle(&self) -> Option<String> {
        if self.named.is_some() {
            return Some(format!("check the path after the colon{}", self.other_folders()));
        }
        let here = std::fs::canonicalize(".").ok()?;
        let leads_here = |path: &Path| {
            path.as_os_str().is_empty()
                || path.canonicalize().is_ok_and(|path| here.starts_with(path))
        };
        // Drops a trailing slash, with which `is_symlink` would follow the link.
        let folder = self.folder.components().as_path();
        for step in folder.ancestors().take_while(|step| !leads_here(step)) {
            let obstacle = match step {
                _ if step.is_symlink() => "a symbolic link: name the folder that it leads to",
                _ if step.join(".git").exists() => {
                    "a repository of its own: run the check inside it"
                }
                _ => continue,
            };
            return Some(format!("`{}` is {obstacle}", step.display()));
        }
        let ignored = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--"];
        let ignored =
            git(ignored.map(OsStr::new).into_iter().chain([folder.as_os_str()]), "").ok()?;
        let ignored = String::from_utf8_lossy(&ignored);
        (ignored.split('\0').any(|path| is_contract_file(Path::new(path))))
            .then(|| "git ignores them: take them out of `.gitignore`, and commit them".to_owned())
    }

    /// A line that names the first folders that do have contracts, if any does.
    pub(super) fn other_folders(&self) -> String {
        let entries = list(&["--full-tree", "-r", &self.tree], None).unwrap_or_default();
        let folders: BTreeSet<_> = entries.iter().filter_map(|(_, path)| path.parent()).collect();
        let reference = |folder: &&Path| format!("`{}:{}`", self.revision, folder.display());
        match folders.iter().take(5).map(reference).collect::<Vec<_>>().join(" or ") {
            none if none.is_empty() => none,
            some => format!("\nIf the folder was moved, or lies elsewhere, check against {some}."),
        }
    }
}

/// The contract files that `git ls-tree` lists.
fn list(arguments: &[&str], folder: Option<&Path>) -> Result<Vec<Entry>> {
    let arguments = [&["ls-tree", "-z"], arguments, &["--"]].concat();
    let arguments = arguments.into_iter().map(OsStr::new).chain(folder.map(Path::as_os_str));
    let listing = git(arguments, "")
        .map_err(|cause| Error::new(format!("cannot list the released contracts: {cause}")))?;
    // Each entry is `MODE TYPE OBJECT`, a tab and the path.
    let entry = |line: &str| {
        let (about, path) = line.split_once('\t')?;
        Some((about.split_once(" blob ")?.1.to_owned(), PathBuf::from(path)))
    };
    let listing = String::from_utf8_lossy(&listing);
    Ok(listing.split('\0').filter_map(entry).filter(|(_, path)| is_contract_file(path)).collect())
}

/// Runs git, and gives its standard output or its error message.
fn git(
    arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
    input: &str,
) -> Result<Vec<u8>, String> {
    let run = || {
        // The input goes through a file, since a pipe could fill before git's output is read.
        let mut stdin = tempfile::tempfile()?;
        stdin.write_all(input.as_bytes())?;
        stdin.rewind()?;
        credentials::remove_from(&mut Command::new("git"))
            .arg("--literal-pathspecs")
            .args(arguments)
            // git sets these for a hook, and they are right only in the folder where the hook started.
            .env_remove("GIT_DIR")
            .env_remove("GIT_WORK_TREE")
            .stdin(stdin)
            .output()
    };
    let output = run().map_err(|error| format!("cannot run git: {error}"))?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    Err(String::from_utf8_lossy(&output.stderr).trim().to_owned())
}

/// Reads one object from the output of `git cat-file`: its size on a line, its bytes and a newline.
fn next_object(batch: &mut &[u8]) -> io::Result<Vec<u8>> {
    let mut size = String::new();
    batch.read_line(&mut size)?;
    let size: usize = size.trim().parse().map_err(|_| io::Error::other(size.trim()))?;
    let mut bytes = vec![0; size + 1];
    batch.read_exact(&mut bytes)?;
    bytes.pop();
    Ok(bytes)
}
