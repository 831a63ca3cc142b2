//! The three sides of a merge.

/// Two versions of a value, and the version that both were made from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Merge3<T> {
    pub(crate) base: T,
    pub(crate) ours: T,
    pub(crate) theirs: T,
}

impl<T: PartialEq> Merge3<T> {
    /// Returns the side that has changed, or either if they agree. Returns `None` if both have
    /// changed in different ways.
    pub(crate) fn resolve_trivially(&self) -> Option<&T> {
        if self.ours == self.theirs || self.base == self.theirs {
            Some(&self.ours)
        } else if self.base == self.ours {
            Some(&self.theirs)
        } else {
            None
        }
    }
}
