//! A namespace: the mounts, commands and limits that its sessions share.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::{BString, ByteSlice};

use super::audit::Audit;
use super::services::Services;
use super::{MountSpec, Session, manual, system_mounts};
use crate::command::{Command, Registry};
use crate::error::Result;
use crate::shell::{Admin, Interpreter};
use crate::stream::{Descriptors, Limit, Limits};
use crate::vfs::{Fs, Mount, Tree, Watch, path};

type Hook = Box<dyn Fn(&[BString]) -> Result<()> + Send + Sync>;

const DEFAULT_USER: &str = "user";

/// Mounts and commands on which any number of sessions can be opened. It is cheap to clone.
#[derive(Clone)]
pub struct Namespace(pub(super) Arc<Shared>);

pub(super) struct Shared {
    mounts: Vec<Arc<Mount>>,
    system_mounts: Vec<Arc<Mount>>,
    environment: Vec<(BString, BString)>,
    home: String,
    cwd: BString,
    admin: bool,
    umask: u32,
    pub commands: Arc<Registry>,
    pub limits: Arc<Limits>,
    pub user: String,
    pub hooks: Vec<Hook>,
    pub audit: Option<Audit>,
    pub config_file: Option<PathBuf>,
    /// The source of `/memory`, if it is mounted only because nothing else was asked for.
    pub default_memory: Option<String>,
}

enum Pending {
    Ready(Box<Mount>),
    Described(Box<MountSpec>),
    Text(String),
}

/// Collects what a [`Namespace`] is made of.
#[derive(Default)]
pub struct Builder {
    mounts: Vec<Pending>,
    commands: Vec<Command>,
    environment: Vec<(BString, BString)>,
    cwd: Option<BString>,
    admin: bool,
    limits: Limits,
    hooks: Vec<Hook>,
    audit: Option<PathBuf>,
    pub(crate) umask: Option<u32>,
    pub(crate) config_file: Option<PathBuf>,
    pub(crate) default_memory: Option<String>,
}

impl Builder {
    /// Mounts `PATH:SOURCE[:MODE]`, as `--mount` does. Of two mounts at one path, the later wins.
    pub fn mount(mut self, text: impl Into<String>) -> Builder {
        self.mounts.push(Pending::Text(text.into()));
        self
    }

    /// Mounts a source with settings, as the configuration file does.
    pub fn mount_spec(mut self, spec: MountSpec) -> Builder {
        self.mounts.push(Pending::Described(spec.into()));
        self
    }

    /// Mounts a provider of your own.
    pub fn mount_custom(mut self, mount: Mount) -> Builder {
        self.mounts.push(Pending::Ready(mount.into()));
        self
    }

    /// Adds a command, in place of any of the same name.
    pub fn command(mut self, command: Command) -> Builder {
        self.commands.push(command);
        self
    }

    /// Sets an environment variable. Sessions see nothing of the host's environment.
    pub fn env(mut self, name: impl Into<BString>, value: impl Into<BString>) -> Builder {
        let name = name.into();
        self.environment.retain(|(known, _)| *known != name);
        self.environment.push((name, value.into()));
        self
    }

    /// Sets the folder that sessions start in. The default is the first mount.
    pub fn cwd(self, folder: impl Into<BString>) -> Builder {
        Builder { cwd: Some(folder.into()), ..self }
    }

    /// Lets scripts mount any source, unmount, apply changes and prune versions.
    pub fn admin(self, admin: bool) -> Builder {
        Builder { admin, ..self }
    }

    /// Changes a limit.
    pub fn limit(mut self, limit: Limit, value: u64) -> Builder {
        self.limits[limit] = value;
        self
    }

    /// Calls `hook` with the words of each command before it runs. An error refuses the command.
    pub fn before_command(mut self, hook: impl Fn(&[BString]) -> Result<()> + Send + Sync + 'static) -> Builder {
        self.hooks.push(Box::new(hook));
        self
    }

    /// Appends a JSON line for each call to this host file.
    pub fn audit(self, file: impl AsRef<Path>) -> Builder {
        Builder { audit: Some(file.as_ref().to_owned()), ..self }
    }

    /// Checks it all. No mount but a host folder is touched until it is used.
    pub fn build(self) -> Result<Namespace> {
        let build = |pending| match pending {
            Pending::Ready(mount) => Ok(*mount),
            Pending::Described(spec) => spec.build(&self.limits),
            Pending::Text(text) => MountSpec::parse(&text)?.build(&self.limits),
        };
        let mounts = self.mounts.into_iter().map(|pending| build(pending).map(Arc::new)).collect::<Result<Vec<_>>>()?;
        let mut commands = crate::commands::registry();
        [manual::HELP, manual::MAN].into_iter().chain(self.commands).for_each(|command| commands.add(command));
        let commands = Arc::new(commands);

        let mut environment = self.environment;
        let mut setting = |name: &str, default: &str| match environment.iter().find(|(known, _)| known == name) {
            Some((_, value)) => value.to_string(),
            None => environment.push_mut((name.into(), default.into())).1.to_string(),
        };
        let user = setting("USER", DEFAULT_USER);
        let home = setting("HOME", &format!("/home/{user}"));
        setting("PATH", system_mounts::PATH);
        setting("SHELL", "/bin/bash");

        let mut shared = Shared {
            cwd: mounts.first().map_or_else(|| home.as_str().into(), |mount| mount.path().into()),
            system_mounts: system_mounts::shared(&commands, &user, &home).into(),
            audit: self.audit.as_deref().map(Audit::open).transpose()?,
            limits: Arc::new(self.limits),
            umask: self.umask.unwrap_or(0o022),
            admin: self.admin,
            hooks: self.hooks,
            config_file: self.config_file,
            default_memory: self.default_memory,
            mounts,
            environment,
            commands,
            home,
            user,
        };
        if let Some(cwd) = self.cwd {
            shared.cwd = shared.enter(&cwd).map_err(|error| error.doing("cannot start in", &cwd))?;
        }
        Ok(Namespace(Arc::new(shared)))
    }
}

impl Shared {
    fn fs(&self, fds: Descriptors) -> Fs {
        let tree = Arc::new_cyclic(|tree| {
            let own = [
                system_mounts::scratch("/tmp", &self.limits),
                system_mounts::scratch(&self.home, &self.limits),
                system_mounts::meta(tree.clone()),
                system_mounts::agents(tree.clone()),
                system_mounts::proc(tree.clone(), self.limits.clone()),
            ];
            // Inside a user's mount, other than one on `/`, ours would cover the user's files.
            let is_free = |ours: &Arc<Mount>| {
                !self
                    .mounts
                    .iter()
                    .any(|mount| mount.path() != "/" && path::within(ours.path(), mount.path()).is_some())
            };
            let ours = self.system_mounts.iter().cloned().chain(own).filter(is_free);
            Tree::new(ours.chain(self.mounts.iter().cloned()))
        });
        Fs::new(tree, &self.cwd, fds).with_umask(self.umask)
    }

    /// The folder that `folder` leads to. A mount point is taken on trust, so that its mount need not connect.
    fn enter(&self, folder: &[u8]) -> Result<BString> {
        if self.mounts.iter().any(|mount| mount.path() == path::trim_end(folder).as_bstr()) {
            return Ok(path::trim_end(folder).into());
        }
        let mut fs = self.fs(Descriptors::default());
        fs.set_cwd(folder).map(|()| fs.cwd().into())
    }
}

impl Namespace {
    /// Starts describing one.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// Opens a session, with a folder, variables, `/tmp` and `$HOME` of its own.
    pub fn session(&self) -> Session {
        Session::new(self.clone())
    }

    /// Follows the changes that any session makes at or below `folder`.
    pub fn watch(&self, folder: impl AsRef<[u8]>) -> Watch {
        Tree::new(self.0.mounts.iter().cloned()).watch(&path::clean(b"/", folder.as_ref()))
    }

    /// A view of the files with no shell, and with scratch folders of its own.
    pub fn files(&self) -> Fs {
        self.0.fs(Descriptors::default())
    }

    /// The commands that are not the shell's own builtins.
    pub fn commands(&self) -> Arc<Registry> {
        self.0.commands.clone()
    }

    /// A shell on these descriptors.
    pub(crate) fn interpreter(&self, fds: Descriptors) -> Interpreter {
        let services = Arc::new(Services::new(self.clone()));
        let mut shell = Interpreter::new(services, self.0.fs(fds), self.0.environment.clone());
        shell.set_admin(if self.0.admin { Admin::Always } else { Admin::Never });
        shell
    }
}
