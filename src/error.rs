//! The one error type: what went wrong, on what, and what to do about it.

use std::borrow::Cow;
use std::{fmt, io};

use bstr::{BStr, BString, ByteSlice};
use rustix::io::Errno;

/// A result whose error is grasp's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation failed. Most are an errno by another name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Code {
    /// `ENOENT`.
    NotFound,
    /// `EEXIST`.
    Exists,
    /// `ENOTDIR`.
    NotADirectory,
    /// `EISDIR`.
    IsADirectory,
    /// `ENOTEMPTY`.
    NotEmpty,
    /// `EACCES`.
    PermissionDenied,
    /// `EPERM`.
    NotPermitted,
    /// `EROFS`.
    ReadOnly,
    /// The mount or the command has no such feature.
    Unsupported,
    /// A bad value or bad data.
    Invalid,
    /// A bad command line.
    Usage,
    /// A symbolic link where none may be followed, or too many in a row.
    Loop,
    /// `ENAMETOOLONG`.
    NameTooLong,
    /// `ENOSPC`.
    NoSpace,
    /// Someone else changed or holds the thing.
    Conflict,
    /// `EXDEV`.
    CrossMount,
    /// The source is down, failed or did not answer in time.
    Unavailable,
    /// `EBADF`.
    BadDescriptor,
    /// The reader of a pipe has gone.
    BrokenPipe,
    /// The call's time is up.
    TimedOut,
    /// The call was cancelled, or Ctrl-C was pressed.
    Cancelled,
    /// The job was sent this signal.
    Signal(u8),
    /// One of the session's limits was hit.
    Limit,
    /// A fault in grasp itself.
    Internal,
}

const ERRNOS: [(Code, Errno); 19] = [
    (Code::NotFound, Errno::NOENT),
    (Code::Exists, Errno::EXIST),
    (Code::NotADirectory, Errno::NOTDIR),
    (Code::IsADirectory, Errno::ISDIR),
    (Code::NotEmpty, Errno::NOTEMPTY),
    (Code::PermissionDenied, Errno::ACCESS),
    (Code::NotPermitted, Errno::PERM),
    (Code::ReadOnly, Errno::ROFS),
    (Code::Unsupported, Errno::OPNOTSUPP),
    (Code::Invalid, Errno::INVAL),
    (Code::Loop, Errno::LOOP),
    (Code::NameTooLong, Errno::NAMETOOLONG),
    (Code::NoSpace, Errno::NOSPC),
    (Code::Conflict, Errno::BUSY),
    (Code::CrossMount, Errno::XDEV),
    (Code::Unavailable, Errno::IO),
    (Code::BadDescriptor, Errno::BADF),
    (Code::BrokenPipe, Errno::PIPE),
    (Code::Cancelled, Errno::CANCELED),
];

impl Code {
    /// The class that agents see in a reply's `errors`.
    pub fn kind(self) -> &'static str {
        match self {
            Code::NotFound => "not_found",
            Code::Exists => "exists",
            Code::NotADirectory | Code::IsADirectory => "wrong_kind",
            Code::NotEmpty => "not_empty",
            Code::PermissionDenied | Code::NotPermitted => "permission",
            Code::ReadOnly => "read_only",
            Code::Unsupported => "unsupported",
            Code::Invalid | Code::Usage | Code::Loop | Code::NameTooLong | Code::BadDescriptor => "invalid",
            Code::Conflict => "conflict",
            Code::CrossMount => "cross_mount",
            Code::Unavailable | Code::BrokenPipe | Code::Internal => "unavailable",
            Code::TimedOut => "timeout",
            Code::Cancelled | Code::Signal(_) => "cancelled",
            Code::Limit | Code::NoSpace => "limit",
        }
    }

    /// The nearest errno.
    pub fn errno(self) -> Errno {
        match self {
            Code::TimedOut => Errno::TIMEDOUT,
            _ => ERRNOS.iter().find(|(code, _)| *code == self).map_or(Errno::IO, |(_, errno)| *errno),
        }
    }

    fn text(self) -> &'static str {
        match self {
            Code::NotFound => "No such file or directory",
            Code::Exists => "File exists",
            Code::NotADirectory => "Not a directory",
            Code::IsADirectory => "Is a directory",
            Code::NotEmpty => "Directory not empty",
            Code::PermissionDenied => "Permission denied",
            Code::NotPermitted => "Operation not permitted",
            Code::ReadOnly => "Read-only file system",
            Code::Unsupported => "Operation not supported",
            Code::Invalid | Code::Usage => "Invalid argument",
            Code::Loop => "Too many levels of symbolic links",
            Code::NameTooLong => "File name too long",
            Code::NoSpace => "No space left on device",
            Code::Conflict => "Device or resource busy",
            Code::CrossMount => "Invalid cross-device link",
            Code::Unavailable => "Input/output error",
            Code::BadDescriptor => "Bad file descriptor",
            Code::BrokenPipe => "Broken pipe",
            Code::TimedOut => "timed out",
            Code::Cancelled => "cancelled",
            Code::Signal(_) => "Terminated",
            Code::Limit => "limit exceeded",
            Code::Internal => "internal error",
        }
    }
}

/// An error. It prints as `SUBJECT: MESSAGE (HINT)`, where the message defaults to the code's usual words.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    code: Code,
    message: Option<Cow<'static, str>>,
    subject: Option<BString>,
    hint: Option<String>,
    path: Option<BString>,
}

impl Error {
    /// An error with a message of its own.
    pub fn new(code: Code, message: impl Into<Cow<'static, str>>) -> Error {
        let mut error = Error::from(code);
        error.0.message = Some(message.into());
        error
    }

    /// A bad value or bad data.
    pub fn invalid(message: impl Into<Cow<'static, str>>) -> Error {
        Error::new(Code::Invalid, message)
    }

    /// A bad command line. The command adds a pointer to its `--help`.
    pub fn usage(message: impl Into<Cow<'static, str>>) -> Error {
        Error::new(Code::Usage, message)
    }

    /// Something that grasp or the mount does not do.
    pub fn unsupported(message: impl Into<Cow<'static, str>>) -> Error {
        Error::new(Code::Unsupported, message)
    }

    /// A source that is down or has failed.
    pub fn unavailable(cause: impl fmt::Display) -> Error {
        Error::new(Code::Unavailable, cause.to_string())
    }

    /// Sets what the message starts with: an operand, or a phrase such as `cannot remove 'x'`.
    /// An error that stops everything is about nothing in particular, and stays as it is.
    pub fn about(mut self, subject: impl AsRef<[u8]>) -> Error {
        if !self.is_fatal() {
            self.0.subject = Some(subject.as_ref().into());
        }
        self
    }

    /// Sets the subject to `ACTION 'NAME'`, as in `cannot open 'x'`.
    pub fn doing(self, action: &str, name: &[u8]) -> Error {
        self.about([action.as_bytes(), b" '", name, b"'"].concat())
    }

    /// Adds what to do about it.
    pub fn hint(mut self, hint: impl Into<String>) -> Error {
        self.0.hint = Some(hint.into());
        self
    }

    /// Sets the absolute path that agents see in a reply's `errors`.
    pub fn at(mut self, path: &[u8]) -> Error {
        self.0.path = Some(path.into());
        self
    }

    /// Why it failed.
    pub fn code(&self) -> Code {
        self.0.code
    }

    /// The absolute path concerned, if there is one.
    pub fn path(&self) -> Option<&BStr> {
        self.0.path.as_ref().map(|path| path.as_bstr())
    }

    /// What it is about, if it says yet.
    pub fn subject(&self) -> Option<&BStr> {
        self.0.subject.as_ref().map(|subject| subject.as_bstr())
    }

    /// Whether it says yet what it is about.
    pub fn has_subject(&self) -> bool {
        self.0.subject.is_some()
    }

    /// The message alone, with no subject or hint.
    pub fn message(&self) -> &str {
        self.0.message.as_deref().unwrap_or(self.0.code.text())
    }

    /// Whether this ends the running work, where other errors are reported and the work goes on.
    pub fn is_fatal(&self) -> bool {
        self.fatal_status().is_some()
    }

    /// The exit status of work that this error ended.
    pub fn fatal_status(&self) -> Option<u8> {
        match self.0.code {
            Code::BrokenPipe => Some(141),
            Code::TimedOut => Some(124),
            Code::Cancelled => Some(130),
            Code::Signal(number) => Some(128u8.saturating_add(number)),
            Code::Limit => Some(1),
            _ => None,
        }
    }

    /// The whole text, with names that are not UTF-8 left as they are.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut text = Vec::new();
        if let Some(subject) = &self.0.subject {
            text.extend_from_slice(subject);
            text.extend_from_slice(b": ");
        }
        text.extend_from_slice(self.message().as_bytes());
        if let Some(hint) = &self.0.hint {
            text.extend_from_slice(format!(" ({hint})").as_bytes());
        }
        text
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_bytes().as_bstr().fmt(f)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.0.code)
    }
}

impl std::error::Error for Error {}

impl From<Code> for Error {
    fn from(code: Code) -> Error {
        Error(Box::new(Details { code, message: None, subject: None, hint: None, path: None }))
    }
}

impl From<Errno> for Error {
    fn from(errno: Errno) -> Error {
        match ERRNOS.iter().find(|(_, known)| *known == errno) {
            Some((code, _)) => Error::from(*code),
            None => Error::unavailable(io::Error::from(errno)),
        }
    }
}

/// Gives back the error that [`io::Error::from`] wrapped, so ours pass whole through other crates' readers.
impl From<io::Error> for Error {
    fn from(error: io::Error) -> Error {
        match error.downcast::<Error>() {
            Ok(ours) => ours,
            Err(other) => Errno::from_io_error(&other).map_or_else(|| Error::invalid(other.to_string()), Error::from),
        }
    }
}

impl From<Error> for io::Error {
    fn from(error: Error) -> io::Error {
        io::Error::other(error)
    }
}
