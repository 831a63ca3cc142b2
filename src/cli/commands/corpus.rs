use std::path::PathBuf;

use super::asking::{Asking, Rubric};
use crate::cli::line::{BOLD, DIM, Line, RED};
use crate::cli::ui::{Ui, tilde};
use crate::cli::{Context, Exit, json};
use crate::corpus::build::plan_corpus_build;
use crate::corpus::funnel::Funnel;
use crate::corpus::select::export_corpus;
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
        /// A source as `add` takes it, or a .txt file with one on each line. `SOURCE prior=0.9` ranks it
        #[arg(value_name = "SOURCE|LIST", required = true)]
        sources: Vec<String>,
        #[command(flatten)]
        asking: Asking,
        #[command(flatten)]
        rubric: Rubric,
    },
    /// Write the accepted skills that pass the gates as a Parquet table, with their files and a card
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
        let ui = context.ui;
        match self.command {
            CorpusCommand::Build { sources, asking, rubric } => {
                let (home, options) = (context.home_to_change()?, asking.options(Some(rubric))?);
                let build = plan_corpus_build(&home, &sources, &options, &|estimate| {
                    context.may_send(estimate)
                })?;
                let failed = build.sources.iter().filter(|source| source.problem.is_some()).count();
                show(
                    ui,
                    &format!(
                        "found in {} of {}",
                        build.sources.len() - failed,
                        pluralize(build.sources.len(), "source")
                    ),
                    &build.funnel,
                );
                let built = json::Built {
                    funnel: &build.funnel,
                    sources: &build.sources,
                    estimate: build.estimate.as_ref(),
                };
                context.carry_out_with(&home, build.plan, built)
            }
            CorpusCommand::Export { folder, judged_only } => {
                let export = export_corpus(&context.home()?, &folder, judged_only)?;
                ui.print_json(&export)?;
                show(ui, "accepted", &export.funnel);
                let verb = if context.global.dry_run { "Would write" } else { "Wrote" };
                ui.out(format!(
                    "{verb} {} to {}",
                    pluralize(export.funnel.passed, "skill"),
                    tilde(&export.path)
                ));
                // Also under `--quiet`, since the files look the same either way.
                for warning in &export.warnings {
                    ui.note(
                        Line::new().styled(RED.bold(), "WARNING: ").styled(BOLD, &warning.message),
                    );
                }
                Ok(Exit::Done)
            }
        }
    }
}

fn show(ui: &Ui, start: &str, funnel: &Funnel) {
    if ui.quiet {
        return;
    }
    ui.out(Line::new().styled(BOLD, format_args!("{:>8}  {start}", funnel.found)));
    for count in &funnel.gates {
        let (gate, fell) = (count.gate.to_string().replace('-', " "), format!("-{}", count.fell));
        ui.out(match count.fell {
            _ if !count.ran => Line::new().styled(DIM, format_args!("{:>8}  {gate}", "not run")),
            0 => format!("{:>8}  {gate}", 0).into(),
            _ => format!("{fell:>8}  {gate}").into(),
        });
        for fallen in funnel.fallen.iter().filter(|fallen| ui.verbose && fallen.gate == count.gate)
        {
            let tree = fallen.tree.map(|tree| format!(" {tree}")).unwrap_or_default();
            ui.out(
                Line::new()
                    .styled(DIM, format_args!("{:12}{}: {}{tree}", "", fallen.id, fallen.reason)),
            );
        }
    }
    ui.out(Line::new().styled(BOLD, format_args!("{:>8}  passed", funnel.passed)));
    if !ui.verbose && !funnel.fallen.is_empty() {
        ui.hint("`--verbose` tells which skills fell, and why");
    }
}
