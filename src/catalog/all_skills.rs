//! Reads all skills of a catalog. It walks the shards once and keeps none of them, which in a large
//! catalog takes far less time and memory than looking each skill up.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::layout::CatalogDir;
use super::skill::SkillNodes;
use super::{Catalog, Skill};
use crate::object::Node;
use crate::skill::SkillId;
use crate::util::error::Result;

impl Catalog<'_> {
    pub(crate) fn skill_ids(&self) -> Result<BTreeSet<SkillId>> {
        let mut ids = Vec::new();
        for dir in CatalogDir::NAMING_SKILLS {
            let keys = self.entries_in(dir)?.into_iter();
            ids.extend(keys.filter_map(|(key, _)| key.parse().ok()));
        }
        ids.par_sort_unstable();
        Ok(BTreeSet::from_iter(ids))
    }

    /// Every skill, in order of id.
    pub(crate) fn skills(&self) -> Result<Vec<Skill>> {
        self.map_all_skills(|skill| skill)
    }

    /// Like [`Self::skills`], but keeps only `project(skill)`, to save memory.
    pub(crate) fn map_all_skills<T: Send>(
        &self,
        project: impl Fn(Skill) -> T + Sync,
    ) -> Result<Vec<T>> {
        let shards: Vec<_> = (0..=u8::MAX)
            .into_par_iter()
            .map(|shard| self.skills_in_shard(shard))
            .collect::<Result<_>>()?;
        let mut all: Vec<_> = shards.into_iter().flatten().collect();
        all.par_sort_unstable_by(|(a, _), (b, _)| a.cmp(b));

        let read = |(id, nodes): (SkillId, Box<SkillNodes>)| {
            let skill = nodes.read(self.store, &id, &|path| self.node(path))?;
            Ok(skill.map(&project))
        };
        self.store
            .map_in_stored_order(all, |(_, nodes)| nodes.record, read)
            .into_iter()
            .filter_map(Result::transpose)
            .collect()
    }

    /// Whether every skill is the same in `other`.
    pub(crate) fn has_skills_of(&self, other: &Self) -> Result<bool> {
        for dir in CatalogDir::OF_SKILLS {
            if self.node(&dir.folder())? != other.node(&dir.folder())? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn skills_in_shard(&self, shard: u8) -> Result<BTreeMap<SkillId, Box<SkillNodes>>> {
        let mut skills = BTreeMap::<SkillId, Box<SkillNodes>>::new();
        for dir in CatalogDir::NAMING_SKILLS {
            let Some(folder) = self.node(&dir.shard(shard))?.and_then(Node::as_folder) else {
                continue;
            };
            for (name, node) in self.store.tree(folder)?.entries {
                let key = dir.key_of(&name).unwrap_or_default();
                // An entry in another shard than its own is not found by its id either.
                if let Ok(id) = key.parse()
                    && CatalogDir::shard_of(key) == shard
                {
                    skills.entry(id).or_default().set(dir, node);
                }
            }
        }
        Ok(skills)
    }
}
