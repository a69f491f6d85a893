//! Detects binary types by their signature (magic bytes).

use skills_contract::media;

/// Whether a signature can be trusted in a file that is valid text. Most signatures are a few
/// letters, so a table whose first column is `BMI` would otherwise pass for a bitmap.
pub(super) fn is_reliable_in(text: &str) -> bool {
    const STARTS: [&str; 6] = ["%PDF-", "%!PS", "{\\rtf", "GIF87a", "GIF89a", "\u{fffd}"];
    STARTS.iter().any(|start| text.trim_start().starts_with(start))
}

pub(super) fn media_type(head: &[u8]) -> Option<&'static str> {
    let found =
        infer::get(head).filter(|found| found.matcher_type() != infer::MatcherType::Text)?;
    Some(match found.mime_type() {
        "application/zip" => office_document(head).unwrap_or("application/zip"),
        // Which of these an OLE container holds does not show at its start.
        "application/msword" | "application/vnd.ms-excel" | "application/vnd.ms-powerpoint" => {
            "application/x-ole-storage"
        }
        name => media::canonical(name).unwrap_or(name),
    })
}

/// Detects an Office document. infer looks only at a ZIP's first entries, whose order varies.
fn office_document(head: &[u8]) -> Option<&'static str> {
    const NAME_IN_HEADER: usize = 30;
    let has_entry = |name: &str| {
        head.windows(NAME_IN_HEADER + name.len())
            .any(|header| header.starts_with(b"PK\x03\x04") && header.ends_with(name.as_bytes()))
    };
    if !has_entry("_rels/.rels") && !has_entry("[Content_Types].xml") {
        return None;
    }
    let documents = [
        ("word/", "application/vnd.openxmlformats-officedocument.wordprocessingml.document"),
        ("xl/", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
        ("ppt/", "application/vnd.openxmlformats-officedocument.presentationml.presentation"),
    ];
    documents.into_iter().find(|(folder, _)| has_entry(folder)).map(|(_, name)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_type_that_a_contract_may_name_can_be_found() {
        for &name in media::SIGNED {
            let aliases = media::ALIASES.iter().filter(|(_, known)| *known == name);
            let mut spellings = aliases.map(|&(alias, _)| alias).chain([name]);
            assert!(spellings.any(infer::is_mime_supported), "{name}");
        }
    }
}
