//! The parts of a `find` expression that do something.

use bstr::{BString, ByteSlice};

use super::Visit;
use super::format::Format;
use crate::command::{Context, Status};
use crate::commands::files::describe::write_name;
use crate::commands::files::{cannot, is_yes};
use crate::error::Result;
use crate::stream::{Fd, Output};
use crate::vfs::{Kind, path};

/// How many bytes of names one run of `-exec … +` gets.
const BATCH_BYTES: usize = 128 << 10;

/// Printing goes to stdout, or to the file of this number.
pub enum Action {
    Print(Option<usize>, u8),
    Format(Option<usize>, Format),
    Delete,
    Prune,
    Quit,
    Run(usize),
}

pub struct Program {
    pub words: Vec<BString>,
    pub in_folder: bool,
    pub asks: bool,
    /// For `{} +`, the names that are waiting.
    pub batch: Option<Batch>,
}

#[derive(Default)]
pub struct Batch {
    names: Vec<BString>,
    bytes: usize,
    folder: BString,
}

/// What the actions of one `find` keep between files.
#[derive(Default)]
pub struct Actions {
    pub files: Vec<(BString, Output)>,
    pub programs: Vec<Program>,
    pub prune: bool,
    pub quit: bool,
    pub status: Status,
}

impl Actions {
    pub fn perform(&mut self, cx: &mut Context, action: &Action, visit: &Visit) -> Result<bool> {
        let step = visit.step;
        match action {
            Action::Print(file, ending) => {
                let out = file.map_or(&mut cx.out, |file| &mut self.files[file].1);
                write_name(&step.path, out.fd().is_terminal(), out.buffer());
                out.byte(*ending)?;
            }
            Action::Format(file, format) => {
                format.write(visit, file.map_or(&mut cx.out, |file| &mut self.files[file].1))?
            }
            Action::Delete if step.path == "." => {}
            Action::Delete => {
                let link = || visit.fs.lstat(&step.path).is_ok_and(|own| own.kind == Kind::Link);
                let removed = if step.kind == Kind::Folder && !link() {
                    cx.fs.rmdir(&step.path)
                } else {
                    cx.fs.unlink(&step.path)
                };
                return Ok(cx.ok(removed.map_err(cannot("delete", &step.path)))?.is_some());
            }
            Action::Prune => self.prune = true,
            Action::Quit => self.quit = true,
            Action::Run(number) => return self.programs[*number].offer(cx, &step.path, &mut self.status),
        }
        Ok(true)
    }

    pub fn finish(&mut self, cx: &mut Context) -> Result<()> {
        self.programs.iter_mut().try_for_each(|program| program.flush(cx, &mut self.status))?;
        self.files.drain(..).try_for_each(|(name, out)| out.close().map_err(|error| error.about(name)))
    }
}

impl Program {
    fn offer(&mut self, cx: &mut Context, file: &BString, status: &mut Status) -> Result<bool> {
        let (folder, name) = match self.in_folder {
            true => (path::parent(file), path::join(b".", path::file_name(file))),
            false => (&b""[..], file.clone()),
        };
        if self.batch.as_ref().is_some_and(|batch| batch.folder != folder || batch.bytes + name.len() > BATCH_BYTES) {
            self.flush(cx, status)?;
        }
        if let Some(batch) = &mut self.batch {
            batch.folder = folder.into();
            batch.bytes += name.len() + 1;
            batch.names.push(name);
            return Ok(true);
        }
        if self.asks {
            cx.write_stderr(format!("< {} ... {file} > ? ", self.words[0]).as_bytes())?;
            if !is_yes(cx)? {
                return Ok(false);
            }
        }
        Ok(self.run(cx, self.words.iter().map(|word| word.replace("{}", &name).into()).collect(), folder)? == 0)
    }

    fn flush(&mut self, cx: &mut Context, status: &mut Status) -> Result<()> {
        let Some(batch) = self.batch.as_mut().map(std::mem::take).filter(|batch| !batch.names.is_empty()) else {
            return Ok(());
        };
        if self.run(cx, self.words.iter().cloned().chain(batch.names).collect(), &batch.folder)? != 0 {
            *status = 1;
        }
        Ok(())
    }

    fn run(&self, cx: &mut Context, words: Vec<BString>, folder: &[u8]) -> Result<Status> {
        let mut launch = cx.launch(words);
        if self.in_folder {
            launch.fs.set_cwd(folder)?;
        }
        if self.asks {
            launch.fs.fds.set(0, Some(Fd::null()));
        }
        cx.run(launch)
    }
}
