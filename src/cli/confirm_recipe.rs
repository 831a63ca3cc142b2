//! Applies and reports the plan of a recipe command. Consent is sought as for any plan, in
//! `confirm`.

use super::confirm::Answer;
use super::context::Context;
use super::exit::Exit;
use super::view::recipe;
use super::{json, prompt};
use crate::plan::consent::Confirmable;
use crate::recipe::commands::outcome::RecipeOutcome;
use crate::recipe::commands::plan::RecipePlan;
use crate::util::error::Result;

/// A recipe's plan that has been shown and, with consent, applied.
pub(super) struct DecidedRecipe {
    plan: json::RecipePlanFields,
    pub(super) outcome: RecipeOutcome,
    exit: Exit,
}

impl Context<'_> {
    /// Shows, confirms, applies and reports `plan`.
    pub(super) fn carry_out_recipe(&self, plan: RecipePlan<'_>) -> Result<Exit> {
        self.report_recipe(&self.decide_recipe(plan)?)
    }

    /// Shows `plan`, and applies it if there is consent.
    pub(super) fn decide_recipe(&self, mut plan: RecipePlan<'_>) -> Result<DecidedRecipe> {
        let ui = self.ui;
        // Hints may repeat a `--value` once a skill has said that it is no secret.
        let is_public = |pair: &str| {
            pair.split_once('=')
                .is_some_and(|(name, _)| plan.is_public(name))
        };
        ui.concealed.borrow_mut().retain(|pair| !is_public(pair));

        let answer = self.seek_consent(&plan, "Apply this plan?", |timing| {
            recipe::plan(ui, &plan, timing);
        })?;
        let fields = json::RecipePlanFields {
            id: plan.id().into(),
            changes: plan.files().into(),
            steps: plan.steps().into(),
            commands: plan.commands().into(),
        };
        let mut outcome = RecipeOutcome {
            warnings: plan.warnings().into(),
            ..RecipeOutcome::default()
        };
        let mut exit = Exit::Attention;
        match answer {
            Answer::OnlyShown => {
                outcome.needs = plan.needs().into();
                exit = Exit::done_if(!plan.is_stopped());
            }
            Answer::Refused(need) => outcome.needs.push(need),
            Answer::Declined => {}
            Answer::Given { consent, was_asked } => {
                if was_asked {
                    plan.approve_commands();
                }
                let shown_warnings = outcome.warnings;
                outcome = plan.apply(consent, &prompt::cancellation()?)?;
                self.warn_of_news(&outcome.warnings, &shown_warnings);
                recipe::outcome(ui, &outcome);
                exit = Exit::done_if(outcome.needs.is_empty());
            }
        }
        Ok(DecidedRecipe {
            plan: fields,
            outcome,
            exit,
        })
    }

    /// Prints the JSON and the needs of a plan that has been decided on, and returns the exit
    /// status.
    pub(super) fn report_recipe(&self, decided: &DecidedRecipe) -> Result<Exit> {
        let DecidedRecipe {
            plan,
            outcome,
            exit,
        } = decided;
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
