//! Sets an evaluation up, so that a person sees what it takes before anything runs.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;

use super::endpoint_runner::EndpointRunner;
use super::grader::Grader;
use super::page::EvaluationReport;
use super::program_runner::{ProgramOptions, ProgramRunner};
use super::record::{Conditions, Evaluation};
use super::results::{read_suite, report_of};
use super::runner::{Backend, Runner};
use super::sandbox::Sandbox;
use super::suite::{FOLDER, Suite};
use super::trial::Trial;
use crate::catalog::{Catalog, Skill};
use crate::corpus::plan_judge::open_endpoint;
use crate::home::export_guard::refuse_secrets;
use crate::home::lookup::find_tree;
use crate::home::scans::lint_report;
use crate::home::{Home, HomeState};
use crate::net::Endpoint;
use crate::object::TreeId;
use crate::platform::conventions::{SANDBOX, SandboxKind};
use crate::platform::process::Cancellation;
use crate::render::{self, Variants};
use crate::skill::SkillId;
use crate::store::durable::random_token;
use crate::util::code::Code;
use crate::util::document::Versioned as _;
use crate::util::error::{Error, Result};
use crate::util::notice::{Need, Notices, Warning};

const REPEATS: usize = 3;

const MAX_REPEATS: usize = 1000;

const TIMEOUT: Duration = Duration::from_secs(300);

/// What is compared with what, and how.
#[derive(Clone, Debug, Default)]
pub(crate) struct EvalOptions {
    /// Try the version that waits, against the accepted one if there is one.
    pub(crate) pending: bool,
    /// The control, as a skill or a tree. By default it has no skill.
    pub(crate) against: Option<String>,
    /// A suite of the catalog, or a path if it has a `/`.
    pub(crate) suite: Option<String>,
    pub(crate) model: Option<String>,
    /// The endpoint's model that decides statements, in place of the setting `judge`.
    pub(crate) grader: Option<String>,
    /// Overrides the setting `endpoint`.
    pub(crate) endpoint: Option<String>,
    pub(crate) repeats: Option<NonZeroUsize>,
    /// The time limit for each run, and again for each of its checks.
    pub(crate) timeout: Option<Duration>,
    pub(crate) jobs: Option<NonZeroUsize>,
    /// Let the suite's checks run their commands, and Claude Code any.
    pub(crate) allow_commands: bool,
    /// Names of variables that the runner gets.
    pub(crate) variables: Vec<String>,
    /// Paths that a confined run may read.
    pub(crate) exposed: Vec<PathBuf>,
    pub(crate) unconfined: bool,
}

/// An evaluation that has not begun.
pub(crate) struct PreparedEvaluation<'a> {
    home: &'a Home,
    trial: Trial<'a>,
    evaluation: Evaluation,
    warnings: Vec<Warning>,
    may_run_commands: bool,
    /// Why the runs would not be confined, until someone has agreed to that.
    unapproved_exposure: Option<String>,
}

/// Reads the suite and finds the runner. It starts neither.
pub(crate) fn prepare_evaluation<'a>(
    home: &'a Home,
    id: &SkillId,
    runner: Runner,
    options: &EvalOptions,
) -> Result<PreparedEvaluation<'a>> {
    let current = home.current()?;
    let skill = current.catalog.known_skill(id)?;
    let (tree, against) = evaluation_arms(home, &current.catalog, &skill, options)?;
    let suite = suite_for(home, &current, &skill, tree, options.suite.as_deref())?;
    let timeout = options.timeout.unwrap_or(TIMEOUT);
    let repeats = options.repeats.map_or(REPEATS, NonZeroUsize::get);
    if repeats > MAX_REPEATS {
        return Err(Error::invalid(
            format!("{repeats} repeats are too many"),
            format!("give up to {MAX_REPEATS}"),
        ));
    }
    let endpoint = || {
        open_endpoint(
            home,
            &current.settings,
            options.endpoint.as_deref(),
            timeout,
        )
    };
    let backend = open_backend(home, &runner, options, endpoint)?;
    let sandbox = sandbox_for(home, &*backend, options)?;

    let mut notices = Notices::default();
    let starts_programs = runner != Runner::Endpoint || !suite.commands().is_empty();
    let mut unapproved_exposure = None;
    if starts_programs && let Some(why) = sandbox.why_unconfined() {
        let message = format!("runs are not confined, and can reach all your files: {why}");
        notices.warn(Code::Unconfined, message);
        if !options.unconfined {
            unapproved_exposure = Some(why.to_owned());
        }
    }
    let mut grader = None;
    if suite.needs_a_grader() {
        if let Some(model) = options.grader.as_ref().or(current.settings.judge.as_ref()) {
            grader = Some(Grader {
                endpoint: endpoint()?,
                model: model.clone(),
            });
        } else {
            let message = "cases with statements in words will bear no score, \
                unless `--grader` names a model";
            notices.warn(Code::NoGrader, message);
        }
    }

    let evaluation = Evaluation {
        version: Evaluation::VERSION,
        id: format!("{:.12}", random_token()?).parse()?,
        time: Timestamp::now(),
        skill: id.clone(),
        tree,
        against,
        conditions: Conditions {
            suite: suite.digest(),
            runner: runner.kind().into(),
            runner_digest: backend.digest(),
            model: options.model.clone(),
            grader: grader.as_ref().map(|grader| grader.model.clone()),
        },
        confined: sandbox.why_unconfined().is_none(),
        runs: Vec::new(),
    };
    // Both arms bear one name, so that only their content differs. Each is the generic variant.
    let named = |tree| render::alias(&home.store, Variants::of(&home.store, tree)?.generic, id);
    let trial = Trial {
        store: &home.store,
        environment: &home.environment,
        id: id.clone(),
        treatment: named(tree)?,
        control: against.map(named).transpose()?,
        grader,
        jobs: options.jobs.map_or(1, NonZeroUsize::get),
        suite,
        runner,
        backend,
        sandbox,
        repeats,
        timeout,
    };
    Ok(PreparedEvaluation {
        home,
        trial,
        evaluation,
        warnings: notices.warnings,
        may_run_commands: options.allow_commands,
        unapproved_exposure,
    })
}

fn open_backend(
    home: &Home,
    runner: &Runner,
    options: &EvalOptions,
    endpoint: impl FnOnce() -> Result<Endpoint>,
) -> Result<Box<dyn Backend>> {
    match runner {
        Runner::Endpoint => {
            let Some(model) = options.model.clone() else {
                return Err(Error::invalid(
                    "no model is named",
                    "name the endpoint's with `--model NAME`",
                ));
            };
            Ok(Box::new(EndpointRunner {
                endpoint: endpoint()?,
                model,
            }))
        }
        Runner::Command(command) if command.trim().is_empty() => Err(Error::invalid(
            "the runner's command is empty",
            "give one that reads a prompt and prints the answer",
        )),
        Runner::ClaudeCode | Runner::Codex if home.options.offline => Err(Error::invalid(
            "that agent needs the network",
            "run the command without `--offline`",
        )),
        _ => {
            let options = ProgramOptions {
                model: options.model.as_deref(),
                variables: &options.variables,
                allow_commands: options.allow_commands,
            };
            Ok(Box::new(ProgramRunner::new(
                runner,
                &options,
                &home.environment,
            )?))
        }
    }
}

fn sandbox_for(home: &Home, backend: &dyn Backend, options: &EvalOptions) -> Result<Sandbox> {
    let mut exposed = Vec::new();
    for path in &options.exposed {
        exposed.push(home.environment.real_path(path)?.to_path_buf());
    }
    exposed.extend_from_slice(backend.needed_files());
    Ok(if options.unconfined {
        Sandbox::unconfined(&home.environment)
    } else {
        Sandbox::confined(&home.environment, home.store.layout().root(), &exposed)
    })
}

/// Returns the trees of the treatment and the control. An agent follows both, so neither may be known
/// to be unsafe.
fn evaluation_arms(
    home: &Home,
    catalog: &Catalog<'_>,
    skill: &Skill,
    options: &EvalOptions,
) -> Result<(TreeId, Option<TreeId>)> {
    let id = &skill.id;
    let tree = if options.pending {
        skill.pending
    } else {
        skill.accepted.or(skill.pending)
    };
    let tree = tree.ok_or_else(|| {
        let lack = if options.pending {
            "no version that waits"
        } else {
            "been rejected"
        };
        Error::not_found(
            format!("`{id}` has {lack}"),
            format!("see `skillstow show {id}`"),
        )
    })?;
    let against = match &options.against {
        Some(typed) => Some(find_tree(home, typed)?),
        None if options.pending => skill.accepted,
        None => None,
    };
    for tree in against.into_iter().chain([tree]) {
        let findings = &lint_report(home, tree, id)
            .map_err(|error| error.if_damaged("name a tree that this store has"))?
            .findings;
        let blocked = catalog
            .unsafe_by(&catalog.policy()?, tree, findings)?
            .pop()
            .or(catalog.condemned(tree)?);
        let revoked = catalog
            .refused(id, tree, &[])?
            .filter(|need| need.code == Code::Revoked);
        if let Some(need) =
            revoked.or(blocked.map(|exclusion| exclusion.need(id, tree, "was not run")))
        {
            return Err(Error::refused(need, "waive that, if it is no danger"));
        }
        // A runner can read every file, and sends what it reads to a model.
        refuse_secrets(home, catalog, id, tree, "was not run")?;
    }
    Ok((tree, against))
}

/// Reads the suite that was named, or else the catalog's suite for this skill, or else the skill's own.
fn suite_for(
    home: &Home,
    current: &HomeState<'_>,
    skill: &Skill,
    tree: TreeId,
    typed: Option<&str>,
) -> Result<Suite> {
    let suites = current.catalog.suites()?;
    let id = &skill.id;
    let linked = |name: &str| name == id.as_str() || skill.record.curation.suites.contains(name);
    let found: Vec<_> = suites
        .iter()
        .filter(|(name, _)| {
            typed.map_or_else(|| linked(name.as_str()), |typed| typed == name.as_str())
        })
        .collect();
    let open = |suite: TreeId| {
        refuse_secrets(
            home,
            &current.catalog,
            id,
            suite,
            "was not run, for what is in its suite",
        )?;
        Suite::of_tree(&home.store, suite)
    };
    match (&found[..], typed) {
        ([(_, suite)], _) => open(**suite),
        ([], Some(path)) => open(read_suite(home, current, path.as_ref())?),
        ([], None) => Suite::of_skill(&home.store, tree)?.ok_or_else(|| {
            Error::not_found(
                format!("`{id}` has no suite in `{FOLDER}/`, and the catalog has none for it"),
                format!("name one with `--suite`, or run `skillstow eval suite add {id} FOLDER`"),
            )
        }),
        (several, _) => {
            let names: Vec<_> = several.iter().map(|(name, _)| name.as_str()).collect();
            Err(Error::invalid(
                format!("`{id}` has the suites {}", names.join(", ")),
                "choose one with `--suite`",
            ))
        }
    }
}

impl PreparedEvaluation<'_> {
    /// Returns what will be compared. It has no run yet.
    pub(crate) fn evaluation(&self) -> &Evaluation {
        &self.evaluation
    }

    pub(crate) fn case_count(&self) -> usize {
        self.trial.suite.cases.len()
    }

    pub(crate) fn run_count(&self) -> usize {
        self.trial.schedule().len()
    }

    /// Returns the warnings to show before it runs.
    pub(crate) fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// Returns the suite's commands, for as long as they lack consent.
    pub(crate) fn unapproved_commands(&self) -> BTreeSet<String> {
        if self.may_run_commands {
            BTreeSet::new()
        } else {
            self.trial.suite.commands()
        }
    }

    /// Consents to the suite's commands.
    pub(crate) fn approve_commands(&mut self) {
        self.may_run_commands = true;
    }

    /// Whether the runs could reach all of the user's files, and nobody has agreed to that.
    pub(crate) fn needs_consent_to_run_unconfined(&self) -> bool {
        self.unapproved_exposure.is_some()
    }

    /// Consents to runs without a sandbox.
    pub(crate) fn approve_running_unconfined(&mut self) {
        self.unapproved_exposure = None;
    }

    /// Carries out every run, and keeps the result on this machine. It changes no catalog and no target.
    pub(crate) fn run(self, cancellation: &Cancellation) -> Result<EvaluationReport> {
        if let Some(first) = self.unapproved_commands().first() {
            let need = Need::rerun(
                Code::Commands,
                format!("nothing was run: the suite has commands of its own, such as `{first}`"),
                &["--allow-commands"],
            );
            return Err(Error::refused(need, "read them, and then allow them"));
        }
        if let Some(why) = &self.unapproved_exposure {
            let message =
                format!("nothing was run, since the runs could reach all your files: {why}");
            let need = Need::rerun(Code::Unconfined, message, &["--unconfined"]);
            return Err(Error::refused(
                need,
                if matches!(SANDBOX, Some(SandboxKind::Bubblewrap)) {
                    "install bubblewrap, or accept that with `--unconfined`"
                } else {
                    "accept that with `--unconfined`"
                },
            ));
        }
        let evaluation =
            self.trial
                .carry_out(self.evaluation, cancellation, self.home.progress())?;
        report_of(&self.home.current()?, evaluation)
    }
}
