//! The part of a plan that keeps the pool folder in step.

use super::Plan;
use crate::catalog::Catalog;
use crate::exchange::pool::folder::PoolFolder;
use crate::home::export_guard::{obstacle, secret_in_headers};
use crate::object::TreeId;
use crate::skill::SkillId;
use crate::store::History;
use crate::util::error::Result;
use crate::util::notice::Need;
use crate::util::path::RealPath;

/// A command that is about a pool folder.
pub(crate) struct PoolRequest {
    pub(crate) root: RealPath,
    /// The catalog that its files were read as, if the edit commits them.
    pub(crate) committed: Option<TreeId>,
}

impl Plan<'_> {
    /// A skill whose licence keeps it out of the pool folder, if there is any.
    fn unexportable(&self) -> Result<Option<SkillId>> {
        let catalog = &self.after.catalog;
        let Some(allowed) = catalog.policy()?.licenses.export else { return Ok(None) };
        for skill in catalog.skills()? {
            for tree in [skill.accepted, skill.pending].into_iter().flatten() {
                if catalog.unlicensed(Some(&allowed), &skill.id, tree)?.is_some() {
                    return Ok(Some(skill.id));
                }
            }
        }
        Ok(None)
    }

    /// The need for a secret or a refused tree that bringing `folder` in step would write into it.
    fn withholding(
        &self,
        folder: &PoolFolder<'_>,
        history: &History,
        committed: Option<&Catalog<'_>>,
    ) -> Result<Option<Need>> {
        let store = &self.home.store;
        let after = &self.after.catalog;
        let tips = folder.tips(history);
        let there = history.ancestors(tips.iter().copied());
        let headers = history.iter().filter(|(id, _)| !there.contains(id));
        if let Some(need) = secret_in_headers(after, headers)? {
            return Ok(Some(need));
        }
        let signed = tips.first().and_then(|tip| Catalog::at(store, Some(*tip)).ok());
        let shown = committed.cloned().or(signed).unwrap_or_else(|| Catalog::blank(store));
        obstacle(self.home, after, &shown, after)
    }

    pub(crate) fn keep_pool_in_step(&mut self, request: Option<&PoolRequest>) -> Result<()> {
        let (home, store) = (self.home, &self.home.store);
        let root = match (request, &self.after.settings.pool) {
            (Some(request), _) => request.root.clone(),
            (None, Some(path)) if self.moves_head()? => home.environment.real_path(path)?,
            _ => return Ok(()),
        };
        let planned = if let Some(skill) =
            self.unexportable().transpose().filter(|_| request.is_none())
        {
            Err(format!("policy does not let `{}` be exported", skill?))
        } else if request.is_some() || PoolFolder::is_at(&root) {
            let committed = request
                .and_then(|request| request.committed)
                .map(|root| Catalog::unchecked(store, root));
            let history = History::load(store, self.lineage.parents.iter().copied())?;
            let folder = PoolFolder::open(store, &root, home.caching())?;
            match self.withholding(&folder, &history, committed.as_ref())? {
                Some(need) if request.is_some() => {
                    self.notices.stop(need);
                    return Ok(());
                }
                Some(need) => {
                    let message =
                        format!("the pool folder `{root}` stays behind, since {}", need.message);
                    self.notices.warn("pool-behind", message);
                    return Ok(());
                }
                None => folder.bring_in_step(&self.after.catalog, &history, committed.as_ref())?,
            }
        } else {
            Err("it is no longer there".into())
        };
        match planned {
            Ok(mut site) => {
                self.sites.extract_if(.., |other| other.root == root).for_each(|undone| site.overrule(undone));
                self.pool_site = Some(self.sites.len());
                self.sites.push(site);
            }
            Err(why) if request.is_some() => {
                self.notices.stop(Need::run("pool-edited", format!("the pool folder `{root}` cannot be written: {why}"), &["commit", &root.to_string()]));
            }
            Err(why) => self.notices.warn("pool-behind", format!("the pool folder `{root}` stays behind, since {why}; `skillstow commit` brings the two together")),
        }
        Ok(())
    }
}
