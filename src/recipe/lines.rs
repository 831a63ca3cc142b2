//! A text file as lines, edited so that no other byte changes.

use serde::{Deserialize, Serialize};

use super::dotenv;
use crate::util::encoding::BOM;

const MARK: &[u8] = BOM.as_bytes();

/// Stands for a line or a value in a record, which may hold no secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Digest(String);

impl Digest {
    /// White space around it makes no difference.
    pub(super) fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(format!("{:.24}", blake3::hash(bytes.as_ref().trim_ascii()).to_hex()))
    }
}

#[derive(Clone)]
pub(super) struct Lines {
    has_mark: bool,
    /// Each with its line end, also the last.
    lines: Vec<Vec<u8>>,
    /// The file lacks that last one, and so will whichever line is last afterwards.
    is_open: bool,
    line_end: &'static [u8],
}

impl Lines {
    /// Unset for a binary file, one in UTF-16, and one whose lines end in CR alone.
    pub(super) fn read(bytes: &[u8]) -> Option<Self> {
        let text = bytes.strip_prefix(MARK).unwrap_or(bytes);
        let mut lines: Vec<_> =
            text.split_inclusive(|byte| *byte == b'\n').map(<[u8]>::to_vec).collect();
        let is_open = !text.is_empty() && !text.ends_with(b"\n");
        let last_ended = lines.iter().rfind(|line| line.ends_with(b"\n"));
        let line_end: &[u8] =
            if last_ended.is_some_and(|line| line.ends_with(b"\r\n")) { b"\r\n" } else { b"\n" };
        lines.last_mut().filter(|_| is_open).into_iter().for_each(|line| line.extend(line_end));
        let is_text = !text.contains(&0) && (text.contains(&b'\n') || !text.contains(&b'\r'));
        is_text.then_some(Self { has_mark: text.len() < bytes.len(), lines, is_open, line_end })
    }

    pub(super) fn into_bytes(self) -> Vec<u8> {
        let mut bytes = [if self.has_mark { MARK } else { &[] }, &self.lines.concat()].concat();
        if self.is_open && !self.lines.is_empty() {
            bytes.truncate(bytes.len() - if bytes.ends_with(b"\r\n") { 2 } else { 1 });
        }
        bytes
    }

    pub(super) fn len(&self) -> usize {
        self.lines.len()
    }

    /// Each line without its end.
    pub(super) fn texts(&self) -> impl DoubleEndedIterator<Item = &[u8]> + ExactSizeIterator {
        self.lines
            .iter()
            .map(|line| line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")).unwrap_or(line))
    }

    pub(super) fn digests(&self) -> Vec<Digest> {
        self.lines.iter().map(Digest::of).collect()
    }

    pub(super) fn splice(&mut self, range: std::ops::Range<usize>, new: &[impl AsRef<[u8]>]) {
        self.lines.splice(range, new.iter().map(|line| [line.as_ref(), self.line_end].concat()));
    }

    /// The line that closes the region `marker`, and its indentation.
    pub(super) fn marker(&self, marker: &str) -> Option<(usize, String)> {
        let closing = format!("<<< {marker}");
        let has_it = |line: &str| {
            let mut rests = line.match_indices(&closing).map(|(at, _)| &line[at + closing.len()..]);
            rests.any(|rest| {
                !rest
                    .trim_start_matches("-->")
                    .starts_with(|c: char| c.is_alphanumeric() || "-_:.".contains(c))
            })
        };
        let (at, line) =
            self.texts().map(String::from_utf8_lossy).enumerate().find(|(_, line)| has_it(line))?;
        Some((at, line[..line.len() - line.trim_start().len()].into()))
    }

    /// The last line that sets `key` in an environment file, and its value.
    pub(super) fn variable(&self, key: &str) -> Option<(usize, String)> {
        self.texts().enumerate().rev().find_map(|(at, line)| {
            let line = String::from_utf8_lossy(line);
            let (name, text) = dotenv::assignment(&line)?;
            (name == key).then(|| (at, dotenv::value_of(text).into()))
        })
    }

    /// Takes the text of `new`, which has plain line ends, and keeps the bytes of each line that stays.
    pub(super) fn replace_preserving_bytes(&mut self, new: &Self) {
        let [old_texts, new_texts] =
            [&*self, new].map(|side| side.texts().map(<[u8]>::to_vec).collect::<Vec<_>>());
        for change in
            similar::capture_diff_slices(similar::Algorithm::Myers, &old_texts, &new_texts)
                .iter()
                .rev()
        {
            if change.tag() != similar::DiffTag::Equal {
                self.splice(change.old_range(), &new_texts[change.new_range()]);
            }
        }
    }
}

/// Where `run` begins in `lines`.
pub(super) fn occurrences(lines: &[Digest], run: &[Digest]) -> Vec<usize> {
    (0..=lines.len()).filter(|at| lines[*at..].starts_with(run)).collect()
}

/// One change of lines, found by the lines around it and not by their number.
#[derive(Clone, Default)]
pub(crate) struct Hunk {
    pub(super) above: Vec<String>,
    pub(super) removed: Vec<String>,
    pub(super) added: Vec<String>,
    pub(super) below: Vec<String>,
}

impl Hunk {
    /// Lines that begin with `-`, `+` or a space, and `@@` between hunks.
    pub(super) fn read_all(body: &[&str]) -> Result<Vec<Self>, &'static str> {
        let mut hunks = Vec::new();
        for lines in body.split(|line| line.starts_with("@@")).filter(|lines| !lines.is_empty()) {
            let mut hunk = Self::default();
            for line in lines {
                let (sign, text) = line
                    .split_at_checked(1)
                    .unwrap_or((if line.is_empty() { " " } else { "?" }, ""));
                if sign != " " && !hunk.below.is_empty() {
                    let above = std::mem::take(&mut hunk.below);
                    hunks.push(std::mem::replace(
                        &mut hunk,
                        Self { above: above.clone(), ..Self::default() },
                    ));
                    hunks
                        .last_mut()
                        .into_iter()
                        .for_each(|last: &mut Self| last.below.clone_from(&above));
                }
                match sign {
                    " " if hunk.is_empty() => hunk.above.push(text.into()),
                    " " => hunk.below.push(text.into()),
                    "-" => hunk.removed.push(text.into()),
                    "+" => hunk.added.push(text.into()),
                    _ => return Err("each line of a patch begins with `-`, `+` or a space"),
                }
            }
            if hunk.is_empty() || hunk.above.len() + hunk.removed.len() + hunk.below.len() == 0 {
                return Err("each hunk needs a change, and a line to find its place by");
            }
            hunks.push(hunk);
        }
        Ok(hunks)
    }

    fn is_empty(&self) -> bool {
        self.removed.is_empty() && self.added.is_empty()
    }

    /// Where `middle` stands between its context. Lines that are `foreign` to it, as other skills'
    /// are, may lie in between.
    pub(super) fn places(
        &self,
        middle: &[String],
        lines: &[Digest],
        foreign: &[Digest],
    ) -> Vec<usize> {
        let wanted: Vec<_> =
            self.above.iter().chain(middle).chain(&self.below).map(Digest::of).collect();
        let counts =
            |(_, line): &(usize, &Digest)| !foreign.contains(line) || wanted.contains(line);
        let (numbers, own): (Vec<_>, Vec<_>) =
            lines.iter().enumerate().filter(counts).map(|(at, line)| (at, line.clone())).unzip();
        let place = |start: usize| {
            let at = numbers.get(start + self.above.len()).copied().unwrap_or(lines.len());
            lines[at..].starts_with(&wanted[self.above.len()..][..middle.len()]).then_some(at)
        };
        occurrences(&own, &wanted).into_iter().filter_map(place).collect()
    }
}
