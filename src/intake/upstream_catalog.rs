//! Another signed catalog as a source. A home of its own in the cache follows it, so its history
//! is admitted by the usual rules, never rolls back, and never mixes with this one.

use std::collections::BTreeSet;

use crate::catalog::{ResolveRequest, Resolver};
use crate::catalog::{SetState, Settings};
use crate::folder::intake::Limits;
use crate::git::without_credentials;
use crate::home::erasure::holds_purged;
use crate::home::{Home, Options};
use crate::plan::consent::Consent;
use crate::plan::merge::MergeOptions;
use crate::plan::merge::{fetch_url, plan_merge};
use crate::render;
use crate::source::{Location, Source};
use crate::store::Layout;
use crate::trust::Fingerprint;
use crate::util::error::{Error, IoContext as _, Result};
use crate::util::path::RealPath;

pub(crate) fn open_catalog(
    home: &Home,
    address: &str,
    signers: &BTreeSet<Fingerprint>,
    limits: &Limits,
) -> Result<Source> {
    let layout = home.store.layout();
    // A dry run follows it in a folder that goes away.
    let scratch = layout
        .is_read_only()
        .then(tempfile::tempdir)
        .transpose()
        .with_path("create a folder in", tempfile::env::temp_dir())?;
    let folder = match &scratch {
        Some(scratch) => scratch.path().to_owned(),
        None => layout.create().map(|_| layout.upstream_catalog(&without_credentials(address)))?,
    };
    let trusted = Settings::load(&Layout::open(RealPath::resolve(&folder)?, true)?)?.trusted;
    if !trusted.is_subset(signers) {
        // It was followed under a trust that has ended since.
        fs_err::remove_dir_all(&folder)?;
    }
    let follower =
        home.open_another(&folder, Options { dry_run: false, ..home.options.clone() })?;

    let mut incoming = fetch_url(&follower, address)?;
    // Naming the remote there would keep its credentials.
    incoming.remote = None;
    let plan = plan_merge(
        &follower,
        &incoming,
        MergeOptions {
            trust: signers.iter().cloned().collect(),
            drop_revoked: true,
            ..MergeOptions::default()
        },
    )?;
    if let Some(need) = plan.needs().first() {
        return Err(Error::refused(
            need.clone(),
            "`skillstow source add` with `--trust` names who may sign it",
        ));
    }
    // It deploys nothing, so nothing can be left undone.
    _ = plan.apply(Consent::ToCommand)?;

    let current = follower.current()?;
    let mut skills = Vec::new();
    for skill in current.catalog.skills()? {
        let Some(tree) = current.catalog.deployable(&skill)? else { continue };
        if current.catalog.exclusions(&skill.id, tree, &[])?.is_empty() {
            let named = if skill.record.alias {
                render::alias(&follower.store, tree, &skill.id)?
            } else {
                tree
            };
            skills.push((
                skill.id.clone(),
                named,
                skill.repository_license(tree).map(String::from),
            ));
        }
    }
    let mut source =
        Source::of_trees(Location::Catalog(address.into()), &follower.store, skills, limits)?;
    let mut sets = current.catalog.sets()?;
    sets.retain(|_, set| set.state == Some(SetState::Approved));
    let requests: Vec<_> =
        sets.iter().map(|(name, set)| ResolveRequest::of_set(name.clone(), set.clone())).collect();
    let resolver = Resolver::new(&current.catalog, &requests, None)?;
    for (name, request) in sets.keys().zip(&requests) {
        let resolution = resolver.resolve(request);
        if resolution.problems().is_empty() {
            let members = resolution.members().map(|(id, _)| id.clone());
            source.sets.insert(name.to_string(), members.collect());
        }
    }
    source.revoked = current.catalog.trust.revoked_trees.keys().copied().collect();
    (source.commit, source.signers) =
        (current.head.map(|head| head.to_string()), current.settings.trusted);
    let followed = follower.store.layout().root();
    if scratch.is_none() && holds_purged(home, followed)? {
        fs_err::remove_dir_all(followed)?;
    }
    Ok(source)
}
