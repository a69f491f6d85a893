//! The working folder and the clock of the child process, which its workers inherit.

#[cfg(unix)]
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};
use std::{env, fs, io};

use tempfile::TempDir;

use super::wire::Ready;

pub(crate) enum Conditions {
    Usual,
    ReadOnlyFolder(LinkedFolder),
    ShiftedClock { library: PathBuf, days: i32 },
}

/// A folder with a link to each entry of the working folder, in which nothing can be made.
pub(crate) struct LinkedFolder {
    folder: TempDir,
    /// The user can override permissions, as root can, so the child must drop that capability.
    is_privileged: bool,
}

impl Conditions {
    pub(crate) fn read_only_folder() -> Result<Self, String> {
        LinkedFolder::new().map(Self::ReadOnlyFolder).map_err(|error| error.to_string())
    }

    pub(crate) fn shifted_clock(days: i32) -> Result<Self, String> {
        let by_architecture = format!("/usr/lib/{}-linux-gnu", env::consts::ARCH);
        let folders = [&by_architecture, "/usr/lib64", "/usr/lib", "/usr/local/lib"];
        let paths = folders.map(|folder| Path::new(folder).join("faketime/libfaketimeMT.so.1"));
        let library = paths.into_iter().find(|path| path.exists());
        Ok(Self::ShiftedClock { library: library.ok_or("libfaketime is not installed")?, days })
    }

    pub(super) fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        match self {
            Self::Usual => {}
            Self::ReadOnlyFolder(LinkedFolder { folder, is_privileged }) => {
                if *is_privileged {
                    command = Command::new("setpriv");
                    command.args(["--bounding-set=-dac_override", "--inh-caps=-dac_override"]);
                    command.arg(program);
                }
                command.current_dir(folder);
            }
            Self::ShiftedClock { library, days } => {
                command.env("LD_PRELOAD", library).env("FAKETIME", format!("{days:+}d"));
                // The monotonic clock stays real, since timeouts use it.
                command.env("FAKETIME_DONT_FAKE_MONOTONIC", "1");
            }
        }
        command
    }

    /// Checks that the conditions took effect in the child, or its tests would prove nothing.
    pub(super) fn confirm(&self, ready: &Ready) -> Result<(), String> {
        let shift = SystemTime::now().duration_since(ready.now).unwrap_or_else(|it| it.duration());
        match self {
            Self::ReadOnlyFolder(_) if ready.can_write_here => {
                Err("permissions do not keep this user from writing".to_owned())
            }
            Self::ShiftedClock { .. } if shift < Duration::from_hours(24) => {
                Err("libfaketime has no effect on this program".to_owned())
            }
            _ => Ok(()),
        }
    }
}

#[cfg(unix)]
impl LinkedFolder {
    fn new() -> io::Result<Self> {
        let folder = tempfile::tempdir()?;
        for entry in fs::read_dir(env::current_dir()?)? {
            let entry = entry?;
            symlink(entry.path(), folder.path().join(entry.file_name()))?;
        }
        fs::set_permissions(&folder, PermissionsExt::from_mode(0o500))?;
        Ok(Self { is_privileged: can_write(folder.path()), folder })
    }
}

#[cfg(unix)]
impl Drop for LinkedFolder {
    fn drop(&mut self) {
        // The folder must be writable again for its links to be removed.
        let _ = fs::set_permissions(&self.folder, PermissionsExt::from_mode(0o700));
    }
}

#[cfg(not(unix))]
impl LinkedFolder {
    fn new() -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

pub(super) fn can_write(folder: &Path) -> bool {
    cfg_select! {
        unix => { rustix::fs::access(folder, rustix::fs::Access::WRITE_OK).is_ok() }
        _ => { fs::metadata(folder).is_ok_and(|folder| !folder.permissions().readonly()) }
    }
}
