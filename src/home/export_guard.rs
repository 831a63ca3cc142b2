//! What may leave this machine: no secret, no rejected or revoked tree, and only the licences that
//! policy allows.
//!
//! The revision on offer must arrive whole, so a secret in it stops the export. Earlier revisions
//! go without the skills and records that must stay here.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::Home;
use super::pin_license::unlicensed_pin;
use super::scans::{broken_rules, lint_report};
use crate::catalog::exclusion::Exclusion;
use crate::catalog::judgment::{Judgment, Judgments};
use crate::catalog::layout::CatalogDir;
use crate::catalog::{Catalog, Refusal};
use crate::curate::overlay::patch;
use crate::object::{BlobId, Node, ObjectId, Snapshot, SnapshotId, TreeId, TreePath};
use crate::project::Pin;
use crate::skill::rules::RuleId;
use crate::skill::{SkillId, secrets};
use crate::store::History;
use crate::trust::SignerList;
use crate::util::code::Code;
use crate::util::document::read_toml;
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
    /// The ids of skills and records.
    pub(crate) withheld: BTreeSet<ObjectId>,
    /// The withheld trees that the revisions name.
    pub(crate) left_out: BTreeSet<TreeId>,
    pub(crate) warnings: Vec<Warning>,
}

/// Works out what `outbound` must go without. It fails with a need if it may not go at all.
pub(crate) fn clear(home: &Home, outbound: &Outbound<'_>) -> Result<Clearance> {
    let store = &home.store;
    let now = home.current()?.catalog;
    let history = History::load(store, [outbound.tip].into_iter().chain(outbound.known))?;
    let had = history.ancestors(outbound.known);
    let headers = history.iter().filter(|(id, _)| !had.contains(id));
    if let Some(need) = secret_in_headers(&now, headers)? {
        return Err(Error::refused(need, "rotate the secret"));
    }

    let known = outbound
        .known
        .and_then(|id| Catalog::at(store, Some(id)).ok());
    let known = known.unwrap_or_else(|| Catalog::blank(store));
    let tip = Catalog::at(store, Some(outbound.tip))?;
    if let Some(need) = obstacle(home, &now, &known, &tip)? {
        let hint = if need.code == Code::Blocked {
            SECRET_HINT
        } else {
            "export a revision without it"
        };
        return Err(Error::refused(need, hint));
    }

    // Both sides of each change count: the other side may have been sent `known` without a secret.
    let mut entries = BTreeMap::new();
    let mut previous = known;
    // A revision whose content is absent exports none.
    for catalog in outbound
        .revisions
        .iter()
        .filter_map(|id| Catalog::at(store, Some(*id)).ok())
    {
        for difference in previous.differences(&catalog)? {
            for node in [difference.before, difference.after].into_iter().flatten() {
                entries
                    .entry(node)
                    .or_insert_with(|| difference.path.clone());
            }
        }
        previous = catalog;
    }

    let mut clearance = Clearance::default();
    clearance
        .withheld
        .extend(now.refused_trees()?.into_iter().map(|tree| tree.0));
    let trees: Vec<_> = entries.keys().filter_map(|node| node.as_folder()).collect();
    entries.retain(|node, _| store.lists(*node) && !clearance.withheld.contains(&node.id()));
    let entries = Vec::from_iter(entries);
    let mut names = BTreeSet::new();
    for (node, path, _) in with_secrets(home, &now, &entries)? {
        clearance.withheld.insert(node.id());
        names.insert(CatalogDir::locate(path).map_or_else(|| path.to_string(), |(_, key)| key));
    }
    for (node, path) in &entries {
        if let (Some((CatalogDir::Patches, _)), Some((blob, _))) =
            (CatalogDir::locate(path), node.as_file())
            && let Some(trees) = patch::trees_of(&store.blob(blob)?)
            && (clearance.withheld.contains(&trees.before.0)
                || clearance.withheld.contains(&trees.after.0))
        {
            clearance.withheld.insert(blob.0);
        }
    }
    clearance.left_out = trees
        .into_iter()
        .filter(|tree| clearance.withheld.contains(&tree.0))
        .collect();
    if !names.is_empty() {
        let message = format!(
            "earlier versions of {} hold secrets, and are left out; `skillstow purge SKILL` erases a skill's from this home too",
            some_skills(names)
        );
        clearance
            .warnings
            .push(Warning::new(Code::SecretWithheld, message));
    }
    check_licenses(
        home,
        outbound.revisions.iter().copied(),
        &clearance.withheld,
    )?;
    Ok(clearance)
}

/// Why `catalog` may not go whole to a place that has `known`, if it may not. The decisions and
/// waivers are those of `now`.
pub(crate) fn obstacle(
    home: &Home,
    now: &Catalog<'_>,
    known: &Catalog<'_>,
    catalog: &Catalog<'_>,
) -> Result<Option<Need>> {
    let mut entries = Vec::new();
    for difference in known.differences(catalog)? {
        entries.extend(difference.after.map(|node| (node, difference.path)));
    }
    let refused = now.refused_trees()?;
    for (node, path) in &entries {
        if let Some(tree) = node.as_folder().filter(|tree| refused.contains(tree)) {
            return refused_entry(now, catalog, path, tree).map(Some);
        }
    }
    let found = with_secrets(home, now, &entries)?;
    let Some((node, path, exclusion)) = found.first() else {
        return Ok(None);
    };
    let place = CatalogDir::locate(path);
    let need = match (node.as_folder(), &place) {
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
            let name = place.map_or(path.to_string(), |(shelf, key)| {
                format!("{}/{key}", shelf.name())
            });
            let subject = format!("the catalog's `{name}` cannot be exported");
            secret_need(
                &subject,
                exclusion,
                "Move the secret out of that text",
                node.id(),
            )
        }
    };
    Ok(Some(need))
}

/// The need for a tree that the catalog refuses, and that a revision holds all the same.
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
    let skill = id
        .parse()
        .ok()
        .map(|id| now.skill(&id))
        .transpose()?
        .flatten();
    if skill.is_some_and(|skill| skill.overlay().is_some()) {
        let message = format!("{cause}; as a fork, your version does without it");
        return Ok(Need::run(code, message, &["overlay", "fork", &id]));
    }
    let message = format!("{cause}; writing the catalog again leaves that tree out");
    Ok(Need::run(code, message, &["restore", "HEAD"]))
}

/// Those of a catalog's `entries` that hold a secret which has not been waived.
fn with_secrets<'e>(
    home: &Home,
    now: &Catalog<'_>,
    entries: &'e [(Node, TreePath)],
) -> Result<Vec<(Node, &'e TreePath, Exclusion)>> {
    let examine = |(node, path): &'e (Node, TreePath)| {
        let exclusion = match (*node, CatalogDir::locate(path)) {
            // A patch has no text but that of its two trees, whose waivers are the ones that count.
            (_, Some((CatalogDir::Patches, _))) => None,
            (Node::Folder(tree), place) => {
                let key = place.and_then(|(_, key)| key.parse().ok());
                secret_in_tree(home, now, &key.map_or_else(|| "skill".parse(), Ok)?, tree)?
            }
            (file, place) => {
                secret_in_record(now, BlobId(file.id()), place.map(|(shelf, _)| shelf))?
            }
        };
        Ok(exclusion.map(|exclusion| (*node, path, exclusion)))
    };
    entries
        .par_iter()
        .map(examine)
        .filter_map(Result::transpose)
        .collect()
}

/// The first secret in a stored tree that has not been waived.
pub(crate) fn secret_in_tree(
    home: &Home,
    now: &Catalog<'_>,
    id: &SkillId,
    tree: TreeId,
) -> Result<Option<Exclusion>> {
    // The cached result names only the rules, so the few trees that break one are read again.
    if now
        .secrets_in(tree, &broken_rules(home, tree, id)?)?
        .is_empty()
    {
        return Ok(None);
    }
    Ok(now
        .secrets_in(tree, &lint_report(home, tree, id)?.findings)?
        .into_iter()
        .next())
}

fn secret_in_record(
    now: &Catalog<'_>,
    blob: BlobId,
    shelf: Option<CatalogDir>,
) -> Result<Option<Exclusion>> {
    let bytes = now.store.blob(blob)?;
    let mut kind = secret_in_toml(&bytes);
    if kind.is_none() && shelf == Some(CatalogDir::Verdicts) && quotes_credentials_file(&bytes) {
        kind = Some("a line of a credentials file");
    }
    unless_waived(now, blob.0, kind)
}

/// The kind of the first secret in a record. Its strings are also read without their escapes, which
/// would hide the start of a line.
fn secret_in_toml(bytes: &[u8]) -> Option<&'static str> {
    fn in_value(value: &serde_json::Value) -> Option<&'static str> {
        match value {
            serde_json::Value::String(text) => first_kind(text.as_bytes()),
            serde_json::Value::Array(items) => items.iter().find_map(in_value),
            serde_json::Value::Object(table) => table.values().find_map(in_value),
            _ => None,
        }
    }
    let unescaped = || in_value(&read_toml("a record", bytes).ok()?);
    first_kind(bytes).or_else(|| {
        if bytes.contains(&b'\\') {
            unescaped()
        } else {
            None
        }
    })
}

fn first_kind(text: &[u8]) -> Option<&'static str> {
    secrets::find(text).first().map(|secret| secret.kind)
}

/// Whether a model's verdict quotes a file such as `.env`, which earlier releases showed it.
fn quotes_credentials_file(verdicts: &[u8]) -> bool {
    let Ok(all) = read_toml::<Judgments<Judgment>>("a verdict", verdicts) else {
        return false;
    };
    let mut quotes = all.by.values().flat_map(|judgment| judgment.flags.values());
    quotes.any(|quote| secrets::is_credentials_file(&quote.file))
}

/// A waiver for text that is no tree is filed under the id of the object that holds the text.
fn unless_waived(now: &Catalog<'_>, id: ObjectId, kind: Option<&str>) -> Result<Option<Exclusion>> {
    let Some(kind) = kind else { return Ok(None) };
    if now
        .decision(TreeId(id))?
        .waived
        .contains(RuleId::EmbeddedSecret.as_str())
    {
        return Ok(None);
    }
    let message = format!(
        "it holds what looks like {kind} [{}]",
        RuleId::EmbeddedSecret
    );
    Ok(Some(Exclusion {
        rule: RuleId::EmbeddedSecret.as_str(),
        message,
    }))
}

/// The need for a secret in a snapshot's message or in the reason for a revocation. Every export
/// carries those, and leaving one out would break the signatures.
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
                let found = first_kind(revoked.reason.as_bytes());
                if let Some(exclusion) = unless_waived(now, tree.0, found)? {
                    let subject = format!("the reason for revoking tree {tree:.12}");
                    return Ok(Some(signed_text_need(&subject, &exclusion, tree.0)));
                }
            }
        }
        let found = first_kind(snapshot.body.message.as_bytes());
        if let Some(exclusion) = unless_waived(now, id.0, found)? {
            let subject = format!("the message of revision {id:.12}");
            return Ok(Some(signed_text_need(&subject, &exclusion, id.0)));
        }
    }
    Ok(None)
}

fn signed_text_need(subject: &str, exclusion: &Exclusion, id: ObjectId) -> Need {
    let message = format!(
        "{subject} cannot be exported: {}. It is signed and cannot be changed, so rotate the secret. \
         Once it is worthless, `skillstow waive {id} {}` lets it pass",
        exclusion.message, exclusion.rule
    );
    Need::manual(Code::Blocked, message)
}

/// The need for a stored skill with a secret. `outcome` says what became of the skill.
pub(crate) fn skill_need(id: &str, tree: TreeId, exclusion: &Exclusion, outcome: &str) -> Need {
    let steps = format!(
        "Move the secret out of the skill and take the new version in, then run `skillstow purge {tree:.12}`"
    );
    secret_need(&format!("`{id}` {outcome}"), exclusion, &steps, tree.0)
}

/// The remedy is manual on purpose: agents run commands in hints without reading them.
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
    for catalog in revisions
        .into_iter()
        .filter_map(|id| Catalog::at(&home.store, Some(id)).ok())
    {
        for unit in previous.differences(&catalog)? {
            if let (Some(skill), Some(tree)) = (unit.skill(), unit.after.and_then(Node::as_folder))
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
