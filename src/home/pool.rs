//! The commands of the pool folder.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use super::new_secrets::secrets_in_hand_edits;
use super::places::refuse_overlap;
use super::plan::{PoolRequest, Request};
use super::{Change, Home, HomeState, Incoming, Plan};
use crate::catalog::layout::{CatalogDir, HEADER};
use crate::catalog::{Catalog, Difference, Settings};
use crate::curate::history::Become;
use crate::curate::{self, Session};
use crate::exchange::Offer;
use crate::exchange::pool::Pool;
use crate::exchange::pool::folder::PoolFolder;
use crate::exchange::pool::git::Commits;
use crate::folder::compare::FileChangeKind;
use crate::object::{Node, TreePath};
use crate::source::git::command::Git;
use crate::store::History;
use crate::trust::admit;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::notice::{Need, Notices};
use crate::util::path::RealPath;

/// How the pool folder stands to the catalog.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct PoolStatus {
    pub(crate) path: RealPath,
    /// The skills and records that have been edited by hand.
    pub(crate) edits: Vec<TreePath>,
    /// It lacks the catalog's newest snapshot, which `commit` brings there.
    pub(crate) behind: bool,
    /// Why it could not be compared.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) problem: Option<String>,
}

/// What committing a pool's files would do.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub(crate) struct PoolReview {
    pub(crate) changes: Vec<Change>,
    pub(crate) membership: Vec<crate::curate::effects::Effect>,
    pub(crate) diffs: Vec<super::SkillDiff>,
    /// Empty if a signer could commit it as it is.
    pub(crate) problems: Vec<String>,
}

impl Home {
    /// Plans writing the catalog into `folder`, and keeping it in step from then on.
    pub(crate) fn plan_pool_checkout(&self, folder: &Path) -> Result<Plan<'_>> {
        let (root, current) = (self.environment.real_path(folder)?, self.current()?);
        current.head.ok_or_else(|| Error::not_found("the catalog is empty", "run `skillstow add SOURCE` first; for an existing pool, run `skillstow clone` on it"))?;
        refuse_overlap(("pool folder", &root), ("home", self.store.layout().root()))?;
        self.profile_folders(&current)?
            .0
            .keys()
            .try_for_each(|target| refuse_overlap(("pool folder", &root), ("target", target)))?;
        let taken = CatalogDir::ALL
            .map(CatalogDir::name)
            .into_iter()
            .chain([HEADER])
            .find(|name| root.join(name).exists());
        if let Some(name) = taken.filter(|_| !PoolFolder::is_at(&root)) {
            return Err(Error::invalid(
                format!("`{root}` has `{name}`, and is not a pool"),
                "name a new or empty folder",
            ));
        }
        super::export::check_licenses(self, current.head, &BTreeSet::new())?;
        let path = root.to_path_buf();
        let edit = move |session: &mut Session<'_>| {
            session.settings.pool = Some(path.clone());
            Ok("Check the pool out".to_owned())
        };
        self.plan(Request {
            pool: Some(PoolRequest { root, committed: None }),
            ..Request::of(edit, None)
        })
    }

    /// Plans no longer keeping the pool folder in step. Its files stay.
    pub(crate) fn plan_pool_detach(&self) -> Result<Plan<'_>> {
        let edit = |session: &mut Session<'_>| {
            session.settings.pool = None;
            Ok("Detach the pool".to_owned())
        };
        self.plan(Request::of(edit, None))
    }

    /// Reads a pool's snapshots and hand edits, for [`Home::plan_merge`] to commit.
    pub(crate) fn read_pool(
        &self,
        folder: Option<&Path>,
        message: Option<&str>,
    ) -> Result<Incoming> {
        let current = self.current()?;
        let root = self.pool_root(&current.settings, folder)?;
        let pool = self.open_pool(&current.catalog, &root)?;
        let offer = Offer { tips: pool.tips(), has_unsigned_edits: false, ..pool.offer()? };
        let signed = pool.signed()?;
        let mut notices = Notices::default();
        for problem in self.wrong_edits(&signed, &pool.files)? {
            notices.stop(Need::manual("conflicted", problem));
        }
        for path in PoolFolder::open(&self.store, &root, self.caching())?.local_files(&signed)? {
            let message = format!(
                "`{path}` belongs to this machine and was left out, but git would commit it with the pool; move it away first"
            );
            notices.warn("local-file", message);
        }
        for need in secrets_in_hand_edits(self, &current.catalog, &signed, &pool.files)? {
            notices.stop(need);
        }
        if let Some(tip) =
            offer.tips.iter().find(|tip| Catalog::at(&self.store, Some(**tip)).is_err())
        {
            let message = format!(
                "no commit of the pool has the files that snapshot {tip:.12} signed, so any change to them since is part of this plan"
            );
            notices.warn("unsigned-edits", message);
        }
        let hand_edits = Some([signed.root(), pool.files.root()]);
        Ok(Incoming {
            notices,
            offer,
            hand_edits,
            pool: Some(root),
            message: message.unwrap_or("Commit the pool's edits").into(),
            ..Incoming::default()
        })
    }

    /// Previews a pool's files against the git revision `base`, or else against its own last
    /// signed state. It needs no key, and consults nothing in this home.
    pub(crate) fn verify_pool(
        &self,
        folder: Option<&Path>,
        base: Option<&str>,
    ) -> Result<PoolReview> {
        let root = self.pool_root(&Settings::load(self.store.layout())?, folder)?;
        let blank = Catalog::blank(&self.store);
        let base = base.map(|typed| self.pool_at(&root, typed)).transpose()?;
        let review =
            self.open_pool(&blank, &root).and_then(|pool| self.review_pool(&pool, base.as_ref()));
        match review {
            Err(error) if matches!(error.kind(), ErrorKind::Damaged | ErrorKind::InvalidInput) => {
                Ok(PoolReview { problems: vec![error.to_string()], ..PoolReview::default() })
            }
            review => review,
        }
    }

    fn review_pool(&self, pool: &Pool<'_>, base: Option<&Pool<'_>>) -> Result<PoolReview> {
        let known: HashSet<_> =
            base.iter().flat_map(|base| base.history.order.iter().copied()).collect();
        let mut problems: Vec<_> = known
            .iter()
            .filter(|id| !pool.history.contains(**id))
            .map(|id| format!("snapshot {id:.12} of the base is missing; merge or rebase onto it"))
            .collect();
        let admission = admit(&self.store, &pool.history, &known, &BTreeSet::new())?;
        problems.extend(admission.refused.iter().map(|(id, key)| {
            format!("snapshot {id:.12} was signed by {key} after its revocation")
        }));
        // Without a base, whoever signed first is nobody that this could know.
        let unknown = admission.unknown.iter().filter(|_| !known.is_empty());
        problems.extend(unknown.map(|key| format!("{key} signed a snapshot and is not a listed signer; send only plain edits, without `snapshots/`")));

        let signed = pool.signed()?;
        problems.extend(self.wrong_edits(&signed, &pool.files)?);
        let secrets = secrets_in_hand_edits(self, &signed, &signed, &pool.files)?;
        problems.extend(secrets.into_iter().map(|need| need.message));
        let mut before = base.map_or_else(|| signed.clone(), |base| base.files.clone());
        before.trust = signed.trust;
        let preview = curate::preview(
            None,
            &before,
            &Settings::default(),
            &self.environment,
            &Become(pool.files.root()),
            &Vec::new(),
        )?;
        problems.extend(preview.notices.needs.into_iter().map(|need| need.message));
        let is_withdrawn = |unit: &Difference| {
            matches!(unit.shelf(), Some(CatalogDir::Skills | CatalogDir::Pending))
                && unit
                    .before
                    .and_then(Node::as_folder)
                    .is_some_and(|tree| preview.after.refusal(tree) != Ok(None))
        };
        if !preview.notices.stops
            && pool.files.differences(&preview.after)?.iter().any(is_withdrawn)
        {
            problems.push("a skill holds content that has been rejected or revoked".into());
        }
        let diffs = self.diff_changes(preview.changes.skills.iter().collect())?;
        let changes = preview
            .changes
            .skills
            .into_iter()
            .map(|change| Change::Skill(change.into()))
            .chain(preview.changes.records.into_iter().map(Change::Record));
        Ok(PoolReview {
            changes: changes.collect(),
            membership: preview.effects.membership,
            diffs,
            problems,
        })
    }

    /// Edits of what is derived, and conflict markers. Only a file that gains those counts, since a skill
    /// about git may show some.
    fn wrong_edits(&self, signed: &Catalog<'_>, files: &Catalog<'_>) -> Result<Vec<String>> {
        let mut problems = Vec::new();
        for unit in signed.differences(files)? {
            if let (
                Some(shelf @ (CatalogDir::Bases | CatalogDir::Upstreams | CatalogDir::Patches)),
                Some(skill),
            ) = (unit.shelf(), unit.skill())
                && signed.skill(&skill)?.and(files.skill(&skill)?).is_some()
            {
                problems.push(format!("`{}/` has been edited for `{skill}`, and only skillstow writes there; restore it, and edit `skills/{skill}`", shelf.name()));
            }
            let (Some(skill), Some(Node::Folder(before)), Some(Node::Folder(after))) =
                (unit.skill(), unit.before, unit.after)
            else {
                continue;
            };
            for file in self.diff_trees(&skill, Some(before), Some(after))?.files {
                let patch = file
                    .patch
                    .filter(|_| file.change == FileChangeKind::Changed)
                    .unwrap_or_default();
                if ["\n+<<<<<<< ", "\n+>>>>>>> "].iter().all(|marker| patch.contains(marker)) {
                    problems.push(format!(
                        "`{}` of `{skill}` has git's conflict markers; resolve them first",
                        file.path
                    ));
                }
            }
        }
        Ok(problems)
    }

    fn pool_at(&self, root: &RealPath, typed: &str) -> Result<Pool<'_>> {
        let unknown = || {
            Error::not_found(
                format!("`{typed}` is not a git revision of `{root}`"),
                "fetch it first, or name a branch such as `origin/main`",
            )
        };
        let (git, prefix) = Git::around(root).ok_or_else(unknown)?;
        let commit = git
            .line(&[
                "rev-parse",
                "--verify",
                "--quiet",
                "--end-of-options",
                &format!("{typed}^{{commit}}"),
            ])
            .map_err(|_| unknown())?;
        Commits::new(
            &self.store,
            &git,
            &prefix,
            &commit,
            crate::folder::intake::Limits::default().file_size,
        )
        .read()
    }

    fn open_pool<'a>(&'a self, ours: &Catalog<'a>, root: &RealPath) -> Result<Pool<'a>> {
        PoolFolder::open(&self.store, root, self.caching())?
            .read(ours, ours.policy()?.limits.file_size)
    }

    /// The folder named, or else the pool that the current folder is in, or else this home's.
    fn pool_root(&self, settings: &Settings, folder: Option<&Path>) -> Result<RealPath> {
        let here = self.environment.real_path(Path::new("."))?;
        let path = folder
            .or_else(|| here.ancestors().find(|folder| PoolFolder::is_at(folder)))
            .or(settings.pool.as_deref())
            .unwrap_or(&here);
        let root = self.environment.real_path(path)?;
        if !PoolFolder::is_at(&root) {
            return Err(Error::not_found(
                format!("`{root}` is not a pool folder"),
                "name one, or make one with `skillstow pool checkout DIR`",
            ));
        }
        Ok(root)
    }

    pub(super) fn pool_status(&self, current: &HomeState<'_>) -> Result<Option<PoolStatus>> {
        let Some(path) = &current.settings.pool else { return Ok(None) };
        let path = self.environment.real_path(path)?;
        let mut behind = false;
        let edits = self.pool_root(&current.settings, Some(&path)).and_then(|root| {
            let folder = PoolFolder::open(&self.store, &root, self.caching())?;
            let history = History::load(&self.store, current.head)?;
            behind = folder.tips(&history) != Vec::from_iter(current.head);
            let edits = folder.hand_edits(&history)?;
            edits.ok_or_else(|| {
                Error::invalid(
                    "it has snapshots that are not in the catalog",
                    "`skillstow commit` takes them in",
                )
            })
        });
        let problem = edits.as_ref().err().map(|error| error.with_next_step());
        Ok(Some(PoolStatus { path, edits: edits.unwrap_or_default(), behind, problem }))
    }
}
