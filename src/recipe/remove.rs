//! Takes a skill's edits back, and tells whether they still stand.

use schemars::JsonSchema;
use serde::Serialize;

use super::dependency::installer_of;
use super::directive::{Action, Purpose, Step};
use super::edit::{Change, Edit, UndoResult};
use super::file::{File, is_as_recorded};
use super::interpreter::Interpreter;
use super::record::{FileEdits, Records};
use super::skill::RecipeSkill;
use crate::object::TreePath;
use crate::skill::SkillId;
use crate::store::Store;
use crate::util::code::Code;
use crate::util::diff::Diff;
use crate::util::error::{Error, Result};
use crate::util::notice::Need;

/// One thing that a skill has put into the project.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct IntegrationPoint {
    pub(crate) path: TreePath,
    pub(crate) what: String,
    pub(crate) state: PointState,
    /// False for a file that is all the skill's own, which no upgrade can break.
    pub(super) reaches_in: bool,
}

/// Whether an edit still stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum PointState {
    Present,
    Broken,
}

/// A file without one skill's edits.
pub(super) struct Stripped {
    pub(super) file: Option<File>,
    /// The edits that could not be taken back.
    conflicts: Vec<Edit>,
    /// The edits that the caller asked to keep.
    kept: Vec<Edit>,
}

impl Records {
    /// Takes a skill's edits out of the file `now`, newest first. An edit stays if another skill
    /// shares it, or if `keep` returns true for it.
    pub(super) fn strip(
        &self,
        store: &Store,
        id: &SkillId,
        path: &TreePath,
        file_edits: &FileEdits,
        now: Option<File>,
        keep: fn(&Edit) -> bool,
    ) -> Result<Stripped> {
        let is_shared = |edit: &Edit| {
            self.others(id, path)
                .any(|(_, other)| other.change.is_equivalent(&edit.change))
        };
        let mut stripped = Stripped {
            file: now,
            conflicts: Vec::new(),
            kept: Vec::new(),
        };
        if let Some(exact) = file_edits.exact
            && is_as_recorded(stripped.file.as_ref(), exact.after)
            && !file_edits
                .edits
                .iter()
                .any(|edit| keep(edit) || is_shared(edit))
        {
            stripped.file = File::stored_if_any(store, exact.before, file_edits.mode)?;
            return Ok(stripped);
        }

        let lines = self.lines_in(path);
        for edit in file_edits.edits.iter().rev() {
            if keep(edit) {
                stripped.kept.insert(0, edit.clone());
                continue;
            }
            if is_shared(edit) {
                continue;
            }
            // A lock file cannot be merged by its lines. The package manager writes it anew.
            if let Change::Command { after, .. } = edit.change
                && installer_of(path).is_some()
                && !is_as_recorded(stripped.file.as_ref(), after)
            {
                continue;
            }
            match edit.change.undo(store, stripped.file.as_ref(), &lines)? {
                // A file that the skill has deleted in another checkout is still missing.
                UndoResult::Gone
                    if file_edits.lacks_original
                        && matches!(edit.change, Change::File { after: None, .. }) =>
                {
                    stripped.conflicts.insert(0, edit.clone());
                }
                UndoResult::Gone => {}
                UndoResult::To { file, is_empty }
                    if !file_edits.lacks_original || matches!(edit.change, Change::Lines(_)) =>
                {
                    stripped.file = if is_empty && file_edits.created {
                        None
                    } else {
                        file
                    };
                }
                // A file that a command created and that has changed since, such as a log, does no
                // harm.
                UndoResult::Edited
                    if matches!(edit.change, Change::Command { before: None, .. }) => {}
                // The original has been put back by hand.
                UndoResult::Edited if file_edits.lacks_original => {}
                _ => stripped.conflicts.insert(0, edit.clone()),
            }
        }
        Ok(stripped)
    }
}

impl Interpreter<'_> {
    /// Takes a skill's edits off so that it can be applied again. Edits that are private or have
    /// been changed stay, both in their files and in the record.
    pub(super) fn unapply(&mut self, id: &SkillId) -> Result<()> {
        let keep = |edit: &Edit| edit.private || edit.change.sets_variable();
        for (path, file_edits) in self.records.files_of(id).clone() {
            let now = self.tree.read(&path)?;
            let Stripped {
                file,
                mut conflicts,
                mut kept,
            } = self
                .records
                .strip(self.store, id, &path, &file_edits, now, keep)?;
            kept.append(&mut conflicts);
            let exact = if kept == file_edits.edits {
                file_edits.exact
            } else {
                None
            };
            self.put_back(
                id,
                &path,
                FileEdits {
                    edits: kept,
                    exact,
                    ..file_edits
                },
                file,
            )?;
        }
        Ok(())
    }

    /// Writes the stripped `file`, and records `left` as what remains of the skill in it.
    fn put_back(
        &mut self,
        id: &SkillId,
        path: &TreePath,
        left: FileEdits,
        file: Option<File>,
    ) -> Result<()> {
        self.named.insert(path.clone());
        if let Some(folder) = &left.empty_folder {
            self.tree.kept_folders.insert(folder.clone());
        }
        let before = self.tree.read(path)?.as_ref().map(File::node);
        self.records
            .follow(path, Diff::new(before, file.as_ref().map(File::node)), None);
        if let Some(record) = self.records.skills.get_mut(id) {
            if left.edits.is_empty() {
                record.files.remove(path);
            } else {
                record.files.insert(path.clone(), left);
            }
        }
        let file = self.records.original_or(self.store, path, file)?;
        self.tree.write(path, file)
    }

    /// Removes a skill from the project, its records and its lock. Without `force`, fails if an
    /// edit cannot be taken back.
    pub(crate) fn remove(&mut self, skill: &RecipeSkill) -> Result<()> {
        let id = &skill.id;
        // The commands go first, since they may run files that the skill has copied in.
        self.run_removal_commands(skill)?;

        let mut stuck = Vec::new();
        let files = self.records.files_of(id).clone();
        let adds_code = |step: &Step| {
            step.when.is_none()
                && matches!(step.action, Action::Copy { .. } | Action::Append { .. })
        };
        if files.is_empty() && skill.steps.iter().any(adds_code) {
            let message = format!(
                "`{id}` has no edit of its own here, so its code stays; if it was installed by other \
                 means, `skillstow recipe apply {id} --take-over` lets you remove that"
            );
            self.transcript.notices.warn(Code::Left, message);
        }
        let lock_files = self.lock_files_beside(files.keys());
        for (path, file_edits) in files {
            let now = self.tree.read(&path)?;
            let stripped = self
                .records
                .strip(self.store, id, &path, &file_edits, now, |_| false)?;
            let why = if file_edits.lacks_original {
                "replaced something in another checkout; put that back from git"
            } else {
                "has been changed since"
            };
            for edit in &stripped.conflicts {
                let message = format!("in `{path}`, {} {why}", edit.what);
                // Tokens are rotated all the time, and a key that stays breaks nothing.
                if edit.change.sets_variable() {
                    self.transcript
                        .notices
                        .warn(Code::Left, format!("left of `{id}`: {message}"));
                } else {
                    stuck.push(message);
                }
            }
            self.put_back(
                id,
                &path,
                FileEdits {
                    edits: Vec::new(),
                    ..file_edits
                },
                stripped.file,
            )?;
        }

        if !stuck.is_empty() && !self.force {
            let message = format!(
                "`{id}` was not removed: {}. `--force` leaves that, and removes the rest",
                stuck.join("; ")
            );
            return Err(Error::refused(
                Need::rerun(Code::Conflict, message, &["--force"]),
                "take that back by hand",
            ));
        }
        for what in stuck {
            self.transcript
                .notices
                .warn(Code::Left, format!("left of `{id}`: {what}"));
        }
        self.records.skills.remove(id);
        self.project.lock.recipes.remove(id);
        self.delete_recording(skill)?;
        self.write_lock_files_anew(skill, lock_files)
    }

    /// Runs the skill's `effect:remove` blocks, and the `remove:` command of each block that has
    /// run.
    fn run_removal_commands(&mut self, skill: &RecipeSkill) -> Result<()> {
        let id = &skill.id;
        let ran = self
            .records
            .skills
            .get(id)
            .map(|record| record.ran.clone())
            .unwrap_or_default();
        let calls = self.commands_of(skill, |step, run| match &run.undo {
            _ if run.purpose == Purpose::Remove => run.commands.clone(),
            Some(undo) if ran.contains(&step.line) => vec![undo.clone()],
            _ => Vec::new(),
        })?;
        for call in calls {
            match call {
                Ok(call) => {
                    self.execute(&call.with_purpose(Purpose::Remove))?;
                }
                Err(name) => {
                    let message = format!(
                        "a command that undoes `{id}` was not run, since it needs the value \
                         `{name}`"
                    );
                    self.transcript
                        .notices
                        .needs
                        .push(Need::manual(Code::NotDone, message));
                }
            }
        }
        Ok(())
    }

    /// Returns what a skill has put into the project, in order of path, and whether each part still
    /// stands.
    pub(crate) fn points(&self, id: &SkillId) -> Result<Vec<IntegrationPoint>> {
        let mut points = Vec::new();
        for (path, file_edits) in self.records.files_of(id) {
            let now = self.tree.read(path).unwrap_or_default();
            let lines = self.records.lines_in(path);
            for edit in &file_edits.edits {
                let undone = edit.change.undo(self.store, now.as_ref(), &lines)?;
                let is_present = match (&edit.change, undone) {
                    (Change::Command { .. }, _) => continue,
                    (_, UndoResult::Gone) => {
                        matches!(edit.change, Change::File { after: None, .. }) && now.is_none()
                    }
                    // People may edit a skill's file, and give a key another value.
                    (Change::File { after, .. }, _) => after.is_some() == now.is_some(),
                    (_, UndoResult::Edited) => edit.change.sets_variable(),
                    (_, UndoResult::To { .. }) => true,
                };
                let is_new_file = matches!(
                    edit.change,
                    Change::File {
                        before: None,
                        after: Some(_),
                        ..
                    }
                );
                points.push(IntegrationPoint {
                    path: path.clone(),
                    what: edit.what.clone(),
                    state: if is_present {
                        PointState::Present
                    } else {
                        PointState::Broken
                    },
                    reaches_in: file_edits.lacks_original || !is_new_file,
                });
            }
        }
        Ok(points)
    }

    /// Runs `work` on the project without one of a skill's edits, which is then put back.
    pub(super) fn without<T>(
        &mut self,
        id: &SkillId,
        point: &IntegrationPoint,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let path = &point.path;
        let now = self.tree.read(path)?;
        if let Some(file_edits) = self.records.files_of(id).get(path)
            && let Some(edit) = file_edits.edits.iter().find(|edit| edit.what == point.what)
            && let UndoResult::To { file, .. } = edit.change.undo(self.store, now.as_ref(), &[])?
        {
            self.tree.write(path, file)?;
        }
        let result = work(self);
        self.tree.write(path, now)?;
        self.flush()?;
        result
    }
}
