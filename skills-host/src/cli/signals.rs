//! The signals that ask a program to stop.

use futures_util::stream::{self, BoxStream, StreamExt};
use tokio_util::sync::CancellationToken;

use crate::cli::{Failure, Result};

/// The exit status of a program that a signal has stopped, as a shell reports it for Ctrl-C.
pub(crate) const INTERRUPTED: u8 = 130;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Signal {
    /// Ctrl-C or SIGTERM. A second one ends the program at once.
    Stop,
    /// SIGHUP. A second one changes nothing, since a terminal that closes may send several.
    #[cfg_attr(not(unix), expect(dead_code))]
    Hangup,
}

/// Cancels `stop` on Ctrl-C, SIGTERM or SIGHUP.
pub(crate) fn cancel_on_signal(stop: CancellationToken) -> Result<()> {
    let cannot = |error| Failure::new(format!("cannot listen for signals: {error}"));
    let mut signals = listen().map_err(cannot)?;
    tokio::spawn(async move {
        let mut was_asked = false;
        while let Some(signal) = signals.next().await {
            stop.cancel();
            if signal == Signal::Stop && std::mem::replace(&mut was_asked, true) {
                crate::stderr::flush();
                std::process::exit(INTERRUPTED.into());
            }
        }
    });
    Ok(())
}

#[cfg(unix)]
fn listen() -> std::io::Result<BoxStream<'static, Signal>> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut kinds =
        vec![(SignalKind::interrupt(), Signal::Stop), (SignalKind::terminate(), Signal::Stop)];
    kinds.extend(ends_on_hangup().then_some((SignalKind::hangup(), Signal::Hangup)));
    let mut streams = Vec::new();
    for (kind, meaning) in kinds {
        let mut received = signal(kind)?;
        streams.push(stream::poll_fn(move |cx| received.poll_recv(cx)).map(move |()| meaning));
    }
    Ok(stream::select_all(streams).boxed())
}

#[cfg(windows)]
fn listen() -> std::io::Result<BoxStream<'static, Signal>> {
    let mut received = tokio::signal::windows::ctrl_c()?;
    Ok(stream::poll_fn(move |cx| received.poll_recv(cx)).map(|()| Signal::Stop).boxed())
}

/// Whether SIGHUP would end the program. `nohup` ignores it, and a handler would undo that. Only
/// Linux shows which signals are ignored, so elsewhere this is false.
#[cfg(unix)]
fn ends_on_hangup() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    // The lowest bit is that of signal 1, SIGHUP.
    ignored
        .and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok())
        .is_some_and(|mask| mask & 1 == 0)
}
