//! Asking sources what they have now.

use std::collections::BTreeMap;

use serde::Serialize;

use super::destination::refuse_overlap;
use super::plan::Request;
use super::project::Pinnable;
use super::{Current, Home, Plan, SyncOptions};
use crate::base::error::{Error, Result};
use crate::base::notice::{Need, Notices, some_skills};
use crate::catalog::{Origin, Skill, SourceName};
use crate::curate::source::locate;
use crate::curate::triage::Selection;
use crate::curate::update::Update;
use crate::folder::intake::Limits;
use crate::object::{TreeId, TreePath};
use crate::skill::{Finding, SkillId};
use crate::source::{Location, Source};

/// What a source says of a skill.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum UpdateState {
    Current,
    Changed,
    /// It has content that has been rejected.
    Rejected,
    /// The source was read, and no longer has the skill.
    Gone,
    /// It has changed into something that cannot be taken.
    Blocked,
    /// The source could not be read, so nothing is known.
    CouldNotCheck,
}

/// One skill at one of its sources.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SourceCheck {
    pub id: SkillId,
    pub source: String,
    pub state: UpdateState,
    /// What the source has now.
    pub tree: Option<TreeId>,
    pub detail: Option<String>,
}

/// The result of asking the sources, from which an update is planned.
#[derive(Default)]
#[non_exhaustive]
pub struct UpdateCheck {
    /// In order of id.
    pub skills: Vec<SourceCheck>,
    /// About the content that has changed.
    pub findings: Vec<Finding>,
    pub(super) seen: BTreeMap<SkillId, Vec<(SourceName, Origin)>>,
    pub(super) moves: Vec<Pinnable>,
    pub(super) notices: Notices,
}

/// What a source has in place of a skill that was taken from it.
pub(super) enum Upstream {
    At { path: TreePath, tree: TreeId, warnings: Vec<Finding> },
    Gone { hint: Option<String> },
    Blocked(Finding),
    Unreadable(Finding),
}

/// A skill as it was last seen in a source.
pub(super) struct Followed<'a> {
    pub(super) id: &'a SkillId,
    pub(super) path: &'a TreePath,
    pub(super) tree: TreeId,
}

impl Home {
    /// Fetches the sources of `skills`, and reads what they have at the same paths.
    pub fn check_sources(&self, skills: &Selection) -> Result<UpdateCheck> {
        let current = self.current()?;
        let skills = skills.skills(&current.catalog)?;
        let mut by_source = BTreeMap::<_, Vec<_>>::new();
        for skill in &skills {
            for (source, origin) in skill.latest_origins() {
                by_source.entry(source).or_default().push((skill, origin));
            }
        }
        let mut check = UpdateCheck::default();
        for (name, followers) in by_source {
            self.check_source(&current, name, &followers, &mut check)?;
        }
        check.skills.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(check)
    }

    /// Plans recording what `check` found. With `accept`, changed content does not wait.
    pub fn plan_update(
        &self,
        check: &UpdateCheck,
        accept: bool,
        sync: Option<SyncOptions>,
    ) -> Result<Plan<'_>> {
        let edit = Update { seen: check.seen.clone(), accept };
        self.plan(Request { notices: check.notices.clone(), ..Request::of(edit, sync) })
    }

    fn check_source(
        &self,
        current: &Current<'_>,
        name: &SourceName,
        followers: &[(&Skill, &Origin)],
        check: &mut UpdateCheck,
    ) -> Result<()> {
        let record = current.catalog.source(name)?.unwrap_or_default();
        let location = locate(name, &record, &current.settings, &self.environment);
        let shown = location.as_ref().map_or_else(|_| name.to_string(), Location::to_string);
        let followed: Vec<_> = followers
            .iter()
            .map(|(skill, origin)| Followed {
                id: &skill.id,
                path: &origin.path,
                tree: origin.tree,
            })
            .collect();
        let limits = current.catalog.policy()?.limits;
        let (commit, upstreams) =
            match location.and_then(|location| self.follow(&location, &followed, &limits)) {
                Ok(answer) => answer,
                Err(error) if error.is_disk_fault() => return Err(error),
                Err(error) => {
                    check.could_not_check(&shown, &followed, &error);
                    return Ok(());
                }
            };
        for ((skill, _), upstream) in followers.iter().zip(upstreams) {
            let mut state = UpdateState::Current;
            if let Upstream::At { path, tree, .. } = &upstream {
                if current.catalog.refusal(*tree)?.is_some() {
                    state = UpdateState::Rejected;
                } else if skill.is_changed_by(name, *tree) {
                    state = UpdateState::Changed;
                }
                let origin = Origin {
                    path: path.clone(),
                    commit: commit.clone(),
                    tree: *tree,
                    replaces: false,
                };
                check.seen.entry(skill.id.clone()).or_default().push((name.clone(), origin));
            }
            check.report(&skill.id, &shown, upstream, state);
        }
        Ok(())
    }

    /// The source's commit, and what it has for each of `followed`.
    pub(super) fn follow(
        &self,
        location: &Location,
        followed: &[Followed<'_>],
        limits: &Limits,
    ) -> Result<(Option<String>, Vec<Upstream>)> {
        match location {
            Location::Git { url, .. } if self.options.offline && !url.is_local() => {
                return Err(Error::invalid(
                    "it is on another machine",
                    "run the command without `--offline`",
                ));
            }
            Location::Folder(path) if !path.exists() => {
                return Err(Error::not_found(
                    "that folder is not there",
                    "bring it back, or correct its path in the home's `settings.toml`",
                ));
            }
            Location::Folder(path) => {
                refuse_overlap(("source", path), ("home", self.store.layout().root()))?
            }
            Location::Git { .. } => {}
        }
        let source = Source::open(location, &self.fetcher())?;
        let presence: Vec<_> = followed.iter().map(|skill| source.has_skill(skill.path)).collect();
        let discovery = presence
            .contains(&Ok(false))
            .then(|| source.discover(&TreePath::default(), limits))
            .transpose()?;
        let namesake = |skill: &Followed<'_>| {
            let has_its_folder =
                |path: &TreePath| path.as_ref().file_name() == skill.path.as_ref().file_name();
            discovery
                .as_ref()?
                .skills
                .iter()
                .find(|found| found.id == *skill.id || has_its_folder(&found.path))
                .map(|found| found.path.clone())
        };
        let places: Vec<_> = followed
            .iter()
            .zip(&presence)
            .map(
                |(skill, present)| {
                    if *present == Ok(true) { Some(skill.path.clone()) } else { namesake(skill) }
                },
            )
            .collect();
        let paths: Vec<_> = places.iter().flatten().cloned().collect();
        let mut taken = source.take(&paths, limits, &self.store, self.progress())?.into_iter();

        let upstream = |((skill, present), place): ((&Followed<'_>, _), Option<TreePath>)| {
            match (present, place.and_then(|path| Some((path, taken.next()?)))) {
                (Err(finding), _) => Upstream::Unreadable(finding),
                (Ok(_), None) => Upstream::Gone { hint: None },
                (Ok(present), Some((path, taken))) => match taken.tree {
                    // A namesake elsewhere may be another skill, so only equal content has moved.
                    Ok(tree) if present || tree == skill.tree => {
                        Upstream::At { path, tree, warnings: taken.warnings }
                    }
                    Err(finding) if present && finding.rule == "unreadable" => {
                        Upstream::Unreadable(finding)
                    }
                    Err(finding) if present => Upstream::Blocked(finding),
                    _ => Upstream::Gone {
                        hint: Some(format!(
                            "another version is at `{path}`, which `add --skill {path} --on-conflict replace` takes"
                        )),
                    },
                },
            }
        };
        let upstreams = followed.iter().zip(presence).zip(places).map(upstream).collect();
        Ok((source.commit.clone(), upstreams))
    }
}

impl UpdateCheck {
    pub(super) fn could_not_check(
        &mut self,
        source: &str,
        followed: &[Followed<'_>],
        error: &Error,
    ) {
        let skills = some_skills(followed.iter().map(|skill| skill.id));
        let message = format!("could not check {skills} at `{source}`: {error}; {}", error.hint());
        self.notices.could_not_check(message);
        self.skills.extend(followed.iter().map(|skill| SourceCheck {
            id: skill.id.clone(),
            source: source.into(),
            state: UpdateState::CouldNotCheck,
            tree: None,
            detail: Some(error.to_string()),
        }));
    }

    /// `state_if_present` is how the content stands, should the source still have the skill.
    pub(super) fn report(
        &mut self,
        id: &SkillId,
        source: &str,
        upstream: Upstream,
        state_if_present: UpdateState,
    ) {
        let (state, tree, detail) = match upstream {
            Upstream::At { tree, warnings, .. } => {
                // On an update, siblings that are not being updated would all seem to be missing.
                let news = warnings.into_iter().filter(|finding| {
                    state_if_present == UpdateState::Changed && finding.rule != "needs-sibling"
                });
                self.findings.extend(news);
                (state_if_present, Some(tree), None)
            }
            Upstream::Gone { hint } => (UpdateState::Gone, None, hint),
            Upstream::Blocked(finding) => {
                self.notices.needs.push(Need::manual(
                    "blocked",
                    format!("the new version of `{id}` was left out: {finding}"),
                ));
                (UpdateState::Blocked, None, Some(finding.to_string()))
            }
            Upstream::Unreadable(finding) => {
                self.notices.could_not_check(format!("could not check `{id}`: {finding}"));
                (UpdateState::CouldNotCheck, None, Some(finding.to_string()))
            }
        };
        self.skills.push(SourceCheck {
            id: id.clone(),
            source: source.into(),
            state,
            tree,
            detail,
        });
    }
}
