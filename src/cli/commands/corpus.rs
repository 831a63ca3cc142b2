//! Implements `skillstow corpus`.

use std::path::PathBuf;

use super::model_flags::{ModelFlags, Rubric};
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::json;
use crate::cli::line::{BOLD, DIM, Line, RED};
use crate::cli::ui::{Ui, tilde};
use crate::corpus::build::plan_corpus_build;
use crate::corpus::funnel::Funnel;
use crate::corpus::judge::Estimate;
use crate::corpus::select::{CorpusExport, Unjudged, export_corpus};
use crate::util::error::Result;
use crate::util::notice::pluralize;

/// Build a vetted library from many sources, and export it as a data set
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow corpus build sources.txt --model qwen3
  skillstow corpus build obra/superpowers ./team-skills
  skillstow corpus export ./corpus")]
pub(in crate::cli) struct CorpusArgs {
    #[command(subcommand)]
    command: CorpusCommand,
}

#[derive(clap::Subcommand)]
enum CorpusCommand {
    /// Take sources through the gates, and accept into the library what passes
    Build {
        /// A source as `add` takes it, or a .txt file with one on each line. `SOURCE prior=0.9`
        /// ranks it
        #[arg(value_name = "SOURCE|LIST", required = true)]
        sources: Vec<String>,
        #[command(flatten)]
        model: ModelFlags,
        #[command(flatten)]
        rubric: Rubric,
    },
    /// Write the accepted skills that pass the gates as a Parquet table, with their files and a
    /// card
    Export {
        /// An earlier export there is replaced
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        /// Leave out the skills that no model has judged
        #[arg(long)]
        judged_only: bool,
    },
}

impl CorpusArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        match self.command {
            CorpusCommand::Build {
                sources,
                model,
                rubric,
            } => build(context, &sources, model, rubric),
            CorpusCommand::Export {
                folder,
                judged_only,
            } => {
                let home = context.home()?;
                let unjudged = if judged_only {
                    Unjudged::LeaveOut
                } else {
                    Unjudged::Include
                };
                let export = export_corpus(&home, &folder, unjudged)?;
                report_export(context, &export)
            }
        }
    }
}

fn build(
    context: &Context<'_>,
    sources: &[String],
    model: ModelFlags,
    rubric: Rubric,
) -> Result<Exit> {
    let home = context.home_to_change()?;
    let options = model.options(Some(rubric))?;
    let may_send = |estimate: &Estimate| context.may_send(estimate);
    let build = plan_corpus_build(&home, sources, &options, &may_send)?;

    let readable = build
        .sources
        .iter()
        .filter(|source| source.problem.is_none())
        .count();
    let found_in = format!(
        "found in {readable} of {}",
        pluralize(build.sources.len(), "source")
    );
    show_funnel(context.ui, &found_in, &build.funnel);
    let report = json::Built {
        funnel: &build.funnel,
        sources: &build.sources,
        estimate: build.estimate.as_ref(),
    };
    context.carry_out_with(&home, build.plan, report)
}

fn report_export(context: &Context<'_>, export: &CorpusExport) -> Result<Exit> {
    let ui = context.ui;
    ui.print_json(export)?;
    show_funnel(ui, "accepted", &export.funnel);
    let verb = if context.global.dry_run {
        "Would write"
    } else {
        "Wrote"
    };
    let skills = pluralize(export.funnel.passed, "skill");
    ui.out(format!("{verb} {skills} to {}", tilde(&export.path)));
    // These are printed even under `--quiet`, since the files look the same either way.
    for warning in &export.warnings {
        ui.note(
            Line::new()
                .styled(RED.bold(), "WARNING: ")
                .styled(BOLD, &warning.message),
        );
    }
    Ok(Exit::Done)
}

/// Prints how many skills there were at first, how many each gate dropped, and how many passed.
fn show_funnel(ui: &Ui, first_label: &str, funnel: &Funnel) {
    if ui.quiet {
        return;
    }
    ui.out_styled(BOLD, format_args!("{:>8}  {first_label}", funnel.found));
    for count in &funnel.gates {
        let gate = count.gate.to_string().replace('-', " ");
        if count.ran {
            let change = if count.fell == 0 {
                "0".into()
            } else {
                format!("-{}", count.fell)
            };
            ui.out(format!("{change:>8}  {gate}"));
        } else {
            ui.out_styled(DIM, format_args!("{:>8}  {gate}", "not run"));
        }
        if ui.verbose {
            for dropped in funnel
                .fallen
                .iter()
                .filter(|dropped| dropped.gate == count.gate)
            {
                let tree = dropped
                    .tree
                    .map(|tree| format!(" {tree}"))
                    .unwrap_or_default();
                ui.out_styled(
                    DIM,
                    format_args!("{:12}{}: {}{tree}", "", dropped.id, dropped.reason),
                );
            }
        }
    }
    ui.out_styled(BOLD, format_args!("{:>8}  passed", funnel.passed));
    if !ui.verbose && !funnel.fallen.is_empty() {
        ui.hint("`--verbose` tells which skills fell, and why");
    }
}
