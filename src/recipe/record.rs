//! What each applied skill did in this checkout (`format/recipes.md`). The content is in the store.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Not;

use serde::{Deserialize, Serialize};

use super::edit::{Change, Edit};
use super::lines::Digest;
use super::worktree::{File, PRIVATE, Worktree, project_path};
use crate::object::{Node, TreeId, TreePath};
use crate::project::RECORDS;
use crate::skill::SkillId;
use crate::store::Store;
use crate::util::document::{Versioned, read_json, write_json};
use crate::util::error::{Error, Result};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Records {
    version: u32,
    pub(crate) skills: BTreeMap<SkillId, Record>,
    /// The files that nothing but skills has changed since the first of those did.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    originals: BTreeMap<TreePath, Original>,
    /// There was no lock before, so it goes with its last entry.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub(super) made_lock: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Record {
    pub(crate) tree: TreeId,
    #[serde(default)]
    pub(crate) files: BTreeMap<TreePath, Touch>,
    /// The answers that are no secret.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) values: BTreeMap<String, String>,
    /// The lines of the blocks whose commands have been run.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(super) ran: BTreeSet<usize>,
    /// Why an upgrade could not apply it, or its tests then failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) broken: Option<String>,
}

/// All that one skill did to one file.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Touch {
    pub(crate) edits: Vec<Edit>,
    /// As long as the file is the second, removal makes it the first, byte for byte.
    pub(super) exact: Option<[Option<Node>; 2]>,
    pub(super) mode: Option<u32>,
    /// Skills made the file, so it goes with the last thing in it.
    #[serde(skip_serializing_if = "Not::not")]
    pub(super) created: bool,
    /// The folder above it that was empty, and so stays.
    pub(super) empty_folder: Option<TreePath>,
    /// It was applied in another checkout, and took the place of something that only that one has.
    #[serde(skip_serializing_if = "Not::not")]
    pub(super) lacks_original: bool,
}

/// Taking edits back out of order can leave a file's layout changed, so the last skill to go restores this.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Original {
    before: Option<Node>,
    mode: Option<u32>,
    /// As skills have last left it.
    now: Option<Node>,
}

impl Versioned for Records {
    fn version(&self) -> u32 {
        self.version
    }
}

impl Record {
    pub(crate) fn stored(&self) -> impl Iterator<Item = Node> {
        let of_edits = self
            .files
            .values()
            .flat_map(|touch| &touch.edits)
            .flat_map(|edit| edit.change.stored());
        of_edits
            .chain(self.files.values().filter_map(|touch| touch.exact?[0]))
            .chain([Node::Folder(self.tree)])
    }

    pub(super) fn new(tree: TreeId) -> Self {
        Self {
            tree,
            files: BTreeMap::new(),
            values: BTreeMap::new(),
            ran: BTreeSet::new(),
            broken: None,
        }
    }
}

impl Records {
    pub(crate) fn load(tree: &Worktree) -> Result<Self> {
        let Some(file) = tree.read(&TreePath::parse(RECORDS)?)? else { return Ok(Self::default()) };
        let what = format!("`{}/{RECORDS}`", tree.root);
        let hint = "delete that file; what the lock lists is then found in the project again";
        let records: Self =
            read_json(&what, &file.bytes).map_err(|error| error.if_damaged(hint))?;
        // A repository may have brought the file along.
        for (path, touch) in records.skills.values().flat_map(|record| &record.files) {
            let is_rootless =
                |edit: &Edit| matches!(&edit.change, Change::Value { keys, .. } if keys.is_empty());
            if project_path(&path.to_string()).is_err() || touch.edits.iter().any(is_rootless) {
                return Err(Error::damaged(
                    &what,
                    format_args!("it says something impossible of `{path}`"),
                )
                .with_hint(hint));
            }
        }
        Ok(records)
    }

    pub(super) fn save(&self, tree: &mut Worktree) -> Result<()> {
        let bytes = write_json(&Self { version: Self::VERSION, ..self.clone() })?;
        tree.write(
            &TreePath::parse(RECORDS)?,
            (!self.skills.is_empty()).then_some(File { bytes, mode: Some(PRIVATE) }),
        )
    }

    /// What the store must keep, for removal to work.
    pub(crate) fn stored(&self) -> impl Iterator<Item = Node> {
        let originals = self.originals.values().filter_map(|original| original.before);
        self.skills.values().flat_map(Record::stored).chain(originals)
    }

    /// Takes what another checkout or home has done, or nothing, in place of what was known of a skill.
    pub(super) fn replace(&mut self, id: &SkillId, record: Option<Record>) {
        for path in self.skills.remove(id).iter().flat_map(|old| old.files.keys()) {
            self.originals.remove(path);
        }
        self.skills.extend(record.map(|record| (id.clone(), record)));
    }

    /// Notes that a skill is about to change `path`. If it is the first, what it `found` must be stored.
    pub(super) fn follow(
        &mut self,
        path: &TreePath,
        [found, now]: [Option<Node>; 2],
        mode: Option<u32>,
    ) {
        let is_first = self.touching(path).all(|(_, touch)| touch.edits.is_empty());
        let known = self.originals.remove(path).filter(|original| original.now == found);
        let original = if is_first { Some(Original { before: found, mode, now }) } else { known };
        self.originals
            .extend(original.map(|original| (path.clone(), Original { now, ..original })));
    }

    /// The file as it was before all skills, if none is left in it and nobody else has changed it.
    pub(super) fn original(
        &mut self,
        store: &Store,
        path: &TreePath,
    ) -> Result<Option<Option<File>>> {
        let is_untouched = self.touching(path).next().is_none();
        let original = is_untouched.then(|| self.originals.remove(path)).flatten();
        original
            .map(|Original { before, mode, .. }| {
                before.map(|node| File::stored(store, node, mode)).transpose()
            })
            .transpose()
    }

    pub(super) fn touching<'a>(
        &'a self,
        path: &'a TreePath,
    ) -> impl Iterator<Item = (&'a SkillId, &'a Touch)> {
        self.skills.iter().filter_map(move |(id, record)| Some((id, record.files.get(path)?)))
    }

    /// The edits of `path` by skills other than `own`.
    pub(super) fn others<'a>(
        &'a self,
        own: &'a SkillId,
        path: &'a TreePath,
    ) -> impl Iterator<Item = (&'a SkillId, &'a Edit)> {
        self.touching(path)
            .filter(move |(id, _)| *id != own)
            .flat_map(|(id, touch)| touch.edits.iter().map(move |edit| (id, edit)))
    }

    /// The lines that skills have added to `path`.
    pub(super) fn lines_in(&self, path: &TreePath) -> Vec<Digest> {
        let edits = self.touching(path).flat_map(|(_, touch)| &touch.edits);
        edits
            .flat_map(
                |edit| if let Change::Lines(lines) = &edit.change { &lines.added[..] } else { &[] },
            )
            .cloned()
            .collect()
    }

    /// Whether a skill has put a value into `path` that may not be shown.
    pub(crate) fn is_private(&self, path: &TreePath) -> bool {
        self.touching(path).any(|(_, touch)| touch.edits.iter().any(|edit| edit.private))
    }
}
