//! One skill in two majors. `text_extract_keywords@1` keeps its callers working, and the bare name
//! means version 2.

mod words;

/// The first major, which returns bare words.
pub mod v1 {
    use skills_core::skill;

    /// Lists the most frequent words of a text, leaving out words such as "the".
    #[skill(version = "1.0.0", tags = ["text"], read_only, deprecated = "Use version 2, which also gives counts.")]
    pub fn text_extract_keywords(
        /// The text to read.
        text: &str,
        /// The most words to return.
        #[serde(default = "super::default_limit")]
        #[schemars(range(min = 1, max = 100))]
        limit: usize,
    ) -> Vec<String> {
        let ranked = super::words::by_frequency(text, &[]).into_iter();
        ranked.take(limit).map(|(word, _)| word).collect()
    }
}

/// The second major. Changing the output's shape breaks callers, hence the new number.
pub mod v2 {
    use skills_core::{payload, skill};

    /// The keywords of a text.
    #[payload]
    #[derive(Debug, Clone, PartialEq)]
    pub struct Keywords {
        /// The most frequent first; equally frequent words in the order of the text.
        pub keywords: Vec<Keyword>,
    }

    /// A word and its frequency.
    #[payload]
    #[derive(Debug, Clone, PartialEq)]
    pub struct Keyword {
        /// The word, in lower case.
        pub word: String,
        /// How often it occurs.
        #[schemars(range(min = 1))]
        pub count: usize,
    }

    /// Counts the most frequent words of a text, leaving out words such as "the".
    #[skill(
        version = "2.0.0", tags = ["text"], read_only, owner = "data-team",
        note = "Ties keep the order of the text, as in version 1.",
        // Any text has keywords, so it is routed here only when its sender asks for them.
        accepts(mime = ["text/plain"], tags = ["prose"]),
    )]
    pub async fn text_extract_keywords(
        /// The text to read.
        // An async skill shares its thread with others, so its work must be short.
        #[schemars(length(max = 100_000))]
        text: &str,
        /// The most words to return.
        #[serde(default = "super::default_limit")]
        #[schemars(range(min = 1, max = 100))]
        limit: usize,
        /// More words to leave out, in any case.
        #[serde(default)]
        #[schemars(length(max = 1000))]
        exclude: &[String],
    ) -> Keywords {
        let ranked = super::words::by_frequency(text, exclude).into_iter();
        let keywords = ranked.take(limit).map(|(word, count)| Keyword { word, count });
        Keywords { keywords: keywords.collect() }
    }
}

fn default_limit() -> usize {
    10
}
