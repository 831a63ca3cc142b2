//! The path of a recipe command: its plan, consent to that and to its commands, and what came of it.

use super::context::Context;
use super::view::recipe;
use super::{Exit, json, prompt};
use crate::plan::consent::{Consent, ConsentDecision};
use crate::recipe::commands::plan::{RecipeOutcome, RecipePlan};
use crate::util::error::Result;
use crate::util::notice::Need;

/// How a recipe's plan fared.
pub(super) struct Fate {
    plan: json::RecipePlanFields,
    pub(super) outcome: RecipeOutcome,
    exit: Exit,
}

impl Context<'_> {
    pub(super) fn carry_out_recipe(&self, plan: RecipePlan<'_>) -> Result<Exit> {
        self.report_recipe(&self.decide_recipe(plan)?)
    }

    pub(super) fn decide_recipe(&self, mut plan: RecipePlan<'_>) -> Result<Fate> {
        let (ui, global) = (self.ui, self.global);
        ui.concealed
            .borrow_mut()
            .retain(|pair| !pair.split_once('=').is_some_and(|(name, _)| plan.is_public(name)));
        let has_consent = self.stance().covers(&plan.proposal());
        let asks_about_commands = self.may_ask() && plan.lacking_consent().is_some();
        if !(ui.quiet && has_consent && !global.dry_run && plan.lacking_consent().is_none()) {
            recipe::plan(ui, &plan, global.dry_run || !(has_consent || ui.interactive));
        }
        let warnings = plan.warnings().to_vec();
        warnings.iter().for_each(|warning| ui.warn(&warning.message));
        let printed = json::RecipePlanFields {
            id: plan.id().into(),
            changes: plan.files().into(),
            steps: plan.steps().into(),
            commands: plan.commands().into(),
        };
        let unapplied = |needs: Vec<Need>, exit| {
            let outcome =
                RecipeOutcome { needs, warnings: warnings.clone(), ..RecipeOutcome::default() };
            Ok(Fate { plan: printed.clone(), outcome, exit })
        };

        let consent = match self.stance().course(&plan.proposal()) {
            ConsentDecision::Leave => {
                return unapplied(plan.needs().into(), Exit::done_if(!plan.is_stopped()));
            }
            ConsentDecision::Refuse(need) => return unapplied(vec![need], Exit::Attention),
            ConsentDecision::Ask => Consent::ToPlan,
            ConsentDecision::Apply(consent) => consent,
        };
        if !has_consent || asks_about_commands {
            ui.flush_for_prompt();
            ui.needs(plan.needs());
            if !(has_consent || prompt::confirm("Apply this plan?")?)
                || (asks_about_commands
                    && !prompt::confirm("Let these commands run, with all your rights?")?)
            {
                return unapplied(Vec::new(), Exit::Attention);
            }
            plan.approve_commands();
        }
        ui.flush();
        let outcome = plan.apply(consent, &prompt::cancellation()?)?;
        outcome
            .warnings
            .iter()
            .filter(|warning| !warnings.contains(warning))
            .for_each(|warning| ui.warn(&warning.message));
        recipe::outcome(ui, &outcome);
        Ok(Fate { plan: printed, exit: Exit::done_if(outcome.needs.is_empty()), outcome })
    }

    pub(super) fn report_recipe(&self, Fate { plan, outcome, exit }: &Fate) -> Result<Exit> {
        self.ui.print_json(&json::RecipeRun {
            plan,
            applied: outcome.applied,
            restored: outcome.restored,
            operation: outcome.operation,
            steps: &outcome.steps,
            commands: &outcome.commands,
            tests: &outcome.tests,
            verified: &outcome.verified,
            needs: self.ui.next_steps(&outcome.needs),
            warnings: &outcome.warnings,
        })?;
        self.ui.needs(&outcome.needs);
        Ok(*exit)
    }
}
