//! The path of every change: show the plan, get consent, apply it, and say what is left.
//!
//! The path is the same for every kind of plan. What differs between an ordinary plan and a recipe's
//! is behind the traits in `executable`.

use std::time::Instant;

use serde::Serialize;

use super::context::Context;
use super::executable::{Executable, Reportable};
use super::exit::Exit;
use super::prompt::{Alternative, Reply};
use super::view::Timing;
use super::{json, prompt};
use crate::home::Home;
use crate::ops::share::push::{DuePush, PushOptions, plan_push, pushes_due};
use crate::plan::Plan;
use crate::plan::apply::Outcome;
use crate::plan::change::Change;
use crate::plan::consent::{Confirmable, Consent, ConsentDecision};
use crate::project::VENDOR;
use crate::util::error::Result;
use crate::util::notice::Need;

/// The answer to whether a plan may be applied.
enum Answer {
    /// The plan is only shown, because it is stopped or this is a dry run.
    OnlyShown,
    /// The flags do not allow it, for this reason.
    Refused(Need),
    /// A person was asked, and said no.
    Declined,
    /// The flags or a person have allowed it.
    Given { consent: Consent, was_asked: bool },
}

/// A plan that has been shown and, with consent, applied.
pub(super) struct Decided<O> {
    pub(super) outcome: O,
    /// Why the flags did not allow the plan, if they did not.
    refusal: Option<Need>,
    /// Whether a person was asked, and said no.
    declined: bool,
    /// Whether a question was asked, which has shown the plan's own needs.
    was_asked: bool,
}

impl<O> Decided<O> {
    fn new(outcome: O) -> Self {
        Self {
            outcome,
            refusal: None,
            declined: false,
            was_asked: false,
        }
    }
}

impl Decided<Outcome<'_>> {
    /// Whether the edits that the plan was made for have been stored, or were there already.
    pub(super) fn keeps_edits(&self) -> bool {
        let plan = self.plan();
        let holds_edits = |change: &Change| matches!(change, Change::Skill(_) | Change::Pin(_));
        (self.outcome.applied && plan.changes().iter().any(holds_edits))
            || (plan.changes().is_empty() && plan.needs().is_empty())
    }

    pub(super) fn was_applied(&self) -> bool {
        self.outcome.applied
    }

    pub(super) fn was_declined(&self) -> bool {
        self.declined
    }

    pub(super) fn plan(&self) -> &Plan<'_> {
        &self.outcome.plan
    }
}

/// What has come of asking about a plan with more answers than yes and no.
pub(super) enum Offered<'a, T> {
    Decided(Box<Decided<Outcome<'a>>>),
    /// The person has chosen this alternative, and nothing has been applied.
    Other(T),
}

impl Context<'_> {
    /// Prints `plan` and its warnings, and finds out whether it may be applied.
    fn seek_consent(&self, plan: &impl Executable) -> Result<Answer> {
        let ui = self.ui;
        let flags = self.consent_flags();
        let has_consent = flags.covers(plan);
        let can_be_silent = has_consent && !flags.dry_run && !plan.has_unapproved_commands();
        if !(ui.quiet && can_be_silent) {
            let is_for_later = flags.dry_run || !(has_consent || ui.interactive);
            plan.show(
                ui,
                if is_for_later {
                    Timing::Later
                } else {
                    Timing::Now
                },
            );
        }
        for warning in plan.warnings() {
            ui.warn(&warning.message);
        }

        let consent = match flags.decide(plan) {
            ConsentDecision::Leave => return Ok(Answer::OnlyShown),
            ConsentDecision::Refuse(need) => return Ok(Answer::Refused(need)),
            ConsentDecision::Ask => Consent::ToPlan,
            ConsentDecision::Apply(consent) => consent,
        };
        let asks_about_commands = self.may_ask() && plan.has_unapproved_commands();
        let was_asked = !has_consent || asks_about_commands;
        if was_asked {
            ui.flush_for_prompt();
            ui.needs(plan.needs());
        }
        if !has_consent && !prompt::confirm(question_about(plan))? {
            return Ok(Answer::Declined);
        }
        if asks_about_commands && !prompt::confirm("Let these commands run, with all your rights?")?
        {
            return Ok(Answer::Declined);
        }
        ui.flush();
        tracing::debug!(?consent, was_asked, "consent was given");
        Ok(Answer::Given { consent, was_asked })
    }

    /// Shows, confirms, applies and reports `plan`.
    pub(super) fn carry_out(&self, home: &Home, plan: Plan<'_>) -> Result<Exit> {
        self.carry_out_with(home, plan, json::Alone {})
    }

    /// Like [`Self::carry_out`], and the fields of `more` join the JSON.
    pub(super) fn carry_out_with(
        &self,
        home: &Home,
        plan: Plan<'_>,
        more: impl Serialize,
    ) -> Result<Exit> {
        self.conclude(home, &self.decide(plan)?, more)
    }

    /// Like [`Self::decide`], and a person who is asked may choose one of `alternatives` instead.
    pub(super) fn offer<'a, T: Copy>(
        &self,
        plan: Plan<'a>,
        alternatives: &[Alternative<T>],
    ) -> Result<Offered<'a, T>> {
        if !matches!(self.consent_flags().decide(&plan), ConsentDecision::Ask) {
            return Ok(Offered::Decided(Box::new(self.decide(plan)?)));
        }
        let ui = self.ui;
        plan.show(ui, Timing::Now);
        ui.warnings(plan.warnings());
        ui.flush_for_prompt();
        ui.needs(plan.needs());
        let decided = match prompt::confirm_or(question_about(&plan), alternatives)? {
            Reply::Other(choice) => return Ok(Offered::Other(choice)),
            Reply::Yes => self.apply_agreed(plan)?,
            Reply::No => Decided {
                declined: true,
                was_asked: true,
                ..Decided::new(plan.leave())
            },
        };
        Ok(Offered::Decided(Box::new(decided)))
    }

    /// Applies a plan that a person has just agreed to.
    pub(super) fn apply_agreed<P: Executable>(&self, plan: P) -> Result<Decided<P::Outcome>> {
        let outcome = self.apply(plan, Consent::ToPlan)?;
        Ok(Decided {
            was_asked: true,
            ..Decided::new(outcome)
        })
    }

    /// Shows `plan`, and applies it if there is consent.
    pub(super) fn decide<P: Executable>(&self, mut plan: P) -> Result<Decided<P::Outcome>> {
        plan.prepare(self.ui);
        Ok(match self.seek_consent(&plan)? {
            Answer::OnlyShown => Decided::new(plan.leave()),
            Answer::Refused(need) => Decided {
                refusal: Some(need),
                ..Decided::new(plan.leave())
            },
            Answer::Declined => Decided {
                declined: true,
                was_asked: true,
                ..Decided::new(plan.leave())
            },
            Answer::Given { consent, was_asked } => {
                if was_asked {
                    plan.approve_commands();
                }
                Decided {
                    was_asked,
                    ..Decided::new(self.apply(plan, consent)?)
                }
            }
        })
    }

    fn apply<P: Executable>(&self, plan: P, consent: Consent) -> Result<P::Outcome> {
        let ui = self.ui;
        let shown_warnings = plan.warnings().to_vec();
        let shown_id = plan.id().to_owned();
        let began = Instant::now();
        let outcome = plan.execute(consent)?;
        for warning in outcome.warnings() {
            if !shown_warnings.contains(warning) {
                ui.warn(&warning.message);
            }
        }
        outcome.show(ui, &shown_id, began.elapsed());
        Ok(outcome)
    }

    /// Reports what came of a plan, and what follows from it: a push, and a sync.
    pub(super) fn conclude(
        &self,
        home: &Home,
        decided: &Decided<Outcome<'_>>,
        more: impl Serialize,
    ) -> Result<Exit> {
        let ui = self.ui;
        let Outcome {
            plan,
            applied,
            snapshot,
            ..
        } = &decided.outcome;
        let exit = self.report(decided, more)?;
        if snapshot.is_some()
            && let Err(error) = self.push_by_policy(home)
        {
            if let Some(recording) = &ui.recording {
                recording.summary.take();
            }
            ui.warn(format_args!(
                "the change is made, but not pushed: {error}; {}",
                error.hint()
            ));
        }

        if *applied && plan.vendors_edits() {
            ui.hint(format_args!(
                "commit {VENDOR} with the lock, since it holds the edits"
            ));
        }
        if *applied && (!plan.impact().is_empty() || plan.leaves_project_behind()) {
            ui.hint(format_args!(
                "run `{}` to change the agents' copies too",
                ui.suggest(&["sync"])
            ));
        }
        Ok(exit)
    }

    /// Pushes the new snapshot to the remotes, if the setting `git-sync` says so.
    pub(super) fn push_by_policy(&self, home: &Home) -> Result<()> {
        let ui = self.ui;
        for DuePush { remote, asks } in pushes_due(home, self.may_ask())? {
            ui.flush_for_prompt();
            if asks && !prompt::confirm(&format!("Push to {remote}?"))? {
                continue;
            }
            let plan = plan_push(home, Some(&remote), PushOptions::default())?;
            let outcome = plan.apply(Consent::ToCommand)?;
            ui.needs(&[outcome.plan.needs(), &outcome.needs].concat());
            if outcome.applied && !ui.quiet {
                ui.out(format!("Pushed to {remote}"));
            }
        }
        Ok(())
    }

    /// Prints the JSON and the needs of a plan that has been decided on, and returns the exit
    /// status.
    pub(super) fn report(
        &self,
        decided: &Decided<impl Reportable>,
        more: impl Serialize,
    ) -> Result<Exit> {
        let ui = self.ui;
        let outcome = &decided.outcome;
        let later_needs = [outcome.later_needs(), decided.refusal.as_slice()].concat();
        let all_needs = [outcome.planned_needs(), &later_needs].concat();
        if ui.json {
            outcome.print_json(ui, &all_needs, more)?;
        }
        if !decided.was_asked {
            ui.needs(outcome.planned_needs());
        }
        ui.needs(&later_needs);

        if self.global.dry_run {
            // A dry run fails only if it could not tell what the real one would do.
            return Ok(Exit::done_if(
                outcome.is_sure_forecast() && later_needs.is_empty(),
            ));
        }
        Ok(Exit::done_if(all_needs.is_empty() && !decided.declined))
    }

    /// Ends a command that needs a flag before it can even plan.
    pub(super) fn refuse(&self, need: Need, more: impl Serialize) -> Result<Exit> {
        self.refuse_all(&[need], more)
    }

    /// Like [`Self::refuse`], for several needs.
    pub(super) fn refuse_all(&self, needs: &[Need], more: impl Serialize) -> Result<Exit> {
        self.ui.print_json(&json::Refusal {
            plan: json::NoPlan {
                id: (),
                changes: [],
            },
            applied: false,
            operation: (),
            needs: self.ui.next_steps(needs),
            warnings: &[],
            more,
        })?;
        self.ui.needs(needs);
        Ok(Exit::Attention)
    }
}

fn question_about(plan: &impl Confirmable) -> &'static str {
    if plan.needs().is_empty() {
        "Apply this plan?"
    } else {
        "Apply this plan, without those?"
    }
}
