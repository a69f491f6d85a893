//! From lines of text to the pieces of a layout.

use unicode_normalization::UnicodeNormalization;
use unicode_width::UnicodeWidthChar;

use super::labels::{self, TAX};
use super::layout::Piece;

/// The text at one height, in which two spaces part columns.
#[derive(Default)]
pub(super) struct Line {
    pub top: f64,
    pub text: String,
    /// The left and right edge of the character to which each byte belongs.
    pub edges: Vec<(f64, f64)>,
}

impl Line {
    /// Adds a character in the one form that the patterns know. NFKC on everything would go too
    /// far: it turns a footnote mark into a digit and changes the brackets in a Chinese name.
    pub(super) fn push(&mut self, character: char, left: f64, right: f64) {
        match character {
            '\t' | '（' | '）' => self.text.push(character),
            '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' => {}
            '\u{2010}'..='\u{2014}' | '−' => self.text.push('-'),
            '│' | '┃' | '║' => self.text.push('|'),
            // Radicals, ligatures and full-width forms.
            '\u{2e80}'..='\u{2fdf}' | '\u{f900}'..='\u{fb06}' | '\u{ff01}'..='\u{ffee}' => {
                self.text.extend(character.nfkc());
            }
            _ => self.text.push(if character.is_whitespace() { ' ' } else { character }),
        }
        // With no width, a piece would stand to the right of itself.
        self.edges.resize(self.text.len(), (left, right.max(left + 0.01)));
    }
}

/// Places plain text as a terminal would.
pub(super) fn lines(bytes: &[u8]) -> Result<Vec<Line>, &'static str> {
    let text = crate::decode(bytes).map_err(|_| match infer::is_image(bytes) {
        true => "the file is an image, which has no text layer; run OCR on it first",
        false => "the file is not a PDF, and has NUL bytes or bytes that are not UTF-8",
    })?;
    let place = |(number, text): (usize, &str)| {
        let (mut line, mut column) = (Line { top: number as f64, ..Line::default() }, 0);
        for next in text.nfc() {
            let width = if next == '\t' { 8 - column % 8 } else { next.width().unwrap_or(1) };
            line.push(next, column as f64, (column + width) as f64);
            column += width;
        }
        line
    };
    Ok(regex!(r"\r\n|[\r\n\f]").split(&text).enumerate().map(place).collect())
}

/// Cuts a line at its columns.
pub(super) fn pieces(line: &Line) -> Vec<Piece> {
    let delimited = line.text.contains(['\t', '|']);
    // A bar in place of a space leaves each byte at its offset.
    let whole = labels::after_value().replace_all(&line.text, "$value|$label");
    let parts = regex!(r"  |[\t|•●]| · |; |\.{3,}|_{3,}|…").split(&whole);
    // Rules and borders hold no words. A sign or a colon may stand apart from what it belongs to.
    let has_words = regex!(r"[\pL\pN#]|^[$€£¥(:-]{1,2}$");
    let mut pieces: Vec<Piece> = Vec::new();
    for part in parts.map(|it| it.trim_matches([' ', '*'])).filter(|it| has_words.is_match(it)) {
        let start = part.as_ptr().addr() - whole.as_ptr().addr();
        let (left, right) = (line.edges[start].0, line.edges[start + part.len() - 1].1);
        let text = close_up(part);
        match pieces.last_mut().and_then(|last| Some((joined(&last.text, &text)?, last))) {
            Some((text, last)) => (last.text, last.right) = (text, right),
            None => pieces.push(Piece { text, left, right, top: line.top, delimited }),
        }
    }
    pieces
}

/// Removes emphasis, and the spaces that stretch a label or a title: `名 称`, `I N V O I C E`.
fn close_up(words: &str) -> String {
    let stretched = regex!(r"^(?:\p{Han} )+\p{Han}|^(?:[A-Z] ){4,}[A-Z]$");
    stretched.replace(words, |found: &regex::Captures| found[0].replace(' ', "")).replace("**", "")
}

/// Two parts as one, if the gap fell inside a stretched label or date, before an aligned colon, or
/// between two words or a figure and a word that mean something else when apart.
fn joined(before: &str, after: &str) -> Option<String> {
    let inside = regex!(r"^[购买销售]\|名|[名合总日]\|[称计期]|\|:|\d\|[年月日]|[年月]\|\d");
    let phrase = regex!(format!(
        r"(?i:credit\|note)|\d(?: ?[€$£元]| [A-Z]{{3}})?\|(?i:-|cr|万元?|\(?(?:net|netto|ht
        |(?:\+|plus|ex[ck][a-z]*\.?|zzgl\.?) ?(?:[\d.,]+ ?% )?(?:{TAX})\.?)\)?)$"
    ));
    let pair = (before.len() < 200).then(|| format!("{before}|{after}"))?;
    let (_, space) = [(inside, ""), (phrase, " ")].into_iter().find(|it| it.0.is_match(&pair))?;
    Some(pair.replace('|', space))
}
