//! Listing the files to search: the operands, and what lies below those that are folders.

use std::sync::Arc;

use bstr::{BString, ByteSlice};

use crate::error::Result;
use crate::stream::ReadAt;
use crate::text::needs::Needs;
use crate::vfs::{Block, Candidate, FollowLinks, Fs, Kind, Walk, path};

/// A file to search.
pub struct Target {
    pub name: BString,
    /// What to open, where `-` is standard input.
    pub path: BString,
    /// It was an operand, and was not met on a walk.
    pub is_named: bool,
    pub file: Option<Arc<dyn ReadAt>>,
    pub blocks: Option<Vec<Block>>,
}

/// A file or folder that a filter is asked about.
pub struct Met<'a> {
    pub name: &'a [u8],
    pub real: &'a [u8],
    /// 0 for an operand.
    pub depth: usize,
    pub is_folder: bool,
}

/// Decides what is searched. It is asked in the order of a walk, and never about the inside of a folder it refused.
pub trait Filter: Send {
    fn admits(&mut self, met: &Met) -> Result<bool>;
}

pub struct Listing<'a> {
    pub fs: &'a Fs,
    /// With none, the current folder is searched and names have no `./`.
    pub operands: &'a [&'a [u8]],
    pub stdin_name: &'a [u8],
    /// `None` treats a folder as a file, which then fails to be read.
    pub follow: Option<FollowLinks>,
    pub max_depth: usize,
    pub filter: Box<dyn Filter + 'a>,
}

/// The targets of a listing, in order.
pub struct Targets<'a> {
    listing: Listing<'a>,
    operands: std::slice::Iter<'a, &'a [u8]>,
    /// What a file must contain to be worth listing. It is worked out only if a folder is met.
    needs: Option<&'a (dyn Fn() -> Needs + Sync)>,
    folder: Option<Folder<'a>>,
}

enum Folder<'a> {
    Walked(Box<Walk<'a>>),
    Indexed(Indexed),
}

struct Indexed {
    name: BString,
    real: BString,
    candidates: std::vec::IntoIter<Candidate>,
    /// The folders that lead to the last candidate, and whether the filter admitted each.
    above: Vec<(BString, bool)>,
}

impl<'a> Listing<'a> {
    pub fn targets(self, needs: Option<&'a (dyn Fn() -> Needs + Sync)>) -> Targets<'a> {
        const HERE: &[&[u8]] = &[b"."];
        let operands = if self.operands.is_empty() { HERE } else { self.operands }.iter();
        Targets { listing: self, operands, needs, folder: None }
    }

    fn shown<'n>(&self, name: &'n [u8]) -> &'n [u8] {
        name.strip_prefix(b"./").filter(|_| self.operands.is_empty()).unwrap_or(name)
    }

    fn admits(&mut self, name: &[u8], real: &[u8], depth: usize, is_folder: bool) -> Result<bool> {
        let name = self.shown(name);
        Ok(depth <= self.max_depth && self.filter.admits(&Met { name, real, depth, is_folder })?)
    }

    fn next_walked(&mut self, walk: &mut Walk) -> Result<Option<Target>> {
        while let Some(step) = walk.next().transpose()? {
            match step.kind {
                Kind::Folder if step.depth > 0 && !self.admits(&step.path, &step.real, step.depth, true)? => {
                    walk.skip_folder();
                }
                Kind::File if self.admits(&step.path, &step.real, step.depth, false)? => {
                    let name = if self.operands.is_empty() { self.shown(&step.path).into() } else { step.path };
                    return Ok(Some(Target { name, path: step.real, is_named: false, file: None, blocks: None }));
                }
                // A link that is still one after it was followed leads nowhere.
                Kind::Link
                    if self.follow == Some(FollowLinks::Always)
                        && self.admits(&step.path, &step.real, step.depth, false)? =>
                {
                    self.fs.stat(&step.real).map_err(|error| error.about(self.shown(&step.path)))?;
                }
                _ => {}
            }
        }
        Ok(None)
    }

    fn next_indexed(&mut self, folder: &mut Indexed) -> Result<Option<Target>> {
        'candidates: for Candidate { path: inner, file, blocks } in folder.candidates.by_ref() {
            let mut depth = 0;
            for end in inner.find_iter("/") {
                let above = &inner[..end];
                if folder.above.get(depth).is_none_or(|(known, _)| known != above) {
                    folder.above.truncate(depth);
                    let (name, real) = (path::join(&folder.name, above), path::join(&folder.real, above));
                    folder.above.push((above.into(), self.admits(&name, &real, depth + 1, true)?));
                }
                if !folder.above[depth].1 {
                    continue 'candidates;
                }
                depth += 1;
            }
            let (name, real) = (path::join(&folder.name, &inner), path::join(&folder.real, &inner));
            if self.admits(&name, &real, depth + 1, false)? {
                return Ok(Some(Target { name: self.shown(&name).into(), path: real, is_named: false, file, blocks }));
            }
        }
        Ok(None)
    }
}

impl<'a> Targets<'a> {
    fn advance(&mut self) -> Result<Option<Target>> {
        loop {
            let below = match &mut self.folder {
                Some(Folder::Walked(walk)) => self.listing.next_walked(walk)?,
                Some(Folder::Indexed(folder)) => self.listing.next_indexed(folder)?,
                None => None,
            };
            if below.is_some() {
                return Ok(below);
            }
            self.folder = None;
            let Some(&operand) = self.operands.next() else { return Ok(None) };
            if let Some(target) = self.start(operand)? {
                return Ok(Some(target));
            }
        }
    }

    fn start(&mut self, operand: &[u8]) -> Result<Option<Target>> {
        let named =
            |name: &[u8]| Target { name: name.into(), path: operand.into(), is_named: true, file: None, blocks: None };
        let (fs, listing) = (self.listing.fs, &mut self.listing);
        if operand == b"-" {
            return Ok(Some(named(listing.stdin_name)));
        }
        let follow = match listing.follow {
            Some(follow) if fs.stat(operand)?.is_folder() => follow,
            _ => return Ok(listing.admits(operand, operand, 0, false)?.then(|| named(operand))),
        };
        let real = fs.real_path(operand)?;
        if !listing.admits(operand, &real, 0, true)? {
            return Ok(None);
        }
        let needs = self.needs.filter(|_| follow != FollowLinks::Always).map_or(Needs::Nothing, |needs| needs());
        // Even with nothing needed, an index lists the files ready to read, in one step.
        let is_whole = follow != FollowLinks::Always && listing.max_depth == usize::MAX;
        let candidates = if needs == Needs::Nothing && !is_whole { None } else { fs.candidates(operand, &needs)? };
        self.folder = Some(match candidates.map(Vec::into_iter) {
            Some(candidates) => Folder::Indexed(Indexed { name: operand.into(), real, candidates, above: Vec::new() }),
            None => Folder::Walked(Box::new(fs.walk(operand).follow(follow).max_depth(listing.max_depth))),
        });
        Ok(None)
    }
}

impl Iterator for Targets<'_> {
    type Item = Result<Target>;

    fn next(&mut self) -> Option<Result<Target>> {
        self.advance().transpose()
    }
}
