//! Implements `skillstow set`.

use super::flags::{OrRemove, Rules, ThenSync};
use crate::catalog::{Capability, Membership, Set, SetName, SetState};
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::line::{BOLD, DIM, GREEN, Line, RED};
use crate::cli::ui::Ui;
use crate::cli::{json, view};
use crate::home::Home;
use crate::ops::curation::sets::{
    SetInfo, SetListing, list_sets, plan_set_create, plan_set_edit, plan_set_remove, show_set,
};
use crate::skill::SkillId;
use crate::util::error::{Error, Result};
use crate::util::notice::pluralize;

/// Keep named collections of skills, by list and by rule
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow set create review --skill pdf --category code/review --exclude old-linter
  skillstow set edit review --rule 'category:code+!capability:deploy'
  skillstow set edit review --skill pdf --remove --sync
  skillstow set show review")]
pub(in crate::cli) struct SetArgs {
    #[command(subcommand)]
    command: Option<SetCommand>,
}

#[derive(clap::Subcommand)]
enum SetCommand {
    /// List the sets
    #[command(after_help = "Examples:\n  skillstow set list --json")]
    List,
    /// Show a set's members and those that it leaves out, each with its reasons
    Show {
        /// The set's name
        name: SetName,
    },
    /// Create a set. The flags for lists may repeat
    #[command(alias = "add")]
    Create {
        /// The set's name
        name: SetName,
        #[command(flatten)]
        fields: Fields,
    },
    /// Add to a set, or with --remove take out
    Edit {
        /// The set's name
        name: SetName,
        #[command(flatten)]
        fields: Fields,
        #[command(flatten)]
        or_remove: OrRemove,
        #[command(flatten)]
        then: ThenSync,
    },
    /// Remove a set that is not assigned
    #[command(after_help = "Examples:\n  skillstow set remove review")]
    Remove {
        /// The set's name
        name: SetName,
    },
}

#[derive(clap::Args)]
struct Fields {
    /// What it is for
    #[arg(long, alias = "description", value_name = "TEXT")]
    purpose: Option<String>,
    /// draft, approved or deprecated. Only an approved set can be assigned
    #[arg(long)]
    state: Option<SetState>,
    /// A member
    #[arg(long, value_name = "SKILL")]
    skill: Vec<SkillId>,
    #[command(flatten)]
    rules: Rules,
    /// Take every skill with this capability
    #[arg(long, value_name = "NAME")]
    capability: Vec<Capability>,
    /// Keep this skill from whoever has the set, whatever else would bring it
    #[arg(long, value_name = "SKILL")]
    exclude: Vec<SkillId>,
    /// One of the only agents that it is for
    #[arg(long = "supports", alias = "agent", value_name = "AGENT")]
    agent: Vec<String>,
    /// A capability that a target must offer
    #[arg(long, value_name = "NAME")]
    needs: Vec<Capability>,
}

impl Fields {
    fn into_set(self) -> Set {
        Set {
            purpose: self.purpose,
            state: self.state,
            skills: self.skill.into_iter().collect(),
            rules: self
                .rules
                .all()
                .chain(self.capability.into_iter().map(Into::into))
                .collect(),
            exclude: self.exclude.into_iter().collect(),
            agents: self.agent.into_iter().collect(),
            needs: self.needs.into_iter().collect(),
            ..Set::default()
        }
    }
}

impl SetArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let command = self.command.unwrap_or(SetCommand::List);
        let home = match command {
            SetCommand::List | SetCommand::Show { .. } => context.home()?,
            _ => context.home_to_change()?,
        };
        let plan = match command {
            SetCommand::List => return list(context.ui, &home),
            SetCommand::Show { name } => return show(context.ui, &show_set(&home, &name)?),
            SetCommand::Create { name, fields } => plan_set_create(&home, name, fields.into_set()),
            SetCommand::Edit {
                fields: Fields { state: Some(_), .. },
                or_remove: OrRemove { remove: true },
                ..
            } => Err(Error::invalid(
                "a set always has a state",
                "leave out `--remove` to give it another",
            )),
            SetCommand::Edit {
                name,
                fields,
                or_remove,
                then,
            } => plan_set_edit(
                &home,
                name,
                fields.into_set(),
                or_remove.direction(),
                then.options(context),
            ),
            SetCommand::Remove { name } => plan_set_remove(&home, name),
        };
        context.carry_out(&home, plan?)
    }
}

fn list(ui: &Ui, home: &Home) -> Result<Exit> {
    let sets = list_sets(home)?;
    ui.print_json(&json::Sets { sets: &sets })?;
    for set in &sets {
        let facts = format!(
            "  {}, {}, {}",
            set.definition
                .state
                .map(|state| state.to_string())
                .unwrap_or_default(),
            pluralize(set.members.len(), "skill"),
            pluralize(set.assigned.len(), "assignment")
        );
        let purpose = set
            .definition
            .purpose
            .as_ref()
            .map(|purpose| format!("  {purpose}"))
            .unwrap_or_default();
        ui.out(
            Line::new()
                .styled(BOLD, &set.name)
                .text(facts)
                .styled(DIM, purpose),
        );
    }
    if sets.is_empty() {
        ui.hint(format_args!(
            "there is no set yet; run `{}`",
            ui.suggest(&["set", "create", "NAME", "--skill", "SKILL"])
        ));
    }
    Ok(Exit::Done)
}

fn show(ui: &Ui, set: &SetInfo) -> Result<Exit> {
    if ui.json {
        ui.print_json(set)?;
    } else {
        let definition = &set.definition;
        ui.out_styled(BOLD, &set.name);
        view::fields(ui, "purpose", &definition.purpose);
        view::fields(
            ui,
            "state",
            [definition
                .state
                .map(|state| state.to_string())
                .unwrap_or_default()],
        );
        view::fields(ui, "follows", &definition.follows);
        view::fields(ui, "rule", &definition.rules);
        view::fields(ui, "only for", &definition.agents);
        view::fields(ui, "needs", &definition.needs);
        view::fields(ui, "assigned", &set.assigned);
        show_skills(ui, "member", &set.members);
        show_skills(ui, "excluded skill", &set.excluded);
        ui.out("");
        view::fields(ui, "listing", set.listing.iter().map(describe_listing));
    }
    for problem in &set.problems {
        ui.warn(problem);
    }
    Ok(Exit::done_if(set.problems.is_empty()))
}

fn describe_listing(listing: &SetListing) -> String {
    let cost = pluralize(listing.characters, "character");
    match (listing.agent, listing.limit) {
        (Some(agent), Some(limit)) => {
            let percent = listing.characters * 100 / limit.max(1);
            format!("{cost} in {agent}, {percent}% of {limit}")
        }
        _ => format!("{cost} in other agents"),
    }
}

fn show_skills(ui: &Ui, noun: &str, skills: &[Membership]) {
    ui.out("");
    ui.out(pluralize(skills.len(), noun));
    for skill in skills {
        let line = Line::new().styled(
            if skill.member { GREEN } else { RED },
            format_args!("  {}", skill.id),
        );
        ui.out(line.styled(DIM, format_args!(" ({})", skill.reasons.join("; "))));
    }
}
