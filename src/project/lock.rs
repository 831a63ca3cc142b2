//! `skillstow.lock`: the exact tree of each skill, and where anyone can get it.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use super::applied::{Applied, Written};
use super::assignment::Locked;
use super::entries::{read_pins, write_pin};
use super::markers::{self, Conflict, Sides};
use super::{LOCK, Original, relative_path};
use crate::catalog::Category;
use crate::object::{SnapshotId, TreeId, TreePath};
use crate::skill::{SkillId, SkillRole};
use crate::source::{GitRef, GitUrl};
use crate::util::document::read_toml;
use crate::util::error::{Error, ErrorKind, Result, check_version};
use crate::util::merge::Side;

pub(super) const RESTORE: &str = "restore it from version control; no pin has been changed";
const HEADER: &str = "# Written by skillstow. Commit it, and change it with `skillstow lock` or `--project`.\nversion = 1\n";

#[derive(Clone, Default)]
pub(crate) struct Lock {
    pub(crate) original: Original,
    pub(crate) pins: BTreeMap<SkillId, Pin>,
    pub(crate) assignments: BTreeMap<TreePath, Locked>,
    pub(crate) recipes: BTreeMap<SkillId, Applied>,
    /// Each entry as it was read, with its text.
    read: BTreeMap<SkillId, (Pin, String)>,
    had_markers: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Pin {
    pub(crate) tree: TreeId,
    pub(crate) origin: PinOrigin,
    /// What the tree is an overlay on, with its origin. That one is never vendored.
    pub(crate) base: Option<(TreeId, PinOrigin)>,
    /// The licence of the repository that the skill came from, which its tree cannot tell.
    pub(crate) repository_license: Option<String>,
    pub(crate) snapshot: Option<SnapshotId>,
    pub(crate) targets: BTreeMap<TreePath, Placement>,
    /// For a router's pages, so that a clone without the catalog gets the same.
    pub(crate) categories: BTreeSet<Category>,
    /// What its source gives it, in place of the role that it declares.
    pub(crate) skill_role: Option<SkillRole>,
    /// So that a role filter never leaves it without one of these.
    pub(crate) requires: BTreeSet<SkillId>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum PinOrigin {
    Git {
        url: GitUrl,
        reference: Option<GitRef>,
        commit: GitRef,
        path: TreePath,
    },
    /// A folder of the project.
    Project(TreePath),
    /// No origin yields the tree, so the project carries it.
    Vendored,
}

impl Pin {
    /// The pin that it would be without its overlay.
    pub(crate) fn without_overlay(&self) -> Self {
        let (tree, origin) = self.base.clone().unwrap_or_else(|| (self.tree, self.origin.clone()));
        Self { tree, origin, base: None, snapshot: None, targets: BTreeMap::new(), ..self.clone() }
    }

    /// This pin for the folders that a merge of three entries leaves, if any.
    fn with_targets_of(&self, sides @ [base, ..]: [Option<&Self>; 3]) -> Option<Self> {
        let folders = sides.map(|pin| pin.into_iter().flat_map(|pin| pin.targets.keys()).collect());
        let is_new = |placement: &&Placement| {
            base.is_none_or(|base| base.targets.values().all(|old| old != *placement))
        };
        let mut placement = *self.targets.values().find(is_new).or(self.targets.values().next())?;
        if placement.rendering == Rendering::Copy {
            placement.tree = self.tree;
        }
        let targets: BTreeMap<_, _> =
            markers::unite(folders).into_iter().map(|folder| (folder.clone(), placement)).collect();
        (!targets.is_empty()).then(|| Self { targets, ..self.clone() })
    }
}

impl PinOrigin {
    /// What `update` follows.
    pub(crate) fn without_commit(&self) -> (Option<(&str, &Option<GitRef>)>, Option<&TreePath>) {
        match self {
            Self::Git { url, reference, path, .. } => {
                (Some((url.identity(), reference)), Some(path))
            }
            Self::Project(path) => (None, Some(path)),
            Self::Vendored => (None, None),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub(crate) struct Placement {
    pub(crate) rendering: Rendering,
    pub(crate) tree: TreeId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub(crate) enum Rendering {
    #[serde(rename = "copy-1")]
    Copy,
    #[serde(rename = "alias-1")]
    Alias,
}

#[derive(Deserialize)]
struct Header {
    version: u32,
}

#[derive(Deserialize)]
struct Others {
    #[serde(default)]
    assignments: BTreeMap<String, Locked>,
    #[serde(default)]
    recipes: BTreeMap<SkillId, Written>,
}

impl Lock {
    pub(crate) fn parse(
        original: Original,
        sides: Sides,
        base: impl FnOnce() -> Option<String>,
    ) -> Result<Self> {
        if original.node.is_none() {
            return Ok(Self::default());
        }
        let lock = match (markers::split(LOCK, &original.text, sides, base)?, sides) {
            (Some(conflict), Sides::Unite(prefer)) => Self::resolve(&conflict, prefer)?,
            _ => Self::from_text(&original.text)?,
        };
        Ok(Self { original, ..lock })
    }

    /// Git merges by lines, so each side's entry may already be part of one and part of the other.
    fn resolve(conflict: &Conflict, prefer: Option<Side>) -> Result<Self> {
        let (ours, theirs) = (Self::unchecked(&conflict.ours)?, Self::unchecked(&conflict.theirs)?);
        let base = conflict
            .base
            .as_deref()
            .and_then(|text| Self::from_text(text).ok())
            .unwrap_or_default();
        let (mut lock, mut contested) = (Self { had_markers: true, ..Self::default() }, Vec::new());
        for id in ours.pins.keys().chain(theirs.pins.keys()).collect::<BTreeSet<_>>() {
            let pins = [&base, &ours, &theirs].map(|side| side.pins.get(id));
            let [old, mine, new] = pins.map(|pin| pin.map(|pin| pin.tree));
            let winner = match prefer {
                _ if mine == new || new.is_none() || (mine.is_some() && new == old) => &ours,
                _ if mine.is_none() || mine == old => &theirs,
                Some(Side::Ours) => &ours,
                Some(Side::Theirs) => &theirs,
                None => {
                    contested.push(id.to_string());
                    continue;
                }
            };
            lock.read.extend(winner.read.get(id).map(|read| (id.clone(), read.clone())));
            lock.pins.extend(
                winner
                    .pins
                    .get(id)
                    .and_then(|pin| pin.with_targets_of(pins))
                    .map(|pin| (id.clone(), pin)),
            );
        }
        lock.assignments = Locked::merge([&base, &ours, &theirs].map(|side| &side.assignments));
        for id in ours.recipes.keys().chain(theirs.recipes.keys()).collect::<BTreeSet<_>>() {
            let [old, mine, new] = [&base, &ours, &theirs].map(|side| side.recipes.get(id));
            let winner = match prefer {
                _ if mine == old => new,
                _ if new == old || mine.map(|entry| entry.tree) == new.map(|entry| entry.tree) => {
                    mine
                }
                Some(side) => {
                    if side == Side::Ours {
                        mine
                    } else {
                        new
                    }
                }
                None => {
                    contested.push(id.to_string());
                    continue;
                }
            };
            lock.recipes.extend(winner.map(|entry| (id.clone(), entry.clone())));
        }
        if contested.is_empty() {
            return Ok(lock);
        }
        let message = format!("both sides of the merge moved the pin of {}", contested.join(", "));
        Err(Error::new(
            ErrorKind::Conflicted,
            message,
            "choose with `skillstow lock --prefer ours` or `--prefer theirs`",
        ))
    }

    pub(crate) fn from_text(text: &str) -> Result<Self> {
        let lock = Self::unchecked(text)?;
        let is_wrong = |pin: &Pin| {
            pin.targets.values().any(|placement| {
                placement.rendering == Rendering::Copy && placement.tree != pin.tree
            })
        };
        let Some((id, pin)) = lock.pins.iter().find(|(_, pin)| is_wrong(pin)) else {
            return Ok(lock);
        };
        let cause =
            format!("`{id}` pins tree {:.12}, and another for a plain copy of it", pin.tree);
        Err(Error::damaged(format_args!("`{LOCK}`"), cause).with_hint(RESTORE))
    }

    fn unchecked(text: &str) -> Result<Self> {
        let what = format!("`{LOCK}`");
        let header: Header =
            read_toml(&what, text.as_bytes()).map_err(|error| error.with_hint(RESTORE))?;
        check_version(&what, header.version, 1)?;
        let pins = read_pins(text).map_err(|error| error.if_damaged(RESTORE))?;

        let starts: Vec<_> =
            text.match_indices("\n[skills.").map(|(at, _)| at + 1).chain([text.len()]).collect();
        let chunks = starts.windows(2).map(|ends| text[ends[0]..ends[1]].trim_end());
        let read = chunks.filter_map(|chunk| {
            read_pins(chunk).ok()?.pop_first().map(|(id, pin)| (id, (pin, chunk.to_owned())))
        });
        let Others { assignments, recipes } =
            read_toml(&what, text.as_bytes()).map_err(|error| error.with_hint(RESTORE))?;
        let assignments =
            assignments.into_iter().map(|(folder, locked)| Ok((relative_path(&folder)?, locked)));
        Ok(Self {
            pins,
            assignments: assignments.collect::<Result<_>>()?,
            recipes: recipes
                .into_iter()
                .map(|(id, written)| Applied::read(&id, written).map(|entry| (id, entry)))
                .collect::<Result<_>>()?,
            read: read.collect(),
            ..Self::default()
        })
    }

    pub(crate) fn says_the_same(&self, other: &Self) -> bool {
        self.pins == other.pins
            && self.assignments == other.assignments
            && self.recipes == other.recipes
    }

    /// The lock's new text, if it differs. Entries that have not changed keep their bytes.
    pub(crate) fn edited_text(&self) -> Option<String> {
        let is_as_read = |(id, pin): (&SkillId, &Pin)| {
            self.read.get(id).filter(|(read, _)| read == pin).map(|(_, text)| text.clone())
        };
        let is_unchanged =
            Self::from_text(&self.original.text).is_ok_and(|original| original.says_the_same(self));
        if is_unchanged && !self.had_markers {
            return None;
        }
        let assignments = self.assignments.iter().map(|(folder, locked)| locked.text(folder));
        let entries = self.pins.iter().map(|entry| {
            format!("\n{}\n", is_as_read(entry).unwrap_or_else(|| write_pin(entry.0, entry.1)))
        });
        Some(
            self.original.with_line_ends(
                &std::iter::once(HEADER.to_owned())
                    .chain(assignments)
                    .chain(self.recipes.iter().map(|(id, entry)| entry.text(id)))
                    .chain(entries)
                    .collect::<String>(),
            ),
        )
    }
}
