//! `purge`: erasing trees from the catalog, from history and from all that was made of them.
//!
//! No snapshot is rewritten, so every signature stays valid. A revision keeps the id of a purged
//! tree, and the store is told to do without its content. The work has three parts:
//!
//! 1. `content` reads the trees, to know them again in other places.
//! 2. `find` searches the home for those places, which the plan names.
//! 3. `home::erasure` notes them in a journal before the catalog changes, and erases them
//!    afterwards.

pub(crate) mod content;
pub(crate) mod find;
pub(crate) mod revisions;
pub(crate) mod warnings;

use std::collections::BTreeSet;

use content::Content;
use revisions::Revisions;

use crate::catalog::Catalog;
use crate::curate::purge::MarkPurged;
use crate::home::Home;
use crate::home::erasure::Purge as _;
use crate::home::lookup::find_tree;
use crate::home::skill_names::{is_hex, past_or_present_skill_named};
use crate::home::stored_secrets::secret_in_tree;
use crate::object::TreeId;
use crate::plan::Plan;
use crate::plan::make::make_plan;
use crate::plan::request::{Maintenance, Request, SyncOptions};
use crate::skill::SkillId;
use crate::util::error::{Error, Result};

/// Plans purging trees. Each of `typed` is a tree's id, a unique prefix of one, or a skill, which
/// stands for all its versions that hold a secret.
pub(crate) fn plan_purge<'a>(
    home: &'a Home,
    typed: &[String],
    sync: Option<SyncOptions>,
) -> Result<Plan<'a>> {
    let current = home.current()?;
    let revisions = Revisions::load(home)?;
    let mut trees = BTreeSet::new();
    for typed in typed {
        trees.extend(find_trees(home, &current.catalog, &revisions, typed)?);
    }
    let content = Content::read(&home.store, trees.clone(), &revisions)?;
    let mut request = Request::of(MarkPurged { trees }, sync);
    if !content.find_scope(home)?.losses.is_empty() {
        request.notices = warnings::notices(home, &current, &revisions, &content)?;
    }
    request.maintenance = Some(Maintenance::Purge(Box::new(content)));
    make_plan(home, request)
}

fn find_trees(
    home: &Home,
    catalog: &Catalog<'_>,
    revisions: &Revisions<'_>,
    typed: &str,
) -> Result<Vec<TreeId>> {
    let versions = revisions.trees_named(typed);
    if let Ok(id) = typed.parse::<SkillId>()
        && !versions.is_empty()
    {
        return versions_with_secrets(home, catalog, &id, &versions);
    }
    if !is_hex(typed)
        && let Some(id) = past_or_present_skill_named(home, typed)?
        && let versions = revisions.trees_named(id.as_str())
        && !versions.is_empty()
    {
        return versions_with_secrets(home, catalog, &id, &versions);
    }
    let tree = find_tree(home, typed)?;
    let is_known = home.store.lists_tree(tree)
        || !revisions.names_of(tree).is_empty()
        || catalog.refusal(tree)?.is_some();
    if !is_known {
        return Err(Error::not_found(
            format!("this home has never had tree {tree:.12}"),
            "`skillstow show SKILL` prints a skill's tree, and `skillstow revoke` keeps any tree \
             out",
        ));
    }
    Ok(vec![tree])
}

/// Returns the `versions` of a skill that hold a secret. A name never stands for the current
/// version alone, since by now that is usually the mended one.
fn versions_with_secrets(
    home: &Home,
    catalog: &Catalog<'_>,
    id: &SkillId,
    versions: &[TreeId],
) -> Result<Vec<TreeId>> {
    let mut chosen = Vec::new();
    for tree in versions.iter().copied() {
        if catalog.trust.is_purged(tree)
            || (home.store.lists_tree(tree) && secret_in_tree(home, catalog, id, tree)?.is_some())
        {
            chosen.push(tree);
        }
    }
    if chosen.is_empty() {
        let ids: Vec<_> = versions.iter().map(|tree| format!("{tree:.12}")).collect();
        return Err(Error::not_found(
            format!("no secret was found in any version of `{id}`"),
            format!(
                "name the trees to erase; its versions are, newest first: {}",
                ids.join(", ")
            ),
        ));
    }
    Ok(chosen)
}
