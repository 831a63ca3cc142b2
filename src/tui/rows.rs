//! Defines the five views, and reads the rows that each one lists.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::sync::OnceLock;

use itertools::Itertools as _;
use ratatui::style::Stylize as _;
use ratatui::text::Span;

use super::backend::Backend;
use super::text;
use super::text::span;
use crate::catalog::{Lifecycle, SetState, Subject};
use crate::deploy::State;
use crate::home::Home;
use crate::ops::curation::assignments::assignment_registry;
use crate::ops::curation::categories::list_categories;
use crate::ops::curation::sets::list_sets;
use crate::ops::inspect::browse::{SkillRow, skill_ids};
use crate::ops::inspect::filter::SkillFilter;
use crate::ops::inspect::history::{LogOptions, SnapshotInfo, list_operations, list_snapshots};
use crate::ops::inspect::list::list_skills;
use crate::ops::inspect::status::{StatusOptions, read_status};
use crate::ops::skills::review::{WaitingKind, list_waiting};
use crate::platform::conventions::PathText as _;
use crate::skill::SkillId;
use crate::util::error::Result;
use crate::util::notice::pluralize;

/// How many snapshots, and how many operations, are listed.
const HISTORY: usize = 500;

/// Descriptions are searched only in a catalog with at most this many skills. Reading more would
/// make `/` lag.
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
    pub(super) const ALL: [Self; 5] = [
        Self::Skills,
        Self::Review,
        Self::Sets,
        Self::Targets,
        Self::History,
    ];

    pub(super) fn title(self) -> &'static str {
        match self {
            Self::Skills => "Skills",
            Self::Review => "Review",
            Self::Sets => "Sets",
            Self::Targets => "Targets",
            Self::History => "History",
        }
    }

    /// Returns the Markdown that the view shows when it has no rows.
    pub(super) fn when_empty(self) -> &'static str {
        match self {
            Self::Skills => {
                "The catalog is empty. To begin, quit with q and run one of these:\n\n\
                 `skillstow adopt` takes in the skills that your agents have.\n\n\
                 `skillstow add OWNER/REPO` takes skills from a repository or a folder."
            }
            Self::Review => {
                "Nothing waits, and no copy has been edited.\n\n`skillstow update` looks for new \
                 versions."
            }
            Self::Sets => {
                "A set is a collection of skills, which targets and roles are assigned.\n\n`n` \
                 starts one, and `c` a category."
            }
            Self::Targets => {
                "A target is a folder that an agent reads skills from.\n\n`n` adds one."
            }
            Self::History => "Nothing has been changed yet.",
        }
    }
}

/// What a row stands for, which decides its actions and its pages.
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
    /// The name or id that commands know this thing by.
    pub(super) key: String,
    /// Further arguments that tell a command where this thing is: the flags that select a target or
    /// role, an edited copy's folder and perhaps `--project`, or an operation's number.
    pub(super) place: Vec<String>,
    pub(super) label: String,
    /// The first short column after the label, such as a skill's lifecycle.
    pub(super) tag: Span<'static>,
    /// The second short column, such as a state or a count.
    pub(super) note: Span<'static>,
    /// A longer text, which is shown last if there is room.
    pub(super) about: String,
}

impl Row {
    fn new(kind: Kind, key: impl ToString) -> Self {
        Self {
            kind,
            key: key.to_string(),
            place: Vec::new(),
            label: key.to_string(),
            tag: Span::default(),
            note: Span::default(),
            about: String::new(),
        }
    }

    /// Returns a text that stays the same for as long as the row stands for the same thing.
    pub(super) fn identity(&self) -> String {
        format!("{:?} {} {}", self.kind, self.key, self.place.join(" "))
    }

    /// Makes a skill's row, which has only the id until `skill` has been read.
    fn of_skill(id: &SkillId, skill: Option<&SkillRow>) -> Self {
        let row = Self::new(Kind::Skill, id);
        let Some(skill) = skill else { return row };
        let lifecycle = skill.lifecycle;
        let tag = match lifecycle {
            Lifecycle::Candidate => span(lifecycle).yellow(),
            Lifecycle::Excluded | Lifecycle::Deprecated => span(lifecycle).dim(),
            _ if skill.waits => span(format_args!("{lifecycle}+")).yellow(),
            _ => span(lifecycle),
        };
        let note = worst(skill.states.iter().copied());
        let about = skill.description.split_whitespace().take(40).join(" ");
        Self {
            tag,
            note,
            about,
            ..row
        }
    }
}

/// Labels the one of `states` that most needs a look.
fn worst(states: impl Iterator<Item = State>) -> Span<'static> {
    let urgency = |state: &State| match state {
        State::Drifted | State::Foreign | State::Unavailable => 3,
        State::Outdated | State::Missing => 2,
        State::Healthy => 1,
        _ => 0,
    };
    states
        .max_by_key(urgency)
        .map(text::of_state)
        .unwrap_or_default()
}

/// All rows of a view.
pub(super) enum Listing {
    /// Skills may be very many, so their rows are made only when they are shown.
    Skills {
        /// The skills' ids, sorted.
        ids: Vec<SkillId>,
        /// The descriptions in lower case, which are read at the first search.
        descriptions: OnceLock<HashMap<SkillId, String>>,
    },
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
        index: usize,
        skills: &HashMap<SkillId, SkillRow>,
    ) -> Option<Cow<'_, Row>> {
        match self {
            Self::Skills { ids, .. } => {
                let id = ids.get(index)?;
                Some(Cow::Owned(Row::of_skill(id, skills.get(id))))
            }
            Self::Rows(rows) => rows.get(index).map(Cow::Borrowed),
        }
    }

    /// Drops the marks of rows that are no longer listed.
    pub(super) fn drop_stale_marks(&self, marks: &mut BTreeSet<(Kind, String)>) {
        match self {
            Self::Skills { ids, .. } => {
                marks.retain(|(_, key)| ids.binary_search_by(|id| id.as_str().cmp(key)).is_ok());
            }
            Self::Rows(_) if marks.is_empty() => {}
            Self::Rows(rows) => {
                let listed: BTreeSet<_> =
                    rows.iter().map(|row| (row.kind, row.key.clone())).collect();
                marks.retain(|mark| listed.contains(mark));
            }
        }
    }

    /// Returns the index of the row that stands for the same thing as `row`.
    pub(super) fn find(&self, row: &Row) -> Option<usize> {
        match self {
            Self::Skills { ids, .. } => ids.binary_search_by(|id| id.as_str().cmp(&row.key)).ok(),
            Self::Rows(rows) => rows.iter().position(|other| {
                (other.kind, &other.key, &other.place) == (row.kind, &row.key, &row.place)
            }),
        }
    }

    /// Returns the indices of the rows whose labels match `query`, the best first. After those come
    /// the skills whose descriptions have every word of it.
    pub(super) fn search(&self, query: &str, backend: &Backend) -> Vec<usize> {
        let (ids, descriptions) = match self {
            Self::Rows(rows) => {
                return text::fuzzy(query, rows.iter().map(|row| row.label.as_str()));
            }
            Self::Skills { ids, descriptions } => (ids, descriptions),
        };
        let descriptions =
            descriptions.get_or_init(|| read_descriptions(backend).unwrap_or_default());
        let mut matches = text::fuzzy(query, ids.iter().map(SkillId::as_str));
        let query = query.to_lowercase();
        let mut by_description = Vec::new();
        for (index, id) in ids.iter().enumerate() {
            if let Some(description) = descriptions.get(id)
                && query
                    .split_whitespace()
                    .all(|word| description.contains(word))
                && !matches.contains(&index)
            {
                by_description.push(index);
            }
        }
        matches.extend(by_description);
        matches
    }
}

/// Reads every skill's description in lower case, or none if the catalog is too large for that.
fn read_descriptions(backend: &Backend) -> Result<HashMap<SkillId, String>> {
    let home = backend.home()?;
    if skill_ids(&home, &SkillFilter::default())?.len() > DESCRIBED_UP_TO {
        return Ok(HashMap::new());
    }
    let skills = list_skills(&home)?;
    Ok(skills
        .into_iter()
        .map(|skill| (skill.id, skill.description.to_lowercase()))
        .collect())
}

/// Lists the edited copies, and then the skills that wait for a decision.
fn review(home: &Home) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for target in read_status(home, &StatusOptions::default())?.targets {
        let Some(path) = target.path else { continue };
        for copy in target
            .skills
            .into_iter()
            .filter(|copy| copy.state == State::Drifted)
        {
            let mut place = vec![path.to_string()];
            if copy.pinned {
                place.push("--project".into());
            }
            rows.push(Row {
                place,
                tag: span("edited").red(),
                note: span(pluralize(copy.files.len(), "file")).dim(),
                about: format!("in {path}"),
                ..Row::new(Kind::Edited, copy.id)
            });
        }
    }
    for waiting in list_waiting(home)? {
        let tag = match waiting.kind {
            WaitingKind::New => span("new").green(),
            WaitingKind::ProvenanceChanged => span("moved").yellow(),
            WaitingKind::Conflict | WaitingKind::Blocked | WaitingKind::Flagged => {
                span(waiting.kind).red()
            }
            _ => span(waiting.kind).yellow(),
        };
        let about = waiting.investigating.or(waiting.detail).unwrap_or_default();
        rows.push(Row {
            tag,
            about,
            ..Row::new(Kind::Waiting, waiting.id)
        });
    }
    Ok(rows)
}

/// Lists the sets, and then the categories.
fn sets(home: &Home) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for set in list_sets(home)? {
        let tag = match set.definition.state {
            _ if !set.problems.is_empty() => span("faulty set").red(),
            None | Some(SetState::Approved) => span("set"),
            Some(state) => span(state).yellow(),
        };
        rows.push(Row {
            tag,
            note: skill_count(set.members.len()),
            about: set.definition.purpose.unwrap_or_default(),
            ..Row::new(Kind::Set, set.name)
        });
    }
    for category in list_categories(home)? {
        rows.push(Row {
            tag: span("category"),
            note: skill_count(category.skills),
            about: category.description,
            ..Row::new(Kind::Category, category.name)
        });
    }
    Ok(rows)
}

fn skill_count(count: usize) -> Span<'static> {
    span(pluralize(count, "skill")).dim()
}

/// Lists the targets of the profile and the project, and then the roles.
fn targets(home: &Home) -> Result<Vec<Row>> {
    let status = read_status(home, &StatusOptions::default())?;
    let mut rows = Vec::new();
    for target in &status.targets {
        let copies = target
            .skills
            .iter()
            .filter(|copy| copy.wanted || copy.state != State::Foreign);
        let state = worst(copies.map(|copy| copy.state));
        let folder = target
            .path
            .as_ref()
            .map(ToString::to_string)
            .unwrap_or_default();
        for name in &target.names {
            let mut row = Row {
                place: vec![format!("--to={name}")],
                tag: span("target"),
                note: state.clone(),
                about: folder.clone(),
                ..Row::new(Kind::Target, name)
            };
            // A slot's name is its folder's with a hash added, so show only the folder's.
            if !name.is_agent()
                && let Some(path) = &target.path
                && let Some(folder_name) = path.file_name()
            {
                row.label = folder_name.display().to_string();
            }
            rows.push(row);
        }
        if target.names.is_empty()
            && let Some(project) = &status.project
            && let Some(path) = &target.path
            && let Ok(in_project) = path.strip_prefix(&project.path)
        {
            rows.push(Row {
                place: vec![format!("--to={folder}"), "--project".into()],
                tag: span("project"),
                note: state,
                about: folder,
                ..Row::new(Kind::ProjectTarget, in_project.with_slashes())
            });
        }
    }

    for assignment in assignment_registry(home)?.assignments {
        if let Subject::Role { name } = &assignment.subject {
            let members = assignment
                .skills
                .iter()
                .filter(|skill| skill.member)
                .count();
            rows.push(Row {
                place: vec![format!("--role={name}")],
                tag: span("role"),
                note: skill_count(members),
                ..Row::new(Kind::Role, name)
            });
        }
    }
    Ok(rows)
}

pub(super) fn recent_snapshots(home: &Home) -> Result<Vec<SnapshotInfo>> {
    list_snapshots(
        home,
        &LogOptions {
            limit: Some(HISTORY),
            ..LogOptions::default()
        },
    )
}

/// Lists snapshots and operations, the newest first. An operation that made a snapshot shares that
/// snapshot's row.
fn history(home: &Home) -> Result<Vec<Row>> {
    const TIME: &str = "%F %R";
    let snapshots = recent_snapshots(home)?;
    let mut operations = list_operations(home, Some(HISTORY))?;
    // Each row comes with its sort key: the time in seconds, and then the operation's number.
    let mut rows = Vec::new();
    for snapshot in snapshots {
        let made_it = operations.iter().rposition(|operation| {
            operation.head == Some(snapshot.id) && operation.message == snapshot.message
        });
        let operation = made_it.map(|index| operations.remove(index).id);
        let mut row = Row {
            label: snapshot.message,
            tag: span(format_args!("{:.8}", snapshot.id)).yellow(),
            about: snapshot.time.strftime(TIME).to_string(),
            ..Row::new(Kind::Snapshot, snapshot.id)
        };
        if let Some(id) = operation {
            row.place = vec![id.to_string()];
            row.note = span(format_args!("op {id}")).dim();
        }
        rows.push(((snapshot.time.as_second(), operation), row));
    }
    for operation in operations {
        let row = Row {
            place: vec![operation.id.to_string()],
            label: operation.message,
            tag: span("local").dim(),
            note: span(format_args!("op {}", operation.id)).dim(),
            about: operation.time.strftime(TIME).to_string(),
            ..Row::new(Kind::Operation, operation.id)
        };
        rows.push(((operation.time.as_second(), Some(operation.id)), row));
    }
    rows.sort_by_key(|(key, _)| Reverse(*key));
    Ok(rows.into_iter().map(|(_, row)| row).collect())
}
