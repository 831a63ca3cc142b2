//! Choosing each skill's version, and getting all that its steps need.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use super::RecipeContext;
use crate::home::copies::{copy_path, verified_copy};
use crate::home::scans::lint_report;
use crate::object::{Node, TreeId, TreePath};
use crate::plan::project::obtain::{obtain_pins, reachable_origin};
use crate::project::Applied;
use crate::recipe::directive;
use crate::recipe::directive::{Action, Branch, Step};
use crate::recipe::git::Checkout;
use crate::recipe::order::{Links, in_order};
use crate::recipe::session::RecipeSkill;
use crate::skill::{MANIFEST, SkillId};
use crate::util::code::Code;
use crate::util::encoding::Text;
use crate::util::error::{Error, Result};
use crate::util::notice::{Need, Notices};

const HINT: &str = "a project takes only accepted skills, and those that its lock pins";

impl RecipeContext<'_> {
    pub(crate) fn steps_of(&self, id: &SkillId, tree: TreeId) -> Result<Vec<Step>> {
        let store = &self.home.store;
        let manifest = store
            .tree(tree)?
            .entries
            .into_iter()
            .find(|(name, _)| name.as_bytes().eq_ignore_ascii_case(MANIFEST.as_bytes()));
        let bytes = manifest
            .and_then(|(_, node)| Node::as_file(node))
            .map(|(blob, _)| store.blob(blob))
            .transpose()?;
        directive::parse(id, &Text::decode(&bytes.unwrap_or_default()).text)
    }

    /// As `entry` pins it, without the files of any branch.
    pub(crate) fn ingredient(&self, id: &SkillId, entry: Applied) -> Result<RecipeSkill> {
        let home = self.home;
        if let Some(need) =
            obtain_pins(home, &self.current, &self.project()?, vec![(id, &entry.pin())])?.pop()
        {
            return Err(Error::refused(
                need,
                "add the skill's source, or import a bundle that has it",
            ));
        }
        let steps = self.steps_of(id, entry.tree)?;
        let has_commands = steps.iter().any(|step| matches!(step.action, Action::Run(_)));
        let folder = if has_commands {
            verified_copy(home, id, entry.tree, &mut Notices::default())?
        } else {
            copy_path(home, id, entry.tree)
        };
        Ok(RecipeSkill {
            id: id.clone(),
            files: home.store.files(entry.tree)?,
            entry,
            steps,
            fetched: BTreeMap::new(),
            folder,
        })
    }

    /// A branch that its entry does not pin is pinned where it is now.
    pub(crate) fn with_branches(&self, mut skill: RecipeSkill) -> Result<RecipeSkill> {
        for step in &skill.steps {
            let Action::Copy { branch: Some(branch), files } = &step.action else { continue };
            let about = |error: Error| {
                Error::new(
                    error.kind(),
                    format!("`{}`, line {}: {error}", skill.id, step.line),
                    error.hint(),
                )
            };
            let checkout = self.repository().ok_or_else(|| {
                about(Error::invalid(
                    "it copies from a branch, and the project is in no git repository",
                    "apply it in a clone of the project",
                ))
            })?;
            let commit =
                commit_of(&checkout, branch, skill.entry.branches.get(&branch.name.to_string()))
                    .map_err(about)?;
            let sources: BTreeSet<TreePath> = files.iter().map(|[from, _]| from.clone()).collect();
            skill.fetched.insert(step.line, checkout.files_at(&commit, &sources).map_err(about)?);
            skill.entry.branches.entry(branch.name.to_string()).or_insert(commit);
        }
        Ok(skill)
    }

    /// What keeps a tree from a target keeps it from a project too.
    pub(crate) fn vet(&self, skill: &RecipeSkill) -> Result<()> {
        let (catalog, id, tree) = (&self.current.catalog, &skill.id, skill.entry.tree);
        let findings = &lint_report(self.home, tree, id)?.findings;
        let blocked = catalog.unsafe_by(&catalog.policy()?, tree, findings)?.pop();
        let need = catalog
            .refused(id, tree, &[])?
            .or(blocked.map(|exclusion| exclusion.need(id, tree, "cannot be run")));
        need.map_or(Ok(()), |need| Err(Error::refused(need, HINT)))
    }

    /// The lock's entry, or one for the catalog's tree if that is `preferred` or the lock has none.
    pub(crate) fn entry(&self, id: &SkillId, is_catalog_preferred: bool) -> Result<Applied> {
        let (catalog, project) = (&self.current.catalog, self.project()?);
        let (skill, pinned) = (catalog.skill(id)?, project.lock.recipes.get(id).cloned());
        let accepted = skill.as_ref().map(|skill| catalog.deployable(skill)).transpose()?.flatten();
        let mut entry = match (pinned, skill.as_ref().zip(accepted)) {
            (Some(pinned), found)
                if !is_catalog_preferred || found.is_none_or(|(_, tree)| tree == pinned.tree) =>
            {
                pinned
            }
            (pinned, Some((skill, tree))) => {
                let origin = reachable_origin(
                    self.home,
                    catalog,
                    &self.current.settings,
                    &project,
                    skill,
                    tree,
                )?;
                Applied {
                    chosen: pinned.is_some_and(|pinned| pinned.chosen),
                    ..Applied::new(tree, origin)
                }
            }
            // A project's skill that an agent reads can be applied too.
            _ => match project.lock.pins.get(id) {
                Some(pin) => Applied::new(pin.tree, pin.origin.clone()),
                None => {
                    let need = Need::run(
                        Code::NotAccepted,
                        format!("`{id}` is not accepted"),
                        &["accept", id.as_str()],
                    );
                    return catalog.known_skill(id).and(Err(Error::refused(need, HINT)));
                }
            },
        };
        if self.options.update_skills {
            entry.branches.clear();
        }
        Ok(entry)
    }

    /// `roots` with all that they list and need, ready to be applied in this order.
    pub(crate) fn stack(
        &self,
        roots: &[SkillId],
        entry: impl Fn(&SkillId) -> Result<Applied>,
    ) -> Result<Vec<RecipeSkill>> {
        let loaded = RefCell::new(BTreeMap::new());
        let order = in_order(roots, |id| {
            let skill = self.ingredient(id, entry(id)?)?;
            let lists = skill.steps.iter().filter_map(|step| {
                if let Action::Recipe(members) = &step.action {
                    Some(members.clone())
                } else {
                    None
                }
            });
            let links = Links { members: lists.flatten().collect(), needs: self.required_by(id)? };
            loaded.borrow_mut().insert(id.clone(), skill);
            Ok(links)
        })?;
        let mut loaded = loaded.into_inner();
        let ready = |(id, links): (SkillId, Links)| {
            let mut skill = loaded.remove(&id)?;
            skill.entry.members = links.members.into_iter().map(|(member, _)| member).collect();
            // What a recipe has said of it holds when it is applied by itself.
            skill.entry.needs.extend(links.needs);
            Some(self.vet(&skill).and_then(|()| self.with_branches(skill)))
        };
        order.into_iter().filter_map(ready).collect()
    }

    /// Those that it requires by the catalog's relations, and that have steps.
    fn required_by(&self, id: &SkillId) -> Result<BTreeSet<SkillId>> {
        let catalog = &self.current.catalog;
        let skills = catalog.skills_among(catalog.relations(id)?.requires)?.into_iter();
        Ok(skills
            .filter(|skill| self.has_steps(&skill.id, skill.shown_tree()))
            .map(|skill| skill.id)
            .collect())
    }

    /// Faulty ones count.
    pub(crate) fn has_steps(&self, id: &SkillId, tree: Option<TreeId>) -> bool {
        tree.is_some_and(|tree| !self.steps_of(id, tree).is_ok_and(|steps| steps.is_empty()))
    }

    /// All that the lock lists, in its order. A skill that is `renewed` is the catalog's.
    pub(crate) fn locked_stack(
        &self,
        is_renewed: impl Fn(&SkillId) -> bool,
    ) -> Result<Vec<RecipeSkill>> {
        let lock = self.project()?.lock;
        let ids: Vec<_> = lock.recipes_in_order().into_iter().map(|(id, _)| id.clone()).collect();
        let mut stack =
            self.stack(&ids, |id| self.entry(id, self.options.update_skills || is_renewed(id)))?;
        // A member that a person has removed stays out, unless its recipe has changed.
        let is_pinned = |skill: &RecipeSkill| {
            lock.recipes.get(&skill.id).is_some_and(|entry| entry.tree == skill.entry.tree)
        };
        let changed = stack.iter().filter(|skill| !is_pinned(skill));
        let listed: BTreeSet<_> = changed
            .flat_map(|skill| skill.entry.members.iter().chain(&skill.entry.needs))
            .cloned()
            .chain(ids)
            .collect();
        stack.retain(|skill| listed.contains(&skill.id));
        Ok(stack)
    }
}

fn commit_of(checkout: &Checkout, branch: &Branch, pinned: Option<&String>) -> Result<String> {
    let (remotes, name) = (checkout.remotes(), branch.name.to_string());
    if let Some(commit) = branch.commit.as_ref().map(ToString::to_string).or(pinned.cloned()) {
        return checkout.obtain(&remotes, &commit);
    }
    let mut failure = Error::not_found(
        format!("no remote of the project has the branch `{name}`"),
        "add the remote that has it, with `git remote add upstream URL`",
    );
    for remote in &remotes {
        match checkout.fetch(remote, Some(&name)) {
            Ok(Some(tip)) => return Ok(tip.commit),
            Ok(None) => {}
            Err(error) => failure = error,
        }
    }
    checkout.commit(&format!("refs/heads/{name}")).ok_or(failure)
}
