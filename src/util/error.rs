//! The one error type: a stable kind, the cause, and the next step.

use std::fmt::{self, Display};
use std::io;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::Path;
use std::sync::Arc;

use super::code::Code;
use super::notice::Need;
use crate::platform::conventions::PathText as _;
use crate::platform::files::is_device_failure;

/// The result of anything that can fail in this library.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, for programs to match on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An argument or a setting makes no sense.
    InvalidInput,
    /// No such skill, target, revision or operation.
    NotFound,
    /// Two of home, source and target contain one another.
    Overlap,
    /// A source could not be reached or read.
    SourceUnavailable,
    /// Stored data does not match its hash or its format.
    Damaged,
    /// Stored data has a version that this program does not know.
    UnknownVersion,
    /// Another process held a lock for too long.
    Busy,
    /// A remote could not be reached, read or written.
    RemoteUnavailable,
    /// A project file tries to add a source.
    ProjectSource,
    /// A project file tries to change policy.
    ProjectPolicy,
    /// A project file tries to choose a profile.
    ProjectProfile,
    /// A project tries to change who is a member of a shared set.
    ProjectMembership,
    /// A project names a path that is not beneath it.
    OutsideProject,
    /// A project names a path that a link leads out of it.
    LinkOutsideProject,
    /// A project's file or lock has git's conflict markers in it.
    Conflicted,
    /// Something needs a decision, which [`Error::need`] names.
    Refused,
    /// The operating system refused.
    Io,
}

impl ErrorKind {
    /// The stable spelling used in JSON.
    pub fn code(self) -> &'static str {
        Code::from(self).as_str()
    }
}

/// An error that does not stop a command is reported as a need or warning of the same name.
impl From<ErrorKind> for Code {
    fn from(kind: ErrorKind) -> Self {
        match kind {
            ErrorKind::InvalidInput => Self::InvalidInput,
            ErrorKind::NotFound => Self::NotFound,
            ErrorKind::Overlap => Self::Overlap,
            ErrorKind::SourceUnavailable => Self::SourceUnavailable,
            ErrorKind::Damaged => Self::Damaged,
            ErrorKind::UnknownVersion => Self::UnknownVersion,
            ErrorKind::Busy => Self::Busy,
            ErrorKind::RemoteUnavailable => Self::RemoteUnavailable,
            ErrorKind::ProjectSource => Self::ProjectSource,
            ErrorKind::ProjectPolicy => Self::ProjectPolicy,
            ErrorKind::ProjectProfile => Self::ProjectProfile,
            ErrorKind::ProjectMembership => Self::ProjectMembership,
            ErrorKind::OutsideProject => Self::OutsideProject,
            ErrorKind::LinkOutsideProject => Self::LinkOutsideProject,
            ErrorKind::Conflicted => Self::Conflicted,
            ErrorKind::Refused => Self::Refused,
            ErrorKind::Io => Self::Io,
        }
    }
}

/// A failure, with a message and a hint for the user. The message already includes that of any
/// [`source`](std::error::Error::source).
///
/// The text may quote untrusted input, so escape it before it reaches a terminal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    hint: String,
    cause: Cause,
    need: Option<Box<Need>>,
    source: Source,
}

/// The lower-level error behind an [`Error`], if there is one.
#[derive(Clone, Debug, Default)]
struct Source(Option<Arc<dyn std::error::Error + Send + Sync>>);

/// Errors are equal if they say the same, whatever is behind them.
impl PartialEq for Source {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Source {}

// A source is never changed, so a panic cannot leave it half updated.
impl UnwindSafe for Source {}
impl RefUnwindSafe for Source {}

/// Facts about an error that callers within this library act on, beyond its kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    Other,
    /// The disk is full or failing.
    Disk,
    /// The catalog has no skill of that id.
    NoSuchSkill,
    /// An HTTP request failed, with this status if there was a response.
    Request(Option<u16>),
    /// A git server sent nothing for too long.
    Silence,
    /// Git was run in a folder that is in no repository.
    NoRepository,
    /// A git server sends only objects that a branch or tag points at.
    UnadvertisedObject,
    /// A git server serves plain files, and so cannot leave history out.
    DumbHttp,
    /// A git server does not allow the filter that was asked for.
    FilterRefused,
}

impl Error {
    /// An error with its cause in `message` and the next step in `hint`.
    pub(crate) fn new(
        kind: ErrorKind,
        message: impl Into<String>,
        hint: impl Into<String>,
    ) -> Self {
        Self {
            kind,
            message: message.into(),
            hint: hint.into(),
            cause: Cause::Other,
            need: None,
            source: Source::default(),
        }
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// What to do next.
    pub fn hint(&self) -> &str {
        &self.hint
    }

    /// Returns the message and the hint on one line, for an error that is reported and stops
    /// nothing.
    pub(crate) fn with_next_step(&self) -> String {
        format!("{self}; {}", self.hint)
    }

    /// The decision without which there could not even be a plan.
    pub fn need(&self) -> Option<&Need> {
        self.need.as_deref()
    }

    /// Returns an error for a need that prevents even making a plan.
    pub(crate) fn refused(need: Need, hint: &str) -> Self {
        let error = Self::new(ErrorKind::Refused, &need.message, hint);
        Self {
            need: Some(need.into()),
            ..error
        }
    }

    /// Whether the disk is full or failing, which says nothing about the path concerned.
    pub(crate) fn is_disk_fault(&self) -> bool {
        self.cause == Cause::Disk
    }

    pub(crate) fn cause(&self) -> Cause {
        self.cause
    }

    pub(crate) fn is_about_an_unknown_skill(&self) -> bool {
        self.cause == Cause::NoSuchSkill
    }

    pub(crate) fn with_cause(self, cause: Cause) -> Self {
        Self { cause, ..self }
    }

    /// Keeps `source` for [`std::error::Error::source`]. The message does not change.
    pub(crate) fn with_source(
        self,
        source: impl std::error::Error + Send + Sync + 'static,
    ) -> Self {
        Self {
            source: Source(Some(Arc::new(source))),
            ..self
        }
    }

    pub(crate) fn invalid(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidInput, message, hint)
    }

    pub(crate) fn not_found(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::new(ErrorKind::NotFound, message, hint)
    }

    /// Returns an error for stored data that does not match its hash or its format.
    pub(crate) fn damaged(what: impl Display, cause: impl Display) -> Self {
        Self::new(
            ErrorKind::Damaged,
            format!("{what} is damaged: {cause}"),
            "run `skillstow fsck` to see what is affected",
        )
    }

    /// Like [`Self::damaged`], with a cause that is kept as the source.
    pub(crate) fn damaged_by(
        what: impl Display,
        source: impl std::error::Error + Send + Sync + 'static,
    ) -> Self {
        Self::damaged(what, &source).with_source(source)
    }

    /// Replaces the advice to run `fsck`, for damage that is not in the store.
    pub(crate) fn if_damaged(self, hint: &str) -> Self {
        if self.kind == ErrorKind::Damaged {
            self.with_hint(hint)
        } else {
            self
        }
    }

    pub(crate) fn with_hint(self, hint: impl Into<String>) -> Self {
        Self {
            hint: hint.into(),
            ..self
        }
    }
}

/// Refuses every version of a stored format but the one this program writes.
pub(crate) fn check_version(what: impl Display, found: u32, known: u32) -> Result<()> {
    if found == known {
        return Ok(());
    }
    Err(Error::new(
        ErrorKind::UnknownVersion,
        format!("{what} has format version {found}, and this skillstow reads version {known}"),
        "upgrade skillstow",
    ))
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.source.0.as_deref()?)
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        let is_full = matches!(
            error.kind(),
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded
        );
        // The kind of `EIO` has no stable name.
        let is_failing = is_device_failure(&error);
        let hint = match error.kind() {
            _ if is_full => "free some space, then run the command again",
            _ if is_failing => "check that disk, then run the command again",
            io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
                "check the owner and permissions of that path, then run the command again"
            }
            _ => "check that path, then run the command again",
        };
        Self {
            cause: if is_full || is_failing {
                Cause::Disk
            } else {
                Cause::Other
            },
            ..Self::new(ErrorKind::Io, error.to_string(), hint).with_source(error)
        }
    }
}

/// Adds the path to errors from calls on directory handles, which carry none.
pub(crate) trait IoContext<T> {
    fn with_path(self, action: &str, path: impl AsRef<Path>) -> Result<T>;
}

impl<T, E: Into<io::Error>> IoContext<T> for Result<T, E> {
    fn with_path(self, action: &str, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|error| {
            let error = error.into();
            let message = format!(
                "failed to {action} `{}`: {error}",
                path.as_ref().with_slashes()
            );
            Error::from(io::Error::new(error.kind(), message)).with_source(error)
        })
    }
}

/// Turns "no such file" into `None`.
pub(crate) fn if_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

#[cfg(test)]
mod tests {
    use std::error::Error as _;

    use super::*;

    #[test]
    fn an_io_error_stays_reachable_behind_the_message() {
        let failed: io::Result<()> = Err(io::Error::new(io::ErrorKind::NotFound, "no pot"));
        let error = failed
            .with_path("read", "tea")
            .unwrap_err()
            .with_hint("buy one");
        assert_eq!(error.to_string(), "failed to read `tea`: no pot");
        let source = error.source().unwrap().downcast_ref::<io::Error>().unwrap();
        assert_eq!(source.kind(), io::ErrorKind::NotFound);
    }
}
