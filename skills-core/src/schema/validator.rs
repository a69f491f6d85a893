use std::fmt;
use std::sync::Arc;

use jsonschema::canonical::{self, UnsatisfiableReason};
use jsonschema::{Draft, PatternOptions, Retrieve, ValidationOptions};
use serde_json::{Value, json};

use super::explain::Explainer;
use super::streamline::streamline;
use super::tape::{self, Tape};
use super::{formats, place, walk};
use crate::error::Mistakes;
use crate::json::{self, Node};
use crate::{Detail, Limits};

const DRAFT: Draft = Draft::Draft202012;

/// Which of a contract's two schemas.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    Input,
    Output,
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Input => "input",
            Self::Output => "output",
        })
    }
}

pub(crate) struct Validator {
    compiled: jsonschema::Validator<Tape>,
    schema: Value,
    side: Side,
    has_secrets: bool,
}

impl Validator {
    pub(crate) fn compile(schema: &Value, side: Side) -> Result<Self, String> {
        let compiled = options().build(&streamline(schema)).map_err(|error| {
            let pointer = error.instance_path();
            let place = if pointer.is_empty() { String::new() } else { format!(" at {pointer}") };
            format!("the {side} schema is invalid{place}: {error}")
        })?;
        let has_secrets = walk::all(schema).into_iter().any(place::is_secret);
        Ok(Self { compiled, schema: schema.clone(), side, has_secrets })
    }

    #[inline]
    pub(crate) fn validate(&self, root: Node<'_>) -> Result<(), Mistakes> {
        if self.compiled.is_valid(root) { Ok(()) } else { Err(self.explain(root)) }
    }

    #[cold]
    fn explain(&self, root: Node<'_>) -> Mistakes {
        // Each error holds its path, so long keys must mean fewer errors.
        const PATH_BYTES: usize = 16 << 20;
        let budget = (PATH_BYTES / (root.longest_pointer() + 1)).clamp(1, 5_000);
        let (errors, cut_short) =
            tape::with_error_budget(budget, || self.compiled.iter_errors(root).collect::<Vec<_>>());
        self.explainer().explain(root, &errors, cut_short)
    }

    /// A mistake that was found by other means, with no secret in it.
    pub(crate) fn detail(&self, pointer: &str, rule: &'static str, message: String) -> Detail {
        self.explainer().detail(pointer, rule, message)
    }

    fn explainer(&self) -> Explainer<'_> {
        Explainer {
            schema: &self.schema,
            has_secrets: self.has_secrets,
            quotes_values: self.side == Side::Input,
        }
    }
}

fn options() -> ValidationOptions<'static, Arc<dyn Retrieve>, Tape> {
    let options = jsonschema::options_for::<Tape>()
        // Another crate may have switched on the fetching of references.
        .offline()
        .with_draft(DRAFT)
        .with_pattern_options(PatternOptions::regex())
        .should_validate_formats(true);
    (formats::EXTRA.into_iter())
        .fold(options, |options, (name, check)| options.with_format(name, check))
}

/// What is wrong with a schema that does compile.
pub(crate) fn check(schema: &Value, side: Side) -> Vec<String> {
    let mut problems = unsatisfiable(schema, side);
    if side == Side::Input && schema["type"] != "object" {
        problems.push(
            "the input schema must describe an object: take the value as a plain parameter, \
             or wrap it in a struct"
                .to_owned(),
        );
    }
    let subschemas = walk::all(schema);
    if side == Side::Output && subschemas.iter().any(|schema| place::is_secret(schema)) {
        problems.push(
            "the output holds a `Secret` (`writeOnly`), which is never sent: leave it out, or return the plain value"
                .to_owned(),
        );
    }
    let formats = subschemas.iter().filter_map(|schema| schema.get("format")?.as_str());
    problems.extend(formats.filter_map(|format| unenforced(format, side)));
    problems
}

/// The defaults of a derived input that its own schema refuses. The function would receive them.
pub(crate) fn refused_defaults(schema: &Value) -> Vec<String> {
    let (names, holders): (Vec<_>, Vec<_>) = (walk::all(schema).into_iter())
        .filter_map(|schema| schema["properties"].as_object())
        .flatten()
        .filter(|(_, field)| field.get("default").is_some_and(|default| !default.is_null()))
        .unzip();
    if holders.is_empty() {
        return Vec::new();
    }
    // The schema itself checks them as one array, so that each `$ref` keeps its target.
    let mut document = schema.clone();
    document["type"] = json!(["object", "array"]);
    document["prefixItems"] = json!(holders);
    let Ok(validator) = options().build(&document) else {
        return Vec::new();
    };
    let defaults =
        Value::from_iter(holders.iter().map(|field| field["default"].clone())).to_string();
    let refused =
        json::with_document(defaults.as_bytes(), usize::MAX, &Limits::default(), |document| {
            // A default is written as its type serialises, which may be another shape than it is read in.
            let is_about_shape = |keyword: &str| {
                matches!(
                    keyword,
                    "type"
                        | "required"
                        | "additionalProperties"
                        | "unevaluatedProperties"
                        | "anyOf"
                        | "oneOf"
                )
            };
            let errors = validator
                .iter_errors(document.root())
                .filter(|error| !is_about_shape(error.kind().keyword()));
            errors
                .filter_map(|error| {
                    json::segments(error.instance_path().as_str()).next()?.parse().ok()
                })
                .collect::<Vec<usize>>()
        });
    let problem = |index: usize| {
        format!(
            "the default {} of `{}` breaks that field's constraints",
            holders[index]["default"], names[index]
        )
    };
    refused.unwrap_or_default().into_iter().map(problem).collect()
}

pub(super) fn analysis() -> canonical::CanonicalizeOptions<'static> {
    canonical::options().offline().with_draft(DRAFT).should_validate_formats(true)
}

fn unsatisfiable(schema: &Value, side: Side) -> Vec<String> {
    // What the analysis cannot model is not thereby wrong.
    let Ok(mut reasons) = analysis().prepare(schema).and_then(|document| document.unsatisfiable())
    else {
        return Vec::new();
    };
    // `false` inside a schema is meant, and a parent only repeats the news of its child.
    reasons.retain(|pointer, reason| {
        pointer.is_empty() || !matches!(reason, UnsatisfiableReason::Literal)
    });
    let is_innermost =
        |pointer: &str| !reasons.keys().any(|other| other.starts_with(&format!("{pointer}/")));
    (reasons.keys().filter(|pointer| is_innermost(pointer)))
        .map(|pointer| match schema.pointer(pointer) {
            Some(part) if !pointer.is_empty() => {
                format!("no value can satisfy the {side} schema at {pointer}: {part}")
            }
            _ => format!("no value can satisfy the {side} schema"),
        })
        .collect()
}

/// A format of someone's own making is a note. One that only looks standard is a trap.
fn unenforced(format: &str, side: Side) -> Option<String> {
    let options = options();
    if options.is_known_format(DRAFT, format) {
        return None;
    }
    let problem = format!("the format `{format}` in the {side} schema cannot be enforced");
    if formats::NEED_IDNA.contains(&format) {
        return Some(format!("{problem} without the `idna` feature of the jsonschema crate"));
    }
    let known = options.known_formats(DRAFT);
    let meant = skills_contract::nearest(
        format,
        known.into_iter().filter(|name| name.len().abs_diff(format.len()) < 2),
    )?;
    Some(format!("{problem}; did you mean `{meant}`?"))
}
