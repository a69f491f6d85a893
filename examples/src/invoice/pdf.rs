//! The text layer of a PDF, as lines.

use std::panic::{AssertUnwindSafe, catch_unwind};

use hayro_interpret::font::{Glyph, GlyphRun};
use hayro_interpret::hayro_cmap::BfString;
use hayro_interpret::hayro_syntax::{LoadPdfError, Pdf};
use hayro_interpret::kurbo::{BezPath, Rect};
use hayro_interpret::{
    BlendMode as Blend, ClipPath, Context, Device, DrawMode, DrawProps, Image, ImageDrawProps,
    InterpreterCache, SoftMask, TransformExt, interpret_page,
};

use super::text::Line;

const DAMAGED: &str = "the PDF is damaged or cut short";
/// Points to a column and to a line, for type of about 10 points.
const COLUMN: f64 = 5.0;
const LINE: f64 = 14.0;
/// Glyph space has this many units to the em.
const EM: f64 = 1000.0;

pub(super) fn is_pdf(bytes: &[u8]) -> bool {
    infer::archive::is_pdf(bytes.trim_ascii_start())
}

pub(super) fn open(bytes: &[u8]) -> Result<Pdf, &'static str> {
    // The library repairs what it can, but the total of half a document may be a subtotal.
    let is_whole = bytes.windows(5).rev().take(1024).any(|end| end == b"%%EOF");
    match catch_unwind(|| Pdf::new(bytes.to_vec())) {
        Ok(Ok(pdf)) if is_whole => Ok(pdf),
        Ok(Err(LoadPdfError::Decryption(_))) => Err("the PDF is locked with a password"),
        _ => Err(DAMAGED),
    }
}

pub(super) fn lines(pdf: &Pdf) -> Result<Vec<Line>, &'static str> {
    let lines = catch_unwind(AssertUnwindSafe(|| interpret(pdf))).map_err(|_| DAMAGED)?;
    let has_text = lines.iter().any(|line| line.text.contains(char::is_alphanumeric));
    has_text.then_some(lines).ok_or("the PDF has no readable text layer; run OCR on it first")
}

fn interpret(pdf: &Pdf) -> Vec<Line> {
    let cache = InterpreterCache::new();
    let (mut lines, mut page_top) = (Vec::new(), 0.0);
    for page in pdf.pages().iter() {
        let (width, height) = page.render_dimensions();
        let area = Rect::new(0.0, 0.0, width.into(), height.into());
        let upright = page.initial_transform(true).to_kurbo();
        let mut context = Context::new(upright, area, &cache, pdf.xref(), Default::default());
        let mut surface = Letters(Vec::new());
        interpret_page(page, &mut context, &mut surface);
        // Letters go by position, since a PDF may draw a form's labels first and its values last.
        surface.0.sort_by(|a, b| a.y.total_cmp(&b.y));
        let level = |a: &Letter, b: &Letter| b.y - a.y < 0.25 * a.size.min(b.size);
        lines.extend(surface.0.chunk_by_mut(level).map(|letters| line(letters, page_top)));
        page_top += area.height();
    }
    lines
}

/// One drawn glyph, measured in points.
struct Letter {
    text: String,
    x: f64,
    y: f64,
    width: f64,
    size: f64,
}

/// Writes out a line, with one space for a gap between words and two for one between columns.
fn line(letters: &mut [Letter], page_top: f64) -> Line {
    letters.sort_by(|a, b| a.x.total_cmp(&b.x));
    let mut line = Line { top: (page_top + letters[0].y) / LINE, ..Line::default() };
    for (index, letter) in letters.iter().enumerate() {
        let last = &letters[index.saturating_sub(1)];
        // Some producers make bold type by drawing each letter twice.
        if index > 0 && last.text == letter.text && letter.x - last.x < 0.3 * last.width {
            continue;
        }
        let spaces = match (letter.x - last.x - last.width) / last.size.min(letter.size) {
            0.75.. => "  ",
            0.15.. => " ",
            _ => "",
        };
        for character in spaces.chars().chain(letter.text.chars()) {
            line.push(character, letter.x / COLUMN, (letter.x + letter.width) / COLUMN);
        }
    }
    line
}

/// A drawing surface that keeps only the text.
struct Letters(Vec<Letter>);

impl Device<'_> for Letters {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, '_>, props: DrawProps<'_>, _: &DrawMode) {
        for glyph in run.glyphs() {
            let text = match glyph.as_unicode() {
                Some(BfString::Char(character)) => character.to_string(),
                Some(BfString::String(text)) => text,
                None => char::REPLACEMENT_CHARACTER.to_string(),
            };
            let advance = match &**glyph {
                Glyph::Outline(outline) => outline.advance_width(),
                Glyph::Type3(drawn) => drawn.advance_width(),
            };
            let [across, tilt, _, up, x, y] = (props.transform * glyph.transform()).as_coeffs();
            // Slanted text is a stamp or a watermark. Spaces show in the gaps that they leave.
            if tilt.abs() < 0.1 * across && !text.trim().is_empty() {
                let width = advance.map_or(EM / 2.0, f64::from) * across;
                self.0.push(Letter { text, x, y, width, size: up.abs() * EM });
            }
        }
    }

    fn draw_path(&mut self, _: &BezPath, _: DrawProps<'_>, _: &DrawMode) {}
    fn draw_image(&mut self, _: Image<'_, '_>, _: ImageDrawProps<'_>) {}
    fn push_clip_path(&mut self, _: &ClipPath) {}
    fn pop_clip(&mut self) {}
    fn push_transparency_group(&mut self, _: f32, _: Option<SoftMask>, _: Blend, _: bool, _: bool) {
    }
    fn pop_transparency_group(&mut self) {}
}
