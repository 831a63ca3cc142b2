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

    pub(crate) fn as_ref(&self) -> Diff<&T> {
        Diff::new(&self.before, &self.after)
    }

    pub(crate) fn map<U>(self, mut f: impl FnMut(T) -> U) -> Diff<U> {
        Diff::new(f(self.before), f(self.after))
    }

    pub(crate) fn try_map<U, E>(self, mut f: impl FnMut(T) -> Result<U, E>) -> Result<Diff<U>, E> {
        Ok(Diff::new(f(self.before)?, f(self.after)?))
    }

    pub(crate) fn is_changed(&self) -> bool
    where
        T: PartialEq,
    {
        self.before != self.after
    }
}
