//! The one way in which edits change lists and single values.

use std::collections::BTreeSet;

use crate::agent::Agent;
use crate::util::error::Result;

/// Whether what an edit names goes in or comes out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Direction {
    #[default]
    Add,
    Remove,
}

/// What becomes of a value that may be absent.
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
    pub(crate) fn list<T: Ord + Clone>(self, list: &mut BTreeSet<T>, named: &BTreeSet<T>) {
        *list = if self == Self::Add { &*list | named } else { &*list - named };
    }

    pub(crate) fn value<T: Clone + PartialEq>(self, value: &mut Option<T>, named: &Option<T>) {
        match self {
            Self::Add if named.is_some() => value.clone_from(named),
            Self::Remove if value == named => *value = None,
            _ => {}
        }
    }

    /// An empty text clears it too.
    pub(crate) fn text(self, text: &mut Option<String>, named: &Option<String>) {
        self.value(text, named);
        text.take_if(|text| text.trim().is_empty());
    }

    /// What goes in must be known. What comes out need only be there, whatever has become of it.
    pub(crate) fn checked<T: Ord + Clone>(
        self,
        list: &mut BTreeSet<T>,
        named: &BTreeSet<T>,
        check: impl Fn(&T) -> Result<T>,
    ) -> Result<()> {
        let checked = named.iter().map(|item| {
            if self == Self::Remove && list.contains(item) { Ok(item.clone()) } else { check(item) }
        });
        let checked = checked.collect::<Result<_>>()?;
        self.list(list, &checked);
        Ok(())
    }

    pub(crate) fn agents(
        self,
        list: &mut BTreeSet<String>,
        named: &BTreeSet<String>,
    ) -> Result<()> {
        self.checked(list, named, |typed| Ok(Agent::find(typed)?.id.into()))
    }
}
