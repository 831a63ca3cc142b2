//! Having an agent run `hook` or `mcp`, by editing its own settings.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use super::audience::{AccessFilter, Audience};
use crate::agent::Agent;
use crate::agent::connection::{ConnectMode, Connector};
use crate::agent::masked_patch::masked_patch;
use crate::catalog::Difference;
use crate::catalog::layout::CatalogDir;
use crate::home::Home;
use crate::home::lookup::nearest_project;
use crate::object::{Node, TreePath};
use crate::plan::Plan;
use crate::plan::make::make_plan;
use crate::plan::request::{Deployment, Request};
use crate::project::Original;
use crate::util::code::Code;
use crate::util::error::{Error, ErrorKind, Result, if_found};
use crate::util::jsonc::malformed;
use crate::util::notice::Warning;
use crate::util::path::RealPath;

/// How an agent is connected.
#[derive(Clone, Debug, Default)]
pub(crate) struct ConnectOptions {
    pub(crate) mode: ConnectMode,
    /// Its sets, role and tools are passed on. Its agent is the one that is connected.
    pub(crate) audience: Audience,
    /// Use the settings of the nearest project, or of this folder. They name no path of this machine.
    pub(crate) project: bool,
    /// The program to run, if not `skillstow` from `PATH`.
    pub(crate) program: Option<PathBuf>,
    /// Whether to pass this home's path, since the agent would not find it otherwise.
    pub(crate) names_home: bool,
}

/// The plan for an agent's settings, and the lines that it changes.
pub(crate) struct Connection<'a> {
    pub(crate) plan: Plan<'a>,
    pub(crate) edits: Vec<FileEdit>,
    /// What a person must do once it is applied.
    pub(crate) next_step: Option<&'static str>,
}

/// A change to a file that is not skillstow's own.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct FileEdit {
    pub(crate) path: RealPath,
    /// The hunks of a unified diff. Such files hold secrets, so there is no context, and `…` stands
    /// for whatever is not skillstow's own.
    pub(crate) patch: String,
}

/// Plans adding our entry for one mode, and removing that for the other.
pub(crate) fn plan_connect<'a>(
    home: &'a Home,
    agent: &str,
    options: &ConnectOptions,
) -> Result<Connection<'a>> {
    let agent = Agent::find(agent)?;
    let audience = Audience { agent: Some(agent.id.into()), ..options.audience.clone() };
    // A mistyped set would otherwise only make every turn silent.
    let current = home.current()?;
    AccessFilter::new(home, &current, &audience)?;
    let on_path = home
        .environment
        .find_program("skillstow")
        .and_then(|found| fs_err::canonicalize(found).ok());
    let program = options
        .program
        .as_ref()
        .filter(|program| !options.project && fs_err::canonicalize(program).ok() != on_path);
    let verb = if options.mode == ConnectMode::Hook { "hook" } else { "mcp" };
    let mut command = vec![
        program.map_or_else(|| "skillstow".into(), |program| program.display().to_string()),
        verb.into(),
    ];
    let home_flag = (options.names_home && !options.project)
        .then(|| ("--home", home.store.layout().root().to_string()));
    let flags = [("--agent", agent.id.to_owned())]
        .into_iter()
        .chain(audience.sets.iter().map(|set| ("--set", set.to_string())))
        .chain(audience.role.iter().map(|role| ("--role", role.to_string())))
        .chain(audience.tools.iter().map(|tool| ("--tool", tool.clone())));
    command.extend(flags.chain(home_flag).flat_map(|(flag, value)| [flag.into(), value]));
    let mut connection =
        plan_connectors(home, agent, Some((options.mode, &command)), options.project)?;
    if current.catalog.entries_in(CatalogDir::Skills)?.is_empty() {
        let message = "the catalog has no accepted skill to serve yet; `skillstow add` and `skillstow accept` bring some";
        connection.plan =
            connection.plan.with_warning(Warning::new(Code::NothingAccepted, message));
    }
    Ok(connection)
}

/// Plans removing our entries, and nothing else.
pub(crate) fn plan_disconnect<'a>(
    home: &'a Home,
    agent: &str,
    project: bool,
) -> Result<Connection<'a>> {
    plan_connectors(home, Agent::find(agent)?, None, project)
}

fn plan_connectors<'a>(
    home: &'a Home,
    agent: &Agent,
    wanted: Option<(ConnectMode, &[String])>,
    in_project: bool,
) -> Result<Connection<'a>> {
    let here = || {
        nearest_project(home)?
            .map_or_else(|| home.environment.real_path(Path::new(".")), |project| Ok(project.root))
    };
    let (project, mut files) = (in_project.then(here).transpose()?, BTreeMap::<_, Vec<_>>::new());
    for connector in Connector::all_of(agent, wanted.map(|(mode, _)| mode).unwrap_or_default())? {
        // A link, as to a repository of dot files, stays one.
        let path = RealPath::resolve(&connector.file(project.as_deref(), &home.environment)?)?;
        if project.as_ref().is_some_and(|project| !path.starts_with(project)) {
            return Err(Error::new(
                ErrorKind::LinkOutsideProject,
                format!("a link leads out of the project, to `{path}`"),
                "put the file itself there",
            ));
        }
        files.entry(path).or_default().push(connector);
    }
    let (mut folders, mut edits) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for (path, connectors) in files {
        // In this order, so that an edit between the two reads makes the plan stale.
        let (before, bytes) =
            (Original::read(&path)?.node, if_found(fs_err::read(&path))?.unwrap_or_default());
        let old = String::from_utf8(bytes).map_err(|_| malformed(&path, "it is not UTF-8"))?;
        let command = |connector: &Connector| {
            wanted.filter(|(mode, _)| *mode == connector.mode()).map(|(_, command)| command)
        };
        let new = connectors.iter().try_fold(old.clone(), |text, connector| {
            connector.edit(&path, &text, command(connector))
        })?;
        if new != old {
            let executable = before.is_some_and(Node::is_executable);
            let after = (!new.is_empty()).then(|| {
                Node::file(home.store.draft_blob(new.as_bytes()), new.len() as u64, executable)
            });
            let folder = RealPath::resolve(path.parent().unwrap_or(&path))?;
            folders.entry(folder).or_default().push(Difference {
                path: TreePath::parse(path.last_name())?,
                before,
                after,
            });
            let own_text = own_text(agent, &connectors, &path, wanted)?;
            edits.push(FileEdit { patch: masked_patch(&old, &new, &own_text), path });
        }
    }
    let message =
        format!("{} {}", if wanted.is_some() { "Connect" } else { "Disconnect" }, agent.id);
    Ok(Connection {
        next_step: wanted.map(|(mode, _)| Connector::activation(agent, mode)),
        plan: make_plan(
            home,
            Request { deployment: Deployment::Configure(message, folders), ..Request::default() },
        )?,
        edits,
    })
}

/// What `connectors` would write into empty files, for the `wanted` command and for the plainest
/// one. Those words are skillstow's own, and so may be shown.
fn own_text(
    agent: &Agent,
    connectors: &[&Connector],
    path: &Path,
    wanted: Option<(ConnectMode, &[String])>,
) -> Result<String> {
    let mut text = String::new();
    for connector in connectors {
        let verb = if connector.mode() == ConnectMode::Hook { "hook" } else { "mcp" };
        let plainest = ["skillstow", verb, "--agent", agent.id].map(String::from);
        text.push_str(&connector.edit(path, "", Some(&plainest))?);
        if let Some((_, command)) = wanted {
            text.push_str(&connector.edit(path, "", Some(command))?);
        }
    }
    Ok(text)
}
