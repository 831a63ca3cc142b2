//! The operation log records what each command changed, and the journal is its unfinished entry.
//!
//! Writing the journal commits an operation. Once all of it has been carried out, the same file is
//! renamed into the log, where `undo` finds it.

use std::fmt;
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tracing::debug;

use super::durable;
use super::durable::rename_patiently;
use super::layout::Layout;
use super::lock::HomeLock;
use crate::object::{SnapshotId, TreeId};
use crate::platform::conventions::PathText as _;
use crate::util::document::{Versioned, read_json};
use crate::util::error::{Error, IoContext as _, Result, if_found};
use crate::util::failpoint::failpoint;
use crate::util::name::parsed_from_string;

const SUFFIX: &str = ".json.zst";

/// The number of an operation in one home, counted from 1. It is a string in JSON.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(try_from = "String", into = "String")]
pub struct OperationId(u64);

impl fmt::Display for OperationId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for OperationId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        text.parse().map(Self).map_err(|_| {
            Error::invalid(
                format!("`{text}` is not the number of an operation"),
                "`skillstow log --operations` lists them",
            )
        })
    }
}

parsed_from_string!(OperationId);

impl From<OperationId> for String {
    fn from(id: OperationId) -> Self {
        id.to_string()
    }
}

/// One command's changes. `T` is the deployer's record of what it did in one target.
#[derive(Serialize, Deserialize)]
pub(crate) struct Operation<T> {
    pub(crate) version: u32,
    pub(crate) id: OperationId,
    pub(crate) time: Timestamp,
    pub(crate) message: String,
    pub(crate) head_before: Option<SnapshotId>,
    pub(crate) head_after: Option<SnapshotId>,
    pub(crate) targets: Vec<T>,
    /// Trees that the operation stored for a project's lock, and that no snapshot names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) trees: Vec<TreeId>,
    /// The local settings before and after, if the operation changed them. They are stored as an
    /// array of two.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) settings: Option<[serde_json::Value; 2]>,
}

impl<T> Operation<T> {
    /// Returns a copy of the operation that has `targets` in place of its own.
    pub(crate) fn with_targets<U>(&self, targets: Vec<U>) -> Operation<U> {
        Operation {
            version: self.version,
            id: self.id,
            time: self.time,
            message: self.message.clone(),
            head_before: self.head_before,
            head_after: self.head_after,
            targets,
            trees: self.trees.clone(),
            settings: self.settings.clone(),
        }
    }
}

impl<T> Versioned for Operation<T> {
    fn version(&self) -> u32 {
        self.version
    }
}

/// The folder of a home that holds its finished operations and its journal.
pub(crate) struct OperationLog {
    folder: PathBuf,
}

impl OperationLog {
    pub(crate) fn new(layout: &Layout) -> Self {
        Self {
            folder: layout.operations(),
        }
    }

    /// The finished operations, oldest first.
    pub(crate) fn ids(&self) -> Result<Vec<OperationId>> {
        let mut ids = Vec::new();
        let Some(entries) = if_found(fs_err::read_dir(&self.folder))? else {
            return Ok(ids);
        };
        for entry in entries {
            if let Some(name) = entry?.file_name().to_str()
                && let Some(number) = name.strip_suffix(SUFFIX)
                && let Ok(id) = number.parse()
            {
                ids.push(id);
            }
        }
        ids.sort_unstable();
        Ok(ids)
    }

    pub(crate) fn next_id(&self, _lock: &HomeLock) -> Result<OperationId> {
        Ok(OperationId(
            self.ids()?
                .last()
                .map_or(1, |last| last.0.saturating_add(1)),
        ))
    }

    /// Reads an operation. Returns `None` if `gc` has removed it, as it may have since
    /// [`Self::ids`].
    pub(crate) fn find<T: DeserializeOwned>(
        &self,
        id: OperationId,
    ) -> Result<Option<Operation<T>>> {
        read(&self.path_of(id))
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, id: OperationId) -> Result<Operation<T>> {
        self.find(id)?.ok_or_else(|| {
            Error::not_found(
                format!("there is no operation {id}"),
                "`skillstow log --operations` lists them",
            )
        })
    }

    /// Head as the last finished operation left it.
    pub(crate) fn last_head(&self) -> Result<Option<SnapshotId>> {
        // `gc` keeps the last operation, so one that has gone since the listing has a successor.
        let mut gone = None;
        while let Some(id) = self.ids()?.pop().filter(|id| Some(*id) != gone) {
            match self.find::<serde::de::IgnoredAny>(id)? {
                Some(operation) => return Ok(operation.head_after),
                None => gone = Some(id),
            }
        }
        Ok(None)
    }

    /// Whether an operation is committed and still running, or was interrupted.
    pub(crate) fn has_unfinished(&self) -> bool {
        self.journal().exists()
    }

    /// Reads the operation in the journal, if there is one.
    pub(crate) fn unfinished<T: DeserializeOwned>(&self) -> Result<Option<Operation<T>>> {
        read(&self.journal())
    }

    /// Writes the journal. From here on the operation will be finished, if need be by a later
    /// process.
    pub(crate) fn commit<T: Serialize>(
        &self,
        _lock: &HomeLock,
        operation: &Operation<T>,
    ) -> Result<()> {
        write(&self.journal(), operation)
    }

    /// Writes an operation that has nothing left to be carried out straight to the log.
    pub(crate) fn append<T: Serialize>(
        &self,
        _lock: &HomeLock,
        operation: &Operation<T>,
    ) -> Result<()> {
        write(&self.path_of(operation.id), operation)
    }

    /// Moves the journal into the log.
    pub(crate) fn finish(&self, lock: &HomeLock, id: OperationId) -> Result<()> {
        debug!(operation = %id, "finishing an operation");
        failpoint("log").with_path("rename", self.journal())?;
        rename_patiently(self.journal(), self.path_of(id))?;
        self.sync(lock)
    }

    /// Removes operations from the log, so that they can no longer be undone.
    pub(crate) fn forget(&self, lock: &HomeLock, ids: &[OperationId]) -> Result<()> {
        for id in ids {
            failpoint("log-forget")?;
            fs_err::remove_file(self.path_of(*id))?;
        }
        self.sync(lock)
    }

    /// Flushes the log's folder. A journal must be durable before it is acted on, and its writer
    /// may have died before making it so.
    pub(crate) fn sync(&self, _lock: &HomeLock) -> Result<()> {
        durable::sync_folder("log-sync", &self.folder)
    }

    fn journal(&self) -> PathBuf {
        self.folder.join(format!("journal{SUFFIX}"))
    }

    fn path_of(&self, id: OperationId) -> PathBuf {
        self.folder.join(format!("{id}{SUFFIX}"))
    }
}

fn write<T: Serialize>(path: &Path, operation: &Operation<T>) -> Result<()> {
    let mut writer = BufWriter::new(zstd::Encoder::new(Vec::new(), 1)?);
    serde_json::to_writer(&mut writer, operation).map_err(io::Error::from)?;
    durable::replace_file(
        path,
        &writer.into_inner().map_err(io::Error::from)?.finish()?,
    )
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<Operation<T>>> {
    let Some(file) = if_found(fs_err::File::open(path))? else {
        return Ok(None);
    };
    let what = format!("`{}`", path.with_slashes());
    let bytes = zstd::decode_all(file).map_err(|error| {
        Error::damaged_by(&what, error)
            .with_hint("move that file away; that one operation can then no longer be undone")
    })?;
    read_json(what, &bytes).map(Some)
}
