//! The state of planning while it is under way.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::destination::{DestinationScope, Destinations, find_destinations};
use super::parts::{CatalogUpdate, DiskUpdate, Forecast, ProjectUpdate};
use super::project::outputs::Stubs;
use super::request::{CapturedCopy, Request};
use crate::deploy::DesiredState;
use crate::home::Home;
use crate::project::Project;
use crate::skill::SkillId;
use crate::util::error::Result;
use crate::util::notice::Notices;
use crate::util::path::RealPath;
use crate::util::progress::Task;

/// A plan in the making, with the notes that its steps leave for each other.
///
/// `make_plan` creates one, passes it through each step of planning, and turns it into a `Plan`.
/// No step writes to the home's state or to a target.
pub(super) struct Planner<'a> {
    pub(super) home: &'a Home,
    pub(super) request: Arc<Request>,
    pub(super) catalog: CatalogUpdate<'a>,
    pub(super) project: Option<ProjectUpdate>,
    pub(super) disk: DiskUpdate,
    pub(super) forecast: Forecast,
    pub(super) notices: Notices,

    /// The copies whose edits have been taken in.
    pub(super) captured: Vec<CapturedCopy>,
    /// The skills whose edits could not be taken in. Not even `--force` discards those.
    pub(super) uncaptured: BTreeSet<SkillId>,
    /// The targets with a router. Agents list only that, so the listing budget does not apply.
    pub(super) router_dirs: BTreeSet<RealPath>,
    /// The project's stubs, if the plan brings all of them in line.
    pub(super) stubs: Option<Stubs>,
}

impl<'a> Planner<'a> {
    pub(super) fn new(home: &'a Home, request: Arc<Request>) -> Result<Self> {
        Ok(Self {
            home,
            catalog: CatalogUpdate::unchanged(home.current()?),
            project: None,
            disk: DiskUpdate::default(),
            forecast: Forecast::default(),
            notices: request.notices.clone(),
            request,
            captured: Vec::new(),
            uncaptured: BTreeSet::new(),
            router_dirs: BTreeSet::new(),
            stubs: None,
        })
    }

    /// Whether a need has stopped the whole command, so that there is no point in planning on.
    pub(super) fn is_stopped(&self) -> bool {
        self.notices.stops
    }

    /// Returns the project as it will be, if the command has looked at one.
    pub(super) fn project_after(&self) -> Option<&Project> {
        self.project.as_ref().map(|project| &project.after)
    }

    /// Finds what the project's targets, and with `Targets::All` the profile's, should hold
    /// afterwards.
    pub(super) fn find_destinations(
        &mut self,
        targets: Targets,
        only: Option<&BTreeSet<SkillId>>,
    ) -> Result<Destinations> {
        let scope = DestinationScope {
            with_profile: targets == Targets::All,
            project: self.project_after(),
            former_lock: self.project.as_ref().map(|project| &project.before.lock),
            only,
        };
        let found = find_destinations(self.home, &self.catalog.after, scope)?;
        for place in &found.places {
            self.disk
                .target_names
                .insert(place.root.clone(), place.names.clone());
        }
        Ok(found)
    }

    /// Returns the targets that the command itself is about. A project's command leaves the
    /// profile's alone.
    pub(super) fn own_targets(&self) -> Targets {
        if self.request.is_for_project() {
            Targets::ProjectOnly
        } else {
            Targets::All
        }
    }

    /// Makes the captured copies in a target count as ours, so that they may be replaced.
    pub(super) fn claim_captured(&self, desired: &mut DesiredState) {
        for copy in &self.captured {
            if copy.root == desired.root {
                desired
                    .previously_pinned
                    .insert(copy.folder.clone(), copy.seen);
            }
        }
    }

    /// Begins the progress report for reading targets.
    pub(super) fn begin_checking(&self) -> Task<'a> {
        Task::begin(self.home.progress(), "Checking copies", None)
    }
}

/// Which targets a step of planning looks at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Targets {
    /// The profile's and the project's.
    All,
    ProjectOnly,
}
