//! The small types that callers and backends share.

/// How a rename treats an entry that is at the destination.
#[derive(Clone, Copy)]
pub(crate) enum Rename {
    /// The two entries swap places.
    Exchange,
    /// The rename fails with `AlreadyExists`.
    NeverReplace,
}

/// How far a flush pushes a file's data. The two differ only on macOS, where emptying the drive's own
/// cache takes many milliseconds, and does so for all files at once.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flush {
    /// The drive has the data, perhaps only in its cache. A [`Self::Durable`] flush must follow.
    ToDrive,
    /// The data survives a power cut, and so does all that the drive was given before.
    Durable,
}

/// What a supervised program is doing.
pub(super) enum LeaderState {
    Running,
    /// The system has stopped it, as Unix does when a background program reads from the terminal.
    #[cfg_attr(windows, expect(dead_code))]
    Suspended,
    Exited,
}
