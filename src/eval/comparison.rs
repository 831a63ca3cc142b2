//! Whether one arm did better than another. Only like is held against like, and what has no score is left out.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

use super::record::{Arm, Evaluation, Run};
use crate::catalog::{Comparison, EvaluationSummary, Interval};
use crate::util::ratio::Ratio;

/// With fewer, runs that pass by the toss of a coin would too often seem to differ.
const MIN_PAIRS: usize = 3;

/// How a treatment stands to its control, over the runs that match in case and repeat.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Contrast {
    pub(crate) comparison: Comparison,
    /// Why they are not comparable.
    pub(crate) reason: Option<String>,
    /// Of the treatment's score minus the control's.
    pub(crate) interval: Option<Interval>,
    /// Those in which both runs bear a score.
    pub(crate) pairs: usize,
    /// Those in which one does not.
    pub(crate) unscored: usize,
    /// Mean scores over `pairs`.
    pub(crate) treatment: Option<Ratio>,
    pub(crate) control: Option<Ratio>,
    /// The share of the treatment's trigger runs that went as they should.
    pub(crate) triggers: Option<Ratio>,
}

impl Evaluation {
    fn arm(&self, arm: Arm) -> Vec<&Run> {
        self.runs.iter().filter(|run| run.arm == arm).collect()
    }

    /// Its treatment against its own control.
    pub(crate) fn contrast(&self) -> Contrast {
        Contrast::of(&self.arm(Arm::Treatment), &self.arm(Arm::Control), None)
    }

    /// Its treatment against that of `other`.
    pub(crate) fn contrast_with(&self, other: &Self) -> Contrast {
        let (own, theirs) = (&self.conditions, &other.conditions);
        let differences = [
            ("suite", own.suite != theirs.suite),
            (
                "runner",
                (&own.runner, &own.runner_digest) != (&theirs.runner, &theirs.runner_digest),
            ),
            ("model", own.model != theirs.model),
            ("grader", own.grader != theirs.grader),
            ("confinement", self.confined != other.confined),
        ];
        let names: Vec<_> = differences
            .into_iter()
            .filter_map(|(name, differs)| differs.then_some(name))
            .collect();
        let obstacle = (!names.is_empty()).then(|| format!("they differ in {}", names.join(", ")));
        Contrast::of(
            &self.arm(Arm::Treatment),
            &other.arm(Arm::Treatment),
            obstacle,
        )
    }

    pub(crate) fn summary(&self) -> EvaluationSummary {
        let (
            Contrast {
                comparison,
                interval,
                pairs,
                unscored,
                triggers,
                ..
            },
            conditions,
        ) = (self.contrast(), self.conditions.clone());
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
    fn of(treatment: &[&Run], control: &[&Run], obstacle: Option<String>) -> Self {
        let controls: BTreeMap<_, _> = control
            .iter()
            .map(|run| ((&run.case, run.repeat), run))
            .collect();
        let matched: Vec<_> = treatment
            .iter()
            .filter_map(|run| Some([run, controls.get(&(&run.case, run.repeat))?]))
            .collect();
        let scored = matched
            .iter()
            .filter_map(|[own, other]| Some([own.score?, other.score?].map(f64::from)));
        let scores: Vec<_> = scored.filter(|_| obstacle.is_none()).collect();
        let models: BTreeSet<_> = matched
            .iter()
            .flatten()
            .filter_map(|run| run.model.as_ref())
            .collect();
        let (pairs, all) = (scores.len(), matched.len());
        let reason = obstacle.or_else(|| match () {
            _ if all == 0 => {
                Some("no run has a match, since nothing can trigger without a skill".into())
            }
            _ if models.len() > 1 => Some("the runs were answered by different models".into()),
            // Those that are left may be just the easy ones.
            _ if pairs * 2 <= all => {
                Some(format!("only {pairs} of {all} pairs of runs bear scores"))
            }
            _ if pairs < MIN_PAIRS => Some(format!(
                "it takes {MIN_PAIRS} pairs of runs, and there are {pairs}; raise `--repeat`"
            )),
            _ => None,
        });
        let differences: Vec<_> = scores.iter().map(|[own, other]| own - other).collect();
        let interval = reason.is_none().then(|| interval(&differences));
        let [own, other] =
            [0, 1].map(|side| mean(&Vec::from_iter(scores.iter().map(|pair| pair[side]))));
        let triggers = treatment
            .iter()
            .filter(|run| run.trigger)
            .filter_map(|run| run.score.map(f64::from));
        Self {
            comparison: interval.map_or(Comparison::NotComparable, verdict),
            reason,
            interval,
            pairs,
            unscored: matched
                .iter()
                .filter(|pair| pair.iter().any(|run| run.score.is_none()))
                .count(),
            treatment: own.map(Ratio::from),
            control: other.map(Ratio::from),
            triggers: mean(&Vec::from_iter(triggers)).map(Ratio::from),
        }
    }
}

fn verdict(interval: Interval) -> Comparison {
    match Ratio::default() {
        zero if interval.low > zero => Comparison::Improved,
        zero if interval.high < zero => Comparison::Worse,
        _ => Comparison::NoDifference,
    }
}

fn mean(values: &[f64]) -> Option<f64> {
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}

/// Student's paired interval, for at least `MIN_PAIRS` differences.
fn interval(differences: &[f64]) -> Interval {
    let (middle, count) = (
        mean(differences).unwrap_or_default(),
        differences.len() as f64,
    );
    let variance = differences
        .iter()
        .map(|difference| (difference - middle).powi(2))
        .sum::<f64>()
        / (count - 1.0);
    if variance < 1e-12 {
        // Student's would have no width. A share this large of all pairs may yet go otherwise: they are
        // taken to tie, or to differ by all there is.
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
