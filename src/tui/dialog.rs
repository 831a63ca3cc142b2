//! What can stand over the views.

use super::app::App;
use super::text;
use super::text::Lines;

pub(super) enum Dialog {
    Picker(Picker),
    Page(Page),
    /// Until the work for the next dialog is done. A change that has begun cannot be called off.
    Waiting {
        is_writing: bool,
    },
}

pub(super) enum Answer {
    /// The place of a label.
    Chosen(usize),
    Typed(String),
}

type OnAnswer = dyn FnOnce(&mut App, Answer);

pub(super) struct Picker {
    pub(super) prompt: String,
    pub(super) labels: Vec<String>,
    pub(super) typed: String,
    /// Whether what is typed is an answer too. It then follows the labels that match.
    is_open: bool,
    pub(super) matches: Vec<usize>,
    pub(super) cursor: usize,
    then: Box<OnAnswer>,
}

impl Picker {
    pub(super) fn new(
        prompt: &str,
        labels: Vec<String>,
        is_open: bool,
        then: impl FnOnce(&mut App, Answer) + 'static,
    ) -> Self {
        Self {
            prompt: prompt.into(),
            matches: (0..labels.len()).collect(),
            labels,
            typed: String::new(),
            is_open,
            cursor: 0,
            then: Box::new(then),
        }
    }

    pub(super) fn retype(&mut self, change: impl FnOnce(&mut String)) {
        change(&mut self.typed);
        (self.matches, self.cursor) =
            (text::fuzzy(&self.typed, self.labels.iter().map(String::as_str)), 0);
    }

    pub(super) fn offers_typed(&self) -> bool {
        self.is_open
            && !self.typed.is_empty()
            && !self.labels.is_empty()
            && !self.labels.contains(&self.typed)
    }

    pub(super) fn step(&mut self, by: isize) {
        let count = self.matches.len() + usize::from(self.offers_typed());
        self.cursor = self.cursor.saturating_add_signed(by).min(count.saturating_sub(1));
    }

    /// It stays if there is nothing to answer with.
    pub(super) fn answer(self, app: &mut App) {
        match self.matches.get(self.cursor) {
            Some(at) => (self.then)(app, Answer::Chosen(*at)),
            None if self.is_open => (self.then)(app, Answer::Typed(self.typed.trim().into())),
            None => app.dialog = Some(Dialog::Picker(self)),
        }
    }
}

/// Text that can be scrolled.
#[derive(Default)]
pub(super) struct Scrolled {
    pub(super) lines: Lines,
    /// In rows of the screen. Drawing keeps it within the text.
    pub(super) offset: usize,
}

impl Scrolled {
    pub(super) fn new(lines: Lines) -> Self {
        Self { lines, offset: 0 }
    }

    pub(super) fn scroll(&mut self, by: isize) {
        self.offset = self.offset.saturating_add_signed(by);
    }
}

pub(super) struct Page {
    pub(super) title: String,
    pub(super) text: Scrolled,
    /// The command that applies the very plan which is shown.
    pub(super) on_consent: Option<Vec<String>>,
}
