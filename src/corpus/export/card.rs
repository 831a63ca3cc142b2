//! What an export says of itself, to people in its card and to programs in the table's metadata.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write as _;

use serde::Serialize;
use serde_json::json;

use super::Member;
use crate::corpus::funnel::{Funnel, GateCount};
use crate::object::SnapshotId;
use crate::render::text::plain;
use crate::source::corpus::{ATTACHMENTS, ORIGINALS, TABLE};
use crate::util::notice::pluralize;

const MARK: &str = "<!-- Written by `skillstow corpus export`, which replaces it. -->";

#[derive(Serialize)]
pub(crate) struct Card<'a> {
    version: u32,
    snapshot: Option<SnapshotId>,
    skills: usize,
    unjudged: usize,
    /// Judged on a part of their text.
    partly_judged: usize,
    judges: BTreeSet<String>,
    gates: &'a [GateCount],
    allowed_licenses: BTreeSet<String>,
    /// How many skills each source has under each licence.
    #[serde(skip)]
    credits: BTreeMap<[&'a str; 2], usize>,
}

pub(crate) fn is_ours(card: &[u8]) -> bool {
    memchr::memmem::find(card, MARK.as_bytes()).is_some()
}

impl<'a> Card<'a> {
    pub(crate) fn new(
        snapshot: Option<SnapshotId>,
        members: &'a [Member],
        funnel: &'a Funnel,
        allowed_licenses: BTreeSet<String>,
    ) -> Self {
        let judgments = || members.iter().filter_map(|member| member.judgment.as_ref());
        let mut credits = BTreeMap::new();
        for member in members {
            *credits
                .entry([
                    &**member.url.as_ref().unwrap_or(&member.source),
                    &member.license.spdx,
                ])
                .or_default() += 1;
        }
        Self {
            version: 1,
            snapshot,
            skills: members.len(),
            unjudged: funnel.unjudged,
            partly_judged: judgments().filter(|judgment| judgment.partial).count(),
            judges: judgments()
                .map(|judgment| format!("{} ({})", judgment.model, judgment.rubric))
                .collect(),
            gates: &funnel.gates,
            allowed_licenses,
            credits,
        }
    }

    pub(crate) fn to_json(&self) -> String {
        json!(self).to_string()
    }

    pub(crate) fn to_markdown(&self) -> String {
        let list = |texts: &BTreeSet<String>| {
            texts
                .iter()
                .map(|text| plain(text, 200))
                .collect::<Vec<_>>()
                .join(", ")
        };
        let mut card = format!(
            "---\nlicense: other\nconfigs:\n- config_name: default\n  data_files: {TABLE}\n---\n{MARK}\n\n\
             # Skill corpus\n\n{} for AI agents, one row each in `{TABLE}`. `{ATTACHMENTS}` has their other files, and\n\
             `{ORIGINALS}` what else it takes to restore each one byte for byte. `skillstow add` reads this folder.\n\n",
            pluralize(self.skills, "skill"),
        );
        let _ = self
            .snapshot
            .map(|id| writeln!(card, "It was made from snapshot `{id}`.\n"));
        let _ = writeln!(card, "## Vetting\n");
        let _ = match self.unjudged {
            0 => writeln!(card, "Unjudged skills: 0."),
            count => writeln!(
                card,
                "> **Warning: {count} of {} are unjudged.** No model has read them for safety. Their\n\
                 > `quality_subscores` are null, and their `quality_score` comes from their shape alone.",
                pluralize(self.skills, "skill"),
            ),
        };
        if !self.judges.is_empty() {
            let _ = writeln!(
                card,
                "\nScores, flags and categories are model-labelled, by {}. {} had more text than the model was shown.",
                list(&self.judges),
                pluralize(self.partly_judged, "skill"),
            );
        }
        let _ = writeln!(card, "\n| Gate | Ran on export | Left out |\n|---|---|---|");
        for GateCount { gate, ran, fell } in self.gates {
            let _ = writeln!(
                card,
                "| {} | {} | {fell} |",
                gate,
                if *ran { "yes" } else { "no" }
            );
        }
        let _ = writeln!(
            card,
            "\nNo gate proves a skill safe. Read one before an agent follows it.\n\n## Sources and licences\n\n\
             Each skill stays under its own licence. Those allowed were: {}.\n\n| Source | Licence | Skills |\n|---|---|---|",
            list(&self.allowed_licenses),
        );
        for ([source, license], count) in &self.credits {
            let _ = writeln!(
                card,
                "| {} | {} | {count} |",
                plain(source, 300),
                plain(license, 300)
            );
        }
        card
    }
}
