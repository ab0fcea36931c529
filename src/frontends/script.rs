//! Running a script from `-c`, a file or stdin, on the process's own streams.

use std::io::Write;
use std::os::unix::ffi::OsStrExt;

use bstr::BString;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::cli::Cli;
use super::setup;
use crate::command::Status;
use crate::error::{Code, Error, Result};
use crate::providers::host::stdio;
use crate::session::Namespace;
use crate::stream::Cancel;

pub fn run(cli: &Cli, namespace: &Namespace) -> Result<Status> {
    let mut operands = cli.operands.iter().map(|word| BString::from(word.as_bytes()));
    let first = if cli.from_stdin { None } else { operands.next() };
    let script = match &first {
        Some(script) if cli.command => Some(script.to_vec()),
        Some(_) => match std::fs::read(&cli.operands[0]).map_err(Error::from) {
            Ok(text) => Some(text),
            Err(error) => {
                writeln!(std::io::stderr(), "grasp: {}: {error}", cli.operands[0].display())?;
                return Ok(if error.code() == Code::NotFound { 127 } else { 126 });
            }
        },
        None => None,
    };
    let name = if cli.command { operands.next() } else { first.clone() };

    let cancel = Cancel::default();
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        signal_hook::flag::register_usize(signal, cancel.signal_cell(), signal as usize)?;
    }
    let task = namespace.begin_turn(setup::actor(cli), cancel);
    let turn = task.turn.clone();
    let fds = stdio::descriptors();
    let stdin = fds.get_or_closed(0);
    let mut shell = namespace.interpreter(fds);
    shell.set_arguments(name.unwrap_or_else(|| "grasp".into()), operands);
    if let Some(path) = first.as_ref().filter(|_| !cli.command && script.is_some()) {
        shell.set_script(path);
    }
    let status = task.run(|| {
        setup::configure(cli, &mut shell)?;
        let outcome = match &script {
            Some(script) => shell.run(script),
            None => shell.run_fd(stdin.clone()),
        };
        Result::<_>::Ok(shell.finish(outcome.status))
    })?;
    stdio::release_input(&stdin);
    namespace.end_turn(&turn, first.as_ref().map_or(b"-", |first| first), status)?;
    Ok(status)
}
