//! From the command line and the configuration to a namespace.

use std::io::IsTerminal;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::sync::Arc;

use bstr::ByteSlice;

use super::cli::Cli;
use super::repl::pager;
use crate::error::{Error, Result};
use crate::providers::host::private;
use crate::session::{Builder, MountSpec, Namespace, Session, config, locations};
use crate::shell::Interpreter;
use crate::stream::Limit;

pub fn namespace(cli: &Cli) -> Result<Namespace> {
    let mut builder = Limit::all().fold(Namespace::builder(), |builder, limit| builder.limit(limit, cli.limits[limit]));
    builder = add_environment(add_mounts(builder.admin(cli.admin), cli)?, cli)?;
    builder = builder.command(pager::LESS).command(pager::MORE);
    if let Some(cwd) = &cli.cwd {
        builder = builder.cwd(cwd.as_bytes());
    }
    if let Some(file) = &cli.audit {
        builder = builder.audit(file);
    }
    // The only way to read the umask is to set it. No other thread has started yet.
    let umask = rustix::process::umask(rustix::fs::Mode::empty());
    rustix::process::umask(umask);
    builder.umask = Some(umask.bits() as _);
    builder.build()
}

fn add_mounts(mut builder: Builder, cli: &Cli) -> Result<Builder> {
    builder.config_file = if cli.no_config { None } else { cli.config.clone().or_else(locations::config_file) };
    cli.config.iter().for_each(|file| private::hide(file));
    let file = builder.config_file.as_ref().filter(|file| cli.config.is_some() || file.exists());
    let mut specs = file.map_or_else(|| Ok(Vec::new()), |file| config::load(file))?;
    for text in &cli.mount {
        let spec = MountSpec::parse(text)?;
        // One that is replaced is never checked, so that a flag can stand in for a mount that is broken.
        match specs.iter_mut().find(|earlier| earlier.path().trim_end_matches('/') == spec.path().trim_end_matches('/'))
        {
            Some(earlier) => earlier.replace_with(spec),
            None => specs.push(spec),
        }
    }
    if specs.is_empty() {
        if !cli.serve {
            specs.push(
                MountSpec::new("/data", ".")
                    .with("mode", "ro")
                    .with("description", "The folder that grasp was started in"),
            );
        }
        if let Ok(folder) = locations::data_folder() {
            let source = format!("store:{}", folder.join("memory.db").display());
            specs.push(
                MountSpec::new("/memory", &source).with("description", "Notes that last from one run to the next"),
            );
            builder.default_memory = Some(source);
        }
    }
    Ok(specs.into_iter().fold(builder, Builder::mount_spec))
}

fn add_environment(mut builder: Builder, cli: &Cli) -> Result<Builder> {
    for (name, value) in std::env::vars_os() {
        if matches!(name.as_bytes(), b"LANG" | b"TZ" | b"TERM" | [b'L', b'C', b'_', ..])
            || name == "NO_COLOR" && std::io::stdout().is_terminal()
        {
            builder = builder.env(name.into_vec(), value.into_vec());
        }
    }
    for setting in &cli.env {
        builder = match setting.as_bytes().split_once_str("=") {
            Some((b"", _)) => return Err(Error::usage("--env needs a name before the =")),
            Some((name, value)) => builder.env(name, value),
            None => {
                let unset = || {
                    Error::invalid(format!("--env {0}: the variable is not set", setting.display()))
                        .hint("set it, or give NAME=VALUE")
                };
                builder.env(setting.as_bytes(), std::env::var_os(setting).ok_or_else(unset)?.into_vec())
            }
        };
    }
    Ok(builder)
}

/// Whose turns these are, outside an agent's session.
pub fn actor(cli: &Cli) -> Arc<str> {
    let given = cli.env.iter().rev().find_map(|setting| setting.to_str()?.strip_prefix("USER=").map(str::to_owned));
    format!("user:{}", given.or_else(|| std::env::var("USER").ok()).unwrap_or_default()).into()
}

/// Applies `-e`, `-u`, `-x`, `-n`, `-o` and `-l`.
pub fn configure(cli: &Cli, shell: &mut Interpreter) -> Result<()> {
    if cli.login {
        shell.run(b". /etc/profile; for profile in /etc/profile.d/*.sh ~/.profile; do [ ! -f \"$profile\" ] || . \"$profile\"; done; unset profile");
    }
    let flags = [("errexit", cli.errexit), ("nounset", cli.nounset), ("xtrace", cli.xtrace), ("noexec", cli.noexec)];
    let names =
        flags.iter().filter(|(_, on)| *on).map(|(name, _)| *name).chain(cli.shell_options.iter().map(String::as_str));
    names.into_iter().try_for_each(|name| shell.set_option(name, true))
}

/// An agent's session, with the command line's shell options.
pub fn session(cli: &Cli, namespace: &Namespace) -> Result<Session> {
    let session = namespace.session();
    session.with_shell(|shell| configure(cli, shell)).map(|()| session)
}
