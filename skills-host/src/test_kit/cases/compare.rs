//! How two answers differ.

use std::collections::BTreeSet;

use serde_json::{Number, Value};
use skills_contract::schema::pointer;
use skills_schema::wording::shorten;

use super::CaseAnswer;

const MOST_SHOWN: usize = 10;

/// What may differ between two outputs that count as alike.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tolerances<'a> {
    /// How far apart two numbers may be.
    pub(super) tolerance: f64,
    /// JSON Pointers, in which `*` stands for any one name or index.
    pub(super) ignored: &'a [String],
}

impl Tolerances<'_> {
    /// A line for each difference, or nothing if the answers are alike.
    pub(crate) fn differences(self, expected: &CaseAnswer, got: &CaseAnswer) -> Option<String> {
        let mut lines = Vec::new();
        match (expected, got) {
            (CaseAnswer::Output(expected), CaseAnswer::Output(got)) => {
                self.compare("", [Some(expected), Some(got)], &mut lines);
            }
            _ if expected == got => {}
            _ => lines.push(format!("expected {expected}, got {got}")),
        }
        if lines.len() > MOST_SHOWN {
            lines[MOST_SHOWN] = format!("and {} more", lines.len() - MOST_SHOWN);
            lines.truncate(MOST_SHOWN + 1);
        }
        (!lines.is_empty()).then(|| lines.join("\n"))
    }

    fn compare(self, path: &str, [expected, got]: [Option<&Value>; 2], lines: &mut Vec<String>) {
        match (expected, got) {
            _ if self.ignores(path) => {}
            (Some(Value::Object(expected)), Some(Value::Object(got))) => {
                for key in expected.keys().chain(got.keys()).collect::<BTreeSet<_>>() {
                    let path = pointer::child(path, key);
                    self.compare(&path, [expected.get(key), got.get(key)], lines);
                }
            }
            (Some(Value::Array(expected)), Some(Value::Array(got))) => {
                for at in 0..expected.len().max(got.len()) {
                    self.compare(&format!("{path}/{at}"), [expected.get(at), got.get(at)], lines);
                }
            }
            (Some(Value::Number(expected)), Some(Value::Number(got)))
                if self.is_near(expected, got) => {}
            _ if expected == got => {}
            _ => {
                let [expected, got] =
                    [expected, got].map(|it| it.map_or("nothing".into(), excerpt));
                let place = if path.is_empty() { "the output" } else { path };
                lines.push(format!("{place}: expected {expected}, got {got}"));
            }
        }
    }

    fn ignores(self, path: &str) -> bool {
        self.ignored.iter().any(|ignored| {
            let (ignored, path) = (ignored.split('/'), path.split('/'));
            ignored.clone().count() == path.clone().count()
                && ignored.zip(path).all(|(ignored, segment)| ignored == "*" || ignored == segment)
        })
    }

    fn is_near(self, a: &Number, b: &Number) -> bool {
        if let (Some(a), Some(b)) = (a.as_i128(), b.as_i128()) {
            return a.abs_diff(b) as f64 <= self.tolerance;
        }
        let [a, b] = [a, b].map(|number| number.as_f64().unwrap_or(f64::NAN));
        // 1.1 is within 0.1 of 1, though not in floats.
        (a - b).abs() <= self.tolerance * (1.0 + 1e-9)
    }
}

/// The start of a value's JSON.
pub(crate) fn excerpt(value: &Value) -> String {
    shorten(&value.to_string(), 200)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn numbers_are_compared_by_value_and_ignored_paths_not_at_all() {
        let ignored = ["/rows/*/id".to_owned()];
        let differences = |tolerance, expected, got| {
            let tolerances = Tolerances { tolerance, ignored: &ignored };
            tolerances.differences(&CaseAnswer::Output(expected), &CaseAnswer::Output(got))
        };
        assert_eq!(differences(0.0, json!([2]), json!([2.0])), None);
        assert_eq!(differences(0.1, json!(1), json!(1.1)), None);
        assert!(differences(0.1, json!(1), json!(1.11)).is_some());
        assert!(differences(0.0, json!(u64::MAX), json!(u64::MAX - 1)).is_some());
        assert_eq!(
            differences(
                0.0,
                json!({"rows": [{"id": 1, "a": null}]}),
                json!({"rows": [{"id": 2}, 3]})
            ),
            Some("/rows/0/a: expected null, got nothing\n/rows/1: expected nothing, got 3".into())
        );
    }
}
