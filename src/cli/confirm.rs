//! The path of every change: show the plan, get consent, apply it, and say what is left.

use std::time::Instant;

use serde::Serialize;
use serde_json::{Map, Value, json};
use skillstow::{Change, Consent, Home, Need, OperationId, Plan, Result, SyncOptions, Warning};

use super::Exit;
use super::context::Context;
use super::view;

#[derive(Serialize)]
struct Report<'a> {
    plan: Value,
    applied: bool,
    operation: Option<OperationId>,
    needs: Vec<Value>,
    warnings: &'a [Warning],
    #[serde(flatten)]
    extra: Map<String, Value>,
}

/// How a plan fared.
pub(super) struct Fate<'a> {
    plan: Plan<'a>,
    operation: Option<OperationId>,
    /// Besides the plan's own.
    needs: Vec<Need>,
    declined: bool,
}

impl Context<'_> {
    /// Carries `plan` through. The fields of `extra` join the JSON.
    pub(super) fn carry_out(&self, home: &Home, plan: Plan<'_>, extra: Value) -> Result<Exit> {
        let fate = self.decide(plan)?;
        let exit = self.report(&fate, extra)?;
        if fate.operation.is_none() || fate.plan.impact().is_empty() {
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
        let mut deployment = self.decide(home.plan_sync(SyncOptions::default())?)?;
        // The command itself is done, so it is no failure to leave this for later.
        deployment.declined = false;
        Ok(if self.report(&deployment, Value::Null)? == Exit::Done {
            exit
        } else {
            Exit::Attention
        })
    }

    /// Ends a command that needs a flag before it can even plan.
    pub(super) fn refuse(&self, need: Need, extra: Value) -> Result<Exit> {
        let needs = [need];
        self.print_report(json!({"id": null, "changes": []}), None, &needs, &[], extra)?;
        self.ui.needs(&needs);
        Ok(Exit::Attention)
    }

    fn decide<'a>(&self, plan: Plan<'a>) -> Result<Fate<'a>> {
        let (ui, global) = (self.ui, self.global);
        let mut fate = Fate { plan, operation: None, needs: Vec::new(), declined: false };
        let is_empty = fate.plan.changes().is_empty();
        let has_consent = global.yes || global.plan.is_some();
        if !(ui.quiet && has_consent && !global.dry_run) {
            view::plan::show(ui, &fate.plan, global.dry_run || !(has_consent || ui.interactive));
        }
        fate.plan.warnings().iter().for_each(|warning| ui.warn(&warning.message));
        let consent = match &global.plan {
            _ if fate.plan.is_stopped() => return Ok(fate),
            Some(id) if !fate.plan.id().starts_with(id) => {
                let message = format!(
                    "the plan is now {:.12}, not {id}, so nothing was done",
                    fate.plan.id()
                );
                fate.needs.push(Need::rerun("stale-plan", message, &["--dry-run"]));
                return Ok(fate);
            }
            _ if global.dry_run => return Ok(fate),
            Some(_) => Consent::ToPlan,
            None if global.yes || is_empty => Consent::ToCommand,
            None if !ui.interactive => {
                fate.needs.push(Need::rerun(
                    "consent",
                    "nothing was changed: this plan needs `--yes`",
                    &["--yes"],
                ));
                return Ok(fate);
            }
            None if self.confirm(fate.plan.needs())? => Consent::ToPlan,
            None => return Ok(Fate { declined: true, ..fate }),
        };

        ui.flush();
        let (shown, began) = (fate.plan.id().to_owned(), Instant::now());
        let outcome = fate.plan.apply(consent)?;
        if !ui.quiet {
            if outcome.plan.id() != shown {
                ui.out("Another command came first, and the plan became:");
                view::plan::show(ui, &outcome.plan, false);
            }
            view::plan::show_outcome(ui, &outcome, began.elapsed());
        }
        Ok(Fate {
            plan: outcome.plan,
            operation: outcome.operation,
            needs: outcome.needs,
            declined: false,
        })
    }

    fn confirm(&self, left_undone: &[Need]) -> Result<bool> {
        self.ui.flush_for_prompt();
        let prompt = match left_undone.len() {
            0 => "Apply this plan?".into(),
            count => {
                format!("Apply this plan? It leaves {} undone.", skillstow::counted(count, "thing"))
            }
        };
        answer(dialoguer::Confirm::new().with_prompt(prompt).default(false).interact_opt())
            .map(|yes| yes == Some(true))
    }

    fn report(&self, fate: &Fate<'_>, extra: Value) -> Result<Exit> {
        let Fate { plan, operation, declined, .. } = fate;
        let needs = [plan.needs(), &fate.needs].concat();
        if self.ui.json {
            let changes: &[Change] = plan.changes();
            self.print_report(
                json!({"id": plan.id(), "changes": changes, "impact": plan.impact()}),
                *operation,
                &needs,
                plan.warnings(),
                extra,
            )?;
        }
        self.ui.needs(plan.needs());
        self.ui.needs(&fate.needs);
        // A dry run fails only if it could not tell what the real one would do.
        let is_valid = !plan.is_stopped()
            && fate.needs.is_empty()
            && needs.iter().all(|need| need.code != "could-not-check");
        Ok(Exit::done_if(if self.global.dry_run {
            is_valid
        } else {
            needs.is_empty() && !declined
        }))
    }

    fn print_report(
        &self,
        plan: Value,
        operation: Option<OperationId>,
        needs: &[Need],
        warnings: &[Warning],
        extra: Value,
    ) -> Result<()> {
        let need = |need: &Need| json!({"code": need.code, "message": need.message, "command": self.ui.command(&need.remedy)});
        let extra = if let Value::Object(fields) = extra { fields } else { Map::new() };
        let report = Report {
            plan,
            applied: operation.is_some(),
            operation,
            needs: needs.iter().map(need).collect(),
            warnings,
            extra,
        };
        self.ui.print_json(&report).map(drop)
    }
}

/// A prompt's answer, or `None` if it was dismissed.
pub(super) fn answer<T>(result: dialoguer::Result<Option<T>>) -> Result<Option<T>> {
    // A prompt hides the cursor, and leaves it so after Ctrl-C.
    let _ = dialoguer::console::Term::stderr().show_cursor();
    match result.map_err(std::io::Error::from) {
        Err(error) if error.kind() == std::io::ErrorKind::Interrupted => Ok(None),
        result => Ok(result?),
    }
}
