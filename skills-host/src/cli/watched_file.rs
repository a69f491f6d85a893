//! An operator's file that a server reads again when it changes.
//!
//! The path is opened anew each time and the text is compared, so it makes no difference whether
//! the file was written in place, renamed over, or swapped behind a symbolic link as Kubernetes does.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use skills_core::extend::log::log;

use crate::cli::Result;
use crate::cli::setup::cannot_start;
use crate::files;

const INTERVAL: Duration = Duration::from_millis(500);

pub(crate) struct WatchedFile {
    pub(crate) path: PathBuf,
    pub(crate) text: String,
}

/// The file is watched until this is dropped.
pub(crate) struct Watching {
    _stop: mpsc::Sender<()>,
}

impl WatchedFile {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        Ok(Self { path: path.to_owned(), text: files::read_text(path)? })
    }

    /// Gives each new text to `apply`, which must change nothing if it refuses it.
    pub(crate) fn watch(
        self,
        apply: impl FnMut(&str) -> Result<(), String> + Send + 'static,
    ) -> Result<Watching> {
        // Standard input and a pipe can be read only once.
        if self.path == Path::new("-") || self.path.exists() && !self.path.is_file() {
            return Ok(Watching { _stop: mpsc::channel().0 });
        }
        let read = |path: &Path| {
            let text = files::refuse_special("read", path).and_then(|()| files::read_text(path));
            text.map_err(|error| error.to_string())
        };
        self.watch_with(read, apply)
    }

    fn watch_with(
        self,
        read: fn(&Path) -> Result<String, String>,
        mut apply: impl FnMut(&str) -> Result<(), String> + Send + 'static,
    ) -> Result<Watching> {
        let (Self { path, text }, (stop, stopped)) = (self, mpsc::channel());
        let watch = move || {
            let (mut handled, mut previous) = (Ok(text), None);
            while stopped.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                let now = Some(read(&path)).filter(|now| *now != handled);
                // A text counts once it has been seen twice, since an editor may be halfway through it.
                let Some(settled) = now.clone().filter(|_| now == previous) else {
                    previous = now;
                    continue;
                };
                let file = path.display();
                match settled.as_deref().map_err(String::clone).and_then(&mut apply) {
                    Ok(()) => log!(info, %file, "the changed file is in force"),
                    Err(cause) => {
                        log!(error, %file, %cause, "the file is refused, and the last good one stays");
                    }
                }
                (handled, previous) = (settled, None);
            }
        };
        std::thread::Builder::new().name("watch-file".into()).spawn(watch).map_err(cannot_start)?;
        Ok(Watching { _stop: stop })
    }
}

/// Calls `apply` once at first, and again whenever a folder's contract files change. There may be
/// thousands, so their times and sizes stand for their texts.
#[cfg(feature = "upstream")]
pub(crate) fn watch_contracts(
    folder: &Path,
    mut apply: impl FnMut() -> Result<(), String> + Send + 'static,
) -> Result<Watching> {
    let read = |folder: &Path| {
        let files = crate::contracts::folder::list(folder).map_err(|error| error.to_string())?;
        let stamp = |file: &PathBuf| file.metadata().map(|it| (it.len(), it.modified().ok())).ok();
        Ok(files.iter().map(|file| format!("{file:?} {:?}", stamp(file))).collect())
    };
    WatchedFile { path: folder.to_owned(), text: String::new() }.watch_with(read, move |_| apply())
}
