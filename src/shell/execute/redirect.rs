//! Redirections: changing the descriptor table for one command, or with `exec` for good.

use smallvec::SmallVec;

use crate::command::Status;
use crate::error::{Code, Error, Result};
use crate::shell::flow::invalid;
use crate::shell::{Flow, Interpreter, Setting, Stop};
use crate::stream::Fd;
use crate::syntax::{Descriptor, Parser, Redirect, Subject, Text, Word};
use crate::vfs::WriteMode;

/// Where `{name}>file` starts to look for a free number.
const FIRST_NAMED: u32 = 10;

/// What each changed number held before.
type Saved = SmallVec<(u32, Option<Fd>), 3>;

impl Interpreter {
    pub(in crate::shell) fn most_descriptors(&self) -> u32 {
        u32::try_from(self.resource_limits(b'n')[0]).unwrap_or(u32::MAX)
    }

    /// Runs `work` under `redirects`. `None` means that one failed, and was reported.
    #[inline]
    pub(super) fn redirected(
        &mut self,
        redirects: &[Redirect],
        work: impl FnOnce(&mut Self) -> Flow,
    ) -> Flow<Option<Status>> {
        if redirects.is_empty() {
            return work(self).map(Some);
        }
        let (mut saved, input_redirected) = (Saved::new(), self.depth.input_redirected);
        let applied = self.apply(redirects, &mut saved);
        self.depth.input_redirected |= saved.iter().any(|(number, _)| *number == 0);
        // An error is reported before stderr is put back.
        let result =
            applied.and_then(|applied| applied.then(|| work(self)).transpose()).map_err(|stop| self.reported(stop));
        self.depth.input_redirected = input_redirected;
        let replaced: Saved =
            saved.into_iter().rev().map(|(number, old)| (number, self.fs.fds.set(number, old))).collect();
        if self.close_all(replaced)? { result } else { result.map(|_| None) }
    }

    pub(super) fn redirect_for_good(&mut self, redirects: &[Redirect]) -> Flow<bool> {
        let mut saved = Saved::new();
        let applied = self.apply(redirects, &mut saved)?;
        Ok(self.close_all(saved)? && applied)
    }

    /// Closes descriptors, and says whether all that was written to them is stored.
    fn close_all(&self, descriptors: Saved) -> Result<bool> {
        let mut errors = descriptors.into_iter().filter_map(|(_, fd)| fd?.close().err());
        errors.try_fold(true, |_, error| {
            self.report(if error.has_subject() { error } else { error.about("write error") }).map(|_| false)
        })
    }

    fn apply(&mut self, redirects: &[Redirect], saved: &mut Saved) -> Flow<bool> {
        let applied = redirects.iter().try_for_each(|redirect| self.redirect(redirect, saved));
        Ok(self.attempt("", applied)?.is_some())
    }

    fn redirect(&mut self, redirect: &Redirect, saved: &mut Saved) -> Flow<()> {
        let mut both = redirect.operator.starts_with('&');
        let fd = match (&redirect.document, redirect.operator) {
            (Some(body), _) => {
                Some(Fd::from_bytes(body.get().map_or(Ok(Text::default()), |body| self.expand_string(body))?.to_vec()))
            }
            (_, "<<<") => Some(Fd::from_bytes([&self.expand_string(&redirect.target)?[..], b"\n"].concat())),
            (_, operator @ ("<&" | ">&")) => match self.target(&redirect.target)? {
                target if target == *"-" => None,
                target
                    if target.first().is_some_and(u8::is_ascii_digit)
                        && let Some(number) = super::integer(target.strip_suffix(b"-").unwrap_or(&target)) =>
                {
                    let number = u32::try_from(number).unwrap_or(u32::MAX);
                    let fd = self
                        .fs
                        .fds
                        .get(number)
                        .cloned()
                        .ok_or_else(|| Error::from(Code::BadDescriptor).about(&target))?;
                    if target.ends_with(b"-") {
                        saved.push((number, self.fs.fds.set(number, None)));
                    }
                    Some(fd)
                }
                target
                    if operator == ">&"
                        && matches!(redirect.descriptor, Descriptor::Default | Descriptor::Number(1)) =>
                {
                    both = true;
                    Some(self.open(">", &target)?)
                }
                target => return Err(invalid(target, "ambiguous redirect").into()),
            },
            (_, operator) => {
                let path = self.target(&redirect.target)?;
                Some(self.open(operator, &path)?)
            }
        };
        let number = match &redirect.descriptor {
            Descriptor::Default => u32::from(!redirect.operator.starts_with('<')),
            Descriptor::Number(number) if *number < self.most_descriptors() => *number,
            Descriptor::Number(number) => {
                return Err(Error::from(Code::BadDescriptor).about(number.to_string()).into());
            }
            Descriptor::Variable(name) => return self.redirect_named(name, fd, saved),
        };
        if both {
            saved.push((2, self.fs.fds.set(2, fd.clone())));
        }
        saved.push((number, self.fs.fds.set(number, fd)));
        Ok(())
    }

    /// `{name}>file` stays open after its command, and `{name}>&-` closes it.
    fn redirect_named(&mut self, name: &Text, fd: Option<Fd>, saved: &mut Saved) -> Flow<()> {
        if fd.is_none() {
            let value = match Parser::reference(name) {
                Some(Subject::Variable(name)) => self.scalar(&name)?,
                Some(Subject::Element(name, subscript)) => self.element(&name, &subscript)?,
                _ => None,
            };
            let number = value.and_then(|value| u32::try_from(super::integer(&value)?).ok());
            let number = number.ok_or_else(|| invalid(name, "ambiguous redirect"))?;
            saved.push((number, self.fs.fds.set(number, None)));
            return Ok(());
        }
        let free = (FIRST_NAMED..self.most_descriptors()).find(|&number| self.fs.fds.get(number).is_none());
        let number = free.ok_or_else(|| invalid(name, "Too many open files"))?;
        self.assign_to(name, Text::number(number))?;
        self.fs.fds.set(number, fd);
        saved.extend(self.on(Setting::VARREDIR_CLOSE).then_some((number, None)));
        Ok(())
    }

    fn target(&mut self, word: &Word) -> Flow<Text> {
        let mut fields = self.expand_words(std::slice::from_ref(word))?;
        fields
            .pop()
            .filter(|_| fields.is_empty())
            .ok_or_else(|| Stop::from(invalid(&word.source, "ambiguous redirect")))
    }

    fn open(&self, operator: &str, path: &[u8]) -> Result<Fd> {
        if path.starts_with(b"/dev/tcp/") || path.starts_with(b"/dev/udp/") {
            return Err(Error::unsupported("grasp has no network beyond its mounts").about(path));
        }
        let guarded = operator != ">|" && self.on(Setting::NOCLOBBER);
        let how = match operator {
            "<" => return self.fs.open_fd(path),
            "<>" => return self.fs.open_read_write(path),
            ">>" | "&>>" => WriteMode::Append,
            _ if guarded && !self.fs.stat(path).is_ok_and(|file| !file.is_file()) => WriteMode::Exclusive,
            _ => WriteMode::Truncate,
        };
        self.fs.create_fd(path, how, 0o666).map_err(|error| match error.code() {
            Code::Exists => {
                Error::new(Code::Exists, "cannot overwrite existing file").about(path).at(&self.fs.absolute(path))
            }
            _ => error,
        })
    }
}
