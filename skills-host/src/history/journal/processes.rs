//! Tells which processes have the journal open: each holds a lock on a file of its own.
//!
//! The system releases the lock when its holder dies, and a child does not inherit it. A file is
//! deleted only by whoever holds its lock and has then seen that the path still leads to it.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::history::permissions;

/// The folder of lock files.
#[derive(Clone)]
pub(super) struct Processes(pub(super) PathBuf);

/// The lock on a process's file, which is deleted when this is dropped.
pub(super) struct Lock {
    path: PathBuf,
    file: File,
}

/// Tells a file from another that took its path. Only Unix lets an open file be replaced.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct FileId(u64, u64);

impl Processes {
    pub(super) fn join(&self, process: &str) -> io::Result<Lock> {
        let path = self.0.join(process);
        // Until the new file is locked, another process may take it for a dead one's and delete it.
        for _ in 0..1000 {
            permissions::create(&path)?;
            match Lock::take(&path)? {
                Some(lock) => return Ok(lock),
                None => std::thread::sleep(Duration::from_millis(1)),
            }
        }
        Err(io::Error::other(format!("{} stays locked", path.display())))
    }

    pub(super) fn is_alive(&self, process: &str) -> io::Result<bool> {
        // The id comes from a stored record, and must not lead out of the folder.
        if process.is_empty() || !process.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Ok(false);
        }
        // A shared lock, so that two who ask at once do not take each other for the process.
        match open(&self.0.join(process))? {
            Some(file) => Ok(!is_granted(file.try_lock_shared())?),
            None => Ok(false),
        }
    }

    pub(super) fn remove_dead(&self) {
        for entry in fs::read_dir(&self.0).into_iter().flatten().flatten() {
            drop(Lock::take(&entry.path()));
        }
    }
}

impl Lock {
    fn take(path: &Path) -> io::Result<Option<Self>> {
        let Some(file) = open(path)? else { return Ok(None) };
        let lock = is_granted(file.try_lock())?.then(|| Self { path: path.to_owned(), file });
        Ok(lock.filter(Self::is_in_place))
    }

    pub(super) fn is_in_place(&self) -> bool {
        self.file.metadata().is_ok_and(|held| FileId::at(&self.path) == Some(FileId::of(&held)))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        if self.is_in_place() {
            let _ = fs::remove_file(&self.path);
        }
    }
}

impl FileId {
    pub(super) fn at(path: &Path) -> Option<Self> {
        fs::metadata(path).ok().as_ref().map(Self::of)
    }

    #[cfg(unix)]
    fn of(metadata: &fs::Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        Self(metadata.dev(), metadata.ino())
    }

    #[cfg(not(unix))]
    fn of(_: &fs::Metadata) -> Self {
        Self(0, 0)
    }
}

fn open(path: &Path) -> io::Result<Option<File>> {
    match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        opened => opened.map(Some),
    }
}

fn is_granted(attempt: Result<(), TryLockError>) -> io::Result<bool> {
    match attempt {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}
