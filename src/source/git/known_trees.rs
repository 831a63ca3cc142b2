//! Reads trees whose ids are known, such as those that a lock pins, back from their source.

use super::history::GitHistory;
use crate::folder::intake::{Limits, Verdict};
use crate::git::{GitRef, GitUrl, Tips};
use crate::object::{TreeId, TreePath};
use crate::skill::SkillId;
use crate::source::{Fetcher, Found, SkillFolders, Source};
use crate::store::Store;
use crate::util::error::{ErrorKind, Result};
use crate::util::progress::Progress;

/// The most past versions of one skill that are read in a search.
const MAX_VERSIONS: usize = 100;

/// A skill's tree, and where its source once had it.
#[derive(Clone)]
pub(crate) struct KnownTree {
    pub(crate) id: SkillId,
    pub(crate) folders: SkillFolders,
    pub(crate) tree: TreeId,
}

impl KnownTree {
    /// Returns the same tree, to be looked for at `path`.
    fn at(&self, path: &TreePath) -> Self {
        let mut moved = self.clone();
        moved.folders.path = path.clone();
        moved
    }
}

impl Source {
    /// Reads the skills at the paths of `known` into `store`, and returns the tree that each has.
    ///
    /// A tree may have been recorded with pointers in place of its large files, or without its
    /// submodules. So those are fetched only if the tree does not match without them.
    pub(crate) fn take_known(
        &self,
        known: &[KnownTree],
        limits: &Limits,
        store: &Store,
        progress: &dyn Progress,
    ) -> Result<Vec<Verdict<TreeId>>> {
        let chosen: Vec<_> = known.iter().map(|known| known.folders.clone()).collect();
        let skills = self.take_as_it_is(&chosen, limits, store, progress)?;
        let mut trees: Vec<_> = skills.iter().map(|skill| skill.tree.clone()).collect();
        let mut incomplete = Vec::new();
        let mut outcomes = Vec::new();
        for (known, skill, tree) in itertools::izip!(known, &skills, &mut trees) {
            if *tree != Ok(known.tree) && self.may_be_incomplete(&known.folders, skill, limits) {
                incomplete.push(known.folders.clone());
                outcomes.push(tree);
            }
        }
        if !incomplete.is_empty() {
            let complete = self.take_with_variants(&incomplete, limits, store, progress)?;
            for (tree, skill) in outcomes.into_iter().zip(complete) {
                *tree = skill.tree;
            }
        }
        Ok(trees)
    }
}

/// Looks for trees in all that a repository has now, after the commit that had them has gone.
pub(crate) struct TreeSearch<'a> {
    pub(crate) fetcher: &'a Fetcher<'a>,
    pub(crate) url: &'a GitUrl,
    pub(crate) limits: &'a Limits,
    pub(crate) store: &'a Store,
}

impl TreeSearch<'_> {
    /// Reads each of `sought` that can be found into the store. `followed` is the branch or tag that
    /// they came from. The places that cost the least to download are tried first.
    pub(crate) fn run(&self, followed: Option<&GitRef>, sought: &[KnownTree]) -> Result<()> {
        let tip = match self.fetcher.open_git(self.url, followed) {
            Err(error) if error.kind() == ErrorKind::NotFound && followed.is_some() => {
                self.fetcher.open_git(self.url, None)?
            }
            opened => opened?,
        };
        tip.take_known(sought, self.limits, self.store, &())?;
        if self.missing(sought).is_empty() {
            return Ok(());
        }

        let skills = tip.discover(&TreePath::default(), self.limits)?.skills;
        let mut namesakes = Vec::new();
        for known in self.missing(sought) {
            for found in skills.iter().filter(|found| is_namesake(found, known)) {
                namesakes.push(known.at(&found.path));
                if !found.variants.is_empty() {
                    let mut with_variants = known.at(&found.path);
                    with_variants.folders.variants.clone_from(&found.variants);
                    namesakes.push(with_variants);
                }
            }
        }
        tip.take_known(&namesakes, self.limits, self.store, &())?;
        if self.missing(sought).is_empty() {
            return Ok(());
        }

        self.search_history(sought)?;
        if self.missing(sought).is_empty() {
            return Ok(());
        }

        // A skill may have moved to a folder of another name, and be pinned under a third.
        let paths: Vec<_> = skills.into_iter().map(|found| found.path).collect();
        let mut matches = Vec::new();
        for (path, skill) in paths.iter().zip(tip.examine(&paths, self.limits, &())?) {
            if sought.iter().any(|known| skill.tree == Ok(known.tree)) {
                matches.push(path.clone());
            }
        }
        tip.take_as_it_is(&SkillFolders::plain(&matches), self.limits, self.store, &())?;
        Ok(())
    }

    /// Reads the past versions of the skills on all branches and tags, the newest first.
    fn search_history(&self, sought: &[KnownTree]) -> Result<()> {
        let history = GitHistory::fetch(self.fetcher, self.url, Tips::All)?;
        for known in self.missing(sought) {
            let revisions = history.revisions(&known.folders.path, &[known.id.as_str()])?;
            for revision in revisions.iter().take(MAX_VERSIONS) {
                let candidate = known.at(&revision.path);
                history
                    .open(revision)?
                    .take_known(&[candidate], self.limits, self.store, &())?;
                if self.store.has_intact_tree(known.tree) {
                    break;
                }
            }
        }
        Ok(())
    }

    fn missing<'k>(&self, sought: &'k [KnownTree]) -> Vec<&'k KnownTree> {
        sought
            .iter()
            .filter(|known| !self.store.has_intact_tree(known.tree))
            .collect()
    }
}

/// Whether `found` has the id or the folder name of `known`.
fn is_namesake(found: &Found, known: &KnownTree) -> bool {
    found.id == known.id
        || found.path.as_ref().file_name() == known.folders.path.as_ref().file_name()
}
