//! The geometry of the page's plots, as SVG paths in which each day or hour is `STEP` wide.

use std::fmt::Write;

use serde::Serialize;

const STEP: usize = 10;
const HEIGHT: f64 = 100.0;
/// The shades of a heat map, besides the one for nothing.
const SHADES: u64 = 4;

/// A path, and the values at the bottom and the top of its box.
#[derive(Serialize)]
pub(super) struct Plot {
    path: String,
    /// The points of a line that have no neighbour, which a wider stroke makes visible.
    dots: String,
    low: f64,
    high: f64,
}

/// A line with gaps where nothing was measured. Its range covers `within` and every value.
pub(super) fn line(values: &[Option<f64>], within: (f64, f64)) -> Option<Plot> {
    let mut measured = values.iter().flatten().peekable();
    measured.peek()?;
    let (low, high) = measured.fold(within, |(low, high), &it| (low.min(it), high.max(it)));
    let (mut path, mut dots) = (String::new(), String::new());
    for (index, value) in values.iter().enumerate() {
        let Some(value) = value else { continue };
        let (x, y) = (index * STEP + STEP / 2, HEIGHT - scaled(value - low, high - low));
        let continues = index > 0 && values[index - 1].is_some();
        let goes_on = values.get(index + 1).is_some_and(Option::is_some);
        let _ = match (continues, goes_on) {
            (true, _) => write!(path, "L{x} {y}"),
            (false, true) => write!(path, "M{x} {y}"),
            (false, false) => write!(dots, "M{x} {y}h.01"),
        };
    }
    Some(Plot { path, dots, low, high })
}

/// Bars from zero to at least `high`. Any value above zero gets a bar that is tall enough to see.
pub(super) fn bars(values: &[u64], high: u64) -> Plot {
    let high = values.iter().copied().fold(high, u64::max) as f64;
    let mut path = String::new();
    for (index, &value) in values.iter().enumerate().filter(|&(_, &value)| value > 0) {
        let height = scaled(value as f64, high).max(2.0);
        let _ = write!(path, "M{} {HEIGHT}v-{height}h{}v{height}z", index * STEP + 1, STEP - 2);
    }
    Plot { path, dots: String::new(), low: 0.0, high }
}

/// One path of dashes for each shade, from the lightest. Cells with nothing in them are in none.
pub(super) fn heat<const N: usize>(rows: &[[u64; N]]) -> [String; SHADES as usize] {
    let high = rows.iter().flatten().copied().max().unwrap_or(0);
    let mut paths: [String; SHADES as usize] = Default::default();
    for (y, row) in rows.iter().enumerate() {
        for (x, &value) in row.iter().enumerate().filter(|&(_, &value)| value > 0) {
            let shade = (value * SHADES).div_ceil(high) - 1;
            let _ =
                write!(paths[shade as usize], "M{} {}h{}", x * STEP, y * STEP + STEP / 2, STEP - 1);
        }
    }
    paths
}

fn scaled(value: f64, range: f64) -> f64 {
    if range > 0.0 { (value / range * HEIGHT).round() } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_not_drawn_across_days_that_were_not_measured() {
        let plot = line(&[Some(1.0), Some(0.5), None, Some(0.0)], (0.9, 1.0)).unwrap();
        assert_eq!([plot.path, plot.dots], ["M5 0L15 50", "M35 100h.01"]);
        assert!(line(&[None, None], (0.0, 1.0)).is_none());
    }
}
