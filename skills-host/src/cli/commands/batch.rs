//! `call --batch`: one call for each line, in bounded memory, with the replies in order.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use futures_util::{FutureExt, StreamExt, stream};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use skills_core::extend::{LateEnd, after_write_in_doubt};
use skills_core::{Detail, Reply};
use tokio::sync::mpsc;

use super::call::CallSpec;
use crate::cli::{Failure, Result, output};
use crate::error::Error;
use crate::files;
use crate::stderr::note;
use crate::stdio::{self, BYTE_ORDER_MARK};

const CHUNK_BYTES: usize = 64 << 10;

/// One input, and its line number.
struct Row {
    number: u64,
    json: Vec<u8>,
}

#[derive(Serialize)]
struct Numbered<'a> {
    #[serde(flatten)]
    reply: &'a Reply,
    line: u64,
}

/// Runs the batch, and tells whether every call succeeded.
pub(super) async fn run(spec: &Arc<CallSpec>, path: &Path, jobs: usize) -> Result<bool> {
    let (sender, mut chunks) = mpsc::channel(1);
    let (source, limit) = (files::open_text(path)?, spec.limits.input_bytes);
    // A thread of its own, since reading from a pipe may never end.
    let reader = thread::spawn(move || read_rows(source, limit, &sender));

    let rows = stream::poll_fn(move |cx| chunks.poll_recv(cx)).flat_map(stream::iter);
    let is_in_doubt = AtomicBool::new(false);
    let calls = (rows.take_until(spec.interrupt.cancelled()))
        .map(|row| match jobs {
            1 => call_in_turn(spec, row, &is_in_doubt).left_future(),
            // Tasks of their own, so that a slow reader of the replies makes no call late.
            _ => tokio::spawn(call(Arc::clone(spec), row))
                .map(|ended| ended.expect("the executor catches panics"))
                .right_future(),
        })
        .buffered(jobs);
    // A reply is held back only while the next is ready too. With one job, each
    // is printed before the next call starts, so that a crash loses none.
    let mut replies = pin!(calls.ready_chunks(if jobs == 1 { 1 } else { 256 }));

    let bar = progress_bar(path);
    let (mut total, mut failed, mut objects) = (0_u64, 0_u64, 0_u64);
    while let Some(ready) = replies.next().await {
        let mut text = Vec::new();
        for (reply, row) in &ready {
            serde_json::to_writer(&mut text, &Numbered { reply, line: row.number })
                .map_err(Failure::new)?;
            text.push(b'\n');
            total += 1;
            let details = reply.error().map_or(&[][..], |error| error.details());
            objects += u64::from(!details.iter().any(is_about_whole_line));
            failed += u64::from(!reply.is_ok());
        }
        let printed = match stdio::is_stdout_terminal() {
            true => bar.suspend(|| output::print(text)),
            false => output::print(text),
        };
        if printed.is_err() {
            // The calls in flight are cancelled and awaited, so that the program waits for their writes.
            spec.interrupt.cancel();
            replies.as_mut().count().await;
        }
        printed?;
        if !bar.is_hidden() {
            bar.set_message(format!("{total} done, {failed} failed"));
            bar.inc(ready.iter().map(|(_, row)| row.json.len() as u64 + 1).sum());
        }
    }
    bar.finish_and_clear();
    note!("{} succeeded, {failed} failed", total - failed);
    if total > 0 && objects == 0 {
        note!(
            "no line is a JSON object: a batch has one whole input on each line, which ends in LF or CRLF"
        );
    }

    if !spec.interrupt.is_cancelled() {
        let read = reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        read.map_err(|error| Error::file("read", path, error))?;
    }
    Ok(failed == 0)
}

fn is_about_whole_line(detail: &Detail) -> bool {
    detail.path.is_empty() && matches!(detail.rule, "syntax" | "type")
}

/// Waits for the write of an earlier line that still runs. Once one is in doubt, no line runs.
async fn call_in_turn(spec: &Arc<CallSpec>, row: Row, is_in_doubt: &AtomicBool) -> (Reply, Row) {
    if let Some(late) = spec.late_writes.as_ref().filter(|late| !late.is_empty())
        && late.wait().await == LateEnd::Unknown
    {
        is_in_doubt.store(true, Relaxed);
    }
    match is_in_doubt.load(Relaxed) {
        true => (after_write_in_doubt().into(), row),
        false => call(Arc::clone(spec), row).await,
    }
}

async fn call(spec: Arc<CallSpec>, row: Row) -> (Reply, Row) {
    (spec.call(&row.json).await, row)
}

/// Sends the lines that are not blank, as many at a time as have arrived.
fn read_rows(source: impl Read, limit: usize, sender: &mpsc::Sender<Vec<Row>>) -> io::Result<()> {
    let mut source = BufReader::with_capacity(CHUNK_BYTES, source);
    let mut chunk = Vec::new();
    for number in 1.. {
        // Of a line that is too long, one byte past the limit is kept, so that the executor refuses it.
        let mut json = Vec::new();
        if (&mut source).take((limit as u64).saturating_add(1)).read_until(b'\n', &mut json)? == 0 {
            break;
        }
        if json.pop_if(|last| *last == b'\n').is_none() && json.len() > limit {
            source.skip_until(b'\n')?;
        }
        // Files that were concatenated may each start with a byte order mark.
        if json.len() <= limit && json.starts_with(BYTE_ORDER_MARK) {
            json.drain(..BYTE_ORDER_MARK.len());
        }
        if json.len() > limit || !json.trim_ascii().is_empty() {
            chunk.push(Row { number, json });
        }
        let may_wait = !source.buffer().contains(&b'\n');
        if may_wait && sender.blocking_send(std::mem::take(&mut chunk)).is_err() {
            break;
        }
    }
    Ok(())
}

/// The bar shows only if standard error is a terminal.
fn progress_bar(path: &Path) -> ProgressBar {
    let (bar, template) = match path.metadata().ok().filter(|file| file.is_file() && path != "-") {
        Some(file) => {
            (ProgressBar::new(file.len()), "{bar:30.cyan} {percent:>3}% {msg}, {eta} left")
        }
        None => (ProgressBar::new_spinner(), "{spinner:.cyan} {msg}"),
    };
    bar.with_style(ProgressStyle::with_template(template).expect("the template is valid"))
}
