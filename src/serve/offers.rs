//! The skills that an agent can list and ask for by name, and how often turns have served each.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};

use super::audience::{AccessFilter, Audience};
use super::file_info::FileInfo;
use crate::catalog::layout::CatalogDir;
use crate::home::Home;
use crate::search::tally;
use crate::skill::SkillId;
use crate::util::error::{Error, Result};

/// A skill whose files an agent may read.
#[derive(Clone, Debug)]
pub(crate) struct OfferedSkill {
    pub(crate) id: SkillId,
    /// The keys of its frontmatter, or `None` if that is not valid YAML.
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

/// Returns up to `limit` skills that `audience` may have, in order of id, beginning past `after`.
pub(crate) fn list_offers(
    home: &Home,
    audience: &Audience,
    after: Option<&SkillId>,
    limit: usize,
) -> Result<Vec<OfferedSkill>> {
    let current = home.current()?;
    let mut access = AccessFilter::new(home, &current, audience)?;
    let ids = if audience.is_narrowed() {
        access.members()?
    } else {
        current.catalog.skill_ids()?
    };
    let mut offers = Vec::new();
    for id in ids.iter().filter(|id| Some(*id) > after) {
        if offers.len() == limit {
            break;
        }
        // A damaged skill is left out here, and says so when it is asked for by name.
        if let Ok(Some(offer)) = find_offer(home, &mut access, id) {
            offers.push(offer);
        }
    }
    Ok(offers)
}

/// Returns the skill `id`. The error does not tell one that is kept from `audience` from one that
/// does not exist.
pub(crate) fn offer_skill(home: &Home, audience: &Audience, id: &SkillId) -> Result<OfferedSkill> {
    let current = home.current()?;
    let mut access = AccessFilter::new(home, &current, audience)?;
    find_offer(home, &mut access, id)?
        .ok_or_else(|| Error::not_found(format!("no skill `{id}` is on offer"), "search for one"))
}

fn find_offer(
    home: &Home,
    access: &mut AccessFilter<'_>,
    id: &SkillId,
) -> Result<Option<OfferedSkill>> {
    let Some((tree, summary)) = access.admit_files(id)? else {
        return Ok(None);
    };
    let files = FileInfo::all(home.store.files(tree)?);
    Ok(Some(OfferedSkill {
        id: id.clone(),
        frontmatter: summary.frontmatter(),
        files,
    }))
}

/// Returns the bytes of a stored file, checked against its id.
pub(crate) fn read_offered_file(home: &Home, file: &FileInfo) -> Result<Vec<u8>> {
    home.store.blob(file.blob)
}

/// Returns every accepted skill, the most often served first.
pub(crate) fn served_counts(home: &Home) -> Result<Vec<ServedCount>> {
    let accepted = home.current()?.catalog.entries_in(CatalogDir::Skills)?;
    let mut tallies = tally::read(home.store.layout())?;
    let mut counts = Vec::new();
    for id in accepted
        .into_iter()
        .filter_map(|(id, _)| id.parse::<SkillId>().ok())
    {
        counts.push(match tallies.remove(&id) {
            Some(tally::Tally { count, last }) => ServedCount {
                id,
                count,
                last: Some(last),
            },
            None => ServedCount {
                id,
                count: 0,
                last: None,
            },
        });
    }
    counts.sort_by(|a, b| b.count.cmp(&a.count).then_with(|| a.id.cmp(&b.id)));
    Ok(counts)
}
