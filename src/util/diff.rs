//! The two sides of a change.

/// A value before and after a change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Diff<T> {
    pub(crate) before: T,
    pub(crate) after: T,
}

impl<T> Diff<T> {
    pub(crate) fn new(before: T, after: T) -> Self {
        Self { before, after }
    }
}
