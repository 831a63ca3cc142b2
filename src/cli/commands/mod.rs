//! Lists the commands, and runs the one that was asked for.
//!
//! Each command has a file with its arguments and a `run` method. Doc comments on types that derive
//! clap's traits are the text of `--help`, so notes for programmers on those types use `//`.

mod accept;
mod add;
mod adopt;
mod agent;
mod assign;
mod assignment;
mod budget;
mod bundle;
mod capture;
mod category;
mod classify;
mod clone;
mod commit;
mod completions;
mod connect;
mod corpus;
mod diff;
mod disable;
mod doctor;
mod duplicates;
mod edit;
mod eject;
mod eval;
mod exclude;
mod filter_flags;
mod find;
mod flags;
mod fork;
mod fsck;
mod gaps;
mod gc;
mod hold;
mod hook;
mod incoming;
mod investigate;
mod judge;
mod key;
mod lint;
mod list;
mod lock;
mod log;
mod man;
mod mcp;
mod model;
mod model_flags;
mod new;
mod overlap;
mod overlay;
pub(super) mod overview;
mod picker;
mod policy;
mod pool;
mod profile;
mod publish;
mod pull;
mod purge;
mod push;
mod recipe;
mod recipe_flags;
mod record;
mod reject;
mod remote;
mod remove;
mod resolve;
mod restore;
mod review;
mod revoke;
mod router;
mod schema;
mod search;
mod served;
mod set;
mod settings;
mod show;
mod signer;
mod source;
mod stale;
mod status;
mod sync;
mod target;
mod tui;
mod undo;
mod update;
mod waive;
mod watch;
mod why;

use clap::{CommandFactory as _, Parser, Subcommand};

use super::context::Context;
use super::exit::Exit;
use super::global_args::GlobalArgs;
#[cfg(feature = "tui")]
use super::recorded::Recorder;
use super::{help, json};
use crate::curate::amend::Direction;
use crate::ops::project::nearest::with_project_hint;
#[cfg(feature = "tui")]
use crate::tui::Transcript;
use crate::util::error::Result;

/// Install, update and share the skills of AI agents, and never lose an edit
#[derive(Parser)]
#[command(
    name = "skillstow",
    bin_name = "skillstow",
    version,
    max_term_width = 100
)]
pub(super) struct Cli {
    #[command(subcommand)]
    pub(super) command: Command,
    #[command(flatten)]
    pub(super) global: GlobalArgs,
}

#[derive(Subcommand, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
#[command(defer = true)]
pub(super) enum Command {
    Find(find::FindArgs),
    #[command(visible_alias = "install")]
    Add(add::AddArgs),
    /// List the skills that have new versions, and change nothing
    #[command(after_help = "Examples:\n  skillstow outdated\n  skillstow outdated --project")]
    Outdated(update::OutdatedArgs),
    Update(update::UpdateArgs),
    Accept(accept::AcceptArgs),
    Reject(reject::RejectArgs),
    #[command(visible_alias = "uninstall")]
    Remove(remove::RemoveArgs),
    Sync(sync::SyncArgs),
    Status(status::StatusArgs),
    Agent(agent::AgentArgs),
    List(list::ListArgs),
    Show(show::ShowArgs),
    Diff(diff::DiffArgs),
    Log(log::LogArgs),
    Undo(undo::UndoArgs),
    Restore(restore::RestoreArgs),
    Key(key::KeyArgs),
    Fsck(fsck::FsckArgs),
    Bundle(bundle::BundleArgs),
    Clone(clone::CloneArgs),
    Commit(commit::CommitArgs),
    Eject(eject::EjectArgs),
    Gc(gc::GcArgs),
    Lock(lock::LockArgs),
    Pool(pool::PoolArgs),
    Pull(pull::PullArgs),
    Purge(purge::PurgeArgs),
    Push(push::PushArgs),
    Remote(remote::RemoteArgs),
    Revoke(revoke::RevokeArgs),
    Signer(signer::SignerArgs),
    Adopt(adopt::AdoptArgs),
    Doctor(doctor::DoctorArgs),
    Exclude(exclude::ExcludeArgs),
    Hold(hold::HoldArgs),
    Investigate(investigate::InvestigateArgs),
    Lint(lint::LintArgs),
    New(new::NewArgs),
    Stale(stale::StaleArgs),
    Policy(policy::PolicyArgs),
    Review(review::ReviewArgs),
    Source(source::SourceArgs),
    Waive(waive::WaiveArgs),
    Capture(capture::CaptureArgs),
    Edit(edit::EditArgs),
    Fork(fork::ForkArgs),
    Overlay(overlay::OverlayArgs),
    Resolve(resolve::ResolveArgs),
    Assign(assign::AssignArgs),
    Assignment(assignment::AssignmentArgs),
    Budget(budget::BudgetArgs),
    Category(category::CategoryArgs),
    Classify(classify::ClassifyArgs),
    Gaps(gaps::GapsArgs),
    Overlap(overlap::OverlapArgs),
    Profile(profile::ProfileArgs),
    Record(record::RecordArgs),
    Set(set::SetArgs),
    Settings(settings::SettingsArgs),
    Target(target::TargetArgs),
    Why(why::WhyArgs),
    Router(router::RouterArgs),
    Tui(tui::TuiArgs),
    Search(search::SearchArgs),
    Connect(connect::ConnectArgs),
    Disconnect(connect::DisconnectArgs),
    Mcp(mcp::McpArgs),
    Served(served::ServedArgs),
    Model(model::ModelArgs),
    Judge(judge::JudgeArgs),
    Duplicates(duplicates::DuplicatesArgs),
    Publish(publish::PublishArgs),
    Corpus(corpus::CorpusArgs),
    Eval(eval::EvalArgs),
    Recipe(recipe::RecipeArgs),
    Completions(completions::CompletionsArgs),
    Man(man::ManArgs),
    Schema(schema::SchemaArgs),
    Hook(hook::HookArgs),
    Unassign(assign::UnassignArgs),
    /// Do without skills or targets on this machine alone
    Disable(disable::DisableArgs),
    /// Take back `disable`
    Enable(disable::DisableArgs),
}

impl Command {
    /// Whether to warn of stale stubs after the command. The commands left out either report on
    /// stubs themselves, or have output that a program reads.
    pub(super) fn warns_of_stale_stubs(&self) -> bool {
        !matches!(
            self,
            Self::Sync(_)
                | Self::Status(_)
                | Self::Doctor(_)
                | Self::Eject(_)
                | Self::Completions(_)
                | Self::Schema(_)
                | Self::Hook(_)
                | Self::Mcp(_)
        )
    }

    /// Returns the command's name, such as `add`.
    pub(super) fn name(&self) -> &'static str {
        self.into()
    }

    /// Runs the command. An error that only asks for a flag is reported as a refusal.
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let error = match self.dispatch(context) {
            Ok(exit) => return Ok(exit),
            Err(error) => error,
        };
        if let Some(need) = error.need() {
            return context.refuse(need.clone(), json::Alone {});
        }
        if error.is_about_an_unknown_skill() {
            let home = context.home_read_only()?;
            return Err(with_project_hint(&home, error));
        }
        Err(error)
    }

    fn dispatch(self, context: &Context<'_>) -> Result<Exit> {
        match self {
            Self::Find(args) => args.run(context),
            Self::Add(args) => args.run(context),
            Self::Outdated(args) => args.run(context),
            Self::Update(args) => args.run(context),
            Self::Accept(args) => args.run(context),
            Self::Reject(args) => args.run(context),
            Self::Remove(args) => args.run(context),
            Self::Sync(args) => args.run(context),
            Self::Status(args) => args.run(context),
            Self::Agent(args) => args.run(context),
            Self::List(args) => args.run(context),
            Self::Show(args) => args.run(context),
            Self::Diff(args) => args.run(context),
            Self::Log(args) => args.run(context),
            Self::Undo(args) => args.run(context),
            Self::Restore(args) => args.run(context),
            Self::Key(args) => args.run(context),
            Self::Fsck(args) => args.run(context),
            Self::Bundle(args) => args.run(context),
            Self::Clone(args) => args.run(context),
            Self::Commit(args) => args.run(context),
            Self::Eject(args) => args.run(context),
            Self::Gc(args) => args.run(context),
            Self::Lock(args) => args.run(context),
            Self::Pool(args) => args.run(context),
            Self::Pull(args) => args.run(context),
            Self::Purge(args) => args.run(context),
            Self::Push(args) => args.run(context),
            Self::Remote(args) => args.run(context),
            Self::Revoke(args) => args.run(context),
            Self::Signer(args) => args.run(context),
            Self::Adopt(args) => args.run(context),
            Self::Doctor(args) => args.run(context),
            Self::Exclude(args) => args.run(context),
            Self::Hold(args) => args.run(context),
            Self::Investigate(args) => args.run(context),
            Self::Lint(args) => args.run(context),
            Self::New(args) => args.run(context),
            Self::Stale(args) => args.run(context),
            Self::Policy(args) => args.run(context),
            Self::Review(args) => args.run(context),
            Self::Source(args) => args.run(context),
            Self::Waive(args) => args.run(context),
            Self::Capture(args) => args.run(context),
            Self::Edit(args) => args.run(context),
            Self::Fork(args) => args.run(context),
            Self::Overlay(args) => args.run(context),
            Self::Resolve(args) => args.run(context),
            Self::Assign(args) => args.run(context),
            Self::Assignment(args) => args.run(context),
            Self::Budget(args) => args.run(context),
            Self::Category(args) => args.run(context),
            Self::Classify(args) => args.run(context),
            Self::Gaps(args) => args.run(context),
            Self::Overlap(args) => args.run(context),
            Self::Profile(args) => args.run(context),
            Self::Record(args) => args.run(context),
            Self::Set(args) => args.run(context),
            Self::Settings(args) => args.run(context),
            Self::Target(args) => args.run(context),
            Self::Why(args) => args.run(context),
            Self::Router(args) => args.run(context),
            #[cfg(feature = "tui")]
            Self::Tui(args) => args.run(context, run_recorded),
            #[cfg(not(feature = "tui"))]
            Self::Tui(args) => args.run(context),
            Self::Search(args) => args.run(context),
            Self::Connect(args) => args.run(context),
            Self::Disconnect(args) => args.run(context),
            Self::Mcp(args) => args.run(context),
            Self::Served(args) => args.run(context),
            Self::Model(args) => args.run(context),
            Self::Judge(args) => args.run(context),
            Self::Duplicates(args) => args.run(context),
            Self::Publish(args) => args.run(context),
            Self::Corpus(args) => args.run(context),
            Self::Eval(args) => args.run(context),
            Self::Recipe(args) => args.run(context),
            Self::Completions(args) => args.run(context),
            Self::Man(args) => args.run(context, &all_commands()),
            Self::Schema(args) => args.run(context, all_commands),
            Self::Hook(args) => Ok(args.run(context)),
            Self::Unassign(args) => args.run(context),
            Self::Disable(args) => args.run(context, Direction::Add),
            Self::Enable(args) => args.run(context, Direction::Remove),
        }
    }
}

/// Describes every command but `help`, with all its arguments and examples.
pub(super) fn all_commands() -> clap::Command {
    help::reference(Cli::command())
}

/// Parses and runs `skillstow` with `words`, for the terminal interface.
#[cfg(feature = "tui")]
fn run_recorded(recorder: &Recorder, words: &[String]) -> Transcript {
    let mut arguments = vec!["skillstow"];
    arguments.extend(words.iter().map(String::as_str));
    match Cli::try_parse_from(arguments) {
        Ok(Cli { command, global }) => {
            recorder.record(words, &recorder.inherit(global), |context| {
                command.run(context)
            })
        }
        Err(error) => recorder.record(words, &GlobalArgs::default(), |_| {
            Err(help::usage_error(&error))
        }),
    }
}
