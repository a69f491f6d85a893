//! The checks that no schema can state: the number of values, and repeated or reserved keys.

use ahash::AHashSet;

use super::{Members, Node, View};

/// Counts in the text before parsing, because the tape of a huge document would use up the memory.
#[inline]
pub(super) fn has_more_values_than(json: &[u8], limit: usize) -> bool {
    // Each count is an upper bound on the next one, and much cheaper to compute.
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

/// The values in JSON text, which is not parsed. Each but the root follows a comma or an opening bracket.
pub fn count_values(json: &[u8]) -> usize {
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

/// serde_json takes a key that starts like this as an order to parse the string
/// beside it, which would bring in a value that nobody has validated.
const RESERVED_PREFIX: &str = "$serde_json::private::";

/// Whether any object in this value has a key that is repeated or reserved.
#[inline(always)]
pub(super) fn has_bad_key(node: Node<'_>) -> bool {
    node.is_container() && container_has_bad_key(node)
}

fn container_has_bad_key(node: Node<'_>) -> bool {
    match node.view() {
        View::Array(mut elements) => elements.any(has_bad_key),
        View::Object(members) => object_has_bad_key(members),
        _ => false,
    }
}

/// A small Bloom filter, with two bits for each key, lets most objects skip comparing their keys.
#[inline(always)]
fn object_has_bad_key(members: Members<'_>) -> bool {
    let (mut starts, mut ends, mut is_suspect) = (0_u64, 0_u64, false);
    for (key, value) in members.clone() {
        let [first, last] = match *key.as_bytes() {
            [first, .., last] | [first @ last] => [first, last].map(usize::from),
            [] => [0, 0],
        };
        let [start, end] = [first + key.len() * 9, last * 5 + first].map(|hash| 1 << (hash % 64));
        is_suspect |= (starts & start != 0) & (ends & end != 0) | (first == usize::from(b'$'));
        (starts, ends) = (starts | start, ends | end);
        if has_bad_key(value) {
            return true;
        }
    }
    is_suspect && first_bad_key(members).is_some()
}

/// Pointers to the first few members with a bad key, and what is wrong with each.
#[cold]
pub(super) fn bad_keys(root: Node<'_>) -> Vec<(String, &'static str)> {
    const REPORTED: usize = 8;
    let bad = root.objects().filter_map(first_bad_key).take(REPORTED);
    bad.map(|(member, mistake)| (root.pointer_to(member.address()), mistake)).collect()
}

#[inline(never)]
fn first_bad_key(members: Members<'_>) -> Option<(Node<'_>, &'static str)> {
    const FEW: usize = 16;
    let mut seen = (members.left > FEW).then(|| AHashSet::with_capacity(members.left));
    members.clone().enumerate().find_map(|(index, (key, value))| {
        let is_repeat = match &mut seen {
            Some(seen) => !seen.insert(key),
            None => members.clone().take(index).any(|(earlier, _)| earlier == key),
        };
        match key.starts_with(RESERVED_PREFIX) {
            true => Some((value, "is a key that serde_json reserves for itself")),
            false => is_repeat.then_some((value, "is given more than once")),
        }
    })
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
