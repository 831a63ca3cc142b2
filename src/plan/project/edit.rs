//! The changes that a command can ask for in a project's pins.

use std::collections::{BTreeMap, BTreeSet};

use crate::curate::add::OnConflict;
use crate::curate::assign::Reassignment;
use crate::curate::selection::Selection;
use crate::object::{TreeId, TreePath};
use crate::project::{Pin, PinOrigin, Project};
use crate::skill::{SkillId, Surroundings};
use crate::util::error::{Error, Result};
use crate::util::merge3::Side;
use crate::util::name::suggest;

/// How a project's lock is resolved.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LockOptions {
    /// Move these pins to the catalog's accepted trees.
    pub upgrade: Option<Selection>,
    /// Move a pin that `upgrade` names even if that drops changes which the catalog lacks.
    pub force: bool,
    /// Whose pin stays where both sides of a git merge have moved it.
    pub prefer: Option<Side>,
    /// Write the rules that match the project into `.gitignore` and `.gitattributes`.
    pub git_rules: bool,
}

/// A tree that is in the store, and may be pinned.
#[derive(Clone)]
pub(crate) struct Pinnable {
    pub(crate) id: SkillId,
    pub(crate) tree: TreeId,
    pub(crate) origin: PinOrigin,
    /// The tree and origin of the upstream version, if `tree` is an overlay on one.
    pub(crate) base: Option<(TreeId, PinOrigin)>,
    pub(crate) repository_license: Option<String>,
    pub(crate) surroundings: Surroundings,
}

impl Pinnable {
    /// Returns what `pin` holds now.
    pub(crate) fn of(id: SkillId, pin: Pin) -> Self {
        let Pin {
            tree,
            origin,
            base,
            repository_license,
            surroundings,
            ..
        } = pin;
        Self {
            id,
            tree,
            origin,
            base,
            repository_license,
            surroundings,
        }
    }

    /// Returns `tree` as an overlay on `base`, or `base` itself if the trees are equal.
    pub(crate) fn with_overlay(base: Self, tree: TreeId) -> Self {
        if tree == base.tree {
            base
        } else {
            Self {
                tree,
                origin: PinOrigin::Vendored,
                base: Some((base.tree, base.origin.clone())),
                ..base
            }
        }
    }
}

/// A change to a project's pins, which a command puts into its request.
pub(crate) enum PinEdit {
    /// Pins skills, and routes them to `targets`.
    Add {
        incoming: Vec<Pinnable>,
        targets: BTreeMap<String, TreePath>,
        options: PinOptions,
    },
    /// Pins skills that are in the project's targets already.
    Adopt {
        pins: Vec<AdoptedPin>,
        /// Whether the project file is to say that the copies are under version control.
        commits_copies: bool,
    },
    /// Routes a skill that the lock or the catalog has to more `targets`.
    Route {
        skill: SkillId,
        targets: BTreeMap<String, TreePath>,
        git_rules: bool,
    },
    /// Moves existing pins to other trees.
    Move(Vec<Pinnable>),
    /// Takes skills off the targets `from`, or off all of them if it is empty.
    Remove {
        skills: Selection,
        from: Vec<String>,
    },
    /// Brings the lock in line with the project file.
    Resolve(LockOptions),
    /// Changes what is assigned to `targets`.
    Assign {
        targets: BTreeMap<String, TreePath>,
        change: Reassignment,
    },
}

/// A skill that was found in a project, with its folders by their keys in the project file.
pub(crate) struct AdoptedPin {
    pub(crate) pin: Pinnable,
    pub(crate) targets: BTreeMap<String, TreePath>,
}

/// How skills are added to a project.
#[derive(Default)]
pub(crate) struct PinOptions {
    /// The id for a single skill.
    pub(crate) as_id: Option<SkillId>,
    /// What to do if the project pins that id from another origin. With `None`, the plan stops.
    pub(crate) on_conflict: Option<OnConflict>,
    /// Write the rules that match the project into `.gitignore` and `.gitattributes`.
    pub(crate) git_rules: bool,
}

/// Returns the skills that `skills` selects among those that the project pins or lists.
pub(crate) fn selected_pins(project: &Project, skills: &Selection) -> Result<BTreeSet<SkillId>> {
    let mut known: BTreeSet<_> = project.lock.pins.keys().cloned().collect();
    known.extend(project.routes().into_iter().map(|(skill, _)| skill.clone()));
    let Selection::Named(ids) = skills else {
        return Ok(known);
    };
    if let Some(id) = ids.iter().find(|id| !known.contains(id)) {
        return Err(Error::not_found(
            format!("the project has no skill `{id}`"),
            suggest(
                id.as_str(),
                known.iter().map(SkillId::as_str),
                "see `skillstow status`",
            ),
        ));
    }
    Ok(ids.iter().cloned().collect())
}
