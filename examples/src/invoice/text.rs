//! From a file's bytes to a [`Layout`].

use unicode_normalization::UnicodeNormalization;
use unicode_width::UnicodeWidthChar;

use super::layout::{Cell, Layout, Row};
use super::{labels, pdf};

/// A character and the columns that it covers.
#[derive(Debug, Clone, Copy)]
pub(super) struct Mark {
    pub character: char,
    pub left: f64,
    pub right: f64,
}

/// The characters at one height, from left to right. Two spaces part columns.
#[derive(Debug)]
pub(super) struct Line {
    pub top: f64,
    pub marks: Vec<Mark>,
}

pub(super) fn is_pdf(bytes: &[u8]) -> bool {
    infer::archive::is_pdf(bytes.trim_ascii_start())
}

pub(super) fn read(bytes: &[u8]) -> Result<Layout, &'static str> {
    let lines = if is_pdf(bytes) {
        pdf::lines(bytes)?
    } else {
        match crate::decode(bytes) {
            Ok(text) => lines(&text),
            Err(_) if infer::is_image(bytes) => {
                return Err("the file is an image, which has no text layer; run OCR on it first");
            }
            Err(_) => {
                return Err("the file is not a PDF, and has NUL bytes or bytes that are not UTF-8");
            }
        }
    };
    let mut layout = Layout::default();
    for line in lines {
        let row = row(&line, layout.rows.len());
        if !row.cells.is_empty() {
            layout.rows.push(row);
        }
    }
    Ok(layout)
}

/// Places text as a terminal would.
fn lines(text: &str) -> Vec<Line> {
    let place = |(number, line): (usize, &str)| {
        let mut column = 0;
        let marks = line.nfc().map(|character| {
            let left = column as f64;
            column += match character {
                '\t' => 8 - column % 8,
                _ => character.width().unwrap_or(1),
            };
            Mark { character, left, right: column as f64 }
        });
        Line { top: number as f64, marks: marks.collect() }
    };
    regex!(r"\r\n|[\r\n\f]").split(text).enumerate().map(place).collect()
}

/// Cuts a line into cells.
fn row(line: &Line, index: usize) -> Row {
    let mut text = String::new();
    let mut mark_at_byte = Vec::new();
    for mark in &line.marks {
        push_plain(&mut text, mark.character);
        mark_at_byte.resize(text.len(), mark);
    }

    let gaps = regex!(r"[ *]*(?:  |[\t|•]| · |; |\.{3,}|_{3,}|…+)[ *]*").find_iter(&text);
    let mut cuts: Vec<_> = gaps.map(|gap| gap.range()).collect();
    cuts.extend(labels::starts_within(&text).map(|start| start..start));
    cuts.push(text.len()..text.len());
    cuts.sort_by_key(|cut| (cut.start, cut.end));

    let mut cells: Vec<Cell> = Vec::new();
    let mut start = 0;
    for cut in cuts {
        let piece = text.get(start..cut.start).unwrap_or_default();
        let words = piece.trim_matches([' ', '*']);
        // Rules and borders hold no words.
        if words.contains(|c: char| c.is_alphanumeric() || c == '#') || is_sign(words) {
            let first = start + piece.len() - piece.trim_start_matches([' ', '*']).len();
            let left = mark_at_byte[first].left;
            let right = mark_at_byte[first + words.len() - 1].right;
            let text = close_up(words);
            match cells.last_mut() {
                Some(last) if continues(&last.text, &text) => {
                    last.text += &text;
                    last.right = right;
                }
                Some(last) if qualifies(&last.text, &text) => {
                    last.text = format!("{} {text}", last.text);
                    last.right = right;
                }
                _ => cells.push(Cell { text, row: index, left, right }),
            }
        }
        start = start.max(cut.end);
    }
    Row { cells, top: line.top, delimited: text.contains(['\t', '|']) }
}

/// Writes a character in the one form that the patterns know. NFKC on everything would go too far:
/// it turns a footnote mark into a digit and changes the brackets in a Chinese name.
fn push_plain(text: &mut String, character: char) {
    match character {
        '\t' | '（' | '）' => text.push(character),
        '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' => {}
        '\u{2010}'..='\u{2014}' | '−' => text.push('-'),
        '│' | '┃' | '║' => text.push('|'),
        // Radicals, ligatures and full-width forms.
        '\u{2e80}'..='\u{2fdf}' | '\u{f900}'..='\u{fb06}' | '\u{ff01}'..='\u{ffee}' => {
            text.extend(character.nfkc());
        }
        _ if character.is_whitespace() => text.push(' '),
        _ => text.push(character),
    }
}

/// Removes emphasis, and the spaces with which Chinese forms stretch a label: `名 称`.
fn close_up(words: &str) -> String {
    let stretched = regex!(r"^(?:\p{Han} )+\p{Han}");
    let words = stretched.replace(words, |found: &regex::Captures| found[0].replace(' ', ""));
    words.replace("**", "")
}

/// Whether a gap fell inside a stretched label or before an aligned colon.
fn continues(before: &str, after: &str) -> bool {
    let halves = [("名", '称'), ("合", '计'), ("总", '计'), ("日", '期')];
    halves.iter().any(|&(first, second)| before.ends_with(first) && after.starts_with(second))
        || after.starts_with(':')
}

/// Accounting formats set the sign apart from its figure, and losing it would turn a credit into
/// a debt.
fn is_sign(words: &str) -> bool {
    words.matches(['-', '(']).count() == 1 && words.chars().count() <= 3
}

/// Whether `after` changes what the figure `before` means, so that they must be read together.
fn qualifies(before: &str, after: &str) -> bool {
    let suffix = regex!(
        r"(?i)^(?:-|cr|万元?|\(?(?:net|netto|(?:\+|plus|excl?\.?|excluding|exkl\.?|zzgl\.?) ?(?:[\d.,]+ ?% )?(?:vat|tax|gst|mwst|ust)\.?)\)?)$"
    );
    regex!(r"\d(?: ?[€$£元]| [A-Z]{3})?$").is_match(before) && suffix.is_match(after)
}
