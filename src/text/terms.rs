//! Text as search terms: words in lower case with no accents, stemmed, and with `camelCase` split.
//! Chinese, Japanese and Korean give each character and each pair. Terms are stored, so this is part of the format.

use bstr::ByteSlice;
use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;
use xxhash_rust::xxh3::xxh3_64;

/// A longer run of letters is encoded data.
const MAX_WORD: usize = 64;
const MAX_REMEMBERED: usize = 200_000;

/// A term, as a hash.
pub type Term = u64;

/// Splits text into terms. It remembers the words that it has met, since stemming costs more than all the rest.
pub struct Terms {
    stemmer: Stemmer,
    known: foldhash::HashMap<u64, smallvec::SmallVec<Term, 2>>,
}

impl Default for Terms {
    fn default() -> Terms {
        Terms { stemmer: Stemmer::create(Algorithm::English), known: Default::default() }
    }
}

/// The term for a word that is already in its final form.
pub fn term(word: &str) -> Term {
    xxh3_64(word.as_bytes()) >> 16
}

fn is_ideograph(character: char) -> bool {
    matches!(u32::from(character), 0x3040..=0x30ff | 0x3400..=0x9fff | 0xac00..=0xd7af | 0xf900..=0xfaff | 0x20000..=0x323af)
}

impl Terms {
    /// Calls `each` with every term of `text`, in order.
    pub fn each(&mut self, text: &[u8], mut each: impl FnMut(Term)) {
        for run in text.split(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric()).filter(|run| !run.is_empty()) {
            if run.len() > MAX_WORD {
                if !run.is_ascii() {
                    analyse(&self.stemmer, run, &mut each);
                }
                continue;
            }
            if self.known.len() >= MAX_REMEMBERED {
                self.known.clear();
            }
            let terms = self.known.entry(xxh3_64(run)).or_insert_with(|| {
                let mut terms = smallvec::SmallVec::new();
                analyse(&self.stemmer, run, &mut |term| terms.push(term));
                terms
            });
            terms.iter().for_each(|&term| each(term));
        }
    }
}

fn analyse(stemmer: &Stemmer, run: &[u8], each: &mut dyn FnMut(Term)) {
    // A file that is not UTF-8 is most often in the Windows encoding for western languages.
    let text = run.to_str().map_or_else(|_| encoding_rs::WINDOWS_1252.decode_without_bom_handling(run).0, Into::into);
    let characters: Vec<char> = if run.is_ascii() { text.chars().collect() } else { text.nfkc().collect() };
    let class =
        |&character: &char| (is_ideograph(character), character.is_alphanumeric() || is_combining_mark(character));
    for word in characters.chunk_by(|a, b| class(a) == class(b)) {
        match class(&word[0]) {
            (_, false) => {}
            (true, _) => word.windows(1).chain(word.windows(2)).for_each(|part| each(term(&String::from_iter(part)))),
            (false, _) => {
                let mut emit = |part: &[char]| each(term(&stemmer.stem(&fold(part))));
                // The whole counts too, so that `postgresql` finds `PostgreSQL`.
                emit(word);
                let mut start = 0;
                for end in (1..word.len()).filter(|&at| starts_part(word, at)) {
                    emit(&word[std::mem::replace(&mut start, end)..end]);
                }
                if start > 0 {
                    emit(&word[start..]);
                }
            }
        }
    }
}

/// Whether a new part starts at `at`: the `C` of `camelCase`, or the `S` of `HTTPServer`.
fn starts_part(word: &[char], at: usize) -> bool {
    let goes_on_in_lower_case = word.get(at + 1..at + 3).is_some_and(|next| next.iter().all(|c| c.is_lowercase()));
    word[at].is_uppercase() && (!word[at - 1].is_uppercase() || goes_on_in_lower_case)
}

fn fold(word: &[char]) -> String {
    let lower = word.iter().flat_map(|character| character.to_lowercase());
    if word.iter().all(char::is_ascii) {
        return lower.collect();
    }
    // Only the accents of Latin, Greek and Cyrillic: in other scripts a mark is a vowel.
    lower.nfd().filter(|character| !('\u{300}'..='\u{36f}').contains(character)).collect::<String>().replace('ß', "ss")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finds(query: &str, text: &[u8]) -> bool {
        let (mut terms, mut known, mut found) = (Terms::default(), Vec::new(), true);
        terms.each(text, |term| known.push(term));
        terms.each(query.as_bytes(), |term| found &= known.contains(&term));
        found
    }

    #[test]
    fn forms_of_a_word_meet() {
        for (query, text) in [
            ("authenticating users", "User authentication"),
            ("http server", "fn parseHTTPServer()"),
            ("retry count", "MAX_RETRY_COUNT"),
            ("postgresql", "PostgreSQL"),
            ("creme brulee", "\u{feff}Crème bru\u{302}le\u{301}e"),
            ("東京", "私は東京都に住む"),
        ] {
            assert!(finds(query, text.as_bytes()), "{query}");
        }
        assert!(finds("café", b"un caf\xe9 noir") && !finds("京東", "東京".as_bytes()));
    }
}
