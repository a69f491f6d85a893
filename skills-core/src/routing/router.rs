//! Whether a skill accepts a file. It knows nothing of other skills, or of health.

use std::sync::{Arc, LazyLock};

use ahash::AHashMap;
use parking_lot::Mutex;
use regex::Regex;
use skills_contract::media;
use skills_schema::sniff::PLAIN;

use super::{Accepts, File};
use crate::Contract;

/// Why a condition holds, or why it does not.
type Condition = Result<String, String>;

/// Each condition that the file meets, or the first that it does not.
pub(super) fn judge(contract: &Contract, accepts: &Accepts, file: &File<'_>) -> Condition {
    if file.head.is_blank() {
        return Err("the file is empty".to_owned());
    }
    let conditions = [media_type, signature, pattern, tags];
    let checked = conditions.into_iter().filter_map(|condition| condition(accepts, file));
    let met = checked.collect::<Result<Vec<_>, _>>()?;

    let inlet = contract.inlet()?;
    if !inlet.is_blob && !file.head.is_text() {
        return Err(format!("`{}` takes text, and the file is {}", inlet.field, file.media_type()));
    }
    Ok(met.join(", and "))
}

fn media_type(Accepts { mime, .. }: &Accepts, file: &File<'_>) -> Option<Condition> {
    let found = file.media_type();
    // `text/plain` means prose, and not a table. A skill for any text names `text/*`.
    let fits = |name: &&String| match media::canonical(name) {
        Some(PLAIN) => file.may_be_prose(),
        _ => media::covers(name, found),
    };
    one_of("accepts", mime, fits)
}

fn signature(Accepts { magic, .. }: &Accepts, file: &File<'_>) -> Option<Condition> {
    let text = file.head.text.as_bytes();
    // In a text, it may stand after a byte order mark.
    let starts = [file.bytes(), if file.head.is_text() { text } else { &[] }];
    one_of("accepts the signature", magic, |magic| {
        starts.iter().any(|start| start.starts_with(magic.bytes()))
    })
}

fn tags(Accepts { tags, .. }: &Accepts, file: &File<'_>) -> Option<Condition> {
    one_of("accepts the tag", tags, |tag| {
        file.tags().iter().any(|given| given.eq_ignore_ascii_case(tag))
    })
}

fn one_of<T: ToString>(lead: &str, choices: &[T], fits: impl Fn(&&T) -> bool) -> Option<Condition> {
    if let Some(choice) = choices.iter().find(fits) {
        return Some(Ok(format!("{lead} {}", choice.to_string())));
    }
    let names: Vec<_> = choices.iter().map(T::to_string).collect();
    (!names.is_empty()).then(|| Err(format!("{lead} {} only", names.join(" or "))))
}

fn pattern(accepts: &Accepts, file: &File<'_>) -> Option<Condition> {
    let pattern = accepts.pattern.as_deref()?;
    // With CRLF, `$` in a pattern would miss the end of a line.
    let text = file.head.text.replace("\r\n", "\n");
    Some(match &*compiled(pattern) {
        Ok(regex) if regex.is_match(text.trim_start_matches('\n')) => {
            Ok(format!("finds the pattern {pattern}"))
        }
        Ok(_) => Err(format!("does not find the pattern {pattern}")),
        Err(error) => Err(format!("its pattern cannot be used: {error}")),
    })
}

type Compiled = Arc<Result<Regex, regex::Error>>;

/// The cache needs no bound, since patterns come only from contracts.
fn compiled(pattern: &str) -> Compiled {
    static KNOWN: LazyLock<Mutex<AHashMap<String, Compiled>>> = LazyLock::new(Mutex::default);
    let mut known = KNOWN.lock();
    Arc::clone(known.entry(pattern.to_owned()).or_insert_with(|| Regex::new(pattern).into()))
}
