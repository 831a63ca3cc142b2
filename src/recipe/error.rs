//! Builds the errors that several parts of the interpreter report.

use crate::object::TreePath;
use crate::skill::SkillId;
use crate::util::code::Code;
use crate::util::error::Error;
use crate::util::notice::Need;

/// Returns the error for a mistake in the skill's own text.
pub(super) fn invalid_skill(message: impl Into<String>) -> Error {
    Error::invalid(
        message,
        "correct the skill; `skillstow recipe --help` lists the directives",
    )
}

/// Returns the error for a file, line or marker that the skill expects and the project lacks.
pub(super) fn missing(message: String) -> Error {
    Error::not_found(
        message,
        "the skill was written for another version of the project, and needs mending",
    )
}

/// Returns the error for an edit that contradicts one by the skill `other`.
pub(super) fn clash(path: &TreePath, other: impl std::fmt::Display) -> Error {
    Error::invalid(
        format!("`{other}` writes that part of `{path}` too, and differently"),
        format!("remove `{other}` first, or change one of the two"),
    )
}

/// Returns the error for a run that the user has cancelled.
pub(super) fn interrupted() -> Error {
    Error::refused(
        Need::rerun(Code::Interrupted, "it was interrupted", &[]),
        "run the command again",
    )
}

pub(super) fn is_interruption(error: &Error) -> bool {
    error
        .need()
        .is_some_and(|need| need.code == Code::Interrupted)
}

/// Returns the error for a skill that the user named and the project does not have.
pub(super) fn not_applied(id: &SkillId) -> Error {
    Error::not_found(
        format!("`{id}` is not applied to this project"),
        "`skillstow recipe status` lists those that are",
    )
}
