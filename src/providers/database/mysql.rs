//! A connection to MySQL or MariaDB. It has no handler for `LOAD DATA LOCAL`, so a server can't ask for a host file.

use std::time::Duration;

use mysql_async::prelude::Queryable;
use mysql_async::{Conn, DriverError, Opts, OptsBuilder, SslOpts};
use url::Url;

use super::KEEPALIVE;
use super::tls::{Level, Tls};
use crate::error::{Code, Error, Result};
use crate::providers::net::{self, CONNECT_TIME};

/// Where a MySQL database is, and how to log in.
#[derive(Clone)]
pub struct Address {
    options: Opts,
    level: Level,
}

impl Address {
    pub(super) fn new(mut url: Url, tls: Tls) -> Result<Address> {
        url.set_scheme("mysql").map_err(|()| super::malformed())?;
        let given = Opts::from_url(url.as_str()).map_err(|error| Error::invalid(error.to_string()))?;
        if given.db_name().is_none() {
            return Err(Error::invalid("the URL names no database").hint("end it with /DATABASE"));
        }
        // The driver can't check a certificate without checking its name, so `verify-ca` is as strict as `verify-full`.
        let ssl = SslOpts::default()
            .with_danger_accept_invalid_certs(tls.level < Level::VerifyCa)
            .with_disable_built_in_roots(tls.roots.is_some())
            .with_root_certs(tls.roots.into_iter().map(Into::into).collect());
        // The driver's own `require_ssl` is as good as `sslmode`.
        let (ssl, level) = match given.ssl_opts() {
            Some(own) => (Some(own.clone()), Level::Require),
            None => ((tls.level != Level::Disable).then_some(ssl), tls.level),
        };
        let options = OptsBuilder::from_opts(given).ssl_opts(ssl).prefer_socket(false).client_found_rows(true);
        Ok(Address { options: options.tcp_keepalive(Some(KEEPALIVE)).stmt_cache_size(128).into(), level })
    }

    /// Connects, and runs the statement `setup`.
    pub fn connect(&self, setup: &str) -> Result<Link> {
        let connection = net::wait(CONNECT_TIME, async {
            let mut connection = match Conn::new(self.options.clone()).await {
                Err(mysql_async::Error::Driver(DriverError::NoClientSslFlagFromServer))
                    if self.level == Level::Prefer =>
                {
                    Conn::new(OptsBuilder::from_opts(self.options.clone()).ssl_opts(None)).await?
                }
                connected => connected?,
            };
            connection.query_drop(setup).await?;
            Ok(connection)
        })?;
        Ok(Link(Some(connection)))
    }
}

/// An open connection, until it is stopped.
pub struct Link(Option<Conn>);

impl Link {
    /// Waits for `work`. If it is stopped, so is its statement on the server, and the connection is closed.
    pub fn run<T>(&mut self, work: impl AsyncFnOnce(&mut Conn) -> Result<T>) -> Result<T> {
        let connection = self.0.as_mut().ok_or_else(|| Error::unavailable("the connection is closed"))?;
        let done = net::wait(Duration::MAX, work(connection));
        if let Some(stopped) = self.0.take_if(|_| done.as_ref().is_err_and(Error::is_fatal)) {
            super::request_stop(async move {
                let mut other = Conn::new(stopped.opts().clone()).await?;
                other.query_drop(format!("KILL {}", stopped.id())).await?;
                other.disconnect().await
            })?;
        }
        done
    }
}

/// The driver says goodbye to the server from a task, which needs the runtime.
impl Drop for Link {
    fn drop(&mut self) {
        let _context = net::runtime().map(|runtime| runtime.enter());
        self.0 = None;
    }
}

impl From<mysql_async::Error> for Error {
    fn from(error: mysql_async::Error) -> Error {
        let refusal = match error {
            mysql_async::Error::Server(refusal) => refusal,
            other => return Error::unavailable(net::failure(&other).message().replace("Input/output error: ", "")),
        };
        let code = match refusal.code {
            1290 | 1792 => Code::ReadOnly,
            1044 | 1045 | 1142 | 1143 | 1227 | 1698 => Code::PermissionDenied,
            1021 | 1114 => Code::NoSpace,
            1062 | 1205 | 1213 => Code::Conflict,
            1040 | 1049 | 1317 | 1927 | 4031 => Code::Unavailable,
            _ if refusal.state.starts_with("08") => Code::Unavailable,
            _ => Code::Invalid,
        };
        Error::new(code, refusal.message)
    }
}
