//! Converts numbers such as `7.0`, which JSON Schema counts as integers and serde does not.
//!
//! The integer is read from the number's text, since the parsed float may have been rounded.

use simd_json::{Node as Slot, StaticNode};

use super::{Node, View};

/// The text of each number, in the order of the tape.
pub(super) fn literals<'a>(
    source: &'a [u8],
    token_starts: &'a [u32],
) -> impl Iterator<Item = &'a str> {
    (token_starts.iter())
        .filter_map(|&start| source.get(start as usize..))
        .filter(|token| matches!(token.first(), Some(b'-' | b'0'..=b'9')))
        .filter_map(literal)
}

/// The number with which `text` begins.
pub(super) fn literal(text: &[u8]) -> Option<&str> {
    str::from_utf8(text.split(|byte| !b"+-.eE0123456789".contains(byte)).next()?).ok()
}

pub(super) fn restore(tape: &mut [Slot<'_>], source: &[u8], token_starts: &[u32]) -> bool {
    let mut literals = literals(source, token_starts);
    let mut changed = false;
    for slot in tape {
        let is_float = match slot {
            Slot::Static(StaticNode::Null | StaticNode::Bool(_)) => continue,
            Slot::Static(_) => matches!(Node(&[*slot]).view(), View::Float(_)),
            _ => continue,
        };
        if let Some(integer) = literals.next().filter(|_| is_float).and_then(exact_integer) {
            *slot = Slot::Static(integer);
            changed = true;
        }
    }
    changed
}

/// The integer that the number stands for, if 64 bits hold it.
fn exact_integer(literal: &str) -> Option<StaticNode> {
    let (mantissa, exponent) = literal.split_once(['e', 'E']).unwrap_or((literal, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));

    let digits = [whole, fraction].concat();
    let significant = digits.trim_end_matches('0');
    if matches!(significant, "" | "-") {
        return Some(StaticNode::U64(0));
    }
    let zeros = (digits.len() - significant.len()) as i64;
    let scale = exponent.parse::<i64>().ok()?.checked_add(zeros - fraction.len() as i64)?;
    let power = 10_i128.checked_pow(scale.try_into().ok()?)?;
    let value = significant.parse::<i128>().ok()?.checked_mul(power)?;
    (value.try_into().map(StaticNode::U64)).or_else(|_| value.try_into().map(StaticNode::I64)).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_exact_integers_are_restored() {
        for (literal, integer) in [
            ("7.0", Some(StaticNode::U64(7))),
            ("-0.0", Some(StaticNode::U64(0))),
            ("-1.50E+2", Some(StaticNode::I64(-150))),
            ("1200e-2", Some(StaticNode::U64(12))),
            ("9007199254740993.0", Some(StaticNode::U64(9_007_199_254_740_993))),
            ("7.5", None),
            ("7.0000000000000000001", None),
            ("-9223372036854775809", None),
            ("1e300", None),
        ] {
            assert_eq!(exact_integer(literal), integer, "{literal}");
        }
    }
}
