//! What to fetch, and which skills to take from it.

use std::collections::BTreeSet;

use globset::{Glob, GlobSetBuilder};
use schemars::JsonSchema;
use serde::Serialize;

use crate::catalog::{SetName, SourceRecord};
use crate::curate::add::OnConflict;
use crate::skill::SkillId;
use crate::source::Found;
use crate::trust::Fingerprint;
use crate::util::error::{Error, Result};

/// What to add from a source, and where to.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct AddOptions {
    /// Ids, or paths in the source. If empty, the best copy of every id.
    pub skills: Vec<String>,
    /// Sets of a catalog. Their members are taken, they become sets here that `update` keeps up, and
    /// `targets` are assigned them.
    pub sets: Vec<SetName>,
    /// Which skills are taken if none is named. They are remembered for the source.
    pub patterns: SourcePatterns,
    /// The id for a single skill.
    pub as_id: Option<SkillId>,
    /// For an id that the catalog has with other content. Unset, that stops the plan.
    pub on_conflict: Option<OnConflict>,
    /// Agent ids, or paths if they have a `/`. With any, the skills are accepted and routed.
    pub targets: Vec<String>,
    /// Route the skills, and deploy nothing yet.
    pub no_sync: bool,
    /// Replace edited and foreign copies too, keeping them for `undo`.
    pub force: bool,
    /// Take back the rejection of these trees.
    pub reconsider: bool,
    /// Pin the skills in the nearest project, or a new one here. `targets` are then beneath it.
    pub project: bool,
    /// With `project`, write the matching rules into `.gitignore` and `.gitattributes`.
    pub git_rules: bool,
    /// Where none is named, take every copy of an id, and not only the best.
    pub(crate) with_namesakes: bool,
}

/// What some kinds of source need besides their address.
#[derive(Clone, Debug, Default)]
pub(crate) struct FetchOptions {
    /// The one plugin to take from a marketplace.
    pub(crate) plugin: Option<String>,
    /// Who may sign the catalog there. They gain no say over this one.
    pub(crate) trust: Vec<Fingerprint>,
}

/// Globs over ids and paths, for which skills of a source count as all of them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct SourcePatterns {
    /// Every skill, if empty.
    pub include: BTreeSet<String>,
    /// These win.
    pub exclude: BTreeSet<String>,
}

impl SourcePatterns {
    pub(crate) fn of(record: &SourceRecord) -> Self {
        Self { include: record.include.clone(), exclude: record.exclude.clone() }
    }

    pub(crate) fn matcher(&self) -> Result<impl Fn(&Found) -> bool + use<>> {
        let compile = |patterns: &BTreeSet<String>| {
            let mut builder = GlobSetBuilder::new();
            let added = patterns.iter().try_for_each(|pattern| {
                Glob::new(pattern.trim()).map(|glob| _ = builder.add(glob))
            });
            added.and_then(|()| builder.build()).map_err(|error| {
                Error::invalid(
                    error.to_string(),
                    "write a pattern such as `pdf-*` or `skills/team/**`",
                )
            })
        };
        let (include, exclude) = (compile(&self.include)?, compile(&self.exclude)?);
        Ok(move |found: &Found| {
            let [is_in, is_out] = [&include, &exclude]
                .map(|set| set.is_match(found.id.as_str()) || set.is_match(&found.path));
            (is_in || include.is_empty()) && !is_out
        })
    }
}
