use super::asking::{Asking, Rubric};
use crate::cli::line::{BOLD, DIM, Line, RED, YELLOW};
use crate::cli::ui::Ui;
use crate::cli::view::evidence::scores;
use crate::cli::{Context, Exit, json};
use crate::corpus::plan_judge::{JudgedSkill, plan_judge};
use crate::curate::triage::Selection;
use crate::skill::SkillId;
use crate::util::error::Result;
use crate::util::notice::pluralize;

const LISTED: usize = 20;

/// Have a model score skills' utility, robustness and safety
///
/// A verdict belongs to a tree, a model and a rubric, and is never asked for twice. One that finds a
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
    asking: Asking,
    #[command(flatten)]
    rubric: Rubric,
}

impl JudgeArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let (home, options) = (context.home_to_change()?, self.asking.options(Some(self.rubric))?);
        let judging =
            plan_judge(&home, &Selection::all_unless_named(self.skills), &options, &|estimate| {
                context.may_send(estimate)
            })?;
        show(context.ui, &judging.skills);
        context.carry_out_with(
            &home,
            judging.plan,
            json::Judged { estimate: &judging.estimate, skills: &judging.skills },
        )
    }
}

/// The blocked come first, and then the other flagged.
fn show(ui: &Ui, skills: &[JudgedSkill]) {
    let mut judged: Vec<_> =
        skills.iter().filter_map(|skill| Some((skill, skill.verdict.as_ref()?))).collect();
    judged.sort_by_key(|(skill, verdict)| {
        (skill.blocked.is_none(), verdict.flags.is_empty(), verdict.safety)
    });
    let shown = if ui.quiet { 0 } else { ui.at_most(judged.len(), LISTED) };
    let width = judged[..shown].iter().map(|(skill, _)| skill.id.as_str().len()).max().unwrap_or(0);
    for (skill, verdict) in &judged[..shown] {
        let line =
            Line::new().styled(BOLD, format_args!("{:width$}  ", skill.id)).text(scores(verdict));
        ui.out(if skill.blocked.is_some() { line.styled(RED, "  blocked") } else { line });
        for (flag, found) in &verdict.flags {
            ui.out(
                Line::new()
                    .styled(YELLOW, format_args!("  {flag}"))
                    .styled(DIM, format_args!(" in {}: {}", found.file, found.quote)),
            );
        }
    }
    if 0 < shown && shown < judged.len() {
        let blocked = judged.iter().filter(|(skill, _)| skill.blocked.is_some()).count();
        ui.out(format!(
            "… of {}, {blocked} blocked; `--verbose` lists them all",
            pluralize(judged.len(), "verdict")
        ));
    }
    for skill in skills.iter().filter(|_| ui.verbose) {
        skill
            .problem
            .iter()
            .for_each(|problem| ui.warn(format_args!("`{}` got no verdict: {problem}", skill.id)));
    }
}
