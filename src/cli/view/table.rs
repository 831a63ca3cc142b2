//! Lays rows out in columns.

use clap::builder::styling::Style;
use dialoguer::console::{Alignment, measure_text_width, pad_str};

use crate::cli::line::{DIM, Line, escape, shorten};
use crate::cli::ui::Ui;

const GAP: usize = 2;
/// Prose is not printed wider than this, however wide the terminal is.
const MAX_WIDTH: usize = 160;
/// With less room than this, a column of prose is left out.
const MIN_PROSE_WIDTH: usize = 16;

pub(in crate::cli) struct Column {
    heading: &'static str,
    style: Style,
    is_prose: bool,
}

impl Column {
    pub(in crate::cli) const fn new(heading: &'static str, style: Style) -> Self {
        Self {
            heading,
            style,
            is_prose: false,
        }
    }

    /// A last column, whose text is cut to the room that the others leave.
    pub(in crate::cli) const fn prose(heading: &'static str) -> Self {
        Self {
            heading,
            style: Style::new(),
            is_prose: true,
        }
    }
}

/// Rows of text under headings. A column that is empty in every row is left out.
pub(in crate::cli) struct Table<'a, const N: usize> {
    columns: &'a [Column; N],
    rows: Vec<[String; N]>,
    widths: [usize; N],
}

impl<'a, const N: usize> Table<'a, N> {
    pub(in crate::cli) fn new(
        ui: &Ui,
        columns: &'a [Column; N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) -> Self {
        let rows: Vec<_> = rows.into_iter().collect();
        let mut widths = [0; N];
        let mut used = 0;
        for (index, column) in columns.iter().enumerate() {
            let cells = rows
                .iter()
                .map(|row| measure_text_width(&escape(&row[index])));
            let mut width = cells.max().unwrap_or(0);
            if width == 0 {
                continue;
            }
            width = width.max(column.heading.len());
            if column.is_prose && !ui.verbose {
                let room = ui.width().min(MAX_WIDTH).saturating_sub(used);
                width = if room < MIN_PROSE_WIDTH {
                    0
                } else {
                    width.min(room)
                };
            }
            widths[index] = width;
            used += width + GAP;
        }
        Self {
            columns,
            rows,
            widths,
        }
    }

    /// Prints the headings and the rows.
    pub(in crate::cli) fn print(&self, ui: &Ui) {
        if self.rows.is_empty() {
            return;
        }
        let headings = self
            .columns
            .each_ref()
            .map(|column| column.heading.to_owned());
        let cells = self.padded(&headings).into_iter().map(|(_, text)| text);
        ui.out_styled(DIM, cells.collect::<String>());
        for row in &self.rows {
            let mut line = Line::new();
            for (style, text) in self.padded(row) {
                line = line.styled(style, text);
            }
            ui.out(line);
        }
    }

    /// Returns the rows as plain text, for a picker.
    pub(in crate::cli) fn lines(&self) -> Vec<String> {
        let line = |row| self.padded(row).into_iter().map(|(_, text)| text).collect();
        self.rows.iter().map(line).collect()
    }

    /// Returns the cells of `row` with their styles, each but the last padded to its column's width.
    fn padded(&self, row: &[String; N]) -> Vec<(Style, String)> {
        let mut cells = Vec::new();
        for ((column, text), width) in self.columns.iter().zip(row).zip(self.widths) {
            if width > 0 {
                let text = if column.is_prose {
                    shorten(text, width)
                } else {
                    text.clone()
                };
                let padded =
                    pad_str(&escape(&text), width + GAP, Alignment::Left, None).into_owned();
                cells.push((column.style, padded));
            }
        }
        while cells.pop_if(|(_, text)| text.trim().is_empty()).is_some() {}
        if let Some((_, last)) = cells.last_mut() {
            last.truncate(last.trim_end().len());
        }
        cells
    }
}
