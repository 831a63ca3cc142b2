//! The table of known agents, and the folders from which each one reads skills on this machine.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::util::environment::Environment;
use crate::util::error::{Error, Result};
use crate::util::name::suggest;
use crate::util::path::RealPath;

/// A program that loads skills. Each is one row of `agents.tsv`, which explains the columns. Look
/// one up with [`Agent::find`].
#[derive(Debug)]
pub(crate) struct Agent {
    pub(crate) id: &'static str,
    pub(crate) name: &'static str,
    pub(crate) aliases: Vec<&'static str>,
    pub(crate) project_folder: &'static str,
    user_folder: Option<&'static str>,
    /// An environment variable, and the prefix of the agent's paths that its value replaces.
    moved_by: Option<(&'static str, &'static str)>,
    /// Paths whose existence shows that the agent is installed.
    detect: Vec<&'static str>,
    /// Further folders from which the agent loads skills.
    also_reads: Vec<&'static str>,
    pub(crate) listing_budget: Option<usize>,
}

/// How a skill is kept out of an agent's listing, by that agent's documentation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Hiding {
    /// The agent honours `disable-model-invocation` in the frontmatter.
    Frontmatter,
    /// The agent honours a policy in the skill's `agents/openai.yaml`.
    Policy,
    /// The agent lists every skill that it finds, so the skill must lie somewhere else.
    Place,
}

/// What an agent does when two of its folders have a skill of one name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Namesakes {
    /// It lists both, or is not known not to.
    Listed,
    /// It keeps one, and tells the user each time.
    Reported,
    /// It keeps one.
    Dropped,
}

static AGENTS: LazyLock<Vec<Agent>> = LazyLock::new(|| {
    include_str!("agents.tsv")
        .lines()
        .filter(|line| !line.starts_with('#'))
        .filter_map(Agent::parse)
        .collect()
});

impl Agent {
    fn parse(row: &'static str) -> Option<Self> {
        let cells: Vec<_> = row.split('\t').collect();
        let [
            id,
            name,
            aliases,
            project_folder,
            user,
            moved_by,
            detect,
            also_reads,
            listing,
        ] = cells[..]
        else {
            return None;
        };
        let list = |cell: &'static str| cell.split(';').filter(|item| *item != "-").collect();
        Some(Self {
            id,
            name,
            aliases: list(aliases),
            project_folder,
            user_folder: (user != "-").then_some(user),
            moved_by: moved_by.split_once('='),
            detect: list(detect),
            also_reads: list(also_reads),
            listing_budget: listing.parse().ok(),
        })
    }

    pub(crate) fn all() -> &'static [Self] {
        &AGENTS
    }

    /// Looks an agent up by id or alias.
    pub(crate) fn find(name: &str) -> Result<&'static Self> {
        Self::find_or_advise(name, "see `skillstow agent list`")
    }

    /// Like [`Self::find`], for an argument that may also be a folder. The error's hint says so.
    pub(crate) fn find_as_target(name: &str) -> Result<&'static Self> {
        let advice = format!("see `skillstow agent list`, or write `./{name}` for a folder");
        Self::find_or_advise(name, &advice)
    }

    fn find_or_advise(name: &str, advice: &str) -> Result<&'static Self> {
        let is_named = |known: &&str| known.eq_ignore_ascii_case(name);
        AGENTS
            .iter()
            .find(|agent| is_named(&agent.id) || agent.aliases.iter().any(is_named))
            .ok_or_else(|| {
                let ids = AGENTS.iter().map(|agent| agent.id);
                Error::not_found(
                    format!("`{name}` is not a known agent"),
                    suggest(name, ids, advice),
                )
            })
    }

    /// Returns the folder that the agent reads the user's own skills from.
    pub(crate) fn user_folder(&self, environment: &Environment) -> Result<PathBuf> {
        let pattern = self.user_folder.ok_or_else(|| {
            Error::invalid(
                format!("{} reads skills only from projects", self.name),
                format!(
                    "deploy to its folder in the project: `--to ./{}`",
                    self.project_folder
                ),
            )
        })?;
        self.expand(pattern, environment).ok_or_else(|| {
            Error::invalid(
                format!("the user folder of {} is unknown", self.name),
                "set `HOME`",
            )
        })
    }

    /// Returns every folder that the agent loads a user's skills from.
    pub(crate) fn folders_read(&self, environment: &Environment) -> BTreeSet<RealPath> {
        let others = self
            .also_reads
            .iter()
            .filter(|pattern| pattern.starts_with(['~', '/']));
        let folders = self
            .user_folder
            .iter()
            .chain(others)
            .filter_map(|pattern| self.expand(pattern, environment));
        folders
            .filter_map(|folder| RealPath::resolve(&folder).ok())
            .collect()
    }

    /// Returns every folder beneath `project` that the agent loads skills from.
    pub(crate) fn project_folders_read(&self, project: &Path) -> BTreeSet<RealPath> {
        let others = self
            .also_reads
            .iter()
            .filter(|pattern| !pattern.starts_with(['~', '/']));
        others
            .chain([&self.project_folder])
            .filter_map(|folder| RealPath::resolve(&project.join(folder)).ok())
            .collect()
    }

    /// Returns what sources call the folder of this agent's variant of a skill, without a dot.
    fn variant_names(&self) -> Vec<&'static str> {
        let mut names = vec![self.id];
        names.extend(&self.aliases);
        if let Some(in_dot_folder) = self.project_folder.strip_prefix('.') {
            names.extend(in_dot_folder.split_once('/').map(|(name, _)| name));
        }
        if self.id.starts_with("antigravity") {
            names.extend(["antigravity", "agent"]);
        }
        names
    }

    pub(crate) fn is_variant_name(name: &str) -> bool {
        static NAMES: LazyLock<BTreeSet<&str>> =
            LazyLock::new(|| AGENTS.iter().flat_map(Agent::variant_names).collect());
        NAMES.contains(name)
    }

    /// Returns the variants that suit `folder`, best first. `agents` are the ids of those that are
    /// known to read it. A folder that several share gets no single agent's variant.
    pub(crate) fn variants_for<'a>(agents: &BTreeSet<String>, folder: &'a Path) -> Vec<&'a str> {
        let mut names = Vec::new();
        if agents.len() == 1
            && let Some(Ok(agent)) = agents.first().map(|id| Self::find(id))
        {
            names = agent.variant_names();
        }
        let parent_name = folder.parent().and_then(Path::file_name);
        names.extend(parent_name.and_then(|name| name.to_str()?.strip_prefix('.')));
        names
    }

    pub(crate) fn hiding(&self) -> Hiding {
        match self.id {
            "claude-code" | "cursor" | "github-copilot" | "openclaw" | "pi" => Hiding::Frontmatter,
            "codex" => Hiding::Policy,
            _ => Hiding::Place,
        }
    }

    pub(crate) fn namesakes(&self) -> Namesakes {
        match self.id {
            "gemini-cli" => Namesakes::Reported,
            "claude-code" | "github-copilot" | "opencode" | "pi" => Namesakes::Dropped,
            _ => Namesakes::Listed,
        }
    }

    /// Whether the agent loads skills from this folder of a project.
    pub(crate) fn reads_in_project(&self, folder: &str) -> bool {
        self.project_folder == folder || self.also_reads.contains(&folder)
    }

    /// Whether the agent is known not to look for skills inside a skill.
    pub(crate) fn is_shallow(&self) -> bool {
        matches!(self.id, "claude-code" | "gemini-cli" | "openclaw" | "pi")
    }

    /// Whether the agent seems to be installed on this machine.
    pub(crate) fn is_detected(&self, environment: &Environment) -> bool {
        self.detect
            .iter()
            .filter_map(|pattern| self.expand(pattern, environment))
            .any(|path| path.exists())
    }

    /// Turns a path from the table into one on this machine. Returns `None` if that needs `HOME`
    /// and it is not set.
    pub(crate) fn expand(&self, pattern: &str, environment: &Environment) -> Option<PathBuf> {
        let pattern = Path::new(pattern);
        // `~/.agents` belongs to all agents, and stays the folder of those whose own it is.
        if self
            .user_folder
            .is_none_or(|own| !own.starts_with("~/.agents") || !pattern.starts_with("~/.agents"))
            && let Some((variable, prefix)) = self.moved_by
            && let Some(folder) = environment.path_variable(variable)
            && let Ok(rest) = pattern.strip_prefix(prefix)
        {
            return Some(folder.join(rest));
        }
        environment.absolute(pattern)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::util::name::is_slug;

    fn folder(agent: &str, variables: &[(&str, &str)]) -> PathBuf {
        let variables = [("HOME", "/h")]
            .iter()
            .chain(variables)
            .map(|(key, value)| (key.into(), value.into()));
        Agent::find(agent)
            .unwrap()
            .user_folder(&Environment::new("/cwd", variables))
            .unwrap()
    }

    #[test]
    fn every_row_parses_and_every_name_is_a_unique_slug() {
        let rows = include_str!("agents.tsv")
            .lines()
            .filter(|line| !line.starts_with('#'));
        assert_eq!(rows.count(), Agent::all().len());
        let names: Vec<_> = Agent::all()
            .iter()
            .flat_map(|agent| agent.aliases.iter().chain([&agent.id]))
            .collect();
        assert!(names.iter().all(|name| is_slug(name)));
        assert_eq!(names.iter().collect::<BTreeSet<_>>().len(), names.len());
    }

    #[test]
    fn variables_move_only_an_agents_own_folders() {
        assert_eq!(folder("claude", &[]), PathBuf::from("/h/.claude/skills"));
        assert_eq!(
            folder("claude", &[("CLAUDE_CONFIG_DIR", "/c")]),
            PathBuf::from("/c/skills")
        );
        assert_eq!(
            folder("claude", &[("CLAUDE_CONFIG_DIR", "")]),
            PathBuf::from("/h/.claude/skills")
        );
        assert_eq!(
            folder("codex", &[("CODEX_HOME", "/c")]),
            PathBuf::from("/h/.agents/skills")
        );
        assert_eq!(
            folder("gemini", &[("GEMINI_CLI_HOME", "/g")]),
            PathBuf::from("/g/.gemini/skills")
        );
        assert_eq!(
            folder("amp", &[("XDG_CONFIG_HOME", "/x")]),
            PathBuf::from("/x/agents/skills")
        );
    }
}
