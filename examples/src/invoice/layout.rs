//! A document as pieces of text with positions, so that "beside" and "below" have a meaning.

use regex::Regex;

/// How many lines below its label a value may stand.
const REACH: f64 = 3.0;

/// The rows that hold text, from top to bottom, each with its pieces from left to right.
pub(super) struct Layout(pub Vec<Vec<Piece>>);

/// Words that stand together on one line. Distances across are in characters, and down in lines.
pub(super) struct Piece {
    pub text: String,
    pub left: f64,
    pub right: f64,
    pub top: f64,
    /// Whether tabs or bars part its line, in which case columns need not line up.
    pub delimited: bool,
}

/// A piece together with its place, from which its neighbours can be reached.
#[derive(Clone, Copy)]
pub(super) struct Cell<'a> {
    pub layout: &'a Layout,
    pub row: usize,
    column: usize,
}

impl std::ops::Deref for Cell<'_> {
    type Target = Piece;

    fn deref(&self) -> &Piece {
        &self.layout.0[self.row][self.column]
    }
}

impl Layout {
    pub(super) fn row(&self, row: usize) -> impl Iterator<Item = Cell<'_>> {
        let columns = 0..self.0.get(row).map_or(0, Vec::len);
        columns.map(move |column| Cell { layout: self, row, column })
    }

    pub(super) fn cells(&self) -> impl Iterator<Item = Cell<'_>> {
        (0..self.0.len()).flat_map(|row| self.row(row))
    }

    pub(super) fn matching(&self, pattern: &Regex) -> impl Iterator<Item = Cell<'_>> {
        self.cells().filter(|cell| cell.is(pattern))
    }
}

impl<'a> Cell<'a> {
    pub(super) fn is(self, pattern: &Regex) -> bool {
        pattern.is_match(&self.text)
    }

    /// Whether the gap before `next` could be a doubled space rather than a new column.
    pub(super) fn runs_into(self, next: Self) -> bool {
        next.left - self.right < 2.5
    }

    /// The cells to the left, the nearest first.
    pub(super) fn before(self) -> impl Iterator<Item = Self> {
        (0..self.column).rev().map(move |column| Self { column, ..self })
    }

    /// The cells to the right, even if a form's values sit a little off its labels' line.
    pub(super) fn after(self) -> impl Iterator<Item = Self> {
        let near = (self.row.saturating_sub(1)..self.row + 2).flat_map(|row| self.layout.row(row));
        let offset = |cell: &Self| (cell.top - self.top).abs();
        let near = near.filter(|cell| cell.left >= self.right && offset(cell) < 0.7);
        let first = near.min_by_key(|cell| (offset(cell) > 0.4, cell.left as u32));
        first.into_iter().flat_map(|first| first.layout.row(first.row).skip(first.column))
    }

    /// The cells of the same column, from the next one down.
    pub(super) fn below(self) -> impl Iterator<Item = Self> {
        let next = |cell: &Self| cell.in_column(cell.row + 1..cell.layout.0.len());
        std::iter::successors(Some(self), next).skip(1)
    }

    /// The nearest cell of `rows` that is in this cell's column and in no other.
    pub(super) fn in_column(self, rows: impl Iterator<Item = usize>) -> Option<Self> {
        let overlap = |a: Self, b: Self| a.left < b.right && b.left < a.right;
        let Layout(all) = self.layout;
        for row in rows.take_while(|&row| (all[row][0].top - self.top).abs() <= REACH) {
            if self.delimited && all[row][0].delimited && all[row].len() == all[self.row].len() {
                return Some(Self { row, ..self });
            }
            if let Some(found) = self.layout.row(row).find(|&other| overlap(other, self)) {
                let aligned = !self.delimited && (found.left - self.left).abs() < 1.0;
                let columns = self.layout.row(self.row).filter(|&other| overlap(other, found));
                return (aligned || columns.count() == 1).then_some(found);
            }
        }
        None
    }
}
