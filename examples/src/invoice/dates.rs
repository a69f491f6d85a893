//! Dates, as English, German and Chinese invoices write them.

use chrono::NaiveDate;

use super::search::Reading;

/// Any beginning of three letters or more stands for the month.
const MONTHS: [&str; 12] = [
    "january januar jänner",
    "february februar",
    "march märz maerz mrz",
    "april",
    "may mai",
    "june juni",
    "july juli",
    "august",
    "september",
    "october oktober",
    "november",
    "december dezember",
];

/// Reads the date with which a text starts.
pub(super) fn read(text: &str) -> Option<Reading<NaiveDate>> {
    let weekday =
        regex!(r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|[a-z]+tag|mittwoch)[.,]* (?:den )?");
    let text = weekday.replace(text, "");
    let forms = [
        regex!(r"^(?<y>\d{4}) ?[-/.年] ?(?<m>\d\d?) ?[-/.月] ?(?<d>\d\d?)(?: ?日)?"),
        regex!(r"^(?<d>\d\d?)\. ?(?<m>\d\d?)\. ?(?<y>\d{4}|\d\d)"),
        regex!(r"^(?<m>\d\d?) ?(?<either>[-/]) ?(?<d>\d\d?) ?[-/] ?(?<y>\d{4}|\d\d)"),
        regex!(
            r"(?i)^(?<d>\d\d?)(?:st|nd|rd|th)?(?: of)?[-./ ]*(?<m>[a-zä]{3,9})[-.,/ ]*(?<y>\d{4}|\d\d)"
        ),
        regex!(r"(?i)^(?<m>[a-zä]{3,9})[-. ]*(?<d>\d\d?)(?:st|nd|rd|th)?[-, ]+(?<y>\d{4})"),
    ];
    let found = forms.iter().find_map(|form| form.captures(&text))?;
    let (written, rest) = text.split_at(found[0].len());
    let (day, month) = (found["d"].parse().ok()?, month(&found["m"])?);
    if regex!(r"^[\d�]|^:\d").is_match(rest) {
        return None;
    }
    if regex!(r"^ ?(?:[-~至/]|to|bis) ?(?:\d|[A-Z][a-z]+\.? \d)").is_match(rest) {
        return Some(Err(format!("ambiguous: \"{text}\" is a period, not a day")));
    }

    let year = match (found["y"].parse::<i32>().ok()?, found["y"].len()) {
        (year, 4) => year,
        // Of the forms with a short year, only the German 31.12.26 has a fixed order.
        (year, _) if written.contains('.') => 2000 + year,
        _ => {
            return Some(Err(format!(
                "ambiguous: in \"{written}\" the year may come first or last; it needs four digits"
            )));
        }
    };
    let date = NaiveDate::from_ymd_opt(year, month, day);
    let swapped = found.name("either").and_then(|_| NaiveDate::from_ymd_opt(year, day, month));
    Some(match (date, swapped) {
        (Some(date), Some(swapped)) if date != swapped => Err(format!(
            "ambiguous: \"{written}\" is {date} or {swapped}, as the month or the day may come first"
        )),
        _ => date.or(swapped).ok_or_else(|| format!("\"{written}\" is not a day of the calendar")),
    })
}

fn month(text: &str) -> Option<u32> {
    let text = text.to_lowercase();
    let named = |names: &str| names.split(' ').any(|name| name.starts_with(&text));
    text.parse().ok().or_else(|| (1..).zip(MONTHS).find_map(|(n, names)| named(names).then_some(n)))
}

#[cfg(test)]
mod tests {
    use super::read;

    #[test]
    fn reads_each_way_of_writing_a_date() {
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
            "Thursday, December 31st, 2026",
            "31. Dezember 2026",
            "31. Dez. 2026",
            "2026年12月31日",
            "2026 年 12 月 31 日",
            "31/12/2026",
            "12/31/2026",
        ] {
            assert_eq!(read(text).unwrap().unwrap().to_string(), "2026-12-31", "{text}");
        }
        assert_eq!(read("04/04/2026").unwrap().unwrap().to_string(), "2026-04-04");
        assert_eq!(read("3. März 2026").unwrap().unwrap().to_string(), "2026-03-03");
    }

    #[test]
    fn says_why_a_date_is_doubtful() {
        for (text, reason) in [
            ("03/04/2026", "2026-03-04 or 2026-04-03"),
            ("03-04-2026", "2026-03-04 or 2026-04-03"),
            ("26/12/31", "four digits"),
            ("30.02.2026", "calendar"),
            ("01.12.2026 - 31.12.2026", "period"),
        ] {
            assert!(read(text).unwrap().unwrap_err().contains(reason), "{text}");
        }
        assert_eq!(read("31.12.202"), None);
        assert_eq!(read("12 Market 2026"), None);
    }
}
