//! Makes text safe and short enough to draw, and matches it against queries.
//!
//! Only the terminal's own sixteen colours are used, and never as a background, so that light and
//! dark themes both work.

use std::cmp::Reverse;
use std::fmt::Display;

use ansi_to_tui::IntoText as _;
use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};
use ratatui::style::{Style, Stylize as _};
use ratatui::text::{Line, Span};

use crate::deploy::State;
use crate::util::error::Error;
use crate::util::printable::escape;

pub(super) type Lines = Vec<Line<'static>>;

/// Makes a span of untrusted text. Whatever could steer a terminal, reorder a line or hide in it is
/// shown as an escape.
pub(super) fn span(text: impl Display) -> Span<'static> {
    let text = text.to_string().replace('\t', "    ");
    Span::raw(escape(&text).into_owned())
}

/// Converts a command's coloured output to lines.
pub(super) fn of_output(text: &str) -> Lines {
    text.replace('\t', "    ")
        .into_text()
        .map(|text| text.lines)
        .unwrap_or_default()
}

pub(super) fn of_error(error: &Error) -> Lines {
    vec![span(error).red().into(), span(error.hint()).into()]
}

pub(super) fn of_state(state: State) -> Span<'static> {
    let (label, style) = match state {
        State::Healthy => ("healthy".into(), Style::new().green()),
        State::Outdated | State::Missing => (state.to_string(), Style::new().yellow()),
        State::Drifted | State::Foreign | State::Unavailable => {
            (state.to_string(), Style::new().red())
        }
        State::BlockedByCapability => ("blocked".into(), Style::new().dim()),
        _ => ("disabled".into(), Style::new().dim()),
    };
    Span::styled(label, style)
}

/// Cuts or pads `text` to exactly `width` columns.
pub(super) fn fitted(text: &Span<'_>, width: usize) -> Span<'static> {
    let mut kept = String::new();
    let mut used = 0;
    let room = if text.width() > width {
        width.saturating_sub(1)
    } else {
        width
    };
    for grapheme in text.styled_graphemes(Style::new()) {
        let columns = Span::raw(grapheme.symbol).width();
        if used + columns > room {
            break;
        }
        kept += grapheme.symbol;
        used += columns;
    }
    let ending = if room < width { "…" } else { "" };
    Span::styled(
        format!("{kept}{ending}{}", " ".repeat(room - used)),
        text.style,
    )
}

/// Returns the indices of the `names` that match `query`: the best first, and among equals the
/// shortest. An empty query keeps their order.
pub(super) fn fuzzy<'a>(query: &str, names: impl Iterator<Item = &'a str>) -> Vec<usize> {
    // `Pattern::parse` would take `!` for an operator, and here it is part of a rule's text.
    let pattern = Pattern::new(
        query,
        CaseMatching::Ignore,
        Normalization::Smart,
        AtomKind::Fuzzy,
    );
    let mut matcher = Matcher::new(Config::DEFAULT);
    let mut buffer = Vec::new();
    let mut matches = Vec::new();
    for (index, name) in names.enumerate() {
        if let Some(score) = pattern.score(Utf32Str::new(name, &mut buffer), &mut matcher) {
            let length = if query.is_empty() { 0 } else { name.len() };
            matches.push((Reverse(score), length, index));
        }
    }
    matches.sort_unstable();
    matches.into_iter().map(|(_, _, index)| index).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_characters_are_cut_by_their_columns() {
        for (text, width, cut) in [
            ("中文文档", 6, "中文… "),
            ("👩‍🔬ab", 3, "👩‍🔬…"),
            ("ab", 3, "ab "),
            ("ab", 0, ""),
        ] {
            assert_eq!(fitted(&Span::raw(text), width).content, cut);
        }
    }
}
