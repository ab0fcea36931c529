//! An open file of a source that takes a file, or an addition to one, in one piece: a row, a blob, a request's body.

use crate::error::{Code, Result};
use crate::stream::{Limit, Sink};
use crate::vfs::{Kind, WriteMode};

/// Gives the file's contents as the source has them.
type Read = Box<dyn Fn() -> Result<Vec<u8>> + Send>;
/// Hands bytes over: to follow the file's contents if the flag is set, and to take their place if not.
type Save = Box<dyn FnMut(&[u8], bool) -> Result<()> + Send>;

/// A file being written, gathered in memory.
pub struct Whole {
    how: WriteMode,
    bytes: Vec<u8>,
    position: usize,
    /// Whether `bytes` follow what the source has, and so are not all of the file.
    is_addition: bool,
    is_unsaved: bool,
    /// Whether it is saved when a command ends, and not only when it is closed.
    saves_early: bool,
    /// With this much gathered, it is saved in mid-command.
    piece: usize,
    read: Read,
    save: Save,
}

impl Whole {
    /// Opens a file of which a part would make no sense. It now holds `old`, or is missing, and `save` is given all of
    /// it when it is closed.
    pub fn at_close(
        how: WriteMode,
        old: Option<Vec<u8>>,
        mut save: impl FnMut(&[u8]) -> Result<()> + Send + 'static,
    ) -> Result<Box<dyn Sink>> {
        let present = old.is_some().then_some(Kind::File);
        let read = move || Ok(old.clone().unwrap_or_default());
        let mut file = Whole::as_it_goes(how, present, read, move |bytes, _| save(bytes))?;
        file.saves_early = false;
        if file.is_addition {
            file.fetch()?;
            file.position = file.bytes.len();
        }
        Ok(file)
    }

    /// Opens a file in place of what is `present`. It is saved after each command that writes to it. `save` is told
    /// whether its bytes are to be appended, and `read` is called only to change the middle of the file.
    pub fn as_it_goes(
        how: WriteMode,
        present: Option<Kind>,
        read: impl Fn() -> Result<Vec<u8>> + Send + 'static,
        save: impl FnMut(&[u8], bool) -> Result<()> + Send + 'static,
    ) -> Result<Box<Whole>> {
        if present.is_some() && how == WriteMode::Exclusive {
            return Err(Code::Exists.into());
        }
        present.map_or(Ok(()), Kind::require_file)?;
        let keeps_contents = present.is_some() && matches!(how, WriteMode::Append | WriteMode::Update);
        Ok(Box::new(Whole {
            how,
            bytes: if keeps_contents && how == WriteMode::Update { read()? } else { Vec::new() },
            position: 0,
            is_addition: how == WriteMode::Append,
            is_unsaved: !keeps_contents,
            saves_early: how != WriteMode::Replace,
            piece: usize::MAX,
            read: Box::new(read),
            save: Box::new(save),
        }))
    }

    /// Makes or empties the file now, as opening one does on a disk.
    pub fn begun(mut self: Box<Self>) -> Result<Box<Whole>> {
        if self.saves_early {
            self.hand_over()?;
        }
        Ok(self)
    }

    /// Has it saved whenever about `piece` bytes have gathered, for a source that appends cheaply.
    pub fn in_pieces(mut self: Box<Self>, piece: usize) -> Box<Whole> {
        self.piece = piece;
        self
    }

    fn fetch(&mut self) -> Result<()> {
        (self.bytes, self.is_addition) = ((self.read)()?, false);
        Ok(())
    }

    fn hand_over(&mut self) -> Result<()> {
        if !std::mem::take(&mut self.is_unsaved) {
            return Ok(());
        }
        let saved = (self.save)(&self.bytes, self.is_addition);
        if self.saves_early && self.how != WriteMode::Update {
            (self.bytes, self.position, self.is_addition) = (Vec::new(), 0, true);
        }
        saved
    }
}

impl Sink for Whole {
    fn write(&mut self, data: &[u8]) -> Result<()> {
        let end = self.position.saturating_add(data.len());
        if end > self.bytes.len() {
            resize(&mut self.bytes, end as u64)?;
        }
        self.bytes[self.position..end].copy_from_slice(data);
        (self.position, self.is_unsaved) = (end, true);
        // After an ASCII byte no character is cut in two.
        let is_due = self.is_addition && end >= self.piece && data.last().is_some_and(u8::is_ascii);
        if is_due { self.flush() } else { Ok(()) }
    }

    fn seek(&mut self, offset: u64) -> Result<()> {
        if self.how == WriteMode::Append {
            return Ok(());
        }
        if self.is_addition {
            self.hand_over().and_then(|()| self.fetch())?;
        }
        (self.how, self.position) = (WriteMode::Update, offset.try_into().unwrap_or(usize::MAX));
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        if self.saves_early && !self.bytes.is_empty() { self.hand_over() } else { Ok(()) }
    }

    fn close(&mut self) -> Result<()> {
        self.hand_over()
    }
}

/// Cuts a file's contents to `size` or extends them with zeros, within the memory limit.
pub fn resize(bytes: &mut Vec<u8>, size: u64) -> Result<()> {
    let size = size.try_into().unwrap_or(usize::MAX);
    Limit::Memory.check(size).map(|()| bytes.resize(size, 0))
}
