//! Git repositories as sources, through the user's own `git` and credentials.
//!
//! A private bare mirror gets one commit and its trees, and then only the blobs that are asked for.
//! Nothing is checked out, so no filter, hook or line-end setting can alter a byte.

pub(crate) mod command;
mod commit;
pub(crate) mod mirror;
pub(crate) mod reader;

use std::sync::Arc;

use mirror::Mirror;

use super::{GitRef, GitUrl, Location, Source, Spelling};
use crate::base::error::{ErrorKind, Result};
use crate::base::progress::{Progress, Task};
use crate::store::Layout;

pub(crate) struct Fetcher<'a> {
    pub(crate) layout: &'a Layout,
    /// Use what the mirror already has, and contact nobody.
    pub(crate) offline: bool,
    /// Whether git and ssh may ask for credentials.
    pub(crate) may_prompt: bool,
    pub(crate) progress: &'a Arc<dyn Progress>,
}

impl Fetcher<'_> {
    pub(super) fn open(&self, url: &GitUrl, reference: Option<&GitRef>) -> Result<Source> {
        let _task = Task::begin(&**self.progress, &format!("Fetching {url}"), None);
        let mirror = Mirror::open(self, url, "source")?;
        let commit = mirror.fetch_commit(reference)?;
        let (listing, contents) = commit::read(mirror, &commit)?;
        let location = Location::Git { url: url.clone(), reference: reference.cloned() };
        Ok(Source { location, commit: Some(commit), listing, contents: Box::new(contents) })
    }

    /// Opens a source as it was typed, and settles where the ref in a page address ends.
    pub(crate) fn open_spelling(&self, spelling: &mut Spelling) -> Result<Source> {
        let failure = match Source::open(&spelling.location, self) {
            Err(error) if error.kind() == ErrorKind::NotFound => error,
            result => return result,
        };
        let Some(longer) = spelling.with_longer_ref() else { return Err(failure) };
        *spelling = longer;
        self.open_spelling(spelling)
            .map_err(|error| if error.kind() == ErrorKind::NotFound { failure } else { error })
    }
}
