//! What upstream says of upgrading to it, and the marker of the last upgrade.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::directive::Purpose;
use super::git::{Checkout, Tip};
use super::run::Call;
use super::session::Interpreter;
use super::worktree::{File, Worktree, project_path};
use crate::curate::overlay::text::merge_text;
use crate::object::TreePath;
use crate::project::{LOCK, Lock, MARKER, Original, Sides};
use crate::util::document::{Versioned, read_json, read_toml, write_json};
use crate::util::encoding::Text;
use crate::util::error::{Error, Result};
use crate::util::merge3::{Merge3, Side};

pub(crate) const DESCRIPTION: &str = "skillstow.upstream.toml";

/// A mistyped key could leave data out of the snapshot, or a migration undone.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Description {
    pub(crate) version: Option<String>,
    data: Vec<String>,
    setup: Vec<String>,
    test: Vec<String>,
    /// From this many pending migrations on, a rebuild is advised.
    pub(crate) rebuild_after: Option<usize>,
    #[serde(rename = "migration")]
    pub(crate) migrations: Vec<Migration>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Migration {
    pub(crate) id: String,
    pub(crate) run: String,
    /// Its author says that it changes nothing but the project's files, so restoring those takes it
    /// back. Any other migration may have changed something that cannot be seen, such as a server.
    #[serde(default)]
    pub(crate) files_only: bool,
}

impl Description {
    /// Upstream need not have one.
    pub(crate) fn read(file: Option<&File>) -> Result<Self> {
        let (what, text) =
            (format!("`{DESCRIPTION}`"), Text::decode(file.map_or(&[], |file| &file.bytes)).text);
        let description: Self = read_toml(&what, text.as_bytes()).map_err(|error| {
            Error::invalid(
                error.to_string(),
                "correct it or tell upstream, or else upgrade skillstow",
            )
        })?;
        if description.ids().len() < description.migrations.len() {
            return Err(Error::invalid(
                format!("{what} has two migrations with one id"),
                "correct it or tell upstream",
            ));
        }
        description.data().map(|_| description)
    }

    pub(crate) fn of(tree: &Worktree) -> Result<Self> {
        Self::read(tree.read(&TreePath::parse(DESCRIPTION)?)?.as_ref())
    }

    pub(crate) fn at(checkout: &Checkout, commit: &str) -> Result<Self> {
        Self::read(
            checkout.files_at(commit, &[TreePath::parse(DESCRIPTION)?].into())?.values().next(),
        )
    }

    pub(crate) fn data(&self) -> Result<BTreeSet<TreePath>> {
        let pattern = |path| {
            Error::invalid(
                format!("`{DESCRIPTION}` has the pattern `{path}` as data"),
                "name a file or a folder",
            )
        };
        self.data
            .iter()
            .map(
                |path| {
                    if path.contains(['*', '?']) { Err(pattern(path)) } else { project_path(path) }
                },
            )
            .collect()
    }

    pub(crate) fn ids(&self) -> BTreeSet<String> {
        self.migrations.iter().map(|migration| migration.id.clone()).collect()
    }

    pub(crate) fn setup(&self, commit: &str) -> Vec<Call> {
        self.setup
            .iter()
            .map(|command| Call::of_upstream(commit, command, Purpose::Change))
            .collect()
    }

    pub(crate) fn tests(&self, commit: &str) -> Vec<Call> {
        self.test.iter().map(|command| Call::of_upstream(commit, command, Purpose::Test)).collect()
    }
}

/// Says that this checkout came to its code by an upgrade, or that a person has vouched for it.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Marker {
    version: u32,
    /// The `version` of upstream's description.
    pub(crate) release: Option<String>,
    pub(crate) upstream: Option<Tip>,
    /// Git's `HEAD`, where no upstream is known to compare with.
    pub(crate) head: Option<String>,
    /// Those that have been run, or never need to be.
    pub(crate) migrations: BTreeSet<String>,
}

impl Versioned for Marker {
    fn version(&self) -> u32 {
        self.version
    }
}

impl Marker {
    /// Migrations are never undone, so the `earlier` ones stay done.
    pub(crate) fn new(
        description: &Description,
        upstream: Option<Tip>,
        earlier: Option<Self>,
    ) -> Self {
        let migrations = description
            .ids()
            .into_iter()
            .chain(earlier.into_iter().flat_map(|marker| marker.migrations))
            .collect();
        Self {
            version: Self::VERSION,
            release: description.version.clone(),
            upstream,
            head: None,
            migrations,
        }
    }

    pub(crate) fn load(tree: &Worktree) -> Result<Option<Self>> {
        let marker = tree
            .read(&TreePath::parse(MARKER)?)?
            .map(|file| read_json(format_args!("`{MARKER}`"), &file.bytes));
        marker.transpose().map_err(|error| {
            error.if_damaged("if the code is up to date, run `skillstow recipe stamp`")
        })
    }

    pub(crate) fn save(&self, tree: &mut Worktree) -> Result<()> {
        tree.write(&TreePath::parse(MARKER)?, Some(File::plain(write_json(self)?)))
    }

    /// How the code differs from what was stamped, if it does. Commits of a fork's own make no difference.
    pub(crate) fn mismatch(
        &self,
        description: &Description,
        checkout: Option<&Checkout>,
    ) -> Option<String> {
        let name = |release: &Option<String>| release.clone().unwrap_or_else(|| "none".into());
        if self.release != description.version {
            return Some(format!(
                "the code is at version {}, and the marker at {}",
                name(&description.version),
                name(&self.release)
            ));
        } else if let Some(id) = description.ids().difference(&self.migrations).next() {
            return Some(format!("the migration `{id}` has not been run"));
        }
        // A deployed copy may have no repository, and then the description is all that there is.
        let head = checkout?.commit("HEAD").unwrap_or_default();
        if let Some(stamped) = self.head.as_ref().filter(|stamped| **stamped != head) {
            return Some(format!(
                "the code is at commit {head:.12}, and the marker at {stamped:.12}"
            ));
        }
        let (checkout, tip) = checkout.zip(self.upstream.as_ref())?;
        let taken_in = checkout.taken_in(&head, tip).unwrap_or(head.clone());
        let is_same =
            checkout.contains(&head, &tip.commit) && checkout.contains(&tip.commit, &taken_in);
        (!is_same).then(|| {
            format!(
                "the code has upstream's commit {taken_in:.12}, and the marker {:.12}",
                tip.commit
            )
        })
    }
}

impl Interpreter<'_> {
    /// Makes the change from one side to the other, file by file. It returns the paths where that
    /// conflicts with what is there.
    pub(crate) fn bring_in(
        &mut self,
        sides: &[BTreeMap<TreePath, File>; 2],
    ) -> Result<Vec<TreePath>> {
        let path = TreePath::parse(LOCK)?;
        if sides.iter().all(|files| !files.contains_key(&path)) {
            return merge(&mut self.tree, sides);
        }
        // The fork's own recipes are no part of upstream's lock, and so wait outside the merge.
        let read = |file: Option<&File>| {
            let original = file.map(|file| Original {
                raw: None,
                text: Text::decode(&file.bytes).text.into(),
                node: Some(file.node()),
            });
            Lock::parse(original.unwrap_or_default(), Sides::Refuse, || None)
        };
        let base = read(sides[0].get(&path))?;
        let (shared, own) = std::mem::take(&mut self.project.lock.recipes)
            .into_iter()
            .partition::<BTreeMap<_, _>, _>(|(id, _)| base.recipes.contains_key(id));
        self.project.lock.recipes = shared;
        self.records.made_lock = base.original.node.is_none();
        self.write_lock()?;
        let conflicts = merge(&mut self.tree, sides)?;
        self.project.lock = read(self.tree.read(&path)?.as_ref())?;
        self.project.lock.recipes.extend(own);
        self.records.made_lock = !sides[1].contains_key(&path);
        Ok(conflicts)
    }
}

/// Makes the change from `old` to `new` in `tree`, and returns the paths where that conflicts.
pub(crate) fn merge(
    tree: &mut Worktree,
    [old, new]: &[BTreeMap<TreePath, File>; 2],
) -> Result<Vec<TreePath>> {
    let mut conflicts = Vec::new();
    // Deletions go first, since a folder may be giving way to a file.
    for path in old.keys().filter(|path| !new.contains_key(path)).chain(new.keys()) {
        let ours = tree.read(path)?;
        let files = Merge3::new(old.get(path), ours.as_ref(), new.get(path));
        let nodes = files.map(|file| file.map(File::node));
        if nodes.ours == nodes.theirs {
            continue;
        }
        if nodes.ours == nodes.base {
            tree.write(path, files.theirs.map(|file| file.clone().over(files.ours)))?;
        } else if let Some(merged) = merge_file(files) {
            tree.write(path, Some(merged.over(files.ours)))?;
        } else {
            conflicts.push(path.clone());
        }
    }
    Ok(conflicts)
}

/// Merges a file that is text on every side. Returns `None` for any other, and for a conflict.
fn merge_file(files: Merge3<Option<&File>>) -> Option<File> {
    let is_text = |file: &&File| file.mode.is_some() && !file.bytes.contains(&0);
    let files = files.map(|file| file.filter(is_text));
    let files = Merge3::new(files.base?, files.ours?, files.theirs?);
    let merged = merge_text(files.map(|file| file.bytes.as_slice()), None);
    let mode = *files.map(|file| file.mode).resolve_preferring(Side::Theirs);
    merged.is_clean.then_some(File { bytes: merged.bytes, mode })
}
