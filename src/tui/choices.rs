//! What a person is asked for, and what is offered as answers.

use std::collections::BTreeSet;

use crate::catalog::{Capability, Category, Lifecycle, SetName, Subject};
use crate::home::Home;
use crate::ops::curation::assignments::assignment_registry;
use crate::ops::curation::labels::list_categories;
use crate::ops::curation::profiles::show_profile;
use crate::ops::curation::sets::{list_sets, show_set};
use crate::ops::inspect::agents::list_agents;
use crate::ops::inspect::browse::skill_ids;
use crate::ops::inspect::filter::SkillFilter;
use crate::ops::inspect::list::list_skills;
use crate::ops::skills::sources::list_sources;
use crate::util::error::Result;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Question {
    Skill,
    SkillOfCategory,
    Set,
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

pub(super) struct Choice {
    pub(super) label: String,
    pub(super) value: String,
}

fn plain<T: ToString>(values: impl IntoIterator<Item = T>) -> Vec<Choice> {
    values
        .into_iter()
        .map(|value| Choice { label: value.to_string(), value: value.to_string() })
        .collect()
}

/// Answers that are whole flags, labelled in words.
fn flags<T: ToString>(label: &str, flag: &str, values: impl IntoIterator<Item = T>) -> Vec<Choice> {
    let choice = |value: String| Choice {
        label: format!("{label} {value}"),
        value: format!("--{flag}={value}"),
    };
    values.into_iter().map(|value| choice(value.to_string())).collect()
}

fn capabilities(home: &Home) -> Result<BTreeSet<Capability>> {
    Ok(list_skills(home)?.into_iter().flat_map(|skill| skill.curation.capabilities).collect())
}

fn roles(home: &Home) -> Result<Vec<String>> {
    let subjects =
        assignment_registry(home)?.assignments.into_iter().map(|assignment| assignment.subject);
    Ok(subjects
        .filter_map(|subject| {
            if let Subject::Role { name } = subject { Some(name.to_string()) } else { None }
        })
        .collect())
}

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

    /// Whether what is typed is an answer too.
    pub(super) fn is_open(self) -> bool {
        matches!(
            self,
            Self::Capability
                | Self::Rule
                | Self::Agent
                | Self::Name
                | Self::Description
                | Self::Reason
        )
    }

    /// `key` is the current row's.
    pub(super) fn choices(self, home: &Home, key: &str) -> Result<Vec<Choice>> {
        let mut filter = SkillFilter::default();
        Ok(match self {
            Self::Skill => plain(skill_ids(home, &filter)?),
            Self::SkillOfCategory => {
                filter.categories.push(key.parse()?);
                plain(skill_ids(home, &filter)?)
            }
            Self::Set => plain(list_sets(home)?.into_iter().map(|set| set.name)),
            Self::PartOfSet => {
                let set = show_set(home, &key.parse()?)?.definition;
                let parts = [
                    flags("member", "skill", set.skills),
                    flags("rule", "rule", set.rules),
                    flags("exclusion of", "exclude", set.exclude),
                    flags("only for", "agent", set.agents),
                    flags("need of", "needs", set.needs),
                ];
                parts.into_iter().flatten().collect()
            }
            Self::SetState => plain(["approved", "draft", "deprecated"]),
            Self::Category => {
                plain(list_categories(home)?.into_iter().map(|category| category.name))
            }
            Self::Capability => plain(capabilities(home)?),
            Self::Rule => {
                let categories = list_categories(home)?
                    .into_iter()
                    .map(|category| format!("category:{}", category.name));
                let sources =
                    list_sources(home)?.into_iter().map(|source| format!("source:{}", source.name));
                plain(
                    categories
                        .chain(capabilities(home)?.iter().map(|name| format!("capability:{name}")))
                        .chain(sources)
                        .chain(["all".into()]),
                )
            }
            Self::Agent => plain(agents(home)),
            Self::Role => plain(roles(home)?),
            Self::Assignee => {
                let targets = flags(
                    "target",
                    "to",
                    show_profile(home, None)?.targets.into_iter().map(|target| target.name),
                );
                targets.into_iter().chain(flags("role", "role", roles(home)?)).collect()
            }
            Self::Mode => plain(["copy", "router", "stub"]),
            Self::Name | Self::Description | Self::Reason => Vec::new(),
        })
    }
}

/// One value of one of `list`'s filters.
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
    pub(super) fn all(home: &Home) -> Result<Vec<Self>> {
        use Lifecycle::{Accepted, Candidate, Customized, Deprecated, Excluded, Forked, Routed};
        let mut all = Vec::from(
            [Candidate, Accepted, Routed, Customized, Forked, Deprecated, Excluded]
                .map(Self::Lifecycle),
        );
        all.extend(list_sets(home)?.into_iter().map(|set| Self::Set(set.name)));
        all.extend(
            list_categories(home)?.into_iter().map(|category| Self::Category(category.name)),
        );
        all.extend(capabilities(home)?.into_iter().map(Self::Capability));
        all.extend(
            list_sources(home)?.into_iter().map(|source| Self::Source(source.name.to_string())),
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
