//! The rules that hold for every catalog, whoever made it.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::withdraw::is_about_purged;
use crate::catalog::graph::cycle;
use crate::catalog::judgment::{Judgment, PairJudgment};
use crate::catalog::layout::CatalogDir;
use crate::catalog::{Catalog, Difference, Draft, Profile, ProfileName, Skill, TargetName};
use crate::folder::vet::{vet, vet_folder};
use crate::object::Node;
use crate::util::error::Result;

/// Takes from `others` each source and target that a skill names and a merge has dropped.
pub(super) fn keep_what_is_named<'a>(
    catalog: Catalog<'a>,
    others: &[Catalog<'a>],
) -> Result<Catalog<'a>> {
    let skills = catalog.skills()?;
    let mut draft = Draft::new(catalog.clone());
    for source in
        skills.iter().flat_map(|skill| skill.latest_origins().into_keys()).collect::<BTreeSet<_>>()
    {
        let path = CatalogDir::Sources.path(source);
        if catalog.source(source)?.is_none_or(|record| record.kind.is_empty()) {
            draft.set(
                path.clone(),
                others.iter().find_map(|other| other.node(&path).ok().flatten()),
            );
        }
    }
    for (name, target) in skills.iter().flat_map(Skill::routes).collect::<BTreeSet<_>>() {
        if !catalog.profile(name)?.targets.contains_key(target) {
            let record =
                others.iter().find_map(|other| other.profile(name).ok()?.targets.remove(target));
            draft.edit(CatalogDir::Profiles.path(name), |profile: &mut Profile| {
                profile.targets.extend(record.map(|record| (target.clone(), record)))
            })?;
        }
    }
    draft.finish()
}

/// What is wrong with the changes of an edit that this program did not compute itself.
pub(super) fn faults(before: &Catalog<'_>, after: &Catalog<'_>) -> Result<Vec<String>> {
    let limits = match after.policy().and_then(|policy| policy.check().map(|()| policy)) {
        Ok(policy) => policy.limits,
        Err(error) => return Ok(vec![error.to_string()]),
    };
    let check = |difference: &Difference| -> Result<Option<String>> {
        let (path, Some(node)) = (&difference.path, difference.after) else { return Ok(None) };
        let Some((shelf, key)) = CatalogDir::locate(path) else {
            let is_on_a_shelf = CatalogDir::ALL.iter().any(|shelf| shelf.folder().contains(path));
            return Ok(is_on_a_shelf.then(|| format!("`{path}` has no place in a catalog")));
        };
        let fault = match (shelf, node) {
            _ if !shelf.is_key(&key) => Some("that is not a valid name".into()),
            // The writer is about to withdraw it, and its files need not be here.
            (_, Node::Folder(tree))
                if !after.store.lists_tree(tree) && matches!(after.refusal(tree), Ok(Some(_))) =>
            {
                None
            }
            (CatalogDir::Verdicts | CatalogDir::Pairs, _)
                if is_about_purged(after, shelf, &key) =>
            {
                None
            }
            (_, Node::Folder(tree)) if shelf.holds_trees() => {
                let vet = if shelf == CatalogDir::Suites { vet_folder } else { vet };
                vet(after.store, tree, &limits)?.err().map(|finding| finding.to_string())
            }
            (
                CatalogDir::Skills
                | CatalogDir::Pending
                | CatalogDir::Bases
                | CatalogDir::Upstreams
                | CatalogDir::Suites,
                _,
            )
            | (_, Node::Folder(_) | Node::Link(_)) => {
                Some("a skill or suite must be a folder, and a record a file".into())
            }
            (CatalogDir::Records, _) => record_fault(after, &after.known_skill(&key.parse()?)?),
            (CatalogDir::Decisions, _) => {
                after.decision(key.parse()?).err().map(|error| error.to_string())
            }
            (CatalogDir::Sources, _) => {
                after.source(&key.parse()?).err().map(|error| error.to_string())
            }
            (CatalogDir::Profiles, _) => {
                after.profile(&key.parse()?).err().map(|error| error.to_string())
            }
            (CatalogDir::Relations, _) => {
                after.relations(&key.parse()?).err().map(|error| error.to_string())
            }
            (CatalogDir::Categories, _) => after.categories().err().map(|error| error.to_string()),
            (CatalogDir::Sets, _) => after.sets().err().map(|error| error.to_string()),
            (CatalogDir::Verdicts, _) => {
                after.judged::<Judgment>(shelf, &key).err().map(|error| error.to_string())
            }
            (CatalogDir::Pairs, _) => {
                after.judged::<PairJudgment>(shelf, &key).err().map(|error| error.to_string())
            }
            (CatalogDir::Patches, _) => None,
            (CatalogDir::Roles, _) => after.roles().err().map(|error| error.to_string()),
        };
        Ok(fault.map(|fault| format!("`{}/{key}`: {fault}", shelf.name())))
    };
    before.differences(after)?.par_iter().map(check).filter_map(Result::transpose).collect()
}

fn record_fault(catalog: &Catalog<'_>, skill: &Skill) -> Option<String> {
    let is_dangling = |(name, target): &(&ProfileName, &TargetName)| {
        catalog.profile(name).is_ok_and(|profile| !profile.targets.contains_key(target))
    };
    let dangling = || {
        skill
            .routes()
            .find(is_dangling)
            .map(|(name, target)| format!("the profile `{name}` has no target `{target}`"))
    };
    skill.damage.as_ref().map(ToString::to_string).or_else(dangling)
}

/// Each new circle of skills that require one another.
pub(super) fn cycles(before: &Catalog<'_>, after: &Catalog<'_>) -> Result<Vec<String>> {
    let differences = before.differences(after)?;
    let mut changed = differences
        .iter()
        .filter(|difference| difference.dir() == Some(CatalogDir::Relations))
        .filter_map(Difference::skill)
        .peekable();
    let relations = changed.peek().map(|_| after.all_relations()).transpose()?.unwrap_or_default();
    let (mut named, mut found) = (BTreeSet::new(), Vec::new());
    for (id, own) in changed.filter_map(|id| relations.get_key_value(&id)) {
        let has_gained =
            before.relations(id).is_ok_and(|old| !own.requires.is_subset(&old.requires));
        if let Some(chain) = cycle(id, &relations).filter(|_| has_gained && !named.contains(id)) {
            let names: Vec<_> = chain.iter().map(|id| format!("`{id}`")).collect();
            found.push(format!(
                "requirements would form a cycle, {}; drop one of them, or make it `complements`",
                names.join(" → ")
            ));
            named.extend(chain);
        }
    }
    Ok(found)
}
