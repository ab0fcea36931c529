//! Narrowing grep with Chroma's filters, and ranked search with its vectors.

use std::collections::{HashMap, HashSet};

use bstr::BString;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::collection::Record;
use super::{Key, Shared, joined};
use crate::error::{Code, Result};
use crate::text::needs::Needs;
use crate::vfs::{Candidate, Hit, Index, Search, Searchable, path};

/// A filter that lets through every document with a line that meets `needs`, unless that would be all of them.
fn filter(needs: &Needs) -> Option<Value> {
    let combine = |operator: &str, mut parts: Vec<Value>| {
        if parts.len() > 1 { Some(json!({operator: parts})) } else { parts.pop() }
    };
    match needs {
        Needs::Nothing => None,
        Needs::Literal { bytes, fold } => {
            let text = bytes.utf8_chunks().map(|chunk| chunk.valid()).max_by_key(|text| text.len());
            let text = text.filter(|text| !text.is_empty() && !text.contains('\0'))?;
            Some(if *fold {
                json!({"$regex": format!("(?i){}", regex::escape(text))})
            } else {
                json!({"$contains": text})
            })
        }
        Needs::All(parts) => combine("$and", parts.iter().filter_map(filter).collect()),
        Needs::Any(parts) => combine("$or", parts.iter().map(filter).collect::<Option<_>>()?),
    }
}

impl Shared {
    /// A filter sees one chunk at a time, and nothing after a NUL. So it can rule out only a file with no NUL, in which
    /// every chunk but the last ends a line.
    fn possible_files(&self, filter: Value) -> Result<HashSet<Key>> {
        let select = |filter| self.collection.get(json!({"where_document": filter}), &["metadatas"]);
        let passed = select(json!({"$or": [filter, {"$regex": r"\x00"}]}))?;
        let mut possible: HashSet<Key> = passed.iter().map(|record| self.key_of(record)).collect();
        let ragged = select(json!({"$regex": r"[^\n]\z"}))?;
        if ragged.iter().all(|record| matches!(self.key_of(record), Key::Id(_))) {
            return Ok(possible);
        }
        let mut positions = HashMap::<Key, Vec<f64>>::new();
        for record in self.collection.get(json!({}), &["metadatas"])? {
            positions.entry(self.key_of(&record)).or_default().push(self.position(&record).unwrap_or(0.0));
        }
        for record in &ragged {
            let (key, own) = (self.key_of(record), self.position(record).unwrap_or(0.0));
            let is_last =
                || positions.get(&key).is_some_and(|all| all.iter().filter(|other| **other >= own).count() == 1);
            if !possible.contains(&key) && !is_last() {
                possible.insert(key);
            }
        }
        Ok(possible)
    }

    /// The `count` records nearest to `vector`, with their distances.
    fn nearest(&self, vector: &[f32], count: usize) -> Result<Vec<(Record, f64)>> {
        #[derive(Default, Deserialize)]
        struct Found {
            ids: [Vec<String>; 1],
            metadatas: [Vec<Option<Map<String, Value>>>; 1],
            distances: [Vec<Option<f64>>; 1],
        }
        let body = json!({"query_embeddings": [vector], "n_results": count, "include": ["metadatas", "distances"]});
        let Found { ids: [ids], metadatas: [metadatas], distances: [distances] } =
            self.collection.post("query", &body)?.unwrap_or_default();
        let records = ids.into_iter().zip(metadatas).map(|(id, metadata)| Record {
            id,
            metadata: metadata.unwrap_or_default(),
            ..Record::default()
        });
        Ok(records.zip(distances.into_iter().map(|distance| distance.unwrap_or(f64::INFINITY))).collect())
    }

    fn hit(&self, search: &Search, path: &BString, best: &Record, distance: f64) -> Result<Hit> {
        let chunks = self.chunks(&self.key_of(best), &["documents"])?;
        let index = chunks.iter().position(|chunk| chunk.id == best.id).unwrap_or(0);
        let start: usize = chunks[..index].iter().map(|chunk| chunk.document.len()).sum();
        let within = start..start + chunks.get(index).map_or(0, |chunk| chunk.document.len());
        let passage = Some(search.query.best_line(joined(&chunks).as_bytes(), within));
        Ok(Hit { path: path.clone(), score: 1.0 / (1.0 + distance.max(0.0)), passage })
    }
}

impl Index for Shared {
    fn candidates(&self, folder: &[u8], needs: &Needs) -> Result<Option<Vec<Candidate>>> {
        let possible = match filter(needs).map(|filter| self.possible_files(filter)) {
            None => return Ok(None),
            // A server may lack `$regex`, or refuse a filter this long.
            Some(Err(error)) if error.code() == Code::Invalid => return Ok(None),
            Some(possible) => possible?,
        };
        let files = self.files()?;
        let found = files.files(folder).filter(|(_, key)| possible.contains(key));
        Ok(Some(
            found.map(|(file, _)| Candidate { path: path::relative(file, folder), file: None, blocks: None }).collect(),
        ))
    }
}

impl Searchable for Shared {
    fn search(&self, search: &Search) -> Result<Option<Vec<Hit>>> {
        let Some(model) = &self.model else { return Ok(None) };
        let vector = model.embed(&[&search.query.words], search.progress)?.pop().unwrap_or_default();
        let files = self.files()?;
        let paths: HashMap<&Key, &BString> = files
            .files(search.scope)
            .filter(|(path, _)| (search.wanted)(path))
            .map(|(path, key)| (key, path))
            .collect();
        // Chroma can't select by a prefix, and one file may have all the nearest chunks: ask for more until it is enough.
        let (wanted, mut count) = (search.limit.min(paths.len()), 0);
        let mut best = indexmap::IndexMap::new();
        while best.len() < wanted {
            count = count.max(wanted) * 4;
            let found = self.nearest(&vector, count)?;
            let is_all = found.len() < count;
            for (record, distance) in found {
                if let Some(path) = paths.get(&self.key_of(&record)) {
                    best.entry(*path).or_insert((record, distance));
                }
            }
            if is_all {
                break;
            }
        }
        let hits = best.iter().take(wanted).map(|(path, (record, distance))| self.hit(search, path, record, *distance));
        hits.collect::<Result<_>>().map(Some)
    }
}
