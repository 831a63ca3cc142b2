//! Implements `recipe check` and `recipe stamp`, which compare the marker with the code and
//! override it.

use super::context::{RecipeOptions, recipe_context};
use crate::home::Home;
use crate::recipe::description::Description;
use crate::recipe::git::Tip;
use crate::recipe::marker::Marker;
use crate::recipe::run::ROOT_VARIABLE;
use crate::recipe::worktree::Worktree;
use crate::util::code::Code;
use crate::util::error::{Error, Result};
use crate::util::notice::Need;

/// Checks that the code came by an upgrade, as a program may do when it starts. Returns what is
/// wrong and the command that repairs it, or `None` if the marker matches the code. It contacts no
/// other machine.
pub(crate) fn check_project(home: &Home) -> Result<Option<Need>> {
    let context = recipe_context(home, RecipeOptions::default())?;
    // An upgrade's own tests may start the program.
    if home.environment.variable(ROOT_VARIABLE) == Some(context.root.as_os_str()) {
        return Ok(None);
    }
    if let Some(need) = context.unfinished()? {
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
        "{fault}, so it did not come to this code by an upgrade; if you know better, `skillstow \
         recipe stamp` overrides this"
    );
    if context.whole_repository().is_ok() {
        return Ok(Some(Need::run(
            Code::NotUpgraded,
            message,
            &["recipe", "upgrade"],
        )));
    }
    let pending = pending_migrations(&description, marker.as_ref());
    if pending.is_empty() {
        return Ok(Some(Need::run(
            Code::NotUpgraded,
            message,
            &["recipe", "stamp"],
        )));
    }
    // Never suggest `stamp` as the command here: run unread, it would skip these for good.
    let message = format!(
        "{message}, once you have made sure that the data has had these migrations: {}",
        pending.join(", ")
    );
    Ok(Some(Need::manual(Code::NotUpgraded, message)))
}

/// What stamping does to the marker.
pub(crate) struct Stamp {
    /// Whether the marker changes.
    pub(crate) is_new: bool,
    /// The migrations that were pending, and now count as done.
    pub(crate) migrations: Vec<String>,
}

/// Vouches that the code is up to date and its migrations are done.
pub(crate) fn stamp_project(home: &Home) -> Result<Stamp> {
    let context = recipe_context(home, RecipeOptions::default())?;
    let _lock = context.lock_project()?;
    if let Some(need) = context.unfinished()? {
        return Err(Error::refused(need, "finish or abort that first"));
    }
    let mut tree = Worktree::open(&context.root)?;
    let earlier = Marker::load(&tree).unwrap_or_default();
    let mut tip = None;
    let mut head = None;
    if let Some(checkout) = context.repository()
        && let Some(commit) = checkout.commit("HEAD")
    {
        let known = earlier.as_ref().and_then(|marker| marker.upstream.clone());
        let known = known.or_else(|| checkout.last_seen(checkout.remotes().first()?, None));
        tip = known.and_then(|tip| {
            Some(Tip {
                commit: checkout.taken_in(&commit, &tip)?,
                ..tip
            })
        });
        if tip.is_none() {
            head = Some(commit);
        }
    }
    let description = Description::of(&tree)?;
    let migrations = pending_migrations(&description, earlier.as_ref());
    let mut marker = Marker::new(&description, tip, earlier);
    marker.head = head;
    marker.save(&mut tree)?;
    let is_new = !tree.changes().is_empty();
    if !home.options.dry_run {
        tree.flush()?;
        context.tidy_state_folder(&context.root)?;
    }
    Ok(Stamp { is_new, migrations })
}

fn pending_migrations(description: &Description, marker: Option<&Marker>) -> Vec<String> {
    let is_done = |id: &String| marker.is_some_and(|marker| marker.migrations.contains(id));
    let ids = description.ids();
    ids.into_iter().filter(|id| !is_done(id)).collect()
}
