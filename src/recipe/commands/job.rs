//! Defines the work of one recipe command, and runs it so that a failure restores the project.

use std::time::Duration;

use itertools::Itertools as _;

use super::context::RecipeContext;
use super::dry_run::DryRun;
use super::notes::Notes;
use super::outcome::RecipeOutcome;
use super::rollback::Rollback;
use super::transaction::Transaction;
use crate::platform::process::Cancellation;
use crate::recipe::interpreter::{Interpreter, Live};
use crate::recipe::skill::RecipeSkill;
use crate::recipe::snapshot::Snapshotter;
use crate::recipe::transcript::RecipeCommand;
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::Need;

/// The time that each command may take without `--timeout`.
const TIMEOUT: Duration = Duration::from_secs(600);

/// The work of one recipe command. A plan calls [`Self::dry_run`] to show it, and again with the
/// project locked to see that nothing has changed. Then it calls [`Self::perform`].
pub(super) trait Job {
    /// Says what the job does in a few words, for the plan and the operation log.
    fn message(&self) -> String;

    /// Returns the skills whose steps the job goes through.
    fn skills(&self) -> Vec<&RecipeSkill>;

    fn dry_run(&self, context: &RecipeContext<'_>) -> Result<DryRun>;

    fn perform(&self, run: &mut Run<'_>) -> Result<()>;

    /// Whether it takes an interrupted run back, which any other job needs to have done first.
    fn is_recovery(&self) -> bool {
        false
    }

    /// Whether it changes nothing but scratch copies, apart from what its commands do.
    fn is_read_only(&self) -> bool {
        false
    }
}

/// The real run of a job. It has consent, and holds the project's lock.
pub(super) struct Run<'r> {
    pub(super) context: &'r RecipeContext<'r>,
    pub(super) dry_run: &'r DryRun,
    pub(super) message: String,
    pub(super) cancellation: &'r Cancellation,
    pub(super) notes: Notes,
    pub(super) outcome: RecipeOutcome,
}

impl<'r> Run<'r> {
    /// Returns what an interpreter needs to run this job's commands.
    pub(super) fn live<'s>(&self, snapshotter: &'s Snapshotter<'s>) -> Live<'s>
    where
        'r: 's,
    {
        let RecipeContext { home, options, .. } = self.context;
        Live {
            environment: &home.environment,
            snapshotter,
            timeout: options.timeout.unwrap_or(TIMEOUT),
            cancellation: self.cancellation,
            progress: home.progress(),
            approved: (!options.allow_commands).then_some(&self.dry_run.transcript.commands),
        }
    }

    /// Does `work` in the project within a transaction. If it fails, the project is restored and
    /// the failure is put in the outcome.
    pub(super) fn in_place(
        &mut self,
        work: impl FnOnce(&mut Interpreter<'_>, &mut Transaction<'_>) -> Result<()>,
    ) -> Result<()> {
        let context = self.context;
        let snapshotter = Snapshotter::new(&context.home.store, &context.root)?;
        let mut interpreter = context.interpreter(Some(self.live(&snapshotter)))?;
        let mut transaction = Transaction::begin(
            context,
            &snapshotter,
            &mut self.notes,
            &self.message,
            self.dry_run,
        )?;
        interpreter.journal = Some(transaction.journal.clone());

        let committed = work(&mut interpreter, &mut transaction).and_then(|()| {
            interpreter.check_cancellation()?;
            interpreter.save()?;
            transaction.commit(&interpreter.records)
        });
        match committed {
            Ok(operation) => {
                self.outcome.applied =
                    operation.is_some() || !interpreter.transcript.commands.is_empty();
                self.outcome.operation = operation;
                self.outcome.take(interpreter.transcript);
            }
            Err(error) => {
                let needs = &mut interpreter.transcript.notices.needs;
                needs.retain(|need| need.code == Code::TestFailed);
                let rollback = transaction.roll_back(&mut interpreter, &error)?;
                let message = rollback_message(&rollback, &interpreter.transcript.commands);
                self.outcome.take(interpreter.transcript);
                self.outcome.fail(&error);
                self.outcome
                    .needs
                    .push(Need::manual(Code::Restored, message));
                self.outcome.restored = true;
            }
        }
        Ok(())
    }
}

/// Says how much of a failed run has been taken back. `commands` are those that it ran.
fn rollback_message(rollback: &Rollback, commands: &[RecipeCommand]) -> String {
    let mut message = if rollback.is_complete() {
        "the project is as it was".to_owned()
    } else {
        format!("the project is restored{}", rollback.exceptions())
    };
    if !commands.is_empty() {
        let list = commands
            .iter()
            .map(|listed| format!("`{}`", listed.command))
            .join(", ");
        message += if rollback.is_complete() {
            ", apart from"
        } else {
            ", and for"
        };
        message += &format!(" whatever these commands did outside it: {list}");
    }
    if rollback.has_built_again {
        message += "; those that install or build have run again, on the restored files";
    }
    if let Some(id) = rollback.operation {
        message += &format!(
            "; if you edited it meanwhile, `skillstow undo {id}` brings back all that was \
             displaced"
        );
    }
    message
}
