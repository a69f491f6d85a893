//! Who issued an invoice: the name under a seller's label, or else the letterhead.

use super::labels::{BUYER, SELLER, label};
use super::layout::{Cell, Layout};
use super::names::{company, is_heading, is_label, name};
use super::search::{Reading, agree};

/// How many rows at the top can be a letterhead, and at the bottom a footer.
const HEAD: usize = 12;
const FOOT: usize = 6;
/// Details that an invoice gives about its seller, and not about a customer.
const OWN_DETAILS: &str = r"www\.|http|HR[AB]|Amtsgericht|au capital|RCS|[Rr]egistered [io]|IBAN";

pub(super) fn find(layout: &Layout) -> Reading<String> {
    if let Some(cell) = box_of_vat_form(layout) {
        return agree(names_at(cell, regex!(":")).into_iter().map(Ok));
    }
    let seller = regex!(label(SELLER) + r" ?(?::|$)|^(?:(?:invoice )?from|.*sold by|issued by) ");
    let mut names: Vec<_> = layout.matching(seller).flat_map(|it| names_at(it, seller)).collect();

    let buyer = regex!(label(BUYER) + r" ?(?::|$)|^(?:bill(?:ed)?|ship) to ");
    let (mut buyers, mut has_buyer) = (String::new(), false);
    for cell in layout.matching(buyer).take(20) {
        let named = names_at(cell, buyer);
        has_buyer |= !named.is_empty() && !cell.is(regex!("(?i)ship|liver|liefer|livr|aflever"));
        buyers.extend(block(cell).take(3).map(|cell| cell.text.clone()).chain(named));
    }
    // A footer also names the bank or the factor to pay.
    let is_bank = |name: &str| regex!("(?i)bank|banque|sparkasse|paypal|factoring").is_match(name);
    let companies = layout.cells().filter_map(|cell| Some((cell, company(&cell.text)?.to_owned())));
    let companies = companies.filter(|(_, name)| !buyers.contains(name) && !is_bank(name));

    // "From" may name a port and "Verkäufer" a clerk, so any company has its say against them.
    let is_doubtful = names.iter().any(|name| company(name).is_none());
    let (mut others, rest): (Vec<_>, _) = companies.partition(|it| is_doubtful || is_sender(it.0));
    if names.is_empty() && others.is_empty() {
        others.extend(rest.into_iter().filter(|(cell, _)| cell.row < HEAD));
        let (cell, name) = others.first().ok_or("there is no seller's label and no letterhead")?;
        if !leads(*cell, has_buyer) {
            return Err(format!("ambiguous: \"{name}\" may be the seller or the addressee"));
        }
    }
    let begins = |long: &str, short: &str| long.to_lowercase().starts_with(&short.to_lowercase());
    if !others.iter().any(|(_, other)| names.iter().any(|name| begins(other, name))) {
        names.extend(others.iter().map(|(_, other)| registered_name(layout, other).to_owned()));
        names.extend(others.iter().filter_map(|(cell, other)| first_half(*cell, other)));
    }
    names.dedup_by_key(|name| name.to_lowercase());
    agree(names.into_iter().map(Ok))
}

/// The seller's "名称:" on a Chinese VAT invoice, which has one in each party's box. The buyer's box
/// is above or to the left, unless the page names the seller first.
fn box_of_vat_form(layout: &Layout) -> Option<Cell<'_>> {
    let boxes: Vec<_> = layout.matching(regex!("^[购买销售方]{0,3}名称:")).collect();
    let [a, b] = boxes[..] else { return None };
    let [first, second] = if b.top - a.top < 1.0 && b.left < a.left { [b, a] } else { [a, b] };
    let heading = layout.matching(regex!("^[购销]")).find(|cell| cell.left < first.right);
    let is_reversed = heading.is_some_and(|it| it.row <= first.row && it.text.starts_with('销'));
    Some(if is_reversed { first } else { second })
}

/// The cells under `cell`, down to the next heading.
fn block(cell: Cell<'_>) -> impl Iterator<Item = Cell<'_>> {
    cell.below().take(6).take_while(|cell| !is_heading(&cell.text))
}

/// The names that could belong to a label. More than one means that the layout leaves a doubt.
fn names_at(label: Cell, words: &regex::Regex) -> Vec<String> {
    let rest = words.splitn(&label.text, 2).last().unwrap_or_default().trim();
    // A party's numbers, or a remark in brackets, may come before its name.
    let aside = regex!(r"(?i)^(?:[a-z]+ )?(?:nummer|number|no|id|gln)[ .:]|^\(");
    let below = block(label).find(|cell| !cell.is(aside));
    let near = label.after().take(1).chain(below).map(|cell| (cell, cell.text.clone()));
    let places = if rest.is_empty() { near.collect() } else { vec![(label, rest.to_owned())] };
    let mut names = Vec::new();
    for (cell, mut text) in places {
        // A doubled space may have cut the name in two.
        for next in cell.after().take(1).filter(|&it| cell.runs_into(it) && !is_label(&it.text)) {
            text = company(&text).map_or(format!("{text} {}", next.text), str::to_owned);
        }
        let Some(name) = name(&text) else { continue };
        // A company under a name with no legal form may be the same name, wrapped.
        let next = block(cell).next().filter(|it| !it.before().any(|it| it.text.ends_with(':')));
        match next.as_ref().and_then(|next| company(&next.text)) {
            Some(end) if company(&name).is_none() => return vec![name, end.to_owned()],
            _ => names.push(name),
        }
    }
    let has_company = names.iter().any(|name| company(name).is_some());
    names.into_iter().filter(|name| company(name).is_some() == has_company).collect()
}

/// The words just above a letterhead's company, which may begin its name unless they repeat it.
fn first_half(cell: Cell, end: &str) -> Option<String> {
    let above = cell.in_column((0..cell.row).rev()).filter(|it| cell.top - it.top < 1.5)?;
    let start = name(&above.text).filter(|_| above.row < 2 && above.is(regex!(r"^[\pL &-]+$")))?;
    (!end.to_lowercase().contains(&start.to_lowercase())).then(|| format!("{start} {end}"))
}

/// A French company's registered name has no legal form in it. Where the legal notice gives the
/// form by itself, as in "… - SARL au capital de 8 000 €", the letterhead has only added it.
fn registered_name<'a>(layout: &Layout, name: &'a str) -> &'a str {
    let (bare, form) = name.rsplit_once(' ').unwrap_or_default();
    let notice = format!(" - {form} au capital");
    if layout.cells().any(|cell| cell.text.contains(&notice)) { bare } else { name }
}

/// Whether a company at the head or foot stands with [`OWN_DETAILS`], or has its address on the
/// same line as a letterhead, a footer or the return address above the addressee does.
fn is_sender(cell: Cell) -> bool {
    let foot = cell.layout.0.len().saturating_sub(FOOT).max(HEAD / 2);
    let footer = (foot..foot + FOOT).flat_map(|row| cell.layout.row(row));
    let mut near = block(cell).chain([cell]).chain(footer.filter(|_| cell.row >= foot));
    let is_town = |it: Cell| it.is(regex!(r"(?:^|[ -])\d{4,5} (?:[A-Z]{2} )?[A-ZÄÖÜÉ][a-zäöüé]"));
    let is_close = cell.after().take(1).any(|next| next.left - cell.right < 3.5);
    let is_line = is_town(cell) || is_close && cell.after().take(2).any(is_town);
    let is_return = is_line && (cell.row == 0 || cell.row >= foot || block(cell).any(is_town));
    !(HEAD..foot).contains(&cell.row) && (is_return || near.any(|it| it.is(regex!(OWN_DETAILS))))
}

/// Whether only headings, figures and its own logotype come before a company. Under a logo that is
/// a picture the addressee comes first, so an address with no telephone needs a buyer elsewhere.
fn leads(cell: Cell, has_buyer: bool) -> bool {
    let has = |pattern| block(cell).any(|cell| cell.is(pattern));
    let is_own = |other: Cell| cell.text.to_lowercase().contains(&other.text.to_lowercase());
    let mut before = cell.layout.cells().take_while(|other| other.row <= cell.row);
    (has_buyer || !has(regex!(r"\d")) || has(regex!(r"(?i)^(?:t[eé]l|phone|fax)\S* ?[+(\d]")))
        && before.all(|it| is_heading(&it.text) || it.is(regex!(r"\d")) || is_own(it))
}
