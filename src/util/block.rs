//! Keeps our own lines in someone else's text file, between two marker lines.

use super::encoding::{line_end_of, without_bom};

/// The lines that begin and end a block.
#[derive(Clone, Copy)]
pub(crate) struct Marks(pub(crate) &'static str, pub(crate) &'static str);

impl Marks {
    /// Returns the block's range, with its last line end. If a begin marker has no end marker
    /// before the next begin marker, the later one counts.
    fn find(self, text: &str) -> Option<std::ops::Range<usize>> {
        let Self(begin, end) = self;
        let mut offset = 0;
        let mut start = None;
        for line in text.split_inclusive('\n') {
            let content = without_bom(line);
            offset += line.len();
            if content.trim_end() == begin {
                start = Some(offset - content.len());
            } else if content.trim_end() == end
                && let Some(start) = start
            {
                return Some(start..offset);
            }
        }
        None
    }

    pub(crate) fn are_in(self, text: &str) -> bool {
        self.find(text).is_some()
    }

    /// Returns `text` with `lines` as its block, or with no block if they are empty. Removing a
    /// block restores exactly the bytes that it was added to.
    pub(crate) fn put(self, text: &str, lines: &str) -> String {
        let Self(begin, end) = self;
        let line_end = line_end_of(text);
        let block = format!("{begin}\n{lines}{end}").replace('\n', line_end);
        let Some(old) = self.find(text) else {
            return if lines.is_empty() {
                text.into()
            } else if lacks_final_newline(text) {
                format!("{text}{line_end}{block}")
            } else {
                format!("{text}{block}{line_end}")
            };
        };

        let before = &text[..old.start];
        let after = &text[old.end..];
        match (lines.is_empty(), lacks_final_newline(&text[..old.end])) {
            (true, true) => before.strip_suffix(line_end).unwrap_or(before).into(),
            (true, false) => format!("{before}{after}"),
            (false, true) => format!("{before}{block}"),
            (false, false) => format!("{before}{block}{line_end}{after}"),
        }
    }
}

fn lacks_final_newline(text: &str) -> bool {
    !without_bom(text).is_empty() && !text.ends_with('\n')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_is_put_once_and_taken_out_without_a_trace() {
        let marks = Marks("# begin", "# end");
        for text in [
            "",
            "a",
            "a\n",
            "a\r\nb",
            "\u{feff}",
            "\u{feff}a\r\n",
            "# begin\nmine\n",
        ] {
            let with = marks.put(text, "x\n");
            assert_eq!(marks.put(&marks.put(&with, "y\nz\n"), "x\n"), with);
            assert_eq!(marks.put(&with, ""), text);
        }
    }
}
