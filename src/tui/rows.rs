//! The five views, and what each one lists.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::OnceLock;

use ratatui::style::Stylize as _;
use ratatui::text::Span;

use super::text;
use super::text::span;
use crate::catalog::{Lifecycle, Subject};
use crate::deploy::State;
use crate::home::Home;
use crate::ops::curation::assignments::assignment_registry;
use crate::ops::curation::labels::list_categories;
use crate::ops::curation::sets::list_sets;
use crate::ops::inspect::browse::{SkillRow, skill_ids};
use crate::ops::inspect::filter::SkillFilter;
use crate::ops::inspect::history::{LogOptions, SnapshotInfo, list_operations, list_snapshots};
use crate::ops::inspect::list::list_skills;
use crate::ops::inspect::status::{StatusOptions, read_status};
use crate::ops::skills::review::{WaitingKind, list_waiting};
use crate::skill::SkillId;
use crate::util::error::Result;
use crate::util::notice::pluralize;

/// History is read this far back.
const HISTORY: usize = 500;

/// In a larger catalog, reading every description would make `/` lag.
const DESCRIBED_UP_TO: usize = 5000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum View {
    Skills,
    Review,
    Sets,
    Targets,
    History,
}

impl View {
    pub(super) const ALL: [Self; 5] =
        [Self::Skills, Self::Review, Self::Sets, Self::Targets, Self::History];

    pub(super) fn title(self) -> &'static str {
        ["Skills", "Review", "Sets", "Targets", "History"][self as usize]
    }

    /// What it says when it has no rows.
    pub(super) fn when_empty(self) -> &'static str {
        match self {
            Self::Skills => {
                "The catalog is empty. To begin, quit with q and run one of these:\n\n\
                 `skillstow adopt` takes in the skills that your agents have.\n\n\
                 `skillstow add OWNER/REPO` takes skills from a repository or a folder."
            }
            Self::Review => {
                "Nothing waits, and no copy has been edited.\n\n`skillstow update` looks for new versions."
            }
            Self::Sets => {
                "A set is a collection of skills, which targets and roles are assigned.\n\n`n` starts one, and `c` a category."
            }
            Self::Targets => {
                "A target is a folder that an agent reads skills from.\n\n`n` adds one."
            }
            Self::History => "Nothing has been changed yet.",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Skill,
    Waiting,
    Edited,
    Set,
    Category,
    Target,
    ProjectTarget,
    Role,
    Snapshot,
    Operation,
}

#[derive(Clone)]
pub(super) struct Row {
    pub(super) kind: Kind,
    /// What commands call it.
    pub(super) key: String,
    /// The flags that say where it is.
    pub(super) place: Vec<String>,
    pub(super) label: String,
    /// Two short columns after the label.
    pub(super) notes: [Span<'static>; 2],
    /// After those, if there is room.
    pub(super) about: String,
}

impl Row {
    fn new(kind: Kind, key: impl ToString, notes: [Span<'static>; 2]) -> Self {
        Self {
            kind,
            key: key.to_string(),
            place: Vec::new(),
            label: key.to_string(),
            notes,
            about: String::new(),
        }
    }

    /// The same for as long as it stands for the same thing.
    pub(super) fn identity(&self) -> String {
        format!("{:?} {} {}", self.kind, self.key, self.place.join(" "))
    }

    fn of_skill(id: &SkillId, glance: Option<&SkillRow>) -> Self {
        let Some(glance) = glance else { return Self::new(Kind::Skill, id, Default::default()) };
        let lifecycle = match glance.lifecycle {
            Lifecycle::Candidate => span("candidate").yellow(),
            lifecycle @ (Lifecycle::Excluded | Lifecycle::Deprecated) => {
                span(lifecycle.to_string()).dim()
            }
            lifecycle if glance.waits => span(format_args!("{}+", lifecycle)).yellow(),
            lifecycle => span(lifecycle.to_string()),
        };
        let about = glance.description.split_whitespace().take(40).collect::<Vec<_>>().join(" ");
        Self {
            about,
            ..Self::new(Kind::Skill, id, [lifecycle, worst(glance.states.iter().copied())])
        }
    }
}

/// The state that most needs a look.
fn worst(states: impl Iterator<Item = State>) -> Span<'static> {
    let urgency = |state: &State| match state {
        State::Drifted | State::Foreign | State::Unavailable => 3,
        State::Outdated | State::Missing => 2,
        State::Healthy => 1,
        _ => 0,
    };
    states.max_by_key(urgency).map(text::of_state).unwrap_or_default()
}

/// Skills may be very many, so their rows are made when they are shown.
pub(super) enum Listing {
    Skills { ids: Vec<SkillId>, descriptions: OnceLock<HashMap<SkillId, String>> },
    Rows(Vec<Row>),
}

impl Listing {
    pub(super) fn load(view: View, home: &Home, filter: &SkillFilter) -> Result<Self> {
        Ok(Self::Rows(match view {
            View::Skills => {
                return Ok(Self::Skills {
                    ids: skill_ids(home, filter)?,
                    descriptions: OnceLock::new(),
                });
            }
            View::Review => review(home)?,
            View::Sets => sets(home)?,
            View::Targets => targets(home)?,
            View::History => history(home)?,
        }))
    }

    pub(super) fn len(&self) -> usize {
        match self {
            Self::Skills { ids, .. } => ids.len(),
            Self::Rows(rows) => rows.len(),
        }
    }

    pub(super) fn row(
        &self,
        at: usize,
        glances: &HashMap<SkillId, SkillRow>,
    ) -> Option<Cow<'_, Row>> {
        match self {
            Self::Skills { ids, .. } => {
                ids.get(at).map(|id| Cow::Owned(Row::of_skill(id, glances.get(id))))
            }
            Self::Rows(rows) => rows.get(at).map(Cow::Borrowed),
        }
    }

    /// Where `row` is now.
    /// Drops the marks of rows that have gone.
    pub(super) fn keep_listed(&self, marks: &mut std::collections::BTreeSet<(Kind, String)>) {
        match self {
            Self::Skills { ids, .. } => {
                marks.retain(|(_, key)| ids.binary_search_by(|id| id.as_str().cmp(key)).is_ok())
            }
            Self::Rows(_) if marks.is_empty() => {}
            Self::Rows(rows) => {
                *marks = &*marks & &rows.iter().map(|row| (row.kind, row.key.clone())).collect()
            }
        }
    }

    pub(super) fn find(&self, row: &Row) -> Option<usize> {
        match self {
            Self::Skills { ids, .. } => ids.binary_search_by(|id| id.as_str().cmp(&row.key)).ok(),
            Self::Rows(rows) => rows.iter().position(|other| {
                (other.kind, &other.key, &other.place) == (row.kind, &row.key, &row.place)
            }),
        }
    }

    /// The rows whose labels match, and after those the skills whose descriptions have every word.
    pub(super) fn narrowed(&self, query: &str, home: impl FnOnce() -> Result<Home>) -> Vec<usize> {
        let (ids, descriptions) = match self {
            Self::Rows(rows) => return text::fuzzy(query, rows.iter().map(|row| &*row.label)),
            Self::Skills { ids, descriptions } => (ids, descriptions),
        };
        let descriptions = descriptions.get_or_init(|| {
            let is_small = |home: &Home| {
                skill_ids(home, &SkillFilter::default())
                    .is_ok_and(|all| all.len() <= DESCRIBED_UP_TO)
            };
            let skills = home()
                .ok()
                .filter(is_small)
                .and_then(|home| list_skills(&home).ok())
                .unwrap_or_default();
            skills.into_iter().map(|skill| (skill.id, skill.description.to_lowercase())).collect()
        });
        let (mut places, words) =
            (text::fuzzy(query, ids.iter().map(SkillId::as_str)), query.to_lowercase());
        let has_words = |id| {
            descriptions
                .get(id)
                .is_some_and(|text| words.split_whitespace().all(|word| text.contains(word)))
        };
        let others: Vec<_> =
            (0..ids.len()).filter(|at| has_words(&ids[*at]) && !places.contains(at)).collect();
        places.extend(others);
        places
    }
}

fn review(home: &Home) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for target in read_status(home, &StatusOptions::default())?.targets {
        let (Some(path), copies) = (target.path, target.skills) else { continue };
        for copy in copies.into_iter().filter(|copy| copy.state == State::Drifted) {
            let notes = [span("edited").red(), span(pluralize(copy.files.len(), "file")).dim()];
            let place = [path.to_string()]
                .into_iter()
                .chain(copy.pinned.then(|| "--project".into()))
                .collect();
            rows.push(Row {
                place,
                about: format!("in {path}"),
                ..Row::new(Kind::Edited, copy.id, notes)
            });
        }
    }
    rows.extend(list_waiting(home)?.into_iter().map(|waiting| {
        let kind = match waiting.kind {
            WaitingKind::New => span("new").green(),
            WaitingKind::ProvenanceChanged => span("moved").yellow(),
            kind @ (WaitingKind::Conflict | WaitingKind::Blocked | WaitingKind::Flagged) => {
                span(kind.to_string()).red()
            }
            kind => span(kind.to_string()).yellow(),
        };
        let about = waiting.investigating.or(waiting.detail).unwrap_or_default();
        Row { about, ..Row::new(Kind::Waiting, waiting.id, [kind, Span::default()]) }
    }));
    Ok(rows)
}

fn sets(home: &Home) -> Result<Vec<Row>> {
    let size = |count: usize| span(pluralize(count, "skill")).dim();
    let sets = list_sets(home)?.into_iter().map(|set| {
        let kind = match set
            .definition
            .state
            .map(|state| state.to_string())
            .filter(|state| state != "approved")
        {
            _ if !set.problems.is_empty() => span("faulty set").red(),
            Some(state) => span(state).yellow(),
            None => span("set"),
        };
        Row {
            about: set.definition.purpose.unwrap_or_default(),
            ..Row::new(Kind::Set, set.name, [kind, size(set.members.len())])
        }
    });
    let categories = list_categories(home)?.into_iter().map(|category| Row {
        about: category.description,
        ..Row::new(Kind::Category, category.name, [span("category"), size(category.skills)])
    });
    Ok(sets.chain(categories).collect())
}

fn targets(home: &Home) -> Result<Vec<Row>> {
    let (status, mut rows) = (read_status(home, &StatusOptions::default())?, Vec::new());
    for target in &status.targets {
        let states = target
            .skills
            .iter()
            .filter(|copy| copy.wanted || copy.state != State::Foreign)
            .map(|copy| copy.state);
        let (state, about) =
            (worst(states), target.path.as_ref().map(ToString::to_string).unwrap_or_default());
        let in_project = status
            .project
            .as_ref()
            .zip(target.path.as_ref())
            .and_then(|(project, path)| path.strip_prefix(&project.path).ok());
        for name in &target.names {
            // A slot's name is its folder's, and a hash.
            let label = target
                .path
                .as_ref()
                .and_then(|path| path.file_name())
                .filter(|_| !name.is_agent())
                .map(|name| name.display().to_string());
            let row = Row::new(Kind::Target, name, [span("target"), state.clone()]);
            rows.push(Row {
                place: vec![format!("--to={name}")],
                label: label.unwrap_or_else(|| name.to_string()),
                about: about.clone(),
                ..row
            });
        }
        if let Some(folder) = in_project.filter(|_| target.names.is_empty()) {
            let row = Row::new(Kind::ProjectTarget, folder.display(), [span("project"), state]);
            rows.push(Row {
                place: vec![format!("--to={about}"), "--project".into()],
                about,
                ..row
            });
        }
    }
    for assignment in assignment_registry(home)?.assignments {
        if let Subject::Role { name } = &assignment.subject {
            let size =
                pluralize(assignment.skills.iter().filter(|skill| skill.member).count(), "skill");
            rows.push(Row {
                place: vec![format!("--role={name}")],
                ..Row::new(Kind::Role, name, [span("role"), span(size).dim()])
            });
        }
    }
    Ok(rows)
}

pub(super) fn recent_snapshots(home: &Home) -> Result<Vec<SnapshotInfo>> {
    list_snapshots(home, &LogOptions { limit: Some(HISTORY), ..LogOptions::default() })
}

/// An operation that moved head has one row with its snapshot.
fn history(home: &Home) -> Result<Vec<Row>> {
    let (snapshots, mut operations) =
        (recent_snapshots(home)?, list_operations(home, Some(HISTORY))?);
    let mut rows = Vec::new();
    for snapshot in snapshots {
        let made_it = operations.iter().rposition(|operation| {
            operation.head == Some(snapshot.id) && operation.message == snapshot.message
        });
        let operation = made_it.map(|at| operations.remove(at).id);
        let number = operation.map(|id| span(format_args!("op {id}")).dim()).unwrap_or_default();
        let row = Row::new(
            Kind::Snapshot,
            snapshot.id,
            [span(format_args!("{:.8}", snapshot.id)).yellow(), number],
        );
        let (place, about) = (
            Vec::from_iter(operation.map(|id| id.to_string())),
            snapshot.time.strftime("%F %R").to_string(),
        );
        rows.push((
            (snapshot.time.as_second(), operation),
            Row { label: snapshot.message, place, about, ..row },
        ));
    }
    for operation in operations {
        let row = Row::new(
            Kind::Operation,
            operation.id,
            [span("local").dim(), span(format_args!("op {}", operation.id)).dim()],
        );
        let (place, about) =
            (vec![operation.id.to_string()], operation.time.strftime("%F %R").to_string());
        rows.push((
            (operation.time.as_second(), Some(operation.id)),
            Row { label: operation.message, place, about, ..row },
        ));
    }
    rows.sort_by_key(|(when, _)| std::cmp::Reverse(*when));
    Ok(rows.into_iter().map(|(_, row)| row).collect())
}
