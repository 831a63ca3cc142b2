//! Checks a catalog that a person has edited by hand, in a pool folder, for typing mistakes.
//!
//! Other catalogs are not held to these checks. A merge may leave a reference to something that is
//! gone, and a later version may write keys that are unknown here, and neither does harm.

use std::collections::BTreeSet;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::KeyChange;
use super::overlay::warn_of_signature;
use crate::agent::Agent;
use crate::catalog::layout::CatalogDir;
use crate::catalog::{
    Assignment, Catalog, CategoryRecord, Draft, Predicate, Profile, Record, Relations, Set, Skill,
};
use crate::object::{Node, TreeId};
use crate::store::Store;
use crate::trust::SignerList;
use crate::util::code::Code;
use crate::util::diff::Diff;
use crate::util::document::read_toml;
use crate::util::error::{Error, Result};
use crate::util::notice::{Need, Notices};

/// Stops at a new reference to something that does not exist, and at accepting a tree that a verdict
/// blocks. Warns of a new key that means nothing.
pub(super) fn check(
    signed: &Catalog<'_>,
    edited: &Catalog<'_>,
    trust: &SignerList,
    notices: &mut Notices,
) -> Result<()> {
    for difference in signed.differences(edited)? {
        let Some(node) = difference.after else {
            continue;
        };
        let Some((dir, key)) = CatalogDir::locate(&difference.path) else {
            continue;
        };
        let place = format!("`{}/{key}`", dir.name());

        if dir == CatalogDir::Skills
            && let Some(id) = difference.skill()
            && let Node::Folder(tree) = node
            && let Ok(Some(exclusion)) = edited.condemned(tree)
        {
            notices.stop(exclusion.need(&id, tree, "cannot be accepted"));
        }

        // A record that cannot be read at all is reported later, by `validate`.
        let old_errors = bad_references(signed, dir, &key, trust).unwrap_or_default();
        for error in bad_references(edited, dir, &key, trust).unwrap_or_default() {
            if !old_errors.contains(&error) {
                let message = format!("{place}: {}", error.with_next_step());
                notices.stop(Need::manual(Code::Invalid, message));
            }
        }

        let old_keys = unknown_keys(edited.store, dir, difference.before).unwrap_or_default();
        let new_keys = unknown_keys(edited.store, dir, difference.after).unwrap_or_default();
        for key in new_keys.difference(&old_keys) {
            let message = format!(
                "{place}: the key `{key}` means nothing to this skillstow, and has no effect"
            );
            notices.warn(Code::UnknownKey, message);
        }
    }
    Ok(())
}

/// Makes an overlay of each edit to what a source gave, which the next update would otherwise
/// replace.
pub(super) fn derive_overlays<'a>(
    unedited: &Catalog<'_>,
    edited: Catalog<'a>,
    notices: &mut Notices,
) -> Result<Catalog<'a>> {
    let mut draft = Draft::new(edited.clone());
    for difference in unedited.differences(&edited)? {
        if difference.dir() == Some(CatalogDir::Skills)
            && let Some(id) = difference.skill()
            && let Some(Node::Folder(old)) = difference.before
            && let Some(Node::Folder(new)) = difference.after
            && let Some(mut skill) = edited.skill(&id)?
            && skill.damage.is_none()
            && !is_from_a_source(&skill, new)
        {
            skill.accepted = Some(old);
            skill.revise(new);
            warn_of_signature(edited.store, &id, Diff::new(old, new), notices)?;
            draft.put_skill(&skill)?;
        }
    }
    draft.finish()
}

fn is_from_a_source(skill: &Skill, tree: TreeId) -> bool {
    let mut origins = skill
        .record
        .origins
        .values()
        .chain(skill.record.offers.values());
    origins.any(|origin| origin.tree == tree)
}

/// Returns the keys of a record that reading it into its type drops. Returns `None` if `node` is no
/// record that can be read.
fn unknown_keys(store: &Store, dir: CatalogDir, node: Option<Node>) -> Option<BTreeSet<String>> {
    fn read_as<T: Serialize + DeserializeOwned>(bytes: &[u8]) -> Option<Value> {
        read_toml::<T>("", bytes).ok().map(|typed| json!(typed))
    }
    let (blob, _) = node?.as_file()?;
    let bytes = store.blob(blob).ok()?;
    let understood = match dir {
        CatalogDir::Records => read_as::<Record>(&bytes)?,
        CatalogDir::Relations => read_as::<Relations>(&bytes)?,
        CatalogDir::Categories => read_as::<CategoryRecord>(&bytes)?,
        CatalogDir::Sets => read_as::<Set>(&bytes)?,
        CatalogDir::Roles => read_as::<Assignment>(&bytes)?,
        CatalogDir::Profiles => read_as::<Profile>(&bytes)?,
        _ => return None,
    };
    let written = read_as::<Value>(&bytes)?;

    let mut unknown = BTreeSet::new();
    for change in KeyChange::between("", &understood, &written) {
        // A known key is dropped too if it has its default value.
        let is_default = change.after == false || change.after == json!([]);
        if change.before.is_null() && !is_default {
            unknown.insert(change.key);
        }
    }
    Some(unknown)
}

/// Returns an error for each skill, role, rule, agent or writer that one record names and that does
/// not exist, or that it abbreviates.
fn bad_references(
    catalog: &Catalog<'_>,
    dir: CatalogDir,
    key: &str,
    trust: &SignerList,
) -> Result<Vec<Error>> {
    let mut errors = Vec::new();
    let mut skills = BTreeSet::new();
    let mut rules = BTreeSet::new();
    let mut agents = BTreeSet::new();
    match dir {
        CatalogDir::Records => {
            if let Some(skill) = catalog.skill(&key.parse()?)? {
                let curation = skill.record.curation;
                rules.extend(curation.categories.into_iter().map(Predicate::from));
                agents.extend(curation.supports);
                agents.extend(curation.incompatible);
            }
        }
        CatalogDir::Relations => {
            let id = key.parse()?;
            skills.extend(
                catalog
                    .relations(&id)?
                    .links()
                    .map(|(_, other)| other.clone()),
            );
            skills.insert(id);
        }
        CatalogDir::Sets => {
            let set = catalog.known_set(&key.parse()?)?;
            skills.extend(set.skills);
            skills.extend(set.exclude);
            rules.extend(set.rules);
            agents.extend(set.agents);
        }
        CatalogDir::Profiles => {
            for target in catalog.profile(&key.parse()?)?.targets.into_values() {
                errors.extend(unknown_writer(&target.assignment, trust));
                errors.extend(target.role.and_then(|role| catalog.known_role(&role).err()));
                agents.extend(target.agent);
                skills.extend(target.exclude);
                rules.extend(target.rules);
            }
        }
        CatalogDir::Roles => {
            errors.extend(unknown_writer(&catalog.known_role(&key.parse()?)?, trust));
        }
        _ => {}
    }

    for id in &skills {
        errors.extend(catalog.known_skill(id).err());
    }
    for rule in &rules {
        match rule.checked(catalog) {
            Ok(whole) => errors.extend(misspelling(&rule.to_string(), &whole.to_string())),
            Err(error) => errors.push(error),
        }
    }
    for typed in &agents {
        match Agent::find(typed) {
            Ok(agent) => errors.extend(misspelling(typed, agent.id)),
            Err(error) => errors.push(error),
        }
    }
    Ok(errors)
}

fn unknown_writer(assignment: &Assignment, trust: &SignerList) -> Option<Error> {
    let writer = assignment.writer.as_ref()?;
    if trust.signers.contains_key(writer) {
        return None;
    }
    Some(Error::not_found(
        format!("{writer} is not a signer of this catalog"),
        "see `skillstow signer list`",
    ))
}

/// The command line accepts short forms of some names, which a record must spell out.
fn misspelling(typed: &str, whole: &str) -> Option<Error> {
    if typed == whole {
        return None;
    }
    Some(Error::invalid(
        format!("`{typed}` is not how a record spells that"),
        format!("write `{whole}`"),
    ))
}
