//! The index for ranked search: for each term, the documents that have it and how often.
//!
//! A row of `grasp_terms` holds one batch's postings for the terms of one bucket. Its id is the bucket and then the
//! batch's first document, so a term's postings are one range of rows. It is a run of entries, each the rest of a term
//! in four bytes, a length, and then for each document a step from the last one, the count and the document's length.

use std::collections::BinaryHeap;

use super::{Aspect, Doc};
use crate::error::Result;
use crate::providers::store::Store;
use crate::providers::store::access::Transaction;
use crate::providers::store::numbers::{push_number, take_number};
use crate::providers::store::sql::{Connection, params};
use crate::stream::check;
use crate::text::ranking::{Query, Statistics, each_term};
use crate::text::terms::{Term, Terms};
use crate::vfs::search::best_first;
use crate::vfs::{Hit, Search, Searchable, path};

const DOC_BITS: u32 = 44;
/// Postings of documents that have gone are left until they outnumber the others by this many.
const SPARE_DEAD: u64 = 1000;

/// Listing a large scope is slow, so it is done only once this many of the best documents have proved unwanted.
const TRIED_UNNARROWED: usize = 128;

pub(super) struct Words;

/// A score for each of some documents, by id.
pub(super) type Scores = foldhash::HashMap<i64, f64>;

fn first_row(term: Term) -> i64 {
    ((term >> 32) << DOC_BITS) as i64
}

impl Aspect for Words {
    const NUMBER: u8 = 1;
    type Scratch = (Terms, foldhash::HashMap<Term, u32>);
    type Found = Vec<(Term, u32)>;

    fn applies_to(_: &[u8]) -> bool {
        true
    }

    fn analyse((terms, counts): &mut Self::Scratch, path: &[u8], text: &[u8]) -> (Self::Found, u64) {
        each_term(terms, path, text, |term| *counts.entry(term).or_default() += 1);
        let found: Self::Found = counts.drain().collect();
        counts.shrink_to(4096);
        let length = found.iter().map(|&(_, count)| u64::from(count)).sum();
        (found, length)
    }

    fn store(tx: &mut Transaction, docs: Vec<(i64, u64, Self::Found)>) -> Result<()> {
        let first = docs.first().map_or(0, |doc| doc.0);
        let lengths: Vec<(i64, u64)> = docs.iter().map(|doc| (doc.0, doc.1)).collect();
        let mut postings: Vec<(Term, u32, u32)> = Vec::new();
        for (index, (_, _, found)) in (0..).zip(docs) {
            postings.extend(found.into_iter().map(|(term, count)| (term, index, count)));
        }
        postings.sort_unstable();
        let (mut row, mut list) = (Vec::new(), Vec::new());
        for bucket in postings.chunk_by(|a, b| first_row(a.0) == first_row(b.0)) {
            check()?;
            for entry in bucket.chunk_by(|a, b| a.0 == b.0) {
                let mut last = first;
                for &(_, index, count) in entry {
                    let (id, length) = lengths[index as usize];
                    [(id - std::mem::replace(&mut last, id)) as u64, count.into(), length]
                        .into_iter()
                        .for_each(|number| push_number(&mut list, number));
                }
                row.extend((entry[0].0 as u32).to_le_bytes());
                push_number(&mut row, list.len() as u64);
                row.append(&mut list);
            }
            tx.sql
                .execute("INSERT INTO grasp_terms VALUES (?, ?)", params![first_row(bucket[0].0) | first, &row[..]])?;
            row.clear();
        }
        Ok(())
    }

    fn drop_doc(_: &mut Transaction, _: i64) -> Result<()> {
        Ok(())
    }
}

impl Searchable for Store {
    fn search(&self, search: &Search) -> Result<Option<Vec<Hit>>> {
        let outworn = "SELECT count(*) FROM grasp_aspects WHERE aspect = 1 AND dead > docs + ?";
        if self.access.read(|sql| sql.integer(outworn, params![SPARE_DEAD]))? > 0 {
            self.access.write(Transaction::forget_derived)?;
        }
        match self.catch_up::<Words>(search.progress) {
            // A store that this process can only read is scanned.
            Err(error) if error.code() == crate::Code::PermissionDenied => return Ok(None),
            caught_up => caught_up?,
        }
        let mut scores = self.access.snapshot(|sql| sql.word_scores(search.query))?;
        let query = self.meanings.as_ref().map(|meanings| meanings.blend(self, search, &mut scores)).transpose()?;
        let meaning = self.meanings.as_ref().zip(query);
        let mut hits = Vec::new();
        for (doc, score) in self.access.snapshot(|sql| sql.best_docs(scores, search))? {
            let range = meaning.as_ref().map_or(Ok(None), |(meanings, query)| meanings.best_passage(query, doc.id))?;
            let passage = range.map(|range| {
                Ok::<_, crate::Error>(search.query.best_line(&self.text(doc.body)?.unwrap_or_default(), range))
            });
            hits.push(Hit { passage: passage.transpose()?, path: doc.path, score });
        }
        best_first(&mut hits, search.limit);
        Ok(Some(hits))
    }
}

impl dyn Connection + '_ {
    fn word_scores(&mut self, query: &Query) -> Result<Scores> {
        let mut statistics = Statistics::new(query);
        let totals = self.row("SELECT docs, length FROM grasp_aspects WHERE aspect = 1", &[], |row| {
            (row[0].count(), row[1].count())
        })?;
        (statistics.files, statistics.length) = totals.unwrap_or_default();
        let lists =
            query.terms.iter().map(|&(term, _)| self.postings(term, &statistics)).collect::<Result<Vec<_>>>()?;
        statistics.having = lists.iter().map(|list| list.len() as u64).collect();
        let mut scores = Scores::default();
        scores.reserve(lists.iter().map(Vec::len).max().unwrap_or(0));
        for (list, weight) in lists.into_iter().zip(statistics.weights()) {
            list.into_iter().for_each(|(id, share)| *scores.entry(id).or_default() += weight * share);
        }
        Ok(scores)
    }

    /// Each document that has `term`, with the share of the term's weight that it earns.
    fn postings(&mut self, term: Term, statistics: &Statistics) -> Result<Vec<(i64, f64)>> {
        let (mut found, from) = (Vec::new(), first_row(term));
        self.query(
            "SELECT id, data FROM grasp_terms WHERE id >= ? AND id < ?",
            params![from, from + (1 << DOC_BITS)],
            &mut |row| {
                let (mut id, mut entries) = (row[0].int() - from, row[1].bytes());
                while let Some((rest, len)) = entries.split_off(..4).zip(take_number(&mut entries))
                    && let Some(mut list) = entries.split_off(..len as usize)
                {
                    while rest == (term as u32).to_le_bytes()
                        && let [Some(step), Some(count), Some(length)] = std::array::from_fn(|_| take_number(&mut list))
                    {
                        id += step as i64;
                        found.push((id, statistics.saturation(count, length)));
                    }
                }
                check()
            },
        )?;
        Ok(found)
    }

    /// The best documents that still exist, are in scope and are wanted.
    fn best_docs(&mut self, scores: Scores, search: &Search) -> Result<Vec<(Doc, f64)>> {
        // Scores are positive, so their bits are in their order.
        let mut ranked: BinaryHeap<(u64, i64)> = scores.iter().map(|(&id, score)| (score.to_bits(), -id)).collect();
        let (mut best, mut is_narrowed) = (Vec::new(), search.scope == b"/");
        while best.len() < search.limit && !ranked.is_empty() {
            if !is_narrowed && scores.len() - ranked.len() > TRIED_UNNARROWED + best.len() {
                let inside: foldhash::HashSet<i64> =
                    self.docs_in(Words::NUMBER, search.scope)?.iter().map(|doc| doc.id).collect();
                ranked.retain(|(_, negated)| inside.contains(&-negated));
                is_narrowed = true;
                continue;
            }
            let ids: Vec<i64> = std::iter::from_fn(|| Some(-ranked.pop()?.1)).take(32).collect();
            self.query_in("SELECT name, id, content, size, length FROM grasp_docs WHERE id IN", &ids, &mut |row| {
                let doc = Doc::read(row);
                let is_wanted = path::within(&doc.path, search.scope).is_some() && (search.wanted)(&doc.path);
                best.extend(scores.get(&doc.id).filter(|_| is_wanted).map(|&score| (doc, score)));
                Ok(())
            })?;
        }
        best.sort_by(|a, b| b.1.total_cmp(&a.1).then_with(|| a.0.path.cmp(&b.0.path)));
        best.truncate(search.limit);
        Ok(best)
    }
}
