//! A document as pieces of text with positions, so that "beside" and "below" have a meaning.

/// How many lines below its label a value may stand.
const REACH: f64 = 3.0;

/// Words that stand together on one line.
#[derive(Debug)]
pub(super) struct Cell {
    pub text: String,
    /// The index of the cell's row in [`Layout::rows`].
    pub row: usize,
    /// Distance from the left edge, in characters.
    pub left: f64,
    pub right: f64,
}

/// The cells of one line, from left to right.
#[derive(Debug)]
pub(super) struct Row {
    pub cells: Vec<Cell>,
    /// Distance from the top, in lines.
    pub top: f64,
    /// Whether tabs or bars part the cells, in which case columns need not line up.
    pub delimited: bool,
}

/// The rows that hold text, from top to bottom.
#[derive(Debug, Default)]
pub(super) struct Layout {
    pub rows: Vec<Row>,
}

impl Cell {
    fn overlaps(&self, other: &Cell) -> bool {
        self.left < other.right && other.left < self.right
    }

    /// Whether the gap before `next` could be a doubled space rather than a new column.
    pub(super) fn runs_into(&self, next: &Cell) -> bool {
        next.left - self.right < 2.5
    }
}

impl Layout {
    pub(super) fn cells(&self) -> impl Iterator<Item = &Cell> {
        self.rows.iter().flat_map(|row| &row.cells)
    }

    pub(super) fn row(&self, cell: &Cell) -> &Row {
        &self.rows[cell.row]
    }

    fn column(&self, cell: &Cell) -> usize {
        let cells = &self.row(cell).cells;
        cells.partition_point(|other| other.left < cell.left)
    }

    pub(super) fn left_of(&self, cell: &Cell) -> &[Cell] {
        &self.row(cell).cells[..self.column(cell)]
    }

    pub(super) fn right_of(&self, cell: &Cell) -> &[Cell] {
        &self.row(cell).cells[self.column(cell) + 1..]
    }

    /// Like [`Self::right_of`], but also finds values centred against a label of two lines.
    pub(super) fn beside(&self, cell: &Cell) -> &[Cell] {
        let level = |row: &&Row| (row.top - self.row(cell).top).abs() < 0.7;
        let rows = [cell.row, cell.row + 1, cell.row.saturating_sub(1)];
        let rows = rows.iter().filter_map(|&row| self.rows.get(row)).filter(level);
        rows.map(|row| &row.cells[row.cells.partition_point(|other| other.left < cell.right)..])
            .find(|cells| !cells.is_empty())
            .unwrap_or_default()
    }

    pub(super) fn below(&self, cell: &Cell) -> Option<&Cell> {
        self.in_column(cell, self.rows[cell.row + 1..].iter())
    }

    pub(super) fn above(&self, cell: &Cell) -> Option<&Cell> {
        self.in_column(cell, self.rows[..cell.row].iter().rev())
    }

    /// The nearest cell of `rows` that is in `cell`'s column and in no other.
    fn in_column<'a>(&self, cell: &Cell, rows: impl Iterator<Item = &'a Row>) -> Option<&'a Cell> {
        let own = self.row(cell);
        for row in rows.take_while(|row| (row.top - own.top).abs() <= REACH) {
            if own.delimited && row.delimited && own.cells.len() == row.cells.len() {
                return row.cells.get(self.column(cell));
            }
            if let Some(found) = row.cells.iter().find(|other| other.overlaps(cell)) {
                let columns = own.cells.iter().filter(|other| other.overlaps(found));
                let aligned = !own.delimited && (found.left - cell.left).abs() < 1.0;
                return (aligned || columns.count() == 1).then_some(found);
            }
        }
        None
    }
}
