//! The sets that a project's targets pick, in its file and in its lock.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write as _;

use serde::Deserialize;
use toml_edit::{Array, Key};

use super::markers::unite;
use crate::catalog::{Assignment, SetName};
use crate::object::{SnapshotId, TreePath};
use crate::skill::SkillId;
use crate::trust::Fingerprint;

/// An assignment as it was resolved, so that a clone needs no catalog.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "Entry")]
pub(crate) struct Locked {
    pub(crate) assignment: Assignment,
    pub(crate) skills: BTreeSet<SkillId>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    sets: BTreeSet<SetName>,
    at: Option<SnapshotId>,
    writer: Option<Fingerprint>,
    skills: BTreeSet<SkillId>,
}

impl From<Entry> for Locked {
    fn from(Entry { sets, at, writer, skills }: Entry) -> Self {
        Self { assignment: Assignment { sets, at, writer }, skills }
    }
}

impl Locked {
    /// A line for each skill, so that branches merge cleanly.
    pub(super) fn text(&self, folder: &TreePath) -> String {
        let mut text = format!("\n[assignments.{}]\n", Key::new(folder.to_string()));
        for (key, value) in toml_values(&self.assignment) {
            value.iter().for_each(|value| _ = writeln!(text, "{key} = {value}"));
        }
        let skills: String = self.skills.iter().map(|id| format!("    \"{id}\",\n")).collect();
        format!("{text}skills = [\n{skills}]\n")
    }

    /// Keeps what either of two branches has changed since `base`.
    pub(super) fn merge(sides: [&BTreeMap<TreePath, Self>; 3]) -> BTreeMap<TreePath, Self> {
        let merge = |folder: &TreePath| {
            let sides = sides.map(|side| side.get(folder).cloned().unwrap_or_default());
            Self {
                assignment: merge(sides.each_ref().map(|side| side.assignment.clone())),
                skills: unite(sides.map(|side| side.skills)),
            }
        };
        let merged = sides
            .into_iter()
            .flat_map(BTreeMap::keys)
            .map(|folder| (folder.clone(), merge(folder)));
        merged.filter(|(_, locked)| !locked.assignment.is_empty()).collect()
    }
}

pub(super) fn merge([base, ours, theirs]: [Assignment; 3]) -> Assignment {
    Assignment {
        at: if ours.at == base.at { theirs.at } else { ours.at },
        writer: if ours.writer == base.writer { theirs.writer } else { ours.writer },
        sets: unite([base.sets, ours.sets, theirs.sets]),
    }
}

/// Each key of an assignment, with its value if it has one.
pub(super) fn toml_values(
    Assignment { sets, at, writer }: &Assignment,
) -> [(&'static str, Option<toml_edit::Value>); 3] {
    [
        (
            "sets",
            (!sets.is_empty()).then(|| sets.iter().map(SetName::as_str).collect::<Array>().into()),
        ),
        ("at", at.map(|at| at.to_string().into())),
        ("writer", writer.as_ref().map(|writer| writer.to_string().into())),
    ]
}
