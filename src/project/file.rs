//! `skillstow.toml`: which skills go to which folders of the project.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Deserialize;
use toml_edit::{Array, DocumentMut, Item, Table, TableLike, Value};

use super::assignment;
use super::markers::{self, Conflict, Sides};
use super::{FILE, Original, relative_path};
use crate::agent::Agent;
use crate::catalog::{Assignment, Capability, Host, Mode, Presentation, SetName};
use crate::object::{SnapshotId, TreePath};
use crate::skill::{SkillId, SkillRole};
use crate::trust::Fingerprint;
use crate::util::document::read_toml;
use crate::util::error::{Error, ErrorKind, Result};

const NEW: &str = "# The skills of this project. `skillstow sync` deploys what `skillstow.lock` pins.\ncopies = \"ignored\"\n";

/// Whether the copies in the project's targets are under version control.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Copies {
    #[default]
    #[serde(alias = "Ignored", alias = "IGNORED")]
    Ignored,
    #[serde(alias = "Committed", alias = "COMMITTED")]
    Committed,
}

/// Unknown keys are refused, since a mistyped one would silently drop a demand or a skill.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(
    title = "skillstow.toml",
    description = "Which skills go to which folders of a project."
)]
struct Fields {
    /// The versions of skillstow that may work on this project, such as `>=0.1`.
    #[serde(rename = "requires-skillstow")]
    _requires: String,
    copies: Copies,
    /// Every locked tree must have been accepted in a trusted snapshot.
    require_signed: bool,
    /// By an agent's id, or by a path within the project.
    targets: BTreeMap<String, TargetFields>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct TargetFields {
    mode: Mode,
    /// Skills that stay listed beside a router.
    visible: BTreeSet<SkillId>,
    /// Only skills of this role, and shared ones, come here.
    skill_role: Option<SkillRole>,
    /// Links that leave a skill become URLs at its commit.
    pin_links: bool,
    skills: BTreeSet<SkillId>,
    /// Approved sets of the catalog, whose members come here too.
    sets: BTreeSet<SetName>,
    /// The revision that those sets are frozen at.
    at: Option<SnapshotId>,
    /// The only signer who may change those sets.
    writer: Option<Fingerprint>,
    /// The agent that reads a target which is given as a path.
    agent: Option<String>,
    /// What the agent there offers to its skills.
    capabilities: BTreeSet<Capability>,
}

pub(crate) fn project_file_schema() -> schemars::Schema {
    schemars::schema_for!(Fields)
}

#[derive(Clone)]
pub(crate) struct ProjectFile {
    pub(crate) original: Original,
    document: DocumentMut,
    is_edited: bool,
    pub(crate) copies: Copies,
    pub(crate) require_signed: bool,
    /// By folder. Agents that share one share its skills.
    pub(crate) targets: BTreeMap<TreePath, BTreeSet<SkillId>>,
    /// The keys under `targets`, with their folders.
    pub(crate) keys: BTreeMap<String, TreePath>,
    pub(crate) assignments: BTreeMap<TreePath, Assignment>,
    pub(crate) hosts: BTreeMap<TreePath, Host>,
    /// Of the folders that do not get plain copies.
    pub(crate) presentations: BTreeMap<TreePath, Presentation>,
}

impl ProjectFile {
    pub(crate) fn parse(
        original: Original,
        sides: Sides,
        base: impl FnOnce() -> Option<String>,
    ) -> Result<Self> {
        match markers::split(FILE, &original.text, sides, base)? {
            Some(conflict) => Self::resolve(&conflict, original),
            None if original.node.is_some() => Self::from_text(&original.text.clone(), original),
            None => Self::from_text(NEW, original),
        }
    }

    fn resolve(conflict: &Conflict, original: Original) -> Result<Self> {
        let read = |text: &str| Self::from_text(text, original.clone());
        let (ours, theirs) = (read(&conflict.ours)?, read(&conflict.theirs)?);
        let base = conflict.base.as_deref().and_then(|text| read(text).ok());
        let routes = |file: Option<&Self>| {
            let routes = file.into_iter().flat_map(Self::routes);
            routes.map(|(skill, folder)| (skill.clone(), folder.clone())).collect::<BTreeSet<_>>()
        };
        let wanted = markers::unite([base.as_ref(), Some(&ours), Some(&theirs)].map(routes));

        let both = read(&conflict.both).ok().filter(Self::lists_each_skill_once);
        let mut united = both.unwrap_or_else(|| ours.clone());
        united.is_edited = true;
        if theirs.require_signed && !united.require_signed {
            united.require_signed = true;
            united.document.insert("require-signed", toml_edit::value(true));
        }
        for (skill, folder) in &routes(Some(&united)) - &wanted {
            united.remove(&folder, &skill);
        }
        for (key, folder) in ours.keys.iter().chain(&theirs.keys) {
            let skills = wanted.iter().filter(|(_, wanted_at)| wanted_at == folder);
            skills.for_each(|(skill, _)| united.add(key, folder, skill));
            let sides = [base.as_ref(), Some(&ours), Some(&theirs)]
                .map(|side| side.and_then(|side| side.assignments.get(folder)));
            united.assign(
                key,
                folder,
                assignment::merge(sides.map(|side| side.cloned().unwrap_or_default())),
            );
        }
        Ok(united)
    }

    fn lists_each_skill_once(&self) -> bool {
        let list = |key: &String| self.document.get("targets")?.get(key)?.get("skills")?.as_array();
        self.keys
            .keys()
            .filter_map(list)
            .all(|list| list.iter().map(Value::as_str).collect::<BTreeSet<_>>().len() == list.len())
    }

    fn from_text(text: &str, original: Original) -> Result<Self> {
        let invalid = |error: Error| {
            Error::invalid(error.to_string().replacen(" is damaged:", ",", 1), "correct that line")
        };
        let what = format!("`{FILE}`");
        read_toml::<serde::de::IgnoredAny>(&what, text.as_bytes()).map_err(invalid)?;
        let document: DocumentMut =
            text.parse().map_err(|error| invalid(Error::damaged(&what, error)))?;
        check_version(&document)?;
        check_reach(document.as_table())?;
        let fields: Fields = read_toml(&what, text.as_bytes()).map_err(invalid)?;

        let (mut targets, mut keys) = (BTreeMap::<_, BTreeSet<_>>::new(), BTreeMap::new());
        let (mut assignments, mut hosts) = (BTreeMap::new(), BTreeMap::<_, Host>::new());
        let mut presentations = BTreeMap::<_, Presentation>::new();
        for (key, target) in fields.targets {
            let is_path = key.contains(['/', '\\']) || key.starts_with(['.', '~']);
            let folder = if is_path {
                relative_path(&key)?
            } else {
                TreePath::parse(Agent::find_as_target(&key)?.project_folder)?
            };
            targets.entry(folder.clone()).or_default().extend(target.skills);
            let host = hosts.entry(folder.clone()).or_default();
            let agent = target.agent.as_ref().or((!is_path).then_some(&key));
            host.agents.extend(
                agent.map(|typed| Agent::find(typed)).transpose()?.map(|agent| agent.id.into()),
            );
            host.capabilities.extend(target.capabilities);
            let TargetFields { mode, visible, skill_role, pin_links, .. } = target;
            presentations.entry(folder.clone()).or_default().unite(Presentation {
                mode,
                visible,
                skill_role,
                pin_links,
                agents: host.agents.clone(),
            })?;
            let assignment = Assignment { sets: target.sets, at: target.at, writer: target.writer };
            if !assignment.is_empty()
                && assignments
                    .insert(folder.clone(), assignment.clone())
                    .is_some_and(|other| other != assignment)
            {
                return Err(Error::invalid(
                    format!("{what} assigns sets to `{folder}` under two names"),
                    "keep them under one",
                ));
            }
            keys.insert(key, folder);
        }
        presentations.retain(|_, presentation| !presentation.is_plain());
        Ok(Self {
            presentations,
            original,
            document,
            is_edited: false,
            copies: fields.copies,
            require_signed: fields.require_signed,
            targets,
            keys,
            assignments,
            hosts,
        })
    }

    pub(crate) fn routes(&self) -> impl Iterator<Item = (&SkillId, &TreePath)> {
        self.targets
            .iter()
            .flat_map(|(folder, skills)| skills.iter().map(move |skill| (skill, folder)))
    }

    /// The file's new text, if it has been edited.
    pub(crate) fn edited_text(&self) -> Option<String> {
        self.is_edited.then(|| self.original.with_line_ends(&self.document.to_string()))
    }

    /// Lists a skill in order and on a line of its own, so that branches merge cleanly.
    pub(crate) fn add(&mut self, key: &str, folder: &TreePath, skill: &SkillId) {
        if !self.targets.entry(folder.clone()).or_default().insert(skill.clone()) {
            return;
        }
        let known =
            self.keys.iter().find(|(_, known)| *known == folder).map(|(key, _)| key.clone());
        let key = known.filter(|_| !self.keys.contains_key(key)).unwrap_or_else(|| key.into());
        self.keys.insert(key.clone(), folder.clone());
        self.is_edited = true;
        let Some(list) = self.list(&key) else { return };
        let at = list
            .iter()
            .position(|other| other.as_str() > Some(skill.as_str()))
            .unwrap_or(list.len());
        if !list.is_empty() && !list.to_string().contains('\n') {
            list.insert(at, skill.as_str());
            return list.fmt();
        }
        // A comment at the end of a line is kept as the start of what follows it.
        let (line_end, rest) = split_line_end(&gap_before(list, at));
        set_gap_before(list, at, if rest.is_empty() { "\n" } else { &rest });
        list.insert_formatted(
            at,
            Value::from(skill.as_str()).decorated(format!("{line_end}\n    "), ""),
        );
        list.set_trailing_comma(true);
    }

    pub(crate) fn remove(&mut self, folder: &TreePath, skill: &SkillId) {
        if !self.targets.get_mut(folder).is_some_and(|skills| skills.remove(skill)) {
            return;
        }
        self.is_edited = true;
        for key in
            self.keys.clone().into_iter().filter(|(_, known)| known == folder).map(|(key, _)| key)
        {
            let Some(list) = self.list(&key) else { continue };
            while let Some(at) = position(list, skill) {
                let (gap, following) = (gap_before(list, at), gap_before(list, at + 1));
                list.remove(at);
                match gap.rsplit_once('\n') {
                    Some((above, _)) => set_gap_before(
                        list,
                        at,
                        &format!("{above}{}", split_line_end(&following).1),
                    ),
                    None if at < list.len() => set_gap_before(list, at, &gap),
                    None => {}
                }
            }
        }
    }

    /// Writes it under `key`, and under no other name of the folder.
    pub(crate) fn assign(&mut self, key: &str, folder: &TreePath, assignment: Assignment) {
        if self.assignments.get(folder).cloned().unwrap_or_default() == assignment {
            return;
        }
        self.is_edited = true;
        self.keys.insert(key.into(), folder.clone());
        self.targets.entry(folder.clone()).or_default();
        self.hosts
            .entry(folder.clone())
            .or_default()
            .agents
            .extend(Agent::find(key).map(|agent| agent.id.into()));
        for name in
            self.keys.clone().into_iter().filter(|(_, known)| known == folder).map(|(name, _)| name)
        {
            let Some(table) = self.table(&name) else { continue };
            for (field, value) in assignment::toml_values(&assignment) {
                match (
                    value.filter(|_| name == key),
                    table.get_mut(field).and_then(Item::as_value_mut),
                ) {
                    (Some(mut value), Some(old)) => {
                        value.decor_mut().clone_from(old.decor());
                        *old = value;
                    }
                    (Some(value), None) => _ = table.insert(field, Item::Value(value)),
                    (None, _) => _ = table.remove(field),
                }
            }
        }
        self.assignments.insert(folder.clone(), assignment);
        self.assignments.retain(|_, assignment| !assignment.is_empty());
    }

    fn list(&mut self, key: &str) -> Option<&mut Array> {
        self.table(key)?.entry("skills").or_insert(toml_edit::value(Array::new())).as_array_mut()
    }

    fn table(&mut self, key: &str) -> Option<&mut dyn TableLike> {
        let mut implicit = Table::new();
        implicit.set_implicit(true);
        let targets = self.document.entry("targets").or_insert(Item::Table(implicit));
        let target = if targets.is_table() {
            toml_edit::table()
        } else {
            toml_edit::value(toml_edit::InlineTable::new())
        };
        targets.as_table_like_mut()?.entry(key).or_insert(target).as_table_like_mut()
    }
}

fn position(list: &Array, skill: &SkillId) -> Option<usize> {
    list.iter().position(|value| value.as_str() == Some(skill.as_str()))
}

/// The white space and comments before an item, or before the closing bracket.
fn gap_before(list: &Array, at: usize) -> String {
    list.get(at)
        .map_or(Some(list.trailing()), |value| value.decor().prefix())
        .and_then(|gap| gap.as_str())
        .unwrap_or_default()
        .into()
}

fn set_gap_before(list: &mut Array, at: usize, gap: &str) {
    match list.get_mut(at) {
        Some(value) => value.decor_mut().set_prefix(gap),
        None => list.set_trailing(gap),
    }
}

fn split_line_end(gap: &str) -> (String, String) {
    let (line_end, rest) = gap.split_at(gap.find(['\r', '\n']).unwrap_or(gap.len()));
    (line_end.trim_end().into(), rest.into())
}

/// Checked before the other keys, which a later version may have added to.
fn check_version(document: &DocumentMut) -> Result<()> {
    let Some(text) = document.get("requires-skillstow").and_then(Item::as_str) else {
        return Ok(());
    };
    let required = semver::VersionReq::parse(text).map_err(|error| {
        Error::invalid(
            format!("`requires-skillstow` in `{FILE}` is not valid: {error}"),
            "write it as in Cargo, such as `>=0.1, <2`",
        )
    })?;
    let version = env!("CARGO_PKG_VERSION");
    if semver::Version::parse(version).is_ok_and(|version| required.matches(&version)) {
        return Ok(());
    }
    Err(Error::new(
        ErrorKind::UnknownVersion,
        format!("this project needs skillstow `{text}`, and this is {version}"),
        "install a version that matches",
    ))
}

/// A checkout must not be able to change what is shared or private.
fn check_reach(table: &Table) -> Result<()> {
    let targets = table
        .get("targets")
        .and_then(Item::as_table_like)
        .into_iter()
        .flat_map(|targets| targets.iter());
    let inner =
        targets.filter_map(|(_, target)| target.as_table_like()).flat_map(|target| target.iter());
    for (key, _) in
        table.iter().chain(inner.filter(|(key, item)| *key != "sets" || !item.is_array()))
    {
        let (kind, what, instead) = match key {
            "set" | "sets" | "exclude" | "rules" | "category" | "categories" | "roles"
            | "assignments" => (
                ErrorKind::ProjectMembership,
                "override shared membership",
                "pick approved sets for a target with `sets = [\"NAME\"]`, or change them with `skillstow set edit`",
            ),
            "source" | "sources" => {
                (ErrorKind::ProjectSource, "add sources", "use `skillstow add SOURCE --project`")
            }
            "policy" | "limits" => (
                ErrorKind::ProjectPolicy,
                "change policy",
                "edit `policy.toml` in the catalog's pool folder",
            ),
            "profile" | "profiles" => {
                (ErrorKind::ProjectProfile, "choose a profile", "run `skillstow profile use NAME`")
            }
            _ => continue,
        };
        return Err(Error::new(
            kind,
            format!("`{FILE}` has `{key}`, and a project cannot {what}"),
            format!("delete that key, and {instead}"),
        ));
    }
    Ok(())
}
