//! Ranks skills by how well they match a few words, in the manner of BM25.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use skills_contract::schema::walk;
use skills_core::Contract;
use skills_schema::outline::outline;
use unicode_width::UnicodeWidthChar;

/// How much a word counts, by where it stands.
const IN_NAME: f64 = 4.0;
const IN_TAG: f64 = 3.0;
const IN_DESCRIPTION: f64 = 2.0;
const IN_CHOICE: f64 = 2.0;
const IN_FIELD_NAME: f64 = 1.0;
const IN_FIELD_DESCRIPTION: f64 = 0.6;

/// The weight at which a word earns half of its highest possible score. It is low, so that having
/// many of the words counts for more than having one in the name.
const SATURATION: f64 = 0.6;
/// How far a contract with more words than the average needs more weight, as BM25's `b`.
const LENGTH_EFFECT: f64 = 0.75;
/// The share by which a score grows if the query has all words of the name.
const WHOLE_NAME: f64 = 0.15;
/// How much a number in a query counts. It is more often an argument than a part of a name.
const NUMBER: f64 = 0.3;
/// Words that are ignored in a query that has others, however rare they are among the skills.
const STOP_WORDS: &str = "a about am an and are as at be been but by can could did do does for from \
    had has have how i if in into is it its me my of on or our please s should so that the their \
    them then there these they this those to was we were what when where which who why will with \
    would you your";
/// How many first letters make two words related, as `history` and `historical` are.
const SHARED_START: usize = 5;
const SHORTEST_STEM: usize = 3;
/// Bounds the cost of a query, which may come from any client.
const MOST_QUERY_CHARS: usize = 500;

/// An inverted index of the words in some contracts.
#[derive(Default)]
pub(crate) struct Index {
    /// For each word, the position of each contract that has it.
    words: BTreeMap<String, Vec<(usize, Match)>>,
    /// The words of each contract's name.
    names: Vec<Vec<String>>,
    /// How many different words each contract has.
    lengths: Vec<f64>,
}

/// What a word is to one contract.
#[derive(Clone, Copy, Default)]
struct Match {
    weight: f64,
    is_in_name: bool,
}

impl Index {
    pub(crate) fn new<'a>(contracts: impl IntoIterator<Item = &'a Contract>) -> Self {
        let mut index = Self::default();
        for contract in contracts {
            index.add(contract);
        }
        index
    }

    fn add(&mut self, contract: &Contract) {
        let fields = [outline(&contract.input_schema), outline(&contract.output_schema)].concat();
        let field_names = fields.iter().map(|field| format!("{} ", field.path));
        let field_descriptions = fields.iter().map(|field| format!("{} ", field.description));
        let choices = walk::all(&contract.input_schema).into_iter().filter_map(walk::choices);
        let choices = choices.flatten().filter_map(Value::as_str).map(|name| format!("{name} "));
        let mut weights = BTreeMap::<String, f64>::new();
        for (text, weight) in [
            (&contract.name, IN_NAME),
            (&contract.tags.join(" "), IN_TAG),
            (&contract.description, IN_DESCRIPTION),
            (&choices.collect(), IN_CHOICE),
            (&field_names.collect(), IN_FIELD_NAME),
            (&field_descriptions.collect(), IN_FIELD_DESCRIPTION),
        ] {
            // A repeated word counts once, so that long texts do not win.
            for word in BTreeSet::from_iter(words(text)) {
                *weights.entry(word).or_default() += weight;
            }
        }
        let name = words(&contract.name);
        self.lengths.push(weights.len().max(1) as f64);
        for (word, weight) in weights {
            let found = Match { weight, is_in_name: name.contains(&word) };
            self.words.entry(word).or_default().push((self.names.len(), found));
        }
        self.names.push(name);
    }

    /// The positions of the contracts that match any word, the best first.
    pub(crate) fn search(&self, query: &str) -> Vec<usize> {
        let asked = words(&query.chars().take(MOST_QUERY_CHARS).collect::<String>());
        let mut scores = self.scores(&asked);
        let mut ranked = Vec::from_iter((0..scores.len()).filter(|&at| scores[at] > 0.0));
        for &at in ranked.iter().filter(|&&at| self.names[at] == asked) {
            scores[at] = f64::INFINITY;
        }
        let length = |at: usize| self.names[at].len();
        ranked.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]).then(length(a).cmp(&length(b))));
        ranked
    }

    /// The score of each contract, which is 0 if it has none of the words.
    fn scores(&self, asked: &[String]) -> Vec<f64> {
        let is_stop_word = |word: &String| STOP_WORDS.split(' ').any(|stop| stop == word);
        let has_only_stop_words = asked.iter().all(is_stop_word);
        let telling = asked.iter().filter(|word| has_only_stop_words || !is_stop_word(word));
        let count = self.names.len();
        let average = self.lengths.iter().sum::<f64>() / count as f64;
        let (mut scores, mut name_shares) = (vec![0.0; count], vec![0.0; count]);
        for word in BTreeSet::from_iter(telling) {
            let matches = self.matches(word);
            let matches = matches.iter().enumerate().filter(|(_, found)| found.weight > 0.0);
            let rarity = (1.0 + count as f64 / matches.clone().count() as f64).ln();
            let worth = if word.chars().all(char::is_numeric) { NUMBER * rarity } else { rarity };
            for (at, &Match { weight, is_in_name }) in matches {
                let length = 1.0 - LENGTH_EFFECT + LENGTH_EFFECT * self.lengths[at] / average;
                scores[at] += worth * weight / (weight + SATURATION * length);
                if is_in_name {
                    name_shares[at] += 1.0 / self.names[at].len() as f64;
                }
            }
        }
        let with_name = |(score, share): (f64, f64)| score * (1.0 + WHOLE_NAME * share.min(1.0));
        scores.into_iter().zip(name_shares).map(with_name).collect()
    }

    /// For each contract, its best match: the word itself or a similar one.
    fn matches(&self, asked: &str) -> Vec<Match> {
        let mut best = vec![Match::default(); self.names.len()];
        // Every similar word begins with this, so only that range is searched.
        let root = stem(asked);
        let root = start(root).unwrap_or(root);
        let from_root = self.words.range(root.to_owned()..);
        for (known, matches) in from_root.take_while(|(known, _)| known.starts_with(root)) {
            let Some(similarity) = similarity(asked, known) else { continue };
            for &(at, found) in matches {
                best[at].weight = best[at].weight.max(found.weight * similarity);
                best[at].is_in_name |= found.is_in_name;
            }
        }
        best
    }
}

/// How well two words match: exactly, by stem (`parsing`, `parses`) or by their first letters
/// (`repo`, `repository`).
fn similarity(asked: &str, known: &str) -> Option<f64> {
    let start = start(asked).unwrap_or(asked);
    match known {
        _ if known == asked => Some(1.0),
        _ if stem(known) == stem(asked) => Some(0.8),
        _ => (start.len() >= SHORTEST_STEM && known.starts_with(start)).then_some(0.4),
    }
}

/// The first letters of a word that has more than [`SHARED_START`].
fn start(word: &str) -> Option<&str> {
    word.char_indices().nth(SHARED_START).map(|(end, _)| &word[..end])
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_request_in_whole_sentences_finds_its_skill() {
        let mut contracts = [
            ("notes_find", "Finds what you would like, from where you are."),
            ("weather_get", "Gives the forecast."),
            ("events_list", "Lists historical events."),
            ("page_404", "Shows a page."),
            ("get_me", "Gives the user."),
        ]
        .map(|(name, description)| Contract::new(name, description));
        contracts[1].input_schema = json!({"properties": {"unit": {"enum": ["kelvin"]}}});
        let index = Index::new(&contracts);
        assert_eq!(index.search("What would you say is the forecast where you are?"), [1]);
        assert_eq!(index.search("in Kelvin"), [1]);
        assert_eq!(index.search("history"), [2]);
        assert_eq!(index.search("forecast 404"), [1, 3]);
        assert_eq!(index.search("me"), [4]);
        assert_eq!(index.search("größenwahn 发票 ?"), [0; 0]);
    }
}
