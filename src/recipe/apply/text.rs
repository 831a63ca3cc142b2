//! The steps that add and change lines.

use super::edits::{missing, state};
use super::{Outcome, Pass, Wait};
use crate::object::TreePath;
use crate::recipe::capture::is_environment_file;
use crate::recipe::directive::faulty;
use crate::recipe::dotenv;
use crate::recipe::edit::{Change, Edit, LineChange};
use crate::recipe::lines::{Digest, Hunk, Lines, occurrences};
use crate::recipe::session::StepState;
use crate::recipe::worktree::File;
use crate::util::error::{Error, Result};
use crate::util::text::one_line;

impl Pass<'_, '_> {
    fn lines(path: &TreePath, file: Option<&File>) -> Result<Lines> {
        Lines::read(file.map_or(&[], |file| &file.bytes)).ok_or_else(|| {
            Error::invalid(
                format!("`{path}` is binary, in UTF-16, or has only carriage returns as line ends"),
                "save it as UTF-8 with usual line ends",
            )
        })
    }

    pub(super) fn append(
        &mut self,
        path: &TreePath,
        marker: Option<&str>,
        written: &[String],
    ) -> Outcome {
        let template = written.join("\n");
        let what = format!(
            "the line `{}`{}",
            one_line(&template, 60),
            marker.map(|marker| format!(" at {marker}")).unwrap_or_default()
        );
        let what = if template.trim().chars().count() > 60 {
            format!("{what} ({:.8})", blake3::hash(template.as_bytes()).to_hex())
        } else {
            what
        };
        if self.is_settled(path, &what)? {
            return Ok(Ok(StepState::Skip));
        }
        let mut new = match written
            .iter()
            .map(|line| self.values.fill(line))
            .collect::<Result<Vec<_>, _>>()
        {
            Ok(lines) => lines,
            Err(name) => return Ok(Err(Wait::For(name))),
        };
        if new.iter().any(|line| line.contains(['\n', '\r'])) {
            return Err(faulty("a value for it has more than one line"));
        }
        if is_environment_file(path) {
            for (line, filled) in written.iter().zip(&mut new) {
                if let Some((key, text)) = dotenv::assignment(line) {
                    let (start, _) = line.split_once('=').unwrap_or_default();
                    *filled = format!("{start}={}", dotenv::fill(key, text, &self.values)?);
                }
            }
        }
        let old = if marker.is_some() { Some(self.existing(path)?) } else { self.text_file(path)? };
        let mut lines = Self::lines(path, old.as_ref())?;
        let (digests, wanted) = (lines.digests(), Vec::from_iter(new.iter().map(Digest::of)));
        let at = match (
            occurrences(&digests, &wanted).last(),
            wanted.iter().find(|line| **line != Digest::of("")),
        ) {
            (Some(at), _) => *at,
            // The format's rule: its first line stands for all.
            (None, Some(first)) if digests.contains(first) => return Ok(Ok(StepState::Skip)),
            _ => {
                let place = marker.map(|marker| {
                    lines
                        .marker(marker)
                        .ok_or_else(|| missing(format!("`{path}` has no marker `<<< {marker}`")))
                });
                let (at, indent) = place.transpose()?.unwrap_or((lines.len(), String::new()));
                lines.splice(
                    at..at,
                    &Vec::from_iter(new.iter().map(|line| {
                        if line.is_empty() { String::new() } else { format!("{indent}{line}") }
                    })),
                );
                at
            }
        };
        let change = Change::Lines(LineChange::at(
            &lines.digests(),
            at,
            new.len(),
            &self.session.records.lines_in(path),
        ));
        let edit = Edit { what, change, private: self.values.is_private(&template) };
        state([self.make_text(path, old, lines.into_bytes(), edit)]).map(Ok)
    }

    pub(super) fn patch(&mut self, path: &TreePath, hunks: &[Hunk], takes_values: bool) -> Outcome {
        let mut is_any_new = false;
        for hunk in hunks {
            let whole = [&hunk.above, &hunk.removed, &hunk.added, &hunk.below]
                .map(|lines| lines.join("\n"))
                .join("\0");
            let shown = one_line(
                &if hunk.added.is_empty() { &hunk.removed } else { &hunk.added }.join(" "),
                60,
            );
            let what =
                format!("the change `{shown}` ({:.8})", blake3::hash(whole.as_bytes()).to_hex());
            if self.is_settled(path, &what)? {
                continue;
            }
            let private = takes_values && self.values.is_private(&whole);
            let mut hunk = hunk.clone();
            if takes_values {
                // A hunk's context may be what the hunk before it has added.
                for line in hunk.above.iter_mut().chain(&mut hunk.added).chain(&mut hunk.below) {
                    match self.values.fill(line) {
                        Ok(filled) if filled.contains(['\n', '\r']) => {
                            return Err(faulty("a value for it has more than one line"));
                        }
                        Ok(filled) => *line = filled,
                        Err(name) => return Ok(Err(Wait::For(name))),
                    }
                }
            }
            let (old, skills_lines) = (self.existing(path)?, self.session.records.lines_in(path));
            let mut lines = Self::lines(path, Some(&old))?;
            let [before, after] = [&hunk.removed, &hunk.added]
                .map(|middle| hunk.places(middle, &lines.digests(), &skills_lines));
            let mut removed = hunk.removed.clone();
            let at = match (&before[..], &after[..]) {
                // Where the lines that it adds are there, so may those be that it began with.
                (before, [at, ..])
                    if before.is_empty() || hunk.added.len() > hunk.removed.len() =>
                {
                    *at
                }
                ([at], _) => {
                    removed = lines
                        .texts()
                        .skip(*at)
                        .take(removed.len())
                        .map(|line| String::from_utf8_lossy(line).into())
                        .collect();
                    lines.splice(*at..*at + removed.len(), &hunk.added);
                    *at
                }
                ([], _) => {
                    return Err(missing(format!(
                        "`{path}` no longer has the lines around `{shown}`"
                    )));
                }
                _ => {
                    return Err(missing(format!(
                        "`{path}` has the lines around `{shown}` more than once"
                    )));
                }
            };
            let change = Change::Lines(LineChange {
                removed,
                ..LineChange::at(&lines.digests(), at, hunk.added.len(), &skills_lines)
            });
            let edit = Edit { what, change, private };
            is_any_new |= self.make_text(path, Some(old), lines.into_bytes(), edit)?;
        }
        Ok(Ok(if is_any_new { StepState::Apply } else { StepState::Skip }))
    }

    /// A key that has a value keeps it.
    pub(super) fn set_variables(&mut self, path: &TreePath, pairs: &[(String, String)]) -> Outcome {
        let mut states = Vec::new();
        for (key, template) in pairs {
            let what = format!("the key {key}");
            if self.is_settled(path, &what)? {
                continue;
            }
            let old = self.text_file(path)?;
            let mut lines = Self::lines(path, old.as_ref())?;
            let (at, removed) = match (lines.variable(key), self.values.fill(template)) {
                (Some((at, value)), _) if !value.is_empty() || template.is_empty() => {
                    (at, Vec::new())
                }
                (_, Err(name)) => return Ok(Err(Wait::For(name))),
                (_, Ok(value)) if value.contains(['\n', '\r']) => {
                    return Err(faulty(format!("the value for `{key}` has more than one line")));
                }
                (found, Ok(_)) => {
                    let value = dotenv::fill(key, template, &self.values)?;
                    let at = found.map_or(lines.len(), |(at, _)| at);
                    let removed = Vec::from_iter(
                        lines
                            .texts()
                            .nth(at)
                            .map(|line| String::from_utf8_lossy(line).into_owned()),
                    );
                    let start =
                        if removed.iter().any(|line| line.trim_start().starts_with("export ")) {
                            "export "
                        } else {
                            ""
                        };
                    lines.splice(at..at + removed.len(), &[format!("{start}{key}={value}")]);
                    (at, removed)
                }
            };
            let change = Change::Lines(LineChange {
                removed,
                variable: Some(key.clone()),
                ..LineChange::at(&lines.digests(), at, 1, &[])
            });
            states.push(self.make_text(
                path,
                old,
                lines.into_bytes(),
                Edit { what, change, private: self.values.is_private(template) },
            ));
        }
        state(states).map(Ok)
    }
}
