//! Defines the dialogs that are drawn over the views, and take all input while they are open.

use super::actions::{Action, Draft};
use super::choices::{Condition, Question};
use super::text::{self, Lines};

pub(super) enum Dialog {
    Picker(Box<Picker>),
    Page(Page),
    /// The next dialog is being prepared. Escape cancels that.
    Loading,
    /// A change is being applied, which cannot be cancelled.
    Applying,
}

/// What a picker's answer is for. Each list has an item for each of the picker's labels.
pub(super) enum Purpose {
    /// Starting one of these actions.
    Action(Vec<&'static Action>),
    /// Switching one of these filters on or off.
    Filter(Vec<Condition>),
    /// Adding the next argument to `draft`: `prefix`, followed by one of `values` or typed text.
    Argument {
        draft: Draft,
        prefix: &'static str,
        question: Question,
        values: Vec<String>,
    },
}

/// A list to choose from, which typing narrows.
pub(super) struct Picker {
    pub(super) prompt: String,
    pub(super) labels: Vec<String>,
    pub(super) typed: String,
    /// The indices of the labels that match what is typed, the best first.
    pub(super) matches: Vec<usize>,
    /// A position in `matches`. The one after the last stands for the typed text itself.
    pub(super) cursor: usize,
    pub(super) purpose: Purpose,
}

impl Picker {
    pub(super) fn new(prompt: &str, labels: Vec<String>, purpose: Purpose) -> Self {
        Self {
            prompt: prompt.into(),
            matches: (0..labels.len()).collect(),
            labels,
            typed: String::new(),
            cursor: 0,
            purpose,
        }
    }

    /// Brings `matches` in line with what is typed.
    pub(super) fn narrow(&mut self) {
        self.matches = text::fuzzy(&self.typed, self.labels.iter().map(String::as_str));
        self.cursor = 0;
    }

    /// Returns the index of the label under the cursor, if the cursor is on one.
    pub(super) fn chosen(&self) -> Option<usize> {
        self.matches.get(self.cursor).copied()
    }

    /// Whether the typed text can be the answer.
    pub(super) fn accepts_text(&self) -> bool {
        matches!(&self.purpose, Purpose::Argument { question, .. } if question.accepts_text())
    }

    /// Says what choosing the typed text means.
    pub(super) fn typed_note(&self) -> &'static str {
        match &self.purpose {
            Purpose::Argument {
                question: Question::SetOrNew,
                ..
            } => "create this set",
            _ => "as typed",
        }
    }

    /// Whether the typed text is listed as a choice, after the labels that match.
    pub(super) fn offers_typed(&self) -> bool {
        self.accepts_text()
            && !self.typed.is_empty()
            && !self.labels.is_empty()
            && !self.labels.contains(&self.typed)
    }

    pub(super) fn step(&mut self, by: isize) {
        let count = self.matches.len() + usize::from(self.offers_typed());
        self.cursor = self
            .cursor
            .saturating_add_signed(by)
            .min(count.saturating_sub(1));
    }
}

/// Text that can be scrolled.
#[derive(Default)]
pub(super) struct Scrolled {
    pub(super) lines: Lines,
    /// How many rows of the screen are scrolled past. Drawing keeps this within the text.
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

/// A dialog with text to read, such as a plan.
pub(super) struct Page {
    pub(super) title: String,
    pub(super) text: Scrolled,
    /// The arguments of the command that `y` runs. They name the very plan that is shown.
    pub(super) on_consent: Option<Vec<String>>,
}
