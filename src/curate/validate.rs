//! The rules that hold for every catalog, whoever made it.

use std::collections::BTreeSet;

use itertools::Itertools as _;
use rayon::prelude::*;

use super::withdraw::is_about_purged;
use crate::catalog::graph::cycle;
use crate::catalog::judgment::{Judgment, PairJudgment};
use crate::catalog::layout::CatalogDir;
use crate::catalog::{Catalog, Difference, Draft, Profile, Skill};
use crate::folder::intake::Limits;
use crate::folder::vet::{vet, vet_folder};
use crate::object::Node;
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::{Need, some_skills};

/// A merge can drop a source or a target that a skill still names. This takes each such record back
/// from the first of `others` that has it.
pub(super) fn restore_named_records<'a>(
    catalog: Catalog<'a>,
    others: &[Catalog<'a>],
) -> Result<Catalog<'a>> {
    let mut sources = BTreeSet::new();
    let mut targets = BTreeSet::new();
    let skills = catalog.skills()?;
    for skill in &skills {
        sources.extend(skill.latest_origins().into_keys());
        targets.extend(skill.routes());
    }

    let mut draft = Draft::new(catalog.clone());
    for source in sources {
        if catalog
            .source(source)?
            .is_none_or(|record| record.kind.is_empty())
        {
            let path = CatalogDir::Sources.path(source);
            let node = others
                .iter()
                .find_map(|other| other.node(&path).ok().flatten());
            draft.set(path, node);
        }
    }
    for (name, target) in targets {
        if !catalog.profile(name)?.targets.contains_key(target) {
            let record = others
                .iter()
                .find_map(|other| other.profile(name).ok()?.targets.remove(target));
            draft.edit(CatalogDir::Profiles.path(name), |profile: &mut Profile| {
                if let Some(record) = record {
                    profile.targets.insert(target.clone(), record);
                }
            })?;
        }
    }
    draft.finish()
}

/// Returns a message for each invalid entry that `after` has and `before` has not. This is for
/// changes that this program did not compute itself.
pub(super) fn faults(before: &Catalog<'_>, after: &Catalog<'_>) -> Result<Vec<String>> {
    let limits = match after
        .policy()
        .and_then(|policy| policy.check().map(|()| policy))
    {
        Ok(policy) => policy.limits,
        Err(error) => return Ok(vec![error.to_string()]),
    };
    let check = |difference: &Difference| -> Result<Option<String>> {
        let path = &difference.path;
        let Some(node) = difference.after else {
            return Ok(None);
        };
        let Some((dir, key)) = CatalogDir::locate(path) else {
            let is_in_known_dir = CatalogDir::ALL
                .iter()
                .any(|dir| dir.folder().contains(path));
            return Ok(is_in_known_dir.then(|| format!("`{path}` has no place in a catalog")));
        };
        let fault = entry_fault(after, dir, &key, node, &limits)?;
        Ok(fault.map(|fault| format!("`{}/{key}`: {fault}", dir.name())))
    };
    before
        .differences(after)?
        .par_iter()
        .map(check)
        .filter_map(Result::transpose)
        .collect()
}

/// Returns what is wrong with the entry `key` of `dir`, if anything is.
fn entry_fault(
    catalog: &Catalog<'_>,
    dir: CatalogDir,
    key: &str,
    node: Node,
    limits: &Limits,
) -> Result<Option<String>> {
    const WRONG_KIND: &str = "a skill or suite must be a folder, and a record a file";

    if !dir.is_key(key) {
        return Ok(Some("that is not a valid name".into()));
    }
    // The writer is about to withdraw these, so their files need not be here.
    if let Node::Folder(tree) = node
        && !catalog.store.lists_tree(tree)
        && matches!(catalog.refusal(tree), Ok(Some(_)))
    {
        return Ok(None);
    }
    if is_about_purged(catalog, dir, key) {
        return Ok(None);
    }

    match node {
        Node::Folder(tree) if dir.holds_trees() => {
            let vet = if dir == CatalogDir::Suites {
                vet_folder
            } else {
                vet
            };
            return Ok(vet(catalog.store, tree, limits)?
                .err()
                .map(|finding| finding.to_string()));
        }
        Node::Folder(_) | Node::Link(_) => return Ok(Some(WRONG_KIND.into())),
        _ => {}
    }
    let read_error = match dir {
        CatalogDir::Skills
        | CatalogDir::Pending
        | CatalogDir::Bases
        | CatalogDir::Upstreams
        | CatalogDir::Suites => return Ok(Some(WRONG_KIND.into())),
        CatalogDir::Records => {
            return Ok(record_fault(catalog, &catalog.known_skill(&key.parse()?)?));
        }
        CatalogDir::Decisions => catalog.decision(key.parse()?).err(),
        CatalogDir::Sources => catalog.source(&key.parse()?).err(),
        CatalogDir::Profiles => catalog.profile(&key.parse()?).err(),
        CatalogDir::Relations => catalog.relations(&key.parse()?).err(),
        CatalogDir::Categories => catalog.categories().err(),
        CatalogDir::Sets => catalog.sets().err(),
        CatalogDir::Verdicts => catalog.judged::<Judgment>(dir, key).err(),
        CatalogDir::Pairs => catalog.judged::<PairJudgment>(dir, key).err(),
        CatalogDir::Roles => catalog.roles().err(),
        CatalogDir::Patches => None,
    };
    Ok(read_error.map(|error| error.to_string()))
}

fn record_fault(catalog: &Catalog<'_>, skill: &Skill) -> Option<String> {
    if let Some(damage) = &skill.damage {
        return Some(damage.to_string());
    }
    for (name, target) in skill.routes() {
        if catalog
            .profile(name)
            .is_ok_and(|profile| !profile.targets.contains_key(target))
        {
            return Some(format!("the profile `{name}` has no target `{target}`"));
        }
    }
    None
}

/// Returns a message for each new cycle of skills that require one another.
pub(super) fn new_cycles(before: &Catalog<'_>, after: &Catalog<'_>) -> Result<Vec<String>> {
    let mut changed = Vec::new();
    for difference in before.differences(after)? {
        if difference.dir() == Some(CatalogDir::Relations) {
            changed.extend(difference.skill());
        }
    }
    if changed.is_empty() {
        return Ok(Vec::new());
    }

    let relations = after.all_relations()?;
    let mut reported = BTreeSet::new();
    let mut faults = Vec::new();
    for id in &changed {
        let Some(own) = relations.get(id) else {
            continue;
        };
        let has_new_requirement = before
            .relations(id)
            .is_ok_and(|old| !own.requires.is_subset(&old.requires));
        if has_new_requirement
            && !reported.contains(id)
            && let Some(chain) = cycle(id, &relations)
        {
            faults.push(format!(
                "requirements would form a cycle, {}; drop one of them, or make it `complements`",
                chain.iter().map(|id| format!("`{id}`")).join(" → ")
            ));
            reported.extend(chain);
        }
    }
    Ok(faults)
}

/// Returns a need for each skill that has newly come to need one which still waits for review.
pub(super) fn unaccepted_dependencies(
    before: &Catalog<'_>,
    after: &Catalog<'_>,
) -> Result<Vec<Need>> {
    let mut needs = Vec::new();
    let relations = CatalogDir::Relations.folder();
    if before.node(&relations)? == after.node(&relations)? {
        return Ok(needs);
    }
    for (id, relations) in after.all_relations()? {
        let earlier = before.relations(&id).unwrap_or_default().declared;
        let mut waiting = Vec::new();
        for needed in relations.declared.difference(&earlier) {
            if after
                .skill(needed)?
                .is_some_and(|skill| skill.accepted.is_none() && skill.pending.is_some())
            {
                waiting.push(needed.as_str());
            }
        }
        if !waiting.is_empty() {
            let message = format!(
                "`{id}` needs {}, which must be accepted first, or with it",
                some_skills(&waiting)
            );
            needs.push(Need::run(
                Code::Requirement,
                message,
                &[&["accept"], &waiting[..]].concat(),
            ));
        }
    }
    Ok(needs)
}
