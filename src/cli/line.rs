//! Builds lines of styled output. All text in a line is escaped, so that no skill or server can
//! send
//! control sequences to the terminal.

use std::borrow::Cow;
use std::fmt::{Display, Write as _};

use clap::builder::styling::{AnsiColor, Style};
use itertools::Itertools as _;

use crate::platform::command_line::double_quoted_on_windows;
pub(super) use crate::util::printable::escape;
use crate::util::printable::is_unsafe;

pub(super) const BOLD: Style = Style::new().bold();

pub(super) const DIM: Style = Style::new().dimmed();

pub(super) const GREEN: Style = AnsiColor::Green.on_default();

pub(super) const YELLOW: Style = AnsiColor::Yellow.on_default();

pub(super) const RED: Style = AnsiColor::Red.on_default();

pub(super) const CYAN: Style = AnsiColor::Cyan.on_default();

/// A line of output, built from plain and styled pieces, which `Ui::out` prints.
#[derive(Clone, Default)]
pub(super) struct Line(String);

impl Line {
    pub(super) fn new() -> Self {
        Self::default()
    }

    pub(super) fn text(self, text: impl Display) -> Self {
        self.styled(Style::new(), text)
    }

    pub(super) fn styled(mut self, style: Style, text: impl Display) -> Self {
        let _ = write!(self.0, "{style}{}{style:#}", escape(&text.to_string()));
        self
    }

    pub(super) fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<String> for Line {
    fn from(text: String) -> Self {
        Self::new().text(text)
    }
}

impl From<&str> for Line {
    fn from(text: &str) -> Self {
        Self::new().text(text)
    }
}

/// Escapes the unsafe characters that JSON allows unescaped. They can only occur inside strings, so
/// the value stays the same.
pub(super) fn escape_json(json: &str) -> Cow<'_, str> {
    if json.is_ascii() && !json.contains('\x7f') {
        return json.into();
    }
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        if is_unsafe(c) && c >= '\x7f' {
            for unit in c.encode_utf16(&mut [0; 2]) {
                let _ = write!(escaped, "\\u{unit:04x}");
            }
        } else {
            escaped.push(c);
        }
    }
    escaped.into()
}

/// Quotes `word` as one argument for the shell. Unlike shlex, it leaves `KEY=VALUE` bare, as
/// people type it.
pub(super) fn quote(word: &str) -> Cow<'_, str> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_./:@=+,%".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.into()
    } else if let Some(quoted) = double_quoted_on_windows(word) {
        quoted.into()
    } else {
        format!("'{}'", word.replace('\'', r"'\''")).into()
    }
}

/// Puts `text` on one line of at most `width` characters.
pub(super) fn shorten(text: &str, width: usize) -> String {
    let text = text.split_whitespace().join(" ");
    if text.chars().count() <= width {
        text
    } else {
        text.chars()
            .take(width.saturating_sub(1))
            .chain(['…'])
            .collect()
    }
}
