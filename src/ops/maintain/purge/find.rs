//! Finds every place in the home that holds purged content.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::content::{Content, MAX_SEARCHED, Search, Traces};
use super::revisions::Revisions;
use crate::catalog::layout::CatalogDir;
use crate::curate::overlay::patch;
use crate::deploy::{Intent, Receipt, StepContents};
use crate::eval::record::Evaluations;
use crate::folder::escape::escape;
use crate::home::Home;
use crate::home::collection::Collection;
use crate::home::erasure::{Erasure, LoggedStep, Purge, PurgeScope};
use crate::home::known_dirs::KnownFolders;
use crate::home::purged_files::entries_of;
use crate::object::{Node, ObjectId, TreeId};
use crate::platform::conventions::PathText as _;
use crate::store::OperationLog;
use crate::util::error::Result;
use crate::util::notice::pluralize;

/// Collects what a purge erases, and a line for the plan about each loss.
struct Finder<'a> {
    home: &'a Home,
    content: &'a Content,
    revisions: Revisions<'a>,
    search: Search<'a>,
    erasure: Erasure,
    losses: Vec<String>,
}

impl Purge for Content {
    fn find_scope(&self, home: &Home) -> Result<PurgeScope> {
        let content = self;
        let mut finder = Finder {
            home,
            content,
            revisions: Revisions::load(home)?,
            search: Search::new(&home.store, content),
            erasure: Erasure {
                trees: content.trees.clone(),
                ..Erasure::default()
            },
            losses: Vec::new(),
        };
        finder.find_trees()?;
        finder.find_records()?;
        finder.find_renderings()?;
        finder.find_operations()?;
        finder.find_optional_roots()?;
        finder.find_folders()?;
        Ok(PurgeScope {
            erasure: finder.erasure,
            losses: finder.losses,
        })
    }
}

impl Finder<'_> {
    fn find_trees(&mut self) -> Result<()> {
        let store = &self.home.store;
        let trust = self.home.current()?.catalog.trust;
        for tree in self.content.trees.iter().copied() {
            self.erasure.objects.insert(tree.0);
            if trust.is_purged(tree) && !store.lists_tree(tree) {
                continue;
            }
            let names = Vec::from_iter(self.revisions.names_of(tree)).join("`, `");
            let owner = if names.is_empty() {
                String::new()
            } else {
                format!(" of `{names}`")
            };
            let count = self.revisions.holding(&[tree].into())?.len();
            self.losses.push(format!(
                "tree {tree:.12}{owner} for good: from the store, {} and the caches",
                pluralize(count, "revision")
            ));
        }
        Ok(())
    }

    /// Finds the patches and verdicts that quote the trees.
    fn find_records(&mut self) -> Result<()> {
        let store = &self.home.store;
        let is_purged = |tree: &TreeId| self.content.trees.contains(tree);
        let mut count = 0;
        for node in self
            .revisions
            .entries
            .iter()
            .filter(|node| store.lists(**node))
        {
            let Some((blob, _)) = node.as_file() else {
                continue;
            };
            let mut quotes = false;
            for (dir, key) in self.revisions.places_of(*node) {
                quotes |= match dir {
                    CatalogDir::Patches => patch::trees_of(&store.blob(blob)?)
                        .is_some_and(|trees| is_purged(&trees.before) || is_purged(&trees.after)),
                    CatalogDir::Verdicts | CatalogDir::Pairs => key
                        .split('-')
                        .any(|id| id.parse().is_ok_and(|tree| is_purged(&tree))),
                    // The purge takes the secret out of the newest text of a decision.
                    CatalogDir::Decisions => {
                        key.parse().is_ok_and(|tree| is_purged(&tree))
                            && self.content.traces_in(&store.blob(blob)?).is_certain
                    }
                    _ => false,
                };
            }
            if quotes {
                self.erasure.objects.insert(blob.0);
                count += 1;
            }
        }
        if count > 0 {
            self.losses.push(format!(
                "{} quoting it, such as patches and verdicts",
                pluralize(count, "record")
            ));
        }
        Ok(())
    }

    /// Finds the forms in which the trees are in pools, vendor folders and targets.
    fn find_renderings(&mut self) -> Result<()> {
        let store = &self.home.store;
        for tree in self
            .content
            .trees
            .iter()
            .filter(|tree| store.has_tree(**tree))
        {
            self.add_rendering(escape(store, Node::Folder(*tree))?);
        }
        for folder in KnownFolders::load(store.layout())?.all() {
            let (receipt, _) = Receipt::load(&folder)?;
            for entry in receipt.skills.into_values() {
                if self.content.trees.contains(&entry.canonical) {
                    for tree in [entry.deployed].into_iter().chain(entry.real) {
                        self.add_rendering(Node::Folder(tree));
                    }
                }
            }
        }
        Ok(())
    }

    fn add_rendering(&mut self, node: Node) {
        if !self.is_kept_by_history(node) {
            self.erasure.objects.insert(node.id());
        }
    }

    fn is_kept_by_history(&self, node: Node) -> bool {
        self.revisions.contains(node) && !self.erasure.objects.contains(&node.id())
    }

    /// Finds what operations have rescued and placed.
    fn find_operations(&mut self) -> Result<()> {
        let log = OperationLog::new(self.home.store.layout());
        let mut unedited = 0;
        for id in log.ids()? {
            let Some(operation) = log.find::<Intent>(id)? else {
                continue;
            };
            for intent in &operation.targets {
                for step in intent.contents() {
                    let Some(rescued) = self.find_in_step(&step)? else {
                        continue;
                    };
                    if self.erasure.objects.contains(&rescued.id())
                        && !self.has_secret_in_local_files(&step)?
                    {
                        unedited += 1;
                        continue;
                    }
                    self.erasure.steps.push(LoggedStep {
                        operation: id,
                        root: intent.root.clone(),
                        path: step.path.clone(),
                    });
                    self.losses.push(format!(
"what operation {id} rescued from `{}/{}`, with any edits and local files in it",
intent.root, step.path
));
                }
            }
        }
        if unedited > 0 {
            self.losses.push(format!(
                "{} that `undo` could have put back",
                pluralize(unedited, "unedited copy")
            ));
        }
        Ok(())
    }

    /// Notes the purged content that one step has placed or rescued. If it has rescued some,
    /// returns that copy without its litter and local files.
    fn find_in_step(&mut self, step: &StepContents<'_>) -> Result<Option<Node>> {
        let name = step.path.split_last().map(|(_, name)| name.to_string());
        let is_same_skill = name.is_some_and(|name| self.content.names.contains(&name));
        if let Some(entry) = step.entry_after
            && self.content.trees.contains(&entry.canonical)
        {
            for tree in [entry.deployed].into_iter().chain(entry.real) {
                self.add_rendering(Node::Folder(tree));
            }
        }
        if let Some(placed) = step.placed
            && self.holds_content(placed.exact, is_same_skill)?
        {
            self.erasure.roots.insert(placed.exact.id());
        }
        let Some(displaced) = step.displaced else {
            return Ok(None);
        };
        let was_deployed = step
            .entry_before
            .is_some_and(|entry| self.content.trees.contains(&entry.canonical))
            && !self.is_kept_by_history(displaced.exact);
        if !was_deployed && !self.holds_content(displaced.exact, is_same_skill)? {
            return Ok(None);
        }
        self.erasure.roots.insert(displaced.exact.id());
        Ok(Some(displaced.significant()))
    }

    fn has_secret_in_local_files(&mut self, step: &StepContents<'_>) -> Result<bool> {
        match step.local_part(&self.home.store)? {
            Some(local) => Ok(self.search.traces(local.exact)?.is_certain),
            None => Ok(false),
        }
    }

    /// Returns whether `node` is a copy of purged content. A file in common counts only under the
    /// same name.
    fn holds_content(&mut self, node: Node, is_same_skill: bool) -> Result<bool> {
        if self.is_kept_by_history(node) {
            return Ok(false);
        }
        let traces = self.search.traces(node)?;
        Ok(self.erasure.objects.contains(&node.id())
            || traces.is_certain
            || (is_same_skill && traces.shares_a_file))
    }

    /// Finds what is kept only for locks and recipes.
    fn find_optional_roots(&mut self) -> Result<()> {
        let mut count = 0;
        for node in Collection::for_purge(BTreeSet::new()).optional_roots(self.home)? {
            if !self.erasure.objects.contains(&node.id())
                && self.holds_content(node, false)?
                && self.erasure.roots.insert(node.id())
            {
                count += 1;
            }
        }
        if count > 0 {
            self.losses.push(format!(
                "{} with the same content, kept for a project's lock or to roll its recipes back",
                pluralize(count, "tree")
            ));
        }
        Ok(())
    }

    /// Finds the home's plain folders: checkouts, copies for stubs, evaluations and damaged packs.
    fn find_folders(&mut self) -> Result<()> {
        let layout = self.home.store.layout();
        for folder in entries_of(&layout.copies())? {
            let id = file_name(&folder).parse::<ObjectId>();
            if id.is_ok_and(|id| {
                self.erasure.objects.contains(&id) || self.erasure.roots.contains(&id)
            }) {
                self.add_folder(folder, "the copy");
            }
        }
        for folder in entries_of(&layout.edits())?
            .into_iter()
            .chain(entries_of(&layout.copies().join("edited"))?)
        {
            let name = file_name(&folder);
            let is_same_skill = self.content.names.iter().any(|id| {
                name.strip_prefix(id.as_str())
                    .is_some_and(|rest| rest.starts_with(['.', '-']))
            });
            let traces = self.traces_on_disk(&folder)?;
            let mut trees = self.content.trees.iter();
            let names_a_tree = trees.any(|tree| name.ends_with(&tree.to_string()));
            if names_a_tree || traces.is_certain || (is_same_skill && traces.shares_a_file) {
                self.add_folder(folder, "the edits");
            }
        }

        let evaluations = Evaluations(layout);
        for folder in entries_of(&layout.evaluations())?
            .into_iter()
            .filter(|path| path.is_dir())
        {
            let result = file_name(&folder)
                .parse()
                .and_then(|id| evaluations.load(&id));
            let is_about_it = result.is_ok_and(|result| {
                [result.tree]
                    .iter()
                    .chain(&result.against)
                    .any(|tree| self.content.trees.contains(tree))
            });
            if is_about_it || self.traces_on_disk(&folder)?.is_certain {
                self.add_folder(folder, "the evaluation");
            }
        }
        // A damaged pack cannot be searched.
        if !entries_of(&layout.damaged())?.is_empty() {
            self.add_folder(layout.damaged(), "the damaged packs");
        }
        Ok(())
    }

    fn add_folder(&mut self, folder: PathBuf, what: &str) {
        self.losses
            .push(format!("{what} in `{}`", folder.with_slashes()));
        let root: &Path = self.home.store.layout().root();
        if let Ok(relative) = folder.strip_prefix(root) {
            self.erasure.folders.push(relative.to_path_buf());
        }
    }

    /// Searches a file or folder, and follows no link.
    fn traces_on_disk(&self, path: &Path) -> Result<Traces> {
        let mut traces = Traces::default();
        let mut pending = vec![path.to_path_buf()];
        while let Some(path) = pending.pop() {
            let metadata = fs_err::symlink_metadata(&path)?;
            if metadata.is_dir() {
                pending.extend(entries_of(&path)?);
            } else if metadata.is_file() && metadata.len() <= MAX_SEARCHED {
                traces.add(self.content.traces_in(&fs_err::read(&path)?));
            }
        }
        Ok(traces)
    }
}

fn file_name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}
