//! Typed edges between the files of one mount.

use std::sync::Arc;

use bstr::BString;

use super::search::text_of;
use super::{Fs, Kind, Mount, Provider, path};
use crate::error::Result;
use crate::text::links;

/// A provider that keeps edges. Its own include those that links and imports make.
pub trait Graph {
    /// The edges that leave or reach these paths, between things that exist.
    fn edges(&self, paths: &[BString], direction: Direction) -> Result<Vec<Edge>>;

    /// Adds an edge, unless it is there already.
    fn add_edge(&self, edge: &Edge) -> Result<()>;

    /// Removes an edge that was added.
    fn remove_edge(&self, edge: &Edge) -> Result<()>;
}

/// Which edges of a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// Those from it.
    Out,
    /// Those to it.
    In,
}

/// An edge, by paths within the mount.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edge {
    /// Where it starts.
    pub source: BString,
    /// Its type.
    pub kind: BString,
    /// Where it ends.
    pub target: BString,
}

impl Edge {
    /// The end that is reached by going in `direction`.
    pub fn far_end(&self, direction: Direction) -> &BString {
        if direction == Direction::Out { &self.target } else { &self.source }
    }

    /// Whether it has a type that links and imports make.
    pub fn is_mention(&self) -> bool {
        self.kind == links::LINKS || self.kind == links::IMPORTS
    }

    /// The edges that the text of the file at `source` would make, if their targets exist.
    pub fn mentioned(source: &[u8], text: &[u8]) -> Vec<Edge> {
        let (kind, targets) = links::mentions(source, text);
        let edge = |target: &BString| Edge {
            source: source.into(),
            kind: kind.into(),
            target: path::clean(path::parent(source), target),
        };
        let mut edges: Vec<Edge> =
            targets.iter().map(edge).filter(|edge| edge.target != source && !edge.target.contains(&0)).collect();
        edges.sort();
        edges.dedup();
        edges
    }
}

/// The edges of one mount, as its rules let them be seen.
pub struct Edges {
    mount: Arc<Mount>,
    /// For a mount that keeps none, what its files mention, by the source and by the target.
    scanned: Option<[foldhash::HashMap<BString, Vec<Edge>>; 2]>,
    /// The paths in it where other mounts are.
    covered: Vec<BString>,
}

impl Fs {
    /// The edges of `mount`. One that keeps none is scanned for links and imports.
    pub fn edges(&self, mount: &Arc<Mount>) -> Result<Edges> {
        let inner = |other: &Arc<Mount>| {
            path::within(other.path(), mount.path()).filter(|inner| *inner != b"/").map(BString::from)
        };
        let covered = self.tree().mounts().iter().filter_map(inner).collect();
        if mount.provider()?.graph().is_some() {
            return Ok(Edges { mount: mount.clone(), scanned: None, covered });
        }
        let (mut present, mut mentioned) = (foldhash::HashSet::default(), Vec::new());
        let mut walk = self.walk(mount.path());
        while let Some(step) = walk.next().transpose()? {
            let place = self.tree().place(step.real);
            if !Arc::ptr_eq(&place.mount, mount) {
                walk.skip_folder();
                continue;
            }
            present.insert(BString::from(place.inner()));
            if step.kind == Kind::File && links::can_link(&place.path) {
                mentioned.extend(Edge::mentioned(
                    place.inner(),
                    &text_of(&mut self.open(&place.path)?)?.unwrap_or_default(),
                ));
            }
        }
        let mut by_end: [foldhash::HashMap<BString, Vec<Edge>>; 2] = Default::default();
        for edge in mentioned.into_iter().filter(|edge| present.contains(&edge.target)) {
            by_end[Direction::Out as usize].entry(edge.source.clone()).or_default().push(edge.clone());
            by_end[Direction::In as usize].entry(edge.target.clone()).or_default().push(edge);
        }
        Ok(Edges { mount: mount.clone(), scanned: Some(by_end), covered })
    }
}

impl Edges {
    /// The edges that leave or reach these paths, in order.
    pub fn of(&self, paths: &[BString], direction: Direction) -> Result<Vec<Edge>> {
        let provider = self.mount.provider()?;
        let kept_by = |keeper: &dyn Provider| {
            keeper.graph().map_or_else(|| Ok(Vec::new()), |graph| graph.edges(paths, direction))
        };
        let mut edges = kept_by(provider.changes().map_or(provider, |overlay| overlay.source()))?;
        if let Some(by_end) = &self.scanned {
            // Under an overlay the source's own edges hold as long as their files do.
            edges.retain(|edge| !edge.is_mention() && provider.stat(edge.far_end(direction)).is_ok());
            edges.extend(paths.iter().filter_map(|path| by_end[direction as usize].get(path)).flatten().cloned());
        }
        edges.retain(|edge| {
            let far = edge.far_end(direction);
            self.mount.visible(far).is_ok() && !self.covered.iter().any(|above| path::within(far, above).is_some())
        });
        edges.sort();
        edges.dedup();
        Ok(edges)
    }
}
