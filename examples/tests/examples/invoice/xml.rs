//! Embedded XML, in PDFs whose page gives other values, so that the answer shows which was read.

use miniz_oxide::deflate::compress_to_vec_zlib;
use pdf_writer::{Content, Filter, Name, Pdf, Rect, Ref, Str};
use skills_examples::invoice::v2::Source;

use super::{extract, summary};

const FROM_XML: &str = "2026030042 | 2026-03-03 | 2558.5 EUR | Möwenfeld Werkzeugbau GmbH & Co. KG";
const FROM_PAGE: &str = "77 | 2026-12-31 | 120 GBP | Quillfern Ltd";
const PAGE: [&str; 4] =
    ["Invoice 77", "From: Quillfern Ltd", "Date: 2026-12-31", "Total: GBP 120.00"];

fn factur_x() -> String {
    String::from_utf8(crate::sample("sources/factur-x.xml")).unwrap()
}

/// A PDF that prints `lines`, with attachments given by name and content.
fn pdf(lines: &[&str], attachments: &[(&str, &[u8])]) -> Vec<u8> {
    let [catalog, pages, page, font, text] = [1, 2, 3, 4, 5].map(Ref::new);
    let mut pdf = Pdf::new();
    let mut content = Content::new();
    content.begin_text().set_font(Name(b"F"), 10.0).next_line(50.0, 800.0);
    for line in lines {
        content.next_line(0.0, -14.0).show(Str(line.as_bytes()));
    }
    content.end_text();
    pdf.stream(text, &content.finish());
    pdf.type1_font(font).base_font(Name(b"Courier"));
    pdf.pages(pages).kids([page]).count(1);
    let size = Rect::new(0.0, 0.0, 595.0, 842.0);
    pdf.page(page)
        .parent(pages)
        .media_box(size)
        .contents(text)
        .resources()
        .fonts()
        .pair(Name(b"F"), font);

    let mut files = Vec::new();
    for (number, (name, bytes)) in (3..).zip(attachments) {
        let (file, data) = (Ref::new(2 * number), Ref::new(2 * number + 1));
        pdf.embedded_file(data, &compress_to_vec_zlib(bytes, 1)).filter(Filter::FlateDecode);
        pdf.file_spec(file).path(Str(name.as_bytes())).embedded_file(data);
        files.push((Str(name.as_bytes()), file));
    }
    {
        let mut catalog = pdf.catalog(catalog);
        let mut names = catalog.pages(pages).names();
        let mut tree = names.embedded_files();
        let mut entries = tree.names();
        for (name, file) in files {
            entries.insert(name, file);
        }
    }
    pdf.finish()
}

async fn read(lines: &[&str], attachments: &[(&str, &[u8])]) -> (String, Source) {
    let invoice = extract(pdf(lines, attachments)).await.unwrap();
    (summary(&invoice), invoice.source)
}

#[tokio::test]
async fn the_xml_comes_before_the_page_and_needs_no_text_layer() {
    let xml = factur_x();
    let attachments = [("a.xml", &b"<timesheet/>"[..]), ("factur-x.xml", xml.as_bytes())];
    for lines in [&PAGE[..], &[]] {
        assert_eq!(read(lines, &attachments).await, (FROM_XML.into(), Source::Xml));
    }
}

#[tokio::test]
async fn reads_the_element_names_of_zugferd_1() {
    let xml = factur_x()
        .replace("rsm:CrossIndustryInvoice", "rsm:CrossIndustryDocument")
        .replace("rsm:ExchangedDocument>", "rsm:HeaderExchangedDocument>")
        .replace("rsm:SupplyChain", "rsm:SpecifiedSupplyChain")
        .replace("ApplicableHeader", "ApplicableSupplyChain")
        .replace("HeaderMonetary", "Monetary");
    let answer = read(&PAGE, &[("ZUGFeRD-invoice.xml", xml.as_bytes())]).await;
    assert_eq!(answer, (FROM_XML.into(), Source::Xml));
}

#[tokio::test]
async fn a_credit_note_is_negative_however_it_is_written() {
    for (kind, total) in [(">381<", ">2558.50<"), (">381<", ">-2558.50<"), (">380<", ">-2558.50<")]
    {
        let xml = factur_x().replace(">380<", kind).replace(">2558.50<", total);
        let (answer, _) = read(&PAGE, &[("factur-x.xml", xml.as_bytes())]).await;
        assert_eq!(answer, FROM_XML.replace("2558.5", "-2558.5"), "{kind} {total}");
    }
}

#[tokio::test]
async fn the_page_is_read_in_place_of_unusable_xml() {
    let xml = factur_x();
    let entities =
        (1..10).map(|n| format!("<!ENTITY e{n} \"{}\">", format!("&e{};", n - 1).repeat(10)));
    let dtd = format!("?><!DOCTYPE x [<!ENTITY e0 \"ha\">{}]>", String::from_iter(entities));
    let total = "<ram:GrandTotalAmount>1</ram:GrandTotalAmount><ram:DuePayableAmount>";
    for (fault, xml) in [
        ("empty", String::new()),
        ("cut short", xml[..xml.len() - 40].to_owned()),
        ("no invoice", "<timesheet><ID>5</ID></timesheet>".to_owned()),
        ("pro forma", xml.replace(">380<", ">325<")),
        ("no seller", xml.replace("SellerTradeParty", "PayeeTradeParty")),
        ("no such day", xml.replace("20260303", "20260230")),
        ("a decimal comma", xml.replace("2558.50", "2558,50")),
        ("not a number", xml.replace("2558.50", "NaN")),
        ("two totals", xml.replace("<ram:DuePayableAmount>", total)),
        ("no currency code", xml.replace(">EUR<", ">Euro<")),
        ("entity expansion", xml.replace("?>", &dtd).replace("2026030042", "&e9;")),
        ("deep nesting", "<a>".repeat(100_000) + &"</a>".repeat(100_000)),
        ("compression bomb", xml.clone() + &" ".repeat(16 << 20)),
    ] {
        let answer = read(&PAGE, &[("factur-x.xml", xml.as_bytes())]).await;
        assert_eq!(answer, (FROM_PAGE.into(), Source::Text), "{fault}");
    }
}

#[tokio::test]
async fn another_invoice_among_the_attachments_is_not_taken() {
    let (xml, other) = (factur_x(), factur_x().replace("2026030042", "1"));
    let rivals = [("factur-x.xml", xml.as_bytes()), ("zugferd-invoice.xml", other.as_bytes())];
    for attachments in [&[("last-month.xml", xml.as_bytes())][..], &rivals] {
        assert_eq!(read(&PAGE, attachments).await, (FROM_PAGE.into(), Source::Text));
    }
}

#[tokio::test]
async fn broken_xml_and_an_empty_page_are_an_error() {
    let error = extract(pdf(&[], &[("factur-x.xml", b"<broken")])).await.unwrap_err();
    assert!(error.starts_with("IMAGE_CORRUPT the PDF has no readable text layer"), "{error}");
}
