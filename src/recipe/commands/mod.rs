//! Recipes at the front door: which skills and which project, consent, and the way back.

pub(crate) mod apply;
pub(crate) mod capture;
pub(crate) mod description;
pub(crate) mod incoming;
pub(crate) mod migration_log;
pub(crate) mod migrations;
pub(crate) mod notes;
pub(crate) mod plan;
pub(crate) mod rebuild;
pub(crate) mod recovery;
pub(crate) mod restore;
pub(crate) mod rollback;
pub(crate) mod skills;
pub(crate) mod started_migrations;
pub(crate) mod status;
pub(crate) mod transaction;
pub(crate) mod upgrade;
pub(crate) mod upstream;
pub(crate) mod verify;

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use super::git::Checkout;
use super::inputs::{Asker, Inputs};
use super::session::{ApplyMode, Interpreter, Live};
use super::upstream::DESCRIPTION;
use crate::git::network_variables;
use crate::home::{Home, HomeState};
use crate::project::{LOCK, Project, Sides};
use crate::util::error::{Error, Result};
use crate::util::path::RealPath;

/// How a recipe's steps are gone through.
#[derive(Clone, Default)]
pub(crate) struct RecipeOptions {
    /// Answers to the skills' questions, by `SKILL.NAME` or a bare `NAME`.
    pub(crate) values: BTreeMap<String, String>,
    /// Asks for the others.
    pub(crate) asker: Option<Asker>,
    /// Leave the steps that lack a value undone, in place of stopping.
    pub(crate) defer: bool,
    /// Consent to any command of these skills and of upstream.
    pub(crate) allow_commands: bool,
    /// For each command. Ten minutes, if unset.
    pub(crate) timeout: Option<Duration>,
    /// Replace a skill's files that have been edited; in a removal, leave what cannot be taken back;
    /// in an abort, revert the files that may have been changed since the interruption too.
    pub(crate) force: bool,
    /// In an abort, leave those files as they are.
    pub(crate) keep_changes: bool,
    /// Take the catalog's accepted trees, and registry branches as they are now, in place of the lock's pins.
    pub(crate) update_skills: bool,
    /// Mark a skill that breaks, and go on.
    pub(crate) keep_going: bool,
    /// Upgrade although declared data is beyond a link, where no snapshot reaches.
    pub(crate) allow_unsaved_data: bool,
    /// Which migrations the data has had, where that is not known: `all`, `none`, or ids and commas.
    pub(crate) migrated: Option<String>,
    /// Asks for that, if it is needed and not given.
    pub(crate) migration_asker: Option<migrations::MigrationAsker>,
    /// A remote or an address, with `#BRANCH` if need be, or a revision of the project's repository.
    pub(crate) upstream: Option<String>,
}

/// One command's project, and what the command was told.
pub(crate) struct RecipeContext<'a> {
    home: &'a Home,
    current: HomeState<'a>,
    root: RealPath,
    options: RecipeOptions,
    inputs: Inputs,
}

/// A deployed copy of a project may have neither a project file nor a repository.
pub(crate) fn recipe_root(home: &Home) -> Result<Option<RealPath>> {
    let here = home.environment.real_path(Path::new("."))?;
    let with = |name| here.ancestors().find(|folder| folder.join(name).exists());
    let other = || {
        [".git", DESCRIPTION, LOCK].into_iter().find_map(with).map(RealPath::resolve).transpose()
    };
    Project::nearest(&home.environment)?.map_or_else(other, |root| Ok(Some(root)))
}

pub(crate) fn recipe_context(home: &Home, options: RecipeOptions) -> Result<RecipeContext<'_>> {
    let root = recipe_root(home)?.ok_or_else(|| {
        Error::not_found(
            "this folder is in no project",
            "change to one, or make this one with `git init` or an empty `skillstow.toml`",
        )
    })?;
    let inputs =
        Inputs::new(options.values.clone(), home.environment.clone(), options.asker.clone());
    Ok(RecipeContext { home, current: home.current()?, root, options, inputs })
}

impl RecipeContext<'_> {
    fn project(&self) -> Result<Project> {
        Project::load(&self.root, Sides::Refuse)
    }

    fn repository(&self) -> Option<Checkout> {
        let checkout =
            Checkout::around(&self.root, self.home.options.offline, self.home.options.may_prompt)?;
        Some(checkout.with_variables(network_variables(&self.home.environment).unwrap_or_default()))
    }

    /// Git's `HEAD`, if the project is in a repository that has a commit.
    fn head(&self) -> Option<String> {
        self.repository()?.commit("HEAD")
    }

    /// For what compares the project with commits, whose paths are from the repository's root.
    fn whole_repository(&self) -> Result<Checkout> {
        self.repository().filter(|checkout| checkout.root() == &*self.root).ok_or_else(|| {
            Error::invalid(
                format!("`{}` is not the root of a git repository", self.root),
                "this command needs a project that is a clone of its upstream",
            )
        })
    }

    /// In any folder, with only the records that are there.
    fn session_in<'s>(
        &'s self,
        root: &RealPath,
        live: Option<Live<'s>>,
    ) -> Result<Interpreter<'s>> {
        let mut session = Interpreter::open(&self.home.store, root, &self.inputs, live)?;
        session.force = self.options.force;
        Ok(session)
    }

    /// In the project. Where the lock lists a skill that another checkout or home has applied, its edits are found first.
    fn session<'s>(&'s self, live: Option<Live<'s>>) -> Result<Interpreter<'s>> {
        let (mut session, mut scratch) =
            (self.session_in(&self.root, live)?, self.session_in(&self.root, None)?);
        for (id, entry) in session.project.lock.clone().recipes_in_order() {
            if session.records.skills.get(id).is_some_and(|record| {
                record.tree == entry.tree && record.stored().all(|node| self.home.store.lists(node))
            }) {
                continue;
            }
            let skill = self.with_branches(self.ingredient(id, entry.clone())?)?;
            scratch.records.skills.remove(id);
            let failure = scratch.apply(&skill, ApplyMode::Recognize).err();
            session.adopt(id, &scratch, failure.map(|error| error.to_string()))?;
        }
        Ok(session)
    }
}
