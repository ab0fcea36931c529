//! The REPL, driven through a pseudo-terminal.

use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use grasp::vfs::{Entry, Kind, Metadata};
use grasp::{Mount, Namespace, Provider};
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use crate::support::Sandbox;

const CURSOR_QUERY: &[u8] = b"\x1b[6n";

struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    _master: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    output: Receiver<Vec<u8>>,
    screen: vt100::Parser,
    raw: Vec<u8>,
    answers_queries: bool,
}

impl Terminal {
    fn start(sandbox: &Sandbox, args: &[&str], env: &[(&str, &str)]) -> Terminal {
        Terminal::with_program(sandbox, env!("CARGO_BIN_EXE_grasp").as_ref(), args, env)
    }

    fn with_program(sandbox: &Sandbox, program: &std::path::Path, args: &[&str], env: &[(&str, &str)]) -> Terminal {
        let pty = native_pty_system().openpty(PtySize { rows: 30, cols: 100, ..PtySize::default() }).unwrap();
        let mut command = CommandBuilder::new(program);
        command.args(args);
        command.cwd(sandbox.path(""));
        command.env_clear();
        command.env("HOME", sandbox.path("home"));
        [("TERM", "xterm")].iter().chain(env).for_each(|(name, value)| command.env(name, value));
        let (mut reader, (sender, output)) = (pty.master.try_clone_reader().unwrap(), channel());
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(count @ 1..) = reader.read(&mut buffer)
                && sender.send(buffer[..count].to_vec()).is_ok()
            {}
        });
        let (child, keyboard) = (pty.slave.spawn_command(command).unwrap(), pty.master.take_writer().unwrap());
        Terminal {
            child,
            keyboard,
            _master: pty.master,
            output,
            screen: vt100::Parser::new(30.try_into().unwrap(), 100.try_into().unwrap(), 0),
            raw: Vec::new(),
            answers_queries: true,
        }
    }

    #[track_caller]
    fn wait_until(&mut self, what: &str, shows: impl Fn(&vt100::Screen) -> bool) {
        while !shows(self.screen.screen()) {
            let Ok(bytes) = self.output.recv_timeout(Duration::from_secs(20)) else {
                panic!("no {what:?} in:\n{}", self.screen.screen().contents())
            };
            self.screen.process(&bytes);
            for _ in memchr::memmem::find_iter(&bytes, CURSOR_QUERY).filter(|_| self.answers_queries) {
                let (row, column) = self.screen.screen().cursor_position();
                write!(self.keyboard, "\x1b[{};{}R", row + 1, column + 1).unwrap();
            }
            self.raw.extend(bytes);
        }
    }

    /// Types `keys`, and waits until the screen has `text`.
    #[track_caller]
    fn expect(&mut self, keys: &str, text: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self.wait_until(text, |screen| screen.contents().contains(text));
    }

    /// Types `keys`, and waits until the screen ends with `text` and the cursor is just after it.
    #[track_caller]
    fn expect_end(&mut self, keys: &str, text: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        let before_cursor = |screen: &vt100::Screen| {
            screen.contents_between(0, 0, screen.cursor_position().0, screen.cursor_position().1)
        };
        self.wait_until(text, |screen| before_cursor(screen).trim_end().ends_with(text.trim_end()));
    }

    fn leave(mut self) {
        self.keyboard.write_all(b"\x04").unwrap();
        while self.output.recv_timeout(Duration::from_secs(20)).is_ok() {}
        assert!(self.child.try_wait().unwrap().is_some() || self.child.wait().is_ok());
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if self.child.try_wait().unwrap().is_none() {
            self.child.kill().unwrap();
        }
    }
}

#[test]
fn tab_completes_by_position() {
    let sandbox = Sandbox::new();
    sandbox.write("w/my notes.txt", "hello there\n");
    sandbox.write("w/my papers/\x1b]0;title\x07", "");
    let mut terminal = Terminal::start(&sandbox, &["-m", "/w:w"], &[]);
    terminal.expect("", "Tab completes");
    terminal.expect_end("", "/w (rw) $ ");
    terminal.expect_end("echo $(sha256\t", "$(sha256sum ");
    terminal.expect_end("< my\\ n\t", "< my\\ notes.txt ");
    terminal.expect_end("\x15cat \"my n\t", "cat \"my notes.txt\" ");
    terminal.expect_end("\r", "hello there\n/w (rw) $ ");
    terminal.expect_end(".actions/archive --f\t", "archive --format ");
    terminal.expect_end("\x15run .actions/checksum --al\t", "checksum --algorithm ");
    terminal.expect_end("\x15", "$ ");
    terminal.expect("sort --re\t", "sort --reverse");
    terminal.expect_end("\x15echo $SHEL\t", "$SHELL");
    terminal.expect_end("\x03", "$ ");
    terminal.expect_end("cd \t", "cd my\\ papers/");
    terminal.expect_end("\r", "/w/my papers (rw) $ ");
    terminal.expect_end("ls; cat *x; find; tree; grep -rL x .; mkdir *; echo done\r", "done\n/w/my papers (rw) $ ");
    assert!(memchr::memmem::find(&terminal.raw, b"\x1b]0;").is_none(), "{}", terminal.raw.escape_ascii());
}

#[test]
fn open_commands_continue_and_ctrl_c_stops_only_the_command() {
    let sandbox = Sandbox::new();
    let mut terminal = Terminal::start(&sandbox, &["-m", "/m:memfs:cow=memfs"], &[]);
    terminal.expect_end("", "/m (cow) $ ");
    terminal.expect_end("for i in 1 2; do\r", "\n> ");
    terminal.expect_end("cat <<E > f$i\r", "f$i\n> ");
    terminal.expect_end("\x1b[200~n$i\nE\ndone\x1b[201~", "> done");
    terminal.expect_end("\r", "(cow) 2 changes $ ");
    terminal.expect("echo $((6 * 7)); yes | sort | uniq\r", "42");
    terminal.expect_end("\x03", "2 changes [130] $ ");
    terminal.expect_end("f() { changes apply; }; f\r", "[1] $ ");
    terminal.expect_end("changes apply; cat f2\r", "n2\n/m (cow) $ ");
    terminal.expect("seq 100 | less\r", "29\n:");
    terminal.expect("/^77\r", "(END)");
    terminal.expect_end("q", "less\n/m (cow) $ ");
    terminal.leave();
}

#[test]
fn history_lasts_between_runs_with_no_password_and_for_its_owner_alone() {
    let sandbox = Sandbox::new();
    sandbox.write("home/.config/grasp/rc", "PS1='\\W> '\r\nalias hi='echo from rc'\r\n");
    let mut terminal = Terminal::start(&sandbox, &[], &[]);
    terminal.expect_end("", "data> ");
    terminal.expect_end("mount ftp://me:hunter2@host /x 2>/dev/null; echo tried\r", "tried\ndata> ");
    terminal.expect_end("hi there\r", "from rc there\ndata> ");
    terminal.leave();
    let file = "home/.local/share/grasp/history";
    assert!(!sandbox.read(file).to_string().contains("hunter2"));
    assert_eq!(std::fs::metadata(sandbox.path(file)).unwrap().permissions().mode() & 0o777, 0o600);

    let mut terminal = Terminal::start(&sandbox, &[], &[]);
    terminal.expect_end("", "data> ");
    terminal.expect_end("\x1b[A", "data> hi there");
    terminal.expect("\x15\x12tried", "me:***@host");
}

#[test]
fn a_dumb_or_silent_terminal_gets_a_plain_prompt() {
    for term in ["dumb", "xterm"] {
        let sandbox = Sandbox::new();
        let mut terminal = Terminal::start(&sandbox, &["-m", "/m:memfs"], &[("TERM", term)]);
        terminal.answers_queries = false;
        terminal.expect("echo $((6 * 7))\r", "42");
        terminal.expect_end("echo 'a\r", "> ");
        terminal.expect_end("b'; false\r", "a\nb\n/m (rw) [1] $ ");
        terminal.expect_end("junk\x03", "^C\n/m (rw) [1] $ ");
        assert!(term != "dumb" || !terminal.raw.contains(&0x1b));
        terminal.leave();
    }
}

struct Slow;

impl Provider for Slow {
    fn stat(&self, _: &[u8]) -> grasp::Result<Metadata> {
        Ok(Metadata::folder())
    }

    fn list(&self, _: &[u8]) -> grasp::Result<Vec<Entry>> {
        while !std::path::Path::new("go").exists() {
            std::thread::sleep(Duration::from_millis(10));
        }
        Ok(vec![Entry::new("late", Kind::Folder)])
    }
}

#[test]
#[ignore = "the program that the next test drives"]
fn repl_on_a_slow_mount() {
    let namespace =
        Namespace::builder().mount("/m:memfs").mount_custom(Mount::new("/slow", Arc::new(Slow))).build().unwrap();
    assert_eq!(grasp::frontends::cli::interact(&namespace).unwrap(), 0);
}

#[test]
fn typing_goes_on_while_a_slow_mount_is_listed() {
    let (sandbox, this) = (Sandbox::new(), std::env::current_exe().unwrap());
    let mut terminal =
        Terminal::with_program(&sandbox, &this, &["--ignored", "--nocapture", "repl_on_a_slow_mount"], &[]);
    terminal.expect_end("", "$ ");
    terminal.expect("ls /slow/", "ls /slow/");
    // Had Tab waited for the listing, this letter would never show.
    terminal.expect("\tl", "ls /slow/l");
    assert!(!terminal.screen.screen().contents().contains("late"));
    sandbox.write("go", "");
    terminal.expect("", "late");
}
