//! Splitting a text into words and counting them.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use icu_segmenter::WordSegmenter;
use unicode_normalization::UnicodeNormalization;

/// Words of English, German and Chinese that say nothing of a text's subject.
const STOP_WORDS: &str = "\
    about after all also an and any are as at be because been before but by can could did do does \
    don't each for from had has have he her his how if in into is it it's its may more no not of \
    on only or other our out over she should so some such than that the their them then there \
    these they this those to up us was we were what when where which while who will with would \
    you your \
    aber als am auch auf aus bei bis das dass dem den der des die diese dieser durch ein eine \
    einem einen einer eines er es für haben ich im ist kann mit nach nicht noch nur oder sich sie \
    sind über um und vom von vor wenn werden wie wir wird wurde zu zum zur \
    以及 但是 可以 因为 如果 已经 或者 所以";

/// Chinese particles and pronouns, which pair up into more stop words than a list could hold.
const STOP_CHARACTERS: &str = "的了是在都也就还和与我你他她它们这那不没有一个些";

/// Each word with its count: the most frequent first, and otherwise in the order of the text.
pub(super) fn by_frequency(text: &str, exclude: &[String]) -> Vec<(String, usize)> {
    let mut skipped: HashSet<String> = exclude.iter().map(|word| fold(word)).collect();
    skipped.extend(STOP_WORDS.split(' ').map(str::to_owned));

    let text = fold(text);
    // The dictionary finds the words of scripts that are written without spaces.
    let segmenter = WordSegmenter::new_dictionary(Default::default());
    let bounds: Vec<usize> = segmenter.segment_str(&text).collect();
    let mut counts = HashMap::new();
    for bound in bounds.windows(2) {
        let word = &text[bound[0]..bound[1]];
        let is_word = word.chars().count() > 1 && word.contains(char::is_alphabetic);
        let is_stop = skipped.contains(word) || word.chars().all(|c| STOP_CHARACTERS.contains(c));
        if is_word && !is_stop {
            counts.entry(word).or_insert((0, bound[0])).0 += 1;
        }
    }

    let mut ranked: Vec<_> = counts.into_iter().collect();
    ranked.sort_by_key(|&(_, (count, first))| (Reverse(count), first));
    ranked.into_iter().map(|(word, (count, _))| (word.to_owned(), count)).collect()
}

/// One spelling for words that differ only in case, width or the encoding of an accent.
fn fold(text: &str) -> String {
    text.nfkc().collect::<String>().to_lowercase().replace('’', "'")
}
