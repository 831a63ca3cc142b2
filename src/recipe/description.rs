//! Reads `skillstow.upstream.toml`, in which upstream says how to upgrade to it.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::call::Call;
use super::directive::Purpose;
use super::file::File;
use super::git::Checkout;
use super::paths::project_path;
use super::worktree::Worktree;
use crate::object::TreePath;
use crate::util::document::read_toml;
use crate::util::encoding::Text;
use crate::util::error::{Error, Result};

pub(super) const DESCRIPTION: &str = "skillstow.upstream.toml";

/// What NanoClaw's own update does. It has no description, and its users should not have to write one.
const OF_NANOCLAW: &str = r#"data = [".env", "data", "groups", "store"]
setup = ["pnpm install --frozen-lockfile"]
build = ["pnpm run build"]
test = ["pnpm test"]
stamp = ["pnpm exec tsx scripts/upgrade-state.ts set '' skillstow"]
"#;

/// Returns the description of a project that has none, if skillstow knows that project.
pub(super) fn built_in(tree: &Worktree) -> Result<Option<File>> {
    let mut is_nanoclaw = true;
    for path in [
        "scripts/upgrade-state.ts",
        ".claude/skills/update-nanoclaw/SKILL.md",
    ] {
        is_nanoclaw &= matches!(tree.read(&TreePath::parse(path)?), Ok(Some(_)));
    }
    Ok(is_nanoclaw.then(|| File::plain(OF_NANOCLAW)))
}

/// The content of the file. Unknown keys are refused, since a mistyped one could leave data out of
/// the snapshot, or a migration undone.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Description {
    pub(crate) version: Option<String>,
    /// The files and folders that snapshots must cover even if git ignores them.
    data: Vec<String>,
    /// The commands that prepare a checkout of new code.
    setup: Vec<String>,
    /// The commands that build the program, once the skills are applied.
    build: Vec<String>,
    /// The commands that test upstream's own code.
    test: Vec<String>,
    /// The commands that tell the program that an upgrade is complete.
    stamp: Vec<String>,
    /// From this many pending migrations on, a rebuild is advised.
    pub(super) rebuild_after: Option<usize>,
    #[serde(rename = "migration")]
    pub(super) migrations: Vec<Migration>,
}

impl Description {
    /// Parses and checks the file. Upstream need not have one, and its description is then empty.
    pub(crate) fn read(file: Option<&File>) -> Result<Self> {
        let what = format!("`{DESCRIPTION}`");
        let text = Text::decode(file.map_or(&[], |file| &file.bytes)).text;
        let description: Self = read_toml(&what, text.as_bytes()).map_err(|error| {
            Error::invalid(
                error.to_string(),
                "correct it or tell upstream, or else upgrade skillstow",
            )
            .with_source(error)
        })?;
        if description.ids().len() < description.migrations.len() {
            return Err(Error::invalid(
                format!("{what} has two migrations with one id"),
                "correct it or tell upstream",
            ));
        }
        description.data()?;
        Ok(description)
    }

    /// Reads the description in a work tree.
    pub(crate) fn of(tree: &Worktree) -> Result<Self> {
        Self::read(
            tree.read(&TreePath::parse(DESCRIPTION)?)?
                .or(built_in(tree)?)
                .as_ref(),
        )
    }

    /// Reads the description as it is in `commit`.
    pub(crate) fn at(checkout: &Checkout, commit: &str) -> Result<Self> {
        Self::read(
            checkout
                .files_at(commit, &[TreePath::parse(DESCRIPTION)?].into())?
                .values()
                .next(),
        )
    }

    /// Returns the declared data. Fails for a glob, and for a path outside the project.
    pub(super) fn data(&self) -> Result<BTreeSet<TreePath>> {
        let mut paths = BTreeSet::new();
        for path in &self.data {
            if path.contains(['*', '?']) {
                return Err(Error::invalid(
                    format!("`{DESCRIPTION}` has the pattern `{path}` as data"),
                    "name a file or a folder",
                ));
            }
            paths.insert(project_path(path)?);
        }
        Ok(paths)
    }

    /// Returns the ids of the migrations.
    pub(super) fn ids(&self) -> BTreeSet<String> {
        self.migrations
            .iter()
            .map(|migration| migration.id.clone())
            .collect()
    }

    /// Whether it has any command that installs or builds something.
    pub(super) fn has_builds(&self) -> bool {
        !self.setup.is_empty() || !self.build.is_empty()
    }

    /// Whether both have the same commands to install and build.
    pub(super) fn builds_like(&self, other: &Self) -> bool {
        self.setup == other.setup && self.build == other.build
    }

    /// Returns the setup commands, with consent tied to `commit`.
    pub(super) fn setup(&self, commit: &str) -> Vec<Call> {
        self.setup
            .iter()
            .map(|command| Call::of_upstream(commit, command, Purpose::Change).into_build())
            .collect()
    }

    /// Returns the commands that end an upgrade, with consent tied to `commit`.
    pub(super) fn stamps(&self, commit: &str) -> Vec<Call> {
        self.stamp
            .iter()
            .map(|command| Call::of_upstream(commit, command, Purpose::Change))
            .collect()
    }

    /// Returns the build and test commands, with consent tied to `commit`. A build that fails counts
    /// as a failed test.
    pub(crate) fn tests(&self, commit: &str) -> Vec<Call> {
        let as_test = |command: &String| Call::of_upstream(commit, command, Purpose::Test);
        let builds = self.build.iter().map(as_test).map(Call::into_build);
        builds.chain(self.test.iter().map(as_test)).collect()
    }
}

/// A command that brings the project's data in line with newer code, and runs once.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Migration {
    pub(crate) id: String,
    pub(crate) run: String,
    /// Whether its author says that it changes nothing but the project's files, so that restoring
    /// those takes it back. Any other migration may have changed something that cannot be seen,
    /// such as a server.
    #[serde(default)]
    pub(super) files_only: bool,
}
