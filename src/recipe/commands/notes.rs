//! Keeps this home's notes on one project (`format/recipes.md`). None of them is in the project,
//! where a repository could forge them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::home::RecipeRoots;
use crate::object::{Node, TreeId, TreePath};
use crate::platform::conventions::PathText as _;
use crate::platform::names::path_to_bytes;
use crate::project::{PAUSED, Project, Sides};
use crate::recipe::marker::Marker;
use crate::recipe::record::Records;
use crate::recipe::stored_diff;
use crate::recipe::transcript::RecipeCommand;
use crate::recipe::worktree::Worktree;
use crate::store::{Layout, durable};
use crate::util::code::Code;
use crate::util::diff::Diff;
use crate::util::document::{Versioned, read_json, write_json};
use crate::util::error::{Result, if_found};
use crate::util::notice::Need;
use crate::util::path::RealPath;

/// What the home knows about one project: consents, unfinished work, and snapshots.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Notes {
    version: u32,
    pub(crate) root: RealPath,
    /// A digest of each command that a person has allowed, with the code that it came with.
    allowed: BTreeSet<String>,
    /// The recipe command that is at work, or that died.
    pub(super) running: Option<Running>,
    pub(super) paused: Option<Paused>,
    /// The latest snapshot that `recipe snapshot` took.
    pub(crate) snapshot: Option<TreeId>,
    /// All snapshots that are kept, the oldest first.
    #[serde(default)]
    snapshots: Vec<SavedSnapshot>,
    /// The objects that removing the project's skills needs, even if the project has been moved.
    pub(crate) kept: Vec<Node>,
}

/// A snapshot that stays until `gc --older-than` gives it up.
#[derive(Clone, Serialize, Deserialize)]
struct SavedSnapshot {
    tree: TreeId,
    time: Timestamp,
}

/// A recipe command that has begun to change the project.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Running {
    pub(crate) message: String,
    /// The project as it was before the command.
    pub(crate) snapshot: TreeId,
    /// Git's `HEAD` before and after, once it is about to move.
    #[serde(default, with = "stored_diff")]
    pub(crate) heads: Option<Diff<String>>,
}

/// An upgrade that has marked skills as broken, and waits to be finished or taken back.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Paused {
    pub(crate) snapshot: TreeId,
    /// The marker to write when the upgrade is finished.
    pub(crate) marker: Marker,
    /// The files that had uncommitted changes before the upgrade.
    pub(crate) uncommitted: BTreeSet<TreePath>,
}

impl Versioned for Notes {
    fn version(&self) -> u32 {
        self.version
    }
}

/// Identifies a command together with the code that it came with.
fn digest(command: &RecipeCommand) -> String {
    format!(
        "{:.32}",
        blake3::hash(format!("{}\0{}", command.subject, command.command).as_bytes()).to_hex()
    )
}

impl Notes {
    fn path(layout: &Layout, root: &RealPath) -> PathBuf {
        layout.recipes().join(format!(
            "{:.32}.json",
            blake3::hash(&path_to_bytes(root.as_os_str())).to_hex()
        ))
    }

    pub(super) fn journal_path(layout: &Layout, root: &RealPath) -> PathBuf {
        Self::path(layout, root).with_extension("journal")
    }

    pub(super) fn migration_log_path(layout: &Layout, root: &RealPath) -> PathBuf {
        Self::path(layout, root).with_extension("migrations")
    }

    /// Deletes the journal of a run that is over. One that stays is never read, and is overwritten.
    pub(super) fn remove_journal(&self, layout: &Layout) {
        let _ = fs_err::remove_file(Self::journal_path(layout, &self.root));
    }

    /// Reads the notes on each of the home's projects.
    pub(crate) fn all(layout: &Layout) -> Result<Vec<Result<Self>>> {
        let mut all = Vec::new();
        let Some(entries) = if_found(fs_err::read_dir(layout.recipes()))? else {
            return Ok(all);
        };
        for entry in entries {
            let path = entry?.path();
            if path.extension().is_some_and(|ending| ending == "json")
                && let Some(notes) = Self::read(&path).transpose()
            {
                all.push(notes);
            }
        }
        Ok(all)
    }

    fn read(path: &Path) -> Result<Option<Self>> {
        let Some(bytes) = if_found(fs_err::read(path))? else {
            return Ok(None);
        };
        let hint = "delete that file; commands then need consent again, and an unfinished upgrade \
                    cannot be aborted";
        let notes = read_json(format_args!("`{}`", path.with_slashes()), &bytes)
            .map_err(|error| error.if_damaged(hint))?;
        Ok(Some(notes))
    }

    /// Reads the notes on the project at `root`, which are blank for a new one.
    pub(crate) fn load(layout: &Layout, root: &RealPath) -> Result<Self> {
        let Some(mut notes) = Self::read(&Self::path(layout, root))? else {
            return Ok(Self {
                version: Self::VERSION,
                root: root.clone(),
                allowed: BTreeSet::new(),
                running: None,
                paused: None,
                snapshot: None,
                snapshots: Vec::new(),
                kept: Vec::new(),
            });
        };
        // An `undo` of a waiting upgrade deletes that file, and so ends the wait.
        if notes.running.is_none() && !root.join(PAUSED).exists() {
            notes.paused = None;
        }
        Ok(notes)
    }

    pub(crate) fn save(&self, layout: &Layout) -> Result<()> {
        layout.create_private(&layout.recipes())?;
        durable::replace_file(&Self::path(layout, &self.root), &write_json(self)?)
    }

    /// Whether the user has allowed `command` before, with the same code.
    pub(super) fn allows(&self, command: &RecipeCommand) -> bool {
        self.allowed.contains(&digest(command))
    }

    pub(crate) fn allow(&mut self, commands: &[RecipeCommand]) {
        self.allowed.extend(commands.iter().map(digest));
    }

    /// Returns what has been begun in the project and not ended, with the command that ends it.
    pub(crate) fn unfinished(&self) -> Option<Need> {
        if let Some(running) = &self.running {
            let message = format!("“{}” is still at work, or was interrupted", running.message);
            return Some(Need::run(
                Code::Unfinished,
                message,
                &["recipe", "upgrade", "--abort"],
            ));
        }
        let is_waiting = self.paused.is_some() && self.root.join(PAUSED).exists();
        let message = "an upgrade waits for `--continue` or `--abort`";
        is_waiting.then(|| {
            Need::run(
                Code::Unfinished,
                message,
                &["recipe", "upgrade", "--continue"],
            )
        })
    }

    /// Keeps a snapshot from `gc`. One that is kept already counts as taken now.
    pub(super) fn keep_snapshot(&mut self, tree: TreeId) {
        self.snapshots.retain(|saved| saved.tree != tree);
        self.snapshots.push(SavedSnapshot {
            tree,
            time: Timestamp::now(),
        });
    }

    /// Notes a snapshot that a person has asked for, as the latest.
    pub(super) fn add_snapshot(&mut self, tree: TreeId) {
        // Notes from an earlier release have their latest snapshot in no list.
        if let Some(earlier) = self.snapshot.replace(tree)
            && self.snapshots.iter().all(|saved| saved.tree != earlier)
        {
            self.keep_snapshot(earlier);
        }
        self.keep_snapshot(tree);
    }

    /// Returns the ids of the snapshots that have been kept. `gc` may have given some of them up.
    pub(super) fn saved_snapshots(&self) -> BTreeSet<TreeId> {
        self.snapshots
            .iter()
            .map(|saved| saved.tree)
            .chain(self.snapshot)
            .collect()
    }

    /// Whether `gc --older-than` gives `saved` up. A project's latest snapshot always stays.
    fn has_expired(&self, saved: &SavedSnapshot, cutoff: Option<Timestamp>) -> bool {
        cutoff.is_some_and(|cutoff| saved.time <= cutoff) && self.snapshot != Some(saved.tree)
    }

    /// Returns the snapshots of all projects that are no longer kept at `cutoff`, each with its
    /// project.
    fn expired_snapshots(
        layout: &Layout,
        cutoff: Option<Timestamp>,
    ) -> Result<Vec<(TreeId, RealPath)>> {
        let mut expired = Vec::new();
        for notes in Self::all(layout)? {
            let notes = notes?;
            for saved in notes
                .snapshots
                .iter()
                .filter(|saved| notes.has_expired(saved, cutoff))
            {
                expired.push((saved.tree, notes.root.clone()));
            }
        }
        expired.sort();
        Ok(expired)
    }

    /// Returns what `gc` must keep for all projects, when it deletes the snapshots from before
    /// `cutoff`.
    pub(crate) fn roots(layout: &Layout, cutoff: Option<Timestamp>) -> Result<Vec<Node>> {
        let mut roots = Vec::new();
        for notes in Self::all(layout)? {
            let notes = notes?;
            for saved in notes
                .snapshots
                .iter()
                .filter(|saved| !notes.has_expired(saved, cutoff))
            {
                roots.push(Node::Folder(saved.tree));
            }
            if let Some(running) = notes.running {
                roots.push(Node::Folder(running.snapshot));
            }
            if let Some(paused) = notes.paused {
                roots.push(Node::Folder(paused.snapshot));
            }
            if let Some(latest) = notes.snapshot {
                roots.push(Node::Folder(latest));
            }
            roots.extend(notes.kept);

            // `undo` and git change the records and the lock too. If those cannot be read, `kept`
            // stands in.
            if let Ok(tree) = Worktree::open(&notes.root)
                && let Ok(records) = Records::load(&tree)
            {
                roots.extend(records.stored());
            }
            if let Ok(project) = Project::load(&notes.root, Sides::Refuse) {
                roots.extend(
                    project
                        .lock
                        .recipes
                        .values()
                        .map(|entry| Node::Folder(entry.tree)),
                );
            }
        }
        Ok(roots)
    }
}

/// Finds what recipes have stored in the home, for garbage collection.
pub(crate) fn recipe_roots(layout: &Layout, cutoff: Option<Timestamp>) -> Result<RecipeRoots> {
    Ok(RecipeRoots {
        kept: Notes::roots(layout, cutoff)?,
        expired: Notes::expired_snapshots(layout, cutoff)?,
    })
}
