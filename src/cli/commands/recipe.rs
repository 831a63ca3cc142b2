//! Implements `skillstow recipe`.

use std::sync::Arc;

use super::recipe_flags::{ApplyFlags, RecipeCommand, Replay, Steps, UpgradeFlags, VerifyFlags};
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::global_args::GlobalArgs;
use crate::cli::prompt::Echo;
use crate::cli::terminal::run_in_terminal;
use crate::cli::view::recipe;
use crate::cli::{json, prompt};
use crate::curate::selection::Selection;
use crate::home::Home;
use crate::recipe::commands::apply::{plan_recipe_apply, plan_recipe_remove};
use crate::recipe::commands::by_agent::plan_apply_by_agent;
use crate::recipe::commands::capture::plan_recipe_capture;
use crate::recipe::commands::context::RecipeOptions;
use crate::recipe::commands::forks::plan_verify_forks;
use crate::recipe::commands::outcome::RecipeOutcome;
use crate::recipe::commands::plan::RecipePlan;
use crate::recipe::commands::rebuild::plan_rebuild;
use crate::recipe::commands::restore::{
    plan_project_restore, plan_upgrade_abort, recover_project, snapshot_project,
};
use crate::recipe::commands::stamp::{Stamp, check_project, stamp_project};
use crate::recipe::commands::status::recipe_status;
use crate::recipe::commands::test::plan_recipe_test;
use crate::recipe::commands::upgrade::{plan_upgrade, plan_upgrade_continue};
use crate::recipe::commands::verify::{plan_attach_verifications, plan_verify};
use crate::recipe::inputs::Question;
use crate::util::error::{Error, Result};
use crate::util::notice::pluralize;

/// Apply skills that change a project, remove them exactly, and upgrade beneath them
#[derive(clap::Args)]
#[command(
    after_help = r#"A skill's steps are the fenced `nc:` blocks of its SKILL.md:

  nc:copy [from-branch:B]          SOURCE -> DEST, a line each
  nc:append to:FILE [at:MARKER]    lines, for the end or above `<<< MARKER`
  nc:patch to:FILE [values]        lines that begin with `-`, `+` or a space
  nc:delete                        paths
  nc:env-set                       KEY=value
  nc:json-merge into:FILE [key:K]  an object; `nc:toml-merge` is the same
  nc:dep [manager:M]               name@1.2.3
  nc:run [effect:test]             commands
  nc:prompt NAME [secret]          a question, whose answer is {{NAME}}
  nc:operator                      what a person must do
  nc:recipe                        SKILL [needs:OTHER], a line each

Examples:
  skillstow recipe apply add-slack --allow-commands
  skillstow recipe upgrade --keep-going
  skillstow recipe verify --all --upstream HEAD"#
)]
pub(in crate::cli) struct RecipeArgs {
    #[command(subcommand)]
    command: RecipeCommand,
}

impl Steps {
    fn options(self, context: &Context<'_>) -> Result<RecipeOptions> {
        let mut options = RecipeOptions {
            allow_commands: self.allow_commands,
            defer: self.defer,
            timeout: self.timeout,
            ..RecipeOptions::default()
        };
        for pair in &self.values {
            // This is not left to clap, whose error would repeat a value that may be a secret.
            let Some((name, value)) = pair.split_once('=') else {
                return Err(Error::invalid(
                    "a value of `--value` has no `=`",
                    "write `--value NAME=VALUE`",
                ));
            };
            options.values.insert(name.into(), value.into());
        }
        if context.ui.interactive && !context.global.dry_run {
            options.asker = Some(Arc::new(ask_for_value));
            options.terminal = Some(Arc::new(run_in_terminal));
        }
        Ok(options)
    }
}

impl Replay {
    fn options(self, context: &Context<'_>) -> Result<RecipeOptions> {
        let mut options = self.steps.options(context)?;
        options.keep_going = self.keep_going;
        options.upstream = self.upstream.upstream;
        options.update_skills = self.versions.update_skills;
        Ok(options)
    }
}

impl RecipeArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        match self.command {
            RecipeCommand::Apply(flags) => apply(context, flags),
            RecipeCommand::Remove {
                skills,
                force,
                steps,
            } => {
                let options = RecipeOptions {
                    force,
                    ..steps.options(context)?
                };
                let home = open_to_change(context)?;
                let plan = plan_recipe_remove(&home, &skills, options)?;
                carry_out(context, plan)
            }
            RecipeCommand::Status { check } => {
                let home = context.home()?;
                let status = recipe_status(&home)?;
                context.ui.print_json(&status)?;
                recipe::status(context.ui, &status);
                Ok(Exit::done_if(!check || status.is_sound()))
            }
            RecipeCommand::Test { skills, steps } => {
                let options = steps.options(context)?;
                let home = context.home()?;
                context.ui.warnings(&recover_project(&home)?);
                let plan = plan_recipe_test(&home, &skills, options)?;
                carry_out(context, plan)
            }
            RecipeCommand::Capture {
                name,
                parent,
                since,
            } => {
                let home = context.home_to_write()?;
                let plan = plan_recipe_capture(&home, &name, &parent, since.as_deref())?;
                context.carry_out(&home, plan)
            }
            RecipeCommand::Upgrade(flags) if flags.abort => abort(context, &flags),
            RecipeCommand::Upgrade(flags) => upgrade(context, flags),
            RecipeCommand::Rebuild { folder, replay } => {
                let options = replay.options(context)?;
                let home = open_to_change(context)?;
                let plan = plan_rebuild(&home, folder.as_deref(), options)?;
                carry_out(context, plan)
            }
            RecipeCommand::Check => check(context),
            RecipeCommand::Stamp => stamp(context),
            RecipeCommand::Snapshot { restore: None } => snapshot(context),
            RecipeCommand::Snapshot { restore: Some(id) } => {
                let home = open_to_change(context)?;
                let plan = plan_project_restore(&home, id.as_deref())?;
                carry_out(context, plan)
            }
            RecipeCommand::Verify(flags) => verify(context, flags),
        }
    }
}

fn apply(context: &Context<'_>, flags: ApplyFlags) -> Result<Exit> {
    let options = RecipeOptions {
        force: flags.force,
        take_over: flags.take_over,
        update_skills: flags.versions.update_skills,
        ..flags.steps.options(context)?
    };
    let home = open_to_change(context)?;
    let plan = match flags.by {
        Some(agent) => plan_apply_by_agent(&home, &flags.skills, &agent, options)?,
        None => plan_recipe_apply(&home, &flags.skills, options)?,
    };
    carry_out(context, plan)
}

fn abort(context: &Context<'_>, flags: &UpgradeFlags) -> Result<Exit> {
    let options = RecipeOptions {
        force: flags.force,
        keep_changes: flags.keep_changes,
        ..RecipeOptions::default()
    };
    let home = context.home_to_change()?;
    carry_out(context, plan_upgrade_abort(&home, options)?)
}

fn upgrade(context: &Context<'_>, flags: UpgradeFlags) -> Result<Exit> {
    let mut options = RecipeOptions {
        allow_unsaved_data: flags.allow_unsaved_data,
        migrated: flags.migrated,
        ..flags.replay.options(context)?
    };
    if options.asker.is_some() {
        options.migration_asker = Some(Arc::new(ask_about_migrations));
    }
    let home = open_to_change(context)?;
    let plan = if flags.finish {
        plan_upgrade_continue(&home, options)?
    } else {
        plan_upgrade(&home, options)?
    };
    carry_out(context, plan)
}

fn verify(context: &Context<'_>, flags: VerifyFlags) -> Result<Exit> {
    let options = RecipeOptions {
        upstream: flags.upstream.upstream,
        ..flags.steps.options(context)?
    };
    let home = context.home_to_write()?;
    if !flags.forks.is_empty() {
        return carry_out(context, plan_verify_forks(&home, &flags.forks, options)?);
    }
    let skills = if flags.all {
        Selection::All
    } else {
        Selection::Named(flags.skills)
    };
    let decided = context.decide(plan_verify(&home, &skills, options)?)?;
    if flags.attach && !decided.outcome.result.verified.is_empty() {
        attach_results(context, &home, &decided.outcome.result)
    } else {
        context.report(&decided, json::Alone {})
    }
}

/// Shows, confirms, applies and reports `plan`.
fn carry_out(context: &Context<'_>, plan: RecipePlan<'_>) -> Result<Exit> {
    context.report(&context.decide(plan)?, json::Alone {})
}

/// Opens the home for a change, and recovers the project from any interrupted recipe command.
fn open_to_change(context: &Context<'_>) -> Result<Home> {
    let home = context.home_to_change()?;
    context.ui.warnings(&recover_project(&home)?);
    Ok(home)
}

fn ask_for_value(question: &Question) -> Result<Option<String>> {
    let echo = if question.is_secret {
        Echo::Off
    } else {
        Echo::On
    };
    prompt::value(
        &format!("{}: {}", question.skill, question.text),
        &question.name,
        echo,
    )
}

fn ask_about_migrations(explanation: &str) -> Result<Option<String>> {
    prompt::value(
        explanation,
        "Which have run (all, none, or ID,ID)?",
        Echo::On,
    )
}

fn check(context: &Context<'_>) -> Result<Exit> {
    let ui = context.ui;
    let home = context.home_read_only()?;
    let need = check_project(&home)?;
    let needs = need.as_slice();
    ui.print_json(&json::Checked {
        ok: needs.is_empty(),
        needs: ui.next_steps(needs),
    })?;
    ui.needs(needs);
    Ok(Exit::done_if(needs.is_empty()))
}

fn stamp(context: &Context<'_>) -> Result<Exit> {
    let ui = context.ui;
    let dry_run = context.global.dry_run;
    let home = context.home()?;
    let Stamp { is_new, migrations } = stamp_project(&home)?;
    ui.print_json(&json::Stamped {
        applied: is_new && !dry_run,
        migrations: &migrations,
    })?;
    let message = if !is_new {
        "The marker matches already"
    } else if dry_run {
        "Would stamp the marker"
    } else {
        "Stamped the marker"
    };
    if !ui.quiet {
        ui.out(message);
        if !migrations.is_empty() {
            let ids = migrations.join(", ");
            ui.out(format!("That counts these migrations as done: {ids}"));
        }
    }
    Ok(Exit::Done)
}

fn snapshot(context: &Context<'_>) -> Result<Exit> {
    let home = context.home()?;
    let snapshot = snapshot_project(&home)?;
    context.ui.print_json(&snapshot)?;
    let files = pluralize(snapshot.files, "file");
    let note = if snapshot.is_new { "" } else { ", unchanged" };
    context.ui.out(format!("{} ({files}{note})", snapshot.tree));
    Ok(Exit::Done)
}

/// Puts the results of `recipe verify` into the skills' records, by a plan of its own.
fn attach_results(context: &Context<'_>, home: &Home, outcome: &RecipeOutcome) -> Result<Exit> {
    context.ui.needs(&outcome.needs);
    let plan = plan_attach_verifications(home, &outcome.verified)?;
    // `--plan` names the verification, and the results are known only once that has run.
    let global = GlobalArgs {
        yes: context.global.yes || context.global.plan.is_some(),
        plan: None,
        ..context.global.clone()
    };
    let context = Context {
        ui: context.ui,
        global: &global,
    };
    let exit = context.carry_out_with(
        home,
        plan,
        json::Verified {
            verified: &outcome.verified,
        },
    )?;
    Ok(if outcome.needs.is_empty() {
        exit
    } else {
        Exit::Attention
    })
}
