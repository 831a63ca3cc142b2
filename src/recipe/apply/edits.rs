//! The steps that edit files. Each does nothing where its work is there already.

use serde_json::Value;

use super::{Outcome, Pass, Wait};
use crate::base::error::{Error, Result};
use crate::base::text::one_line;
use crate::object::TreePath;
use crate::recipe::directive::{Merge, faulty};
use crate::recipe::document::Document;
use crate::recipe::edit::{Change, Edit, LineChange, Undone, digest_of};
use crate::recipe::lines::{Digest, Hunk, Lines, occurrences};
use crate::recipe::session::{Occasion, StepState};
use crate::recipe::worktree::{File, PRIVATE, project_path};

fn state(states: impl IntoIterator<Item = Result<bool>>) -> Result<StepState> {
    let is_any_new =
        states.into_iter().try_fold(false, |any, is_new| is_new.map(|is_new| any | is_new))?;
    Ok(if is_any_new { StepState::Apply } else { StepState::Skip })
}

fn missing(message: String) -> Error {
    Error::not_found(
        message,
        "the skill was written for another version of the project, and needs mending",
    )
}

fn clash(path: &TreePath, other: impl std::fmt::Display) -> Error {
    Error::invalid(
        format!("`{other}` writes that part of `{path}` too, and differently"),
        format!("remove `{other}` first, or change one of the two"),
    )
}

impl Pass<'_, '_> {
    pub(super) fn existing(&self, path: &TreePath) -> Result<File> {
        self.text_file(path)?.ok_or_else(|| missing(format!("the project has no `{path}`")))
    }

    fn text_file(&self, path: &TreePath) -> Result<Option<File>> {
        match self.session.tree.read(path)? {
            None if self.skill.entry.extends.contains(path) => {
                Err(missing(format!("the project no longer has `{path}`")))
            }
            Some(File { mode: None, .. }) => Err(Error::invalid(
                format!("`{path}` is a link"),
                "name the file where it really is",
            )),
            file => Ok(file),
        }
    }

    fn lines(path: &TreePath, file: Option<&File>) -> Result<Lines> {
        Lines::read(file.map_or(&[], |file| &file.bytes)).ok_or_else(|| {
            Error::invalid(
                format!("`{path}` is binary, in UTF-16, or has only carriage returns as line ends"),
                "save it as UTF-8 with usual line ends",
            )
        })
    }

    /// Whether an earlier pass made this edit, and it stands or has since become a person's own.
    fn is_settled(&mut self, path: &TreePath, what: &str) -> Result<bool> {
        let (session, id) = (&mut *self.session, &self.skill.id);
        let lines = session.records.lines_in(path);
        let Some(touch) =
            session.records.skills.get_mut(id).and_then(|record| record.files.get_mut(path))
        else {
            return Ok(false);
        };
        let Some(at) = touch.edits.iter().position(|edit| edit.what == what) else {
            return Ok(false);
        };
        let (now, change) = (session.tree.read(path)?, &touch.edits[at].change);
        let is_whole = matches!(change, Change::File { .. });
        match change.undo(session.store, now.as_ref(), &lines)? {
            Undone::To { .. }
                if now.is_some() || matches!(change, Change::File { after: None, .. }) =>
            {
                return Ok(true);
            }
            Undone::Edited if !(session.force && is_whole) => {
                if !is_whole
                    || touch.edits.len() == 1 && session.records.others(id, path).next().is_none()
                {
                    session.transcript.notices.warn_once(
                        "edited",
                        format!(
                            "`{id}`'s part of `{path}` has been edited since, and stays as it is"
                        ),
                    );
                }
                return Ok(true);
            }
            _ => {}
        }
        // The original of a whole file outlasts writing that again.
        if !is_whole {
            touch.edits.remove(at);
            touch.exact = None;
        }
        Ok(false)
    }

    /// Makes `path` the `new` file and records `edit`, and says whether that changed anything. An edit
    /// that is there already is the skill's only if another skill shares it, or the lock says so.
    fn make(&mut self, path: &TreePath, new: Option<File>, mut edit: Edit) -> Result<bool> {
        let (session, id) = (&mut *self.session, &self.skill.id);
        let old = session.tree.read(path)?;
        let is_new = old != new;
        let shared =
            session.records.others(id, path).find(|(_, other)| other.change.is_like(&edit.change));
        match shared.map(|(_, other)| other.change.clone()) {
            _ if is_new => {}
            Some(change) => edit.change = change,
            None if self.occasion == Occasion::Recognize => {}
            None => return Ok(false),
        }
        let is_recognized = self.occasion == Occasion::Recognize;
        let created =
            old.is_none() || session.records.touching(path).any(|(_, touch)| touch.created);
        let earlier_folder =
            session.records.skills.values().flat_map(|record| record.files.values()).find_map(
                |touch| touch.empty_folder.clone().filter(|folder| folder.contains(path)),
            );
        let empty_folder = earlier_folder.or_else(|| session.tree.empty_folder_above(path));
        let (found, made) = (old.as_ref().map(File::node), new.as_ref().map(File::node));
        if is_new && !is_recognized {
            session.records.follow(path, [found, made], old.as_ref().and_then(|file| file.mode));
        }
        let Some(record) = session.records.skills.get_mut(id) else { return Ok(false) };
        let touch = record.files.entry(path.clone()).or_default();
        touch.exact = match touch.exact {
            _ if !is_new || is_recognized => None,
            _ if touch.edits.is_empty() => {
                touch.mode = old.as_ref().and_then(|file| file.mode);
                Some([old.as_ref().map(|file| file.keep(session.store)), made])
            }
            Some([before, after]) if after == found => Some([before, made]),
            _ => None,
        };
        touch.lacks_original |= is_recognized && self.skill.entry.replaced.contains(path);
        (touch.created, touch.empty_folder) = (created, empty_folder);
        match touch
            .edits
            .iter_mut()
            .find(|known| known.what == edit.what)
            .map(|known| (&mut known.change, &edit.change))
        {
            Some((Change::File { after, .. }, Change::File { after: newer, .. })) => {
                *after = *newer
            }
            _ => touch.edits.push(edit),
        }
        session.named.insert(path.clone());
        session.tree.write(path, new).map(|()| is_new)
    }

    /// A new file that holds a secret is private from the start.
    fn make_text(
        &mut self,
        path: &TreePath,
        old: Option<File>,
        bytes: Vec<u8>,
        edit: Edit,
    ) -> Result<bool> {
        let is_private = edit.private
            || matches!(&edit.change, Change::Lines(lines) if lines.variable.is_some());
        let fresh = if is_private {
            File { bytes: Vec::new(), mode: Some(PRIVATE) }
        } else {
            File::plain([])
        };
        self.make(path, Some(File { bytes, ..old.unwrap_or(fresh) }), edit)
    }

    fn replace(&mut self, path: &TreePath, new: Option<File>) -> Result<bool> {
        let what = if new.is_some() { "the whole file" } else { "its absence" };
        if self.is_settled(path, what)? {
            return Ok(false);
        }
        let (store, old) = (self.session.store, self.session.tree.read(path)?);
        let new = new.map(|file| file.over(old.as_ref()));
        let after = new.as_ref().map(|file| file.keep(store));
        let is_recognized = self.occasion == Occasion::Recognize;
        let before = old.as_ref().filter(|_| !is_recognized).map(|file| file.keep(store));
        let change = Change::File { before, mode: old.as_ref().and_then(|file| file.mode), after };
        let others = || {
            self.session
                .records
                .others(&self.skill.id, path)
                .filter(|(_, edit)| !matches!(edit.change, Change::Command { .. }))
        };
        let is_shared = others().any(|(_, edit)| edit.change.is_like(&change));
        if let Some((other, _)) =
            others().next().filter(|_| !is_shared && !is_recognized && old != new)
        {
            return Err(clash(path, other));
        }
        // Whatever has been added to another skill's copy of it, or in another checkout, stays.
        let new = if old.is_some() && (is_shared || is_recognized) { old } else { new };
        self.make(path, new, Edit { what: what.into(), change, private: false })
    }

    /// From the files that were fetched for the block at `line`, or else from the skill.
    pub(super) fn copy(
        &mut self,
        line: Option<usize>,
        files: &[[TreePath; 2]],
    ) -> Result<StepState> {
        let mut copies = Vec::new();
        for [from, to] in files {
            let (count, place) = (copies.len(), |path: &TreePath| {
                path.names().skip(from.names().count()).fold(to.clone(), |to, name| to.join(&name))
            });
            match line.and_then(|line| self.skill.fetched.get(&line)) {
                Some(fetched) => copies.extend(
                    fetched
                        .iter()
                        .filter(|(path, _)| from.contains(path))
                        .map(|(path, file)| (place(path), file.clone())),
                ),
                None => {
                    for (path, node) in
                        self.skill.files.iter().filter(|(path, _)| from.contains(path))
                    {
                        copies.push((place(path), File::stored(self.session.store, *node, None)?));
                    }
                }
            }
            if copies.len() == count {
                return Err(faulty(format!(
                    "the {} has no `{from}`",
                    if line.is_some() { "branch" } else { "skill" }
                )));
            }
        }
        state(copies.into_iter().map(|(path, file)| match file.mode {
            Some(_) => self.replace(&project_path(&path.to_string())?, Some(file)),
            None => Err(faulty(format!("`{path}` would be a link"))),
        }))
    }

    pub(super) fn delete(&mut self, paths: &[TreePath]) -> Result<StepState> {
        state(paths.iter().map(|path| self.replace(path, None)))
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
        let new = match written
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

    pub(super) fn patch(&mut self, path: &TreePath, hunks: &[Hunk]) -> Result<StepState> {
        state(hunks.iter().map(|hunk| {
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
                return Ok(false);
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
            self.make_text(
                path,
                Some(old),
                lines.into_bytes(),
                Edit { what, change, private: false },
            )
        }))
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
                (found, Ok(value)) => {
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

    pub(super) fn merge(&mut self, merge: &Merge) -> Outcome {
        let mut leaves = Vec::new();
        match merge.key {
            Some(_) => leaves.push((merge.at.clone(), true, &merge.value)),
            None => flatten(merge.at.clone(), &merge.value, &mut leaves),
        }
        let mut states = Vec::new();
        for (keys, is_element, template) in leaves {
            let name = merge.key.as_ref().map_or(template, |key| &template[key]);
            let what = if is_element {
                format!("the element {name} of `{}`", keys.join(".")).replace(" of ``", "")
            } else {
                format!("the value of `{}`", keys.join("."))
            };
            if self.is_settled(&merge.into, &what)? {
                continue;
            }
            match self.filled(template) {
                Ok(value) => states.push(Ok(self.merge_one(
                    merge,
                    keys,
                    (is_element, value),
                    what,
                    self.values.is_private(&template.to_string()),
                )?)),
                Err(name) => return Ok(Err(Wait::For(name))),
            }
        }
        state(states).map(Ok)
    }

    /// Values go into strings after those are parsed, and so stay text.
    fn filled(&self, template: &Value) -> Result<Value, String> {
        Ok(match template {
            Value::String(text) => self.values.fill(text)?.into(),
            Value::Array(items) => {
                items.iter().map(|item| self.filled(item)).collect::<Result<_, _>>()?
            }
            Value::Object(keys) => keys
                .iter()
                .map(|(key, item)| Ok((key.clone(), self.filled(item)?)))
                .collect::<Result<_, String>>()?,
            other => other.clone(),
        })
    }

    fn merge_one(
        &mut self,
        merge: &Merge,
        keys: Vec<String>,
        (is_element, mut value): (bool, Value),
        what: String,
        private: bool,
    ) -> Result<bool> {
        let (path, format) = (&merge.into, merge.format);
        let old = self.text_file(path)?;
        let invalid = |cause: String| {
            Error::invalid(format!("`{path}` cannot be edited: {cause}"), "correct that file")
        };
        let mut document = Document::read(format, old.as_ref().map_or(&[], |file| &file.bytes))
            .map_err(invalid)?;
        let (found, kept) = (document.get(&keys), document.empty_depth(&keys));
        let others: Vec<_> = self.session.records.others(&self.skill.id, path).collect();
        let (change, is_there) = if is_element {
            let name =
                |element: &Value| merge.key.as_ref().map_or(element, |key| &element[key]).clone();
            let there = found
                .iter()
                .filter_map(Value::as_array)
                .flatten()
                .find(|element| name(element) == name(&value))
                .cloned();
            let key = merge.key.clone().map(|field| (field, digest_of(&name(&value))));
            let is_there = there.map(|element| value = element).is_some();
            (
                Change::Element { format, keys: keys.clone(), value: digest_of(&value), key, kept },
                is_there,
            )
        } else {
            let is_there = found.as_ref() == Some(&value);
            let owns_it = |(_, edit): &&(_, &Edit)| matches!(&edit.change, Change::Value { keys: theirs, .. } if theirs.starts_with(&keys));
            if let Some((other, _)) = others
                .iter()
                .find(owns_it)
                .filter(|_| !is_there && found.is_some() && self.occasion != Occasion::Recognize)
            {
                return Err(clash(path, other));
            }
            let replaced = old
                .as_ref()
                .filter(|_| found.is_some() && !is_there)
                .map(|file| file.keep(self.session.store));
            (
                Change::Value {
                    format,
                    keys: keys.clone(),
                    value: digest_of(&value),
                    old: replaced,
                    kept,
                },
                is_there,
            )
        };
        let bytes = match &old {
            Some(file) if is_there => file.bytes.clone(),
            _ => {
                let done = if is_element {
                    document.push(&keys, &value)
                } else {
                    document.set(&keys, &value)
                };
                done.ok_or_else(|| invalid(format!("it has no place for {what}")))?;
                document.into_bytes()
            }
        };
        self.make_text(path, old, bytes, Edit { what, change, private })
    }
}

/// Tables merge key by key and lists element by element, so that each is taken back by itself.
fn flatten<'v>(
    keys: Vec<String>,
    value: &'v Value,
    leaves: &mut Vec<(Vec<String>, bool, &'v Value)>,
) {
    match value {
        Value::Object(table) if !table.keys().any(|key| key.starts_with("$__toml")) => {
            table.iter().for_each(|(key, inner)| {
                flatten([&keys[..], std::slice::from_ref(key)].concat(), inner, leaves)
            })
        }
        Value::Array(items) => leaves.extend(items.iter().map(|item| (keys.clone(), true, item))),
        _ => leaves.push((keys, false, value)),
    }
}
