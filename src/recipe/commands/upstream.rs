//! Which commit is upstream, and whether this checkout came to its code by an upgrade.

use std::path::Path;

use super::{RecipeContext, RecipeOptions, recipe_context};
use crate::git::without_credentials;
use crate::home::Home;
use crate::recipe::git::{Checkout, Tip};
use crate::recipe::run::ROOT_VARIABLE;
use crate::recipe::upstream::{Description, Marker};
use crate::recipe::worktree::Worktree;
use crate::util::code::Code;
use crate::util::error::{Error, Result};
use crate::util::notice::Need;

/// The start-up tripwire. It gives what is wrong, with the command that repairs it, unless the marker
/// matches the code. It contacts no other machine.
pub(crate) fn check_project(home: &Home) -> Result<Option<Need>> {
    let context = recipe_context(home, RecipeOptions::default())?;
    // An upgrade's own tests may start the program.
    if home.environment.variable(ROOT_VARIABLE) == Some(context.root.as_os_str()) {
        return Ok(None);
    } else if let Some(need) = context.unfinished()? {
        return Ok(Some(need));
    }
    let tree = Worktree::open(&context.root)?;
    let description = Description::of(&tree)?;
    let marker = Marker::load(&tree)?;
    let fault = match &marker {
        Some(marker) => marker.mismatch(&description, context.repository().as_ref()),
        None => Some("this checkout has no marker".into()),
    };
    let Some(fault) = fault else { return Ok(None) };
    let message = format!(
        "{fault}, so it did not come to this code by an upgrade; if you know better, `skillstow recipe stamp` overrides this"
    );
    if context.whole_repository().is_ok() {
        return Ok(Some(Need::run(Code::NotUpgraded, message, &["recipe", "upgrade"])));
    }
    let done = marker.map(|marker| marker.migrations).unwrap_or_default();
    let pending = Vec::from_iter(&description.ids() - &done);
    if pending.is_empty() {
        return Ok(Some(Need::run(Code::NotUpgraded, message, &["recipe", "stamp"])));
    }
    // Never suggest `stamp` as the command here: run unread, it would skip these for good.
    let message = format!(
        "{message}, once you have made sure that the data has had these migrations: {}",
        pending.join(", ")
    );
    Ok(Some(Need::manual(Code::NotUpgraded, message)))
}

/// Vouches that the code is up to date and its migrations are done. Returns whether that changes the marker.
pub(crate) fn stamp_project(home: &Home) -> Result<bool> {
    let context = recipe_context(home, RecipeOptions::default())?;
    let _lock = context.lock_project()?;
    if let Some(need) = context.unfinished()? {
        return Err(Error::refused(need, "finish or abort that first"));
    }
    let mut tree = Worktree::open(&context.root)?;
    let earlier = Marker::load(&tree).unwrap_or_default();
    let (mut tip, mut head) = (None, None);
    if let Some((checkout, commit)) = context
        .repository()
        .and_then(|checkout| checkout.commit("HEAD").map(|commit| (checkout, commit)))
    {
        let known = earlier.as_ref().and_then(|marker| marker.upstream.clone());
        let known = known.or_else(|| checkout.last_seen(checkout.remotes().first()?, None));
        tip = known.and_then(|tip| Some(Tip { commit: checkout.taken_in(&commit, &tip)?, ..tip }));
        head = tip.is_none().then_some(commit);
    }
    let mut marker = Marker::new(&Description::of(&tree)?, tip, earlier);
    marker.head = head;
    marker.save(&mut tree)?;
    let is_new = !tree.changes().is_empty();
    if !home.options.dry_run {
        tree.flush().and_then(|()| context.tidy(&context.root))?;
    }
    Ok(is_new)
}

impl RecipeContext<'_> {
    pub(crate) fn unfinished(&self) -> Result<Option<Need>> {
        Ok(self.notes()?.unfinished())
    }

    /// The one that was named, else that of the last upgrade, else the likeliest remote's. Unset if there is no remote.
    pub(crate) fn upstream(&self, checkout: &Checkout) -> Result<Option<Tip>> {
        let (remotes, last) = (
            checkout.remotes(),
            Marker::load(&Worktree::open(&self.root)?)?.and_then(|marker| marker.upstream),
        );
        let last = last
            .and_then(|tip| Some((tip.remote.filter(|name| remotes.contains(name))?, tip.branch)));
        // A remote of that name may have been added since, where `origin` was all there was.
        let last = last.filter(|(remote, _)| remote != "origin" || remotes.first() == Some(remote));
        let (remote, branch) = match &self.options.upstream {
            Some(typed) => match (
                typed.rsplit_once('#'),
                checkout.commit(typed).filter(|_| !remotes.contains(typed)),
            ) {
                (Some((remote, branch)), _) => (remote.into(), Some(branch.into())),
                (None, Some(commit)) => {
                    return Ok(Some(Tip { commit, remote: None, branch: None }));
                }
                (None, None) => (typed.clone(), None),
            },
            None => match last.or_else(|| Some((remotes.first()?.clone(), None))) {
                Some(found) => found,
                None => return Ok(None),
            },
        };
        let folder = self
            .home
            .environment
            .absolute(Path::new(&remote))
            .filter(|path| path.is_dir() && !remotes.contains(&remote));
        let tip = checkout.fetch(
            &folder.map_or_else(|| remote.clone(), |path| path.display().to_string()),
            branch.as_deref(),
        )?;
        tip.map(Some).ok_or_else(|| {
            let what =
                branch.map_or_else(|| "default branch".into(), |name| format!("branch `{name}`"));
            Error::not_found(
                format!("no {what} of `{}` is known", without_credentials(&remote)),
                "name one with `--upstream REMOTE#BRANCH`, without `--offline`",
            )
        })
    }

    /// A repository without a remote is its own upstream.
    pub(crate) fn upstream_or_head(&self, checkout: &Checkout) -> Result<Tip> {
        self.upstream(checkout)?
            .map_or_else(|| Ok(Tip { commit: checkout.head()?, remote: None, branch: None }), Ok)
    }
}
