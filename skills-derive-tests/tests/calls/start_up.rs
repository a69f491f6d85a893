//! Violations that the compiler cannot see, and that start-up must.

use serde_json::Value;
use skills_core::prelude::*;

const UNCLOSED: &str = "[a-z";
const NEGATIVE: i8 = -1;

fn ten() -> u8 {
    10
}

#[payload]
struct Digit(#[schemars(range(max = 9))] u8);

/// A skill and a test for each line, which gives words that the one problem must hold.
macro_rules! refused {
    ($($name:ident: $(#[$attribute:meta])* $type:ty, $words:literal;)*) => {$(
        mod $name {
            use super::*;

            /// Takes one value.
            #[skill]
            fn $name($(#[$attribute])* value: $type) {
                let _ = value;
            }

            #[test]
            fn is_refused() {
                assert_problem(stringify!($name), $words);
            }
        }
    )*};
}

fn assert_problem(skill: &str, words: &str) {
    let error = Executor::builder().only([skill]).build().unwrap_err();
    assert!(matches!(error.problems(), [only] if only.message.contains(words)), "{error}");
    assert_eq!(error.problems()[0].location.file, file!());
}

refused! {
    invalid_pattern_in_constant: #[schemars(pattern(UNCLOSED))] String, "invalid at /properties/value/pattern";
    negative_length_in_constant: #[schemars(length(max = NEGATIVE))] String, "invalid at /properties/value/maxLength";
    min_from_call_above_max: #[schemars(range(min = ten(), max = 1))] u8, "no value can satisfy";
    bound_against_newtypes_own: #[schemars(range(min = 10))] Digit, "no value can satisfy";
    bound_against_arrays_length: #[schemars(length(min = 3))] [u8; 2], "no value can satisfy";
    infinite_constant: #[schemars(range(max = ten() as f64 / 0.0))] f64, "invalid at /properties/value/maximum";
    input_that_is_a_number: #[input] Digit, "must describe an object";
    input_that_is_anything: #[input] Value, "must describe an object";
}

/// Gives away a secret.
#[skill]
fn secret_return() -> Secret<String> {
    Secret::default()
}

#[test]
fn a_secret_cannot_be_an_output() {
    assert_problem("secret_return", "the output holds a `Secret`");
}
