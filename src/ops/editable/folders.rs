//! Finds the folders of the editable skills, and reads those that have changed.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

use crate::catalog::{Origin, Record, Skill, SourceName};
use crate::curate::editable::NewVersion;
use crate::curate::siblings::SourceSkills;
use crate::curate::source_location::locate;
use crate::home::rules::Rules;
use crate::home::scans::lint_report;
use crate::home::{Home, HomeState};
use crate::object::TreeId;
use crate::ops::skills::update::moves::Followed;
use crate::ops::skills::update::upstream::{Upstream, follow_source};
use crate::platform::conventions::PathText as _;
use crate::skill::rules::{Concern, FAILING};
use crate::skill::{Dependency, Finding, SkillId, Summary, keep_only_new};
use crate::source::{Location, SkillFolders, Source};
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::{Notices, some_skills};
use crate::util::path::RealPath;

/// A skill that follows a folder of the user's.
pub(crate) struct EditableSkill {
    pub(crate) skill: Skill,
    pub(crate) source: SourceName,
    /// The folder of the source, which may hold several skills.
    pub(crate) root: RealPath,
    /// What was last seen there.
    pub(crate) origin: Origin,
}

impl EditableSkill {
    /// Returns `None` if the skill `id` is not editable.
    pub(crate) fn find(home: &Home, current: &HomeState<'_>, id: &SkillId) -> Result<Option<Self>> {
        let Some(source) = current.settings.editable.get(id) else {
            return Ok(None);
        };
        let Some(skill) = current.catalog.skill(id)? else {
            return Ok(None);
        };
        // An offer from another folder is only a guess of `update`, until it is accepted.
        let Record {
            origins, offers, ..
        } = &skill.record;
        let Some(origin) = origins.get(source).or(offers.get(source)).cloned() else {
            return Ok(None);
        };
        let record = current.catalog.source(source)?.unwrap_or_default();
        if skill.record.held || record.pin.is_some() {
            return Ok(None);
        }
        let Ok(Location::Folder(root)) =
            locate(source, &record, &current.settings, &home.environment)
        else {
            return Ok(None);
        };
        Ok(Some(Self {
            skill,
            source: source.clone(),
            root: root.real().clone(),
            origin: *origin,
        }))
    }

    /// Returns every editable skill that is not held.
    pub(crate) fn all(home: &Home, current: &HomeState<'_>) -> Result<Vec<Self>> {
        let mut skills = Vec::new();
        for id in current.settings.editable.keys() {
            skills.extend(Self::find(home, current, id)?);
        }
        Ok(skills)
    }

    pub(crate) fn folder(&self) -> PathBuf {
        self.root.join(&self.origin.path)
    }

    /// Returns the skill's folder, and those of its variants.
    pub(super) fn all_folders(&self) -> Vec<PathBuf> {
        let mut folders = vec![self.folder()];
        for path in self.origin.source_context.variants.values() {
            folders.push(self.root.join(path));
        }
        folders
    }

    /// Whether `source` has other content for the skill than has been accepted or rejected.
    fn has_changed_in(&self, source: &Source, current: &HomeState<'_>) -> Result<bool> {
        let Origin {
            path,
            source_context,
            ..
        } = &self.origin;
        let typed = source_context.via.as_ref().unwrap_or(path);
        let Some(path) = source.skill_behind(typed) else {
            return Ok(true);
        };
        let folders = SkillFolders {
            path,
            variants: source_context.variants.clone(),
        };
        let Ok(tree) = source.tree_id(&folders, &current.catalog.policy()?.limits)? else {
            return Ok(true);
        };
        let is_accepted = self.skill.without_overlay().accepted == Some(tree);
        Ok(!is_accepted && current.catalog.refusal(tree)?.is_none())
    }
}

/// A folder of editable skills that has been moved or deleted, or is on a disk that is unplugged.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub(crate) struct MissingFolder {
    source: SourceName,
    path: RealPath,
}

impl fmt::Display for MissingFolder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { source, path } = self;
        write!(
            f,
            "the editable folder `{path}` is not there, and its skills stay as they are; if it has \
             moved, run `skillstow settings set sources.{source} NEW-PATH`"
        )
    }
}

pub(crate) fn missing_folders(skills: &[EditableSkill]) -> BTreeSet<MissingFolder> {
    let mut missing = BTreeSet::new();
    for skill in skills {
        if !skill.root.exists() {
            missing.insert(MissingFolder {
                source: skill.source.clone(),
                path: skill.root.clone(),
            });
        }
    }
    missing
}

/// Returns those of `skills` whose folders have changed. A folder that is not there, as on a disk
/// that is unplugged, has not.
pub(crate) fn changed(
    current: &HomeState<'_>,
    skills: Vec<EditableSkill>,
) -> Result<Vec<EditableSkill>> {
    let mut changed = Vec::new();
    for (root, skills) in by_root(skills) {
        if !root.exists() {
            continue;
        }
        // A folder that cannot be opened counts as changed, so that reading it says why.
        let source = Source::of_folder(&root);
        for skill in skills {
            let has_changed = match &source {
                Ok(source) => skill.has_changed_in(source, current)?,
                Err(_) => true,
            };
            if has_changed {
                changed.push(skill);
            }
        }
    }
    Ok(changed)
}

fn by_root(skills: Vec<EditableSkill>) -> BTreeMap<RealPath, Vec<EditableSkill>> {
    let mut by_root = BTreeMap::<_, Vec<_>>::new();
    for skill in skills {
        by_root.entry(skill.root.clone()).or_default().push(skill);
    }
    by_root
}

/// What the folders of some editable skills hold now.
#[derive(Default)]
pub(crate) struct FolderContents {
    /// The versions that policy allows, which are in the store.
    pub(crate) versions: Vec<NewVersion>,
    /// What lint and the scan have newly found in them.
    pub(crate) findings: Vec<Finding>,
    /// Why the other skills have none.
    pub(crate) notices: Notices,
}

impl FolderContents {
    pub(crate) fn read(
        home: &Home,
        current: &HomeState<'_>,
        skills: Vec<EditableSkill>,
    ) -> Result<Self> {
        let mut contents = Self::default();
        for (root, skills) in by_root(skills) {
            let mut followed = Vec::new();
            for EditableSkill { skill, origin, .. } in &skills {
                followed.push(Followed {
                    id: &skill.id,
                    path: &origin.path,
                    tree: skill.without_overlay().accepted.unwrap_or(origin.tree),
                    revision: None,
                    via: origin.source_context.via.as_ref(),
                    with_variants: !origin.source_context.variants.is_empty(),
                    is_untraced: false,
                });
            }
            let location = Location::Folder(root.into());
            match follow_source(
                home,
                current,
                &Rules::default(),
                &location,
                &BTreeSet::new(),
                &followed,
            ) {
                Ok((_, upstreams)) => {
                    for (skill, upstream) in skills.iter().zip(upstreams) {
                        contents.add(home, current, skill, upstream)?;
                    }
                }
                Err(error) if error.is_disk_fault() => return Err(error),
                Err(error) => contents.notices.could_not_check(format!(
                    "could not read {} in `{location}`: {error}",
                    some_skills(followed.iter().map(|skill| skill.id))
                )),
            }
        }
        Ok(contents)
    }

    fn add(
        &mut self,
        home: &Home,
        current: &HomeState<'_>,
        editable: &EditableSkill,
        upstream: Upstream,
    ) -> Result<()> {
        let id = &editable.skill.id;
        let Origin {
            path: known_path,
            tree: known_tree,
            ..
        } = &editable.origin;
        match upstream {
            // The user has vouched for one folder, and not for others of its name.
            Upstream::At {
                path,
                tree,
                source_context,
                ..
            } if path != *known_path && tree != *known_tree && source_context.via.is_none() => {
                let message = format!(
                    "`{id}` has left `{}`, and its copies stay; if it is now at `{path}`, run \
                     `skillstow update {id}` and accept that",
                    editable.folder().with_slashes()
                );
                self.notices.warn(Code::Gone, message);
            }
            Upstream::At {
                path,
                tree,
                warnings,
                license,
                mut source_context,
            } => {
                let skills = SourceSkills {
                    name: &editable.source,
                    record: &current
                        .catalog
                        .source(&editable.source)?
                        .unwrap_or_default(),
                    read: &|id| current.catalog.skill(id),
                };
                let earlier = Some(&editable.origin.source_context);
                skills.name_siblings(&path, &mut source_context, earlier)?;
                source_context.needs = needs_among_own(home, current, id, tree)?;
                source_context
                    .links
                    .clone_from(&editable.origin.source_context.links);
                self.findings.extend(new_findings(home, editable, warnings));
                self.versions.push(NewVersion {
                    id: id.clone(),
                    source: editable.source.clone(),
                    origin: Origin {
                        path,
                        commit: None,
                        tree,
                        license,
                        replaces: false,
                        flagged: false,
                        adopted: None,
                        source_context,
                    },
                });
            }
            Upstream::Gone { .. } => {
                let message = format!(
                    "`{id}` is no longer in `{}`; its copies stay until `skillstow remove {id} --sync`",
                    editable.root
                );
                self.notices.warn(Code::Gone, message);
            }
            Upstream::Blocked(needs) => self.notices.needs.extend(needs),
            Upstream::Unreadable(finding) => self
                .notices
                .could_not_check(format!("could not read `{id}`: {finding}")),
        }
        Ok(())
    }
}

/// Returns those of `findings` that tell of danger or of a skill that agents skip, and that the
/// accepted version lacks.
fn new_findings(home: &Home, editable: &EditableSkill, mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.retain(|finding| {
        matches!(finding.rule.concern(), Concern::Harm | Concern::Conduct)
            || FAILING.contains(&finding.rule)
    });
    let skill = &editable.skill;
    if !findings.is_empty()
        && let Some(tree) = skill.accepted
        && let Ok(earlier) = lint_report(home, tree, &skill.id)
    {
        keep_only_new(&mut findings, &earlier.findings);
    }
    findings
}

/// Returns the accepted skills that the version `tree` of `id` says it needs. Nothing is fetched for a
/// folder that the user works in.
fn needs_among_own(
    home: &Home,
    current: &HomeState<'_>,
    id: &SkillId,
    tree: TreeId,
) -> Result<BTreeSet<SkillId>> {
    let mut needs = BTreeSet::new();
    for dependency in Summary::of(&home.store, tree)?.dependencies() {
        if let Dependency::Named(name) = dependency
            && let Ok(needed) = name.parse::<SkillId>()
            && needed != *id
            && !current.catalog.relations(&needed)?.requires.contains(id)
            && current
                .catalog
                .skill(&needed)?
                .is_some_and(|skill| skill.accepted.is_some())
        {
            needs.insert(needed);
        }
    }
    Ok(needs)
}
