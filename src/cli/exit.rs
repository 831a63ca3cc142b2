//! Defines how a command can end, other than in an error.

/// How a command ended. An error, which has exit status 2, is an `Err` instead.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Exit {
    /// The command did all that was asked.
    Done,
    /// A check failed, or something needs a decision.
    Attention,
}

/// The exit status of a command that ended in an error.
pub(super) const ERROR_STATUS: u8 = 2;

impl Exit {
    pub(super) fn done_if(is_done: bool) -> Self {
        if is_done { Self::Done } else { Self::Attention }
    }

    /// Returns the process's exit status.
    pub(super) fn status(self) -> u8 {
        match self {
            Self::Done => 0,
            Self::Attention => 1,
        }
    }
}
