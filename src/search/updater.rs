//! Keeping the index on disk in step with the catalog, at the moment that it is needed.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use tantivy::merge_policy::LogMergePolicy;
use tantivy::{IndexMeta, IndexWriter, Term};

use super::index::{ID, Index, Text, WRITER_MEMORY, failure, schema};
use super::words::Analyzer;
use crate::catalog::Catalog;
use crate::catalog::layout::CatalogDir;
use crate::object::{Node, TreeId};
use crate::platform::{FileStat, RacyCutoff};
use crate::skill::{SkillId, Summary};
use crate::store::FileLock;
use crate::util::error::{Error, ErrorKind, Result, if_found};
use crate::util::failpoint::failpoint;
use crate::util::progress::{Progress, Task};

/// Skills that are read at once. Work with a deadline can stop after each such batch.
const BATCH: usize = 1000;
const META: &str = "meta.json";

/// What the index holds. It is committed together with the skills.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Coverage {
    catalog: TreeId,
    /// Skills from this id on may be missing or old.
    unfinished: Option<SkillId>,
}

struct Stored {
    index: tantivy::Index,
    meta: IndexMeta,
    coverage: Coverage,
}

/// Gives up at once on a lock that is held.
struct Impatient;

impl Progress for Impatient {
    fn patience(&self) -> Duration {
        Duration::ZERO
    }
}

pub(crate) struct IndexUpdater<'a> {
    pub(crate) catalog: &'a Catalog<'a>,
    pub(crate) progress: &'a dyn Progress,
    /// With one, nobody is waited for, and what is not done by then is left for the next call.
    pub(crate) deadline: Option<Instant>,
}

impl IndexUpdater<'_> {
    /// Calls `read` with the index, and whether that has all of the catalog. If the index turns out
    /// to be damaged, it is made anew.
    pub(crate) fn read<T>(&self, read: impl Fn(Index, bool) -> Result<T>) -> Result<T> {
        let attempt = |is_trusted| {
            // tantivy checks no bytes as it reads, and may panic on wrong ones.
            let run = AssertUnwindSafe(|| {
                self.open(is_trusted)
                    .and_then(|(index, is_whole)| read(index, is_whole))
            });
            catch_unwind(run)
                .unwrap_or_else(|_| Err(Error::damaged("the search index", "it cannot be read")))
        };
        match attempt(true) {
            // A writer may have merged its files away meanwhile.
            Err(_) if self.stored().is_some_and(|stored| stored.is_intact()) => attempt(true),
            Err(error) if error.kind() != ErrorKind::Busy && self.folder().exists() => {
                attempt(false)
            }
            result => result,
        }
    }

    fn folder(&self) -> PathBuf {
        self.catalog.store.layout().cache("search-v1")
    }

    fn is_current(&self, stored: &Stored) -> bool {
        stored.coverage
            == Coverage {
                catalog: self.catalog.root(),
                unfinished: None,
            }
    }

    fn open(&self, is_trusted: bool) -> Result<(Index, bool)> {
        let opened = |stored: Stored| {
            Ok((
                Index::open(&stored.index, &stored.meta)?,
                self.is_current(&stored),
            ))
        };
        let stored = match self.stored().filter(|_| is_trusted) {
            Some(stored) if self.is_current(&stored) => return opened(stored),
            stored => stored,
        };
        if self.catalog.node(&CatalogDir::Skills.folder())?.is_none() {
            return Ok((Index::default(), true));
        }
        match self.lock() {
            Ok(_lock) => opened(self.update(self.stored().filter(|_| is_trusted))?),
            Err(error) if error.kind() == ErrorKind::Busy && self.deadline.is_some() => {
                stored.map_or_else(|| Ok((Index::default(), false)), opened)
            }
            // A dry run, or a home that cannot be written.
            Err(_) => Ok((
                Index::in_memory(self.texts(self.catalog.skill_ids()?)?)?,
                true,
            )),
        }
    }

    fn lock(&self) -> Result<FileLock> {
        self.catalog.store.layout().create_cache()?;
        let progress = if self.deadline.is_some() {
            &Impatient
        } else {
            self.progress
        };
        FileLock::at(&self.folder().with_extension("lock"), progress)
    }

    /// The index on disk, unless it is missing or damaged.
    fn stored(&self) -> Option<Stored> {
        let index = tantivy::Index::open_in_dir(self.folder())
            .ok()
            .filter(|index| index.schema() == schema())?;
        let meta = index.load_metas().ok()?;
        let stored = Stored {
            coverage: serde_json::from_str(meta.payload.as_ref()?).ok()?,
            index,
            meta,
        };
        if stored.was_touched(&self.folder()).ok()? {
            stored.is_intact().then_some(())?;
            if !self.catalog.store.layout().is_read_only() {
                // So that they are not checked again.
                let meta = fs_err::File::open(self.folder().join(META)).ok()?;
                let _ = meta.file().set_modified(std::time::SystemTime::now());
            }
        }
        Some(stored)
    }

    fn update(&self, stored: Option<Stored>) -> Result<Stored> {
        let (catalog, root) = (self.catalog, self.catalog.root());
        let changes = |stored: Stored| {
            // `gc` may have taken that catalog.
            let differences = Catalog::unchecked(catalog.store, stored.coverage.catalog)
                .differences(catalog)
                .ok()?;
            let telling = differences.iter().filter(|change| {
                matches!(change.dir(), Some(CatalogDir::Skills | CatalogDir::Records))
            });
            Some((
                telling
                    .filter_map(|change| change.skill())
                    .collect::<BTreeSet<_>>(),
                stored,
            ))
        };
        let (index, mut stale, unfinished) = match stored.and_then(changes) {
            Some((changed, stored)) => (stored.index, changed, stored.coverage.unfinished),
            None => {
                if_found(
                    fs_err::remove_dir_all(self.folder())
                        .or_else(|_| fs_err::remove_file(self.folder())),
                )?;
                fs_err::create_dir(self.folder())?;
                (
                    tantivy::Index::create_in_dir(self.folder(), schema()).map_err(failure)?,
                    catalog.skill_ids()?,
                    None,
                )
            }
        };
        if let Some(first) = unfinished {
            stale.append(&mut catalog.skill_ids()?.split_off(&first));
        }
        let stale = Vec::from_iter(stale);
        let unfinished = self.write(&index, &stale)?;
        let meta = index.load_metas().map_err(failure)?;
        Ok(Stored {
            index,
            meta,
            coverage: Coverage {
                catalog: root,
                unfinished,
            },
        })
    }

    /// Indexes `stale` afresh. Returns the first of them that there was no time for.
    fn write(&self, index: &tantivy::Index, stale: &[SkillId]) -> Result<Option<SkillId>> {
        let is_large = stale.len() > BATCH;
        let task = Task::begin(self.progress, "Indexing skills", Some(stale.len()));
        let mut writer: IndexWriter = if is_large {
            index
                .writer_with_num_threads(2, 6 * WRITER_MEMORY)
                .map_err(failure)?
        } else {
            index
                .writer_with_num_threads(1, 3 * WRITER_MEMORY)
                .map_err(failure)?
        };
        // Every segment costs every query, so they are merged early.
        let mut policy = LogMergePolicy::default();
        policy.set_min_num_segments(4);
        policy.set_min_layer_size(BATCH as u32);
        policy.set_del_docs_ratio_before_merge(0.25);
        writer.set_merge_policy(Box::new(policy));
        if !index.searchable_segment_ids().map_err(failure)?.is_empty() {
            stale
                .iter()
                .for_each(|id| _ = writer.delete_term(Term::from_field_text(ID, id.as_str())));
        }
        let mut batches = stale.chunks(BATCH);
        for batch in batches.by_ref() {
            self.texts(batch.iter().cloned().collect())?
                .into_par_iter()
                .try_for_each_init(Analyzer::new, |analyzer, text| {
                    task.advance();
                    writer
                        .add_document(text.into_document(analyzer))
                        .map(drop)
                        .map_err(failure)
                })?;
            if self.deadline.is_some_and(|deadline| {
                Instant::now() > deadline || failpoint("index-in-time").is_err()
            }) {
                break;
            }
        }
        let unfinished = batches.next().map(|batch| batch[0].clone());
        let coverage = Coverage {
            catalog: self.catalog.root(),
            unfinished: unfinished.clone(),
        };
        let mut commit = writer.prepare_commit().map_err(failure)?;
        commit.set_payload(&serde_json::to_string(&coverage).map_err(std::io::Error::from)?);
        commit.commit().map_err(failure)?;
        finish_merging(writer, self.deadline);
        if is_large && self.deadline.is_none() {
            merge_all(index)?;
        }
        Ok(unfinished)
    }

    /// The accepted skills among `ids`.
    fn texts(&self, ids: BTreeSet<SkillId>) -> Result<Vec<Text>> {
        let store = self.catalog.store;
        let skills = self.catalog.map_skills(ids, |skill| {
            Some((skill.accepted?, skill.id, skill.record.curation.categories))
        })?;
        let skills = skills.into_iter().flatten().collect();
        Ok(store.map_in_stored_order(
            skills,
            |(tree, ..)| Some(Node::Folder(*tree)),
            |(tree, id, categories)| {
                // A damaged skill is still found by its name, and says what is wrong when it is read.
                let (description, body) = Summary::of(store, tree)
                    .map(|text| (text.description, text.body))
                    .unwrap_or_default();
                Text {
                    id,
                    description,
                    categories,
                    body,
                }
            },
        ))
    }
}

/// Merges only make the index faster, so a failed or abandoned one is no loss.
fn finish_merging(writer: IndexWriter, deadline: Option<Instant>) {
    if deadline.is_none_or(|deadline| Instant::now() < deadline) {
        let _ = writer.wait_merging_threads();
    }
}

fn merge_all(index: &tantivy::Index) -> Result<()> {
    let segments = index.searchable_segment_ids().map_err(failure)?;
    if segments.len() > 1 {
        let mut writer: IndexWriter = index
            .writer_with_num_threads(1, WRITER_MEMORY)
            .map_err(failure)?;
        writer.merge(&segments).wait().map_err(failure)?;
        finish_merging(writer, None);
    }
    Ok(())
}

impl Stored {
    /// A segment's files never change, and are older than the list that names them.
    fn was_touched(&self, folder: &Path) -> std::io::Result<bool> {
        let listed = RacyCutoff::from_file(&FileStat::from(&fs_err::metadata(folder.join(META))?));
        let segments: Vec<_> = self
            .meta
            .segments
            .iter()
            .map(|segment| segment.id().uuid_string())
            .collect();
        for file in fs_err::read_dir(folder)? {
            let file = file?;
            let is_used = segments.iter().any(|id| {
                file.file_name()
                    .as_encoded_bytes()
                    .starts_with(id.as_bytes())
            });
            if is_used
                && let Ok(metadata) = file.metadata()
                && listed.precedes(FileStat::from(&metadata).changed)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn is_intact(&self) -> bool {
        self.index
            .validate_checksum()
            .is_ok_and(|damaged| damaged.is_empty())
            && Index::open(&self.index, &self.meta).is_ok()
    }
}
