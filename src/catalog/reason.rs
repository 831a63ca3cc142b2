//! Why a skill is, or is not, among those that something gets.

use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::exclusion::Exclusion;
use super::{Capability, Predicate, SetName};
use crate::object::{SnapshotId, TreeId};
use crate::skill::{Adjustments, SkillId, SkillRole};

/// One argument for or against giving a skill to a set, role or target. Those for it come first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reason {
    Routed,
    Listed(SetName),
    /// The skill matches a rule of that set or, with `None`, a rule of the target.
    Matches(Option<SetName>, Predicate),
    RequiredBy(SkillId),
    Frozen(SnapshotId),

    ExcludedBySet(SetName),
    Absent,
    Unaccepted,
    Refused,
    Excluded(Box<Exclusion>),
    Deprecated,
    ExcludedByProfile,
    /// The skill has this role, which the target does not take. `None` is an invalid role.
    OtherRole(Option<SkillRole>),
    Disabled,
    Needs(Capability),
    Unsuited,
    /// The skill requires this other skill, which is left out.
    Lacks(SkillId),
}

/// The layer that keeps a skill out. If several do, the greatest is reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ExcludedBy {
    Capability,
    Profile,
    Local,
    Catalog,
}

impl Reason {
    /// Returns the layer at which this reason keeps a skill out, if it does.
    pub(super) fn excluded_by(&self) -> Option<ExcludedBy> {
        match self {
            Self::Routed
            | Self::Listed(_)
            | Self::Matches(..)
            | Self::RequiredBy(_)
            | Self::Frozen(_) => None,
            // The skill is excluded by whichever layer excludes the one that it requires.
            Self::Lacks(_) => None,
            Self::Needs(_) | Self::Unsuited => Some(ExcludedBy::Capability),
            Self::ExcludedByProfile | Self::OtherRole(_) => Some(ExcludedBy::Profile),
            Self::Disabled => Some(ExcludedBy::Local),
            Self::ExcludedBySet(_)
            | Self::Absent
            | Self::Unaccepted
            | Self::Refused
            | Self::Excluded(_)
            | Self::Deprecated => Some(ExcludedBy::Catalog),
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Routed => write!(f, "routed directly"),
            Self::Listed(set) => write!(f, "listed in the set `{set}`"),
            Self::Matches(Some(set), rule) => write!(f, "matches `{rule}` of the set `{set}`"),
            Self::Matches(None, rule) => write!(f, "matches `{rule}` of the target"),
            Self::RequiredBy(skill) => write!(f, "required by `{skill}`"),
            Self::Frozen(revision) => write!(f, "as of revision {revision:.12}"),
            Self::ExcludedBySet(set) => write!(f, "excluded by the set `{set}`"),
            Self::Absent => write!(f, "not in the catalog"),
            Self::Unaccepted => write!(f, "no version is accepted"),
            Self::Refused => write!(f, "that version is rejected or revoked"),
            Self::Excluded(exclusion) => write!(f, "{}", exclusion.message),
            Self::Deprecated => write!(f, "deprecated, so rules pass it over"),
            Self::ExcludedByProfile => write!(f, "excluded by the profile"),
            Self::OtherRole(Some(role)) => {
                write!(f, "its role is `{role}`, which the target does not take")
            }
            Self::OtherRole(None) => write!(f, "its role is invalid"),
            Self::Disabled => write!(f, "disabled on this machine"),
            Self::Needs(capability) => {
                write!(
                    f,
                    "needs the capability `{capability}`, which is not offered"
                )
            }
            Self::Unsuited => write!(f, "its record does not allow this agent"),
            Self::Lacks(skill) => write!(f, "requires `{skill}`, which is left out"),
        }
    }
}

/// What resolution has made of one skill.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Resolved {
    /// The skill's accepted tree, even if the skill is left out.
    pub(crate) tree: Option<TreeId>,
    /// How copies differ from that tree, if they do.
    pub(crate) adjustments: Option<Arc<Adjustments>>,
    /// The reasons for and against, sorted.
    pub(crate) reasons: Vec<Reason>,
    /// The layer that keeps the skill out, or `None` if it is a member.
    pub(crate) excluded_by: Option<ExcludedBy>,
}

impl Resolved {
    /// Returns the tree to deploy, or `None` if the skill is left out.
    pub(crate) fn member(&self) -> Option<TreeId> {
        if self.excluded_by.is_some() {
            None
        } else {
            self.tree
        }
    }

    /// Returns the reasons in words.
    pub(crate) fn describe(&self) -> Vec<String> {
        self.reasons.iter().map(ToString::to_string).collect()
    }
}

/// Whether a set, role or target gets a skill.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub(crate) struct Membership {
    pub(crate) id: SkillId,
    pub(crate) member: bool,
    /// The skill's accepted tree in the revision concerned.
    pub(crate) tree: Option<TreeId>,
    /// For and against, in words.
    pub(crate) reasons: Vec<String>,
}

impl Membership {
    pub(crate) fn of(id: &SkillId, resolved: &Resolved) -> Self {
        Self {
            id: id.clone(),
            member: resolved.member().is_some(),
            tree: resolved.tree,
            reasons: resolved.describe(),
        }
    }
}
