//! One file for each command.

mod accept;
mod add;
mod adopt;
mod agent;
mod asking;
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
mod narrowing;
mod new;
mod overlap;
mod overlay;
mod picker;
mod policy;
mod pool;
mod profile;
mod pull;
mod purge;
mod push;
mod recipe;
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
pub(crate) mod target;
mod tui;
mod undo;
mod update;
mod waive;
mod why;

use clap::Subcommand;

use super::Exit;
use super::context::Context;
use crate::curate::amend::Direction;
use crate::util::error::Result;
use flags::{OrRemove, Rules, SkillsOrAll, ThenSync};

/// The headings of `--help`.
pub(super) const TASKS: &[(&str, &[&str])] = &[
    ("Take skills in", &["adopt", "add", "update", "source", "hold", "remove"]),
    ("Decide", &["review", "accept", "reject", "investigate", "exclude", "waive", "policy"]),
    ("Curate", &["record", "category", "classify", "set", "assign", "unassign", "assignment"]),
    (
        "Write and change skills",
        &["new", "lint", "stale", "capture", "edit", "resolve", "overlay", "fork"],
    ),
    ("Gather evidence", &["judge", "duplicates", "corpus", "eval"]),
    ("Deploy", &["sync", "status", "lock", "agent", "eject"]),
    ("Change a project's code", &["recipe"]),
    ("Serve agents", &["search", "connect", "disconnect", "hook", "mcp", "served", "model"]),
    ("Set up machines", &["profile", "target", "router", "disable", "enable", "settings"]),
    ("Look", &["tui", "list", "show", "why", "diff", "log", "overlap", "gaps", "budget"]),
    ("Go back", &["undo", "restore"]),
    ("Share", &["bundle", "remote", "clone", "push", "pull", "pool", "commit"]),
    ("Trust", &["key", "signer", "revoke"]),
    ("Look after the store", &["doctor", "fsck", "gc", "purge"]),
    ("Set up your tools", &["completions", "man", "schema"]),
];

#[derive(Subcommand)]
#[command(defer = true)]
pub(super) enum Command {
    Add(add::AddArgs),
    Update(update::UpdateArgs),
    Accept(accept::AcceptArgs),
    Reject(reject::RejectArgs),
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
    /// Whether it should warn of stale stubs. These tell more, or must say nothing of the kind.
    pub(super) fn minds_stubs(&self) -> bool {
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

    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        match self {
            Self::Add(args) => args.run(context),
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
            Self::Tui(args) => args.run(context),
            Self::Search(args) => args.run(context),
            Self::Connect(args) => args.run(context),
            Self::Disconnect(args) => args.run(context),
            Self::Mcp(args) => args.run(context),
            Self::Served(args) => args.run(context),
            Self::Model(args) => args.run(context),
            Self::Judge(args) => args.run(context),
            Self::Duplicates(args) => args.run(context),
            Self::Corpus(args) => args.run(context),
            Self::Eval(args) => args.run(context),
            Self::Recipe(args) => args.run(context),
            Self::Completions(args) => args.run(context),
            Self::Man(args) => args.run(context),
            Self::Schema(args) => args.run(context),
            Self::Hook(args) => Ok(args.run(context)),
            Self::Unassign(args) => args.run(context),
            Self::Disable(args) => args.run(context, Direction::Add),
            Self::Enable(args) => args.run(context, Direction::Remove),
        }
    }
}
