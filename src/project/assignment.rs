//! The sets that a project's targets pick, in its file and in its lock.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write as _;

use serde::Deserialize;
use toml_edit::{Array, Key};

use crate::catalog::{Assignment, SetName};
use crate::object::{SnapshotId, TreePath};
use crate::skill::SkillId;
use crate::trust::Fingerprint;
use crate::util::merge3::{Merge3, Side};

/// An assignment as it was resolved, so that a clone needs no catalog.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "Entry")]
pub(crate) struct Locked {
    pub(crate) assignment: Assignment,
    pub(crate) skills: BTreeSet<SkillId>,
}

/// A [`Locked`] as the lock's TOML has it.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    sets: BTreeSet<SetName>,
    at: Option<SnapshotId>,
    writer: Option<Fingerprint>,
    skills: BTreeSet<SkillId>,
}

impl From<Entry> for Locked {
    fn from(
        Entry {
            sets,
            at,
            writer,
            skills,
        }: Entry,
    ) -> Self {
        Self {
            assignment: Assignment { sets, at, writer },
            skills,
        }
    }
}

impl Locked {
    /// Renders the entry as TOML, with a line for each skill so that branches merge cleanly.
    pub(super) fn text(&self, folder: &TreePath) -> String {
        let mut text = format!("\n[assignments.{}]\n", Key::new(folder.to_string()));
        for (key, value) in toml_values(&self.assignment) {
            if let Some(value) = value {
                let _ = writeln!(text, "{key} = {value}");
            }
        }
        let skills: String = self
            .skills
            .iter()
            .map(|id| format!("    \"{id}\",\n"))
            .collect();
        format!("{text}skills = [\n{skills}]\n")
    }

    /// Merges the assignments of two branches, folder by folder.
    pub(super) fn merge(sides: Merge3<&BTreeMap<TreePath, Self>>) -> BTreeMap<TreePath, Self> {
        let mut merged = BTreeMap::new();
        for folder in sides.iter().flat_map(|side| side.keys()) {
            let entries = sides.map(|side| side.get(folder).cloned().unwrap_or_default());
            let assignment = merge(entries.as_ref().map(|entry| entry.assignment.clone()));
            if !assignment.is_empty() {
                let skills = entries.map(|entry| entry.skills).merge_sets();
                merged.insert(folder.clone(), Self { assignment, skills });
            }
        }
        merged
    }
}

/// Merges an assignment. If both sides have changed `at` or `writer`, ours wins.
pub(super) fn merge(sides: Merge3<Assignment>) -> Assignment {
    let at = *sides
        .as_ref()
        .map(|side| side.at)
        .resolve_preferring(Side::Ours);
    let writer = sides
        .as_ref()
        .map(|side| side.writer.clone())
        .resolve_preferring(Side::Ours)
        .clone();
    let sets = sides.map(|side| side.sets).merge_sets();
    Assignment { sets, at, writer }
}

/// Lists each key of an assignment, with its value if it has one.
pub(super) fn toml_values(
    assignment: &Assignment,
) -> Vec<(&'static str, Option<toml_edit::Value>)> {
    let sets: Array = assignment.sets.iter().map(SetName::as_str).collect();
    vec![
        (
            "sets",
            if sets.is_empty() {
                None
            } else {
                Some(sets.into())
            },
        ),
        ("at", assignment.at.map(|at| at.to_string().into())),
        (
            "writer",
            assignment
                .writer
                .as_ref()
                .map(|writer| writer.to_string().into()),
        ),
    ]
}
