//! Threads for pipeline stages and jobs. They are reused, since starting one costs more than a short command.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::{POLL, Task, check, contain_panic};
use crate::error::{Code, Error, Result};

/// Deep recursion grows its own stack, so a thousand live stages need not reserve much.
const STACK: usize = 1 << 20;
const IDLE_TIME: Duration = Duration::from_secs(5);

/// Work, which returns the step that announces its end. The worker goes idle in between, so that whoever waited
/// finds it free for the next stage.
type Job = Box<dyn FnOnce() -> Box<dyn FnOnce()> + Send>;

static IDLE: Mutex<Vec<Arc<SyncSender<Job>>>> = Mutex::new(Vec::new());

/// Work on another thread. Dropping the handle lets the work run on.
pub struct Handle<T>(Arc<Outcome<T>>);

struct Outcome<T> {
    result: Mutex<Option<Result<T>>>,
    done: Condvar,
}

impl<T> Handle<T> {
    /// Whether the work has ended.
    pub fn is_done(&self) -> bool {
        self.0.result.lock().is_some()
    }

    /// Waits for the work to end, unless the caller is cancelled first.
    pub fn wait(&self) -> Result<()> {
        let mut result = self.0.result.lock();
        while result.is_none() {
            check()?;
            self.0.done.wait_for(&mut result, POLL);
        }
        Ok(())
    }

    /// Waits for the result, whatever happens to the caller: for work that stops when the caller does.
    pub fn join(self) -> Result<T> {
        let mut result = self.0.result.lock();
        loop {
            match result.take() {
                Some(result) => return result,
                None => self.0.done.wait(&mut result),
            }
        }
    }
}

/// Starts `work` on another thread, as part of the current task. A panic becomes its error.
pub fn spawn<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<Handle<T>> {
    let outcome = Arc::new(Outcome { result: Mutex::new(None), done: Condvar::new() });
    let (task, shared) = (Task::current(), outcome.clone());
    let job: Job = Box::new(move || {
        let result = task.run(|| contain_panic(work));
        Box::new(move || {
            *shared.result.lock() = Some(result);
            shared.done.notify_all();
        })
    });
    let idle = IDLE.lock().pop();
    match idle {
        Some(worker) => worker.send(job).map_err(|_| Error::from(Code::Internal))?,
        None => {
            let started = std::thread::Builder::new().stack_size(STACK).spawn(move || serve(job));
            started.map_err(|error| Error::new(Code::Limit, format!("cannot start a thread: {error}")))?;
        }
    }
    Ok(Handle(outcome))
}

fn serve(first: Job) {
    let (sender, jobs) = sync_channel(1);
    let me = Arc::new(sender);
    let mut next = Some(first);
    while let Some(job) = next {
        let announce = job();
        IDLE.lock().push(me.clone());
        announce();
        next = next_job(&me, &jobs);
    }
}

fn next_job(me: &Arc<SyncSender<Job>>, jobs: &Receiver<Job>) -> Option<Job> {
    match jobs.recv_timeout(IDLE_TIME) {
        Ok(job) => Some(job),
        Err(RecvTimeoutError::Disconnected) => None,
        Err(RecvTimeoutError::Timeout) => {
            let mut idle = IDLE.lock();
            if let Some(index) = idle.iter().position(|worker| Arc::ptr_eq(worker, me)) {
                idle.remove(index);
                return None;
            }
            // Somebody has just picked this worker, and a job is on its way.
            drop(idle);
            jobs.recv().ok()
        }
    }
}

/// The processor time of the whole program, since stages and jobs are its threads.
pub fn processor_time() -> std::time::Duration {
    let time = rustix::time::clock_gettime(rustix::time::ClockId::ProcessCPUTime);
    time.try_into().unwrap_or_default()
}
