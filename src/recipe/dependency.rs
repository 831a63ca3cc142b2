//! Parses an `nc:dep` block, which pins dependencies, and knows the package managers' files.

use super::error::invalid_skill;
use super::fence::Fence;
use super::paths::project_path;
use crate::object::{Name, TreePath};
use crate::util::error::Result;

/// An `nc:dep` block.
pub(crate) struct Dependencies {
    /// The package manager. Without one, it is whichever JavaScript manager the project uses.
    pub(super) manager: Option<String>,
    /// The folder of the manifest.
    pub(super) folder: TreePath,
    pub(super) packages: Vec<Package>,
}

/// A package at one exact version.
pub(super) struct Package {
    pub(super) name: String,
    pub(super) version: String,
}

/// A package manager's lock file, and the command that updates it.
struct Installer {
    manager: &'static str,
    lock_file: &'static str,
    command: &'static str,
}

const INSTALLERS: [Installer; 6] = [
    Installer {
        manager: "pnpm",
        lock_file: "pnpm-lock.yaml",
        command: "pnpm install --no-frozen-lockfile",
    },
    Installer {
        manager: "bun",
        lock_file: "bun.lock",
        command: "bun install",
    },
    Installer {
        manager: "bun",
        lock_file: "bun.lockb",
        command: "bun install",
    },
    Installer {
        manager: "npm",
        lock_file: "package-lock.json",
        command: "npm install",
    },
    Installer {
        manager: "yarn",
        lock_file: "yarn.lock",
        command: "yarn install",
    },
    Installer {
        manager: "cargo",
        lock_file: "Cargo.lock",
        command: "cargo fetch",
    },
];

impl Dependencies {
    pub(super) fn read(fence: &Fence<'_>) -> Result<Self> {
        let manager = fence.get("manager");
        if let Some(name) = manager
            && name != "pip"
            && INSTALLERS.iter().all(|installer| installer.manager != name)
        {
            return Err(invalid_skill(format!(
                "`{name}` is not pnpm, bun, npm, yarn, cargo or pip"
            )));
        }
        let folder = match fence.get("cwd") {
            None | Some("." | "./") => TreePath::default(),
            Some(folder) => project_path(folder)?,
        };
        let packages = fence
            .entries()
            .map(|spec| Package::parse(spec, manager))
            .collect::<Result<_>>()?;
        Ok(Self {
            manager: manager.map(String::from),
            folder,
            packages,
        })
    }

    /// Returns each package as `name@version`.
    pub(super) fn specs(&self) -> Vec<String> {
        self.packages
            .iter()
            .map(|Package { name, version }| format!("{name}@{version}"))
            .collect()
    }

    /// Returns the path of the file that lists the dependencies.
    pub(super) fn manifest(&self) -> Result<TreePath> {
        Ok(self.folder.join(&Name::new(match self.manager.as_deref() {
            Some("pip") => "requirements.txt",
            Some("cargo") => "Cargo.toml",
            _ => "package.json",
        })?))
    }

    /// Returns the lock files that may be in `folder`, each with the command that updates it.
    pub(super) fn installers(&self) -> Vec<(TreePath, &'static str)> {
        let mut found = Vec::new();
        for installer in INSTALLERS {
            let suits = match &self.manager {
                Some(manager) => manager == installer.manager,
                None => installer.manager != "cargo",
            };
            if suits && let Ok(name) = Name::new(installer.lock_file) {
                found.push((self.folder.join(&name), installer.command));
            }
        }
        found
    }
}

impl Package {
    /// Parses `name@version` or `name==version`. Fails if the version is a range.
    fn parse(spec: &str, manager: Option<&str>) -> Result<Self> {
        let (name, version) = spec
            .rsplit_once("==")
            .or(spec.rsplit_once('@'))
            .unwrap_or_default();
        let is_exact = match manager {
            Some("pip") => {
                version.starts_with(|c: char| c.is_ascii_digit()) && !version.contains(['*', ','])
            }
            _ => semver::Version::parse(version).is_ok(),
        };
        if name.is_empty() || spec.contains(char::is_whitespace) || !is_exact {
            return Err(invalid_skill(format!(
                "`{spec}` is not pinned to one version, as in `name@1.2.3`"
            )));
        }
        Ok(Self {
            name: name.into(),
            version: version.into(),
        })
    }
}
