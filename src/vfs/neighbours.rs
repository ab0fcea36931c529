//! Opening the files that a walk has met, by a handle on their folder. That spares each a look at the mount table
//! and at the folders above it, which threads would otherwise contend for.

use bstr::BString;

use super::{Fs, Readable, path};
use crate::error::Result;
use crate::stream::{Fd, FdKind, Input};

/// One thread's handle on the folder of the latest file.
#[derive(Default)]
pub struct Neighbours {
    folder: BString,
    /// How many files in a row have been in it.
    run: usize,
    handle: Option<Box<dyn Readable>>,
}

impl Neighbours {
    /// Opens a regular file by the resolved path that a walk gave.
    pub fn open(&mut self, fs: &Fs, file: &[u8]) -> Result<Input> {
        let folder = path::parent(file);
        if self.folder != folder {
            *self = Neighbours { folder: folder.into(), ..Neighbours::default() };
        }
        self.run += 1;
        // A handle would not pay for a lone file.
        if self.run == 2 {
            let place = fs.tree().place(folder.into());
            let readable = place.mount.provider()?.readable().filter(|_| place.mount.rules().is_none());
            self.handle = readable.and_then(|readable| readable.within(place.inner()));
        }
        let name = &file[file.len() - path::file_name(file).len() - 1..];
        match self.handle.as_ref().map(|handle| handle.open(name)) {
            Some(Ok(content)) => Ok(Fd::new(Some(content), None, FdKind::File, Some(file.into())).input()),
            _ => fs.open(file),
        }
    }
}
