//! What to say when a command does not exist.

use bstr::ByteSlice;

use crate::command::nearest;
use crate::error::{Code, Error};
use crate::shell::{Flow, Interpreter, builtin_names};
use crate::syntax::{Name, Text};

/// Host programs that people reach for, and what serves here.
const ALTERNATIVES: [(&str, &str); 12] = [
    ("python perl ruby node nodejs php lua deno bun", "try awk, jq, sed or bc"),
    ("curl wget nc ssh scp ping dig http", "it has no network beyond its mounts, which `mount` lists"),
    ("git gh", "a git: mount shows history as files, and `changes` and `diff` show edits"),
    ("vi vim nvim nano emacs ed code", "try edit, write, sed -i or patch"),
    ("sqlite psql mysql", "try sql on a database mount"),
    ("fd fdfind locate", "try find or glob"),
    ("ag ack", "try rg or grep -r"),
    ("ps top htop pgrep pkill killall", "try jobs and kill"),
    ("rsync", "try cp -a"),
    ("sudo su doas", "run the command without it"),
    ("7z lz rar", "try gzip, xz, zstd, zip or tar"),
    ("zsh dash ksh fish", "try bash"),
];

impl Interpreter {
    pub(super) fn not_found(&mut self, words: &[Text], typed: bool) -> Flow {
        let handler = Name::new("command_not_found_handle");
        if typed && let Some(function) = self.functions.get(&handler).cloned() {
            let words = std::iter::once(handler.text()).chain(words).cloned().collect();
            return Ok(self.fork().live(|shell| shell.call_function(function, words))?);
        }
        self.report(Error::new(Code::NotFound, "command not found").about(&words[0]))?;
        self.print_error(format!("grasp: {}\n", self.advice(&words[0])).as_bytes());
        Ok(127)
    }

    pub(in crate::shell) fn advice(&self, name: &[u8]) -> String {
        let name = name.to_str_lossy();
        if name.ends_with('\r') || name.starts_with('\u{feff}') {
            return "the script has CRLF line ends or a byte-order mark; dos2unix removes them".into();
        }
        if self.system.commands().get(name.as_bytes()).is_some() {
            return format!("{name} is in /usr/bin, which PATH does not list");
        }
        let unversioned = name.trim_end_matches(|last: char| last.is_ascii_digit() || last == '.');
        let alternative = ALTERNATIVES.iter().find(|(names, _)| names.split(' ').any(|known| known == unversioned));
        let commands = self.system.commands().sorted().into_iter().map(|command| command.name);
        let defined = self.defined_commands().filter_map(|name| name.to_str().ok());
        let known = commands.chain(builtin_names()).map(|name| name as &str).chain(defined);
        match (alternative, nearest(&name, known)) {
            (Some((_, advice)), _) => format!("no host programs run here; {advice}"),
            (None, Some(near)) => format!("no host programs run here; did you mean {near}?"),
            (None, None) => "no host programs run here; `help` lists the commands".into(),
        }
    }
}
