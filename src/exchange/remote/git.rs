//! A git repository as a remote. Its default branch is a pool folder.

use super::address::unavailable;
use super::types::{Outgoing, PushMode, Pushed, Remote};
use crate::catalog::Catalog;
use crate::catalog::merge::three_way;
use crate::exchange::Offer;
use crate::exchange::pool::Pool;
use crate::exchange::pool::git::Commits;
use crate::exchange::pool::push::{BaseCommit, commit_snapshots};
use crate::git::{FETCH, Git, GitUrl, Mirror, ObjectFormat};
use crate::object::SnapshotId;
use crate::store::{History, Store};
use crate::util::error::Result;
use crate::util::failpoint::failpoint;
use crate::util::merge3::Side;
use crate::util::progress::Task;

const FETCHED: &str = "refs/skillstow/fetched";
const OUTGOING: &str = "refs/skillstow/outgoing";

/// The default branch of the remote, as it was when it was fetched.
#[derive(PartialEq)]
struct Branch {
    /// The full name, such as `refs/heads/main`.
    name: String,
    commit: String,
}

pub(super) fn fetch(remote: &Remote<'_>, url: &GitUrl) -> Result<Offer> {
    let _task = Task::begin(&**remote.fetcher.progress, &format!("Fetching {url}"), None);
    let mirror = remote.fetcher.open_mirror(url, "pool")?;
    if let Some(branch) = mirror.exclusively(|| fetch_branch(&mirror))? {
        let pool = read_pool(remote, &mirror.git, &branch)?;
        if !pool.history.order.is_empty() {
            return pool.offer();
        }
    }
    Err(unavailable(
        &remote.address,
        "it has no signed snapshot, so nothing has been pushed there",
    ))
}

pub(super) fn push(
    remote: &Remote<'_>,
    url: &GitUrl,
    outgoing: &Outgoing,
    mode: PushMode,
) -> Result<Pushed> {
    let _task = Task::begin(
        &**remote.fetcher.progress,
        &format!("Pushing to {url}"),
        None,
    );
    let mirror = remote.fetcher.open_mirror(url, "pool")?;
    let git = &mirror.git;
    mirror.exclusively(|| {
        let branch = fetch_branch(&mirror)?;
        let base = match &branch {
            Some(branch) => Some(BaseCommit {
                commit: &branch.commit,
                pool: read_pool(remote, git, branch)?,
            }),
            None => None,
        };
        let pool = base.as_ref().map(|base| &base.pool);
        let count = match check_push(remote.store, outgoing, pool)? {
            Pushed::Snapshots(count) if count > 0 && mode == PushMode::Send => count,
            outcome => return Ok(outcome),
        };
        let name = match &branch {
            Some(branch) => branch.name.clone(),
            None => prepare_first_push(&mirror)?,
        };
        commit_snapshots(
            remote.store,
            git,
            OUTGOING,
            base.as_ref(),
            outgoing.head,
            &outgoing.withheld,
        )?;
        if push_outgoing(&mirror, &name, branch.as_ref())? {
            Ok(Pushed::Snapshots(count))
        } else {
            Ok(Pushed::Behind)
        }
    })
}

fn read_pool<'a>(remote: &Remote<'a>, git: &Git, branch: &Branch) -> Result<Pool<'a>> {
    Commits::new(remote.store, git, "", &branch.commit, remote.max_blob).read()
}

/// Works out what a push onto `pool` would come to. An empty repository has no pool.
fn check_push(store: &Store, outgoing: &Outgoing, pool: Option<&Pool<'_>>) -> Result<Pushed> {
    let history = History::load(store, [outgoing.head])?;
    let mut count = history.order.len();
    let Some(pool) = pool else {
        return Ok(Pushed::Snapshots(count));
    };
    let discarded = pool.history.ancestors(outgoing.superseded.iter().copied());
    for id in &pool.history.order {
        if history.contains(*id) {
            count -= 1;
        } else if !discarded.contains(id) {
            return Ok(Pushed::Behind);
        }
    }
    if count > 0
        && outgoing.superseded.is_empty()
        && would_lose_edits(store, pool, &history, outgoing.head)?
    {
        return Ok(Pushed::UnsignedEdits);
    }
    Ok(Pushed::Snapshots(count))
}

/// Whether `pool` has hand edits that are in none of the revisions about to be pushed. Edits that
/// have been committed here, from a clone of the pool, are no longer at risk.
fn would_lose_edits(
    store: &Store,
    pool: &Pool<'_>,
    history: &History,
    head: SnapshotId,
) -> Result<bool> {
    if includes_edits(&Catalog::at(store, Some(head))?, pool).unwrap_or(false) {
        return Ok(false);
    }
    for id in &history.order {
        if !pool.history.contains(*id)
            && let Ok(catalog) = Catalog::at(store, Some(*id))
            && includes_edits(&catalog, pool).unwrap_or(false)
        {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whether merging the pool's hand edits into `catalog` would change nothing.
fn includes_edits(catalog: &Catalog<'_>, pool: &Pool<'_>) -> Result<bool> {
    let merged = three_way(&pool.signed()?, catalog, &pool.files, Side::Theirs)?;
    Ok(merged.catalog.root() == catalog.root())
}

/// Pushes the commits at [`OUTGOING`] to the branch `name`. Returns false if the remote has moved
/// since `fetched`.
fn push_outgoing(mirror: &Mirror, name: &str, fetched: Option<&Branch>) -> Result<bool> {
    failpoint("remote-head")?;
    // Never forced, so a push that came first wins.
    let refspec = format!("{OUTGOING}:{name}");
    match mirror.run_on_remote(&["push", "--quiet", "--progress", "origin", &refspec]) {
        Ok(_) => Ok(true),
        Err(_) if fetch_branch(mirror).is_ok_and(|now| now.as_ref() != fetched) => Ok(false),
        Err(error) => Err(error),
    }
}

/// Fetches the default branch. Returns `None` if the repository is empty.
fn fetch_branch(mirror: &Mirror) -> Result<Option<Branch>> {
    let listing =
        mirror.run_on_remote(&["ls-remote", "--symref", "origin", "HEAD", "refs/heads/*"])?;
    let Some(name) = default_branch(&listing) else {
        return Ok(None);
    };
    if let Some(format) = listing.split_whitespace().find_map(ObjectFormat::of_id) {
        mirror.use_format(format)?;
    }
    let refspec = format!("+{name}:{FETCHED}");
    let mut arguments = FETCH.to_vec();
    arguments.extend(["origin", &refspec]);
    mirror.run_on_remote(&arguments)?;
    Ok(Some(Branch {
        name: name.into(),
        commit: mirror.git.line(&["rev-parse", "--verify", FETCHED])?,
    }))
}

/// Picks a branch from the output of `git ls-remote --symref`: the one that `HEAD` names, or else
/// `main`, `master` or the first.
fn default_branch(listing: &str) -> Option<&str> {
    let mut head = None;
    let mut branches = Vec::new();
    for (target, name) in listing.lines().filter_map(|line| line.split_once('\t')) {
        if name == "HEAD" && head.is_none() {
            head = target.strip_prefix("ref: ");
        } else if name.starts_with("refs/heads/") {
            branches.push(name);
        }
    }
    let mut preferred = head
        .into_iter()
        .chain(["refs/heads/main", "refs/heads/master"]);
    preferred
        .find(|name| branches.contains(name))
        .or(branches.first().copied())
}

/// Gives the mirror the object format of its empty remote, and returns the name of the branch that
/// the remote expects. Only a clone can learn those.
fn prepare_first_push(mirror: &Mirror) -> Result<String> {
    let folder = tempfile::tempdir()?;
    mirror.run_on_remote(&[
        "clone",
        "--quiet",
        "--bare",
        "--template=",
        "--",
        mirror.url.expose(),
        &folder.path().to_string_lossy(),
    ])?;
    let clone = Git::at_git_dir(folder.path());
    mirror.use_format(clone.object_format())?;
    clone.line(&["symbolic-ref", "HEAD"])
}
