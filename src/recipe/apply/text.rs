//! Carries out the steps that add and change lines: `nc:append`, `nc:patch` and `nc:env-set`.

use itertools::Itertools as _;

use super::{Outcome, Pass};
use crate::object::TreePath;
use crate::recipe::directive::PatchText;
use crate::recipe::dotenv;
use crate::recipe::dotenv::is_environment_file;
use crate::recipe::edit::{Change, Edit, LineChange};
use crate::recipe::error::{invalid_skill, missing};
use crate::recipe::file::File;
use crate::recipe::hunk::Hunk;
use crate::recipe::lines::{Digest, Lines, occurrences};
use crate::util::error::{Error, Result};
use crate::util::text::one_line;

impl Pass<'_, '_> {
    /// Splits the file at `path` into lines. A missing file has none.
    fn lines(path: &TreePath, file: Option<&File>) -> Result<Lines> {
        Lines::read(file.map_or(&[], |file| &file.bytes)).ok_or_else(|| {
            Error::invalid(
                format!("`{path}` is binary, in UTF-16, or has only carriage returns as line ends"),
                "save it as UTF-8 with usual line ends",
            )
        })
    }

    /// Adds `templates` with their values at the end of a file, or before the line that closes
    /// `marker`.
    pub(super) fn append(
        &mut self,
        path: &TreePath,
        marker: Option<&str>,
        templates: &[String],
    ) -> Result<Outcome> {
        let template = templates.join("\n");
        let what = describe_append(&template, marker);
        if self.is_settled(path, &what)? {
            return Ok(Outcome::SKIPPED);
        }

        let mut new = Vec::new();
        for line in templates {
            match self.values.fill(line) {
                Ok(filled) => new.push(filled),
                Err(name) => return Ok(Outcome::NeedsValue(name)),
            }
        }
        if new.iter().any(|line| line.contains(['\n', '\r'])) {
            return Err(invalid_skill("a value for it has more than one line"));
        }
        if is_environment_file(path) {
            for (line, filled) in templates.iter().zip(&mut new) {
                if let Some((key, text)) = dotenv::assignment(line) {
                    let (start, _) = line.split_once('=').unwrap_or_default();
                    *filled = format!("{start}={}", dotenv::fill(key, text, &self.values)?);
                }
            }
        }

        let old = if marker.is_some() {
            Some(self.existing(path)?)
        } else {
            self.text_file(path)?
        };
        let mut lines = Self::lines(path, old.as_ref())?;
        let digests = lines.digests();
        let wanted: Vec<_> = new.iter().map(Digest::of).collect();
        let first = wanted.iter().find(|line| **line != Digest::of(""));
        let at = match occurrences(&digests, &wanted).last() {
            Some(at) => *at,
            // The format's rule: a file that has the block's first line has the block.
            None if first.is_some_and(|first| digests.contains(first)) => {
                return Ok(Outcome::SKIPPED);
            }
            None => insert_lines(path, &mut lines, marker, &new)?,
        };

        let skills_lines = self.interpreter.records.lines_in(path);
        let change = Change::Lines(LineChange::at(
            &lines.digests(),
            at,
            new.len(),
            &skills_lines,
        ));
        let edit = Edit {
            what,
            change,
            private: self.values.is_private(&template),
        };
        let has_changed = self.make_text(path, old, lines.into_bytes(), edit)?;
        Ok(if has_changed {
            Outcome::APPLIED
        } else {
            Outcome::SKIPPED
        })
    }

    /// Applies each hunk, and records it as an edit of its own.
    pub(super) fn patch(
        &mut self,
        path: &TreePath,
        hunks: &[Hunk],
        text: PatchText,
    ) -> Result<Outcome> {
        let mut changes = 0;
        for hunk in hunks {
            let parts = [&hunk.above, &hunk.removed, &hunk.added, &hunk.below];
            let whole = parts.iter().map(|lines| lines.join("\n")).join("\0");
            let changed_lines = if hunk.added.is_empty() {
                &hunk.removed
            } else {
                &hunk.added
            };
            let shown = one_line(&changed_lines.join(" "), 60);
            let what = format!(
                "the change `{shown}` ({:.8})",
                blake3::hash(whole.as_bytes()).to_hex()
            );
            if self.is_settled(path, &what)? {
                continue;
            }

            let mut hunk = hunk.clone();
            if text == PatchText::Template {
                // A hunk's context may be what the hunk before it has added.
                for line in hunk
                    .above
                    .iter_mut()
                    .chain(&mut hunk.added)
                    .chain(&mut hunk.below)
                {
                    match self.values.fill(line) {
                        Ok(filled) if filled.contains(['\n', '\r']) => {
                            return Err(invalid_skill("a value for it has more than one line"));
                        }
                        Ok(filled) => *line = filled,
                        Err(name) => return Ok(Outcome::NeedsValue(name)),
                    }
                }
            }

            let old = self.existing(path)?;
            let mut lines = Self::lines(path, Some(&old))?;
            let skills_lines = self.interpreter.records.lines_in(path);
            let change = Change::Lines(apply_hunk(path, &mut lines, &hunk, &skills_lines, &shown)?);
            let private = text == PatchText::Template && self.values.is_private(&whole);
            let edit = Edit {
                what,
                change,
                private,
            };
            if self.make_text(path, Some(old), lines.into_bytes(), edit)? {
                changes += 1;
            }
        }
        Ok(Outcome::of_changes(changes))
    }

    /// Sets keys of an environment file from their templates. A key that has a value keeps it.
    pub(super) fn set_variables(
        &mut self,
        path: &TreePath,
        pairs: &[(String, String)],
    ) -> Result<Outcome> {
        // A failure to write one key is reported only after the others have been tried.
        let mut results = Vec::new();
        for (key, template) in pairs {
            let what = format!("the key {key}");
            if self.is_settled(path, &what)? {
                continue;
            }
            let old = self.text_file(path)?;
            let mut lines = Self::lines(path, old.as_ref())?;
            let found = lines.variable(key);
            let at = found.as_ref().map_or(lines.len(), |(at, _)| *at);

            let mut removed = Vec::new();
            let is_set = found.is_some_and(|(_, value)| !value.is_empty() || template.is_empty());
            if !is_set {
                match self.values.fill(template) {
                    Err(name) => return Ok(Outcome::NeedsValue(name)),
                    Ok(value) if value.contains(['\n', '\r']) => {
                        return Err(invalid_skill(format!(
                            "the value for `{key}` has more than one line"
                        )));
                    }
                    Ok(_) => {}
                }
                let value = dotenv::fill(key, template, &self.values)?;
                removed = lines.strings(at, 1);
                let is_exported = removed
                    .iter()
                    .any(|line| line.trim_start().starts_with("export "));
                let export = if is_exported { "export " } else { "" };
                lines.splice(at..at + removed.len(), &[format!("{export}{key}={value}")]);
            }

            let change = Change::Lines(LineChange {
                removed,
                variable: Some(key.clone()),
                ..LineChange::at(&lines.digests(), at, 1, &[])
            });
            let edit = Edit {
                what,
                change,
                private: self.values.is_private(template),
            };
            results.push(self.make_text(path, old, lines.into_bytes(), edit));
        }
        let mut changes = 0;
        for has_changed in results {
            if has_changed? {
                changes += 1;
            }
        }
        Ok(Outcome::of_changes(changes))
    }
}

/// Names an appended block in the record. A name that is cut short gets a hash, to stay unique.
fn describe_append(template: &str, marker: Option<&str>) -> String {
    let mut what = format!("the line `{}`", one_line(template, 60));
    if let Some(marker) = marker {
        what += &format!(" at {marker}");
    }
    if template.trim().chars().count() > 60 {
        what += &format!(" ({:.8})", blake3::hash(template.as_bytes()).to_hex());
    }
    what
}

/// Inserts `new` at the end of `lines`, or before the line that closes `marker` and with that
/// line's indentation. Returns the index of the first new line.
fn insert_lines(
    path: &TreePath,
    lines: &mut Lines,
    marker: Option<&str>,
    new: &[String],
) -> Result<usize> {
    let (at, indent) = match marker {
        Some(marker) => lines
            .marker(marker)
            .ok_or_else(|| missing(format!("`{path}` has no marker `<<< {marker}`")))?,
        None => (lines.len(), String::new()),
    };
    let indented: Vec<_> = new
        .iter()
        .map(|line| {
            if line.is_empty() {
                String::new()
            } else {
                format!("{indent}{line}")
            }
        })
        .collect();
    lines.splice(at..at, &indented);
    Ok(at)
}

/// Applies `hunk` to `lines` unless they have it already, and returns the change to record. `shown`
/// names the hunk in an error.
fn apply_hunk(
    path: &TreePath,
    lines: &mut Lines,
    hunk: &Hunk,
    skills_lines: &[Digest],
    shown: &str,
) -> Result<LineChange> {
    let digests = lines.digests();
    let unpatched = hunk.places(&hunk.removed, &digests, skills_lines);
    let patched = hunk.places(&hunk.added, &digests, skills_lines);
    let mut removed = hunk.removed.clone();
    let at = match (&unpatched[..], patched.first()) {
        // A hunk that adds lines may still match as unpatched after it has been applied.
        (_, Some(&at)) if unpatched.is_empty() || hunk.added.len() > hunk.removed.len() => at,
        (&[at], _) => {
            removed = lines.strings(at, hunk.removed.len());
            lines.splice(at..at + removed.len(), &hunk.added);
            at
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
    Ok(LineChange {
        removed,
        ..LineChange::at(&lines.digests(), at, hunk.added.len(), skills_lines)
    })
}
