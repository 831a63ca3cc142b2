use serde::Serialize;
use serde::de::{DeserializeOwned, IntoDeserializer as _};
use skillstow::{Capability, Category, Lifecycle, Result, SetName, SkillFilter, SkillInfo, State};

use crate::cli::line::{BOLD, DIM, GREEN, Line, YELLOW, shorten};
use crate::cli::view::word;
use crate::cli::{Context, Exit};

/// List the catalog's skills
///
/// A skill must pass every filter, and any one value of a filter that is repeated.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow list --category code --lifecycle accepted
  skillstow list --set review --state drifted --json")]
pub(in crate::cli) struct ListArgs {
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

/// A large catalog would not fit in memory as a JSON value.
#[derive(Serialize)]
struct Listing<'a> {
    skills: &'a [SkillInfo],
}

fn from_word<T: DeserializeOwned>(word: &str) -> Result<T, serde::de::value::Error> {
    T::deserialize(word.into_deserializer())
}

impl ListArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let mut filter = SkillFilter::default();
        (filter.categories, filter.capabilities, filter.lifecycles) =
            (self.category, self.capability, self.lifecycle);
        (filter.sources, filter.agents, filter.sets, filter.states) =
            (self.source, self.compatible, self.set, self.state);
        let (ui, skills) = (context.ui, context.home()?.list_where(&filter)?);
        if !ui.json {
            let id_width = skills.iter().map(|skill| skill.id.as_str().len()).max().unwrap_or(0);
            let room = if ui.verbose {
                usize::MAX
            } else {
                ui.width().min(160).saturating_sub(id_width + 14)
            };
            for skill in &skills {
                let style = match skill.lifecycle {
                    Lifecycle::Candidate => YELLOW,
                    Lifecycle::Excluded => DIM,
                    _ => GREEN,
                };
                let update = if skill.pending.is_some() && skill.lifecycle != Lifecycle::Candidate {
                    "(update waits) "
                } else {
                    ""
                };
                let line = Line::new()
                    .styled(BOLD, format_args!("{:id_width$}  ", skill.id))
                    .styled(style, format_args!("{:10}  ", word(skill.lifecycle)));
                ui.out(
                    line.styled(YELLOW, update)
                        .text(shorten(&skill.description, room.saturating_sub(update.len()))),
                );
            }
        }
        ui.print_json(&Listing { skills: &skills })?;
        if skills.is_empty() && filter != SkillFilter::default() {
            ui.hint("no skill passes those filters");
        } else if skills.is_empty() {
            ui.hint(format_args!("the catalog is empty; run `{}`", ui.suggest(&["add", "SOURCE"])));
        }
        let damaged: Vec<_> =
            skills.iter().filter_map(|skill| Some((&skill.id, skill.problem.as_ref()?))).collect();
        if let Some((id, problem)) = damaged.first() {
            ui.warn(format_args!(
                "`{id}` cannot be read: {problem}; `{}` names all that is affected",
                ui.suggest(&["fsck"])
            ));
        }
        Ok(Exit::done_if(damaged.is_empty()))
    }
}
