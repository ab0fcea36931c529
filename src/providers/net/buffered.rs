//! Writing to a service that takes a file, or an addition to one, in a single request.

use crate::error::{Code, Error, Result};
use crate::stream::{Limit, Sink};
use crate::vfs::{Metadata, Provider, WriteMode, path};

/// Sends bytes, to follow the file's contents if the flag is set and to take their place if not.
type Deliver = Box<dyn FnMut(&[u8], bool) -> Result<()> + Send>;

/// A file being written, which is sent whenever a command ends.
pub struct Buffered {
    deliver: Deliver,
    pending: Vec<u8>,
    /// Whether what the server has is the start of the file.
    is_begun: bool,
    is_replacement: bool,
}

/// What is at `path`, if anything, once its folder is known to be there.
pub fn occupant(provider: &dyn Provider, path: &[u8]) -> Result<Option<Metadata>> {
    match provider.stat(path) {
        Err(error) if error.code() == Code::NotFound => {
            provider.stat(path::parent(path))?.kind.require_folder().map(|()| None)
        }
        found => found.map(Some),
    }
}

/// Fails as `rename` does if what is at `from` can't be moved to `to`. Otherwise gives what it would replace.
pub fn check_move(provider: &dyn Provider, from: &[u8], to: &[u8]) -> Result<Option<Metadata>> {
    let is_folder = provider.stat(from)?.is_folder();
    if path::within(to, from).is_some() {
        return Err(Code::Invalid.into());
    }
    let Some(replaced) = occupant(provider, to)? else { return Ok(None) };
    replaced.kind.may_give_way(is_folder)?;
    if is_folder && !provider.list(to)?.is_empty() { Err(Code::NotEmpty.into()) } else { Ok(Some(replaced)) }
}

impl Buffered {
    /// Opens a file in place of `occupant`.
    pub fn open(
        occupant: Option<Metadata>,
        how: WriteMode,
        deliver: impl FnMut(&[u8], bool) -> Result<()> + Send + 'static,
    ) -> Result<Box<dyn Sink>> {
        match (&occupant, how) {
            (Some(_), WriteMode::Exclusive) => return Err(Code::Exists.into()),
            (_, WriteMode::Update) => return Err(Error::unsupported("this mount cannot change part of a file")),
            (Some(found), _) => found.kind.require_file()?,
            (None, _) => {}
        }
        let (is_begun, is_replacement) = (occupant.is_some() && how == WriteMode::Append, how == WriteMode::Replace);
        Ok(Box::new(Buffered { deliver: Box::new(deliver), pending: Vec::new(), is_begun, is_replacement }))
    }
}

impl Sink for Buffered {
    fn write(&mut self, data: &[u8]) -> Result<()> {
        Limit::Memory.check(self.pending.len() + data.len())?;
        self.pending.extend_from_slice(data);
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        if self.is_replacement || self.pending.is_empty() { Ok(()) } else { self.close() }
    }

    fn close(&mut self) -> Result<()> {
        let (pending, is_begun) = (std::mem::take(&mut self.pending), std::mem::replace(&mut self.is_begun, true));
        if is_begun && pending.is_empty() { Ok(()) } else { (self.deliver)(&pending, is_begun) }
    }
}
