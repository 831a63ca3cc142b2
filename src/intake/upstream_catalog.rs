//! Opens another signed catalog as a source. A separate home in the cache follows that catalog, so
//! its history is admitted by the usual rules, never rolls back, and never mixes with ours.

use std::collections::{BTreeSet, HashMap};

use crate::catalog::{ResolveRequest, Resolver, SetState, Settings};
use crate::folder::intake::Limits;
use crate::git::without_credentials;
use crate::home::purged_files::holds_purged;
use crate::home::{Home, Options};
use crate::object::TreePath;
use crate::plan::consent::Consent;
use crate::plan::merge::{MergeOptions, fetch_url, plan_merge};
use crate::render;
use crate::source::{Location, Source};
use crate::store::Layout;
use crate::store::durable::delete_folder_patiently;
use crate::trust::Fingerprint;
use crate::util::error::{Error, IoContext as _, Result};
use crate::util::path::RealPath;

/// Fetches the catalog at `address`, and offers its deployable skills and approved sets as a
/// source.
pub(super) fn open_catalog(
    home: &Home,
    address: &str,
    signers: &BTreeSet<Fingerprint>,
    limits: &Limits,
) -> Result<Source> {
    let layout = home.store.layout();
    // A dry run must not write to the cache, so it follows the catalog in a temporary folder.
    let scratch = if layout.is_read_only() {
        Some(tempfile::tempdir().with_path("create a folder in", tempfile::env::temp_dir())?)
    } else {
        layout.create()?;
        None
    };
    let folder = match &scratch {
        Some(scratch) => scratch.path().to_owned(),
        None => layout.upstream_catalog(&without_credentials(address)),
    };
    let trusted = Settings::load(&Layout::open_to_read(RealPath::resolve(&folder)?)?)?.trusted;
    if !trusted.is_subset(signers) {
        // The cached history was admitted under a key that is no longer trusted.
        delete_folder_patiently(&folder)?;
    }

    let follower = home.open_another(
        &folder,
        Options {
            dry_run: false,
            ..home.options.clone()
        },
    )?;
    pull(&follower, address, signers)?;
    let source = catalog_as_source(&follower, address, limits)?;

    let follower_root = follower.store.layout().root();
    if scratch.is_none() && holds_purged(home, follower_root)? {
        delete_folder_patiently(follower_root)?;
    }
    Ok(source)
}

/// Merges the catalog at `address` into the home that follows it.
fn pull(follower: &Home, address: &str, signers: &BTreeSet<Fingerprint>) -> Result<()> {
    let mut incoming = fetch_url(follower, address)?;
    // Recording the remote in the follower's settings would store its credentials.
    incoming.remote = None;
    let options = MergeOptions {
        trust: signers.iter().cloned().collect(),
        drop_revoked: true,
        ..MergeOptions::default()
    };
    let plan = plan_merge(follower, &incoming, options)?;
    if let Some(need) = plan.needs().first() {
        return Err(Error::refused(
            need.clone(),
            "`skillstow source add` with `--trust` names who may sign it",
        ));
    }
    // The follower deploys nothing, so the outcome has nothing to report.
    let _ = plan.apply(Consent::ToCommand)?;
    Ok(())
}

fn catalog_as_source(follower: &Home, address: &str, limits: &Limits) -> Result<Source> {
    let current = follower.current()?;
    let mut skills = Vec::new();
    let mut stated_siblings = HashMap::new();
    for skill in current.catalog.skills()? {
        let Some(tree) = current.catalog.deployable(&skill)? else {
            continue;
        };
        if !current.catalog.exclusions(&skill.id, tree, &[])?.is_empty() {
            continue;
        }
        let mut adjustments = skill.adjustments().unwrap_or_default();
        // Paths are rewritten by the follower, so that a revocation still names the tree that it has.
        let siblings = std::mem::take(&mut adjustments.siblings);
        stated_siblings.insert(TreePath::parse(skill.id.as_str())?, siblings);
        let named = render::adjust_every_variant(&follower.store, tree, &skill.id, &adjustments)?;
        let license = skill.repository_license(tree).map(String::from);
        skills.push((skill.id.clone(), named, license));
    }
    let mut source = Source::of_trees(
        Location::Catalog(address.into()),
        &follower.store,
        skills,
        limits,
    )?;

    let mut sets = current.catalog.sets()?;
    sets.retain(|_, set| set.state == Some(SetState::Approved));
    let requests: Vec<_> = sets
        .iter()
        .map(|(name, set)| ResolveRequest::of_set(name.clone(), set.clone()))
        .collect();
    let resolver = Resolver::new(&current.catalog, &requests, None)?;
    for (name, request) in sets.keys().zip(&requests) {
        let resolution = resolver.resolve(request);
        if resolution.problems().is_empty() {
            let members = resolution.members().map(|(id, _)| id.clone());
            source.sets.insert(name.to_string(), members.collect());
        }
    }

    source.revoked = current
        .catalog
        .trust
        .revoked_trees
        .keys()
        .copied()
        .collect();
    source.stated_siblings = stated_siblings;
    source.commit = current.head.map(|head| head.to_string());
    source.signers = current.settings.trusted;
    Ok(source)
}
