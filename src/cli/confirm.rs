//! The path of every change: show the plan, get consent, apply it, and say what is left.

use std::time::Instant;

use serde::Serialize;

use super::context::Context;
use super::{Exit, json, prompt, view};
use crate::home::Home;
use crate::ops::share::push::{PushOptions, plan_push, pushes_due};
use crate::plan::apply::Outcome;
use crate::plan::change::Change;
use crate::plan::consent::{Consent, ConsentDecision};
use crate::plan::deployment::SyncOptions;
use crate::plan::{Plan, plan_sync};
use crate::store::OperationId;
use crate::util::error::Result;
use crate::util::notice::Need;

/// How a plan fared.
pub(super) struct Fate<'a> {
    plan: Plan<'a>,
    applied: bool,
    moved_head: bool,
    operation: Option<OperationId>,
    /// Besides the plan's own.
    needs: Vec<Need>,
    declined: bool,
    /// A prompt has shown the plan's own needs.
    was_asked: bool,
}

impl Fate<'_> {
    /// Whether the edits that the plan was made for have been stored, or were there already.
    pub(super) fn keeps_edits(&self) -> bool {
        let is_theirs = |change: &Change| matches!(change, Change::Skill(_) | Change::Pin(_));
        (self.applied && self.plan.changes().iter().any(is_theirs))
            || (self.plan.changes().is_empty() && self.plan.needs().is_empty())
    }

    pub(super) fn was_declined(&self) -> bool {
        self.declined
    }

    pub(super) fn plan(&self) -> &Plan<'_> {
        &self.plan
    }
}

impl Context<'_> {
    pub(super) fn carry_out(&self, home: &Home, plan: Plan<'_>) -> Result<Exit> {
        self.carry_out_with(home, plan, json::Alone {})
    }

    /// The fields of `more` join the JSON.
    pub(super) fn carry_out_with(
        &self,
        home: &Home,
        plan: Plan<'_>,
        more: impl Serialize,
    ) -> Result<Exit> {
        self.conclude(home, &self.decide(plan)?, more)
    }

    /// Reports how a plan has fared, and offers what follows from it.
    pub(super) fn conclude(
        &self,
        home: &Home,
        fate: &Fate<'_>,
        more: impl Serialize,
    ) -> Result<Exit> {
        let exit = self.report(fate, more)?;
        if fate.moved_head
            && let Err(error) = self.push_by_policy(home)
        {
            self.ui.warn(format_args!(
                "the change is made, but not pushed: {error}; {}",
                error.hint()
            ));
        }
        if !fate.applied || (fate.plan.impact().is_empty() && !fate.plan.leaves_project_behind()) {
            return Ok(exit);
        }
        if !self.may_ask() {
            self.ui.hint(format_args!(
                "run `{}` to bring the targets in line",
                self.ui.suggest(&["sync"])
            ));
            return Ok(exit);
        }
        self.ui.out("");
        let mut deployment = self.decide(plan_sync(home, SyncOptions::default())?)?;
        // The command itself is done, so it is no failure to leave this for later.
        deployment.declined = false;
        Ok(if self.report(&deployment, json::Alone {})? == Exit::Done {
            exit
        } else {
            Exit::Attention
        })
    }

    fn push_by_policy(&self, home: &Home) -> Result<()> {
        let ui = self.ui;
        for (remote, asks) in pushes_due(home, self.may_ask())? {
            ui.flush_for_prompt();
            if asks && !prompt::confirm(&format!("Push to {remote}?"))? {
                continue;
            }
            let outcome = plan_push(home, Some(&remote), PushOptions::default())?
                .apply(Consent::ToCommand)?;
            ui.needs(&[outcome.plan.needs(), &outcome.needs].concat());
            if outcome.applied && !ui.quiet {
                ui.out(format!("Pushed to {remote}"));
            }
        }
        Ok(())
    }

    /// Ends a command that needs a flag before it can even plan.
    pub(super) fn refuse(&self, need: Need, more: impl Serialize) -> Result<Exit> {
        let needs = [need];
        self.ui.print_json(&json::Refusal {
            plan: json::NoPlan { id: (), changes: [] },
            applied: false,
            operation: (),
            needs: self.ui.next_steps(&needs),
            warnings: &[],
            more,
        })?;
        self.ui.needs(&needs);
        Ok(Exit::Attention)
    }

    pub(super) fn decide<'a>(&self, plan: Plan<'a>) -> Result<Fate<'a>> {
        let (ui, global) = (self.ui, self.global);
        let fate = Fate {
            plan,
            applied: false,
            moved_head: false,
            operation: None,
            needs: Vec::new(),
            declined: false,
            was_asked: false,
        };
        let has_consent = self.stance().covers(&fate.plan.proposal());
        if !(ui.quiet && has_consent && !global.dry_run) {
            let is_for_later = global.dry_run || !(has_consent || ui.interactive);
            view::plan::show(ui, &fate.plan, is_for_later && ui.recording.is_none());
        }
        if let Some(recording) = &ui.recording {
            recording
                .plan
                .replace((!fate.plan.changes().is_empty()).then(|| fate.plan.id().into()));
        }
        fate.plan.warnings().iter().for_each(|warning| ui.warn(&warning.message));
        let consent = match self.stance().course(&fate.plan.proposal()) {
            ConsentDecision::Leave => return Ok(fate),
            ConsentDecision::Refuse(need) => return Ok(Fate { needs: vec![need], ..fate }),
            ConsentDecision::Apply(consent) => consent,
            ConsentDecision::Ask if self.confirm(fate.plan.needs())? => Consent::ToPlan,
            ConsentDecision::Ask => return Ok(Fate { declined: true, was_asked: true, ..fate }),
        };

        ui.flush();
        let (shown, began) = (fate.plan.id().to_owned(), Instant::now());
        let warned = fate.plan.warnings().to_vec();
        let outcome = fate.plan.apply(consent)?;
        let news = outcome.plan.warnings().iter().filter(|warning| !warned.contains(warning));
        news.for_each(|warning| ui.warn(&warning.message));
        if !ui.quiet {
            if outcome.plan.id() != shown {
                ui.out("Something changed meanwhile, and the plan became:");
                view::plan::show(ui, &outcome.plan, false);
            }
            view::plan::show_outcome(ui, &outcome, began.elapsed());
        }
        let Outcome { plan, applied, operation, needs, snapshot, .. } = outcome;
        Ok(Fate {
            plan,
            applied,
            moved_head: snapshot.is_some(),
            operation,
            needs,
            declined: false,
            was_asked: !has_consent,
        })
    }

    fn confirm(&self, left_undone: &[Need]) -> Result<bool> {
        self.ui.flush_for_prompt();
        self.ui.needs(left_undone);
        prompt::confirm(if left_undone.is_empty() {
            "Apply this plan?"
        } else {
            "Apply this plan, without those?"
        })
    }

    pub(super) fn report(&self, fate: &Fate<'_>, more: impl Serialize) -> Result<Exit> {
        let Fate { plan, declined, .. } = fate;
        let needs = [plan.needs(), &fate.needs].concat();
        if self.ui.json {
            self.ui.print_json(&json::Changed {
                plan: json::PlanFields {
                    id: plan.id(),
                    changes: plan.changes(),
                    membership: plan.membership(),
                    impact: plan.impact(),
                },
                applied: fate.applied,
                operation: fate.operation,
                needs: self.ui.next_steps(&needs),
                warnings: plan.warnings(),
                more,
            })?;
        }
        if !fate.was_asked {
            self.ui.needs(plan.needs());
        }
        self.ui.needs(&fate.needs);
        // A dry run fails only if it could not tell what the real one would do.
        let is_valid = !plan.is_stopped() && fate.needs.is_empty() && !plan.is_uncertain();
        Ok(Exit::done_if(if self.global.dry_run {
            is_valid
        } else {
            needs.is_empty() && !declined
        }))
    }
}
