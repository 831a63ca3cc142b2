//! Brings what is made from a project's files in line after a removal or a rollback: the package
//! manager's lock files, and the build.

use std::collections::BTreeSet;

use super::call::Call;
use super::dependency::{installer_of, lock_files_of};
use super::directive::{Action, Purpose};
use super::error::is_interruption;
use super::file::File;
use super::interpreter::Interpreter;
use super::skill::RecipeSkill;
use crate::object::TreePath;
use crate::util::code::Code;
use crate::util::diff::Diff;
use crate::util::error::Result;
use crate::util::notice::Need;

impl Interpreter<'_> {
    /// Returns the project's lock file for each of `paths` that is a manifest and has one.
    pub(super) fn lock_files_beside<'p>(
        &self,
        paths: impl Iterator<Item = &'p TreePath>,
    ) -> BTreeSet<TreePath> {
        let exists = |lock: &TreePath| matches!(self.tree.read(lock), Ok(Some(_)));
        paths
            .filter_map(|path| lock_files_of(path).into_iter().find(exists))
            .collect()
    }

    /// Has the package manager write `lock_files` anew, and uninstall what `skill` has brought.
    pub(super) fn write_lock_files_anew(
        &mut self,
        skill: &RecipeSkill,
        lock_files: BTreeSet<TreePath>,
    ) -> Result<()> {
        for path in lock_files {
            let Some(command) = installer_of(&path) else {
                continue;
            };
            self.named.insert(path.clone());
            let before = self.tree.read(&path)?.as_ref().map(File::node);
            match self.execute(&Call::of(skill, &command, Purpose::Remove).into_build()) {
                Err(error) if self.force && !is_interruption(&error) => {
                    let message = format!(
                        "`{}` is removed, but is still in `{path}`: {error}",
                        skill.id
                    );
                    self.transcript
                        .notices
                        .needs
                        .push(Need::manual(Code::NotDone, message));
                }
                result => {
                    result?;
                }
            }
            // The last skill to go can then still bring back the very bytes that were there.
            if self.records.skills_in(&path).next().is_some() {
                let after = self.tree.read(&path)?.as_ref().map(File::node);
                self.records.follow(&path, Diff::new(before, after), None);
            }
        }
        Ok(())
    }

    /// Runs the builds of the `removed` skills, each command once. A build may need the very files
    /// that are gone, so one that fails is reported, and does not bring the skill back.
    pub(super) fn build_without(&mut self, removed: &[RecipeSkill]) -> Result<()> {
        let mut done = BTreeSet::new();
        for skill in removed {
            let builds = self.commands_of(skill, |_, run| match run.purpose {
                Purpose::Build => run.commands.clone(),
                _ => Vec::new(),
            })?;
            for call in builds.into_iter().flatten() {
                if !done.insert(call.listed.command.clone()) {
                    continue;
                }
                match self.execute(&call.with_purpose(Purpose::Remove)) {
                    Err(error) if is_interruption(&error) => return Err(error),
                    Err(error) => {
                        let message = format!(
                            "`{}` is removed, but may still be in the build: {error}",
                            skill.id
                        );
                        self.transcript
                            .notices
                            .needs
                            .push(Need::manual(Code::NotDone, message));
                    }
                    Ok(_) => {}
                }
            }
            let restarts = |action: &Action| matches!(action, Action::Run(run) if run.purpose == Purpose::Restart);
            if skill.steps.iter().any(|step| restarts(&step.action)) {
                let message = format!("a running program has `{}` until you restart it", skill.id);
                self.transcript.notices.warn(Code::Left, message);
            }
        }
        Ok(())
    }

    /// Runs the installers and builds of a failed run again, now that the project is restored.
    /// Otherwise the program would start from a build of the code that has failed. Returns whether
    /// all have run, and adds a need if not.
    pub(super) fn build_again(&mut self) -> bool {
        let mut message = String::from("the build may still be of the code that failed");
        if self.can_build_again {
            let builds = self.builds.clone();
            match builds.iter().find_map(|call| self.spawn(call).err()) {
                None => return true,
                Some(error) if is_interruption(&error) => {}
                Some(error) => message += &format!(", since {error}"),
            }
        }
        message += "; install the project's dependencies and build it before you start it";
        let need = Need::manual(Code::NotDone, message);
        self.transcript.notices.needs.push(need);
        false
    }
}
