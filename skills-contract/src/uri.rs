//! The URI of a resource, which may be a template.

use std::net::Ipv6Addr;

use percent_encoding::{percent_decode_str, percent_encode_byte};

use crate::rules::{ensure_is, is_word};

/// A URI with variables, in the part of RFC 6570 that can be matched: `{name}` and `{+path}`.
///
/// Each value that it gives is safe to join to a folder's path. A `{name}` is one segment, and a
/// `{+path}` is a relative path without `..`. A backslash counts as a slash, and no value is empty.
///
/// ```
/// use skills_contract::uri::UriTemplate;
///
/// let template = UriTemplate::parse("notes://{book}/{+path}")?;
/// let values = template.matches("notes://my%20book/a/b.md").unwrap();
/// assert_eq!(values, [("book".into(), "my book".into()), ("path".into(), "a/b.md".into())]);
/// assert_eq!(template.matches("notes://book/../secret"), None);
/// # Ok::<(), String>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UriTemplate(Vec<Part>);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Part {
    Literal(String),
    Variable { name: String, is_path: bool },
}

const SEPARATORS: [char; 2] = ['/', '\\'];
/// What [`is_safe`] refuses, for schemas. This crate has no engine to run them itself.
const UNSAFE_SEGMENT: &str = r"^\.{0,2}$|[/\\\x00]";
const UNSAFE_PATH: &str = r"^$|^([A-Za-z]:)?[/\\]|(^|[/\\])\.\.([/\\]|$)|\x00";

impl UriTemplate {
    /// Reads a template, or a URI without variables. The error says what to write instead.
    pub fn parse(text: &str) -> Result<Self, String> {
        check_scheme(text)?;
        let (mut template, mut rest) = (Self(Vec::new()), text);
        while !rest.is_empty() {
            let (part, after) = match rest.strip_prefix('{') {
                Some(inside) => {
                    let unclosed = "a `{` is not closed: write a variable as `{name}`";
                    let (expression, after) = inside.split_once('}').ok_or(unclosed)?;
                    (template.next_variable(expression)?, after)
                }
                None => {
                    let (literal, after) = rest.split_at(rest.find('{').unwrap_or(rest.len()));
                    check_literal(literal)?;
                    (Part::Literal(literal.to_owned()), after)
                }
            };
            template.0.push(part);
            rest = after;
        }
        Ok(template)
    }

    fn next_variable(&self, expression: &str) -> Result<Part, String> {
        let name = expression.strip_prefix('+').unwrap_or(expression);
        if !is_word(name, "_") {
            return Err(format!(
                "`{{{expression}}}` is not supported: write `{{name}}` for one segment or \
                 `{{+name}}` for a path, with a name of ASCII letters, digits and `_`"
            ));
        }
        if self.variables().any(|earlier| earlier == name) {
            return Err(format!("the variable `{name}` appears twice: keep one"));
        }
        if let Some(Part::Variable { name: earlier, .. }) = self.0.last() {
            return Err(format!(
                "nothing shows where `{earlier}` ends and `{name}` begins: put a `/` between them"
            ));
        }
        Ok(Part::Variable { name: name.to_owned(), is_path: name != expression })
    }

    /// The names of the variables, in their order. A plain URI has none.
    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|part| match part {
            Part::Variable { name, .. } => Some(name.as_str()),
            Part::Literal(_) => None,
        })
    }

    /// Each variable's name, and a pattern for the texts that it never holds.
    pub(crate) fn refused_patterns(&self) -> impl Iterator<Item = (&str, &'static str)> {
        self.0.iter().filter_map(|part| match part {
            Part::Variable { name, is_path: true } => Some((name.as_str(), UNSAFE_PATH)),
            Part::Variable { name, is_path: false } => Some((name.as_str(), UNSAFE_SEGMENT)),
            Part::Literal(_) => None,
        })
    }

    /// Whether both match the same URIs, whatever their variables are called.
    pub fn is_equivalent(&self, other: &Self) -> bool {
        self.0.len() == other.0.len()
            && self.0.iter().zip(&other.0).all(|parts| match parts {
                (Part::Variable { is_path: a, .. }, Part::Variable { is_path: b, .. }) => a == b,
                (a, b) => a == b,
            })
    }

    /// The name and the percent-decoded value of each variable, if `uri` fits. Where there is a
    /// choice, an earlier variable takes as much as it can. The time is linear in the URI's length.
    pub fn matches(&self, uri: &str) -> Option<Vec<(String, String)>> {
        if matches!(&self.0[0], Part::Literal(start) if !uri.starts_with(start)) {
            return None;
        }
        let (bytes, fits) = (uri.as_bytes(), self.fitting_suffixes(uri.as_bytes()));
        if !fits[0][0] {
            return None;
        }
        let (mut values, mut at) = (Vec::new(), 0);
        for (part, rest_fits) in self.0.iter().zip(&fits[1..]) {
            match part {
                Part::Literal(literal) => at += literal.len(),
                Part::Variable { name, is_path } => {
                    let most = bytes[at..].iter().take_while(|&&it| may_hold(it, *is_path)).count();
                    let end = (at + 1..=at + most).rfind(|&end| rest_fits[end])?;
                    let value = percent_decode_str(uri.get(at..end)?).decode_utf8().ok()?;
                    if !is_safe(&value, *is_path) {
                        return None;
                    }
                    values.push((name.clone(), value.into_owned()));
                    at = end;
                }
            }
        }
        Some(values)
    }

    /// For each part and each position, whether the parts from that one on match the rest of
    /// `uri`. With this table no choice is ever taken back.
    fn fitting_suffixes(&self, uri: &[u8]) -> Vec<Vec<bool>> {
        let mut fits = vec![vec![false; uri.len() + 1]; self.0.len() + 1];
        fits[self.0.len()][uri.len()] = true;
        for (index, part) in self.0.iter().enumerate().rev() {
            for at in (0..uri.len()).rev() {
                fits[index][at] = match part {
                    Part::Literal(literal) => {
                        let is_inside_escape = uri[at.saturating_sub(2)..at].contains(&b'%');
                        !is_inside_escape
                            && uri[at..].starts_with(literal.as_bytes())
                            && fits[index + 1][at + literal.len()]
                    }
                    Part::Variable { is_path, .. } => {
                        may_hold(uri[at], *is_path)
                            && (fits[index + 1][at + 1] || fits[index][at + 1])
                    }
                };
            }
        }
        fits
    }
}

/// Percent-encodes what a URI cannot hold, such as a space. What is encoded already stays so.
pub fn encode(uri: &str) -> String {
    let bytes = uri.as_bytes();
    let is_escape = |at| {
        bytes.get(at + 1..at + 3).is_some_and(|it: &[u8]| it.iter().all(u8::is_ascii_hexdigit))
    };
    // A URI has at most one `#`, and brackets only around an IPv6 address, after two slashes.
    let is_address = |&(open, close): &(usize, usize)| {
        uri[..open].matches('/').count() == 2
            && uri.get(open + 1..close).is_some_and(|host| host.parse::<Ipv6Addr>().is_ok())
    };
    let (address, fragment) = (uri.find('[').zip(uri.find(']')).filter(is_address), uri.find('#'));
    let mut encoded = String::new();
    for (at, &byte) in bytes.iter().enumerate() {
        let is_allowed = match byte {
            b'%' => is_escape(at),
            b'[' | b']' => address.is_some_and(|(open, close)| at == open || at == close),
            b'#' => Some(at) == fragment,
            _ => is_uri_character(byte.into()),
        };
        match is_allowed {
            true => encoded.push(byte.into()),
            false => encoded.push_str(percent_encode_byte(byte)),
        }
    }
    encoded
}

fn is_uri_character(c: char) -> bool {
    c.is_ascii_graphic() && !"\"<>\\^`{|}".contains(c)
}

fn may_hold(byte: u8, is_path: bool) -> bool {
    is_path || !b"/?#".contains(&byte)
}

/// Whether a decoded value stays inside a folder that it is joined to.
fn is_safe(value: &str, is_path: bool) -> bool {
    let is_letter = |c: char| c.is_ascii_alphabetic();
    let after_drive = value.strip_prefix(is_letter).and_then(|rest| rest.strip_prefix(':'));
    let is_absolute = after_drive.unwrap_or(value).starts_with(SEPARATORS);
    !value.contains('\0')
        && match is_path {
            true => !is_absolute && value.split(SEPARATORS).all(|it| it != ".."),
            false => !value.contains(SEPARATORS) && value != "." && value != "..",
        }
}

fn check_scheme(text: &str) -> Result<(), String> {
    let (scheme, _) = text.split_once(':').unwrap_or_default();
    let is_scheme = scheme.starts_with(char::is_alphabetic) && is_word(scheme, "+-.");
    ensure_is(is_scheme, text, "a URI", "begin it with a scheme, as in \"notes://{name}\"")
}

fn check_literal(literal: &str) -> Result<(), String> {
    match literal.chars().find(|&c| !is_uri_character(c)) {
        Some('}') => Err("a `}` closes nothing: write a variable as `{name}`".to_owned()),
        Some(other) => Err(format!("a URI cannot hold {other:?}: write it percent-encoded")),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(template: &str, uri: &str) -> Option<String> {
        let pairs = UriTemplate::parse(template).unwrap().matches(uri)?;
        Some(Vec::from_iter(pairs.into_iter().map(|(_, value)| value)).join(" | "))
    }

    #[test]
    fn variables_take_their_parts() {
        for (template, uri, expected) in [
            ("n://all", "n://all", Some("")),
            ("n://all", "n://all/", None),
            ("n://{a}", "n://gr%C3%B6%C3%9Fe", Some("größe")),
            ("n://{a}", "n://größe", Some("größe")),
            ("n://{a}", "n://", None),
            ("n://{a}", "n://%FF", None),
            ("n://{a}.{b}", "n://x.tar.gz", Some("x.tar | gz")),
            ("n://{+a}/raw/{b}", "n://x/raw/y/raw/z", Some("x/raw/y | z")),
            ("n://{a}?page={b}", "n://x?page=2", Some("x | 2")),
            ("n://{a}2{b}", "n://x2y%20z", Some("x | y z")),
            ("n://{+a}", "n://x/..y/z..", Some("x/..y/z..")),
        ] {
            assert_eq!(values(template, uri).as_deref(), expected, "{template} {uri}");
        }
    }

    #[test]
    fn no_value_leaves_its_folder() {
        for value in ["a/b", "a%2Fb", "a%5Cb", ".", "..", "%2e%2E", "a%00"] {
            assert_eq!(values("n://{a}", &format!("n://{value}")), None, "{value}");
        }
        for value in ["/a", "%2Fa", "..", "../a", "a/..", "a/%2e%2e/b", "a%2F..%2Fb", "a\\..\\b"] {
            assert_eq!(values("n://{+a}", &format!("n://{value}")), None, "{value}");
        }
    }

    #[test]
    fn a_long_uri_that_nearly_fits_is_refused_quickly() {
        let uri = format!("n://{}", "x-".repeat(50_000));
        assert_eq!(values("n://{+a}-{+b}-{+c}-{+d}!", &uri), None);
    }

    #[test]
    fn what_cannot_be_matched_is_refused() {
        let operators = ["n://{?a}", "n://{/a}", "n://{a*}", "n://{a:3}", "n://{a,b}", "n://{}"];
        let others = ["", "a", "{a}://b", "n://{a", "n://a}", "n://{a}{b}", "n://{a}/{a}", "n:// "];
        for text in operators.into_iter().chain(others) {
            assert!(UriTemplate::parse(text).is_err(), "{text}");
        }
    }
}
