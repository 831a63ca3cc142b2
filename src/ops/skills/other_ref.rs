//! Recognises an addition that moves a known repository to another ref, as from one release to the
//! next, and finds the skills which that ref lacks.

use std::collections::BTreeSet;

use crate::catalog::{Catalog, Skill};
use crate::curate::add::{IncomingSkill, OnConflict, RefMove};
use crate::git::GitUrl;
use crate::intake::fetch::FetchedSource;
use crate::intake::options::AddOptions;
use crate::object::TreePath;
use crate::project::{PinOrigin, Project};
use crate::skill::SkillId;
use crate::source::Location;
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::{Notices, some_skills};

/// An addition from a repository, which the catalog or a project may follow at another ref.
pub(super) struct AdditionAtRef<'a> {
    fetched: &'a FetchedSource,
    options: &'a AddOptions,
    url: &'a GitUrl,
    reference: Option<String>,
    paths: BTreeSet<&'a TreePath>,
}

impl<'a> AdditionAtRef<'a> {
    /// Returns `None` unless the skills come from git, and may take the place of their namesakes.
    pub(super) fn of(
        fetched: &'a FetchedSource,
        options: &'a AddOptions,
        incoming: &'a [IncomingSkill],
    ) -> Option<Self> {
        let Location::Git { url, reference } = &fetched.source.location else {
            return None;
        };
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
            url,
            reference: reference.as_ref().map(ToString::to_string),
            paths: incoming.iter().map(|skill| &skill.found.path).collect(),
        })
    }

    /// Returns the source of the catalog that this addition moves, if it moves one.
    pub(super) fn moved_source(&self, catalog: &Catalog<'_>) -> Result<Option<RefMove>> {
        let mut others = Vec::new();
        for (name, record) in catalog.sources()? {
            let url = record
                .url
                .as_deref()
                .and_then(|url| url.parse::<GitUrl>().ok());
            let is_same_repository = record.kind == "git"
                && record.plugin.is_none()
                && url.is_some_and(|url| url.identity() == self.url.identity());
            if !is_same_repository {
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
        let mut gone = Vec::new();
        for (id, pin) in &project.lock.pins {
            if let PinOrigin::Git {
                url,
                reference,
                path,
                ..
            } = pin.without_overlay().origin
                && url.identity() == self.url.identity()
                && reference.map(|reference| reference.to_string()) != self.reference
                && !self.names_skills()
                && self.lacks(id, &path)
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

    /// Whether this ref is meant to take the place of `earlier`. Two branches may well be followed
    /// side by side, but two releases are not.
    fn succeeds(&self, earlier: Option<&str>) -> bool {
        let is_version = |reference: Option<&str>| reference.is_some_and(ends_with_version);
        self.options.on_conflict == Some(OnConflict::Replace)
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

/// Whether `reference` is like `v2`, `1.4.0` or `ui@1.2.0-beta`.
fn ends_with_version(reference: &str) -> bool {
    let last = reference.rsplit(['@', '/']).next().unwrap_or(reference);
    let release = last.split(['-', '+']).next().unwrap_or(last);
    let number = release.strip_prefix('v').unwrap_or(release);
    number.split('.').all(|part| part.parse::<u32>().is_ok())
}
