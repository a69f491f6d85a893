//! The checks that no schema can state: how many values there are, and
//! whether a key is repeated.

use ahash::AHashSet;

use super::{Members, Node};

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
    json.chunks(128).map(|chunk| usize::from(count(chunk))).sum()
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

/// Whether any object repeats a key.
#[inline]
pub(super) fn repeats_a_key(root: Node<'_>) -> bool {
    root.objects().any(|members| may_repeat(members.clone()) && first_repeat(members).is_some())
}

/// Pointers to the first few members that repeat a key of their object.
#[cold]
pub(super) fn repeated_keys(root: Node<'_>) -> Vec<String> {
    const REPORTED: usize = 8;
    let repeats = root.objects().filter_map(first_repeat).take(REPORTED);
    repeats.map(|repeat| root.pointer_to(repeat.address())).collect()
}

/// Sets one bit for each key, which spares most objects every comparison.
#[inline]
fn may_repeat(members: Members<'_>) -> bool {
    let mut seen = 0_u64;
    members.into_iter().any(|(key, _)| {
        let middle = key.as_bytes().get(key.len() / 2).map_or(0, |&byte| usize::from(byte));
        let bit = 1 << ((middle + key.len() * 27) % 64);
        seen ^= bit;
        seen & bit == 0
    })
}

#[inline(never)]
fn first_repeat(members: Members<'_>) -> Option<Node<'_>> {
    const FEW: usize = 16;
    if members.left > FEW {
        let mut seen = AHashSet::with_capacity(members.left);
        return members.into_iter().find_map(|(key, value)| (!seen.insert(key)).then_some(value));
    }
    let mut later = members;
    while let Some((key, _)) = later.next() {
        if let Some(repeat) = later.clone().get(key) {
            return Some(repeat);
        }
    }
    None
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
