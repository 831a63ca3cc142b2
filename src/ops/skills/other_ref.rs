//! Recognises an addition that moves a known repository or npm package to another ref, as from one release to the
//! next, and finds the skills which that ref lacks.

use std::collections::BTreeSet;

use crate::catalog::{Catalog, Skill, SourceRecord};
use crate::curate::add::{IncomingSkill, OnConflict, RefMove};
use crate::git::{GitUrl, Release, TagRange};
use crate::intake::fetch::FetchedSource;
use crate::intake::options::AddOptions;
use crate::object::TreePath;
use crate::project::Project;
use crate::skill::SkillId;
use crate::source::Location;
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::{Notices, some_skills};

/// An addition from a repository, which the catalog or a project may follow at another ref.
pub(super) struct AdditionAtRef<'a> {
    fetched: &'a FetchedSource,
    options: &'a AddOptions,
    reference: Option<String>,
    paths: BTreeSet<&'a TreePath>,
}

impl<'a> AdditionAtRef<'a> {
    /// Returns `None` unless the skills come from git or npm, and may take the place of their namesakes.
    pub(super) fn of(
        fetched: &'a FetchedSource,
        options: &'a AddOptions,
        incoming: &'a [IncomingSkill],
    ) -> Option<Self> {
        let location = &fetched.source.location;
        if !matches!(location, Location::Git { .. } | Location::Npm(_)) {
            return None;
        }
        let reference = location.reference();
        let keeps_both = options.as_id.is_some()
            || matches!(
                options.on_conflict,
                Some(OnConflict::Skip | OnConflict::Rename)
            );
        if keeps_both || incoming.is_empty() {
            return None;
        }
        Some(Self {
            fetched,
            options,
            reference,
            paths: incoming.iter().map(|skill| &skill.found.path).collect(),
        })
    }

    /// Returns the source of the catalog that this addition moves, if it moves one.
    pub(super) fn moved_source(&self, catalog: &Catalog<'_>) -> Result<Option<RefMove>> {
        let mut others = Vec::new();
        for (name, record) in catalog.sources()? {
            if !self.is_same_place(&record) {
                continue;
            }
            if record.reference == self.reference {
                return Ok(None);
            }
            if record.pin.is_none() && self.succeeds(record.reference.as_deref()) {
                others.push(name);
            }
        }
        // With several, the user follows refs side by side.
        let [source] = &others[..] else {
            return Ok(None);
        };

        let mut gone = Vec::new();
        for skill in catalog.skills()? {
            let Some(origin) = skill.latest_origins().get(source).copied() else {
                continue;
            };
            if self.options.project && is_used_outside_projects(&skill) {
                return Ok(None);
            }
            if self.lacks(&skill.id, &origin.path) {
                gone.push(skill.id.clone());
            } else if !self.paths.contains(&origin.path) && self.names_skills() {
                // That skill is to stay at its ref.
                return Ok(None);
            }
        }
        Ok(Some(RefMove {
            source: source.clone(),
            reference: self.reference.clone(),
            gone,
        }))
    }

    /// Returns the project's pins from an earlier ref that this one lacks.
    pub(super) fn pins_gone(&self, project: &Project) -> Vec<SkillId> {
        let location = &self.fetched.source.location;
        let mut gone = Vec::new();
        for (id, pin) in &project.lock.pins {
            let origin = pin.without_overlay().origin;
            if let Some((followed, path)) = origin.followed()
                && followed.is_same_but_for_ref(location)
                && followed.identity() != location.identity()
                && !self.names_skills()
                && self.lacks(id, path)
            {
                gone.push(id.clone());
            }
        }
        gone
    }

    /// Warns that the skills `gone` stay although this ref lacks them.
    pub(super) fn warn_of(&self, gone: &[SkillId], notices: &mut Notices) {
        if gone.is_empty() {
            return;
        }
        let mut command = String::from("skillstow remove");
        for id in gone {
            command = format!("{command} {id}");
        }
        if self.options.project {
            command.push_str(" --project");
        }
        let message = format!(
            "gone from `{}`: {}; nothing is removed until `{command} --sync`",
            self.fetched.location(),
            some_skills(gone)
        );
        notices.warn(Code::Gone, message);
    }

    /// Whether `record` is of this repository or package, at whatever ref.
    fn is_same_place(&self, record: &SourceRecord) -> bool {
        if record.plugin.is_some() {
            return false;
        }
        let Some(address) = record.url.as_deref() else {
            return false;
        };
        match (record.kind.as_str(), &self.fetched.source.location) {
            ("git", Location::Git { url, .. }) => address
                .parse::<GitUrl>()
                .is_ok_and(|other| other.identity() == url.identity()),
            ("npm", Location::Npm(package)) => address == package.name(),
            _ => false,
        }
    }

    /// Whether this ref is meant to take the place of `earlier`. Two branches may well be followed
    /// side by side, but two releases are not.
    fn succeeds(&self, earlier: Option<&str>) -> bool {
        let is_version = |reference: Option<&str>| reference.is_some_and(names_versions);
        if are_other_series(earlier, self.reference.as_deref()) {
            return false;
        }
        self.options.on_conflict == Some(OnConflict::Replace)
            || matches!(self.fetched.source.location, Location::Npm(_))
            || (is_version(earlier) && is_version(self.reference.as_deref()))
    }

    fn names_skills(&self) -> bool {
        !self.options.skills.is_empty() || self.fetched.named_skill.is_some()
    }

    /// Whether this ref has neither a skill at `path`, nor the skill `id` anywhere else.
    fn lacks(&self, id: &SkillId, path: &TreePath) -> bool {
        self.fetched.source.has_skill(path) == Ok(false)
            && self.fetched.skills().iter().all(|found| found.id != *id)
    }
}

/// Whether a new version of `skill` in the catalog would change more than a project.
fn is_used_outside_projects(skill: &Skill) -> bool {
    !skill.record.routes.is_empty() || skill.record.held || skill.overlay().is_some()
}

/// Whether `reference` is a release such as `v2` or `ui@1.2.0-beta`, or a range of them.
fn names_versions(reference: &str) -> bool {
    Release::parse(reference).is_some() || TagRange::parse(reference).is_some()
}

/// Whether `a` and `b` are ranges for different series of tags, which belong to different skills.
fn are_other_series(a: Option<&str>, b: Option<&str>) -> bool {
    let series = |reference: Option<&str>| TagRange::parse(reference?)?.series;
    series(a).zip(series(b)).is_some_and(|(a, b)| a != b)
}
