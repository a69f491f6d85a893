//! Dates, as English, German, French, Dutch and Chinese invoices write them.

use chrono::NaiveDate;

use super::layout::Layout;
use super::search::Reading;

/// Any beginning of three letters or more stands for the month, except "jui".
const MONTHS: &str = "january januari jänner janvier, february februari février fevrier, \
    march märz maerz mrz mars maart mrt, april avril, may mai mei, june juni juin, \
    july juli juillet, augustus août aout, september septembre, october oktober octobre, \
    november novembre, december dezember décembre decembre";
/// A weekday, an article or the ending of an ordinal, none of which adds to a date.
const ORNAMENT: &str = r"(?i)^(?:mon|tue|wed|thu|fri|sat|sun|[a-z]+[td]ag|mittwoch)[a-z]*[.,]* ?
    |den |(?<digit>\d)(?:st|nd|rd|th|er)(?: of)?";

/// Whether the day comes first in 03/04/2026, if the page shows that by its language or by another
/// date, such as 25/04/2026.
pub(super) fn is_day_first(layout: &Layout) -> Option<bool> {
    // Canada writes French with either order, and a bilingual invoice may follow either language.
    let has = |pattern| layout.cells().any(|cell| cell.is(pattern));
    let continental = has(regex!("(?i)rechnung|factu(?:re|ur)|avoir|creditnota"))
        && !has(regex!(r"(?i)invoice|\$"));
    let day = regex!(r"(?:^| )(?:1[3-9]|2\d|3[01])[-/](?:0?\d|1[0-2])[-/]20\d\d(?:$|[ ,.])");
    let month = regex!(r"(?:^| )(?:0?\d|1[0-2])[-/](?:1[3-9]|2\d|3[01])[-/]20\d\d(?:$|[ ,.])");
    Some(continental || has(day)).filter(|&day_first| day_first != has(month))
}

/// Reads the date with which a text starts.
pub(super) fn read(text: &str, day_first: Option<bool>) -> Option<Reading<NaiveDate>> {
    let text = regex!(ORNAMENT).replace_all(text, "$digit");
    let forms = [
        regex!(r"^(?<y>\d{4}) ?[-/.年] ?(?<m>\d\d?) ?[-/.月] ?(?<d>\d\d?)(?: ?日)?"),
        regex!(r"^(?<d>\d\d?)\. ?(?<m>\d\d?)\. ?(?<y>\d{4}|\d\d)"),
        regex!(r"^(?<m>\d\d?) ?(?<either>[-/]) ?(?<d>\d\d?) ?[-/] ?(?<y>\d{4}|\d\d)"),
        regex!(r"(?i)^(?<d>\d\d?)[-./ ]*(?<m>[a-zäéû]{3,9})[-.,/ ]*(?<y>\d{4}|\d\d)"),
        regex!(r"(?i)^(?<m>[a-zä]{3,9})[-. ]*(?<d>\d\d?)[-, ]+(?<y>\d{4})"),
    ];
    let found = forms.iter().find_map(|form| form.captures(&text))?;
    let (written, rest) = text.split_at(found[0].len());
    let (day, month) = (found["d"].parse().ok()?, month(&found["m"])?);
    let year = found["y"].parse().ok()?;
    if regex!(r"^[\d�]|^:\d").is_match(rest) {
        return None;
    }
    let refuse = |reason: &str| Some(Err(format!("\"{text}\" {reason}")));
    if regex!(r"^ ?(?:[-~至/]|to|bis|au|t/m) ?(?:\d|[A-Z][a-z]+\.? \d)").is_match(rest) {
        return refuse("is a period, not a day");
    }
    // Of the forms with a short year, only the German 31.12.26 has a fixed order.
    if year < 100 && !written.contains('.') && day_first.is_none() {
        return refuse("is ambiguous, as the year may come first or last; it needs four digits");
    }
    let year = if year < 100 { 2000 + year } else { year };
    let date = NaiveDate::from_ymd_opt(year, month, day);
    let swapped = found.name("either").and_then(|_| NaiveDate::from_ymd_opt(year, day, month));
    match (date, swapped, day_first) {
        (Some(date), Some(swapped), None) if date != swapped => {
            refuse(&format!("is {date} or {swapped}, as the month or the day may come first"))
        }
        (None, Some(date), _) | (_, Some(date), Some(true)) | (Some(date), ..) => Some(Ok(date)),
        (None, None, _) => refuse("is not a day of the calendar"),
    }
}

fn month(text: &str) -> Option<u32> {
    let text = text.to_lowercase();
    let named = |names: &str| text != "jui" && names.split(' ').any(|name| name.starts_with(&text));
    text.parse().ok().or_else(|| Some(MONTHS.split(", ").position(named)? as u32 + 1))
}
