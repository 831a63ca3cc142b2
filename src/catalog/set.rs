//! Named collections of skills, and the registry of who gets which.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::layout::CatalogDir;
use super::{Capability, Catalog, Predicate, ProfileName, SourceName, TargetName};
use crate::object::{SnapshotId, TreePath};
use crate::platform::conventions::PathText as _;
use crate::skill::SkillId;
use crate::trust::Fingerprint;
use crate::util::error::{Error, Result};
use crate::util::name::{parsed_from_variant_names, slug_type, suggest};

slug_type! {
    /// The name of a collection of skills.
    pub SetName, "set name"
}

slug_type! {
    /// The name of a job that agents do, such as `reviewer`.
    pub RoleName, "role name"
}

/// Whether a set may be assigned.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::VariantArray,
)]
#[serde(rename_all = "kebab-case", try_from = "String")]
#[schemars(!try_from)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum SetState {
    Draft,
    #[default]
    Approved,
    Deprecated,
}

parsed_from_variant_names!(SetState);

/// What a set is for, and what decides its members.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Set {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) purpose: Option<String>,
    /// If unset, what policy gives new sets.
    pub(crate) state: Option<SetState>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) skills: BTreeSet<SkillId>,
    /// A skill that matches any of these is a member too.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) rules: BTreeSet<Predicate>,
    /// These are kept from whoever has the set, whatever else would bring them.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) exclude: BTreeSet<SkillId>,
    /// Ids of the only agents that it is for. Any will do, if empty.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) agents: BTreeSet<String>,
    /// What a target must offer.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) needs: BTreeSet<Capability>,
    /// The catalog from whose set of the same name `update` takes `skills`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) follows: Option<SourceName>,
}

/// The sets that a target or a role gets.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Assignment {
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) sets: BTreeSet<SetName>,
    /// The revision that the sets are frozen at. `None` follows head.
    pub(crate) at: Option<SnapshotId>,
    /// The only signer who may change this assignment.
    pub(crate) writer: Option<Fingerprint>,
}

impl Assignment {
    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// Something that skills are resolved for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub(crate) enum Subject {
    Set {
        name: SetName,
    },
    Role {
        name: RoleName,
    },
    Target {
        profile: ProfileName,
        name: TargetName,
    },
    Project {
        path: PathBuf,
        folder: TreePath,
    },
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Set { name } => write!(f, "set `{name}`"),
            Self::Role { name } => write!(f, "role `{name}`"),
            Self::Target { profile, name } if *profile == ProfileName::default() => {
                write!(f, "target `{name}`")
            }
            Self::Target { profile, name } => write!(f, "target `{name}` of `{profile}`"),
            Self::Project { path, folder } => {
                write!(f, "project target `{}`", path.join(folder).with_slashes())
            }
        }
    }
}

impl Catalog<'_> {
    /// Reads all sets. A set that has no state gets the one that policy gives new sets.
    pub(crate) fn sets(&self) -> Result<BTreeMap<SetName, Set>> {
        let mut sets = self.documents::<_, Set>(CatalogDir::Sets)?;
        for set in sets.values_mut().filter(|set| set.state.is_none()) {
            set.state = Some(self.policy()?.sets.new);
        }
        Ok(sets)
    }

    pub(crate) fn known_set(&self, name: &SetName) -> Result<Set> {
        let mut sets = self.sets()?;
        sets.remove(name).ok_or_else(|| {
            let hint = suggest(
                name.as_str(),
                sets.keys().map(SetName::as_str),
                "see `skillstow set list`",
            );
            Error::not_found(format!("the catalog has no set `{name}`"), hint)
        })
    }

    /// Like [`Self::known_set`], but refuses a set that may not be deployed.
    pub(crate) fn approved_set(&self, name: &SetName) -> Result<Set> {
        let set = self.known_set(name)?;
        let what = match set.state {
            Some(SetState::Draft) => "a draft",
            Some(SetState::Deprecated) => "deprecated",
            _ => return Ok(set),
        };
        Err(Error::invalid(
            format!("the set `{name}` is {what}, and only approved sets can be assigned"),
            format!("use another, or run `skillstow set edit {name} --state approved`"),
        ))
    }

    pub(crate) fn roles(&self) -> Result<BTreeMap<RoleName, Assignment>> {
        self.documents(CatalogDir::Roles)
    }

    pub(crate) fn known_role(&self, name: &RoleName) -> Result<Assignment> {
        let mut roles = self.roles()?;
        roles.remove(name).ok_or_else(|| {
            let advice = format!("`skillstow assign SET --role {name}` starts it");
            Error::not_found(
                format!("the catalog has no role `{name}`"),
                suggest(name.as_str(), roles.keys().map(RoleName::as_str), &advice),
            )
        })
    }

    /// The assignment of every role and target, with the role that a target also has.
    pub(crate) fn registry(&self) -> Result<BTreeMap<Subject, (Assignment, Option<RoleName>)>> {
        let roles = self
            .roles()?
            .into_iter()
            .map(|(name, assignment)| (Subject::Role { name }, (assignment, None)));
        let mut registry: BTreeMap<_, _> = roles.collect();
        for profile in self.profile_names()? {
            for (name, target) in self.profile(&profile)?.targets {
                registry.insert(
                    Subject::Target {
                        profile: profile.clone(),
                        name,
                    },
                    (target.assignment, target.role),
                );
            }
        }
        Ok(registry)
    }

    /// The revisions that assignments are frozen at, without which this one cannot be deployed.
    pub(crate) fn frozen_revisions(&self) -> Result<BTreeSet<SnapshotId>> {
        Ok(self
            .registry()?
            .into_values()
            .filter_map(|(assignment, _)| assignment.at)
            .collect())
    }
}
