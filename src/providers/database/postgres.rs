//! A connection to PostgreSQL.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::AbortHandle;
use tokio_postgres::config::SslMode;
use tokio_postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;
use url::Url;

use super::KEEPALIVE;
use super::tls::{Level, Tls};
use crate::error::{Code, Error, Result};
use crate::providers::net::{self, CONNECT_TIME, PATIENCE};

/// Where a PostgreSQL database is, and how to log in.
#[derive(Clone)]
pub struct Address {
    config: Config,
    tls: Tls,
}

impl Address {
    pub(super) fn new(url: &Url, tls: Tls) -> Result<Address> {
        let mut config: Config =
            url.as_str().parse().map_err(|error| Error::invalid(net::failure(&error).to_string()))?;
        config.ssl_mode(match tls.level {
            Level::Disable => SslMode::Disable,
            Level::Prefer => SslMode::Prefer,
            _ => SslMode::Require,
        });
        config.keepalives_idle(KEEPALIVE).keepalives_interval(KEEPALIVE / 3).keepalives_retries(3);
        if config.get_tcp_user_timeout().is_none() {
            config.tcp_user_timeout(PATIENCE);
        }
        if config.get_application_name().is_none() {
            config.application_name("grasp");
        }
        if let (None, Ok(password)) = (config.get_password(), std::env::var("PGPASSWORD")) {
            config.password(password);
        }
        Ok(Address { config, tls })
    }

    /// Connects, and runs the statements in `setup`.
    pub fn connect(&self, setup: &str) -> Result<Link> {
        let (connector, patience) = (self.tls.connector()?, self.config.get_connect_timeout().unwrap_or(&CONNECT_TIME));
        let (client, connection) = net::wait(*patience, async { Ok(self.config.connect(connector.clone()).await?) })?;
        let link =
            Link { client: Arc::new(client), connector, driver: net::runtime()?.spawn(connection).abort_handle() };
        link.run(async |client| Ok(client.batch_execute(setup).await?))?;
        Ok(link)
    }
}

/// An open connection.
pub struct Link {
    client: Arc<Client>,
    connector: MakeRustlsConnect,
    driver: AbortHandle,
}

impl Link {
    /// The client, for a request that is sent now and waited for later.
    pub fn client(&self) -> &Arc<Client> {
        &self.client
    }

    /// Waits for `work`. If it is stopped, so is its statement on the server, and the connection is closed.
    pub fn run<T>(&self, work: impl AsyncFnOnce(&Client) -> Result<T>) -> Result<T> {
        let done = net::wait(Duration::MAX, work(&self.client));
        if done.as_ref().is_err_and(Error::is_fatal) {
            let (token, connector) = (self.client.cancel_token(), self.connector.clone());
            super::request_stop(async move { token.cancel_query(connector).await })?;
            self.driver.abort();
        }
        done
    }
}

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Error {
        let Some(refusal) = error.as_db_error() else { return net::failure(&error) };
        let state = refusal.code().code();
        let code = match (state, state.get(..2).unwrap_or_default()) {
            ("25006", _) => Code::ReadOnly,
            ("42501", _) | (_, "28") => Code::PermissionDenied,
            ("53100", _) => Code::NoSpace,
            ("23505" | "55P03", _) | (_, "40") => Code::Conflict,
            (_, "08" | "3D" | "53" | "57" | "58" | "XX") => Code::Unavailable,
            _ => Code::Invalid,
        };
        let error = Error::new(code, refusal.message().to_owned());
        match refusal.hint().or(refusal.detail()) {
            Some(more) => error.hint(more),
            None => error,
        }
    }
}
