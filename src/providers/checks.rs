//! What a system call would check, for a service that makes missing folders and replaces anything by itself.

use crate::error::{Code, Result};
use crate::vfs::{Metadata, Provider, path};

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
