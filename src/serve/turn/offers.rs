//! Skills that an agent asks for by name, and the count of those that turns have served.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::catalog::layout::CatalogDir;
use crate::home::Home;
use crate::search::tally;
use crate::serve::audience::{AccessFilter, Audience};
use crate::serve::file_info::FileInfo;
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

/// Up to `limit` skills that `audience` may have, in order of id from the one `after`.
pub(crate) fn list_offers(
    home: &Home,
    audience: &Audience,
    after: Option<&SkillId>,
    limit: usize,
) -> Result<Vec<OfferedSkill>> {
    let current = home.current()?;
    let mut door = AccessFilter::new(home, &current, audience)?;
    let ids = if audience.is_narrowed() { door.members()? } else { current.catalog.skill_ids()? };
    // One that is damaged says so when it is asked for by name.
    let offers = ids
        .iter()
        .filter(|id| Some(*id) > after)
        .filter_map(|id| offer_at(home, &mut door, id).ok()?);
    Ok(offers.take(limit).collect())
}

/// The error does not tell a skill that is kept from `audience` from one that does not exist.
pub(crate) fn offer_skill(home: &Home, audience: &Audience, id: &SkillId) -> Result<OfferedSkill> {
    let current = home.current()?;
    offer_at(home, &mut AccessFilter::new(home, &current, audience)?, id)?
        .ok_or_else(|| Error::not_found(format!("no skill `{id}` is on offer"), "search for one"))
}

fn offer_at(
    home: &Home,
    door: &mut AccessFilter<'_>,
    id: &SkillId,
) -> Result<Option<OfferedSkill>> {
    let Some((tree, summary)) = door.admit_files(id)? else { return Ok(None) };
    let frontmatter = summary.frontmatter();
    Ok(Some(OfferedSkill {
        id: id.clone(),
        frontmatter,
        files: FileInfo::all(home.store.files(tree)?),
    }))
}

/// The bytes of a stored file, checked against its id.
pub(crate) fn read_offered_file(home: &Home, file: &FileInfo) -> Result<Vec<u8>> {
    home.store.blob(file.blob)
}

/// Every accepted skill, the most often served first.
pub(crate) fn served_counts(home: &Home) -> Result<Vec<ServedCount>> {
    let (accepted, mut counts) = (
        home.current()?.catalog.entries_in(CatalogDir::Skills)?,
        tally::read(home.store.layout())?,
    );
    let count = |id: SkillId| {
        let (count, last) = counts.remove(&id).unzip();
        ServedCount { id, count: count.unwrap_or(0), last }
    };
    let mut all: Vec<_> =
        accepted.into_iter().filter_map(|(id, _)| id.parse().ok()).map(count).collect();
    all.sort_by(|a, b| b.count.cmp(&a.count).then_with(|| a.id.cmp(&b.id)));
    Ok(all)
}
