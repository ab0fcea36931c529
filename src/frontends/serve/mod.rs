//! What the HTTP and 9P servers share: listening, the token, running file work as a turn, and stopping.

mod listener;
mod token;

use std::io::{Write, stderr};
use std::sync::Arc;
use std::time::Duration;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{oneshot, watch};
use tokio::task::JoinSet;

pub use self::listener::{Connection, Duplex, Listener, Slot};
pub use self::token::Token;
use super::cli::Cli;
use super::{http, ninep};
use crate::error::{Code, Error, Result};
use crate::providers::net;
use crate::session::Namespace;
use crate::stream::{self, Cancel, CancelOnDrop, Descriptors, Limit, contain_panic};
use crate::vfs::{Fs, Tree};

/// How long the requests in flight have to finish after a signal.
const GRACE: Duration = Duration::from_secs(10);
/// How long cancelled work takes to unwind, at most.
const UNWINDING: Duration = Duration::from_millis(200);

/// What every connection is served from.
pub struct Service {
    pub cli: Cli,
    pub namespace: Namespace,
    /// The mounts alone. It has no `/tmp`, which would be shared by every client.
    pub files: Fs,
    /// `None` under `--no-auth`.
    pub token: Option<Token>,
    stopping: watch::Sender<bool>,
}

/// Serves at the command line's addresses until SIGTERM or SIGINT.
pub fn run(cli: &Cli, namespace: Namespace) -> Result<()> {
    // Each connection is a descriptor, and the usual soft limit is no higher than `--max-connections`.
    let most = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most });
    let whole = namespace.files();
    let mounts = whole.tree().mounts().into_iter().filter(|mount| !mount.system);
    let files = Fs::new(Arc::new(Tree::new(mounts)), b"/", Descriptors::default()).with_umask(whole.umask);
    let token = (!cli.no_auth).then(Token::from_environment).transpose()?;
    let service = Service { cli: cli.clone(), namespace, files, token, stopping: watch::Sender::new(false) };
    net::runtime()?.block_on(serve(Arc::new(service)))
}

async fn serve(service: Arc<Service>) -> Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let mut signalled = async || tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} };
    let bind = |address: &Option<String>| address.as_ref().map(|address| Listener::bind(address, &service)).transpose();
    let (web, nine) = (bind(&service.cli.http)?, bind(&service.cli.ninep)?);

    let made_up = service.token.as_ref().and_then(Token::made_up);
    let needs_token = [&web, &nine].into_iter().flatten().any(|listener| listener.address().is_some());
    let mut news = made_up.filter(|_| needs_token).map_or_else(String::new, |token| format!("grasp: token: {token}\n"));
    let mut servers = JoinSet::new();
    if let Some(listener) = web {
        let fragment = made_up.map_or_else(String::new, |token| format!("#token={token}"));
        news += &format!("grasp: serving HTTP at http://{listener}/{fragment}\n");
        servers.spawn(http::serve(service.clone(), listener)?);
    }
    if let Some(listener) = nine {
        news += &format!("grasp: serving 9P at {listener}\n");
        servers.spawn(ninep::serve(service.clone(), listener));
    }
    stderr().write_all(news.as_bytes())?;

    signalled().await;
    service.stopping.send_replace(true);
    tokio::select! {
        () = async { while servers.join_next().await.is_some() {} } => return Ok(()),
        () = tokio::time::sleep(GRACE) => {}
        () = signalled() => {}
    }
    servers.shutdown().await;
    tokio::time::sleep(UNWINDING).await;
    Ok(writeln!(stderr(), "grasp: cancelled the requests that were still running")?)
}

impl Service {
    /// Resolves once a signal has asked the server to stop.
    pub fn stopping(&self) -> impl Future<Output = ()> + Send + use<> {
        let mut stopping = self.stopping.subscribe();
        async move { drop(stopping.wait_for(|&stopping| stopping).await) }
    }

    /// Runs file work as one turn by `actor`, with a call's limits and time-out. `work` returns, beside its result,
    /// what the audit log is to call it, if it is worth a line.
    pub fn turn<T>(
        &self,
        actor: &str,
        cancel: &Cancel,
        work: impl FnOnce() -> (Option<String>, Result<T>),
    ) -> Result<T> {
        let cancel = cancel.with_timeout(Duration::from_millis(self.cli.limits[Limit::Time]));
        let task = self.namespace.begin_turn(actor.into(), cancel);
        let turn = task.turn.clone();
        let (description, result) = task.run(|| contain_panic(|| Ok(work())))?;
        if let Some(description) = description {
            let status = result.as_ref().map_or_else(|error| error.fatal_status().unwrap_or(1), |_| 0);
            self.namespace.end_turn(&turn, description.as_bytes(), status)?;
        }
        result
    }
}

/// Runs blocking work on a thread of its own. Dropping the future throws the switch that `work` is given.
pub async fn off_thread<T: Send + 'static>(work: impl FnOnce(Cancel) -> Result<T> + Send + 'static) -> Result<T> {
    let (cancel, (sender, receiver)) = (Cancel::default(), oneshot::channel());
    let mut guard = CancelOnDrop(Some(cancel.clone()));
    stream::spawn(move || Ok(sender.send(work(cancel)).is_ok()))?;
    let result = receiver.await;
    // A session's jobs go on under the switch of the call that started them.
    guard.0 = None;
    result.map_err(|_| Error::from(Code::Internal))?
}
