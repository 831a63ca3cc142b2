//! Implements `skillstow eval`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::flags::seconds;
use crate::catalog::{Comparison, EvaluationId, SuiteName};
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::line::{BOLD, DIM, Line};
use crate::cli::ui::tilde;
use crate::cli::view::evidence;
use crate::cli::{json, prompt};
use crate::eval::evaluate::{EvalOptions, prepare_evaluation};
use crate::eval::results::{
    list_evaluations, list_suites, load_evaluation, plan_attach_evaluation, plan_detach_evaluation,
    plan_suite, write_evaluation_page,
};
use crate::eval::runner::Runner;
use crate::skill::SkillId;
use crate::util::error::Result;
use crate::util::notice::pluralize;

/// Measure whether a skill helps, in matched runs with and without it
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow eval run pdf --runner claude-code --grader qwen3
  skillstow eval report
  skillstow eval attach 3f9a")]
pub(in crate::cli) struct EvalArgs {
    #[command(subcommand)]
    command: EvalCommand,
}

#[derive(clap::Subcommand)]
enum EvalCommand {
    Run(Box<RunArgs>),
    /// Print this machine's evaluations, and write them as an HTML page with a chart
    Report {
        /// Only those of these skills, or with these ids
        #[arg(value_name = "SKILL|ID")]
        named: Vec<String>,
        /// Where the page goes [default: in the home]
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Compare the skills of two evaluations, if they ran under the same conditions
    #[command(after_help = "Examples:\n  skillstow eval compare 74c161adde16 9b02e7f1c3a4")]
    Compare {
        /// An evaluation's id, from `eval report`
        #[arg(value_name = "ID")]
        treatment: String,
        /// That of the one to measure it against
        #[arg(value_name = "CONTROL-ID")]
        control: String,
    },
    /// Put an evaluation's summary into its skill's record. Traces and costs stay here
    Attach {
        /// An evaluation's id, from `eval report`
        id: String,
    },
    /// Take such a summary out
    #[command(after_help = "Examples:\n  skillstow eval detach pdf 74c161adde16")]
    Detach {
        /// The skill's id
        skill: SkillId,
        /// The evaluation's id, from `show`
        id: EvaluationId,
    },
    /// Keep suites in the catalog, where editing one changes no skill
    #[command(after_help = "Examples:
  skillstow eval suite list
  skillstow eval suite add pdf ./suites/pdf
  skillstow eval suite remove pdf")]
    Suite {
        #[command(subcommand)]
        command: Option<SuiteCommand>,
    },
}

#[derive(clap::Subcommand)]
enum SuiteCommand {
    /// List them
    List,
    /// Add or replace one. It serves the skill of that name, and those with `record edit --suite
    /// NAME`
    Add {
        /// The suite's name
        name: SuiteName,
        /// Its folder, or its one file
        path: PathBuf,
    },
    /// Remove one
    Remove {
        /// The suite's name
        name: SuiteName,
    },
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum NamedRunner {
    ClaudeCode,
    Codex,
    Endpoint,
}

/// Run a suite with and without a skill, or with two versions of it
///
/// It exits 1 if the skill does worse, or if any run bears no score. It changes no catalog and no
/// target.
#[derive(clap::Args)]
#[command(
    after_help = r#"A suite is a folder with `evals.json`, trigger files, or a `suite.toml`:

  [[case]]
  prompt = "Total sales.csv into total.txt"
  files = ["sales.csv"]
  check = [
      { contains = "1,250" },
      { file = "total.txt", matches = '^\d+$' },
      { command = "test -s total.txt" },
  ]

Examples:
  skillstow eval run pdf --runner-command './my-agent --quiet'
  skillstow eval run pdf --pending --runner codex --repeat 5
  skillstow eval run pdf --runner endpoint --model qwen3 --suite ./tests/pdf"#
)]
struct RunArgs {
    /// The skill's id
    skill: SkillId,
    /// What answers the prompts
    #[arg(
        long,
        required_unless_present = "runner_command",
        conflicts_with = "runner_command"
    )]
    runner: Option<NamedRunner>,
    /// A shell command that reads a prompt and prints the answer. The skill is at
    /// $SKILLSTOW_SKILL_DIR
    #[arg(long, value_name = "CMD")]
    runner_command: Option<String>,
    /// The runner's model
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// A suite of the catalog, or a path [default: the catalog's for this skill, or else its
    /// `evals/`]
    #[arg(long, value_name = "NAME|PATH")]
    suite: Option<String>,
    /// The control [default: no skill]
    #[arg(long, value_name = "SKILL|TREE")]
    against: Option<String>,
    /// Try the version that waits, against the accepted one
    #[arg(long)]
    pending: bool,
    /// Runs of each case in each arm [default: 3]
    #[arg(long, value_name = "N")]
    repeat: Option<NonZeroUsize>,
    /// For each run [default: 300]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Runs at once [default: 1]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// The endpoint's model that decides statements in words [default: the setting `judge`]
    #[arg(long, value_name = "NAME")]
    grader: Option<String>,
    /// A server with OpenAI's routes [default: the setting `endpoint`]
    #[arg(long, value_name = "URL")]
    endpoint: Option<String>,
    /// Let the suite's checks run their commands, and Claude Code any
    #[arg(long)]
    allow_commands: bool,
    /// Pass this variable on to the runner. May repeat
    #[arg(long, value_name = "NAME")]
    env: Vec<String>,
    /// Let confined runs read this path. May repeat
    #[arg(long, value_name = "PATH")]
    expose: Vec<PathBuf>,
    /// Run without a sandbox, within reach of all your files
    #[arg(long)]
    unconfined: bool,
}

impl EvalArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        match self.command {
            EvalCommand::Run(args) => args.run(context),
            EvalCommand::Report { named, output } => report(context, &named, output.as_deref()),
            EvalCommand::Compare { treatment, control } => compare(context, &treatment, &control),
            EvalCommand::Attach { id } => {
                let home = context.home_to_change()?;
                let plan = plan_attach_evaluation(&home, &id)?;
                context.carry_out(&home, plan)
            }
            EvalCommand::Detach { skill, id } => {
                let home = context.home_to_change()?;
                let plan = plan_detach_evaluation(&home, skill, id)?;
                context.carry_out(&home, plan)
            }
            EvalCommand::Suite { command } => {
                let (name, path) = match command.unwrap_or(SuiteCommand::List) {
                    SuiteCommand::List => return show_suites(context),
                    SuiteCommand::Add { name, path } => (name, Some(path)),
                    SuiteCommand::Remove { name } => (name, None),
                };
                let home = context.home_to_change()?;
                let plan = plan_suite(&home, name, path.as_deref())?;
                context.carry_out(&home, plan)
            }
        }
    }
}

fn report(context: &Context<'_>, named: &[String], output: Option<&Path>) -> Result<Exit> {
    let ui = context.ui;
    let home = context.home()?;
    let (reports, warnings) = list_evaluations(&home, named)?;
    ui.warnings(&warnings);
    let mut page = None;
    if !reports.is_empty() || output.is_some() {
        page = Some(write_evaluation_page(&home, &reports, output)?);
    }

    ui.print_json(&json::Evaluations {
        evaluations: &reports,
        page: page.as_deref(),
        warnings: &warnings,
    })?;
    evidence::table(ui, &reports);
    if let Some(page) = page {
        let verb = if context.global.dry_run {
            "Would write"
        } else {
            "Wrote"
        };
        ui.out_styled(DIM, format_args!("{verb} {}", tilde(&page)));
    }
    Ok(Exit::Done)
}

fn compare(context: &Context<'_>, treatment: &str, control: &str) -> Result<Exit> {
    let home = context.home()?;
    let treatment = load_evaluation(&home, treatment)?.evaluation;
    let control = load_evaluation(&home, control)?.evaluation;
    let contrast = treatment.contrast_with(&control);
    context.ui.print_json(&contrast)?;
    evidence::contrast(context.ui, &contrast);
    let is_no_worse = matches!(
        contrast.comparison,
        Comparison::Improved | Comparison::NoDifference
    );
    Ok(Exit::done_if(is_no_worse))
}

fn show_suites(context: &Context<'_>) -> Result<Exit> {
    let ui = context.ui;
    let home = context.home()?;
    let suites = list_suites(&home)?;
    ui.print_json(&json::Suites { suites: &suites })?;
    for suite in &suites {
        let about = suite
            .problem
            .clone()
            .unwrap_or_else(|| pluralize(suite.cases, "case"));
        ui.out(
            Line::new()
                .styled(BOLD, &suite.name)
                .text(format_args!("  {about}")),
        );
    }
    if suites.is_empty() {
        ui.out("The catalog has no suite");
    }
    Ok(Exit::Done)
}

impl RunArgs {
    fn run(self, context: &Context<'_>) -> Result<Exit> {
        let runner = match self.runner {
            Some(NamedRunner::ClaudeCode) => Runner::ClaudeCode,
            Some(NamedRunner::Codex) => Runner::Codex,
            Some(NamedRunner::Endpoint) => Runner::Endpoint,
            None => Runner::Command(self.runner_command.unwrap_or_default()),
        };
        let options = EvalOptions {
            pending: self.pending,
            against: self.against,
            suite: self.suite,
            model: self.model,
            grader: self.grader,
            endpoint: self.endpoint,
            repeats: self.repeat,
            timeout: self.timeout,
            jobs: self.jobs,
            allow_commands: self.allow_commands,
            unconfined: self.unconfined,
            variables: self.env,
            exposed: self.expose,
        };
        evaluate(context, &self.skill, runner, &options)
    }
}

/// Says what would be run, asks for the consents that the flags have not given, and runs it.
fn evaluate(
    context: &Context<'_>,
    skill: &SkillId,
    runner: Runner,
    options: &EvalOptions,
) -> Result<Exit> {
    let ui = context.ui;
    let home = context.home()?;
    let mut prepared = prepare_evaluation(&home, skill, runner, options)?;

    let cases = prepared.case_count();
    let runs = prepared.run_count();
    let commands = prepared.unapproved_commands();
    let warnings = prepared.warnings().to_vec();
    let control = prepared
        .evaluation()
        .against
        .map_or_else(|| "no skill".into(), |tree| format!("{tree:.8}"));
    ui.out(format!(
        "{skill} {:.8} against {control}: {} of {}",
        prepared.evaluation().tree,
        pluralize(runs, "run"),
        pluralize(cases, "case")
    ));
    for command in &commands {
        ui.out(format!("  $ {command}"));
    }
    ui.warnings(&warnings);
    if context.global.dry_run {
        ui.print_json(&json::EvaluationPlan {
            cases,
            planned_runs: runs,
            commands: &commands,
            warnings: &warnings,
        })?;
        return Ok(Exit::Done);
    }

    if !commands.is_empty() && context.may_ask() {
        ui.flush_for_prompt();
        if prompt::confirm("Let the suite run these commands?")? {
            prepared.approve_commands();
        }
    }
    if prepared.needs_consent_to_run_unconfined()
        && prepared.unapproved_commands().is_empty()
        && context.may_ask()
    {
        ui.flush_for_prompt();
        if prompt::confirm("Run without a sandbox, with all your rights?")? {
            prepared.approve_running_unconfined();
        }
    }

    ui.flush();
    let cancellation = prompt::cancellation()?;
    let report = prepared.run(&cancellation)?;
    ui.print_json(&json::Evaluated {
        report: &report,
        warnings: &warnings,
    })?;
    evidence::runs(ui, &report);
    let all_are_scored = report.evaluation.runs.iter().all(|run| run.score.is_some());
    Ok(Exit::done_if(
        all_are_scored && report.contrast.comparison != Comparison::Worse,
    ))
}
