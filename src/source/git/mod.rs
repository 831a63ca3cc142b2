//! Git repositories as sources, through the user's own `git` and credentials.
//!
//! A private bare mirror gets one commit and its trees, and then only the blobs that are asked for.
//! Nothing is checked out, so no filter, hook or line-end setting can alter a byte.

pub(crate) mod command;
mod commit;
pub(super) mod history;
pub(crate) mod mirror;
pub(crate) mod reader;
pub(crate) mod repository;

use self::mirror::Mirror;
use super::{Fetcher, GitRef, GitUrl, Location, Source};
use crate::util::error::Result;
use crate::util::progress::Task;

impl Fetcher<'_> {
    pub(super) fn open_git(&self, url: &GitUrl, reference: Option<&GitRef>) -> Result<Source> {
        let _task = Task::begin(&**self.progress, &format!("Fetching {url}"), None);
        let mirror = Mirror::open(self, url, "source")?;
        let commit = mirror.fetch_commit(reference)?;
        let (listing, contents) = commit::read(mirror.into(), &commit)?;
        let location = Location::Git { url: url.clone(), reference: reference.cloned() };
        Ok(Source { commit: Some(commit), ..Source::new(location, listing, contents) })
    }
}
