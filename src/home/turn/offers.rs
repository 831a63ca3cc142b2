//! Skills that an agent asks for by name, and the count of those that turns have served.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::catalog::layout::CatalogDir;
use crate::home::audience::AccessFilter;
use crate::home::{Audience, FileInfo, Home};
use crate::search::tally;
use crate::skill::SkillId;
use crate::util::error::{Error, Result};

/// A skill whose files an agent may read.
#[derive(Clone, Debug)]
pub(crate) struct OfferedSkill {
    pub(crate) id: SkillId,
    /// Unset if it is not valid YAML.
    pub(crate) frontmatter: Option<Map<String, Value>>,
    pub(crate) files: Vec<FileInfo>,
}

/// How often an accepted skill has been served on this machine.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct ServedCount {
    pub(crate) id: SkillId,
    pub(crate) count: u64,
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub(crate) last: Option<Timestamp>,
}

impl Home {
    /// Up to `limit` skills that `audience` may have, in order of id from the one `after`.
    pub(crate) fn offers(
        &self,
        audience: &Audience,
        after: Option<&SkillId>,
        limit: usize,
    ) -> Result<Vec<OfferedSkill>> {
        let current = self.current()?;
        let mut door = AccessFilter::new(self, &current, audience)?;
        let ids =
            if audience.is_narrowed() { door.members()? } else { current.catalog.skill_ids()? };
        // One that is damaged says so when it is asked for by name.
        let offers = ids
            .iter()
            .filter(|id| Some(*id) > after)
            .filter_map(|id| self.offer_at(&mut door, id).ok()?);
        Ok(offers.take(limit).collect())
    }

    /// The error does not tell a skill that is kept from `audience` from one that does not exist.
    pub(crate) fn offer(&self, audience: &Audience, id: &SkillId) -> Result<OfferedSkill> {
        let current = self.current()?;
        self.offer_at(&mut AccessFilter::new(self, &current, audience)?, id)?.ok_or_else(|| {
            Error::not_found(format!("no skill `{id}` is on offer"), "search for one")
        })
    }

    fn offer_at(&self, door: &mut AccessFilter<'_>, id: &SkillId) -> Result<Option<OfferedSkill>> {
        let Some((tree, summary)) = door.admit_files(id)? else { return Ok(None) };
        let frontmatter = summary.frontmatter();
        Ok(Some(OfferedSkill {
            id: id.clone(),
            frontmatter,
            files: FileInfo::all(self.store.files(tree)?),
        }))
    }

    /// The bytes of a stored file, checked against its id.
    pub(crate) fn read_file(&self, file: &FileInfo) -> Result<Vec<u8>> {
        self.store.blob(file.blob)
    }

    /// Every accepted skill, the most often served first.
    pub(crate) fn served_counts(&self) -> Result<Vec<ServedCount>> {
        let (accepted, mut counts) =
            (self.current()?.catalog.shelf(CatalogDir::Skills)?, tally::read(self.store.layout())?);
        let count = |id: SkillId| {
            let (count, last) = counts.remove(&id).unzip();
            ServedCount { id, count: count.unwrap_or(0), last }
        };
        let mut all: Vec<_> =
            accepted.into_iter().filter_map(|(id, _)| id.parse().ok()).map(count).collect();
        all.sort_by(|a, b| b.count.cmp(&a.count).then_with(|| a.id.cmp(&b.id)));
        Ok(all)
    }
}
