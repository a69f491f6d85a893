//! Who issued an invoice: the name under a seller's label, or else the letterhead.

use super::dates;
use super::labels::{self, TITLE};
use super::layout::{Cell, Layout};
use super::search::{Reading, agree};

/// The single characters begin the headings that run down the side of a Chinese invoice.
const SELLER: &str = concat!(
    r"(?:invoice |bill(?:ed)? )?from|(?:seller|vendor|supplier|issuer)(?: name| details)?|(?:sold|issued|billed) by",
    r"|verkäufer(?:in)?|rechnungs(?:aus)?steller(?:in)?|lieferant|aussteller|absender|von",
    r"|(?:销售方|销货单位|销方|卖方|供应商|开票方|开票单位|销|售)(?:信息)?(?: ?名称)?",
);
const BUYER: &str = concat!(
    r"(?:(?:bill(?:ed)?|sold|ship(?:ped)?|invoiced?|issued|deliver) )?to|(?:invoice|prepared) for",
    r"|(?:buyer|customer|client|recipient|purchaser)(?: name| details)?|(?:billing|shipping|delivery) address",
    r"|(?:rechnungs|leistungs)?empfänger|(?:rechnungs|liefer)(?:adresse|anschrift)|käufer|kunde|auftraggeber|(?:rechnung )?an",
    r"|(?:购买方|购货单位|购方|买方|客户|购|买)(?:信息)?(?: ?名称)?",
);
/// How many rows at the top can be a letterhead, and at the bottom a footer.
const HEAD: usize = 12;
const FOOT: usize = 6;

#[derive(Clone, Copy, PartialEq)]
enum Party {
    Seller,
    Buyer,
}

pub(super) fn find(layout: &Layout) -> Reading<String> {
    let buyers = labelled(layout, Party::Buyer);
    let mut names = labelled(layout, Party::Seller);
    // "From" may name a port and "Verkäufer" a clerk, so a letterhead has its say against them.
    if !names.iter().any(|name| company(name).is_some()) {
        names.extend(letterhead(layout, &buyers, names.is_empty())?);
    }
    if names.is_empty() {
        return Err("there is no seller's label, and no letterhead with a legal form".to_owned());
    }
    let name = agree(names.into_iter().map(Ok))?;
    match name.chars().count() {
        length @ 101.. => {
            Err(format!("the name has {length} characters, but the contract allows 100"))
        }
        _ if name.contains(char::REPLACEMENT_CHARACTER) => {
            Err(format!("\"{name}\" has unreadable letters"))
        }
        _ => Ok(name),
    }
}

/// The party that a cell introduces, and the rest of the cell.
fn heading(text: &str) -> Option<(Party, &str)> {
    let seller = regex!(format!(
        r"{} ?(?::|$)|^(?i:(?:invoice )?from|sold by|issued by) |^销售方(?:名称)? ",
        labels::label(SELLER)
    ));
    let buyer = regex!(format!(r"{}(?: ?:|$| )", labels::label(BUYER)));
    [(Party::Seller, seller), (Party::Buyer, buyer)]
        .into_iter()
        .find_map(|(party, label)| Some((party, text[label.find(text)?.end()..].trim())))
}

/// The rest of a cell that starts with "Name:".
fn after_name_label(text: &str) -> Option<&str> {
    let label = regex!(r"(?i)^(?:(?:company )?name|company|firma|名称) ?(?::|$)");
    Some(text[label.find(text)?.end()..].trim())
}

/// Every name that the labels give to `party`.
fn labelled(layout: &Layout, party: Party) -> Vec<String> {
    let mut names = Vec::new();
    for cell in layout.cells() {
        let rest = after_name_label(&cell.text).filter(|_| owner(layout, cell) == Some(party));
        if let Some(rest) = rest {
            names.extend(names_at(layout, cell, rest));
        }
    }
    // A heading over a block of "Name:", "Address:" and so on has no value of its own.
    let has_block = !names.is_empty();
    for cell in layout.cells() {
        match heading(&cell.text) {
            Some((_, "")) if has_block => {}
            Some((found, rest)) if found == party => {
                names.extend(names_at(layout, cell, after_name_label(rest).unwrap_or(rest)));
            }
            _ => {}
        }
    }
    names
}

/// The party of the nearest heading above a cell or to its left.
fn owner(layout: &Layout, cell: &Cell) -> Option<Party> {
    let near = layout.rows.iter().skip(cell.row.saturating_sub(6)).take(cell.row.min(6) + 3);
    let headings = near.flat_map(|row| &row.cells).filter_map(|other| {
        let (party, "") = heading(&other.text)? else {
            return None;
        };
        let down = layout.row(cell).top - layout.row(other).top;
        let at_side = other.right <= cell.left && down > -2.0;
        let over = down >= 0.0 && other.left < cell.right;
        (at_side || over).then_some((party, (cell.left - other.left).abs() + 4.0 * down.abs()))
    });
    headings.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(party, _)| party)
}

/// The names that could belong to a label. More than one means that the layout leaves a doubt.
fn names_at(layout: &Layout, label: &Cell, rest: &str) -> Vec<String> {
    let mut places = vec![(label, rest)];
    if rest.is_empty() {
        let near = layout.right_of(label).first().into_iter().chain(layout.below(label));
        places = near.map(|cell| (cell, cell.text.as_str())).collect();
    }
    let mut names = Vec::new();
    for (cell, text) in places {
        let Some(name) = name(layout, cell, text) else {
            continue;
        };
        // A company under a name with no legal form may be the same name, wrapped.
        let next = layout.below(cell).filter(|next| {
            let label = layout.left_of(next).last();
            !is_label(&next.text) && !label.is_some_and(|label| is_label(&label.text))
        });
        match next.and_then(|next| company(&next.text)) {
            Some(end) if company(&name).is_none() => {
                return vec![name, end.to_owned()];
            }
            _ => names.push(name),
        }
    }
    if names.iter().any(|name| company(name).is_some()) {
        names.retain(|name| company(name).is_some());
    }
    names
}

/// The name with which `text`, the end of `cell`, starts.
fn name(layout: &Layout, cell: &Cell, text: &str) -> Option<String> {
    let mut text = text.to_owned();
    let mut last = cell;
    for next in layout.right_of(cell) {
        let ended = company(&text).is_some() && !next.text.starts_with('&');
        if ended || !last.runs_into(next) || is_label(&next.text) {
            break;
        }
        text = format!("{text} {}", next.text);
        last = next;
    }
    let name = company(&text).or_else(|| regex!(r", (?:[^,]*\d)| - ").split(&text).next())?;
    let is_address =
        regex!(r"@|^www\.|(?:^| )\d+(?:$|[, ])|\d{3}").is_match(name) && company(name).is_none();
    let is_blank =
        regex!(r"(?i)^(?:n/?a|tb[acd]|none|unknown|unbekannt|无|see .*|siehe .*|\[.*\])$")
            .is_match(name);
    let plausible =
        name.contains(char::is_alphabetic) && !(is_label(name) || is_address || is_blank);
    (plausible && dates::read(name).is_none()).then(|| name.to_owned())
}

fn is_label(text: &str) -> bool {
    use labels::{BARE_DATE, BARE_TOTAL, NAMED_DATE, NAMED_NUMBER};
    let words = regex!(format!(
        r"(?i):|^(?:# )?(?:{TITLE}|{NAMED_NUMBER}|{NAMED_DATE}|{BARE_DATE}|{BARE_TOTAL}|due date|address|description)(?:$|[ .])|发票"
    ));
    words.is_match(text) || heading(text).is_some()
}

/// The start of a text up to its legal form, if nothing but an address follows.
fn company(text: &str) -> Option<&str> {
    let pattern = regex!(concat!(
        r"^([^:]+?(?: (?:(?i:co\.,? ?ltd|ltd|limited|inc|incorporated|corp|corporation|llc|llp|plc|g?gmbh|mbh)\.?",
        r"|Co\.|AG|KG|KGaA|OHG|GbR|SE|UG(?: \(haftungsbeschränkt\))?|e\. ?[KV]\.|eG|S\.?A\.?|[BN]\.?V\.?|L\.?P\.?)",
        r"|公司))(?:$|,| - | \(| \d)",
    ));
    Some(pattern.captures(text)?.get(1)?.as_str())
}

/// The company at the head of the page, if its place shows that it is not the addressee.
/// A doubt is an error only where the letterhead is `needed`.
fn letterhead(layout: &Layout, buyers: &[String], needed: bool) -> Reading<Option<String>> {
    let under_buyer = |cell: &Cell| {
        let mut block =
            std::iter::successors(layout.above(cell), |cell| layout.above(cell)).take(2);
        block.any(|cell| matches!(heading(&cell.text), Some((Party::Buyer, _))))
    };
    let companies: Vec<(&Cell, String)> = layout
        .cells()
        .take_while(|cell| cell.row < HEAD)
        .filter(|cell| !under_buyer(cell))
        .filter_map(|cell| Some((cell, name(layout, cell, &cell.text)?)))
        .filter(|(_, name)| company(name).is_some() && !buyers.contains(name))
        .collect();
    let Some((cell, first)) = companies.first() else {
        return Ok(None);
    };

    let same = |a: &str, b: &str| a.to_lowercase() == b.to_lowercase();
    let alone = companies.iter().all(|(_, name)| same(name, first));
    let mut vouched =
        companies.iter().filter(|(cell, name)| is_sender(layout, cell, name)).peekable();
    let certain = match vouched.peek() {
        Some(_) => vouched.all(|(_, name)| same(name, first)),
        None => alone && leads(layout, cell, first),
    };
    if certain || !needed {
        return Ok(certain.then(|| first.clone()));
    }
    agree(companies.iter().map(|(_, name)| Ok(name.clone())))?;
    Err(format!("ambiguous: \"{first}\" has no label and may be the seller or the addressee"))
}

/// Whether a name starts the one-line return address of a letter, or comes again in the footer.
fn is_sender(layout: &Layout, cell: &Cell, name: &str) -> bool {
    let close = layout.right_of(cell).iter().scan(cell, |last, next| {
        (next.left - std::mem::replace(last, next).right < 3.5).then_some(next)
    });
    let postcode = regex!(r"(?:^|[ -])\d{4,5} [A-ZÄÖÜ]");
    let returns = close.chain([cell]).any(|cell| postcode.is_match(&cell.text))
        && layout.below(cell).is_some_and(|next| company(&next.text).is_some());
    let footer = layout.rows.iter().skip(HEAD.min(cell.row + 3)).rev().take(FOOT);
    returns || footer.flat_map(|row| &row.cells).any(|other| company(&other.text) == Some(name))
}

/// Whether only labels, figures and the company's own logotype stand above or beside a name.
fn leads(layout: &Layout, cell: &Cell, name: &str) -> bool {
    layout.cells().take_while(|other| other.row <= cell.row).all(|other| {
        is_label(&other.text)
            || other.text.contains(|c: char| c.is_ascii_digit())
            || name.to_lowercase().contains(&other.text.to_lowercase())
            || std::ptr::eq(other, cell)
    })
}
