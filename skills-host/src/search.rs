//! Ranks skills by how well they match a few words, in the manner of BM25.

use std::collections::{BTreeMap, BTreeSet};

use skills_core::Contract;
use skills_schema::outline::outline;
use unicode_width::UnicodeWidthChar;

/// How much a word counts, by where it stands.
const IN_NAME: f64 = 6.0;
const IN_TAG: f64 = 4.0;
const IN_DESCRIPTION: f64 = 2.0;
const IN_FIELD_NAME: f64 = 1.0;
const IN_FIELD_DESCRIPTION: f64 = 0.4;

/// The weight at which a word earns half of its highest possible score.
const SATURATION: f64 = 3.0;
/// Words that are ignored in a query, however rare they are among the skills.
const STOP_WORDS: &[&str] =
    &["a", "an", "and", "for", "in", "is", "of", "on", "or", "the", "to", "with"];
const SHORTEST_STEM: usize = 3;
/// Bounds the cost of a query, which may come from any client.
const MOST_QUERY_CHARS: usize = 500;

/// An inverted index of the words in some contracts.
pub(crate) struct Index {
    /// For each word, its weight by the position of each contract that has it.
    words: BTreeMap<String, BTreeMap<usize, f64>>,
    /// The words of each contract's name.
    names: Vec<Vec<String>>,
}

impl Index {
    pub(crate) fn new<'a>(contracts: impl IntoIterator<Item = &'a Contract>) -> Self {
        let mut index = Self { words: BTreeMap::new(), names: Vec::new() };
        for contract in contracts {
            index.add(contract);
        }
        index
    }

    fn add(&mut self, contract: &Contract) {
        let fields = [outline(&contract.input_schema), outline(&contract.output_schema)].concat();
        let field_names = fields.iter().map(|field| format!("{} ", field.path));
        let field_descriptions = fields.iter().map(|field| format!("{} ", field.description));
        for (text, weight) in [
            (&contract.name, IN_NAME),
            (&contract.tags.join(" "), IN_TAG),
            (&contract.description, IN_DESCRIPTION),
            (&field_names.collect(), IN_FIELD_NAME),
            (&field_descriptions.collect(), IN_FIELD_DESCRIPTION),
        ] {
            // A repeated word counts once, so that long texts do not win.
            for word in BTreeSet::from_iter(words(text)) {
                *self.words.entry(word).or_default().entry(self.names.len()).or_default() += weight;
            }
        }
        self.names.push(words(&contract.name));
    }

    /// The positions of the contracts that match any word, the best first.
    pub(crate) fn search(&self, query: &str) -> Vec<usize> {
        let asked = words(&query.chars().take(MOST_QUERY_CHARS).collect::<String>());
        let mut scores = BTreeMap::<usize, f64>::new();
        let is_stop_word = |word: &&String| STOP_WORDS.contains(&word.as_str());
        for word in BTreeSet::from_iter(asked.iter().filter(|word| !is_stop_word(word))) {
            let matches = self.matches(word);
            let rarity = (1.0 + self.names.len() as f64 / matches.len() as f64).ln();
            for (position, weight) in matches {
                *scores.entry(position).or_default() += rarity * weight / (weight + SATURATION);
            }
        }
        let mut ranked: Vec<_> = scores.into_iter().collect();
        ranked.sort_by(|&(a, a_score), &(b, b_score)| {
            let (a, b) = (&self.names[a], &self.names[b]);
            let exact_name_first = (*b == asked).cmp(&(*a == asked));
            exact_name_first.then(b_score.total_cmp(&a_score)).then(a.len().cmp(&b.len()))
        });
        ranked.into_iter().map(|(position, _)| position).collect()
    }

    /// For each contract, the weight of its best match: the word itself or a similar one.
    fn matches(&self, asked: &str) -> BTreeMap<usize, f64> {
        let mut matches = BTreeMap::<usize, f64>::new();
        // Every similar word begins with the stem, so only that range is searched.
        let root = stem(asked);
        let from_root = self.words.range(root.to_owned()..);
        for (known, weights) in from_root.take_while(|(known, _)| known.starts_with(root)) {
            let Some(similarity) = similarity(asked, known) else { continue };
            for (&position, weight) in weights {
                let best = matches.entry(position).or_default();
                *best = best.max(weight * similarity);
            }
        }
        matches
    }
}

/// How well two words match: exactly, by stem (`parsing`, `parses`) or by prefix (`repo`, `repository`).
fn similarity(asked: &str, known: &str) -> Option<f64> {
    match known {
        _ if known == asked => Some(1.0),
        _ if stem(known) == stem(asked) => Some(0.8),
        _ => (asked.len() >= SHORTEST_STEM && known.starts_with(asked)).then_some(0.5),
    }
}

fn stem(word: &str) -> &str {
    let endings = ["ions", "ies", "ing", "ion", "ed", "es", "e", "s", "y"];
    let mut stems = endings.into_iter().filter_map(|ending| word.strip_suffix(ending));
    stems.find(|stem| stem.len() >= SHORTEST_STEM).map_or(word, |stem| stem.trim_end_matches('s'))
}

/// The words of a text or of a name in any style, in lower case. `GitHub` gives
/// `github`, `git` and `hub`. In scripts without spaces, each wide character is a word.
fn words(text: &str) -> Vec<String> {
    let is_wide = |c: char| c.width() == Some(2);
    let starts_part =
        |a: char, b: char| is_wide(a) || is_wide(b) || a.is_lowercase() && b.is_uppercase();
    let mut words = Vec::new();
    for word in text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
        words.push(word.to_lowercase());
        let chars: Vec<_> = word.chars().collect();
        let parts = chars.chunk_by(|&a, &b| !starts_part(a, b));
        let parts = parts.filter(|part| part.len() < chars.len());
        words.extend(parts.map(|part| String::from_iter(part).to_lowercase()));
    }
    words
}
