//! Runs one command on the host's files: `grasp COMMAND ARG…`.

use std::os::unix::ffi::OsStringExt;
use std::sync::Arc;

use bstr::BString;
use grasp::command::{Launch, Process, Registry, Shell, System};
use grasp::providers::host::{HostFolder, stdio};
use grasp::vfs::{Fs, Mode, Mount, Tree};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

struct Bare(Registry);

impl System for Bare {
    fn commands(&self) -> &Registry {
        &self.0
    }
    fn user(&self) -> &str {
        "root"
    }
    fn new_mount(&self, _: &str, _: &str, _: &[&str]) -> grasp::Result<Mount> {
        Err(grasp::Code::Unsupported.into())
    }
    fn save_mount(&self, _: &str, _: &str, _: &[&str]) -> grasp::Result<String> {
        Err(grasp::Code::Unsupported.into())
    }
    fn scratch_file(&self) -> grasp::Result<std::fs::File> {
        Ok(tempfile::tempfile()?)
    }
}

#[derive(Clone)]
struct NoShell(Arc<dyn System>);

impl Shell for NoShell {
    fn env(&self, name: &[u8]) -> Option<BString> {
        self.environment().into_iter().find(|(key, _)| key == name).map(|(_, value)| value)
    }
    fn environment(&self) -> Vec<(BString, BString)> {
        std::env::vars_os().map(|(key, value)| (key.into_vec().into(), value.into_vec().into())).collect()
    }
    fn prepare(&self, launch: Launch) -> grasp::Result<Process> {
        let shell = self.clone();
        Ok(Box::new(move || match shell.0.commands().get(&launch.words[0]) {
            Some(command) => command.invoke(&launch.fs, &shell, &launch.words[1..]),
            None => Ok(127),
        }))
    }
    fn is_admin(&self) -> bool {
        false
    }
    fn system(&self) -> &Arc<dyn System> {
        &self.0
    }
}

fn main() -> grasp::Result<std::process::ExitCode> {
    let root = Mount::new("/", Arc::new(HostFolder::open("/".as_ref())?)).with_mode(Mode::ReadWrite);
    let mut dev = Mount::new("/dev", Arc::new(grasp::providers::system::Devices)).with_mode(Mode::ReadWrite);
    dev.system = true;
    let tree = Arc::new(Tree::new([root, dev].map(Arc::new)));
    let fs = Fs::new(tree, &std::env::current_dir()?.into_os_string().into_vec(), stdio::descriptors());
    let words = std::env::args_os().skip(1).map(|word| word.into_vec().into()).collect();
    let shell = NoShell(Arc::new(Bare(grasp::commands::registry())));
    let status = shell.prepare(Launch { words, fs, environment: None })?();
    Ok(status.unwrap_or_else(|error| error.fatal_status().unwrap_or(1)).into())
}
