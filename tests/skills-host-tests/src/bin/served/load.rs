//! Skills that take much of what a server has.

use std::fs::File;
use std::io::Write;

use skills_core::prelude::*;

/// Gives a text of this many bytes, and adds one byte to the file `marks`.
#[skill(timeout = "1h")]
async fn text_make(bytes: usize, marks: Option<String>) -> Result<Vec<String>, Internal> {
    if let Some(marks) = marks {
        File::options().create(true).append(true).open(marks)?.write_all(b".")?;
    }
    Ok(vec!["a".repeat(bytes)])
}

/// Holds a text, and never ends.
#[skill(read_only, timeout = "1h")]
async fn text_hold(text: String) -> usize {
    let _waiter = super::Waiter::new();
    std::future::pending::<()>().await;
    text.len()
}

/// Opens this many files at once.
#[skill(read_only)]
fn file_open_many(files: usize) -> Result<usize, Internal> {
    let program = std::env::current_exe()?;
    Ok((0..files).map(|_| File::open(&program)).collect::<Result<Vec<_>, _>>()?.len())
}
