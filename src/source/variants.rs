//! Recognises the folders of a source that hold one skill, built once for each of several agents.
//!
//! Their paths differ only in the names of agents, as `.claude/skills/pdf`,
//! `dist/cursor/.cursor/skills/pdf` and `providers/codex/skills/pdf` do from their kin.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools as _;

use super::Source;
use crate::agent::Agent;
use crate::object::{Name, TreePath};
use crate::skill::{VariantFolders, VariantName};
use crate::util::error::Result;

/// A skill's path, split into the agent that it names and the rest.
pub(super) struct AgentPath {
    /// The last folder above the skill that is named for an agent.
    pub(super) variant: Option<VariantName>,
    /// The path without any such folders. All variants of a skill have the same.
    pub(super) rest: TreePath,
}

impl AgentPath {
    pub(super) fn of(path: &TreePath) -> Self {
        let mut this = Self {
            variant: None,
            rest: TreePath::default(),
        };
        let Some((parent, own_name)) = path.split_last() else {
            return this;
        };
        for name in parent.names() {
            match variant_named(&name) {
                Some(variant) => this.variant = Some(variant),
                None => this.rest = this.rest.join(&name),
            }
        }
        this.rest = this.rest.join(&own_name);
        this
    }
}

fn variant_named(folder: &Name) -> Option<VariantName> {
    let text = folder.to_str()?;
    let name = text.strip_prefix('.').unwrap_or(text);
    if name == VariantName::generic().as_str() || Agent::is_variant_name(name) {
        name.parse().ok()
    } else {
        None
    }
}

/// Chooses the generic skill among `paths`, which all have the same [`AgentPath::rest`]. Returns
/// `None` unless they are for at least two agents.
pub(super) fn generic_among<'p>(paths: &[&'p TreePath]) -> Option<&'p TreePath> {
    let variants: Vec<_> = paths
        .iter()
        .map(|path| AgentPath::of(path).variant)
        .collect();
    let first = variants.iter().flatten().next()?;
    if variants.iter().flatten().all(|variant| variant == first) {
        return None;
    }
    // Without a generic one, Claude's is nearest: the format began there.
    for wanted in [Some(VariantName::generic()), None, "claude".parse().ok()] {
        if let Some(index) = variants.iter().position(|variant| *variant == wanted) {
            return Some(paths[index]);
        }
    }
    paths.first().copied()
}

/// Returns those of `candidates` that are variants of the skill at `generic`. Of several for one
/// agent, the first counts.
pub(super) fn variants_among<'p>(
    generic: &TreePath,
    candidates: impl IntoIterator<Item = &'p TreePath>,
) -> VariantFolders {
    let own = AgentPath::of(generic);
    let mut variants = VariantFolders::new();
    for path in candidates {
        let other = AgentPath::of(path);
        if let Some(variant) = other.variant
            && other.rest == own.rest
            && own.variant.as_ref() != Some(&variant)
            && variant != VariantName::generic()
        {
            variants.entry(variant).or_insert_with(|| path.clone());
        }
    }
    variants
}

impl Source {
    /// Returns those of `skills` that are the generic form of a skill which was built for several
    /// agents.
    pub(crate) fn generic_forms_among<'p>(
        &self,
        skills: impl IntoIterator<Item = &'p TreePath>,
    ) -> Result<BTreeSet<TreePath>> {
        let mut families: BTreeMap<_, Vec<_>> = skills
            .into_iter()
            .map(|path| (AgentPath::of(path).rest, Vec::new()))
            .collect();
        for folder in self.listing.folders.keys() {
            if self.manifest(folder).is_some()
                && let Some(family) = families.get_mut(&AgentPath::of(folder).rest)
            {
                family.push(folder);
            }
        }
        let mut generic_forms = BTreeSet::new();
        for mut family in families.into_values() {
            family.sort();
            let Some(generic) = generic_among(&family) else {
                continue;
            };
            let manifests: Vec<_> = family
                .iter()
                .filter_map(|path| self.manifest(path)?.real.ok())
                .collect();
            self.contents.prefetch(&mut manifests.iter())?;
            if self.agents_have_different_manifests(&family) {
                generic_forms.insert(generic.clone());
            }
        }
        Ok(generic_forms)
    }

    /// Whether the folders of `family` that are named for agents differ in their `SKILL.md`.
    pub(super) fn agents_have_different_manifests(&self, family: &[&TreePath]) -> bool {
        let for_agents = family
            .iter()
            .filter(|path| AgentPath::of(path).variant.is_some());
        !for_agents
            .map(|path| self.manifest_text(path).map(|(_, text)| text))
            .all_equal()
    }

    /// Returns the variants that the skill at `generic` has now. No file is read.
    pub(crate) fn variants_of(&self, generic: &TreePath) -> VariantFolders {
        let own_name = generic.as_ref().file_name();
        let mut candidates = Vec::new();
        for folder in self.listing.folders.keys() {
            if folder.as_ref().file_name() == own_name && self.manifest(folder).is_some() {
                candidates.push(folder);
            }
        }
        candidates.sort();
        variants_among(generic, candidates)
    }
}
