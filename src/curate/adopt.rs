//! Accepting and routing skills that were already in agents' folders.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Edit, Session};
use crate::base::error::Result;
use crate::base::notice::{Need, some_skills};
use crate::catalog::NamedTarget;
use crate::catalog::layout::Shelf;
use crate::catalog::{Origin, Skill};
use crate::object::TreeId;
use crate::skill::SkillId;
use crate::source::importers::Recovered;

pub(crate) struct Adoptee {
    pub(crate) id: SkillId,
    pub(crate) tree: TreeId,
    pub(crate) origin: Option<Recovered>,
    pub(crate) targets: Vec<Arc<NamedTarget>>,
}

pub(crate) struct Adopt(pub(crate) Vec<Adoptee>);

impl Edit for Adopt {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        let (mut adopted, mut used) = (Vec::new(), BTreeMap::new());
        for Adoptee { id, tree, origin, targets } in &self.0 {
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
                session.notices.needs.push(Need::manual("differs", message));
                continue;
            }
            if let Some(Recovered { location, path, .. }) =
                origin.as_ref().filter(|_| skill.latest_origins().is_empty())
            {
                let (source, record) = session.source_at(location)?;
                session.remember_path(&source, location);
                session.draft.edit(Shelf::Sources.path(&source), |stored| *stored = record)?;
                skill.observe(
                    &source,
                    Origin {
                        path: path.clone(),
                        commit: None,
                        tree: *tree,
                        license: None,
                        replaces: false,
                        flagged: false,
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
        let message = format!("Adopt {}", some_skills(&adopted));
        session.focus.extend(adopted);
        Ok(message)
    }
}
