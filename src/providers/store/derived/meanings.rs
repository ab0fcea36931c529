//! Vectors for the passages of each document, and blending their likeness to a query with its word scores.
//!
//! Rows are kept by model, so those of two models never meet. A row is a run of passages, each the hash of its text,
//! its range of bytes, and its vector as a scale and signed bytes. All are held in memory and compared one by one.

use std::ops::Range;
use std::sync::Arc;

use bstr::ByteSlice;
use indexmap::IndexMap;
use parking_lot::Mutex;
use xxhash_rust::xxh3::xxh3_64;

use super::words::{Scores, Words};
use super::{Aspect, Doc};
use crate::error::Result;
use crate::providers::embed::Model;
use crate::providers::store::Store;
use crate::providers::store::sql::{damaged, params};
use crate::stream::parallel::{CONTINUE, Width, ordered};
use crate::stream::{Progress, check};
use crate::vfs::Search;

/// A passage ends at a blank line once it is this long, and anywhere at about what a small model reads.
const MIN_PASSAGE: usize = 400;
const MAX_PASSAGE: usize = 1400;
/// How many passages are embedded before their documents are stored.
const BATCH: usize = 64;
/// How much of a blended score comes from meaning.
const MEANING_SHARE: f64 = 0.6;
/// How many documents one thread compares at a time.
const SHARE: usize = 2048;
const HEADER: usize = 24;

#[derive(Clone)]
struct Passage {
    hash: u64,
    range: Range<usize>,
    vector: Arc<Vector>,
}

/// A vector of length one, as a scale and signed bytes.
pub type Vector = (f32, Vec<i8>);

pub struct Meanings {
    model: Arc<Model>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The `since` of the words' aspect when `docs` was last complete.
    since: Option<i64>,
    /// In the order in which they were read, so that a scan goes through memory in order.
    docs: IndexMap<i64, Vec<Passage>, foldhash::fast::RandomState>,
}

impl Meanings {
    pub fn new(model: Arc<Model>) -> Meanings {
        Meanings { model, state: Mutex::default() }
    }

    /// Blends meaning into `scores`, and returns the query's vector.
    pub(super) fn blend(&self, store: &Store, search: &Search, scores: &mut Scores) -> Result<Vector> {
        let state = &mut *crate::stream::lock(&self.state)?;
        self.catch_up(store, state, search.progress)?;
        let query = quantise(&self.model.embed(&[&search.query.words], search.progress)?.concat());
        let best_words = scores.values().copied().fold(0.0, f64::max);
        // Word scores are spread out to fill their range, short of claiming a full match for a partial one.
        scores.values_mut().for_each(|score| *score *= (1.0 - MEANING_SHARE) / best_words.max(0.3));
        scores.reserve(state.docs.len().saturating_sub(scores.len()));
        let compare = |(): &mut (), start: usize| {
            let docs = &state.docs[start..state.docs.len().min(start + SHARE)];
            Ok(Vec::from_iter(docs.iter().filter_map(|(&id, own)| Some((id, nearest(&query, own)?.0)))))
        };
        let mut starts = (0..state.docs.len()).step_by(SHARE);
        ordered(
            Width::Cores,
            |()| Ok(starts.next()),
            || (),
            compare,
            |found| {
                for (id, likeness) in found {
                    *scores.entry(id).or_default() += MEANING_SHARE * f64::from(likeness.min(1.0));
                }
                CONTINUE
            },
        )?;
        Ok(query)
    }

    /// Where a document is most like the query.
    pub(super) fn best_passage(&self, query: &Vector, doc: i64) -> Result<Option<Range<usize>>> {
        let state = crate::stream::lock(&self.state)?;
        Ok(state.docs.get(&doc).and_then(|own| nearest(query, own)).map(|(_, passage)| passage.range.clone()))
    }

    fn catch_up(&self, store: &Store, state: &mut State, progress: &Progress) -> Result<()> {
        let model = (xxh3_64(self.model.identity(progress)?.as_bytes()) >> 1) as i64;
        let since = store.access.read(|sql| sql.integer("SELECT since FROM grasp_aspects WHERE aspect = 1", &[]))?;
        if state.since == Some(since) {
            return Ok(());
        }
        let docs = store.access.snapshot(|sql| {
            let mut stored =
                sql.rows("SELECT doc FROM grasp_vectors WHERE model = ?", params![model], |row| row[0].int())?;
            stored.retain(|id| !state.docs.contains_key(id));
            sql.query_in(
                &format!("SELECT doc, data FROM grasp_vectors WHERE model = {model} AND doc IN"),
                &stored,
                &mut |row| {
                    state
                        .docs
                        .insert(row[0].int(), decode(row[1].bytes()).ok_or_else(|| damaged("a vector is cut short"))?);
                    Ok(())
                },
            )?;
            sql.docs_in(Words::NUMBER, b"/")
        })?;
        let missing: Vec<&Doc> = docs.iter().filter(|doc| !state.docs.contains_key(&doc.id)).collect();
        self.embed_docs(store, state, &missing, model, progress)?;
        let live: foldhash::HashSet<i64> = docs.iter().map(|doc| doc.id).collect();
        let gone: Vec<i64> = state.docs.extract_if(.., |id, _| !live.contains(id)).map(|(id, _)| id).collect();
        if !gone.is_empty() {
            let remove = "DELETE FROM grasp_vectors WHERE model = ? AND doc = ?";
            store
                .access
                .write(|tx| gone.iter().try_for_each(|&id| tx.sql.execute(remove, params![model, id]).map(drop)))?;
        }
        state.since = Some(since);
        Ok(())
    }

    /// A passage whose text any document has had keeps its vector.
    fn embed_docs(
        &self,
        store: &Store,
        state: &mut State,
        docs: &[&Doc],
        model: i64,
        progress: &Progress,
    ) -> Result<()> {
        let all = state.docs.values().flatten().filter(|_| !docs.is_empty());
        let mut known: foldhash::HashMap<u64, _> = all.map(|passage| (passage.hash, passage.vector.clone())).collect();
        let (mut waiting, mut texts) = (Vec::new(), IndexMap::new());
        for (done, doc) in (1..).zip(docs) {
            let text = check().and_then(|()| store.text(doc.body))?.unwrap_or_default();
            let parts: Vec<_> = passages(&text).map(|range| (xxh3_64(text[range.clone()].trim()), range)).collect();
            texts.extend(
                parts
                    .iter()
                    .filter(|(hash, _)| !known.contains_key(hash))
                    .map(|(hash, range)| (*hash, text[range.clone()].trim().to_str_lossy().into_owned())),
            );
            waiting.push((doc.id, parts));
            if texts.len() < BATCH && waiting.len() < 100 * BATCH && done < docs.len() {
                continue;
            }
            let vectors = self.model.embed(&Vec::from_iter(texts.values().map(String::as_str)), progress)?;
            known.extend(texts.drain(..).zip(vectors).map(|((hash, _), vector)| (hash, Arc::new(quantise(&vector)))));
            let passage = |(hash, range)| Some(Passage { hash, range, vector: known.get(&hash)?.clone() });
            let ready: Vec<(i64, Vec<Passage>)> =
                waiting.drain(..).map(|(id, parts)| (id, parts.into_iter().filter_map(passage).collect())).collect();
            store.access.write(|tx| {
                ready.iter().try_for_each(|(id, passages)| {
                    tx.sql.execute("DELETE FROM grasp_vectors WHERE model = ? AND doc = ?", params![model, *id])?;
                    tx.sql
                        .execute(
                            "INSERT INTO grasp_vectors VALUES (?, ?, ?)",
                            params![model, *id, &encode(passages)[..]],
                        )
                        .map(drop)
                })
            })?;
            state.docs.extend(ready);
            progress.bar("embedding", done, docs.len())?;
        }
        Ok(())
    }
}

/// Where a passage ends depends only on the text near it, so an edit leaves the others as they were.
fn passages(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    let next = move || {
        let rest = text.get(start..).filter(|rest| !rest.is_empty())?;
        let window = &rest[..rest.len().min(MAX_PASSAGE)];
        let line_before = |end: usize| window[..end].lines().next_back().unwrap_or_default().trim();
        let ends = || window.find_iter("\n").map(|at| at + 1).filter(|&end| end >= MIN_PASSAGE);
        let at_a_line = || ends().min_by_key(|&end| xxh3_64(line_before(end))).filter(|_| rest.len() > MAX_PASSAGE);
        let at_a_space = || window.rfind_byte(b' ').filter(|&space| space > MIN_PASSAGE && rest.len() > MAX_PASSAGE);
        let len = ends()
            .find(|&end| line_before(end).is_empty())
            .or_else(at_a_line)
            .or_else(at_a_space)
            .unwrap_or(window.len());
        start += len;
        Some(start - len..start)
    };
    std::iter::from_fn(next).filter(|range| !text[range.clone()].trim().is_empty())
}

fn quantise(vector: &[f32]) -> Vector {
    let largest = vector.iter().fold(f32::MIN_POSITIVE, |largest, value| value.abs().max(largest));
    let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
    (largest / 127.0 / length, vector.iter().map(|value| (value / largest * 127.0).round() as i8).collect())
}

/// The passage that is most like the query, and its likeness, if any has some.
fn nearest<'a>(query: &Vector, passages: &'a [Passage]) -> Option<(f32, &'a Passage)> {
    let likeness = passages.iter().map(|passage| (cosine(query, &passage.vector), passage));
    likeness.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|best| best.0 > 0.0)
}

fn cosine(a: &Vector, b: &Vector) -> f32 {
    a.0 * b.0 * a.1.iter().zip(&b.1).map(|(&x, &y)| i32::from(i16::from(x) * i16::from(y))).sum::<i32>() as f32
}

fn encode(passages: &[Passage]) -> Vec<u8> {
    let mut data = Vec::new();
    for Passage { hash, range, vector } in passages {
        data.extend(hash.to_le_bytes());
        data.extend(
            [range.start as u32, range.end as u32, vector.0.to_bits(), vector.1.len() as u32]
                .map(u32::to_le_bytes)
                .concat(),
        );
        data.extend(vector.1.iter().map(|&value| value as u8));
    }
    data
}

fn decode(mut data: &[u8]) -> Option<Vec<Passage>> {
    let mut passages = Vec::new();
    while !data.is_empty() {
        let (hash, rest) = data.split_off(..HEADER)?.split_first_chunk()?;
        let [start, end, scale, len] = <[[u8; 4]; 4]>::try_from(rest.as_chunks().0).ok()?.map(u32::from_le_bytes);
        let vector =
            Arc::new((f32::from_bits(scale), data.split_off(..len as usize)?.iter().map(|&byte| byte as i8).collect()));
        passages.push(Passage { hash: u64::from_le_bytes(*hash), range: start as usize..end as usize, vector });
    }
    Some(passages)
}
