//! Evaluations as one HTML page, which loads nothing and runs nothing.

use std::fmt;
use std::fmt::{Display, Write as _};

use schemars::JsonSchema;
use serde::Serialize;

use super::comparison::Contrast;
use super::record::{Arm, Evaluation, Run};
use crate::catalog::{Comparison, Interval};
use crate::util::ratio::Ratio;
use crate::util::text::{html, one_line};

/// An evaluation, with what it shows.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct EvaluationReport {
    #[serde(flatten)]
    pub(crate) evaluation: Evaluation,
    #[serde(flatten)]
    pub(crate) contrast: Contrast,
    /// Whether the skill no longer has the tree that was evaluated.
    pub(crate) stale: bool,
}

impl Display for Interval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:+.2} [{:+.2}, {:+.2}]", self.mean, self.low, self.high)
    }
}

impl Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Improved => "improved",
            Self::Worse => "worse",
            Self::NoDifference => "no difference",
            Self::NotComparable => "not comparable",
        })
    }
}

fn escaped(text: impl Display) -> String {
    html(&one_line(&text.to_string(), 400))
}

fn score(score: Option<Ratio>) -> String {
    score.map_or_else(|| "–".into(), |score| format!("{score:.2}"))
}

fn row(tag: &str, cells: impl IntoIterator<Item = impl Display>) -> String {
    let cells: String = cells
        .into_iter()
        .map(|cell| format!("<{tag}>{}</{tag}>", escaped(cell)))
        .collect();
    format!("<tr>{cells}</tr>\n")
}

pub(crate) fn is_ours(page: &[u8]) -> bool {
    memchr::memmem::find(page, br#"<meta name="generator" content="skillstow">"#).is_some()
}

pub(crate) fn render(reports: &[EvaluationReport]) -> String {
    let mut table = row(
        "th",
        [
            "Evaluation",
            "Skill",
            "Against",
            "Runner",
            "With",
            "Control",
            "Difference",
            "Pairs",
            "Triggers",
            "Comparison",
        ],
    );
    for EvaluationReport {
        evaluation,
        contrast,
        stale,
    } in reports
    {
        table += &row(
            "td",
            [
                evaluation.id.to_string(),
                format!(
                    "{} {:.8}{}",
                    evaluation.skill,
                    evaluation.tree,
                    if *stale { " (stale)" } else { "" }
                ),
                evaluation
                    .against
                    .map_or_else(|| "no skill".into(), |tree| format!("{tree:.8}")),
                format!(
                    "{} {}",
                    evaluation.conditions.runner,
                    evaluation.conditions.model.as_deref().unwrap_or_default()
                ),
                score(contrast.treatment),
                score(contrast.control),
                contrast
                    .interval
                    .map_or_else(|| "–".into(), |interval| interval.to_string()),
                format!(
                    "{} of {}",
                    contrast.pairs,
                    contrast.pairs + contrast.unscored
                ),
                score(contrast.triggers),
                contrast.comparison.to_string(),
            ],
        );
    }
    let details: String = reports.iter().map(details).collect();
    format!(
        "{}{}<table>\n{table}</table>\n{details}</html>\n",
        include_str!("page.html"),
        chart(reports)
    )
}

/// Draws a line for each interval, on an axis from -1 to 1.
fn chart(reports: &[EvaluationReport]) -> String {
    const STEP: usize = 28;
    let x = |value: f64| 600.0 + 280.0 * value;
    let bottom = STEP * reports.len() + 12;
    let mut svg = format!(
        "<svg viewBox=\"0 0 900 {}\" role=\"img\" aria-label=\"Differences in score, with their intervals\">\n",
        bottom + 24
    );
    for tick in [-1.0, -0.5, 0.0, 0.5, 1.0] {
        let at = x(tick);
        let class = if tick == 0.0 { "zero" } else { "grid" };
        let _ = writeln!(
            svg,
            r#"<path class="{class}" d="M{at} 0V{bottom}"/><text x="{at}" y="{}" text-anchor="middle">{tick}</text>"#,
            bottom + 16
        );
    }
    for (
        EvaluationReport {
            evaluation,
            contrast,
            ..
        },
        number,
    ) in reports.iter().zip(1..)
    {
        let y = STEP * number - 8;
        let label = escaped(one_line(evaluation.skill.as_str(), 28));
        let _ = writeln!(
            svg,
            r#"<text x="0" y="{}">{label} ({:.6})</text>"#,
            y + 5,
            evaluation.id
        );
        let _ = match contrast.interval {
            Some(Interval { mean, low, high }) => {
                let mean = x(mean.into());
                let low = x(low.into());
                let high = x(high.into());
                let class = contrast.comparison.to_string().replace(' ', "-");
                writeln!(
                    svg,
                    r#"<g class="{class}"><path d="M{low:.1} {y}H{high:.1}"/><circle cx="{mean:.1}" cy="{y}" r="5"/></g>"#
                )
            }
            None => writeln!(
                svg,
                r#"<text class="dim" x="{}" y="{}">not comparable</text>"#,
                x(0.03),
                y + 5
            ),
        };
    }
    svg + "</svg>\n"
}

fn details(
    EvaluationReport {
        evaluation,
        contrast,
        ..
    }: &EvaluationReport,
) -> String {
    let line = |run: &Run| {
        let failed: Vec<_> = run
            .checks
            .iter()
            .filter(|check| !check.passed)
            .map(|check| &*check.check)
            .collect();
        row(
            "td",
            [
                run.case.clone(),
                run.repeat.to_string(),
                run.arm.to_string(),
                run.state.to_string().replace('_', " "),
                score(run.score),
                run.detail.clone().unwrap_or_else(|| failed.join("; ")),
            ],
        )
    };
    let mut runs: Vec<_> = evaluation.runs.iter().collect();
    runs.sort_by_key(|run| (&run.case, run.arm == Arm::Control, run.repeat));
    format!(
        "<details><summary>{} ({}), {}: {}</summary>\n<table>\n{}{}</table></details>\n",
        evaluation.skill,
        evaluation.id,
        evaluation.time.strftime("%F %R UTC"),
        escaped(
            contrast
                .reason
                .clone()
                .unwrap_or_else(|| contrast.comparison.to_string())
        ),
        row(
            "th",
            [
                "Case",
                "Repeat",
                "Arm",
                "State",
                "Score",
                "What did not hold, or went wrong"
            ]
        ),
        runs.into_iter().map(line).collect::<String>(),
    )
}
