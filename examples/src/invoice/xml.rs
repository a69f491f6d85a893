//! The invoice that Factur-X and ZUGFeRD 1 and 2 attach to a PDF as XML.

use chrono::NaiveDate;
use hayro_interpret::hayro_syntax::object::{Array, Dict, Stream, String as PdfString};
use hayro_interpret::hayro_syntax::{Filter, Pdf};
use miniz_oxide::inflate::decompress_to_vec_zlib_with_limit as inflate;
use roxmltree::{Document, Node};

use super::v2::{Invoice, Source};

const MAX_BYTES: usize = 4 << 20;
/// The kinds of credit note in UNTDID 1001, the standards' list of document types.
const CREDIT_NOTES: [u16; 11] = [81, 83, 261, 262, 296, 308, 381, 396, 420, 458, 532];
const PRO_FORMA: u16 = 325;

/// `None` unless there is exactly one such attachment and it is sound, so that the page is read.
pub(super) fn read(pdf: &Pdf) -> Option<Invoice> {
    let catalog: Dict = pdf.xref().get(pdf.xref().root_id())?;
    let root: Dict = catalog.get::<Dict>("Names")?.get("EmbeddedFiles")?;
    let leaves = entries(&root, "Kids").into_iter().chain([root]);
    let file = only(leaves.flat_map(|leaf| entries(&leaf, "Names")).filter(is_invoice))?;
    let stream: Stream = file.get::<Dict>("EF")?.get("F")?;
    // The PDF library would inflate without a limit.
    let bytes = match stream.filters()[..] {
        [] => stream.raw_data().into_owned(),
        [Filter::FlateDecode] => inflate(&stream.raw_data(), MAX_BYTES).ok()?,
        _ => return None,
    };
    parse(&crate::decode(&bytes).ok().filter(|xml| xml.len() <= MAX_BYTES)?)
}

fn entries<'a>(node: &Dict<'a>, key: &str) -> Vec<Dict<'a>> {
    node.get::<Array>(key).map(|array| array.filter_iter().collect()).unwrap_or_default()
}

/// The standards fix the file's name. Under another name, it may be an earlier invoice.
fn is_invoice(file: &Dict) -> bool {
    let name = file.get::<PdfString>("F").or_else(|| file.get("UF"));
    let standard = regex!(r"(?i)^(?:factur-x|zugferd-invoice|xrechnung)\.xml$");
    name.is_some_and(|name| crate::decode(&name).is_ok_and(|name| standard.is_match(&name)))
}

fn parse(xml: &str) -> Option<Invoice> {
    // The parser refuses a DTD, so no entity is expanded or fetched.
    let document = Document::parse(xml).ok()?;
    let text = |path: &str| {
        let parts = path.split('/').try_fold(document.root_element(), child)?.children();
        let text: String = parts.filter(Node::is_text).filter_map(|part| part.text()).collect();
        Some(text.split_whitespace().collect::<Vec<_>>().join(" ")).filter(|text| !text.is_empty())
    };
    let kind = text("ExchangedDocument/TypeCode")?.parse().ok().filter(|&it| it != PRO_FORMA)?;
    let date = text("ExchangedDocument/IssueDateTime/DateTimeString").filter(|it| it.len() == 8)?;
    let total = text("Transaction/TradeSettlement/MonetarySummation/GrandTotalAmount")?;
    let total: f64 = total.parse().ok().filter(|total: &f64| total.abs() < 1e13)?;
    let currency = text("Transaction/TradeSettlement/InvoiceCurrencyCode");
    Some(Invoice {
        invoice_number: text("ExchangedDocument/ID")?,
        issue_date: NaiveDate::parse_from_str(&date, "%Y%m%d").ok()?,
        amount: if CREDIT_NOTES.contains(&kind) { -total.abs() } else { total },
        currency: Some(currency.filter(|code| regex!("^[A-Z]{3}$").is_match(code))?),
        seller_name: text("Transaction/TradeAgreement/SellerTradeParty/Name")?,
        source: Source::Xml,
    })
}

/// The child of this name. ZUGFeRD 1 and 2 differ in how the long names begin, so the end counts.
fn child<'a>(parent: Node<'a, 'a>, name: &str) -> Option<Node<'a, 'a>> {
    let is_short = ["ID", "Name", "TypeCode"].contains(&name);
    let is_named = |own: &str| own == name || !is_short && own.ends_with(name);
    only(parent.children().filter(|node| is_named(node.tag_name().name())))
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}
