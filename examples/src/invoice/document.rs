//! What kind of document a page is.

use super::labels::{CORRECTION, CREDIT_NOTE, NAMED_DATE, NUMBER, named_number, title};
use super::layout::{Cell, Layout};

/// These documents quote an invoice's number, or look just like one.
const OTHER: &str = r"(?i)^(?:(?:\S+ )?(?:pro[- ]?forma|reminder|mahnung|zahlungserinnerung|relance
    |(?:betalings)?herinnering|aanmaning)(?: ?\S+){0,4}|quot(?:e|ation)|estimate|purchase order
    |order confirmation|delivery note|remittance advice|angebot|lieferschein|auftragsbestätigung
    |devis|bon de (?:commande|livraison)|offerte|pakbon|报价单|形式发票
    |\S*(?:be|um|ver|hoch)rechnung(?:s?[ .:-]*(?:n[ru]|\d).*)?)$";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Invoice,
    CreditNote,
    /// May be a debt or a credit. A "Gutschrift" is also an invoice that the buyer writes.
    Correction,
}

pub(super) struct Document<'a> {
    pub layout: &'a Layout,
    pub title: Cell<'a>,
    pub kind: Kind,
}

impl<'a> Document<'a> {
    pub(super) fn new(layout: &'a Layout, accepted: &[Kind]) -> Result<Self, String> {
        // The search compares each cell with its row, so an endless row would outlast any timeout.
        if layout.0.iter().any(|row| row.len() > 60) {
            return Err("a line has more than 60 columns, which no invoice has".to_owned());
        }
        // Any document may cite an "Invoice no", so that label decides only if no heading is near.
        let label = regex!(format!(r"(?i)^(?:{}|{NAMED_DATE})(?:$|[^a-z])", named_number()));
        let labelled = layout.matching(label).find(|&cell| named(cell).is_some());
        let mut head = layout.cells().take_while(|it| labelled.is_none_or(|l| it.row < l.row + 6));
        let title = head.find(|&cell| is_heading(cell)).or(labelled);
        let title = title.ok_or("the text has neither the title nor the labels of an invoice")?;
        match named(title).filter(|(kind, _)| accepted.contains(kind) && !title.is(regex!(OTHER))) {
            Some((kind, _)) => Ok(Self { layout, title, kind }),
            None => Err(format!("the document is headed \"{}\", not \"Invoice\"", title.text)),
        }
    }

    /// Whether a label is this document's. A credit note cites the number, date and total of its
    /// invoice, and a "Schlussrechnung" those of each "Abschlagsrechnung".
    pub(super) fn owns(&self, label: Cell) -> bool {
        let Some((kind, word)) = named(label) else { return true };
        let is_compound = word.ends_with("rechnung") && word != "rechnung";
        kind == self.kind && (!is_compound || named(self.title) == Some((kind, word)))
    }
}

fn is_heading(cell: Cell) -> bool {
    let heading = regex!(format!(
        r"(?i)^(?:# )?(?:{}(?:\.?$|[ :]+[^ ]*\d| ?/| from | zur? )|.*发票(?:\(.*\))?$
        |(?:{CREDIT_NOTE}|{CORRECTION}|\S+rechnung)s?[- ]?(?:{NUMBER}|for )
        |(?:\S+ ){{1,4}}(?:{CREDIT_NOTE})$)",
        title()
    ));
    // With a value of their own, the same words name a line of the invoice or an order's number.
    let is_line = cell.after().take(1).any(|next| next.is(regex!(r"\d[.,]\d\d(?:$|[^\d.])")));
    let number = regex!(r"^[A-Z#-]*\d[\dA-Z]*(?:[-/][\dA-Z]+)?$");
    let is_cited = cell.after().take(1).chain(cell.below().take(1)).any(|value| value.is(number));
    !is_line && (cell.is(heading) || cell.is(regex!(OTHER)) && !is_cited)
}

/// The kind of document that a cell's label names, and its word for it in lower case.
fn named(cell: Cell) -> Option<(Kind, String)> {
    let word = regex!(format!(r"(?i)^[^:\d]*?(({CREDIT_NOTE})|({CORRECTION})|{})", title()));
    let found = word.captures(&cell.text)?;
    let kind = found.get(2).map(|_| Kind::CreditNote).or(found.get(3).map(|_| Kind::Correction));
    Some((kind.unwrap_or(Kind::Invoice), found[1].to_lowercase()))
}
