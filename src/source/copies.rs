//! Decides what the skills of one id in a source are to each other: variants for agents, different
//! skills of different plugins, or copies of which one is the best.

use std::collections::{BTreeMap, BTreeSet};

use super::found::{DiscoveryRank, Found};
use super::rank::Rank;
use super::variants::{AgentPath, generic_among, variants_among};
use super::{Location, Source};
use crate::folder::intake::Limits;
use crate::folder::{Item, Resolved};
use crate::object::TreePath;
use crate::util::error::Result;

/// The files that make their folder a plugin.
const PLUGIN_MANIFESTS: [&str; 4] = [
    ".claude-plugin/plugin.json",
    ".codex-plugin/plugin.json",
    ".cursor-plugin/plugin.json",
    "plugin.json",
];

/// A skill that has been found, and is still to be compared with others of its id.
pub(super) struct Ranked {
    pub(super) found: Found,
    pub(super) rank: Rank,
}

impl Source {
    /// Sorts `skills` by id, with the best of each id first, and marks what the others are to it.
    pub(super) fn sort_copies(&self, mut skills: Vec<Ranked>) -> Vec<Found> {
        skills.sort_by(|a, b| sort_key(a).cmp(&sort_key(b)));
        for same_id in skills.chunk_by_mut(|a, b| a.found.id == b.found.id) {
            let offered = same_id.partition_point(|each| each.found.rank == DiscoveryRank::Primary);
            if offered > 1 {
                self.mark_variants(&mut same_id[..offered]);
                self.mark_copies(&mut same_id[..offered]);
            }
        }
        skills.into_iter().map(|each| each.found).collect()
    }

    /// Looks among `copies` for a skill that was built for several agents. If there is one, its
    /// generic form moves to the front.
    fn mark_variants(&self, copies: &mut [Ranked]) {
        // A translation or an example does not displace the original by having variants.
        let mut families = BTreeMap::<_, Vec<_>>::new();
        for copy in copies.iter() {
            if copy.rank.is_original() || !copies[0].rank.is_original() {
                let path = &copy.found.path;
                families
                    .entry(AgentPath::of(path).rest)
                    .or_default()
                    .push(path);
            }
        }
        let mut chosen = None;
        for family in families.values_mut() {
            family.sort();
            if let Some(generic) = generic_among(family)
                && self.were_built_apart(family, copies.len())
            {
                chosen = Some((generic.clone(), variants_among(generic, family.clone())));
                break;
            }
        }
        let Some((generic, variants)) = chosen else {
            return;
        };

        for copy in copies.iter_mut() {
            if variants.values().any(|path| *path == copy.found.path) {
                copy.found.rank = DiscoveryRank::Variant(generic.clone());
            }
        }
        if let Some(index) = copies.iter().position(|copy| copy.found.path == generic) {
            copies[index].found.variants = variants;
            copies[..=index].rotate_right(1);
        }
    }

    /// Whether the agents' folders in `family` hold builds of a skill. If they all have the same
    /// `SKILL.md` and the source has `total` copies that are not all theirs, they only hold what a
    /// contributor has installed, which may be out of date.
    fn were_built_apart(&self, family: &[&TreePath], total: usize) -> bool {
        let for_agents = family
            .iter()
            .filter(|path| AgentPath::of(path).variant.is_some());
        for_agents.count() == total || self.agents_have_different_manifests(family)
    }

    /// Marks each of `copies` after the first as a namesake or a duplicate, unless it is a variant.
    fn mark_copies(&self, copies: &mut [Ranked]) {
        let mut best_of_plugins = Vec::<(TreePath, TreePath)>::new();
        let Some((best, others)) = copies.split_first_mut() else {
            return;
        };
        let best = &best.found;
        best_of_plugins.extend(
            self.plugin_around(&best.path)
                .map(|plugin| (plugin, best.path.clone())),
        );
        let is_in_plugin = !best_of_plugins.is_empty();

        for Ranked { found, rank } in others {
            if found.rank != DiscoveryRank::Primary {
                continue;
            }
            found.rank = DiscoveryRank::Duplicate(best.path.clone());
            let Some(plugin) = self.plugin_around(&found.path) else {
                continue;
            };
            // A plugin inside another repackages its skills.
            let related = best_of_plugins
                .iter()
                .find(|(other, _)| other.contains(&plugin) || plugin.contains(other));
            if let Some((_, better)) = related {
                found.rank = DiscoveryRank::Duplicate(better.clone());
            } else if is_in_plugin && rank.is_original() {
                found.rank = DiscoveryRank::Namesake(best.path.clone());
                best_of_plugins.push((plugin, found.path.clone()));
            }
        }
    }

    /// Returns the folder of the nearest plugin that holds the skill at `skill`. A plugin needs no
    /// manifest if it lies in a folder of plugins.
    pub(crate) fn plugin_around(&self, skill: &TreePath) -> Option<TreePath> {
        if self.location == Location::InstalledPlugins {
            return Some(TreePath::default().join(&skill.names().next()?));
        }
        let mut folder = skill.clone();
        loop {
            let has_manifest = PLUGIN_MANIFESTS.iter().any(|manifest| {
                let found = self.listing.resolve(&folder, manifest.as_bytes());
                matches!(found, Resolved::Inside(_, Item::File))
            });
            if has_manifest {
                return Some(folder);
            }
            let (parent, _) = folder.split_last()?;
            if parent.as_bytes().ends_with(b"plugins") {
                return Some(folder);
            }
            folder = parent;
        }
    }

    /// Returns those of `pairs` whose two skills have different content. Only files that may be
    /// equal are fetched.
    pub(super) fn differing<'p>(
        &self,
        pairs: Vec<(&'p TreePath, &'p TreePath)>,
        limits: &Limits,
    ) -> Result<BTreeSet<(&'p TreePath, &'p TreePath)>> {
        let mut differing = BTreeSet::new();
        let mut alike = Vec::new();
        for (one, other) in pairs {
            let text_of = |path| self.manifest_text(path).map(|(_, text)| text);
            if let Ok(first) = self.inventory(one, limits)
                && let Ok(second) = self.inventory(other, limits)
                && first.names() == second.names()
                && text_of(one) == text_of(other)
            {
                alike.push(((one, other), first, second));
            } else {
                differing.insert((one, other));
            }
        }
        let mut files = alike
            .iter()
            .flat_map(|(_, first, second)| first.files.iter().chain(&second.files));
        self.contents.prefetch(&mut files)?;
        for (pair, first, second) in &alike {
            if first.hash_files(&*self.contents, limits)?
                != second.hash_files(&*self.contents, limits)?
            {
                differing.insert(*pair);
            }
        }
        Ok(differing)
    }
}

/// Orders skills by id, then those that `--all` may take before others, and then by rank.
fn sort_key(skill: &Ranked) -> impl Ord {
    let Ranked { found, rank } = skill;
    let is_nested = matches!(found.rank, DiscoveryRank::Nested(_));
    let is_passed_over = found.rank != DiscoveryRank::Primary;
    (&found.id, is_nested, is_passed_over, rank)
}
