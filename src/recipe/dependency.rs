//! Pinned dependencies. The manifest is edited here, so that it can be exactly unedited; the package
//! manager only brings its lock file and its downloads in line.

use serde_json::json;

use super::directive::{Action, Merge, faulty};
use super::document::Format;
use super::fence::Fence;
use super::lines::Hunk;
use super::worktree::project_path;
use crate::object::{Name, TreePath};
use crate::util::error::Result;

/// Each manager, with a lock file of its own and the command that updates that.
const LOCKS: [(&str, &str, &str); 6] = [
    ("pnpm", "pnpm-lock.yaml", "pnpm install --no-frozen-lockfile"),
    ("bun", "bun.lock", "bun install"),
    ("bun", "bun.lockb", "bun install"),
    ("npm", "package-lock.json", "npm install"),
    ("yarn", "yarn.lock", "yarn install"),
    ("cargo", "Cargo.lock", "cargo fetch"),
];

pub(crate) struct Dependencies {
    /// Without one, it is whichever of JavaScript's the project has.
    manager: Option<String>,
    pub(super) folder: TreePath,
    packages: Vec<(String, String)>,
}

impl Dependencies {
    pub(super) fn read(fence: &Fence<'_>) -> Result<Self> {
        let manager = fence.get("manager");
        if let Some(name) =
            manager.filter(|name| *name != "pip" && LOCKS.iter().all(|(known, ..)| known != name))
        {
            return Err(faulty(format!("`{name}` is not pnpm, bun, npm, yarn, cargo or pip")));
        }
        let package = |spec: &str| {
            let is_exact = |(name, version): &(&str, &str)| match manager {
                _ if name.is_empty() || spec.contains(char::is_whitespace) => false,
                Some("pip") => {
                    version.starts_with(|c: char| c.is_ascii_digit())
                        && !version.contains(['*', ','])
                }
                _ => semver::Version::parse(version).is_ok(),
            };
            let parts = spec.rsplit_once("==").or(spec.rsplit_once('@')).filter(is_exact);
            parts.map(|(name, version)| (name.into(), version.into())).ok_or_else(|| {
                faulty(format!("`{spec}` is not pinned to one version, as in `name@1.2.3`"))
            })
        };
        Ok(Self {
            manager: manager.map(String::from),
            folder: fence
                .get("cwd")
                .filter(|folder| !matches!(*folder, "." | "./"))
                .map(project_path)
                .transpose()?
                .unwrap_or_default(),
            packages: fence.entries().map(package).collect::<Result<_>>()?,
        })
    }

    pub(super) fn specs(&self) -> Vec<String> {
        self.packages.iter().map(|(name, version)| format!("{name}@{version}")).collect()
    }

    pub(super) fn manifest(&self) -> Result<TreePath> {
        Ok(self.folder.join(&Name::new(match self.manager.as_deref() {
            Some("pip") => "requirements.txt",
            Some("cargo") => "Cargo.toml",
            _ => "package.json",
        })?))
    }

    /// One edit of the `manifest` for each package. One that is there keeps all but its version.
    pub(super) fn edits(&self, manifest: &[u8]) -> Result<Vec<Action>> {
        let (into, text) = (self.manifest()?, String::from_utf8_lossy(manifest));
        let is_table = |name: &str| {
            Format::Toml.read(&text).is_ok_and(|all| all["dependencies"][name].is_object())
        };
        let merge = |format, value| {
            Action::Merge(Merge {
                into: into.clone(),
                format,
                at: vec!["dependencies".into()],
                key: None,
                value,
            })
        };
        let edit = |(name, version): &(String, String)| match self.manager.as_deref() {
            Some("pip") => {
                let old =
                    text.lines().map(str::trim).find(|line| python_name(line) == python_name(name));
                let extras = old
                    .and_then(|line| {
                        Some(
                            &line[line.find('[')?
                                ..=line.rfind(']').filter(|end| Some(*end) > line.find('['))?],
                        )
                    })
                    .filter(|_| !name.contains('['));
                let added = vec![format!("{name}{}=={version}", extras.unwrap_or_default())];
                match old.filter(|line| **line != added[0]) {
                    Some(line) => Action::Patch {
                        takes_values: false,
                        to: into.clone(),
                        hunks: vec![Hunk { removed: vec![line.into()], added, ..Hunk::default() }],
                    },
                    None => Action::Append { to: into.clone(), marker: None, lines: added },
                }
            }
            Some("cargo") if is_table(name) => {
                merge(Format::Toml, json!({name: {"version": format!("={version}")}}))
            }
            Some("cargo") => merge(Format::Toml, json!({name: format!("={version}")})),
            _ => merge(Format::Json, json!({name: version})),
        };
        Ok(self.packages.iter().map(edit).collect())
    }

    /// Lock files that may be in `folder`, each with its command.
    pub(super) fn installers(&self) -> impl Iterator<Item = (TreePath, &'static str)> {
        let suits = |manager: &str| {
            self.manager.as_deref().map_or(manager != "cargo", |named| named == manager)
        };
        LOCKS.into_iter().filter(move |(manager, ..)| suits(manager)).filter_map(
            |(_, file, command)| Some((self.folder.join(&Name::new(file).ok()?), command)),
        )
    }
}

/// The package that a requirement names, in the one spelling that pip compares.
fn python_name(requirement: &str) -> String {
    let name = requirement.split(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c)).next();
    name.unwrap_or_default().to_lowercase().replace(['_', '.'], "-")
}
