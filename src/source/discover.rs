//! Finding the skills in a source, at any depth, and giving each an id.

use std::collections::BTreeSet;
use std::io::Read as _;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use super::Source;
use super::rank::Rank;
use crate::folder::intake::{Limits, Verdict, link_leaves_source, unreadable};
use crate::folder::local::is_dependency_folder;
use crate::folder::{Item, Resolved, is_excluded};
use crate::object::{Name, TreeId, TreePath};
use crate::skill::{Finding, Frontmatter, MAX_MANIFEST_READ, SkillId, Summary, is_manifest};
use crate::store::Hashing;
use crate::util::encoding::Text;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::name::suggest;

/// Deeper than any real skill, and it bounds the walk.
const MAX_DEPTH: usize = 64;

/// A folder with a `SKILL.md`.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Found {
    pub(crate) id: SkillId,
    /// From the root of the source.
    pub(crate) path: TreePath,
    pub(crate) description: String,
    #[serde(flatten)]
    pub(crate) standing: DiscoveryRank,
    /// The id is made from the content, so it must be remembered to outlast a change.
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

pub(crate) struct Discovery {
    /// By id, the best copy of each first.
    pub(crate) skills: Vec<Found>,
    /// What was passed over, outside any skill.
    pub(crate) findings: Vec<Finding>,
}

/// A skill's `SKILL.md`: where it seems to be, and where its bytes are.
pub(super) struct Manifest {
    pub(super) shown: TreePath,
    pub(super) real: Verdict<TreePath>,
}

struct Candidate {
    path: TreePath,
    parent: Option<TreePath>,
    manifest: Manifest,
}

impl Source {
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
            Some(roots) => roots.iter().filter(|root| scope.contains(root)).cloned().collect(),
            None => vec![scope.clone()],
        };
        let mut walk = Walk {
            source: self,
            scope: &scope,
            roots: &roots,
            seen: BTreeSet::new(),
            found: Vec::new(),
            findings: Vec::new(),
        };
        roots.iter().for_each(|root| walk.folder(root, None, 0));
        walk.findings
            .extend(self.findings.iter().filter(|finding| scope.contains(&finding.file)).cloned());
        if self.roots.is_none() && scope.is_root() {
            walk.findings.extend(self.external_plugins()?);
        }
        self.contents.prefetch(
            &mut walk.found.iter().filter_map(|found| found.manifest.real.as_ref().ok()),
        )?;

        let ranked = walk.found.into_par_iter().map(|candidate| self.identify(candidate, limits));
        let mut ranked: Vec<_> = ranked.collect::<Result<_>>()?;
        let is_nested = |found: &Found| found.standing != DiscoveryRank::Primary;
        ranked.sort_by(|(a, a_rank), (b, b_rank)| {
            (&a.id, is_nested(a), a_rank).cmp(&(&b.id, is_nested(b), b_rank))
        });
        let mut skills: Vec<_> = ranked.into_iter().map(|(found, _)| found).collect();
        for copies in skills.chunk_by_mut(|a, b| a.id == b.id) {
            let Some((best, others)) = copies.split_first_mut() else { continue };
            for other in others.iter_mut().filter(|other| !is_nested(other)) {
                other.standing = DiscoveryRank::Duplicate(best.path.clone());
            }
        }
        Ok(Discovery { skills, findings: walk.findings })
    }

    fn identify(&self, candidate: Candidate, limits: &Limits) -> Result<(Found, Rank)> {
        let Candidate { path, parent, manifest } = candidate;
        // A skill that cannot be read still gets an id, under which taking it reports why.
        let frontmatter =
            Frontmatter::parse(&Text::decode(&self.read_manifest(&manifest).unwrap_or_default()));
        let folder = self.folder_name(&path);
        let named = SkillId::from_names(frontmatter.name.as_deref(), &folder);
        let is_nameless = named.is_none();
        let id = named.map_or_else(|| self.hash(&path, limits).map(SkillId::from_tree), Ok)?;
        let rank =
            Rank::of(&path, manifest.real.as_ref() != Ok(&manifest.shown), id.as_str() != folder);
        let standing = parent.map_or(DiscoveryRank::Primary, DiscoveryRank::Nested);
        Ok((
            Found {
                id,
                path,
                description: crate::skill::secrets::redact(
                    &frontmatter.description.unwrap_or_default(),
                )
                .into_owned(),
                standing,
                is_nameless,
            },
            rank,
        ))
    }

    fn hash(&self, path: &TreePath, limits: &Limits) -> Result<TreeId> {
        let unusable = TreeId::of(path.as_bytes());
        let Ok(inventory) = self.inventory(path, limits) else {
            return Ok(unusable);
        };
        self.contents.prefetch(&mut inventory.files.iter())?;
        Ok(inventory
            .store("", &*self.contents, limits, &mut Hashing)?
            .map_or(unusable, |(tree, _)| tree))
    }

    /// The manifest of `folder`, if that makes it a skill. A dangling one does not.
    pub(super) fn manifest(&self, folder: &TreePath) -> Option<Manifest> {
        self.listing.entries(folder).filter(|(name, _)| is_manifest(name)).find_map(
            |(name, item)| {
                let shown = folder.join(name);
                let real = match (self.listing.resolve(folder, name.as_bytes()), item) {
                    (Resolved::Inside(real, Item::File), _) => Ok(real),
                    (Resolved::Inside(_, Item::Special), _) => {
                        Err(unreadable(&shown, "it is not a regular file"))
                    }
                    (Resolved::Outside, Item::Link(text)) => Err(link_leaves_source(&shown, text)),
                    _ => return None,
                };
                Some(Manifest { shown, real })
            },
        )
    }

    pub(super) fn read_manifest(&self, manifest: &Manifest) -> Verdict<Vec<u8>> {
        let real = manifest.real.as_ref().map_err(Finding::clone)?;
        let read = self.contents.open(real).and_then(|file| {
            let mut bytes = Vec::with_capacity(file.size.min(MAX_MANIFEST_READ) as usize + 1);
            file.reader.take(MAX_MANIFEST_READ).read_to_end(&mut bytes).map(|_| bytes)
        });
        read.map_err(|error| unreadable(&manifest.shown, error))
    }
}

impl Discovery {
    /// The skill that a user means by an id, a path, or a folder's name, in that order.
    pub(crate) fn select(&self, source: &Source, typed: &str) -> Result<&Found> {
        let real = match source.listing.resolve(&TreePath::default(), typed.as_bytes()) {
            Resolved::Inside(real, _) => Some(real),
            _ => None,
        };
        let by_id = || self.skills.iter().find(|found| found.id.as_str() == typed);
        let by_path = || self.skills.iter().find(|found| Some(&found.path) == real.as_ref());
        let by_end = || {
            self.skills
                .iter()
                .find(|found| found.path.as_ref().ends_with(typed) && !typed.is_empty())
        };
        by_id().or_else(by_path).or_else(by_end).ok_or_else(|| {
            if let Some(finding) = self.findings.iter().find(|finding| {
                finding.rule == "unreadable" && finding.file.as_bytes() == typed.as_bytes()
            }) {
                return Error::new(
                    ErrorKind::SourceUnavailable,
                    finding.to_string(),
                    "nothing was taken; try again, or tell its publisher",
                );
            }
            let ids = self.skills.iter().map(|found| found.id.as_str());
            let hint = suggest(typed, ids, "`--list` shows what it has");
            Error::not_found(format!("`{}` has no skill `{typed}`", source.location), hint)
        })
    }

    /// A warning for each other copy of an id whose best copy is among `taken`.
    pub(crate) fn passed_over_for(&self, taken: &[TreePath]) -> Vec<Finding> {
        let taken: BTreeSet<_> = taken.iter().collect();
        let warn = |found: &Found| match &found.standing {
            DiscoveryRank::Duplicate(best)
                if taken.contains(best) && !taken.contains(&found.path) =>
            {
                let message = format!(
                    "left out: `{best}` is the primary `{}`; `--skill {}` chooses this one",
                    found.id, found.path
                );
                Some(Finding::warning("duplicate-id", &found.path, message))
            }
            _ => None,
        };
        self.skills.iter().filter_map(warn).collect()
    }
}

struct Walk<'a> {
    source: &'a Source,
    scope: &'a TreePath,
    /// Where the walk begins.
    roots: &'a [TreePath],
    seen: BTreeSet<TreePath>,
    found: Vec<Candidate>,
    findings: Vec<Finding>,
}

impl Walk<'_> {
    /// `within` is the outermost skill around `folder`, not counting one at the scope's root unless
    /// that is a library.
    fn folder(&mut self, folder: &TreePath, mut within: Option<TreePath>, depth: usize) {
        if depth > MAX_DEPTH {
            return self.pass_over("too-deep", folder, "not searched: it is over 64 folders deep");
        }
        if !self.seen.insert(folder.clone()) {
            return;
        }
        let manifest = self.source.manifest(folder);
        let is_in_skill = manifest.is_some() || within.is_some();
        if let Some(manifest) = manifest {
            let is_library = || {
                // If that fails, it will again, and be reported then.
                let _ = self.source.contents.prefetch(&mut manifest.real.iter());

                Summary::of_manifest(&self.source.read_manifest(&manifest).unwrap_or_default())
                    .library()
                    .is_some()
            };

            let holds_others = folder != self.scope || is_library();
            self.found.push(Candidate { path: folder.clone(), parent: within.clone(), manifest });
            within = within.or_else(|| holds_others.then(|| folder.clone()));
        }
        for (name, item) in
            self.source.listing.entries(folder).filter(|(name, _)| !is_excluded(name))
        {
            match item {
                Item::File | Item::Special => {}
                Item::Folder if !is_in_skill && self.holds_dependencies(folder, name) => {
                    self.pass_over(
                        "dependencies",
                        &folder.join(name),
                        "not searched: name a folder in it as the source instead",
                    );
                }
                // Intake leaves it out of the skill, and says so.
                Item::Folder
                    if self.holds_dependencies(folder, name) && self.source.is_users_folder() => {}
                Item::Folder => self.folder(&folder.join(name), within.clone(), depth + 1),
                // Intake speaks of what is inside a skill.
                _ if within.is_some() => {}
                Item::Link(_) => self.link(folder, name, depth),
                Item::Submodule => self.pass_over(
                    "submodule",
                    &folder.join(name),
                    "not searched: it is a git submodule",
                ),
                Item::Target => self.pass_over(
                    "deployed-copy",
                    &folder.join(name),
                    "not searched: skillstow deploys to it",
                ),
                Item::Unreadable(cause) => {
                    self.findings.push(unreadable(&folder.join(name), cause))
                }
            }
        }
    }

    fn holds_dependencies(&self, parent: &TreePath, name: &Name) -> bool {
        let folder = parent.join(name);
        let entries = self.source.listing.entries(&folder).map(|(entry, _)| entry.as_bytes());
        is_dependency_folder(name.as_bytes(), entries)
    }

    /// A link is an alias, so it matters only if the walk would not reach its end anyway.
    fn link(&mut self, folder: &TreePath, name: &Name, depth: usize) {
        match self.source.listing.resolve(folder, name.as_bytes()) {
            Resolved::Inside(real, Item::Folder)
                if !self.roots.iter().any(|root| root.contains(&real) || real.contains(root)) =>
            {
                self.folder(&real, None, depth + 1);
            }
            Resolved::Inside(..) => {}
            Resolved::Nowhere => self.pass_over(
                "dangling-link",
                &folder.join(name),
                "not followed: this link leads nowhere",
            ),
            Resolved::Outside if is_manifest(name) => {}
            Resolved::Outside => {
                self.pass_over(
                    "link-leaves-source",
                    &folder.join(name),
                    "not followed: this link leads out of the source",
                );
            }
        }
    }

    fn pass_over(&mut self, rule: &'static str, path: &TreePath, message: &str) {
        self.findings.push(Finding::warning(rule, path, message));
    }
}
