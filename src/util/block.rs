//! Our own lines in a text file of somebody else's, between two marks.

/// The lines that begin and end a block.
#[derive(Clone, Copy)]
pub(crate) struct Marks(pub(crate) &'static str, pub(crate) &'static str);

impl Marks {
    /// Where the block is, with its last line end. Of a begin that lacks its end, a later one counts.
    fn find(self, text: &str) -> Option<std::ops::Range<usize>> {
        let (mut at, mut start) = (0, None);
        for line in text.split_inclusive('\n') {
            let bare = line.trim_start_matches('\u{feff}');
            match (bare.trim_end(), start) {
                (mark, _) if mark == self.0 => start = Some(at + line.len() - bare.len()),
                (mark, Some(start)) if mark == self.1 => return Some(start..at + line.len()),
                _ => {}
            }
            at += line.len();
        }
        None
    }

    pub(crate) fn are_in(self, text: &str) -> bool {
        self.find(text).is_some()
    }

    /// `text` with `lines` as its block, or with none if they are empty. Taking a block out gives
    /// back the very bytes that it was put into.
    pub(crate) fn put(self, text: &str, lines: &str) -> String {
        let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let block = format!("{}\n{lines}{}", self.0, self.1).replace('\n', line_end);
        let is_open =
            |text: &str| !text.trim_start_matches('\u{feff}').is_empty() && !text.ends_with('\n');
        match (self.find(text), lines.is_empty()) {
            (None, true) => text.into(),
            (None, false) if is_open(text) => [text, line_end, &block].concat(),
            (None, false) => [text, &block, line_end].concat(),
            (Some(old), true) if is_open(&text[..old.end]) => {
                text[..old.start].strip_suffix(line_end).unwrap_or(&text[..old.start]).into()
            }
            (Some(old), true) => [&text[..old.start], &text[old.end..]].concat(),
            (Some(old), false) => {
                let ending = if is_open(&text[..old.end]) { "" } else { line_end };
                [&text[..old.start], &block, ending, &text[old.end..]].concat()
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_is_put_once_and_taken_out_without_a_trace() {
        let marks = Marks("# begin", "# end");
        for text in ["", "a", "a\n", "a\r\nb", "\u{feff}", "\u{feff}a\r\n", "# begin\nmine\n"] {
            let with = marks.put(text, "x\n");
            assert_eq!(marks.put(&marks.put(&with, "y\nz\n"), "x\n"), with);
            assert_eq!(marks.put(&with, ""), text);
        }
    }
}
