//! An export's description of itself: a dataset card for people, and the same facts as JSON in the
//! table's metadata.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};

use itertools::Itertools as _;
use serde::Serialize;
use serde_json::json;

use super::row::Member;
use crate::corpus::funnel::{Funnel, GateCount};
use crate::object::SnapshotId;
use crate::render::text::plain;
use crate::source::corpus::{ATTACHMENTS, ORIGINALS, TABLE};
use crate::util::notice::pluralize;

/// The line by which a later export knows that it may replace the files.
const MARKER: &str = "<!-- Written by `skillstow corpus export`, which replaces it. -->";

/// Displays as Markdown.
#[derive(Serialize)]
pub(crate) struct Card<'a> {
    version: u32,
    snapshot: Option<SnapshotId>,
    skills: usize,
    unjudged: usize,
    /// How many skills were judged on only a part of their text.
    partly_judged: usize,
    judges: BTreeSet<String>,
    gates: &'a [GateCount],
    allowed_licenses: BTreeSet<String>,
    /// How many skills each source has under each licence.
    #[serde(skip)]
    credits: BTreeMap<Credit<'a>, usize>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Credit<'a> {
    source: &'a str,
    license: &'a str,
}

pub(super) fn is_ours(card: &[u8]) -> bool {
    memchr::memmem::find(card, MARKER.as_bytes()).is_some()
}

impl<'a> Card<'a> {
    pub(crate) fn new(
        snapshot: Option<SnapshotId>,
        members: &'a [Member],
        funnel: &'a Funnel,
        allowed_licenses: BTreeSet<String>,
    ) -> Self {
        let mut credits = BTreeMap::new();
        let mut judges = BTreeSet::new();
        let mut partly_judged = 0;
        for member in members {
            let source = member.url.as_ref().unwrap_or(&member.source);
            *credits
                .entry(Credit {
                    source,
                    license: &member.license.spdx,
                })
                .or_default() += 1;
            if let Some(judgment) = &member.judgment {
                judges.insert(format!("{} ({})", judgment.model, judgment.rubric));
                if judgment.partial {
                    partly_judged += 1;
                }
            }
        }
        Self {
            version: 1,
            snapshot,
            skills: members.len(),
            unjudged: funnel.unjudged,
            partly_judged,
            judges,
            gates: &funnel.gates,
            allowed_licenses,
            credits,
        }
    }

    pub(super) fn to_json(&self) -> String {
        json!(self).to_string()
    }

    fn write_vetting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "## Vetting\n")?;
        if self.unjudged == 0 {
            writeln!(f, "Unjudged skills: 0.")?;
        } else {
            writeln!(
                f,
                "> **Warning: {} of {} are unjudged.** No model has read them for safety. Their\n\
                 > `quality_subscores` are null, and their `quality_score` comes from their shape \
                 alone.",
                self.unjudged,
                pluralize(self.skills, "skill"),
            )?;
        }
        if !self.judges.is_empty() {
            writeln!(
                f,
                "\nScores, flags and categories are model-labelled, by {}. \
                 {} had more text than the model was shown.",
                comma_separated(&self.judges),
                pluralize(self.partly_judged, "skill"),
            )?;
        }
        writeln!(f, "\n| Gate | Ran on export | Left out |\n|---|---|---|")?;
        for GateCount { gate, ran, fell } in self.gates {
            writeln!(
                f,
                "| {gate} | {} | {fell} |",
                if *ran { "yes" } else { "no" }
            )?;
        }
        writeln!(
            f,
            "\nNo gate proves a skill safe. Read one before an agent follows it.\n"
        )
    }

    fn write_credits(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let allowed = comma_separated(&self.allowed_licenses);
        writeln!(f, "## Sources and licences\n")?;
        writeln!(
            f,
            "Each skill stays under its own licence. Those allowed were: {allowed}.\n"
        )?;
        writeln!(f, "| Source | Licence | Skills |\n|---|---|---|")?;
        for (Credit { source, license }, count) in &self.credits {
            writeln!(
                f,
                "| {} | {} | {count} |",
                plain(source, 300),
                plain(license, 300)
            )?;
        }
        Ok(())
    }
}

impl Display for Card<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "---\nlicense: other\nconfigs:\n- config_name: default")?;
        writeln!(
            f,
            "  data_files: {TABLE}\n---\n{MARKER}\n\n# Skill corpus\n"
        )?;
        writeln!(
            f,
            "{} for AI agents, one row each in `{TABLE}`. `{ATTACHMENTS}` has their other files, \
             and\n`{ORIGINALS}` what else it takes to restore each one byte for byte. \
             `skillstow add` reads this folder.\n",
            pluralize(self.skills, "skill"),
        )?;
        if let Some(id) = self.snapshot {
            writeln!(f, "It was made from snapshot `{id}`.\n")?;
        }
        self.write_vetting(f)?;
        self.write_credits(f)
    }
}

fn comma_separated(texts: &BTreeSet<String>) -> String {
    texts.iter().map(|text| plain(text, 200)).join(", ")
}
