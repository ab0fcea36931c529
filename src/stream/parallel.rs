//! Using every core while keeping the order of results.
//!
//! Work starts on the calling thread, and other threads join only once it has proved long enough to pay for them.

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::{POLL, Task, check, contain_panic};
use crate::error::Result;

/// About three times what starting a thread costs.
const WORK_ALONE: Duration = Duration::from_micros(150);
/// How many results each thread may have waiting for an earlier one.
const LOOK_AHEAD: usize = 16;

/// The most jobs that [`ordered_each`] gives a thread at once.
const MAX_SHARE: usize = 32;

/// Whether to go on after a result.
pub type Flow = ControlFlow<()>;
/// Go on.
pub const CONTINUE: Result<Flow> = Ok(ControlFlow::Continue(()));
/// Stop, with no error.
pub const STOP: Result<Flow> = Ok(ControlFlow::Break(()));

/// How many threads to use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    /// One for each core.
    Cores,
    /// This many, for work that mostly waits on a network.
    Threads(usize),
}

impl Width {
    /// The number of threads.
    pub fn count(self) -> usize {
        static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
        match self {
            Width::Cores => *CORES,
            Width::Threads(count) => count.max(1),
        }
    }
}

/// Runs `work` on each job that `next` gives, and passes the results to `emit` in the order of the jobs.
///
/// Each thread has its own scratch `state`. `next` and `emit` are each called by one thread at a time. An error takes
/// its turn as a result does, and ends the run.
pub fn ordered<Job, State, Done: Send>(
    width: Width,
    mut next: impl FnMut(&mut State) -> Result<Option<Job>> + Send,
    state: impl Fn() -> State + Sync,
    work: impl Fn(&mut State, Job) -> Result<Done> + Sync,
    mut emit: impl FnMut(Done) -> Result<Flow> + Send,
) -> Result<()> {
    let mut own = state();
    let mut spent = Duration::ZERO;
    while spent < WORK_ALONE || width.count() == 1 {
        check()?;
        let Some(job) = next(&mut own)? else { return Ok(()) };
        let start = Instant::now();
        let done = work(&mut own, job)?;
        spent += start.elapsed();
        if emit(done)?.is_break() {
            return Ok(());
        }
    }

    // A thread may be waiting in `next` for a pipe when the run ends, so the run has a switch of its own.
    let task = Task::current();
    let task = task.clone().with_cancel(task.cancel.child());
    let run = Run {
        jobs: Mutex::new((Some(next), 0)),
        results: Mutex::new(Results { waiting: VecDeque::new(), emitted: 0, emit: Some(emit), outcome: None }),
        progress: Condvar::new(),
        window: width.count() * LOOK_AHEAD,
    };
    std::thread::scope(|scope| {
        for _ in 1..width.count() {
            // With no thread to be had, the others do its share.
            let helper = || task.clone().run(|| run.serve(&mut state(), &work));
            let _ = std::thread::Builder::new().spawn_scoped(scope, helper);
        }
        task.clone().run(|| run.serve(&mut own, &work));
    });
    run.results.into_inner().outcome.unwrap_or(Ok(()))
}

/// [`ordered`] for many small jobs, such as the files of a tree. Threads take several at a time, and so seldom meet.
pub fn ordered_each<Job, State, Done: Send>(
    width: Width,
    mut jobs: impl Iterator<Item = Job> + Send,
    state: impl Fn() -> State + Sync,
    work: impl Fn(&mut State, Job) -> Result<Done> + Sync,
    mut emit: impl FnMut(Done) -> Result<Flow> + Send,
) -> Result<()> {
    // Each thread doubles its share while its jobs are quick, so slow ones are spread out and results stay small.
    let next = |(share, _): &mut (usize, State)| {
        Ok(Some(Vec::from_iter(jobs.by_ref().take(*share))).filter(|jobs| !jobs.is_empty()))
    };
    let work = |(share, state): &mut (usize, State), jobs: Vec<Job>| {
        let start = Instant::now();
        let done: Vec<Result<Done>> = jobs.into_iter().map(|job| work(state, job)).collect();
        *share = if start.elapsed() < WORK_ALONE { (*share * 2).min(MAX_SHARE) } else { share.div_ceil(2) };
        Ok(done)
    };
    ordered(
        width,
        next,
        || (1, state()),
        work,
        |done| {
            let mut flows = done.into_iter().map(|done| done.and_then(&mut emit));
            flows.find(|flow| !matches!(flow, Ok(ControlFlow::Continue(())))).unwrap_or(CONTINUE)
        },
    )
}

struct Run<Next, Emit, Done> {
    /// The source of jobs while it lasts, and the number of the next one.
    jobs: Mutex<(Option<Next>, usize)>,
    results: Mutex<Results<Emit, Done>>,
    progress: Condvar,
    window: usize,
}

struct Results<Emit, Done> {
    /// Results from number `emitted` on, with gaps for those still being worked on.
    waiting: VecDeque<Option<Result<Done>>>,
    emitted: usize,
    /// Absent while some thread is calling it.
    emit: Option<Emit>,
    outcome: Option<Result<()>>,
}

impl<Next, Emit: FnMut(Done) -> Result<Flow>, Done> Run<Next, Emit, Done> {
    fn serve<Job, State>(&self, state: &mut State, work: &impl Fn(&mut State, Job) -> Result<Done>)
    where
        Next: FnMut(&mut State) -> Result<Option<Job>>,
    {
        loop {
            let mut jobs = self.jobs.lock();
            let Some(next) = &mut jobs.0 else { return };
            let job = contain_panic(|| check().and_then(|()| next(state))).transpose();
            if !matches!(job, Some(Ok(_))) {
                jobs.0 = None;
            }
            let Some(job) = job else { return };
            let number = jobs.1;
            jobs.1 += 1;
            drop(jobs);
            if !self.deliver(number, job.and_then(|job| contain_panic(|| work(state, job)))) {
                return;
            }
        }
    }

    /// Files a result, emits those whose turn has come, and returns whether to take another job.
    fn deliver(&self, number: usize, done: Result<Done>) -> bool {
        let mut results = self.results.lock();
        let slot = number - results.emitted;
        if results.waiting.len() <= slot {
            results.waiting.resize_with(slot + 1, || None);
        }
        results.waiting[slot] = Some(done);
        if let Some(mut emit) = results.emit.take() {
            while results.outcome.is_none()
                && let Some(done) = results.waiting.front_mut().and_then(Option::take)
            {
                results.waiting.pop_front();
                results.emitted += 1;
                drop(results);
                let flow = done.and_then(|done| contain_panic(|| emit(done)));
                results = self.results.lock();
                if !matches!(flow, Ok(ControlFlow::Continue(()))) {
                    results.outcome = Some(flow.map(drop));
                    Task::with(|task| task.cancel.cancel());
                }
            }
            results.emit = Some(emit);
            self.progress.notify_all();
        }
        while results.outcome.is_none() && results.waiting.len() > self.window {
            self.progress.wait_for(&mut results, POLL);
        }
        results.outcome.is_none()
    }
}
