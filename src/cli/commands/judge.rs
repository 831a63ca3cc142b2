//! Implements `skillstow judge`.

use super::model_flags::{ModelFlags, Rubric};
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::json;
use crate::cli::line::{BOLD, DIM, Line, RED, YELLOW};
use crate::cli::ui::Ui;
use crate::cli::view::evidence::scores;
use crate::corpus::judge::Estimate;
use crate::corpus::plan_judge::{JudgedSkill, plan_judge};
use crate::curate::selection::Selection;
use crate::skill::SkillId;
use crate::util::error::Result;
use crate::util::notice::pluralize;

/// How many verdicts are listed without `--verbose`.
const LISTED: usize = 20;

/// Have a model score skills' utility, robustness and safety
///
/// A verdict belongs to a tree, a model and a rubric, and is never asked for twice. One that finds
/// a
/// skill unsafe keeps it from being accepted or exported, and withdraws nothing.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow judge --model qwen3 --endpoint http://localhost:8080/v1 --dry-run
  skillstow judge pdf docx")]
pub(in crate::cli) struct JudgeArgs {
    /// The skills' ids [default: all that are accepted or wait]
    #[arg(value_name = "SKILL")]
    skills: Vec<SkillId>,
    /// Every skill, as without any
    #[arg(long, conflicts_with = "skills")]
    all: bool,
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    rubric: Rubric,
}

impl JudgeArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let home = context.home_to_change()?;
        let options = self.model.options(Some(self.rubric))?;
        let skills = Selection::all_unless_named(self.skills);
        let may_send = |estimate: &Estimate| context.may_send(estimate);
        let judging = plan_judge(&home, &skills, &options, &may_send)?;
        show(context.ui, &judging.skills);
        let report = json::Judged {
            estimate: &judging.estimate,
            skills: &judging.skills,
        };
        context.carry_out_with(&home, judging.plan, report)
    }
}

/// Lists the verdicts: blocked skills first, then flagged ones, and the least safe first in each
/// group.
fn show(ui: &Ui, skills: &[JudgedSkill]) {
    let mut judged: Vec<_> = skills
        .iter()
        .filter_map(|skill| Some((skill, skill.verdict.as_ref()?)))
        .collect();
    judged.sort_by_key(|(skill, verdict)| {
        (
            skill.blocked.is_none(),
            verdict.flags.is_empty(),
            verdict.safety,
        )
    });
    let shown = if ui.quiet {
        0
    } else {
        ui.at_most(judged.len(), LISTED)
    };
    let width = judged[..shown]
        .iter()
        .map(|(skill, _)| skill.id.as_str().len())
        .max()
        .unwrap_or(0);
    for (skill, verdict) in &judged[..shown] {
        let line = Line::new()
            .styled(BOLD, format_args!("{:width$}  ", skill.id))
            .text(scores(verdict));
        ui.out(if skill.blocked.is_some() {
            line.styled(RED, "  blocked")
        } else {
            line
        });
        for (flag, found) in &verdict.flags {
            let line = Line::new()
                .styled(YELLOW, format_args!("  {flag}"))
                .styled(DIM, format_args!(" in {}: {}", found.file, found.quote));
            ui.out(line);
        }
    }
    if 0 < shown && shown < judged.len() {
        let blocked = judged
            .iter()
            .filter(|(skill, _)| skill.blocked.is_some())
            .count();
        ui.out(format!(
            "… of {}, {blocked} blocked; `--verbose` lists them all",
            pluralize(judged.len(), "verdict")
        ));
    }
    if ui.verbose {
        for skill in skills {
            if let Some(problem) = &skill.problem {
                ui.warn(format_args!("`{}` got no verdict: {problem}", skill.id));
            }
        }
    }
}
