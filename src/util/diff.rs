//! The two sides of a change, and the unified diff between two texts.

use std::time::{Duration, Instant};

use bstr::ByteSlice as _;
use similar::udiff::UnifiedHunkHeader;
use similar::{
    Algorithm, ChangeTag, DiffableStr as _, capture_diff_slices_deadline, group_diff_ops,
};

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

/// Who reads a unified diff.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum DiffReader {
    /// A carriage return ends a line too. After two seconds the search for the shortest diff stops,
    /// and the result is still right, only longer.
    Person,
    /// Only a line feed ends a line, and the same texts always give the same diff.
    Git,
}

/// Returns the hunks of a unified diff, with `context` unchanged lines around each change.
pub(crate) fn unified_diff(texts: Diff<&[u8]>, context: usize, reader: DiffReader) -> Vec<u8> {
    let lines = texts.map(|text| match reader {
        DiffReader::Person => text.tokenize_lines(),
        DiffReader::Git => text.lines_with_terminator().collect(),
    });
    let (deadline, line_ends) = match reader {
        DiffReader::Person => (Some(Instant::now() + Duration::from_secs(2)), &b"\n\r"[..]),
        DiffReader::Git => (None, &b"\n"[..]),
    };
    let ops = capture_diff_slices_deadline(Algorithm::Myers, &lines.before, &lines.after, deadline);

    let mut out = Vec::new();
    for hunk in group_diff_ops(ops, context)
        .iter()
        .filter(|hunk| !hunk.is_empty())
    {
        out.extend(format!("{}\n", UnifiedHunkHeader::new(hunk)).as_bytes());
        for change in hunk
            .iter()
            .flat_map(|op| op.iter_changes(&lines.before, &lines.after))
        {
            out.push(match change.tag() {
                ChangeTag::Equal => b' ',
                ChangeTag::Delete => b'-',
                ChangeTag::Insert => b'+',
            });
            let line = change.value();
            out.extend(line);
            if !line.last().is_some_and(|byte| line_ends.contains(byte)) {
                out.extend(b"\n\\ No newline at end of file\n");
            }
        }
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::check_many;

    #[test]
    fn a_diff_for_people_is_the_one_that_similar_prints() {
        fn property(old: Vec<u8>, new: Vec<u8>, context: u8) -> bool {
            let text = |bytes: Vec<u8>| {
                Vec::from_iter(bytes.iter().map(|byte| b"ab\n\n\r"[usize::from(byte % 5)]))
            };
            let texts = Diff::new(old, new).map(text);
            let texts = texts.as_ref().map(Vec::as_slice);
            let context = usize::from(context % 4);
            let expected = similar::TextDiff::from_lines(texts.before, texts.after);
            let expected = expected.unified_diff().context_radius(context).to_string();
            unified_diff(texts, context, DiffReader::Person) == expected.as_bytes()
        }
        check_many(1000, property as fn(_, _, _) -> bool);
    }
}
