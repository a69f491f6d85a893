//! The contract files of a folder as they were at a git ref.

use std::ffi::OsStr;
use std::io::{self, BufRead, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::contracts::folder::{File, is_contract_file};
use crate::failure::Failure;
use crate::files;

/// The files at one ref.
pub(super) struct Snapshot<'a> {
    reference: &'a str,
    /// The nearest folder that exists today, in which git is run.
    base: PathBuf,
    /// The rest of the way to the contracts.
    rest: PathBuf,
    /// What the ref stands for. Only this is given to further commands.
    object: String,
}

/// A file's object name, and its path.
type Entry = (String, PathBuf);

impl<'a> Snapshot<'a> {
    pub(super) fn open(folder: &Path, reference: &'a str) -> Result<Self, Failure> {
        let folder =
            std::path::absolute(folder).map_err(|error| Failure::file("find", folder, error))?;
        let base = folder.ancestors().find(|folder| folder.is_dir()).unwrap_or(&folder);
        let rest = folder.strip_prefix(base).unwrap_or(&folder).to_owned();
        let mut snapshot = Self { reference, base: base.to_owned(), rest, object: String::new() };
        let object = snapshot.git(["rev-parse", "--verify", "--end-of-options", reference], "")?;
        snapshot.object = String::from_utf8_lossy(&object).trim().to_owned();
        Ok(snapshot)
    }

    /// The folder's contract files. A ref such as `main:old/place` names a folder of its own.
    pub(super) fn files(&self) -> Result<Vec<File>, Failure> {
        let entries = if self.git(["cat-file", "-t", &self.object], "")? == b"tree\n" {
            self.list(&["--full-tree"], None)?
        } else {
            self.list(&[], Some(Path::new(".").join(&self.rest).join("")))?
        };
        let names: String = entries.iter().map(|(object, _)| format!("{object}\n")).collect();
        let mut batch = &self.git(["cat-file", "--batch=%(objectsize)"], &names)?[..];
        let read = |(_, path): Entry| {
            let name = path.file_name().unwrap_or_default().display();
            let path = PathBuf::from(format!("{name} at {}", self.reference));
            let bytes =
                next_object(&mut batch).map_err(|error| Failure::file("read", &path, error));
            Ok(File { text: files::read_text(&bytes?[..], &path)?, path })
        };
        entries.into_iter().map(read).collect()
    }

    /// The contract files anywhere in the repository, by their paths from its top.
    pub(super) fn all_paths(&self) -> Result<Vec<PathBuf>, Failure> {
        Ok(self.list(&["--full-tree", "-r"], None)?.into_iter().map(|(_, path)| path).collect())
    }

    fn list(&self, options: &[&str], folder: Option<PathBuf>) -> Result<Vec<Entry>, Failure> {
        let arguments = [&["ls-tree", "-z"], options, &[&self.object, "--"]].concat();
        let arguments = arguments.into_iter().map(OsStr::new);
        let listing = self.git(arguments.chain(folder.as_deref().map(Path::as_os_str)), "")?;
        // Each is `MODE TYPE OBJECT`, a tab and the path.
        let entry = |line: &str| {
            let (about, path) = line.split_once('\t')?;
            Some((about.split_once(" blob ")?.1.to_owned(), PathBuf::from(path)))
        };
        let listing = String::from_utf8_lossy(&listing);
        Ok(listing
            .split('\0')
            .filter_map(entry)
            .filter(|(_, path)| is_contract_file(path))
            .collect())
    }

    fn git(
        &self,
        arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
        input: &str,
    ) -> Result<Vec<u8>, Failure> {
        let run = || {
            // A file, since a pipe could fill while git waits for its output to be read.
            let mut stdin = tempfile::tempfile()?;
            stdin.write_all(input.as_bytes())?;
            stdin.rewind()?;
            (Command::new("git").arg("--literal-pathspecs").args(arguments))
                .current_dir(&self.base)
                // A hook is given these, and they hold only in the folder that it was started in.
                .env_remove("GIT_DIR")
                .env_remove("GIT_WORK_TREE")
                .stdin(stdin)
                .output()
        };
        let output = run().map_err(|error| Failure::new(format!("cannot run git: {error}")))?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        Err(Failure::new(format!(
            "cannot read the git ref `{}` in {}: {}\n\
             Check its spelling, and that it was fetched: a shallow clone has few refs.",
            self.reference,
            self.base.display(),
            String::from_utf8_lossy(&output.stderr).trim()
        )))
    }
}

/// Each is its size on a line, its bytes and a newline.
fn next_object(batch: &mut &[u8]) -> io::Result<Vec<u8>> {
    let mut size = String::new();
    batch.read_line(&mut size)?;
    let size: usize = size.trim().parse().map_err(|_| io::Error::other(size.trim()))?;
    let mut bytes = vec![0; size + 1];
    batch.read_exact(&mut bytes)?;
    bytes.pop();
    Ok(bytes)
}
