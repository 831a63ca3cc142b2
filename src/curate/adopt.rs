//! Accepting and routing skills that were already in agents' folders.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::trace::{FoundEdits, Trace};
use super::{Edit, Session};
use crate::catalog::NamedTarget;
use crate::catalog::layout::CatalogDir;
use crate::catalog::{Adopted, Origin, Skill, SourceName};
use crate::object::{TreeId, TreePath};
use crate::skill::SkillId;
use crate::source::Location;
use crate::source::importers::Recovered;
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::{Need, some_skills};

pub(crate) struct Adoptee {
    pub(crate) id: SkillId,
    pub(crate) tree: TreeId,
    pub(crate) origin: Option<Recovered>,
    /// The tree is known to be just what its origin had.
    pub(crate) is_unedited: bool,
    /// The local files in its folder.
    pub(crate) left_out: Vec<TreePath>,
    pub(crate) targets: Vec<Arc<NamedTarget>>,
}

pub(crate) struct Adopt {
    pub(crate) skills: Vec<Adoptee>,
    pub(crate) traced: Option<Traced>,
}

/// The skills that were found in the history of a source, and follow it from now on.
pub(crate) struct Traced {
    pub(crate) location: Location,
    pub(crate) skills: Vec<(SkillId, Trace)>,
}

impl Edit for Adopt {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        let (mut adopted, mut used) = (Vec::new(), BTreeMap::new());
        for Adoptee { id, tree, origin, is_unedited, left_out, targets } in &self.skills {
            let mut skill = session.draft.skill(id)?.unwrap_or_else(|| Skill::new(id.clone()));
            if let Some(need) = session.draft.base.refused(id, *tree, &[])? {
                session.notices.needs.push(need);
                continue;
            }
            if skill.accepted.is_none() && !session.may_accept(id, *tree)? {
                continue;
            }
            if skill.accepted.or(skill.pending).is_some_and(|known| known != *tree) {
                let message = format!(
                    "`{id}` was left out: the catalog has that id with other content; rename the folder, or `skillstow remove {id}`"
                );
                session.notices.needs.push(Need::manual(Code::Differs, message));
                continue;
            }
            if let Some(Recovered { tool, location, path, hash }) =
                origin.as_ref().filter(|_| skill.latest_origins().is_empty())
            {
                let source = follow(session, location)?;
                skill.observe(
                    &source,
                    Origin {
                        path: path.clone(),
                        commit: None,
                        tree: *tree,
                        license: None,
                        replaces: false,
                        flagged: false,
                        adopted: Some(Adopted {
                            tool: Some(tool.name().into()),
                            hash: hash.as_ref().map(|hash| hash.as_str().into()),
                            unedited: *is_unedited,
                            left_out: left_out.clone(),
                            base_not_found: false,
                        }),
                    },
                );
            }
            if skill.accepted.is_none() {
                skill.pending = Some(*tree);
                skill.accept(&mut session.draft)?;
            }
            for target in targets {
                skill
                    .record
                    .routes
                    .entry(session.settings.profile.clone())
                    .or_default()
                    .insert(target.name.clone());
                used.insert(&target.name, &**target);
            }
            session.draft.put_skill(&skill)?;
            adopted.push(skill.id);
        }
        session.remember_targets(used.into_values())?;
        session.focus.extend(adopted.iter().cloned());
        if let Some(Traced { location, skills }) = &self.traced {
            let mut found_edits = FoundEdits::default();
            for (id, trace) in skills {
                // It may have been left out above.
                let skill = session.draft.skill(id)?;
                let Some(mut skill) = skill.filter(|skill| skill.accepted.is_some()) else {
                    continue;
                };
                let source = follow(session, location)?;
                skill.record.origins.clear();
                skill.record.offers.clear();
                skill.record.news.clear();
                (skill.pending, skill.upstream) = (None, None);
                skill.trace(session.draft.base.store, &source, trace, &mut session.notices)?;
                session.draft.put_skill(&skill)?;
                if !session.focus.contains(id) {
                    adopted.push(id.clone());
                }
                found_edits.note(id, skill.accepted, trace);
            }
            found_edits.report(&mut session.notices);
        }
        Ok(format!("Adopt {}", some_skills(&adopted)))
    }
}

/// Makes `location` a source of the catalog, and returns its name.
fn follow(session: &mut Session<'_>, location: &Location) -> Result<SourceName> {
    let (source, record) = session.source_at(location)?;
    session.remember_path(&source, location);
    session.draft.edit(CatalogDir::Sources.path(&source), |stored| *stored = record)?;
    Ok(source)
}
