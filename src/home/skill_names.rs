//! Finds the skill that a person means, who may type its id or the name in its frontmatter.

use std::collections::BTreeSet;

use itertools::Itertools as _;
use unicode_normalization::UnicodeNormalization as _;

use super::Home;
use crate::catalog::{Catalog, Skill};
use crate::object::TreePath;
use crate::project::{Pin, PinOrigin, Project, Rendering, Sides, VENDOR};
use crate::skill::{SkillId, Summary, manifest_bytes};
use crate::util::error::{Error, Result};

/// Returns the id of the skill that `typed` stands for, among the catalog's skills and the nearest
/// project's pins, or `None` if there is no such skill. Fails if several have that name.
///
/// An id wins over a name, and is found without reading any skill. A skill that was given another
/// id is deployed with that id as its name, so its original name does not find it.
pub(crate) fn skill_named(home: &Home, typed: &str) -> Result<Option<SkillId>> {
    let catalog = Catalog::at(&home.store, home.store.load_head()?)?;
    let typed_id = typed.parse::<SkillId>().ok();
    if let Some(id) = &typed_id
        && catalog.has_skill(id)?
    {
        return Ok(typed_id);
    }
    let project = readable_project(home);
    let is_pinned = |id| {
        project
            .as_ref()
            .is_some_and(|project| project.lock.pins.contains_key(id))
    };
    if let Some(id) = &typed_id
        && (is_pinned(id) || !catalog.frozen_with(id).is_empty())
    {
        return Ok(typed_id);
    }

    let mut matches = skills_with_name(home, &catalog, catalog.skill_ids()?, typed)?;
    if let Some(project) = &project {
        for (id, pin) in &project.lock.pins {
            let summary = summary_of_pin(home, project, id, pin);
            if !is_renamed(pin) && summary.is_some_and(|summary| has_name(&summary, typed)) {
                matches.insert(id.clone());
            }
        }
    }
    only_match(matches, typed)
}

/// Like [`skill_named`], but also finds skills that have been removed. It is for the commands that
/// work on history.
pub(crate) fn past_or_present_skill_named(home: &Home, typed: &str) -> Result<Option<SkillId>> {
    let head = home.store.load_head()?;
    // A bundle may have brought revisions without their content.
    let revisions = || {
        home.store
            .ancestry(head)
            .flatten()
            .filter_map(|(id, _)| Catalog::at(&home.store, Some(id)).ok())
    };
    if let Ok(id) = typed.parse::<SkillId>() {
        for catalog in revisions() {
            if catalog.has_skill(&id)? {
                return Ok(Some(id));
            }
        }
    }
    if let Some(id) = skill_named(home, typed)? {
        return Ok(Some(id));
    }

    // Each skill is looked at once, as the newest revision that has it left it.
    let mut seen = BTreeSet::new();
    let mut matches = BTreeSet::new();
    for catalog in revisions() {
        let mut ids = catalog.skill_ids()?;
        ids.retain(|id| seen.insert(id.clone()));
        matches.extend(skills_with_name(home, &catalog, ids, typed)?);
    }
    only_match(matches, typed)
}

/// For a word that may stand for a skill, a tree or an evaluation: returns the skill's id if it is a
/// skill's name, and otherwise the word itself.
pub(crate) fn with_id_for_name(home: &Home, typed: &str) -> Result<String> {
    if !is_hex(typed)
        && let Some(id) = skill_named(home, typed)?
    {
        return Ok(id.to_string());
    }
    Ok(typed.into())
}

/// Whether `typed` may be the start of a hash, which wins over a name as any id does.
pub(crate) fn is_hex(typed: &str) -> bool {
    typed.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Loads the nearest project. A broken one is reported by the commands that need it.
pub(crate) fn readable_project(home: &Home) -> Option<Project> {
    let root = Project::nearest(&home.environment).ok()??;
    Project::load(&root, Sides::Refuse).ok()
}

/// Returns those of `ids` whose shown or waiting version has the name `name`.
fn skills_with_name(
    home: &Home,
    catalog: &Catalog<'_>,
    ids: BTreeSet<SkillId>,
    name: &str,
) -> Result<BTreeSet<SkillId>> {
    let id_if_named = |skill: Skill| {
        let mut versions = skill.shown_tree().into_iter().chain(skill.pending).dedup();
        let is_named = !skill.record.alias
            && versions.any(|tree| {
                Summary::of(&home.store, tree).is_ok_and(|summary| has_name(&summary, name))
            });
        is_named.then_some(skill.id)
    };
    let found = catalog.map_skills(ids, id_if_named)?;
    Ok(found.into_iter().flatten().collect())
}

fn is_renamed(pin: &Pin) -> bool {
    pin.targets
        .values()
        .any(|placement| placement.rendering == Rendering::Alias)
}

/// Parses the `SKILL.md` of a pin.
pub(crate) fn summary_of_pin(
    home: &Home,
    project: &Project,
    id: &SkillId,
    pin: &Pin,
) -> Option<Summary> {
    Some(Summary::of_manifest(&manifest_of_pin(
        home, project, id, pin,
    )?))
}

/// Reads the `SKILL.md` of a pin. A clone may have the skill's files and not its tree.
pub(crate) fn manifest_of_pin(
    home: &Home,
    project: &Project,
    id: &SkillId,
    pin: &Pin,
) -> Option<Vec<u8>> {
    if let Ok(bytes) = manifest_bytes(&home.store, pin.tree) {
        return Some(bytes);
    }
    let mut folders = vec![format!("{VENDOR}/{id}")];
    if let PinOrigin::Project(path) = &pin.origin {
        folders.push(path.to_string());
    }
    folders.extend(pin.targets.keys().map(|target| format!("{target}/{id}")));
    folders.iter().find_map(|folder| {
        let path = TreePath::parse(format!("{folder}/SKILL.md")).ok()?;
        let path = project.inside(&path).ok().filter(|path| path.is_file())?;
        fs_err::read(path).ok()
    })
}

fn has_name(summary: &Summary, name: &str) -> bool {
    // An accent may be typed as one character and saved as two.
    let own = summary.name.as_deref();
    own.is_some_and(|own| own.trim().nfc().eq(name.trim().nfc()))
}

fn only_match(mut matches: BTreeSet<SkillId>, name: &str) -> Result<Option<SkillId>> {
    if matches.len() > 1 {
        let ids = matches.iter().map(|id| format!("`{id}`")).join(", ");
        return Err(Error::invalid(
            format!("several skills have the name `{name}`: {ids}"),
            "give one of those ids",
        ));
    }
    Ok(matches.pop_first())
}
