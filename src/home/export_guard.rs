//! Decides what may leave this machine: no secret, no rejected or revoked tree, and only the
//! licences that policy allows.
//!
//! The revision on offer must arrive whole, so a secret in it stops the export. Earlier revisions
//! go without the skills and records that must stay here.

use std::collections::{BTreeMap, BTreeSet};

use super::Home;
use super::pin_license::unlicensed_pin;
use super::stored_secrets::{
    SecretEntry, first_secret_kind, secret_in_tree, secrets_in_entries, unless_waived,
};
use crate::catalog::exclusion::Exclusion;
use crate::catalog::layout::CatalogDir;
use crate::catalog::{Catalog, Refusal};
use crate::curate::overlay::patch;
use crate::object::{Node, ObjectId, Snapshot, SnapshotId, TreeId, TreePath};
use crate::project::Pin;
use crate::skill::SkillId;
use crate::store::History;
use crate::trust::SignerList;
use crate::util::code::Code;
use crate::util::error::{Error, Result};
use crate::util::notice::{Need, Warning, some_skills};

const LICENSE_HINT: &str = "waive its licence, or change `licenses.export` in the policy";

const SECRET_HINT: &str = "move the secret out, purge it, and rotate it";

/// The revisions that one export sends.
pub(crate) struct Outbound<'a> {
    /// The revision on offer.
    pub(crate) tip: SnapshotId,
    /// A revision that the other side has already. What it holds is not sent again.
    pub(crate) known: Option<SnapshotId>,
    /// The revisions whose content is sent.
    pub(crate) revisions: &'a [SnapshotId],
}

/// What an export must leave out, and what it has to say about that.
#[derive(Default)]
pub(crate) struct Clearance {
    /// The ids of the skills and records that must not be sent.
    pub(crate) withheld: BTreeSet<ObjectId>,
    /// The withheld trees that the revisions name.
    pub(crate) left_out: BTreeSet<TreeId>,
    pub(crate) warnings: Vec<Warning>,
}

/// Works out what `outbound` must leave out. Fails with a need if it may not be sent at all.
pub(crate) fn check_export(home: &Home, outbound: &Outbound<'_>) -> Result<Clearance> {
    let store = &home.store;
    let now = home.current()?.catalog;
    let history = History::load(store, [outbound.tip].into_iter().chain(outbound.known))?;
    let already_sent = history.ancestors(outbound.known);
    let headers = history.iter().filter(|(id, _)| !already_sent.contains(id));
    if let Some(need) = secret_in_headers(&now, headers)? {
        return Err(Error::refused(need, "rotate the secret"));
    }

    let known = outbound
        .known
        .and_then(|id| Catalog::at(store, Some(id)).ok());
    let known = known.unwrap_or_else(|| Catalog::blank(store));
    let tip = Catalog::at(store, Some(outbound.tip))?;
    if let Some(need) = export_blocker(home, &now, &known, &tip)? {
        let hint = if need.code == Code::Blocked {
            SECRET_HINT
        } else {
            "export a revision without it"
        };
        return Err(Error::refused(need, hint));
    }

    let entries = changed_entries(known, outbound.revisions)?;
    let clearance = choose_withheld(home, &now, entries)?;
    let revisions = outbound.revisions.iter().copied();
    check_licenses(home, revisions, &clearance.withheld)?;
    Ok(clearance)
}

/// Returns each skill and record that `revisions` change, starting from `known`, with its first
/// path.
fn changed_entries(
    known: Catalog<'_>,
    revisions: &[SnapshotId],
) -> Result<BTreeMap<Node, TreePath>> {
    let store = known.store;
    let mut entries = BTreeMap::new();
    let mut previous = known;
    for id in revisions {
        // A revision whose content is absent exports none.
        let Ok(catalog) = Catalog::at(store, Some(*id)) else {
            continue;
        };
        for difference in previous.differences(&catalog)? {
            // The old side counts too: the receiver may have been sent `known` without a secret.
            for node in [difference.before, difference.after].into_iter().flatten() {
                entries
                    .entry(node)
                    .or_insert_with(|| difference.path.clone());
            }
        }
        previous = catalog;
    }
    Ok(entries)
}

/// Withholds the refused trees, the `entries` with secrets, and the patches that quote either.
fn choose_withheld(
    home: &Home,
    now: &Catalog<'_>,
    mut entries: BTreeMap<Node, TreePath>,
) -> Result<Clearance> {
    let store = &home.store;
    let mut withheld: BTreeSet<_> = now.refused_trees()?.iter().map(|tree| tree.0).collect();
    let mut trees: BTreeSet<_> = entries.keys().filter_map(|node| node.as_folder()).collect();
    entries.retain(|node, _| store.lists(*node) && !withheld.contains(&node.id()));
    let entries = Vec::from_iter(entries);

    let mut names = BTreeSet::new();
    for secret in secrets_in_entries(home, now, &entries)? {
        withheld.insert(secret.node.id());
        names.insert(match CatalogDir::locate(secret.path) {
            Some((_, key)) => key,
            None => secret.path.to_string(),
        });
    }
    for (node, path) in &entries {
        if let Some((CatalogDir::Patches, _)) = CatalogDir::locate(path)
            && let Some((blob, _)) = node.as_file()
            && let Some(quoted) = patch::trees_of(&store.blob(blob)?)
            && (withheld.contains(&quoted.before.0) || withheld.contains(&quoted.after.0))
        {
            withheld.insert(blob.0);
        }
    }

    let mut warnings = Vec::new();
    if !names.is_empty() {
        let message = format!(
            "earlier versions of {} hold secrets, and are left out; `skillstow purge SKILL` \
             erases a skill's from this home too",
            some_skills(names)
        );
        warnings.push(Warning::new(Code::SecretWithheld, message));
    }
    trees.retain(|tree| withheld.contains(&tree.0));
    Ok(Clearance {
        withheld,
        left_out: trees,
        warnings,
    })
}

/// Returns why `catalog` may not be sent whole to a place that has `known`, or `None` if it may.
/// The decisions and waivers of `now` apply.
pub(crate) fn export_blocker(
    home: &Home,
    now: &Catalog<'_>,
    known: &Catalog<'_>,
    catalog: &Catalog<'_>,
) -> Result<Option<Need>> {
    let mut entries = Vec::new();
    for difference in known.differences(catalog)? {
        if let Some(node) = difference.after {
            entries.push((node, difference.path));
        }
    }
    let refused = now.refused_trees()?;
    for (node, path) in &entries {
        if let Some(tree) = node.as_folder()
            && refused.contains(&tree)
        {
            return refused_entry(now, catalog, path, tree).map(Some);
        }
    }
    let secrets = secrets_in_entries(home, now, &entries)?;
    Ok(secrets.first().map(|secret| entry_need(secret, &refused)))
}

/// Builds the need for a secret in a skill or record, with the steps that suit that kind of entry.
fn entry_need(secret: &SecretEntry<'_>, refused: &BTreeSet<TreeId>) -> Need {
    let SecretEntry {
        node,
        path,
        exclusion,
    } = secret;
    let place = CatalogDir::locate(path);
    match (node.as_folder(), &place) {
        (Some(tree), Some((CatalogDir::Bases, id))) => {
            let subject = format!("the version that `{id}` was changed from cannot be exported");
            let steps = format!("Run `skillstow purge {tree:.12}`, which keeps your version");
            secret_need(&subject, exclusion, &steps, tree.0)
        }
        (Some(tree), Some((_, id))) => skill_need(id, tree, exclusion, "cannot be exported"),
        (None, Some((CatalogDir::Verdicts | CatalogDir::Pairs, trees))) => {
            let subject = format!("a verdict on tree {trees:.12} cannot be exported");
            let steps = format!("Run `skillstow purge {trees:.12}`");
            secret_need(&subject, exclusion, &steps, node.id())
        }
        (None, Some((CatalogDir::Decisions, key)))
            if key.parse().is_ok_and(|tree| refused.contains(&tree)) =>
        {
            let subject = format!("the reason for rejecting tree {key:.12} cannot be exported");
            let steps = format!("Run `skillstow purge {key:.12}`, which also masks the reason");
            secret_need(&subject, exclusion, &steps, node.id())
        }
        _ => {
            let name = match place {
                Some((dir, key)) => format!("{}/{key}", dir.name()),
                None => path.to_string(),
            };
            let subject = format!("the catalog's `{name}` cannot be exported");
            let steps = "Move the secret out of that text";
            secret_need(&subject, exclusion, steps, node.id())
        }
    }
}

/// Returns the need for a tree that the catalog refuses, and that a revision holds all the same.
fn refused_entry(
    now: &Catalog<'_>,
    catalog: &Catalog<'_>,
    path: &TreePath,
    tree: TreeId,
) -> Result<Need> {
    let code = if now.refusal(tree)? == Some(Refusal::Revoked) {
        Code::Revoked
    } else {
        Code::Rejected
    };
    let id = CatalogDir::locate(path)
        .map(|(_, key)| key)
        .unwrap_or_default();
    let cause =
        format!("`{id}` cannot be exported: it holds tree {tree:.12}, which has been {code}");
    if catalog.root() != now.root() {
        return Ok(Need::manual(code, cause));
    }
    if let Ok(skill_id) = id.parse()
        && let Some(skill) = now.skill(&skill_id)?
        && skill.overlay().is_some()
    {
        let message = format!("{cause}; as a fork, your version does without it");
        return Ok(Need::run(code, message, &["overlay", "fork", &id]));
    }
    let message = format!("{cause}; writing the catalog again leaves that tree out");
    Ok(Need::run(code, message, &["restore", "HEAD"]))
}

/// Returns the need for a secret in a snapshot's message or in the reason for a revocation. Every
/// export carries those, and leaving one out would break the signatures.
pub(crate) fn secret_in_headers<'s>(
    now: &Catalog<'_>,
    snapshots: impl IntoIterator<Item = (SnapshotId, &'s Snapshot)>,
) -> Result<Option<Need>> {
    let mut lists = BTreeSet::new();
    for (id, snapshot) in snapshots {
        // A reason is in every later list too, so it is waived once, under its tree.
        if lists.insert(snapshot.body.signers) {
            let list = SignerList::load(now.store, snapshot.body.signers)?;
            for (tree, revoked) in &list.revoked_trees {
                let found = first_secret_kind(revoked.reason.as_bytes());
                if let Some(exclusion) = unless_waived(now, tree.0, found)? {
                    let subject = format!("the reason for revoking tree {tree:.12}");
                    return Ok(Some(signed_text_need(&subject, &exclusion, tree.0)));
                }
            }
        }
        let found = first_secret_kind(snapshot.body.message.as_bytes());
        if let Some(exclusion) = unless_waived(now, id.0, found)? {
            let subject = format!("the message of revision {id:.12}");
            return Ok(Some(signed_text_need(&subject, &exclusion, id.0)));
        }
    }
    Ok(None)
}

fn signed_text_need(subject: &str, exclusion: &Exclusion, id: ObjectId) -> Need {
    let message = format!(
        "{subject} cannot be exported: {}. It is signed and cannot be changed, so rotate the \
         secret. \
         Once it is worthless, `skillstow waive {id} {}` lets it pass",
        exclusion.message, exclusion.rule
    );
    Need::manual(Code::Blocked, message)
}

/// Returns the need for a stored skill with a secret. `outcome` says what became of the skill.
pub(crate) fn skill_need(id: &str, tree: TreeId, exclusion: &Exclusion, outcome: &str) -> Need {
    let steps = format!(
        "Move the secret out of the skill and take the new version in, then run \
         `skillstow purge {tree:.12}`"
    );
    secret_need(&format!("`{id}` {outcome}"), exclusion, &steps, tree.0)
}

/// Builds the need for a secret. Its remedy is manual on purpose: agents run the commands in hints
/// without reading them.
fn secret_need(subject: &str, exclusion: &Exclusion, steps: &str, id: ObjectId) -> Need {
    let message = format!(
        "{subject}: {}. {steps}, and rotate the secret. Only if it is no secret, \
         `skillstow waive {id} {}` lets it pass",
        exclusion.message, exclusion.rule
    );
    Need::manual(Code::Blocked, message)
}

/// Fails with a need if a stored tree holds a secret. `outcome` says what became of the skill.
pub(crate) fn refuse_secrets(
    home: &Home,
    now: &Catalog<'_>,
    id: &SkillId,
    tree: TreeId,
    outcome: &str,
) -> Result<()> {
    match secret_in_tree(home, now, id, tree)? {
        Some(found) => Err(Error::refused(
            skill_need(id.as_str(), tree, &found, outcome),
            SECRET_HINT,
        )),
        None => Ok(()),
    }
}

/// Fails with a need if a tree that a lock pins may not be exported.
pub(crate) fn check_pin(home: &Home, now: &Catalog<'_>, id: &SkillId, pin: &Pin) -> Result<()> {
    let tree = pin.tree;
    refuse_secrets(home, now, id, tree, "cannot be exported")?;
    match unlicensed_pin(now, now.policy()?.licenses.export.as_ref(), id, pin)? {
        Some(found) => Err(Error::refused(
            found.need(id, tree, "cannot be exported"),
            LICENSE_HINT,
        )),
        None => Ok(()),
    }
}

/// Fails with a need if a skill in any of `revisions` has a licence that may not be exported.
pub(crate) fn check_licenses(
    home: &Home,
    revisions: impl IntoIterator<Item = SnapshotId>,
    withheld: &BTreeSet<ObjectId>,
) -> Result<()> {
    let now = home.current()?.catalog;
    let Some(allowed) = now.policy()?.licenses.export else {
        return Ok(());
    };
    let mut previous = Catalog::blank(&home.store);
    let mut seen = withheld.clone();
    for id in revisions {
        let Ok(catalog) = Catalog::at(&home.store, Some(id)) else {
            continue;
        };
        for difference in previous.differences(&catalog)? {
            if let Some(skill) = difference.skill()
                && let Some(Node::Folder(tree)) = difference.after
                && seen.insert(tree.0)
                && home.store.lists_tree(tree)
                && let Some(exclusion) = catalog.unlicensed(Some(&allowed), &skill, tree)?
                && !now.decision(tree)?.waived.contains(exclusion.rule)
            {
                let outcome = if now.skill(&skill)?.is_some() {
                    "cannot be exported"
                } else {
                    "is in the history, until `gc --older-than` drops that, and cannot be exported"
                };
                return Err(Error::refused(
                    exclusion.need(&skill, tree, outcome),
                    LICENSE_HINT,
                ));
            }
        }
        previous = catalog;
    }
    Ok(())
}
