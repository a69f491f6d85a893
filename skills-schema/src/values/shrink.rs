//! Makes a value as small as it can be while something stays true of it.

use std::iter::successors;

use serde_json::{Number, Value};
use skills_contract::schema::pointer;
use skills_contract::schema::walk::inner_values;

/// The most candidates that one call of `shrink` tests.
const MOST_TRIES: usize = 3_000;
/// At how many places a piece of one size is cut out of a string or an array.
const MOST_CUTS: usize = 32;

/// The smallest value found for which `keeps` holds. It should hold for `value`.
pub fn shrink(value: Value, keeps: impl FnMut(&Value) -> bool) -> Value {
    let mut shrinker = Shrinker { whole: value, keeps, tries: 0 };
    while shrinker.simplify("") {}
    shrinker.whole
}

struct Shrinker<F> {
    whole: Value,
    keeps: F,
    tries: usize,
}

impl<F: FnMut(&Value) -> bool> Shrinker<F> {
    /// Simplifies what stands at `pointer`, then its parts, and tells whether anything changed.
    fn simplify(&mut self, pointer: &str) -> bool {
        let mut has_changed = false;
        let part = loop {
            let part = self.whole.pointer(pointer).cloned().unwrap_or_default();
            let allowed = MOST_TRIES.saturating_sub(self.tries);
            if !simpler(&part).take(allowed).any(|smaller| self.try_replacement(pointer, smaller)) {
                break part;
            }
            has_changed = true;
        };
        let segments: Vec<_> = match &part {
            Value::Array(items) => (0..items.len()).map(|index| index.to_string()).collect(),
            Value::Object(members) => members.keys().cloned().collect(),
            _ => Vec::new(),
        };
        for segment in segments {
            has_changed |= self.simplify(&pointer::child(pointer, &segment));
        }
        has_changed
    }

    fn try_replacement(&mut self, pointer: &str, mut proposal: Value) -> bool {
        self.tries += 1;
        let mut swap = |whole: &mut Value| {
            whole.pointer_mut(pointer).into_iter().for_each(|it| std::mem::swap(it, &mut proposal));
        };
        swap(&mut self.whole);
        let is_kept = (self.keeps)(&self.whole);
        if !is_kept {
            swap(&mut self.whole);
        }
        is_kept
    }
}

/// Values that are each strictly simpler, the biggest simplification first.
fn simpler(value: &Value) -> Box<dyn Iterator<Item = Value> + '_> {
    match value {
        Value::Null | Value::Bool(false) => Box::new(std::iter::empty()),
        Value::String(text) if super::formats::is_address(text) => Box::new(std::iter::empty()),
        Value::Bool(true) => Box::new([false.into()].into_iter()),
        Value::Number(number) => Box::new(nearer_zero(number).into_iter().map(Value::Number)),
        Value::String(text) => {
            let characters: Vec<_> = text.chars().collect();
            let odd = characters.clone().into_iter().enumerate().filter(|&(_, c)| c != 'a');
            let plainer = odd.take(MOST_CUTS).map(|(at, _)| {
                let replace = |(index, c)| if index == at { 'a' } else { c };
                text.chars().enumerate().map(replace).collect::<String>()
            });
            Box::new(cuts(characters).map(String::from_iter).chain(plainer).map(Value::from))
        }
        Value::Array(items) => Box::new(cuts(items.clone()).map(Value::from).chain(nested(value))),
        Value::Object(members) => {
            let fewer = cuts(members.clone().into_iter().collect()).map(Value::from_iter);
            Box::new(fewer.chain(nested(value)))
        }
    }
}

/// The list without one piece. The pieces' sizes are powers of two, which keeps Base64 whole.
fn cuts<T: Clone>(list: Vec<T>) -> impl Iterator<Item = Vec<T>> {
    let length = list.len();
    let sizes =
        successors(Some(length.next_power_of_two()), |&size| (size > 1).then_some(size / 2));
    let starts = move |size| (0..length).step_by(size).rev().take(MOST_CUTS);
    let pieces = sizes.flat_map(move |size| starts(size).map(move |start| (start, start + size)));
    pieces.map(move |(start, end)| [&list[..start], &list[end.min(length)..]].concat())
}

/// The parts, and their parts, that could stand for the whole of a recursive value.
fn nested(value: &Value) -> impl Iterator<Item = Value> {
    let near = inner_values(value).chain(inner_values(value).flat_map(inner_values));
    let is_alike = |part: &&Value| std::mem::discriminant(*part) == std::mem::discriminant(value);
    near.filter(is_alike).take(MOST_CUTS).cloned()
}

fn nearer_zero(number: &Number) -> Vec<Number> {
    if let Some(whole) = number.as_i128() {
        let steps = successors(Some(whole), |step| Some(step / 2)).take_while(|&step| step != 0);
        return steps.filter_map(|step| Number::from_i128(whole - step)).collect();
    }
    let real = number.as_f64().unwrap_or_default();
    let whole = [0, 1, real as i128].into_iter().filter_map(Number::from_i128);
    let rounded = (0..6).filter_map(|digits| format!("{real:.digits$e}").parse().ok());
    let is_shorter = |other: &Number| other.to_string().len() < number.to_string().len();
    whole.chain(rounded.filter_map(Number::from_f64)).filter(is_shorter).collect()
}
