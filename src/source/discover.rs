//! Finds the skills in a source, at any depth, gives each an id, and ranks the copies of one id.

use std::collections::BTreeSet;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use super::Source;
use super::rank::Rank;
use super::walk::{SkillFolder, find_skills};
use crate::folder::intake::Limits;
use crate::folder::{Item, Resolved};
use crate::object::{TreeId, TreePath};
use crate::skill::rules::RuleId;
use crate::skill::{Finding, Frontmatter, SkillId, secrets};
use crate::store::Hashing;
use crate::util::encoding::Text;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::name::suggest;

/// A folder with a `SKILL.md`.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Found {
    pub(crate) id: SkillId,
    /// The skill's folder, relative to the root of the source.
    pub(crate) path: TreePath,
    pub(crate) description: String,
    #[serde(flatten)]
    pub(crate) rank: DiscoveryRank,
    /// Whether the id is made from the content, and so must be remembered to outlast a change.
    #[serde(skip)]
    pub(crate) is_nameless: bool,
}

/// Whether `--all` takes a skill. Any of them can be chosen by path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(tag = "standing", content = "of", rename_all = "kebab-case")]
pub(crate) enum DiscoveryRank {
    /// The best-ranked copy of its id.
    Primary,
    /// The skill at that path has the same id, and ranks better.
    Duplicate(TreePath),
    /// It travels inside the skill at that path.
    Nested(TreePath),
}

/// The skills that a source has.
pub(crate) struct Discovery {
    /// The skills, sorted by id, with the best copy of each id first.
    pub(crate) skills: Vec<Found>,
    /// Warnings of what was not searched, outside any skill.
    pub(crate) findings: Vec<Finding>,
}

impl Source {
    /// Finds the skills at or beneath the folder `scope`.
    pub(crate) fn discover(&self, scope: &TreePath, limits: &Limits) -> Result<Discovery> {
        let Resolved::Inside(scope, Item::Folder) =
            self.listing.resolve(&TreePath::default(), scope.as_bytes())
        else {
            return Err(Error::not_found(
                format!("`{}` has no folder `{scope}`", self.location),
                "check the path, or leave it out and use `--list`",
            ));
        };
        let roots: Vec<_> = match &self.roots {
            Some(roots) => roots
                .iter()
                .filter(|root| scope.contains(root))
                .cloned()
                .collect(),
            None => vec![scope.clone()],
        };
        let (folders, mut findings) = find_skills(self, &scope, &roots);
        findings.extend(
            self.findings
                .iter()
                .filter(|finding| scope.contains(&finding.file))
                .cloned(),
        );
        if self.roots.is_none() && scope.is_root() {
            findings.extend(self.external_plugins()?);
        }

        let mut manifests = folders
            .iter()
            .filter_map(|folder| folder.manifest.real.as_ref().ok());
        self.contents.prefetch(&mut manifests)?;
        let ranked = folders
            .into_par_iter()
            .map(|folder| self.identify(folder, limits));
        Ok(Discovery {
            skills: sort_and_mark_duplicates(ranked.collect::<Result<_>>()?),
            findings,
        })
    }

    /// Gives the skill in `folder` its id, and its rank among the copies of that id.
    fn identify(&self, folder: SkillFolder, limits: &Limits) -> Result<(Found, Rank)> {
        let SkillFolder {
            path,
            parent,
            manifest,
        } = folder;
        // A skill that cannot be read still gets an id, under which taking it reports why.
        let bytes = self.read_manifest(&manifest).unwrap_or_default();
        let frontmatter = Frontmatter::parse(&Text::decode(&bytes));
        let folder_name = self.folder_name(&path);
        let named = SkillId::from_names(frontmatter.name.as_deref(), &folder_name);
        let is_nameless = named.is_none();
        let id = match named {
            Some(id) => id,
            None => SkillId::from_tree(self.hash(&path, limits)?),
        };

        let rank = Rank::of(&path, &manifest, &id, &folder_name);
        let description =
            secrets::redact(&frontmatter.description.unwrap_or_default()).into_owned();
        Ok((
            Found {
                id,
                path,
                description,
                rank: parent.map_or(DiscoveryRank::Primary, DiscoveryRank::Nested),
                is_nameless,
            },
            rank,
        ))
    }

    /// Computes the tree id of the skill at `path`. For a skill that intake refuses, the hash of
    /// its path stands in.
    fn hash(&self, path: &TreePath, limits: &Limits) -> Result<TreeId> {
        if let Ok(inventory) = self.inventory(path, limits) {
            self.contents.prefetch(&mut inventory.files.iter())?;
            if let Ok((tree, _)) = inventory.store("", &*self.contents, limits, &mut Hashing)? {
                return Ok(tree);
            }
        }
        Ok(TreeId::of(path.as_bytes()))
    }
}

/// Sorts skills by id and then by rank, with nested ones last. Each copy after the best of its id
/// becomes a duplicate, unless it is nested.
fn sort_and_mark_duplicates(mut ranked: Vec<(Found, Rank)>) -> Vec<Found> {
    let is_nested = |found: &Found| matches!(found.rank, DiscoveryRank::Nested(_));
    ranked.sort_by(|(a, a_rank), (b, b_rank)| {
        (&a.id, is_nested(a), a_rank).cmp(&(&b.id, is_nested(b), b_rank))
    });
    let mut skills: Vec<_> = ranked.into_iter().map(|(found, _)| found).collect();
    for copies in skills.chunk_by_mut(|a, b| a.id == b.id) {
        let Some((best, others)) = copies.split_first_mut() else {
            continue;
        };
        for other in others.iter_mut().filter(|other| !is_nested(other)) {
            other.rank = DiscoveryRank::Duplicate(best.path.clone());
        }
    }
    skills
}

impl Discovery {
    /// Returns the skill that the user means by `typed`, which is tried as an id, as a path, and as
    /// the end of a path.
    pub(crate) fn select(&self, source: &Source, typed: &str) -> Result<&Found> {
        if let Some(found) = self.skills.iter().find(|found| found.id.as_str() == typed) {
            return Ok(found);
        }
        if let Resolved::Inside(real, _) = source
            .listing
            .resolve(&TreePath::default(), typed.as_bytes())
            && let Some(found) = self.skills.iter().find(|found| found.path == real)
        {
            return Ok(found);
        }
        if !typed.is_empty()
            && let Some(found) = self
                .skills
                .iter()
                .find(|found| found.path.as_ref().ends_with(typed))
        {
            return Ok(found);
        }

        for finding in &self.findings {
            if finding.rule == RuleId::Unreadable && finding.file.as_bytes() == typed.as_bytes() {
                let hint = "nothing was taken; try again, or tell its publisher";
                return Err(Error::new(
                    ErrorKind::SourceUnavailable,
                    finding.to_string(),
                    hint,
                ));
            }
        }
        let ids = self.skills.iter().map(|found| found.id.as_str());
        let hint = suggest(typed, ids, "`--list` shows what it has");
        Err(Error::not_found(
            format!("`{}` has no skill `{typed}`", source.location),
            hint,
        ))
    }

    /// Returns a warning for each duplicate that is left out while its best copy is among `taken`.
    pub(crate) fn passed_over_for(&self, taken: &[TreePath]) -> Vec<Finding> {
        let taken: BTreeSet<_> = taken.iter().collect();
        let mut warnings = Vec::new();
        for Found { id, path, rank, .. } in &self.skills {
            if let DiscoveryRank::Duplicate(best) = rank
                && taken.contains(best)
                && !taken.contains(path)
            {
                let message = format!(
                    "left out: `{best}` is the primary `{id}`; `--skill {path}` chooses this one"
                );
                warnings.push(Finding::warning(RuleId::DuplicateId, path, message));
            }
        }
        warnings
    }
}
