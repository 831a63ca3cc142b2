//! The slips that only a person's own edit of a catalog can have. A merge may leave a name that nothing
//! bears, and a later version may write keys unknown here, and neither does harm by it.

use std::collections::BTreeSet;
use std::fmt::Display;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::KeyChange;
use super::overlay::warn_of_signature;
use crate::agent::Agent;
use crate::catalog::layout::CatalogDir;
use crate::catalog::{
    Assignment, Catalog, CategoryRecord, Draft, Predicate, Profile, Record, Relations, Set,
};
use crate::object::Node;
use crate::trust::SignerList;
use crate::util::code::Code;
use crate::util::diff::Diff;
use crate::util::document::read_toml;
use crate::util::error::{Error, Result};
use crate::util::notice::{Need, Notices};

/// Stops at a new name that nothing bears and at accepting what a verdict blocks, and warns of a new key that means nothing.
pub(super) fn check(
    signed: &Catalog<'_>,
    edited: &Catalog<'_>,
    trust: &SignerList,
    notices: &mut Notices,
) -> Result<()> {
    for difference in
        signed.differences(edited)?.iter().filter(|difference| difference.after.is_some())
    {
        let Some((shelf, key)) = CatalogDir::locate(&difference.path) else { continue };
        let place = format!("`{}/{key}`", shelf.name());
        if let (CatalogDir::Skills, Some(id), Some(Node::Folder(tree))) =
            (shelf, difference.skill(), difference.after)
            && let Ok(Some(exclusion)) = edited.condemned(tree)
        {
            notices.stop(exclusion.need(&id, tree, "cannot be accepted"));
        }
        // What cannot even be read is reported as a fault.
        let [old, new] = [signed, edited]
            .map(|catalog| unknown_names(catalog, shelf, &key, trust).unwrap_or_default());
        for error in new.iter().filter(|error| !old.contains(error)) {
            notices
                .stop(Need::manual(Code::Invalid, format!("{place}: {error}; {}", error.hint())));
        }
        let read =
            |node: Option<Node>| unknown_keys(shelf, &edited.store.blob(node?.as_file()?.0).ok()?);
        let [old, new] =
            [difference.before, difference.after].map(|node| read(node).unwrap_or_default());
        for key in new.difference(&old) {
            notices.warn(
                Code::UnknownKey,
                format!(
                    "{place}: the key `{key}` means nothing to this skillstow, and has no effect"
                ),
            );
        }
    }
    Ok(())
}

/// Makes an overlay of each edit to what a source gave, which the next update would otherwise replace.
pub(super) fn derive_overlays<'a>(
    unedited: &Catalog<'_>,
    edited: Catalog<'a>,
    notices: &mut Notices,
) -> Result<Catalog<'a>> {
    let mut draft = Draft::new(edited.clone());
    for difference in unedited.differences(&edited)? {
        let (Some(CatalogDir::Skills), Some(id), Some(Node::Folder(old)), Some(Node::Folder(new))) =
            (difference.dir(), difference.skill(), difference.before, difference.after)
        else {
            continue;
        };
        let Some(mut skill) = edited.skill(&id)?.filter(|skill| skill.damage.is_none()) else {
            continue;
        };
        let mut offered = skill.record.origins.values().chain(skill.record.offers.values());
        if !offered.any(|origin| origin.tree == new) {
            skill.accepted = Some(old);
            skill.revise(new);
            warn_of_signature(edited.store, &id, Diff::new(old, new), notices)?;
            draft.put_skill(&skill)?;
        }
    }
    draft.finish()
}

fn unknown_keys(shelf: CatalogDir, bytes: &[u8]) -> Option<BTreeSet<String>> {
    fn known<T: Serialize + DeserializeOwned>(bytes: &[u8]) -> Option<Value> {
        read_toml::<T>("", bytes).ok().map(|typed| json!(typed))
    }
    let known = match shelf {
        CatalogDir::Records => known::<Record>(bytes),
        CatalogDir::Relations => known::<Relations>(bytes),
        CatalogDir::Categories => known::<CategoryRecord>(bytes),
        CatalogDir::Sets => known::<Set>(bytes),
        CatalogDir::Roles => known::<Assignment>(bytes),
        CatalogDir::Profiles => known::<Profile>(bytes),
        _ => None,
    };
    let changes = KeyChange::between("", &known?, &read_toml("", bytes).ok()?).into_iter();
    Some(
        changes
            .filter(|change| {
                change.before.is_null() && change.after != false && change.after != json!([])
            })
            .map(|change| change.key)
            .collect(),
    )
}

fn unknown_names(
    catalog: &Catalog<'_>,
    shelf: CatalogDir,
    key: &str,
    trust: &SignerList,
) -> Result<Vec<Error>> {
    let unknown_writer = |assignment: &Assignment| {
        let writer =
            assignment.writer.as_ref().filter(|writer| !trust.signers.contains_key(writer))?;
        Some(Error::not_found(
            format!("{writer} is not a signer of this catalog"),
            "see `skillstow signer list`",
        ))
    };
    let (mut skills, mut rules, mut agents, mut errors) =
        (BTreeSet::new(), BTreeSet::new(), BTreeSet::new(), Vec::new());
    match shelf {
        CatalogDir::Records => {
            let curation = catalog
                .skill(&key.parse()?)?
                .map(|skill| skill.record.curation)
                .unwrap_or_default();
            rules.extend(curation.categories.into_iter().map(Predicate::from));
            agents = &curation.supports | &curation.incompatible;
        }
        CatalogDir::Relations => skills.extend(
            catalog
                .relations(&key.parse()?)?
                .links()
                .map(|(_, id)| id.clone())
                .chain([key.parse()?]),
        ),
        CatalogDir::Sets => {
            let set = catalog.known_set(&key.parse()?)?;
            (skills, rules, agents) = (&set.skills | &set.exclude, set.rules, set.agents);
        }
        CatalogDir::Profiles => {
            for target in catalog.profile(&key.parse()?)?.targets.into_values() {
                errors.extend(unknown_writer(&target.assignment));
                agents.extend(target.agent);
                skills.extend(target.exclude);
                rules.extend(target.rules);
                errors.extend(target.role.and_then(|role| catalog.known_role(&role).err()));
            }
        }
        CatalogDir::Roles => errors.extend(unknown_writer(&catalog.known_role(&key.parse()?)?)),
        _ => {}
    }
    let misspelled = |typed: &dyn Display, whole: &dyn Display| {
        let (typed, whole) = (typed.to_string(), whole.to_string());
        (typed != whole).then(|| {
            Error::invalid(
                format!("`{typed}` is not how a record spells that"),
                format!("write `{whole}`"),
            )
        })
    };
    errors.extend(skills.iter().filter_map(|id| catalog.known_skill(id).err()));
    errors.extend(rules.iter().filter_map(|rule| {
        rule.checked(catalog).map_or_else(Some, |whole| misspelled(rule, &whole))
    }));
    errors.extend(agents.iter().filter_map(|typed| {
        Agent::find(typed).map_or_else(Some, |agent| misspelled(typed, &agent.id))
    }));
    Ok(errors)
}
