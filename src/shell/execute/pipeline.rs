//! Pipelines, `!` and `time`. All stages run at once: the last on this thread, the others on the pool's.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::stream::processor_time;
use smallvec::SmallVec;

use crate::command::Status;
use crate::command::signal::ERR;
use crate::error::{Code, Result};
use crate::shell::{Flow, Interpreter, Setting, Stop};
use crate::stream::{self, Fd, Handle};
use crate::syntax::{Command, Form, Kind, Name, Pipeline, Timing};

const BASH_FORMAT: &str = "\nreal\t%3lR\nuser\t%3lU\nsys\t%3lS";
const POSIX_FORMAT: &str = "real %2R\nuser %2U\nsys %2S";

enum Stage {
    Done(Status),
    Running(Handle<Status>),
}

impl Interpreter {
    #[inline]
    pub(super) fn pipeline(&mut self, pipeline: &Pipeline) -> Flow {
        match pipeline.timed {
            None => self.untimed(pipeline),
            Some(timing) => self.timed(pipeline, timing),
        }
    }

    #[inline]
    fn untimed(&mut self, pipeline: &Pipeline) -> Flow {
        let run = |shell: &mut Self| match &pipeline.commands[..] {
            [] => Ok(0),
            [command] => shell.command(command),
            [before @ .., last] => shell.stages(before, last),
        };
        if pipeline.negated { self.tested(run).map(|status| (status == 0).into()) } else { run(self) }
    }

    fn stages(&mut self, before: &[Arc<Command>], last: &Arc<Command>) -> Flow {
        if self.traps.any() {
            for command in before.iter().chain([last]).filter(|command| matches!(command.kind, Kind::Simple { .. })) {
                self.line = command.line;
                self.announce(command)?;
            }
        }
        let mut stages = SmallVec::<Stage, 4>::new();
        let mut input = None;
        let started =
            before.iter().try_for_each(|command| self.start_stage(command, &mut input).map(|stage| stages.push(stage)));
        let ended = match started {
            Ok(()) => self.last_stage(last, input),
            Err(error) => {
                drop(input);
                Err(error.into())
            }
        };
        // The other stages may never end by themselves, as in `sleep 99 | runaway`.
        if matches!(&ended, Err(Stop::Error(error)) if error.code() == Code::Limit) {
            return ended;
        }
        let finish = |stage| match stage {
            Stage::Done(status) => Ok(status),
            Stage::Running(handle) => Handle::join(handle),
        };
        let statuses: SmallVec<Result<Status>, 4> = stages.into_iter().map(finish).collect();
        let mut status = ended?;
        self.pipe_status = statuses.into_iter().chain([Ok(status)]).collect::<Result<_>>()?;
        if self.on(Setting::PIPEFAIL) {
            status = self.pipe_status.iter().copied().rfind(|&status| status != 0).unwrap_or(0);
        }
        (0..=before.len()).for_each(|_| self.after_child());
        self.line = last.line;
        self.conclude(status, self.traps.is_active(ERR))
    }

    fn stage_shell(&self, command: &Command, input: Option<Fd>) -> Interpreter {
        let mut child = self.fork();
        child.depth.loops = 0;
        if input.is_some() {
            child.fs.fds.set(0, input);
            child.depth.input_redirected = true;
        }
        // bash counts no subshell for a stage that is a simple command, but there is one.
        child.depth.unseen_subshells += u32::from(matches!(command.kind, Kind::Simple { .. }));
        child
    }

    /// Starts a stage that reads `input`, and leaves there what the next one reads.
    fn start_stage(&self, command: &Arc<Command>, input: &mut Option<Fd>) -> Result<Stage> {
        let mut child = self.stage_shell(command, input.take());
        if self.only_prints(command) {
            let (status, output) = child.capture(|shell| shell.as_whole_process(command))?;
            *input = Some(Fd::from_bytes(output));
            return Ok(Stage::Done(status));
        }
        let (reader, writer) = stream::pipe();
        child.fs.fds.set(1, Some(writer));
        *input = Some(reader);
        let command = command.clone();
        child.start(move |child| child.live(|shell| shell.as_whole_process(&command))).map(Stage::Running)
    }

    /// Whether `command` is an `echo`, which has all its output in memory anyway, and so needs no thread.
    fn only_prints(&self, command: &Command) -> bool {
        let Kind::Simple { words, .. } = &command.kind else { return false };
        let Some(Form::Fixed(name)) = words.first().map(|word| &word.form) else { return false };
        let prints = name == "echo"
            || (name == "printf"
                && words
                    .get(1)
                    .is_some_and(|format| matches!(&*format.source, b"'%s'" | b"'%s\\n'" | b"\"%s\"" | b"\"%s\\n\"")));
        prints && command.redirects.is_empty() && !self.functions.contains_key(&Name::new(name.clone()))
    }

    fn last_stage(&mut self, command: &Arc<Command>, input: Option<Fd>) -> Flow {
        if !self.on(Setting::LASTPIPE) {
            return Ok(self.stage_shell(command, input).live(|shell| shell.as_whole_process(command))?);
        }
        let outer = self.fs.fds.set(0, input);
        let result = if matches!(command.kind, Kind::Simple { .. }) {
            self.line = command.line;
            self.deeper(|shell| shell.dispatch(command)).map(|status| status.unwrap_or(1))
        } else {
            self.command(command)
        };
        self.fs.fds.set(0, outer);
        result
    }

    fn timed(&mut self, pipeline: &Pipeline, timing: Timing) -> Flow {
        let (start, used) = (Instant::now(), processor_time());
        let result = self.untimed(pipeline);
        let format = if timing == Timing::Posix {
            POSIX_FORMAT.into()
        } else {
            self.var("TIMEFORMAT").unwrap_or(BASH_FORMAT.into())
        };
        if !format.is_empty() {
            self.print_error(&format_times(&format, start.elapsed(), processor_time().saturating_sub(used)));
        }
        result
    }
}

/// Fills in a `TIMEFORMAT`, and ends the line. All processor time counts as the user's.
pub fn format_times(mut format: &[u8], real: Duration, user: Duration) -> Vec<u8> {
    let mut out = Vec::new();
    while let Some(&byte) = format.split_off_first() {
        if byte != b'%' {
            out.push(byte);
            continue;
        }
        let places = format.first().filter(|byte| byte.is_ascii_digit()).map(|digit| usize::from(digit - b'0').min(3));
        format = &format[usize::from(places.is_some())..];
        let (places, long) = (places.unwrap_or(3), format.starts_with(b"l"));
        format = &format[usize::from(long)..];
        let time = match format.split_off_first() {
            Some(b'R') => real,
            Some(b'U') => user,
            Some(b'S') => Duration::ZERO,
            Some(b'P') => {
                out.extend(format!("{:.2}", 100.0 * user.as_secs_f64() / real.as_secs_f64().max(1e-9)).bytes());
                continue;
            }
            _ => {
                out.push(b'%');
                continue;
            }
        };
        let (seconds, fraction) = (time.as_secs(), format!(".{:03}", time.subsec_millis()));
        let fraction = if places == 0 { "" } else { &fraction[..=places] };
        out.extend(
            if long { format!("{}m{}{fraction}s", seconds / 60, seconds % 60) } else { format!("{seconds}{fraction}") }
                .bytes(),
        );
    }
    out.push(b'\n');
    out
}
