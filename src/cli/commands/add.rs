//! Implements `skillstow add`.

use clap::ValueEnum;
use itertools::Itertools as _;

use super::flags::split_targets;
use super::picker;
use super::source::SourceSpec;
use crate::catalog::{SetName, short_version};
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::line::{BOLD, DIM, Line, shorten};
use crate::cli::ui::{FEW, Ui, tilde_if_path};
use crate::cli::waivers::offer_waivers;
use crate::cli::{json, prompt, view};
use crate::curate::add::OnConflict;
use crate::home::Home;
use crate::intake::fetch::FetchedSource;
use crate::intake::options::AddOptions;
use crate::ops::inspect::agents::list_agents;
use crate::ops::inspect::diff::diff_plan;
use crate::ops::project::nearest::starts_a_repositorys_project;
use crate::ops::skills::add::{Addition, fetch_options, plan_add};
use crate::ops::skills::route::{plan_route, skill_in_place_of_source};
use crate::plan::change::Change;
use crate::skill::SkillId;
use crate::source::DiscoveryRank;
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::{Need, Remedy, pluralize};

/// Install skills from a source, or give one to another agent
///
/// A source is a repository, folder, archive, site, package or catalog. In a terminal, a picker offers its
/// skills and the agents found on this machine. Without --to, the skills only wait for review.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow add obra/superpowers --all --to claude-code,codex
  skillstow add pdf --to cursor
  skillstow add owner/repo#v2 --skill pdf --as team-pdf --to ./skills
  skillstow add 'owner/repo#^1.2' --all --project --to codex
  skillstow add owner/repo@pdf --project --to claude-code
  skillstow add ./my-skill --editable --to cursor
  skillstow add git@example.com:team/skills.git --list")]
pub(in crate::cli) struct AddArgs {
    #[command(flatten)]
    source: SourceSpec,
    /// Only list the source's skills
    #[arg(long, conflicts_with_all = ["all", "skill", "as_id", "to"])]
    list: bool,
    /// Take every skill, but for copies, internal skills and test fixtures
    #[arg(long, conflicts_with = "skill")]
    all: bool,
    /// Take this skill, by id, name or path in the source. May repeat
    #[arg(long, value_name = "NAME")]
    skill: Vec<String>,
    /// Take the members of this set of a catalog, and follow the set. May repeat
    #[arg(
        long,
        value_name = "NAME",
        conflicts_with_all = ["list", "all", "skill", "as_id", "project"]
    )]
    set: Vec<SetName>,
    /// Give a single skill this id
    #[arg(long = "as", value_name = "ID")]
    as_id: Option<SkillId>,
    /// What to do when the catalog has an id with other content. The choice is remembered
    #[arg(long, value_name = "CHOICE")]
    on_conflict: Option<Choice>,
    /// Install them for these agents, as in claude-code,codex, or in a folder with a `/`. May repeat
    #[arg(long, value_name = "TARGET")]
    to: Vec<String>,
    /// Accept and route the skills, and leave deploying to `sync`
    #[arg(long)]
    no_sync: bool,
    /// What --to does anyway. Other commands need it, so habit types it
    #[arg(long = "sync", hide = true, conflicts_with = "no_sync")]
    _sync: bool,
    /// Replace edited and foreign copies, keeping them for `undo`
    #[arg(long, conflicts_with = "no_sync")]
    force: bool,
    /// Take back the rejection of this content
    #[arg(long)]
    reconsider: bool,
    /// Take only the chosen skills, and none that they need or link to
    #[arg(long)]
    no_deps: bool,
    /// Agree to taking what they need from this other source, which --yes does not. May repeat
    #[arg(long, value_name = "SOURCE", conflicts_with = "no_deps")]
    allow_source: Vec<String>,
    /// Follow this folder as you work in it: `sync` takes its changes without a review
    #[arg(long, short, conflicts_with_all = ["list", "set"])]
    editable: bool,
    /// Take the folder whole, so that links to its shared files work. Agents get stubs of its skills
    #[arg(long, conflicts_with_all = ["list", "set", "editable", "plugin"])]
    library: bool,
    /// Pin the skills in the nearest project, or a new one here. --to is then beneath it
    #[arg(long)]
    project: bool,
    /// With --project, write the matching rules into .gitignore and .gitattributes
    #[arg(long, requires = "project")]
    git_rules: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Choice {
    /// Keep the catalog's
    Skip,
    /// Take the new one under a numbered id
    Rename,
    /// Take the new one as the next version
    Replace,
}

impl AddArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let ui = context.ui;
        let home = if self.list {
            context.home_read_only()?
        } else {
            context.home_to_change()?
        };
        let options = self.options();
        if self.may_name_a_skill(context)
            && let Some(id) = skill_in_place_of_source(&home, &self.source.source)?
        {
            return give(context, &home, &id, options);
        }
        let source = self
            .source
            .fetch(context, &home, fetch_options(&home, &options)?)?;
        if self.list {
            return list(ui, &source);
        }

        let choice = if self.all {
            SkillChoice::All
        } else {
            SkillChoice::Chosen
        };
        let is_editable = self.editable;
        let exit = add_from(context, &home, source, options, choice)?;
        if is_editable && exit == Exit::Done && !context.global.dry_run {
            hint_at_editing(ui);
        }
        Ok(exit)
    }

    /// Whether the flags say only where a skill is to go, and nothing that is about a source.
    fn may_name_a_skill(&self, context: &Context<'_>) -> bool {
        let is_about_a_source = self.list
            || self.all
            || self.editable
            || self.library
            || self.reconsider
            || !self.skill.is_empty()
            || !self.set.is_empty()
            || self.as_id.is_some()
            || self.on_conflict.is_some()
            || self.source.has_flags();
        !is_about_a_source && (!self.to.is_empty() || self.project || context.may_ask())
    }

    fn options(&self) -> AddOptions {
        AddOptions {
            patterns: self.source.patterns(),
            skills: self.skill.clone(),
            targets: split_targets(self.to.clone()),
            as_id: self.as_id.clone(),
            no_sync: self.no_sync,
            force: self.force,
            sets: self.set.clone(),
            reconsider: self.reconsider,
            editable: self.editable,
            library: self.library,
            no_dependencies: self.no_deps,
            allowed_sources: self.allow_source.clone(),
            project: self.project,
            git_rules: self.git_rules,
            on_conflict: self.on_conflict.map(|choice| match choice {
                Choice::Skip => OnConflict::Skip,
                Choice::Rename => OnConflict::Rename,
                Choice::Replace => OnConflict::Replace,
            }),
            ..AddOptions::default()
        }
    }
}

/// Gives the skill `id`, which is here already, to more agents.
pub(super) fn give(
    context: &Context<'_>,
    home: &Home,
    id: &SkillId,
    mut options: AddOptions,
) -> Result<Exit> {
    if context.may_ask() && !picker::choose_agents(home, &mut options)? {
        context.ui.note("Nothing was chosen");
        return Ok(Exit::Attention);
    }
    let plan = plan_route(home, id, &options)?;
    let report = json::Added {
        findings: &[],
        dependencies: &[],
        diffs: &[],
        to_commit: &plan.to_commit(),
    };
    context.carry_out_with(home, plan, report)
}

/// Which skills of a source are added.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SkillChoice {
    All,
    /// Those that the options name, or else those that a person picks.
    Chosen,
}

/// Adds skills of `source`. A person is asked for the skills and agents that `options` leave open.
pub(super) fn add_from(
    context: &Context<'_>,
    home: &Home,
    source: FetchedSource,
    mut options: AddOptions,
    choice: SkillChoice,
) -> Result<Exit> {
    let ui = context.ui;
    let offered = source.offered().count();
    let is_chosen = choice == SkillChoice::All || source.is_narrowed_by(&options);
    if context.may_ask() {
        let must_choose = !is_chosen && offered != 1;
        let backed_out = (must_choose && !picker::choose_skills(&source, &mut options)?)
            || !picker::choose_agents(home, &mut options)?;
        if backed_out {
            ui.note("Nothing was chosen");
            return Ok(Exit::Attention);
        }
    } else if !is_chosen && offered > 1 {
        let message = format!(
            "the source has {}; choose with `--all` or `--skill NAME`, or see them with \
                 `--list`",
            pluralize(offered, "skill")
        );
        let need = Need::rerun(Code::Selection, message, &["--all"]);
        return context.refuse(
            need,
            json::Choices {
                skills: source.skills(),
            },
        );
    }

    // A person sees the rules in the plan, and so needs no question of their own about them.
    options.git_rules |=
        options.project && context.may_ask() && starts_a_repositorys_project(home)?;
    let mut addition = plan_add(home, &source, options.clone())?;
    while context.may_ask()
        && let Some((message, other)) = source_to_agree_to(&addition)
        && !options.allowed_sources.contains(&other)
        && prompt::confirm(&format!("{message}. Fetch it?"))?
    {
        options.allowed_sources.push(other);
        addition = plan_add(home, &source, options.clone())?;
    }
    if offer_waivers(context, home, addition.plan.needs())? {
        addition = plan_add(home, &source, options)?;
    }
    let heading = heading(&source);
    let name = source.source.location.short_name();
    // A large source's listing takes much memory, so free it before deploying.
    drop(source);
    carry_out(context, home, &name, heading, addition)
}

/// Returns the first other source that the addition waits for consent to, after the reason.
fn source_to_agree_to(addition: &Addition<'_>) -> Option<(String, String)> {
    for need in addition.plan.needs() {
        if let Remedy::Rerun(flags) = &need.remedy
            && let [flag, source] = &flags[..]
            && flag == "--allow-source"
        {
            return Some((need.message.clone(), source.clone()));
        }
    }
    None
}

/// Shows and applies the plan, and says what is left for the person to do.
fn carry_out(
    context: &Context<'_>,
    home: &Home,
    source: &str,
    heading: Line,
    addition: Addition<'_>,
) -> Result<Exit> {
    let ui = context.ui;
    let Addition {
        plan,
        findings,
        brought,
    } = addition;
    view::findings::show(ui, &findings);
    let to_commit = plan.to_commit();
    let lacking_rules = plan.missing_git_rules();
    let waiting: Vec<_> = plan.changes().iter().filter_map(left_waiting).collect();
    let diffs = if to_commit.is_empty() {
        Vec::new()
    } else {
        diff_plan(&plan)?
    };
    if !ui.quiet {
        ui.out(heading);
        view::brought(ui, &brought);
        view::diff::show(ui, &diffs);
    }

    let report = json::Added {
        findings: &findings,
        dependencies: &brought,
        diffs: &diffs,
        to_commit: &to_commit,
    };
    let exit = context.carry_out_with(home, plan, report)?;
    if exit != Exit::Done || context.global.dry_run {
        return Ok(exit);
    }

    if !waiting.is_empty() {
        hint_at_installing(ui, home, source, &waiting);
    }
    if !to_commit.is_empty() && !ui.quiet {
        ui.out(format!("Commit {}", to_commit.join(", ")));
    }
    if !lacking_rules.is_empty() {
        let lock = ui.suggest(&["lock", "--git-rules"]);
        ui.hint(format_args!(
            "`{lock}` adds the matching rules to {}",
            lacking_rules.join(" and ")
        ));
    }
    Ok(exit)
}

pub(super) fn hint_at_editing(ui: &Ui) {
    ui.hint(format_args!(
        "after you edit it, `{}` updates the copies, and `{}` does so on each save",
        ui.suggest(&["sync"]),
        ui.suggest(&["sync", "--watch"])
    ));
}

/// Returns the skill if `change` leaves it with a version that waits to be accepted.
fn left_waiting(change: &Change) -> Option<SkillId> {
    let Change::Skill(change) = change else {
        return None;
    };
    change.after.as_ref()?.pending?;
    Some(change.skill.clone())
}

/// Gives the command that accepts just the `waiting` skills, for the agents found on this machine.
fn hint_at_installing(ui: &Ui, home: &Home, source: &str, waiting: &[SkillId]) {
    let mut words = vec!["accept"];
    if waiting.len() > FEW {
        words.extend(["--source", source, "--lifecycle", "candidate"]);
    } else {
        words.extend(waiting.iter().map(SkillId::as_str));
    }
    let agents = list_agents(home)
        .into_iter()
        .filter(|agent| agent.suggested);
    let agents = agents.map(|agent| agent.id).join(",");
    if agents.is_empty() {
        ui.hint(format_args!(
            "nothing is installed yet; `{}` accepts them, and with `--to` installs them for an agent",
            ui.suggest(&words)
        ));
    } else {
        words.extend(["--to", &agents, "--sync"]);
        ui.hint(format_args!(
            "nothing is installed yet; `{}` does that",
            ui.suggest(&words)
        ));
    }
}

fn heading(source: &FetchedSource) -> Line {
    let version = source
        .source
        .version()
        .map(|commit| format!(" at {}", short_version(commit)))
        .unwrap_or_default();
    let place = tilde_if_path(&source.source.location.short_name());
    Line::new().styled(DIM, format_args!("From {place}{version}"))
}

/// Prints the skills and sets that `source` offers.
fn list(ui: &Ui, source: &FetchedSource) -> Result<Exit> {
    ui.print_json(&json::Offer {
        source: source.location(),
        commit: source.commit(),
        skills: source.skills(),
        sets: source.sets(),
        findings: source.findings(),
    })?;
    if let Some(doubt) = &source.doubt {
        ui.warn(doubt);
    }
    view::findings::show(ui, source.findings());
    ui.out(heading(source));
    let id_width = source
        .skills()
        .iter()
        .map(|found| found.id.as_str().len())
        .max()
        .unwrap_or(0);
    let room = ui.width().min(160).saturating_sub(id_width + 2);
    for found in source.skills() {
        let line = Line::new().styled(BOLD, format_args!("{:id_width$}  ", found.id));
        ui.out(match standing(&found.rank) {
            Some(standing) => line.styled(DIM, format_args!("{} ({standing})", found.path)),
            None if ui.verbose => line.text(format_args!(
                "{}: {}",
                found.path,
                shorten(&found.description, usize::MAX)
            )),
            None => line.text(shorten(&found.description, room)),
        });
    }
    for (name, members) in source.sets() {
        let line = Line::new()
            .styled(DIM, "set ")
            .styled(BOLD, name)
            .text(format_args!("  {}", pluralize(members.len(), "skill")));
        ui.out(line);
    }
    Ok(Exit::Done)
}

/// Says how a skill differs from one that `--all` simply takes.
fn standing(rank: &DiscoveryRank) -> Option<String> {
    Some(match rank {
        DiscoveryRank::Primary => return None,
        DiscoveryRank::Duplicate(best) => format!("another copy; `{best}` ranks higher"),
        DiscoveryRank::Namesake(best) => format!("in another plugin than `{best}`"),
        DiscoveryRank::Variant(generic) => format!("a variant that comes with `{generic}`"),
        DiscoveryRank::Nested(parent) => format!("travels inside `{parent}`"),
        DiscoveryRank::Internal => "internal; only `--skill` takes it".into(),
        DiscoveryRank::Fixture => "a test fixture; only `--skill` takes it".into(),
    })
}
