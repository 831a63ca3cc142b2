//! Opens one commit of a repository as a source.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools as _;
use tracing::debug;

use super::contents::CommitContents;
use crate::folder::OpenListing;
use crate::git::{CommitId, GitId, GitRef, GitUrl, Mirror, Release, may_be_short_id};
use crate::object::TreePath;
use crate::source::{Fetcher, Location, Source};
use crate::util::error::Result;
use crate::util::progress::Task;

impl Fetcher<'_> {
    /// Fetches the tip of `reference`, or of the default branch.
    pub(in crate::source) fn open_git(
        &self,
        url: &GitUrl,
        reference: Option<&GitRef>,
    ) -> Result<Source> {
        let _task = Task::begin(&**self.progress, &format!("Fetching {url}"), None);
        let mirror = self.open_mirror(url, "source")?;
        let tip = mirror.fetch_tip(reference, self.cutoff)?;
        let location = Location::Git {
            url: url.clone(),
            reference: reference.cloned(),
        };
        Ok(Source {
            versions: tip.versions,
            ..open_commit(mirror.into(), &tip.commit, location)?
        })
    }

    /// Lists the releases at `location`, if that has a range which a skill's own series of tags may
    /// be meant by. Otherwise nothing is asked.
    pub(crate) fn releases_for(&self, location: &Location) -> Result<Vec<Release>> {
        match location {
            Location::Git {
                url,
                reference: Some(reference),
            } if reference.lacks_series() && (!self.offline || url.is_local()) => {
                self.open_mirror(url, "source")?.releases()
            }
            _ => Ok(Vec::new()),
        }
    }

    /// Replaces a short commit id in `location` with the full one, since a short id may become
    /// ambiguous. The name of a branch or tag stays, even if it looks like an id.
    pub(crate) fn expand_short_id(&self, location: &mut Location) -> Result<()> {
        if let Location::Git {
            url,
            reference: Some(reference),
        } = location
            && may_be_short_id(&reference.to_string())
            && (!self.offline || url.is_local())
        {
            let _task = Task::begin(&**self.progress, &format!("Fetching {url}"), None);
            if let Some(commit) = self
                .open_mirror(url, "source")?
                .expand_short_id(reference)?
            {
                *reference = commit.as_str().parse()?;
            }
        }
        Ok(())
    }
}

/// Opens a `commit` whose trees the mirror has already.
pub(super) fn open_commit(
    mirror: Arc<Mirror>,
    commit: &CommitId,
    location: Location,
) -> Result<Source> {
    let mut listing = OpenListing::new();
    let root = TreePath::default();
    let contents = CommitContents::open_at(mirror, commit, &root, &mut listing)?;
    Ok(Source {
        commit: Some(commit.to_string()),
        ..Source::new(location, listing.into(), contents)
    })
}

impl Source {
    /// Returns those of `commits` that have left the history of this source, as after a forced push.
    /// Only a git source can lose any.
    pub(crate) fn lost_commits(
        &self,
        commits: impl IntoIterator<Item = String>,
    ) -> BTreeSet<String> {
        let (Some(mirror), Some(tip)) = (self.contents.mirror(), &self.commit) else {
            return BTreeSet::new();
        };
        let commits: Vec<_> = commits
            .into_iter()
            .filter_map(|commit| GitId::parse(&commit))
            .unique()
            .collect();
        match mirror.commits_outside(&CommitId::from_output(tip), &commits) {
            Ok(lost) => lost.iter().map(|commit| commit.as_str().into()).collect(),
            Err(error) => {
                // The commits stay recorded, and the next update asks again.
                debug!(%error, "could not look for commits");
                BTreeSet::new()
            }
        }
    }
}
