//! Making and recording one edit, and the steps that take a file whole. Each does nothing where its
//! work is there already.

use super::Pass;
use crate::object::TreePath;
use crate::recipe::directive::faulty;
use crate::recipe::edit::{Change, Edit, Undone};
use crate::recipe::session::{ApplyMode, StepState};
use crate::recipe::worktree::{File, PRIVATE, project_path};
use crate::util::code::Code;
use crate::util::error::{Error, Result};

pub(super) fn state(states: impl IntoIterator<Item = Result<bool>>) -> Result<StepState> {
    let is_any_new =
        states.into_iter().try_fold(false, |any, is_new| is_new.map(|is_new| any | is_new))?;
    Ok(if is_any_new { StepState::Apply } else { StepState::Skip })
}

pub(super) fn missing(message: String) -> Error {
    Error::not_found(
        message,
        "the skill was written for another version of the project, and needs mending",
    )
}

pub(super) fn clash(path: &TreePath, other: impl std::fmt::Display) -> Error {
    Error::invalid(
        format!("`{other}` writes that part of `{path}` too, and differently"),
        format!("remove `{other}` first, or change one of the two"),
    )
}

impl Pass<'_, '_> {
    pub(super) fn existing(&self, path: &TreePath) -> Result<File> {
        self.text_file(path)?.ok_or_else(|| missing(format!("the project has no `{path}`")))
    }

    pub(super) fn text_file(&self, path: &TreePath) -> Result<Option<File>> {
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

    /// Whether an earlier pass made this edit, and it stands or has since become a person's own.
    pub(super) fn is_settled(&mut self, path: &TreePath, what: &str) -> Result<bool> {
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
                        Code::Edited,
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
            None if self.occasion == ApplyMode::Recognize => {}
            None => return Ok(false),
        }
        let is_recognized = self.occasion == ApplyMode::Recognize;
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
    pub(super) fn make_text(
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
        let is_recognized = self.occasion == ApplyMode::Recognize;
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
}
