//! The path of every change: show the plan, get consent, apply it, and say what is left.
//!
//! [`Context::seek_consent`] is the same for ordinary plans and for those of recipes, whose
//! applying and reporting are in `confirm_recipe`.

use std::time::Instant;

use serde::Serialize;

use super::context::Context;
use super::exit::Exit;
use super::prompt::{Alternative, Reply};
use super::view::Timing;
use super::{json, prompt, view};
use crate::home::Home;
use crate::ops::share::push::{DuePush, PushOptions, plan_push, pushes_due};
use crate::plan::Plan;
use crate::plan::apply::Outcome;
use crate::plan::change::Change;
use crate::plan::consent::{Confirmable, Consent, ConsentDecision};
use crate::util::error::Result;
use crate::util::notice::{Need, Warning};

/// The answer to whether a plan may be applied.
pub(super) enum Answer {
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
pub(super) struct Decided<'a> {
    outcome: Outcome<'a>,
    /// Whether a person was asked, and said no.
    declined: bool,
    /// Whether a question was asked, which has shown the plan's own needs.
    was_asked: bool,
}

impl Decided<'_> {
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
    Decided(Box<Decided<'a>>),
    /// The person has chosen this alternative, and nothing has been applied.
    Other(T),
}

impl Context<'_> {
    /// Has `show` print `plan`, prints its warnings, and finds out whether it may be applied.
    pub(super) fn seek_consent(
        &self,
        plan: &impl Confirmable,
        question: &str,
        show: impl FnOnce(Timing),
    ) -> Result<Answer> {
        let ui = self.ui;
        let flags = self.consent_flags();
        let has_consent = flags.covers(plan);
        let can_be_silent = has_consent && !flags.dry_run && !plan.has_unapproved_commands();
        if !(ui.quiet && can_be_silent) {
            let is_for_later = flags.dry_run || !(has_consent || ui.interactive);
            show(if is_for_later {
                Timing::Later
            } else {
                Timing::Now
            });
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
        if !has_consent && !prompt::confirm(question)? {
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

    /// Prints those of `warnings` that are not among the ones `shown` with the plan.
    pub(super) fn warn_of_news(&self, warnings: &[Warning], shown: &[Warning]) {
        for warning in warnings {
            if !shown.contains(warning) {
                self.ui.warn(&warning.message);
            }
        }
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
        view::plan::show(ui, &plan, Timing::Now);
        ui.warnings(plan.warnings());
        ui.flush_for_prompt();
        ui.needs(plan.needs());
        let decided = match prompt::confirm_or(question_about(&plan), alternatives)? {
            Reply::Other(choice) => return Ok(Offered::Other(choice)),
            Reply::Yes => self.apply_agreed(plan)?,
            Reply::No => Decided {
                outcome: Outcome::unapplied(plan),
                declined: true,
                was_asked: true,
            },
        };
        Ok(Offered::Decided(Box::new(decided)))
    }

    /// Applies a plan that a person has just agreed to.
    pub(super) fn apply_agreed<'a>(&self, plan: Plan<'a>) -> Result<Decided<'a>> {
        Ok(Decided {
            outcome: self.apply(plan, Consent::ToPlan)?,
            declined: false,
            was_asked: true,
        })
    }

    /// Shows `plan`, and applies it if there is consent.
    pub(super) fn decide<'a>(&self, plan: Plan<'a>) -> Result<Decided<'a>> {
        let ui = self.ui;
        if let Some(recording) = &ui.recording {
            recording
                .plan
                .replace((!plan.changes().is_empty()).then(|| plan.id().into()));
        }
        let question = question_about(&plan);
        let answer = self.seek_consent(&plan, question, |timing| {
            // The terminal interface passes the plan's id on by itself, so it need not be shown.
            let timing = if ui.recording.is_some() {
                Timing::Now
            } else {
                timing
            };
            view::plan::show(ui, &plan, timing);
        })?;

        let mut decided = Decided {
            outcome: Outcome::unapplied(plan),
            declined: false,
            was_asked: false,
        };
        match answer {
            Answer::OnlyShown => {}
            Answer::Refused(need) => decided.outcome.needs.push(need),
            Answer::Declined => {
                decided.declined = true;
                decided.was_asked = true;
            }
            Answer::Given { consent, was_asked } => {
                decided.outcome = self.apply(decided.outcome.plan, consent)?;
                decided.was_asked = was_asked;
            }
        }
        Ok(decided)
    }

    fn apply<'a>(&self, plan: Plan<'a>, consent: Consent) -> Result<Outcome<'a>> {
        let ui = self.ui;
        let shown_id = plan.id().to_owned();
        let shown_warnings = plan.warnings().to_vec();
        let began = Instant::now();
        let outcome = plan.apply(consent)?;
        self.warn_of_news(outcome.plan.warnings(), &shown_warnings);
        if !ui.quiet {
            if outcome.plan.id() != shown_id {
                ui.out("Something changed meanwhile, and the plan became:");
                view::plan::show(ui, &outcome.plan, Timing::Now);
            }
            view::plan::show_outcome(ui, &outcome, began.elapsed());
        }
        Ok(outcome)
    }

    /// Reports what came of a plan, and what follows from it: a push, and a sync.
    pub(super) fn conclude(
        &self,
        home: &Home,
        decided: &Decided<'_>,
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
            ui.warn(format_args!(
                "the change is made, but not pushed: {error}; {}",
                error.hint()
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
    pub(super) fn report(&self, decided: &Decided<'_>, more: impl Serialize) -> Result<Exit> {
        let ui = self.ui;
        let Decided {
            outcome,
            declined,
            was_asked,
        } = decided;
        let plan = &outcome.plan;
        let all_needs = [plan.needs(), &outcome.needs].concat();
        if ui.json {
            ui.print_json(&json::Changed {
                plan: json::PlanFields {
                    id: plan.id(),
                    changes: plan.changes(),
                    membership: plan.membership(),
                    impact: plan.impact(),
                },
                applied: outcome.applied,
                operation: outcome.operation,
                needs: ui.next_steps(&all_needs),
                warnings: plan.warnings(),
                more,
            })?;
        }
        if !was_asked {
            ui.needs(plan.needs());
        }
        ui.needs(&outcome.needs);

        if self.global.dry_run {
            // A dry run fails only if it could not tell what the real one would do.
            let is_valid = !plan.is_stopped() && outcome.needs.is_empty() && !plan.is_uncertain();
            return Ok(Exit::done_if(is_valid));
        }
        Ok(Exit::done_if(all_needs.is_empty() && !declined))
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

fn question_about(plan: &Plan<'_>) -> &'static str {
    if plan.needs().is_empty() {
        "Apply this plan?"
    } else {
        "Apply this plan, without those?"
    }
}
