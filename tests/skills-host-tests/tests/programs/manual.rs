//! The manual: its Rust blocks are doc tests, and its links lead somewhere.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// The crates that make doc tests of pages. Each has dependencies that the others lack.
const DOC_TESTS: [&str; 3] = [
    include_str!("../../src/lib.rs"),
    include_str!("../../../../skills-bench/src/lib.rs"),
    include_str!("../../../skills-contract-tests/src/lib.rs"),
];

#[derive(Default)]
struct Page {
    anchors: Vec<String>,
    links: Vec<String>,
    /// What follows each opening fence, such as `rust,no_run`.
    fences: Vec<String>,
}

impl Page {
    fn read(path: &Path) -> Self {
        let text = fs::read_to_string(path).unwrap();
        let mut page = Self::default();
        let mut heading = String::new();
        for event in Parser::new_ext(&text, Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::Heading { .. }) => heading.clear(),
                Event::Text(words) | Event::Code(words) => heading.push_str(&words),
                Event::End(TagEnd::Heading(_)) => page.anchors.push(anchor(&heading)),
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string());
                }
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(fence))) => {
                    page.fences.push(fence.into_string());
                }
                _ => {}
            }
        }
        page
    }
}

/// The anchor that GitHub gives the first heading with this text.
fn anchor(heading: &str) -> String {
    let words = heading.to_lowercase().replace(' ', "-");
    words.chars().filter(|&letter| letter.is_alphanumeric() || "-_".contains(letter)).collect()
}

fn entries(folder: impl AsRef<Path>) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path())
}

/// The Markdown files at the root and in the folders directly under it.
fn pages() -> Vec<PathBuf> {
    let deeper = entries(ROOT).filter(|path| path.is_dir()).flat_map(entries);
    let pages: Vec<_> = entries(ROOT).chain(deeper).filter(|path| is_page(path)).collect();
    assert!(pages.iter().any(|page| page.ends_with("docs/getting-started.md")));
    pages
}

fn is_page(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "md")
}

fn name(page: &Path) -> String {
    page.strip_prefix(ROOT).unwrap().to_str().unwrap().replace('\\', "/")
}

#[test]
fn every_page_is_under_a_doc_test() {
    let mut untested = Vec::new();
    for path in pages() {
        let name = name(&path);
        let has_rust = Page::read(&path).fences.iter().any(|fence| fence.starts_with("rust"));
        let is_tested = DOC_TESTS.iter().any(|source| source.contains(&format!("{name}\"")));
        if (has_rust || name.starts_with("docs/")) && !is_tested {
            untested.push(name);
        }
    }
    assert!(untested.is_empty(), "add these to skills-host-tests/src/lib.rs: {untested:#?}");
}

#[test]
fn no_block_is_ignored() {
    for path in pages() {
        let is_ignored = Page::read(&path).fences.iter().any(|fence| fence.contains("ignore"));
        assert!(!is_ignored, "{} has a block that is not compiled", name(&path));
    }
}

#[test]
fn every_relative_link_resolves() {
    let mut broken = Vec::new();
    for path in pages() {
        for link in Page::read(&path).links.into_iter().filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target =
                if file.is_empty() { path.clone() } else { path.parent().unwrap().join(file) };
            let has_anchor = || Page::read(&target).anchors.iter().any(|known| known == anchor);
            if !(target.exists() && (anchor.is_empty() || has_anchor())) {
                broken.push(format!("{}: {link}", name(&path)));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
