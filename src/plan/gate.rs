//! Lint and the scan before deployment, for trees that came by a bundle, a pull or a lock too.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::Plan;
use crate::agent::Agent;
use crate::home::scans::lint_report;
use crate::skill::SkillId;
use crate::util::error::Result;
use crate::util::notice::some_skills;

impl Plan<'_> {
    pub(crate) fn vet_arrivals(&mut self) -> Result<()> {
        let arrivals =
            self.sites.iter().flat_map(|site| site.arrivals()).map(|(path, tree)| (tree, path));
        let arrivals: BTreeMap<_, _> = arrivals.collect();
        if arrivals.is_empty() || self.notices.stops {
            return Ok(());
        }
        // A tree that cannot be read cannot be staged either, which reports the damage.
        let reports = arrivals.into_par_iter().filter_map(|(tree, path)| {
            let id: SkillId = path.to_string().parse().ok()?;
            Some((tree, (lint_report(self.home, tree, &id).ok()?, id)))
        });
        let reports: BTreeMap<_, _> = reports.collect();

        let (policy, mut blocked) = (self.after.catalog.policy()?, BTreeMap::new());
        for (tree, (report, id)) in &reports {
            for exclusion in self.after.catalog.unsafe_by(&policy, *tree, &report.findings)? {
                self.notices.needs.push(exclusion.need(id, *tree, "was not deployed"));
                blocked.insert(*tree, id.clone());
            }
        }
        self.keep_graphs_whole(&blocked)?;
        let blocked = blocked.into_keys().collect();
        self.sites.iter_mut().for_each(|site| site.withhold(&blocked));

        let mut caveats = BTreeMap::<_, BTreeSet<_>>::new();
        for site in &self.sites {
            for agent in
                self.targets_at(&site.root).filter_map(|name| Agent::find(name.as_str()).ok())
            {
                for (report, id) in site.arrivals().filter_map(|(_, tree)| reports.get(&tree)) {
                    for finding in report.for_agent(agent) {
                        caveats.entry((finding.rule, finding.message)).or_default().insert(id);
                    }
                }
            }
        }
        for ((rule, message), skills) in caveats {
            self.notices.warn(rule, format!("{message}: {}", some_skills(skills)));
        }
        Ok(())
    }
}
