//! Holds the state of the interface: where the person is, and what has been read for that. All that
//! comes from the home can be read again at any time.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ratatui::crossterm::event::Event;
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::backend::Backend;
use super::choices::Condition;
use super::dialog::{Dialog, Scrolled};
use super::list::List;
use super::rows::{Kind, Listing, Row, View};
use super::work::{FinishedJob, Lane, Workers};
use super::{details, text};
use crate::ops::inspect::browse::{ChangeToken, SkillRow, change_token, skill_rows};
use crate::ops::inspect::filter::SkillFilter;
use crate::skill::SkillId;
use crate::util::error::Result;

const WATCH_EVERY: Duration = Duration::from_millis(400);

/// The state of the interface. It lives on the drawing thread, and its methods never block: they
/// submit jobs to `workers`, whose callbacks fill it in later.
pub(super) struct App {
    pub(super) workers: Workers<Self>,
    pub(super) view: View,
    lists: [List; View::ALL.len()],
    /// The filters that apply to the view of skills.
    pub(super) conditions: Vec<Condition>,
    /// Whether keys go into the list's query.
    pub(super) is_typing: bool,
    pub(super) dialog: Option<Dialog>,
    /// Input that came while the dialog or rows that it is meant for were still being read.
    pub(super) typed_ahead: VecDeque<Event>,
    /// Whether a job that `typed_ahead` may have waited for has just finished.
    pub(super) should_replay: bool,
    /// A message that takes the place of the key bar until the next key.
    pub(super) notice: Option<Line<'static>>,
    /// The page beside the list.
    pub(super) details: Scrolled,
    /// Where `details` was last drawn.
    pub(super) details_area: Rect,
    /// The row and page that `details` was last requested for.
    details_subject: String,
    /// Whether the home may have changed since `details` was requested.
    details_are_stale: bool,
    skill_rows: HashMap<SkillId, SkillRow>,
    /// The skills whose rows have been requested since the home last changed.
    requested_skills: BTreeSet<SkillId>,
    /// The state of the home when the list was read, or `None` while it is being read.
    change_token: Option<ChangeToken>,
    last_watched: Instant,
    pub(super) is_quitting: bool,
}

/// A view's rows, as a worker has read them.
struct Loaded {
    change_token: ChangeToken,
    listing: Arc<Listing>,
    /// The query that `matches` is for.
    query: String,
    matches: Option<Vec<usize>>,
}

fn load(backend: &Backend, view: View, filter: &SkillFilter, query: String) -> Result<Loaded> {
    let home = backend.home()?;
    // The token comes first, so that a change during the reading is noticed afterwards.
    let change_token = change_token(&home)?;
    let listing = Listing::load(view, &home, filter)?;
    let matches = (!query.is_empty()).then(|| listing.search(&query, backend));
    Ok(Loaded {
        change_token,
        listing: Arc::new(listing),
        query,
        matches,
    })
}

impl App {
    pub(super) fn new(workers: Workers<Self>) -> Self {
        let mut app = Self {
            workers,
            view: View::Skills,
            lists: Default::default(),
            conditions: Vec::new(),
            is_typing: false,
            dialog: None,
            typed_ahead: VecDeque::new(),
            should_replay: false,
            notice: None,
            details: Scrolled::default(),
            details_area: Rect::default(),
            details_subject: String::new(),
            details_are_stale: false,
            skill_rows: HashMap::new(),
            requested_skills: BTreeSet::new(),
            change_token: None,
            last_watched: Instant::now(),
            is_quitting: false,
        };
        app.reload();
        app
    }

    /// Applies the result of `job`, unless it is no longer wanted. Returns whether the screen may
    /// have to change.
    pub(super) fn finish_job(&mut self, job: FinishedJob<Self>) -> bool {
        let lane = job.lane;
        let Some(callback) = self.workers.accept(job) else {
            return false;
        };
        callback(self);
        // Watching changes the screen only if it has started a reload.
        lane != Lane::Watching || self.workers.is_busy()
    }

    /// Returns the current view's list.
    pub(super) fn list(&self) -> &List {
        &self.lists[self.view as usize]
    }

    pub(super) fn list_mut(&mut self) -> &mut List {
        &mut self.lists[self.view as usize]
    }

    pub(super) fn row(&self, position: usize) -> Option<Row> {
        let list = self.list();
        let row = list
            .loaded()?
            .row(list.index_at(position)?, &self.skill_rows)?;
        Some(row.into_owned())
    }

    pub(super) fn current_row(&self) -> Option<Row> {
        self.row(self.list().cursor)
    }

    /// Returns the keys of the marked rows of the current row's kind, or else that row's own key.
    pub(super) fn chosen_keys(&self) -> Vec<String> {
        let Some(row) = self.current_row() else {
            return Vec::new();
        };
        let marked = self
            .list()
            .marked
            .iter()
            .filter(|(kind, _)| *kind == row.kind);
        let keys: Vec<_> = marked.map(|(_, key)| key.clone()).collect();
        if keys.is_empty() { vec![row.key] } else { keys }
    }

    /// Marks the skills at `positions`, or unmarks them if all are marked already.
    pub(super) fn toggle_marks(&mut self, positions: Range<usize>) {
        let marks: BTreeSet<_> = positions
            .filter_map(|position| self.row(position))
            .filter(|row| matches!(row.kind, Kind::Skill | Kind::Waiting))
            .map(|row| (row.kind, row.key))
            .collect();
        let marked = &mut self.list_mut().marked;
        if marks.is_subset(marked) {
            marked.retain(|mark| !marks.contains(mark));
        } else {
            marked.extend(marks);
        }
    }

    pub(super) fn toggle_condition(&mut self, condition: &Condition) {
        if self.conditions.contains(condition) {
            self.conditions.retain(|other| other != condition);
        } else {
            self.conditions.push(condition.clone());
        }
        self.reload();
    }

    pub(super) fn switch_to(&mut self, view: View) {
        self.view = view;
        self.is_typing = false;
        self.reload();
    }

    /// Reads the current view again. What is on the screen stays until that is done.
    pub(super) fn reload(&mut self) {
        self.details_are_stale = true;
        self.change_token = None;
        self.requested_skills.clear();
        self.workers.forget(Lane::Narrowing);
        self.workers.forget(Lane::Watching);

        let view = self.view;
        let filter = Condition::filter_of(&self.conditions);
        let query = self.list().query.clone();
        let work = move |backend: &Backend| load(backend, view, &filter, query);
        self.workers.submit(Lane::Listing, work, Self::show_loaded);
    }

    fn show_loaded(&mut self, loaded: Result<Loaded>) {
        let row = self.current_row();
        self.workers.forget(Lane::Narrowing);
        let list = &mut self.lists[self.view as usize];
        let mut query_has_changed = false;
        match loaded {
            Ok(loaded) => {
                self.change_token = Some(loaded.change_token);
                query_has_changed = loaded.query != list.query;
                loaded.listing.drop_stale_marks(&mut list.marked);
                list.matches = loaded.matches;
                list.listing = Some(Ok(loaded.listing));
            }
            Err(error) => {
                list.matches = None;
                list.listing = Some(Err(error));
            }
        }
        list.follow(row.as_ref());
        if query_has_changed {
            self.narrow();
        }
        self.should_replay = true;
    }

    pub(super) fn clear_query(&mut self) {
        self.list_mut().query.clear();
        self.narrow();
    }

    /// Brings the visible rows in line with the list's query.
    pub(super) fn narrow(&mut self) {
        let Some(listing) = self.list().loaded().cloned() else {
            return;
        };
        let query = self.list().query.clone();
        if query.is_empty() {
            let row = self.current_row();
            self.workers.forget(Lane::Narrowing);
            let list = self.list_mut();
            list.matches = None;
            list.follow(row.as_ref());
            return;
        }
        let work = move |backend: &Backend| listing.search(&query, backend);
        self.workers.submit(Lane::Narrowing, work, |app, matches| {
            let list = app.list_mut();
            list.matches = Some(matches);
            list.cursor = 0;
            app.should_replay = true;
        });
    }

    /// Requests what the last frame lacked.
    pub(super) fn fetch_what_is_shown(&mut self) {
        self.fetch_details();
        self.fetch_skill_rows();
    }

    fn fetch_details(&mut self) {
        let are_stale = std::mem::take(&mut self.details_are_stale);
        let Some(row) = self.current_row() else {
            self.details_subject.clear();
            self.details = Scrolled::default();
            return;
        };
        let pages = details::pages(row.kind);
        let page = pages[self.list().page % pages.len()];
        let subject = format!("{} {}", row.identity(), page.title());
        if subject != self.details_subject {
            self.details_subject = subject;
            self.details.offset = 0;
        } else if !are_stale {
            return;
        }
        let work = move |backend: &Backend| details::read(backend, &row, page);
        self.workers
            .submit(Lane::Details, work, |app, lines| app.details.lines = lines);
    }

    fn fetch_skill_rows(&mut self) {
        let shown = self.list().shown.clone();
        if self.workers.awaits(Lane::SkillRows) || self.unrequested_skills(shown.clone()).is_empty()
        {
            return;
        }
        // Read a screenful before and after too, so that scrolling finds its rows ready.
        let around = shown.start.saturating_sub(shown.len())..shown.end + shown.len();
        let ids = self.unrequested_skills(around);
        self.requested_skills.extend(ids.iter().cloned());
        let work = move |backend: &Backend| skill_rows(&backend.home()?, &ids);
        self.workers
            .submit(Lane::SkillRows, work, |app, rows| match rows {
                Ok(rows) => app
                    .skill_rows
                    .extend(rows.into_iter().map(|row| (row.id.clone(), row))),
                Err(error) => app.notice = text::of_error(&error).into_iter().next(),
            });
    }

    /// Returns the skills at `positions` whose rows have not been requested yet.
    fn unrequested_skills(&self, positions: Range<usize>) -> BTreeSet<SkillId> {
        let mut ids = BTreeSet::new();
        for position in positions {
            if let Some(row) = self.row(position)
                && row.kind == Kind::Skill
                && let Ok(id) = row.key.parse::<SkillId>()
                && !self.requested_skills.contains(&id)
            {
                ids.insert(id);
            }
        }
        ids
    }

    /// Checks now and then whether another process has changed the home, and reloads if so.
    pub(super) fn watch_home(&mut self) {
        if self.last_watched.elapsed() < WATCH_EVERY
            || self.workers.is_busy()
            || self.workers.awaits(Lane::Watching)
        {
            return;
        }
        self.last_watched = Instant::now();
        let work = |backend: &Backend| change_token(&backend.home()?);
        self.workers.submit(Lane::Watching, work, |app, token| {
            if let Ok(token) = token
                && let Some(known) = &app.change_token
                && *known != token
            {
                app.notice = Some("Another command has changed the home".into());
                app.reload();
            }
        });
    }
}
