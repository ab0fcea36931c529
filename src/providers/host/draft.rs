//! Replacing a host file that is in no mount, in one step.

use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::Path;

use crate::error::Result;

/// Swaps in what `fill` writes, keeping the old file's mode and owner. A new file is for this user only.
pub fn replace(file: &Path, fill: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
    let mut draft = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(file))?;
    fill(draft.as_file_mut())?;
    if let Ok(old) = fs::metadata(file) {
        // Only root can give a file away, and for anybody else the file is most likely their own.
        let _ = fchown(draft.as_file(), Some(old.uid()), Some(old.gid()));
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.as_file().sync_data()?;
    Ok(draft.persist(file).map(drop).map_err(std::io::Error::from)?)
}
