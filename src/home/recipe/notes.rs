//! What this home keeps about one project (`format/recipes.md`). None of it is in the project, where a
//! repository could forge it.

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::base::document::{Versioned, read_json, write_json};
use crate::base::error::{Result, if_found};
use crate::base::path::RealPath;
use crate::object::{Node, TreeId, TreePath};
use crate::project::{PAUSED, Project, Sides};
use crate::recipe::record::Records;
use crate::recipe::session::RecipeCommand;
use crate::recipe::upstream::Marker;
use crate::recipe::worktree::Worktree;
use crate::store::{Layout, durable};
use crate::system::posix::*;

#[derive(Clone, Serialize, Deserialize)]
pub(in crate::home) struct Notes {
    version: u32,
    root: RealPath,
    /// A digest of each command that a person has allowed, with the code that it came with.
    allowed: BTreeSet<String>,
    /// A command is at work, or has died.
    pub(super) running: Option<Running>,
    pub(super) paused: Option<Paused>,
    /// The last that `recipe snapshot` took.
    pub(super) snapshot: Option<TreeId>,
    /// What removal needs, even if the project has been moved.
    pub(super) kept: Vec<Node>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Running {
    pub(super) message: String,
    pub(super) snapshot: TreeId,
    /// Git's `HEAD` before and after, once it is about to move.
    pub(super) heads: Option<[String; 2]>,
}

/// An upgrade that has marked skills as broken, and waits to be finished or taken back.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Paused {
    pub(super) snapshot: TreeId,
    /// What finishing stamps.
    pub(super) marker: Marker,
    /// The files that had uncommitted changes before it.
    pub(super) uncommitted: BTreeSet<TreePath>,
}

impl Versioned for Notes {
    fn version(&self) -> u32 {
        self.version
    }
}

fn digest(command: &RecipeCommand) -> String {
    format!(
        "{:.32}",
        blake3::hash(format!("{}\0{}", command.subject, command.command).as_bytes()).to_hex()
    )
}

impl Notes {
    fn path(layout: &Layout, root: &RealPath) -> std::path::PathBuf {
        layout
            .recipes()
            .join(format!("{:.32}.json", blake3::hash(root.as_os_str().as_bytes()).to_hex()))
    }

    fn read(path: &Path) -> Result<Option<Self>> {
        let notes = if_found(fs_err::read(path))?
            .map(|bytes| read_json(format_args!("`{}`", path.display()), &bytes));
        notes.transpose().map_err(|error| error.if_damaged("delete that file; commands then need consent again, and an unfinished upgrade cannot be aborted"))
    }

    pub(super) fn load(layout: &Layout, root: &RealPath) -> Result<Self> {
        let (allowed, running, paused, snapshot, kept) = Default::default();
        let blank = Self {
            version: Self::VERSION,
            root: root.clone(),
            allowed,
            running,
            paused,
            snapshot,
            kept,
        };
        let mut notes = Self::read(&Self::path(layout, root))?.unwrap_or(blank);
        notes.paused.take_if(|_| notes.running.is_none() && !root.join(PAUSED).exists());
        Ok(notes)
    }

    pub(super) fn save(&self, layout: &Layout) -> Result<()> {
        layout.create_private(&layout.recipes())?;
        durable::replace_file(&Self::path(layout, &self.root), &write_json(self)?)
    }

    pub(super) fn allows(&self, command: &RecipeCommand) -> bool {
        self.allowed.contains(&digest(command))
    }

    pub(super) fn allow(&mut self, commands: &[RecipeCommand]) {
        self.allowed.extend(commands.iter().map(digest));
    }

    /// What `gc` must keep for all projects.
    pub(in crate::home) fn roots(layout: &Layout) -> Result<Vec<Node>> {
        let mut roots = Vec::new();
        for entry in if_found(fs_err::read_dir(layout.recipes()))?.into_iter().flatten() {
            let path = Some(entry?.path())
                .filter(|path| path.extension().is_some_and(|ending| ending == "json"));
            let Some(notes) = path.map(|path| Self::read(&path)).transpose()?.flatten() else {
                continue;
            };
            let snapshots = [
                notes.running.map(|running| running.snapshot),
                notes.paused.map(|paused| paused.snapshot),
                notes.snapshot,
            ];
            roots.extend(snapshots.into_iter().flatten().map(Node::Folder).chain(notes.kept));
            // `undo` and git change these files too. If they cannot be read, what was noted stands in.
            roots.extend(
                Worktree::open(&notes.root)
                    .and_then(|tree| Records::load(&tree))
                    .iter()
                    .flat_map(Records::stored),
            );
            let project = Project::load(&notes.root, Sides::Refuse);
            roots.extend(
                project
                    .iter()
                    .flat_map(|project| project.lock.recipes.values())
                    .map(|entry| Node::Folder(entry.tree)),
            );
        }
        Ok(roots)
    }
}
