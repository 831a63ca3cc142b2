//! Planning the writes of a project's own files.

use std::collections::BTreeMap;

use super::obtain::read_from_project;
use super::outputs::plan_outputs;
use crate::deploy::Files;
use crate::folder::escape::{GIT_RULES, escape};
use crate::home::export_guard::{secret_in_tree, skill_need};
use crate::home::pin_license::unlicensed_pin;
use crate::object::{Node, TreePath};
use crate::plan::Plan;
use crate::project::{
    Copies, FILE, LOCK, Original, Pin, PinOrigin, Project, VENDOR, git_rules, has_block,
};
use crate::skill::SkillId;
use crate::util::error::Result;
use crate::util::notice::Need;

/// A path, what should be there, and what is to be.
type Write = (TreePath, Option<Node>, Option<Node>);

impl Plan<'_> {
    pub(crate) fn write_project(&mut self) -> Result<()> {
        let Some([before, after]) = &self.project else { return Ok(()) };
        let (home, store) = (self.home, &self.home.store);
        // A block that is there is kept up to date.
        let stale_rules = || {
            git_rules(after)
                .unwrap_or_default()
                .into_iter()
                .filter(|(_, original, _)| has_block(&original.text))
        };
        if !self.is_project_command() && before.lock.says_the_same(&after.lock) {
            // The project's file alone may have changed, as for a new mode.
            let texts = self.stubs.iter().flat_map(|_| stale_rules()).collect();
            return self.write_files(texts, None);
        }
        let mut texts = Vec::new();
        texts
            .extend(after.file.edited_text().map(|text| (FILE, after.file.original.clone(), text)));
        texts.extend(
            after
                .lock
                .edited_text()
                .filter(|_| after.file.original.node.is_some() || !texts.is_empty())
                .map(|text| (LOCK, after.lock.original.clone(), text)),
        );
        if self.writes_git_rules {
            texts.extend(git_rules(after)?);
        } else {
            texts.extend(stale_rules());
        }
        let mut writes = Vec::new();
        let vendored = |project: &'_ Project, id: &SkillId| {
            project.lock.pins.get(id).filter(|pin| pin.origin == PinOrigin::Vendored).cloned()
        };
        let on_disk = |pin: Option<Pin>| {
            pin.filter(|pin| store.has_tree(pin.tree, false))
                .map(|pin| escape(store, Node::Folder(pin.tree)))
                .transpose()
        };
        let mut files = Files::open(&home.store, &after.root, home.caching())?;
        for id in before
            .lock
            .pins
            .keys()
            .chain(after.lock.pins.keys())
            .collect::<std::collections::BTreeSet<_>>()
        {
            let (old, new, path) = (
                vendored(before, id),
                vendored(after, id),
                TreePath::parse(format!("{VENDOR}/{id}"))?,
            );
            let is_moved = old.as_ref().map(|pin| pin.tree) != new.as_ref().map(|pin| pin.tree);
            if is_moved
                || (new.as_ref().is_some_and(|pin| store.has_tree(pin.tree, false))
                    && files.see(&path)?.is_none())
            {
                let allowed = self.after.catalog.policy()?.licenses.export;
                if let Some(pin) = &new
                    && let Some(exclusion) =
                        unlicensed_pin(&self.after.catalog, allowed.as_ref(), id, pin)?
                {
                    self.notices.stop(exclusion.need(id, pin.tree, "cannot be vendored"));
                }
                if let Some(pin) = new.as_ref().filter(|pin| store.has_tree(pin.tree, false)) {
                    let catalog = &self.after.catalog;
                    // The lock may go on naming a refused tree, and `sync` says so. Its files stay here.
                    if catalog.refusal(pin.tree)?.is_some() {
                        continue;
                    }
                    if let Some(found) = secret_in_tree(home, catalog, id, pin.tree)? {
                        self.notices.stop(skill_need(
                            id.as_str(),
                            pin.tree,
                            &found,
                            "cannot be vendored",
                        ));
                    }
                }
                after.inside(&path)?;
                // Reading the old version in tells whether it has been edited.
                old.iter().for_each(|pin| _ = read_from_project(home, before, id, pin));
                writes.push((path.clone(), files.see(&path)?.and(on_disk(old)?), on_disk(new)?));
            }
        }
        let has_vendored = after.lock.pins.values().any(|pin| pin.origin == PinOrigin::Vendored);
        for (name, text) in GIT_RULES {
            let ours = Some(store.draft_file(text.as_bytes()));
            let (expected, wanted) = if has_vendored { (None, ours) } else { (ours, None) };
            files.put(TreePath::parse(format!("{VENDOR}/{name}"))?, expected, wanted)?;
        }
        self.write_files(texts, Some((files, writes)))
    }

    /// Plans `texts`, what goes with any stubs, and the `vendored` trees, all as one site.
    fn write_files(
        &mut self,
        texts: Vec<(&str, Original, String)>,
        vendored: Option<(Files, Vec<Write>)>,
    ) -> Result<()> {
        let (Some([_, project]), store) = (&self.project, &self.home.store) else { return Ok(()) };
        let (mut originals, mut texts): (BTreeMap<_, _>, BTreeMap<_, _>) = texts
            .into_iter()
            .map(|(name, original, text)| {
                TreePath::parse(name).map(|path| ((path.clone(), original), (path, text)))
            })
            .collect::<Result<_>>()?;
        let stubbed = self.stubs.iter().flatten().filter(|(_, stubs)| !stubs.is_empty());
        for (folder, _) in stubbed.filter(|_| project.file.copies == Copies::Committed) {
            let root = project.target(folder)?;
            if self.sites.iter().any(|site| site.root == root && !site.is_empty()) {
                let message = format!(
                    "the stubs in `{folder}` have paths of this machine; if git tracks copies there, untrack them with `git rm -r --cached`"
                );
                self.notices.warn("committed-stubs", message);
            }
        }
        for planned in self
            .stubs
            .iter()
            .map(|stubs| plan_outputs(self.home, project, stubs, &texts))
            .next()
            .transpose()?
            .unwrap_or_default()
        {
            self.notices
                .needs
                .extend(planned.output.problem.map(|problem| Need::manual("foreign", problem)));
            if let Some((original, text)) = planned.write {
                originals.insert(planned.output.path.clone(), original);
                texts.insert(planned.output.path, text);
            }
        }
        let (mut files, mut writes) = match vendored {
            Some(vendored) => vendored,
            None if texts.is_empty() => return Ok(()),
            None => {
                (Files::open(&self.home.store, &project.root, self.home.caching())?, Vec::new())
            }
        };
        for ((path, text), original) in texts.into_iter().zip(originals.into_values()) {
            let file = (!text.is_empty()).then(|| store.draft_file(&original.encode(&text)));
            writes.push((path, original.node, file));
        }
        for (path, expected, node) in writes {
            if !files.put(path.clone(), expected, node)? {
                self.notices.stop(Need::manual("drifted", format!("`{path}` is not what the lock says; keep your edits elsewhere, and restore or delete it")));
            }
        }
        self.sites.push(files.into_plan());
        Ok(())
    }

    /// The project's files and folders that belong under version control after this plan.
    pub(crate) fn to_commit(&self) -> Vec<String> {
        let Some([_, project]) = &self.project else { return Vec::new() };
        let has_vendored = project.lock.pins.values().any(|pin| pin.origin == PinOrigin::Vendored);
        let copies = project.folders().into_iter().filter(|folder| {
            project.file.copies == Copies::Committed && !project.has_stubs_at(folder)
        });
        let own = [FILE, LOCK].into_iter().chain(has_vendored.then_some(VENDOR)).map(String::from);
        let rules = git_rules(project).unwrap_or_default().into_iter().map(|(name, ..)| name);
        let rules = rules.filter(|name| !self.missing_git_rules().contains(name)).map(String::from);
        own.chain(rules).chain(copies.map(TreePath::to_string)).collect()
    }

    /// The project's git files that will still lack the rules which match it.
    pub(crate) fn missing_git_rules(&self) -> Vec<&'static str> {
        let project = self.project.iter().filter(|_| !self.writes_git_rules);
        project
            .flat_map(|[_, project]| git_rules(project).unwrap_or_default())
            .filter(|(_, original, _)| !has_block(&original.text))
            .map(|(name, ..)| name)
            .collect()
    }
}
