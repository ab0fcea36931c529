//! What the network mounts share: an async runtime that starts on first use, and one HTTP client.

pub mod api;

mod http;
mod retry;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::pin::pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::Thread;
use std::time::{Duration, Instant};

use tokio::runtime::Runtime;

pub use self::http::{Reply, client, send, senseless};
pub use self::retry::{Answer, Retry};
use crate::error::{Error, Result};
use crate::stream::{POLL, check};

/// How long a server may say nothing before it counts as down.
pub const PATIENCE: Duration = Duration::from_secs(30);
/// The same for making a connection.
pub const CONNECT_TIME: Duration = Duration::from_secs(10);

/// The runtime that drives every connection.
pub fn runtime() -> Result<&'static Runtime> {
    static RUNTIME: OnceLock<std::io::Result<Runtime>> = OnceLock::new();
    let started =
        RUNTIME.get_or_init(|| tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build());
    started.as_ref().map_err(Error::unavailable)
}

/// Waits for `future` on this thread, for at most `patience`. If the work is cancelled, the future is dropped.
///
/// Unlike tokio's own, it may be called from anywhere, even from a library user's async code.
pub fn wait<T>(patience: Duration, future: impl Future<Output = Result<T>>) -> Result<T> {
    struct Unpark(Thread);
    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }
    let _context = runtime()?.enter();
    let (waker, start) = (Waker::from(Arc::new(Unpark(std::thread::current()))), Instant::now());
    let mut future = pin!(tokio::task::unconstrained(future));
    loop {
        if let Poll::Ready(done) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return done;
        }
        check()?;
        if start.elapsed() > patience {
            return Err(Error::unavailable(format!("the server did not answer within {} s", patience.as_secs_f64())));
        }
        // With many requests under way, waking to look for a cancel is much of their cost.
        std::thread::park_timeout(2 * POLL);
    }
}

/// The media type that a file's name suggests.
pub fn media_type(name: &[u8]) -> &'static str {
    mime_guess::from_path(OsStr::from_bytes(name)).first_raw().unwrap_or("application/octet-stream")
}

/// The error for a failure of the network, with the causes that most libraries leave out of their own message.
pub fn failure(error: &dyn std::error::Error) -> Error {
    let mut causes: Vec<String> =
        std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string).collect();
    causes.dedup_by(|inner, outer| outer.contains(inner.as_str()));
    Error::unavailable(causes.join(": "))
}
