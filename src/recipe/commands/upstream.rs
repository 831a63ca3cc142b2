//! Decides which commit is a project's upstream, and fetches it.

use std::path::Path;

use super::context::RecipeContext;
use crate::git::without_credentials;
use crate::platform::conventions::PathText as _;
use crate::recipe::git::{Checkout, Tip};
use crate::recipe::marker::Marker;
use crate::recipe::worktree::Worktree;
use crate::util::error::{Error, Result};

impl RecipeContext<'_> {
    /// Returns the upstream that the user named, else that of the last upgrade, else that of the
    /// likeliest remote. A repository without a remote is its own upstream.
    pub(super) fn upstream_or_head(&self, checkout: &Checkout) -> Result<Tip> {
        let remotes = checkout.remotes();
        let last = Marker::load(&Worktree::open(&self.root)?)?.and_then(|marker| marker.upstream);
        if let Some(typed) = &self.options.upstream {
            if let Some((remote, branch)) = typed.rsplit_once('#') {
                return self.fetch_tip(checkout, &remotes, remote, Some(branch));
            }
            if !remotes.contains(typed)
                && let Some(commit) = checkout.commit(typed)
            {
                return Ok(Tip {
                    commit,
                    remote: None,
                    branch: None,
                });
            }
            return self.fetch_tip(checkout, &remotes, typed, None);
        }

        let Some(likeliest) = remotes.first() else {
            return Ok(Tip {
                commit: checkout.head()?,
                remote: None,
                branch: None,
            });
        };
        // Where `origin` was all there was, a remote named `upstream` may have been added since.
        if let Some(Tip {
            remote: Some(remote),
            branch,
            ..
        }) = last
            && remotes.contains(&remote)
            && (remote != "origin" || remote == *likeliest)
        {
            return self.fetch_tip(checkout, &remotes, &remote, branch.as_deref());
        }
        self.fetch_tip(checkout, &remotes, likeliest, None)
    }

    /// Fetches a branch of `remote`, which is one of `remotes`, a folder, or an address.
    fn fetch_tip(
        &self,
        checkout: &Checkout,
        remotes: &[String],
        remote: &str,
        branch: Option<&str>,
    ) -> Result<Tip> {
        // Git runs at the project's root, where a relative path would mean another folder.
        let address = match self.home.environment.absolute(Path::new(remote)) {
            Some(path) if path.is_dir() && remotes.iter().all(|name| name != remote) => {
                path.with_slashes()
            }
            _ => remote.to_owned(),
        };
        checkout.fetch(&address, branch)?.ok_or_else(|| {
            let what = match branch {
                Some(name) => format!("branch `{name}`"),
                None => "default branch".into(),
            };
            Error::not_found(
                format!("no {what} of `{}` is known", without_credentials(remote)),
                "name one with `--upstream REMOTE#BRANCH`, without `--offline`",
            )
        })
    }
}
