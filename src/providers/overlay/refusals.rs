//! Changes that an overlay refuses, because applying them would not do what it shows.

use super::Overlay;
use crate::error::{Error, Result};
use crate::vfs::{Direction, Edge, if_present};

impl Overlay {
    /// Refuses a change to a file that the source could never take back.
    pub(super) fn require_real(&self, path: &[u8]) -> Result<()> {
        match self.lower.made_from(path) {
            Some(_) => {
                Err(Error::unsupported("this file stands for others").hint("in an overlay, write each by its name"))
            }
            None => Ok(()),
        }
    }

    pub(super) fn require_removable(&self, path: &[u8]) -> Result<()> {
        self.require_real(path).and_then(|()| if_present(self.lower.check_removal(path))).map(drop)
    }

    /// Refuses to move or copy a value of the source, since only its text would arrive.
    pub(super) fn require_untyped(&self, path: &[u8]) -> Result<()> {
        if !self.has_value(path)? {
            return Ok(());
        }
        let error = Error::unsupported("in an overlay this value would lose its type or its key");
        Err(error.hint("write the new value itself, or mount the source rw"))
    }

    /// Refuses a new value in the place of one that has been removed, which would be applied as a change to the old.
    pub(super) fn require_unremoved(&self, path: &[u8]) -> Result<()> {
        if !self.has_value(path)? {
            return Ok(());
        }
        let error = Error::unsupported("in an overlay a value that has been removed can't be made again");
        Err(error.hint("apply the removal first, or discard it and write over the value"))
    }

    /// Refuses to move a file that `mkedge` has joined to another, since a move is applied as a copy and a removal.
    pub(super) fn require_no_edges(&self, path: &[u8]) -> Result<()> {
        let Some(graph) = self.lower.graph() else { return Ok(()) };
        for direction in [Direction::Out, Direction::In] {
            if !graph.edges(&[path.into()], direction)?.iter().all(Edge::is_mention) {
                let error = Error::unsupported("in an overlay a move would lose the edges of a file");
                return Err(error.hint("mount the store rw to move it"));
            }
        }
        Ok(())
    }

    fn has_value(&self, path: &[u8]) -> Result<bool> {
        Ok(self.lower.is_typed() && if_present(self.lower.stat(path))?.is_some())
    }
}
