//! `jobs`, `wait` and `disown`.

use std::sync::Arc;

use bstr::ByteSlice;

use super::flags::Flags;
use super::for_each;
use crate::command::Status;
use crate::command::signal::{CHLD, CONT, INT};
use crate::error::{Error, Result};
use crate::shell::execute::integer;
use crate::shell::flow::invalid;
use crate::shell::jobs::{Job, wait_until};
use crate::shell::{Flow, Interpreter};
use crate::syntax::{Name, Text, print};

/// The job that `%1`, `%+`, `%-`, `%name` or `%?text` names.
pub fn find_job(shell: &Interpreter, specification: &[u8]) -> Result<Arc<Job>> {
    let mut newest_first = shell.jobs.listed().rev();
    let found = match specification.strip_prefix(b"%").unwrap_or(specification) {
        b"" | b"%" | b"+" => newest_first.next(),
        b"-" => newest_first.take(2).last(),
        text => newest_first.find(|job| {
            job.listing.as_ref().is_some_and(|(number, statement)| match (integer(text), text) {
                (Some(wanted), _) => wanted == *number as i64,
                (None, [b'?', part @ ..]) => print::statement(statement).contains_str(part),
                (None, _) => print::statement(statement).starts_with(text),
            })
        }),
    };
    found
        .cloned()
        .ok_or_else(|| invalid(if specification.is_empty() { b"current" } else { specification }, "no such job"))
}

fn is_stopped(shell: &Interpreter, job: &Job) -> bool {
    shell.controls_jobs() && shell.process.find(job.id).is_some_and(|process| process.is_stopped())
}

fn state(status: Option<Status>) -> String {
    match status {
        None => "Running".into(),
        Some(0) => "Done".into(),
        Some(129) => "Hangup".into(),
        Some(137) => "Killed".into(),
        Some(143) => "Terminated".into(),
        Some(status) => format!("Exit {status}"),
    }
}

pub fn jobs(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    let (flags, named) = Flags::parse(arguments, "lprsx")?;
    if flags.has(b'x') {
        let id =
            |word: &Text| find_job(shell, word).ok().filter(|_| word.starts_with(b"%")).map(|job| Text::number(job.id));
        let words = named.iter().map(|word| id(word).unwrap_or_else(|| word.clone()));
        return super::lookup::command(shell, &words.collect::<Vec<_>>());
    }
    let all: Vec<Arc<Job>> = shell.jobs.listed().cloned().collect();
    let chosen = if named.is_empty() {
        all.clone()
    } else {
        named.iter().map(|name| find_job(shell, name)).collect::<Result<_>>()?
    };
    for job in chosen {
        let (Some((number, statement)), status) = (&job.listing, job.status()) else { continue };
        let stopped = is_stopped(shell, &job);
        if (flags.has(b's') && !stopped) || (flags.has(b'r') && (stopped || status.is_some())) {
            continue;
        }
        if flags.has(b'p') {
            shell.print_line(&[&Text::number(job.id)])?;
            continue;
        }
        let mark = all.iter().rev().zip(['+', '-']).find(|(other, _)| other.id == job.id).map_or(' ', |(_, mark)| mark);
        let id = if flags.has(b'l') { job.id.to_string() } else { String::new() };
        let lead = format!("[{number}]{mark} {id} {:<24}", if stopped { "Stopped".into() } else { state(status) });
        shell.print_line(&[
            lead.as_bytes(),
            &print::statement(statement),
            if status.is_none() && !stopped { b" &" } else { b"" },
        ])?;
        if status.is_some() {
            shell.jobs.reap(|other| other.id == job.id);
        }
    }
    Ok(0)
}

/// The job that `fg` or `bg` is about, with its number and its command.
fn controlled_job(shell: &Interpreter, arguments: &[Text]) -> Result<(Arc<Job>, usize, Vec<u8>)> {
    if !shell.controls_jobs() {
        return Err(Error::invalid("no job control"));
    }
    let job = find_job(shell, Flags::parse(arguments, "")?.1.first().map_or(b"", |name| name))?;
    let listing = job.listing.as_ref().map(|(number, statement)| (*number, print::statement(statement)));
    let (number, command) = listing.unwrap_or_default();
    Ok((job, number, command))
}

pub fn fg(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    let (job, _, command) = controlled_job(shell, arguments)?;
    shell.print_line(&[&command])?;
    shell.process.find(job.id).inspect(|process| process.signal(CONT));
    let id = job.id;
    // In the foreground, the job gets the Ctrl-C that stops this wait.
    let ended =
        first_to_end(shell, &[job]).inspect_err(|_| _ = shell.process.find(id).inspect(|job| job.signal(INT)))?;
    Ok(ended.map_or_else(|status| status, |(_, status)| status))
}

pub fn bg(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    let (job, number, command) = controlled_job(shell, arguments)?;
    if !is_stopped(shell, &job) {
        return Ok(shell.complain(Error::invalid(format!("job {number} already in background"))).map(|_| 0)?);
    }
    shell.print_line(&[format!("[{number}]+ ").as_bytes(), &command, b" &"])?;
    shell.process.find(job.id).inspect(|process| process.signal(CONT));
    Ok(0)
}

pub fn suspend(_: &mut Interpreter, _: &[Text]) -> Flow {
    Err(Error::invalid("cannot suspend: no job control").into())
}

pub fn disown(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    let (flags, named) = Flags::parse(arguments, "har")?;
    let every: Vec<Text> = shell.jobs.listed().map(|job| Text::number(job.id)).collect();
    let current = [Text::default()];
    let chosen = if !named.is_empty() {
        named
    } else if flags.has(b'a') || flags.has(b'r') {
        &every
    } else {
        &current[..]
    };
    for_each(shell, chosen, |shell, name| {
        let by_id = shell.jobs.live.iter().find(|job| integer(name) == Some(job.id.into())).cloned();
        let job = by_id.map_or_else(|| find_job(shell, name), Ok)?;
        shell.jobs.reap(|other| other.id == job.id && !flags.has(b'h'));
        Ok(0)
    })
}

/// Waits for whichever of `jobs` ends first. `Err` holds the status of a wait that a trapped signal cut short.
fn first_to_end(shell: &mut Interpreter, jobs: &[Arc<Job>]) -> Result<Result<(u32, Status), Status>> {
    let first = || jobs.iter().filter_map(|job| Some((job.id, job.end()?))).min_by_key(|(_, (_, time))| *time);
    let interrupted = || {
        shell.process.pending().filter(|signal| {
            *signal != CHLD && shell.traps.actions.get(signal).is_some_and(|action| !action.is_empty())
        })
    };
    let outcome = wait_until(|| {
        interrupted().map(|signal| Err(128 + signal)).or_else(|| first().map(|(id, (status, _))| Ok((id, status))))
    })?;
    if let Ok((id, _)) = outcome {
        shell.jobs.reap(|job| job.id == id);
    }
    Ok(outcome)
}

pub fn wait(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    let (flags, named) = Flags::parse(arguments, "fnp:")?;
    if shell.jobs.inherited {
        (shell.jobs.live, shell.jobs.reaped) = Default::default();
    }
    if let Some(name) = flags.value(b'p') {
        shell.unset(&Name::new(name))?;
    }
    let mut jobs: Vec<Arc<Job>> =
        shell.jobs.live.iter().filter(|job| named.is_empty() && job.listing.is_some()).cloned().collect();
    if named.is_empty() && !flags.has(b'n') {
        jobs.append(&mut shell.jobs.lingering);
    }
    let mut last = (None, if flags.has(b'n') { 127 } else { 0 });
    for name in named {
        match (find_child(shell, name)?, flags.has(b'n')) {
            (Ok(job), true) => jobs.push(job),
            (Ok(job), false) => match first_to_end(shell, &[job])? {
                Ok((id, status)) => last = (Some(id), status),
                Err(status) => return Ok(status),
            },
            (Err(status), _) => last = (None, status),
        }
    }
    for group in jobs.chunks(if flags.has(b'n') { usize::MAX } else { 1 }) {
        match first_to_end(shell, group)? {
            Ok((id, status)) if flags.has(b'n') => last = (Some(id), status),
            Ok(_) => {}
            Err(status) => return Ok(status),
        }
    }
    if named.is_empty() && !flags.has(b'n') {
        shell.jobs.reaped = Arc::default();
    }
    if let (Some(name), Some(id)) = (flags.value(b'p'), last.0) {
        shell.assign_to(&name.into(), Text::number(id))?;
    }
    Ok(last.1)
}

/// The job that `name` stands for, or the status to give if it is gone or never was.
fn find_child(shell: &Interpreter, name: &Text) -> Result<Result<Arc<Job>, Status>> {
    let (error, status) = match integer(name).and_then(|id| u32::try_from(id).ok()) {
        Some(id) if let Some(job) = shell.jobs.live.iter().find(|job| job.id == id) => return Ok(Ok(job.clone())),
        Some(id) if let Some(ended) = shell.jobs.reaped.iter().rfind(|ended| ended.0 == id) => return Ok(Err(ended.1)),
        Some(id) => (Error::invalid(format!("pid {id} is not a child of this shell")), 127),
        None if name.starts_with(b"%") => match find_job(shell, name) {
            Ok(job) => return Ok(Ok(job)),
            Err(error) => (error, 127),
        },
        None => (invalid(format!("`{name}'"), "not a pid or valid job spec"), 1),
    };
    shell.complain(error).map(|_| Err(status))
}
