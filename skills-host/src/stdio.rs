//! Moves standard input and output to private descriptors, so that skills and their child
//! processes can neither read a request nor print into a reply. Only Unix has this.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::sync::OnceLock;

pub(crate) const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// The program's original standard output, once [`reserve_stdout`] has moved it.
static STDOUT: OnceLock<File> = OnceLock::new();

/// Gives the original standard input. From here on, other readers find it empty.
pub(crate) fn take_stdin() -> io::Result<Box<dyn Read + Send>> {
    cfg_select! {
        unix => {{
            let stdin = std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned()?;
            rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
            Ok(Box::new(File::from(stdin)))
        }}
        _ => { Ok(Box::new(io::stdin())) }
    }
}

/// From here on only [`write_stdout`] reaches standard output. All else goes to standard error.
pub(crate) fn reserve_stdout() -> io::Result<()> {
    #[cfg(unix)]
    {
        let stdout = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned()?;
        rustix::stdio::dup2_stdout(io::stderr())?;
        let _ = STDOUT.set(stdout.into());
    }
    Ok(())
}

/// The original standard output, if it has been moved.
#[cfg(feature = "cli")]
pub(crate) fn reserved_stdout() -> Option<&'static File> {
    STDOUT.get()
}

pub(crate) fn is_stdout_terminal() -> bool {
    STDOUT.get().map_or_else(|| io::stdout().is_terminal(), File::is_terminal)
}

pub(crate) fn write_stdout(bytes: &[u8]) -> io::Result<()> {
    let write = |stdout: &mut dyn Write| stdout.write_all(bytes).and_then(|()| stdout.flush());
    match STDOUT.get() {
        Some(mut stdout) => write(&mut stdout),
        None => write(&mut io::stdout().lock()),
    }
}

/// Writes a few bytes if that cannot block, and tells whether it has.
#[cfg(feature = "mcp")]
pub(crate) fn write_stdout_if_free(bytes: &[u8]) -> bool {
    cfg_select! {
        target_os = "linux" => {{
            use rustix::event::{PollFd, PollFlags, Timespec, poll};
            /// A pipe or a socket that is ready takes this many bytes whole.
            const PIPE_BUF: usize = 4096;
            static IS_OWN_PIPE: OnceLock<bool> = OnceLock::new();
            let fits = |it: &&File| bytes.len() <= PIPE_BUF && *IS_OWN_PIPE.get_or_init(|| is_own_pipe(it));
            let Some(mut stdout) = STDOUT.get().filter(fits) else {
                return false;
            };
            let mut asked = [PollFd::new(stdout, PollFlags::OUT)];
            poll(&mut asked, Some(&Timespec::default())).is_ok()
                && asked[0].revents() == PollFlags::OUT
                && stdout.write_all(bytes).is_ok()
        }}
        _ => {{
            let _ = bytes;
            false
        }}
    }
}

/// Whether it is a pipe or a socket, which the log does not fill too. A file or a terminal can be
/// ready, and still block.
#[cfg(all(feature = "mcp", target_os = "linux"))]
fn is_own_pipe(stdout: &File) -> bool {
    use rustix::fs::{FileType, fstat};
    let (Ok(own), Ok(log)) = (fstat(stdout), fstat(io::stderr())) else { return false };
    matches!(FileType::from_raw_mode(own.st_mode), FileType::Fifo | FileType::Socket)
        && (own.st_dev, own.st_ino) != (log.st_dev, log.st_ino)
}
