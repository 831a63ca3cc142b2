//! Implements the commands of the pool folder, which holds the catalog as plain files that can be
//! edited by hand and reviewed in git.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use crate::catalog::layout::{CatalogDir, HEADER};
use crate::catalog::{Catalog, Difference, Settings};
use crate::curate;
use crate::curate::Session;
use crate::curate::effects::Effect;
use crate::curate::history::ReplaceCatalog;
use crate::exchange::Offer;
use crate::exchange::pool::Pool;
use crate::exchange::pool::folder::PoolFolder;
use crate::exchange::pool::git::Commits;
use crate::folder::compare::FileChangeKind;
use crate::folder::intake::Limits;
use crate::git::Git;
use crate::home::export_guard::check_licenses;
use crate::home::known_dirs::profile_folders;
use crate::home::overlap_check::refuse_overlap;
use crate::home::{Home, HomeState};
use crate::object::{Node, TreePath};
use crate::ops::inspect::skill_diff::{SkillDiff, diff_changes, diff_trees};
use crate::ops::overlay::new_secrets::secrets_in_hand_edits;
use crate::plan::Plan;
use crate::plan::change::Change;
use crate::plan::make::make_plan;
use crate::plan::merge::Incoming;
use crate::plan::request::{PoolRequest, Request};
use crate::store::History;
use crate::trust::admit;
use crate::util::code::Code;
use crate::util::diff::Diff;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::notice::{Need, Notices};
use crate::util::path::RealPath;

/// How the pool folder stands to the catalog.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct PoolStatus {
    pub(crate) path: RealPath,
    /// The skills and records that have been edited by hand.
    pub(crate) edits: Vec<TreePath>,
    /// Whether the folder lacks the catalog's newest snapshot, which `commit` writes there.
    pub(crate) behind: bool,
    /// Why it could not be compared.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) problem: Option<String>,
}

/// What committing a pool's files would do.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub(crate) struct PoolReview {
    pub(crate) changes: Vec<Change>,
    pub(crate) membership: Vec<Effect>,
    pub(crate) diffs: Vec<SkillDiff>,
    /// Empty if a signer could commit it as it is.
    pub(crate) problems: Vec<String>,
}

/// Plans writing the catalog into `folder`, and keeping it up to date from then on.
pub(crate) fn plan_pool_checkout<'a>(home: &'a Home, folder: &Path) -> Result<Plan<'a>> {
    let root = home.environment.real_path(folder)?;
    let current = home.current()?;
    if current.head.is_none() {
        return Err(Error::not_found(
            "the catalog is empty",
            "run `skillstow add SOURCE` first; for an existing pool, run `skillstow clone` on it",
        ));
    }
    refuse_overlap(("pool folder", &root), ("home", home.store.layout().root()))?;
    let targets = profile_folders(home, &current)?.folders;
    for target in targets.keys() {
        refuse_overlap(("pool folder", &root), ("target", target))?;
    }
    let mut pool_names = CatalogDir::ALL
        .map(CatalogDir::name)
        .into_iter()
        .chain([HEADER]);
    if !PoolFolder::is_at(&root)
        && let Some(name) = pool_names.find(|name| root.join(name).exists())
    {
        return Err(Error::invalid(
            format!("`{root}` has `{name}`, and is not a pool"),
            "name a new or empty folder",
        ));
    }
    check_licenses(home, current.head, &BTreeSet::new())?;
    let path = root.to_path_buf();
    let edit = move |session: &mut Session<'_>| {
        session.settings.pool = Some(path.clone());
        Ok("Check the pool out".to_owned())
    };
    make_plan(
        home,
        Request {
            pool: Some(PoolRequest {
                root,
                committed: None,
            }),
            ..Request::of(edit, None)
        },
    )
}

/// Plans no longer keeping the pool folder up to date. Its files stay.
pub(crate) fn plan_pool_detach(home: &Home) -> Result<Plan<'_>> {
    let edit = |session: &mut Session<'_>| {
        session.settings.pool = None;
        Ok("Detach the pool".to_owned())
    };
    make_plan(home, Request::of(edit, None))
}

/// Reads a pool's snapshots and hand edits, for `plan_merge` to commit.
pub(crate) fn read_pool(
    home: &Home,
    folder: Option<&Path>,
    message: Option<&str>,
) -> Result<Incoming> {
    let current = home.current()?;
    let root = pool_root(home, &current.settings, folder)?;
    let pool = open_pool(home, &current.catalog, &root)?;
    let offer = Offer {
        tips: pool.tips(),
        has_unsigned_edits: false,
        ..pool.offer()?
    };
    let signed = pool.signed()?;
    let mut notices = Notices::default();
    for problem in wrong_edits(home, &signed, &pool.files)? {
        notices.stop(Need::manual(Code::Conflicted, problem));
    }
    for path in PoolFolder::open(&home.store, &root, home.caching())?.local_files(&signed)? {
        let message = format!(
            "`{path}` belongs to this machine and was left out, but git would commit it with the \
             pool; move it away first"
        );
        notices.warn(Code::LocalFile, message);
    }
    for need in secrets_in_hand_edits(home, &current.catalog, &signed, &pool.files)? {
        notices.stop(need);
    }
    if let Some(tip) = offer
        .tips
        .iter()
        .find(|tip| Catalog::at(&home.store, Some(**tip)).is_err())
    {
        let message = format!(
            "no commit of the pool has the files that snapshot {tip:.12} signed, so any change to \
             them since is part of this plan"
        );
        notices.warn(Code::UnsignedEdits, message);
    }
    let hand_edits = Some(Diff::new(signed.root(), pool.files.root()));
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
    home: &Home,
    folder: Option<&Path>,
    base: Option<&str>,
) -> Result<PoolReview> {
    let root = pool_root(home, &Settings::load(home.store.layout())?, folder)?;
    let blank = Catalog::blank(&home.store);
    let base = base.map(|typed| pool_at(home, &root, typed)).transpose()?;
    let review =
        open_pool(home, &blank, &root).and_then(|pool| review_pool(home, &pool, base.as_ref()));
    match review {
        Err(error) if matches!(error.kind(), ErrorKind::Damaged | ErrorKind::InvalidInput) => {
            Ok(PoolReview {
                problems: vec![error.to_string()],
                ..PoolReview::default()
            })
        }
        review => review,
    }
}

/// Returns the problems in the pool's history: snapshots of `base` that it lacks, and signers that
/// it must not have.
fn history_problems(home: &Home, pool: &Pool<'_>, base: Option<&Pool<'_>>) -> Result<Vec<String>> {
    let known = match base {
        Some(base) => base.history.order.iter().copied().collect(),
        None => HashSet::new(),
    };
    let mut problems = Vec::new();
    for id in &known {
        if !pool.history.contains(*id) {
            problems.push(format!(
                "snapshot {id:.12} of the base is missing; merge or rebase onto it"
            ));
        }
    }
    let admission = admit(&home.store, &pool.history, &known, &BTreeSet::new())?;
    for (id, key) in &admission.refused {
        problems.push(format!(
            "snapshot {id:.12} was signed by {key} after its revocation"
        ));
    }
    // Without a base, there is no list of signers to check the first one against.
    if !known.is_empty() {
        for key in &admission.unknown {
            problems.push(format!(
                "{key} signed a snapshot and is not a listed signer; send only plain edits, \
                 without `snapshots/`"
            ));
        }
    }
    Ok(problems)
}

/// Previews committing the files of `pool`, against `base` or else its own last signed state.
fn review_pool(home: &Home, pool: &Pool<'_>, base: Option<&Pool<'_>>) -> Result<PoolReview> {
    let mut problems = history_problems(home, pool, base)?;
    let signed = pool.signed()?;
    problems.extend(wrong_edits(home, &signed, &pool.files)?);
    let secrets = secrets_in_hand_edits(home, &signed, &signed, &pool.files)?;
    problems.extend(secrets.into_iter().map(|need| need.message));
    let mut before = base.map_or_else(|| signed.clone(), |base| base.files.clone());
    before.trust = signed.trust;
    let preview = curate::preview(
        None,
        &before,
        &Settings::default(),
        &home.environment,
        &ReplaceCatalog(pool.files.root()),
        &Vec::new(),
    )?;
    problems.extend(preview.notices.needs.into_iter().map(|need| need.message));
    let is_withdrawn = |difference: &Difference| {
        matches!(
            difference.dir(),
            Some(CatalogDir::Skills | CatalogDir::Pending)
        ) && difference
            .before
            .and_then(Node::as_folder)
            .is_some_and(|tree| preview.after.refusal(tree) != Ok(None))
    };
    if !preview.notices.stops
        && pool
            .files
            .differences(&preview.after)?
            .iter()
            .any(is_withdrawn)
    {
        problems.push("a skill holds content that has been rejected or revoked".into());
    }
    let diffs = diff_changes(home, preview.changes.skills.iter().collect())?;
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

/// Returns the problems in hand edits: changes to derived folders, and conflict markers. Only a
/// file that gains markers counts, since a skill about git may show some.
fn wrong_edits(home: &Home, signed: &Catalog<'_>, files: &Catalog<'_>) -> Result<Vec<String>> {
    let mut problems = Vec::new();
    for difference in signed.differences(files)? {
        if let (
            Some(dir @ (CatalogDir::Bases | CatalogDir::Upstreams | CatalogDir::Patches)),
            Some(skill),
        ) = (difference.dir(), difference.skill())
            && signed.skill(&skill)?.and(files.skill(&skill)?).is_some()
        {
            problems.push(format!(
                "`{}/` has been edited for `{skill}`, and only skillstow writes there; restore \
                 it, and edit `skills/{skill}`",
                dir.name()
            ));
        }
        let (Some(skill), Some(Node::Folder(before)), Some(Node::Folder(after))) =
            (difference.skill(), difference.before, difference.after)
        else {
            continue;
        };
        for file in diff_trees(home, &skill, Some(before), Some(after))?.files {
            let patch = file.patch.unwrap_or_default();
            if file.change == FileChangeKind::Changed
                && patch.contains("\n+<<<<<<< ")
                && patch.contains("\n+>>>>>>> ")
            {
                problems.push(format!(
                    "`{}` of `{skill}` has git's conflict markers; resolve them first",
                    file.path
                ));
            }
        }
    }
    Ok(problems)
}

/// Reads the pool at `root` as it was in the git revision `typed`.
fn pool_at<'a>(home: &'a Home, root: &RealPath, typed: &str) -> Result<Pool<'a>> {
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
        &home.store,
        &git,
        &prefix,
        &commit,
        Limits::default().file_size,
    )
    .read()
}

fn open_pool<'a>(home: &'a Home, ours: &Catalog<'a>, root: &RealPath) -> Result<Pool<'a>> {
    PoolFolder::open(&home.store, root, home.caching())?.read(ours, ours.policy()?.limits.file_size)
}

/// Returns `folder`, or else the pool that the current folder is in, or else this home's pool.
fn pool_root(home: &Home, settings: &Settings, folder: Option<&Path>) -> Result<RealPath> {
    let here = home.environment.real_path(Path::new("."))?;
    let path = folder
        .or_else(|| here.ancestors().find(|folder| PoolFolder::is_at(folder)))
        .or(settings.pool.as_deref())
        .unwrap_or(&here);
    let root = home.environment.real_path(path)?;
    if !PoolFolder::is_at(&root) {
        return Err(Error::not_found(
            format!("`{root}` is not a pool folder"),
            "name one, or make one with `skillstow pool checkout DIR`",
        ));
    }
    Ok(root)
}

/// Compares this home's pool folder with the catalog. Returns `None` if there is no pool.
pub(crate) fn pool_status(home: &Home, current: &HomeState<'_>) -> Result<Option<PoolStatus>> {
    let Some(path) = &current.settings.pool else {
        return Ok(None);
    };
    let path = home.environment.real_path(path)?;
    let mut behind = false;
    let edits = pool_root(home, &current.settings, Some(&path)).and_then(|root| {
        let folder = PoolFolder::open(&home.store, &root, home.caching())?;
        let history = History::load(&home.store, current.head)?;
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
    Ok(Some(PoolStatus {
        path,
        edits: edits.unwrap_or_default(),
        behind,
        problem,
    }))
}
