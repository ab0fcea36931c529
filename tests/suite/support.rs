//! Running the real program in a scratch folder.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use bstr::BString;
use tempfile::TempDir;

/// A scratch folder that is both the current folder and the home of the program.
pub struct Sandbox(TempDir);

/// How a run ended.
#[derive(Debug)]
pub struct Run {
    pub status: i32,
    pub stdout: BString,
    pub stderr: BString,
}

impl Sandbox {
    pub fn new() -> Sandbox {
        Sandbox(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Writes a file, making its folders.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> BString {
        std::fs::read(self.path(name)).unwrap().into()
    }

    /// The program with these arguments, and none of the tester's environment.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_grasp"));
        self.prepare(command.args(args));
        command
    }

    /// Gives any program the sandbox's folder and environment.
    pub fn prepare<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command.current_dir(self.0.path()).env_clear().env("HOME", self.path("home")).env("USER", "tester");
        command
            .env("PATH", std::env::var_os("PATH").unwrap_or_default())
            .env("LC_ALL", "C.UTF-8")
            .env("TZ", "UTC")
            .stdin(Stdio::null())
    }

    pub fn run(&self, args: &[&str]) -> Run {
        Run::of(&mut self.command(args))
    }

    pub fn run_with_input(&self, args: &[&str], input: impl AsRef<[u8]>) -> Run {
        let mut child =
            self.command(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref());
        std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output().unwrap().into()
        })
    }

    /// Runs a script in `/m`, which is mounted with these lines of configuration.
    pub fn run_mount(&self, settings: &str, script: &str) -> Run {
        self.write("mounts.toml", format!("[[mount]]\npath = '/m'\n{settings}\n"));
        self.run(&["--config", "mounts.toml", "-c", script])
    }

    /// Runs a script on these `PATH:SOURCE[:MODE]` mounts. Words that start with `--` are passed as options.
    pub fn script(&self, mounts: &[&str], script: &str) -> Run {
        let flags = mounts.iter().flat_map(|&word| (!word.starts_with("--")).then_some("-m").into_iter().chain([word]));
        self.run(&flags.chain(["-c", script]).collect::<Vec<_>>())
    }
}

impl From<std::process::Output> for Run {
    fn from(output: std::process::Output) -> Run {
        Run { status: output.status.code().unwrap_or(-1), stdout: output.stdout.into(), stderr: output.stderr.into() }
    }
}

impl Run {
    pub fn of(command: &mut Command) -> Run {
        command.output().unwrap().into()
    }

    /// The output of a run that must have succeeded with nothing on stderr.
    #[track_caller]
    pub fn ok(self) -> String {
        assert!(self.status == 0 && self.stderr.is_empty(), "{self:?}");
        self.stdout.to_string()
    }

    /// Checks that it failed with a message that has `words` in it.
    #[track_caller]
    pub fn fails_with(self, words: &str) -> Run {
        assert!(self.status != 0 && self.stderr.to_string().contains(words), "expected {words:?} from {self:?}");
        self
    }
}

/// A path within the project.
pub fn project_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
}
