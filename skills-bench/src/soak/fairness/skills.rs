//! Skills that take as much time or give as much text as they are asked to.

use std::time::Duration;

use skills_core::skill;

pub const ALL: [&str; 3] = ["text_hold", "text_make", "thread_hold"];

/// Holds a text for a while, and gives its length.
#[skill(read_only, timeout = "1min")]
async fn text_hold(text: String, milliseconds: u64) -> usize {
    if milliseconds > 0 {
        tokio::time::sleep(Duration::from_millis(milliseconds)).await;
    }
    text.len()
}

/// Gives a text of this many bytes.
#[skill(read_only)]
async fn text_make(bytes: usize) -> Vec<String> {
    vec!["a".repeat(bytes)]
}

/// Holds a thread for a while, even if the call is given up.
#[skill(read_only)]
fn thread_hold(milliseconds: u64) -> bool {
    std::thread::sleep(Duration::from_millis(milliseconds));
    true
}
