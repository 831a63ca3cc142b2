//! Implements `log --exposure`, which tells where one version of a skill has been, and who let it in.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use crate::catalog::Catalog;
use crate::catalog::layout::CatalogDir;
use crate::deploy::{Entry, Intent, Receipt};
use crate::home::Home;
use crate::home::known_dirs::KnownFolders;
use crate::home::lookup::find_tree;
use crate::object::{SnapshotId, TreeId, TreePath};
use crate::platform::conventions::PathText as _;
use crate::render::router::skills_within;
use crate::search::tally;
use crate::skill::SkillId;
use crate::store::OperationLog;
use crate::trust::{Fingerprint, Signer};
use crate::util::error::Result;
use crate::util::path::RealPath;

/// All that this home knows of one tree's use.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Exposure {
    pub(crate) tree: TreeId,
    /// Oldest first.
    pub(crate) accepted: Vec<Acceptance>,
    /// By folder, and then oldest first.
    pub(crate) deployed: Vec<Stay>,
    /// How often a hook or the MCP server has given it to an agent.
    pub(crate) served: usize,
    /// Whether `gc --older-than` has given up some of the history that this is read from.
    pub(crate) is_partial: bool,
}

/// A revision that has made the tree a skill's accepted version, with or without edits on top.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Acceptance {
    pub(crate) skill: SkillId,
    pub(crate) snapshot: SnapshotId,
    pub(crate) signer: Fingerprint,
    /// By the signer's clock.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub(crate) time: Timestamp,
}

/// A time during which a folder had the tree.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Stay {
    pub(crate) target: RealPath,
    /// The copy's folder in the target. It is a path for a skill that lies within a router.
    pub(crate) skill: String,
    /// The root of the project that it was deployed for, if it was for one.
    pub(crate) project: Option<String>,
    /// Null if the log does not reach back so far.
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub(crate) from: Option<Timestamp>,
    /// Null if skillstow has not removed or replaced it since.
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub(crate) until: Option<Timestamp>,
}

/// The stays in each target and folder, oldest first.
type Stays = BTreeMap<(RealPath, String), Vec<Stay>>;

pub(crate) fn read_exposure(home: &Home, typed: &str) -> Result<Exposure> {
    let tree = match find_tree(home, typed) {
        Ok(tree) => tree,
        Err(error) => last_tree_of_removed(home, typed)?.ok_or(error)?,
    };
    let mut exposure = Exposure {
        tree,
        accepted: Vec::new(),
        deployed: Vec::new(),
        served: 0,
        is_partial: false,
    };
    let trees = exposure.add_acceptances(home)?;
    let mut stays = Stays::new();
    exposure.add_logged_stays(home, &trees, &mut stays)?;
    exposure.add_present_stays(home, &trees, &mut stays)?;
    exposure.deployed = stays.into_values().flatten().collect();
    let servings = tally::servings(home.store.layout())?;
    exposure.served = servings
        .iter()
        .filter(|serving| serving.tree.is_some_and(|tree| trees.contains(&tree)))
        .count();
    Ok(exposure)
}

/// Returns the version that the skill `typed` had in the newest revision that has it.
fn last_tree_of_removed(home: &Home, typed: &str) -> Result<Option<TreeId>> {
    let Ok(id) = typed.parse::<SkillId>() else {
        return Ok(None);
    };
    for found in home.store.ancestry(home.store.load_head()?) {
        let (revision, _) = found?;
        let skill = Catalog::at(&home.store, Some(revision)).and_then(|then| then.skill(&id));
        if let Ok(Some(skill)) = skill
            && let Some(tree) = skill.shown_tree()
        {
            return Ok(Some(tree));
        }
    }
    Ok(None)
}

impl Exposure {
    /// Adds the revisions that accepted the tree. Returns the tree, and each accepted one that is the
    /// tree with a user's edits.
    fn add_acceptances(&mut self, home: &Home) -> Result<BTreeSet<TreeId>> {
        let mut trees = BTreeSet::from([self.tree]);
        for found in home.store.ancestry(home.store.load_head()?) {
            let (id, snapshot) = found?;
            let Ok(skills) = self.newly_accepted(home, id, &snapshot.body.parents, &mut trees)
            else {
                self.is_partial = true;
                continue;
            };
            for skill in skills {
                self.accepted.push(Acceptance {
                    skill,
                    snapshot: id,
                    signer: Signer::named_in(&snapshot)?.fingerprint,
                    time: Timestamp::from_second(snapshot.body.time).unwrap_or_default(),
                });
            }
        }
        self.accepted.reverse();
        Ok(trees)
    }

    /// Returns the skills that have the tree in the revision `id`, and in none of its `parents`.
    fn newly_accepted(
        &self,
        home: &Home,
        id: SnapshotId,
        parents: &[SnapshotId],
        trees: &mut BTreeSet<TreeId>,
    ) -> Result<Vec<SkillId>> {
        let mut has_tree = |catalog: &Catalog<'_>, id: &SkillId| -> Result<bool> {
            if let Some(skill) = catalog.skill(id)?
                && let Some(accepted) = skill.accepted
                && (accepted == self.tree || skill.original_of(accepted) == self.tree)
            {
                trees.insert(accepted);
                return Ok(true);
            }
            Ok(false)
        };
        let catalog = Catalog::at(&home.store, Some(id))?;
        let first_parent = Catalog::at(&home.store, parents.first().copied())?;
        let mut skills = Vec::new();
        for difference in first_parent.differences(&catalog)? {
            if difference.dir() == Some(CatalogDir::Skills)
                && let Some(skill) = difference.skill()
                && has_tree(&catalog, &skill)?
            {
                let mut is_new = true;
                for parent in parents {
                    is_new &= !has_tree(&Catalog::at(&home.store, Some(*parent))?, &skill)?;
                }
                if is_new {
                    skills.push(skill);
                }
            }
        }
        Ok(skills)
    }

    /// Adds the times during which a folder had one of `trees`, as the operation log has them.
    fn add_logged_stays(
        &mut self,
        home: &Home,
        trees: &BTreeSet<TreeId>,
        stays: &mut Stays,
    ) -> Result<()> {
        let log = OperationLog::new(home.store.layout());
        let ids = log.ids()?;
        self.is_partial |= ids.first().is_some_and(|first| first.to_string() != "1");
        for id in ids {
            let Some(operation) = log.find::<Intent>(id)? else {
                continue;
            };
            for target in &operation.targets {
                for step in target.contents() {
                    let before = self.folders_with(home, trees, step.path, step.entry_before);
                    let after = self.folders_with(home, trees, step.path, step.entry_after);
                    for folder in before.union(&after) {
                        let stays = stays
                            .entry((target.root.clone(), folder.clone()))
                            .or_default();
                        if stays.last().is_none_or(|last| last.until.is_some()) {
                            stays.push(Stay {
                                target: target.root.clone(),
                                skill: folder.clone(),
                                project: target.projects().next().map(|root| root.with_slashes()),
                                from: (!before.contains(folder)).then_some(operation.time),
                                until: None,
                            });
                        }
                        // A step that only releases a copy leaves its files where they are.
                        if !after.contains(folder)
                            && step.displaced.is_some()
                            && let Some(last) = stays.last_mut()
                        {
                            last.until = Some(operation.time);
                        }
                    }
                }
            }
        }
        Ok(())
    }

    /// Adds the copies that are still there, and that the log no longer reaches back to.
    fn add_present_stays(
        &mut self,
        home: &Home,
        trees: &BTreeSet<TreeId>,
        stays: &mut Stays,
    ) -> Result<()> {
        for target in KnownFolders::load(home.store.layout())?.all() {
            let Ok((receipt, _)) = Receipt::load(&target) else {
                self.is_partial = true;
                continue;
            };
            for (id, entry) in &receipt.skills {
                let path = TreePath::parse(id.as_str())?;
                for folder in self.folders_with(home, trees, &path, Some(entry)) {
                    let stays = stays.entry((target.clone(), folder.clone())).or_default();
                    if stays.last().is_none_or(|last| last.until.is_some()) {
                        stays.push(Stay {
                            target: target.clone(),
                            skill: folder,
                            project: receipt.project_of(entry),
                            from: None,
                            until: None,
                        });
                    }
                }
            }
        }
        Ok(())
    }

    /// Returns the folders in which the copy `entry`, at `path` in its target, has one of `trees`.
    /// Those of a router lie within it.
    fn folders_with(
        &mut self,
        home: &Home,
        trees: &BTreeSet<TreeId>,
        path: &TreePath,
        entry: Option<&Entry>,
    ) -> BTreeSet<String> {
        let mut folders = BTreeSet::new();
        let Some(entry) = entry else {
            return folders;
        };
        if trees.contains(&entry.canonical) {
            folders.insert(path.to_string());
        } else if entry.is_router() {
            let skills = skills_within(&home.store, entry.deployed);
            self.is_partial |= skills.is_err();
            for (folder, tree) in skills.unwrap_or_default() {
                if trees.contains(&tree) {
                    folders.insert(format!("{path}/{folder}"));
                }
            }
        }
        folders
    }
}
