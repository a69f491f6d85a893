//! The text layer of a PDF, as lines. The only module that knows the PDF library.

use hayro_interpret::font::{Glyph, GlyphRun};
use hayro_interpret::hayro_cmap::BfString;
use hayro_interpret::hayro_syntax::{LoadPdfError, Pdf};
use hayro_interpret::kurbo::{BezPath, Point, Rect};
use hayro_interpret::{
    BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, Image, ImageDrawProps,
    InterpreterCache, InterpreterSettings, SoftMask, TransformExt, interpret_page,
};

use super::text::{Line, Mark};

const DAMAGED: &str = "the PDF is damaged or cut short";
/// Points to a column and to a line, for type of about 10 points.
const COLUMN: f64 = 5.0;
const LINE: f64 = 14.0;
/// Glyph space has this many units to the em.
const EM: f64 = 1000.0;

pub(super) fn lines(bytes: &[u8]) -> Result<Vec<Line>, &'static str> {
    // The library repairs what it can, but the total of half a document may be a subtotal.
    if !bytes.windows(5).rev().take(1024).any(|end| end == b"%%EOF") {
        return Err(DAMAGED);
    }
    let lines = std::panic::catch_unwind(|| interpret(bytes)).map_err(|_| DAMAGED)??;
    let mut marks = lines.iter().flat_map(|line| &line.marks);
    if !marks.any(|mark| mark.character.is_alphanumeric()) {
        return Err("the PDF has no readable text layer; run OCR on it first");
    }
    Ok(lines)
}

fn interpret(bytes: &[u8]) -> Result<Vec<Line>, &'static str> {
    let pdf = Pdf::new(bytes.to_vec()).map_err(|error| match error {
        LoadPdfError::Decryption(_) => "the PDF is locked with a password",
        LoadPdfError::Invalid => DAMAGED,
    })?;
    let cache = InterpreterCache::new();
    let mut lines = Vec::new();
    let mut page_top = 0.0;
    for page in pdf.pages().iter() {
        let (width, height) = page.render_dimensions();
        let area = Rect::new(0.0, 0.0, width.into(), height.into());
        let upright = page.initial_transform(true).to_kurbo();
        let settings = InterpreterSettings::default();
        let mut context = Context::new(upright, area, &cache, pdf.xref(), settings);
        let mut letters = Letters::default();
        interpret_page(page, &mut context, &mut letters);
        lines.extend(letters.into_lines(page_top));
        page_top += area.height();
    }
    Ok(lines)
}

/// One drawn glyph, measured in points.
struct Letter {
    text: String,
    origin: Point,
    width: f64,
    size: f64,
}

/// A drawing surface that keeps only the text.
#[derive(Default)]
struct Letters(Vec<Letter>);

impl Letters {
    /// Orders the letters by position: a PDF may draw a form's labels first and its values last.
    fn into_lines(mut self, page_top: f64) -> Vec<Line> {
        self.0.sort_by(|a, b| a.origin.y.total_cmp(&b.origin.y));
        let level = |a: &Letter, b: &Letter| b.origin.y - a.origin.y < 0.25 * a.size.min(b.size);
        let line = |letters: &mut [Letter]| {
            letters.sort_by(|a, b| a.origin.x.total_cmp(&b.origin.x));
            Line { top: (page_top + letters[0].origin.y) / LINE, marks: marks(letters) }
        };
        self.0.chunk_by_mut(level).map(line).collect()
    }
}

/// Writes out a line, with one space for a gap between words and two for one between columns.
fn marks(letters: &[Letter]) -> Vec<Mark> {
    let mut marks = Vec::new();
    let mut previous: Option<&Letter> = None;
    for letter in letters {
        let (left, right) = (letter.origin.x / COLUMN, (letter.origin.x + letter.width) / COLUMN);
        let spaces = match previous.replace(letter) {
            None => "",
            Some(previous) => {
                let step = letter.origin.x - previous.origin.x;
                // Some producers make bold type by drawing each letter twice.
                if previous.text == letter.text && step < 0.3 * previous.width {
                    continue;
                }
                match (step - previous.width) / previous.size.min(letter.size) {
                    0.75.. => "  ",
                    0.15.. => " ",
                    _ => "",
                }
            }
        };
        let characters = spaces.chars().chain(letter.text.chars());
        marks.extend(characters.map(|character| Mark { character, left, right }));
    }
    marks
}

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
                self.0.push(Letter { text, origin: Point::new(x, y), width, size: up.abs() * EM });
            }
        }
    }

    fn draw_path(&mut self, _: &BezPath, _: DrawProps<'_>, _: &DrawMode) {}
    fn draw_image(&mut self, _: Image<'_, '_>, _: ImageDrawProps<'_>) {}
    fn push_clip_path(&mut self, _: &ClipPath) {}
    fn pop_clip(&mut self) {}
    fn push_transparency_group(
        &mut self,
        _: f32,
        _: Option<SoftMask<'_>>,
        _: BlendMode,
        _: bool,
        _: bool,
    ) {
    }
    fn pop_transparency_group(&mut self) {}
}
