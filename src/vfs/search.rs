//! Ranked search. A mount answers for itself if it can, and is scanned if not.

use std::sync::Arc;

use bstr::BString;
use encoding_rs::{Encoding, UTF_8};

use super::{Follow, FollowLinks, Fs, Kind, Place, path};
use crate::error::{Code, Error, Result};
use crate::stream::parallel::{CONTINUE, ordered};
use crate::stream::{Input, Progress, Task};
use crate::text::ranking::{Counts, Query, Statistics};
use crate::text::terms::Terms;

/// Larger files are data, not documents, and only their start is searched.
pub const MAX_SEARCHED: u64 = 16 << 20;

/// A provider with a ranked search of its own.
pub trait Searchable {
    /// The best files for a search, best first. `None` asks for the files to be scanned after all.
    fn search(&self, search: &Search) -> Result<Option<Vec<Hit>>>;
}

/// What a provider is asked.
pub struct Search<'a> {
    /// The words, as typed and as terms.
    pub query: &'a Query,
    /// Only what is at or below this counts.
    pub scope: &'a [u8],
    /// How many files are wanted.
    pub limit: usize,
    /// False for a path that is hidden, which must not count towards the limit.
    pub wanted: &'a dyn Fn(&[u8]) -> bool,
    /// For work that takes long, such as building an index.
    pub progress: &'a Progress,
}

/// A file that a search found.
#[derive(Clone, Debug, PartialEq)]
pub struct Hit {
    /// Its path: within the mount from a provider, and absolute from [`Fs::search`].
    pub path: BString,
    /// From 0 to 1, so that the lists of different mounts can be merged.
    pub score: f64,
    /// The line of its best passage, and that line's text. With none, the file is read to find the query's words.
    pub passage: Option<(u64, String)>,
}

impl Fs {
    /// Searches the mounts at and below each of `scopes` at once. One that fails is passed to `report`, and skipped.
    pub fn search(
        &self,
        words: &str,
        scopes: &[&[u8]],
        limit: usize,
        mut report: impl FnMut(Error) -> Result<()> + Send,
    ) -> Result<Vec<Hit>> {
        let mut places: Vec<Place> = Vec::new();
        for scope in scopes {
            let top = self.locate(scope, Follow::All)?;
            let below = self.tree().mounts().into_iter().filter(|mount| {
                !mount.system && mount.path() != top.path && path::within(mount.path(), &top.path).is_some()
            });
            places.extend(below.map(|mount| self.tree().place(mount.path().into())).collect::<Vec<_>>());
            places.push(top);
        }
        places.sort_by(|a, b| a.path.cmp(&b.path));
        places.dedup_by(|inner, outer| {
            Arc::ptr_eq(&inner.mount, &outer.mount) && path::within(&inner.path, &outer.path).is_some()
        });
        let (query, mut hits) = (Query::new(words), Vec::new());
        let task = Task::current();
        std::thread::scope(|threads| {
            let ask = |place: &Place| {
                task.clone().run(|| {
                    self.search_mount(&query, place, limit).map_err(|error| self.describe(error, &place.path, place))
                })
            };
            let others: Vec<_> = places.iter().skip(1).map(|place| threads.spawn(move || ask(place))).collect();
            let answers = places.first().map(ask).into_iter().chain(
                others.into_iter().map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))),
            );
            answers.into_iter().try_for_each(|answer| answer.map(|found| hits.extend(found)).or_else(&mut report))
        })?;
        best_first(&mut hits, limit);
        for hit in hits.iter_mut().filter(|hit| hit.passage.is_none()) {
            hit.passage = Some(query.best_line(&self.read_text(&hit.path)?.unwrap_or_default(), 0..usize::MAX));
        }
        Ok(hits)
    }

    fn search_mount(&self, query: &Query, place: &Place, limit: usize) -> Result<Vec<Hit>> {
        let (mount, absolute) = (&place.mount, |inner: &[u8]| path::nest(place.mount.path(), inner));
        let wanted = |inner: &[u8]| {
            mount.visible(inner).is_ok() && Arc::ptr_eq(&self.tree().place(absolute(inner)).mount, mount)
        };
        let progress = Progress::new(self.fds.get(2));
        let search = Search { query, scope: place.inner(), limit, wanted: &wanted, progress: &progress };
        let own = mount.visible(place.inner())?.searchable().map(|own| own.search(&search));
        match own.transpose()?.flatten() {
            Some(hits) => Ok(hits
                .into_iter()
                .filter(|hit| wanted(&hit.path))
                .map(|hit| Hit { path: absolute(&hit.path), ..hit })
                .collect()),
            None => self.scan_for(query, place, limit),
        }
    }

    fn scan_for(&self, query: &Query, place: &Place, limit: usize) -> Result<Vec<Hit>> {
        let mut walk = self.walk(&place.path).follow(FollowLinks::Start);
        let next = |_: &mut Terms| {
            while let Some(step) = walk.next() {
                let Some(step) = step.map(Some).or_else(|error| skip_unreadable(error, &place.path).map(|()| None))?
                else {
                    continue;
                };
                if step.kind == Kind::Folder
                    && step.depth > 0
                    && (step.name() == b".git" || self.tree().place(step.real.clone()).inner() == b"/")
                {
                    walk.skip_folder();
                } else if step.kind == Kind::File {
                    return Ok(Some(step.real));
                }
            }
            Ok(None)
        };
        let count = |terms: &mut Terms, path: BString| {
            Ok(self.read_text(&path)?.map(|text| (query.count(terms, &path, &text), path)))
        };
        let (mut statistics, mut matches) = (Statistics::new(query), Vec::<(Counts, BString)>::new());
        ordered(place.mount.provider()?.width(), next, Terms::default, count, |counted| {
            counted.iter().for_each(|(counts, _)| statistics.add(counts));
            matches.extend(counted.filter(|(counts, _)| counts.any()));
            CONTINUE
        })?;
        let mut hits = matches
            .into_iter()
            .map(|(counts, path)| Hit { score: statistics.score(&counts), path, passage: None })
            .collect();
        best_first(&mut hits, limit);
        Ok(hits)
    }

    /// The searchable start of a file, unless it is binary, gone or forbidden.
    fn read_text(&self, path: &[u8]) -> Result<Option<Vec<u8>>> {
        self.open(path)
            .and_then(|mut input| text_of(&mut input))
            .or_else(|error| skip_unreadable(error, b"").map(|()| None))
    }
}

/// The searchable start of a file, unless it is binary.
pub fn text_of(input: &mut Input) -> Result<Option<Vec<u8>>> {
    let wide = Encoding::for_bom(input.fill()?).map(|(encoding, _)| encoding).filter(|&encoding| encoding != UTF_8);
    if wide.is_none() && input.buffered().contains(&0) {
        return Ok(None);
    }
    while (input.buffered().len() as u64) < MAX_SEARCHED && input.fetch()? {}
    let text = input.buffered();
    Ok(Some(wide.map_or_else(|| text.to_vec(), |encoding| encoding.decode(text).0.into_owned().into_bytes())))
}

/// A file that has gone or may not be read is no part of a search, but a source that is down fails it.
fn skip_unreadable(error: Error, top: &[u8]) -> Result<()> {
    let is_skipped = matches!(error.code(), Code::NotFound | Code::PermissionDenied | Code::IsADirectory);
    if is_skipped && error.path().is_none_or(|path| path != top) { Ok(()) } else { Err(error) }
}

/// Sorts by score, then by path, and keeps `limit`.
pub fn best_first(hits: &mut Vec<Hit>, limit: usize) {
    hits.sort_by(|a, b| b.score.total_cmp(&a.score).then_with(|| a.path.cmp(&b.path)));
    hits.truncate(limit);
}
