//! The commands that run inside the shell, because they read or change its state.

mod aliases;
mod compgen;
mod complete;
mod control;
mod declare;
mod echo;
mod flags;
mod folders;
mod getopts;
mod history;
mod jobs;
mod lookup;
mod mapfile;
mod printf;
mod read;
mod resources;
mod settings;
mod signals;
mod test;
mod unset;

use std::sync::LazyLock;

pub(super) use self::read::read;
use super::{Flow, Interpreter, Stop};
use crate::error::Code;
use crate::syntax::{Name, NameMap, Text};

type Run = fn(&mut Interpreter, &[Text]) -> Flow;

/// A builtin.
pub struct Builtin {
    /// What it is called.
    pub name: &'static str,
    /// What follows the name in its usage line.
    pub usage: &'static str,
    /// What it does, in a few words.
    pub summary: &'static str,
    run: Run,
}

const fn builtin(name: &'static str, run: Run, usage: &'static str, summary: &'static str) -> Builtin {
    Builtin { name, usage, summary, run }
}

const DECLARE_USAGE: &str = "[-aAfFgiIlnprtux] [name[=value] ...]";
const MAPFILE_USAGE: &str =
    "[-d delim] [-n count] [-O origin] [-s count] [-t] [-u fd] [-C callback] [-c quantum] [array]";

#[rustfmt::skip]
static BUILTINS: &[Builtin] = &[
    builtin(".", control::source, "filename [arguments]", "run a file's commands in this shell"),
    builtin(":", |_, _| Ok(0), "[arguments]", "do nothing, and succeed"),
    builtin("[", test::bracket, "arg... ]", "test files, strings and numbers"),
    builtin("alias", aliases::alias, "[-p] [name[=value] ... ]", "define or show aliases"),
    builtin("bg", jobs::bg, "[job_spec]", "let a stopped job go on"),
    builtin("break", control::break_loop, "[n]", "leave a loop"),
    builtin("builtin", lookup::builtin, "[shell-builtin [arg ...]]", "run a builtin, not a function of the same name"),
    builtin("caller", control::caller, "[expr]", "show where the running function was called"),
    builtin("cd", folders::cd, "[-L|[-P [-e]]] [dir]", "change the current folder"),
    builtin("command", lookup::command, "[-pVv] command [arg ...]", "run or describe a command, ignoring functions"),
    builtin("compgen", compgen::compgen, "[-abcdefgjksuv] [-o option] [-A action] [-G globpat] [-W wordlist] [-F function] [-C command] [-X filterpat] [-P prefix] [-S suffix] [word]", "list the names that start with a word"),
    builtin("complete", complete::complete, "[-pr] [options] [name ...]", "record how a command is completed"),
    builtin("compopt", complete::compopt, "[-o|+o option] [-DEI] [name ...]", "change or show the options that complete recorded"),
    builtin("continue", control::continue_loop, "[n]", "go to a loop's next turn"),
    builtin("declare", declare::declare, DECLARE_USAGE, "set or show variables and their attributes"),
    builtin("dirs", folders::dirs, "[-clpv] [+N] [-N]", "show the folder stack"),
    builtin("disown", jobs::disown, "[-h] [-ar] [jobspec ... | pid ...]", "take jobs off the list"),
    builtin("echo", echo::echo, "[-neE] [arg ...]", "print words"),
    builtin("enable", lookup::enable, "[-a] [-nps] [name ...]", "turn builtins on or off"),
    builtin("eval", control::eval, "[arg ...]", "run words as commands"),
    builtin("exec", control::exec, "[-cl] [-a name] [command [argument ...]] [redirection ...]", "keep redirections, or run a command and exit"),
    builtin("exit", control::exit, "[n]", "end the shell"),
    builtin("export", declare::export, "[-fn] [name[=value] ...] or export -p", "pass variables to commands"),
    builtin("false", |_, _| Ok(1), "", "do nothing, and fail"),
    builtin("fc", history::fc, "-l [-nr] [first] [last] or fc -s [pat=rep] [command]", "list lines of the history, or run one again"),
    builtin("fg", jobs::fg, "[job_spec]", "let a job go on, and wait for it"),
    builtin("getopts", getopts::getopts, "optstring name [arg ...]", "read the next option of a script"),
    builtin("hash", lookup::hash, "[-lr] [-p pathname] [-dt] [name ...]", "remember or show where commands are"),
    builtin("history", history::history, "[-c] [-d offset] [n] or history -arw filename or history -ps arg [arg...]", "show or change the list of typed lines"),
    builtin("jobs", jobs::jobs, "[-lprs] [jobspec ...] or jobs -x command [args]", "list background jobs"),
    builtin("kill", signals::kill, "[-s sigspec | -n signum | -sigspec] pid | jobspec ... or kill -l [sigspec]", "send a signal to a job"),
    builtin("let", control::let_arithmetic, "arg [arg ...]", "evaluate arithmetic"),
    builtin("local", declare::local, "[option] name[=value] ...", "make variables that belong to a function"),
    builtin("logout", control::logout, "[n]", "end a login shell"),
    builtin("mapfile", mapfile::mapfile, MAPFILE_USAGE, "read lines into an array"),
    builtin("popd", folders::popd, "[-n] [+N | -N]", "take a folder off the stack"),
    builtin("printf", printf::printf, "[-v var] format [arguments]", "print by a format"),
    builtin("pushd", folders::pushd, "[-n] [+N | -N | dir]", "put a folder on the stack, and go there"),
    builtin("pwd", folders::pwd, "[-LP]", "print the current folder"),
    builtin("read", read::read, "[-ers] [-a array] [-d delim] [-i text] [-n nchars] [-N nchars] [-p prompt] [-t timeout] [-u fd] [name ...] or read PATH...", "read a line into variables, or print files"),
    builtin("readarray", mapfile::mapfile, MAPFILE_USAGE, "read lines into an array"),
    builtin("readonly", declare::readonly, "[-aAf] [name[=value] ...] or readonly -p", "stop variables from changing"),
    builtin("return", control::return_status, "[n]", "leave a function or a sourced file"),
    builtin("set", settings::set, "[-abefhkmnptuvxBCEHPT] [-o option-name] [--] [-] [arg ...]", "set options and positional parameters"),
    builtin("shift", settings::shift, "[n]", "drop positional parameters"),
    builtin("shopt", settings::shopt, "[-pqsu] [-o] [optname ...]", "set or show further options"),
    builtin("source", control::source, "filename [arguments]", "run a file's commands in this shell"),
    builtin("suspend", jobs::suspend, "[-f]", "fail, since nothing could wake the shell"),
    builtin("test", test::test, "[expr]", "test files, strings and numbers"),
    builtin("times", resources::times, "", "show processor time"),
    builtin("trap", signals::trap, "[-lp] [[arg] signal_spec ...]", "run a command on a signal, an error or exit"),
    builtin("true", |_, _| Ok(0), "", "do nothing, and succeed"),
    builtin("type", lookup::describe_type, "[-afptP] name [name ...]", "say what a name would run"),
    builtin("typeset", declare::declare, DECLARE_USAGE, "set or show variables and their attributes"),
    builtin("ulimit", resources::ulimit, "[-SHacdefilmnpqrstuvxR] [limit]", "show or set limits"),
    builtin("umask", resources::umask, "[-p] [-S] [mode]", "set or show the permissions that new files lack"),
    builtin("unalias", aliases::unalias, "[-a] name [name ...]", "remove aliases"),
    builtin("unset", unset::unset, "[-f] [-v] [-n] [name ...]", "remove variables or functions"),
    builtin("wait", jobs::wait, "[-fn] [-p var] [id ...]", "wait for background jobs"),
];

/// Every builtin, in order of name.
pub fn builtins() -> &'static [Builtin] {
    BUILTINS
}

/// Their names.
pub fn builtin_names() -> impl Iterator<Item = &'static str> {
    BUILTINS.iter().map(|builtin| builtin.name)
}

#[inline]
pub(super) fn find(name: &Name) -> Option<&'static Builtin> {
    static BY_NAME: LazyLock<NameMap<&Builtin>> =
        LazyLock::new(|| BUILTINS.iter().map(|builtin| (Name::new(builtin.name), builtin)).collect());
    BY_NAME.get(name).copied()
}

/// Whether POSIX counts it as a special builtin, whose assignments last.
pub(super) fn is_special(name: &[u8]) -> bool {
    ". : break continue eval exec exit export readonly return set shift source times trap unset"
        .split(' ')
        .any(|special| special.as_bytes() == name)
}

impl Builtin {
    /// Its usage line.
    pub fn synopsis(&self) -> String {
        format!("{} {}", self.name, self.usage).trim_end().into()
    }

    /// What `--help` prints.
    pub fn help(&self) -> String {
        format!("{}: {}\n    {}\n", self.name, self.synopsis(), self.summary)
    }

    /// Runs it on `arguments`, which leave out its name. An error is reported, and becomes its status.
    #[inline]
    pub(super) fn invoke(&self, shell: &mut Interpreter, arguments: &[Text]) -> Flow {
        if arguments.first().is_some_and(|first| first == "--help")
            && !matches!(self.name, ":" | "[" | "echo" | "false" | "test" | "true")
        {
            return Ok(shell.print(self.help().as_bytes()).map(|()| 2)?);
        }
        let outer = std::mem::replace(&mut shell.builtin, self.name);
        let result = (self.run)(shell, arguments);
        shell.builtin = outer;
        let Err(Stop::Error(error)) = result else { return result };
        if error.code() != Code::Usage {
            return Ok(shell.report_from(self.name, error)?);
        }
        if error.has_subject() {
            shell.report_from(self.name, error)?;
        }
        shell.print_error(format!("{}: usage: {}\n", self.name, self.synopsis()).as_bytes());
        Ok(2)
    }
}

/// Does `each` to every operand. One that fails is reported, and the rest go on.
fn for_each(shell: &mut Interpreter, operands: &[Text], mut each: impl FnMut(&mut Interpreter, &Text) -> Flow) -> Flow {
    operands.iter().try_fold(0, |status, operand| {
        let result = each(shell, operand);
        Ok(shell.attempt(shell.builtin, result)?.unwrap_or(1).max(status))
    })
}
