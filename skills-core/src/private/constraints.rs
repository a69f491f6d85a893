//! Which constraints a type can carry, and how each goes into its schema.
//!
//! schemars leaves out a constraint unless the field's own schema names a
//! fitting type. Here the Rust type decides, so that a constraint on a newtype
//! or a map holds, and one on the wrong type does not compile.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use schemars::Schema;
use serde_json::{Value, json};
use skills_contract::media;
use skills_contract::schema::tighten;

use crate::define::marks::mark_constraint;
use crate::{Blob, Secret};

/// What the length of a type counts.
#[derive(Debug)]
pub enum Unit {
    Characters,
    Items,
    Entries,
}

#[diagnostic::on_unimplemented(
    message = "`length` does not apply to `{Self}`",
    label = "needs a string, a list, a map, or a `#[payload]` newtype of one",
    note = "for a number, write `range(min = …, max = …)`",
    note = "for a `Blob` or another crate's type, name the keyword yourself: `extend(\"maxLength\" = 100)`"
)]
pub trait Measured {
    const UNIT: Unit;
    /// `Default` gives a value of length zero.
    const DEFAULT_IS_ZERO: bool = false;

    fn length(schema: &mut Schema, min: Option<Value>, max: Option<Value>) {
        let keywords = match Self::UNIT {
            Unit::Characters => ["minLength", "maxLength"],
            Unit::Items => ["minItems", "maxItems"],
            Unit::Entries => ["minProperties", "maxProperties"],
        };
        bound(schema, keywords, [min, max]);
    }
}

#[diagnostic::on_unimplemented(
    message = "`range` does not apply to `{Self}`",
    label = "needs a number, or a `#[payload]` newtype of one",
    note = "for a string or a list, write `length(min = …, max = …)`; for the items of a list, `inner(range(…))`",
    note = "for another crate's type, name the keyword yourself: `extend(\"maximum\" = 100)`"
)]
pub trait Numeric {
    const LOWEST: f64;
    const HIGHEST: f64;
    const DEFAULT_IS_ZERO: bool = false;

    fn range(schema: &mut Schema, min: Option<Value>, max: Option<Value>) {
        bound(schema, ["minimum", "maximum"], [min, max]);
    }
}

#[diagnostic::on_unimplemented(
    message = "a pattern or a format does not apply to `{Self}`",
    label = "needs a string, or a `#[payload]` newtype of one",
    note = "for the items of a list, put it inside `inner(…)`",
    note = "for another crate's type, name the keyword yourself: `extend(\"pattern\" = \"…\")`"
)]
pub trait Textual {
    fn keyword(schema: &mut Schema, keyword: &str, value: &str) {
        add(schema, keyword, value);
    }

    fn contains(schema: &mut Schema, text: &str) {
        add(schema, "pattern", regex_syntax::escape(text));
    }
}

#[diagnostic::on_unimplemented(
    message = "`mime` does not apply to `{Self}`",
    label = "needs a `Blob`, or a `#[payload]` newtype of one",
    note = "for the items of a list, put it inside `inner(…)`"
)]
pub trait Binary {
    fn mime(schema: &mut Schema, types: &[&str]) {
        add(schema, media::KEYWORD, types);
    }
}

#[diagnostic::do_not_recommend]
impl Binary for Blob {}

#[diagnostic::on_unimplemented(
    message = "`inner` does not apply to `{Self}`",
    label = "needs a list or a set",
    note = "for the values of a map, or the items of a newtype, put the constraint on a `#[payload]` newtype of the item"
)]
pub trait Listed {
    type Item;

    fn each(schema: &mut Schema, constrain: fn(&mut Schema)) {
        let items = schema.ensure_object().entry("items").or_insert(json!({}));
        if let Ok(items) = items.try_into() {
            constrain(items);
        }
    }
}

#[diagnostic::on_unimplemented(message = "a bound is a number, and `{Self}` is not one")]
pub trait Bound {
    fn into_value(self) -> Value;
}

macro_rules! bounds {
    ($($type:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl Bound for $type {
            // Goes through text, since `0.1_f32` as an `f64` is above a caller's `0.1`.
            fn into_value(self) -> Value {
                let digits = self.to_string();
                digits.parse().map_or(Value::String(digits), Value::Number)
            }
        }
    )*};
}

bounds!(f32, f64, i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize);

fn bound(schema: &mut Schema, keywords: [&str; 2], bounds: [Option<Value>; 2]) {
    for (keyword, bound) in keywords.into_iter().zip(bounds) {
        if bound.is_some() {
            mark_constraint(schema, keyword);
        }
        match bound {
            Some(Value::Number(bound)) => tighten(schema.ensure_object(), keyword, Some(bound)),
            // A bound such as infinity makes the schema invalid, which start-up reports.
            Some(other) => drop(schema.insert(keyword.to_owned(), other)),
            None => {}
        }
    }
}

/// Adds a keyword without replacing one that the type itself brings.
fn add(schema: &mut Schema, keyword: &str, value: impl Into<Value>) {
    mark_constraint(schema, keyword);
    let (schema, value) = (schema.ensure_object(), value.into());
    if !schema.contains_key(keyword) {
        schema.insert(keyword.to_owned(), value);
    } else if let Value::Array(parts) = schema.entry("allOf").or_insert(json!([])) {
        parts.push(json!({keyword: value}));
    }
}

macro_rules! texts {
    ($is_zero:literal: $($type:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl Textual for $type {}
        #[diagnostic::do_not_recommend]
        impl Measured for $type {
            const UNIT: Unit = Unit::Characters;
            const DEFAULT_IS_ZERO: bool = $is_zero;
        }
    )*};
}

texts!(true: str, String, Path, PathBuf);
texts!(false: char);

macro_rules! numbers {
    ($($type:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl Numeric for $type {
            const LOWEST: f64 = <$type>::MIN as f64;
            const HIGHEST: f64 = <$type>::MAX as f64;
            const DEFAULT_IS_ZERO: bool = true;
        }
    )*};
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        numbers!($type);
        #[diagnostic::do_not_recommend]
        impl Numeric for NonZero<$type> {
            const LOWEST: f64 = Self::MIN.get() as f64;
            const HIGHEST: f64 = Self::MAX.get() as f64;
        }
    )*};
}

numbers!(f32, f64);
integers!(i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize);

macro_rules! lists {
    ($is_zero:literal: $([$($generics:tt)*] $type:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Measured for $type {
            const UNIT: Unit = Unit::Items;
            const DEFAULT_IS_ZERO: bool = $is_zero;
        }
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Listed for $type { type Item = T; }
    )*};
}

lists!(false: [T, const N: usize] [T; N]);
lists! {
    true: [T] [T], [T] Vec<T>, [T] VecDeque<T>, [T] LinkedList<T>,
    [T] BinaryHeap<T>, [T] BTreeSet<T>, [T, S] HashSet<T, S>
}

macro_rules! maps {
    ($([$($generics:tt)*] $type:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Measured for $type {
            const UNIT: Unit = Unit::Entries;
            const DEFAULT_IS_ZERO: bool = true;
        }
    )*};
}

maps!([K, V] BTreeMap<K, V>, [K, V, S] HashMap<K, V, S>, [] serde_json::Map<String, Value>);

macro_rules! wrappers {
    ($([$($bounds:tt)*] $type:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: Measured + $($bounds)*> Measured for $type { const UNIT: Unit = T::UNIT; }
        #[diagnostic::do_not_recommend]
        impl<T: Textual + $($bounds)*> Textual for $type {}
        #[diagnostic::do_not_recommend]
        impl<T: Binary + $($bounds)*> Binary for $type {}
        #[diagnostic::do_not_recommend]
        impl<T: Listed + $($bounds)*> Listed for $type { type Item = T::Item; }
        #[diagnostic::do_not_recommend]
        impl<T: Numeric + $($bounds)*> Numeric for $type {
            const LOWEST: f64 = T::LOWEST;
            const HIGHEST: f64 = T::HIGHEST;
        }
    )*};
}

wrappers! {
    [] Option<T>, [] Secret<T>, [?Sized] &T, [?Sized] Box<T>, [?Sized] Rc<T>, [?Sized] Arc<T>,
    [ToOwned + ?Sized] Cow<'_, T>
}
