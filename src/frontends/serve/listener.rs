//! Accepting a bounded number of connections, on TCP or on a Unix socket.

use std::fmt;
use std::fs::Permissions;
use std::net::{SocketAddr, ToSocketAddrs};
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket, UnixListener, UnixSocket};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::JoinSet;

use super::Service;
use crate::error::{Error, Result};

const BACKLOG: u32 = 1024;
/// The pause after a failed `accept`, which most often means that descriptors have run out for now.
const RETRY_PAUSE: Duration = Duration::from_millis(50);

pub trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

/// A connection's place among `--max-connections`.
pub type Slot = Arc<OwnedSemaphorePermit>;

pub struct Connection {
    pub stream: Box<dyn Duplex>,
    pub slot: Slot,
}

pub enum Listener {
    Tcp(TcpListener, SocketAddr),
    Unix(UnixListener, PathBuf),
}

impl Listener {
    /// Listens at `HOST:PORT`, at `PORT` or `:PORT` on loopback, or at a path with a slash in it.
    pub fn bind(address: &str, service: &Service) -> Result<Listener> {
        let bound = match address.strip_prefix("unix:").or(address.contains('/').then_some(address)) {
            Some(path) if !address.contains("://") => Listener::unix(Path::new(path)),
            _ => Listener::tcp(address, service.token.is_some()),
        };
        bound.map_err(|error| error.doing("cannot listen at", address.as_bytes()))
    }

    fn tcp(address: &str, has_token: bool) -> Result<Listener> {
        let (host, port) = address.rsplit_once(':').unwrap_or(("", address));
        let port: u16 = port.parse().map_err(|_| Error::invalid("expected HOST:PORT, such as 127.0.0.1:3456"))?;
        let host = if host.is_empty() { "127.0.0.1" } else { host.trim_matches(['[', ']']) };
        let address = (host, port).to_socket_addrs()?.min().ok_or_else(|| Error::invalid("the host has no address"))?;
        if !has_token && !address.ip().is_loopback() {
            return Err(Error::invalid("--no-auth is accepted only on a loopback address").hint("use 127.0.0.1"));
        }
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        let address = socket.local_addr()?;
        Ok(Listener::Tcp(socket.listen(BACKLOG)?, address))
    }

    fn unix(path: &Path) -> Result<Listener> {
        let is_socket = path.symlink_metadata().is_ok_and(|metadata| metadata.file_type().is_socket());
        let is_refused = |error: std::io::Error| error.kind() == std::io::ErrorKind::ConnectionRefused;
        if is_socket && std::os::unix::net::UnixStream::connect(path).is_err_and(is_refused) {
            std::fs::remove_file(path)?;
        }
        let socket = UnixSocket::new_stream()?;
        socket.bind(path)?;
        // Its mode is its only guard, so that is set before anybody can connect.
        std::fs::set_permissions(path, Permissions::from_mode(0o600))?;
        Ok(Listener::Unix(socket.listen(BACKLOG)?, path.to_owned()))
    }

    /// Its address, unless it is a Unix socket.
    pub fn address(&self) -> Option<SocketAddr> {
        if let Listener::Tcp(_, address) = self { Some(*address) } else { None }
    }

    async fn accept(&self) -> std::io::Result<Box<dyn Duplex>> {
        Ok(match self {
            Listener::Tcp(listener, _) => {
                let (stream, _) = listener.accept().await?;
                stream.set_nodelay(true)?;
                Box::new(stream)
            }
            Listener::Unix(listener, _) => Box::new(listener.accept().await?.0),
        })
    }

    /// Gives each connection to `serve` until the service stops, and then waits for those that are open.
    pub async fn run<F>(self, service: &Service, serve: impl Fn(Connection) -> F)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let places = Arc::new(Semaphore::new((service.cli.max_connections as usize).min(Semaphore::MAX_PERMITS)));
        let (mut open, mut stopping) = (JoinSet::new(), pin!(service.stopping()));
        loop {
            let next = async {
                let slot = Arc::new(places.clone().acquire_owned().await.ok()?);
                Some(Connection { stream: self.accept().await.ok()?, slot })
            };
            match tokio::select! { next = next => next, () = &mut stopping => break } {
                Some(connection) => drop(open.spawn(serve(connection))),
                None => tokio::time::sleep(RETRY_PAUSE).await,
            }
            while open.try_join_next().is_some() {}
        }
        drop(self);
        while open.join_next().await.is_some() {}
    }
}

impl fmt::Display for Listener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Listener::Tcp(_, address) => address.fmt(f),
            Listener::Unix(_, path) => path.display().fmt(f),
        }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        if let Listener::Unix(_, path) = self {
            // One that is left behind is replaced at the next start.
            let _ = std::fs::remove_file(path);
        }
    }
}
