//! Defines the flags by which several commands select part of the catalog.

use serde::de::{DeserializeOwned, IntoDeserializer as _};

use crate::catalog::{Capability, Category, Lifecycle, RoleName, SetName};
use crate::deploy::State;
use crate::ops::inspect::filter::SkillFilter;
use crate::serve::audience::Audience;

#[derive(clap::Args)]
pub(super) struct FilterArgs {
    /// In this category, or a family of it
    #[arg(long, value_name = "NAME")]
    category: Vec<Category>,
    /// With this capability
    #[arg(long, value_name = "NAME")]
    capability: Vec<Capability>,
    /// candidate, accepted, routed, excluded, customized, forked or deprecated
    #[arg(long, value_parser = from_word::<Lifecycle>)]
    lifecycle: Vec<Lifecycle>,
    /// From this source, by name or address
    #[arg(long)]
    source: Vec<String>,
    /// Whose record allows this agent
    #[arg(long, aliases = ["agent", "compatible-with"], value_name = "AGENT")]
    compatible: Vec<String>,
    /// A member of this set
    #[arg(long, value_name = "NAME")]
    set: Vec<SetName>,
    /// In this state at any target, as `status` spells it
    #[arg(long, value_parser = from_word::<State>)]
    state: Vec<State>,
}

/// Parses an enum from its serialised name.
fn from_word<T: DeserializeOwned>(word: &str) -> Result<T, serde::de::value::Error> {
    T::deserialize(word.into_deserializer())
}

impl FilterArgs {
    pub(super) fn into_filter(self) -> SkillFilter {
        SkillFilter {
            categories: self.category,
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
