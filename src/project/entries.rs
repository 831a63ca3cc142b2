//! A lock's entries, as its TOML has them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write as _;

use serde::Deserialize;
use toml_edit::{Key, Value};

use super::lock::{Pin, PinOrigin, Placement, Rendering};
use super::{LOCK, relative_path};
use crate::catalog::Category;
use crate::object::{SnapshotId, TreeId, TreePath};
use crate::skill::{SkillId, SkillRole};
use crate::util::document::read_toml;
use crate::util::error::{Error, Result};

#[derive(Deserialize)]
pub(super) struct Entries {
    #[serde(default)]
    pub(super) skills: BTreeMap<SkillId, Entry>,
}

#[derive(Deserialize)]
pub(super) struct Entry {
    tree: TreeId,
    url: Option<String>,
    #[serde(rename = "ref")]
    reference: Option<String>,
    commit: Option<String>,
    path: Option<String>,
    #[serde(rename = "repository-license")]
    repository_license: Option<String>,
    snapshot: Option<SnapshotId>,
    #[serde(default)]
    targets: BTreeMap<String, Placement>,
    base: Option<Box<Self>>,
    #[serde(default)]
    categories: BTreeSet<Category>,
    #[serde(rename = "skill-role")]
    skill_role: Option<SkillRole>,
    #[serde(default)]
    requires: BTreeSet<SkillId>,
}

pub(super) fn read_pins(text: &str) -> Result<BTreeMap<SkillId, Pin>> {
    let entries: Entries = read_toml(format_args!("`{LOCK}`"), text.as_bytes())?;
    entries
        .skills
        .into_iter()
        .map(|(id, entry)| read_pin(&id, entry).map(|pin| (id, pin)))
        .collect()
}

pub(super) fn read_pin(id: &SkillId, entry: Entry) -> Result<Pin> {
    let damaged =
        |why: &str| Error::damaged(format_args!("`{LOCK}`"), format_args!("`{id}` {why}"));
    let path = entry
        .path
        .map(|path| if entry.url.is_some() { TreePath::parse(path) } else { relative_path(&path) })
        .transpose()?;
    let origin = match (entry.url, entry.commit, path) {
        (Some(url), Some(commit), Some(path)) => PinOrigin::Git {
            url: url.parse()?,
            reference: entry.reference.map(|text| text.parse()).transpose()?,
            commit: commit.parse()?,
            path,
        },
        (None, None, Some(path)) => PinOrigin::Project(path),
        (None, None, None) => PinOrigin::Vendored,
        _ => return Err(damaged("needs all of `url`, `commit` and `path`")),
    };
    let targets = entry
        .targets
        .into_iter()
        .map(|(folder, placement)| Ok((relative_path(&folder)?, placement)));
    Ok(Pin {
        tree: entry.tree,
        origin,
        base: entry
            .base
            .map(|base| read_pin(id, *base))
            .transpose()?
            .map(|base| (base.tree, base.origin)),
        repository_license: entry.repository_license,
        snapshot: entry.snapshot,
        categories: entry.categories,
        skill_role: entry.skill_role,
        requires: entry.requires,
        targets: targets.collect::<Result<_>>()?,
    })
}

pub(super) fn origin_fields(tree: TreeId, origin: &PinOrigin) -> Vec<(&'static str, String)> {
    let mut fields = vec![("tree", tree.to_string())];
    match origin {
        PinOrigin::Git { url, reference, commit, path } => {
            fields.push(("url", url.to_string()));
            fields.extend(reference.as_ref().map(|reference| ("ref", reference.to_string())));
            fields.extend([("commit", commit.to_string()), ("path", path.to_string())]);
        }
        PinOrigin::Project(path) => fields.push(("path", path.to_string())),
        PinOrigin::Vendored => {}
    }
    fields
}

pub(super) fn write_pin(id: &SkillId, pin: &Pin) -> String {
    let mut fields = origin_fields(pin.tree, &pin.origin);
    fields.extend(pin.repository_license.clone().map(|spdx| ("repository-license", spdx)));
    fields.extend(pin.snapshot.map(|snapshot| ("snapshot", snapshot.to_string())));
    fields.extend(pin.skill_role.map(|role| ("skill-role", role.to_string())));
    let mut text = format!("[skills.{id}]\n");
    for (key, value) in fields {
        let _ = writeln!(text, "{key} = {}", Value::from(value));
    }
    let lists: [(_, Vec<_>); 2] = [
        ("categories", pin.categories.iter().map(Category::as_str).collect()),
        ("requires", pin.requires.iter().map(SkillId::as_str).collect()),
    ];
    for (key, names) in lists.into_iter().filter(|(_, names)| !names.is_empty()) {
        let _ = writeln!(text, "{key} = {}", Value::from_iter(names));
    }
    for (key, value) in pin.base.iter().flat_map(|(tree, origin)| origin_fields(*tree, origin)) {
        let _ = writeln!(text, "base.{key} = {}", Value::from(value));
    }
    for (folder, Placement { rendering, tree }) in &pin.targets {
        let rendering = if *rendering == Rendering::Copy { "copy-1" } else { "alias-1" };
        let _ = writeln!(
            text,
            "targets.{} = {{ rendering = \"{rendering}\", tree = \"{tree}\" }}",
            Key::new(folder.to_string())
        );
    }
    // A line that never changes, so that git does not join edits of two neighbours into one conflict.
    text + &format!("# end of {id}")
}
