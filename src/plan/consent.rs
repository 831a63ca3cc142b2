//! Whether what a caller has said beforehand is consent to a plan.

use crate::util::notice::Need;

/// What a person agreed to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Consent {
    /// This very plan. If anything has changed since it was made, nothing is done.
    ToPlan,
    /// The command. If anything has changed, it is planned again under the lock.
    ToCommand,
}

/// What a caller has said before seeing the plan.
#[derive(Clone, Copy)]
pub(crate) struct ConsentFlags<'a> {
    pub(crate) yes: bool,
    /// The start of the id of the only plan that is agreed to.
    pub(crate) plan: Option<&'a str>,
    pub(crate) dry_run: bool,
    /// Whether a person is there to answer.
    pub(crate) can_ask: bool,
}

/// What is to be done with a plan.
pub(crate) enum ConsentDecision {
    /// It is only shown, being stopped or a dry run.
    Leave,
    Refuse(Need),
    /// A yes is consent to this very plan.
    Ask,
    Apply(Consent),
}

/// As much of a plan as consent depends on.
pub(crate) struct Proposal<'a> {
    pub(crate) id: &'a str,
    pub(crate) is_stopped: bool,
    pub(crate) needs_consent: bool,
    /// It would run commands that nobody has allowed.
    pub(crate) has_commands: bool,
}

impl ConsentFlags<'_> {
    pub(crate) fn covers(self, proposal: &Proposal<'_>) -> bool {
        self.yes || self.plan.is_some() || !proposal.needs_consent
    }

    pub(crate) fn course(self, proposal: &Proposal<'_>) -> ConsentDecision {
        match self.plan {
            _ if proposal.is_stopped => ConsentDecision::Leave,
            Some(id) if !proposal.id.starts_with(id) => {
                let message =
                    format!("the plan is now {:.12}, not {id}, so nothing was done", proposal.id);
                ConsentDecision::Refuse(Need::rerun("stale-plan", message, &["--dry-run"]))
            }
            _ if self.dry_run => ConsentDecision::Leave,
            Some(_) => ConsentDecision::Apply(Consent::ToPlan),
            None if self.covers(proposal) => ConsentDecision::Apply(Consent::ToCommand),
            None if self.can_ask => ConsentDecision::Ask,
            None => {
                let flags = &["--yes", "--allow-commands"][..=usize::from(proposal.has_commands)];
                let message =
                    format!("nothing was changed: this plan needs `{}`", flags.join("` and `"));
                ConsentDecision::Refuse(Need::rerun("consent", message, flags))
            }
        }
    }
}
