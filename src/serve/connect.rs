//! Has an agent run `skillstow hook` or `skillstow mcp`, by editing that agent's own settings.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use super::audience::{AccessFilter, Audience};
use super::own_program::{PROGRAM_NAME, lasting_name};
use crate::agent::Agent;
use crate::agent::connection::{ConnectMode, Connector, entry_to_paste};
use crate::agent::masked_patch::masked_patch;
use crate::catalog::Difference;
use crate::catalog::layout::CatalogDir;
use crate::home::Home;
use crate::home::leftovers::without_leftovers;
use crate::home::lookup::nearest_project;
use crate::home::readable::folders_to_read;
use crate::object::{Node, TreePath};
use crate::plan::Plan;
use crate::plan::make::make_plan;
use crate::plan::request::{Deployment, Request};
use crate::platform::conventions::PathText as _;
use crate::project::Original;
use crate::util::code::Code;
use crate::util::diff::Diff;
use crate::util::error::{Error, ErrorKind, Result, if_found};
use crate::util::jsonc::malformed;
use crate::util::notice::Warning;
use crate::util::path::RealPath;

/// How an agent is connected.
#[derive(Clone, Debug, Default)]
pub(crate) struct ConnectOptions {
    pub(crate) mode: ConnectMode,
    /// The sets, role and tools to pass on. The agent is always the one that is being connected.
    pub(crate) audience: Audience,
    pub(crate) place: SettingsPlace,
    /// The program that is running. Without it, the agent runs `skillstow` from `PATH`.
    pub(crate) program: Option<PathBuf>,
    /// Whether to pass this home's path, since the agent would not find it otherwise.
    pub(crate) names_home: bool,
}

/// Which of an agent's settings are edited.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum SettingsPlace {
    #[default]
    User,
    /// The settings of the nearest project, or else of the current folder. They are shared, so no path
    /// of this machine is written to them.
    Project,
}

/// The plan for an agent's settings, and the lines that it changes.
pub(crate) struct Connection<'a> {
    pub(crate) plan: Plan<'a>,
    pub(crate) edits: Vec<FileEdit>,
    /// What a person must do once the plan is applied.
    pub(crate) next_step: Option<String>,
}

/// A change to a file that is not skillstow's own.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct FileEdit {
    pub(crate) path: RealPath,
    /// The hunks of a unified diff. Such files hold secrets, so there is no context, and `…` stands
    /// for whatever is not skillstow's own.
    pub(crate) patch: String,
}

/// The entry that an agent's settings should have for skillstow.
struct WantedEntry {
    mode: ConnectMode,
    command: Vec<String>,
}

/// Plans adding our entry for one mode, and removing that for the other way of serving.
pub(crate) fn plan_connect<'a>(
    home: &'a Home,
    agent: &str,
    options: &ConnectOptions,
) -> Result<Connection<'a>> {
    let known = Agent::find(agent);
    if options.mode == ConnectMode::Mcp
        && known.as_ref().map_or(true, |agent| {
            Connector::all_of(agent, options.mode).is_err()
        })
    {
        let entry = entry_to_paste(&command_line(home, known.as_ref().ok().copied(), options)?);
        let advice = format!("if it takes MCP servers, paste this into its settings: {entry}");
        return Err(match known {
            Ok(agent) => Error::invalid(
                format!(
                    "skillstow does not know where {} has its settings",
                    agent.name
                ),
                advice,
            ),
            Err(error) => Error::new(
                error.kind(),
                error.to_string(),
                format!("{}; or {advice}", error.hint()),
            ),
        });
    }
    let agent = known?;
    let audience = Audience {
        agent: Some(agent.id.into()),
        ..options.audience.clone()
    };
    let serves = matches!(options.mode, ConnectMode::Mcp | ConnectMode::Hook);
    if options.mode == ConnectMode::Files && options.place == SettingsPlace::Project {
        return Err(Error::invalid(
            "permission to read names paths of this machine, and so does not go into a project's settings",
            "leave out `--project`",
        ));
    }
    if !serves && (audience.is_narrowed() || !audience.tools.is_empty()) {
        return Err(Error::invalid(
            "that mode serves no skills, so it takes no set, role or tool",
            "leave those out, or give them to another mode",
        ));
    }
    // This fails for a mistyped set, which would otherwise only make every turn silent.
    let current = home.current()?;
    AccessFilter::new(home, &current, &audience)?;

    let entry = WantedEntry {
        mode: options.mode,
        command: command_line(home, Some(agent), options)?,
    };
    let mut connection = plan_settings(home, agent, Some(&entry), options.place)?;
    if serves && current.catalog.entries_in(CatalogDir::Skills)?.is_empty() {
        let message = "the catalog has no accepted skill to serve yet; `skillstow add` and \
                       `skillstow accept` bring some";
        connection.plan = connection
            .plan
            .with_warning(Warning::new(Code::NothingAccepted, message));
    }
    let folders = folders_to_read(home, agent);
    if options.mode == ConnectMode::Hook
        && options.place == SettingsPlace::Project
        && Connector::lacks_access(agent, &folders, &home.environment)
    {
        let message = format!(
            "{} may not read the other files of a served skill; `skillstow connect {} --mode files` allows that on this machine",
            agent.name, agent.id
        );
        connection.plan = connection
            .plan
            .with_warning(Warning::new(Code::AgentRefuses, message));
    }
    // Gemini CLI passes over a folder that is not there when it starts.
    if !home.store.layout().is_read_only() && options.mode != ConnectMode::Sync {
        home.store
            .layout()
            .create_private(&home.store.layout().copies())?;
    }
    Ok(connection)
}

/// Plans removing our entries, and nothing else.
pub(crate) fn plan_disconnect<'a>(
    home: &'a Home,
    agent: &str,
    place: SettingsPlace,
) -> Result<Connection<'a>> {
    plan_settings(home, Agent::find(agent)?, None, place)
}

/// Returns the command that the agent is to run.
fn command_line(
    home: &Home,
    agent: Option<&Agent>,
    options: &ConnectOptions,
) -> Result<Vec<String>> {
    let may_name_paths = options.place == SettingsPlace::User;
    let mut program = PROGRAM_NAME.to_owned();
    if let Some(running) = &options.program {
        let name = lasting_name(running, &home.environment)?;
        if may_name_paths {
            program = name;
        }
    }

    let mut command = vec![program];
    command.extend(subcommand(options.mode));
    let mut add_flag = |flag: &str, value: String| command.extend([flag.into(), value]);
    if let Some(agent) = agent {
        add_flag("--agent", agent.id.into());
    }
    for set in &options.audience.sets {
        add_flag("--set", set.to_string());
    }
    if let Some(role) = &options.audience.role {
        add_flag("--role", role.to_string());
    }
    for tool in &options.audience.tools {
        add_flag("--tool", tool.clone());
    }
    let is_moved = home.environment.has_variable("XDG_DATA_HOME")
        && !agent.is_some_and(Connector::passes_data_folder);
    if may_name_paths && (options.names_home || is_moved) {
        add_flag("--home", home.store.layout().root().with_slashes());
    }
    Ok(command)
}

fn subcommand(mode: ConnectMode) -> Vec<String> {
    match mode {
        ConnectMode::Mcp => vec!["mcp".into()],
        ConnectMode::Hook => vec!["hook".into()],
        ConnectMode::Sync => vec!["hook".into(), "--sync".into()],
        ConnectMode::Files => Vec::new(),
    }
}

/// Plans putting `wanted` into the agent's settings in place of any rival, or leaving no entry of ours.
fn plan_settings<'a>(
    home: &'a Home,
    agent: &Agent,
    wanted: Option<&WantedEntry>,
    place: SettingsPlace,
) -> Result<Connection<'a>> {
    let SettingsEdits { folders, edits } = edit_settings(home, agent, wanted, place, |_| true)?;
    let verb = if wanted.is_some() {
        "Connect"
    } else {
        "Disconnect"
    };
    let request = Request {
        deployment: Deployment::Configure(format!("{verb} {}", agent.id), folders),
        ..Request::default()
    };
    Ok(Connection {
        plan: make_plan(home, request)?,
        edits,
        next_step: wanted
            .map(|entry| Connector::activation(agent, entry.mode, place == SettingsPlace::Project)),
    })
}

/// The changes to an agent's settings: for the planner by folder, and for people by file.
#[derive(Default)]
pub(crate) struct SettingsEdits {
    pub(crate) folders: BTreeMap<RealPath, Vec<Difference>>,
    pub(crate) edits: Vec<FileEdit>,
}

/// Works out how to remove this home's entries from the user's settings of `agent`, and leave those
/// of any other home. `names_home` is as in [`ConnectOptions`].
pub(crate) fn disconnection_of_home(
    home: &Home,
    agent: &Agent,
    names_home: bool,
) -> Result<SettingsEdits> {
    if Connector::all_of(agent, ConnectMode::default()).is_err() {
        return Ok(SettingsEdits::default());
    }
    let root = home.store.layout().root().with_slashes();
    let is_for_this_home = |change: Diff<&str>| {
        let removes =
            |word: &str| change.before.matches(word).count() > change.after.matches(word).count();
        if removes("--home") {
            // The path must end there, or it would match that of a home beside this one.
            ['"', '\'', ' ', '\\']
                .iter()
                .any(|end| removes(&format!("{root}{end}")))
        } else {
            !names_home
        }
    };
    edit_settings(home, agent, None, SettingsPlace::User, is_for_this_home)
}

/// Works out the new text of each of the agent's files. Each entry's change is made only if
/// `is_meant` says so.
fn edit_settings(
    home: &Home,
    agent: &Agent,
    wanted: Option<&WantedEntry>,
    place: SettingsPlace,
    is_meant: impl Fn(Diff<&str>) -> bool,
) -> Result<SettingsEdits> {
    let mode = wanted.map(|entry| entry.mode).unwrap_or_default();
    let mut folders = BTreeMap::<_, Vec<_>>::new();
    let mut edits = Vec::new();
    let readable = folders_to_read(home, agent);
    for (path, connectors) in connectors_by_file(home, agent, mode, place)? {
        // The id is read before the text, so that an edit between the two reads makes the plan stale.
        let before = Original::read(&path)?.node;
        let bytes = if_found(fs_err::read(&path))?.unwrap_or_default();
        let old = String::from_utf8(bytes).map_err(|_| malformed(&path, "it is not UTF-8"))?;
        let mut new = old.clone();
        for connector in &connectors {
            let is_for_files = connector.mode() == ConnectMode::Files;
            let is_concerned = match (connector.mode(), wanted.map(|entry| entry.mode)) {
                (ConnectMode::Files, _) if place == SettingsPlace::Project => false,
                (_, None) => true,
                (own, Some(ConnectMode::Sync | ConnectMode::Files)) => own == mode,
                (own, Some(ConnectMode::Mcp | ConnectMode::Hook)) => own != ConnectMode::Sync,
            };
            if !is_concerned {
                continue;
            }
            let entry = wanted.filter(|entry| is_for_files || entry.mode == connector.mode());
            let edited = connector.edit(
                &path,
                &new,
                entry.map(|entry| &entry.command[..]),
                &readable,
            );
            let edited = match edited {
                // MCP reads files by itself, so it need not wait for a permission that cannot be given.
                Err(_) if is_for_files && wanted.is_some() && mode == ConnectMode::Mcp => continue,
                edited => edited?,
            };
            // A permission names this home's own folder.
            if is_for_files || is_meant(Diff::new(&new, &edited)) {
                new = edited;
            }
        }
        if new == old {
            continue;
        }
        let new = without_leftovers(home, &path, Diff::new(&old, &new));

        let mut after = None;
        if let Some(new) = &new {
            let blob = home.store.draft_blob(new.as_bytes());
            after = Some(Node::file(
                blob,
                new.len() as u64,
                before.is_some_and(Node::is_executable),
            ));
        }
        let folder = RealPath::resolve(path.parent().unwrap_or(&path))?;
        let name = TreePath::parse(path.last_name())?;
        folders.entry(folder).or_default().push(Difference {
            path: name,
            before,
            after,
        });
        let own_text = own_text(agent, &connectors, &path, wanted, &readable)?;
        edits.push(FileEdit {
            patch: masked_patch(&old, new.as_deref().unwrap_or_default(), &own_text),
            path,
        });
    }
    Ok(SettingsEdits { folders, edits })
}

/// Returns the agent's settings files, each with the connectors that have an entry in it.
fn connectors_by_file(
    home: &Home,
    agent: &Agent,
    mode: ConnectMode,
    place: SettingsPlace,
) -> Result<BTreeMap<RealPath, Vec<&'static Connector>>> {
    let mut project = None;
    if place == SettingsPlace::Project {
        project = Some(match nearest_project(home)? {
            Some(nearest) => nearest.root,
            None => home.environment.real_path(Path::new("."))?,
        });
    }
    let mut files = BTreeMap::<_, Vec<_>>::new();
    for connector in Connector::all_of(agent, mode)? {
        // A link, as to a repository of dot files, stays a link, and the file behind it is edited.
        let path = RealPath::resolve(&connector.file(project.as_deref(), &home.environment)?)?;
        if project
            .as_ref()
            .is_some_and(|project| !path.starts_with(project))
        {
            return Err(Error::new(
                ErrorKind::LinkOutsideProject,
                format!("a link leads out of the project, to `{path}`"),
                "put the file itself there",
            ));
        }
        files.entry(path).or_default().push(connector);
    }
    Ok(files)
}

/// Returns what `connectors` would write into empty files, for the `wanted` command and for the
/// plainest one. Those words are skillstow's own, and so may be shown in a patch.
fn own_text(
    agent: &Agent,
    connectors: &[&Connector],
    path: &Path,
    wanted: Option<&WantedEntry>,
    readable: &[PathBuf],
) -> Result<String> {
    let mut text = String::new();
    for connector in connectors {
        let mut plainest = vec![PROGRAM_NAME.to_owned()];
        plainest.extend(subcommand(connector.mode()));
        plainest.extend(["--agent".into(), agent.id.into()]);
        text.push_str(&connector.edit(path, "", Some(&plainest), readable)?);
        if let Some(entry) = wanted {
            text.push_str(&connector.edit(path, "", Some(&entry.command), readable)?);
        }
    }
    Ok(text)
}
