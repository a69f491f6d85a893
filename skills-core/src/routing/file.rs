use std::fmt;
use std::path::Path;

use skills_schema::sniff::{Head, PLAIN};

/// What is routed: some bytes, with a name and tags if there are any.
///
/// ```
/// use skills_core::routing::File;
///
/// let file = File::new(b"{id},name\n7,Ada\n").named("export.json").tagged("nightly");
/// assert_eq!(file.media_type(), "text/csv");
/// ```
pub struct File<'a> {
    bytes: &'a [u8],
    name: Option<String>,
    tags: Vec<String>,
    pub(super) head: Head<'a>,
}

impl<'a> File<'a> {
    /// A file with these bytes. Only the first 64 KiB are looked at to choose a skill.
    pub fn new(bytes: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        let bytes = bytes.as_ref();
        Self { bytes, name: None, tags: Vec::new(), head: Head::of(bytes) }
    }

    /// Gives the file's name or path. Its extension counts only where the bytes leave the type open.
    #[must_use]
    pub fn named(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// Adds a label, which a skill may ask for in the `tags` of its `accepts`.
    #[must_use]
    pub fn tagged(mut self, tag: impl Into<String>) -> Self {
        self.tags.push(tag.into());
        self
    }

    /// All of the bytes.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// The name that was given.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The labels that were given.
    pub fn tags(&self) -> &[String] {
        &self.tags
    }

    /// The type that the file is routed as, such as `application/pdf`.
    pub fn media_type(&self) -> &'static str {
        self.type_by_name().unwrap_or(self.head.media_type)
    }

    /// Whether the bytes left the type open, and the name settled it.
    pub fn is_typed_by_name(&self) -> bool {
        self.media_type() != self.head.media_type
    }

    /// Whether it is for a skill that reads prose: it is plain text, or its type is only a guess.
    pub(super) fn may_be_prose(&self) -> bool {
        self.type_by_name().map_or(self.head.may_be_prose, |name| name == PLAIN)
    }

    /// The type by the extension, so that a broken table still reaches a skill that can explain it.
    fn type_by_name(&self) -> Option<&'static str> {
        let name = self.name().filter(|_| self.head.may_be_prose && !self.head.is_blank())?;
        Some(match Path::new(name).extension()?.to_ascii_lowercase().to_str()? {
            "txt" | "md" | "log" => PLAIN,
            "csv" => "text/csv",
            "tsv" => "text/tab-separated-values",
            "json" => "application/json",
            "jsonl" | "ndjson" => "application/x-ndjson",
            "xml" => "application/xml",
            "htm" | "html" => "text/html",
            _ => return None,
        })
    }
}

impl fmt::Debug for File<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("File").field("name", &self.name).field("tags", &self.tags))
            .field("media_type", &self.media_type())
            .field("bytes", &self.bytes.len())
            .finish()
    }
}
