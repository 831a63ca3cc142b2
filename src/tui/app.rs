//! Where the person is, and what has been read for that. All of it can be read again at any time.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ratatui::crossterm::event::Event;
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::choices::Condition;
use super::dialog::{Dialog, Scrolled};
use super::keys::handle;
use super::rows::{Kind, Listing, Row, View};
use super::work::{Lane, Workers};
use super::{Backend, details, text};
use crate::ops::inspect::browse::skill_rows;
use crate::ops::inspect::browse::{ChangeToken, SkillRow, change_token};
use crate::skill::SkillId;
use crate::util::error::Result;

const WATCH_EVERY: Duration = Duration::from_millis(400);

/// One view's list.
#[derive(Default)]
pub(super) struct List {
    /// Unset until it has been read.
    pub(super) listing: Option<Result<Arc<Listing>>>,
    pub(super) query: String,
    /// The places in the listing that match the query, if there is one.
    narrowed: Option<Vec<usize>>,
    pub(super) cursor: usize,
    /// The rows that were last drawn.
    pub(super) shown: Range<usize>,
    /// By the kind and key of a row.
    pub(super) marked: BTreeSet<(Kind, String)>,
    pub(super) page: usize,
}

impl List {
    fn loaded(&self) -> Option<&Arc<Listing>> {
        self.listing.as_ref()?.as_ref().ok()
    }

    pub(super) fn total(&self) -> usize {
        self.loaded().map_or(0, |listing| listing.len())
    }

    pub(super) fn len(&self) -> usize {
        self.narrowed.as_ref().map_or_else(|| self.total(), Vec::len)
    }

    pub(super) fn step(&mut self, by: isize) {
        self.cursor = self.cursor.saturating_add_signed(by).min(self.len().saturating_sub(1));
    }

    /// Puts the cursor back on `row`, if that is still there.
    fn follow(&mut self, row: Option<&Row>) {
        let place = self.loaded().zip(row).and_then(|(listing, row)| listing.find(row));
        let at = place.and_then(|place| {
            self.narrowed
                .as_ref()
                .map_or(Some(place), |places| places.iter().position(|other| *other == place))
        });
        self.cursor = at.unwrap_or(self.cursor);
        self.step(0);
    }
}

pub(super) struct App {
    pub(super) workers: Workers,
    pub(super) view: View,
    lists: [List; 5],
    pub(super) conditions: Vec<Condition>,
    pub(super) is_typing: bool,
    pub(super) dialog: Option<Dialog>,
    /// Keys that came while a dialog was on its way.
    pub(super) typed_ahead: VecDeque<Event>,
    pub(super) notice: Option<Line<'static>>,
    pub(super) details: Scrolled,
    /// Where they were last drawn.
    pub(super) details_area: Rect,
    /// The row and page that were last asked for, and whether the home has changed since.
    details_of: (String, bool),
    glances: HashMap<SkillId, SkillRow>,
    /// Those that have been asked for since the home last changed.
    glanced: BTreeSet<SkillId>,
    pulse: Option<ChangeToken>,
    watched: Instant,
    pub(super) is_quitting: bool,
}

impl App {
    pub(super) fn new(workers: Workers) -> Self {
        let mut app = Self {
            workers,
            view: View::Skills,
            lists: Default::default(),
            conditions: Vec::new(),
            is_typing: false,
            dialog: None,
            typed_ahead: VecDeque::new(),
            notice: None,
            details: Scrolled::default(),
            details_area: Rect::default(),
            details_of: Default::default(),
            glances: HashMap::new(),
            glanced: BTreeSet::new(),
            pulse: None,
            watched: Instant::now(),
            is_quitting: false,
        };
        app.reload();
        app
    }

    pub(super) fn list(&self) -> &List {
        &self.lists[self.view as usize]
    }

    pub(super) fn list_mut(&mut self) -> &mut List {
        &mut self.lists[self.view as usize]
    }

    pub(super) fn row(&self, at: usize) -> Option<Row> {
        let place =
            self.list().narrowed.as_ref().map_or(Some(at), |places| places.get(at).copied())?;
        Some(self.list().loaded()?.row(place, &self.glances)?.into_owned())
    }

    pub(super) fn current_row(&self) -> Option<Row> {
        self.row(self.list().cursor)
    }

    /// The marked rows of the current one's kind, or else that one.
    pub(super) fn chosen_keys(&self) -> Vec<String> {
        let Some(row) = self.current_row() else { return Vec::new() };
        let marked: Vec<_> = self
            .list()
            .marked
            .iter()
            .filter(|(kind, _)| *kind == row.kind)
            .map(|(_, key)| key.clone())
            .collect();
        if marked.is_empty() { vec![row.key] } else { marked }
    }

    pub(super) fn toggle_marks(&mut self, rows: Range<usize>) {
        let rows = rows
            .filter_map(|at| self.row(at))
            .filter(|row| matches!(row.kind, Kind::Skill | Kind::Waiting));
        let (marks, marked) = (
            rows.map(|row| (row.kind, row.key)).collect::<BTreeSet<_>>(),
            &mut self.list_mut().marked,
        );
        *marked = if marks.is_subset(marked) { &*marked - &marks } else { &*marked | &marks };
    }

    pub(super) fn toggle_condition(&mut self, condition: &Condition) {
        if self.conditions.extract_if(.., |other| other == condition).count() == 0 {
            self.conditions.push(condition.clone());
        }
        self.reload();
    }

    pub(super) fn switch_to(&mut self, view: View) {
        (self.view, self.is_typing) = (view, false);
        self.reload();
    }

    pub(super) fn after_own_change(&mut self) {
        self.list_mut().marked.clear();
        self.reload();
    }

    /// What is on the screen stays until its successor has been read.
    pub(super) fn reload(&mut self) {
        let (view, filter, query) =
            (self.view, Condition::filter_of(&self.conditions), self.list().query.clone());
        (self.details_of.1, self.pulse) = (true, None);
        self.glanced.clear();
        [Lane::Narrowing, Lane::Watching].into_iter().for_each(|lane| self.workers.forget(lane));
        let load = move |backend: &Backend| {
            let home = (backend.open)()?;
            // First, so that a change during the reading is noticed afterwards.
            let (pulse, listing) = (change_token(&home)?, Listing::load(view, &home, &filter)?);
            Ok((
                pulse,
                (!query.is_empty()).then(|| listing.narrowed(&query, &backend.open)),
                Arc::new(listing),
                query,
            ))
        };
        self.workers.ask(Lane::Rows, load, |app, loaded: Result<_>| {
            let (row, mut narrowed_for) = (app.current_row(), None);
            app.workers.forget(Lane::Narrowing);
            app.list_mut().narrowed = None;
            app.list_mut().listing = Some(loaded.map(|(pulse, narrowed, listing, query)| {
                (app.pulse, app.list_mut().narrowed, narrowed_for) =
                    (Some(pulse), narrowed, Some(query));
                listing
            }));
            app.list_mut().follow(row.as_ref());
            if let Some(listing) = app.list().loaded().cloned() {
                listing.keep_listed(&mut app.list_mut().marked);
            }
            if narrowed_for.is_some_and(|query| query != app.list().query) {
                app.narrow(|_| {});
            }
            app.take_typed_ahead();
        });
    }

    pub(super) fn narrow(&mut self, change: impl FnOnce(&mut String)) {
        let row = self.current_row();
        change(&mut self.list_mut().query);
        let (query, Some(listing)) = (self.list().query.clone(), self.list().loaded().cloned())
        else {
            return;
        };
        if query.is_empty() {
            self.workers.forget(Lane::Narrowing);
            self.list_mut().narrowed = None;
            return self.list_mut().follow(row.as_ref());
        }
        self.workers.ask(
            Lane::Narrowing,
            move |backend| listing.narrowed(&query, &backend.open),
            |app, places| {
                (app.list_mut().narrowed, app.list_mut().cursor) = (Some(places), 0);
                app.take_typed_ahead();
            },
        );
    }

    pub(super) fn take_typed_ahead(&mut self) {
        for event in std::mem::take(&mut self.typed_ahead) {
            handle(self, &event);
        }
    }

    /// Asks for what the last frame lacked.
    pub(super) fn fetch_what_is_shown(&mut self) {
        let row = self.current_row();
        let page = row
            .as_ref()
            .map(|row| details::pages(row.kind))
            .map(|pages| pages[self.list().page % pages.len()]);
        let wanted = row
            .as_ref()
            .zip(page)
            .map(|(row, page)| format!("{} {page}", row.identity()))
            .unwrap_or_default();
        let (last, is_old) = std::mem::replace(&mut self.details_of, (wanted.clone(), false));
        match row.zip(page) {
            Some((row, page)) if last != wanted || is_old => {
                self.details.offset = if last == wanted { self.details.offset } else { 0 };
                self.workers.ask(
                    Lane::Details,
                    move |backend| details::of(backend, &row, page),
                    |app, lines| app.details.lines = lines,
                );
            }
            Some(_) => {}
            None => self.details = Scrolled::default(),
        }
        let skills = |rows: Range<usize>| {
            rows.filter_map(|at| self.row(at))
                .filter(|row| row.kind == Kind::Skill)
                .filter_map(|row| row.key.parse().ok())
        };
        let shown = self.list().shown.clone();
        if self.workers.awaits(Lane::Glances)
            || skills(shown.clone()).all(|id: SkillId| self.glanced.contains(&id))
        {
            return;
        }
        // A page either way too, so that scrolling finds its rows there.
        let around = shown.start.saturating_sub(shown.len())..shown.end + shown.len();
        let ids: BTreeSet<SkillId> =
            skills(around).filter(|id| !self.glanced.contains(id)).collect();
        self.glanced.extend(ids.iter().cloned());
        self.workers.ask(
            Lane::Glances,
            move |backend| skill_rows(&(backend.open)()?, &ids),
            |app, glances| match glances {
                Ok(glances) => app
                    .glances
                    .extend(glances.into_iter().map(|glance| (glance.id.clone(), glance))),
                Err(error) => app.notice = text::of_error(&error).into_iter().next(),
            },
        );
    }

    /// Notices when another process has changed the home.
    pub(super) fn watch_home(&mut self) {
        if self.watched.elapsed() < WATCH_EVERY
            || self.workers.is_busy()
            || self.workers.awaits(Lane::Watching)
        {
            return;
        }
        self.watched = Instant::now();
        self.workers.ask(
            Lane::Watching,
            |backend| change_token(&(backend.open)()?),
            |app, pulse: Result<_>| {
                if pulse.is_ok_and(|pulse| app.pulse.as_ref().is_some_and(|known| *known != pulse))
                {
                    app.notice = Some("Another command has changed the home".into());
                    app.reload();
                }
            },
        );
    }
}
