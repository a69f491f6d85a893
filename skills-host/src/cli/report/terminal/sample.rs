use serde_json::Value;

use super::line;
use crate::cli::report::humanize;
use crate::history::Sample;
use crate::text::{NAME, printable};

pub(crate) fn sample(sample: &Sample) -> String {
    let Sample { skill, version, call_id, caller, time, input, output } = sample;
    let (time, caller) = (humanize::moment(*time), line(caller));
    let [input, output] = [input, output].map(|value| {
        printable(&format!("{:#}", abridged(value.clone()))).replace('\n', "\n          ")
    });
    format!(
        "{NAME}{call_id}{NAME:#}  {skill} ({version})  {time}  from {caller}\n  \
         Input   {input}\n  Output  {output}\n\n"
    )
}

/// Shortens long strings, since a file in Base64 would fill the screen.
fn abridged(value: Value) -> Value {
    const LONGEST: usize = 2000;
    match value {
        Value::String(text) if let Some((end, _)) = text.char_indices().nth(LONGEST) => {
            format!("{}… (`--json` has {} more bytes)", &text[..end], text.len() - end).into()
        }
        Value::Array(items) => items.into_iter().map(abridged).collect(),
        Value::Object(members) => {
            members.into_iter().map(|(key, member)| (key, abridged(member))).collect()
        }
        other => other,
    }
}
