//! The lines of a plan, each with a mark, a verb and what it is about.

use clap::builder::styling::Style;

use crate::cli::line::{DIM, GREEN, Line, RED, YELLOW};
use crate::cli::ui::Ui;
use crate::cli::view::some_of;
use crate::util::notice::pluralize;

/// Up to this many skills of one action get a line each.
pub(super) const LISTED: usize = 4;

/// The sign before a change, and its colour.
pub(super) struct Mark {
    sign: &'static str,
    style: Style,
}

pub(super) const GAIN: Mark = Mark {
    sign: "+",
    style: GREEN,
};

pub(super) const CHANGE: Mark = Mark {
    sign: "~",
    style: YELLOW,
};

pub(super) const LOSS: Mark = Mark {
    sign: "-",
    style: RED,
};

pub(super) const METADATA: Mark = Mark {
    sign: "=",
    style: DIM,
};

pub(super) const DANGER: Mark = Mark {
    sign: "!",
    style: RED,
};

/// One change in a group of changes with the same action.
pub(super) struct Row {
    pub(super) name: String,
    pub(super) note: String,
}

/// Prints a line for each of `rows`. If there are many, prints one line that counts them as `noun`s
/// and ends in `summary_note`.
pub(super) fn show_group(
    ui: &Ui,
    mark: &Mark,
    verb: &str,
    rows: &[Row],
    noun: &str,
    summary_note: &str,
) {
    if ui.at_most(rows.len(), LISTED) == rows.len() {
        for row in rows {
            ui.out(item(mark, verb, &row.name, &row.note));
        }
    } else {
        let names: Vec<_> = rows.iter().map(|row| &row.name).collect();
        let subject = format!("{}: {}", pluralize(rows.len(), noun), some_of(&names, 3));
        ui.out(item(mark, verb, &subject, summary_note));
    }
}

pub(super) fn item(mark: &Mark, verb: &str, subject: &str, note: &str) -> Line {
    let Mark { sign, style } = mark;
    let line = Line::new()
        .styled(*style, format_args!("  {sign} {verb:7} "))
        .text(subject);
    if note.is_empty() {
        line
    } else {
        line.styled(DIM, format_args!(" ({note})"))
    }
}
