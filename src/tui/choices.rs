//! Defines the questions and filters that pickers present, and reads their choices from the home.

use std::collections::BTreeSet;

use crate::catalog::{Capability, Category, Lifecycle, SetName, Subject};
use crate::home::Home;
use crate::ops::curation::assignments::assignment_registry;
use crate::ops::curation::categories::list_categories;
use crate::ops::curation::profiles::show_profile;
use crate::ops::curation::sets::{list_sets, show_set};
use crate::ops::inspect::agents::list_agents;
use crate::ops::inspect::browse::skill_ids;
use crate::ops::inspect::filter::SkillFilter;
use crate::ops::inspect::list::list_skills;
use crate::ops::skills::sources::list_sources;
use crate::util::error::Result;

/// Something that an action must ask before its command is complete.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Question {
    Skill,
    SkillOfCategory,
    Set,
    /// A set to edit, or the name of one to create in its place.
    SetOrNew,
    /// A member, exclusion, rule or constraint of the current set.
    PartOfSet,
    SetState,
    Category,
    Capability,
    Rule,
    Agent,
    Role,
    /// A target or a role.
    Assignee,
    Mode,
    Name,
    Description,
    Reason,
}

/// An answer that is offered: `label` is shown, and `value` goes into the command.
pub(super) struct Choice {
    pub(super) label: String,
    pub(super) value: String,
}

/// Makes choices that are labelled with their own values.
fn plain<T: ToString>(values: impl IntoIterator<Item = T>) -> Vec<Choice> {
    values
        .into_iter()
        .map(|value| Choice {
            label: value.to_string(),
            value: value.to_string(),
        })
        .collect()
}

/// Makes choices whose values are `--FLAG=VALUE`, and whose labels are `LABEL VALUE`.
fn flags<T: ToString>(label: &str, flag: &str, values: impl IntoIterator<Item = T>) -> Vec<Choice> {
    let choice = |value: String| Choice {
        label: format!("{label} {value}"),
        value: format!("--{flag}={value}"),
    };
    values
        .into_iter()
        .map(|value| choice(value.to_string()))
        .collect()
}

fn capabilities(home: &Home) -> Result<BTreeSet<Capability>> {
    Ok(list_skills(home)?
        .into_iter()
        .flat_map(|skill| skill.curation.capabilities)
        .collect())
}

fn roles(home: &Home) -> Result<Vec<String>> {
    let mut roles = Vec::new();
    for assignment in assignment_registry(home)?.assignments {
        if let Subject::Role { name } = assignment.subject {
            roles.push(name.to_string());
        }
    }
    Ok(roles)
}

/// Returns the terms that a set's rule can be made of.
fn rule_terms(home: &Home) -> Result<Vec<String>> {
    let categories = list_categories(home)?;
    let sources = list_sources(home)?;
    let mut terms = Vec::new();
    terms.extend(
        categories
            .iter()
            .map(|category| format!("category:{}", category.name)),
    );
    terms.extend(
        capabilities(home)?
            .iter()
            .map(|name| format!("capability:{name}")),
    );
    terms.extend(
        sources
            .iter()
            .map(|source| format!("source:{}", source.name)),
    );
    terms.push("all".into());
    Ok(terms)
}

/// Returns the ids of all agents, those found on this machine first.
fn agents(home: &Home) -> Vec<&'static str> {
    let mut agents = list_agents(home);
    agents.sort_by_key(|agent| !agent.detected);
    agents.into_iter().map(|agent| agent.id).collect()
}

impl Question {
    pub(super) fn prompt(self) -> &'static str {
        match self {
            Self::Skill | Self::SkillOfCategory => "Which skill?",
            Self::Set => "Which set?",
            Self::SetOrNew => "Which set? Type a new name to create one",
            Self::PartOfSet => "Take what out?",
            Self::SetState => "Which state?",
            Self::Category => "Which category?",
            Self::Capability => "Which capability?",
            Self::Rule => "Which rule? Join terms with +, and negate one with !",
            Self::Agent => "Which agent?",
            Self::Role => "Which role?",
            Self::Assignee => "To whom?",
            Self::Mode => "Which mode?",
            Self::Name => "What is it called?",
            Self::Description => "What is it for?",
            Self::Reason => "Why? You may leave this empty",
        }
    }

    /// Whether typed text can be the answer, and not only one of the choices.
    pub(super) fn accepts_text(self) -> bool {
        matches!(
            self,
            Self::Capability
                | Self::SetOrNew
                | Self::Rule
                | Self::Agent
                | Self::Name
                | Self::Description
                | Self::Reason
        )
    }

    /// Reads the answers to offer. `key` is that of the current row.
    pub(super) fn choices(self, home: &Home, key: &str) -> Result<Vec<Choice>> {
        Ok(match self {
            Self::Skill => plain(skill_ids(home, &SkillFilter::default())?),
            Self::SkillOfCategory => {
                let filter = SkillFilter {
                    categories: vec![key.parse()?],
                    ..SkillFilter::default()
                };
                plain(skill_ids(home, &filter)?)
            }
            Self::Set | Self::SetOrNew => plain(list_sets(home)?.into_iter().map(|set| set.name)),
            Self::PartOfSet => {
                let set = show_set(home, &key.parse()?)?.definition;
                let mut parts = flags("member", "skill", set.skills);
                parts.extend(flags("rule", "rule", set.rules));
                parts.extend(flags("exclusion of", "exclude", set.exclude));
                parts.extend(flags("only for", "agent", set.agents));
                parts.extend(flags("need of", "needs", set.needs));
                parts
            }
            Self::SetState => plain(["approved", "draft", "deprecated"]),
            Self::Category => plain(
                list_categories(home)?
                    .into_iter()
                    .map(|category| category.name),
            ),
            Self::Capability => plain(capabilities(home)?),
            Self::Rule => plain(rule_terms(home)?),
            Self::Agent => plain(agents(home)),
            Self::Role => plain(roles(home)?),
            Self::Assignee => {
                let targets = show_profile(home, None)?.targets;
                let mut assignees = flags(
                    "target",
                    "to",
                    targets.into_iter().map(|target| target.name),
                );
                assignees.extend(flags("role", "role", roles(home)?));
                assignees
            }
            Self::Mode => plain(["copy", "router", "stub"]),
            Self::Name | Self::Description | Self::Reason => Vec::new(),
        })
    }
}

/// A filter on the list of skills. It is one value of one of the flags of `skillstow list`.
#[derive(Clone, PartialEq)]
pub(super) enum Condition {
    Category(Category),
    Capability(Capability),
    Lifecycle(Lifecycle),
    Source(String),
    Agent(String),
    Set(SetName),
}

impl Condition {
    /// Reads every condition that can be offered.
    pub(super) fn all(home: &Home) -> Result<Vec<Self>> {
        use Lifecycle::{Accepted, Candidate, Customized, Deprecated, Excluded, Forked, Routed};
        let mut all = Vec::from(
            [
                Candidate, Accepted, Routed, Customized, Forked, Deprecated, Excluded,
            ]
            .map(Self::Lifecycle),
        );
        all.extend(list_sets(home)?.into_iter().map(|set| Self::Set(set.name)));
        all.extend(
            list_categories(home)?
                .into_iter()
                .map(|category| Self::Category(category.name)),
        );
        all.extend(capabilities(home)?.into_iter().map(Self::Capability));
        all.extend(
            list_sources(home)?
                .into_iter()
                .map(|source| Self::Source(source.name.to_string())),
        );
        all.extend(agents(home).into_iter().map(|id| Self::Agent(id.into())));
        Ok(all)
    }

    pub(super) fn label(&self) -> String {
        match self {
            Self::Category(name) => format!("category {name}"),
            Self::Capability(name) => format!("capability {name}"),
            Self::Lifecycle(lifecycle) => format!("lifecycle {}", lifecycle),
            Self::Source(name) => format!("source {name}"),
            Self::Agent(id) => format!("compatible with {id}"),
            Self::Set(name) => format!("set {name}"),
        }
    }

    pub(super) fn filter_of(conditions: &[Self]) -> SkillFilter {
        let mut filter = SkillFilter::default();
        for condition in conditions.iter().cloned() {
            match condition {
                Self::Category(name) => filter.categories.push(name),
                Self::Capability(name) => filter.capabilities.push(name),
                Self::Lifecycle(lifecycle) => filter.lifecycles.push(lifecycle),
                Self::Source(name) => filter.sources.push(name),
                Self::Agent(id) => filter.agents.push(id),
                Self::Set(name) => filter.sets.push(name),
            }
        }
        filter
    }
}
