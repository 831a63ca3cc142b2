//! Holds the state of one view's list: its rows, the search query, the cursor and the marks.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use super::rows::{Kind, Listing, Row};
use crate::util::error::Result;

/// One view's list.
///
/// A *position* counts the rows that are visible under the query, as the cursor does. An *index*
/// counts all rows of the listing.
#[derive(Default)]
pub(super) struct List {
    /// The rows, or `None` until they have been read.
    pub(super) listing: Option<Result<Arc<Listing>>>,
    /// What has been typed after `/`.
    pub(super) query: String,
    /// The indices of the rows that match the query, or `None` if there is no query.
    pub(super) matches: Option<Vec<usize>>,
    pub(super) cursor: usize,
    /// The positions that were last drawn.
    pub(super) shown: Range<usize>,
    /// The kind and key of each marked row.
    pub(super) marked: BTreeSet<(Kind, String)>,
    /// Which page of details is shown, modulo the number of pages that the current row has.
    pub(super) page: usize,
}

impl List {
    /// Returns the rows, if they have been read without an error.
    pub(super) fn loaded(&self) -> Option<&Arc<Listing>> {
        self.listing.as_ref()?.as_ref().ok()
    }

    /// Counts all rows, whether or not they match the query.
    pub(super) fn total(&self) -> usize {
        self.loaded().map_or(0, |listing| listing.len())
    }

    /// Counts the visible rows.
    pub(super) fn len(&self) -> usize {
        match &self.matches {
            Some(matches) => matches.len(),
            None => self.total(),
        }
    }

    pub(super) fn index_at(&self, position: usize) -> Option<usize> {
        match &self.matches {
            Some(matches) => matches.get(position).copied(),
            None => Some(position),
        }
    }

    fn position_of(&self, row: &Row) -> Option<usize> {
        let index = self.loaded()?.find(row)?;
        match &self.matches {
            Some(matches) => matches.iter().position(|other| *other == index),
            None => Some(index),
        }
    }

    /// Moves the cursor, and keeps it within the list.
    pub(super) fn step(&mut self, by: isize) {
        self.cursor = self
            .cursor
            .saturating_add_signed(by)
            .min(self.len().saturating_sub(1));
    }

    /// Puts the cursor back on `row` after the list has changed, if that row is still there.
    pub(super) fn follow(&mut self, row: Option<&Row>) {
        if let Some(row) = row
            && let Some(position) = self.position_of(row)
        {
            self.cursor = position;
        }
        self.step(0);
    }

    /// Scrolls as little as is needed to have the cursor among `height` rows.
    pub(super) fn scroll_to_cursor(&mut self, height: usize) {
        let start = self
            .shown
            .start
            .min(self.cursor)
            .max((self.cursor + 1).saturating_sub(height))
            .min(self.len().saturating_sub(height));
        self.shown = start..start + height;
    }
}
