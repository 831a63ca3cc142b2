//! Taking a skill's edits back, and telling whether they still stand.

use schemars::JsonSchema;
use serde::Serialize;

use super::directive::Purpose;
use super::edit::{Change, Edit, Undone};
use super::record::{Records, Touch};
use super::session::{Interpreter, RecipeSkill};
use super::worktree::File;
use crate::object::TreePath;
use crate::skill::SkillId;
use crate::store::Store;
use crate::util::code::Code;
use crate::util::error::{Error, Result};
use crate::util::notice::Need;

/// One thing that a skill has put into the project.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct IntegrationPoint {
    pub(crate) path: TreePath,
    pub(crate) what: String,
    pub(crate) state: PointState,
    /// False for a file that is all the skill's own, which no upgrade can break.
    pub(crate) reaches_in: bool,
}

/// Whether an edit still stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum PointState {
    Present,
    Broken,
}

/// A file without one skill's edits, and those that had to stay.
pub(super) struct Stripped {
    pub(super) file: Option<File>,
    conflicts: Vec<Edit>,
    kept: Vec<Edit>,
}

impl Records {
    /// Edits that another skill shares are left for that one. Those that `stay` are `kept`.
    pub(super) fn strip(
        &self,
        store: &Store,
        id: &SkillId,
        path: &TreePath,
        touch: &Touch,
        now: Option<File>,
        stay: fn(&Edit) -> bool,
    ) -> Result<Stripped> {
        let is_shared = |edit: &Edit| {
            self.others(id, path).any(|(_, other)| other.change.is_like(&edit.change))
        };
        let mut stripped = Stripped { file: now, conflicts: Vec::new(), kept: Vec::new() };
        if let Some([before, after]) = touch.exact
            && after == stripped.file.as_ref().map(File::node)
            && !touch.edits.iter().any(|edit| stay(edit) || is_shared(edit))
        {
            stripped.file = before.map(|node| File::stored(store, node, touch.mode)).transpose()?;
            return Ok(stripped);
        }
        let lines = self.lines_in(path);
        for edit in touch.edits.iter().rev() {
            if stay(edit) {
                stripped.kept.insert(0, edit.clone());
                continue;
            } else if is_shared(edit) {
                continue;
            }
            match edit.change.undo(store, stripped.file.as_ref(), &lines)? {
                Undone::Gone => {}
                Undone::To { file, is_hollow }
                    if !touch.lacks_original || matches!(edit.change, Change::Lines(_)) =>
                {
                    stripped.file = file.filter(|_| !(is_hollow && touch.created));
                }
                // What a command left behind and has changed since, such as a log, is in nobody's way.
                Undone::Edited if matches!(edit.change, Change::Command { before: None, .. }) => {}
                // The original has been put back by hand.
                Undone::Edited if touch.lacks_original => {}
                _ => stripped.conflicts.insert(0, edit.clone()),
            }
        }
        Ok(stripped)
    }
}

impl Interpreter<'_> {
    /// Takes a skill's edits off, to apply it again. What is private or has been edited stays, and
    /// stays in its record.
    pub(crate) fn lift(&mut self, id: &SkillId) -> Result<()> {
        let stay = |edit: &Edit| {
            edit.private || matches!(&edit.change, Change::Lines(lines) if lines.variable.is_some())
        };
        for (path, touch) in
            self.records.skills.get(id).map(|record| record.files.clone()).unwrap_or_default()
        {
            let Stripped { file, mut conflicts, mut kept } =
                self.records.strip(self.store, id, &path, &touch, self.tree.read(&path)?, stay)?;
            kept.append(&mut conflicts);
            let exact = touch.exact.filter(|_| kept == touch.edits);
            self.put_back(id, &path, Touch { edits: kept, exact, ..touch }, file)?;
        }
        Ok(())
    }

    /// `left` is what remains of the skill in `file`.
    fn put_back(
        &mut self,
        id: &SkillId,
        path: &TreePath,
        left: Touch,
        file: Option<File>,
    ) -> Result<()> {
        self.named.insert(path.clone());
        self.tree.kept_folders.extend(left.empty_folder.clone());
        let sides =
            [self.tree.read(path)?.as_ref(), file.as_ref()].map(|file| file.map(File::node));
        self.records.follow(path, sides, None);
        if let Some(record) = self.records.skills.get_mut(id) {
            record.files.remove(path);
            record.files.extend((!left.edits.is_empty()).then(|| (path.clone(), left)));
        }
        let file = self.records.original(self.store, path)?.unwrap_or(file);
        self.tree.write(path, file)
    }

    /// Its commands go first, since they may be among its files.
    pub(crate) fn remove(&mut self, skill: &RecipeSkill) -> Result<()> {
        let (id, ran) = (
            &skill.id,
            self.records.skills.get(&skill.id).map(|record| record.ran.clone()).unwrap_or_default(),
        );
        let undoing = self.commands_of(skill, |step, run| match run.purpose {
            Purpose::Remove => run.commands.clone(),
            _ => Vec::from_iter(run.undo.clone().filter(|_| ran.contains(&step.line))),
        })?;
        for call in undoing {
            match call {
                Ok(call) => _ = self.execute(&call.with_purpose(Purpose::Remove))?,
                Err(name) => self.transcript.notices.needs.push(Need::manual(Code::NotDone, format!("a command that undoes `{id}` was not run, since it needs the value `{name}`"))),
            }
        }
        let mut stuck = Vec::new();
        for (path, touch) in
            self.records.skills.get(id).map(|record| record.files.clone()).unwrap_or_default()
        {
            let Stripped { file, conflicts, .. } = self.records.strip(
                self.store,
                id,
                &path,
                &touch,
                self.tree.read(&path)?,
                |_| false,
            )?;
            let why = if touch.lacks_original {
                "replaced something in another checkout; put that back from git"
            } else {
                "has been changed since"
            };
            stuck.extend(conflicts.iter().map(|edit| format!("in `{path}`, {} {why}", edit.what)));
            self.put_back(id, &path, Touch { edits: Vec::new(), ..touch }, file)?;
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
        stuck.into_iter().for_each(|what| {
            self.transcript.notices.warn(Code::Left, format!("left of `{id}`: {what}"))
        });
        self.records.skills.remove(id);
        self.project.lock.recipes.remove(id);
        Ok(())
    }

    /// What a skill has put into the project, in order of path.
    pub(crate) fn points(&self, id: &SkillId) -> Result<Vec<IntegrationPoint>> {
        let mut points = Vec::new();
        for (path, touch) in
            self.records.skills.get(id).into_iter().flat_map(|record| &record.files)
        {
            let (now, lines) =
                (self.tree.read(path).unwrap_or_default(), self.records.lines_in(path));
            for edit in &touch.edits {
                let is_present =
                    match (&edit.change, edit.change.undo(self.store, now.as_ref(), &lines)?) {
                        (Change::Command { .. }, _) => continue,
                        (_, Undone::Gone) => {
                            matches!(edit.change, Change::File { after: None, .. }) && now.is_none()
                        }
                        // People may edit a skill's file, and give a key another value.
                        (Change::File { after, .. }, _) => after.is_some() == now.is_some(),
                        (Change::Lines(lines), Undone::Edited) => lines.variable.is_some(),
                        (_, undone) => matches!(undone, Undone::To { .. }),
                    };
                points.push(IntegrationPoint {
                    path: path.clone(),
                    what: edit.what.clone(),
                    state: if is_present { PointState::Present } else { PointState::Broken },
                    reaches_in: touch.lacks_original
                        || !matches!(
                            edit.change,
                            Change::File { before: None, after: Some(_), .. }
                        ),
                });
            }
        }
        Ok(points)
    }

    /// Runs `work` on the project without one of a skill's edits, which is then put back.
    pub(crate) fn without<T>(
        &mut self,
        id: &SkillId,
        point: &IntegrationPoint,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let (path, now) = (&point.path, self.tree.read(&point.path)?);
        let edits = self
            .records
            .skills
            .get(id)
            .and_then(|record| record.files.get(path))
            .into_iter()
            .flat_map(|touch| &touch.edits);
        let undone = edits
            .filter(|edit| edit.what == point.what)
            .map(|edit| edit.change.undo(self.store, now.as_ref(), &[]))
            .next();
        if let Some(Undone::To { file, .. }) = undone.transpose()? {
            self.tree.write(path, file)?;
        }
        let result = work(self);
        self.tree.write(path, now).and_then(|()| self.flush()).and(result)
    }
}
