//! Fetches commits, histories and blobs into a [`Mirror`].

use std::collections::HashSet;

use itertools::Itertools as _;
use jiff::Timestamp;

use super::command::MISSING_REF_HINT;
use super::id::{CommitId, GitId};
use super::mirror::Mirror;
use super::network::may_pass_on_retry;
use super::protocol::{Filter, PackRequest, Wanted};
use super::url::GitRef;
use crate::util::error::{Cause, Error, ErrorKind, Result};

/// The branches and tags whose history is to be fetched.
#[derive(Clone, Copy)]
pub(crate) enum Tips<'a> {
    /// One ref or commit. `None` stands for the default branch.
    One(Option<&'a GitRef>),
    All,
}

impl Mirror {
    pub(super) fn fetch_commit_by_id(&self, id: &GitId) -> Result<CommitId> {
        if self.offline {
            return self
                .git
                .resolve_commit(id.as_str())
                .map_err(|_| self.needs_network());
        }
        self.exclusively(|| self.receive_commit(id, &[]))
    }

    /// Fetches the commit or tag `id` unless the mirror has it, and returns the commit.
    pub(super) fn receive_commit(&self, id: &GitId, haves: &[CommitId]) -> Result<CommitId> {
        if let Ok(commit) = self.git.resolve_commit(id.as_str()) {
            return Ok(commit);
        }
        let request = PackRequest {
            wants: std::slice::from_ref(id),
            haves,
            kind: Wanted::Commits,
            filter: Filter::Blobs,
        };
        match self.receive(request) {
            // Some servers send only what a branch or tag points at, with all that leads there.
            Err(error) if error.cause() == Cause::UnadvertisedObject => {
                self.receive(PackRequest {
                    wants: &self.all_tips()?,
                    haves: &[],
                    kind: Wanted::Histories,
                    filter: Filter::Nothing,
                })?;
            }
            result => result?,
        }
        self.git
            .resolve_commit(id.as_str())
            .map_err(|_| self.missing_ref(id.as_str()))
    }

    /// Fetches all commits that lead to `tips`, with their trees but no blobs. Returns the ids of
    /// the tips.
    pub(crate) fn fetch_history(&self, tips: Tips<'_>) -> Result<Vec<GitId>> {
        self.fetch_history_without(Filter::Blobs, tips)
    }

    fn fetch_history_without(&self, filter: Filter, tips: Tips<'_>) -> Result<Vec<GitId>> {
        self.prepare()?;
        let tips = match tips {
            Tips::One(reference) => vec![
                self.resolve_on_remote(&GitRef::name_or_head(reference))?
                    .best
                    .id,
            ],
            Tips::All => self.all_tips()?,
        };
        self.exclusively(|| {
            // Each tip that has been fetched has a ref, which vouches for its whole history.
            let known = self
                .git
                .line(&["for-each-ref", "--format=%(objectname)"])
                .unwrap_or_default();
            let known: HashSet<_> = known.lines().collect();
            let mut wants = tips.clone();
            wants.retain(|id| !known.contains(id.as_str()));
            let haves: Vec<_> = known.into_iter().map(CommitId::from_output).collect();
            self.receive(PackRequest {
                wants: &wants,
                haves: &haves,
                kind: Wanted::Histories,
                filter,
            })?;
            let mut updates = String::new();
            for id in wants.iter().map(GitId::as_str) {
                updates += &format!("update refs/skillstow/{id} {id}\n");
            }
            self.git.run(&["update-ref", "--stdin"], updates.as_bytes())
        })?;
        Ok(tips)
    }

    /// Returns the ids of the blobs of `commit` that the mirror lacks.
    pub(crate) fn missing_blobs(&self, commit: &CommitId) -> Result<HashSet<String>> {
        let list = [
            "rev-list",
            "--objects",
            "--no-walk",
            "--no-object-names",
            "--missing=print",
        ];
        let rows = self.git.line(&[&list[..], &[commit.as_str()]].concat())?;
        Ok(rows
            .lines()
            .filter_map(|row| row.strip_prefix('?'))
            .map(String::from)
            .collect())
    }

    /// Fetches `blobs` of `commit` in one round trip.
    pub(crate) fn fetch_blobs(&self, commit: &CommitId, blobs: &[GitId]) -> Result<()> {
        self.fetch_blobs_of(
            Wanted::Commits,
            GitId::parse(commit.as_str()).as_slice(),
            blobs,
        )
    }

    /// Fetches `blobs` from the history of `tips` in one round trip.
    pub(crate) fn fetch_past_blobs(&self, tips: &[GitId], blobs: &[GitId]) -> Result<()> {
        self.fetch_blobs_of(Wanted::Histories, tips, blobs)
    }

    /// Fetches `blobs`, or else all of the `commits` that hold them.
    fn fetch_blobs_of(&self, kind: Wanted, commits: &[GitId], blobs: &[GitId]) -> Result<()> {
        self.prepare()?;
        let by_id = PackRequest {
            wants: blobs,
            haves: &[],
            kind: Wanted::Blobs,
            filter: Filter::Blobs,
        };
        let whole = PackRequest {
            wants: commits,
            haves: &[],
            kind,
            filter: Filter::Nothing,
        };
        self.exclusively(|| match self.remote.fetch(&self.git, by_id) {
            // Some servers filter, yet refuse to send an object by its id.
            Err(error) if error.kind() == ErrorKind::NotFound => {
                self.remote.fetch(&self.git, whole).map_err(|_| error)
            }
            result => result,
        })
    }

    /// Returns those of `commits` that the remote's history of `tip` does not include.
    pub(crate) fn commits_outside(&self, tip: &CommitId, commits: &[GitId]) -> Result<Vec<GitId>> {
        // The history of one tip never changes, so what is in it is noted to save a round trip.
        let notes = self.git.repository.join("ancestors");
        let is_noted = |commit: &GitId| {
            fs_err::read_to_string(notes.join(commit.as_str()))
                .is_ok_and(|noted| noted == tip.as_str())
        };
        let mut unknown = commits.to_vec();
        unknown.retain(|commit| commit.as_str() != tip.as_str() && !is_noted(commit));
        if unknown.is_empty() {
            return Ok(Vec::new());
        }

        self.prepare()?;
        let mut outside = Vec::new();
        match self.remote.history_has(&self.git, tip, &unknown)? {
            Some(true) => {}
            Some(false) if unknown.len() == 1 => outside.clone_from(&unknown),
            Some(false) => {
                for commit in &unknown {
                    outside.extend(self.commits_outside(tip, std::slice::from_ref(commit))?);
                }
            }
            None => {
                let history = self.list_commits(Tips::One(Some(&tip.as_str().parse()?)), &[])?;
                outside.extend(
                    unknown
                        .iter()
                        .filter(|commit| !history.contains(commit))
                        .cloned(),
                );
            }
        }
        fs_err::create_dir_all(&notes)?;
        for commit in unknown.iter().filter(|commit| !outside.contains(commit)) {
            fs_err::write(notes.join(commit.as_str()), tip.as_str())?;
        }
        Ok(outside)
    }

    /// Returns the ids of all branches and tags of the remote.
    fn all_tips(&self) -> Result<Vec<GitId>> {
        let prefixes = ["HEAD", "refs/heads/", "refs/tags/"].map(String::from);
        let mut refs = self.remote.list_refs(&self.git, &prefixes)?;
        refs.retain(|found| prefixes.iter().any(|prefix| found.name.starts_with(prefix)));
        if refs.is_empty() {
            return Err(self.missing_ref("HEAD"));
        }
        Ok(refs.into_iter().map(|found| found.id).unique().collect())
    }

    /// Finds the one commit whose id begins with `prefix`. No server does that for a client.
    pub(super) fn find_short_id(&self, prefix: &str) -> Result<GitId> {
        let lower_case = prefix.to_ascii_lowercase();
        let mut commits = self.list_commits(Tips::All, &[])?;
        commits.retain(|commit| commit.as_str().starts_with(&lower_case));
        match &commits[..] {
            [] => Err(self.missing_ref(prefix)),
            [commit] => Ok(commit.clone()),
            _ => Err(Error::invalid(
                format!(
                    "{} commits of `{}` begin with `{prefix}`",
                    commits.len(),
                    self.url
                ),
                "give more digits of the commit's id",
            )),
        }
    }

    /// Returns the newest commit that a branch had before `tip`, among those not dated after `cutoff`.
    pub(super) fn last_commit_until(
        &self,
        tip: &CommitId,
        cutoff: Timestamp,
    ) -> Result<Option<GitId>> {
        let until = format!("--min-age={}", cutoff.as_second());
        let options = ["--first-parent", "--max-count=1", &until];
        Ok(self
            .list_commits(Tips::One(Some(&tip.as_str().parse()?)), &options)?
            .pop())
    }

    /// Lists the commits that lead to `tips`, with these `options` of `git rev-list`. They are fetched
    /// without their files.
    fn list_commits(&self, tips: Tips<'_>, options: &[&str]) -> Result<Vec<GitId>> {
        let mirror = self.inner("commits", &self.url);
        let tips = match mirror.fetch_history_without(Filter::TreesAndBlobs, tips) {
            // A server may allow only some filters.
            Err(error) if error.cause() == Cause::FilterRefused => mirror.fetch_history(tips)?,
            result => result?,
        };
        let input: String = tips.iter().flat_map(|id| [id.as_str(), "\n"]).collect();
        let rows = mirror
            .git
            .run(
                &[&["rev-list", "--stdin"], options].concat(),
                input.as_bytes(),
            )
            .inspect_err(|_| mirror.mark_damaged())?;
        Ok(String::from_utf8_lossy(&rows)
            .lines()
            .filter_map(GitId::parse)
            .collect())
    }

    /// Fetches commits into the mirror, whose lock must be held. If what the mirror has already
    /// gets in the way, they are fetched again without relying on that.
    fn receive(&self, request: PackRequest<'_>) -> Result<()> {
        let Some(first) = request.wants.first() else {
            return Ok(());
        };
        let afresh = PackRequest {
            haves: &[],
            ..request
        };
        if first.format() != self.format() {
            self.recreate(first.format())?;
            return self.remote.fetch(&self.git, afresh);
        }
        let error = match self.remote.fetch(&self.git, request) {
            Err(error) if may_pass_on_retry(&error) => error,
            result => return result,
        };
        if self.is_damaged() {
            self.recreate(first.format())?;
        } else if request.haves.is_empty() {
            return Err(error);
        }
        self.remote.fetch(&self.git, afresh)
    }

    pub(super) fn missing_ref(&self, name: &str) -> Error {
        let message = format!("`{}` has no branch, tag or commit `{name}`", self.url);
        Error::not_found(message, MISSING_REF_HINT)
    }
}
