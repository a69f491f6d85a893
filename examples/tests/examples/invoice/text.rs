//! The rules for printed text.

use super::read;

const NUMBER: &str = "Invoice no: 12345678";
const DATE: &str = "Date: 2026-12-31";
const TOTAL: &str = "Total: 120.00";
const SELLER: &str = "From: Quillfern Ltd";
const PLAIN: &str = "12345678 | 2026-12-31 | 120 ? | Quillfern Ltd";

/// Reads a plain invoice in which `text` stands in place of one line.
async fn read_with(line: &str, text: &str) -> String {
    read(["Invoice", SELLER, NUMBER, DATE, TOTAL].join("\n").replace(line, text)).await
}

async fn assert_missing(line: &str, field: &str, cases: &[(&str, &str)]) {
    for (text, reason) in cases {
        let answer = read_with(line, text).await;
        let is_missing = answer.starts_with(&format!("FIELD_MISSING {field}: "));
        assert!(is_missing && answer.contains(reason), "{text:?}: {answer}");
    }
}

/// Each page in these files follows a line `=== what it shows` and a line `--> the answer`.
#[tokio::test]
async fn reads_whole_pages_in_each_language() {
    let mut failures = Vec::new();
    for language in ["chinese", "dutch", "english", "french", "german"] {
        let path = format!("{}/tests/examples/invoice/pages/{language}.txt", crate::ROOT);
        let pages = std::fs::read_to_string(path).unwrap();
        assert!(pages.starts_with("=== "), "{language}");
        for page in pages.split("=== ").skip(1) {
            let (name, rest) = page.split_once("--> ").unwrap();
            let (expected, text) = rest.split_once('\n').unwrap();
            let answer = read(text).await;
            // The reason for a refusal is left out.
            let code = answer.split(':').next().filter(|_| answer.starts_with("FIELD_MISSING"));
            let code =
                code.or(answer.split(' ').next().filter(|&code| code == "NO_INVOICE_DETECTED"));
            if code.unwrap_or(&answer) != expected.trim_end() {
                failures.push(format!("{language}: {name}  expected {expected}\n  got {answer}"));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[tokio::test]
async fn finds_each_field_among_its_lookalikes() {
    for (line, text) in [
        (NUMBER, "Order no: 55550000  Invoice #12345678"),
        (NUMBER, "Invoice no:   12345678          7 Tanners Yard"),
        (NUMBER, "Customer no\tInvoice no\n55550000\t12345678"),
        (NUMBER, "发票号码：１２３４５６７８"),
        (DATE, "Due date: 2027-01-30\nDate\n31 December 2026"),
        (DATE, "Due  date: 2027-01-30\nDate: 2026-12-31"),
        (DATE, "| Delivery date | Date |\n|---|---|\n| 2026-12-01 | 2026-12-31 |"),
        (DATE, "Rechnung Nr. 12345678 vom 31.12.2026"),
        (DATE, "28217 Bremen\nBremen, den 31.12.2026"),
        (TOTAL, "Total 100.00\nVAT 20% 20.00\nTotal 120.00"),
        (TOTAL, "Total ...... 120.00\nPaid 50.00\nBalance due 70.00"),
        (TOTAL, "Subtotal 90.00\nTax 20.00\nShipping 10.00\nAmount due 120.00"),
        (TOTAL, "Total net 100.00\nTotal VAT 20.00\nTotal (EUR)   120,00"),
        (TOTAL, "Item   Qty   Total\nProbe  1     100.00\nAmount due   USD   120.00"),
        (TOTAL, "Subtotal  Tax    Total\n100.00    20.00  120.00"),
        (TOTAL, "Gesamtbetrag / Total: 120,00 €\nenthaltene MwSt: 20,00 €"),
        (SELLER, "Bill to:             Seller:\nMarrowgate Inc.      Quillfern Ltd"),
        (SELLER, "Vendor:  Quillfern  Ltd, 7 Tanners Yard"),
        (SELLER, "Buyer\nName: Marrowgate Inc.\nSeller\nName: Quillfern Ltd"),
        (SELLER, "Quillfern Ltd\nBill to\nMarrowgate Inc."),
    ] {
        let answer = read_with(line, text).await.replace("EUR", "?").replace("USD", "?");
        assert_eq!(answer, PLAIN, "{text:?}");
    }
}

#[tokio::test]
async fn never_guesses_the_number() {
    let cases = [
        ("Invoice no:\nOrder no: 55550000", "no label"),
        ("Invoice no: 12345678 7 Tanners Yard", "no clear end"),
        ("Invoice no: 12345678 31.12.2026", "no clear end"),
        ("Invoice no: 1234\u{fffd}678", "unreadable"),
        ("Invoice 1 of 2", "no clear end"),
        ("Invoice no: 2026 - ABC - 7", "no clear end"),
        ("Invoice no: 12345678  01", "12345678 or 01"),
        ("Invoice no: 12345678\nInvoice no: 12345679", "12345678 or 12345679"),
    ];
    assert_missing(NUMBER, "invoice_number", &cases).await;
}

#[tokio::test]
async fn never_guesses_the_date() {
    let cases = [
        ("Date: 03/04/2026", "2026-03-04 or 2026-04-03"),
        ("Due date: 2027-01-30\nLieferdatum: 01.12.2026", "no label"),
        ("Order no: 55   Date: 2026-12-01", "no label"),
        ("Delivery\ndate\n2026-12-01", "no label"),
        ("Date         Description\n2026-12-01   Repair", "no label"),
        ("Invoice date: 30.02.2026\nDate: 2026-12-01", "calendar"),
        ("Invoice date: to follow\nDate: 2026-12-01", "no label"),
        ("Date: 03-04-2026", "2026-03-04 or 2026-04-03"),
        ("Date: 03/04/2026\nSent 25/04/2026, due 04/25/2026", "2026-03-04 or 2026-04-03"),
        ("Date: 26/12/31", "four digits"),
        ("Date: 01.12.2026 - 31.12.2026", "period"),
        ("Date: 31.12.202", "no label"),
        ("Date: 12 Market 2026", "no label"),
        ("Date: 12 jui 2026", "no label"),
    ];
    assert_missing(DATE, "issue_date", &cases).await;
}

#[tokio::test]
async fn never_guesses_the_total() {
    let cases = [
        ("Subtotal 100.00\nTax 20.00", "no label"),
        ("Item     Hours\nRepair   12\nTotal    12", "no label"),
        ("Total 100.00\nVAT 20.00", "may be a subtotal"),
        ("Total 100.00\nVAT\n20.00", "may be a subtotal"),
        ("Total 100.00\nShipping 20.00", "may be a subtotal"),
        ("Total   100.00   excl. VAT", "no label"),
        ("Total   (   120.00   )", "no label"),
        ("Total 100.00\nAmount due 120.00", "100 or 120"),
        ("Total: 1   234,56", "1 or 234.56"),
        ("Total: 1.234", "1234 or 1.234"),
        ("Total - $120.00", "a minus or only a dash"),
        ("Total EUR - 120.00", "a minus or only a dash"),
        ("Total -------120.00", "a minus or only a dash"),
        ("Total $120.00 - incl. VAT", "a minus or only a dash"),
        ("Total: 120.00 EUR - due 1 March", "a minus or only a dash"),
        ("Total 100.00\nAltogether   120.00 - incl. VAT", "120"),
        ("Deposit 50.00\nBalance due 70.00", "only a balance"),
        ("Subtotaal € 100,00\nBtw € 21,00\nVoorschot € -50,00\nTe betalen € 71,00", "Voorschot"),
        ("Netto 100,00 €\nMwSt 19,00 €\nGuthaben -50,00 €\nZahlbetrag 69,00 €", "Guthaben"),
        ("Total HT 100,00 €\nTVA 20,00 €\nProvision -40,00 €\nNet à payer 80,00 €", "Provision"),
        ("Subtotal   £600.00\nGift card   £200.00\nTotal due   £400.00", "Gift card"),
        ("Subtotal £500.00\nVAT £100.00\nArrears £300.00\nTotal due £900.00", "Arrears"),
        ("Grand total: see over\nTotal 100.00", "no label"),
    ];
    assert_missing(TOTAL, "amount", &cases).await;
}

#[tokio::test]
async fn never_guesses_the_seller() {
    let cases = [
        ("Bill to:\nMarrowgate Inc.", "no seller's label"),
        ("From: N/A", "no seller's label"),
        ("INVOICE Quillfern Ltd", "no seller's label"),
        ("Cheese is sold by weight.\nFrom now on we deliver", "no seller's label"),
        ("From:\nPayment within 30 days", "no seller's label"),
        ("Quillfern Ltd        Marrowgate Inc.", "seller or the addressee"),
        ("Atelier Nebelgrau\nTannwinkel AG", "seller or the addressee"),
        ("From:\nQuillfern Precision\nInstruments Ltd", "Quillfern Precision or Instruments Ltd"),
    ];
    assert_missing(SELLER, "seller_name", &cases).await;
}

#[tokio::test]
async fn a_credit_note_is_never_read_as_the_invoice_that_it_cites() {
    for title in ["Credit  Note", "Quillfern Ltd Credit Note", "Creditnota", "Gutschrift"] {
        let answer = read([title, SELLER, NUMBER, DATE, TOTAL].join("\n")).await;
        assert!(answer.starts_with("FIELD_MISSING invoice_number"), "{title}: {answer}");
    }
}

#[tokio::test]
async fn other_documents_are_not_invoices() {
    for text in [
        String::new(),
        "Thank you, the invoice arrived today.".to_owned(),
        ["Reminder", SELLER, NUMBER, DATE, TOTAL].join("\n"),
        ["Quotation", SELLER, "No: 12345678", DATE, TOTAL].join("\n"),
    ] {
        assert!(read(text.as_str()).await.starts_with("NO_INVOICE_DETECTED"), "{text:?}");
    }
}

#[tokio::test]
async fn reads_any_number_as_printed() {
    for number in ["7", "INV-12345678", "12345678/2", "RE 2026 / 15", "9314/00/M/N", "A_1.2"] {
        let answer = read_with(NUMBER, &format!("Invoice no: {number}")).await;
        assert_eq!(answer, PLAIN.replace("12345678", number));
    }
}

#[tokio::test]
async fn reads_each_way_of_writing_a_date() {
    for text in [
        "2026-12-31",
        "2026/12/31",
        "2026-12-31T09:30:00Z",
        "31.12.2026",
        "31.12.26",
        "31 December 2026",
        "31st of December, 2026",
        "31-DEC-2026",
        "Dec 31, 2026",
        "Dec 31 , 2026",
        "Thursday, December 31st, 2026",
        "31. Dezember 2026",
        "31. Dez. 2026",
        "Donnerstag, den 31.12.2026",
        "31 décembre 2026",
        "31 dec. 2026",
        "2026年12月31日",
        "2026 年 12 月 31 日",
        "31/12/2026",
        "12/31/2026",
    ] {
        assert_eq!(read_with("2026-12-31", text).await, PLAIN, "{text}");
    }
    for (text, date) in [("04/04/2026", "2026-04-04"), ("3. März 2026", "2026-03-03")] {
        assert_eq!(read_with("2026-12-31", text).await, PLAIN.replace("2026-12-31", date));
    }
}

#[tokio::test]
async fn reads_each_way_of_writing_a_sum() {
    for (text, sum) in [
        ("1,234.56", "1234.56 ?"),
        ("1234,56", "1234.56 ?"),
        ("1.234,56 €", "1234.56 EUR"),
        ("1 234,56 EUR", "1234.56 EUR"),
        ("1234,56 Euro", "1234.56 EUR"),
        ("CHF 1'234.56", "1234.56 CHF"),
        ("Fr. 1’234.56", "1234.56 CHF"),
        ("US$1,234.56", "1234.56 USD"),
        ("$1,234.56 CAD", "1234.56 CAD"),
        ("$1,234.56 (incl. tax)", "1234.56 ?"),
        ("¥1234.56", "1234.56 ?"),
        ("1,234.56元", "1234.56 ?"),
        ("人民币1,234.56元", "1234.56 CNY"),
        ("（大写）壹仟贰佰叁拾肆圆伍角陆分（小写）¥1234.56", "1234.56 ?"),
        ("1.234,- €", "1234 EUR"),
        ("1,234,567", "1234567 ?"),
        ("₹1,23,456.00", "123456 INR"),
        ("0.00", "0 ?"),
        ("-12.50", "-12.5 ?"),
        ("-$12.50", "-12.5 ?"),
        ("€ -12,50", "-12.5 EUR"),
        ("(12.50)", "-12.5 ?"),
        ("12,50-", "-12.5 ?"),
        ("12.50 CR", "-12.5 ?"),
        ("12.50   CR", "-12.5 ?"),
    ] {
        assert_eq!(read_with("120.00", text).await, PLAIN.replace("120 ?", sum), "{text}");
    }
}

#[tokio::test]
async fn never_reads_a_doubtful_figure() {
    let cases = [
        ("1,234", "1234 or 1.234"),
        ("1,234,56", "separators"),
        ("31 20.00", "separators"),
        ("0.125", "separators"),
        ("12345678901234567.89", "more digits"),
        ("100.00 + VAT", "no label"),
        ("100,00 € netto", "no label"),
        ("3 items", "no label"),
        ("VAT 20.00", "no label"),
        ("19 %", "no label"),
        ("  -   €   12,50", "no label"),
        ("1.2万元", "no label"),
    ];
    assert_missing("120.00", "amount", &cases).await;
}
