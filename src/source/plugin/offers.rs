//! Lists what a marketplace offers, from the copy that Claude Code keeps of it.

use serde_json::Value;

use super::claude_code::{known_marketplace, marketplace};
use super::marketplace::one_or_many;
use crate::folder::intake::Limits;
use crate::object::TreePath;
use crate::skill::SkillId;
use crate::source::{Found, Source};
use crate::util::environment::Environment;
use crate::util::error::Result;

/// One skill of a marketplace, or a whole plugin that is kept elsewhere.
pub(crate) struct Offer {
    pub(crate) plugin: String,
    pub(crate) skill: Option<SkillId>,
    pub(crate) description: String,
}

pub(crate) fn offers_of(name: &str, environment: &Environment) -> Result<Vec<Offer>> {
    let list = known_marketplace(name, environment)?.marketplace;
    let place = marketplace(name, environment)?;
    let mut skills = Vec::new();
    if place.is_dir() {
        let source = Source::of_folder(&place)?;
        skills = source
            .discover(&TreePath::default(), &Limits::default())?
            .skills;
    }

    let mut offers = Vec::new();
    for entry in list.entries() {
        let Some(plugin) = entry["name"].as_str() else {
            continue;
        };
        let Some(folder) = list.local_path(entry) else {
            offers.push(Offer {
                plugin: plugin.into(),
                skill: None,
                description: entry["description"].as_str().unwrap_or_default().into(),
            });
            continue;
        };
        for found in &skills {
            if found.rank.is_offered() && is_in_plugin(found, &folder, entry) {
                offers.push(Offer {
                    plugin: plugin.into(),
                    skill: Some(found.id.clone()),
                    description: found.description.clone(),
                });
            }
        }
    }
    Ok(offers)
}

/// Whether the plugin `entry`, which lies in `folder`, has the skill. Plugins that share a folder each
/// list their own.
fn is_in_plugin(found: &Found, folder: &str, entry: &Value) -> bool {
    let is_beneath =
        |path: &str| TreePath::parse(path).is_ok_and(|path| path.contains(&found.path));
    let listed: Vec<_> = one_or_many(&entry["skills"])
        .iter()
        .filter_map(Value::as_str)
        .collect();
    if listed.is_empty() {
        return is_beneath(folder);
    }
    listed
        .iter()
        .any(|path| is_beneath(&format!("{folder}/{path}")))
}
