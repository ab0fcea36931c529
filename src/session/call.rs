//! An agent call and its reply: the same for `--json`, MCP, HTTP and the library.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bstr::BString;
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::command::Status;
use crate::stream::{Cancel, Fault};

/// One of a call's two outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    /// Standard output.
    Stdout,
    /// Standard error.
    Stderr,
}

pub(super) type Listener = Arc<dyn Fn(Channel, &[u8]) + Send + Sync>;

/// A script to run, with its input and limits. A string converts to one.
#[derive(Clone, Default)]
pub struct Call {
    pub(crate) command: BString,
    pub(super) stdin: Option<Vec<u8>>,
    pub(super) timeout: Option<Duration>,
    pub(super) max_output: Option<usize>,
    pub(crate) cancel: Cancel,
    pub(super) listener: Option<Listener>,
}

impl Call {
    /// Runs `command` with `/dev/null` as its input and the namespace's limits.
    pub fn new(command: impl Into<BString>) -> Call {
        Call { command: command.into(), ..Call::default() }
    }

    /// Gives it input.
    pub fn stdin(self, bytes: impl Into<Vec<u8>>) -> Call {
        Call { stdin: Some(bytes.into()), ..self }
    }

    /// Stops it with status 124 after this long.
    pub fn timeout(self, time: Duration) -> Call {
        Call { timeout: Some(time), ..self }
    }

    /// Keeps only the head and tail of output longer than this.
    pub fn max_output(self, bytes: usize) -> Call {
        Call { max_output: Some(bytes), ..self }
    }

    /// Stops it with status 130 when `cancel` is thrown.
    pub fn cancel_with(self, cancel: &Cancel) -> Call {
        Call { cancel: cancel.child(), ..self }
    }

    /// Passes all its output to `listener` as it comes, as well as to the reply.
    pub fn on_output(self, listener: impl Fn(Channel, &[u8]) + Send + Sync + 'static) -> Call {
        Call { listener: Some(Arc::new(listener)), ..self }
    }
}

impl From<&str> for Call {
    fn from(command: &str) -> Call {
        Call::new(command)
    }
}

impl From<String> for Call {
    fn from(command: String) -> Call {
        Call::new(command)
    }
}

/// Reads `{"command", "stdin", "timeout_ms", "max_output"}`. Any other key is an error.
impl<'de> Deserialize<'de> for Call {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Call, D::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields, expecting = "an object with a command")]
        struct Fields {
            command: String,
            stdin: Option<String>,
            timeout_ms: Option<f64>,
            max_output: Option<f64>,
        }
        let Fields { command, stdin, timeout_ms, max_output } = Fields::deserialize(deserializer)?;
        // To JSON, 1000.0 is a whole number too.
        let whole = |name: &str, number: Option<f64>, least: f64| match number {
            Some(number) if number < least || number.fract() != 0.0 => {
                Err(serde::de::Error::custom(format!("{name} must be a whole number, {least} or more")))
            }
            _ => Ok(number.map(|number| number as u64)),
        };
        let timeout = whole("timeout_ms", timeout_ms, 1.0)?.map(Duration::from_millis);
        let max_output = whole("max_output", max_output, 0.0)?.map(|bytes| bytes as usize);
        Ok(Call { stdin: stdin.map(String::into_bytes), timeout, max_output, ..Call::new(command) })
    }
}

/// What a call gave.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reply {
    /// Its output, and that of background jobs since the last reply.
    pub stdout: BString,
    /// The same for standard error.
    pub stderr: BString,
    /// Its exit status.
    pub exit_code: Status,
    /// The session's folder afterwards.
    pub cwd: BString,
    /// Whether the middle of either output was left out.
    pub truncated: bool,
    /// The file in the session that has all of stdout, or all of stderr if only that was cut.
    pub full_output: Option<String>,
    /// The file in the session that has all of stderr.
    pub full_stderr: Option<String>,
    /// The errors that were reported, classified.
    pub errors: Vec<Fault>,
}

impl Serialize for Reply {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        for (key, exact_key, bytes) in
            [("stdout", "stdout_base64", &self.stdout), ("stderr", "stderr_base64", &self.stderr)]
        {
            let text = String::from_utf8_lossy(bytes);
            map.serialize_entry(key, &text)?;
            if matches!(text, std::borrow::Cow::Owned(_)) {
                map.serialize_entry(exact_key, &STANDARD.encode(bytes))?;
            }
        }
        map.serialize_entry("exit_code", &self.exit_code)?;
        map.serialize_entry("cwd", &String::from_utf8_lossy(&self.cwd))?;
        map.serialize_entry("truncated", &self.truncated)?;
        for (key, file) in [("full_output", &self.full_output), ("full_stderr", &self.full_stderr)] {
            if let Some(file) = file {
                map.serialize_entry(key, file)?;
            }
        }
        map.serialize_entry("errors", &self.errors)?;
        map.end()
    }
}
