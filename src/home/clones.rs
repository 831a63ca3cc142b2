//! Finds the skills that the user keeps as git clones in an agent's folder. `adopt` leaves those as
//! they are, so nothing that happens in the catalog reaches them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::{Home, HomeState};
use crate::skill::SkillId;

/// Returns the folder of each such clone.
pub(crate) fn kept_clones(home: &Home, current: &HomeState<'_>) -> BTreeMap<SkillId, PathBuf> {
    let HomeState {
        catalog, settings, ..
    } = current;
    let mut clones = BTreeMap::new();
    for (name, ids) in &settings.disabled.at {
        if let Ok(profile) = catalog.profile(&settings.profile)
            && let Some(target) = profile.targets.get(name)
            && let Ok(root) = target.locate(settings, &home.environment)
        {
            for id in ids {
                let folder = root.join(id.as_str());
                if folder.join(".git").exists() {
                    clones.insert(id.clone(), folder);
                }
            }
        }
    }
    clones
}
