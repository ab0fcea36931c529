//! Reaching PostgreSQL and MySQL: addresses, TLS, and connections that block and can be cancelled.
//!
//! The store and the mounts of tables both build on this. A statement has no deadline, since it may rightly wait for
//! a lock or run for long; TCP keepalives notice a server that has gone.

pub mod mysql;
pub mod postgres;
mod tls;

use std::path::Path;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use url::Url;

use self::tls::Tls;
use crate::error::{Error, Result};
use crate::providers::net;
use crate::stream::Task;

const KEEPALIVE: Duration = Duration::from_secs(15);
/// How long a request to stop a statement may hold up a cancel.
const STOP_TIME: Duration = Duration::from_millis(50);

/// A database on a server.
#[derive(Clone)]
pub enum Address {
    /// `postgres://…` or `postgresql://…`.
    Postgres(Box<postgres::Address>),
    /// `mysql://…` or `mariadb://…`.
    Mysql(mysql::Address),
}

impl Address {
    /// Reads a URL, and returns its `#NAME` too. A relative path in it starts at `base`. No error shows the URL.
    pub fn parse(text: &str, base: &Path) -> Result<(Address, Option<String>)> {
        let mut url = Url::parse(text).ok().filter(|url| !url.path().contains('@')).ok_or_else(malformed)?;
        if url
            .fragment()
            .into_iter()
            .chain(url.query().filter(|query| !query.contains('=')))
            .any(|end| end.contains('@'))
        {
            return Err(malformed());
        }
        let name = url.fragment().map(|name| percent_decode_str(name).decode_utf8_lossy().into_owned());
        url.set_fragment(None);
        let tls = Tls::take(&mut url, base)?;
        let address = match url.scheme() {
            "postgres" | "postgresql" => Address::Postgres(Box::new(postgres::Address::new(&url, tls)?)),
            "mysql" | "mariadb" => Address::Mysql(mysql::Address::new(url, tls)?),
            _ => return Err(Error::invalid("a database's URL starts with postgres:// or mysql://")),
        };
        Ok((address, name))
    }
}

fn malformed() -> Error {
    Error::invalid("the database's URL is not SCHEME://USER:PASSWORD@HOST:PORT/DATABASE")
        .hint("in a password, write / as %2F, ? as %3F, # as %23 and @ as %40")
}

/// Sends a request to stop a statement, which goes on in the background if it is slow.
fn request_stop(request: impl Future<Output: Send> + Send + 'static) -> Result<()> {
    let stopping = net::runtime()?.spawn(request);
    let _ = Task::default().run(|| net::wait(STOP_TIME, async { Ok(stopping.await) }));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_complaint_shows_the_password() {
        for url in [
            "postgres://me:hunter2/x@db/shop",
            "postgres://me:12#hunter2@db/shop",
            "postgres://me:12?hunter2@db/shop",
            "postgres://me:hunter2@db/shop?sslmode=maybe",
            "mysql://me:hunter2@db/shop?nonsense=1",
            "mysql://me:hunter2@db",
        ] {
            let error = Address::parse(url, Path::new(".")).err().unwrap();
            assert!(!error.to_string().contains("hunter2"), "{error}");
        }
    }
}
