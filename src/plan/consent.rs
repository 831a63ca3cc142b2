//! Decides whether what a caller has said beforehand is consent to a plan.

use crate::util::code::Code;
use crate::util::notice::{Need, Warning};

/// What a person agreed to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Consent {
    /// This very plan. If anything has changed since it was made, nothing is done.
    ToPlan,
    /// The command. If anything has changed, it is planned again under the lock.
    ToCommand,
}

/// A plan that is shown and confirmed before it is applied: an ordinary one, or a recipe's.
pub(crate) trait Confirmable {
    /// Returns the id by which `--plan` names this very plan.
    fn id(&self) -> &str;

    /// Returns what the plan leaves undone.
    fn needs(&self) -> &[Need];

    fn warnings(&self) -> &[Warning];

    /// Whether a need keeps the plan from changing anything.
    fn is_stopped(&self) -> bool;

    /// Whether the plan changes more than the command itself has spelled out.
    fn needs_consent(&self) -> bool;

    /// Whether the plan would run commands that nobody has allowed. `--yes` never allows those.
    fn has_unapproved_commands(&self) -> bool;
}

/// What a caller has said before seeing the plan.
#[derive(Clone, Copy)]
pub(crate) struct ConsentFlags<'a> {
    pub(crate) yes: bool,
    /// The start of the id of the only plan that is agreed to.
    pub(crate) plan: Option<&'a str>,
    pub(crate) dry_run: bool,
    /// Whether a person is there to answer a question.
    pub(crate) can_ask: bool,
}

/// What is to be done with a plan.
pub(crate) enum ConsentDecision {
    /// Only show it, because it is stopped or this is a dry run.
    Leave,
    /// Do nothing, for this reason.
    Refuse(Need),
    /// Ask the person. A yes is consent to this very plan.
    Ask,
    Apply(Consent),
}

impl ConsentFlags<'_> {
    /// Whether `plan` can be applied without a question.
    pub(crate) fn covers(self, plan: &impl Confirmable) -> bool {
        self.yes || self.plan.is_some() || !plan.needs_consent()
    }

    pub(crate) fn decide(self, plan: &impl Confirmable) -> ConsentDecision {
        if plan.is_stopped() {
            return ConsentDecision::Leave;
        }
        if let Some(id) = self.plan
            && !plan.id().starts_with(id)
        {
            let message = format!(
                "the plan is now {:.12}, not {id}, so nothing was done",
                plan.id()
            );
            return ConsentDecision::Refuse(Need::rerun(Code::StalePlan, message, &["--dry-run"]));
        }
        if self.dry_run {
            ConsentDecision::Leave
        } else if self.plan.is_some() {
            ConsentDecision::Apply(Consent::ToPlan)
        } else if self.covers(plan) {
            ConsentDecision::Apply(Consent::ToCommand)
        } else if self.can_ask {
            ConsentDecision::Ask
        } else {
            ConsentDecision::Refuse(lacking_consent(plan))
        }
    }
}

/// Names the flags that `plan` needs where nobody can be asked.
fn lacking_consent(plan: &impl Confirmable) -> Need {
    let mut flags = vec!["--yes"];
    if plan.has_unapproved_commands() {
        flags.push("--allow-commands");
    }
    let message = format!(
        "nothing was changed: this plan needs `{}`",
        flags.join("` and `")
    );
    Need::rerun(Code::Consent, message, &flags)
}

/// The need for a plan that was agreed to, and would now be another one.
pub(crate) fn stale_plan() -> Need {
    Need::rerun(
        Code::StalePlan,
        "something changed after the plan was made, so nothing was done",
        &[],
    )
}
