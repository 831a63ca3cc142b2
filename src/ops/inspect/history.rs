//! Snapshots and operations, newest first.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use crate::catalog::Catalog;
use crate::catalog::layout::CatalogDir;
use crate::deploy::Intent;
use crate::home::Home;
use crate::object::{Snapshot, SnapshotId, TreeId};
use crate::skill::{SkillId, secrets};
use crate::store::{OperationId, OperationLog};
use crate::trust;
use crate::trust::{Fingerprint, Signer};
use crate::util::error::Result;

/// Which snapshots are listed, and with what.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LogOptions {
    /// Only those that changed one of these. All, if empty.
    pub skills: Vec<SkillId>,
    /// Only the newest so many.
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
    /// Set if signatures were asked for.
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

/// Head and its ancestors, children before parents.
pub(crate) fn list_snapshots(home: &Home, options: &LogOptions) -> Result<Vec<SnapshotInfo>> {
    let &LogOptions { ref skills, limit, signatures } = options;
    let info = |(id, snapshot): (SnapshotId, Snapshot)| {
        let signer =
            if signatures { trust::verify(id, &snapshot)? } else { Signer::named_in(&snapshot)? };
        let signed = signatures.then(|| -> Result<_> {
            let payload = base16ct::lower::encode_string(&snapshot.body.encode());
            Ok(Signed {
                payload,
                signature: trust::armored_signature(&snapshot)?,
                public_key: signer.public_key.clone(),
            })
        });
        let signed = signed.transpose()?;
        let body = snapshot.body;
        let time = Timestamp::from_second(body.time).unwrap_or(Timestamp::UNIX_EPOCH);
        Ok(SnapshotInfo {
            id,
            parents: body.parents,
            signer: signer.fingerprint,
            time,
            message: secrets::redact(&body.message).into_owned(),
            generation: body.generation,
            catalog: body.catalog,
            signed,
        })
    };
    home.store
        .ancestry(home.store.load_head()?)
        .filter(|found| match found {
            // A revision whose content is absent may have changed anything.
            Ok((id, snapshot)) if !skills.is_empty() => {
                changes_any(home, *id, snapshot, skills).unwrap_or(true)
            }
            _ => true,
        })
        .take(limit.unwrap_or(usize::MAX))
        .map(|found| found.and_then(info))
        .collect()
}

/// A merge that only takes over one side's change does not count.
fn changes_any(
    home: &Home,
    id: SnapshotId,
    snapshot: &Snapshot,
    skills: &[SkillId],
) -> Result<bool> {
    let nodes = |at: Option<SnapshotId>| {
        let catalog = Catalog::at(&home.store, at)?;
        let paths = skills.iter().flat_map(|id| CatalogDir::OF_SKILLS.map(|shelf| shelf.path(id)));
        paths.map(|path| catalog.node(&path)).collect::<Result<Vec<_>>>()
    };
    let parents = &snapshot.body.parents;
    let earlier = parents.iter().copied().map(Some).chain(parents.is_empty().then_some(None));
    Ok(!earlier.map(nodes).collect::<Result<Vec<_>>>()?.contains(&nodes(Some(id))?))
}

/// This home's operations.
pub(crate) fn list_operations(home: &Home, limit: Option<usize>) -> Result<Vec<OperationInfo>> {
    let log = OperationLog::new(home.store.layout());
    let info = |id| {
        // `gc` may have given it up since it was listed.
        let Some(operation) = log.find::<Intent>(id)? else { return Ok(None) };
        let copies = operation.targets.iter().map(Intent::step_count).sum();
        Ok(Some(OperationInfo {
            id,
            time: operation.time,
            message: secrets::redact(&operation.message).into_owned(),
            head: operation.head_after,
            copies,
        }))
    };
    log.ids()?
        .into_iter()
        .rev()
        .take(limit.unwrap_or(usize::MAX))
        .map(info)
        .filter_map(Result::transpose)
        .collect()
}
