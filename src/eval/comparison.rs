//! Decides whether one arm of an evaluation did better than another. Runs are compared in pairs of the
//! same case and repeat, and a pair in which either has no score is left out.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

use super::record::{Arm, Evaluation, Run};
use crate::catalog::{Comparison, EvaluationSummary, Interval};
use crate::util::ratio::Ratio;

/// With fewer pairs, runs that pass by the toss of a coin would too often seem to differ.
const MIN_PAIRS: usize = 3;

/// How a treatment stands to its control, over the runs that match in case and repeat.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Contrast {
    pub(crate) comparison: Comparison,
    /// Why they are not comparable.
    pub(crate) reason: Option<String>,
    /// The 95% interval of the treatment's score minus the control's.
    pub(crate) interval: Option<Interval>,
    /// The pairs in which both runs have a score.
    pub(crate) pairs: usize,
    /// The pairs in which one has none.
    pub(crate) unscored: usize,
    /// The treatment's mean score over `pairs`.
    pub(crate) treatment: Option<Ratio>,
    /// The control's mean score over `pairs`.
    pub(crate) control: Option<Ratio>,
    /// The share of the treatment's trigger runs that went as they should.
    pub(crate) triggers: Option<Ratio>,
}

impl Evaluation {
    fn arm(&self, arm: Arm) -> Vec<&Run> {
        self.runs.iter().filter(|run| run.arm == arm).collect()
    }

    /// Compares the treatment with the control.
    pub(crate) fn contrast(&self) -> Contrast {
        Contrast::of(&self.arm(Arm::Treatment), &self.arm(Arm::Control), None)
    }

    /// Compares the treatment with that of another evaluation.
    pub(crate) fn contrast_with(&self, other: &Self) -> Contrast {
        let own = &self.conditions;
        let theirs = &other.conditions;
        let mut differences = Vec::new();
        if own.suite != theirs.suite {
            differences.push("suite");
        }
        if own.runner != theirs.runner || own.runner_digest != theirs.runner_digest {
            differences.push("runner");
        }
        if own.model != theirs.model {
            differences.push("model");
        }
        if own.grader != theirs.grader {
            differences.push("grader");
        }
        if self.confined != other.confined {
            differences.push("confinement");
        }
        let obstacle =
            (!differences.is_empty()).then(|| format!("they differ in {}", differences.join(", ")));
        Contrast::of(
            &self.arm(Arm::Treatment),
            &other.arm(Arm::Treatment),
            obstacle,
        )
    }

    pub(crate) fn summary(&self) -> EvaluationSummary {
        let Contrast {
            comparison,
            interval,
            pairs,
            unscored,
            triggers,
            ..
        } = self.contrast();
        let conditions = self.conditions.clone();
        EvaluationSummary {
            tree: self.tree,
            against: self.against,
            suite: conditions.suite,
            runner: conditions.runner,
            model: conditions
                .model
                .or_else(|| self.runs.iter().find_map(|run| run.model.clone())),
            grader: conditions.grader,
            comparison,
            pairs,
            unscored,
            triggers,
            interval,
        }
    }
}

impl Contrast {
    /// Compares two arms. `obstacle` says why they cannot be compared, if that is known already.
    fn of(treatment: &[&Run], control: &[&Run], obstacle: Option<String>) -> Self {
        let controls: BTreeMap<_, _> = control
            .iter()
            .map(|run| ((&run.case, run.repeat), run))
            .collect();
        let mut treatment_scores = Vec::new();
        let mut control_scores = Vec::new();
        let mut unscored = 0;
        let mut models = BTreeSet::new();
        for run in treatment {
            let Some(partner) = controls.get(&(&run.case, run.repeat)) else {
                continue;
            };
            models.extend(run.model.iter().chain(&partner.model));
            if let (Some(own), Some(other)) = (run.score, partner.score) {
                treatment_scores.push(f64::from(own));
                control_scores.push(f64::from(other));
            } else {
                unscored += 1;
            }
        }
        if obstacle.is_some() {
            treatment_scores.clear();
            control_scores.clear();
        }

        let pairs = treatment_scores.len();
        let reason = obstacle.or_else(|| reason_not_comparable(pairs, unscored, models.len()));
        let differences: Vec<_> = treatment_scores
            .iter()
            .zip(&control_scores)
            .map(|(own, other)| own - other)
            .collect();
        let interval = reason.is_none().then(|| interval(&differences));
        let trigger_runs = treatment.iter().filter(|run| run.trigger);
        let trigger_scores: Vec<_> = trigger_runs
            .filter_map(|run| run.score.map(f64::from))
            .collect();
        Self {
            comparison: interval.map_or(Comparison::NotComparable, verdict),
            reason,
            interval,
            pairs,
            unscored,
            treatment: mean(&treatment_scores).map(Ratio::from),
            control: mean(&control_scores).map(Ratio::from),
            triggers: mean(&trigger_scores).map(Ratio::from),
        }
    }
}

/// Takes the counts of pairs with and without scores, and of the models that have answered.
fn reason_not_comparable(scored: usize, unscored: usize, models: usize) -> Option<String> {
    let all = scored + unscored;
    if all == 0 {
        Some("no run has a match, since nothing can trigger without a skill".into())
    } else if models > 1 {
        Some("the runs were answered by different models".into())
    } else if scored <= unscored {
        // The pairs that are left may be just the easy ones.
        Some(format!("only {scored} of {all} pairs of runs bear scores"))
    } else if scored < MIN_PAIRS {
        Some(format!(
            "it takes {MIN_PAIRS} pairs of runs, and there are {scored}; raise `--repeat`"
        ))
    } else {
        None
    }
}

fn verdict(interval: Interval) -> Comparison {
    let zero = Ratio::default();
    if interval.low > zero {
        Comparison::Improved
    } else if interval.high < zero {
        Comparison::Worse
    } else {
        Comparison::NoDifference
    }
}

fn mean(values: &[f64]) -> Option<f64> {
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}

/// Returns Student's paired 95% interval, for at least `MIN_PAIRS` differences.
fn interval(differences: &[f64]) -> Interval {
    let middle = mean(differences).unwrap_or_default();
    let count = differences.len() as f64;
    let variance = differences
        .iter()
        .map(|difference| (difference - middle).powi(2))
        .sum::<f64>()
        / (count - 1.0);
    if variance < 1e-12 {
        // All pairs agree, so Student's interval would have no width. But a share as large as `others`
        // of all possible pairs could go otherwise without showing in a sample this small. Those are
        // taken to tie, or to differ by as much as scores can.
        let others = 1.0 - 0.05_f64.powf(1.0 / count);
        let end = |rest: f64| Ratio::from(middle * (1.0 - others) + rest * others);
        return Interval {
            mean: middle.into(),
            low: end(if middle > 0.0 { 0.0 } else { -1.0 }),
            high: end(if middle < 0.0 { 0.0 } else { 1.0 }),
        };
    }
    let margin = t_quantile(differences.len() - 1) * (variance / count).sqrt();
    Interval {
        mean: middle.into(),
        low: (middle - margin).into(),
        high: (middle + margin).into(),
    }
}

/// The 97.5% point of Student's distribution. Beyond the table, its series in 1/n is right to 0.001.
fn t_quantile(freedom: usize) -> f64 {
    const FIRST: [f64; 8] = [12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306];
    let n = freedom as f64;
    let series = 1.959_964 + 2.372_272 / n + 2.822_499 / n.powi(2) + 2.555_85 / n.powi(3);
    FIRST
        .get(freedom.saturating_sub(1))
        .copied()
        .unwrap_or(series)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_are_those_of_the_tables() {
        for (freedom, known) in [(9, 2.262), (10, 2.228), (30, 2.042), (120, 1.980)] {
            assert!((t_quantile(freedom) - known).abs() < 0.001, "{freedom}");
        }
    }

    #[test]
    fn an_interval_is_the_textbook_one() {
        let Interval { mean, low, high } = interval(&[0.5, 0.0, 0.25, 0.5, 0.25]);
        assert_eq!([mean, low, high].map(f64::from), [0.3, 0.04, 0.56]);
    }

    #[test]
    fn tossed_coins_seldom_seem_to_differ() {
        for pairs in MIN_PAIRS..=8 {
            let outcomes = 1_u32 << (2 * pairs);
            let differs = |tosses: &u32| {
                let difference =
                    |at| f64::from(tosses >> (2 * at) & 1) - f64::from(tosses >> (2 * at + 1) & 1);
                verdict(interval(&Vec::from_iter((0..pairs).map(difference))))
                    != Comparison::NoDifference
            };
            let share = (0..outcomes).filter(differs).count() as f64 / f64::from(outcomes);
            assert!(share < 0.07, "{share} with {pairs} pairs");
        }
    }
}
