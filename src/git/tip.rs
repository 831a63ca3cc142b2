//! Finds and fetches the commit that a branch, a tag or a range of versions stands for now.

use itertools::Itertools as _;
use jiff::Timestamp;

use super::id::{CommitId, GitId, may_be_short_id};
use super::mirror::Mirror;
use super::protocol::RemoteRef;
use super::releases::{Release, TagRange};
use super::url::GitRef;
use crate::util::error::{Error, Result};

/// How many tags of a range are fetched in search of one that is old enough.
const MAX_TRIED: usize = 20;
/// How many of the newest tags an error names.
const TAGS_IN_HINT: usize = 5;

/// The commit that a ref has led to.
pub(crate) struct Tip {
    pub(crate) commit: CommitId,
    pub(crate) versions: Versions,
}

/// How the version that was fetched stands among the others of its source.
#[derive(Clone, Default)]
pub(crate) struct Versions {
    /// The tag that has the commit, if a tag or a range was asked for.
    pub(crate) tag: Option<String>,
    /// The newest release, whatever was asked for.
    pub(crate) latest: Option<String>,
    /// The tag, commit or version that was passed over as too new.
    pub(crate) too_new: Option<String>,
}

/// What a name means on the remote.
pub(super) struct ResolvedRef {
    pub(super) best: Candidate,
    /// For a range, its other tags, the newest first.
    older: Vec<Candidate>,
    latest: Option<String>,
    is_branch: bool,
}

#[derive(Clone)]
pub(super) struct Candidate {
    /// A commit, or an annotated tag.
    pub(super) id: GitId,
    tag: Option<String>,
}

impl ResolvedRef {
    fn of_commit(id: GitId) -> Self {
        Self {
            best: Candidate { id, tag: None },
            older: Vec::new(),
            latest: None,
            is_branch: false,
        }
    }
}

impl Mirror {
    /// Fetches the commit that `reference` names, with its trees but no blobs. Without a
    /// `reference`, that is the tip of the default branch.
    pub(crate) fn fetch_commit(&self, reference: Option<&GitRef>) -> Result<CommitId> {
        Ok(self.fetch_tip(reference, None)?.commit)
    }

    /// Like [`Self::fetch_commit`]. If the commit is dated after `cutoff`, a range or a branch yields
    /// its newest one that is not, if it has any.
    pub(crate) fn fetch_tip(
        &self,
        reference: Option<&GitRef>,
        cutoff: Option<Timestamp>,
    ) -> Result<Tip> {
        let name = GitRef::name_or_head(reference);
        if let Some(id) = GitId::parse(&name) {
            let commit = self.fetch_commit_by_id(&id)?;
            return Ok(Tip {
                commit,
                versions: Versions::default(),
            });
        }
        // This ref remembers the tip, for offline use and so that only changes need be sent.
        let key = format!("{:.32}", blake3::hash(name.as_bytes()).to_hex());
        let local = format!("refs/skillstow/{key}");
        let tag_file = self.git.repository.join(format!("tag-of-{key}"));
        if self.offline {
            let commit = self
                .git
                .resolve_commit(&local)
                .map_err(|_| self.needs_network())?;
            let tag = fs_err::read_to_string(tag_file)
                .ok()
                .filter(|tag| !tag.is_empty());
            return Ok(Tip {
                commit,
                versions: Versions {
                    tag,
                    ..Versions::default()
                },
            });
        }

        self.prepare()?;
        let last_seen = self.git.resolve_commit(&local).ok();
        let resolved = self.resolve_on_remote(&name)?;
        let mut tip = self.fetch_candidate(&resolved.best, last_seen.as_ref())?;
        if let Some(cutoff) = cutoff
            && self.date_of(&tip.commit)? > cutoff
            && let Some(older) = self.fetch_older(&resolved, &tip.commit, cutoff)?
        {
            let too_new = tip.versions.tag.unwrap_or_else(|| tip.commit.to_string());
            tip = older;
            tip.versions.too_new = Some(too_new);
        }
        tip.versions.latest = resolved.latest;

        if last_seen.as_ref() == Some(&tip.commit) {
            // Most likely nothing more is needed, and another source may be waiting for the host.
            self.disconnect();
        } else {
            self.exclusively(|| {
                self.git
                    .run(&["update-ref", &local, tip.commit.as_str()], b"")
            })?;
        }
        if tip.versions.tag.is_some() || tag_file.exists() {
            fs_err::write(tag_file, tip.versions.tag.as_deref().unwrap_or_default())?;
        }
        Ok(tip)
    }

    fn fetch_candidate(&self, candidate: &Candidate, last_seen: Option<&CommitId>) -> Result<Tip> {
        let commit = match last_seen {
            Some(commit) if commit.as_str() == candidate.id.as_str() => commit.clone(),
            _ => {
                let haves = Vec::from_iter(last_seen.cloned());
                self.exclusively(|| self.receive_commit(&candidate.id, &haves))?
            }
        };
        Ok(Tip {
            commit,
            versions: Versions {
                tag: candidate.tag.clone(),
                ..Versions::default()
            },
        })
    }

    /// Fetches the newest commit before `newest` that is not dated after `cutoff`.
    fn fetch_older(
        &self,
        resolved: &ResolvedRef,
        newest: &CommitId,
        cutoff: Timestamp,
    ) -> Result<Option<Tip>> {
        let mut candidates = resolved.older.clone();
        if resolved.is_branch {
            let id = self.last_commit_until(newest, cutoff)?;
            candidates.extend(id.map(|id| Candidate { id, tag: None }));
        }
        for candidate in candidates.iter().take(MAX_TRIED) {
            let tip = self.fetch_candidate(candidate, None)?;
            if self.date_of(&tip.commit)? <= cutoff {
                return Ok(Some(tip));
            }
        }
        Ok(None)
    }

    /// Returns the date that the committer has given a commit of the mirror.
    pub(crate) fn date_of(&self, commit: &CommitId) -> Result<Timestamp> {
        let arguments = ["rev-list", "--no-walk", "--timestamp", commit.as_str()];
        let row = self.git.line(&arguments)?;
        let seconds = row
            .split(' ')
            .next()
            .and_then(|seconds| seconds.parse().ok());
        // A date that cannot be read must not pass for an old one.
        let date = seconds.and_then(|seconds| Timestamp::from_second(seconds).ok());
        Ok(date.unwrap_or(Timestamp::MAX))
    }

    /// Lists the remote's tags that name versions.
    pub(crate) fn releases(&self) -> Result<Vec<Release>> {
        self.prepare()?;
        let refs = self.remote.list_refs(&self.git, &["refs/tags/".into()])?;
        Ok(releases_among(&refs))
    }

    /// Returns the commit whose id begins with `reference`, or `None` if that names a ref.
    pub(crate) fn expand_short_id(&self, reference: &GitRef) -> Result<Option<GitId>> {
        self.prepare()?;
        let name = reference.to_string();
        match find_ref(
            &self.remote.list_refs(&self.git, &full_names(&name))?,
            &name,
        ) {
            Some(_) => Ok(None),
            None => self.find_short_id(&name).map(Some),
        }
    }

    /// Looks up a ref, a range, or a full or short commit id. A ref wins over a range of its name.
    pub(super) fn resolve_on_remote(&self, name: &str) -> Result<ResolvedRef> {
        if let Some(id) = GitId::parse(name) {
            return Ok(ResolvedRef::of_commit(id));
        }
        let range = TagRange::parse(name);
        let mut prefixes = Vec::new();
        if name.parse::<GitRef>().is_ok() {
            prefixes = full_names(name);
        }
        if range.is_some() || Release::parse(name).is_some() {
            prefixes.push("refs/tags/".into());
        }
        let refs = self.remote.list_refs(&self.git, &prefixes)?;

        if let Some(found) = find_ref(&refs, name) {
            let tag = found.name.strip_prefix("refs/tags/");
            let release = tag.and_then(Release::parse);
            return Ok(ResolvedRef {
                best: Candidate {
                    id: found.id.clone(),
                    tag: tag.map(String::from),
                },
                older: Vec::new(),
                latest: release
                    .map(|release| release.latest_among(&releases_among(&refs)).tag.clone()),
                is_branch: tag.is_none(),
            });
        }
        match range {
            Some(range) => self.resolve_range(&range, &refs),
            None if may_be_short_id(name) => Ok(ResolvedRef::of_commit(self.find_short_id(name)?)),
            None => Err(self.missing_ref(name)),
        }
    }

    fn resolve_range(&self, range: &TagRange, refs: &[RemoteRef]) -> Result<ResolvedRef> {
        let mut releases = releases_among(refs);
        releases.sort_by_key(|release| std::cmp::Reverse(release.order()));
        let series = range.series_among(&releases).map_err(|all| {
            let first = all.first().copied().unwrap_or_default();
            Error::not_found(
                format!(
                    "`{}` has tags for each of {:.200}",
                    self.url,
                    all.iter().join(", ")
                ),
                format!("name one, as in `#{first}@{}`", range.text),
            )
        })?;

        let mut admitted = Vec::from_iter(&releases);
        admitted.retain(|release| release.series == series && range.admits(release));
        let mut candidates = admitted.iter().filter_map(|release| {
            let found = find_ref(refs, &format!("refs/tags/{}", release.tag))?;
            Some(Candidate {
                id: found.id.clone(),
                tag: Some(release.tag.clone()),
            })
        });
        let (Some(newest), Some(best)) = (admitted.first(), candidates.next()) else {
            let tags = releases
                .iter()
                .take(TAGS_IN_HINT)
                .map(|release| &release.tag)
                .join(", ");
            let hint = if tags.is_empty() {
                "it has no tag such as `v1.2.0`; leave out the range to follow its default branch"
                    .into()
            } else {
                format!("its newest are {tags}")
            };
            return Err(Error::not_found(
                format!("`{}` has no tag that matches `{}`", self.url, range.text),
                hint,
            ));
        };
        Ok(ResolvedRef {
            best,
            older: candidates.take(MAX_TRIED).collect(),
            latest: Some(newest.latest_among(&releases).tag.clone()),
            is_branch: false,
        })
    }
}

/// Lists the refs that `name` may mean, in the order in which git tries them.
fn full_names(name: &str) -> Vec<String> {
    vec![
        name.to_owned(),
        format!("refs/{name}"),
        format!("refs/tags/{name}"),
        format!("refs/heads/{name}"),
        format!("refs/remotes/{name}"),
        format!("refs/remotes/{name}/HEAD"),
    ]
}

fn find_ref<'r>(refs: &'r [RemoteRef], name: &str) -> Option<&'r RemoteRef> {
    full_names(name)
        .iter()
        .find_map(|full| refs.iter().find(|found| found.name == *full))
}

fn releases_among(refs: &[RemoteRef]) -> Vec<Release> {
    let tags = refs
        .iter()
        .filter_map(|found| found.name.strip_prefix("refs/tags/"));
    tags.filter_map(Release::parse).collect()
}
