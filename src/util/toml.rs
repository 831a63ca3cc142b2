//! Edits TOML that people also write, keeping its comments, order and layout.

use std::fmt;

use toml_edit::{DocumentMut, InlineTable, Item, Table, TableLike, Value};

/// A mistake in a TOML text, and the line that it is on.
pub(crate) struct SyntaxError {
    /// The line's number, counted from 1.
    pub(crate) line: usize,
    pub(crate) message: String,
}

impl fmt::Display for SyntaxError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.message)
    }
}

pub(crate) fn parse(text: &str) -> Result<DocumentMut, SyntaxError> {
    text.parse()
        .map_err(|error: toml_edit::TomlError| SyntaxError {
            line: line_of(text, error.span()),
            message: error.message().into(),
        })
}

/// Returns the number of the line on which an error's `span` begins, counted from 1.
pub(super) fn line_of(text: &str, span: Option<std::ops::Range<usize>>) -> usize {
    let offset = span.map_or(0, |span| span.start);
    1 + text
        .bytes()
        .take(offset)
        .filter(|byte| *byte == b'\n')
        .count()
}

/// Returns an empty table that gets no header until it has a value of its own.
pub(crate) fn implicit_table() -> Item {
    let mut table = Table::new();
    table.set_implicit(true);
    Item::Table(table)
}

/// Returns the table under `keys`, and creates the tables on the way if need be. Returns `None` if
/// something on the way is not a table.
pub(crate) fn table_at<'a>(
    document: &'a mut DocumentMut,
    keys: &[impl AsRef<str>],
) -> Option<&'a mut dyn TableLike> {
    let mut item = document.as_item_mut();
    for key in keys {
        let new = if item.is_inline_table() {
            toml_edit::value(InlineTable::new())
        } else {
            implicit_table()
        };
        item = item.as_table_like_mut()?.entry(key.as_ref()).or_insert(new);
    }
    item.as_table_like_mut()
}

/// Sets a key, keeping the white space and the comment around its old value.
pub(crate) fn set(table: &mut dyn TableLike, key: &str, mut value: Value) {
    if let Some(old) = table.get_mut(key).and_then(Item::as_value_mut) {
        value.decor_mut().clone_from(old.decor());
        *old = value;
    } else {
        table.insert(key, Item::Value(value));
    }
}
