//! An open file of a source that can only take a file whole: a row, a value in a document, a blob.

use crate::error::{Code, Result};
use crate::stream::{Limit, Sink};
use crate::vfs::WriteMode;

/// When what has been written is handed over.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Saving {
    /// Only when the file is closed, since a part of it would make no sense.
    AtClose,
    /// After each command too.
    AsItGoes,
}

/// Opens a file that now holds `old`, or is missing. `save` is given its whole contents.
pub fn open(
    how: WriteMode,
    old: Option<Vec<u8>>,
    saving: Saving,
    save: impl FnMut(&[u8]) -> Result<()> + Send + 'static,
) -> Result<Box<dyn Sink>> {
    let (bytes, unsaved) = match (how, old) {
        (WriteMode::Exclusive, Some(_)) => return Err(Code::Exists.into()),
        (WriteMode::Append | WriteMode::Update, Some(old)) => (old, false),
        _ => (Vec::new(), true),
    };
    let position = if how == WriteMode::Append { bytes.len() } else { 0 };
    let saving = if how == WriteMode::Replace { Saving::AtClose } else { saving };
    let mut file = Whole { bytes, position, unsaved, saving, save };
    file.flush()?;
    Ok(Box::new(file))
}

struct Whole<Save> {
    bytes: Vec<u8>,
    position: usize,
    unsaved: bool,
    saving: Saving,
    save: Save,
}

impl<Save: FnMut(&[u8]) -> Result<()> + Send> Sink for Whole<Save> {
    fn write(&mut self, data: &[u8]) -> Result<()> {
        let end = self.position.saturating_add(data.len());
        Limit::Memory.check(end)?;
        self.bytes.resize(end.max(self.bytes.len()), 0);
        self.bytes[self.position..end].copy_from_slice(data);
        (self.position, self.unsaved) = (end, true);
        Ok(())
    }

    fn seek(&mut self, offset: u64) -> Result<()> {
        self.position = offset as usize;
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        if self.saving == Saving::AsItGoes { self.close() } else { Ok(()) }
    }

    fn close(&mut self) -> Result<()> {
        if std::mem::take(&mut self.unsaved) { (self.save)(&self.bytes) } else { Ok(()) }
    }
}
