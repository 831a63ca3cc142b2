//! Defines the flags by which several commands select part of the catalog.

use serde::de::{DeserializeOwned, IntoDeserializer as _};

use super::flags::split_targets;
use crate::catalog::{Capability, Category, Lifecycle, RoleName, SetName};
use crate::cli::view::state_in_words;
use crate::deploy::State;
use crate::ops::inspect::filter::SkillFilter;
use crate::serve::audience::Audience;

/// The ids of the arguments in [`FilterArgs`].
pub(super) const FILTERS: [&str; 9] = [
    "in_category",
    "unclassified",
    "capability",
    "lifecycle",
    "source",
    "installed_for",
    "compatible",
    "set",
    "state",
];

/// Returns the ids of the filters and of `others`, any of which chooses skills without naming them.
pub(super) fn filters_or(others: &[&'static str]) -> Vec<&'static str> {
    [&FILTERS, others].concat()
}

/// Gives `--compatible` the other names that it has in the commands which only read. In one that
/// removes skills, `--agent` would be taken for `--from`.
pub(super) fn with_aliases(compatible: clap::Arg) -> clap::Arg {
    compatible.aliases(["agent", "compatible-with"])
}

#[derive(clap::Args)]
pub(super) struct FilterArgs {
    /// From this source, such as owner/repo
    #[arg(long, help_heading = "Filters")]
    source: Vec<String>,
    /// Installed for this agent, or in this folder
    #[arg(long = "for", value_name = "TARGET", help_heading = "Filters")]
    installed_for: Vec<String>,
    /// With a copy in this state, such as edited, outdated or missing
    #[arg(long, value_parser = parse_state, help_heading = "Filters")]
    state: Vec<State>,
    /// candidate, accepted, routed, excluded, customized, forked or deprecated
    #[arg(long, value_parser = from_word::<Lifecycle>, help_heading = "Filters")]
    lifecycle: Vec<Lifecycle>,
    /// In this category, or a family of it
    #[arg(long = "category", value_name = "NAME", help_heading = "Filters")]
    in_category: Vec<Category>,
    /// In no category
    #[arg(long, conflicts_with = "in_category", help_heading = "Filters")]
    unclassified: bool,
    /// With this capability
    #[arg(long, value_name = "NAME", help_heading = "Filters")]
    capability: Vec<Capability>,
    /// Whose record allows this agent
    #[arg(long, value_name = "AGENT", help_heading = "Filters")]
    compatible: Vec<String>,
    /// A member of this set
    #[arg(long, value_name = "NAME", help_heading = "Filters")]
    set: Vec<SetName>,
}

/// Parses a state as `status` spells it, for people or in JSON.
fn parse_state(word: &str) -> Result<State, serde::de::value::Error> {
    for state in [State::Healthy, State::Drifted, State::Foreign] {
        if state_in_words(state) == word.replace('-', " ") {
            return Ok(state);
        }
    }
    from_word(word)
}

/// Parses an enum from its serialised name.
fn from_word<T: DeserializeOwned>(word: &str) -> Result<T, serde::de::value::Error> {
    T::deserialize(word.into_deserializer())
}

impl FilterArgs {
    pub(super) fn into_filter(self) -> SkillFilter {
        SkillFilter {
            patterns: Vec::new(),
            unclassified: self.unclassified,
            targets: split_targets(self.installed_for),
            categories: self.in_category,
            capabilities: self.capability,
            lifecycles: self.lifecycle,
            sources: self.source,
            agents: self.compatible,
            sets: self.set,
            states: self.state,
        }
    }
}

#[derive(clap::Args)]
pub(super) struct AudienceArgs {
    /// Serve only the members of this set. May repeat
    #[arg(long, value_name = "NAME")]
    set: Vec<SetName>,
    /// Serve only what this role is assigned
    #[arg(long, value_name = "NAME")]
    role: Option<RoleName>,
    /// Every tool and capability that the agent has; skills that need another are not served
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    tool: Vec<String>,
}

impl AudienceArgs {
    pub(super) fn into_audience(self, agent: Option<String>) -> Audience {
        Audience {
            agent,
            sets: self.set,
            role: self.role,
            tools: self.tool.into_iter().collect(),
            ..Audience::default()
        }
    }
}
