//! Lists snapshots and operations, newest first.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use crate::catalog::Catalog;
use crate::catalog::layout::CatalogDir;
use crate::deploy::Intent;
use crate::home::Home;
use crate::object::{Node, Snapshot, SnapshotId, TreeId};
use crate::skill::{SkillId, secrets};
use crate::store::{OperationId, OperationLog};
use crate::trust;
use crate::trust::{Fingerprint, Signer};
use crate::util::error::Result;

/// Which snapshots are listed, and with what.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LogOptions {
    /// List only the snapshots that changed one of these skills. If empty, all are listed.
    pub skills: Vec<SkillId>,
    /// The most snapshots to list.
    pub limit: Option<usize>,
    /// Check each signature, and include it.
    pub signatures: bool,
}

/// One revision of the catalog.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct SnapshotInfo {
    /// What `restore` takes.
    pub id: SnapshotId,
    /// None for the first, and several for a merge.
    pub parents: Vec<SnapshotId>,
    /// The key that signed it.
    pub signer: Fingerprint,
    /// By the signer's clock. Only ancestry decides what is older.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub time: Timestamp,
    /// What it changed.
    pub message: String,
    /// Higher than that of each parent.
    pub generation: u64,
    /// The tree of its skills and records.
    pub catalog: TreeId,
    /// The result of checking the signature, if that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signed: Option<Signed>,
}

/// What `ssh-keygen -Y verify` needs to check a snapshot.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Signed {
    /// The signed bytes, in hex.
    pub payload: String,
    /// In the armoured form that `ssh-keygen -Y verify` reads.
    pub signature: String,
    /// As in an `authorized_keys` file.
    pub public_key: String,
}

/// One command's changes.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct OperationInfo {
    /// What `undo` takes.
    pub id: OperationId,
    /// When it was made.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub time: Timestamp,
    /// What it changed.
    pub message: String,
    /// Head after it.
    pub head: Option<SnapshotId>,
    /// How many paths it changed in targets.
    pub copies: usize,
}

/// Lists head and its ancestors, children before parents.
pub(crate) fn list_snapshots(home: &Home, options: &LogOptions) -> Result<Vec<SnapshotInfo>> {
    let limit = options.limit.unwrap_or(usize::MAX);
    let mut ancestry = home.store.ancestry(home.store.load_head()?);
    let mut snapshots = Vec::new();
    while snapshots.len() < limit
        && let Some(found) = ancestry.next()
    {
        let (id, snapshot) = found?;
        // A revision whose content is absent may have changed anything.
        if options.skills.is_empty()
            || changes_any(home, id, &snapshot, &options.skills).unwrap_or(true)
        {
            snapshots.push(snapshot_info(id, snapshot, options)?);
        }
    }
    Ok(snapshots)
}

/// Returns whether a snapshot changed any of `skills`. A merge that only takes over one side's
/// change does not count.
fn changes_any(
    home: &Home,
    id: SnapshotId,
    snapshot: &Snapshot,
    skills: &[SkillId],
) -> Result<bool> {
    let mut earlier = Vec::new();
    for parent in &snapshot.body.parents {
        earlier.push(entries_of_skills(home, Some(*parent), skills)?);
    }
    if earlier.is_empty() {
        earlier.push(entries_of_skills(home, None, skills)?);
    }
    Ok(!earlier.contains(&entries_of_skills(home, Some(id), skills)?))
}

/// Returns what `revision` has at each path that belongs to one of `skills`.
fn entries_of_skills(
    home: &Home,
    revision: Option<SnapshotId>,
    skills: &[SkillId],
) -> Result<Vec<Option<Node>>> {
    let catalog = Catalog::at(&home.store, revision)?;
    let mut entries = Vec::new();
    for id in skills {
        for dir in CatalogDir::OF_SKILLS {
            entries.push(catalog.node(&dir.path(id))?);
        }
    }
    Ok(entries)
}

/// Lists this home's operations, newest first.
pub(crate) fn list_operations(home: &Home, limit: Option<usize>) -> Result<Vec<OperationInfo>> {
    let log = OperationLog::new(home.store.layout());
    let mut operations = Vec::new();
    let newest_first = log.ids()?.into_iter().rev();
    for id in newest_first.take(limit.unwrap_or(usize::MAX)) {
        // `gc` may have given the operation up since it was listed.
        let Some(operation) = log.find::<Intent>(id)? else {
            continue;
        };
        operations.push(OperationInfo {
            id,
            time: operation.time,
            message: secrets::redact(&operation.message).into_owned(),
            head: operation.head_after,
            copies: operation.targets.iter().map(Intent::step_count).sum(),
        });
    }
    Ok(operations)
}

fn snapshot_info(id: SnapshotId, snapshot: Snapshot, options: &LogOptions) -> Result<SnapshotInfo> {
    let (signer, signed) = if options.signatures {
        let signer = trust::verify(id, &snapshot)?;
        let signed = Signed {
            payload: base16ct::lower::encode_string(&snapshot.body.encode()),
            signature: trust::armored_signature(&snapshot)?,
            public_key: signer.public_key.clone(),
        };
        (signer, Some(signed))
    } else {
        (Signer::named_in(&snapshot)?, None)
    };
    let body = snapshot.body;
    Ok(SnapshotInfo {
        id,
        parents: body.parents,
        signer: signer.fingerprint,
        time: Timestamp::from_second(body.time).unwrap_or(Timestamp::UNIX_EPOCH),
        message: secrets::redact(&body.message).into_owned(),
        generation: body.generation,
        catalog: body.catalog,
        signed,
    })
}
