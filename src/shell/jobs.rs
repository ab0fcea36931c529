//! Background jobs, process substitutions and coprocesses.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::flow::Flow;
use super::process::bit;
use super::variables::not_identifier;
use super::{Interpreter, Setting};
use crate::command::Status;
use crate::command::signal::{CONT, INT, KILL, QUIT};
use crate::error::{Code, Result};
use crate::stream::{self, Descriptors, Fd, Limit, POLL, contain_panic};
use crate::syntax::{Command, Kind, List, Name, Statement, Text, is_name};

/// How many finished jobs are remembered for `wait`.
const MOST_FINISHED: usize = 4096;
/// How long a command waits for its `>(…)` to end. bash does not wait, but then its next command starts later.
const WRITER_GRACE: Duration = Duration::from_millis(200);
/// The longest that a call waits to see whether jobs are a runaway, or for those of a runaway to end.
const RUNAWAY_TIME: Duration = Duration::from_secs(2);
const HIGHEST_SUBSTITUTION: u32 = 63;

pub struct Job {
    pub id: u32,
    /// Its number and command, if `jobs` lists it.
    pub listing: Option<(usize, Arc<Statement>)>,
    /// Its status, and when it ended.
    end: Mutex<Option<(Status, Instant)>>,
    /// Held while it runs, if the program must wait for it before it ends.
    counted: Mutex<Option<Arc<()>>>,
}

impl Job {
    pub fn end(&self) -> Option<(Status, Instant)> {
        *self.end.lock()
    }

    pub fn status(&self) -> Option<Status> {
        self.end().map(|(status, _)| status)
    }
}

/// Rung whenever a job ends, in any shell: a waiter looks again at the jobs that it cares about.
static ENDED: (Mutex<()>, Condvar) = (Mutex::new(()), Condvar::new());

#[derive(Clone, Default)]
pub struct Jobs {
    /// Those that have not been waited for or shown as done, oldest first.
    pub live: Arc<Vec<Arc<Job>>>,
    /// The statuses of the rest.
    pub reaped: Arc<Vec<(u32, Status)>>,
    /// `live` belongs to the parent: a subshell can list those jobs, but not wait for them.
    pub inherited: bool,
    /// `$!`.
    pub latest: Option<u32>,
    /// `$!` as it was when the current call began.
    pub before_call: Option<u32>,
    /// The descriptors of the running commands' process substitutions, each with its job if it is a `>(…)`.
    pub substitutions: Vec<(u32, Option<Arc<Job>>)>,
    /// Every `>(…)` that may still be running.
    writers: Vec<Arc<Job>>,
    /// Those of them that have had all their input, and were not waited for to their end.
    pub lingering: Vec<Arc<Job>>,
}

impl Jobs {
    pub fn enter_subshell(&mut self) {
        self.inherited = true;
        self.substitutions.clear();
        self.writers.clear();
        self.lingering.clear();
    }

    pub fn listed(&self) -> impl DoubleEndedIterator<Item = &Arc<Job>> {
        self.live.iter().filter(|job| job.listing.is_some())
    }

    /// Takes the jobs that `chosen` picks off the list, and remembers the statuses of those that have ended.
    pub fn reap(&mut self, chosen: impl Fn(&Job) -> bool) {
        let reaped = Arc::make_mut(&mut self.reaped);
        let gone = Arc::make_mut(&mut self.live).extract_if(.., |job| chosen(job));
        reaped.extend(gone.filter_map(|job| Some((job.id, job.status()?))));
        if reaped.len() > 2 * MOST_FINISHED {
            reaped.drain(..reaped.len() - MOST_FINISHED);
        }
    }

    fn add(&mut self, id: u32, statement: Option<Arc<Statement>>) -> Arc<Job> {
        if std::mem::take(&mut self.inherited) {
            (self.live, self.reaped) = Default::default();
        }
        if self.live.len() > MOST_FINISHED || (statement.is_none() && self.live.len() % 64 == 63) {
            let everything = self.live.len() > MOST_FINISHED;
            self.reap(|job| (everything || job.listing.is_none()) && job.status().is_some());
        }
        let number = self.listed().next_back().and_then(|job| job.listing.as_ref()).map_or(1, |last| last.0 + 1);
        let job = Arc::new(Job {
            id,
            listing: statement.map(|statement| (number, statement)),
            end: Mutex::default(),
            counted: Mutex::default(),
        });
        Arc::make_mut(&mut self.live).push(job.clone());
        self.latest = Some(id);
        job
    }
}

/// Waits until `look` finds something, which it can do only once a job has ended or some time has passed.
pub fn wait_until<T>(mut look: impl FnMut() -> Option<T>) -> Result<T> {
    let mut guard = ENDED.0.lock();
    loop {
        match look() {
            Some(found) => return Ok(found),
            None => stream::check()?,
        }
        ENDED.1.wait_for(&mut guard, POLL);
    }
}

impl Interpreter {
    /// Ends this shell's background jobs.
    pub fn stop_jobs(&mut self) {
        self.jobs.live.iter().filter_map(|job| self.process.find(job.id)).for_each(|process| process.signal(KILL));
        self.jobs.reap(|_| true);
    }

    /// Whether any background job is still running.
    #[cfg(feature = "serve")]
    pub fn has_jobs(&self) -> bool {
        self.process.running_jobs() > 0
    }

    /// Waits for the session's background jobs to end, unless the caller is cancelled first.
    pub(super) fn wait_for_jobs(&self) {
        let _ = wait_until(|| {
            let everyone = self.process.family.everyone();
            everyone.iter().filter(|process| process.is_stopped()).for_each(|process| process.signal(CONT));
            (self.process.running_jobs() == 0).then_some(())
        });
    }

    /// Waits while functions keep starting jobs, so that a runaway fails the call that began it. `spawned` is the
    /// family's count from before the call. Returns whether a job has ended the call by hitting a limit.
    pub(super) fn jobs_overran(&self, mut spawned: u64) -> bool {
        let family = &self.process.family;
        let mut start = None;
        while self.process.running_jobs() > 0
            && std::mem::replace(&mut spawned, family.spawned.load(Ordering::Relaxed)) != spawned
            && start.get_or_insert_with(Instant::now).elapsed() < RUNAWAY_TIME
            && stream::sleep(POLL).is_ok()
        {}
        family.overrun.swap(false, Ordering::Relaxed) && stream::check().is_err()
    }

    /// Lets the threads of a runaway that was stopped end, since they count against the limit until then.
    pub(super) fn make_room_for_jobs(&self) {
        let family = &self.process.family;
        if family.threads() > Limit::Jobs.get() / 2 {
            let start = Instant::now();
            let clear = || !family.everyone().iter().any(|process| process.is_dying());
            let _ = wait_until(|| (clear() || start.elapsed() > RUNAWAY_TIME).then_some(()));
        }
    }

    /// Notes that something which bash runs as a process has ended in the foreground. That is when `bash -c` takes
    /// finished jobs off its list. Those of earlier calls stay, since nobody has had the chance to ask about them.
    #[inline]
    pub(super) fn after_child(&mut self) {
        self.process.child_ended();
        if !self.jobs.live.is_empty() && self.on(Setting::FROM_STRING) && !self.jobs.inherited {
            let earlier = self.jobs.before_call;
            self.jobs.reap(|job| Some(job.id) > earlier && job.listing.is_some() && job.status().is_some());
        }
    }

    pub(super) fn controls_jobs(&self) -> bool {
        self.on(Setting::MONITOR) || self.on(Setting::INTERACTIVE)
    }

    fn start_job(
        &mut self,
        child: Interpreter,
        statement: Option<Arc<Statement>>,
        work: impl FnOnce(&mut Self) -> Flow + Send + 'static,
    ) -> Result<Arc<Job>> {
        let job = self.jobs.add(child.process.id, statement);
        let shared = job.clone();
        *job.counted.lock() = job.listing.is_some().then(|| child.process.count_job());
        let (parent, family) = (Arc::downgrade(&self.process), self.process.family.clone());
        family.spawned.fetch_add(u64::from(job.listing.is_some() && !self.frames.is_empty()), Ordering::Relaxed);
        let started = child.start(move |child| {
            let (call, stderr) = (child.call.clone(), child.fs.fds.get_or_closed(2));
            let status = contain_panic(|| child.live(work)).unwrap_or_else(|error| {
                // Nobody waits for this error, and a runaway that spreads by jobs must end as a whole.
                if error.code() == Code::Limit && call.check().is_ok() {
                    family.overrun.store(true, Ordering::Relaxed);
                    stream::Task::with(|task| task.turn.note_error(&error));
                    let _ = stderr.write(format!("grasp: {error}\n").as_bytes());
                    call.cancel();
                }
                error.fatal_status().unwrap_or(1)
            });
            drop(stderr);
            parent.upgrade().inspect(|parent| parent.child_ended());
            let mut counted = shared.counted.lock();
            *counted = None;
            *shared.end.lock() = Some((status, Instant::now()));
            drop(counted);
            let _guard = ENDED.0.lock();
            ENDED.1.notify_all();
            Ok(status)
        });
        started.inspect_err(|_| self.jobs.reap(|other| other.id == job.id)).map(|_| job)
    }

    pub(super) fn run_in_background(&mut self, statement: &Statement) -> Flow {
        let mut child = self.fork();
        if !child.depth.input_redirected {
            child.fs.fds.set(0, Some(Fd::null()));
        }
        if !self.controls_jobs() {
            child.process.ignored.fetch_or(bit(INT) | bit(QUIT), Ordering::Relaxed);
        }
        child.depth.loops = 0;
        let statement = Arc::new(Statement { background: false, ..statement.clone() });
        self.start_job(child, Some(statement.clone()), move |shell| match statement.lone_command() {
            Some(command) => shell.as_whole_process(command),
            None => shell.last_list(std::slice::from_ref(&statement)),
        })?;
        Ok(0)
    }

    /// Starts `<(…)` or `>(…)`, and returns the path that stands for it until the command ends.
    pub(super) fn substitute_process(&mut self, writes: bool, body: &Arc<List>) -> Flow<Text> {
        let (reader, writer) = stream::pipe();
        let (ours, theirs) = if writes { (writer, reader) } else { (reader, writer) };
        let mut child = self.fork();
        child.distrust();
        child.traps.forget_inherited();
        child.fs.fds.set(u32::from(!writes), Some(theirs));
        for (number, _) in &self.jobs.substitutions {
            child.fs.fds.set(*number, None);
        }
        let body = body.clone();
        let job = self.start_job(child, None, move |shell| shell.last_list(&body))?;
        if writes {
            self.jobs.writers.retain(|job| job.status().is_none());
            self.jobs.writers.push(job.clone());
        }
        let number = self.high_descriptor(ours);
        self.jobs.substitutions.push((number, writes.then_some(job)));
        Ok(format!("/dev/fd/{number}").into())
    }

    fn high_descriptor(&mut self, fd: Fd) -> u32 {
        let mut numbers = (10..=HIGHEST_SUBSTITUTION).rev().chain(HIGHEST_SUBSTITUTION + 1..);
        let number = numbers.find(|&number| self.fs.fds.get(number).is_none()).unwrap_or(HIGHEST_SUBSTITUTION);
        self.fs.fds.set(number, Some(fd));
        number
    }

    /// Closes the process substitutions made since there were `count`.
    pub(super) fn end_substitutions(&mut self, count: usize) {
        let mut writers = Vec::new();
        for (number, job) in self.jobs.substitutions.drain(count..) {
            // After `exec > >(…)` the pipe is still open under another number.
            let last_use = self.fs.fds.set(number, None).is_some_and(|fd| !fd.is_shared());
            writers.extend(job.filter(|_| last_use));
        }
        if writers.is_empty() {
            return;
        }
        let start = Instant::now();
        let _ = wait_until(|| {
            (writers.iter().all(|job| job.status().is_some()) || start.elapsed() > WRITER_GRACE).then_some(())
        });
        self.jobs.lingering.append(&mut writers);
        self.jobs.lingering.retain(|job| job.status().is_none());
    }

    /// Closes all descriptors and waits for each `>(…)`, whose output would be lost if the program ended first. A
    /// subshell does not wait, and leaves its own to count as background jobs.
    pub(super) fn drain_writers(&mut self) {
        for job in std::mem::take(&mut self.jobs.writers) {
            if self.depth.subshells > 0 {
                let mut counted = job.counted.lock();
                *counted = job.status().is_none().then(|| self.process.count_job());
            } else if job.status().is_none() && !self.on(Setting::INTERACTIVE) {
                self.fs.fds = Descriptors::default();
                let _ = wait_until(|| job.status());
            }
        }
    }

    pub(super) fn start_coprocess(&mut self, name: &Name, body: &Arc<Command>) -> Flow {
        if !is_name(name) {
            return Ok(self.report(not_identifier(name))?);
        }
        let ((input, to_child), (from_child, output)) = (stream::pipe(), stream::pipe());
        let mut child = self.fork();
        child.fs.fds.set(0, Some(input));
        child.fs.fds.set(1, Some(output));
        let command = Command {
            kind: Kind::Coprocess { name: name.clone(), body: body.clone() },
            redirects: Vec::new(),
            line: self.line,
        };
        let body = body.clone();
        let job = self.start_job(child, Some(Arc::new(command.into())), move |shell| shell.as_whole_process(&body))?;
        let numbers = [from_child, to_child].map(|fd| self.high_descriptor(fd));
        self.set_list(name, numbers.map(Text::number).into())?;
        self.set(&Name::new(format!("{name}_PID")), Text::number(job.id))?;
        Ok(0)
    }
}
