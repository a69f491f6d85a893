//! Bytes to text, for every file that a user gives.

use std::io::{self, Read};

/// The bytes as UTF-8, without the byte order mark that may name their encoding.
pub fn decoded(bytes: impl Read) -> impl Read {
    encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)
}

/// The whole text, if it has at most `limit` bytes. An error names the line that is not text.
///
/// ```
/// use skills_contract::file::read_text;
///
/// assert_eq!(read_text(&b"\xff\xfeh\0i\0"[..], 100).unwrap(), "hi");
/// assert!(read_text(&b"size\nGr\xf6\xdfe"[..], 100).unwrap_err().to_string().contains("line 2"));
/// ```
pub fn read_text(source: impl Read, limit: usize) -> io::Result<String> {
    let mut bytes = Vec::new();
    if decoded(source).take((limit as u64).saturating_add(1)).read_to_end(&mut bytes)? > limit {
        return Err(io::Error::other(format!("it is larger than the limit of {limit} bytes")));
    }
    let refuse = |before: &[u8], flaw| {
        let line = 1 + before.iter().filter(|&&byte| byte == b'\n').count();
        io::Error::other(format!("line {line} {flaw}: save the file as UTF-8 text"))
    };
    let text = String::from_utf8(bytes).map_err(|error| {
        refuse(&error.as_bytes()[..error.utf8_error().valid_up_to()], "is not UTF-8")
    })?;
    match text.find('\0') {
        Some(at) => Err(refuse(&text.as_bytes()[..at], "has a NUL byte")),
        None => Ok(text),
    }
}
