//! The checks that no schema can state: how many values there are, and
//! whether a key is repeated.

use ahash::AHashSet;

use super::{Members, Node, View};

/// Counts on the text, because the tape of a huge document is itself the harm.
#[inline]
pub(super) fn has_more_values_than(json: &[u8], limit: usize) -> bool {
    // Each test is an upper bound on the next, and much cheaper.
    json.len() / 2 >= limit && count_separators(json) >= limit && count_values(json) > limit
}

fn count_separators(json: &[u8]) -> usize {
    // Sums that fit a byte let the compiler use vector instructions.
    let count = |chunk: &[u8]| -> u8 {
        let is_separator =
            |&byte| u8::from(byte == b',') | u8::from(byte == b'[') | u8::from(byte == b'{');
        chunk.iter().map(is_separator).fold(0, u8::wrapping_add)
    };
    json.chunks(128)
        .map(|chunk| usize::from(count(chunk)))
        .sum()
}

/// Every value but the root follows a comma or an opening bracket.
fn count_values(json: &[u8]) -> usize {
    let mut values = 1;
    let mut previous = b' ';
    let mut bytes = json.iter().copied();
    while let Some(byte) = bytes.next() {
        match byte {
            b' ' | b'\t' | b'\n' | b'\r' => continue,
            b',' | b'[' | b'{' => values += 1,
            b']' | b'}' if matches!(previous, b'[' | b'{') => values -= 1,
            b'"' => {
                while let Some(inside) = bytes.next().filter(|&inside| inside != b'"') {
                    if inside == b'\\' {
                        bytes.next();
                    }
                }
            }
            _ => {}
        }
        previous = byte;
    }
    values
}

/// Pointers to the first few members that repeat a key of their object.
#[inline]
pub(super) fn repeated_keys(root: Node<'_>) -> Vec<String> {
    const REPORTED: usize = 8;
    root.onwards()
        .filter_map(|node| match node.view() {
            View::Object(members) if members.left > 1 => first_repeat(&members),
            _ => None,
        })
        .take(REPORTED)
        .map(|repeat| root.pointer_to(repeat.address()))
        .collect()
}

fn first_repeat<'a>(members: &Members<'a>) -> Option<Node<'a>> {
    const FEW: usize = 24;
    if members.left > FEW {
        let mut seen = AHashSet::with_capacity(members.left);
        return members
            .clone()
            .find_map(|(key, value)| (!seen.insert(key)).then_some(value));
    }
    // One bit for each key spares most objects every comparison.
    let mut seen = 0_u64;
    members
        .clone()
        .enumerate()
        .find_map(|(index, (key, value))| {
            let bit = 1 << (fingerprint(key) % 64);
            let may_repeat = seen & bit != 0;
            seen |= bit;
            let repeats = may_repeat
                && members
                    .clone()
                    .take(index)
                    .any(|(earlier, _)| earlier == key);
            repeats.then_some(value)
        })
}

fn fingerprint(key: &str) -> usize {
    let byte = |byte: Option<&u8>| byte.map_or(0, |&byte| usize::from(byte));
    key.len() * 11 + byte(key.as_bytes().first()) * 5 + byte(key.as_bytes().last())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_counted_exactly() {
        for (json, values) in [
            ("0", 1),
            ("[ ]", 1),
            ("[0,0]", 3),
            (r#"{"a":{},"b":[[],1]}"#, 5),
            (r#"["a,[{","\",\\",""]"#, 4),
        ] {
            assert!(!has_more_values_than(json.as_bytes(), values), "{json}");
            assert!(has_more_values_than(json.as_bytes(), values - 1), "{json}");
        }
    }
}
