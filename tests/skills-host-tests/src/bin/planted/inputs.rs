//! Bugs that some input brings out. The names begin with `bug`.

use std::collections::BTreeMap;
use std::hint::black_box;

use skills_core::prelude::*;

/// Overflows at the upper bound.
#[skill(read_only)]
async fn bug_overflow(#[schemars(range(max = 128))] number: u8) -> Result<u8, Internal> {
    Ok(u8::try_from(u16::from(number) * 2)?)
}

/// Cuts by bytes, and so inside a character.
#[skill(read_only)]
async fn bug_slice(text: &str) -> String {
    text[..text.len().min(10)].to_owned()
}

#[payload]
struct Title {
    #[schemars(length(max = 40))]
    title: String,
}

/// Forgets that `ß` grows.
#[skill(read_only)]
async fn bug_long_output(#[input] input: Title) -> Title {
    Title { title: input.title.to_uppercase() }
}

/// Divides zero by zero.
#[skill(read_only)]
async fn bug_nan(numbers: Vec<u8>) -> f64 {
    numbers.iter().copied().map(f64::from).sum::<f64>() / numbers.len() as f64
}

/// Waits for a first line that an empty text never has.
#[skill(read_only, timeout = "200ms")]
async fn bug_hang(text: &str) -> usize {
    if text.is_empty() {
        std::future::pending::<()>().await;
    }
    text.len()
}

/// Never yields for a step of zero, so no timeout can stop it.
#[skill(read_only, timeout = "200ms")]
async fn bug_spin(step: u8) -> u32 {
    let mut position = 0;
    while black_box(position) < 100 {
        position += u32::from(step);
    }
    position
}

/// Recurses without end for a negative number.
#[skill(read_only)]
fn bug_stack(#[schemars(range(min = -5, max = 20))] number: i64) -> u64 {
    fn depth(number: i64) -> u64 {
        if number == 0 { 0 } else { black_box(depth(number - 1)) + 1 }
    }
    depth(number)
}

/// Aborts on a NUL, as a C library might.
#[skill(read_only)]
async fn bug_abort(name: &str) -> usize {
    if name.contains('\0') {
        std::process::abort();
    }
    name.len()
}

/// Takes an optional field for granted.
#[skill(read_only)]
async fn bug_missing(name: Option<String>) -> usize {
    name.expect("there is a name").len()
}

#[payload]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Figure {
    Square { side: u8 },
    Strip { length: u8, parts: u8 },
}

/// Divides by zero in one variant.
#[skill(read_only)]
async fn bug_variant(figure: Figure) -> u8 {
    match figure {
        Figure::Square { side } => side,
        Figure::Strip { length, parts } => length / parts,
    }
}

/// Forgets the pattern's optional prefix.
#[skill(read_only)]
async fn bug_pattern(
    #[schemars(regex(pattern = r"^([A-Z]{2}-)?\d{4,8}$"))] number: &str,
) -> Result<u32, Internal> {
    Ok(number.parse()?)
}

/// Knows only one version of IP.
#[skill(read_only)]
async fn bug_format(address: std::net::IpAddr) -> Result<[u8; 4], Internal> {
    Ok(address.to_string().parse::<std::net::Ipv4Addr>()?.octets())
}

/// Takes bytes for UTF-8.
#[skill(read_only)]
async fn bug_bytes(file: Blob) -> Result<usize, Internal> {
    Ok(std::str::from_utf8(&file)?.lines().count())
}

/// Counts in a byte.
#[skill(read_only)]
async fn bug_many(labels: BTreeMap<String, bool>) -> Result<u8, Internal> {
    Ok(labels.len().try_into()?)
}

/// Takes two fields to be in order. No single bound shows it.
#[skill(read_only)]
async fn bug_pair(#[serde(default)] from: u8, to: Option<u8>) -> u8 {
    to.map_or(0, |to| to.checked_sub(from).expect("the range is in order"))
}

#[payload]
struct Tree {
    children: Vec<Tree>,
}

/// Takes a tree for two levels deep at most.
#[skill(read_only)]
async fn bug_deep(#[input] tree: Tree) -> usize {
    assert!(tree.children.iter().all(|child| child.children.is_empty()), "a grandchild");
    tree.children.len()
}

/// Panics on a blank, which its fallback hides from callers.
#[skill(read_only, fallback(super::sound::WordCountSkill))]
async fn bug_hidden(text: &str) -> usize {
    text.split_whitespace().count().checked_sub(1).expect("there is a word") + 1
}

/// Panics in a worker, behind a rate limit, a breaker and slow retries.
#[cfg(unix)]
#[skill(read_only, isolate, rate_limit = "2/min", breaker(failures = 1), retry(backoff = "30s"))]
fn bug_guarded(#[schemars(range(max = 3))] index: usize) -> u8 {
    [1, 2, 3][index]
}
