//! When a request is sent again, and after how long.

use std::time::Duration;

use jiff::Timestamp;

use crate::error::Result;
use crate::stream::sleep;

const MAX_RETRIES: u32 = 3;
/// A server that asks for a longer pause is reported, not waited for.
const MAX_PAUSE: Duration = Duration::from_secs(20);

/// Whether a request may be sent again when there is no telling if the server acted on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retry {
    /// Doing it twice is the same as doing it once.
    Safe,
    /// It is repeated only if the server has said that it did nothing.
    OnlyIfRefused,
}

/// How one try ended.
pub enum Answer<'a> {
    /// With this HTTP status, and this `Retry-After`.
    Status(u16, Option<&'a str>),
    /// The connection broke.
    Broken,
    /// In a way that another try would not change.
    Final,
}

impl Retry {
    /// Calls `attempt` a few times at most, until `judge` finds its result worth keeping.
    pub fn run<T>(self, mut attempt: impl FnMut() -> Result<T>, judge: impl Fn(&T) -> Answer) -> Result<T> {
        for tries in 0..MAX_RETRIES {
            let result = attempt()?;
            match self.pause(&judge(&result), tries).filter(|pause| *pause <= MAX_PAUSE) {
                Some(pause) => sleep(pause)?,
                None => return Ok(result),
            }
        }
        attempt()
    }

    fn pause(self, answer: &Answer, tries: u32) -> Option<Duration> {
        let backoff = || Duration::from_millis(fastrand::u64(50..100) << tries);
        match answer {
            Answer::Status(429 | 503, asked) => Some(asked.and_then(pause_asked).unwrap_or_else(backoff)),
            Answer::Status(403, asked) => asked.and_then(pause_asked),
            Answer::Status(500 | 502 | 504, _) | Answer::Broken => (self == Retry::Safe).then(backoff),
            _ => None,
        }
    }
}

/// `Retry-After` is a number of seconds, or a date.
pub fn pause_asked(text: &str) -> Option<Duration> {
    let until_date = || {
        let date = jiff::fmt::rfc2822::parse(text.trim()).ok()?.timestamp();
        Some(date.duration_since(Timestamp::now()).try_into().unwrap_or_default())
    };
    text.trim().parse().ok().map(Duration::from_secs).or_else(until_date)
}
