//! Adds to and removes from the lists and optional values of a record. A command such as `set edit`
//! names some items, and its flag `--remove` chooses the direction.

use std::collections::BTreeSet;

use crate::agent::Agent;
use crate::util::error::Result;

/// Whether the items that an edit names go in or come out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Direction {
    #[default]
    Add,
    Remove,
}

/// A change to an optional value.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Amendment<T> {
    #[default]
    Keep,
    Set(T),
    Clear,
}

impl<T: Clone> Amendment<T> {
    pub(crate) fn apply(&self, value: &mut Option<T>) {
        match self {
            Self::Keep => {}
            Self::Set(new) => *value = Some(new.clone()),
            Self::Clear => *value = None,
        }
    }
}

impl Direction {
    /// Adds `named` to `list`, or removes them from it.
    pub(crate) fn amend_list<T: Ord + Clone>(self, list: &mut BTreeSet<T>, named: &BTreeSet<T>) {
        match self {
            Self::Add => list.extend(named.iter().cloned()),
            Self::Remove => list.retain(|item| !named.contains(item)),
        }
    }

    /// Sets `value` to `named`, or clears it if it equals `named`.
    pub(crate) fn amend_value<T: Clone + PartialEq>(
        self,
        value: &mut Option<T>,
        named: &Option<T>,
    ) {
        match self {
            Self::Add if named.is_some() => value.clone_from(named),
            Self::Remove if value == named => *value = None,
            _ => {}
        }
    }

    /// Like [`Self::amend_value`], but a blank text clears the value too.
    pub(crate) fn amend_text(self, text: &mut Option<String>, named: &Option<String>) {
        self.amend_value(text, named);
        text.take_if(|text| text.trim().is_empty());
    }

    /// Like [`Self::amend_list`], but `check` validates each item and gives its full spelling. An
    /// item of the list can be removed without passing, since what it names may be gone.
    pub(crate) fn amend_checked<T: Ord + Clone>(
        self,
        list: &mut BTreeSet<T>,
        named: &BTreeSet<T>,
        check: impl Fn(&T) -> Result<T>,
    ) -> Result<()> {
        let mut checked = BTreeSet::new();
        for item in named {
            if self == Self::Remove && list.contains(item) {
                checked.insert(item.clone());
            } else {
                checked.insert(check(item)?);
            }
        }
        self.amend_list(list, &checked);
        Ok(())
    }

    /// Amends a list of agents' ids.
    pub(crate) fn amend_agents(
        self,
        list: &mut BTreeSet<String>,
        named: &BTreeSet<String>,
    ) -> Result<()> {
        self.amend_checked(list, named, |typed| Ok(Agent::find(typed)?.id.into()))
    }
}
