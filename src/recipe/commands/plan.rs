//! A recipe command's plan, which is a rehearsal of the very work that it will do.

use std::collections::BTreeSet;
use std::time::Duration;

use super::notes::Notes;
use super::recovery::Interrupted;
use super::rollback::Rollback;
use super::transaction::Transaction;
use super::verify::VerifiedSkill;
use super::{RecipeContext, recovery};
use crate::folder::STATE_FOLDER;
use crate::folder::compare::FileChange;
use crate::object::TreePath;
use crate::plan::consent::{Confirmable, Consent, stale_plan};
use crate::platform::process::Cancellation;
use crate::recipe::preview::preview;
use crate::recipe::session::{
    Interpreter, Live, RecipeCommand, RecipeSkill, RecipeStep, RecipeTest, Transcript,
};
use crate::recipe::snapshot::Snapshotter;
use crate::store::{FileLock, OperationId};
use crate::util::code::Code;
use crate::util::error::{Error, Result};
use crate::util::notice::{Need, Warning, pluralize};
use crate::util::path::RealPath;

const TIMEOUT: Duration = Duration::from_secs(600);

/// One command's work.
pub(crate) trait Job {
    fn message(&self) -> String;

    /// The skills whose steps it goes through.
    fn skills(&self) -> Vec<&RecipeSkill>;

    fn rehearse(&self, context: &RecipeContext<'_>) -> Result<DryRun>;

    fn perform(&self, run: &mut Run<'_>) -> Result<()>;

    /// Whether it takes an interrupted run back, which any other job needs to have done first.
    fn is_recovery(&self) -> bool {
        false
    }

    /// Whether it changes nothing but scratch copies, apart from what its commands do.
    fn only_looks(&self) -> bool {
        false
    }
}

/// What a job would do.
#[derive(Default)]
pub(crate) struct DryRun {
    pub(crate) transcript: Transcript,
    pub(crate) files: Vec<FileChange>,
    /// The paths that its snapshot must cover.
    pub(crate) named: BTreeSet<TreePath>,
    /// The data that an upgrade's descriptions declare.
    pub(crate) data: BTreeSet<TreePath>,
    /// The files that it writes, and that then hold a secret.
    pub(crate) private: Vec<TreePath>,
    /// Stands for all that it would write, our own records included. Unset if that is nothing.
    pub(crate) digest: Option<blake3::Hash>,
}

impl DryRun {
    pub(crate) fn of(
        mut session: Interpreter<'_>,
        work: impl FnOnce(&mut Interpreter<'_>) -> Result<()>,
    ) -> Result<Self> {
        let earlier = session.records.clone();
        work(&mut session).and_then(|()| session.settle())?;
        let (changes, mut digest) = (session.tree.changes(), blake3::Hasher::new());
        for (path, sides) in changes {
            digest.update(
                serde_json::json!([
                    path,
                    sides.each_ref().map(|side| side.as_ref().map(|file| file.node()))
                ])
                .to_string()
                .as_bytes(),
            );
        }
        let is_private =
            |path: &TreePath| earlier.is_private(path) || session.records.is_private(path);
        let shown = changes.iter().filter(|(path, _)| !path.as_ref().starts_with(STATE_FOLDER));
        let files = shown
            .map(|(path, sides)| {
                preview(path, sides, is_private(path), &session.transcript.secrets)
            })
            .collect();
        let private =
            changes.keys().filter(|path| session.records.is_private(path)).cloned().collect();
        let (named, digest) = (
            changes.keys().cloned().chain(session.named).collect(),
            (!changes.is_empty()).then(|| digest.finalize()),
        );
        Ok(Self {
            transcript: session.transcript,
            files,
            named,
            data: BTreeSet::new(),
            private,
            digest,
        })
    }
}

/// A job that has consent, and the project to itself.
pub(crate) struct Run<'r> {
    pub(crate) context: &'r RecipeContext<'r>,
    pub(crate) rehearsal: &'r DryRun,
    pub(crate) message: String,
    pub(crate) cancellation: &'r Cancellation,
    pub(crate) notes: Notes,
    pub(crate) outcome: RecipeOutcome,
}

impl<'r> Run<'r> {
    pub(crate) fn live<'s>(&self, surveyor: &'s Snapshotter<'s>) -> Live<'s>
    where
        'r: 's,
    {
        let RecipeContext { home, options, .. } = self.context;
        Live {
            environment: &home.environment,
            surveyor,
            timeout: options.timeout.unwrap_or(TIMEOUT),
            cancellation: self.cancellation,
            progress: home.progress(),
            approved: (!options.allow_commands).then_some(&self.rehearsal.transcript.commands),
        }
    }

    /// Does `work` in the project, and restores that if it fails.
    pub(crate) fn in_place(
        &mut self,
        work: impl FnOnce(&mut Interpreter<'_>, &mut Transaction<'_>) -> Result<()>,
    ) -> Result<()> {
        let context = self.context;
        let surveyor = Snapshotter::new(&context.home.store, &context.root)?;
        let mut session = context.session(Some(self.live(&surveyor)))?;
        let mut transaction =
            Transaction::begin(context, &surveyor, &mut self.notes, &self.message, self.rehearsal)?;
        session.journal = Some(transaction.journal.clone());
        let done = work(&mut session, &mut transaction)
            .and_then(|()| session.check_cancellation())
            .and_then(|()| session.settle());
        match done.and_then(|()| transaction.commit(&session.records)) {
            Ok(operation) => {
                (self.outcome.applied, self.outcome.operation) =
                    (operation.is_some() || !session.transcript.commands.is_empty(), operation);
                self.outcome.take(session.transcript);
            }
            Err(error) => {
                let rollback = transaction.roll_back(&error)?;
                let message = rollback_message(&rollback, &session.transcript.commands);
                session.transcript.notices.needs.retain(|need| need.code == Code::TestFailed);
                self.outcome.take(session.transcript);
                self.outcome.fail(&error);
                self.outcome.needs.push(Need::manual(Code::Restored, message));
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
        let list: Vec<_> = commands.iter().map(|listed| format!("`{}`", listed.command)).collect();
        message += if rollback.is_complete() { ", apart from" } else { ", and for" };
        message += &format!(" whatever these commands did outside it: {}", list.join(", "));
    }
    if let Some(id) = rollback.operation {
        message += &format!(
            "; if you edited it meanwhile, `skillstow undo {id}` brings back all that was displaced"
        );
    }
    message
}

/// What came of a recipe command.
#[derive(Clone, Debug, Default)]
pub(crate) struct RecipeOutcome {
    /// Whether it has changed a project, and that stands.
    pub(crate) applied: bool,
    /// Whether it failed, and the project has been put back.
    pub(crate) restored: bool,
    /// Set if `undo` can revert it.
    pub(crate) operation: Option<OperationId>,
    pub(crate) steps: Vec<RecipeStep>,
    /// Those that were run.
    pub(crate) commands: Vec<RecipeCommand>,
    pub(crate) tests: Vec<RecipeTest>,
    pub(crate) verified: Vec<VerifiedSkill>,
    /// All that failed or is left undone.
    pub(crate) needs: Vec<Need>,
    pub(crate) warnings: Vec<Warning>,
}

impl RecipeOutcome {
    pub(crate) fn take(&mut self, transcript: Transcript) {
        self.steps.extend(transcript.steps);
        self.commands.extend(transcript.commands);
        self.tests.extend(transcript.tests);
        self.needs.extend(transcript.notices.needs);
        self.warnings.extend(transcript.notices.warnings);
    }

    pub(crate) fn fail(&mut self, error: &Error) {
        self.needs.push(
            error
                .need()
                .cloned()
                .unwrap_or_else(|| Need::manual(Code::Failed, error.with_next_step())),
        );
    }
}

/// What a recipe command would do. Nothing happens until [`RecipePlan::apply`].
pub(crate) struct RecipePlan<'a> {
    context: RecipeContext<'a>,
    job: Box<dyn Job>,
    rehearsal: DryRun,
    /// The commands that have no consent yet.
    unapproved: Vec<RecipeCommand>,
    id: String,
}

impl<'a> RecipeContext<'a> {
    pub(crate) fn plan(mut self, job: impl Job + 'static) -> Result<RecipePlan<'a>> {
        self.inputs.offer_to(&job.skills())?;
        if !job.is_recovery()
            && let Some(interrupted) = Interrupted::find(&self)?
        {
            interrupted.require_no_decision()?;
        }
        let mut plan = RecipePlan {
            context: self,
            job: Box::new(job),
            rehearsal: DryRun::default(),
            unapproved: Vec::new(),
            id: String::new(),
        };
        plan.rehearse().map(|()| plan)
    }

    /// On the folder itself, so that it keeps other homes out too, and leaves no trace.
    pub(crate) fn lock_project(&self) -> Result<FileLock> {
        FileLock::on(fs_err::File::open(&*self.root)?.into(), &self.root, self.home.progress())
    }

    pub(crate) fn notes(&self) -> Result<Notes> {
        Notes::load(self.home.store.layout(), &self.root)
    }
}

impl RecipePlan<'_> {
    fn rehearse(&mut self) -> Result<()> {
        let (options, notes) = (&self.context.options, self.context.notes()?);
        self.rehearsal = self.job.rehearse(&self.context)?;
        let Transcript { lacking, notices, commands, .. } = &mut self.rehearsal.transcript;
        if !options.defer && !lacking.is_empty() {
            notices.needs.clear();
            for (name, question) in lacking {
                let how = format!(
                    "give it with `--value {name}=VALUE` or `{}`, or leave its steps undone with `--defer`",
                    name.variable()
                );
                notices.stop(Need::manual(
                    Code::Value,
                    format!("the value `{name}` is needed ({question}); {how}"),
                ));
            }
        }
        for name in self.context.inputs.unused() {
            notices.warn(
                Code::UnusedValue,
                format!("no step of this plan asks for the value `{name}`"),
            );
        }
        for path in self.context.repository().iter().flat_map(|checkout| {
            self.rehearsal
                .private
                .iter()
                .filter(|path| !checkout.ignores(&self.context.root.join(path)))
        }) {
            notices.warn(
                Code::NotIgnored,
                format!("`{path}` holds a secret, and git does not ignore it"),
            );
        }
        if let Some(running) = notes.running.as_ref().filter(|_| !self.job.is_recovery()) {
            notices.warn(Code::Unfinished, format!("“{}” is still at work, or was interrupted; the real run first takes back what that changed", running.message));
        }
        self.unapproved = commands
            .iter()
            .filter(|command| !options.allow_commands && !notes.allows(command))
            .cloned()
            .collect();
        let subjects =
            Vec::from_iter(commands.iter().map(|command| [&command.subject, &command.command]));
        let all = serde_json::json!([
            self.context.root,
            self.job.message(),
            self.rehearsal.digest.map(|digest| digest.to_string()),
            subjects
        ]);
        self.id = blake3::Hash::from(blake3::derive_key(
            "skillstow recipe plan v1",
            all.to_string().as_bytes(),
        ))
        .to_string();
        Ok(())
    }

    /// The project's folder.
    pub(crate) fn root(&self) -> &RealPath {
        &self.context.root
    }

    /// What it is, in a few words.
    pub(crate) fn message(&self) -> String {
        self.job.message()
    }

    pub(crate) fn steps(&self) -> &[RecipeStep] {
        &self.rehearsal.transcript.steps
    }

    /// The changes that can be told without running a command. They show no secret.
    pub(crate) fn files(&self) -> &[FileChange] {
        &self.rehearsal.files
    }

    pub(crate) fn commands(&self) -> &[RecipeCommand] {
        &self.rehearsal.transcript.commands
    }

    /// Says that a person has allowed those. It is remembered once they run.
    pub(crate) fn approve_commands(&mut self) {
        self.unapproved.clear();
    }

    /// Whether it writes nothing and runs nothing.
    pub(crate) fn is_empty(&self) -> bool {
        self.rehearsal.digest.is_none() && self.commands().is_empty()
    }

    pub(crate) fn changes_project(&self) -> bool {
        !self.job.only_looks()
    }

    /// Whether a skill has asked for this value as one that is no secret.
    pub(crate) fn is_public(&self, name: &str) -> bool {
        let key = self.context.inputs.key_of(name);
        key.is_some_and(|key| self.rehearsal.transcript.public.contains(key))
    }

    /// The need that keeps it from being applied for want of consent to its commands.
    fn lacking_consent(&self) -> Option<Need> {
        let message = format!(
            "nothing was done: {} would be run, which `--yes` does not allow",
            pluralize(self.unapproved.len(), "command")
        );
        (!self.unapproved.is_empty())
            .then(|| Need::rerun(Code::Commands, message, &["--allow-commands"]))
    }

    /// Does the work. A failure or a cancellation restores the project, and is among the outcome's needs.
    pub(crate) fn apply(
        mut self,
        consent: Consent,
        cancellation: &Cancellation,
    ) -> Result<RecipeOutcome> {
        let refusal = |needs| Ok(RecipeOutcome { needs, ..RecipeOutcome::default() });
        if self.is_stopped() || !self.unapproved.is_empty() {
            return refusal(self.needs().iter().cloned().chain(self.lacking_consent()).collect());
        }
        let _lock = self.context.lock_project()?;
        let mut warnings = Vec::new();
        if !self.job.is_recovery() {
            warnings.extend(recovery::recover(&self.context)?);
        } else if self.context.notes()?.running.is_some() {
            recovery::stop_leftover_commands(&self.context);
        }
        let (id, approved) = (self.id.clone(), self.commands().to_vec());
        self.rehearse()?;
        let has_news =
            self.is_stopped() || self.unapproved.iter().any(|command| !approved.contains(command));
        if has_news || (consent == Consent::ToPlan && id != self.id) {
            return refusal(vec![stale_plan()]);
        } else if self.is_empty() && !self.job.only_looks() {
            return refusal(self.needs().to_vec());
        }
        let Self { context, job, rehearsal, .. } = &self;
        let (mut notes, outcome) =
            (context.notes()?, RecipeOutcome { warnings, ..RecipeOutcome::default() });
        if !rehearsal.transcript.commands.is_empty() {
            notes.allow(&rehearsal.transcript.commands);
            notes.save(context.home.store.layout())?;
        }
        let mut run =
            Run { context, rehearsal, message: job.message(), cancellation, notes, outcome };
        job.perform(&mut run).map(|()| run.outcome)
    }
}

impl Confirmable for RecipePlan<'_> {
    /// Returns 64 hex digits, equal for two plans only if they write the same and run the same.
    fn id(&self) -> &str {
        &self.id
    }

    fn needs(&self) -> &[Need] {
        &self.rehearsal.transcript.notices.needs
    }

    fn warnings(&self) -> &[Warning] {
        &self.rehearsal.transcript.notices.warnings
    }

    fn is_stopped(&self) -> bool {
        self.rehearsal.transcript.notices.stops
    }

    /// A plan that changes no project needs consent only for its commands.
    fn needs_consent(&self) -> bool {
        self.changes_project() && !self.is_empty()
    }

    fn has_unapproved_commands(&self) -> bool {
        !self.unapproved.is_empty()
    }
}
