//! Finds where a source now has a skill, which may have left the folder that it was taken from.

use crate::catalog::Catalog;
use crate::folder::intake::Limits;
use crate::object::{TreeId, TreePath};
use crate::skill::{Finding, SkillId, Summary, manifest_bytes};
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
    /// The commit or version that had `tree`, if that is known.
    pub(crate) revision: Option<String>,
    /// The path through a link by which the user has named it.
    pub(crate) via: Option<&'a TreePath>,
    /// Whether it was taken together with its variants.
    pub(crate) with_variants: bool,
    /// Whether the skill was adopted and its base is still to be sought. Such a copy may have been
    /// edited, so a namesake at another path need only resemble it.
    pub(crate) is_untraced: bool,
}

/// Where a source has a skill now.
pub(super) enum Whereabouts {
    At(TreePath),
    /// It has the skill no longer. `namesake` is an unrelated skill of that name.
    Gone {
        namesake: Option<TreePath>,
    },
    /// The skill's folder cannot be read.
    Unknown(Finding),
}

/// Returns where `source` has each of `followed` now.
pub(super) fn find_skills(
    catalog: &Catalog<'_>,
    source: &Source,
    followed: &[Followed<'_>],
    limits: &Limits,
) -> Result<Vec<Whereabouts>> {
    // The whole source is searched only if some skill has left its path.
    let mut discovery = None;
    let mut found = Vec::new();
    for skill in followed {
        let behind_link = skill.via.and_then(|via| source.skill_behind(via));
        if let Err(finding) = source.has_skill(skill.path) {
            found.push(Whereabouts::Unknown(finding));
        } else if let Some(path) = behind_link.or_else(|| source.skill_behind(skill.path)) {
            found.push(Whereabouts::At(path));
        } else {
            let discovered = match &discovery {
                Some(discovered) => discovered,
                None => discovery.insert(source.discover(&TreePath::default(), limits)?.skills),
            };
            let finder = MoveFinder {
                catalog,
                source,
                discovered,
                followed,
            };
            found.push(finder.find(skill)?);
        }
    }
    Ok(found)
}

/// Looks for moved skills among all that a source has.
struct MoveFinder<'a> {
    catalog: &'a Catalog<'a>,
    source: &'a Source,
    discovered: &'a [Found],
    /// All skills that are being looked for, moved or not.
    followed: &'a [Followed<'a>],
}

impl MoveFinder<'_> {
    /// Looks for `skill` by its id, its folder's name and its description. Of several candidates,
    /// the one most like it counts.
    fn find(&self, skill: &Followed<'_>) -> Result<Whereabouts> {
        let store = self.catalog.store;
        let mut text = Vec::new();
        if store.has_tree(skill.tree) {
            text = manifest_bytes(store, skill.tree)?;
        }
        let ours = Summary::of_manifest(&text);

        let mut best = None;
        let mut namesake = None;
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
                if has_its_name && namesake.is_none() {
                    namesake = Some(found.path.clone());
                }
                continue;
            }
            if best.is_none_or(|(_, best)| likeness > best) {
                best = Some((found, likeness));
            }
        }
        Ok(match best {
            Some((found, _)) => Whereabouts::At(found.path.clone()),
            None => Whereabouts::Gone { namesake },
        })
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
        // A source that is one plugin offers no other plugin's skills, wherever it has moved.
        if !self.source.plugin_names.is_empty() {
            return false;
        }
        match self.source.plugin_around(skill.path) {
            Some(plugin) => !plugin.contains(&found.path),
            None => false,
        }
    }
}
