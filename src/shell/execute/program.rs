//! What bash would run as another process: registered commands, child shells, and scripts found by path.

use std::sync::Arc;

use bstr::{BString, ByteSlice};

use crate::command::{Launch, Process, Shell, Status, System};
use crate::error::{Code, Error, Result};
use crate::shell::variables::PATH;
use crate::shell::{Admin, Flow, Interpreter, Setting, builtins};
use crate::stream::Limit;
use crate::syntax::{Name, Text};
use crate::vfs::{Access, path};

/// The builtins that are also programs, and the names of the shell itself.
const ALSO_PROGRAMS: [&str; 8] = ["echo", "printf", "test", "[", "true", "false", "pwd", "kill"];
const SHELLS: [&str; 2] = ["bash", "sh"];

/// The commands that become the program which they start, and don't wait for it.
const WRAPPERS: [&str; 5] = ["env", "nohup", "nice", "stdbuf", "setsid"];

/// What a command's name led to.
#[derive(Clone)]
pub enum Program {
    /// One of grasp's own, in this system folder.
    Own(&'static str),
    File(Text),
}

impl Program {
    pub fn file(self) -> Option<Text> {
        if let Program::File(path) = self { Some(path) } else { None }
    }

    pub fn path(&self, name: &[u8]) -> Text {
        match self {
            Program::Own(folder) => path::join(folder.as_bytes(), name)[..].into(),
            Program::File(path) => path.clone(),
        }
    }
}

fn system_folder(folder: &[u8]) -> Option<&'static str> {
    ["/usr/bin", "/bin"].into_iter().find(|system| system.as_bytes() == path::trim_end(folder))
}

impl Interpreter {
    fn is_own_program(&self, name: &[u8]) -> bool {
        self.system.commands().get(name).is_some()
            || ALSO_PROGRAMS.iter().chain(&SHELLS).any(|own| own.as_bytes() == name)
    }

    pub(in crate::shell) fn search_path(&self) -> Text {
        self.plain(&PATH).unwrap_or_default()
    }

    /// Every file of this name in the folders of `search`, in order, that allows `access`.
    pub(in crate::shell) fn find_programs<'a>(
        &'a self,
        name: &'a [u8],
        search: &'a [u8],
        access: Access,
    ) -> impl Iterator<Item = Program> + 'a {
        let usable =
            move |path: &[u8]| self.fs.stat(path).is_ok_and(|file| !file.is_folder()) && self.fs.permits(path, access);
        let by_path = name.contains(&b'/');
        let in_folders =
            search.split_str(":").filter(move |_| !by_path).filter_map(move |folder| match system_folder(folder) {
                Some(system) => self.is_own_program(name).then_some(Program::Own(system)),
                None => Some(path::join(if folder.is_empty() { b"." } else { folder }, name))
                    .filter(|path| usable(path))
                    .map(|path| Program::File(path[..].into())),
            });
        (by_path && usable(name)).then(|| Program::File(name.into())).into_iter().chain(in_folders)
    }

    /// What `name` would run, as a program.
    pub(in crate::shell) fn locate(&self, name: &Text) -> Option<Program> {
        if name.contains(&b'/') {
            return Some(Program::File(name.clone()));
        }
        let search = self.search_path();
        let find = |access| self.find_programs(name, &search, access).next();
        self.hashed(name).cloned().or_else(|| find(Access::Execute)).or_else(|| find(Access::Read))
    }

    /// Runs the program that `words` name. `typed` says that the name came from a script, and not from a command.
    pub(in crate::shell) fn run_program(&mut self, words: &[Text], typed: bool) -> Flow {
        if !typed && self.is_refused(words)? {
            return Ok(126);
        }
        let name = &words[0];
        let Some(found) = self.locate(name) else { return self.not_found(words, typed) };
        if typed {
            self.program.clone_from(name);
            // A subshell would have to copy the table, only to throw it away.
            if self.depth.subshells == 0 && self.on(Setting::HASHALL) && !name.contains(&b'/') {
                self.count_hit(name, &found);
            }
        }
        let result = match found {
            Program::Own(_) => self.run_own(name, words),
            Program::File(path) => self.run_file(&path, words),
        };
        self.after_child();
        match result {
            Err(error) if error.code() == Code::BrokenPipe && self.traps.ignores_broken_pipe() => {
                self.print_error(&[name, &b": write error: Broken pipe\n"[..]].concat());
                Ok(1)
            }
            Err(error) if error.code() == Code::BrokenPipe => Ok(141),
            result => Ok(result?),
        }
    }

    pub(in crate::shell) fn run_own(&mut self, name: &[u8], words: &[Text]) -> Result<Status> {
        if let Some(command) = self.system.commands().get(name) {
            self.depth.replaceable = self.depth.replaceable && WRAPPERS.contains(&command.name);
            let arguments: Vec<BString> = words[1..].iter().map(|word| word[..].into()).collect();
            return command.invoke(&self.fs, self, &arguments);
        }
        match builtins::find(&Name::new(name)) {
            Some(builtin) => self.fork().live(|shell| builtin.invoke(shell, &words[1..])),
            None => self.run_shell(words),
        }
    }

    fn run_file(&mut self, file: &Text, words: &[Text]) -> Result<Status> {
        let real = self.fs.real_path(file).unwrap_or_default();
        if system_folder(path::parent(&real)).is_some() && self.is_own_program(path::file_name(&real)) {
            return self.run_own(path::file_name(&real), words);
        }
        let first_line = match self.first_line(file) {
            Ok(line) => line,
            Err(error) => {
                let status = if error.code() == Code::NotFound { 127 } else { 126 };
                return self.report(error.about(file)).map(|_| status);
            }
        };
        if first_line.starts_with("\u{feff}#!".as_bytes()) {
            return self
                .report(Error::invalid("cannot execute").about(file).hint(self.advice(&first_line)))
                .map(|_| 126);
        }
        let line =
            first_line.strip_prefix(b"#!").unwrap_or(b"/bin/bash").trim_with(|blank| blank == ' ' || blank == '\t');
        let (interpreter, argument) = line.split_at(line.find_byteset(" \t").unwrap_or(line.len()));
        let name = path::file_name(interpreter);
        if !self.is_own_program(name) {
            let error = Error::new(Code::NotFound, "cannot execute: required file not found").about(file);
            return self.report(error.hint(format!("{}: {}", interpreter.as_bstr(), self.advice(name)))).map(|_| 127);
        }
        let lead =
            [interpreter, argument.trim_ascii(), file].into_iter().filter(|word| !word.is_empty()).map(Text::from);
        let words: Vec<Text> = lead.chain(words[1..].iter().cloned()).collect();
        if self.is_refused(&words)? { Ok(126) } else { self.run_own(name, &words) }
    }

    /// The first line of a script, or why it can't be run.
    fn first_line(&self, file: &[u8]) -> Result<Vec<u8>> {
        if self.fs.stat(file)?.is_folder() {
            return Err(Code::IsADirectory.into());
        }
        if !self.fs.permits(file, Access::Execute) {
            return Err(Error::from(Code::PermissionDenied).at(&self.fs.absolute(file)));
        }
        let mut input = self.fs.open(file)?;
        let line = input.fill()?.split_str("\n").next().unwrap_or_default();
        if line.contains(&0) {
            return Err(Error::unsupported("cannot execute binary file").hint("grasp runs no host programs"));
        }
        Ok(line.to_vec())
    }
}

impl Shell for Interpreter {
    fn env(&self, name: &[u8]) -> Option<BString> {
        if name == b"_" { self.program_path() } else { None }.or_else(|| self.exported(&Name::new(name)))
    }

    fn environment(&self) -> Vec<(BString, BString)> {
        self.exports()
    }

    fn prepare(&self, launch: Launch) -> Result<Process> {
        Limit::Calls.check(self.depth.calls + 1)?;
        let mut child = self.clone();
        child.distrust();
        child.depth.calls += 1;
        child.fs = launch.fs;
        child.alarm = launch.alarm.or(child.alarm);
        if let Some(environment) = launch.environment {
            child.set_exports(environment);
        }
        let words: Vec<Text> = launch.words.into_iter().map(|word| Vec::from(word).into()).collect();
        Ok(Box::new(move || {
            let result = if words.is_empty() { Ok(0) } else { child.deeper(|child| child.run_program(&words, false)) };
            child.settle(result)
        }))
    }

    fn is_admin(&self) -> bool {
        self.admin != Admin::Never
    }

    fn system(&self) -> &Arc<dyn System> {
        &self.system
    }
}
