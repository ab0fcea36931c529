//! `cd`, `pwd` and the folder stack.

use bstr::ByteSlice;

use super::flags::{Flags, operands};
use crate::error::{Error, Result};
use crate::shell::execute::integer;
use crate::shell::flow::invalid;
use crate::shell::variables::{OLDPWD, PWD};
use crate::shell::{Flow, Interpreter, Setting};
use crate::syntax::Text;
use crate::vfs::path;

impl Interpreter {
    /// The current folder, by the path that led to it.
    pub(in crate::shell) fn folder(&self) -> Text {
        match &self.memory.logical_folder {
            Some((logical, real)) if **real == *self.fs.cwd() => logical.clone(),
            _ => self.fs.cwd().into(),
        }
    }

    pub(in crate::shell) fn set_logical_folder(&mut self, logical: &Text) {
        let through_link = **logical != *self.fs.cwd();
        if through_link || self.memory.logical_folder.is_some() {
            self.memory_mut().logical_folder = through_link.then(|| (logical.clone(), self.fs.cwd().into()));
        }
    }

    /// From the top, which is the current folder.
    pub(in crate::shell) fn folder_stack(&self) -> Vec<Text> {
        std::iter::once(self.folder()).chain(self.memory.folders.iter().cloned()).collect()
    }

    /// The place in the stack that `+N`, `N` or `-N` names.
    pub(in crate::shell) fn stack_index(&self, text: &[u8]) -> Option<usize> {
        let (number, last) = (usize::try_from(integer(text)?.unsigned_abs()).ok()?, self.memory.folders.len());
        if text.starts_with(b"-") { last.checked_sub(number) } else { Some(number).filter(|number| *number <= last) }
    }

    /// `folder` with `~` for the home folder.
    pub(in crate::shell) fn abbreviate(&self, folder: &Text) -> Text {
        let home = self.var("HOME").filter(|home| home.len() > 1);
        match home.and_then(|home| folder.strip_prefix(&*home)) {
            Some(rest @ ([] | [b'/', ..])) => [b"~", rest].concat().into(),
            _ => folder.clone(),
        }
    }

    fn change_folder(&mut self, target: &[u8], physical: bool) -> Flow<()> {
        let old = self.folder();
        let logical = Text::from(&path::clean(&old, target)[..]);
        // `..` undoes the name before it only if that name is a folder.
        let sound = || {
            target
                .rsplit_once_str("/..")
                .is_none_or(|(before, _)| self.fs.stat(&path::clean(&old, before)).is_ok_and(|found| found.is_folder()))
        };
        let new = if !physical && sound() && self.fs.set_cwd(&logical).is_ok() {
            logical
        } else {
            self.fs.set_cwd(target)?;
            self.fs.cwd().into()
        };
        self.set_logical_folder(&new);
        self.set(&OLDPWD, self.plain(&PWD).unwrap_or(old))?;
        self.set(&PWD, new)
    }
}

pub fn cd(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    let (flags, operands) = Flags::parse(arguments, "LPe")?;
    let physical = flags.last_of(b"LP").map_or(shell.on(Setting::PHYSICAL), |letter| letter == b'P');
    let (target, announce) = match operands {
        [] => (shell.var("HOME").ok_or_else(|| Error::invalid("HOME not set"))?, false),
        [target] if target == "-" => (shell.plain(&OLDPWD).ok_or_else(|| Error::invalid("OLDPWD not set"))?, true),
        [target] => elsewhere(shell, target).map_or((target.clone(), false), |found| (found, true)),
        _ => return Err(Error::invalid("too many arguments").into()),
    };
    shell.change_folder(&target, physical)?;
    if announce {
        shell.print_line(&[&shell.folder()])?;
    }
    Ok(0)
}

/// The folder that `CDPATH` or `cdable_vars` finds for `target`.
fn elsewhere(shell: &Interpreter, target: &Text) -> Option<Text> {
    let is_folder = |path: &[u8]| shell.fs.stat(path).is_ok_and(|found| found.is_folder());
    let anchored = matches!(target.split_str("/").next(), Some(b"" | b"." | b".."));
    let search = shell.var("CDPATH").filter(|_| !anchored);
    match search
        .iter()
        .flat_map(|search| search.split_str(":"))
        .map(|base| path::join(base, target))
        .find(|path| is_folder(path))
    {
        Some(path) => Some(Text::from(&path[..])).filter(|path| path != target),
        None => shell.var(target).filter(|_| shell.on(Setting::CDABLE_VARS) && !is_folder(target)),
    }
}

pub fn pwd(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    let physical =
        Flags::parse(arguments, "LP")?.0.last_of(b"LP").map_or(shell.on(Setting::PHYSICAL), |letter| letter == b'P');
    shell.print_line(&[&if physical { shell.fs.real_path(b".")?[..].into() } else { shell.folder() }])?;
    Ok(0)
}

/// The arguments of the stack builtins, among which `-1` is no option.
struct StackArguments<'a> {
    letters: Vec<u8>,
    index: Option<usize>,
    folder: Option<&'a Text>,
}

fn stack_arguments<'a>(shell: &Interpreter, arguments: &'a [Text], letters: &[u8]) -> Result<StackArguments<'a>> {
    let mut parsed = StackArguments { letters: Vec::new(), index: None, folder: None };
    for word in operands(arguments) {
        match word[..] {
            [b'-', letter] if letters.contains(&letter) => parsed.letters.push(letter),
            [b'-', b'-'] => {}
            [b'+' | b'-', _, ..] if integer(word).is_none() => return Err(Error::usage("invalid number").about(word)),
            [b'+' | b'-', _, ..] => {
                parsed.index =
                    Some(shell.stack_index(word).ok_or_else(|| invalid(word, "directory stack index out of range"))?)
            }
            _ if shell.builtin != "pushd" => return Err(Error::usage("invalid argument").about(word)),
            _ if parsed.folder.replace(word).is_some() => return Err(Error::invalid("too many arguments")),
            _ => {}
        }
    }
    Ok(parsed)
}

pub fn pushd(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    let parsed = stack_arguments(shell, arguments, b"n")?;
    let (mut stack, stays) = (shell.folder_stack(), !parsed.letters.is_empty());
    match (parsed.folder, parsed.index) {
        (Some(folder), _) => stack.insert(usize::from(stays), folder.clone()),
        (None, Some(index)) => stack.rotate_left(index),
        (None, None) if stays => return Ok(0),
        (None, None) if stack.len() > 1 => stack.swap(0, 1),
        (None, None) => return Err(Error::invalid("no other directory").into()),
    }
    adopt(shell, stack, !stays)
}

pub fn popd(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    let parsed = stack_arguments(shell, arguments, b"n")?;
    let mut stack = shell.folder_stack();
    if stack.len() == 1 {
        return Err(Error::invalid("directory stack empty").into());
    }
    let index = parsed.index.unwrap_or(0).max(usize::from(!parsed.letters.is_empty()));
    stack.remove(index);
    adopt(shell, stack, index == 0)
}

fn adopt(shell: &mut Interpreter, mut stack: Vec<Text>, moves: bool) -> Flow {
    let top = stack.remove(0);
    if moves {
        cd(shell, &["--".into(), top])?;
    }
    shell.memory_mut().folders = stack;
    dirs(shell, &[])
}

pub fn dirs(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    let parsed = stack_arguments(shell, arguments, b"clpv")?;
    let has = |letter| parsed.letters.contains(&letter);
    if has(b'c') {
        shell.memory_mut().folders.clear();
        return Ok(0);
    }
    let stack = shell.folder_stack();
    let entries = stack.iter().enumerate().filter(|(index, _)| parsed.index.is_none_or(|only| only == *index)).map(
        |(index, folder)| {
            let number = if has(b'v') { format!("{index:2}  ") } else { String::new() };
            [number.as_bytes(), &if has(b'l') { folder.clone() } else { shell.abbreviate(folder) }].concat()
        },
    );
    shell.print_line(&[&bstr::join(if has(b'p') || has(b'v') { "\n" } else { " " }, entries)])?;
    Ok(0)
}
