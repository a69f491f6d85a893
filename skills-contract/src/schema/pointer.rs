//! JSON Pointers (RFC 6901).

/// The pointer of a member or an element of the value at `pointer`.
pub fn child(pointer: &str, segment: &str) -> String {
    let mut pointer = pointer.to_owned();
    push(&mut pointer, segment);
    pointer
}

/// Appends one segment to a pointer.
pub fn push(pointer: &mut String, segment: &str) {
    pointer.push('/');
    pointer.push_str(&escape(segment));
}

/// A key as a pointer spells it.
pub fn escape(segment: &str) -> String {
    segment.replace('~', "~0").replace('/', "~1")
}

/// The key that a segment of a pointer stands for.
pub fn unescape(segment: &str) -> String {
    segment.replace("~1", "/").replace("~0", "~")
}

/// The keys and indexes of a pointer.
pub fn segments(pointer: &str) -> impl Iterator<Item = String> {
    pointer.split('/').skip(1).map(unescape)
}
