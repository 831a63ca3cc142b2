//! Finds where a skill is now, after it has left the folder that it was taken from.

use crate::catalog::Catalog;
use crate::object::{TreeId, TreePath};
use crate::skill::{SkillId, Summary, manifest_bytes};
use crate::source::trace::share_kept;
use crate::source::{DiscoveryRank, Found, Source};
use crate::util::error::Result;

/// The share of their lines that two skills of different plugins must have in common to be one.
const ALIKE: f64 = 0.5;

/// A skill as it was last seen in a source.
pub(crate) struct Followed<'a> {
    pub(crate) id: &'a SkillId,
    pub(crate) path: &'a TreePath,
    pub(crate) tree: TreeId,
    /// The path through a link by which the user has named it.
    pub(crate) via: Option<&'a TreePath>,
    /// Whether it was taken together with its variants.
    pub(crate) with_variants: bool,
    /// Whether the skill was adopted and its base is still to be sought. Such a copy may have been
    /// edited, so a namesake at another path need only resemble it.
    pub(crate) is_untraced: bool,
}

/// Looks for moved skills among all that a source has.
pub(super) struct MoveFinder<'a> {
    pub(super) catalog: &'a Catalog<'a>,
    pub(super) source: &'a Source,
    pub(super) discovered: &'a [Found],
    /// All skills that are being looked for, moved or not.
    pub(super) followed: &'a [Followed<'a>],
}

impl MoveFinder<'_> {
    /// Returns the new folder of `skill`, or `None` if it is gone. A skill is known by its id, its
    /// folder's name or its description. Of several, the one most like it counts.
    pub(super) fn find(&self, skill: &Followed<'_>) -> Result<Option<TreePath>> {
        let store = self.catalog.store;
        let mut text = Vec::new();
        if store.has_tree(skill.tree) {
            text = manifest_bytes(store, skill.tree)?;
        }
        let ours = Summary::of_manifest(&text);

        let mut best = None;
        for found in self.discovered {
            let has_its_name = found.id == *skill.id
                || found.path.as_ref().file_name() == skill.path.as_ref().file_name()
                || (ours.name.is_some() && found.name == ours.name);
            let has_its_description =
                !ours.description.is_empty() && found.description == ours.description;
            if !(has_its_name || has_its_description) || self.is_taken(found, skill)? {
                continue;
            }
            let (_, theirs) = self.source.manifest_text(&found.path).unwrap_or_default();
            let likeness = share_kept(&text, &theirs).min(share_kept(&theirs, &text));
            let is_likely = has_its_name && !self.may_be_another_skill(found, skill);
            if !is_likely && likeness <= ALIKE {
                continue;
            }
            if best.is_none_or(|(_, best)| likeness > best) {
                best = Some((found, likeness));
            }
        }
        Ok(best.map(|(found, _)| found.path.clone()))
    }

    /// Whether another skill than `skill` follows the folder of `found`.
    fn is_taken(&self, found: &Found, skill: &Followed<'_>) -> Result<bool> {
        if self.followed.iter().any(|other| *other.path == found.path) {
            return Ok(true);
        }
        if found.id == *skill.id {
            return Ok(false);
        }
        let Some(other) = self.catalog.skill(&found.id)? else {
            return Ok(false);
        };
        let origins = other.latest_origins();
        Ok(origins.values().any(|origin| origin.path == found.path))
    }

    /// Whether sharing a name with `skill` says little about `found`.
    fn may_be_another_skill(&self, found: &Found, skill: &Followed<'_>) -> bool {
        // An adopted copy has only another tool's word for where it came from.
        if skill.is_untraced && !found.path.is_root() && !skill.path.is_root() {
            return true;
        }
        if found.rank == DiscoveryRank::Fixture {
            return true;
        }
        match self.source.plugin_around(skill.path) {
            Some(plugin) => !plugin.contains(&found.path),
            None => false,
        }
    }
}
