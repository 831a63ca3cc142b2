//! The one error type: a stable kind, the cause, and the next step.

use std::fmt::{self, Display};
use std::io;
use std::path::Path;

use super::notice::Need;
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
        match self {
            Self::InvalidInput => "invalid-input",
            Self::NotFound => "not-found",
            Self::Overlap => "overlap",
            Self::SourceUnavailable => "source-unavailable",
            Self::Damaged => "damaged",
            Self::UnknownVersion => "unknown-version",
            Self::Busy => "busy",
            Self::RemoteUnavailable => "remote-unavailable",
            Self::ProjectSource => "project-source",
            Self::ProjectPolicy => "project-policy",
            Self::ProjectProfile => "project-profile",
            Self::ProjectMembership => "project-membership",
            Self::OutsideProject => "outside-project",
            Self::LinkOutsideProject => "link-outside-project",
            Self::Conflicted => "conflicted",
            Self::Refused => "refused",
            Self::Io => "io",
        }
    }
}

/// A failure. Its text may quote untrusted input, so escape it before it reaches a terminal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    hint: String,
    cause: Cause,
    need: Option<Box<Need>>,
}

/// What callers within this library tell apart beyond the kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    Other,
    Disk,
    /// The catalog has no skill of that id.
    NoSuchSkill,
    /// A request brought nothing. It has the HTTP status, if there was an answer.
    Request(Option<u16>),
}

impl Error {
    /// An error with its cause in `message` and the next step in `hint`.
    pub(crate) fn new(
        kind: ErrorKind,
        message: impl Into<String>,
        hint: impl Into<String>,
    ) -> Self {
        Self { kind, message: message.into(), hint: hint.into(), cause: Cause::Other, need: None }
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// What to do next.
    pub fn hint(&self) -> &str {
        &self.hint
    }

    /// The cause and the hint on one line, for where it is reported and stops nothing.
    pub(crate) fn with_next_step(&self) -> String {
        format!("{self}; {}", self.hint)
    }

    /// The decision without which there could not even be a plan.
    pub fn need(&self) -> Option<&Need> {
        self.need.as_deref()
    }

    pub(crate) fn refused(need: Need, hint: &str) -> Self {
        let error = Self::new(ErrorKind::Refused, &need.message, hint);
        Self { need: Some(need.into()), ..error }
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

    pub(crate) fn invalid(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidInput, message, hint)
    }

    pub(crate) fn not_found(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::new(ErrorKind::NotFound, message, hint)
    }

    pub(crate) fn damaged(what: impl Display, cause: impl Display) -> Self {
        Self::new(
            ErrorKind::Damaged,
            format!("{what} is damaged: {cause}"),
            "run `skillstow fsck` to see what is affected",
        )
    }

    /// Replaces the advice to run `fsck`, for damage that is not in the store.
    pub(crate) fn if_damaged(self, hint: &str) -> Self {
        if self.kind == ErrorKind::Damaged { self.with_hint(hint) } else { self }
    }

    pub(crate) fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: hint.into(), ..self }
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

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        let is_full =
            matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded);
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
            cause: if is_full || is_failing { Cause::Disk } else { Cause::Other },
            ..Self::new(ErrorKind::Io, error.to_string(), hint)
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
            let message = format!("failed to {action} `{}`: {error}", path.as_ref().display());
            io::Error::new(error.kind(), message).into()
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
