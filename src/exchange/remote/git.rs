//! A git repository as a remote. Its default branch is a pool folder.

use super::{Outgoing, Pushed, Remote, unavailable};
use crate::catalog::Catalog;
use crate::catalog::merge::three_way;
use crate::exchange::Offer;
use crate::exchange::pool::git::Commits;
use crate::exchange::pool::push::commit_snapshots;
use crate::git::{FETCH, Git, GitUrl};
use crate::store::History;
use crate::util::error::Result;
use crate::util::failpoint::failpoint;
use crate::util::merge3::Side;
use crate::util::progress::Task;

const FETCHED: &str = "refs/skillstow/fetched";
const OUTGOING: &str = "refs/skillstow/outgoing";

pub(super) fn fetch(remote: &Remote<'_>, url: &GitUrl) -> Result<Offer> {
    let _task = Task::begin(&**remote.fetcher.progress, &format!("Fetching {url}"), None);
    let mirror = remote.fetcher.open_mirror(url, "pool")?;
    let nothing = || {
        unavailable(
            &remote.address,
            "it has no signed snapshot, so nothing has been pushed there",
        )
    };
    let (_, commit) = mirror
        .exclusively(|| fetch_branch(&mirror.git))?
        .ok_or_else(nothing)?;
    let pool = Commits::new(remote.store, &mirror.git, "", &commit, remote.max_blob).read()?;
    if pool.history.order.is_empty() {
        Err(nothing())
    } else {
        pool.offer()
    }
}

pub(super) fn push(
    remote: &Remote<'_>,
    url: &GitUrl,
    &Outgoing {
        head,
        ref superseded,
        ref withheld,
    }: &Outgoing,
    is_dry_run: bool,
) -> Result<Pushed> {
    let _task = Task::begin(
        &**remote.fetcher.progress,
        &format!("Pushing to {url}"),
        None,
    );
    let (store, mirror) = (remote.store, remote.fetcher.open_mirror(url, "pool")?);
    let git = &mirror.git;
    mirror.exclusively(|| {
        let tip = fetch_branch(git)?;
        let pool = tip
            .as_ref()
            .map(|(_, commit)| Commits::new(store, git, "", commit, remote.max_blob).read())
            .transpose()?;
        let history = History::load(store, [head])?;
        let theirs = pool.as_ref().map_or(&[][..], |pool| &pool.history.order);
        let given_up = pool
            .as_ref()
            .map(|pool| pool.history.ancestors(superseded.iter().copied()))
            .unwrap_or_default();
        let count = history.order.len() - theirs.iter().filter(|id| history.contains(**id)).count();
        if theirs
            .iter()
            .any(|id| !history.contains(*id) && !given_up.contains(id))
        {
            return Ok(Pushed::Behind);
        }
        if let Some(pool) = pool.as_ref().filter(|_| count > 0 && superseded.is_empty()) {
            let ours = Catalog::at(store, Some(head))?;
            // Edits that have been committed here, from a clone of the pool, are no longer at risk.
            let has_edits = |catalog: &Catalog<'_>| {
                Ok::<_, crate::util::error::Error>(
                    three_way(&pool.signed()?, catalog, &pool.files, Side::Theirs)?
                        .catalog
                        .root()
                        == catalog.root(),
                )
            };
            let unpushed = history
                .order
                .iter()
                .filter(|id| !pool.history.contains(**id))
                .filter_map(|id| Catalog::at(store, Some(*id)).ok());
            if !std::iter::once(ours)
                .chain(unpushed)
                .any(|catalog| has_edits(&catalog).unwrap_or(false))
            {
                return Ok(Pushed::UnsignedEdits);
            }
        }
        if is_dry_run || count == 0 {
            return Ok(Pushed::Snapshots(count));
        }
        commit_snapshots(
            store,
            git,
            OUTGOING,
            tip.as_ref()
                .map(|(_, commit)| commit.as_str())
                .zip(pool.as_ref()),
            head,
            withheld,
        )?;
        let branch = tip
            .as_ref()
            .map_or_else(|| unborn_branch(git, url), |(branch, _)| Ok(branch.clone()))?;
        failpoint("remote-head")?;
        // Never forced, so a push that came first wins.
        match git.run(
            &["push", "--quiet", "origin", &format!("{OUTGOING}:{branch}")],
            b"",
        ) {
            Err(_) if fetch_branch(git).is_ok_and(|now| now != tip) => Ok(Pushed::Behind),
            pushed => pushed.map(|_| Pushed::Snapshots(count)),
        }
    })
}

/// Fetches the default branch, and returns its name and commit unless the repository is empty.
fn fetch_branch(git: &Git) -> Result<Option<(String, String)>> {
    let listed = git.line(&["ls-remote", "--symref", "origin", "HEAD", "refs/heads/*"])?;
    let rows = || listed.lines().filter_map(|row| row.split_once('\t'));
    let default =
        rows().find_map(|(target, name)| target.strip_prefix("ref: ").filter(|_| name == "HEAD"));
    let branches: Vec<_> = rows()
        .map(|(_, name)| name)
        .filter(|name| name.starts_with("refs/heads/"))
        .collect();
    let usual = ["refs/heads/main", "refs/heads/master"];
    let Some(branch) = default
        .into_iter()
        .chain(usual)
        .chain(branches.iter().copied())
        .find(|name| branches.contains(name))
    else {
        return Ok(None);
    };
    git.run(
        &[&FETCH[..], &["origin", &format!("+{branch}:{FETCHED}")]].concat(),
        b"",
    )?;
    Ok(Some((
        branch.into(),
        git.line(&["rev-parse", "--verify", FETCHED])?,
    )))
}

/// Only a clone learns which branch an empty repository expects.
fn unborn_branch(git: &Git, url: &GitUrl) -> Result<String> {
    let folder = tempfile::tempdir()?;
    git.run(
        &[
            "clone",
            "--quiet",
            "--bare",
            "--template=",
            "--",
            url.expose(),
            &folder.path().to_string_lossy(),
        ],
        b"",
    )?;
    Git::at_git_dir(folder.path()).line(&["symbolic-ref", "HEAD"])
}
