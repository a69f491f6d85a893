//! Finds the alternative that the sender meant, so that errors are about that one.

use std::collections::BTreeSet;

use jsonschema::ValidationError;
use jsonschema::error::{TypeKind, ValidationErrorKind as Kind};
use serde_json::Value;

use crate::wording;

type Error<'a> = &'a ValidationError<'a>;
type Branch<'a> = &'a [ValidationError<'static>];

pub(super) enum Diagnosis<'a> {
    /// The errors of the one alternative that the value resembles.
    Closest(Branch<'a>),
    /// The value at this pointer selects the alternative, but is none of these expected values.
    NoMatch(&'a str, Vec<String>),
    /// The value is equally close to each of these alternatives.
    Tied(Vec<Branch<'a>>),
}

/// `is_tag` says whether the constant field at a pointer tells variants apart.
pub(super) fn diagnose<'a>(
    pointer: &'a str,
    branches: &'a [Vec<ValidationError<'static>>],
    is_tag: impl Fn(&str) -> bool,
) -> Diagnosis<'a> {
    let branches: Vec<Branch<'a>> = branches.iter().map(Vec::as_slice).collect();

    let candidates = match rule_out(&branches, |error| error.instance_path().as_str() == pointer) {
        Ok(candidates) => candidates,
        Err(wanted) => return Diagnosis::NoMatch(pointer, wanted),
    };
    if let [only] = candidates[..] {
        return Diagnosis::Closest(only);
    }

    let errors = candidates.iter().copied().flatten();
    let mut tags = BTreeSet::from_iter(errors.filter_map(|error| constant_field(pointer, error)));
    tags.retain(|field| is_tag(field));
    for &tag in &tags {
        if let Err(wanted) = rule_out(&candidates, |it| constant_field(pointer, it) == Some(tag)) {
            return Diagnosis::NoMatch(tag, wanted);
        }
    }
    // If two tags contradict each other, no variant is left, and the other fields must decide.
    let is_about_tag =
        |error: Error<'_>| constant_field(pointer, error).is_some_and(|it| tags.contains(it));
    let candidates = rule_out(&candidates, is_about_tag).unwrap_or(candidates);

    let weight = |error: Error<'_>| match error.kind() {
        _ if error.instance_path().as_str() != pointer => 0,
        Kind::AdditionalProperties { unexpected } => unexpected.len(),
        Kind::UnevaluatedProperties { unexpected } => unexpected.len(),
        _ => 1,
    };
    let distance = |branch: &Branch<'_>| branch.iter().map(weight).sum::<usize>();
    let least = candidates.iter().map(distance).min();
    let nearest: Vec<_> =
        candidates.into_iter().filter(|branch| Some(distance(branch)) == least).collect();
    match nearest[..] {
        [only] => Diagnosis::Closest(only),
        _ => Diagnosis::Tied(nearest),
    }
}

/// The error's pointer, if it is about a field of `object` that may have only one value.
fn constant_field<'a>(object: &str, error: Error<'a>) -> Option<&'a str> {
    let is_constant = match error.kind() {
        Kind::Enum { options } => options.as_array().is_some_and(|all| all.len() == 1),
        kind => matches!(kind, Kind::Constant { .. }),
    };
    let pointer = error.instance_path().as_str();
    (is_constant && pointer.rsplit_once('/')?.0 == object).then_some(pointer)
}

/// The branches that have no error for which `decides` holds. If there are none, the error lists
/// the types or values that the branches expected.
fn rule_out<'a>(
    branches: &[Branch<'a>],
    decides: impl Fn(Error<'_>) -> bool,
) -> Result<Vec<Branch<'a>>, Vec<String>> {
    let mut left = Vec::new();
    let mut all_wanted = Vec::new();
    for &branch in branches {
        let deciding = branch.iter().filter(|error| decides(error));
        // An `enum` error is preferred to a `type` error, because it is more specific.
        let is_type = |error: Error<'_>| matches!(error.kind(), Kind::Type { .. });
        match deciding.filter_map(|error| Some((is_type(error), wanted(error)?))).min() {
            None => left.push(branch),
            Some((_, wanted)) => crate::list::add_new(&mut all_wanted, wanted),
        }
    }
    if left.is_empty() { Err(all_wanted) } else { Ok(left) }
}

/// The types or values that the error asks for, if it is of that kind.
pub(super) fn wanted(error: Error<'_>) -> Option<Vec<String>> {
    Some(match error.kind() {
        Kind::Type { kind: TypeKind::Single(name) } => vec![wording::a_type(name.as_str())],
        Kind::Type { kind: TypeKind::Multiple(names) } => {
            let mut names: Vec<_> =
                names.iter().map(|name| wording::a_type(name.as_str())).collect();
            names.sort_by_key(|name| name == "null");
            names
        }
        Kind::Constant { expected_value } => vec![expected_value.to_string()],
        Kind::Enum { options } => options.as_array()?.iter().map(Value::to_string).collect(),
        _ => return None,
    })
}
